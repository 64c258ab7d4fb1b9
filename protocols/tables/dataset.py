"""Reading a data set that sociolab recorded as one trial table."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..catalogue import resolve_protocol
from ..errors import InputError
from ..log.bids import SIDECAR_KEY, events_path, log_paths, read_logs, recording_summary
from ..log.events import event_rows
from ..log.reader import decision_of
from ..log.takes import best_take
from ..protocol import Protocol
from ..scripts import is_script
from ..trials import Row
from ..tsv import MISSING

if TYPE_CHECKING:
    import pandas as pd

PHASE_COLUMNS = ("onset", "duration", "trial_type", "planned_onset", "response", "response_time", "note")


@dataclass(frozen=True)
class Recording:
    """One events file: its sidecar's summary (see `bids.recording_summary`) and its finished trials."""

    path: Path
    summary: Mapping[str, Any]
    trials: list[Row]


def is_dataset(path: Path) -> bool:
    """Whether this is a data set of ours, a folder in one, or one of its events files."""
    return bool(log_paths(path)) or any(_summary_beside(file) for file in _events_files(path))


def read_dataset(path: Path, protocol: Protocol | None) -> tuple["pd.DataFrame", Protocol, list[str]]:
    """The trial table, the protocol and notes for the user. Cells may still be text."""
    import pandas as pd

    recordings, protocol, notes = read_recordings(path, protocol)
    rows = [row for recording in recordings for row in recording.trials]
    table = pd.DataFrame(rows, dtype=object)
    if table["session"].isna().all():
        return table.drop(columns="session"), protocol, notes
    return table.fillna({"session": "none"}), protocol, notes


def read_recordings(path: Path, protocol: Protocol | None) -> tuple[list[Recording], Protocol, list[str]]:
    """The recordings that count: of one task, and of each repeated run only its best take."""
    notes: list[str] = []
    found = [recording for recording in _recordings(path, notes) if recording.trials]
    if not found:
        raise InputError(f"{path} holds no finished trials")
    found = _of_one_task(found, protocol, path, notes)
    if protocol is None:
        stored = found[0].summary["protocol"]
        if is_script(stored["paradigm"]):
            # Data are passed around, so they never choose which code runs.
            raise InputError(f"{path} was recorded with a lab's own script: pass its file with --protocol")
        protocol = resolve_protocol(stored, found[0].path)
    return _best_takes(found, notes), protocol, notes


def _events_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path] if path.name.endswith("_events.tsv") else []
    files = path.glob("sub-*/**/*_events.tsv") if any(path.glob("sub-*/")) else path.rglob("*_events.tsv")
    return sorted(file for file in files if not file.name.startswith("."))


def _summary_beside(events: Path) -> dict[str, Any] | None:
    sidecar = events.with_suffix(".json")
    if not sidecar.exists():
        return None
    try:
        summary: dict[str, Any] | None = json.loads(sidecar.read_bytes()).get(SIDECAR_KEY)
    except (ValueError, AttributeError) as error:
        raise InputError(f"{sidecar}: not a valid sidecar ({error})") from None
    return summary


def _recordings(path: Path, notes: list[str]) -> Iterator[Recording]:
    read = set()
    for file in _events_files(path):
        if summary := _summary_beside(file):
            read.add(file.name.removesuffix("_events.tsv"))
            yield Recording(file, summary, _trials(_read_events(file), summary))
    # A killed run has a log and no events yet; its trials count all the same.
    orphans = [log for log in log_paths(path) if log.name.removesuffix("_log.jsonl") not in read]
    for log in read_logs(orphans):
        file = events_path(path, log.header)
        if log.trials and file.name.removesuffix("_events.tsv") not in read:
            notes.append(f"{log.path.name} has no events file, so its trials were read from the log.")
            summary = recording_summary(log)
            yield Recording(file, summary, _trials(event_rows(log), summary))


def _read_events(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        reader = csv.DictReader(file, delimiter="\t")
        if not {"trial_type", "block", "trial"} <= set(reader.fieldnames or ()):
            raise InputError(f"{path} has been changed: remove it and rebuild it with `sociolab events`")
        return list(reader)


def _trials(events: Sequence[Row], summary: Mapping[str, Any]) -> list[Row]:
    who = {
        "participant_id": f"sub-{summary['subject']}",
        "session": summary["session"],
        "run": summary["index"],
    }
    trials: dict[tuple[object, object], Row] = {}
    for event in events:
        key = (event.get("block"), event.get("trial"))
        if key[0] in (None, MISSING, "") or str(event["trial_type"]).startswith("interrupted_"):
            continue
        if key not in trials:
            values = {name: value for name, value in event.items() if name not in PHASE_COLUMNS}
            trials[key] = {**who, **values, "response_time": None}
        if event["trial_type"] == decision_of(summary).phase:
            trials[key]["response_time"] = event.get("response_time")
    return [
        {name: None if cell == MISSING else cell for name, cell in row.items()} for row in trials.values()
    ]


def _of_one_task(
    found: list[Recording], protocol: Protocol | None, path: Path, notes: list[str]
) -> list[Recording]:
    tasks = sorted({recording.summary["task"] for recording in found})
    if protocol is not None and protocol.task_label in tasks:
        wanted = [protocol.task_label]
    elif protocol is not None:
        paradigms = {r.summary["task"]: Path(r.summary["protocol"]["paradigm"]).name for r in found}
        wanted = [task for task in tasks if paradigms[task] == Path(protocol.paradigm).name]
    else:
        wanted = tasks
    if len(wanted) != 1:
        raise InputError(
            f"{path} holds the task(s) {', '.join(tasks)}: name the protocol of one with --protocol"
        )
    if others := [task for task in tasks if task not in wanted]:
        notes.append(f"Only the task {wanted[0]} was read, not {', '.join(others)}.")
    return [recording for recording in found if recording.summary["task"] in wanted]


def _best_takes(found: list[Recording], notes: list[str]) -> list[Recording]:
    runs = defaultdict(list)
    for recording in found:
        runs[tuple(recording.summary[name] for name in ("subject", "session", "run"))].append(recording)
    kept = []
    for recordings in runs.values():
        best = best_take(
            [(one.summary["take"], one.trials) for one in recordings],
            decision_of(recordings[0].summary).column,
        )
        for recording in recordings:
            if recording.summary["take"] == best:
                kept.append(recording)
            else:
                notes.append(f"{recording.path.name} was left out: another take of the same run is used.")
    return kept

"""Scanner runs and their events: from a data set of ours, or from any BIDS data set."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.log.bids import participant_folder, read_logs
from ...protocols.protocol import Protocol
from ...protocols.settings import one_of
from ...protocols.tables.dataset import Recording, read_recordings
from ...protocols.tsv import read_table
from .names import RunKey, chosen, entities
from .pulses import ScannerPulses, pulses_of


@dataclass(frozen=True)
class Run:
    """
    Attributes
    ----------
    events
        One row a phase. `missed` marks the rows of trials that got no answer.
    end
        Seconds from zero to the run's planned end, or to where it was cut off. Unknown for others' events.
    recorded
        The numbers of all the session's recordings, with those that are not analysed.
    repeated
        Whether any of those was given up or replaced by another take.
    """

    key: RunKey
    task: str
    events: pd.DataFrame
    recorded: frozenset[int]
    repeated: bool = False
    end: float | None = None
    complete: bool = True
    simulated: bool = False
    pulses: ScannerPulses | None = None

    @property
    def stem(self) -> str:
        return f"{self.key.visit}_task-{self.task}_run-{self.key.number:02d}"


def own_runs(
    data: Path, protocol: Protocol | None, only: Sequence[str], skip: Sequence[str]
) -> tuple[list[Run], Protocol, list[str]]:
    """Of each repeated run only the take that `sociolab fit` uses."""
    recordings, protocol, notes = read_recordings(data, protocol)
    scanned = [recording for recording in recordings if recording.summary["mode"] == "fmri"]
    if not scanned:
        raise InputError(f"{data} has no scanner runs: they need a rig with a scanner, given with --rig")
    real = [recording for recording in scanned if not recording.summary["simulated"]]
    if 0 < len(real) < len(scanned):
        notes.append(
            f"{len(scanned) - len(real)} simulated run(s) were left out, so that only real ones remain."
        )
    used = {recording.path for recording in scanned}
    by_key = {RunKey.of(recording.path.name): recording for recording in real or scanned}
    return [_own_run(by_key[key], protocol, used) for key in chosen(by_key, only, skip)], protocol, notes


def foreign_runs(data: Path, task: str | None, only: Sequence[str], skip: Sequence[str]) -> list[Run]:
    files = sorted(data.glob("sub-*/**/func/sub-*_events.tsv"))
    tasks = sorted({entities(file.name).get("task", "") for file in files})
    if not tasks:
        raise InputError(f"{data} is no BIDS data set with sub-*/func/*_events.tsv files")
    if task not in tasks and (task or len(tasks) > 1):
        raise InputError(f"{data}: name one of its tasks with --task; {one_of(task, tasks)}")
    task = task or tasks[0]
    keys: dict[RunKey, Path] = {}
    for file in (file for file in files if entities(file.name).get("task", "") == task):
        if (first := keys.setdefault(RunKey.of(file.name), file)) != file:
            raise InputError(f"{first.name} and {file.name} have the same run number")
    return [
        Run(
            key,
            task,
            _read_events(keys[key]),
            frozenset(other.number for other in keys if other[:2] == key[:2]),
        )
        for key in chosen(keys, only, skip)
    ]


def finished(events: pd.DataFrame) -> "pd.Series[bool]":
    """Which rows belong to a trial that counts."""
    return events["trial"].notna() & ~events["trial_type"].str.startswith("interrupted_")


def _own_run(recording: Recording, protocol: Protocol, used: set[Path]) -> Run:
    path, summary = recording.path, recording.summary
    if not path.exists():
        raise InputError(f"{path.name} is missing: rebuild it from its log with `sociolab events`")
    key, events = RunKey.of(path.name), _read_events(path)
    events["missed"] = finished(events) & events[protocol.answer_column].isna()
    lead_out = events.loc[events["trial_type"] == "lead_out", "planned_onset"]
    if len(lead_out):
        end = lead_out.iloc[-1] + summary["protocol"]["timing"]["fmri"]["lead_out"]
    else:
        end = (events["onset"] + events["duration"]).max()
    siblings = set(path.parent.glob(f"sub-*_task-{summary['task']}_*events.tsv"))
    root = path.absolute().parents[3 if key.session else 2]
    folder = root / "sourcedata" / participant_folder(key.subject, key.session)
    logs = read_logs(sorted(folder.glob(path.name.replace("_events.tsv", "_*log.jsonl"))))
    return Run(
        key,
        summary["task"],
        events,
        recorded=frozenset(RunKey.of(file.name).number for file in siblings),
        repeated=bool(siblings - used),
        end=float(end),
        complete=bool(len(lead_out)),
        simulated=bool(summary["simulated"]),
        pulses=next((pulses_of(log) for log in logs if log.zero is not None), None),
    )


def _read_events(path: Path) -> pd.DataFrame:
    events = read_table(path, text=("trial_type",))
    for name in ("onset", "duration", "trial_type"):
        if name not in events:
            raise InputError(f"{path}: no column {name!r}")
    for name in ("onset", "duration"):
        seconds = pd.to_numeric(events[name], errors="coerce")
        unknown = events[name].isna() & (name == "duration")
        if (wrong := ~(np.isfinite(seconds) | unknown) | ((seconds < 0) & (name == "duration"))).any():
            row = wrong.idxmax()
            raise InputError(f"{path}, row {row}: {name} must be seconds, not {events[name][row]!s}")
        events[name] = seconds.astype(float)
    kinds = events["trial_type"].astype("str").fillna("").str.lower()
    return events.assign(trial_type=kinds, missed=False).sort_values(
        "onset", kind="stable", ignore_index=True
    )

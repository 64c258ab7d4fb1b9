"""Where recordings go in a BIDS data set, and writing their events and sidecars."""

import json
import shutil
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..trials import Column
from ..tsv import replace_file, rows_as_text
from .derived import SIDECAR_KEY, EventsFile
from .events import event_columns, event_rows
from .reader import EmptyLogError, Event, Log, decision_of, read_log
from .verdict import judge_run

BIDS_VERSION = "1.10.0"
SIDECAR_FIELDS = (
    "subject",
    "session",
    "task",
    "mode",
    "run",
    "take",
    "index",
    "seed",
    "simulated",
    "markers",
    "protocol",
)
README = """Recorded with sociolab.

Each events file has one row for each phase of the task, and a sidecar that describes its columns.
They are derived from the logs in sourcedata/, and `sociolab events` can rebuild them from there.
"""


def participant_folder(subject: str, session: str | None) -> Path:
    return Path(f"sub-{subject}", *([f"ses-{session}"] if session else []))


def log_folder(root: Path, subject: str, session: str | None) -> Path:
    return root / "sourcedata" / participant_folder(subject, session)


def stem(header: Mapping[str, Any]) -> str:
    parts = participant_folder(header["subject"], header["session"]).parts
    return "_".join([*parts, f"task-{header['task']}", f"run-{header['index']:02d}"])


def events_path(root: Path, header: Event) -> Path:
    datatype = "func" if header["mode"] == "fmri" else "beh"
    return (
        root
        / participant_folder(header["subject"], header["session"])
        / datatype
        / f"{stem(header)}_events.tsv"
    )


def new_log_path(root: Path, header: Event) -> Path:
    """A free name. An attempt that never reached its zero leaves its run number to the next."""
    folder = log_folder(root, header["subject"], header["session"])
    names = (f"{stem(header)}{f'_try-{n}' if n > 1 else ''}_log.jsonl" for n in count(1))
    return next(folder / name for name in names if not (folder / name).exists())


def root_of(log_path: Path) -> Path:
    for folder in log_path.absolute().parents:
        if folder.name.lower() == "sourcedata":
            return folder.parent
    raise InputError(f"{log_path} is not in a data set's sourcedata folder: name one with --out")


def log_paths(root: Path) -> list[Path]:
    # Names begin with sub-, which leaves out the ._ twins that macOS writes on a USB stick.
    return sorted((root / "sourcedata").glob("sub-*/**/sub-*_log.jsonl"))


def read_logs(paths: Iterable[Path]) -> Iterator[Log]:
    for path in paths:
        with suppress(EmptyLogError):
            yield read_log(path)


def describe_columns(columns: Iterable[Column]) -> dict[str, dict[str, Any]]:
    return {
        column.name: {
            "Description": column.description,
            **(
                {"Levels": {str(level): text for level, text in column.levels.items()}}
                if column.levels
                else {}
            ),
        }
        for column in columns
    }


def recording_summary(log: Log) -> dict[str, Any]:
    """What a reader of the events needs to know about their recording."""
    outcome = {"memory": log.memory, "status": log.status, "earnings": log.earnings}
    decision = decision_of(log.header)._asdict()
    verdict = judge_run(log)
    return {
        **{name: log.header[name] for name in SIDECAR_FIELDS},
        **{name: log.header[name] for name in ("counterbalance", "recorded_as") if name in log.header},
        "trials_before": log.header["trials_before"],
        "decision": decision,
        **outcome,
        "verdict": {"faults": verdict.faults, "doubts": verdict.doubts, "unfinished": verdict.unfinished},
    }


def events_text(log: Log) -> str:
    return rows_as_text(list(event_columns(log)), event_rows(log))


def write_events(log: Log, root: Path) -> Path | None:
    """Write a log's events and sidecar, unless they exist or the run never began."""
    path = events_path(root, log.header)
    if log.zero is None or path.exists():
        return None
    start_dataset(root)
    columns, text = event_columns(log), events_text(log)
    checksums = {"log": log.checksum, "events": zlib.crc32(text.encode())}
    software = {"SoftwareName": "sociolab", "SoftwareVersion": log.header["versions"]["sociolab"]}
    sidecar = {
        **columns,
        "TaskName": log.header["task"],
        "StimulusPresentation": software,
        SIDECAR_KEY: {**recording_summary(log), "checksums": checksums},
    }
    _retire(path.with_suffix(".json"), log)  # one without its events may be from an earlier state
    _publish(path.with_suffix(".json"), json.dumps(sidecar, indent=2, ensure_ascii=False))
    _publish(path, text)
    return path


def refresh_events(log: Log, root: Path) -> tuple[bool, str]:
    """Make a log's events agree with it. Gives whether they did already, and what to tell the user."""
    path = events_path(root, log.header)
    if log.zero is None:
        return True, ""
    if not path.exists():
        return False, f"Wrote {write_events(log, root)}"
    file = EventsFile.at(path)
    standing = file.standing(log)
    if standing == "fuller":
        return False, f"Kept {path}, which holds more than {log.path.name}: that log is cut off or damaged."
    if standing == "foreign":
        return False, f"Kept {path}, which is not from {log.path}: two people may share this ID."
    if standing == "current" and file.summary and file.summary.get("status") == log.status:
        return True, f"Kept {path}"
    retire_events(log, root)
    return False, f"Rebuilt {write_events(log, root)}, whose files did not agree with the log."


def retire_events(log: Log, root: Path) -> None:
    """Move a log's events beside the log, to make way for corrected ones."""
    path = events_path(root, log.header)
    for file in (path, path.with_suffix(".json")):
        _retire(file, log)


def _retire(file: Path, log: Log) -> None:
    if file.exists():
        places = (log.path.with_name(f"{file.stem}_superseded-{n}{file.suffix}") for n in count(1))
        shutil.move(file, next(place for place in places if not place.exists()))


def start_dataset(root: Path) -> None:
    description = {
        "Name": root.resolve().name or "sociolab",
        "BIDSVersion": BIDS_VERSION,
        "DatasetType": "raw",
    }
    _publish(root / "dataset_description.json", json.dumps(description, indent=2))
    if not any(root.glob("README*")):
        _publish(root / "README", README)


def _publish(path: Path, text: str) -> None:
    if not path.exists():
        replace_file(path, text)

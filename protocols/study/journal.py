"""What the operator has said about one participant: the enrolment, entered scores, skipped steps and notes.

Each person has an append-only file of their own, so that two sites' data sets merge by copying.
"""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..log.reader import Event, encode
from .assignment import Allocation

SUFFIX = ".journal"


def journal_folder(root: Path) -> Path:
    return root / "sourcedata" / "study"


def journal_path(root: Path, subject: str) -> Path:
    return journal_folder(root) / f"sub-{subject}{SUFFIX}"


def enrolled_subjects(root: Path) -> list[str]:
    labels = (path.stem.removeprefix("sub-") for path in journal_folder(root).glob(f"sub-*{SUFFIX}"))
    return sorted(label for label in labels if label.isalnum())


@dataclass(frozen=True)
class Journal:
    subject: str
    entries: list[Event]
    damaged: int

    def of(self, kind: str) -> Iterator[Event]:
        return (entry for entry in self.entries if entry["event"] == kind)

    @cached_property
    def _enrolment(self) -> Event:
        """The last one, since a correction is a new line."""
        return list(self.of("enrolled"))[-1]

    @property
    def id(self) -> str:
        return f"sub-{self.subject}"

    @property
    def allocation(self) -> Allocation:
        return dict(self._enrolment["factors"])

    @property
    def number(self) -> int:
        return int(self._enrolment["number"])


def read_journal(root: Path, subject: str) -> Journal:
    path = journal_path(root, subject)
    lines = [_entry(line) for line in path.read_bytes().splitlines() if line.strip()]
    journal = Journal(subject, [entry for entry in lines if entry], lines.count(None))
    if not any(entry.get("subject") == subject for entry in journal.of("enrolled")):
        raise InputError(
            f"{path} holds no enrolment of sub-{subject}: restore it from a backup, or move it away"
        )
    return journal


def add_entry(root: Path, subject: str, event: str, **values: Any) -> None:
    date = datetime.now().astimezone().isoformat(timespec="seconds")
    journal_folder(root).mkdir(parents=True, exist_ok=True)
    with journal_path(root, subject).open("ab") as file:
        # On a line of its own, even if a power cut tore the last.
        file.write(
            b"\n" * bool(file.tell()) + encode({"event": event, "date": date, "subject": subject, **values})
        )
        file.flush()
        os.fsync(file.fileno())


def _entry(line: bytes) -> Event | None:
    try:
        entry = json.loads(line)
    except ValueError:
        return None
    return entry if isinstance(entry, dict) and {"event", "date"} <= entry.keys() else None

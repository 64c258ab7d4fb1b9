"""Reading events files and sidecars back, and holding them against their log."""

import csv
import io
import json
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from ..errors import InputError
from ..trials import Row
from ..tsv import MISSING, as_cell
from .events import event_columns, event_rows, trial_rows
from .names import as_filed, fault_in_identity
from .reader import MAX_LOG_BYTES, Log, decision_of, read_limited

SIDECAR_KEY = "Sociolab"
Standing = Literal["current", "stale", "fuller", "foreign"]


def read_summary(sidecar: Path) -> dict[str, Any] | None:
    """What `bids.recording_summary` wrote. None for a sidecar that is not ours."""
    try:
        summary = json.loads(read_limited(sidecar, MAX_LOG_BYTES // 10)).get(SIDECAR_KEY)
        if summary is None:
            return None
        if fault := fault_in_identity(summary):
            raise InputError(f"{sidecar}: not a valid sidecar: {fault}")
        decision_of(summary)
    except InputError:
        raise
    except (ValueError, AttributeError, TypeError, RecursionError):
        raise InputError(f"{sidecar}: not a valid sidecar: it is empty, cut off or not JSON") from None
    return as_filed(summary, sidecar)


@dataclass(frozen=True)
class EventsFile:
    """`summary` is its sidecar's, if that can be read."""

    path: Path
    summary: dict[str, Any] | None

    @classmethod
    def at(cls, path: Path) -> "EventsFile":
        try:
            return cls(path, read_summary(path.with_suffix(".json")))
        except InputError:
            return cls(path, None)

    @cached_property
    def content(self) -> bytes:
        try:
            return read_limited(self.path, MAX_LOG_BYTES // 4)
        except InputError:
            return b""

    @cached_property
    def rows(self) -> list[Row]:
        """The whole rows, as text; a torn one is left out."""
        text = self.content.decode("utf-8-sig", errors="replace")
        lines = [line for line in io.StringIO(text, newline=None) if "\0" not in line]
        if lines and not lines[-1].endswith("\n") and not self._ends_the_run(lines[-1]):
            lines.pop()
        try:
            names, *cells = csv.reader(lines, delimiter="\t")
        except (csv.Error, ValueError):
            return []
        if not {"onset", "trial_type", "block", "trial"} <= set(names):
            return []
        return [
            {name: None if cell in (MISSING, "") else cell for name, cell in zip(names, row, strict=True)}
            for row in cells
            if len(row) == len(names)
        ]

    @property
    def intact(self) -> bool:
        """As it was written. Sidecars of the first release have no checksum, so the ending must tell."""
        if self.summary is None:
            return False
        if "checksums" in self.summary:
            return self._checksum("events") == zlib.crc32(self.content)
        ended = any(row["trial_type"] in ("lead_out", "end") for row in self.rows)
        return b"\0" not in self.content and (
            ended or self.summary.get("status") not in ("complete", "stopped")
        )

    def trials(self, header: dict[str, Any]) -> list[Row]:
        return trial_rows(self.rows, header)

    def made_from(self, log: Log) -> bool:
        return self._checksum("log") == log.checksum and self.intact

    def standing(self, log: Log) -> Standing:
        """Whether these events say what the log does, less, more than a damaged log, or someone else's."""
        if self.made_from(log):
            return "current"
        rows, columns = event_rows(log), list(event_columns(log))
        if len(rows) == len(self.rows) and all(
            _alike(ours.get(name), theirs.get(name))
            for ours, theirs in zip(rows, self.rows, strict=True)
            for name in columns
        ):
            return "current"
        if not self.summary or not self.intact:
            whole_log = not log.damaged and log.status != "killed"
            fuller = self.summary and not whole_log and len(self.trials(log.header)) > len(log.trials)
            return "fuller" if fuller else "stale"
        answer = decision_of(log.header).column
        theirs = {(str(row["block"]), str(row["trial"])): row.get(answer) for row in self.trials(log.header)}
        ours = {(str(block), str(trial)): row.get(answer) for (block, trial), row in log.trials.items()}
        differing = sum(not _alike(ours[key], theirs[key]) for key in ours.keys() & theirs.keys())
        if self.summary["seed"] != log.header["seed"] or differing > max(2, len(ours) / 10):
            return "foreign"
        lost_lines = log.damaged or (log.status == "killed" and len(self.rows) > len(rows))
        return (
            "fuller" if theirs.keys() - ours.keys() or (lost_lines and len(theirs) == len(ours)) else "stale"
        )

    def _checksum(self, name: str) -> object:
        checksums = (self.summary or {}).get("checksums")
        return checksums.get(name) if isinstance(checksums, dict) else None

    @staticmethod
    def _ends_the_run(line: str) -> bool:
        """An editor may drop the last line's end, and so does a cut."""
        return "\tend\t" in line or "\tlead_out\t" in line


def _alike(ours: object, theirs: object) -> bool:
    """A spreadsheet may have saved 1.0 as 1."""
    if ours in (None, "", MISSING) or theirs is None:
        return ours in (None, "", MISSING) and theirs is None
    try:
        return str(as_cell(ours)) == theirs or float(str(ours)) == float(str(theirs))
    except ValueError:
        return False

"""The append-only log: one JSON object a line, each with `event` and `time`."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import methodcaller
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..trials import Row

FORMAT = 1
MAX_LOG_BYTES = 200_000_000  # an hour in the scanner makes about 2 MB
Event = dict[str, Any]
TrialKey = tuple[int, int]

from_numpy = methodcaller("tolist")  # for the NumPy values that a lab's script is apt to hold
_encoder = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False, default=from_numpy)


class Decision(NamedTuple):
    """The phase in which an option is picked, and the column that is empty on a miss."""

    phase: str
    column: str


def decision_of(header: Mapping[str, Any]) -> Decision:
    """From a log's header or a sidecar's summary. Where they name none, both are called choice."""
    return Decision(**header.get("decision", {"phase": "choice", "column": "choice"}))


class EmptyLogError(InputError):
    """The program died before it had written a whole first line, so nothing was recorded."""


def encode(event: Event) -> bytes:
    return f"{_encoder.encode(event)}\n".encode(errors="replace")


@dataclass(frozen=True)
class Log:
    """One recording, as read back.

    Attributes
    ----------
    header
        The first line: who, what, the seed, the resolved protocol, the rig and the versions.
    damaged
        Numbers of the lines that could not be read, such as one torn by a power cut.
    """

    path: Path
    header: Event
    events: list[Event]
    damaged: list[int]

    def of(self, *kinds: str) -> Iterator[Event]:
        return (event for event in self.events if event["event"] in kinds)

    def times(self, kind: str) -> list[float]:
        return [event["time"] for event in self.of(kind)]

    @cached_property
    def zero(self) -> float | None:
        """When the run's clock starts, after any correction; None if the run never began."""
        return next(reversed(self.times("zero")), None)

    @cached_property
    def trials(self) -> dict[TrialKey, Row]:
        """The finished trials that count, by block and trial."""
        rows: dict[TrialKey, Row] = {}
        for event in self.of("trial", "trial_update"):
            if event["block"] > 0:
                rows.setdefault((event["block"], event["trial"]), {}).update(event["values"])
        return rows

    @property
    def memory(self) -> dict[str, Any]:
        """What the task knew at the start and learned since, such as a ranking of foods."""
        learned = {name: value for event in self.of("remember") for name, value in event["values"].items()}
        return {**self.header["memory"], **learned}

    @property
    def status(self) -> str:
        """`complete`, `stopped` (as asked), `aborted`, `error`, or `killed` if the log just stops."""
        return next((str(event["status"]) for event in self.of("end")), "killed")

    @property
    def earnings(self) -> Row:
        """The session's earnings up to the end of this recording, if it ended."""
        return next((event.get("earnings", {}) for event in self.of("end")), {})


def read_log(path: Path | str) -> Log:
    path = Path(path)
    if path.stat().st_size > MAX_LOG_BYTES:
        raise InputError(f"{path}: a log may hold {MAX_LOG_BYTES // 10**6} MB at most")
    content = path.read_bytes()
    lines = [(number, _decode(line)) for number, line in enumerate(content.splitlines(), 1) if line.strip()]
    header = lines[0][1] if lines else None
    if header is None and b"\n" not in content:
        raise EmptyLogError(f"{path}: this log is empty")
    if header is None or header["event"] != "start" or not isinstance(header.get("format"), int):
        raise InputError(f"{path}: not a sociolab log, or its first line is damaged")
    if header["format"] > FORMAT:
        raise InputError(f"{path}: log format {header['format']} needs a newer sociolab")
    events = [event for _, event in lines[1:] if event is not None]
    return Log(path, header, events, [number for number, event in lines if event is None])


def append_event(path: Path, event: Event) -> None:
    """Add to a closed log, on a line of its own even if the last one was torn."""
    with path.open("ab") as file:
        file.write(b"\n" + encode(event))


def _decode(line: bytes) -> Event | None:
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return event if isinstance(event, dict) and "event" in event and "time" in event else None

"""The append-only log: one JSON object a line, each with `event` and `time`."""

import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import methodcaller
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..trials import Row
from .names import as_filed, fault_in_identity

FORMAT = 1
PREPARATION = 0  # the run that holds only instructions and practice
MAX_LOG_BYTES = 200_000_000  # an hour in the scanner makes about 2 MB
FLOODED_BYTES, MAX_FLOODED_BYTES = (
    20_000_000,
    2_000_000_000,
)  # the first release logged every press of a flood
MAX_LINE_BYTES = 5_000_000
MALFORMED = (KeyError, TypeError, AttributeError, IndexError, ValueError, ArithmeticError)  # from valid JSON
Event = dict[str, Any]
TrialKey = tuple[int, int]

_HEADER_KEYS = {
    "id", "date", "launch", "runs", "schedule", "balanced", "trials", "trials_before", "memory", "columns",
    "markers", "rig", "display", "devices", "versions",
}  # fmt: skip
_KEYS = {
    "phase": {"name", "planned", "in_run"},
    "press": {"device", "code", "rejected"},
    "response": {"role", "response_time"},
    "trial": {"block", "trial", "values"},
    "trial_update": {"block", "trial", "values"},
    **{kind: {"name"} for kind in ("sound", "sound_off", "stimulus", "stimulus_off")},
    "remember": {"values"},
    "end": {"status"},
}

from_numpy = methodcaller("tolist")  # for the NumPy values that a lab's script is apt to hold
_encoder = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False, default=from_numpy)


class LoggedDecision(NamedTuple):
    """The phase in which an option is picked, and the column that is empty on a miss."""

    phase: str
    column: str


def decision_of(header: Mapping[str, Any]) -> LoggedDecision:
    """From a log's header or a sidecar's summary. Where they name none, both are called choice."""
    return LoggedDecision(**header.get("decision", {"phase": "choice", "column": "choice"}))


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
    checksum
        Of all but the first line.
    """

    path: Path
    header: Event
    events: list[Event]
    damaged: list[int]
    checksum: int = 0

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
    """Read one run's log. Damaged lines are skipped, and listed in `damaged`."""
    path = Path(path)
    header = read_header(path)
    try:
        body = _without_floods(path) if path.stat().st_size > FLOODED_BYTES else path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    body = body.partition(b"\n")[2]
    numbered = [(number, line) for number, line in enumerate(body.splitlines(), 2) if line.strip()]
    # Decoding all lines at once is three times quicker, and works unless one is damaged.
    values = _decode(b"[" + b",".join(line for _, line in numbered) + b"]")
    if values is None or len(values) != len(numbered):
        values = [_decode(line) for _, line in numbered]
    events = [value for value in values if _is_event(value)]
    damaged = []
    if len(events) < len(values):
        damaged = [
            number for (number, _), value in zip(numbered, values, strict=True) if not _is_event(value)
        ]
    return Log(path, header, events, damaged, zlib.crc32(body))


def read_header(path: Path) -> Event:
    """A log's first line, checked."""
    try:
        if _size_of(path) > MAX_FLOODED_BYTES:
            raise _too_large(path)
        with path.open("rb") as file:
            line = file.readline(MAX_LINE_BYTES)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    header = _decode(line)
    if header is None and not line.endswith(b"\n"):
        raise EmptyLogError(f"{path}: this log is empty, or ends in its first line")
    if not _is_event(header) or header["event"] != "start" or not isinstance(header.get("format"), int):
        raise InputError(f"{path}: not a sociolab log, or its first line is damaged")
    if header["format"] > FORMAT:
        raise InputError(f"{path}: log format {header['format']} needs a newer sociolab")
    lacking = (f"it gives no {name}" for name in sorted(_HEADER_KEYS - header.keys()))
    if fault := fault_in_identity(header) or next(lacking, None):
        raise InputError(f"{path}: its first line is damaged: {fault}")
    return as_filed({**header, "id": str(header["id"])}, path)


def read_limited(path: Path, limit: int) -> bytes:
    try:
        if _size_of(path) > limit:
            raise InputError(f"{path}: such a file may hold {limit // 10**6} MB at most")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def append_event(path: Path, event: Event) -> None:
    """Add to a closed log, on a line of its own even if the last one was torn."""
    with path.open("ab") as file:
        file.write(b"\n" + encode(event))


def _size_of(path: Path) -> int:
    size = path.stat().st_size
    if not path.is_file():  # reading a pipe would never end
        raise InputError(f"{path}: not a plain file")
    return size


def _too_large(path: Path) -> InputError:
    return InputError(f"{path}: a log may hold {MAX_LOG_BYTES // 10**6} MB at most")


def _without_floods(path: Path) -> bytes:
    """Blank lines take the place of releases and of rejected presses."""
    kept = bytearray()
    with path.open("rb") as file:
        while line := file.readline(MAX_LINE_BYTES):
            idle = (
                line.startswith((b'{"event":"press"', b'{"event":"release"'))
                and b'"rejected":null' not in line
            )
            kept += b"\n" if idle else line
            if len(kept) > MAX_LOG_BYTES:
                raise _too_large(path)
    return bytes(kept)


def _decode(text: bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _is_event(value: Any) -> bool:
    return (
        type(value) is dict
        and type(value.get("time")) in (float, int)
        and type(kind := value.get("event")) is str
        and (kind not in _KEYS or value.keys() >= _KEYS[kind])
    )

"""What the task and its own input process tell each other through their pipes."""

import pickle
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from .lines import Line


class Sink(NamedTuple):
    """An emulated recorder at the far end of a marker output."""

    name: str
    device: str
    unplug: tuple[float, ...]


class PulseSchedule(NamedTuple):
    code: str
    period: float
    limit: int | None


class Setup(NamedTuple):
    """`again` is set mid-run, when an absent device is waited for and no longer a reason to stop."""

    lines: list[Line]
    sinks: list[Sink]
    lsl_scope: str
    recordings: Path | None
    again: bool = False


def receive(pipe: IO[bytes]) -> Iterator[Any]:
    """Each message, until the other process has gone."""
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)

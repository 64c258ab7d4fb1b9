"""The code that each phase sends to a recorder, and what a trial's columns add to it."""

from collections.abc import Iterable, Mapping
from itertools import product
from math import prod
from typing import Annotated

from pydantic import ConfigDict, Field

from .settings import Settings, one_of
from .trials import Cell

RUNTIME_PHASES = (
    "other",
    "instructions",
    "ready",
    "scanner_wait",
    "lead_in",
    "lead_out",
    "rest",
    "paused",
    "end",
)
HIGHEST = 254  # 255 is the sync pattern's
Code = Annotated[int, Field(ge=1, le=HIGHEST, strict=True)]


class PhaseMarker(Settings):
    """A phase's own `code` and, under each column's name, what each of its levels adds.

    A cell that is empty, as an outcome is after a miss, adds nothing.
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, dict[str, Code]]

    code: Code

    @property
    def columns(self) -> dict[str, dict[str, int]]:
        return self.__pydantic_extra__

    def label(self, phase: str, row: Mapping[str, Cell]) -> str:
        """Such as `feedback/recipient=self/outcome=1`, whose parts MNE selects epochs by."""
        levels = {name: level_of(row.get(name)) for name in self.columns}
        return "/".join([phase, *(f"{name}={v}" for name, v in levels.items() if v in self.columns[name])])


def level_of(cell: Cell) -> str | None:
    return cell if cell is None or isinstance(cell, str) else f"{float(cell):.10g}"


def marker_codes(phases: Iterable[str], markers: Mapping[str, PhaseMarker]) -> dict[str, int]:
    """The code of each label. Phases without one send `other`. Raises ValueError if two would share one."""
    codes = {name: code for code, name in enumerate([*RUNTIME_PHASES, *phases], start=1)}
    for phase, marker in markers.items():
        choices = [[(None, 0), *levels.items()] for levels in marker.columns.values()]
        if prod(map(len, choices)) > HIGHEST:
            raise ValueError(f"markers.{phase}: these columns need more than the {HIGHEST} codes of a line")
        for picked in product(*choices):
            row = {name: level for name, (level, _) in zip(marker.columns, picked, strict=True)}
            codes[marker.label(phase, row)] = marker.code + sum(added for _, added in picked)
    labels: dict[int, str] = {}
    for label, code in codes.items():
        if code > HIGHEST:
            raise ValueError(f"markers: {label} comes to {code}, but the highest code is {HIGHEST}")
        if labels.setdefault(code, label) != label:
            raise ValueError(
                f"markers: {labels[code]} and {label} would both send {code}. Space the numbers further "
                "apart, as with code = 100, tens for one column and ones for the next"
            )
    return codes


def check_columns(markers: Mapping[str, PhaseMarker], columns: Iterable[str]) -> None:
    known = ["block", "choice", *columns]
    for phase, marker in markers.items():
        for name in (name for name in marker.columns if name not in known):
            raise ValueError(f"markers.{phase}: no column {name!r}; {one_of(name, known)}")

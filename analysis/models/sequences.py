"""A trial table cut into the independent sequences that a model runs through side by side."""

import typing
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...protocols.errors import InputError
from ...protocols.protocol import Protocol
from ...protocols.settings import one_of
from ...protocols.tables.cells import span_of
from ..common.arrays import Array, Indices
from .answers import Answers
from .layout import layout_of
from .options import Options
from .rows import column_of, group_numbers, level_text, numbers_of, observed_rows


class Learner(typing.Protocol):
    """What cutting a table into sequences needs to know of a model."""

    resets: tuple[str, ...]
    learns_from_misses: bool


class Sequences:
    """Columns are turned into arrays when a model first asks for them.

    Parameters
    ----------
    units
        For each row, the number of the person (or session) whose parameters apply.
    steps
        Which rows are trials to run through. By default the answered ones.
    faults
        For each column that has odd cells, the refusal that a model gets if it reads that column.

    Attributes
    ----------
    rows
        (steps, sequences): positions in the table. A short sequence repeats its last row.
    lengths, units
        For each sequence.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        protocol: Protocol,
        model: Learner,
        units: Indices,
        steps: NDArray[np.bool_] | None = None,
        faults: Mapping[str, str] | None = None,
    ) -> None:
        self._faults = faults or {}
        for column in (*model.resets, *layout_of(protocol).apart, *layout_of(protocol).observed):
            self._require_sound(column)
        self.table, self.protocol, self.layout = table, protocol, layout_of(protocol)
        self._answers: dict[str, Answers] = {}
        self._arrays: dict[object, Array] = {}
        self._levels: dict[str, tuple[Indices, list[str]]] = {}
        self.observed = observed_rows(table, self.layout)
        sessions = ["session"] if "session" in table else []
        within = group_numbers(table, [*sessions, *self.layout.apart, *model.resets])
        self._sequence = pd.factorize(units * (within.max() + 1) + within)[0]
        self.first = self.answers(protocol.answer_column)
        self._arrange(np.flatnonzero(self.first.given | model.learns_from_misses if steps is None else steps))
        self.units = units[self.rows[0]]

    @property
    def options(self) -> Options:
        return self.first.options

    def answers(self, column: str) -> Answers:
        """Those of one of the protocol's decisions."""
        if column not in self._answers:
            decisions = {decision.column: decision for decision in self.protocol.decisions}
            if column not in decisions:
                raise InputError(
                    f"{self.protocol.name} has no decision {column!r}; {one_of(column, decisions)}"
                )
            self._answers[column] = Answers(
                self.table, self.protocol, decisions[column], self._sequence, self._faults
            )
        return self._answers[column]

    def numbers(self, column: str) -> Array:
        self._require_sound(column)
        if column not in self._arrays:
            self._arrays[column] = numbers_of(self.table, column)
        return self._arrays[column]

    def shares(self, column: str) -> Array:
        if (column,) not in self._arrays:
            low, high = span_of(self.numbers(column))
            self._arrays[column,] = (self.numbers(column) - low) / (high - low)
        return self._arrays[column,]

    def write(self, column: str, rows: Indices, values: Array) -> None:
        """Give a simulated answer to rows that had none."""
        answers = self.answers(column)
        self.numbers(column)[rows], answers.given[rows] = values, True
        answers.place(rows, values)

    def levels(self, column: str) -> tuple[Indices, list[str]]:
        """Each row's index among the column's levels, and those levels as text."""
        self._require_sound(column)
        if column not in self._levels:
            codes, levels = pd.factorize(column_of(self.table, column), use_na_sentinel=False)
            self._levels[column] = codes, [level_text(level) for level in levels]
        return self._levels[column]

    def equals(self, column: str, level: str | float) -> Array:
        if (column, level) not in self._arrays:
            codes, levels = self.levels(column)
            self._arrays[column, level] = np.array([found == level_text(level) for found in levels], float)[
                codes
            ]
        return self._arrays[column, level]

    def watched(self) -> Array:
        """1 for each row that shows someone else's choice."""
        return self.observed.astype(float)

    def _require_sound(self, column: str) -> None:
        if column in self._faults:
            raise InputError(self._faults[column])

    def _arrange(self, steps: Indices) -> None:
        if not len(steps):
            raise InputError("no trial has a choice, so there is nothing to model")
        steps = steps[np.argsort(self._sequence[steps], kind="stable")]
        _, starts, lengths = np.unique(self._sequence[steps], return_index=True, return_counts=True)
        # Longest first, so that sequences that run side by side need little padding.
        order = np.argsort(-lengths, kind="stable")
        self.lengths = lengths[order]
        self.rows = steps[starts[order] + np.minimum(np.arange(lengths.max())[:, None], self.lengths - 1)]

"""A trial table cut into the independent sequences that a model runs through side by side."""

import typing
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...protocols.errors import InputError
from ...protocols.protocol import Protocol
from ..common.arrays import Array, Indices
from .layout import layout_of
from .options import Options
from .rows import column_of, group_numbers, level_text, observed_rows, scored_rows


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
        self.answer_column = protocol.answer_column
        self._arrays: dict[object, Array] = {}
        self._levels: dict[str, tuple[Indices, list[str]]] = {}
        self.observed = observed_rows(table, self.layout)
        self.answered = column_of(table, protocol.answer_column).notna().to_numpy()
        self.scored = scored_rows(table, protocol)
        if steps is None:
            steps = self.answered | model.learns_from_misses
        sessions = ["session"] if "session" in table else []
        within = group_numbers(table, [*sessions, *self.layout.apart, *model.resets])
        self._sequence = pd.factorize(units * (within.max() + 1) + within)[0]
        self._arrange(np.flatnonzero(steps))
        self.units = units[self.rows[0]]
        self.options = Options(table, protocol, self._sequence)

    def numbers(self, column: str) -> Array:
        self._require_sound(column)
        if column not in self._arrays:
            try:
                numbers = column_of(self.table, column).to_numpy(float, na_value=np.nan)
                self._arrays[column] = np.asarray(numbers, np.float64)
            except InputError:
                raise
            except (TypeError, ValueError):
                raise InputError(f"{column} holds text: use trial.equals({column!r}, level)") from None
        return self._arrays[column]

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

    def marks(self, column: str) -> Array:
        """(options, 1, rows): 1 for the option that the column names."""
        if (column,) not in self._arrays:
            options = np.arange(self.options.count)[:, None, None]
            self._arrays[column,] = (self.options.codes[column] == options).astype(float)
        return self._arrays[column,]

    def offered(self) -> Array:
        """(options, 1, rows): 1 for each option on offer."""
        if () not in self._arrays:
            marks = [self.marks(column) for column in self.layout.offered]
            self._arrays[()] = np.max(marks or [np.ones((self.options.count, 1, len(self.table)))], axis=0)
        return self._arrays[()]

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

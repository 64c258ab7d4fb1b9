"""One decision's answers in a trial table, with what was on offer and how long each took."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.protocol import Protocol
from ...protocols.tables.offers import offered_columns
from ...protocols.trials import Decision
from ..common.arrays import Array, Indices, Mask
from .layout import layout_of
from .options import MAX_OPTIONS, Options
from .rows import column_of, describe, numbers_of, scored_rows, sound_rows

GRACE = 0.25  # seconds past a protocol's deadline, beyond which these trials did not have it


class Answers:
    """Each array has the table's rows on its last axis, and is made when a way of responding asks for it.

    Attributes
    ----------
    scored
        The rows whose answer has a likelihood.
    offers
        The columns that name the options on offer, if those change from trial to trial.
    chance
        The trial-wise value that holds the probability of the answer given.
    notes
        What the user should know about the reading so far.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        protocol: Protocol,
        decision: Decision,
        sequences: Indices,
        faults: Mapping[str, str],
    ) -> None:
        self.table, self.protocol, self.decision, self.name = table, protocol, decision, decision.column
        self.column, self._sequences, self._faults = protocol.column(self.name), sequences, faults
        self.first = self.name == protocol.answer_column
        self.given: Mask = self._cells(self.name).notna().to_numpy().copy()
        self.scored = scored_rows(table, protocol) if self.first else self.given & sound_rows(table)
        self.offers = decision.offered
        if self.first:
            self.offers = layout_of(protocol).offered or offered_columns(table, protocol)
        self.chance = "choice_probability" if self.first else f"{self.name}_probability"
        self.notes: list[str] = []

    @cached_property
    def options(self) -> Options:
        options = Options(self.table, self.protocol, self._sequences, self.name, self.offers)
        self.notes += options.notes
        if self.offers and not (self.decision.offered or layout_of(self.protocol).offered):
            self.notes.append(f"Each choice is among the options in the columns {', '.join(self.offers)}.")
        return options

    def marks(self, column: str) -> Array:
        """(options, 1, rows): 1 for the option that one of `offers` names."""
        return (self.options.codes[column] == np.arange(self.options.count)[:, None, None]).astype(float)  # type: ignore[no-any-return]

    def offered(self) -> Array:
        """(options, 1, rows): 1 for each option on offer."""
        return self._offered

    def counts(self) -> Array:
        """How many options are on offer."""
        return self._counts

    def answered(self) -> Array:
        return self.given.astype(float)

    def places(self) -> Array:
        """Each answer's place on the column's scale."""
        return self._places

    def place(self, rows: Indices, values: Array) -> None:
        """Put simulated answers on the scale, if the column has one."""
        if scale := self.column.scale:
            self._places[rows] = places = np.abs(values[:, None] - scale).argmin(axis=1)
            if len(scale) <= MAX_OPTIONS:
                self.options.codes[self.name][rows] = places

    def times(self) -> Array:
        """In seconds. An answer that had no alternative has none."""
        return self._times

    def deadlines(self) -> Array:
        """In seconds, and infinite where there was none."""
        return self._deadlines

    @cached_property
    def most_offered(self) -> int:
        return int(self._counts.max())

    @cached_property
    def has_deadline(self) -> bool:
        return bool(np.isfinite(self._deadlines).any())

    @cached_property
    def untimed(self) -> int:
        """How many of the scored answers have no time."""
        return int((self.scored & np.isnan(self._times)).sum())

    def describe_times(self) -> list[str]:
        deadlines = np.unique(self._deadlines[self.scored])
        name, of = self.decision.deadline, "" if self.first else f" of {self.name}"
        if not self.has_deadline:
            text = f"Response times{of} are fitted with no deadline."
        elif len(deadlines) == 1:
            text = f"Response times{of} are fitted with a deadline of {deadlines[0]:g} s."
        else:
            text = f"Response times{of} are fitted with each trial's {name}."
        if name not in self.table:
            text += f" If the task had another, set {name} under [fixed] in a column file (--columns)."
        return [text] + [f"{self.untimed:,} answer(s){of} count as choices with no time."] * bool(
            self.untimed
        )

    @cached_property
    def _offered(self) -> Array:
        if not self.offers:
            return np.ones((self.options.count, 1, len(self.table)))
        return np.max([self.marks(column) for column in self.offers], axis=0)  # type: ignore[no-any-return]

    @cached_property
    def _counts(self) -> Array:
        return self._offered.sum(axis=0)[0]  # type: ignore[no-any-return]

    @cached_property
    def _places(self) -> Array:
        values, scale = self._numbers(self.name), np.array(self.column.scale)
        places = np.searchsorted(scale, np.nan_to_num(values) - 1e-6).clip(max=len(scale) - 1)
        if (between := np.abs(values - scale[places]) > 1e-6).any():
            row = int(between.argmax())
            raise InputError(
                f"{describe(self.table, row)}: {self.name} {values[row]:g} is not on its scale, which "
                f"runs {scale[0]:g}, {scale[1]:g} and on to {scale[-1]:g}"
            )
        return places.astype(float)

    @cached_property
    def _times(self) -> Array:
        if self.decision.time is None:
            raise InputError(f"to model the times of {self.name}, name their column in its Decision(time=)")
        times = np.where(self._counts > 1, self._numbers(self.decision.time), np.nan)
        if self.scored.any() and np.isnan(times[self.scored]).all():
            raise InputError(f"{self.decision.time} is empty, so there are no response times to model")
        return times

    @cached_property
    def _deadlines(self) -> Array:
        planned, time, name = (
            self.protocol.deadline(self.decision.phase),
            self.decision.time,
            self.decision.deadline,
        )
        times = self._numbers(time) if time and time in self.table else np.full(len(self.table), np.nan)
        given = self._numbers(name) if name in self.table else np.full(len(self.table), np.nan)
        if (wrong := self.scored & ((times > given + GRACE) | (given <= 0))).any():
            row = int(wrong.argmax())
            raise InputError(
                f"{describe(self.table, row)}: an answer after {times[row]:g} s cannot have had a {name} "
                f"of {given[row]:g} s"
            )
        if (times[self.scored & np.isnan(given)] > planned + GRACE).any():
            self.notes.append(f"Some answers came after the protocol's deadline of {planned:g} s.")
            planned = np.inf
        return np.where(np.isnan(given), planned, given)

    def _cells(self, column: str) -> "pd.Series[float]":
        if column in self._faults:
            raise InputError(self._faults[column])
        return column_of(self.table, column)

    def _numbers(self, column: str) -> Array:
        self._cells(column)
        return numbers_of(self.table, column)

"""One trial of many sequences at once, as a model sees it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...protocols.errors import InputError
from ..common.arrays import Array, Indices, Mask, Precision
from .answers import Answers
from .sequences import Sequences


class Batch:
    """Sequences that run side by side. Each column is gathered for all of their steps at once.

    Parameters
    ----------
    rows
        (steps, sequences): positions in the table.
    answers
        The decision that its options and choices belong to. By default the trial's first.
    """

    def __init__(
        self,
        data: Sequences,
        rows: Indices,
        points: int = 1,
        recording: bool = False,
        precision: Precision = np.float64,
        answers: Answers | None = None,
    ) -> None:
        self.data, self.rows, self.recording, self.precision = data, rows, recording, precision
        self.shape, self.answers = (points, rows.shape[1]), answers or data.first
        self._latest: tuple[int, Indices] | None = None
        self._gathered: dict[tuple[object, ...], Array] = {}
        self._others: dict[str, Batch] = {}

    def steps(self) -> list["Step"]:
        return [Step(self, number) for number in range(len(self.rows))]

    def of(self, column: str) -> "Batch":
        """The same trials, as another of their decisions sees them."""
        if column == self.answers.name:
            return self
        if column not in self._others:
            answers, points = self.data.answers(column), self.shape[0]
            self._others[column] = Batch(
                self.data, self.rows, points, self.recording, self.precision, answers
            )
        return self._others[column]

    @cached_property
    def live(self) -> Mask:
        """False where a short sequence only repeats its last row."""
        return np.diff(self.rows, axis=0, prepend=-1) != 0  # type: ignore[no-any-return]

    @cached_property
    def scored(self) -> Mask:
        return self.live & self.answers.scored[self.rows]

    @cached_property
    def unscored(self) -> list[Indices]:
        return [np.flatnonzero(row) for row in ~self.scored]

    @cached_property
    def choices(self) -> Indices:
        return self.answers.options.codes[self.answers.name][self.rows]

    @cached_property
    def chosen(self) -> Array:
        options = np.arange(self.answers.options.count)[:, None, None]
        return (self.choices[:, None, None] == options).astype(self.precision)  # type: ignore[no-any-return]

    @cached_property
    def sides(self) -> Array:
        return self.chosen[:, 1] - self.chosen[:, 0]

    def chosen_cells(self, number: int) -> Indices:
        if self._latest is None or self._latest[0] != number:
            self._latest = number, self._cells + self.choices[number] * self._cells.size
        return self._latest[1]

    def gather(self, source: Callable[..., Array], *arguments: object) -> Array:
        """(steps, ..., sequences), from a function that gives the table's rows on its last axis."""
        key = (source, *arguments)
        if key not in self._gathered:
            gathered = source(*arguments).take(self.rows, axis=-1).astype(self.precision, copy=False)
            self._gathered[key] = np.moveaxis(gathered, -2, 0)
        return self._gathered[key]

    @cached_property
    def _cells(self) -> Indices:
        return np.arange(self.shape[0] * self.shape[1]).reshape(self.shape)


class Step:
    """The `trial` that a model's methods receive. Its arrays broadcast, and must not be changed.

    Attributes
    ----------
    shape
        (points, sequences), the shape of each parameter.
    precision
        The type of the parameters and columns. A state of the same type is quickest.
    protocol
        The protocol, for settings such as a stake.
    data
        All the sequences, for a model that computes something once for a whole data set.
    recording
        Whether `record` keeps anything. Test it to skip costly values while fitting.
    """

    def __init__(self, batch: Batch, number: int) -> None:
        self.batch, self.data, self.number = batch, batch.data, number
        self.shape, self.recording, self.rows = batch.shape, batch.recording, batch.rows[number]
        self.answers, self.precision = batch.answers, batch.precision
        self.protocol: Any = batch.data.protocol
        self.recorded: dict[str, Array] = {}

    def __getitem__(self, column: str) -> Array:
        """A column of numbers, such as `trial["outcome"]`."""
        return self.gather(self.data.numbers, column)

    def __contains__(self, column: str) -> bool:
        return column in self.data.table

    def get(self, column: str, default: float) -> Array:
        """The same, with `default` in place of an empty cell."""
        return np.where(np.isnan(cells := self[column]), self.precision(default), cells)

    def share(self, column: str) -> Array:
        """A column as a share of its range in the whole table. One that lies within 0 to 1 stays as it is."""
        return self.gather(self.data.shares, column)

    def decision(self, column: str) -> "Step":
        """This trial with the options and the choice of one of its later decisions."""
        step = Step(self.batch.of(column), self.number)
        step.recorded = self.recorded
        return step

    @property
    def options(self) -> int:
        """How many options there are."""
        return self.answers.options.count

    @property
    def answered(self) -> Array:
        """1 where there is an answer, and 0 where it was missed or not asked for."""
        return self.gather(self.answers.answered)

    def equals(self, column: str, level: str | float) -> Array:
        """1 where a column has this level, and otherwise 0."""
        return self.gather(self.data.equals, column, level)

    def per_option(self, value: ArrayLike) -> Array:
        """A new array with this value for every option: a start state."""
        return np.full((self.options, *self.shape), value, self.precision)

    @property
    def chosen(self) -> Array:
        """1 for the chosen option, and 0 for the others."""
        return self.batch.chosen[self.number]  # type: ignore[no-any-return]

    @property
    def side(self) -> Array:
        """Of two options: 1 where the second was chosen, and -1 where the first was."""
        return self.batch.sides[self.number]  # type: ignore[no-any-return]

    @property
    def chosen_cells(self) -> Indices:
        """The chosen option's flat indices in an array like `per_option`'s. They mean nothing on a miss."""
        return self.batch.chosen_cells(self.number)

    @property
    def offered(self) -> Array:
        """1 for each option on offer, and 0 for the others."""
        return self.gather(self.answers.offered)

    @property
    def unchosen(self) -> Array:
        """1 for each option that was on offer and not chosen."""
        return self.offered - self.chosen

    @property
    def observed(self) -> Array:
        """1 where the choice is someone else's, and 0 where it is the participant's own."""
        return self.gather(self.data.watched)

    def of_chosen(self, values: Array) -> Array:
        """The chosen option's entry, from an array whose last three axes are (options, points, sequences)."""
        marked = values * self.chosen
        return marked[..., 0, :, :] + marked[..., 1, :, :] if self.options == 2 else marked.sum(axis=-3)

    def of_offered(self, *columns: str) -> Array:
        """For each option, the number shown with it: one column for each place, such as left and right."""
        offers = self.answers.offers
        if len(columns) != len(offers):
            raise InputError(
                f"of_offered needs a column for each of those that name the options: {', '.join(offers)}"
                if offers
                else "of_offered needs to know each place's option: set Layout(offered=...)"
            )
        shown = (
            self.gather(self.answers.marks, offer) * self.get(name, 0)
            for offer, name in zip(offers, columns, strict=True)
        )
        return sum(shown, np.zeros((), self.precision))

    def record(self, **values: ArrayLike) -> None:
        """Name trial-wise values, one number a trial. They become columns of the trial-wise output."""
        if self.recording:
            for name, value in values.items():
                self.recorded[name] = np.array(np.broadcast_to(value, self.shape)[0], float)

    def store(self, columns: dict[str, Array], live: NDArray[np.bool_]) -> None:
        """Copy what was recorded for the live sequences into columns as long as the table."""
        for name, value in self.recorded.items():
            if name not in columns:
                columns[name] = np.full(len(self.data.table), np.nan)
            columns[name][self.rows[live]] = value[live]

    def gather(self, source: Callable[..., Array], *arguments: object) -> Array:
        return self.batch.gather(source, *arguments)[self.number]  # type: ignore[no-any-return]

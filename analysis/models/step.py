"""One trial of many sequences at once, as a model sees it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..common.arrays import Array, Indices, Precision
from .sequences import Sequences


class Batch:
    """Sequences that run side by side. Each column is gathered for all of their steps at once.

    Parameters
    ----------
    rows
        (steps, sequences): positions in the table.
    """

    def __init__(
        self,
        data: Sequences,
        rows: Indices,
        points: int = 1,
        recording: bool = False,
        precision: Precision = np.float64,
    ) -> None:
        self.data, self.rows, self.recording, self.precision = data, rows, recording, precision
        self.shape = (points, rows.shape[1])
        self.choices = data.options.codes[data.protocol.answer_column][rows]
        self._cells = np.arange(points * rows.shape[1]).reshape(self.shape)
        self._offsets, self._latest = self.choices * self._cells.size, (-1, self._cells)
        self._gathered: dict[tuple[object, ...], Array] = {}

    def steps(self) -> list["Step"]:
        return [Step(self, number) for number in range(len(self.rows))]

    def chosen_cells(self, number: int) -> Indices:
        if self._latest[0] != number:
            self._latest = number, self._cells + self._offsets[number]
        return self._latest[1]

    def gather(self, source: Callable[..., Array], *arguments: object) -> Array:
        """(steps, ..., sequences), from a method of `Sequences` with the table's rows on its last axis."""
        key = (source, *arguments)
        if key not in self._gathered:
            gathered = source(*arguments).take(self.rows, axis=-1).astype(self.precision, copy=False)
            self._gathered[key] = np.moveaxis(gathered, -2, 0)
        return self._gathered[key]


class Step:
    """The `trial` that a model's methods receive. Its arrays broadcast, and must not be changed.

    Attributes
    ----------
    shape
        (points, sequences), the shape of each parameter.
    options
        How many options there are.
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
        self._batch, self.data, self.number = batch, batch.data, number
        self.shape, self.recording, self.rows = batch.shape, batch.recording, batch.rows[number]
        self.options, self.precision = batch.data.options.count, batch.precision
        self.protocol: Any = batch.data.protocol
        self.recorded: dict[str, Array] = {}

    def __getitem__(self, column: str) -> Array:
        """A column of numbers, such as `trial["outcome"]`."""
        return self._gather(self.data.numbers, column)

    def __contains__(self, column: str) -> bool:
        return column in self.data.table

    def equals(self, column: str, level: str | float) -> Array:
        """1 where a column has this level, and otherwise 0."""
        return self._gather(self.data.equals, column, level)

    def per_option(self, value: ArrayLike) -> Array:
        """A new array with this value for every option: a start state."""
        return np.full((self.options, *self.shape), value, self.precision)

    @property
    def chosen(self) -> Array:
        """1 for the chosen option, and 0 for the others."""
        return self._gather(self.data.marks, self.data.answer_column)

    @property
    def chosen_cells(self) -> Indices:
        """The chosen option's flat indices in an array like `per_option`'s. They mean nothing on a miss."""
        return self._batch.chosen_cells(self.number)

    @property
    def offered(self) -> Array:
        """1 for each option on offer, and 0 for the others."""
        return self._gather(self.data.offered)

    @property
    def unchosen(self) -> Array:
        """1 for each option that was on offer and not chosen."""
        return self.offered - self.chosen

    @property
    def observed(self) -> Array:
        """1 where the choice is someone else's, and 0 where it is the participant's own."""
        return self._gather(self.data.watched)

    def of_chosen(self, values: Array) -> Array:
        """The chosen option's entry, from an array whose last three axes are (options, points, sequences)."""
        marked = values * self.chosen
        return marked[..., 0, :, :] + marked[..., 1, :, :] if self.options == 2 else marked.sum(axis=-3)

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

    def _gather(self, source: Callable[..., Array], *arguments: object) -> Array:
        return self._batch.gather(source, *arguments)[self.number]  # type: ignore[no-any-return]

"""A model's log likelihood and its derivatives, for many people at once.

Here and in the rest of fitting, the batch is the last axis: positions are (parameters, people) in link space.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import Array, Indices, Precision
from ..models.binding import Binding, softmax
from ..models.step import Batch
from .information import information

# Of a parameter's typical spread. The Hessian is then good to about 1e-4, and smooth to 1e-6.
DIFFERENCE = 1e-4
# NumPy pays for each row of a broadcast, so points are split before sequences get fewer than this.
NARROWEST = 400


class Likelihood:
    """A *unit* is a person, or one session of theirs: whoever has parameters of their own.

    Attributes
    ----------
    centre, spread
        Of each parameter's typical population, as columns.
    """

    def __init__(self, binding: Binding) -> None:
        self.binding, self.model, self.data = binding, binding.model, binding.data
        populations = [parameter.population for parameter in self.model.free.values()]
        self.centre, self.spread = np.array(populations).T[:, :, None]
        self._by_unit = np.argsort(self.data.units, kind="stable")
        self._counts = np.bincount(self.data.units)
        self._firsts = self._counts.cumsum() - self._counts
        self.units = np.arange(len(self._counts))
        self._live = np.arange(len(self.data.rows))[:, None] < self.data.lengths
        self._scored = self._live & (self.data.answered & ~self.data.observed)[self.data.rows]
        self.choices = np.bincount(self.data.units, self._scored.sum(axis=0))
        self._sizes = DIFFERENCE * np.array([link.population[1] for link in binding.links])
        self._pairs = np.triu_indices(len(self._sizes), 1)

    def __call__(self, points: Array, units: Indices, precision: Precision = np.float64) -> Array:
        """From (parameters, points, units) to (points, units). A unit may come more than once.

        Single `precision` is quicker, and good to about 1e-5: enough for anything but derivatives.
        """
        sequences, owners = self._sequences_of(units)
        natural = self.natural(points)
        total = np.zeros(points.shape[1:])
        for some, part in self._chunks(len(total), len(sequences)):
            within = np.arange(len(total))[some, None]
            slots = natural[self.binding.slots[:, None, sequences[part]], within, owners[part]]
            values = self._run(np.ascontiguousarray(slots), sequences[part], precision)
            total[some] += _sum_by(np.arange(len(within))[:, None], owners[part], values, total[some].shape)
        return total

    def derivatives(self, position: Array, units: Indices, exact: bool = True) -> tuple[Array, Array, Array]:
        """The log likelihood, its gradient, and its curvature, by finite differences.

        The `exact` curvature is minus the Hessian. Otherwise it is Fisher's information, which is near that,
        is never negative, and takes one run of the model for each slot in place of one for each pair.
        """
        sequences, owners = self._sequences_of(units)
        slots = self.binding.slots[:, sequences]
        with np.errstate(all="ignore"):
            value, slope, bend = self._differences(position[slots, owners], sequences, exact)
        sizes, (size, batch) = self._sizes[:, None], position.shape
        return (
            np.bincount(owners, value, batch).astype(float),
            _sum_by(slots, owners, slope / sizes, (size, batch)),
            _sum_by(
                slots[:, None] * size + slots, owners, bend / (sizes * sizes[:, None]), (size, size, batch)
            ),
        )

    def natural(self, linked: Array) -> Array:
        links = self.model.free.values()
        return np.array([link.from_link(values) for link, values in zip(links, linked, strict=True)])

    def trial_values(self, position: Array) -> tuple[dict[str, Array], Array]:
        """For each row of the table: the recorded values, and the probabilities as (options, rows)."""
        batch = Batch(self.data, self.data.rows, recording=True)
        values = {"choice_probability": np.full(len(self.data.table), np.nan)}
        probabilities = np.full((self.data.options.count, len(self.data.table)), np.nan)
        steps = []
        with np.errstate(all="ignore"):
            for step, odds in self.binding.run(self.binding.in_slots(self.natural(position)), batch):
                scored = self._scored[step.number]
                shares = softmax(odds, step.offered)
                values["choice_probability"][step.rows[scored]] = step.of_chosen(shares)[0, scored]
                probabilities[:, step.rows[scored]] = shares[:, 0, scored]
                steps.append(step)
        for step, live in zip(steps, self._live, strict=True):
            step.store(values, live)
        return values, probabilities

    def _differences(self, linked: Array, sequences: Indices, exact: bool) -> tuple[Array, Array, Array]:
        """The value, slope and curvature of each sequence, over its slots and in units of their steps."""
        size, parts = len(linked), []
        stencil = self._stencil if exact else self._stencil[:, : size + 1]
        pieces = min(len(sequences), -(-len(sequences) * stencil.shape[1] // self.model.batch))
        for part in np.array_split(np.arange(len(sequences)), pieces):
            slots = self.binding.natural(linked.take(part, 1)[:, None] + stencil[..., None])
            batch, scored = self._batch(sequences[part], stencil.shape[1])
            parts.append(information(self.binding.run(slots, batch), batch, scored, size))
        value, gains, bend = (np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True))
        if not exact:
            return value, gains, bend
        # Minus the Hessian is Fisher's information, less the second differences of the gains.
        (first, second), (up, down, both) = self._pairs, np.split(gains, [size, 2 * size])
        bend[range(size), range(size)] -= up + down
        bend[first, second] = bend[second, first] = bend[first, second] + up[first] + up[second] - both
        return value, (up - down) / 2, bend

    @cached_property
    def _stencil(self) -> Array:
        """(slots, points): the centre, a step up and down each slot, and a step up each pair."""
        steps = np.diag(self._sizes)
        first, second = self._pairs
        return np.hstack([np.zeros((len(steps), 1)), steps, -steps, steps[:, first] + steps[:, second]])

    def _sequences_of(self, units: Indices) -> tuple[Indices, Indices]:
        """These units' sequences, longest first, and the place in `units` of each one's owner."""
        counts = self._counts[units]
        owners = np.arange(len(units)).repeat(counts)
        offsets = (self._firsts[units] - counts.cumsum() + counts)[owners]
        sequences = self._by_unit[np.arange(len(owners)) + offsets]
        order = np.argsort(sequences, kind="stable")
        return sequences[order], owners[order]

    def _chunks(self, points: int, sequences: int) -> Iterator[tuple[slice, slice]]:
        """Even pieces of about the model's batch size, which keeps its arrays in the processor's cache."""
        batch = self.model.batch
        across = max(1, round(sequences / max(min(NARROWEST, batch), batch / points)))
        width = -(-sequences // across)
        down = min(points, max(1, round(points * width / batch)))
        height = -(-points // down)
        for left in range(0, sequences, width):
            for top in range(0, points, height):
                yield slice(top, top + height), slice(left, left + width)

    def _batch(self, sequences: Indices, points: int) -> tuple[Batch, NDArray[np.bool_]]:
        """These sequences, and which of their steps have a likelihood."""
        length = self.data.lengths[sequences[0]]
        batch = Batch(self.data, self.data.rows[:length].take(sequences, 1), points)
        return batch, self._scored[:length].take(sequences, 1)

    def _run(self, slots: Array, sequences: Indices, precision: Precision) -> Array:
        batch, scored = self._batch(sequences, slots.shape[1])
        some, every = np.any(scored, axis=1), np.all(scored, axis=1)
        total = np.zeros(slots.shape[1:])
        with np.errstate(all="ignore"):
            for step, odds in self.binding.run(slots, batch):
                if some[step.number]:
                    surprise = self.binding.surprise(odds, step, precision)
                    if not every[step.number]:
                        surprise[:, ~scored[step.number]] = 0
                    total -= surprise
        return total


def _sum_by(entries: Indices, owners: Indices, values: Array, shape: tuple[int, ...]) -> Array:
    """Add each sequence's values into its owner's column, at these (flattened) entries."""
    places = (entries * shape[-1] + owners).ravel()
    return np.bincount(places, values.ravel(), int(np.prod(shape))).astype(float, copy=False).reshape(shape)

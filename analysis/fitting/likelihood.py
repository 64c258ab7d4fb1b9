"""A model's log likelihood and its derivatives, for many people at once.

Here and in the rest of fitting, the batch is the last axis: positions are (parameters, people) in link space.
"""

from collections.abc import Iterable, Iterator
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import Array, Indices, Precision
from ..models.binding import Binding, softmax
from ..models.step import Batch
from .information import information

# Of a parameter's typical spread. The Hessian is then good to about 1e-4, and smooth to 1e-6.
DIFFERENCE = 1e-4
ROUGH_DIFFERENCE = 2e-3  # for single precision
STEP_COST = 3000  # Python's time for one trial, in that of one sequence at one point
# NumPy pays for each row of a broadcast, so points are split before sequences get fewer than this.
NARROWEST = 400

KEPT_CELLS = 2_000_000  # points times sequences, up to which batches are kept for the next call
Piece = tuple[slice, slice, Batch, list[Indices]]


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
        self._sequences, self._owners = np.arange(len(self.data.units)), self.data.units
        self._kept: dict[tuple[int, Precision], list[Piece]] = {}
        self._live = np.arange(len(self.data.rows))[:, None] < self.data.lengths
        self._scored = self._live & self.data.scored[self.data.rows]
        self.choices = np.bincount(self.data.units, self._scored.sum(axis=0))
        self._sizes = DIFFERENCE * np.array([link.population[1] for link in binding.links])
        self._pairs = np.triu_indices(len(self._sizes), 1)

    def __call__(self, points: Array, units: Indices, precision: Precision = np.float64) -> Array:
        """From (parameters, points, units) to (points, units). A unit may come more than once.

        Single `precision` is three times as quick, and good to about 1e-5.
        """
        sequences, owners = self._sequences_of(units)
        with np.errstate(all="ignore"):
            natural = self.natural(points).astype(precision)
            values = self._run(self._in_slots(natural, sequences, owners), sequences)
        return _sum_by(np.arange(len(values))[:, None], owners, values, points.shape[1:])

    @property
    def guessing(self) -> float:
        """The log likelihood of all the answers, had each been a guess among the options on offer."""
        return -float(np.log(self.data.offered().sum(axis=0)[0, self.data.scored]).sum())

    def quickest_precision(self) -> Precision:
        """Single precision, if this model gives the same likelihoods in it over a wide population."""
        scores = 2 * np.random.default_rng(0).standard_normal((len(self.centre), 8, len(self.units)))
        points = self.centre[:, None] + self.spread[:, None] * scores
        single, double = (self(points, self.units, precision) for precision in (np.float32, np.float64))
        plausible = double > -2 * self.choices * np.log(self.data.options.count)
        return np.float32 if np.allclose(single[plausible], double[plausible], 1e-4, 0.01) else np.float64

    def among(self, units: Indices) -> Self:
        """A copy whose `units` are these, which is quicker if they are asked for again and again."""
        own = copy(self)
        own._sequences, own._owners = self._sequences_of(units)
        own.units, own._kept = units, {}
        return own

    def slopes(self, points: Array, precision: Precision) -> tuple[Array, Array]:
        """Every unit's log likelihood and its rough gradient, at (parameters, points, units)."""
        sequences, owners = self._sequences_of(self.units)
        slots, count, within = self.binding.slots, points.shape[1], np.arange(points.shape[1])[:, None]
        sizes = ROUGH_DIFFERENCE * self.spread
        with np.errstate(all="ignore"):
            here, moved = (
                self._in_slots(self.natural(linked).astype(precision), sequences, owners)
                for linked in (points, points + sizes[..., None])
            )
            stencil = np.tile(here, (1, len(slots) + 1, 1))
            for slot in range(len(slots)):
                stencil[slot, (slot + 1) * count : (slot + 2) * count] = moved[slot]
            values = self._run(stencil, sequences).reshape(len(slots) + 1, count, -1)
            gains = _sum_by(slots[:, None] * count + within, owners, values[1:] - values[0], points.shape)
        return _sum_by(within, owners, values[0], points.shape[1:]), gains / sizes[..., None]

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

    def surprises(self, points: Array, units: Indices) -> Array:
        """Of each of these units' answers in the table's order, as (points, answers), at (parameters,
        points).
        """
        sequences, _ = self._sequences_of(units)
        batch, scored = self._batch(sequences, points.shape[1], np.float64)
        with np.errstate(all="ignore"):
            slots = self.natural(points)[self.binding.slots[:, sequences]].swapaxes(1, 2)
            found = np.array(
                [self.binding.surprise(odds, step) for step, odds in self.binding.run(slots, batch)]
            )
        return found.swapaxes(0, 1)[:, scored][:, batch.rows[scored].argsort()]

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
        for part in self._parts(sequences, stencil.shape[1], self.model.batch / stencil.shape[1]):
            slots = self.binding.natural(linked[:, None, part] + stencil[..., None])
            batch, scored = self._batch(sequences[part], stencil.shape[1], np.float64)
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
        if units is self.units:
            return self._sequences, self._owners
        counts = self._counts[units]
        owners = np.arange(len(units)).repeat(counts)
        offsets = (self._firsts[units] - counts.cumsum() + counts)[owners]
        sequences = self._by_unit[np.arange(len(owners)) + offsets]
        order = np.argsort(sequences, kind="stable")
        return sequences[order], owners[order]

    def _in_slots(self, natural: Array, sequences: Indices, owners: Indices) -> Array:
        """From (parameters, points, units) to (slots, points, sequences)."""
        columns = self.binding.slots[:, sequences] * natural.shape[-1] + owners
        return np.concatenate(natural, axis=-1).take(columns, axis=-1).swapaxes(0, 1)  # type: ignore[no-any-return]

    def _parts(self, sequences: Indices, points: int, widest: float) -> Iterator[slice]:
        """Runs of about `widest` sequences. A run ends early where padding would cost more than a new one."""
        lengths, start = self.data.lengths[sequences], 0
        while start < len(sequences):
            left = len(sequences) - start
            width = -(-left // max(1, round(left / widest)))
            own = lengths[start : start + width]
            savings = (own[0] - own) * (width - np.arange(width)) * points - own * STEP_COST
            width = int(savings.argmax()) if savings.max() > 0 else width
            yield slice(start, start + width)
            start += width

    def _batch(
        self, sequences: Indices, points: int, precision: Precision
    ) -> tuple[Batch, NDArray[np.bool_]]:
        """These sequences, and which of their steps have a likelihood."""
        length = self.data.lengths[sequences[0]]
        batch = Batch(self.data, self.data.rows[:length].take(sequences, 1), points, precision=precision)
        return batch, self._scored[:length].take(sequences, 1)

    def _pieces(self, sequences: Indices, points: int, precision: Precision) -> Iterator[Piece]:
        """Even pieces of about the model's batch size, which keeps its arrays in the processor's cache."""
        size = self.model.batch * 8 // np.dtype(precision).itemsize
        for part in self._parts(sequences, points, max(min(NARROWEST, size), size / points)):
            height = -(-points // min(points, max(1, round(points * (part.stop - part.start) / size))))
            batches = {}
            for top in range(0, points, height):
                if (count := min(height, points - top)) not in batches:
                    batch, scored = self._batch(sequences[part], count, precision)
                    batches[count] = batch, [np.flatnonzero(~row) for row in scored]
                yield slice(top, top + count), part, *batches[count]

    def _run(self, slots: Array, sequences: Indices) -> Array:
        """Each sequence's log likelihood, as (points, sequences)."""
        key = slots.shape[1], slots.dtype.type
        pieces: Iterable[Piece] = self._pieces(sequences, *key)
        if sequences is self._sequences and slots[0].size <= KEPT_CELLS:
            pieces = self._kept[key] = self._kept.get(key) or list(pieces)
        values = np.empty(slots.shape[1:])
        np.setbufsize(
            256
        )  # NumPy copies rows that are shorter than its buffer; the caller's errstate undoes this
        for some, part, batch, unscored in pieces:
            total = np.zeros(batch.shape, slots.dtype)
            for step, odds in self.binding.run(np.ascontiguousarray(slots[:, some, part]), batch):
                if len(skipped := unscored[step.number]) < batch.shape[1]:
                    surprise = self.binding.surprise(odds, step)
                    if len(skipped):
                        surprise[:, skipped] = 0
                    total -= surprise
            values[some, part] = total
        return values


def _sum_by(entries: Indices, owners: Indices, values: Array, shape: tuple[int, ...]) -> Array:
    """Add each sequence's values into its owner's column, at these (flattened) entries."""
    places = (entries * shape[-1] + owners).ravel()
    return np.bincount(places, values.ravel(), int(np.prod(shape))).astype(float, copy=False).reshape(shape)

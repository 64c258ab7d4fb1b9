"""A model's log likelihood and its derivatives, for many people at once.

Here and in the rest of fitting, the batch is the last axis: positions are (parameters, people) in link space.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from ...protocols.errors import InputError
from ..common.arrays import Array, Indices, Precision
from ..models import Model
from ..models.binding import Binding
from ..models.responses import Softmax
from ..models.sequences import Sequences
from ..models.step import Batch
from ..models.timed import Timed
from ..models.validation import validated
from .information import information, scores

# Of a parameter's typical spread. The Hessian is then good to about 1e-4, and smooth to 1e-6.
DIFFERENCE = 1e-4
ROUGH_DIFFERENCE = 2e-3  # for single precision
STEP_COST = 3000  # Python's time for one trial, in that of one sequence at one point
# NumPy pays for each row of a broadcast, so points are split before sequences get fewer than this.
NARROWEST = 400
ALONE = 800  # points, from which one sequence has enough arithmetic to outweigh Python's time

KEPT_CELLS = 2_000_000  # points times sequences, up to which batches are kept for the next call
Piece = tuple[slice, slice, Batch]


class Likelihood:
    """A *unit* is a person, or one session of theirs: whoever has parameters of their own.

    Attributes
    ----------
    centre, spread
        Of each parameter's typical population, as columns.
    choices
        How many of each unit's answers have a likelihood.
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
        self._whole = Batch(self.data, self.data.rows)
        self.choices = self._by_person(dict.fromkeys(binding.ways, 1.0))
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
        """The log likelihood of all the answers, had each been a guess."""
        return float(self._guesses.sum())

    @property
    def explains(self) -> str:
        """What this is the likelihood of. Two can be compared only if it is the same."""
        return " and ".join(
            f"{way.explains(self.data.answers(name))} ({self._whole.of(name).scored.sum():,} answers)"
            for name, way in self.binding.ways.items()
        )

    @property
    def notes(self) -> list[str]:
        """What the user should know about how the answers were read."""
        notes = []
        for name, way in self.binding.ways.items():
            answers = self.data.answers(name)
            times = answers.describe_times() if isinstance(way, Timed) else []
            notes += [*answers.notes, *times]
            if lost := answers.scored.sum() - self._whole.of(name).scored.sum():
                notes.append(f"{lost:,} answer(s) of {name} are left out, because they follow a miss.")
        return notes

    def quickest_precision(self) -> Precision:
        """Single precision, if this model gives the same likelihoods in it over a wide population."""
        draws = 2 * np.random.default_rng(0).standard_normal((len(self.centre), 8, len(self.units)))
        points = self.centre[:, None] + self.spread[:, None] * draws
        single, double = (self(points, self.units, precision) for precision in (np.float32, np.float64))
        plausible = double > self._guesses - np.abs(self._guesses)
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
        """Of each of these units' answers, as (points, answers), at (parameters, points).

        They come decision by decision, in the table's order.
        """
        sequences, _ = self._sequences_of(units)
        batch = self._batch(sequences, points.shape[1], np.float64)
        found = {name: np.zeros((points.shape[1], *batch.rows.shape)) for name in self.binding.ways}
        with np.errstate(all="ignore"):
            slots = self.natural(points)[self.binding.slots[:, sequences]].swapaxes(1, 2)
            for step, way in self.binding.run(slots, batch):
                found[step.answers.name][:, step.number] = way.surprise(step)
        scored = {name: batch.of(name).scored for name in found}
        return np.hstack([found[name][:, own][:, batch.rows[own].argsort()] for name, own in scored.items()])

    def replicas(self, points: Array, units: Indices, random: np.random.Generator) -> dict[str, Array]:
        """Times, amounts and ratings as (points, rows), each drawn after the real trials before it.

        `points` are (parameters, points, units). They are NaN where a draw is late, or has no real answer.
        """
        sequences, owners = self._sequences_of(units)
        batch, found = self._batch(sequences, points.shape[1], np.float64), {}
        with np.errstate(all="ignore"):
            for step, way in self.binding.run(self._in_slots(self.natural(points), sequences, owners), batch):
                answers, kept = step.answers, step.batch.scored[step.number]
                if isinstance(way, Timed):
                    uniforms = random.random((Timed.draws(step.options), *step.shape))
                    name, drawn = str(answers.decision.time), way.sample(step, uniforms, step.offered).seconds
                    assert drawn is not None
                    drawn[drawn >= step.gather(answers.deadlines)] = np.nan
                    kept = kept & ~np.isnan(step.gather(answers.times))
                elif not isinstance(way, Softmax):
                    name, drawn = (
                        answers.name,
                        way.sample(step, random.random((1, *step.shape)), np.ones(1)).value,
                    )
                else:
                    continue
                if name not in found:
                    found[name] = np.full((points.shape[1], len(self.data.table)), np.nan)
                found[name][:, step.rows[kept]] = drawn[:, kept]
        return found

    def natural(self, linked: Array) -> Array:
        links = self.model.free.values()
        return np.array([link.from_link(values) for link, values in zip(links, linked, strict=True)])

    def trial_values(self, position: Array) -> tuple[dict[str, Array], Array]:
        """For each row of the table: the recorded values, and the first choice's (options, rows) shares."""
        batch, rows = Batch(self.data, self.data.rows, recording=True), len(self.data.table)
        values, probabilities = {"choice_probability": np.full(rows, np.nan)}, np.full((0, rows), np.nan)
        steps = {}
        with np.errstate(all="ignore"):
            for step, way in self.binding.run(self.binding.in_slots(self.natural(position)), batch):
                scored, answers = step.batch.scored[step.number], step.answers
                chance = np.full(step.shape, np.nan)
                if isinstance(way, Softmax):
                    shares = way.shares(step.offered)
                    chance = step.of_chosen(shares)
                    if answers.first:
                        if not len(probabilities):
                            probabilities = np.full((len(shares), rows), np.nan)
                        probabilities[:, step.rows[scored]] = shares[:, 0, scored]
                elif answers.column.scale:
                    chance = np.exp(-way.surprise(step))
                step.record(**{answers.chance: np.where(scored, chance, np.nan)}, **way.expected(step))
                steps[step.number] = step
        for number, step in steps.items():
            step.store(values, batch.live[number])
        return values, probabilities

    @cached_property
    def _guesses(self) -> Array:
        with np.errstate(all="ignore"):
            ways = self.binding.ways.items()
            return self._by_person({name: way.guessing(self.data.answers(name)) for name, way in ways})

    def _by_person(self, values: Mapping[str, Array | float]) -> Array:
        """Each unit's total over its scored answers, from each decision's value for every row."""
        total = np.zeros(len(self.data.units))
        for name, own in values.items():
            cells = np.broadcast_to(own, len(self.data.table))[self.data.rows]
            total += cells.sum(axis=0, where=self._whole.of(name).scored)
        return np.bincount(self.data.units, total).astype(float)

    def _differences(self, linked: Array, sequences: Indices, exact: bool) -> tuple[Array, Array, Array]:
        """The value, slope and curvature of each sequence, over its slots and in units of their steps."""
        size, parts = len(linked), []
        stencil = self._stencil if exact else self._stencil[:, : size + 1]
        for part in self._parts(sequences, stencil.shape[1], self.model.batch / stencil.shape[1]):
            slots = self.binding.natural(linked[:, None, part] + stencil[..., None])
            batch = self._batch(sequences[part], stencil.shape[1], np.float64)
            of_run = information if self.binding.plain else scores
            parts.append(of_run(self.binding.run(slots, batch), batch, size))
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

    def _batch(self, sequences: Indices, points: int, precision: Precision) -> Batch:
        length = self.data.lengths[sequences[0]]
        return Batch(self.data, self.data.rows[:length].take(sequences, 1), points, precision=precision)

    def _pieces(self, sequences: Indices, points: int, precision: Precision) -> Iterator[Piece]:
        """Even pieces of about the model's batch size, which keeps its arrays in the processor's cache."""
        size = self.model.batch * 8 // np.dtype(precision).itemsize
        # In one sequence, a trial that is only watched needs no choice, and one's own may need no update.
        alone = points >= ALONE and self.data.observed.any()
        for part in self._parts(sequences, points, 1 if alone else max(min(NARROWEST, size), size / points)):
            height = -(-points // min(points, max(1, round(points * (part.stop - part.start) / size))))
            batches = {}
            for top in range(0, points, height):
                if (count := min(height, points - top)) not in batches:
                    batches[count] = self._batch(sequences[part], count, precision)
                yield slice(top, top + count), part, batches[count]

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
        for some, part, batch in pieces:
            total = np.zeros(batch.shape, slots.dtype)
            for step, way in self.binding.run(np.ascontiguousarray(slots[:, some, part]), batch):
                if len(skipped := step.batch.unscored[step.number]) < batch.shape[1]:
                    surprise = way.surprise(step)
                    if len(skipped):
                        surprise[:, skipped] = 0
                    total -= surprise
            values[some, part] = total
        return values


def require_comparable(
    models: Sequence[Model], data: Callable[[Model], Sequences], advice: str = "fit them in separate commands"
) -> None:
    """A likelihood that covers more, such as the times, is on another scale."""
    if len(models) < 2:
        return
    first, *others = (Likelihood(validated(Binding(model, data(model)))) for model in models)
    for other in others:
        if other.explains != first.explains:
            raise InputError(
                f"{first.model.name} explains {first.explains}, but {other.model.name} explains "
                f"{other.explains}. Their likelihoods cannot be compared, so {advice}"
            )


def _sum_by(entries: Indices, owners: Indices, values: Array, shape: tuple[int, ...]) -> Array:
    """Add each sequence's values into its owner's column, at these (flattened) entries."""
    places = (entries * shape[-1] + owners).ravel()
    return np.bincount(places, values.ravel(), int(np.prod(shape))).astype(float, copy=False).reshape(shape)

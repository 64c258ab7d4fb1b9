"""The hierarchy with a normal stand-in for each unit's likelihood, which can be solved in closed form.

Vectors are (parameters, chains, units or people), and matrices have one more axis of parameters in front.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import Array, Indices

FLATTEST = 0.01  # a stand-in's least precision, for a typical spread


@dataclass(frozen=True)
class StandIn:
    """Each unit's likelihood as one noisy measurement of its parameters. Arrays have one chain."""

    value: Array
    precision: Array
    covariance: Array
    root: Array

    @classmethod
    def touching(cls, place: Array, slope: Array, curvature: Array, spread: Array) -> "StandIn":
        """With this slope at this place, both (parameters, units), and about this curvature."""
        values, vectors = np.linalg.eigh(
            ((curvature + curvature.swapaxes(0, 1)) * spread * spread[:, None] / 2).T
        )
        values = values.clip(FLATTEST)[:, None]
        root, inverse_root = vectors / np.sqrt(values) * spread, vectors * np.sqrt(values) / spread
        precision, covariance, root = (
            np.ascontiguousarray(matrix.transpose(1, 2, 0)[:, :, None])
            for matrix in (inverse_root @ inverse_root.mT, root @ root.mT, root)
        )
        return cls(place[:, None] + times(covariance, slope[:, None]), precision, covariance, root)

    def take(self, units: Indices) -> "StandIn":
        return StandIn(
            *(
                array.take(units, axis=-1)
                for array in (self.value, self.precision, self.covariance, self.root)
            )
        )

    @cached_property
    def log_size(self) -> Array:
        return np.linalg.slogdet(self.covariance.T)[1].T  # type: ignore[no-any-return]

    def distance(self, gap: Array) -> Array:
        """Squared, in the measurement's own errors."""
        return dot(gap, times(self.precision, gap))


class Nesting:
    """Which person each unit belongs to. A person's units are adjacent."""

    def __init__(self, people: Indices) -> None:
        self.people = people
        self.firsts = np.flatnonzero(np.diff(people, prepend=-1))
        self.count = len(self.firsts)
        self.repeated = self.count < len(people)
        self.sizes = (self.count, len(people))[: 1 + self.repeated]  # of each level that varies

    def total(self, of_units: Array) -> Array:
        return np.add.reduceat(of_units, self.firsts, axis=-1) if self.repeated else of_units

    def repeat(self, counts: Indices) -> tuple["Nesting", Indices]:
        """With each person this many times over, and the unit that each new unit is a copy of."""
        owners = np.arange(self.count).repeat(counts)
        lengths = np.bincount(self.people)[owners]
        copies = Nesting(np.arange(len(owners)).repeat(lengths))
        return copies, np.arange(lengths.sum()) + (self.firsts[owners] - copies.firsts).repeat(lengths)

    def by_level(self, of_people: NDArray[Any]) -> list[NDArray[Any]]:
        return [of_people, self.spread(of_people)][: len(self.sizes)]

    def squares(self, scores: Sequence[Array]) -> Array:
        """The sum of each person's squared scores at all levels."""
        first, *second = (dot(own, own) for own in scores)
        return sum(map(self.total, second), first)

    def spread(self, of_people: NDArray[Any]) -> NDArray[Any]:
        return of_people.take(self.people, axis=-1) if self.repeated else of_people


class Gaussian:
    """For each chain's group parameters: a unit is its mean, plus each level's root times normal scores.

    Parameters
    ----------
    roots
        For people, and for sessions if they repeat: a root of the covariance, as (chains, size, size).
    """

    def __init__(self, stand_in: StandIn, nesting: Nesting, mean: Array, roots: Sequence[Array]) -> None:
        self.stand_in, self.nesting, self.mean, self.roots = stand_in, nesting, mean, roots
        self._covariances = [(root @ root.mT).transpose(1, 2, 0)[..., None] for root in roots]
        self._unit, log_size = sweep(stand_in.covariance + self._covariances[-1])
        self._person, self._log_size = self._unit, nesting.total(log_size)
        if nesting.repeated:
            self._pooled, pooled_size = sweep(nesting.total(self._unit))
            self._person, person_size = sweep(self._pooled + self._covariances[0])
            self._log_size += pooled_size + person_size
        self._pulls = self.solve(stand_in.value - mean)

    @property
    def log_evidence(self) -> Array:
        """Of each person's measurements, without its constant."""
        return -0.5 * (
            self.nesting.total(dot(self.stand_in.value - self.mean, self._pulls[-1])) + self._log_size
        )

    @property
    def log_narrowing(self) -> Array:
        """The log of each person's prior volume over their posterior's."""
        return 0.5 * (self._log_size - self.nesting.total(self.stand_in.log_size))

    @cached_property
    def centre(self) -> list[Array]:
        """The most probable scores."""
        return [mix(root.mT, pull) for root, pull in zip(self.roots, self._pulls, strict=True)]

    def place(self, scores: Sequence[Array]) -> Array:
        """The units' parameters in link space."""
        first, *second = (mix(root, own) for root, own in zip(self.roots, scores, strict=True))
        return self.mean + sum(second, self.nesting.spread(first))

    def solve(self, gap: Array) -> list[Array]:
        """The measurements' inverse covariance times `gap`, summed for each person and then for each unit."""
        own = times(self._unit, gap)
        if not self.nesting.repeated:
            return [own]
        shared = times(self._person, times(self._pooled, self.nesting.total(own)))
        return [shared, own - times(self._unit, self.nesting.spread(times(self._covariances[0], shared)))]

    def condition(self, scores: Sequence[Array], measured: Array) -> tuple[list[Array], list[Array]]:
        """Matheron's rule: prior scores and a noisy measurement become posterior scores. Also their pulls."""
        pulls = self.solve(measured - self.place(scores))
        return [
            own + mix(root.mT, pull) for own, root, pull in zip(scores, self.roots, pulls, strict=True)
        ], pulls

    def noise(self, random: np.random.Generator) -> tuple[list[Array], Array]:
        """What `condition` turns into a draw from the posterior."""
        *scores, error = (
            random.standard_normal((*self.mean.shape[:2], count))
            for count in (*self.nesting.sizes, self.mean.shape[-1])
        )
        return list(scores), self.stand_in.value + times(self.stand_in.root, error)

    def gradient(
        self, scores: Sequence[Array], pulls: Sequence[Array], force: Array
    ) -> tuple[Array, list[Array]]:
        """Over the mean and the roots, of `log_evidence` plus a function of the conditioned parameters.

        `scores` and `pulls` are what went into `condition` and came out. `force` is that function's gradient
        times the stand-in's covariance.
        """
        adjoints, inverses = self.solve(force), [self._person.sum(axis=-1)]
        if self.nesting.repeated:
            between = self._covariances[0]
            left = between - product(between, product(self._person, between))
            inverses.append(
                (self._unit - product(self._unit, product(self.nesting.spread(left), self._unit))).sum(
                    axis=-1
                )
            )
        slopes = []
        for root, own, pull, adjoint, centre, inverse in zip(
            self.roots, scores, pulls, adjoints, self._pulls, inverses, strict=True
        ):
            cross = outer(adjoint, pull)
            slopes.append(
                outer(adjoint, own)
                + (cross + cross.mT + outer(centre, centre) - inverse.transpose(2, 0, 1)) @ root
            )
        return adjoints[-1] + self._pulls[-1], slopes


def dot(first: Array, second: Array) -> Array:
    return np.einsum("icn,icn->cn", first, second)  # type: ignore[no-any-return]


def times(matrix: Array, vector: Array) -> Array:
    return np.einsum("ijcn,jcn->icn", matrix, vector)  # type: ignore[no-any-return]


def product(first: Array, second: Array) -> Array:
    return np.einsum("ijcn,jkcn->ikcn", first, second)  # type: ignore[no-any-return]


def mix(matrices: Array, vector: Array) -> Array:
    """Each chain's own (size, size) matrix times its vectors."""
    mixed = np.empty(vector.shape)
    np.matmul(matrices, vector.swapaxes(0, 1), out=mixed.swapaxes(0, 1))
    return mixed


def outer(first: Array, second: Array) -> Array:
    """Summed over units, as (chains, size, size)."""
    return first.swapaxes(0, 1) @ second.transpose(1, 2, 0)


def sweep(matrices: Array) -> tuple[Array, Array]:
    """Invert positive definite (size, size, ...) matrices in place, and give their log determinants.

    On matrices this small, sweeping the whole batch is ten times as quick as LAPACK.
    """
    pivots = np.empty(matrices.shape[1:])
    for index in range(len(matrices)):
        pivots[index] = matrices[index, index]
        row = matrices[index] / pivots[index]
        matrices -= matrices[index][:, None] * row
        matrices[index] = matrices[:, index] = row
        matrices[index, index] = -1 / pivots[index]
    return np.negative(matrices, out=matrices), np.log(pivots).sum(axis=0)

"""Chains over the group alone, with each person integrated out over stored points.

A normal density is linear in a point's products, so all chains are scored by one matrix product and no model
runs. This is far quicker than the joint chains, and no person can hold it up. It needs one level of
variation, and a population that is wide against the points' spacing, so it is trusted only after a check
against fresh points.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from ...common.arrays import Array, Indices, Mask
from ..importance import Cloud
from .group import GroupModel
from .hamiltonian import Hamiltonian, Waypoint

CACHED = 100_000  # chains times points at once
STRETCH = 32
MOST_MODES, LOWEST_MODE = 4, 7.0  # in log density, below the highest


class Integral:
    """Each unit's log likelihood under any group parameters.

    Parameters
    ----------
    cloud, blocks
        Blocks of points, and how many of them each unit has.
    around
        A typical position, which keeps the numbers within single precision.
    """

    def __init__(self, group: GroupModel, cloud: Cloud, blocks: Indices, around: Array) -> None:
        self._group, self._blocks, self._firsts, size = (
            group,
            blocks,
            blocks.cumsum() - blocks,
            group.parameters,
        )
        self._rows, self._columns = np.tril_indices(size) if len(group.pairs[0]) else np.diag_indices(size)
        self._owners = csr_array(
            (np.ones(blocks.sum(), np.float32), np.arange(blocks.sum()), [0, *blocks.cumsum()])
        )
        self._mean = group.mean(around)[:, 0].T
        gaps = cloud.points - self._mean.repeat(blocks, axis=0)[..., None].astype(np.float32)
        inverse = np.linalg.inv(group.roots(around)[0][0]).astype(np.float32)
        tops = (cloud.log_weights - 0.5 * ((inverse @ gaps) ** 2).sum(axis=1)).max(axis=1) + cloud.log_scale
        self._offset = np.maximum.reduceat(tops, self._firsts)
        weights = np.fmax(
            cloud.log_weights + (cloud.log_scale - self._offset.repeat(blocks))[:, None], -1e4
        ).astype(np.float32)[:, None]
        self._offset -= np.log(weights.shape[-1] * blocks) + size / 2 * np.log(2 * np.pi)
        self._features = np.hstack(
            [np.ones_like(weights), gaps, gaps[:, self._rows] * gaps[:, self._columns], weights]
        )

    def __call__(self, position: Array) -> Waypoint:
        """`extra` is each unit's log likelihood, as (chains, units)."""
        group, size = self._group, self._group.parameters
        coefficients, shift, inverse = self._coefficients(position)
        moments = np.empty(coefficients.mT.shape, np.float32)
        for part in self._parts(len(position)):
            exponents = coefficients[part] @ self._features[part]
            np.matmul(self._features[part], np.exp(exponents, out=exponents).mT, out=moments[part])
        moments = (
            (self._owners @ moments.reshape(len(moments), -1))
            .reshape(-1, *moments.shape[1:])
            .mT.astype(float)
        )
        totals = moments[..., 0].copy()
        moments /= totals[..., None]
        own, precision = moments[..., 1 : size + 1], inverse.mT @ inverse
        scatter = np.zeros_like(precision)
        scatter[:, self._rows, self._columns] = scatter[:, self._columns, self._rows] = moments[
            ..., size + 1 : -1
        ].sum(axis=0)
        cross = (shift / 2 - own).transpose(1, 2, 0) @ shift.swapaxes(0, 1)
        of_root = (precision @ (scatter + cross + cross.mT) - len(own) * np.eye(size)) @ inverse.mT
        of_mean = (precision @ (own - shift).transpose(1, 2, 0)).swapaxes(0, 1)
        evidence = (
            np.log(totals).T + self._offset + np.log(inverse.diagonal(axis1=1, axis2=2)).sum(axis=1)[:, None]
        )
        height = group.log_prior(position) + evidence.sum(axis=1)
        return Waypoint(position, height, group.gradient(position, of_mean, [of_root]), evidence)

    def without_prior(self, position: Array) -> Waypoint:
        point, size = self(position), self._group.parameters
        no_slope = np.zeros_like(self._group.mean(position)), [np.zeros((len(position), size, size))]
        gradient = point.gradient - self._group.gradient(position, *no_slope)
        return point._replace(log_density=point.extra.sum(axis=1), gradient=gradient)

    def people(self, position: Array, random: np.random.Generator) -> Array:
        """A draw of each unit's parameters under each position, as (parameters, positions, units)."""
        coefficients, drawn = self._coefficients(position)[0], []
        for first, count in zip(self._firsts, self._blocks, strict=True):
            features = np.hstack(list(self._features[first : first + count]))
            weights = np.exp(coefficients[first] @ features).reshape(len(position), -1, STRETCH)
            # First a stretch of points and then one in it, which needs few running totals.
            stretch = _pick(weights @ np.ones(STRETCH, np.float32), random)
            picks = STRETCH * stretch + _pick(weights[np.arange(len(position)), stretch], random)
            drawn.append(features[1 : self._group.parameters + 1, picks])
        return np.stack(drawn, axis=-1) + self._mean.T[:, None]  # type: ignore[no-any-return]

    def _parts(self, chains: int) -> list[slice]:
        step = max(1, CACHED // (chains * self._features.shape[-1]))
        return [slice(first, first + step) for first in range(0, len(self._features), step)]

    def _coefficients(self, position: Array) -> tuple[Array, Array, Array]:
        """Of the features, as (units, chains, features); how far each mean has moved; the roots' inverses."""
        size, (root,) = self._group.parameters, self._group.roots(position)
        inverse = np.linalg.inv(root)
        shift = self._group.mean(position).T - self._mean[:, None]
        precision = inverse.mT @ inverse
        pull = (shift.swapaxes(0, 1) @ precision).swapaxes(0, 1)
        coefficients = np.ones((*shift.shape[:2], self._features.shape[1]), np.float32)
        coefficients[..., 0], coefficients[..., 1 : size + 1] = -0.5 * np.vecdot(pull, shift), pull
        coefficients[..., size + 1 : -1] = precision[:, self._rows, self._columns] * np.where(
            self._rows == self._columns, -0.5, -1
        )
        return coefficients.repeat(self._blocks, axis=0), shift, inverse


def _pick(weights: Array, random: np.random.Generator) -> Indices:
    running = weights.cumsum(axis=1)
    return (running < running[:, -1:] * random.random((len(running), 1), np.float32)).sum(axis=1)  # type: ignore[no-any-return]


class MarginalChains:
    """Has the joint chains' `position` and `log_evidence`, and jumps between the group's `modes`."""

    def __init__(
        self, integral: Integral, position: Array, hamiltonian: Hamiltonian, random: np.random.Generator
    ) -> None:
        self.hamiltonian, self._random, self._seen = hamiltonian, random, list[Array]()
        self.modes = position[:1]
        self.use(integral, position)

    @property
    def position(self) -> Array:
        return self._point.position

    @property
    def log_evidence(self) -> Array:
        return self._point.extra  # type: ignore[no-any-return]

    def use(self, integral: Integral, position: Array) -> None:
        self._integral, self._point = integral, integral(position)

    def advance(self, tuning: float = 0) -> None:
        self._accept(*self.hamiltonian.move(self._point, self._integral, tuning))
        if len(self.modes) > 1:
            # To the same place beside another mode. The way back must be as likely, so that must be the
            # nearest.
            here = self._nearest(self.position)
            there = (here + self._random.integers(1, len(self.modes), len(here))) % len(self.modes)
            end = self._integral(self.position + self.modes[there] - self.modes[here])
            gain = end.log_density - self._point.log_density
            self._accept(
                end,
                (-self._random.standard_exponential(len(here)) < gain)
                & (self._nearest(end.position) == there),
            )
        if tuning:
            self._seen.append(self.position)

    def adapt(self) -> None:
        self._seen = self._seen[len(self._seen) // 3 :]
        self.hamiltonian.learn_metric([seen - self.modes[self._nearest(seen)] for seen in self._seen])

    def find_modes(self, starts: Array) -> None:
        """A few people who change modes together make a mode of the group that chains seldom reach."""
        root = self.hamiltonian.root
        point = climb(self._integral, starts, root)[-1]
        heights, scores = np.fmax(point.log_density, -np.inf), np.linalg.solve(root, point.position.T).T
        kept = [heights.argmax()]
        for index in np.argsort(-heights):
            apart = np.linalg.norm(scores[kept] - scores[index], axis=1).min() > 2
            kept += [index] * bool(apart and heights[index] > heights.max() - LOWEST_MODE)
        self.modes = point.position[kept[:MOST_MODES]]

    def around_every_mode(self, positions: Array) -> Array:
        """These positions, with a third of them moved to the lesser modes."""
        there = np.resize(
            np.r_[np.zeros(2 * len(self.modes) - 2, np.intp), 1 : len(self.modes)]
            if len(self.modes) > 1
            else 0,
            len(positions),
        )
        return positions + self.modes[there] - self.modes[self._nearest(positions)]  # type: ignore[no-any-return]

    def _nearest(self, positions: Array) -> Indices:
        scores, modes = (np.linalg.solve(self.hamiltonian.root, own.T).T for own in (positions, self.modes))
        return ((scores[:, None] - modes) ** 2).sum(axis=2).argmin(axis=1)  # type: ignore[no-any-return]

    def _accept(self, end: Waypoint, moves: Mask) -> None:
        self._point = _where(moves, end, self._point)


def climb(evaluate: Callable[[Array], Waypoint], starts: Array, root: Array) -> list[Waypoint]:
    """A path uphill from each start. `root` is that of the posterior's covariance."""
    path, rates = [evaluate(starts)], np.full((len(starts), 1), 0.7)
    for _ in range(20):
        point = path[-1]
        step = np.nan_to_num(rates * (point.gradient @ root))
        step /= np.maximum(1, np.linalg.norm(step, axis=1, keepdims=True) / 3)
        higher = evaluate(point.position + step @ root.T)
        better = ~(higher.log_density < point.log_density) & np.isfinite(higher.log_density)
        path.append(_where(better, higher, point))
        rates *= np.where(better, 1.15, 0.4)[:, None]
    return path


def _where(moves: Mask, new: Waypoint, old: Waypoint) -> Waypoint:
    return Waypoint(*(np.where(moves, first.T, second.T).T for first, second in zip(new, old, strict=True)))

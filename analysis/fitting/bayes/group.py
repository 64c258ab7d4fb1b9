"""The population that people's parameters come from, and its priors, over unconstrained coordinates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...common.arrays import Array, Mask
from .gaussian import Nesting

# An SD is linear in its coordinate above this share of its prior's scale, and log-linear below. That between
# sessions is often near zero, where chains would crawl along a long logarithmic tail.
SOFTNESS = (0.3, 0.06)


class GroupPrior(NamedTuple):
    """In link space: normal coefficients as (terms, parameters), SDs, and LKJ correlations.

    An SD's prior is half-normal times the SD to `sd_power`, with a row for people and one for sessions.
    People also differ independently by the small SDs in `floor`. That keeps a population from collapsing
    onto a point or a line, where no sampler can follow it and no data can tell it from a very narrow one.
    """

    centre: Array
    scale: Array
    sd_scale: Array
    sd_power: Array
    concentration: float
    floor: Array


class GroupModel:
    """Coordinates are (chains, size): the free coefficients, then each level's SDs and correlations.

    Parameters
    ----------
    design
        (units, terms), beginning with the intercept.
    free
        (terms, parameters): which term acts on which parameter.
    """

    def __init__(
        self, design: Array, free: Mask, nesting: Nesting, prior: GroupPrior, correlated: bool
    ) -> None:
        self.design, self.free, self.nesting, self.prior = design, free, nesting, prior
        self.parameters = free.shape[1]
        self.pairs = np.tril_indices(self.parameters if correlated else 0, -1)
        lengths = [int(free.sum()), *[self.parameters, len(self.pairs[0])] * len(nesting.sizes)]
        *self._edges, self.size = np.cumsum(lengths).tolist()
        self._power = self.parameters + 2 * prior.concentration - 1

    def coefficients(self, position: Array) -> Array:
        """(chains, terms, parameters)."""
        scores = np.zeros((len(position), *self.free.shape))
        scores[:, self.free] = position[:, : self._edges[0]]
        return self.prior.centre + self.prior.scale * scores

    def mean(self, position: Array) -> Array:
        return np.ascontiguousarray((self.coefficients(position).mT @ self.design.T).swapaxes(0, 1))

    def roots(self, position: Array) -> list[Array]:
        """For each level, the Cholesky root of its covariance."""
        between, *within = (
            self._sds(soft, level)[..., None] * self._directions(slant)
            for level, (soft, slant) in enumerate(self._levels(position))
        )
        return [np.linalg.cholesky(between @ between.mT + np.diag(self.prior.floor**2)), *within]

    def spreads(self, position: Array) -> list[tuple[Array, Array]]:
        """For each level, the SDs and the correlations of `pairs`."""
        levels = [(np.sqrt(np.vecdot(root, root)), root) for root in self.roots(position)]
        return [
            (sds, (root @ root.mT / sds[:, None] / sds[..., None])[:, *self.pairs]) for sds, root in levels
        ]

    def quantities(self, position: Array) -> Array:
        """What each coordinate stands for."""
        spreads = [part for level in self.spreads(position) for part in level]
        return np.hstack([self.coefficients(position)[:, self.free], *spreads])

    def position(self, coefficients: Array, sds: Array) -> Array:
        """With these SDs at every level, and no correlations."""
        none = np.zeros((len(sds), len(self.pairs[0])))
        levels = [np.hstack([self._soft(sds, level), none]) for level in range(len(self.nesting.sizes))]
        scores = ((coefficients - self.prior.centre) / self.prior.scale)[:, self.free]
        return np.hstack([scores, *levels])

    def widened(self, position: Array, factor: Array) -> Array:
        """With the SDs this many times as large, for each chain and parameter."""
        wider = position.copy()
        for level, (soft, _) in enumerate(self._levels(wider)):
            soft[:] = self._soft(factor * self._sds(soft, level), level)
        return wider

    def log_prior(self, position: Array) -> Array:
        total: Array = -0.5 * (position[:, : self._edges[0]] ** 2).sum(axis=1)
        for level, (soft, slant) in enumerate(self._levels(position)):
            scaled, power = SOFTNESS[level] * np.logaddexp(0, soft), self.prior.sd_power[level]
            total += (power * np.log(scaled) - 0.5 * scaled**2 - np.logaddexp(0, -soft)).sum(axis=1)
            lengths = self._directions(slant).diagonal(axis1=1, axis2=2)
            total += np.log(np.cosh(slant)).sum(axis=1) + self._power * np.log(lengths).sum(axis=1)
        return total

    def gradient(self, position: Array, of_mean: Array, of_roots: Sequence[Array]) -> Array:
        """Of `log_prior` plus a function whose gradients over `mean` and `roots` are given."""
        of_coefficients = (of_mean.swapaxes(0, 1) @ self.design).mT * self.prior.scale
        parts = [of_coefficients[:, self.free] - position[:, : self._edges[0]]]
        for level, ((soft, slant), of_root) in enumerate(zip(self._levels(position), of_roots, strict=True)):
            directions, sds, rising = self._directions(slant), self._sds(soft, level), 1 / (1 + np.exp(-soft))
            if level == 0:
                of_root = self._without_floor(sds[..., None] * directions, of_root)
            along, scale = (of_root * directions).sum(axis=2), self.prior.sd_scale[level]
            of_sds = along + self.prior.sd_power[level] / sds - sds / scale**2
            parts.append(of_sds * scale * SOFTNESS[level] * rising + 1 - rising)
            across = sds[..., None] * (of_root - along[..., None] * directions) - self._power * directions
            across *= directions.diagonal(axis1=1, axis2=2)[..., None]
            parts.append(across[:, *self.pairs] * np.cosh(slant) + np.tanh(slant))
        return np.hstack(parts)

    def _without_floor(self, bare: Array, of_root: Array) -> Array:
        """Carry a gradient back through the Cholesky decomposition (Murray 2016)."""
        root = np.linalg.cholesky(bare @ bare.mT + np.diag(self.prior.floor**2))
        inverse, inner = np.linalg.inv(root), np.tril(root.mT @ np.tril(of_root))
        return inverse.mT @ (inner + np.tril(inner, -1).mT) @ inverse @ bare  # type: ignore[no-any-return]

    def _levels(self, position: Array) -> list[tuple[Array, Array]]:
        ends = [*self._edges, self.size]
        return [
            (position[:, a:b], position[:, b:c])
            for a, b, c in zip(ends[::2], ends[1::2], ends[2::2], strict=False)
        ]

    def _sds(self, soft: Array, level: int) -> Array:
        return self.prior.sd_scale[level] * SOFTNESS[level] * np.logaddexp(0, soft)  # type: ignore[no-any-return]

    def _soft(self, sds: Array, level: int) -> Array:
        scaled = sds / self.prior.sd_scale[level] / SOFTNESS[level]
        return scaled + np.log(-np.expm1(-scaled))  # type: ignore[no-any-return]

    def _directions(self, slant: Array) -> Array:
        """The Cholesky root of the correlations. For one pair, the correlation is tanh of its coordinate."""
        rows = np.tile(np.eye(self.parameters), (len(slant), 1, 1))
        rows[:, *self.pairs] = np.sinh(slant.clip(max=30))
        return rows / np.sqrt(np.vecdot(rows, rows))[..., None]  # type: ignore[no-any-return]

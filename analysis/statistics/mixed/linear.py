"""Linear mixed models by REML or ML. The rows are read once; the search works on each group's sums."""

from dataclasses import dataclass

import numpy as np

from ...common.arrays import Array
from .newton import Optimum, inverse_where_curved, minimise, paired_traces
from .problem import Estimate, Problem, Tiles


class Sums:
    """Weighted cross-products of the random effects' columns (z) and the data: fixed columns, then y."""

    def __init__(self, problem: Problem, tiles: Tiles, y: Array, weights: Array) -> None:
        root = np.sqrt(weights)[:, None]
        # Taking out the least-squares fit first keeps a large mean from costing digits.
        self.start = np.linalg.lstsq(problem.x * root, y * root[:, 0])[0]
        data = np.column_stack([problem.x, y - problem.x @ self.start]) * root
        z = tiles.pack(problem.z * root)
        self.zz = tiles.cross(z, z)
        self.zd = tiles.cross(z, tiles.pack(data))
        self.dd = data.T @ data
        self.n = len(y)
        self.log_weights = float(np.log(weights).sum())


def mode_covariance(factor: Array, zz: Array) -> tuple[Array, float]:
    """Each group's covariance of its effects given its data, and the log determinant that they cost."""
    precision = factor.T @ zz @ factor + np.eye(len(factor))
    return factor @ np.linalg.inv(precision) @ factor.T, float(np.linalg.slogdet(precision)[1].sum())


class LinearPoint:
    """The deviance with the fixed effects, and sigma unless it is known to be 1, at their best values."""

    def __init__(self, sums: Sums, factor: Array, restricted: bool, known_sigma: bool) -> None:
        self._restricted, self._known_sigma = restricted, known_sigma
        spread, log_det = mode_covariance(factor, sums.zz)
        explained = spread @ sums.zd
        # From here on, products are weighted by the inverse of the rows' marginal covariance.
        dd = sums.dd - np.tensordot(sums.zd, explained, ((0, 1), (0, 1)))
        zd = sums.zd - sums.zz @ explained
        self._zz = sums.zz - sums.zz @ spread @ sums.zz
        self._zx = zd[..., :-1]
        self.unscaled = np.linalg.inv(dd[:-1, :-1])
        shift = self.unscaled @ dd[:-1, -1]
        self.fixed = sums.start + shift
        self.modes = explained[..., -1] - explained[..., :-1] @ shift
        squares = max(dd[-1, -1] - shift @ dd[:-1, -1], 1e-15 * sums.dd[-1, -1])
        self.df = sums.n - restricted * len(shift)
        self.variance = 1.0 if known_sigma else squares / self.df
        self.deviance = float(
            log_det
            - sums.log_weights
            + restricted * np.linalg.slogdet(dd[:-1, :-1])[1]
            + self.df * np.log(2 * np.pi * self.variance)
            + squares / self.variance
        )
        self._scores = (zd[..., -1] - self._zx @ shift) / np.sqrt(self.variance)
        self._used = self._scores[:, :, None] * self._scores[:, None, :]
        if restricted:
            self._used += self._zx @ self.unscaled @ self._zx.mT
        self.slope: Array = (self._zz - self._used).sum(axis=0)
        self.fixed_slope: Array = np.empty(0)

    def curvature(self, changes: Array) -> Array:
        hessian = paired_traces(self._zz, 2 * self._used - self._zz, changes)
        pull = np.tensordot(changes, np.tensordot(self._scores, self._zx, (0, 0)), 2)
        hessian -= 2 * pull @ self.unscaled @ pull.T
        if self._restricted:
            loss = self.unscaled @ self.information_loss(changes)
            hessian -= np.tensordot(loss, loss, ((1, 2), (2, 1)))
        if not self._known_sigma:
            fall = self.variance_fall(changes)
            hessian -= self.df * np.outer(fall, fall)
        return hessian

    def information_loss(self, changes: Array) -> Array:
        """How fast each change lowers the information on the fixed effects."""
        return np.tensordot(changes, np.tensordot(self._zx, self._zx, (0, 0)), ((1, 2), (0, 2)))

    def variance_fall(self, changes: Array) -> Array:
        """How fast each change lowers the log of the residual variance."""
        return np.tensordot(changes, self._scores.T @ self._scores / self.df, 2)


@dataclass(frozen=True)
class Satterthwaite:
    """A contrast's degrees of freedom, from the uncertainty of its variance."""

    optimum: Optimum[LinearPoint]

    def __call__(self, contrasts: Array) -> Array:
        point, changes = self.optimum.point, self.optimum.changes
        weights = contrasts @ point.unscaled
        growth = (weights @ point.information_loss(changes) * weights).sum(axis=-1).T
        slopes = growth / (weights * contrasts).sum(axis=1, keepdims=True) - point.variance_fall(changes)
        uncertainty = (slopes @ inverse_where_curved(self.optimum.hessian) * slopes).sum(axis=1)
        return np.asarray(1 / (uncertainty + 1 / point.df))


def fit_sums(
    sums: Sums, start: Array, blocks: list[slice], *, restricted: bool, known_sigma: bool
) -> Estimate:
    optimum = minimise(
        lambda factor, _: LinearPoint(sums, factor, restricted, known_sigma), start, np.empty(0), blocks
    )
    point = optimum.point
    return Estimate(
        fixed=point.fixed,
        covariance=point.variance * point.unscaled,
        factor=optimum.factor,
        modes=point.modes,
        sigma=float(np.sqrt(point.variance)),
        log_likelihood=-point.deviance / 2,
        converged=optimum.converged,
        df=Satterthwaite(optimum),
    )


def fit_linear(problem: Problem, restricted: bool = True) -> Estimate:
    sums = Sums(problem, Tiles(problem.group), problem.y, np.ones(len(problem.y)))
    start = 0.5 * np.eye(problem.z.shape[1])
    return fit_sums(sums, start, problem.blocks, restricted=restricted, known_sigma=False)

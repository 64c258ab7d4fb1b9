"""Logistic mixed models, by the Laplace approximation or by restricted pseudo-likelihood."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from ...common.arrays import Array
from .linear import Sums, fit_sums, mode_covariance
from .newton import Optimum, inverse_where_curved, minimise, paired_traces
from .problem import Estimate, Problem, Tiles

MOST_FAILURES = 5  # of the inner fit. With separated answers every one runs to its limit.


def plain_logistic(x: Array, y: Array) -> tuple[Array, bool]:
    """Coefficients without random effects, and True; or the direction in which they run off, and False."""
    fixed = np.zeros(x.shape[1])
    for _ in range(25):
        chance = expit(x @ fixed)
        information = (x.T * (chance * (1 - chance))) @ x + 1e-13 * np.eye(len(fixed))
        step = np.linalg.solve(information, (y - chance) @ x)
        fixed += step
        if np.abs(step).max() < 1e-4:
            return fixed, True
    return step, False


@dataclass
class LaplacePoint:
    """Arrays have one entry for each group; products are weighted by the binomial variances."""

    deviance: float
    slope: Array
    fixed_slope: Array
    fixed: Array
    modes: Array
    scores: Array
    spread: Array
    zz: Array
    zx: Array
    x: Array
    weights: Array

    def information(self) -> Array:
        """On the fixed effects, were the covariance known."""
        plain = ((self.x * self.weights) @ self.x.mT).sum(axis=0)
        return np.asarray(plain - np.tensordot(self.zx, self.spread @ self.zx, ((0, 1), (0, 1))))

    def curvature(self, changes: Array) -> Array:
        """That of the linear model with these weights: cheap, and close enough to steer by."""
        kept = np.eye(self.zz.shape[1]) - self.zz @ self.spread
        zz = kept @ self.zz
        random = paired_traces(zz, 2 * self.scores * self.scores.mT - zz, changes)
        mixed = 2 * np.tensordot(changes, np.tensordot(self.scores[..., 0], kept @ self.zx, (0, 0)), 2)
        return np.block([[random, mixed], [mixed.T, 2 * self.information()]])


class Laplace:
    """The Laplace deviance and its exact slopes, for all groups at once."""

    def __init__(self, problem: Problem) -> None:
        # Repeats of a group's row count as one binomial row; blocked designs have many.
        table = pd.DataFrame(np.column_stack([problem.group, problem.x, problem.z]))
        kind = pd.factorize(pd.util.hash_pandas_object(table, index=False))[0]
        first = np.unique(kind, return_index=True)[1]
        self._tiles = tiles = Tiles(problem.group[first])
        self._x, self._z = tiles.pack(problem.x[first]), tiles.pack(problem.z[first])
        self._trials = tiles.pack(np.bincount(kind).astype(float))
        self._successes = tiles.pack(np.bincount(kind, problem.y).astype(float))
        self._best: LaplacePoint | None = None

    def __call__(self, factor: Array, fixed: Array) -> LaplacePoint:
        tiles, x, z = self._tiles, self._x, self._z
        unit_modes, cost, chance, weights, zz, scores = self._find_modes(factor, fixed)
        spread, log_det = mode_covariance(factor, zz)
        # The log determinant moves with each row's weight, both directly and through the modes.
        leverage = (tiles.spread(spread) @ z * z).sum(axis=1, keepdims=True)
        push = weights * (chance - 0.5) * leverage
        group_push = tiles.cross(z, push)
        shift = spread @ group_push
        residuals = self._successes - self._trials * chance + push - weights * (tiles.spread(shift).mT @ z)
        pull = scores[..., 0].T @ (group_push - zz @ shift + scores / 2)[..., 0]
        point = LaplacePoint(
            deviance=cost + log_det,
            slope=(zz - zz @ spread @ zz).sum(axis=0) - pull - pull.T,
            fixed_slope=-2 * (x @ residuals.mT).sum(axis=0)[:, 0],
            fixed=fixed,
            modes=factor @ unit_modes,
            scores=scores,
            spread=spread,
            zz=zz,
            zx=tiles.cross(z * weights, x),
            x=x,
            weights=weights,
        )
        if self._best is None or point.deviance < self._best.deviance:
            self._best = point
        return point

    def _first_guess(self, factor: Array, fixed: Array) -> Array:
        """The modes that the best point so far predicts, which after a small move need no correction."""
        best = self._best
        if best is None:
            return np.zeros((self._tiles.n_groups, len(factor), 1))
        target = best.scores + best.zz @ best.modes + best.zx @ (best.fixed - fixed)[:, None]
        return np.linalg.solve(factor.T @ best.zz @ factor + np.eye(len(factor)), factor.T @ target)

    def _find_modes(self, factor: Array, fixed: Array) -> tuple[Array, float, Array, Array, Array, Array]:
        tiles, z = self._tiles, self._z
        offset = (fixed @ self._x)[:, None]
        modes = self._first_guess(factor, fixed)
        step = np.zeros_like(modes)
        lowest = np.full((len(modes), 1, 1), np.inf)
        for _ in range(200):
            logit = offset + tiles.spread(factor @ modes).mT @ z
            odds = np.exp(-np.abs(logit))
            loss = self._trials * (np.maximum(logit, 0) + np.log1p(odds)) - self._successes * logit
            cost = 2 * tiles.total(loss.sum(axis=2, keepdims=True)) + modes.mT @ modes
            overshot = cost > lowest + 1e-8 * (1 + lowest)
            if overshot.any():
                step *= np.where(overshot, 0.5, 1)
                modes = modes - step * overshot
                continue
            lowest = cost
            likelier = 1 / (1 + odds)
            chance = 0.5 + np.copysign(likelier - 0.5, logit)
            weights = self._trials * odds * likelier**2
            zz = tiles.cross(z * weights, z)
            scores = tiles.cross(z, self._successes - self._trials * chance)
            uphill = factor.T @ scores - modes
            if np.abs(uphill).max() < 2e-8:
                break
            step = np.linalg.solve(factor.T @ zz @ factor + np.eye(len(factor)), uphill)
            modes = modes + step
        return modes, float(lowest.sum()), chance, weights, zz, scores


def fit_laplace(problem: Problem, start: Array) -> Estimate:
    deviance = Laplace(problem)
    near = minimise(deviance, 0.5 * np.eye(problem.z.shape[1]), start, problem.blocks, max_steps=25)
    # The exact curvature finishes the search if need be, and gives the standard errors.
    optimum = minimise(deviance, near.factor, near.fixed, problem.blocks, max_steps=60, by_differences=True)
    return Estimate(
        fixed=optimum.fixed,
        covariance=_fixed_covariance(optimum),
        factor=optimum.factor,
        modes=optimum.point.modes[..., 0],
        sigma=1.0,
        log_likelihood=-optimum.point.deviance / 2,
        converged=optimum.converged,
        df=np.inf,
    )


def _fixed_covariance(optimum: Optimum[LaplacePoint]) -> Array:
    """Allows for the uncertainty of the random effects' covariance, where the optimum is a true one."""
    hessian, n = optimum.hessian, len(optimum.changes)
    information = hessian[n:, n:] - hessian[n:, :n] @ inverse_where_curved(hessian[:n, :n]) @ hessian[:n, n:]
    if np.linalg.eigvalsh(information).min() > 0:
        return np.linalg.inv(information / 2)
    return np.linalg.inv(optimum.point.information())


def fit_pseudo_likelihood(problem: Problem, start: Array) -> Estimate:
    """Fit a weighted linear model to the linearised response by REML, until that stops changing."""
    tiles = Tiles(problem.group)
    logit: Array = problem.x @ start
    factor: Array = 0.5 * np.eye(problem.z.shape[1])
    failures = 0
    for _ in range(300):
        chance = expit(logit)
        weights = np.maximum(chance * expit(-logit), 1e-12)
        sums = Sums(problem, tiles, logit + (problem.y - chance) / weights, weights)
        estimate = fit_sums(sums, factor, problem.blocks, restricted=True, known_sigma=True)
        previous, factor = logit, estimate.factor
        logit = problem.predictor(estimate)
        if np.abs(logit - previous).max() < 1e-6:
            return estimate
        if (failures := failures + (not estimate.converged)) == MOST_FAILURES:
            break
    return replace(estimate, converged=False)

"""The robust linear mixed model of Koller (2013), with the defaults of R's robustlmm ("DAStau").

Residuals and group effects are both down-weighted by a smoothed Huber function. Written as one regression
with an extra row for each group's effect, every correction to the scales depends on a row's leverage alone.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...common.arrays import Array
from .linear import fit_linear
from .problem import Estimate, Problem

_BOUND, _SMOOTHNESS = 1.345, 10
_BEND = _SMOOTHNESS ** (1 / (_SMOOTHNESS + 1))
_CORNER = _BOUND - _BEND**-_SMOOTHNESS


def _weight(residuals: Array) -> Array:
    size = np.maximum(np.abs(residuals), _CORNER)
    return np.asarray((_BOUND - (size - _CORNER + _BEND) ** -_SMOOTHNESS) / size)


class _Constants(NamedTuple):
    inflation: float  # of the estimates' variance, over least squares, for normal data
    kappa: float  # makes the scales consistent for normal data
    leverages: Array
    taus: Array  # the scale of a residual with that leverage


@cache
def _constants() -> _Constants:
    grid = np.linspace(-9, 9, 18001)
    density = np.exp(-(grid**2) / 2)
    density /= density.sum()
    psi = _weight(grid) * grid
    mean_slope, mean_square = density @ (psi * grid), density @ psi**2
    kappa = mean_square / (density @ _weight(grid) ** 2)
    nodes, masses = np.polynomial.hermite_e.hermegauss(13)  # as many as robustlmm takes
    leverages = (1 - np.cos(np.linspace(0, np.pi, 201))) / 2
    h = leverages[:, None, None]
    own = nodes - h / mean_slope * _weight(nodes) * nodes
    residuals = own - np.sqrt(mean_square * h * (1 - h)) / mean_slope * nodes[:, None]
    taus = np.ones_like(h)
    for _ in range(40):
        weights = np.outer(masses, masses) * _weight(residuals / taus) ** 2
        taus = np.sqrt(np.average(residuals**2, (1, 2), weights, keepdims=True) / kappa)
    return _Constants(
        float(mean_square / mean_slope**2), float(kappa), leverages, np.minimum(taus.ravel(), 1)
    )


def _rescaled(scale: float, residuals: Array, leverages: Array) -> float:
    constants = _constants()
    taus = np.interp(leverages, constants.leverages, constants.taus)
    weights = _weight(residuals / (taus * scale)) ** 2
    return float(np.sqrt(weights @ residuals**2 / (constants.kappa * weights @ taus**2)))


def fit_robust(problem: Problem) -> Estimate:
    x, y, z, group = problem.x, problem.y, problem.z[:, 0], problem.group
    start = fit_linear(problem)
    fixed, sigma, ratio = start.fixed, start.sigma, abs(float(start.factor[0, 0]))
    ratio = ratio if ratio > 0.01 else 1.0  # outliers can hide the groups' variance from the plain fit
    effects = start.modes[:, 0] / ratio  # on the residuals' scale

    def by_group(values: Array) -> Array:
        return np.bincount(group, values).astype(float)

    zz, zx = by_group(z * z), np.column_stack([by_group(z * column) for column in x.T])
    residuals = y - x @ fixed - ratio * z * effects[group]
    converged = False
    for _ in range(5000):
        weights = _weight(residuals / sigma)
        reach = ratio * z * weights
        precision = by_group(reach * ratio * z) + _weight(effects / sigma)
        cross = np.column_stack([by_group(reach * column) for column in (*x.T, y)])
        normal = (x.T * weights) @ np.column_stack([x, y]) - (cross[:, :-1].T / precision) @ cross
        previous, fixed = fixed, np.linalg.solve(normal[:, :-1], normal[:, -1])
        effects = (cross[:, -1] - cross[:, :-1] @ fixed) / precision
        residuals = y - x @ fixed - ratio * z * effects[group]

        shrinkage = 1 / (1 + ratio**2 * zz)
        means = ratio * zx * shrinkage[:, None]
        unscaled = np.linalg.inv(x.T @ x - ratio * zx.T @ means)
        centred = x - ratio * z[:, None] * means[group]
        row_leverage = (ratio * z) ** 2 * shrinkage[group] + (centred @ unscaled * centred).sum(axis=1)
        group_leverage = shrinkage + (means @ unscaled * means).sum(axis=1)
        new_sigma = _rescaled(sigma, residuals, row_leverage)
        growth = _rescaled(sigma, effects, group_leverage) / new_sigma if ratio > 1e-5 else 1.0
        changes = (np.abs(fixed - previous).max() / sigma, abs(new_sigma / sigma - 1), abs(growth - 1))
        converged = max(changes) < 1e-8
        if converged or new_sigma < 1e-8 * start.sigma or not growth:
            break
        sigma, ratio, effects = new_sigma, ratio * growth, effects / growth
    return Estimate(
        fixed=fixed,
        covariance=sigma**2 * _constants().inflation * unscaled,
        factor=np.array([[ratio]]),
        modes=ratio * effects[:, None],
        sigma=sigma,
        log_likelihood=np.nan,
        converged=bool(converged),
        df=np.inf,
    )

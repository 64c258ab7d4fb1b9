"""Huber regression as MASS::rlm defines it, for many resamples at once."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...protocols.errors import InputError
from ..common.arrays import Array
from .mixed.design import build_design
from .mixed.problem import whitening
from .mixed.result import wald_table
from .samples import tally

_BOUND = 1.345
_MEDIAN_IN_SD = 0.6745


def robust_regression(formula: str, data: pd.DataFrame) -> pd.DataFrame:
    """Fit a linear model that down-weights outlying responses, as R's ``MASS::rlm`` does.

    Parameters
    ----------
    formula, data
        As for `mixed_model`, without random effects. ``"scale(y) ~ scale(x)"`` standardises the slope.

    Returns
    -------
    DataFrame
        By term: ``estimate``, ``se``, ``statistic``, ``df`` (n - p), ``p``, ``lower``, ``upper``.
    """
    design = build_design(formula, data)
    if design.formula.random:
        raise InputError("for random effects, use mixed_model with method 'robust'")
    return huber_table(design.fixed.names, design.fixed.values, design.response)


def huber_table(terms: list[str], x: Array, y: Array) -> pd.DataFrame:
    n, p = x.shape
    everyone = np.arange(n)[None]
    estimate = Huber(x, y).fit(everyone, tolerance=1e-9)[0]
    residuals = y - x @ estimate
    bound = _bounds(np.abs(residuals)[None], everyone)[0, 0]
    if not bound > 1e-7 * y.std():
        raise InputError("over half of the responses are fitted exactly, so outliers cannot be told apart")
    inside = np.abs(residuals) <= bound
    correction = (1 + p * inside.var(ddof=1) / (n * inside.mean() ** 2)) / inside.mean()
    sigma = correction * np.sqrt((np.clip(residuals, -bound, bound) ** 2).sum() / (n - p))
    se = sigma * np.linalg.norm(whitening(x, [slice(None)]), axis=1) / np.sqrt(n)
    return wald_table(terms, estimate, se, n - p)


class Huber:
    """Iteratively reweighted least squares. A resample is a count for each row, so all share one design."""

    def __init__(self, x: Array, y: Array) -> None:
        self._units = whitening(x, [slice(None)])
        self._x, self._y = x @ self._units, y
        self._products = (self._x[:, :, None] * np.column_stack([self._x, y])[:, None]).reshape(len(y), -1)

    def fit(self, picks: NDArray[np.intp], tolerance: float) -> Array:
        """Coefficients for each row of picks; NaN where the picked rows do not determine them."""
        n, p = self._x.shape
        counts = tally(picks, n)
        normal = (counts @ self._products).reshape(-1, p, p + 1)
        active = np.flatnonzero(np.linalg.eigvalsh(normal[..., :-1])[:, 0] > 1e-9 * n)
        fits = np.full((len(picks), p), np.nan)
        fits[active] = _solve(normal[active])
        floor = 1e-10 * self._y.std()
        for _ in range(500):
            if not len(active):
                break
            sizes = np.abs(self._y - fits[active] @ self._x.T)
            bounds = np.maximum(_bounds(sizes, picks[active]), floor)
            weights = counts[active] * bounds / np.maximum(sizes, bounds)
            updated = _solve((weights @ self._products).reshape(-1, p, p + 1))
            moving = np.linalg.norm(updated - fits[active], axis=1) > tolerance * bounds[:, 0]
            fits[active] = updated
            active = active[moving & (bounds[:, 0] > floor)]
        return np.asarray(fits @ self._units.T)


def _bounds(sizes: Array, picks: NDArray[np.intp]) -> Array:
    """The residual beyond which weights fall, from the median size of the picked ones."""
    rows, n = picks.shape
    picked = sizes.take(picks + n * np.arange(rows)[:, None])
    picked.sort()  # with vector instructions, faster than selecting the middle
    median: Array = picked[:, (n - 1) // 2 : n // 2 + 1].mean(axis=1, keepdims=True)
    return _BOUND / _MEDIAN_IN_SD * median


def _solve(normal: Array) -> Array:
    return np.linalg.solve(normal[..., :-1], normal[..., -1:])[..., 0]

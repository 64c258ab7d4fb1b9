"""Correlations, their differences, and the false discovery rate."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from ...protocols.errors import InputError
from ..common.arrays import Array
from ..models.parameters import Z95
from .samples import complete


@dataclass(frozen=True)
class Correlation:
    """A correlation of `n` complete cases, with a two-sided t test and Fisher's 95% interval."""

    r: float
    lower: float
    upper: float
    p: float
    df: int
    n: int
    method: str


@dataclass(frozen=True)
class CorrelationDifference:
    """The first correlation minus the second, with a two-sided test and Zou's (2007) 95% interval.

    The statistic is t on `df` degrees of freedom, or z where they are infinite.
    """

    difference: float
    lower: float
    upper: float
    statistic: float
    df: float
    p: float


def correlation(
    x: ArrayLike, y: ArrayLike, *, given: ArrayLike | pd.DataFrame | None = None, method: str = "spearman"
) -> Correlation:
    """A plain or partial correlation.

    Parameters
    ----------
    x, y
        Paired by position. Cases with a missing value are dropped.
    given
        One or more columns to hold constant. Spearman's method ranks these too.
    method
        ``"spearman"`` or ``"pearson"``.
    """
    table = complete(4, x=x, y=y) if given is None else complete(5, x=x, y=y, given=given)
    scores = _scores(table, method)
    pair, controls = scores[:, :2], scores[:, 2:]
    slopes, _, n_controls, _ = np.linalg.lstsq(controls, pair)
    left = pair - controls @ slopes
    df = len(table) - 2 - int(n_controls)
    if df < 2 or left.std(axis=0).min() < 1e-8:
        raise InputError("the columns held constant leave nothing of x or y to correlate")
    return _tested(stats.pearsonr(*left.T).statistic, df, len(table), method)


def compare_correlations(first: Correlation, second: Correlation) -> CorrelationDifference:
    """Fisher's z test of correlations from two independent groups, as `correlation` returns them."""
    if first.method != second.method:
        raise InputError(f"a {first.method} correlation cannot be compared with a {second.method} one")
    se = np.sqrt(1 / (first.df - 1) + 1 / (second.df - 1))
    return _difference(first, second, 0.0, (_fisher(first.r) - _fisher(second.r)) / se, np.inf)


def compare_dependent_correlations(
    x: ArrayLike, first: ArrayLike, second: ArrayLike, *, method: str = "spearman"
) -> CorrelationDifference:
    """Williams's t test of whether x correlates more with `first` than with `second`, in the same people.

    Cases with a missing value are dropped. `method` is ``"spearman"`` or ``"pearson"``.
    """
    scores = _scores(complete(5, x=x, first=first, second=second), method)
    n, matrix = len(scores), scores.T @ scores / len(scores)
    a, b, between = matrix[0, 1], matrix[0, 2], matrix[1, 2]
    if max(abs(a), abs(b), abs(between)) > 1 - 1e-12:
        raise InputError("two of x, first and second correlate perfectly, so there is nothing to test")
    spread = 2 * (n - 1) / (n - 3) * np.linalg.det(matrix) + ((a + b) / 2) ** 2 * (1 - between) ** 3
    t = (a - b) * np.sqrt((n - 1) * (1 + between) / spread)
    dependence = (
        ((between - a * b / 2) * (1 - a**2 - b**2 - between**2) + between**3) / (1 - a**2) / (1 - b**2)
    )
    return _difference(_tested(a, n - 2, n, method), _tested(b, n - 2, n, method), dependence, t, n - 3)


def fdr(p: ArrayLike) -> Array:
    """Benjamini-Hochberg adjusted p values, in the same order and shape. NaNs stay, and are not counted."""
    adjusted = np.array(p, dtype=float)
    tested = ~np.isnan(adjusted)
    if ((adjusted < 0) | (adjusted > 1)).any():
        raise InputError("p values must be from 0 to 1")
    adjusted[tested] = stats.false_discovery_control(adjusted[tested])
    return adjusted


def _scores(table: Array, method: str) -> Array:
    if method not in ("spearman", "pearson"):
        raise InputError(f"method must be 'spearman' or 'pearson', not {method!r}")
    if not np.ptp(table, axis=0).all():
        raise InputError("a column has the same value for every case, so it has no correlation")
    return np.asarray(stats.zscore(stats.rankdata(table, axis=0) if method == "spearman" else table))


def _fisher(r: float) -> float:
    return float(np.arctanh(np.clip(r, -1 + 1e-15, 1 - 1e-15)))


def _tested(r: float, df: int, n: int, method: str) -> Correlation:
    lower, upper = np.tanh(_fisher(r) + np.array([-Z95, Z95]) / np.sqrt(df - 1))
    p = 2 * stats.t.sf(abs(np.sinh(_fisher(r))) * np.sqrt(df), df)
    return Correlation(float(r), float(lower), float(upper), float(p), df, n, method)


def _difference(
    first: Correlation, second: Correlation, dependence: float, statistic: float, df: float
) -> CorrelationDifference:
    def margin(a: float, b: float) -> float:
        return float(np.sqrt(a**2 + b**2 - 2 * dependence * a * b))

    difference = first.r - second.r
    return CorrelationDifference(
        difference=difference,
        lower=difference - margin(first.r - first.lower, second.upper - second.r),
        upper=difference + margin(first.upper - first.r, second.r - second.lower),
        statistic=float(statistic),
        df=df,
        p=float(2 * stats.t.sf(abs(statistic), df)),
    )

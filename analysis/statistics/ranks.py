"""Wilcoxon tests as R's wilcox.test makes them, with effect sizes as rstatix does."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from ..common.arrays import Array
from .samples import batches, differences, resample, tally, two_samples

_EXACT_BELOW = 50


@dataclass(frozen=True)
class RankTest:
    """A two-sided Wilcoxon test. Signs are positive where x tends to be the larger.

    Attributes
    ----------
    statistic
        R's W (rank sum) or V (signed rank).
    z
        The normal approximation, with continuity correction.
    p, exact
        The p value is exact for samples under 50 with no ties or zeros, and otherwise that of `z`.
    n
        Values in both samples, or pairs.
    r, r_lower, r_upper
        The effect size |z| / sqrt(n), without continuity correction, and its 95% bootstrap interval. Having
        no sign, the interval says nothing on whether there is an effect.
    rank_biserial, rank_biserial_lower, rank_biserial_upper
        The signed effect size from -1 to 1, and its 95% bootstrap interval.
    """

    statistic: float
    z: float
    p: float
    exact: bool
    n: int
    r: float
    r_lower: float
    r_upper: float
    rank_biserial: float
    rank_biserial_lower: float
    rank_biserial_upper: float


def rank_sum_test(x: ArrayLike, y: ArrayLike, *, resamples: int = 10_000, seed: int = 0) -> RankTest:
    """Wilcoxon's rank-sum (Mann-Whitney) test of two independent samples.

    Parameters
    ----------
    x, y
        Missing values are dropped.
    resamples, seed
        For the effect sizes' intervals. Each sample is resampled on its own.
    """
    first, second = two_samples(x, y)
    n = len(first) + len(second)
    values, places = np.unique(np.concatenate([first, second]), return_inverse=True)
    groups = np.split(places, [len(first)])
    pairs = len(first) * len(second)

    def moments(own: Array, other: Array) -> Array:
        counts = own + other
        ranks = _midranks(counts) - (n + 1) / 2
        variance = pairs * np.vecdot(counts, ranks**2) / (n * (n - 1))
        return np.array([np.vecdot(own, ranks), variance, np.full(len(own), pairs / 2)])

    rng = np.random.default_rng(seed)
    resampled = [
        moments(*(tally(group[resample(rng, batch, len(group))], len(values)) for group in groups))
        for batch in batches(resamples, n)
    ]
    exact = max(len(first), len(second)) < _EXACT_BELOW and len(values) == n
    p = stats.mannwhitneyu(first, second, method="exact" if exact else "asymptotic").pvalue
    return _result(moments(*(tally(group[None], len(values)) for group in groups)), resampled, p, exact, n)


def signed_rank_test(
    x: ArrayLike, y: ArrayLike | None = None, *, resamples: int = 10_000, seed: int = 0
) -> RankTest:
    """Wilcoxon's signed-rank test of paired samples, or of one sample against zero.

    Parameters
    ----------
    x, y
        Paired by position. Pairs with a missing value are dropped, and differences of zero are not ranked.
    resamples, seed
        For the effect sizes' intervals.
    """
    values = differences(x, y)
    n = len(values)
    sizes, places = np.unique(np.abs(values), return_inverse=True)
    places = 3 * places + np.sign(values).astype(np.intp) + 1

    def moments(picks: Array) -> Array:
        negative, positive = picks[:, 0::3], picks[:, 2::3]
        counts = negative + positive
        halves = _midranks(counts) / 2
        return np.array(
            [np.vecdot(positive - negative, halves), np.vecdot(counts, halves**2), np.vecdot(counts, halves)]
        )

    rng = np.random.default_rng(seed)
    resampled = [
        moments(tally(places[resample(rng, batch, n)], 3 * len(sizes))) for batch in batches(resamples, n)
    ]
    exact = n < _EXACT_BELOW and len(sizes) == n and bool(values.all())
    p = stats.wilcoxon(values, correction=True, method="exact" if exact else "asymptotic").pvalue
    return _result(moments(tally(places[None], 3 * len(sizes))), resampled, p, exact, n)


def _midranks(counts: Array) -> Array:
    return np.asarray(counts.cumsum(axis=1) - (counts - 1) / 2)


def _result(observed: Array, resampled: list[Array], p: float, exact: bool, n: int) -> RankTest:
    """Moments are the statistic's distance from its null mean, its null variance, and that mean."""
    distance, variance, mean = np.hstack([observed, *resampled])
    tiny = np.finfo(float).tiny  # a resample of equal values has no effect, rather than 0 / 0
    r = np.abs(distance) / np.sqrt(n * variance + tiny)
    biserial = distance / (mean + tiny)
    effects = [float(v) for size in (r, biserial) for v in (size[0], *np.quantile(size[1:], [0.025, 0.975]))]
    z = (distance[0] - np.sign(distance[0]) / 2) / np.sqrt(variance[0])
    return RankTest(float(distance[0] + mean[0]), float(z), float(p), exact, n, *effects)

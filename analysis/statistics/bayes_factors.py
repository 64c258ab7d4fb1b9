"""Bayes factors for rank tests, in the latent normal model of van Doorn et al. (2020).

The ranks are those of unseen normal scores with a standardised effect δ, which has a Cauchy prior. Given the
sorted scores, each one's group (or sign) is an independent toss with logistic odds. So the ranks' likelihood
is an average over sorted samples, which can be drawn directly: no Markov chain, no density estimate.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, ndtri, voigt_profile
from scipy.stats import cauchy, norm, rankdata

from ...protocols.errors import InputError
from ..common.arrays import Array
from .samples import batches, differences, two_samples

_DEFAULT_SCALE = 2**-0.5


@dataclass(frozen=True)
class BayesFactor:
    """Evidence for a difference in either direction, against none.

    Attributes
    ----------
    bf10, bf01, log_bf10
        For a difference; for none; and the natural logarithm of the first.
    error
        The Monte Carlo standard error, as a share of the Bayes factor.
    """

    bf10: float
    bf01: float
    log_bf10: float
    error: float


def rank_sum_bayes_factor(
    x: ArrayLike,
    y: ArrayLike,
    *,
    prior_scale: float = _DEFAULT_SCALE,
    method: str = "model",
    draws: int = 20_000,
    seed: int = 0,
) -> BayesFactor:
    """The Bayesian rank-sum test of two independent samples.

    Parameters
    ----------
    x, y
        Missing values are dropped.
    prior_scale
        Of the Cauchy prior on δ. The default is JASP's.
    method
        ``"model"`` gives the model's Bayes factor. ``"jasp"`` gives the value that JASP's sampler tends to,
        for reproducing published results. That sampler draws the scores as if δ were 0, which understates
        the evidence for a difference.
    draws, seed
        The error falls with the square root of the draws.
    """
    if method not in ("model", "jasp"):
        raise InputError(f"method must be 'model' or 'jasp', not {method!r}")
    first, second = two_samples(x, y)
    values = np.concatenate([first, second])
    n, share = len(values), len(first) / len(values)
    signs = np.repeat([1.0, -1.0], [len(first), len(second)])
    sampler = _Sampler(values, signs, prior_scale, draws, seed)
    if method == "jasp":
        return sampler.as_jasp()
    wins = rankdata(values)[: len(first)].sum() - len(first) * (len(first) + 1) / 2
    guess = np.sqrt(2) * ndtri((wins + 0.5) / (len(first) * len(second) + 1))

    def log_odds(effects: Array, rng: np.random.Generator) -> Array:
        in_first = rng.random((len(effects), n)) < share
        scores = np.sort(rng.standard_normal(in_first.shape) + effects * (in_first - 0.5))
        return np.asarray(np.log(share / (1 - share)) + effects * scores)

    null = len(first) * np.log(share) + len(second) * np.log1p(-share)
    se = np.sqrt((1 / (share * (1 - share)) + guess**2 / 2) / n)
    return sampler.integrate(log_odds, null, guess, se)


def signed_rank_bayes_factor(
    x: ArrayLike,
    y: ArrayLike | None = None,
    *,
    prior_scale: float = _DEFAULT_SCALE,
    draws: int = 20_000,
    seed: int = 0,
) -> BayesFactor:
    """The Bayesian signed-rank test of paired samples, or of one sample against zero.

    Parameters
    ----------
    x, y
        Paired by position. Pairs with a missing value or no difference are dropped.
    prior_scale, draws, seed
        As in `rank_sum_bayes_factor`.
    """
    values = differences(x, y)
    values = values[values != 0]
    n = len(values)
    wins = rankdata(np.abs(values))[values > 0].sum()
    guess = ndtri((wins + 0.5) / (n * (n + 1) / 2 + 1)) / np.sqrt(2)

    def log_odds(effects: Array, rng: np.random.Generator) -> Array:
        return np.asarray(2 * effects * np.sort(np.abs(rng.standard_normal((len(effects), n)) + effects)))

    se = np.sqrt((1 + guess**2 / 2) / n)
    sampler = _Sampler(np.abs(values), np.sign(values), prior_scale, draws, seed)
    return sampler.integrate(log_odds, -n * np.log(2), guess, se)


class _Sampler:
    """Draws for one data set, which is a sign for each value."""

    def __init__(self, values: Array, signs: Array, prior_scale: float, draws: int, seed: int) -> None:
        if not 0 < prior_scale < np.inf:
            raise InputError(f"prior_scale must be above 0, not {prior_scale}")
        self._prior_scale, self._draws, self._rng = prior_scale, draws, np.random.default_rng(seed)
        self._batches = batches(draws, len(values))
        order = np.argsort(values, kind="stable")
        self._signs = signs[order]
        _, starts, lengths = np.unique(values[order], return_index=True, return_counts=True)
        runs = map(slice, starts, starts + lengths)
        self._ties = [run for run in runs if np.ptp(self._signs[run])]

    def integrate(
        self, log_odds: Callable[[Array, np.random.Generator], Array], null: float, guess: float, se: float
    ) -> BayesFactor:
        """Average the chance of the signs over δ, by importance sampling around a guess at it."""
        # One δ from each of many equally likely strata. Heavy tails cover samples that do not overlap.
        effects = cauchy.ppf(
            (np.arange(self._draws) + self._rng.random(self._draws)) / self._draws, guess, se
        )
        log_weights = cauchy.logpdf(effects, 0, self._prior_scale) - cauchy.logpdf(effects, guess, se) - null
        for batch in self._batches:
            odds = log_odds(effects[batch, None], self._rng) * self._ordered_signs(batch)
            log_chances = np.minimum(odds, 0) - np.log1p(np.exp(-np.minimum(np.abs(odds), 40)))
            log_weights[batch] += log_chances.sum(axis=1)
        return _average(log_weights, power=1)

    def as_jasp(self) -> BayesFactor:
        """The harmonic mean of the Bayes factors of scores that are drawn with no effect."""
        effects, se = np.empty(self._draws), 2 / np.sqrt(len(self._signs))
        for batch in self._batches:
            signs = self._ordered_signs(batch)
            effects[batch] = 2 * (np.sort(self._rng.standard_normal(signs.shape)) * signs).mean(axis=1)
        log_factors = np.log(voigt_profile(effects, se, self._prior_scale)) - norm.logpdf(effects, 0, se)
        return _average(-log_factors, power=-1)

    def _ordered_signs(self, batch: slice) -> Array:
        signs = np.tile(self._signs, (batch.stop - batch.start, 1))
        for tie in self._ties:  # tied scores may lie in any order
            signs[:, tie] = self._rng.permuted(signs[:, tie], axis=1)
        return signs


def _average(log_weights: Array, power: int) -> BayesFactor:
    log_mean = logsumexp(log_weights) - np.log(len(log_weights))
    # Neighbouring draws differ by chance alone, which measures the error.
    error = np.sqrt((np.diff(np.exp(log_weights - log_mean)) ** 2).sum() / 2) / len(log_weights)
    log_bf = float(power * log_mean)
    with np.errstate(over="ignore"):
        return BayesFactor(float(np.exp(log_bf)), float(np.exp(-log_bf)), log_bf, float(error))

"""Random-effects model selection (Stephan et al. 2009; Rigoux et al. 2014), for models and for families."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammainc, gammainccinv, gammaincinv, gammaln, logsumexp, softmax, xlogy

from ..common.arrays import Array

MAX_ITERATIONS = 20_000
GRID = 2_000
TAIL = 1e-14


@dataclass(frozen=True)
class Selection:
    """One entry for each model, or each family in order of first appearance.

    Attributes
    ----------
    frequency
        The expected share of the population that uses it.
    xp
        The exceedance probability: that it is the commonest.
    pxp
        The same, protected against the chance `risk` that all are equally common.
    """

    frequency: Array
    xp: Array
    pxp: Array
    risk: float


def select(log_evidence: Array, families: Sequence[str] | None = None) -> Selection:
    """Compare models by their (people, models) log evidence.

    With `families`, one for each model, families are compared, each with the same prior weight. A family's
    evidence is the mean of its models', weighted by their frequencies within it. (Dividing the prior among
    the models instead makes this approximation all but certain of the smaller of two equal families.)
    """
    if families is not None:
        members = [log_evidence[:, np.equal(families, family)] for family in dict.fromkeys(families)]
        pooled = [logsumexp(own, b=_shares(own).mean(axis=0), axis=1) for own in members]
        return select(np.array(pooled).T)
    evidence = log_evidence - log_evidence.max(axis=1, keepdims=True)
    shares, prior = _shares(evidence), np.ones(evidence.shape[1])
    counts = prior + shares.sum(axis=0)
    # The free energy of "frequencies differ", against the exact evidence for "they are equal".
    differ = (shares * evidence - xlogy(shares, shares)).sum() + _log_beta(counts) - _log_beta(prior)
    equal = logsumexp(evidence, b=prior / prior.sum(), axis=1).sum()
    risk = float(softmax([equal, differ])[0])
    xp = exceedance(counts)
    return Selection(counts / counts.sum(), xp, (1 - risk) * xp + risk / len(xp), risk)


def _shares(log_evidence: Array) -> Array:
    """The variational probability that each person uses each model, under a uniform prior on frequencies."""
    counts = np.ones(log_evidence.shape[1])
    for _ in range(MAX_ITERATIONS):
        shares: Array = softmax(log_evidence + digamma(counts), axis=1)
        previous, counts = counts, 1 + shares.sum(axis=0)
        if np.abs(counts - previous).max() < 1e-8:
            break
    return shares


def exceedance(counts: Array) -> Array:
    """For a Dirichlet distribution, the probability that each share is the largest.

    Shares are independent gamma variables over their sum, so each is one integral. It is taken over log x,
    on a grid that spans just the variable's own mass, and so is as exact for 10,000 people as for 10.
    """
    chances = []
    for index, count in enumerate(counts):
        log_x = np.linspace(np.log(gammaincinv(count, TAIL)), np.log(gammainccinv(count, TAIL)), GRID)
        density = np.exp(count * log_x - np.exp(log_x) - gammaln(count))
        others_below = gammainc(np.delete(counts, index)[:, None], np.exp(log_x)).prod(axis=0)
        chances.append(density @ others_below / density.sum())
    return np.array(chances)


def _log_beta(counts: Array) -> float:
    return float(gammaln(counts).sum() - gammaln(counts.sum()))

"""Each unit's likelihood integrated over EM's group prior, for integrated BIC.

Draws from the prior mostly miss the posterior, which makes the usual estimate noisy and biased; draws from
around one mode miss the others. Independent sets of fitted points measure the error by their disagreement.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from ..common.arrays import Array
from .importance import Cloud, Importance, log_normal
from .likelihood import Likelihood
from .modes import Posterior, Prior

REPEATS, EFFORT = 4, 128
# The points hold for a group this many SDs away, and this much wider or narrower in log SD.
REACH, NARROWEST = (1.5, 0.5), 0.1


def integrate(likelihood: Likelihood, prior: Prior, posterior: Posterior) -> tuple[Array, Array]:
    """Each unit's log marginal likelihood, and the variance of that estimate."""
    repeats = []
    for cloud in _clouds(likelihood, prior, posterior):
        weights = cloud.log_weights + log_normal(cloud.points, prior.mean[:, 0], np.diag(prior.sd[:, 0]))
        repeats.append(cloud.log_scale + logsumexp(weights, axis=1, b=1 / weights.shape[1]))
    mean = logsumexp(repeats, axis=0, b=1 / REPEATS)
    return mean, np.exp(repeats - mean).var(axis=0, ddof=1) / REPEATS


def climb(likelihood: Likelihood, prior: Prior, posterior: Posterior) -> tuple[Prior, float]:
    """The nearby group prior with the highest integrated likelihood, and how much higher that is."""
    clouds, size = _clouds(likelihood, prior, posterior), len(prior.mean)
    scores = (np.concatenate([cloud.points for cloud in clouds], axis=2) - prior.mean) / prior.sd
    log_weights = np.hstack([cloud.log_weights + cloud.log_scale[:, None] for cloud in clouds])

    def depth(move: Array) -> tuple[float, Array]:
        shift, log_scale = move.reshape(2, size, 1)
        moved = (scores - shift) * np.exp(-log_scale)
        terms = log_weights - 0.5 * (moved**2).sum(axis=1) - log_scale.sum()
        totals = logsumexp(terms, axis=1, keepdims=True)
        shares = np.exp(terms - totals)[:, None]
        slopes = [(shares * part).sum(axis=(0, 2)) for part in (moved * np.exp(-log_scale), moved**2 - 1)]
        return -totals.sum(), -np.concatenate(slopes)

    lowest = np.log(NARROWEST * likelihood.spread / prior.sd)[:, 0].clip(-REACH[1], REACH[1])
    bounds = [(-REACH[0], REACH[0])] * size + [(low, REACH[1]) for low in lowest]
    found = minimize(depth, np.zeros(2 * size), jac=True, bounds=bounds)
    shift, log_scale = found.x.reshape(2, size, 1)
    return Prior(prior.mean + prior.sd * shift, prior.sd * np.exp(log_scale)), depth(0 * found.x)[
        0
    ] - found.fun


def _clouds(likelihood: Likelihood, prior: Prior, posterior: Posterior) -> list[Cloud]:
    importance = Importance(likelihood, likelihood.quickest_precision(), np.random.default_rng(0))
    means, root = np.tile(prior.mean.T, (len(likelihood.units), 1, 1)), np.diag(prior.sd[:, 0])
    mixture = importance.adapt(
        (posterior.mode.T, root @ np.linalg.cholesky(posterior.relative.T)), means, root[None], EFFORT
    )
    return [importance.sample(mixture, np.ones_like(likelihood.units)) for _ in range(REPEATS)]

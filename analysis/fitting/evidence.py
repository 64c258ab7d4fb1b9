"""Each unit's likelihood integrated over the group prior, for integrated BIC.

Draws from the prior mostly miss the posterior, which makes the usual estimate noisy and biased. These come
from around each unit's own posterior, on shifted lattices whose disagreement measures the error.
"""

import numpy as np

from ..common.arrays import Array, Indices
from .likelihood import Likelihood
from .modes import Posterior, Prior
from .points import lattice, logistic, logistic_density

REPEATS = 4
NEAR, WIDE = 128, 32  # points in each repeat from the posterior, and from the prior to catch any other mode
INFLATION = 1.15
UNITS_AT_ONCE = 160


def integrate(likelihood: Likelihood, prior: Prior, posterior: Posterior) -> tuple[Array, Array]:
    """Each unit's log marginal likelihood, and the variance of that estimate."""
    random = np.random.default_rng(0)
    centres = (posterior.mode - prior.mean) / prior.sd
    parts = []
    for units in np.array_split(likelihood.units, -(-len(likelihood.units) // UNITS_AT_ONCE)):
        centre, covariance = centres[:, units], posterior.relative[..., units]
        # A first pass moves each proposal from the mode towards the posterior's mean and covariance.
        scores, log_weights = _sample(likelihood, prior, units, centre, covariance, random)
        weights = np.exp(log_weights - log_weights.max(axis=0))
        weights /= weights.sum(axis=0)
        effective = 1 / (weights * weights).sum(axis=0)
        trust = effective / (effective + 2 * len(centre))
        centre = centre + trust * (np.einsum("ipn,pn->in", scores, weights) - centre)
        gaps = scores - centre[:, None]
        covariance = covariance + trust * (np.einsum("ipn,jpn->ijn", gaps * weights, gaps) - covariance)
        draws = [_sample(likelihood, prior, units, centre, covariance, random)[1] for _ in range(REPEATS)]
        top = np.max(draws, axis=(0, 1))
        repeats = np.exp(draws - top).mean(axis=1)
        mean = repeats.mean(axis=0)
        parts.append([top + np.log(mean), (repeats / mean).var(axis=0, ddof=1) / REPEATS])
    estimates, variances = np.hstack(parts)
    return estimates, variances


def _sample(
    likelihood: Likelihood,
    prior: Prior,
    units: Indices,
    centre: Array,
    covariance: Array,
    random: np.random.Generator,
) -> tuple[Array, Array]:
    """Points as the prior's standard scores, (parameters, points, units), and their log weights."""
    size = len(centre)
    near, wide = (logistic(lattice(size, n, random.random((size, 1, len(units))))) for n in (NEAR, WIDE))
    root = INFLATION * np.linalg.cholesky(covariance.T)
    scores = np.concatenate(
        [centre[:, None] + (root @ near.transpose(2, 0, 1)).transpose(1, 2, 0), wide], axis=1
    )
    local = (np.linalg.inv(root) @ (scores - centre[:, None]).transpose(2, 0, 1)).transpose(1, 2, 0)
    log_volume = np.log(root.diagonal(axis1=1, axis2=2)).sum(axis=1)
    proposal = np.logaddexp(
        np.log(NEAR / (NEAR + WIDE)) + logistic_density(local) - log_volume,
        np.log(WIDE / (NEAR + WIDE)) + logistic_density(scores),
    )
    target = likelihood(prior.mean[:, None] + prior.sd[:, None] * scores, units, np.float32)
    target -= 0.5 * ((scores * scores).sum(axis=0) + size * np.log(2 * np.pi))
    return scores, np.where(np.isnan(target), -np.inf, target - proposal)

"""95% intervals for hierarchical fits, which follow each posterior's skew.

A rate near its limit has a long flat tail in link space. The normal approximation cuts that off, and EM then
takes the group to be narrower than it is. Here the posterior is traced along each parameter, and the group's
distribution is estimated afresh from those curves. The estimates stay those of the published method.
"""

import numpy as np

from ..common.arrays import Array
from .likelihood import Likelihood
from .modes import Posterior, Prior

KNOTS = np.array([-6.0, -2.0, 2.0, 6.0])  # in posterior SDs
GRID = np.linspace(KNOTS[0], KNOTS[-1], 31)
# From the knots to the grid, in straight lines through zero at the mode.
BETWEEN = np.array([np.interp(GRID, np.insert(KNOTS, 2, 0), np.insert(one, 2, 0)) for one in np.eye(4)]).T
DEEPEST_DROP = 500.0
GROUP_STEPS = 10


def skewed_interval(likelihood: Likelihood, prior: Prior, posterior: Posterior) -> tuple[Array, Array]:
    """How far each interval reaches below and above its mode, in link space."""
    size, count = posterior.mode.shape
    centre, sd = (posterior.mode - prior.mean) / prior.sd, np.sqrt(posterior.relative.diagonal().T)
    # Along each path the other parameters keep to their most probable values under the normal approximation.
    paths = centre[:, None, None] + (posterior.relative / sd)[:, :, None] * KNOTS[:, None]
    points = prior.mean[:, None] + prior.sd[:, None] * paths.reshape(size, -1, count)
    drops = posterior.height - likelihood(points, likelihood.units, np.float32) + prior.penalty(points)
    # The root of the drop is straight for a normal, and nearly so for the others.
    roots = BETWEEN @ np.sqrt(np.fmin(drops, DEEPEST_DROP).clip(0)).reshape(size, -1, count)
    scores = centre[:, None] + sd[:, None] * GRID[:, None]
    weights = _under_their_own_group(scores, scores * scores / 2 - roots * roots)
    reach = sd * prior.sd
    return -_quantile(weights, 0.025) * reach, _quantile(weights, 0.975) * reach


def _under_their_own_group(scores: Array, log_likelihood: Array) -> Array:
    """Posterior weights as (parameters, grid, units), by EM on the grid for each parameter apart."""
    squares = scores * scores
    for _ in range(GROUP_STEPS):
        weights = log_likelihood - squares / 2
        weights = np.exp(weights - weights.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        squares = (scores - _group_mean(weights, scores)) ** 2
        squares /= _group_mean(weights, squares)
    return weights


def _group_mean(weights: Array, values: Array) -> Array:
    mean: Array = np.einsum("ign,ign->i", weights, values)[:, None, None] / weights.shape[-1]
    return mean


def _quantile(weights: Array, share: float) -> Array:
    """In posterior SDs from the mode. Each point's weight is spread evenly over its cell."""
    cells: Array = ((share - weights.cumsum(axis=1)) / (weights + 1e-300) + 1).clip(0, 1).sum(axis=1)
    return np.asarray(np.interp(cells - 0.5, np.arange(len(GRID)), GRID))

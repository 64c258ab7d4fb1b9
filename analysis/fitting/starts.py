"""Where the population may lie. A group can have several modes, and a fit that begins at one stays."""

from typing import NamedTuple

import numpy as np

from ..common.arrays import Array, Indices
from .likelihood import Likelihood
from .points import lattice, logistic, logistic_density

WIDTH = 2.5  # of the scan, in typical spreads
STEPS = 40


class Starts(NamedTuple):
    """Group modes as (starts, parameters), and the log likelihood that the scan gives each."""

    means: Array
    sds: Array
    heights: Array
    best_points: Array  # (parameters, units), under the highest


def group_starts(
    likelihood: Likelihood, units: Indices, count: int, own: tuple[Array, Array] | None = None
) -> Starts:
    """Exact EM on one wide scan of `count` points that all units share.

    It begins from the typical population, and from that with each parameter far to either side. The mean and
    SD in `own` come last, and are only scored.
    """
    centre, spread, size = likelihood.centre, likelihood.spread, len(likelihood.centre)
    scan = logistic(lattice(size, count, np.random.default_rng(0).random((size, 1, 1))))[..., 0]
    scores = WIDTH * scan
    values = likelihood((centre + spread * scores)[..., None].repeat(len(units), axis=2), units, np.float32)
    values = np.fmax(values, -1e30) - logistic_density(scan)[:, None]
    weights = np.exp(values - values.max(axis=0)) + 1e-100
    means = np.vstack([np.zeros(size), *(side * 1.5 * WIDTH * np.eye(size) for side in (-1, 1))])
    sds = np.ones_like(means)
    if own:
        means, sds = np.vstack([means, ((own[0] - centre) / spread).T]), np.vstack([sds, (own[1] / spread).T])
    moving = np.arange(len(means))[:, None] <= 2 * size
    # The scan cannot tell a population from one that is narrower than its own grain.
    narrowest, powers = min(1.0, 1.5 * WIDTH / count ** (1 / size)), np.vstack([scores, scores**2])
    for _ in range(STEPS):
        sds = sds.clip(narrowest)
        fits = np.hstack([means / sds**2, -0.5 / sds**2]) @ powers
        densities = np.exp(fits - (0.5 * (means / sds) ** 2 + np.log(sds)).sum(axis=1, keepdims=True))
        evidence = densities @ weights + 1e-300
        firsts, squares = np.split(
            (densities * ((1 / evidence) @ weights.T)) @ powers.T / len(units), 2, axis=1
        )
        means, sds = (
            np.where(moving, firsts, means),
            np.where(moving, np.sqrt((squares - firsts**2).clip(0)), sds),
        )
    heights = np.log(evidence).sum(axis=1)
    best = scores[:, (weights * densities[heights.argmax(), :, None]).argmax(axis=0)]
    return Starts(
        centre.T + spread.T * means, spread.T * sds.clip(narrowest), heights, centre + spread * best
    )

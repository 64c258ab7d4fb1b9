"""Points that fill a space more evenly than random ones."""

from functools import cache

import numpy as np

from ..common.arrays import Array, Indices

LOGISTIC_SCALE = 0.6  # an SD of 1.09


def lattice(size: int, count: int, shift: Array) -> Array:
    """A rank-1 lattice in the unit cube, (size, count, batch), moved by a shift of (size, 1, batch)."""
    points = (_generator(size, count)[:, None] * np.arange(count) % count / count).astype(shift.dtype)[
        ..., None
    ] + shift
    points -= np.floor(points)
    return points.clip(1e-7, 1 - 1e-7)


def logistic(uniform: Array) -> Array:
    """Nearly standard normal points, with the heavier tails that keep importance weights bounded."""
    return LOGISTIC_SCALE * np.log(uniform / (1 - uniform))


def logistic_density(points: Array) -> Array:
    """The log density of such points, summed over the first axis."""
    size = np.abs(points) / LOGISTIC_SCALE
    return -(size + 2 * np.log(1 + np.exp(-size)) + np.log(LOGISTIC_SCALE)).sum(axis=0)  # type: ignore[no-any-return]


@cache
def _generator(size: int, count: int) -> Indices:
    """Choose each component in turn to minimise the worst error on smooth periodic functions."""
    candidates = np.arange(1, max(count // 2, 2), 2)[:: max(1, count // 1024)]
    places = candidates[:, None] * np.arange(count) % count / count
    kernels = 1 + 6 * (places * places - places + 1 / 6)
    product, chosen = np.ones(count), []
    for _ in range(size):
        chosen.append(np.argmin((kernels @ product).round(6)))
        product *= kernels[chosen[-1]]
    return candidates[chosen]

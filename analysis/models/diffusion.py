"""First passages of a Wiener process with unit noise, in units that put a boundary or its gap at 1.

Seconds are these units times the square of the real distance. A *diffusion* starts midway between two
boundaries, so its drift is the log odds of the upper one, and its time does not depend on which is reached.
An *accumulator* starts 1 below a single boundary, and has Wald's distribution.
"""

from functools import cache
from typing import Any

import numpy as np

from ..common.arrays import Array

SHORTEST = 1e-4  # no passage is as quick, and shorter times would overflow
FLOOR = -50.0  # smaller exponentials are slow to compute, and count for nothing beside stray answers
EARLY = 0.06  # before it one image gives a diffusion's distribution to 1e-8, and after it four modes do
SECTIONS, ROUNDS, LONGEST = 4, 5, 8.0
ROOT = (2 * np.pi) ** 0.5


def density(time: Array, drift: Array) -> Array:
    """Of a diffusion, at the boundary to which a positive drift leads. `time` is at least `SHORTEST`.

    With a start midway, the small-time and large-time series (Navarro and Fuss 2009) turn into each other at
    1 / 2π, so three terms of one expression serve for both.
    """
    decay = time * (2 * np.pi)
    inverse = 1 / decay
    np.maximum(decay, inverse, out=decay)
    decay *= -np.pi / 4
    found = _exp((1 - drift * time) * (drift / 2) + decay)
    decay *= 8
    ratio = _exp(decay, FLOOR / 2)
    found *= np.pi + ratio * (5 * np.pi * ratio * ratio - 3 * np.pi)
    np.maximum(inverse, 1, out=inverse)
    found *= inverse * np.sqrt(inverse)
    return found


def survival(time: Array, drift: Array) -> Array:
    """The probability that a diffusion has reached neither boundary."""
    time, size = np.broadcast_arrays(time, np.abs(drift))
    rate, late = size * size + np.pi**2, np.maximum(time, EARLY)
    ratio = _exp(late * (-4 * np.pi**2), FLOOR / 4)
    cube = ratio * ratio * ratio
    modes = 1 / rate - ratio / (rate / 3 + 8 / 3 * np.pi**2) + cube / (rate / 5 + 24 / 5 * np.pi**2)
    if time.dtype == np.float64:
        modes -= 7 * cube * cube / (rate + 48 * np.pi**2)
    both = 1 + _exp(-size)
    found: Array = (2 * np.pi) * both * modes * _exp((size - rate * late) / 2)
    if time.min() < EARLY:
        early = time < EARLY
        found[early] = 1 - both[early] * (1 - wald_survival(4 * time[early], size[early] / 2))
    return found


def draw(drift: Array, uniforms: Array) -> Array:
    """A diffusion's time, by inverting its distribution."""
    low, width = np.full(uniforms.shape, np.log(SHORTEST)), np.log(LONGEST / SHORTEST)
    inner = np.arange(1, SECTIONS).reshape(-1, *[1] * uniforms.ndim)
    ends = np.array([1 - uniforms, -uniforms])
    for _ in range(ROUNDS):
        width /= SECTIONS
        gaps = survival(np.exp(low + width * inner), drift) - uniforms
        passed = (gaps > 0).sum(axis=0)
        low += width * passed
        ends = np.take_along_axis(
            np.concatenate([ends[:1], gaps, ends[1:]]), np.array([passed, passed + 1]), 0
        )
    return np.exp(low + width * ends[0] / (ends[0] - ends[1]))  # type: ignore[no-any-return]


def wald_density(time: Array, drift: Array) -> Array:
    gap = 1 - drift * time
    return _exp(gap * gap / (-2 * time)) / (ROOT * time * np.sqrt(time))  # type: ignore[no-any-return]


def wald_survival(time: Array, drift: Array) -> Array:
    """Of an accumulator. With a negative drift it may never finish."""
    inverse, gone = 1 / np.sqrt(time), drift * time
    ahead, behind = (1 - gone) * inverse, (1 + gone) * inverse
    tails = np.copysign(_mills(np.abs(ahead)), ahead) + np.copysign(_mills(np.abs(behind)), behind)
    tails *= _exp(ahead * ahead / -2)
    whole = (ahead >= 0) - (behind < 0) * _exp(2 * np.minimum(drift, 0))
    return np.maximum(whole - tails, 0)  # type: ignore[no-any-return]


def draw_wald(drift: Array, uniforms: Array) -> Array:
    """From three uniforms, by the transformation of Michael, Schucany and Haas (1976)."""
    from scipy.special import ndtri

    size, half = np.abs(drift) + 1e-12, ndtri(uniforms[0]) ** 2 / 2
    shorter = 1 / (size + half + np.sqrt(half * (half + 2 * size)))
    time = np.where(uniforms[1] * (1 + size * shorter) <= 1, shorter, 1 / (size * size * shorter))
    return np.where(uniforms[2] < np.exp(2 * np.minimum(drift, 0)), time, np.inf)


def _exp(exponent: Array, floor: float = FLOOR) -> Array:
    """It overwrites its argument."""
    return np.exp(np.maximum(exponent, floor, out=exponent), out=exponent)


def _mills(score: Array) -> Array:
    """The normal tail beyond a positive score, times exp(score² / 2). A polynomial is five times as quick."""
    place = 1 / (1 + score / 4)
    first, *others = _mills_terms(18 if score.dtype == np.float64 else 8)
    centred, total = 2 * place - 1, np.full_like(place, first)
    for term in others:
        total *= centred
        total += term
    total *= place
    return total


@cache
def _mills_terms(degree: int) -> list[float]:
    from scipy.special import erfcx  # SciPy takes longer to import than many models take to fit

    def scaled(centred: Any) -> Any:
        place = (centred + 1) / 2
        return erfcx(4 * (1 / place - 1) / 2**0.5) / (2 * place)

    chebyshev = np.polynomial.chebyshev
    return [float(term) for term in chebyshev.cheb2poly(chebyshev.chebinterpolate(scaled, degree))[::-1]]

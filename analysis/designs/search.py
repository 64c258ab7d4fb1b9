"""Finding good durations: steps down the cost's slope, each put back among the allowed designs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...protocols.timing import in_milliseconds
from ..common.arrays import Array

Cost = Callable[[Array], tuple[float, Array]]
STEPS = 1000
NOISE, STRIDE = 2.0, 3.0  # in each group's standard deviations
KEPT = 0.5  # of the position's distance from the design, so that small pulls can add up


class Group(NamedTuple):
    """The places of one jittered phase, and its limits in seconds."""

    places: NDArray[np.intp]
    low: float
    high: float


def shuffled(durations: Array, groups: Sequence[Group], random: np.random.Generator) -> Array:
    result = durations.copy()
    for group in groups:
        result[group.places] = random.permutation(durations[group.places])
    return result


def search(
    cost: Cost, start: Array, groups: Sequence[Group], move: bool, random: np.random.Generator
) -> Array:
    """The best design met on an annealed descent from `start`.

    A free position drifts down the slope; the design tried is the allowed one nearest to it. That is the same
    intervals in the position's rank order or, with `move`, any intervals with the same sum within the limits.
    """
    position, design = start.copy(), start.copy()
    best, lowest = start, float("inf")
    for step in range(STEPS):
        value, slope = cost(design)
        if value < lowest:
            best, lowest = design.copy(), value
        if step == 0:
            scales = [start[group.places].std() / (slope[group.places].std() + 1e-30) for group in groups]
        heat = 1 - step / STEPS
        for group, scale in zip(groups, scales, strict=True):
            given = start[group.places]
            noise = random.standard_normal(len(given)) * given.std() * NOISE * heat
            drift = position[group.places] - STRIDE * scale * slope[group.places] + noise
            design[group.places] = (
                _within_limits(drift, given.sum(), group) if move else _in_rank_order(drift, given)
            )
            position[group.places] = design[group.places] + KEPT * (
                drift - drift.mean() + given.mean() - design[group.places]
            )
    return _in_milliseconds(best, groups)


def _in_rank_order(position: Array, intervals: Array) -> Array:
    ordered = np.empty_like(intervals)
    ordered[position.argsort()] = np.sort(intervals)
    return ordered


def _within_limits(position: Array, total: float, group: Group) -> Array:
    """Shift and clip. The sum is piecewise linear in the shift, so interpolation finds it exactly."""
    shifts = np.sort(np.concatenate([group.low - position, group.high - position]))
    totals = (position + shifts[:, None]).clip(group.low, group.high).sum(axis=1)
    moved: Array = (position + np.interp(total, totals, shifts)).clip(group.low, group.high)
    return moved


def _in_milliseconds(durations: Array, groups: Sequence[Group]) -> Array:
    for group in groups:
        durations[group.places] = in_milliseconds(durations[group.places], group.low, group.high)
    return durations

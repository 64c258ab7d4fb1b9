"""Newton's method for a deviance that depends on a covariance matrix, and perhaps on fixed effects.

The covariance is held as factor factor', with no bounds: a variance of zero is then an ordinary minimum.
Each step is taken in the covariance's own principal axes, largest first, which keeps it well conditioned
when the fit is singular.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from ...common.arrays import Array

_TOLERANCE = 1e-9  # the gain in deviance that is not worth a step
_DIFFERENCE = 1e-5


class Point(Protocol):
    """A deviance and its derivatives at one place."""

    deviance: float
    slope: Array  # with respect to the covariance
    fixed_slope: Array

    def curvature(self, changes: Array) -> Array:
        """Second derivatives along changes of the covariance, then along the fixed effects."""


P = TypeVar("P", bound=Point)


@dataclass(frozen=True)
class Optimum(Generic[P]):
    point: P
    factor: Array
    fixed: Array
    changes: Array
    hessian: Array
    converged: bool


def minimise(
    evaluate: Callable[[Array, Array], P],
    factor: Array,
    fixed: Array,
    blocks: list[slice],
    *,
    max_steps: int = 300,
    by_differences: bool = False,
) -> Optimum[P]:
    """Find the minimum, with each point's own curvature or with differences of its exact slopes."""
    point = evaluate(factor, fixed)
    converged = False
    for steps_left in reversed(range(max_steps + 1)):
        factor, moves = _principal_axes(factor, blocks)
        changes = moves @ factor.T + factor @ moves.mT
        gradient = _gradient(point, factor, moves)
        if by_differences:
            hessian = _differences(evaluate, factor, fixed, moves, gradient)
        else:
            hessian = point.curvature(changes)
            hessian[: len(moves), : len(moves)] += 2 * _flat(moves) @ _flat(point.slope @ moves).T
        step, gain = _newton_step(gradient, hessian, reach=max(1, np.abs(factor).max()))
        converged = gain < _TOLERANCE + 1e-14 * abs(point.deviance)
        if converged or not steps_left:
            break
        for length in 0.5 ** np.arange(25):
            place = _moved(factor, fixed, moves, length * step)
            trial = evaluate(*place)
            if trial.deviance < point.deviance:
                (factor, fixed), point = place, trial
                break
        else:  # rounding hides what is left to gain
            converged = _newton_step(gradient, hessian, reach=1e-3)[1] < 1e-5
            break
    return Optimum(point, factor, fixed, changes, hessian, bool(converged))


def paired_traces(left: Array, right: Array, changes: Array) -> Array:
    """For each pair of changes A and B, the sum over groups of trace(left A right B)."""
    size = changes.shape[1]
    products = (_flat(left).T @ _flat(right)).reshape((size,) * 4).transpose(1, 2, 0, 3)
    traces: Array = _flat(changes) @ products.reshape(size**2, -1) @ _flat(changes).T
    return (traces + traces.T) / 2


def inverse_where_curved(hessian: Array) -> Array:
    """The inverse, leaving out the flat directions that a singular fit has."""
    values, vectors = np.linalg.eigh(hessian)
    curved = values > 1e-9 * values.max()
    inverse: Array = vectors[:, curved] / values[curved] @ vectors[:, curved].T
    return inverse


def _principal_axes(factor: Array, blocks: list[slice]) -> tuple[Array, Array]:
    """The same covariance's factor with orthogonal columns, and the ways in which it can move."""
    turned = np.zeros_like(factor)
    moves = []
    for block in blocks:
        axes, lengths, _ = np.linalg.svd(factor[block, block])
        turned[block, block] = axes * lengths
        for axis, column in zip(*np.tril_indices(len(axes)), strict=True):
            moves.append(np.zeros_like(factor))
            moves[-1][block, block.start + column] = axes[:, axis]
    return turned, np.array(moves)


def _newton_step(gradient: Array, hessian: Array, reach: float) -> tuple[Array, float]:
    values, vectors = np.linalg.eigh(hessian)
    slopes = gradient @ vectors
    lengths = np.abs(slopes) / np.maximum(np.abs(values), 1e-12)
    saddle = values < -1e-4  # a variance at zero has no slope, even where it should grow
    lengths = np.minimum(np.where(saddle, np.maximum(lengths, 0.05), lengths), reach)
    gain = np.abs(slopes) @ lengths - values @ lengths**2 / 2
    return vectors @ -np.copysign(lengths, slopes), float(gain)


def _gradient(point: Point, factor: Array, moves: Array) -> Array:
    return np.concatenate([2 * _flat(moves) @ (point.slope @ factor).ravel(), point.fixed_slope])


def _differences(
    evaluate: Callable[[Array, Array], Point], factor: Array, fixed: Array, moves: Array, gradient: Array
) -> Array:
    places = [_moved(factor, fixed, moves, step) for step in _DIFFERENCE * np.eye(len(gradient))]
    rows = np.array([_gradient(evaluate(*place), place[0], moves) - gradient for place in places])
    return (rows + rows.T) / (2 * _DIFFERENCE)


def _moved(factor: Array, fixed: Array, moves: Array, step: Array) -> tuple[Array, Array]:
    return factor + np.tensordot(step[: len(moves)], moves, 1), fixed + step[len(moves) :]


def _flat(stack: Array) -> Array:
    return stack.reshape(len(stack), -1)

"""Models that these trials cannot tell apart: each can give every answer the other's probability."""

from collections.abc import Sequence

import numpy as np

from ..common.arrays import Array, Indices
from .likelihood import Likelihood

STEP, SAME = 1e-5, 1e-4  # in typical spreads; in log probability
UNITS_SEARCHED, MOST_STEPS = 4, 15


def simplest_twins(likelihoods: Sequence[Likelihood]) -> list[int]:
    """For each model, the first with the fewest parameters among those that are the same as it here."""
    units = likelihoods[0].units
    few = units[:: max(1, len(units) // UNITS_SEARCHED)]
    # Away from the centre, where parameters are equal and a model is apt to be a simpler one.
    points = [
        own.centre + own.spread * np.sin(1 + 2.4 * np.arange(len(own.centre)))[:, None] / 2
        for own in likelihoods
    ]
    local = [_linearised(own, point, few) for own, point in zip(likelihoods, points, strict=True)]
    ranks = [np.linalg.matrix_rank(slopes, rtol=1e-4) for _, slopes in local]
    twins: dict[int, int] = {}
    for model in sorted(range(len(likelihoods)), key=lambda index: len(points[index])):
        for other in dict.fromkeys(twins.values()):
            if (
                ranks[other] == ranks[model]
                and (match := _match(likelihoods[other], local[model][0], few)) is not None
            ):
                gaps = likelihoods[other].surprises(match, units) - likelihoods[model].surprises(
                    points[model], units
                )
                if np.abs(gaps).max() < 10 * SAME:
                    twins[model] = other
                    break
        twins.setdefault(model, model)
    return [twins[model] for model in range(len(likelihoods))]


def _linearised(likelihood: Likelihood, point: Array, units: Indices) -> tuple[Array, Array]:
    """Each answer's surprise, and its slopes as (answers, parameters)."""
    points = point + STEP * likelihood.spread * np.eye(len(point), len(point) + 1, 1)
    surprises = np.nan_to_num(likelihood.surprises(points, units))
    return surprises[0], (surprises[1:] - surprises[0]).T / STEP


def _match(likelihood: Likelihood, target: Array, units: Indices) -> Array | None:
    """The parameters that give these surprises, by Gauss-Newton steps; None if it stalls short of them."""
    point, last = likelihood.centre, np.inf
    for _ in range(MOST_STEPS):
        surprises, slopes = _linearised(likelihood, point, units)
        if np.abs(surprises - target).max() < SAME:
            return point  # type: ignore[no-any-return]
        if 0.97 * last < (miss := float(np.linalg.norm(surprises - target))) <= last:
            break
        step = np.linalg.lstsq(slopes, target - surprises, rcond=1e-4)[0]
        point, last = point + likelihood.spread * step[:, None] / max(1, np.abs(step).max()), miss
    return None

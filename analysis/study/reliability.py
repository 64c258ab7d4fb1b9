"""How well a scale's items agree."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import fdtri

FEWEST_PEOPLE = 3


class Reliability(NamedTuple):
    """Cronbach's alpha with Feldt's 95% interval, over the people who answered every item."""

    items: int
    people: int
    alpha: float | None
    lower: float | None
    upper: float | None


def cronbach_alpha(points: Sequence[Sequence[float | None]]) -> Reliability:
    """From each person's points on each item, with reversed items already turned round."""
    table = np.array(points, float)
    table = table[~np.isnan(table).any(axis=1)]
    people, items = table.shape
    if people < FEWEST_PEOPLE or items < 2 or not table.sum(axis=1).var():
        return Reliability(items, people, None, None, None)
    alpha = items / (items - 1) * (1 - table.var(axis=0).sum() / table.sum(axis=1).var())
    lower, upper = 1 - (1 - alpha) * fdtri(people - 1, (people - 1) * (items - 1), [0.975, 0.025])
    return Reliability(items, people, *(round(float(value), 3) for value in (alpha, lower, upper)))

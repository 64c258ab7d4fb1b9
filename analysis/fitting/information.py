"""What derivatives are made of, from a model's predictions at a centre and at points around it.

A lone softmax is differentiated by hand, so only the centre needs exponentials.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import Array
from ..models import Step
from ..models.responses import Responding, Softmax
from ..models.step import Batch

KEPT = 300_000  # log odds at once: more would leave the processor's cache
Run = Iterator[tuple[Step, Responding]]


def scores(run: Run, batch: Batch, slots: int) -> tuple[Array, Array, Array]:
    """As `information`, for any way of responding. A gain is then the whole change in the log likelihood.

    Products of each answer's slopes estimate Fisher's information. Where the points allow second differences,
    those give the whole curvature, so none is returned.
    """
    points, count = batch.shape
    value, gains, bend = np.zeros(count), np.zeros((points - 1, count)), np.zeros((slots, slots, count))
    for step, way in run:
        surprise = way.surprise(step)
        surprise[:, step.batch.unscored[step.number]] = 0
        changes = surprise[0] - surprise[1:]
        value -= surprise[0]
        gains += changes
        if len(changes) == slots:
            bend += changes * changes[:, None]
    return value, gains, bend


def information(run: Run, batch: Batch, slots: int) -> tuple[Array, Array, Array]:
    """Each sequence's log likelihood, gains, and Fisher information in units of the slots' steps.

    The points are the centre and a step up each of the `slots`; a step down each, and others, may follow.
    A point's *gain* is what its change in the log odds adds to the log likelihood, to first order in that.
    """
    options, (points, count), scored = batch.data.options.count, batch.shape, batch.scored
    span = max(1, KEPT // (options * points * count))
    kept = np.empty((options, min(span, len(scored)), points, count))
    value, gains, bend = np.zeros(count), np.zeros((points - 1, count)), np.zeros((slots, slots, count))
    for step, way in run:
        assert isinstance(way, Softmax)
        place = step.number % span
        kept[:, place] = way.odds
        if place == span - 1 or step.number == len(scored) - 1:
            steps = slice(step.number - place, step.number + 1)
            parts = _of_steps(kept[:, : place + 1], batch, steps, scored[steps], slots)
            for total, part in zip((value, gains, bend), parts, strict=True):
                total += part
    return value, gains, bend


def _of_steps(
    odds: Array, batch: Batch, steps: slice, scored: NDArray[np.bool_], slots: int
) -> tuple[Array, Array, Array]:
    """From (options, steps, points, sequences), which is overwritten."""
    if not scored.all():
        np.copyto(odds, 0, where=~scored[:, None])
    chosen = (batch.choices[steps] == np.arange(len(odds))[:, None, None]).astype(float)
    centre = odds[:, :, 0].copy()
    odds -= centre[:, :, None]
    picked = np.einsum("ots,ots->ts", centre, chosen)
    if batch.answers.offers:
        centre[batch.gather(batch.answers.offered)[steps, :, 0].swapaxes(0, 1) == 0] = -np.inf
    top = centre.max(axis=0)
    centre -= top
    shares = np.exp(centre, out=centre)
    total = shares.sum(axis=0)
    shares /= total
    value = ((picked - top - np.log(total)) * scored).sum(axis=0)
    changes = odds[:, :, 1:]
    return value, np.einsum("otks,ots->ks", changes, chosen - shares), _fisher(changes, shares, slots)


def _fisher(changes: Array, shares: Array, slots: int) -> Array:
    """The covariance of the log odds' slopes. They need few digits, and single precision halves the time."""
    slopes, weights = changes[:, :, :slots].astype(np.float32), shares.astype(np.float32)
    if central := changes.shape[2] > slots:
        slopes -= changes[:, :, slots : 2 * slots].astype(np.float32)
    slopes -= np.einsum("otks,ots->tks", slopes, weights)
    slopes *= np.sqrt(weights / 4 if central else weights)[:, :, None]  # a central one spans two steps
    rows = slopes.reshape(-1, *slopes.shape[2:])
    products = np.empty((slots, *rows.shape[1:]))
    for slot in range(slots):
        products[slot, slot:] = products[slot:, slot] = np.einsum("rks,rs->ks", rows[:, slot:], rows[:, slot])
    return products

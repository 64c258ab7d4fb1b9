"""Ways of responding. Each gives an answer's log density and a sample, which all analyses then share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...protocols.errors import InputError
from ..common.arrays import Array, Indices
from .answers import Answers
from .step import Step

LARGEST_ODDS = 80.0  # log odds whose exponentials single precision can still add up
Odds = Array | Sequence[Array | float]


class Sample(NamedTuple):
    """For each sequence: a number, or a place among the options; and its seconds."""

    value: Array
    seconds: Array | None = None


@dataclass(slots=True)
class Responding:
    """What a model predicts of one decision. Arrays broadcast to (points, sequences)."""

    def check(self, trial: Step) -> None:
        """Raise InputError if this way of responding does not suit the decision."""

    def surprise(self, trial: Step) -> Array:
        """Minus the log density of the answer, as a new array."""
        raise NotImplementedError

    def sample(self, trial: Step, uniforms: Array, offered: Array) -> Sample:
        """From uniforms as (draws, 1, sequences). A choice's `offered` options come first."""
        raise NotImplementedError

    def expected(self, trial: Step) -> dict[str, Array]:
        """Trial-wise values that describe the prediction."""
        return {}

    def explains(self, answers: Answers) -> str:
        """Likelihoods can be compared only if this is the same."""
        return answers.name

    def guessing(self, answers: Answers) -> Array | float:
        """The log density of each answer, had it been a guess."""
        if scale := answers.column.scale:
            return -float(np.log(len(scale)))
        low, high = answers.column.limits or (-np.inf, np.inf)
        return -float(np.log(high - low))


@dataclass(slots=True)
class Softmax(Responding):
    """A choice, from log odds as (options, points, sequences). A model's plain log odds become this."""

    odds: Array

    def surprise(self, trial: Step) -> Array:
        odds, restricted = self.odds, trial.answers.offers
        if len(odds) == 2 and not restricted:
            against = odds[:1] - odds[1:]
            against *= trial.side
        else:
            against = odds - odds.take(trial.chosen_cells)
            if restricted:
                against += np.where(trial.offered > 0, 0, -np.inf).astype(against.dtype)
        # Of two options only the other is listed, and the chosen one adds 1.
        if not against.max() < LARGEST_ODDS:
            top = np.maximum.reduce(against, initial=0)
            total = np.add.reduce(np.exp(against - top)) + (len(against) < len(odds)) * np.exp(-top)
            return np.log(total) + top  # type: ignore[no-any-return]
        np.exp(against, out=against)
        total = np.add(against[0], 1, out=against[0]) if len(against) < len(odds) else np.add.reduce(against)
        return np.log(total, out=total)  # type: ignore[no-any-return]

    def shares(self, offered: Array) -> Array:
        """Each option's probability."""
        odds = np.where(offered > 0, self.odds, -np.inf)
        weights = np.exp(odds - odds.max(axis=0))
        return weights / weights.sum(axis=0)  # type: ignore[no-any-return]

    def sample(self, trial: Step, uniforms: Array, offered: Array) -> Sample:
        return Sample(place_of(self.shares(offered), offered, uniforms[0]))

    def guessing(self, answers: Answers) -> Array | float:
        return -np.log(answers.counts())


@dataclass(slots=True)
class Amount(Responding):
    """A normal around `mean` with the SD `noise`, in the column's own units.

    What falls beyond one of the column's limits is answered as that limit, and on a scale with a step the
    answer is the nearest value. So "nothing" and "everything" have probabilities of their own.
    """

    mean: Array | float
    noise: Array | float

    def check(self, trial: Step) -> None:
        column = trial.answers.column
        if column.kind != "number":
            raise InputError(f'an Amount needs numbers: declare Column("{column.name}", ..., "number")')
        if len(set(np.diff(column.scale).round(6))) > 1:
            raise InputError(f"the levels of {column.name} are unevenly spaced: return a Rating for them")

    def surprise(self, trial: Step) -> Array:
        # Ratings are often asked for on few trials, and the normal's tails are slow.
        value, found = trial[trial.answers.name], np.zeros(trial.shape, trial.precision)
        given = np.flatnonzero(~np.isnan(value))
        mean, noise = (np.broadcast_to(own, trial.shape).take(given, 1) for own in (self.mean, self.noise))
        found[:, given] = self._surprise(value[given], mean, noise, *_ruler(trial.answers))
        return found

    @staticmethod
    def _surprise(value: Array, mean: Array, noise: Array, low: float, high: float, step: float) -> Array:
        from scipy.special import log_ndtr  # SciPy takes longer to import than many models take to fit

        score = (value - mean) / noise
        if not step:
            found: Array = score * score / 2 + np.log(noise * (2 * np.pi) ** 0.5)
            for side, limit in ((1, value <= low), (-1, value >= high)):
                found[:, limit] = -log_ndtr(side * score[:, limit])
            return found
        # The interval is mirrored to lie below the mean, where its ends' probabilities keep their digits.
        half, sign = step / 2 / noise, np.where(value <= low, 1, np.where(value >= high, -1, 0))
        score = np.where(sign == 0, -np.abs(score), sign.astype(score.dtype) * score)
        upper = log_ndtr(score + half)
        inside = np.log(-np.expm1(log_ndtr(score - half) - upper))
        return -upper - np.where(sign == 0, inside, 0)  # type: ignore[no-any-return]

    def sample(self, trial: Step, uniforms: Array, offered: Array) -> Sample:
        from scipy.special import ndtri

        low, high, step = _ruler(trial.answers)
        value = self.mean + self.noise * ndtri(uniforms[0])
        origin = low if np.isfinite(low) else 0
        value = (origin + step * np.round((value - origin) / step)).round(9) if step else value
        return Sample(np.clip(value, low, high))

    def expected(self, trial: Step) -> dict[str, Array]:
        from scipy.special import ndtr

        def excess(gap: Array) -> Array:
            score = np.maximum(gap / self.noise, -40)
            return self.noise * (score * ndtr(score) + np.exp(-(score**2) / 2) / (2 * np.pi) ** 0.5)  # type: ignore[no-any-return]

        (low, high, _), mean = _ruler(trial.answers), np.asarray(self.mean)
        return {f"predicted_{trial.answers.name}": mean + excess(low - mean) - excess(mean - high)}

    def explains(self, answers: Answers) -> str:
        return answers.name if _ruler(answers)[2] else f"{answers.name} as a continuous amount"


@dataclass(slots=True)
class Rating(Responding):
    """An ordered logit: `value` plus logistic noise is rated by how many rising `thresholds` it passes.

    There is one threshold fewer than the column's scale has values.
    """

    value: Array | float
    thresholds: Odds

    def check(self, trial: Step) -> None:
        name, count = trial.answers.name, len(trial.answers.column.scale)
        if not count:
            raise InputError(f"a Rating needs a scale: give the Column {name} limits and a step, or levels")
        if len(self.thresholds) != count - 1:
            raise InputError(f"{name} has {count} values, so its Rating needs {count - 1} thresholds")
        if (np.diff(self._gaps(trial), axis=0) < 0).any():
            raise InputError(f"the thresholds of {name} must rise: build them from Positive() gaps")

    def surprise(self, trial: Step) -> Array:
        places = trial.gather(trial.answers.places).astype(np.intp)
        below, above = np.take_along_axis(self._gaps(trial), np.array([places, places + 1])[:, None], 0)
        return np.logaddexp(0, below) + np.logaddexp(0, -above) - np.log(-np.expm1(below - above))  # type: ignore[no-any-return]

    def sample(self, trial: Step, uniforms: Array, offered: Array) -> Sample:
        places = (self._gaps(trial)[1:] < np.log(uniforms[0] / (1 - uniforms[0]))).sum(axis=0)
        unknown = np.isnan(self._gaps(trial)).any(axis=0)
        return Sample(np.where(unknown, np.nan, np.array(trial.answers.column.scale)[places]))

    def expected(self, trial: Step) -> dict[str, Array]:
        shares = np.diff(1 / (1 + np.exp(-self._gaps(trial))), axis=0)
        return {f"predicted_{trial.answers.name}": np.tensordot(trial.answers.column.scale, shares, 1)}

    def _gaps(self, trial: Step) -> Array:
        gaps = np.empty((len(self.thresholds) + 2, *trial.shape), trial.precision)
        for place, threshold in enumerate((-np.inf, *self.thresholds, np.inf)):
            gaps[place] = threshold
        gaps -= self.value
        return gaps


def place_of(shares: Array, offered: Array, uniform: Array) -> Array:
    """Where a uniform falls among the shares; NaN if they are not numbers."""
    place: Indices = np.minimum((shares.cumsum(axis=0) < uniform).sum(axis=0), offered.sum(axis=0) - 1)
    return np.where(np.isnan(shares).any(axis=0), np.nan, place)


def _ruler(answers: Answers) -> tuple[float, float, float]:
    """A column's limits, and its step or 0."""
    column = answers.column
    if column.levels:
        return column.scale[0], column.scale[-1], column.scale[1] - column.scale[0]
    low, high = column.limits or (-np.inf, np.inf)
    return low, high, column.step or 0

"""A choice with its response time: a diffusion between two options, and a race among more."""

import math
from dataclasses import dataclass

import numpy as np

from ..common.arrays import Array
from . import diffusion
from .answers import Answers
from .diffusion import SHORTEST
from .responses import Sample, Softmax, place_of
from .step import Step

STRAY = 0.02  # the share of answers that are guesses at a random time
STRAY_MEDIAN = 2.0  # seconds, where no deadline bounds them
LEAST_ANSWERED = 1e-3  # of trials: a smaller share would have few digits in single precision
# An accumulator's drift is this, plus so much for each unit by which its log odds exceed the mean. The race's
# choices then come within a few hundredths of the softmax.
URGENCY, GAIN = 1.0, 4 / 3
TIMES = np.geomspace(1e-3, 30, 60)  # over which choice probabilities and mean times are integrated


@dataclass(slots=True)
class Timed(Softmax):
    """Evidence drifts at the log odds over `boundary`, with unit noise; `nondecision` seconds are added.

    A diffusion then chooses with the softmax's own probabilities. Densities are conditional on an answer
    before the deadline, so that misses, whatever caused them, count as they do without times.
    """

    boundary: Array | float
    nondecision: Array | float

    def surprise(self, trial: Step) -> Array:
        answers, scale = trial.answers, self._scale(trial)
        time = np.maximum((trial.gather(answers.times) - self.nondecision) * scale, SHORTEST)
        drift = self._drift(trial)
        if answers.most_offered > 2:
            others = np.where(trial.unchosen > 0, diffusion.wald_survival(time, drift), 1).prod(axis=0)
            found = diffusion.wald_density(time, trial.of_chosen(drift)) * others
        else:
            found = diffusion.density(time, drift)
        found *= scale
        if answers.has_deadline:
            last = np.maximum((trial.gather(_limits, answers) - self.nondecision) * scale, SHORTEST)
            found /= np.maximum(1 - self._waiting(last[None], trial, drift), LEAST_ANSWERED)
        found += trial.gather(_stray_odds, answers)
        found = np.subtract(-math.log(1 - STRAY), np.log(found, out=found), out=found)
        if answers.untimed and (untimed := np.isnan(trial.gather(answers.times))).any():
            found[:, untimed] = Softmax.surprise(self, trial)[:, untimed]
        return found  # type: ignore[no-any-return]

    def shares(self, offered: Array) -> Array:
        if offered.sum(axis=0).max() <= 2:
            return Softmax.shares(self, offered)
        drift, time = self._drifts(offered), TIMES[:, None, None, None]
        alive = np.where(offered > 0, diffusion.wald_survival(time, drift), 1) + 1e-30
        wins = (
            offered * time * diffusion.wald_density(time, drift) * alive.prod(axis=1, keepdims=True) / alive
        )
        return wins.sum(axis=0) / wins.sum(axis=(0, 1))  # type: ignore[no-any-return]

    def sample(self, trial: Step, uniforms: Array, offered: Array) -> Sample:
        choice, lapse, moment, *others = uniforms
        if trial.answers.most_offered > 2:
            draws = np.reshape(others[: 3 * len(offered)], (len(offered), 3, *trial.shape)).swapaxes(0, 1)
            times = np.where(offered > 0, diffusion.draw_wald(self._drifts(offered), draws), np.inf)
            place, time = (
                np.where(np.isnan(self.odds).any(axis=0), np.nan, times.argmin(axis=0)),
                times.min(0),
            )
        else:
            place = place_of(self.shares(offered), offered, choice)
            lead = 2 * np.abs(offered * (self.odds - _mean(self.odds, offered))).max(axis=0)
            time = diffusion.draw(lead, moment)
        seconds, deadline = (
            self.nondecision + time / self._scale(trial),
            trial.gather(trial.answers.deadlines),
        )
        stray, share = (lapse < STRAY) & (seconds < deadline), lapse / STRAY
        any_time = np.where(np.isfinite(deadline), deadline * share, STRAY_MEDIAN * share / (1 - share))
        return Sample(
            np.where(stray, np.floor(choice * offered.sum(axis=0)), place), np.where(stray, any_time, seconds)
        )

    def expected(self, trial: Step) -> dict[str, Array]:
        """The mean time of an answer that beats the deadline, given the trials before it."""
        answers, scale, time = trial.answers, self._scale(trial), TIMES[:, None, None]
        last = np.maximum((trial.gather(_limits, answers) - self.nondecision) * scale, SHORTEST)
        time = time * np.minimum(last / TIMES[-1], 1)
        waiting = self._waiting(time[:, None], trial, self._drift(trial))
        mean = np.trapezoid(waiting - waiting[-1], time, axis=0) / (1 - waiting[-1]) + time[0]
        seconds = np.where(np.isnan(trial.gather(answers.times)), np.nan, self.nondecision + mean / scale)
        return {f"predicted_{answers.decision.time}": seconds}

    def explains(self, answers: Answers) -> str:
        return f"{answers.name} with its response time"

    def guessing(self, answers: Answers) -> Array | float:
        timed = np.log(_stray_odds(answers) * (1 - STRAY) / STRAY)
        return np.where(np.isnan(answers.times()), -np.log(answers.counts()), timed)

    @staticmethod
    def draws(options: int) -> int:
        """How many uniforms a sample takes."""
        return 3 + 3 * options

    def _scale(self, trial: Step) -> Array:
        """Units of time in a second."""
        boundary = np.asarray(self.boundary, trial.precision)
        return np.broadcast_to(1 / (boundary * boundary), trial.shape)

    def _waiting(self, time: Array, trial: Step, drift: Array) -> Array:
        """The probability of no answer yet, at times as (..., 1, points, sequences)."""
        if trial.answers.most_offered > 2:
            return np.where(trial.offered > 0, diffusion.wald_survival(time, drift), 1).prod(axis=-3)  # type: ignore[no-any-return]
        return diffusion.survival(time[..., 0, :, :], drift)

    def _drift(self, trial: Step) -> Array:
        """Each accumulator's; or a diffusion's, which is the chosen option's log odds against the other."""
        if trial.answers.most_offered > 2:
            return self._drifts(trial.offered)
        if len(self.odds) == 2:
            return (self.odds[1] - self.odds[0]) * trial.side  # type: ignore[no-any-return]
        return (self.odds * (2 * trial.chosen - trial.offered)).sum(axis=0)  # type: ignore[no-any-return]

    def _drifts(self, offered: Array) -> Array:
        return URGENCY + GAIN * (self.odds - _mean(self.odds, offered))


def _mean(odds: Array, offered: Array) -> Array:
    return (odds * offered).sum(axis=0) / offered.sum(axis=0)  # type: ignore[no-any-return]


def _stray_odds(answers: Answers) -> Array:
    """A guess's density, times the odds of a guess. It is flat up to a deadline, or has a long tail."""
    times, deadlines = answers.times(), answers.deadlines()
    density = np.where(np.isfinite(deadlines), 1 / deadlines, STRAY_MEDIAN / (STRAY_MEDIAN + times) ** 2)
    return STRAY / (1 - STRAY) * density / np.maximum(answers.counts(), 1)


def _limits(answers: Answers) -> Array:
    return np.minimum(answers.deadlines(), 1e6)

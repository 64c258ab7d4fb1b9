"""Each unit's posterior mode under a normal prior, by Newton's method on all units at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import Array, Indices
from .likelihood import Likelihood
from .points import lattice, logistic

# A posterior counts as at most 1 / FLATTEST times as wide, in variance, as the prior. Where two modes are
# about to merge, the Laplace approximation would otherwise give one person unbounded weight.
FLATTEST = 0.1
# A prior this many typical spreads wide moves no estimate that data constrain, and keeps the others finite.
VAGUE = 100.0
LONGEST_STEP = 2.0  # in typical spreads
# A smooth posterior is quadratic over this many of its SDs, so a shorter step that fails has met a kink.
KINK = 0.03
LEAP = 4.0  # a smooth curvature seldom grows by this factor, and by as much again for each typical spread
ASIDE = 2e-3  # in typical spreads
MAX_STEPS, ROUGH_STEPS = 100, 6
ROUGH, SAME_MODE, DISTINCT = 0.2, 0.5, 1.5  # in posterior SDs
SCAN = 16  # points for each start of a search
# In log density. People who change between modes of like height can keep EM circling, so EM changes only to
# one that is 20 times as high. A second mode nearer than that in height is reported.
SECOND_MODE = 3.0


@dataclass(frozen=True)
class Prior:
    """Independent normals in link space, as columns."""

    mean: Array
    sd: Array

    def penalty(self, position: Array) -> Array:
        """Minus the log density, without its constant. Axes between the first and last are kept."""
        scores = (position.swapaxes(0, -2) - self.mean) / self.sd
        return 0.5 * (scores * scores).sum(axis=-2)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Posterior:
    """Normal approximations, one for each unit.

    Attributes
    ----------
    relative
        The covariance in units of the prior's SDs, (parameters, parameters, units).
    log_volume
        Half the log determinant of `relative`.
    height
        The log likelihood at the mode, less the prior's penalty.
    distance
        From the last evaluated position to the mode, in posterior SDs.
    """

    mode: Array
    relative: Array
    log_volume: Array
    height: Array
    distance: Array


class Modes:
    """Keeps a quadratic model of each unit's log likelihood, which predicts its mode under any prior.

    Far from a mode, Fisher's information stands in for the exact curvature: it is cheaper, and surer.
    """

    def __init__(self, likelihood: Likelihood, position: Array, units: Indices) -> None:
        self.likelihood, self.units, self.position = likelihood, units, position.copy()
        self.value, self.gradient, self.curvature = likelihood.derivatives(position, units, exact=False)
        self._radius = np.full(len(units), LONGEST_STEP / 2)
        self._exact = np.zeros(len(units), bool)
        self._at_kink = np.zeros(len(units), bool)
        self.visited = [(units, position.copy(), self.value.copy())]
        self.has_second_mode = np.zeros(len(units), bool)
        broken = ~(np.isfinite(self.value) & np.isfinite(self.curvature).all(axis=(0, 1)))
        self.value[broken], self.gradient[:, broken], self.curvature[..., broken] = -np.inf, 0, 0

    def posterior(self, prior: Prior, which: Indices | slice = slice(None)) -> Posterior:
        position = self.position[:, which]
        precision = self.curvature[..., which] * (prior.sd * prior.sd[:, None])
        precision[range(len(position)), range(len(position))] += 1
        relative, log_volume = invert(precision)
        slope = self.gradient[:, which] * prior.sd - (position - prior.mean) / prior.sd
        step = np.einsum("ijn,jn->in", relative, slope)
        squared = np.abs((step * slope).sum(axis=0))
        height = self.value[which] - prior.penalty(position) + squared / 2
        return Posterior(position + step * prior.sd, relative, log_volume, height, np.sqrt(squared))

    def optimise(
        self, prior: Prior, tolerance: float, exact: bool = True, steps: int = MAX_STEPS
    ) -> Posterior:
        """Step until each mode is predicted within `tolerance` posterior SDs of where it was evaluated."""
        posterior = self.posterior(prior)
        for _ in range(steps):
            far = posterior.distance > np.where(self._at_kink, max(KINK, tolerance), tolerance)
            if not len(which := np.flatnonzero(far | (exact & ~self._exact))):
                break
            self._step(prior, which, posterior.mode[:, which], posterior.distance[which], exact)
            posterior = self.posterior(prior)
        return posterior

    def multistart(self, prior: Prior, region: Prior, starts: int) -> "Modes":
        """Restarts: each unit's best point in each of `starts` parts of a region's scan."""
        size, count = self.position.shape
        shift = np.random.default_rng(0).random((size, 1, 1))
        scan = region.mean[:, None] + region.sd[:, None] * logistic(lattice(size, SCAN * starts, shift))
        heights = self.likelihood(scan.repeat(count, axis=2), self.units, np.float32) - prior.penalty(scan)
        parts = np.where(np.isnan(heights), -np.inf, heights).reshape(starts, SCAN, count)
        picks = parts.argmax(axis=1) + SCAN * np.arange(starts)[:, None]
        return Modes(self.likelihood, scan[:, picks.ravel(), 0], np.tile(self.units, starts))

    def take_better_modes(
        self, restarts: "Modes", prior: Prior, region: Prior, margin: float, exact: bool
    ) -> bool:
        """Optimise the restarts, change places with any that is higher by `margin`, and say whether one was.

        A restart gives up when it heads for the unit's own mode.
        """
        own, owners = self.posterior(prior), restarts.units
        mode = own.mode[:, owners]
        precision = (np.linalg.inv(own.relative.T).T / prior.sd / prior.sd[:, None])[..., owners]
        # However flat the posterior, points a whole region apart are not yet known to share a mode.
        bounded = precision + np.diag(region.sd[:, 0] ** -2)[..., None]
        which, tolerance = np.arange(len(owners)), min(ROUGH, margin**0.5)
        steps, reach = (MAX_STEPS, SAME_MODE) if exact else (ROUGH_STEPS, 2 * SAME_MODE)
        for _ in range(steps):
            found = restarts.posterior(prior, which)
            moving = found.distance > tolerance
            moving &= _separation(found.mode, mode[:, which], bounded[..., which]) > reach
            if not len(which := which[moving]):
                break
            restarts._step(prior, which, found.mode[:, moving], found.distance[moving], exact)

        lead = restarts.value - prior.penalty(restarts.position) - own.height[owners]
        distinct = _separation(restarts.posterior(prior).mode, mode, precision) > DISTINCT
        close = np.flatnonzero(distinct & (np.abs(lead) < SECOND_MODE))
        self.has_second_mode[:] = False
        if len(close):
            # Two points on one level ridge are one mode: two modes have a dip between them.
            between = (restarts.position[:, close] + self.position[:, owners[close]]) / 2
            height = self.likelihood(between[:, None], owners[close])[0] - prior.penalty(between)
            dips = height < own.height[owners[close]] + np.minimum(lead[close], 0) - ROUGH**2 / 2
            self.has_second_mode[owners[close[dips]]] = True
        lead = lead.reshape(-1, len(self.units))
        beaten = np.flatnonzero(lead.max(axis=0) > margin)
        winners = lead.argmax(axis=0)[beaten] * len(self.units) + beaten
        for mine, theirs in zip(self._state(), restarts._state(), strict=True):
            mine[..., beaten], theirs[..., winners] = theirs[..., winners], mine[..., beaten]
        return len(beaten) > 0

    def _state(self) -> tuple[NDArray[Any], ...]:
        quadratic = self.position, self.value, self.gradient, self.curvature
        return *quadratic, self._exact, self._at_kink, self._radius

    def _step(self, prior: Prior, which: Indices, target: Array, distance: Array, exact: bool) -> None:
        """Go towards the predicted mode, no further than the quadratic model has earned trust."""
        start = self.position[:, which]
        length = np.abs((target - start) / self.likelihood.spread).max(axis=0)
        share = self._radius[which] / np.maximum(length, self._radius[which])
        trial = start + share * (target - start)
        value, gradient, curvature = self.likelihood.derivatives(trial, self.units[which], exact)
        self.visited.append((self.units[which], trial, value))
        with np.errstate(invalid="ignore"):
            gain = value - prior.penalty(trial) - self.value[which] + prior.penalty(start)
        promised = distance**2 * share * (1 - share / 2)
        # A first exact curvature is worth a small loss of height.
        least = np.where(exact & ~self._exact[which], -ROUGH, 0.1 * promised - 1e-9)
        good: NDArray[np.bool_] = (gain > least) & np.isfinite(curvature).all(axis=(0, 1))
        if exact:
            self._mend_kinks(curvature, which, trial, share * length)
        moved = which[good]
        self.position[:, moved], self.value[moved] = trial[:, good], value[good]
        self.gradient[:, moved], self.curvature[..., moved] = gradient[:, good], curvature[..., good]
        self._exact[moved], self._at_kink[moved] = exact, False
        wider = np.clip(2 * share * length, self._radius[which], LONGEST_STEP)
        self._radius[which] = np.where(good, wider, share * length / 3)
        # At a kink no gradient is zero. Take the one, between the two sides', that makes this the mode.
        stuck = which[~good & (share * distance < KINK)]
        self.gradient[:, stuck] = (self.position[:, stuck] - prior.mean) / prior.sd**2
        self._at_kink[stuck] = True
        self._radius[stuck] = LONGEST_STEP / 2

    def _mend_kinks(self, curvature: Array, which: Indices, position: Array, length: Array) -> None:
        """Differences across a kink give a huge false curvature, so where one leaps, take it from nearby."""
        spread = self.likelihood.spread
        scale = np.sqrt(np.abs(self.curvature[..., which].diagonal().T) + spread**-2)
        leapt = (np.abs(curvature) > LEAP ** (1 + length) * scale * scale[:, None]).any(axis=(0, 1))
        if leapt.any():
            aside = ASIDE * spread * np.cos(np.arange(len(spread)))[:, None]  # along no axis or diagonal
            nearby = self.likelihood.derivatives(position[:, leapt] + aside, self.units[which[leapt]])
            curvature[..., leapt] = nearby[2]


def _separation(position: Array, mode: Array, precision: Array) -> Array:
    gap = position - mode
    return np.sqrt(np.abs(np.einsum("in,ijn,jn->n", gap, precision, gap)))  # type: ignore[no-any-return]


def invert(precision: Array) -> tuple[Array, Array]:
    """Invert (size, size, batch) symmetric matrices, and give half the log determinant of each inverse.

    Sweeping the whole batch is ten times as quick as LAPACK on matrices this small. The few that are too flat
    or not positive definite have their eigenvalues mended instead.
    """
    swept = precision.copy()
    pivots = np.empty(precision.shape[1:])
    with np.errstate(all="ignore"):
        for index in range(len(swept)):
            pivots[index] = swept[index, index]
            row = swept[index] / pivots[index]
            swept -= swept[index][:, None] * row
            swept[index] = swept[:, index] = row
            swept[index, index] = -1 / pivots[index]
        inverse, log_volume = -swept, -0.5 * np.log(pivots).sum(axis=0)
    doubtful = ~((pivots > 0).all(axis=0) & (np.trace(inverse) < 1 / FLATTEST))
    if doubtful.any():
        values, vectors = np.linalg.eigh(precision[..., doubtful].T)
        values = np.maximum(np.abs(values), FLATTEST)
        inverse[..., doubtful] = ((vectors / values[:, None]) @ vectors.mT).T
        log_volume[doubtful] = -0.5 * np.log(values).sum(axis=1)
    return inverse, log_volume

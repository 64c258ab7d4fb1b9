"""One model fitted to one cohort by hierarchical EM or maximum likelihood."""

from functools import cached_property

import numpy as np
import pandas as pd

from ..common.arrays import Array, Indices
from ..models import Model
from ..models.layout import Method
from ..models.parameters import Z95
from .cohort import Cohort
from .evidence import climb, integrate
from .hierarchy import FIRST_MEAN, FIRST_SD, fit_hierarchy, mean_information
from .intervals import skewed_interval
from .likelihood import Likelihood
from .model_fit import ModelFit
from .modes import ROUGH, ROUGH_STEPS, VAGUE, Modes, Prior
from .starts import group_starts

ML_STARTS = 8
ML_TOLERANCE = 1e-3  # in standard errors
SCANNED_UNITS, SCANNED_POINTS = 16, 512
# Another group mode is this many typical spreads from the first, and this much higher in log likelihood.
ELSEWHERE, HIGHER = 1.5, 1.0
# Within this many typical spreads EM's answer is the papers' own, and stands unless a unit gains this much.
ATYPICAL, HIGHER_EACH = 3.5, 1.5
MOST_CLIMBS, LEVEL = 40, 0.15


class PointFit(ModelFit):
    """Each unit has a mode, and a normal approximation around it.

    Attributes
    ----------
    log_evidence
        The Laplace approximation under the group prior, or for maximum likelihood minus half the BIC.
    """

    def __init__(self, cohort: Cohort, model: Model, method: Method) -> None:
        super().__init__(cohort, model, method)
        likelihood = self.likelihood
        start = _first_prior(likelihood).mean if method == "em" else likelihood.centre
        modes = Modes(likelihood, start.repeat(len(likelihood.units), axis=1), likelihood.units)
        self._visited: list[tuple[Indices, Array, Array]] = []
        if method == "em":
            modes, self.prior, converged = _best_hierarchy(modes)
        else:
            self.prior, converged = Prior(likelihood.centre, VAGUE * likelihood.spread), True
            region = Prior(likelihood.centre, 2 * likelihood.spread)
            modes.optimise(self.prior, ROUGH, exact=False, steps=ROUGH_STEPS)
            modes.optimise(self.prior, ML_TOLERANCE)
            restarts = modes.multistart(self.prior, region, ML_STARTS)
            modes.take_better_modes(restarts, self.prior, region, margin=1e-3, exact=True)
            self._visited = modes.visited + restarts.visited
            modes.optimise(self.prior, ML_TOLERANCE)
        self.posterior = modes.posterior(self.prior)
        # What still moves is crawling along a ridge, which matters only if there is height left to gain.
        self.converged = (self.posterior.distance < ROUGH / 2) & converged
        self.has_second_mode = modes.has_second_mode
        self.log_likelihood = self.posterior.height + self.prior.penalty(self.posterior.mode)
        self.log_evidence = (
            self.posterior.height + self.posterior.log_volume
            if method == "em"
            else self.log_likelihood - len(model.free) * np.log(likelihood.choices) / 2
        )

        self.position = self.posterior.mode

    def _intervals(self) -> tuple[Array, Array, Array]:
        lower, upper = self._hierarchical_interval() if self.method == "em" else self._own_interval()
        return lower, upper, self.posterior.relative.diagonal().T

    def _integrated(self) -> tuple[float, float]:
        if self.method != "em":
            return np.nan, np.nan
        estimates, variances = self.marginal_likelihood
        return estimates.sum(), np.sqrt(variances.sum())

    def _hierarchical_interval(self) -> tuple[Array, Array]:
        mode, relative = self.posterior.mode, self.posterior.relative
        # A mode follows the group mean as far as the data leave it free to, and shares that error.
        shared = np.einsum("ijn,jl,iln->in", relative, self.mean_covariance, relative)
        error = Z95 * np.sqrt(shared) * self.prior.sd
        below, above = skewed_interval(self.likelihood, self.prior, self.posterior)
        return mode - np.hypot(below.clip(0), error), mode + np.hypot(above.clip(0), error)

    def _own_interval(self) -> tuple[Array, Array]:
        error = Z95 * np.sqrt(self.posterior.relative.diagonal().T) * self.prior.sd
        lower, upper = self.posterior.mode - error, self.posterior.mode + error
        for units, position, value in self._visited:
            # These points are inside the profile-likelihood interval, which a curved ridge makes the wider.
            plausible = value > self.log_likelihood[units] - Z95**2 / 2
            np.minimum.at(lower.T, units[plausible], position.T[plausible])
            np.maximum.at(upper.T, units[plausible], position.T[plausible])
        return lower, upper

    def population(self) -> pd.DataFrame:
        """The group prior of an EM fit."""
        mean, sd = self.prior.mean[:, 0], self.prior.sd[:, 0]
        error = Z95 * sd * np.sqrt(self.mean_covariance.diagonal())
        median, lower, upper = (self.likelihood.natural(mean + side * error) for side in (0, -1, 1))
        names = {**self.cohort.level, "model": self.model.name, "parameter": list(self.model.free)}
        return pd.DataFrame(names).assign(median=median, lower=lower, upper=upper, link_mean=mean, link_sd=sd)

    @cached_property
    def marginal_likelihood(self) -> tuple[Array, Array]:
        """Each unit's log likelihood integrated over the group prior, and its Monte Carlo variance."""
        return integrate(self.likelihood, self.prior, self.posterior)

    @cached_property
    def mean_covariance(self) -> Array:
        """Of the group mean, in units of the group's SDs."""
        information = mean_information(self.posterior, (self.prior.sd / self.likelihood.spread)[:, 0])
        return np.linalg.inv(information * len(self.likelihood.units))


def _first_prior(likelihood: Likelihood) -> Prior:
    """The papers' own, except for a parameter on so large a scale that theirs would be far from vague."""
    large = np.abs(likelihood.centre) + 2 * likelihood.spread > FIRST_SD
    return Prior(
        np.where(large, likelihood.centre, FIRST_MEAN), FIRST_SD * np.where(large, likelihood.spread, 1)
    )


def _best_hierarchy(modes: Modes) -> tuple[Modes, Prior, bool]:
    """EM from the papers' start, unless another population is clearly likelier.

    EM's normal approximation fails far from the typical population, and can push it out of the better mode.
    The rivals therefore climb the integrated likelihood itself.
    """
    likelihood, units = modes.likelihood, modes.units
    prior, converged = fit_hierarchy(modes, _first_prior(likelihood))
    atypical = (np.abs(prior.mean - likelihood.centre) > ATYPICAL * likelihood.spread).any()
    starts = _elsewhere(likelihood, prior, HIGHER / len(units) if atypical else HIGHER_EACH)
    starts += [(modes.position, prior)] * int(atypical)
    if not starts:
        return modes, prior, converged
    candidates = [(modes, prior, converged)]
    candidates += [_climbed(Modes(likelihood, position.copy(), units), start) for position, start in starts]
    heights = [_height(found, own) for found, own, _ in candidates]
    heights[0] += HIGHER
    if not (best := int(np.argmax(heights))):
        return candidates[0]
    modes, prior, converged = candidates[best]
    return *_to_limits(modes, prior, heights[best]), converged


def _height(modes: Modes, prior: Prior) -> float:
    return float(integrate(modes.likelihood, prior, modes.posterior(prior))[0].sum())


def _to_limits(modes: Modes, prior: Prior, height: float) -> tuple[Modes, Prior]:
    """A rate that is best at zero gains less with each climb, so try it much further out at once."""
    likelihood = modes.likelihood
    scores = (prior.mean - likelihood.centre) / likelihood.spread
    for alone in np.eye(len(scores))[np.abs(scores[:, 0]) > ATYPICAL]:
        shift = alone[:, None] * scores * likelihood.spread
        moved, further = (
            Modes(likelihood, modes.position + shift, modes.units),
            Prior(prior.mean + shift, prior.sd),
        )
        moved.optimise(further, ML_TOLERANCE)
        if (reached := _height(moved, further)) > height:
            modes, prior, height = moved, further, reached
    return modes, prior


def _elsewhere(likelihood: Likelihood, prior: Prior, gain: float) -> list[tuple[Array, Prior]]:
    """Any distant group mode where a unit gains this much, with their best points. A few are tried first."""
    units = likelihood.units
    for some, count in (
        (units[:: -(-len(units) // SCANNED_UNITS)], SCANNED_POINTS),
        (units, 8 * SCANNED_POINTS),
    ):
        starts = group_starts(likelihood, some, count, (prior.mean, prior.sd))
        best = starts.heights.argmax()
        other = Prior(starts.means[best, :, None], starts.sds[best, :, None])
        far = np.abs(other.mean - prior.mean) > ELSEWHERE * np.maximum(likelihood.spread, prior.sd)
        if not far.any() or starts.heights[best] - starts.heights[-1] < gain * len(some):
            return []
    return [(starts.best_points, other)]


def _climbed(modes: Modes, prior: Prior) -> tuple[Modes, Prior, bool]:
    # A climb reaches only a few SDs, so one that began with none would crawl.
    gain, prior = np.inf, Prior(prior.mean, np.maximum(prior.sd, modes.likelihood.spread))
    for climbs in range(MOST_CLIMBS + 1):
        modes.optimise(prior, ROUGH, exact=False, steps=ROUGH_STEPS)
        posterior = modes.optimise(prior, ML_TOLERANCE)
        if gain < LEVEL or climbs == MOST_CLIMBS:
            break
        prior, gain = climb(modes.likelihood, prior, posterior)
    return modes, prior, gain < LEVEL

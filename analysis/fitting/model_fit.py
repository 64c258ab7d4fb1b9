"""One model fitted to one cohort. Only the fit is done at once; all else is computed when asked for."""

from functools import cached_property

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.tables.cells import names_of
from ..common.arrays import Array, Indices
from ..models import Model
from ..models.binding import Binding
from ..models.layout import Method
from ..models.parameters import Z95
from ..models.validation import validated
from .cohort import Cohort
from .evidence import integrate
from .hierarchy import FIRST_MEAN, fit_hierarchy, mean_information
from .intervals import skewed_interval
from .likelihood import Likelihood
from .modes import ROUGH, ROUGH_STEPS, VAGUE, Modes, Prior

ML_STARTS = 8
ML_TOLERANCE = 1e-3  # in standard errors
# Data constrain a parameter if they remove this share of the prior's variance, and leave an SD below this
# many typical spreads.
LEAST_REMOVED, WIDEST_SD = 0.1, 2.0
MOST_LABELS = 8  # for columns of each label's probability


class ModelFit:
    """Arrays have one entry for each unit of the cohort, on their last axis.

    Attributes
    ----------
    log_evidence
        The Laplace approximation under the group prior, or for maximum likelihood minus half the BIC.
    converged
        False for everyone if the group prior did not converge.
    """

    def __init__(self, cohort: Cohort, model: Model, method: Method) -> None:
        self.cohort, self.model, self.method = cohort, model, method
        data = cohort.sequences(model)
        self.notes = data.options.notes
        self.likelihood = likelihood = Likelihood(validated(Binding(model, data)))
        start = np.full_like(likelihood.centre, FIRST_MEAN) if method == "em" else likelihood.centre
        modes = Modes(likelihood, start.repeat(len(likelihood.units), axis=1), likelihood.units)
        if np.isinf(modes.value).any():
            raise InputError(
                f"the model {model.name} gives {names_of(cohort.labels[np.isinf(modes.value)])} no finite "
                "likelihood; look for an empty cell in a column that it reads, a division by zero or log(0)"
            )
        self._visited: list[tuple[Indices, Array, Array]] = []
        if method == "em":
            self.prior, converged = fit_hierarchy(modes)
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
        self.log_evidence: Array = (
            self.posterior.height + self.posterior.log_volume
            if method == "em"
            else self.log_likelihood - len(model.free) * np.log(likelihood.choices) / 2
        )

    @property
    def estimates(self) -> Array:
        """(parameters, units), in natural units."""
        return self.likelihood.natural(self.posterior.mode)

    def parameters(self) -> pd.DataFrame:
        size, count = self.posterior.mode.shape
        relative = self.posterior.relative
        lower, upper = self._hierarchical_interval() if self.method == "em" else self._own_interval()
        narrow = upper - lower < 2 * Z95 * WIDEST_SD * self.likelihood.spread
        constrained = (relative.diagonal().T < 1 - LEAST_REMOVED) & narrow
        columns = {
            "estimate": self.estimates,
            "lower": self.likelihood.natural(lower),
            "upper": self.likelihood.natural(upper),
            "constrained": constrained & ~self.cohort.never_varies,
            "second_mode": self.has_second_mode,
            "converged": self.converged,
        }
        table = self.cohort.labels.take(np.arange(count).repeat(size)).reset_index(drop=True)
        return table.assign(
            model=self.model.name,
            parameter=list(self.model.free) * count,
            **{name: np.broadcast_to(column, (size, count)).T.ravel() for name, column in columns.items()},
        )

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

    @property
    def integrated_bic(self) -> tuple[float, float]:
        """Integrated BIC and its Monte Carlo standard error. It needs a group prior."""
        if self.method != "em":
            return np.nan, np.nan
        estimates, variances = self.marginal_likelihood
        penalty = len(self.model.free) * np.log(self.likelihood.choices.sum())
        return penalty - 2 * estimates.sum(), 2 * np.sqrt(variances.sum())

    @cached_property
    def trial_values(self) -> pd.DataFrame:
        """At the estimates, indexed by position in the whole trial table."""
        values, probabilities = self.likelihood.trial_values(self.posterior.mode)
        options = self.likelihood.data.options
        for number, label in enumerate(options.labels if len(options.labels) <= MOST_LABELS else []):
            codes = options.code_of(number)
            values[f"p_{label}"] = np.where(codes >= 0, probabilities[codes, np.arange(len(codes))], np.nan)
        return pd.DataFrame(values, index=self.cohort.rows)

    @property
    def r2(self) -> float:
        """The square of the median, over units, of each one's median choice probability."""
        return float(
            self.trial_values["choice_probability"].groupby(self.cohort.units).median().median() ** 2
        )

    @cached_property
    def mean_covariance(self) -> Array:
        """Of the group mean, in units of the group's SDs."""
        information = mean_information(self.posterior, (self.prior.sd / self.likelihood.spread)[:, 0])
        return np.linalg.inv(information * len(self.likelihood.units))

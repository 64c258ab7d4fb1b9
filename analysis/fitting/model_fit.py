"""One model fitted to one cohort, by any method. All but the fit is computed when it is asked for."""

from functools import cached_property

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.tables.cells import names_of
from ..common.arrays import Array, Mask
from ..models import Model, Timed
from ..models.binding import Binding
from ..models.layout import Method
from ..models.parameters import Z95
from ..models.validation import validated
from .cohort import Cohort
from .likelihood import Likelihood

# Data constrain a parameter if they remove this share of the prior's variance, and leave an SD below this
# many typical spreads.
LEAST_REMOVED, WIDEST_SD = 0.1, 2.0
MOST_LABELS = 8  # for columns of each label's probability


class ModelFit:
    """Arrays have one entry for each unit of the cohort, on their last axis.

    Attributes
    ----------
    position
        The estimates in link space.
    converged
        False for everyone if the group prior did not converge.
    """

    position: Array
    log_likelihood: Array
    log_evidence: Array
    converged: Mask
    has_second_mode: Mask

    def __init__(self, cohort: Cohort, model: Model, method: Method) -> None:
        self.cohort, self.model, self.method = cohort, model, method
        data = cohort.sequences(model)
        self.likelihood = likelihood = Likelihood(validated(Binding(model, data)))
        typical = likelihood(
            likelihood.centre[..., None].repeat(len(likelihood.units), axis=2), likelihood.units
        )
        self.notes = likelihood.notes
        if (broken := ~np.isfinite(typical[0])).any():
            raise InputError(
                f"the model {model.name} gives {names_of(cohort.labels[broken])} no finite "
                "likelihood; look for an empty cell in a column that it reads, a division by zero or log(0)"
            )

    def population(self) -> pd.DataFrame:
        raise NotImplementedError

    def _intervals(self) -> tuple[Array, Array, Array]:
        """The ends of the 95% intervals in link space, and the share of the prior's variance that is left."""
        raise NotImplementedError

    def _integrated(self) -> tuple[float, float]:
        """The log likelihood integrated over the fitted population, and its Monte Carlo error."""
        raise NotImplementedError

    @property
    def uninformative(self) -> Mask:
        """Who always gave the same answer, if the model explains nothing else, such as times or ratings."""
        ways = list(self.likelihood.binding.ways.items())
        only_that = [name for name, _ in ways] == [self.cohort.protocol.answer_column]
        return self.cohort.never_varies & (only_that and not isinstance(ways[0][1], Timed))

    @cached_property
    def integrated_bic(self) -> tuple[float, float]:
        """With its Monte Carlo error. It needs a population."""
        value, error = self._integrated()
        return len(self.model.free) * np.log(self.likelihood.choices.sum()) - 2 * value, 2 * error

    def parameters(self) -> pd.DataFrame:
        size, count = self.position.shape
        lower, upper, left = self._intervals()
        narrow = upper - lower < 2 * Z95 * WIDEST_SD * self.likelihood.spread
        constrained = (left < 1 - LEAST_REMOVED) & narrow
        columns = {
            "estimate": self.estimates,
            "lower": self.likelihood.natural(lower),
            "upper": self.likelihood.natural(upper),
            "constrained": constrained & ~self.uninformative,
            "second_mode": self.has_second_mode,
            "converged": self.converged,
        }
        table = self.cohort.labels.take(np.arange(count).repeat(size)).reset_index(drop=True)
        return table.assign(
            model=self.model.name,
            parameter=list(self.model.free) * count,
            **{name: np.broadcast_to(column, (size, count)).T.ravel() for name, column in columns.items()},
        )

    @property
    def estimates(self) -> Array:
        """(parameters, units), in natural units."""
        return self.likelihood.natural(self.position)

    @cached_property
    def trial_values(self) -> pd.DataFrame:
        """At the estimates, indexed by position in the whole trial table."""
        values, probabilities = self.likelihood.trial_values(self.position)
        if not len(probabilities):
            return pd.DataFrame(values, index=self.cohort.rows)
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

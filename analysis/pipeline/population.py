"""Differences between a model's parameters in the population, from the hierarchical fit itself.

The fit pulls everyone's estimate of each parameter towards that parameter's own group mean. A chance gap
between two means is thereby copied into every person, and tests on the estimates take it for consistent.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..fitting import Fit
from ..fitting.point_fit import PointFit
from ..statistics.mixed.result import wald_table
from .steps import Pipeline

CAPTION = (
    "This is the test to report for everyone who was fitted. The paper's tests, below, treat each person's "
    "estimates as independent measurements. The fit pulls them towards shared means, so those tests find "
    "differences between learning rates far too easily."
)


def contrasts(
    pipeline: Pipeline, fit: Fit | None, model: str, wanted: Mapping[str, Mapping[str, float]]
) -> None:
    title = "Learning rates in the population"
    own = None if fit is None else next(one for one in fit.fits[0] if one.model.name == model)
    if not isinstance(own, PointFit) or own.method != "em":
        pipeline.result.leave_out(title, "it needs a hierarchical fit")
        return
    pipeline.result.table("population_contrasts", title, CAPTION).add(mean_contrasts, own, wanted)


def mean_contrasts(fit: PointFit, wanted: Mapping[str, Mapping[str, float]]) -> pd.DataFrame:
    """Test weighted sums of a hierarchical fit's group means, each given as its parameters' weights."""
    weights = np.array([[contrast.get(name, 0.0) for name in fit.model.free] for contrast in wanted.values()])
    scaled = weights * fit.prior.sd[:, 0]
    se = np.sqrt((scaled @ fit.mean_covariance * scaled).sum(axis=1))
    table = wald_table(list(wanted), weights @ fit.prior.mean[:, 0], se, len(fit.cohort.labels) - 1.0)
    return table.reset_index().assign(method="Wald test of the hierarchical model's group means, in logits")

"""The test of group means, against a standard error that is known."""

import numpy as np
import pytest
from scipy.special import expit

from sociolab.analysis import fit, simulate
from sociolab.analysis.pipeline.population import mean_contrasts


def test_a_contrasts_standard_error_is_its_spread_over_samples():
    """Eighty samples of 30 people from one population."""
    random, size, found = np.random.default_rng(0), 30, []
    rates = {
        f"alpha_{name}": expit(random.normal(-1.5, 0.8, 80 * size)) for name in ("self", "other", "noone")
    }
    trials = simulate("prosocial", "3a1b", 80 * size, parameters=rates).trials
    for _, sample in trials.groupby(np.arange(len(trials)) // (size * 144)):
        ((own,),) = fit(sample, "prosocial", "3a1b", method="em", progress=False).fits
        wanted = {other: {"alpha_self": 1, other: -1} for other in ("alpha_other", "alpha_noone")}
        found += mean_contrasts(own, wanted)["statistic"].tolist()
    assert np.std(found) == pytest.approx(1, abs=0.17)

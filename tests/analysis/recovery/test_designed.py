"""Power for effects of groups, traits and drugs."""

import numpy as np
import pytest
from scipy import stats

from sociolab.analysis import recover
from sociolab.protocols.errors import InputError

HERE = {"only": "power", "workers": 1, "progress": False}


def test_power_on_the_true_values_is_a_paired_t_tests():
    result = recover(
        "ultimatum",
        "fehr-schmidt",
        effects={"envy:drug": 0.5},
        sizes=[16],
        repeats=6,
        method="em",
        reliability=0.7,
        **HERE,
    )
    row, limit = result.power.iloc[0], stats.t.isf(0.025, 15)
    assert row.power_if_exact == pytest.approx(stats.nct.sf(limit, 15, 0.5 / np.sqrt(2 * 0.3 / 16)), abs=0.15)
    assert 0.15 < row.power <= row.power_if_exact and row.false_positives < 0.12


def test_the_posterior_is_the_default_and_finds_a_large_interaction():
    result = recover(
        "ultimatum", "fehr-schmidt", effects={"envy:group:trait": 3}, sizes=[20], repeats=1, **HERE
    )
    assert result.plan.method == "bayes" and len(result.fits) == 40
    assert result.power["power"][0] > 0.9 and result.power["false_positives"][0] <= 0.15


@pytest.mark.parametrize(
    ("name", "message"), [("envy:dose", "any of group, trait, drug"), ("alpha:drug", "has no 'alpha'")]
)
def test_an_unknown_factor_or_parameter_is_named(name, message):
    with pytest.raises(InputError, match=message):
        recover("ultimatum", "fehr-schmidt", effects={name: 0.5}, **HERE)

"""Batched likelihoods and their derivatives, against loops over plain floats."""

from functools import partial

import baseline_prosocial
import baseline_self_other
import numpy as np
import pandas as pd
import pytest
from baseline import hessian
from scipy.optimize import approx_fprime

from sociolab.analysis import Model, Real, fit, simulate
from sociolab.analysis.paradigms.prosocial.models import MODELS, DeltaRule

RANDOM = np.random.default_rng(0)


class Linear(Model):
    parameters = {"bias": Real(), "drift": Real()}

    def choose(self, state, p, trial):
        return [
            option * p.bias + p.drift * np.sin(option * trial["trial"]) for option in range(trial.options)
        ]


@pytest.fixture(scope="module")
def four_options():
    trials = simulate("self-other-4", subjects=3, seed=1).trials
    return trials.drop(trials.sample(30, random_state=0).index)


@pytest.fixture(scope="module")
def case(request, played, four_options, likelihood_of):
    name = request.param
    plain, trials, protocol = (
        (baseline_prosocial, played, "prosocial")
        if name in baseline_prosocial.PLACES
        else (baseline_self_other, four_options, "self-other-4")
    )
    costs = [partial(plain.surprise, person=person, model=name) for person in plain.people_in(trials)]
    likelihood = likelihood_of(trials, name, protocol)
    position = likelihood.centre + np.random.default_rng(1).normal(size=(len(likelihood.centre), len(costs)))
    return likelihood, costs, position


@pytest.mark.parametrize("case", [*baseline_prosocial.PLACES, *baseline_self_other.PLACES], indirect=True)
def test_the_likelihood_and_its_derivatives_match_a_plain_loop(case):
    likelihood, costs, position = case
    value, gradient, curvature = likelihood.derivatives(position, likelihood.units)
    rough_value, rough_gradient, _ = likelihood.derivatives(position, likelihood.units, exact=False)
    assert value == pytest.approx([-cost(point) for cost, point in zip(costs, position.T, strict=True)])
    assert likelihood(position[:, None], likelihood.units)[0] == pytest.approx(value, rel=1e-12)
    assert rough_value == pytest.approx(value, rel=1e-12)
    assert rough_gradient == pytest.approx(gradient, rel=1e-3, abs=0.02)
    for unit, (cost, point) in enumerate(zip(costs[:3], position.T, strict=False)):
        assert gradient[:, unit] == pytest.approx(-approx_fprime(point, cost), rel=1e-4, abs=1e-3)
        assert curvature[..., unit] == pytest.approx(hessian(cost, point, 1e-4), rel=2e-3, abs=0.01)


@pytest.mark.parametrize("protocol", ["prosocial", "self-other-4", "observational"])
def test_fishers_information_is_the_hessian_where_the_odds_are_linear(protocol, likelihood_of):
    likelihood = likelihood_of(simulate(protocol, subjects=2).trials.iloc[5:], Linear, protocol)
    position = np.array([[0.3, -1.0], [0.5, 1.2]])
    exact, rough = (likelihood.derivatives(position, likelihood.units, exact) for exact in (True, False))
    for ours, theirs in zip(rough, exact, strict=True):
        assert ours == pytest.approx(theirs, rel=2e-3, abs=0.01)


@pytest.mark.parametrize("batch", [7, 100])
def test_the_size_of_a_batch_changes_nothing(played, likelihood_of, batch):
    model = DeltaRule("small", MODELS[2].parameters)
    model.batch = batch
    small, whole = likelihood_of(played, model), likelihood_of(played, MODELS[2])
    units, points = np.array([3, 0, 3]), RANDOM.normal(size=(4, 9, 3))
    assert small(points, units) == pytest.approx(whole(points, units), rel=1e-12)
    for exact in (True, False):
        both = (likelihood.derivatives(points[:, 0], units, exact) for likelihood in (small, whole))
        for ours, theirs in zip(*both, strict=True):
            assert ours == pytest.approx(theirs, rel=1e-4, abs=1e-4)


def test_a_worked_example_in_which_a_miss_adds_no_likelihood_and_no_update(likelihood_of):
    trials = pd.DataFrame({"choice": ["a", None, "a", "b"], "outcome": [1, None, 0, 1]}).assign(
        participant_id="1", block=1, trial=[1, 2, 3, 4], recipient="self"
    )
    point = np.array([[0.0], [np.log(0.24)]])  # a learning rate of 0.5 and a temperature of 0.25
    values, _ = likelihood_of(trials, "1a1b").trial_values(point)
    chances = [0.5, np.nan, 1 / (1 + np.exp(-1)), 1 / (1 + np.exp(-0.5))]
    assert values["choice_probability"] == pytest.approx(chances, nan_ok=True)
    assert values["prediction_error"] == pytest.approx([0.5, np.nan, -0.75, 0.5], nan_ok=True)


def test_misses_the_order_of_rows_and_the_options_names_change_no_estimate(played, simplest):
    other = played.dropna(subset="choice").sample(frac=1, random_state=0)
    other["choice"] = other.choice.map({"high": "z", "low": "a"}) + other.block.astype(str)
    estimates = fit(other, "prosocial", "1a1b", method="em").parameters.sort_values(
        ["participant_id", "parameter"]
    )
    assert estimates.estimate.to_numpy() == pytest.approx(simplest.parameters.estimate.to_numpy(), rel=2e-3)
    assert simplest.evidence.choices.sum() == played.choice.notna().sum() < len(played)


@pytest.mark.parametrize("case", ["3a1b", "2q-4a2b"], indirect=True)
def test_extreme_parameters_keep_the_likelihood_finite(case):
    likelihood, costs, position = case
    points = np.random.default_rng(0).choice([-900.0, -30, 30, 900], (len(position), 20, len(costs)))
    values = likelihood(points, likelihood.units)
    assert np.isfinite(values).all() and (values <= 0).all()


OTHER_LAYOUTS = [("self-other-2", "2q-2a2b"), ("observational", "imitation-cf"), ("ultimatum", "norm-rw")]


@pytest.mark.parametrize(("protocol", "name"), OTHER_LAYOUTS)
def test_the_hessian_matches_differences_of_the_likelihood_itself(protocol, name, likelihood_of):
    likelihood = likelihood_of(simulate(protocol, subjects=1).trials, name, protocol)
    point, unit = likelihood.centre[:, 0] + 0.3, np.array([0])
    expected = hessian(lambda at: -likelihood(np.array(at)[:, None, None], unit)[0, 0], point, 1e-4)
    assert likelihood.derivatives(point[:, None], unit)[2][..., 0] == pytest.approx(expected, 2e-3, 0.01)


@pytest.mark.parametrize("protocol", ["prosocial", "self-other-4", "observational"])
def test_single_precision_holds_where_its_exponentials_would_overflow(protocol, likelihood_of):
    likelihood = likelihood_of(simulate(protocol, subjects=1).trials, Linear, protocol)
    points = np.random.default_rng(0).normal(size=(2, 200, 1)) * np.geomspace(0.1, 1e4, 200)[:, None]
    exact = likelihood(points, np.array([0]))
    assert exact.min() < -100 * likelihood.choices[0]
    assert likelihood(points, np.array([0]), np.float32) == pytest.approx(exact, rel=1e-6, abs=1e-5)

"""Hierarchical EM and maximum likelihood: where they end, their intervals and their flags."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from baseline import fit_baseline, hessian
from baseline_prosocial import people_in, surprise
from scipy.optimize import minimize

from sociolab.analysis import Model, Positive, Rate, Real, fit, simulate
from sociolab.analysis.fitting import hierarchy
from sociolab.analysis.fitting.selection import select
from sociolab.analysis.paradigms.prosocial.models import MODELS, DeltaRule
from sociolab.protocols.errors import InputError

ONE_RATE = partial(surprise, model="1a1b")


def test_em_ends_where_the_per_person_scipy_method_does(played, simplest):
    oracle, ((ours,),) = fit_baseline(ONE_RATE, people_in(played), 2, tolerance=1e-4), simplest.fits
    assert oracle.converged and ours.converged.all()
    assert ours.prior.mean[:, 0] == pytest.approx(oracle.mean, abs=3e-3)
    assert ours.prior.sd[:, 0] ** 2 == pytest.approx(oracle.variance, abs=3e-3)
    assert pytest.approx(oracle.modes, abs=3e-3) == ours.posterior.mode.T
    assert ours.log_evidence == pytest.approx(oracle.log_evidence, abs=5e-3)


@pytest.mark.parametrize("model", ["3a1b", "3a3b"])
def test_it_stops_only_when_the_group_parameters_have_converged(played, model):
    """A further iteration of the independent method moves nothing, even where a variance tends to zero."""
    ((ours,),) = fit(played, "prosocial", model, method="em").fits
    mean, sd = ours.prior.mean[:, 0], ours.prior.sd[:, 0]
    start = ours.posterior.mode.T, mean, sd**2
    again = fit_baseline(partial(surprise, model=model), people_in(played), len(mean), 0, 1, start)
    assert ours.converged.all()
    assert again.mean == pytest.approx(mean, abs=1e-3)
    assert np.sqrt(again.variance) == pytest.approx(sd, abs=1e-3)


def test_each_covariance_is_the_inverse_of_the_true_hessian(played, simplest):
    ((ours,),) = simplest.fits
    sd = ours.prior.sd[:, 0]
    for unit, person in enumerate(people_in(played)):
        bend = hessian(partial(ONE_RATE, person=person), ours.posterior.mode[:, unit]) + np.diag(sd**-2)
        covariance = ours.posterior.relative[..., unit] * np.outer(sd, sd)
        assert covariance == pytest.approx(np.linalg.inv(bend), rel=0.02, abs=1e-4)


def test_maximum_likelihood_is_as_high_as_scipy_from_several_starts(played):
    result = fit(played, "prosocial", "1a1b", method="ml")
    for person, row in zip(people_in(played), result.evidence.itertuples(), strict=True):
        best = min(minimize(ONE_RATE, start, (person,)).fun for start in ([0, 0], [-3, -3], [2, -2]))
        assert row.log_likelihood == pytest.approx(-best, abs=0.01)
        assert -2 * row.log_evidence == pytest.approx(2 * best + 2 * np.log(row.choices), abs=0.02)
    assert result.population.empty and result.comparison().bic_int.isna().all()


@pytest.mark.parametrize(("model", "method"), [("3a1b", "em"), ("1a1b", "ml")])
def test_intervals_hold_the_truth_about_95_times_in_100(model, method):
    cohort = simulate("prosocial", model, subjects=300, seed=5)
    both = fit(cohort.trials, "prosocial", model, method=method).parameters.merge(cohort.parameters)
    inside = both.value.between(both.lower, both.upper).groupby(both.parameter).mean()
    assert inside.between(0.91, 0.985).all(), inside


@pytest.mark.parametrize("method", ["em", "ml"])
def test_a_model_in_points_rather_than_shares_fits_as_well(played, method):
    class Scaled(DeltaRule):
        parameters = {"alpha": Rate(), "beta": Positive()}
        scale = 1

        def choose(self, values, p, trial):
            return self.scale * p.beta * values

    large = Scaled("large")
    large.scale = 1_000
    evidence = fit(played, "prosocial", [Scaled, large], method=method).selection().log_evidence
    assert evidence[1] == pytest.approx(evidence[0], abs=0.05)


def test_a_temperature_has_no_cap():
    trials = simulate("prosocial", "1a1b", 10, parameters={"alpha": 0.3, "temperature": 0.02}).trials
    assert (
        fit(trials, "prosocial", "1a1b", method="em").population.set_index("parameter")["median"].temperature
        < 1 / 30
    )


def test_a_variance_that_tends_to_zero_converges():
    trials = simulate("prosocial", "1a1b", 20, parameters={"alpha": 0.3, "temperature": 0.2}).trials
    result = fit(trials, "prosocial", method="em")
    assert result.selection().converged.all() and result.population.link_sd.min() < 0.01
    assert np.isfinite(result.parameters[["estimate", "lower", "upper"]]).all(axis=None)
    assert (result.parameters.upper > 1.01 * result.parameters.lower).all()


@pytest.mark.parametrize("place", [0.0, 5e-5, 0.3])
def test_a_kink_at_the_mode_does_not_narrow_the_interval(played, place):
    class Kinked(Model):
        parameters = {"x": Real()}

        def choose(self, state, p, trial):
            gap = p.x - place
            cost = 0.05 * np.abs(gap) + 0.1 * gap**2
            return trial["chose_low"] * cost, (1 - trial["chose_low"]) * cost

    result = fit(played.head(144).assign(chose_low=lambda t: 1 * (t.choice == "low")), "prosocial", Kinked)
    row, curvature = result.parameters.iloc[0], result.evidence.choices[0] * 0.2 / 2
    assert row.converged and row.estimate == pytest.approx(place, abs=0.01)
    assert row.upper - row.lower == pytest.approx(2 * 1.96 / np.sqrt(curvature), rel=0.05)


def test_a_fit_that_has_not_converged_says_so(played, monkeypatch):
    monkeypatch.setattr(hierarchy, "MAX_ITERATIONS", 1)
    result = fit(played, "prosocial", "3a1b", method="em")
    assert not result.parameters.converged.any() and not result.comparison().converged.any()
    assert "Warning: 3a1b did not converge." in result.summary()


@pytest.mark.parametrize("method", ["em", "ml"])
def test_parameters_that_the_data_do_not_constrain_are_flagged(played, method):
    idle = DeltaRule("idle", {**MODELS[0].parameters, "unused": Positive()})
    stuck = played.assign(choice=played.choice.mask(played.participant_id == "sub-002", "high"))
    result = fit(stuck.fillna({"outcome": 0}), "prosocial", idle, method=method)
    flags = result.parameters.pivot(index="participant_id", columns="parameter", values="constrained")
    assert not flags.unused.any() and not flags.loc["sub-002"].any()
    assert flags.temperature.sum() >= 9 and result.parameters.converged.all()
    assert np.isfinite(result.parameters.estimate).all()
    assert "do not constrain unused for anyone" in result.summary()
    assert "constrain no parameter: sub-002." in result.summary()


def test_a_second_mode_is_flagged(played):
    class Mirrored(DeltaRule):
        parameters = {"alpha": Rate(), "root": Real()}

        def choose(self, values, p, trial):
            return values * (p.root**2 + 0.001 * p.root)

    assert fit(played, "prosocial", Mirrored, method="ml").parameters.second_mode.mean() > 0.8


def test_sessions_are_fitted_apart_or_together_and_a_person_counts_once(played):
    twice = pd.concat([played.assign(session="1"), played.assign(session="2")], ignore_index=True)
    apart, together = (
        fit(twice, "prosocial", MODELS[:2], sessions=how, method="em") for how in ("apart", "together")
    )
    assert len(apart.evidence) == 2 * len(together.evidence) == 48
    assert "session" in apart.parameters and "session" not in together.parameters
    summed = apart.evidence.pivot_table("log_evidence", "participant_id", "model", "sum")
    assert apart.selection().xp.to_numpy() == pytest.approx(select(summed.to_numpy()).xp)


def test_a_few_people_are_fitted_alone_and_one_who_never_answered_is_named(played):
    few = played[played.participant_id <= "sub-004"]
    few = few.assign(choice=few.choice.mask(few.participant_id == "sub-002"))
    result = fit(few, "prosocial", "1a1b")
    assert result.method == "ml" and len(result.evidence) == 3
    assert "no answered trial: sub-002" in result.summary()
    with pytest.raises(InputError, match="at least 5 participants"):
        fit(few, "prosocial", "1a1b", method="em")

"""Response times, against another series for the density, numerical integrals and step-by-step walks."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from scipy.special import expit

from sociolab.analysis import fit, recover, simulate
from sociolab.analysis.models import Model, Positive, Real, Timed, diffusion, find_models, with_times
from sociolab.analysis.models.timed import GAIN, STRAY, URGENCY
from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.errors import InputError


def images(time, boundary, drift):
    """At the upper boundary, in seconds: Feller's sum over 201 images of the start."""
    places = boundary * (0.5 + 2 * np.arange(-100, 101))
    series = (places * np.exp(-(places**2) / (2 * time))).sum() / np.sqrt(2 * np.pi * time**3)
    return series * np.exp(drift * boundary / 2 - drift**2 * time / 2)


def walk(drifts, lower, upper, count=20_000, step=2e-3, steps=2500):
    """Each walker's first accumulator to cross, whether upwards, and when. Crossings within a step count."""
    random, place = np.random.default_rng(0), np.zeros((count, len(drifts)))
    found, walking = np.full((count, 3), np.nan), np.arange(count)
    for number in range(steps):
        after = place + np.multiply(drifts, step) + np.sqrt(step) * random.standard_normal(place.shape)
        needed = step * random.standard_exponential(place.shape) / 2
        up, down = ((edge - place) * (edge - after) < needed for edge in (upper, lower))
        ended = (up | down).any(axis=1)
        ends = (
            (up | down)[ended].argmax(axis=1),
            up[ended].any(axis=1),
            np.full(ended.sum(), (number + 0.5) * step),
        )
        found[walking[ended]] = np.transpose(ends)
        place, walking = after[~ended], walking[~ended]
    return found.T


class Fixed(Model):
    """The same log odds on every trial."""

    parameters = {"lead": Real()}

    def choose(self, state, p, trial):
        return [p.lead * weight for weight in (1, 0, -1, 0.5)[: trial.options]]


def densities(likelihood_of, protocol, choices, times, values, **columns):
    """Of single answers, as the fit computes them."""
    table = pd.DataFrame(
        {"choice": np.repeat(choices, len(times)), "response_time": np.tile(times, len(choices))}
    )
    likelihood = likelihood_of(
        table.assign(participant_id="a", block=1, **columns), with_times(Fixed), protocol
    )
    point = np.array([[values[0]], [np.log(values[1])], [np.log(values[2])]])
    return np.exp(-likelihood.surprises(point, likelihood.units)).reshape(len(choices), -1)


@pytest.mark.parametrize("boundary", [0.5, 1.7, 4])
@pytest.mark.parametrize("drift", [-6, -0.8, 0, 2.5])
def test_the_density_matches_the_sum_over_images(boundary, drift):
    times = boundary**2 * np.geomspace(0.008, 3, 60)
    expected = np.array([images(time, boundary, drift) for time in times])
    found = diffusion.density(times / boundary**2, np.full(60, drift * boundary)) / boundary**2
    assert found == pytest.approx(expected, rel=1e-8, abs=1e-18)


@pytest.mark.parametrize("drift", [0.0, 0.7, -4.0, 15.0, 60.0])
def test_survival_is_the_integral_of_the_density(drift):
    times = np.array([0.002, 0.01, 0.0599, 0.0601, 0.2, 1.5])
    both = [
        integrate.quad(lambda t: images(t, 1, drift) + images(t, 1, -drift), 0, end, points=[end / 20])[0]
        for end in times
    ]
    for precision, tolerance in ((np.float64, 1e-7), (np.float32, 1e-5)):
        found = diffusion.survival(times.astype(precision), np.full(6, drift, precision))
        assert found.dtype == precision and found == pytest.approx(1 - np.array(both), abs=tolerance)
    uniforms = np.array([1e-6, 0.01, 0.5, 0.99, 0.99999])
    assert diffusion.survival(diffusion.draw(np.array(drift, float), uniforms), drift) == pytest.approx(
        uniforms, abs=2e-4
    )


@pytest.mark.parametrize("drift", [-5, -0.5, 0.3, 4, 40])
def test_an_accumulator_has_walds_distribution(drift):
    times, wald = np.geomspace(0.005, 20, 40), stats.invgauss(1 / abs(drift))
    ever, drifts = np.exp(2 * min(drift, 0)), np.full(40, float(drift))
    assert diffusion.wald_density(times, drifts) == pytest.approx(ever * wald.pdf(times), rel=1e-9, abs=1e-18)
    assert diffusion.wald_survival(times, drifts) == pytest.approx(1 - ever * wald.cdf(times), abs=1e-10)
    single = diffusion.wald_survival(times.astype(np.float32), drifts.astype(np.float32))
    assert single == pytest.approx(1 - ever * wald.cdf(times), abs=1e-5)


@pytest.mark.parametrize(("protocol", "labels"), [("prosocial", "ab"), ("self-other-4", "abcd")])
def test_the_likelihood_is_that_of_a_step_by_step_walk(likelihood_of, protocol, labels):
    lead, boundary, nondecision, deadline = 0.9, 1.6, 0.3, 1.4
    if len(labels) == 2:
        _, upper, times = walk([lead / boundary], -boundary / 2, boundary / 2, steps=550)
        choices = 1 - upper
    else:
        odds = lead * np.array([1, 0, -1, 0.5])
        choices, _, times = walk(
            (URGENCY + GAIN * (odds - odds.mean())) / boundary, -1e3, boundary, steps=550
        )
    random, times = np.random.default_rng(1), times + nondecision
    stray = (random.random(len(times)) < STRAY) & (times < deadline)
    choices[stray], times[stray] = (
        random.integers(len(labels), size=stray.sum()),
        random.uniform(0, deadline, stray.sum()),
    )
    grid, edges = (np.arange(1400) + 0.5) / 1000, np.linspace(0, deadline, 15)
    found = densities(
        likelihood_of, protocol, list(labels), grid, (lead, boundary, nondecision), deadline=deadline
    )
    assert found.sum() / 1000 == pytest.approx(1, abs=1e-5)
    counts = np.array([np.histogram(times[choices == place], edges)[0] for place in range(len(labels))])
    shares = found.reshape(len(labels), 14, -1).sum(axis=2) / found.sum()
    assert stats.chisquare(counts.ravel(), shares.ravel() * counts.sum()).pvalue > 0.01


@pytest.mark.parametrize("protocol", ["prosocial", "self-other-4"])
def test_simulated_answers_follow_the_likelihood(likelihood_of, protocol):
    values = {"lead": 1.2, "boundary": 2.6, "nondecision": 0.4}
    played = simulate(protocol, with_times(Fixed), 60, 0, values, mode="fmri")
    trials, deadline = played.trials, load_protocol(protocol).deadline("choice", "fmri")
    assert (trials.deadline == deadline).all() and trials.choice.isna().equals(trials.response_time.isna())
    labels, grid = sorted(trials.choice.dropna().unique()), (np.arange(1000) + 0.5) * deadline / 1000
    found = densities(likelihood_of, protocol, labels, grid, list(values.values()), deadline=deadline)
    counts = np.array(
        [np.histogram(trials.response_time[trials.choice == one], 10, (0, deadline))[0] for one in labels]
    )
    shares = found.reshape(len(labels), 10, -1).sum(axis=2) / found.sum()
    assert stats.chisquare(counts.ravel(), shares.ravel() * counts.sum()).pvalue > 0.01
    chances = played.values.choice_probability.groupby(trials.choice).mean()
    assert chances.to_numpy() == pytest.approx(shares.sum(axis=1), abs=0.035)
    if len(labels) == 2:
        assert chances.iloc[0] == pytest.approx(expit(1.2))
        ended = integrate.quad(
            lambda t: sum(images(t, 2.6, side * 1.2 / 2.6) for side in (1, -1)), 0, deadline - 0.4
        )
        assert trials.choice.isna().mean() == pytest.approx(1 - ended[0], abs=0.012)


def test_without_a_deadline_the_density_still_adds_up_to_one(likelihood_of):
    times = np.geomspace(1e-4, 1e7, 4000)
    found = densities(
        likelihood_of, "ultimatum", [0, 1], times, (1.0, 2.0, 0.5), accept=lambda rows: rows.choice
    )
    assert np.trapezoid(found * times, np.log(times)).sum() == pytest.approx(1, abs=1e-4)


@pytest.fixture(scope="module")
def timed():
    return simulate("prosocial", "3a1b+rt", 60, seed=3)


def recovered(simulation, trials, model):
    found = fit(trials, "prosocial", model, method="em").parameters
    rows = found.merge(simulation.parameters, on=["participant_id", "parameter"]).groupby("parameter")
    return pd.DataFrame({
        name: {"r": own.estimate.corr(own.value), "bias": own.estimate.mean() / own.value.mean() - 1}
        for name, own in rows
    }).T  # fmt: skip


def test_boundary_and_nondecision_recover_and_times_help_the_rates(timed):
    with_rt, without = (recovered(timed, timed.trials, model) for model in ("3a1b+rt", "3a1b"))
    added = with_rt.loc[["boundary", "nondecision"]]
    assert (added.r > 0.9).all() and (added.bias.abs() < 0.05).all()
    assert with_rt.r.filter(like="alpha").mean() > without.r.filter(like="alpha").mean()


def test_a_few_wild_times_do_not_decide_a_fit(timed):
    trials = timed.trials.copy()
    answered = trials.choice.notna()
    trials.loc[answered & (trials.index % 60 == 0), "response_time"] = 0.01
    trials.loc[answered & (trials.index % 60 == 30), "response_time"] = 2.99
    trials.loc[answered & (trials.index % 60 == 45), "response_time"] = None
    added = recovered(timed, trials, "3a1b+rt").loc[["boundary", "nondecision"]]
    assert (added.r > 0.9).all() and (added.bias.abs() < 0.05).all()


def test_a_tight_deadline_biases_nothing():
    slow = simulate(
        "prosocial", "1a1b+rt", 40, 0, {"alpha": 0.3, "temperature": 0.5, "boundary": 2.8, "nondecision": 0.3}
    )
    pooled = slow.trials.assign(participant_id="all", block=slow.trials.index // 16 + 1)
    assert pooled.choice.isna().mean() > 0.15
    allowed, ignored = (
        fit(table, "prosocial", "1a1b+rt").parameters.set_index("parameter").estimate["boundary"]
        for table in (pooled, pooled.assign(deadline=100))
    )
    assert allowed == pytest.approx(2.8, rel=0.03) and ignored < 2.4


def test_the_deadline_that_is_assumed_is_said(timed):
    few = timed.trials.head(288)
    assert "deadline of 3 s" in " ".join(fit(few, "prosocial", "1a1b+rt").notes)
    slower = few.assign(response_time=few.response_time * 4)
    assert "fitted with no deadline" in " ".join(fit(slower, "prosocial", "1a1b+rt").notes)
    with pytest.raises(InputError, match=r"cannot have had a deadline of 0\.5 s"):
        fit(few.assign(deadline=0.5), "prosocial", "1a1b+rt")


def test_likelihoods_with_and_without_times_are_never_compared(timed):
    with pytest.raises(InputError, match=r"with its response time .* cannot be compared"):
        fit(timed.trials, "prosocial", ["3a1b", "3a1b+rt"])
    with pytest.raises(InputError, match="add --only parameters"):
        recover("prosocial", ["3a1b", "3a1b+rt"], progress=False)

    class Own(Fixed):
        parameters = Fixed.parameters | {"caution": Positive()}

        def choose(self, state, p, trial):
            return Timed(super().choose(state, p, trial), p.caution, 0.2)

    with pytest.raises(InputError, match="cannot be compared"):
        fit(timed.trials, "prosocial", [Fixed, Own])
    assert simulate("prosocial", Own, 1).trials.choice.isna().any()


def test_times_that_cannot_be_modelled_are_refused(timed):
    with pytest.raises(InputError, match="needs a column 'response_time'"):
        fit(timed.trials.drop(columns="response_time"), "prosocial", "1a1b+rt")
    with pytest.raises(InputError, match="response_time must be in seconds"):
        fit(timed.trials.assign(response_time=timed.trials.response_time * 1000), "prosocial", "1a1b+rt")
    with pytest.raises(InputError, match="has a parameter"):
        find_models(load_protocol("prosocial"), "1a1b+rt+rt")


def test_the_check_of_quantiles_passes_the_true_model_and_fails_a_wrong_one(timed):
    trials = timed.trials.head(10 * 144)
    late_is_quick = trials.response_time * np.where(trials.trial > 10, 0.6, 1)
    right, wrong = (
        fit(table, "prosocial", "1a1b+rt", ess=100).checks.query("of == 'response_time'").set_index("measure")
        for table in (trials, trials.assign(response_time=late_is_quick))
    )
    assert len(right.filter(like="quantile", axis=0)) == 10 and not right.misfit.any()
    assert wrong.misfit["response_time, median, late in a block"].any()

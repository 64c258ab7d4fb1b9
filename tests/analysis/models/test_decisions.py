"""Several decisions in a trial, amounts and ratings, against a plain loop over one person's rows."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, log_softmax

from sociolab.analysis import fit, simulate
from sociolab.analysis.fitting.likelihood import Likelihood
from sociolab.analysis.models import Amount, Model, Positive, Rating, Real, find_models
from sociolab.analysis.models.binding import Binding
from sociolab.analysis.models.sequences import Sequences
from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.errors import InputError
from sociolab.protocols.participant import cohort

GAME = load_protocol(Path(__file__).with_name("games.toml"))
games = sys.modules[type(GAME).__module__]


def likelihood_of(trials, model, protocol=GAME):
    (model,) = find_models(protocol, model)
    return Likelihood(
        Binding(model, Sequences(trials, protocol, model, pd.factorize(trials.participant_id)[0]))
    )


def log_likelihoods(likelihood, *values):
    point = np.array(
        [link.to_link(value) for link, value in zip(likelihood.model.free.values(), values, strict=True)]
    )
    return likelihood(np.tile(point[:, None, None], len(likelihood.units)), likelihood.units)[0]


def plain_gambler(rows, alpha, beta, noise, bias):
    values, total = np.full((2, 2), 0.5), 0.0
    for row in rows.dropna(subset="choice").itertuples():
        best, state, expected = values.max(axis=1), int(row.state), 0.0
        total += log_softmax(beta * (0.7 * best + 0.3 * best[::-1]))["ab".index(row.choice)]
        if not pd.isna(row.second):
            second = "xy".index(row.second)
            total += log_softmax(beta * values[state])[second]
            expected = values[state, second]
            values[state, second] += alpha * (row.outcome - expected)
        bet = stats.norm(expected, noise)
        total += {0: bet.logcdf(0), 1: bet.logsf(1)}.get(row.bet, bet.logpdf(row.bet))
        if not np.isnan(row.confidence):
            below = expit(np.array([-np.inf, 1.5, 2.5, 4, np.inf]) - bias - 4 * values.max())
            total += np.log(np.diff(below)[int(row.confidence) - 1])
    return total


@pytest.fixture(scope="module")
def gambled():
    return simulate(GAME, "gambler", subjects=40, seed=2)


@pytest.fixture(scope="module")
def ragged():
    """Three people who are slow enough to miss both choices at times."""
    return simulate(GAME, "gambler+rt", 3, 1, {"boundary": 1.8}).trials


def test_the_likelihood_of_four_decisions_matches_a_plain_loop(ragged):
    assert ragged.choice.isna().any() and (ragged.choice.notna() & ragged.second.isna()).any()
    assert {0, 1} < set(ragged.bet.dropna())
    expected = [plain_gambler(rows, 0.3, 4, 0.3, 0.5) for _, rows in ragged.groupby("participant_id")]
    likelihood = likelihood_of(ragged, "gambler")
    assert log_likelihoods(likelihood, 0.3, 4, 0.3, 0.5) == pytest.approx(expected, abs=1e-9)
    assert likelihood.choices.sum() == ragged[["choice", "second", "bet", "confidence"]].count().sum()
    assert likelihood.quickest_precision() == np.float32


@pytest.mark.parametrize("model", ["gambler", "gambler+rt"])
def test_derivatives_match_those_of_the_whole_likelihood(ragged, model):
    likelihood = likelihood_of(ragged, model)
    point, units = likelihood.centre.repeat(3, axis=1), likelihood.units
    _, slope, bend = likelihood.derivatives(point, units)
    steps = 1e-5 * np.eye(len(point))[:, :, None]
    values = [likelihood(point[:, None] + side * steps, units) for side in (1, -1)]
    assert slope == pytest.approx((values[0] - values[1]) / 2e-5, rel=1e-4, abs=1e-4)
    slopes = np.array([likelihood.derivatives(point + 10 * step, units)[1] for step in (*steps, *-steps)])
    assert bend == pytest.approx(np.subtract(*np.split(slopes, 2)) / -2e-4, rel=0.01, abs=0.05)
    assert (np.linalg.eigvalsh(likelihood.derivatives(point, units, exact=False)[2].T) > 0).all()


def test_simulated_rows_follow_the_schedule_and_the_autopilot_can_repeat_them(ragged):
    for person, (_, rows) in zip(cohort(3, 1), ragged.groupby("participant_id"), strict=True):
        for trial, row in zip(GAME.schedule(person), rows.to_dict("records"), strict=True):
            answers = GAME.answers(trial, row)
            first, second = answers["choice"], answers.get("second")
            again = trial.row(first.value, second and second.value)
            assert all(
                row[name] == cell or (cell is None and pd.isna(row[name])) for name, cell in again.items()
            )
            assert (second is None) == (first.seconds is None) == (first.value is None)
            if first.value and trial.trial % 2 == 0:
                assert answers["confidence"].position == row["confidence"] - 1
            else:
                assert "confidence" not in answers
            if second and second.value:
                assert "yx"[second.position] == second.value and second.seconds == row["second_time"]


def test_the_simulator_and_the_fit_give_each_answer_the_same_probability():
    played = simulate(GAME, "gambler+rt", 3, 1, {"boundary": 1.8})
    likelihood = likelihood_of(played.trials, "gambler+rt")
    truth = played.parameters.value.to_numpy().reshape(3, -1).T
    linked = np.array(
        [link.to_link(own) for link, own in zip(likelihood.model.free.values(), truth, strict=True)]
    )
    values, _ = likelihood.trial_values(linked)
    for name in ("choice_probability", "second_probability", "confidence_probability", "predicted_bet"):
        assert values[name] == pytest.approx(played.values[name].to_numpy(), nan_ok=True)


def test_every_decision_adds_to_the_recovery(gambled):
    truth = gambled.parameters.set_index(["parameter", "participant_id"]).value
    found = {}
    for model in ("planner", "gambler"):
        estimates = fit(gambled.trials, GAME, model, method="em").parameters
        estimates = estimates.set_index(["parameter", "participant_id"]).estimate
        found[model] = {name: own[name].corr(truth[name]) for name, own in estimates.groupby("parameter")}
    assert min(found["gambler"].values()) > 0.75 and found["gambler"]["noise"] > 0.95
    assert found["gambler"]["alpha"] > found["planner"]["alpha"] > 0.5


def test_a_person_answers_alike_in_any_company():
    few, many = (simulate(GAME, "gambler+rt", count, 4).trials for count in (1, 5))
    pd.testing.assert_frame_equal(few, many.head(len(few)))


def test_models_of_different_answers_are_never_compared(gambled):
    with pytest.raises(InputError, match=r"planner explains choice .* but gambler explains .* confidence"):
        fit(gambled.trials, GAME, ["planner", "gambler"])
    assert [model.name for model in find_models(GAME)] == ["planner"]


class Mood(Model):
    parameters = {"mean": Real(typical=(20, 80)), "noise": Positive(typical=(5, 30))}
    learns_from_misses = True

    def predict_mood(self, state, p, trial):
        return Amount(p.mean, p.noise)


def test_amounts_on_a_scale_are_sampled_as_their_density_says():
    moods = simulate("ultimatum", Mood, 200, parameters={"mean": 80, "noise": 25}).trials.dropna(
        subset="mood"
    )
    scale = np.arange(0, 101, 5)
    chances = np.diff(stats.norm(80, 25).cdf([-np.inf, *scale[1:] - 2.5, np.inf]))
    assert (
        stats.chisquare([(moods.mood == value).sum() for value in scale], chances * len(moods)).pvalue > 0.01
    )
    assert moods.accept.mean() == pytest.approx(0.5, abs=0.03)  # which it leaves to chance
    table = moods.head(21).assign(mood=scale, participant_id=scale)
    found = log_likelihoods(likelihood_of(table, Mood, load_protocol("ultimatum")), 80, 25)
    assert np.exp(found) == pytest.approx(chances, rel=1e-9)
    assert np.isfinite(log_likelihoods(likelihood_of(table, Mood, load_protocol("ultimatum")), 80, 0.1)).all()


def test_ratings_are_sampled_as_their_probabilities_say():
    gambled = simulate(GAME, "gambler", 250)
    rated = gambled.values.dropna(subset="confidence_probability")
    given = gambled.trials.confidence[rated.index]
    assert given.mean() == pytest.approx(rated.predicted_confidence.mean(), abs=0.03)
    for level in range(1, 5):  # over the trials that gave it, the inverse probabilities add up to all trials
        assert (1 / rated.confidence_probability[given == level]).sum() == pytest.approx(len(rated), rel=0.1)


@pytest.mark.parametrize(
    ("method", "prediction", "message"),
    [
        (
            "predict_bet",
            lambda p, t: Amount(t["bet"], p.beta),
            "reads the choice or its outcome in predict_bet",
        ),
        (
            "predict_second",
            lambda p, t: (0, t.get("outcome", 0)),
            "reads the choice or its outcome in predict_s",
        ),
        ("predict_bet", lambda p, t: Rating(p.beta, (1, 2)), "a Rating needs a scale"),
        ("predict_bet", lambda p, t: Amount(p.beta.mean(), 1), "mixes people's values"),
        ("predict_confidence", lambda p, t: Rating(p.beta, (1, 2)), "needs 3 thresholds"),
        ("predict_confidence", lambda p, t: Rating(p.beta, (1, 3, 2)), "must rise"),
        ("predict_second", lambda p, t: Amount(p.beta, 1), "an Amount needs numbers"),
        ("predict_secnod", lambda p, t: (0, 0), "no decision 'secnod'; did you mean 'second'"),
    ],
)
def test_a_mistaken_prediction_is_named(ragged, method, prediction, message):
    model = type("Mistaken", (games.Planner,), {method: lambda self, state, p, trial: prediction(p, trial)})
    with pytest.raises(InputError, match=message):
        fit(ragged, GAME, model)


def test_a_rating_off_its_scale_is_refused(ragged):
    with pytest.raises(InputError, match=r"trial \d+: confidence 2.5 is not on its scale"):
        fit(ragged.replace({"confidence": {2: 2.5}}), GAME, "gambler")

"""The bandit's models against a plain loop, and other labs' tables with graded rewards or changing pairs."""

import math

import numpy as np
import pandas as pd
import pytest
from support import sociolab

from sociolab.analysis import fit, simulate
from sociolab.analysis.models import Model, Positive
from sociolab.analysis.paradigms.bandit.models import MODELS
from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.errors import InputError
from sociolab.protocols.tables import read_trials

CORE = ["participant_id", "block", "trial", "choice", "outcome"]
PAIRS = load_protocol("bandit").model_copy(update={"means": [0.8, 0.6, 0.4, 0.2], "spread": 0.15})


@pytest.fixture(scope="module")
def pairs():
    """Two of four symbols at a time, with graded rewards."""
    return simulate(PAIRS, "perseveration", 2, seed=1).trials


def plainly(p, trials):
    total = 0.0
    for _, rows in trials.groupby("block"):
        values, last = dict.fromkeys("abcd", 0.5), None
        for row in rows.itertuples():
            odds = {
                one: p["beta"] * values[one] + p.get("stickiness", 0) * (one == last)
                for one in (row.option1, row.option2)
            }
            total += odds[row.choice] - math.log(sum(map(math.exp, odds.values())))
            error, last = row.outcome - values[row.choice], row.choice
            rate = p.get("alpha", p.get("alpha_gain" if error > 0 else "alpha_loss"))
            values = {
                one: value + (rate * error if one == last else p.get("decay", 0) * (0.5 - value))
                for one, value in values.items()
            }
    return total


def log_likelihood(trials, protocol=None, model="delta"):
    return fit(trials, protocol, model).evidence.log_likelihood.to_numpy()


@pytest.mark.parametrize("model", [model.name for model in MODELS])
def test_the_likelihood_matches_a_plain_loop(pairs, model):
    result = fit(pairs, models=model)
    for person, rows in result.parameters.groupby("participant_id"):
        expected = plainly(
            dict(zip(rows.parameter, rows.estimate, strict=True)), pairs[pairs.participant_id == person]
        )
        assert result.evidence.set_index("participant_id").log_likelihood[person] == pytest.approx(expected)


def test_changing_pairs_are_found_however_they_are_written(pairs, tmp_path):
    numbered = pairs.replace(
        {name: dict(zip("abcd", range(1, 5), strict=True)) for name in ("choice", "option1", "option2")}
    )
    sides = numbered.rename(columns={"option1": "left", "option2": "right"}).astype({"left": float})
    sides.to_csv(tmp_path / "sides.csv", index=False)
    expected = log_likelihood(pairs)
    assert (expected > 120 * math.log(0.5)).all()
    for table in (numbered, sides, tmp_path / "sides.csv", pairs.assign(option1=pairs.option1.str.upper())):
        assert log_likelihood(table) == pytest.approx(expected)
    assert "among the options in the columns left, right" in " ".join(fit(sides, models="delta").notes)


def test_a_table_that_hides_or_contradicts_its_pairs_is_refused(pairs):
    with pytest.raises(InputError, match="does not say what each trial offered"):
        fit(pairs[CORE], PAIRS)
    wrong = pairs.copy()
    wrong.loc[7, "choice"] = min(set("abcd") - {*wrong.loc[7, ["option1", "option2"]]})
    with pytest.raises(InputError, match="trial 8: the choice was not on offer"):
        fit(wrong)


def test_columns_of_each_sides_reward_are_not_taken_for_the_options():
    trials = simulate("bandit", subjects=1).trials[CORE].replace({"choice": {"a": 1, "b": 2}})
    rewards = trials.assign(left=trials.index % 3, right=trials.index % 5)
    assert log_likelihood(rewards) == pytest.approx(log_likelihood(trials))


def test_rewards_may_be_in_any_units(pairs):
    pairs = pairs.assign(outcome=np.r_[0, 1, pairs.outcome[2:]], recipient="self")
    result = fit(pairs.assign(outcome=200 * pairs.outcome - 50), models="delta")
    assert result.protocol.name == "bandit" and "outcome runs from -50 to 150" in " ".join(result.notes)
    assert result.evidence.log_likelihood.to_numpy() == pytest.approx(log_likelihood(pairs))


def test_a_slip_or_another_code_does_not_make_a_prosocial_table_a_bandit():
    trials = simulate("prosocial", subjects=1).trials
    assert read_trials(trials).protocol.name == "prosocial"
    for outcomes in (trials.outcome * 100, trials.outcome.where(trials.index != 5, 11)):
        with pytest.raises(InputError, match="outcome cannot be"):
            read_trials(trials.assign(outcome=outcomes))


def test_a_model_can_read_what_each_option_shows(pairs):
    class Greedy(Model):
        parameters = {"beta": Positive()}

        def choose(self, state, p, trial):
            return p.beta * trial.of_offered("prize1", "prize2")

    first = (pairs.choice == pairs.option1) ^ (pairs.index % 4 == 0)  # the larger prize is taken 3 times in 4
    result = fit(pairs.assign(prize1=5 + first, prize2=6 - first), models=Greedy)
    assert result.parameters.estimate.to_numpy() == pytest.approx(math.log(3), abs=0.02)


def test_each_model_is_recovered_from_its_own_play():
    for model in MODELS[1:]:
        played = simulate(PAIRS.model_copy(update={"blocks": 20}), model, 40, seed=5)
        result = fit(played.trials, models=["delta", model], method="em")
        assert result.selection().set_index("model").log_evidence.diff()[model.name] > 10
        rows = result.parameters.merge(played.parameters, on=["participant_id", "model", "parameter"])
        assert min(own.estimate.corr(own.value) for _, own in rows.groupby("parameter")) > 0.6


def test_times_survive_the_scanners_runtime_with_its_deadline(tmp_path):
    (tmp_path / "four.toml").write_text(
        'extends = "bandit"\nmeans = [0.8, 0.6, 0.4, 0.2]\nshown = 3\nspread = 0.1'
    )
    sociolab(
        "simulate",
        tmp_path / "four.toml",
        "--model",
        "delta+rt",
        "--subjects",
        1,
        "--rig",
        "emulated-scanner",
        "--out",
        tmp_path / "data",
    )
    recorded, played = (
        read_trials(tmp_path / "data"),
        simulate(tmp_path / "four.toml", "delta+rt", 1, mode="fmri"),
    )
    columns = ["choice", "outcome", "option3", "response_time", "deadline"]
    pd.testing.assert_frame_equal(
        recorded.trials[columns], played.trials[columns], check_dtype=False, atol=0.002
    )
    assert "deadline of 3 s" in " ".join(fit(tmp_path / "data", models="delta+rt").notes)

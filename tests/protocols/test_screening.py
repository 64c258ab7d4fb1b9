import numpy as np
import pytest
from scipy.stats import binomtest

from sociolab.analysis import simulate
from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.participant import cohort
from sociolab.protocols.screening import measure_rows
from sociolab.protocols.tables import read_trials


def test_people_who_did_not_do_the_task_are_named_by_every_analysis():
    good = {"alpha_self": 0.4, "alpha_other": 0.4, "alpha_noone": 0.4, "temperature": 0.1}
    trials = simulate("prosocial", "3a1b", 8, 3, good).trials.drop(columns=["simulated", "correct"])
    random, who = np.random.default_rng(0), trials["participant_id"].str[-1]
    trials["response_time"] = np.where(who == "1", 0.08, 0.7)
    trials.loc[who == "1", "choice"] = trials["left"]
    trials.loc[who == "2", "choice"] = random.choice(["high", "low"], 144)
    trials.loc[(who == "3") & (random.random(len(who)) < 0.9), ["choice", "outcome", "response_time"]] = None
    notes = read_trials(trials[(who != "4") | (trials["block"] == 1)], "prosocial").notes
    named = {
        note.split(":")[0].partition("with ")[2]: note.partition(": ")[2] for note in notes if "Still" in note
    }
    chance = named.pop("choices not clearly above chance")
    assert [f"sub-00{number}" in chance for number in range(1, 9)] == [True, True, *[False] * 6]
    assert named.pop("many misses").startswith("sub-003 (9")
    assert named == {
        "answers in under 0.15 s": "sub-001 (100%).",
        "nearly always the same side": "sub-001 (100%).",
        "few trials": "sub-004 (16 of 144).",
    }


@pytest.mark.parametrize("name", ["prosocial", "self-other-2", "self-other-4", "observational"])
def test_guessing_sits_at_chance_and_the_model_above_it(name):
    protocol, random, guessers = load_protocol(name), np.random.default_rng(1), []
    for person in cohort(30, 0):
        rows = [
            trial.row(trial.labels[random.integers(len(trial.labels))]) for trial in protocol.schedule(person)
        ]
        guessers.append(measure_rows(protocol, rows))
    assert np.mean([own.better for own in guessers]) == pytest.approx(guessers[0].chance, abs=0.025)
    assert sum(own.p < 0.05 for own in guessers) <= 4
    players = simulate(name, subjects=10).trials.astype(object)
    played = [measure_rows(protocol, own.to_dict("records")) for _, own in players.groupby("participant_id")]
    assert np.mean([own.better for own in played]) > guessers[0].chance + 0.05


def test_the_test_against_chance_is_the_exact_binomial():
    rows = [{"choice": "high" if number < 31 else "low"} for number in range(48)]
    expected = binomtest(31, 48, alternative="greater").pvalue
    assert measure_rows(load_protocol("prosocial"), rows).p == pytest.approx(expected)

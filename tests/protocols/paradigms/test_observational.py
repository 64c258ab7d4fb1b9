"""The schedule against the paper's counts and its agent, and the ranking of foods against brute force."""

import math
from collections import Counter
from itertools import combinations, islice, permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from virtual import protocol_with

from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.errors import InputError
from sociolab.protocols.paradigms.observational_preferences import (
    agent_ranking,
    agreement,
    prizes,
    rank_foods,
    shuffled_pairs,
)
from sociolab.protocols.participant import MAX_SEED, Participant, cohort
from sociolab.protocols.protocol import blocks_of
from sociolab.protocols.timing import draw_durations, run_seconds

PROTOCOL = load_protocol("observational")
MACHINES = ["agent_best", "agent_mid", "agent_worst"]
seeds = st.integers(0, MAX_SEED)
people = st.builds(Participant.named, st.integers(0, 999).map(str), st.none(), seeds)


def turns_of(trials, actor):
    return [trial for trial in trials if trial.conditions["actor"] == actor]


def pair_of(trial):
    return trial.conditions["left"], trial.conditions["right"]


@given(people)
def test_each_agent_has_100_watched_and_50_own_trials_and_teaches_the_true_order(person):
    trials = PROTOCOL.schedule(person)
    assert trials == PROTOCOL.schedule(person)
    assert [(t.block, t.trial) for t in trials] == [(b, n) for b in (1, 2) for n in range(1, 151)]
    agents = [{trial.conditions["agent"] for trial in block} for block in blocks_of(trials)]
    assert agents in ([{"similar"}, {"dissimilar"}], [{"dissimilar"}, {"similar"}])
    for block in blocks_of(trials):
        watched, own = turns_of(block, "agent"), turns_of(block, "self")
        assert (len(watched), len(own)) == (100, 50)
        assert [(trial.trial - 1) // 3 for trial in own] == list(range(50)) and own[0].trial == 3
        assert all(trial.labels == pair_of(trial) for trial in own)
        assert all(len(trial.labels) == 1 and trial.labels[0] in pair_of(trial) for trial in watched)
        for turns in (watched, own):
            layouts = Counter(map(pair_of, turns))
            assert set(layouts) == set(permutations(MACHINES, 2))
            assert max(layouts.values()) - min(layouts.values()) <= 1
        best, mid, worst = (
            np.mean([trial.labels[0] == machine for trial in watched if machine in pair_of(trial)])
            for machine in MACHINES
        )
        assert best > mid > worst


def test_the_machines_pay_as_stated_and_the_agent_is_a_softmax_delta_rule_learner():
    paid, forecasts = [], []
    for block in (block for person in cohort(60, 0) for block in blocks_of(PROTOCOL.schedule(person))):
        paid += [(m, t.row(m)["hidden_outcome"]) for t in turns_of(block, "self") for m in t.labels]
        values = dict.fromkeys(MACHINES, 1 / 3)
        for trial in turns_of(block, "agent"):
            (left, right), (chosen,) = pair_of(trial), trial.labels
            forecasts.append((1 / (1 + math.exp(2 * (values[right] - values[left]))), chosen == left))
            values[chosen] += 0.2 * (trial.row(chosen)["hidden_outcome"] - values[chosen])
    shares = pd.crosstab(*zip(*paid, strict=True), normalize="index").loc[MACHINES, [3, 2, 1]]
    stated = [[0.7, 0.2, 0.1], [0.25, 0.5, 0.25], [0.1, 0.2, 0.7]]
    assert shares.to_numpy() == pytest.approx(np.array(stated), abs=0.025)
    table = pd.DataFrame(forecasts, columns=["forecast", "went_left"])
    calibration = table.groupby(pd.qcut(table["forecast"], 8)).mean()
    assert calibration["went_left"].tolist() == pytest.approx(calibration["forecast"].tolist(), abs=0.035)


@given(st.integers(0, 998), seeds)
@settings(max_examples=10)
def test_the_first_agent_alternates_between_people_and_between_sessions(number, seed):
    def first(subject, session):
        return PROTOCOL.schedule(Participant.named(str(subject), session, seed))[0].conditions["agent"]

    assert first(number + 1, "1") != first(number, "1") != first(number, "2")


@given(people, st.booleans())
@settings(max_examples=10)
def test_scanner_runs_have_one_length_and_keep_each_agents_trials_in_order(person, balanced):
    runs, timing = PROTOCOL.session_runs(person, "fmri", balanced), PROTOCOL.timing.fmri
    played = [trial for run in runs for trial in run]
    assert sorted(played, key=lambda trial: trial.block) == PROTOCOL.schedule(person)
    lead = np.cumsum([1 if trial.block == 1 else -1 for trial in played])
    assert lead.max() == (18 if balanced else 150)
    for run in runs:
        assert run_seconds(draw_durations(run, timing, person.random("test")), timing) == pytest.approx(1070)


@given(st.lists(st.booleans(), min_size=15, max_size=15))
@settings(max_examples=25)
def test_the_ranking_contradicts_as_few_answers_as_any_order(flips):
    foods = list("abcdef")
    answers = [pair[:: -1 if flip else 1] for pair, flip in zip(combinations(foods, 2), flips, strict=True)]
    most = max(agreement(order, answers) for order in permutations(foods))
    assert agreement(rank_foods(foods, answers), answers) == most


@given(st.permutations(PROTOCOL.foods), seeds)
@settings(max_examples=10)
def test_consistent_answers_give_the_true_ranking_and_two_opposite_agents(taste, seed):
    pairs = list(islice(shuffled_pairs(PROTOCOL.foods, np.random.default_rng(seed)), 45))
    assert len(set(map(frozenset, pairs))) == 45
    assert set(Counter(left for left, _ in pairs).values()) == {4, 5}
    ranking = rank_foods(PROTOCOL.foods, [sorted(pair, key=taste.index) for pair in pairs])
    assert ranking == taste
    five = [taste[place] for place in (0, 2, 4, 7, 9)]
    assert agent_ranking(ranking, "similar") == five == agent_ranking(ranking, "dissimilar")[::-1]
    assert prizes(ranking, "similar") == five[::2] == prizes(ranking, "dissimilar")[::-1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"machines": [[0.7, 0.2, 0.2], [0.25, 0.5, 0.25], [0.1, 0.2, 0.7]]}, "must add up to 1"),
        ({"machines": [[0.1, 0.2, 0.7], [0.25, 0.5, 0.25], [0.7, 0.2, 0.1]]}, "best to its worst"),
        ({"foods": ["apple", "Apple", "cheese", "cookie", "grapes"]}, "listed twice"),
        ({"foods": ["apple", "cheese"]}, "foods: .*at least 5"),
        ({"timing": {"fmri": {"missed": 2}}}, "missed must fit"),
    ],
)
def test_impossible_settings_are_named(changes, message):
    with pytest.raises(InputError, match=message):
        protocol_with("observational", **changes)

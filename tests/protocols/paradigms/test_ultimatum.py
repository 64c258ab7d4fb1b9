"""The schedule against the paper's counts, its counterbalancing, and the order for an early stop."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from virtual import protocol_with

from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.errors import InputError
from sociolab.protocols.participant import MAX_SEED, Participant
from sociolab.protocols.protocol import blocks_of
from sociolab.protocols.timing import draw_durations, run_seconds

PROTOCOL = load_protocol("ultimatum")
AUTHORS_COUNTS = dict(zip(range(1, 10), (2, 3, 3, 4, 6, 4, 3, 3, 2), strict=True))
seeds, subjects = st.integers(0, MAX_SEED), st.integers(0, 999).map(str)
people = st.builds(Participant.named, subjects, st.sampled_from([None, "1", "2"]), seeds)


def column(trials, name, partner=None):
    return [trial.conditions[name] for trial in trials if partner in (None, trial.conditions["partner"])]


def rated(trials):
    return [trial for trial in trials if "rating" in trial.phases]


@given(people)
def test_each_partner_has_one_block_with_the_authors_offers_and_ten_ratings(person):
    blocks = blocks_of(PROTOCOL.schedule(person))
    assert sorted(set(column(block, "partner")).pop() for block in blocks) == ["computer", "human"]
    for block in blocks:
        assert len(set(column(block, "partner"))) == 1
        assert [trial.trial for trial in block] == list(range(1, 31))
        assert Counter(column(block, "offer")) == AUTHORS_COUNTS
        assert column(block, "offer")[0] == 5
        gaps = np.diff([0, *(trial.trial for trial in rated(block))])
        assert len(gaps) == 10 and set(gaps) <= {2, 3, 4}
    assert column(blocks[0], "offer") != column(blocks[1], "offer")


@given(subjects, seeds, seeds)
def test_a_second_session_has_the_other_order_new_faces_and_the_same_sides(subject, seed, other_seed):
    one, two = Participant.named(subject, "1", seed), Participant.named(subject, "2", other_seed)
    first, second = PROTOCOL.schedule(one), PROTOCOL.schedule(two)
    assert column(first, "partner") == column(second, "partner")[::-1]
    faces = column(first + second + PROTOCOL.practice(one) + PROTOCOL.practice(two), "avatar", "human")
    assert len(set(faces)) == len(faces) == 64
    assert len({trial.labels for trial in first + second}) == 1


@given(st.integers(0, 999), seeds)
def test_any_four_consecutive_patients_cross_order_with_sides(start, seed):
    openings = [PROTOCOL.schedule(Participant.named(f"P{start + n}", "1", seed))[0] for n in range(4)]
    assert len({(trial.conditions["partner"], trial.labels) for trial in openings}) == 4


@pytest.mark.parametrize(
    "labels", ["01 02", "A B", "pre post", "first second", "Left Right", "20270102s1 20270116s2"]
)
def test_sessions_may_be_named_in_words(labels):
    for number, label in enumerate(labels.split(), start=1):
        named, numbered = (Participant.named("7", session, 1) for session in (label, str(number)))
        assert PROTOCOL.schedule(named) == PROTOCOL.schedule(numbered)


@pytest.mark.parametrize("label", ["20270102", "day14", "surgery", "R"])
def test_a_session_label_that_gives_no_order_is_refused(label):
    with pytest.raises(InputError, match=f"--session {label} does not say which session"):
        PROTOCOL.schedule(Participant.named("7", label))


@given(people)
def test_balanced_order_is_even_wherever_it_stops(person):
    planned = PROTOCOL.schedule(person)
    trials = PROTOCOL.balanced(planned)
    assert [(t.block, t.trial) for t in trials] == [(t.block, t.trial) for t in planned]
    assert trials[0].conditions == planned[0].conditions
    assert sorted(column(trials, "avatar")) == sorted(column(planned, "avatar"))
    assert Counter(column(trials, "offer", "human")) == AUTHORS_COUNTS
    for stop in range(1, 61):
        for played in (trials[:stop], rated(trials[:stop])):
            assert abs(len(column(played, "offer", "human")) - len(column(played, "offer", "computer"))) <= 1
    for start in range(0, 60, 10):
        human, computer = (column(trials[start : start + 10], "offer", who) for who in ("human", "computer"))
        assert sorted(human) == sorted(computer)
        assert min(human) <= 3 and max(human) >= 7 and 4.5 <= np.mean(human) <= 5.5


@given(people, st.lists(st.integers(0, 40), min_size=1, max_size=40), st.integers(1, 7))
def test_any_offers_and_turn_keep_every_trial_and_what_it_pays(person, halves, turn):
    offers = [half / 2 for half in halves]
    protocol = protocol_with("ultimatum", offers=offers, balanced_turn=turn)
    trials = protocol.balanced(protocol.schedule(person))
    for partner in ("human", "computer"):
        assert sorted(column(trials, "offer", partner)) == sorted(offers)
    assert [trial.row("accept")["payoff"] for trial in trials] == column(trials, "offer")
    lead = np.cumsum([1 if partner == "human" else -1 for partner in column(trials, "partner")])
    assert abs(lead).max() == min(turn, len(offers))


@given(people, st.booleans())
def test_scanner_runs_have_one_length_and_avatars_the_papers_limits(person, balanced):
    trials = PROTOCOL.schedule(person)
    trials = PROTOCOL.balanced(trials) if balanced else trials
    random, timing = person.random("test"), PROTOCOL.timing
    for run in PROTOCOL.runs(trials, "fmri"):
        assert run_seconds(draw_durations(run, timing.fmri, random), timing.fmri) == pytest.approx(445)
    assert all(
        1.8 <= planned["avatar"] <= 2.3 for planned in draw_durations(trials, timing.behavioural, random)
    )


def test_an_offer_above_the_stake_is_refused():
    with pytest.raises(InputError, match="offers: 9 is more than the stake of 8"):
        protocol_with("ultimatum", stake=8)

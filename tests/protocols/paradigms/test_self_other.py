from collections import Counter
from itertools import accumulate, combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from virtual import protocol_with

from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.errors import InputError
from sociolab.protocols.participant import Participant, cohort
from sociolab.protocols.protocol import blocks_of
from sociolab.protocols.timing import draw_durations, run_seconds

FOUR, TWO = load_protocol("self-other-4"), load_protocol("self-other-2")
FAVOURS = {
    "mutually_beneficial": {"self": 1, "other": 1},
    "instrumentally_harmful": {"self": 1, "other": -1},
    "altruistic": {"self": -1, "other": 1},
    "mutually_costly": {"self": -1, "other": -1},
}
people = st.builds(Participant.named, st.integers(0, 999).map(str), st.none(), st.integers(0, 2**32 - 1))


def outcomes(trials, label, person):
    rows = [trial.row(label) for trial in trials]
    return [row["outcome" if row["target"] == person else "hidden_outcome"] for row in rows]


@pytest.mark.parametrize(("protocol", "blocks", "counts"), [(FOUR, 3, (45, 9, 6)), (TWO, 6, (30, 6, 4))])
@given(person=people)
def test_the_schedule_has_the_papers_counts(protocol, blocks, counts, person):
    trials, size = protocol.schedule(person), sum(counts)
    assert trials == protocol.schedule(person)
    assert [(t.block, t.trial) for t in trials] == [
        (b + 1, n + 1) for b in range(blocks) for n in range(size)
    ]
    for block in blocks_of(trials):
        assert Counter(trial.conditions["target"] for trial in block) == {"self": size / 2, "other": size / 2}
        places = Counter(place for trial in block for place in enumerate(trial.labels))
        assert list(places.values()) == [size / protocol.options] * protocol.options**2
        assert all(trial.conditions["offered"].split() == list(trial.labels) for trial in block)
        for label in block[0].labels:
            for who, sign in FAVOURS[label].items():
                assert Counter(outcomes(block, label, who)) == dict(
                    zip((sign, 0, -sign), counts, strict=True)
                )


def test_the_two_outcomes_are_independent_of_each_other_and_of_the_target():
    trials = [trial for person in cohort(60, 0) for trial in FOUR.schedule(person)]
    series = [outcomes(trials, label, who) for label in FAVOURS for who in ("self", "other")]
    both_gain = np.mean((np.array(series[0]) == 1) & (np.array(series[1]) == 1))
    assert both_gain == pytest.approx(0.75**2, abs=0.01)
    correlations = np.corrcoef([*series, [trial.conditions["target"] == "self" for trial in trials]])
    assert np.abs(correlations - np.eye(9)).max() < 4 / np.sqrt(len(trials))
    assert len({trial.labels for trial in trials}) == 24


def test_each_pair_has_one_block_in_an_order_of_the_persons_own():
    orders = [tuple(frozenset(t.labels) for t in TWO.schedule(person)[::40]) for person in cohort(30, 1)]
    assert all(set(order) == set(map(frozenset, combinations(FAVOURS, 2))) for order in orders)
    assert len(set(orders)) >= 28


@pytest.mark.parametrize(("protocol", "runs", "seconds"), [(FOUR, 3, 501), (TWO, 6, 341)])
@settings(max_examples=15)
@given(person=people)
def test_every_scanner_run_has_the_same_length(protocol, runs, seconds, person):
    timing, lengths = protocol.timing.fmri, []
    for run in protocol.runs(protocol.schedule(person), "fmri"):
        durations = draw_durations(run, timing, person.random("jitter", run[0].block))
        assert {tuple(d) for d in durations} == {("choice", "highlight", "delay", "feedback", "interval")}
        assert all(0.5 <= d["delay"] <= 4 and 0.5 <= d["interval"] <= 6 for d in durations)
        assert np.mean([d["delay"] for d in durations]) == pytest.approx(1.5)
        lengths.append(run_seconds(durations, timing))
    assert lengths == [seconds] * runs


@pytest.mark.parametrize("protocol", [FOUR, TWO])
@settings(max_examples=15)
@given(person=people)
def test_a_balanced_order_is_even_wherever_it_stops(protocol, person):
    trials = protocol.schedule(person)
    balanced = protocol.balanced(trials)
    assert [(t.block, t.trial) for t in balanced] == [(t.block, t.trial) for t in trials]
    assert sorted(repr((t.conditions, t.options)) for t in balanced) == sorted(
        repr((t.conditions, t.options)) for t in trials
    )
    lead = list(accumulate(1 if trial.conditions["target"] == "self" else -1 for trial in balanced))
    assert set(lead) == {-1, 0, 1}
    offers = Counter(dict.fromkeys(FAVOURS, 0))
    for block in blocks_of(balanced):
        offers.update(block[0].labels)
        assert max(offers.values()) - min(offers.values()) <= 1


@given(st.sampled_from([2, 4]), st.integers(1, 12), st.integers(1, 9), people)
@settings(max_examples=15)
def test_other_sizes_stay_as_even_as_they_can(options, blocks, size, person):
    changes = {
        "options": options,
        "blocks": blocks,
        "trials_per_block": size,
        "timing": {"fmri": {"runs": 1}},
    }
    protocol = protocol_with("self-other-4", **changes)
    trials = protocol.balanced(protocol.schedule(person))
    assert [len(block) for block in blocks_of(trials)] == [size] * blocks
    for block in blocks_of(trials):
        assert abs(sum(trial.conditions["target"] == "self" for trial in block) - size / 2) <= 0.5
        assert len({frozenset(trial.labels) for trial in block}) == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"chances": {"favoured": 0.8}}, "chances: .* add up to 1, not 1.05"),
        ({"chances": {"favoured": 0.1, "opposite": 0.75}}, "more likely"),
        ({"options": 3}, "options: input should be 2 or 4"),
        ({"timing": {"fmri": {"missed": 5}}}, "missed must fit"),
        (
            {"text": {"questions": [{"statement": "a", "answer": "no", "explanation": ""}]}},
            "questions.1.answer",
        ),
    ],
)
def test_impossible_settings_are_named(changes, message):
    with pytest.raises(InputError, match=message):
        protocol_with("self-other-4", **changes)

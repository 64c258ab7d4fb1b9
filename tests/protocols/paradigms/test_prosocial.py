from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.participant import Participant
from sociolab.protocols.protocol import blocks_of, exact_counts
from sociolab.protocols.timing import Duration, draw_durations, run_seconds

PROTOCOL = load_protocol("prosocial")
people = st.builds(Participant.named, st.integers(0, 999).map(str), st.none(), st.integers(0, 2**32 - 1))


@given(people)
def test_the_schedule_has_the_papers_counts(person):
    trials = PROTOCOL.schedule(person)
    blocks = blocks_of(trials)
    recipients = [block[0].conditions["recipient"] for block in blocks]
    assert trials == PROTOCOL.schedule(person)
    assert Counter(recipients) == {"self": 3, "other": 3, "noone": 3}
    assert all(first != second for first, second in pairwise(recipients))
    for block in blocks:
        assert [trial.trial for trial in block] == list(range(1, 17))
        assert sum(trial.row("high")["outcome"] for trial in block) == 12
        assert all(trial.row("high")["outcome"] != trial.row("low")["outcome"] for trial in block)
        assert sum(trial.labels[0] == "high" for trial in block) == 8


def test_six_consecutive_ids_begin_with_all_six_orders():
    schedules = [PROTOCOL.schedule(Participant.named(f"P{number:02}")) for number in range(7, 13)]
    assert len({tuple(trial.conditions["recipient"] for trial in s[:48:16]) for s in schedules}) == 6


@given(people)
def test_every_scanner_run_has_the_same_length_and_all_recipients(person):
    for run in PROTOCOL.runs(PROTOCOL.schedule(person), "fmri"):
        durations = draw_durations(run, PROTOCOL.timing.fmri, person.random("jitter"))
        assert run_seconds(durations, PROTOCOL.timing.fmri) == pytest.approx(
            8 + 3 * 2 + 48 * 9.6 + 12, abs=1e-6
        )
        assert len({trial.conditions["recipient"] for trial in run}) == 3


@given(st.lists(st.integers(20, 20_000), min_size=3, max_size=3).map(sorted), st.integers(1, 300))
def test_jitter_keeps_its_mean_and_limits(milliseconds, count):
    low, mean, high = (value / 1000 for value in milliseconds)
    values = Duration(mean=mean, min=low, max=high).spread(count)
    assert len(values) == count
    assert low <= min(values) <= max(values) <= high
    assert sum(values) == pytest.approx(mean * count, abs=1e-6)


def test_counts_that_do_not_divide_are_right_on_average():
    random = np.random.default_rng(0)
    wins = [sum(exact_counts({1: 0.75, 0: 0.25}, 10, random)) for _ in range(1000)]
    assert set(wins) == {7, 8}
    assert np.mean(wins) == pytest.approx(7.5, abs=0.06)

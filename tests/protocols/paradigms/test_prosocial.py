import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.participant import Participant
from sociolab.protocols.protocol import blocks_of, exact_counts
from sociolab.protocols.timing import Duration, draw_durations, run_seconds

PROTOCOL = load_protocol("prosocial")
SHUFFLED = PROTOCOL.model_copy(update={"sequences": "shuffled"})
people = st.builds(Participant.named, st.integers(0, 999).map(str), st.none(), st.integers(0, 2**32 - 1))


@given(people, st.sampled_from([PROTOCOL, SHUFFLED]))
def test_the_schedule_has_the_papers_counts(person, protocol):
    trials = protocol.schedule(person)
    blocks = blocks_of(trials)
    recipients = [block[0].conditions["recipient"] for block in blocks]
    assert trials == protocol.schedule(person)
    assert Counter(recipients) == {"self": 3, "other": 3, "noone": 3}
    assert all(first != second for first, second in pairwise(recipients))
    for block in blocks:
        assert [trial.trial for trial in block] == list(range(1, 17))
        assert sum(trial.row("high")["outcome"] for trial in block) == 12
        assert all(trial.row("high")["outcome"] != trial.row("low")["outcome"] for trial in block)
        assert sum(trial.labels[0] == "high" for trial in block) == 8


def test_our_three_versions_are_those_in_the_authors_data(reference_data):
    theirs = pd.read_csv(reference_data / "cutler/trials.tsv", sep="\t")
    pays = ((theirs["choice"] == "high") == (theirs["outcome"] == 1)).astype(int).astype(str)
    cells = theirs["recipient"].str[0] + pays.where(theirs["choice"].notna(), ".")
    schedules = [PROTOCOL.schedule(Participant.named(subject)) for subject in "123"]
    ours = [
        "".join(f"{t.conditions['recipient'][0]}{t.row('high')['outcome']}" for t in own) for own in schedules
    ]
    sessions = cells.groupby(theirs["participant_id"]).agg("".join)
    fits = np.array([[bool(re.fullmatch(session, own)) for own in ours] for session in sessions])
    assert (fits.sum(axis=1) == 1).all() and sorted(fits.sum(axis=0)) == [45, 50, 57]


@given(people, st.integers(1, 7))
def test_with_any_number_of_blocks_every_recipient_meets_the_same_sequences(person, blocks):
    protocol, met = PROTOCOL.model_copy(update={"blocks_per_recipient": blocks}), {}
    for block in blocks_of(protocol.schedule(person)):
        met.setdefault(block[0].conditions["recipient"], []).append([t.row("high")["outcome"] for t in block])
    assert sorted(met["self"]) == sorted(met["other"]) == sorted(met["noone"])
    assert all(sequence[0] == 1 for sequence in met["self"])


@pytest.mark.parametrize("change", [{"trials_per_block": 12}, {"reward_probability": 0.8}])
def test_other_lengths_and_chances_are_shuffled(change):
    ours, shuffled = (own.model_copy(update=change) for own in (PROTOCOL, SHUFFLED))
    assert ours.schedule(Participant.named("1")) == shuffled.schedule(Participant.named("1"))


def test_six_consecutive_ids_begin_with_all_six_orders():
    schedules = [SHUFFLED.schedule(Participant.named(f"P{number:02}")) for number in range(7, 13)]
    assert len({tuple(trial.conditions["recipient"] for trial in s[:48:16]) for s in schedules}) == 6


@given(people)
def test_every_balanced_scanner_run_has_the_same_length_and_all_recipients(person):
    for run in PROTOCOL.session_runs(person, "fmri", balanced=True):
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

"""Onsets, the run's zero and the scanner's pulses, on a virtual clock."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from virtual import SCANNER, Room, events_of, play, rig_with, short_prosocial

from sociolab.protocols.log import bids
from sociolab.protocols.log.zero import correct_zero
from sociolab.tasks.operator.verdict import judge_run

FRAME = 1 / 60
ONE_RUN = short_prosocial(timing={"fmri": {"runs": 1}})


def scanner_rig(**changes):
    return rig_with(scanner={**SCANNER["scanner"], **changes})


def pulses_from(start, count=200, tr=1.0):
    def script(room, phase):
        if phase["name"] == "scanner_wait":
            for number in range(count):
                room.send("pulse", phase["time"] + start + number * tr)

    return script


def onsets(events, name, column="onset"):
    return events.loc[events.trial_type == name, column].to_numpy()


def test_behavioural_phases_last_as_long_as_the_protocol_says(tmp_path):
    events = events_of(play(tmp_path), tmp_path)
    for name, seconds in {"cue": 2, "highlight": 0.3, "feedback": 0.8, "interval": 1}.items():
        assert onsets(events, name, "duration") == pytest.approx(seconds, abs=1e-3)
    choices = events[events.trial_type == "choice"]
    assert len(choices) == 12
    assert (choices.duration - choices.response_time).between(0, 2 * FRAME + 1e-3).all()


@settings(max_examples=5)
@given(st.randoms(use_true_random=False))
def test_dropped_frames_early_answers_and_misses_never_move_a_later_onset(tmp_path_factory, random):
    def stumble(room, phase):
        if phase["name"] in ("choice", "feedback", "interval", "missed"):
            room.display.stall = random.choice([0, 0.03, 0.2])

    calm, rough, rig = tmp_path_factory.mktemp("calm"), tmp_path_factory.mktemp("rough"), scanner_rig()
    misses = {(random.randint(1, 3), random.randint(1, 4)): None for _ in range(4)}
    expected = events_of(play(calm, ONE_RUN, rig), calm)
    events = events_of(play(rough, ONE_RUN, rig, Room(rig, stumble), misses), rough)
    assert len(onsets(events, "missed")) == len(misses)
    for name in ("cue", "choice", "lead_out"):
        assert onsets(events, name) == pytest.approx(
            onsets(expected, name, "planned_onset"), abs=FRAME / 2 + 1e-3
        )
    assert onsets(events, "lead_out") == pytest.approx(8 + 3 * 2 + 12 * 9.6, abs=FRAME)


@pytest.mark.parametrize(("leading", "wait"), [(0, 0.4037), (4, 2.0), (16, 1.0), (0, 600.0)])
def test_zero_is_the_pulse_after_the_leading_ones_however_long_the_wait(tmp_path, leading, wait):
    rig = scanner_rig(leading_pulses=leading)
    log = play(tmp_path, ONE_RUN, rig, Room(rig, pulses_from(wait), own_scanner=False))
    waiting = next(phase["time"] for phase in log.of("phase") if phase["name"] == "scanner_wait")
    assert log.zero == pytest.approx(waiting + wait + leading, abs=1e-5)
    assert onsets(events_of(log, tmp_path), "choice")[0] == pytest.approx(10, abs=FRAME / 2 + 1e-3)
    assert judge_run(log).usable


def test_pulses_left_over_from_the_run_before_start_nothing(tmp_path):
    rig = scanner_rig()
    room = Room(rig, pulses_from(20), own_scanner=False)
    for second in range(8):
        room.send("pulse", second + 0.01)
    log = play(tmp_path, ONE_RUN, rig, room)
    assert 20 < log.zero < 22
    assert [pulse["counted"] for pulse in log.of("pulse")][:9] == [False] * 8 + [True]
    assert judge_run(log).usable


def test_a_scanner_started_too_early_gets_the_verdict_repeat_until_its_zero_is_corrected(tmp_path):
    rig = scanner_rig()
    room = Room(rig, own_scanner=False, script=lambda *_: None)
    for second in range(200):
        room.send("pulse", second + 0.01)
    log = play(tmp_path, ONE_RUN, rig, room)
    assert "zero is probably wrong" in judge_run(log).faults[0]
    corrected = correct_zero(log, -round(log.zero))
    assert corrected.zero == 0.01
    assert judge_run(corrected).usable


@pytest.mark.parametrize(("leading", "shift"), [(4, -4.0), (-1, 1.0)])
def test_a_corrected_zero_moves_every_onset_and_keeps_the_old_bytes(tmp_path, leading, shift):
    log = play(tmp_path, ONE_RUN, scanner_rig())
    before, old_log = events_of(log, tmp_path), log.path.read_bytes()
    old_events = bids.events_path(tmp_path, log.header).read_bytes()
    log = correct_zero(log, leading)
    bids.retire_events(log, tmp_path)
    bids.write_events(log, tmp_path)
    assert np.allclose(events_of(log, tmp_path).onset - before.onset, shift, atol=2e-4)
    assert log.path.read_bytes().startswith(old_log)
    assert next(log.path.parent.glob("*superseded-1.tsv")).read_bytes() == old_events


@pytest.mark.parametrize(
    ("script", "reason"), [(pulses_from(1, 30), "30 of the"), (pulses_from(1, 200, 1.1), "TR")]
)
def test_pulses_that_stop_or_a_wrong_tr_give_the_verdict_repeat(tmp_path, script, reason):
    rig = scanner_rig()
    log = play(tmp_path, ONE_RUN, rig, Room(rig, script, own_scanner=False))
    assert len(log.trials) == 12
    assert any(reason in fault for fault in judge_run(log).faults)


def test_dropped_frames_are_counted_exactly(tmp_path):
    def stumble(room, phase):
        room.display.stall = 3.5 * FRAME if phase["name"] == "cue" else 0

    log = play(tmp_path / "rough", room=Room(rig_with(), stumble))
    assert [event["frames"] for event in log.of("dropped")] == [3, 3, 3]
    assert not list(play(tmp_path / "calm").of("dropped"))


def test_the_patch_and_markers_follow_each_onset(tmp_path):
    rig = rig_with(photodiode={"shows": "events"})
    room = Room(rig, lambda *_: None)
    log = play(tmp_path, rig=rig, room=room)
    phases, codes = list(log.of("phase")), log.header["markers"]
    assert [(code, round(time, 6)) for code, _, time in room.marks] == [
        (codes[p["name"]], p["time"]) for p in phases
    ]
    rises = np.array(room.display.lit)[np.diff(room.display.lit, prepend=-1) > 1.5 * FRAME]
    assert rises == pytest.approx([phase["time"] for phase in phases], abs=1e-5)


def test_each_recording_has_a_sync_pattern_of_its_own(tmp_path):
    rig = rig_with(photodiode={"shows": "sync"})
    first, second = (np.diff(play(tmp_path / name, rig=rig, seed=1).times("sync")) for name in "ab")
    assert 0.5 <= first.min() < first.max() <= 1.5 + FRAME
    assert not np.allclose(first[:20], second[:20], atol=0.1)

"""Which presses count, and the operator's keys."""

import numpy as np
import pytest
from virtual import SCANNER, Room, events_of, play, rig_with, short_prosocial

from sociolab.protocols.tables import read_trials
from sociolab.tasks.operator.status import Status
from sociolab.tasks.operator.verdict import judge_run
from sociolab.tasks.runtime.runner import Limits


def by_hand(root, in_choice, rig=None, **options):
    """Page through everything patiently, and leave each choice to `in_choice(room, onset, key)`."""

    def script(room, phase):
        if phase["name"] == "choice":
            in_choice(room, phase["time"], (phase["block"], phase["trial"]))
        elif phase["name"] in ("instructions", "ready", "end"):
            room.tap("confirm", phase["time"] + 1, held=0.6)

    rig = rig or rig_with()
    return play(root, rig=rig, room=Room(rig, script), autopilot=False, **options)


def rejections(log):
    return [press["rejected"] for press in log.of("press") if press["code"] != "confirm"]


def test_the_response_time_is_the_press_own_and_the_side_picks_the_symbol(tmp_path):
    log = by_hand(tmp_path, lambda room, onset, _: room.tap("left", onset + 0.4321, held=0.002))
    table = read_trials(tmp_path)
    assert not table.simulated
    assert table.trials.response_time.to_numpy() == pytest.approx(0.4321, abs=1e-4)
    assert (
        list(table.trials.choice) == list(table.trials.left) == [row["choice"] for row in log.trials.values()]
    )


def test_only_the_first_new_press_of_a_right_button_counts_and_all_are_kept(tmp_path):
    def fumble(room, onset, _):
        room.tap("left", onset - 0.005, held=1.0)  # stale, and still held
        room.tap("option3", onset + 0.2)
        room.tap("right", onset + 0.501)
        room.tap("left", onset + 0.502)
        room.tap("right", onset + 0.7)

    log = by_hand(tmp_path, fumble, limits=Limits(trials=1))
    reasons = [
        "before the onset",
        "not a button for this screen",
        None,
        "already answered",
        "no answer was asked for",
    ]
    assert rejections(log) == reasons
    assert log.trials[1, 1]["choice"] != log.trials[1, 1]["left"]


@pytest.mark.parametrize("hertz", [4, 5, 6])
def test_a_tremor_answers_once_and_never_the_next_screen(tmp_path, hertz):
    def shake(room, onset, key):
        if key == (1, 1):
            for time in np.arange(0.5, 12, 1 / hertz):
                room.tap("left", onset + time, held=0.4 / hertz)
        elif key == (1, 3):
            room.tap("right", onset + 0.5)  # the other button still works

    log = by_hand(tmp_path, shake, rig_with(access={"refractory": 0.35}), limits=Limits(trials=4))
    assert [row["choice"] is not None for row in log.trials.values()] == [True, False, True, False]
    assert len(rejections(log)) == len(np.arange(0.5, 12, 1 / hertz)) + 1
    assert "tremor" in rejections(log)


def test_hold_to_confirm_takes_the_held_press_and_its_own_time(tmp_path):
    def hesitate(room, onset, _):
        room.tap("left", onset + 0.3, held=0.39)
        room.tap("right", onset + 1.0, held=0.405)

    log = by_hand(tmp_path, hesitate, rig_with(access={"hold": 0.4}), limits=Limits(trials=1))
    assert rejections(log) == ["not held long enough", None]
    assert read_trials(tmp_path).trials.response_time[0] == pytest.approx(1.0)


def test_instructions_can_be_paged_back(tmp_path):
    presses = iter(["confirm", "left", "confirm", "confirm", "confirm", "confirm"])
    room = Room(rig_with(), lambda room, phase: room.tap(next(presses, "confirm"), phase["time"] + 0.1))
    play(tmp_path, room=room, autopilot=False, limits=Limits(trials=1))
    assert room.seen[:7] == ["instructions"] * 6 + ["ready"]


def operated(root, action, at=("delay", 2, 2), rig=None, **options):
    done = []

    def script(room, phase):
        if (phase["name"], phase.get("block"), phase.get("trial")) == at and not done:
            done.append(action(room, phase["time"] + 0.05))

    rig = rig or rig_with()
    return play(root, rig=rig, room=Room(rig, script), **options)


def pause(room, time):
    room.send("operator", time, "p")
    room.send("operator", time + 10, "f1")
    room.send("operator", time + 30, "p")


def test_stray_escapes_end_nothing(tmp_path):
    def stray(room, time):
        for later in (0, 0.01, 4, 8):
            room.send("operator", time + later, "escape")

    assert operated(tmp_path, stray).status == "complete"


@pytest.mark.parametrize(
    ("phase", "kept"), [("choice", 5), ("highlight", 5), ("feedback", 6), ("interval", 6)]
)
def test_a_confirmed_escape_keeps_every_finished_trial(tmp_path, phase, kept):
    log = operated(tmp_path, Room.escape, (phase, 2, 2))
    assert (log.status, len(read_trials(tmp_path).trials)) == ("aborted", kept)
    assert not judge_run(log).usable


def test_a_pause_is_instant_and_the_cut_trial_is_marked_and_played_again(tmp_path):
    log = operated(tmp_path, pause, rig=rig_with(notes=["stimulation on"]))
    events, trials = events_of(log, tmp_path), read_trials(tmp_path).trials
    paused = next(phase for phase in log.of("phase") if phase["name"] == "paused")
    assert 0 < paused["time"] - log.times("pause")[0] <= 2 / 60 + 1e-6
    cut = [f"interrupted_{name}" for name in ("choice", "highlight", "delay")]
    assert list(events.trial_type[events.interrupted == 1])[:4] == [*cut, "choice"]
    assert list(events.note.dropna()) == ["stimulation on"]
    assert len(trials) == 12
    assert list(trials.interrupted.astype(int)) == [0] * 5 + [1] + [0] * 6


def test_a_pause_after_the_outcome_shows_it_again_but_asks_for_no_new_choice(tmp_path):
    events = events_of(operated(tmp_path, pause, ("feedback", 2, 2)), tmp_path)
    shown = events.trial_type[(events.block == 2) & (events.trial == 2)]
    assert list(shown) == ["choice", "highlight", "delay", "interrupted_feedback", "feedback", "interval"]


def test_a_scanner_run_cannot_be_paused(tmp_path):
    log = operated(tmp_path, pause, ("delay", 1, 2), rig_with(**SCANNER))
    assert "paused" not in [phase["name"] for phase in log.of("phase")]
    assert "cannot be paused" in str(judge_run(log))


def test_a_time_budget_stops_in_time_with_the_last_screen(tmp_path):
    log = play(tmp_path, short_prosocial(trials_per_block=40), limits=Limits(minutes=2))
    last = list(log.of("phase"))[-1]
    assert (log.status, last["name"]) == ("stopped", "end")
    assert 115 < last["time"] < 121
    assert judge_run(log).usable


def test_the_operator_is_warned_when_answers_or_pulses_stop(tmp_path):
    misses = {(1, number): None for number in (2, 3, 4)}
    log = play(tmp_path, rig=rig_with(**SCANNER), choices=misses)
    status, alarms = Status(log.header), {}
    for event in log.events:
        if event["event"] != "pulse" or event["time"] < log.zero + 20:
            status.see(event)
        for alarm in status.alarms(event["time"]):
            alarms.setdefault(alarm, event["time"])
    assert 20 < alarms["The scanner's pulses have stopped."] - log.zero < 25
    assert alarms["The participant has stopped answering."] == log.times("trial")[3]
    assert status.summary(0)["Answers"] == "1 given, 3 missed"
    assert judge_run(log).faults == ["3 of 4 trials were missed."]

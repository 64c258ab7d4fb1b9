"""Typing in another window, stray pulses, stuck buttons and stalls: none steers a run or passes as sound."""

import numpy as np
import pytest
from virtual import SCANNER, Room, events_of, play, rig_with

from sociolab.analysis.fmri import export_regressors, read_study
from sociolab.hardware.lines import Router
from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.errors import InputError
from sociolab.protocols.log import bids
from sociolab.protocols.log.verdict import judge_run
from sociolab.protocols.log.zero import correct_zero
from sociolab.protocols.tables import read_trials
from sociolab.tasks.runtime.rigs import load_rig

MRI = rig_with(**SCANNER)


def scan(root, before=None, during=None, rig=MRI, first=5.0, **options):
    """The series begins `first` seconds into the wait. Gives the log and that first pulse's time."""
    began = []

    def script(room, phase):
        if phase["name"] == "scanner_wait":
            began.append(phase["time"] + first)
            for volume in range(70):
                room.elsewhere("pulse", began[0] + volume)
            if before:
                before(room, began[0])
        elif phase["name"] in ("instructions", "end") and not options.get("autopilot", True):
            room.tap("confirm", phase["time"] + 0.3)
        if during:
            during(room, phase)

    return play(root, rig=rig, room=Room(rig, script, own_scanner=False), **options), began[0]


def type_a_five(room, time):
    for earlier in (0.3, 0.2, 0.1):
        room.elsewhere("unknown", time - earlier)
    room.elsewhere("pulse", time)


def assert_on_time(log, root, first):
    assert log.zero == pytest.approx(first, abs=1e-5)
    assert events_of(log, root).query("trial_type == 'choice'").onset.iloc[0] == pytest.approx(10, abs=0.01)


@pytest.mark.parametrize("early", [0.3, 0.6, 1.3, 1.66, 3.5])
def test_a_stray_pulse_yields_to_the_series_that_follows(tmp_path, early):
    log, first = scan(tmp_path, lambda room, first: room.send("pulse", first - early))
    assert_on_time(log, tmp_path, first)
    assert judge_run(log).usable and f"moved by +{early:.3f} s" in str(judge_run(log))


@pytest.mark.parametrize("leading", [0, 4])
@pytest.mark.parametrize("early", [1.2, 2.0, 4.4])
def test_a_typed_five_starts_nothing(tmp_path, early, leading):
    rig = rig_with(scanner={**SCANNER["scanner"], "leading_pulses": leading})
    log, first = scan(tmp_path, lambda room, first: type_a_five(room, first - early), rig=rig)
    assert_on_time(log, tmp_path, first + leading)
    assert judge_run(log).usable and len(log.times("zero")) == 1


def test_a_true_first_pulse_amid_typing_is_found_and_doubted_until_it_is_confirmed(tmp_path):
    def typing(room, first):
        for time in np.arange(-1, 20, 0.2):
            room.elsewhere("unknown", first + time + 0.05)
        room.elsewhere("pulse", first + 9.1)

    log, first = scan(tmp_path, typing)
    assert_on_time(log, tmp_path, first)
    assert [("amid typing" in fault) for fault in judge_run(log).faults] == [True]
    with pytest.raises(InputError, match="sub-01_run-01: every onset is in doubt"):
        export_regressors(read_study(tmp_path, glm=plain_glm(tmp_path)), tmp_path / "out")
    assert judge_run(correct_zero(log, 0)).usable
    export_regressors(read_study(tmp_path, glm=plain_glm(tmp_path)), tmp_path / "out", ["fsl"])


def test_a_first_pulse_that_is_a_little_out_of_step_is_doubted_but_not_dropped(tmp_path):
    log, first = scan(tmp_path, lambda room, first: room.send("pulse", first - 0.85))
    assert log.zero == pytest.approx(first - 0.85, abs=1e-5)
    assert "out of step" in judge_run(log).doubts[0]


def plain_glm(root):
    (root / "glm.toml").write_text('phases = ["choice", "feedback"]')
    return root / "glm.toml"


def test_the_box_answers_without_the_focus_and_typing_is_flagged_trial_by_trial(tmp_path):
    def during(room, phase):
        onset, trial = phase["time"], phase.get("trial")
        if phase["name"] != "choice":
            return
        if trial == 2:  # "run 1", and then the participant
            room.elsewhere("unknown", onset + 0.2)
            room.elsewhere("press", onset + 0.3, "1", "left")
        if trial == 3:  # "1:"
            room.elsewhere("press", onset + 0.3, "1", "left")
            room.elsewhere("unknown", onset + 0.4)
        room.elsewhere("press", onset + 1.5, "2", "right")

    log, _ = scan(tmp_path, during=during, autopilot=False)
    trials = read_trials(tmp_path).trials
    assert list(trials.spoiled.fillna("")) == ["", "", "keys were typed in another window", ""]
    assert trials.response_time.to_numpy() == pytest.approx([1.5, 1.5, np.nan, 1.5], nan_ok=True)
    assert trials.choice.notna().all() and set(trials.caveat) == {
        "answered while another window was in front"
    }
    assert not judge_run(log).usable


@pytest.mark.parametrize(
    ("rig", "heard"), [("laptop", {"f1"}), ("mri-forp", {"f1", "1", "5"}), ("mri-forp-ascii", {"f1"})]
)
def test_from_another_window_only_a_box_and_the_notes_are_heard(rig, heard):
    arrived = []
    router = Router(load_rig(rig).lines()[0], arrived.append)
    for key in ("p", "escape", "space", "left", "return", "1", "5", "f1", "x"):
        router.press_elsewhere(key, 0.0, "keyboard 0")
    assert {item.code for item in arrived} == {*heard, "a key in another window"}


def test_a_stuck_button_answers_nothing_and_spoils_the_trials(tmp_path):
    def stick(room, first):
        for time in np.arange(0, 60, 1 / 30):
            room.send("press", first + time, "1", "left")

    def during(room, phase):
        if phase["name"] == "choice":
            room.tap("right", phase["time"] + 0.6)

    log, _ = scan(tmp_path, stick, during, autopilot=False)
    assert {event["role"] for event in log.of("response")} == {"confirm", "right"}
    assert set(read_trials(tmp_path).trials.spoiled) == {"button 1 was stuck"}
    assert "4 of 4 trials are spoiled" in judge_run(log).faults[0]


def test_a_button_that_repeats_slowly_spoils_the_trials_too(tmp_path):
    def drum(room, first):
        for time in np.arange(0, 60, 0.27):
            room.send("press", first + time, "1", "left")

    scan(tmp_path, drum, autopilot=False)
    reasons = read_trials(tmp_path).trials.spoiled
    assert reasons.notna().all() and "button 1 was repeating before the screen came" in set(reasons)


def test_a_flood_makes_no_huge_log(tmp_path, monkeypatch):
    monkeypatch.setattr("sociolab.tasks.runtime.strays.FLOOD_LINES", 100)

    def flood(room, first):
        for time in np.arange(0, 10, 1 / 2000):
            room.send("press", first + time, "4", "option4")
            room.send("pulse", first + time + 20)

    log, _ = scan(tmp_path, flood)
    assert len(log.events) < 2500 and {event["of"] for event in log.of("flood")} == {"press", "pulse"}


def test_an_answer_before_the_screen_could_be_seen_is_spoiled_and_keeps_its_outcome(tmp_path):
    def script(room, phase):
        hasty = (phase["name"], phase.get("block"), phase.get("trial")) == ("choice", 1, 3)
        room.send("press", phase["time"] + (0.041 if hasty else 0.2), "key", "right", "confirm")

    log = play(tmp_path, room=Room(rig_with(), script), autopilot=False)
    table = read_trials(tmp_path)
    assert table.trials.spoiled.dropna().to_dict() == {2: "answered in 41 ms"}
    assert table.trials.outcome.notna().all() and "1 trial(s) of sub-01 are spoiled" in table.notes[0]
    assert judge_run(log).usable and "1 of 12 trials are spoiled" in str(judge_run(log))


def test_feedback_that_a_stall_swallowed_is_spoiled_and_is_no_event_of_the_glm(tmp_path):
    def stall(room, phase):
        if (phase["name"], phase.get("trial")) == ("delay", 2):
            room.display.stall = 6.0

    log, _ = scan(tmp_path, during=stall)
    (spoiled,) = (
        events_of(log, tmp_path).dropna(subset="spoiled").query("trial_type == 'feedback'").itertuples()
    )
    assert spoiled.trial == 2 and spoiled.spoiled.startswith("feedback was shown for 17 of")
    export_regressors(read_study(tmp_path, glm=plain_glm(tmp_path)), tmp_path / "out", ["fsl"])
    feedback, nuisance = (
        np.loadtxt(next(tmp_path.glob(f"out/fsl/*/*_{n}.txt"))) for n in ("feedback", "spoiled")
    )
    assert len(feedback) == 3 and spoiled.onset in nuisance[:, 0] and spoiled.onset not in feedback[:, 0]


def test_a_rating_that_a_crash_took_is_flagged(tmp_path):
    log = play(tmp_path, load_protocol("ultimatum"))
    lines = log.path.read_bytes().splitlines(True)
    lost = next(at for at, line in enumerate(lines) if b'"trial_update"' in line and b'"block":1' in line)
    log.path.write_bytes(b"".join(lines[:lost]))
    bids.retire_events(log, tmp_path)
    play(tmp_path, load_protocol("ultimatum"), resume=True)
    table = read_trials(tmp_path)
    assert list(table.trials.caveat.dropna()) == ["cut off during rating"] and len(table.trials) == 60
    assert any("cut off during rating" in note for note in table.notes)

"""Sliders, clicks and counts as decisions, with sounds and markers, through the real loop."""

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from media import sound_card, tones_in, write_movie
from support import SOCIOLAB, refusal
from virtual import Room, events_of, play, rig_with, short_prosocial
from window import recorded, running

from sociolab.hardware.inputs import MOUSE, Input
from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.errors import InputError
from sociolab.protocols.markers import PhaseMarker, marker_codes
from sociolab.protocols.tables import read_trials

SCRIPT = """
from sociolab.protocols.protocol import Protocol
from sociolab.protocols.timing import Duration, Timing, Timings, Window
from sociolab.protocols.trials import Column, Decision, Trial
from sociolab.stimuli.layouts import *
from sociolab.stimuli.screen import *
from sociolab.tasks.runtime import *

class Times(Timing):
    choice: Window
    work: Duration
    feedback: Duration

class Rules(Protocol):
    columns = (
        Column("amount", "", "number", limits=(0, 50), step=1, answer=True, present="answered"),
        Column("presses", "", "number", limits=(0, 45), step=1, present="sometimes"),
        Column("work_time", "", "number", present="sometimes"),
    )
    later_decisions = (Decision("presses", "work", "work_time"),)
    timing: Timings[Times]

    def schedule(self, participant):
        return [Trial(1, number, {}, {}, ("choice", "work", "feedback")) for number in (1, 2)]

class Script(Task[Rules]):
    def play(self, trial, slots):
        amount = yield from FIRST
        presses = yield from count_presses("work", lambda n: message(f"{n} so far"), slots["work"])
        yield Result({"amount": amount, "presses": presses})
        yield LAST
"""
SLIDER = 'slide("choice", lambda v: (heading(f"{v}"),), range(51), slots["choice"], button="OK")'
CARDS = 'pick("choice", (), (0, 10, 50), slots["choice"], (), areas=option_areas(3))'
FEEDBACK = 'Phase("feedback", message(f"gave {amount}") + (heading(f"did {presses}"),), slots["feedback"])'


@pytest.fixture
def written(tmp_path):
    def written(first=SLIDER, last=FEEDBACK, choice=4, work=3, feedback=1):
        (tmp_path / "own.py").write_text(SCRIPT.replace("FIRST", first).replace("LAST", last))
        times = f"{{ choice = {choice}, work = {work}, feedback = {feedback} }}"
        (tmp_path / "own.toml").write_text(
            f'paradigm = "own.py"\nfinal_screen = 0.1\ntiming = {{ behavioural = {times}, fmri = {times} }}'
        )
        return tmp_path / "own.toml"

    return written


def person(act):
    def script(room, phase):
        if phase["name"] == "ready":
            room.tap("confirm", phase["time"] + 0.2)
        act(room, phase["name"], phase.get("trial"), phase["time"])

    return Room(rig_with(), script)


def point(room, kind, time, x, y):
    room.queue.append((time, Input(kind, time, MOUSE, "click", at=(x, y))))


def table(tmp_path, protocol, *columns):
    trials = read_trials(tmp_path / "data", protocol).trials
    return trials[list(columns)].astype(float).fillna(-1).to_numpy().tolist()


def test_a_slider_and_a_count_are_decisions_with_times(written, tmp_path):
    def act(room, phase, trial, onset):
        if phase == "choice":
            for number in range(3):
                room.tap("left", onset + 0.3 + 0.2 * number)
            if trial == 1:
                room.tap("confirm", onset + 1.25)
        elif phase == "work" and trial == 1:  # two fingers, whose presses fall in one frame
            for number in range(10):
                room.send("press", onset + 0.201 + 0.25 * number, "a", "confirm")
                room.send("press", onset + 0.203 + 0.25 * number, "b", "confirm")

    play(tmp_path / "data", load_protocol(protocol := written()), room=person(act), autopilot=False)
    assert table(tmp_path, protocol, "amount", "response_time", "presses", "work_time") == [
        [22, 1.25, 20, 2.453],
        [-1, -1, 0, -1],  # moved and never confirmed: no answer, and no time
    ]


def test_a_scale_is_clicked_and_dragged(written, tmp_path):
    def act(room, phase, trial, onset):
        if phase == "choice":
            point(room, "click", onset + 0.5, -0.42, -0.1 if trial == 1 else 0.3)
            point(room, "drag", onset + 0.6, 0.0, -0.1)
            point(room, "drag", onset + 0.7, 0.252, -0.3)
            point(room, "click", onset + 1.5, 0.05, -0.3)

    log = play(tmp_path / "data", load_protocol(protocol := written()), room=person(act), autopilot=False)
    assert table(tmp_path, protocol, "amount", "response_time") == [[40, 1.5], [25, 1.5]]
    assert [click["at"] for click in log.of("click")] == [[-0.42, 0.3]]


@pytest.mark.parametrize(("first", "amounts"), [(SLIDER, (3, 44)), (CARDS, (0, 50))])
def test_the_autopilot_gives_a_model_s_answers_at_its_times(written, tmp_path, first, amounts):
    rows = {
        (1, 1): {"amount": 3.2, "response_time": 3.9, "presses": 31, "work_time": 2.5},
        (1, 2): {"amount": 44, "response_time": 0.31, "presses": 0},
    }
    play(tmp_path / "data", load_protocol(protocol := written(first)), choices=rows)
    assert table(tmp_path, protocol, "amount", "response_time", "presses", "work_time") == [
        [amounts[0], 3.9, 31, 2.5],
        [amounts[1], 0.31, 0, -1],
    ]


def texts_built(tmp_path, protocol):
    room, built = Room(rig_with()), set()
    room.display.prepare = lambda items: built.update(getattr(item, "text", "") for item in items)
    play(tmp_path / "data", protocol, room=room)
    return built


def test_what_follows_from_any_answer_is_built_before_the_run(written, tmp_path):
    assert texts_built(tmp_path, load_protocol(written())) >= {
        *(f"gave {amount}" for amount in [*range(51), None]),
        *(text for count in range(46) for text in (f"did {count}", f"{count} so far")),
    }


def test_a_count_written_with_updates_runs_and_is_built(written, tmp_path):
    counted = "\n        ".join(
        [
            'Phase("choice", (), 0.1)',
            'count, press = 0, (yield Phase("work", (), slots["work"], ("confirm",)))',
            'while press: count += 1; press = yield Update(message(f"bar {count}"))',
            'yield Phase("feedback", message(f"{count} presses"), 1)',
        ]
    )
    assert texts_built(tmp_path, load_protocol(written(CARDS, counted))) >= {
        f"{n} presses" for n in range(46)
    }


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ('Phase("feedback", (), 1, sound=Sound("win.wav"))', "win.wav: there is no such sound"),
        ('Phase("feedback", (Movie(f"{amount}.mp4"),), 1)', ".mp4: there is no such movie"),
        ('Phase("feedback", (Stimulus("ImageStim", image="a.png"),), 1)', "there is no file"),
    ],
)
def test_a_missing_file_is_named_before_the_window_opens(written, tmp_path, last, message):
    assert message in refusal("run", written(last=last), "--subject", "1", "--out", tmp_path / "data")


def test_clicks_a_movie_and_sounds_in_a_real_window(written, tmp_path, screen):
    write_movie(tmp_path / "clip.mkv", 90, hertz=900)
    soundfile.write(tmp_path / "win.wav", 0.5 * np.sin(2 * np.pi * 600 * np.arange(2400) / 8000), 8000)
    first = CARDS.replace("(3))", "(3), sound=Sound(300, 0.2))")
    shown = '(Movie("clip.mkv", volume=trial.trial - 1), Stimulus("GratingStim", size=0.1))'
    last = (
        f'Phase("feedback", {shown}, slots["feedback"], sound=Sound("win.wav") if trial.trial == 1 else None)'
    )
    protocol, root = written(first, last, choice=20, work=0.8), tmp_path / "data"
    (rig := tmp_path / "rig.toml").write_text('speaker = "system"')
    with (
        sound_card(heard := tmp_path / "heard.npz") as card,
        running([SOCIOLAB, "run", protocol, "--subject", "1", "--rig", rig], root, screen | card) as task,
    ):
        task.answer([("ready", "space")])
        for x in (140, 660):
            task.wait_for("sound", name="300 Hz")
            task.xdotool(f"sleep 0.4 mousemove {x} 300 click 1")
        task.finish()
    log, events = recorded(root)
    assert [row["amount"] for row in log.trials.values()] == [0, 50]
    assert [line["at"][0] for line in log.of("response") if "at" in line] == [-0.4333, 0.4333]
    assert np.allclose(tones_in(heard)[:, :2], [(300, 0.2), (600, 0.3), (300, 0.2), (900, 1)], rtol=0.15)
    onsets = events.groupby("trial_type")["onset"].agg(list)
    assert onsets["stimulus_onset"][::2] == onsets["feedback"]
    sounds = events.loc[events["trial_type"] == "sound_onset"]
    assert sounds["presented_item"].tolist() == ["300 Hz", "win.wav", "300 Hz", "clip.mkv"]
    assert np.allclose(sounds["duration"], [0.2, 0.3, 0.2, 1], rtol=0.15), (
        "the soundtrack ends with its screen"
    )
    assert np.allclose(sounds["onset"], sorted(onsets["choice"] + onsets["feedback"]), atol=0.3)
    assert len(read_trials(root, protocol).trials) == 2


MARKED = {
    "feedback": {
        "code": 100,
        "recipient": {"self": 10, "other": 20, "noone": 30},
        "outcome": {"0": 1, "1": 2},
    }
}


def test_a_marker_carries_the_condition_and_the_outcome(tmp_path):
    rig = rig_with(markers={"eeg": {"device": "emulated"}})
    room, protocol = Room(rig), short_prosocial(markers=MARKED, practice_trials=2)
    log = play(tmp_path, protocol, rig, room)
    sent = [(code, label) for code, label, _ in room.marks if label.startswith("feedback")]
    tens = {"self": 110, "other": 120, "noone": 130}
    assert [code for code, _ in sent] == [100, 100] + [
        tens[row["recipient"]] + 1 + row["outcome"] for row in log.trials.values()
    ]
    assert all(log.header["markers"][label] == code for code, label in sent)
    assert log.header["markers"]["feedback/recipient=other/outcome=1"] == 122
    assert len(events_of(log, tmp_path).query("trial_type == 'feedback'")) == 12


@pytest.mark.parametrize(
    ("markers", "message"),
    [
        ({"feedback": {"code": 11}}, "choice and feedback would both send 11"),
        ({"feedback": {"code": 100, "outcome": {"0": 0, "1": 1}}}, "outcome.0"),
        ({"feedback": {"code": 250, "outcome": {"0": 1, "1": 5}}}, "outcome=1 comes to 255"),
        ({"feedback": {"code": 100, "outcom": {"0": 1}}}, "did you mean 'outcome'"),
        ({"feedback": {"code": 100, "outcome": {"1": 1}}}, "give a number for '0' too"),
        ({"choice": {"code": 100, "outcome": {"0": 1, "1": 2}}}, "not yet known when choice begins"),
        ({"feedbak": {"code": 100}}, "did you mean 'feedback'"),
    ],
)
def test_markers_that_could_mislead_are_refused(tmp_path, markers, message):
    with pytest.raises(InputError, match=message):
        play(tmp_path, short_prosocial(markers=markers))


LEVELS = st.dictionaries(st.sampled_from("abc"), st.integers(1, 60), min_size=1)


@given(st.integers(1, 200), LEVELS, LEVELS)
def test_a_table_is_taken_exactly_if_every_code_can_be_read_back(code, first, second):
    sums = [code + one + other for one in (0, *first.values()) for other in (0, *second.values())]
    markers = {"feedback": PhaseMarker(code=code, first=first, second=second)}
    if len(set(sums)) == len(sums) and 9 < min(sums) <= max(sums) < 255:
        assert sorted(marker_codes(["feedback"], markers).values())[9:] == sorted(sums)
    else:
        with pytest.raises(ValueError):
            marker_codes(["feedback"], markers)

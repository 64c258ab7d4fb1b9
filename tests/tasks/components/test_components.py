"""Questions in the real loop, answered by buttons, clicks and typing."""

import heapq

import pytest
from hypothesis import given
from hypothesis import strategies as st
from studies import study_of
from support import sociolab
from virtual import Room, play, rig_with

from sociolab.hardware.inputs import Input
from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.questions import Question
from sociolab.protocols.tables import read_trials
from sociolab.stimuli.screen import Text
from sociolab.tasks.components import ask
from sociolab.tasks.runtime import Response
from sociolab.tasks.session.launch import new_task
from sociolab.tasks.session.planning import Request, plan_run
from sociolab.tasks.study.replay import replay

CHOICE = 'options = ["0 = No", "1 = Maybe", "2 = Yes"]'
LIST = f"options = {[f'{number} = Option {number}' for number in range(8)]}"
RATING = 'min = 1, max = 7, anchors = ["Low", "High"]'
NUMBER = 'type = "number", min = 18, max = 99'


def form_of(folder, *questions, kind="questionnaire"):
    asked = ", ".join(f'{{ name = "q{at}", text = "Well?", {own} }}' for at, own in enumerate(questions, 1))
    text = f'visits.1 = ["form"]\n[steps.form]\nkind = "{kind}"\nquestions = [{asked}]'
    return study_of(folder, text).variant({}).steps["form"].protocol


def answer(folder, form, *moves, rig=None, gap=0.2):
    """`moves` has a list for each phase: roles, texts to click on, or a colon and what to type."""
    rig, waiting, clicks = rig or rig_with(), list(moves), []

    def script(room, phase):
        if not waiting:
            room.escape(phase["time"] + 0.1)
            return
        for number, move in enumerate(waiting.pop(0), start=1):
            time = phase["time"] + gap * number
            if isinstance(move, Input):
                heapq.heappush(room.queue, (time, move._replace(time=time)))
            elif move.startswith(":"):
                for at, letter in enumerate(move[1:]):  # all within one frame
                    heapq.heappush(room.queue, (time + at * 1e-5, Input("text", time, "keyboard", letter)))
            elif move in ("left", "right", "confirm"):
                room.tap(move, time)
            else:
                place = next(i.at for i in room.display.screen if isinstance(i, Text) and i.text == move)
                clicks.append(place)
                heapq.heappush(room.queue, (time, Input("click", time, "mouse", "click", at=place)))

    return play(folder / "data", form, rig, Room(rig, script), autopilot=False, run=0)


@pytest.mark.parametrize(
    ("question", "moves", "expected"),
    [
        (CHOICE, ["confirm", "confirm", "left", "right", "confirm"], 1),
        (CHOICE, ["left", "confirm"], 0),
        (CHOICE, ["right", "confirm"], 2),
        (CHOICE, ["Continue", "Yes", "No", "Continue"], 0),
        (LIST, [Input("unknown", 0, "keyboard", "down"), "confirm"], 0),
        (LIST, ["right", "confirm"], 0),
        (f"{CHOICE}, optional = true", ["right", "right", "confirm"], None),
        (f"{CHOICE}, optional = true", ["Yes", "Skip"], None),
        (RATING, ["confirm", "right", "confirm"], 4),
        (RATING, [*["left"] * 9, "confirm"], 1),
        (f"{RATING}, step = 0.5", ["right", "right", "confirm"], 4.5),
        (RATING, [Input("click", 0, "mouse", "click", at=(0.33, -0.08)), "Continue"], 6),
        (f'{CHOICE}, type = "multiple"', ["Continue", "Yes", "Maybe", "No", "Maybe", "Continue"], [0, 2]),
        (f'{CHOICE}, type = "multiple"', ["right", "confirm", "left", "confirm"], [0]),
        (NUMBER, [":7\r", ":\b2x5,5\r"], 25.5),
        (NUMBER, ["4", "2", "Continue"], 42),
        (NUMBER, ["right", "right", "right", "confirm", "confirm", *["left"] * 3, "confirm"], 22),
        ('type = "text"', [":\r", ":Ça va, 你好\r"], "Ça va, 你好"),
    ],
)
def test_a_question_can_be_answered_in_every_way(tmp_path, question, moves, expected):
    log = answer(tmp_path, form_of(tmp_path, question), moves)
    assert log.status == "complete" and log.memory["q1"] == expected
    assert log.memory["q1:seconds"] == pytest.approx(0.2 * len(moves), abs=0.001)


def test_typed_letters_neither_steer_the_run_nor_reach_the_log_as_keys(tmp_path):
    keys = [Input("operator", 0, "keyboard", "p"), Input("press", 0, "keyboard", "space", ("confirm",))]
    log = answer(tmp_path, form_of(tmp_path, 'type = "text"'), [":p", *keys, ": q\r"])
    assert log.memory["q1"] == "p q" and not list(log.of("pause", "press", "unknown"))


def test_a_box_that_poses_as_a_keyboard_types_nothing(tmp_path):
    rig = rig_with(responses={"box": {"device": "forp"}})
    log = answer(tmp_path, form_of(tmp_path, 'type = "text"'), [":a1b2\r"], rig=rig)
    assert log.memory["q1"] == "ab"


def test_each_answer_is_saved_at_once_and_not_asked_for_again(tmp_path):
    form = form_of(tmp_path, CHOICE, RATING, CHOICE)
    first = answer(tmp_path, form, ["Yes", "Continue"])
    assert first.status == "aborted" and first.memory["q1"] == 2
    second = answer(tmp_path, form, ["left", "confirm"], ["No", "Continue"])
    assert [phase["name"] for phase in second.of("phase")] == ["q2", "q3"]
    assert [second.memory[name] for name in ("q1", "q2", "q3")] == [2, 4, 0]


def test_a_quiz_gives_feedback_asks_again_and_tells_the_operator(tmp_path):
    form = form_of(tmp_path, f"{CHOICE}, correct = 2", f"{CHOICE}, correct = 0", kind="quiz")
    wrong, right = [["Maybe", "Continue"], ["confirm"]], [["Yes", "Continue"], ["Continue"]]
    log = answer(tmp_path, form, *wrong, *right, *wrong * 3)
    assert (log.memory["q1:attempts"], log.memory["q2:attempts"]) == ([1, 2], [1, 1, 1])
    assert [remark["text"][:2] for remark in log.of("warning")] == ["q2", "Th"]


@given(
    st.sampled_from(["choice", "multiple", "rating", "number", "text"]),
    st.booleans(),
    st.lists(st.sampled_from(["left", "right", "confirm"]), min_size=20, max_size=200),
)
def test_no_pressing_gives_an_answer_that_the_question_does_not_allow(kind, optional, presses):
    listed = {"options": ["a", "b", "c"]} if kind in ("choice", "multiple") else {}
    question = Question(
        name="q", text="?", type=kind, min=1, max=5, anchors=["a", "b"], optional=optional, **listed
    )
    protocol = load_protocol("prosocial")
    script = ask(
        new_task(protocol, rig_with(), plan_run(protocol, Request("1"), "behavioural", True, [])), question
    )
    next(script)
    try:
        for role in presses:
            script.send(Response(role, 0, 1.0))
    except StopIteration as end:
        value = end.value.value
        typed = "|".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
        assert question.read(typed) == value


SCRIPT = """
from sociolab.protocols.paradigm import Paradigm
from sociolab.protocols.paradigms.prosocial import Prosocial
from sociolab.tasks.components import Question, ask, questionnaire
from sociolab.tasks.prosocial import ProsocialTask
from sociolab.tasks.runtime import Result
from sociolab.analysis.paradigms.prosocial.models import MODELS

SURE = Question(name="sure", text="How sure?", min=0, max=100, anchors=["Not", "Very"])
class Rated(Prosocial):
    pass
class RatedTask(ProsocialTask):
    def play(self, trial, slots):
        yield from super().play(trial, slots)
        reply = yield from ask(self, SURE, 4.0, autopilot=trial.trial)
        yield Result({"sure": reply.value})

    def ending(self):
        yield from questionnaire(self, [Question(name="close", text="Close?", type="number")], {"close": 6})
"""


def test_a_labs_own_task_can_ask_and_the_answers_reach_the_trial_table(tmp_path):
    (tmp_path / "rated.py").write_text(SCRIPT)
    file = tmp_path / "rated.toml"
    file.write_text(
        'extends = "prosocial"\nparadigm = "rated.py"\nblocks_per_recipient = 1\ntrials_per_block = 2'
    )
    sociolab("run", file, "--subject", "1", "--autopilot", "--no-window", "--out", tmp_path / "data")
    trials = read_trials(tmp_path / "data", file).trials
    assert trials["sure"].astype(int).tolist() == [1, 2] * 3 and set(trials["close"].astype(int)) == {6}


@pytest.mark.parametrize(("version", "press"), [("0.2.0", "right"), ("0.2.1", "left")])
def test_presses_are_checked_by_the_arrows_of_the_version_that_recorded_them(tmp_path, version, press):
    script = SCRIPT.replace('min=0, max=100, anchors=["Not", "Very"]', CHOICE)
    (tmp_path / "rated.py").write_text(script.replace("trial.trial", "1"))
    file = tmp_path / "rated.toml"
    file.write_text(
        'extends = "prosocial"\nparadigm = "rated.py"\nblocks_per_recipient = 1\ntrials_per_block = 1'
    )
    log = play(tmp_path / "data", protocol := load_protocol(file))
    log.header["versions"]["sociolab"] = version
    for click in (event for event in log.of("response") if event["role"] == "place2"):
        click["role"] = press
    assert [row["sure"] for row in replay([log], protocol).rows] == [0] * 3

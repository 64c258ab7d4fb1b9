"""Asking one question."""

from collections.abc import Generator
from typing import Any, NamedTuple

from ...hardware.inputs import PAIR_ROLES
from ...protocols.questions import Answer, Question
from ...protocols.timing import Slot
from ..runtime import Phase, Response, Task, Update
from ..runtime.steps import Step
from .controls import Chooser, Control, Entry, MultipleChooser, Slider

CONTROLS: dict[str, type[Control]] = {
    "choice": Chooser,
    "split": Chooser,
    "multiple": MultipleChooser,
    "rating": Slider,
    "number": Entry,
    "text": Entry,
}


class Reply(NamedTuple):
    """`seconds` run from the onset to the confirmation. Both are None if time ran out."""

    value: Answer
    seconds: float | None


def ask(
    task: Task[Any],
    question: Question,
    slot: Slot | float | None = None,
    autopilot: Answer = None,
    progress: float | None = None,
) -> Generator[Step, Response | None, Reply]:
    """Show a question, as a phase of the question's name, until it is answered or its slot ends.

    Parameters
    ----------
    autopilot
        What the autopilot answers. By default the correct answer, or else a middling one.
    progress
        The share of a questionnaire that is done, for a bar at the top.
    """
    control = CONTROLS[question.type](task, question, progress)
    presses = control.presses(_usual_answer(question) if autopilot is None else autopilot)
    accepts = (*control.more_roles, *PAIR_ROLES)
    response = yield Phase(question.name, control.screen(), slot, accepts, presses, control.targets)
    while response and not control.take(response):
        response = yield Update(control.screen())
    return Reply(control.answer, round(response.time, 4)) if response else Reply(None, None)


def _usual_answer(question: Question) -> Answer:
    if question.correct is not None:
        return question.correct
    if values := question.values:
        return values[len(values) // 2]
    return "ok" if question.type == "text" else question.min or question.max or 0

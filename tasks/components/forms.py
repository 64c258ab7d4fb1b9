"""Several questions or pages in a row. Each answer is saved as it is given, and none is asked for twice."""

from collections.abc import Generator, Mapping, Sequence
from typing import Any

from ...protocols.questions import Answer, Question, attempts_key, seconds_key
from ...stimuli import questions as screens
from ...stimuli.screen import GREEN, RED, Screen
from ..runtime import Phase, Phases, Remark, Remember, Response, Task
from ..runtime.steps import Step
from .asking import ask


def read_pages(task: Task[Any], pages: Sequence[str]) -> Phases:
    """Show pages of text, which the participant can turn forwards and back."""
    text, page = task.protocol.text, 0
    while page < len(pages):
        screen = screens.page(task.say(pages[page]), task.say(text.turn_page if page else text.proceed))
        response = yield _with_buttons(task, "page", screen, back=page > 0)
        page += -1 if response and response.role == "left" else 1


def questionnaire(
    task: Task[Any], questions: Sequence[Question], autopilot: Mapping[str, Answer] | None = None
) -> Generator[Step, Response | None, dict[str, Answer]]:
    """Ask what `task.memory` does not hold yet. Gives every answer by its question's name."""
    for done, question in enumerate(questions):
        if question.name not in task.memory:
            progress = done / len(questions) if len(questions) > 1 else None
            reply = yield from ask(task, question, None, (autopilot or {}).get(question.name), progress)
            yield Remember({question.name: reply.value, seconds_key(question.name): reply.seconds})
    return {question.name: task.memory.get(question.name) for question in questions}


def quiz(
    task: Task[Any], questions: Sequence[Question], attempts: int = 3
) -> Generator[Step, Response | None, bool]:
    """Ask each question until it is right, or `attempts` times. Gives whether all were right in the end."""
    words, passed = task.protocol.text.components, True
    for done, question in enumerate(questions):
        given = list(task.memory.get(attempts_key(question.name), []))
        while len(given) < attempts and not (given and question.is_right(given[-1])):
            reply = yield from ask(task, question, progress=done / len(questions))
            given = [*given, reply.value]
            yield Remember({question.name: reply.value, attempts_key(question.name): given})
            right, spent = question.is_right(reply.value), len(given) == attempts
            if spent and not right:
                yield Remark(f"{question.name} was answered wrongly {attempts} time(s): please explain it.")
            title = task.say(words.correct if right else words.failed if spent else words.incorrect)
            screen = screens.feedback(
                task.say(question.text),
                title,
                GREEN if right else RED,
                task.say(question.explanation),
                task.say(task.protocol.text.proceed),
            )
            yield _with_buttons(task, "answer", screen)
        passed &= question.is_right(given[-1])
    return passed


def _with_buttons(task: Task[Any], name: str, screen: Screen, back: bool = False) -> Phase:
    words = task.protocol.text.components
    labels = {"left": words.back, "confirm": words.done} if back else {"confirm": words.done}
    boxes = screens.buttons(len(labels))
    cards = screens.cards(boxes, [task.say(label) for label in labels.values()], None)
    return Phase(
        name, (*screen, *cards), None, tuple(labels), ["confirm"], dict(zip(labels, boxes, strict=True))
    )

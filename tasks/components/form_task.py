"""The script of a study's pages, consent, questionnaires and quizzes."""

import numpy as np

from ...protocols.participant import Participant
from ...protocols.questions import Answer, Question
from ...protocols.study.form import FormProtocol
from ..runtime import Phases, Remark, Task
from .forms import questionnaire, quiz, read_pages


class FormTask(Task[FormProtocol]):
    def instructions(self) -> Phases:
        form, questions = self.protocol, self.protocol.questions
        if form.shuffle:
            order = self.participant.random("items", form.name).permutation(len(questions))
            questions = [questions[place] for place in order]
        yield from read_pages(self, form.pages)
        if form.kind == "quiz":
            if not (yield from quiz(self, questions, form.attempts)):
                yield Remark("The quiz was not passed.")
        elif form.kind == "consent":
            for question in questions:
                answers = yield from questionnaire(self, [question])
                if not question.is_right(answers[question.name]):
                    yield Remark("Consent was not given.")
                    yield from read_pages(self, [form.text.components.declined])
                    return
        else:
            simulated = self.plan.simulated
            answers = {one.name: simulated_answer(one, self.participant) for one in questions if simulated}
            yield from questionnaire(self, questions, answers)

    def farewell(self, text: str, **values: object) -> Phases:
        yield from ()


def simulated_answer(question: Question, person: Participant) -> Answer:
    """The items of a scale share a trait, which lasts from visit to visit."""
    if question.correct is not None or question.type == "text":
        return question.correct
    random, lasting = person.random("answer", question.name), Participant.named(person.subject)
    if question.limits is None:
        return question.values[random.integers(len(question.values))] if question.values else None
    trait = lasting.random("trait", (question.scales or [question.name])[0]).normal()
    share = 0.5 + (-1 if question.reversed else 1) * 0.2 * (trait + random.normal())
    low, high = question.limits
    wanted = float(np.clip(low + share * (high - low), low, high))
    if question.type == "number":
        return round(wanted) if low <= round(wanted) <= high else low
    return min(question.values, key=lambda value: abs(float(value) - wanted))

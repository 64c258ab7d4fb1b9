"""How far one participant has come, and what is next."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Literal

from ...protocols.errors import InputError
from ...protocols.participant import bids_label, plain_id
from ...protocols.settings import one_of
from ...protocols.study.assignment import levels_in
from ...protocols.study.file import FormStep, TaskStep
from ...protocols.study.journal import Journal, enrolled_subjects, read_journal
from ...protocols.study.steps import StudyStep
from ...protocols.study.study import Study, Variant
from ..runtime.plan import PREPARATION
from ..session.launch_checks import LONGEST_VISIT
from .records import Records, RunRecord, StepRecord, read_records
from .rooms import runs_of

State = Literal["to do", "begun", "done", "skipped", "declined"]
COMPREHENSION = "comprehension"  # where a task's memory holds whether each of its own checks was passed


@dataclass(frozen=True)
class Stage:
    """What is done in one go: a form, an operator's step, or one run of a task."""

    visit: str
    step: StudyStep
    run: int
    of_several: bool
    state: State
    record: RunRecord | None

    @property
    def key(self) -> str:
        return f"{self.visit}/{self.step.name}/{self.run}"

    @property
    def title(self) -> str:
        return f"{self.step.title}, run {self.run}" if self.of_several else self.step.title

    @property
    def by_operator(self) -> bool:
        return self.step.settings.kind == "operator"

    @property
    def faults(self) -> list[str]:
        return self.record.faults if self.record and self.state == "done" else []

    @property
    def remarks(self) -> list[str]:
        return self.record.remarks if self.record else []


@dataclass(frozen=True)
class Progress:
    study: Study
    journal: Journal

    @classmethod
    def of(cls, study: Study, participant: str) -> "Progress":
        subject = bids_label(participant, "sub", "the participant's ID")
        if subject not in (known := enrolled_subjects(study.root)):
            near = [other for other in known if plain_id(other) == plain_id(subject)]
            advice = f"did you mean {near[0]}?" if near else "`sociolab study add` enrols a participant"
            raise InputError(f"{study.root} has no participant {subject}; {advice}")
        return cls.enrolled(study, subject)

    @classmethod
    def enrolled(cls, study: Study, subject: str) -> "Progress":
        return cls(study, read_journal(study.root, subject))

    def levels(self, visit: str) -> dict[str, str]:
        return levels_in(self.journal.allocation, visit)

    def variant(self, visit: str) -> Variant:
        return self.study.variant(self.levels(visit))

    @cached_property
    def steps(self) -> list[tuple[str, StudyStep]]:
        """With each one's visit."""
        return [
            (visit, step)
            for visit in self.study.file.visits
            for step in self.variant(visit).steps_in(visit, self.levels(visit))
        ]

    @cached_property
    def records(self) -> Records:
        tasks = {s.protocol.task_label: s.protocol for _, s in self.steps if isinstance(s.settings, TaskStep)}
        return read_records(self.study.root, self.journal.subject, tasks)

    def record(self, visit: str, step: StudyStep) -> StepRecord | None:
        return self.records.steps.get(visit, {}).get(step.protocol.task_label)

    def answers(self, visit: str, step: StudyStep) -> dict[str, Any] | None:
        """None if the step was never begun."""
        if step.settings.kind != "operator":
            return record.memory if (record := self.record(visit, step)) and record.runs else None
        entries = [e for e in self.journal.of("entered") if (e["visit"], e["step"]) == (visit, step.name)]
        return dict(entries[-1]["answers"]) if entries else None

    @cached_property
    def stages(self) -> list[Stage]:
        skipped = {entry["stage"] for entry in self.journal.of("skipped")}
        stages = []
        for visit, step in self.steps:
            record, runs = self.record(visit, step), runs_of(step)
            for run in runs:
                own = record.runs.get(run) if record else None
                state = self._state(visit, step, own)
                if state in ("to do", "begun") and f"{visit}/{step.name}/{run}" in skipped:
                    state = "skipped"
                stages.append(Stage(visit, step, run, len(runs) > 1 and run != PREPARATION, state, own))
        return stages

    @property
    def declined(self) -> bool:
        return any(stage.state == "declined" for stage in self.stages)

    @property
    def withdrawn(self) -> bool:
        return self.journal.subject in {
            name.removeprefix("sub-") for name in self.study.file.exclude.withdrawn
        }

    @property
    def next(self) -> Stage | None:
        waiting = (stage for stage in self.stages if stage.state in ("to do", "begun"))
        return None if self.declined or self.withdrawn else next(waiting, None)

    @property
    def standing(self) -> str:
        if self.withdrawn or self.declined:
            return "withdrawn" if self.withdrawn else "no consent"
        if stage := self.next:
            visit = f"visit {stage.visit}, " if len(self.study.file.visits) > 1 else ""
            return f"next: {visit}{stage.title}"
        return "finished"

    def find(self, step: str, visit: str | None = None, run: int | None = None, again: bool = False) -> Stage:
        """Of several, the first that is waiting; or to do it `again`, the last that was begun."""
        names = list(dict.fromkeys(stage.step.name for stage in self.stages))
        if step not in names:
            raise InputError(f"{self.journal.id} has no step {step!r}; {one_of(step, names)}")
        own = [stage for stage in self.stages if stage.step.name == step]
        found = [stage for stage in own if visit in (None, stage.visit) and run in (None, stage.run)]
        if not found:
            places = ", ".join(f"--visit {s.visit}" + f" --run {s.run}" * s.of_several for s in own)
            raise InputError(f"{step} is not there; use one of: {places}")
        begun = [stage for stage in found if stage.state != "to do"]
        waiting = [stage for stage in found if stage.state in ("to do", "begun")]
        return (begun[-1:] + waiting if again else waiting + begun[-1:])[0]

    def dates(self, visit: str) -> list[datetime]:
        """When something was done in this visit."""
        dates = [record.date for record in self.records.steps.get(visit, {}).values() if record.runs]
        dates += [entry["date"] for entry in self.journal.of("entered") if entry["visit"] == visit]
        return sorted(map(datetime.fromisoformat, dates))

    def doubt(self, stage: Stage) -> str | None:
        """Why doing this now may be a slip, such as the wrong person or the wrong day."""
        now, visits = datetime.now().astimezone(), list(self.study.file.visits)
        if own := self.dates(stage.visit):
            if now - own[-1] > LONGEST_VISIT:
                return f"{self.journal.id} began this visit on {own[0]:%Y-%m-%d}, so this may be someone else"
            return None
        earlier = [date for visit in visits[: visits.index(stage.visit)] for date in self.dates(visit)]
        days = self.study.file.days_between
        # A visit a week later may be a few hours earlier in the day.
        if earlier and now - max(earlier) < timedelta(days=days) - (
            LONGEST_VISIT if days >= 1 else timedelta()
        ):
            return (
                f"{self.journal.id} was last here on {max(earlier):%Y-%m-%d}, "
                f"and visit {stage.visit} should come {days:g} day(s) later"
            )
        return None

    def script(self, stage: Stage) -> str:
        """What the operator is to say or do. A blinded factor shows only ever as its code."""
        assert isinstance(stage.step.settings, FormStep)
        fields = {**dict.fromkeys(self.study.file.factors, ""), **self.levels(stage.visit)}
        return stage.step.settings.script.format(**fields, participant=self.journal.subject)

    def failed_checks(self, attention_only: bool = False) -> Iterator[str]:
        """Attention checks that were answered wrongly, and quizzes' questions that never came right."""
        seen = set()
        for visit, step in self.steps:
            if attention_only and step.settings.kind != "questionnaire":
                continue
            answers = self.answers(visit, step) or {}
            if step.settings.kind != "consent":
                asked = (q for q in step.questions if q.correct is not None and q.name in answers)
                yield from (q.name for q in asked if not q.is_right(answers[q.name]))
            if (
                isinstance(step.settings, TaskStep)
                and (task := (visit, step.protocol.task_label)) not in seen
            ):
                seen.add(task)
                passed = answers.get(COMPREHENSION)
                for number, right in enumerate(passed if isinstance(passed, list) else [], start=1):
                    if not right:
                        yield f"{step.protocol.name} question {number}"

    def _state(self, visit: str, step: StudyStep, record: RunRecord | None) -> State:
        answers = self.answers(visit, step)
        if step.settings.kind == "operator":
            return "to do" if answers is None else "done"
        if record is None:
            return "to do"
        if step.settings.kind == "consent" and 0 in [(answers or {}).get(q.name) for q in step.questions]:
            return "declined" if record.finished else "begun"
        return "done" if record.finished else "begun"


def everyone(study: Study, notes: list[str]) -> list[Progress]:
    people = []
    for subject in enrolled_subjects(study.root):
        try:
            people.append(Progress.enrolled(study, subject))
        except InputError as error:
            notes.append(f"{error}.")
    return people

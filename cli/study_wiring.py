"""Playing a study's steps, with people or with models, and joining its records to its report."""

import random
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, product
from pathlib import Path

import typer
from typer import echo

from ..protocols.errors import InputError
from ..protocols.participant import Participant
from ..protocols.settings import one_of
from ..protocols.study.file import TaskStep
from ..protocols.study.journal import add_entry, enrolled_subjects
from ..protocols.study.study import Study
from ..tasks.components.form_task import simulated_answer
from ..tasks.runtime.runner import Limits
from ..tasks.session.open_rig import OpenRig
from ..tasks.session.planning import plan_run, session_logs
from ..tasks.study.advice import objection_to, remarks_on, request_for, verdict_on, what_next
from ..tasks.study.enrolment import enrol, enter
from ..tasks.study.progress import Progress, Stage, everyone
from ..tasks.study.rooms import mode_in, rig_of
from .wiring import autopilot_choices, record_run, record_virtually


@dataclass(frozen=True)
class StudyRun:
    """
    Attributes
    ----------
    entered
        The scores of the first operator's step, in place of being asked for them.
    console
        The folder of the console that started this, which does the operator's steps itself.
    """

    one: bool
    autopilot: bool
    window: bool
    entered: Mapping[str, str]
    console: Path | None

    def play(self, person: Progress, stage: Stage) -> bool:
        """Go on from this stage until someone must step in. Gives whether the last one was finished."""
        study, subject, entered = person.study, person.journal.subject, self.entered
        with OpenRig(self.console) as open_rig:
            while True:
                if objection := objection_to(person, stage):
                    raise InputError(objection)
                if stage.by_operator:
                    open_rig.close()
                    self._operate(person, stage, entered)
                    entered = {}
                else:
                    self._record(person, stage, open_rig)
                person = Progress.of(study, subject)
                stage = next(own for own in person.stages if own.key == stage.key)
                if stage.step.settings.kind == "consent" and stage.state in ("done", "declined"):
                    add_entry(study.root, subject, "consent", given=stage.state == "done")
                if not self.console:
                    lines = [f"  ! {fault}" for fault in stage.faults]
                    lines += [f"  - {remark}" for remark in remarks_on(person, stage)]
                    echo("\n".join([f"{stage.title}: {verdict_on(stage)}", *lines]))
                if (following := person.next) is None or not self._goes_on(stage, following):
                    break
                stage = following
        if not self.console:
            echo(what_next(person))
            if stage.faults or stage.state == "declined":
                place = (
                    f"--step {stage.step.name} --visit {stage.visit}"
                    + f" --run {stage.run}" * stage.of_several
                )
                echo(f"To repeat it, give the same command with: --repeat {place}")
        return stage.state in ("done", "declined")

    def _goes_on(self, stage: Stage, following: Stage) -> bool:
        needs_operator = stage.faults or (stage.step.settings.kind == "quiz" and stage.remarks)
        if self.one or stage.state != "done" or needs_operator or following.visit != stage.visit:
            return False
        if following.by_operator:
            return not self.console and (self.autopilot or sys.stdin.isatty())
        # A scan, or another room, waits for the operator's word.
        same_room = stage.by_operator or following.step.rig == stage.step.rig
        return not self.window or (same_room and "fmri" not in (mode_in(stage.step), mode_in(following.step)))

    def _record(self, person: Progress, stage: Stage, open_rig: OpenRig) -> None:
        step = stage.step
        if open_rig.link:
            open_rig.link.send({"event": "stage", "key": stage.key, "title": stage.title})
        limits = Limits(minutes=step.settings.minutes if isinstance(step.settings, TaskStep) else None)
        run = (step.protocol, rig_of(step), request_for(person, stage), person.study.root)
        record_run(*run, self.autopilot, limits, self.window, open_rig, person.study.rehearsal)

    def _operate(self, person: Progress, stage: Stage, entered: Mapping[str, str]) -> None:
        echo(f"{stage.title}\n\n{person.script(stage)}\n")
        if entered or self.autopilot:
            enter(person, stage, entered or _made_up(person, stage))
            return
        typed = {}
        for question in stage.step.questions:
            options = ", ".join(f"{option.value} = {option.label}" for option in question.options)
            while question.name not in typed:
                text = typer.prompt(f"{question.text} ({options or question.wanted})", "", show_default=False)
                try:
                    question.read(text)
                    typed[question.name] = text
                except ValueError as error:
                    echo(error)
        if typed or typer.confirm("Is this done?", default=True, abort=True):
            enter(person, stage, typed)


def _made_up(person: Progress, stage: Stage) -> dict[str, str]:
    who = Participant.named(person.journal.subject, stage.visit)
    answers = {q.name: simulated_answer(q, who) for q in stage.step.questions}
    return {name: "0" if answer is None else str(answer) for name, answer in answers.items()}


def simulate_study(study: Study, count: int, seed: int, plants: Sequence[str]) -> None:
    """Take simulated people through every step, on a virtual clock."""
    from ..analysis.common.progress import progress_bars

    effects = [_planted(study, plant) for plant in plants]
    given = study.file.given
    strata = cycle(product(*given.values()))
    people, lot = everyone(study, []), random.Random(f"{seed}/{len(enrolled_subjects(study.root))}")
    with progress_bars() as progress:
        for _ in progress.track(range(count), description="Playing"):
            person = enrol(study, None, dict(zip(given, next(strata), strict=True)), lot=lot, others=people)
            people.append(person)
            for stage in person.stages:
                if stage.by_operator:
                    enter(person, stage, _made_up(person, stage))
                else:
                    _simulate_stage(person, stage, seed, effects)


Effect = tuple[str, str, str, float]  # a parameter, a factor, its level, and the shift in link space


def _planted(study: Study, plant: str) -> Effect:
    from ..analysis.models import default_model

    if not (parts := re.fullmatch(r"(\w+):(\w+)=([\w.-]+):([-+]?\d*\.?\d+)", plant)):
        raise InputError(
            f"--plant: write PARAMETER:FACTOR=LEVEL:SIZE, as in alpha_other:drug=B:1.5; got {plant!r}"
        )
    tasks = [step for step in study.variants[0].steps.values() if isinstance(step.settings, TaskStep)]
    known = [name for step in tasks for name in default_model(step.protocol).free]
    try:
        study.file.check_level("--plant", parts[2], parts[3])
    except ValueError as error:
        raise InputError(str(error)) from None
    if parts[1] not in known:
        raise InputError(f"--plant: no task's model has a parameter {parts[1]!r}; {one_of(parts[1], known)}")
    return parts[1], parts[2], parts[3], float(parts[4])


def _simulate_stage(person: Progress, stage: Stage, seed: int, effects: Sequence[Effect]) -> None:
    from ..analysis.models import default_model

    protocol, root, request = stage.step.protocol, person.study.root, request_for(person, stage)
    logs = session_logs(root, protocol, Participant.named(request.subject, request.session))
    plan = plan_run(protocol, request, mode_in(stage.step), True, logs)
    parameters = {}
    if isinstance(stage.step.settings, TaskStep):
        levels = person.levels(stage.visit)
        lasting = Participant.named(request.subject)  # a person is the same at every visit
        for name, parameter in default_model(protocol).free.items():
            mean, spread = parameter.population
            draw = lasting.random(name, seed).standard_normal(1)
            shift = sum(
                size for own, factor, level, size in effects if (own, level) == (name, levels.get(factor))
            )
            parameters[name] = parameter.from_link(mean + spread * draw + shift)
    record_virtually(protocol, rig_of(stage.step), plan, root, autopilot_choices(protocol, plan, parameters))

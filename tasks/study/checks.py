"""Finding a study's mistakes before a participant does."""

from collections.abc import Mapping
from pathlib import Path

from ...hardware.inputs import PAIR_ROLES
from ...protocols.catalogue import is_built_in
from ...protocols.errors import InputError
from ...protocols.settings import one_of
from ...protocols.study.file import TaskStep
from ...protocols.study.steps import StudyStep
from ...protocols.study.study import Study
from ..session.launch import new_task
from ..session.planning import Request, plan_run
from ..session.text_checks import check_texts
from .rooms import mode_in, rig_of, runs_of


def open_study(source: Path, rehearsal: bool = False) -> tuple[Study, list[str]]:
    """A study and its warnings, after the checks that are quick enough for every command."""
    study = Study(source, rehearsal)
    warnings = study.check()
    _check_rooms(study)
    return study, warnings


def check_playable(study: Study, given: Mapping[str, str]) -> None:
    """Play unseen each step that someone with these levels could meet."""
    tried, read = set(), set()
    for variant in study.variants:
        if any(given.get(name, level) != level for name, level in variant.levels.items()):
            continue
        for visit, names in variant.file.visits.items():
            for step in (variant.steps[name] for name in names):
                if step.settings.kind == "operator" or (id(step), visit) in tried:
                    continue
                tried.add((id(step), visit))
                try:
                    _check_task(step, visit)
                    if id(step) not in read and not is_built_in(step.protocol):
                        read.add(id(step))
                        check_texts(step.protocol, rig_of(step))
                except InputError as error:
                    where = f"steps.{step.name}, in visit {visit} and in {step.protocol.language}"
                    raise InputError(f"{study.path}: {where}: {error}") from None


def _check_task(step: StudyStep, visit: str) -> None:
    plan = plan_run(step.protocol, Request("1", visit), mode_in(step), True, [])
    earnings = list(new_task(step.protocol, rig_of(step), plan).earnings())
    if isinstance(step.settings, TaskStep) and (bonus := step.settings.bonus) and bonus.of not in earnings:
        advice = one_of(bonus.of, earnings) if earnings else "it states none"
        raise InputError(f"bonus.of: the task's earnings have no {bonus.of!r}; {advice}")


def _check_rooms(study: Study) -> None:
    for variant in study.variants:
        for name, step in variant.steps.items():
            try:
                _check_step(step)
            except InputError as error:
                raise InputError(f"{study.path}: steps.{name}: {error}") from None
        for visit, names in variant.file.visits.items():
            played: dict[tuple[str, int], StudyStep] = {}
            for step in (variant.steps[name] for name in names):
                for run in runs_of(step):
                    first = played.setdefault((step.protocol.task_label, run), step)
                    if first is not step and not _never_both(first, step):
                        raise InputError(
                            f"{study.path}: visits.{visit}: {first.name} and {step.name} both play run "
                            f"{run} of {step.protocol.name}; give each its own runs or settings.name"
                        )


def _never_both(first: StudyStep, second: StudyStep) -> bool:
    others = second.settings.only
    return any(
        name in others and not set(own) & set(others[name]) for name, own in first.settings.only.items()
    )


def _check_step(step: StudyStep) -> None:
    rig = rig_of(step)
    if not isinstance(step.settings, TaskStep):
        if step.settings.kind != "operator" and (lacking := [r for r in PAIR_ROLES if r not in rig.roles]):
            raise InputError(f"rig: {rig.name} has no button for {', '.join(lacking)}")
        return
    runs, last = runs_of(step), step.protocol.timing[mode_in(step)].runs
    if max(runs) > last or runs != sorted(set(runs)):
        raise InputError(f"runs: with the rig {rig.name}, give rising numbers from 0 to {last}")

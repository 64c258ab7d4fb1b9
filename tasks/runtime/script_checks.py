"""Stepping through a lab's own `play` before the run, for the mistakes that would spoil it or its data."""

from collections.abc import Sequence
from typing import Any, get_args

from ...protocols.errors import InputError
from ...protocols.trials import Trial
from ...stimuli.screen import Animation, Item
from .preload import positions_in, steps_of
from .steps import Phase, Result, Slots, Step, Update
from .task import Task


def check_script(task: Task[Any], trials: Sequence[Trial], slots: Sequence[Slots]) -> None:
    for trial, trial_slots in zip(trials, slots, strict=True):
        for position in positions_in(trial):
            steps: list[tuple[Step, object]] = []
            for step in steps_of(task.play(trial, trial_slots), position):
                _refuse(task, trial, _fault_in(step, task, trial))
                steps.append((step, dict(step.values) if isinstance(step, Result) else None))
            _refuse(task, trial, _fault_among(steps, trial, task.protocol.decision_phase))


def _refuse(task: Task[Any], trial: Trial, fault: str | None) -> None:
    if fault:
        raise InputError(f"{type(task).__name__}.play, block {trial.block}, trial {trial.trial}: {fault}")


def _fault_in(step: object, task: Task[Any], trial: Trial) -> str | None:
    if not isinstance(step, get_args(Step)):
        return f"it yields a {type(step).__name__}, not a Phase or a Result; slide(...) needs `yield from`"
    if isinstance(step, Phase | Update) and not _is_screen(step.screen):
        return 'a screen is a tuple of Text, Picture and Box, such as message("Hello") or (heading("Hello"),)'
    if not isinstance(step, Phase):
        return None
    if lacking := [role for role in step.accepts if role not in task.roles]:
        return f"{step.name} accepts {lacking[0]!r}, which is not in the task's roles = {task.roles}"
    if step.name == task.protocol.decision_phase and step.accepts and len(step.accepts) != len(trial.options):
        return f"{step.name} accepts {len(step.accepts)} buttons for {len(trial.options)} options"
    return None


def _is_screen(screen: object) -> bool:
    if isinstance(screen, Animation):
        return True
    return isinstance(screen, tuple) and all(isinstance(item, Item) for item in screen)


def _fault_among(steps: Sequence[tuple[Step, object]], trial: Trial, decision: str) -> str | None:
    """`steps` pairs each Result with the values that it had when it was yielded."""
    results = [(step, values) for step, values in steps if isinstance(step, Result)]
    if not results:
        return "it must yield a Result in every trial, a missed one too"
    if results[-1][0].values != results[-1][1]:
        return "the row changes after its Result, and the change would be lost: yield Result(row) again"
    asked = [step for step, _ in steps if isinstance(step, Phase) and step.accepts]
    if len(trial.options) > 1 and asked and all(p.name != decision and p.autopilot is None for p in asked):
        return f'name the phase in which an option is picked "{decision}", or set decision_phase'
    return None

"""Stepping through a lab's own `play` before the run, for the mistakes that would spoil it or its data."""

import ast
import inspect
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, get_args

from ...hardware.inputs import QUESTION_ROLES
from ...protocols.errors import InputError
from ...protocols.markers import RUNTIME_PHASES, level_of
from ...protocols.settings import one_of
from ...protocols.trials import Row, Trial
from ...stimuli.screen import Animation, Item, Sound
from .preload import walks_of
from .steps import Phase, Result, Slots, Step, Update
from .task import Task

STEPS = {step.__name__ for step in get_args(Step)}
GENERATORS = {
    "pick",
    "slide",
    "count_presses",
    "ask",
    "questionnaire",
    "quiz",
    "read_pages",
    *(name for name, part in vars(Task).items() if inspect.isgeneratorfunction(part)),
}


def check_yields(script: Path) -> None:
    """A step that is made and not yielded raises nothing: its screen is just never shown."""
    tree = ast.parse(script.read_bytes(), script)
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    # A decorator may turn a generator into something else.
    own = {
        function.name: not function.decorator_list
        and any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(function))
        for function in functions
    }
    generators = (GENERATORS - {"pick"} if own.get("pick") is False else GENERATORS) | {
        name for name, yields in own.items() if yields
    }
    for function in functions:
        for line, name, word in _unyielded(function, generators):
            raise InputError(
                f"{script}, line {line}: {name}(...) would never be played: write `{word} {name}(...)`"
            )


def _unyielded(function: ast.FunctionDef, generators: set[str]) -> Iterator[tuple[int, str, str]]:
    nodes = list(ast.walk(function))
    # An answer is looked at, but a step or a script that was put by is passed on whole.
    passed_on = {part.id for node in nodes for part in _whole_operands(node) if isinstance(part, ast.Name)}
    for node in nodes:
        if not isinstance(node, ast.Expr | ast.Assign | ast.Yield) or not isinstance(node.value, ast.Call):
            continue
        called = ast.unparse(node.value.func)
        name = called.removeprefix("self.").removeprefix("super().")
        if isinstance(node, ast.Assign) and not (
            isinstance(node.targets[0], ast.Name) and node.targets[0].id not in passed_on
        ):
            continue
        if name in generators:
            yield node.lineno, called, "yield from"
        elif name in STEPS and not isinstance(node, ast.Yield):
            yield node.lineno, called, "yield"


def _whole_operands(node: ast.AST) -> Sequence[ast.AST | None]:
    if isinstance(node, ast.Yield | ast.YieldFrom | ast.Return | ast.Assign | ast.keyword):
        return [node.value]
    if isinstance(node, ast.For | ast.comprehension):
        return [node.iter]
    if isinstance(node, ast.Attribute) and node.attr in ("_replace", "send"):
        return [node.value]
    if isinstance(node, ast.IfExp):
        return [node.body, node.orelse]
    return node.args if isinstance(node, ast.Call) else getattr(node, "elts", ())


def check_script(task: Task[Any], trials: Sequence[Trial], slots: Sequence[Slots]) -> None:
    for trial, trial_slots in zip(trials, slots, strict=True):
        _check_trial(task, trial, trial_slots)


def check_markers(task: Task[Any], trials: Sequence[Trial], slots: Sequence[Slots]) -> None:
    """A column that is never known when its phase begins, or a level with no number, would add nothing."""
    if not (markers := task.protocol.markers) or not trials[0].block:
        return
    met: dict[str, set[str]] = {}
    for trial, trial_slots in zip(trials, slots, strict=True):
        for walk in walks_of(partial(task.play, trial, trial_slots)):
            known: Row = {"block": trial.block, **trial.conditions}
            for step in walk.steps:
                if isinstance(step, Result):
                    known |= step.values
                elif isinstance(step, Phase):
                    filled = met.setdefault(step.name, set())
                    for name, levels in markers[step.name].columns.items() if step.name in markers else ():
                        if (level := level_of(known.get(name))) is not None and level not in levels:
                            raise InputError(f"markers.{step.name}.{name}: give a number for {level!r} too")
                        filled.update([name] * (level is not None))
    for phase, marker in markers.items():
        if phase not in (phases := [*met, *RUNTIME_PHASES, *task.protocol.timed_phases]):
            raise InputError(f"markers: no phase {phase!r}; {one_of(phase, dict.fromkeys(phases))}")
        for name in marker.columns.keys() - met.get(phase, marker.columns):
            raise InputError(
                f"markers.{phase}.{name}: this is not yet known when {phase} begins. "
                "Put it on a phase that comes after the trial's Result"
            )


def _check_trial(task: Task[Any], trial: Trial, slots: Slots) -> None:
    steps: list[tuple[Step, object]] = []

    def look(step: Step) -> None:
        _refuse(task, trial, _fault_in(step, task, trial))
        steps.append((step, dict(step.values) if isinstance(step, Result) else None))

    for _ in walks_of(partial(task.play, trial, slots), look):
        _refuse(task, trial, _fault_among(steps, trial, task.protocol.decision_phase))
        steps.clear()


def _refuse(task: Task[Any], trial: Trial, fault: str | None) -> None:
    if fault:
        raise InputError(f"{type(task).__name__}.play, block {trial.block}, trial {trial.trial}: {fault}")


def _fault_in(step: object, task: Task[Any], trial: Trial) -> str | None:
    if not isinstance(step, get_args(Step)):
        return f"it yields a {type(step).__name__}, not a Phase or a Result; slide(...) needs `yield from`"
    if isinstance(step, Phase | Update) and not _is_screen(step.screen):
        return 'a screen is a tuple of items, such as message("Hello") or (heading("Hello"),)'
    if not isinstance(step, Phase):
        return None
    if lacking := [role for role in step.accepts if role not in (*task.roles, *QUESTION_ROLES)]:
        return f"{step.name} accepts {lacking[0]!r}, which is not in the task's roles = {task.roles}"
    if not isinstance(step.sound, Sound | None):
        return f'the sound of {step.name} must be a Sound, such as Sound("win.wav") or Sound(440)'
    if step.name != task.protocol.decision_phase or not step.roles or not trial.options:
        return None
    if not step.answers and len(step.roles) != len(trial.options):
        return f"{step.name} accepts {len(step.roles)} buttons for {len(trial.options)} options"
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
    asked = [step for step, _ in steps if isinstance(step, Phase) and step.roles]
    if len(trial.options) > 1 and asked and all(p.name != decision and p.autopilot is None for p in asked):
        return f'name the phase in which an option is picked "{decision}", or set decision_phase'
    return None

"""Finding every picture and text that a run can show, by stepping through its script unseen."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from ...protocols.trials import Trial
from ...stimuli.screen import Animation, Item, Screen
from .steps import Phase, Phases, Response, Slots, Step, Update
from .task import Task

MAX_PRESSES = 40  # in one trial: enough to take a slider to either end


def items_of(task: Task[Any], trials: Sequence[Trial], slots: Sequence[Slots]) -> Iterator[Item]:
    for trial, trial_slots in zip(trials, slots, strict=True):
        for position in positions_in(trial):
            for screen in screens_of(task.play(trial, trial_slots), position):
                yield from screen


def positions_in(trial: Trial) -> tuple[int | None, ...]:
    return (None, *range(max(2, len(trial.options))))


def screens_of(script: Phases, position: int | None) -> Iterator[Screen]:
    for step in steps_of(script, position):
        if isinstance(step, Phase | Update):
            yield from step.screen.frames if isinstance(step.screen, Animation) else (step.screen,)


def steps_of(script: Phases, position: int | None) -> Iterator[Step]:
    """What a script yields if its player always presses the button at `position`, or never presses."""
    response, presses = None, 0
    accepts: Sequence[str] = ()
    planned: list[str] = []
    with suppress(StopIteration):
        while presses <= 2 * MAX_PRESSES:
            step, response = script.send(response), None
            yield step
            if not isinstance(step, Phase | Update):
                continue
            if isinstance(step, Phase):
                planned = _presses_for_question(step, position)
            if planned:
                response = Response(planned.pop(0), 0, 0.5)
                continue
            accepts = step.accepts if isinstance(step, Phase) else accepts
            untimed = isinstance(step, Phase) and getattr(step.slot, "duration", step.slot) is None
            if accepts and (position is not None or untimed):
                presses += 1
                pressed = (
                    len(accepts) - 1 if presses > MAX_PRESSES or position is None else position % len(accepts)
                )
                response = Response(accepts[pressed], pressed, 0.5)


def _presses_for_question(phase: Phase, position: int | None) -> list[str]:
    """No one button answers a question. The cursor passes all of its places, and then it is answered."""
    timed = getattr(phase.slot, "duration", phase.slot) is not None
    if not (phase.targets and phase.autopilot and "right" in phase.accepts) or (timed and position is None):
        return []
    moves = ["right" if position else "left"] * len(phase.targets) if position in (0, 1) else []
    return [*moves, *phase.autopilot]

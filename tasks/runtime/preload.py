"""Finding everything that a run can show or play, by stepping through its script unseen with each answer."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ...hardware.inputs import FASTEST_TAPPING
from ...protocols.trials import Trial
from ...stimuli.screen import Animation, Item, Sound
from .steps import Phase, Phases, Response, Slots, Step, Update, seconds_in
from .task import Task

Presses = tuple[str, ...]
UNTIMED_PRESSES = 40  # enough to take a slider to either end
MOST_PRESSES = 300
MOST_STEPS = 5_000  # of one path: a script may repeat a question until it is answered rightly
TRIES = 48  # for each phase of a trial, after which the paths that reach it go on with one answer


@dataclass
class Asked:
    """A phase that takes an answer: the presses meant for it, how many it took, and its place in the path."""

    phase: Phase
    presses: Presses
    place: int
    taken: int = 0


@dataclass
class Walk:
    """What a script yielded for one set of answers."""

    steps: list[Step] = field(default_factory=list)
    asked: list[Asked] = field(default_factory=list)

    def phases_after(self, place: int) -> list[tuple[object, ...]]:
        later = self.steps[self.asked[place].place + 1 :]
        return [(step.screen, step.sound) for step in later if isinstance(step, Phase)]


def items_of(task: Task[Any], trials: Sequence[Trial], slots: Sequence[Slots]) -> Iterator[Item | Sound]:
    for trial, trial_slots in zip(trials, slots, strict=True):
        for walk in walks_of(partial(task.play, trial, trial_slots)):
            for step in walk.steps:
                yield from items_in(step)


def items_in(step: Step) -> Iterator[Item | Sound]:
    if isinstance(step, Phase | Update):
        for frame in step.screen.frames if isinstance(step.screen, Animation) else (step.screen,):
            yield from frame
        if isinstance(step, Phase) and step.sound:
            yield step.sound


def walks_of(play: Callable[[], Phases], look: Callable[[Step], None] = lambda _: None) -> Iterator[Walk]:
    """A trial with each way of answering it, and of missing. `look` sees each step as it is yielded."""
    tried = Counter[str]()

    def branches(walk: Walk, first: int) -> Iterator[Walk]:
        yield walk
        for place, asked in list(enumerate(walk.asked))[first:]:
            if tried[asked.phase.name] >= TRIES:
                continue
            earlier = [before.presses for before in walk.asked[:place]]
            walks = {asked.presses: walk}
            for presses in _ways(asked.phase, place, walks):
                if presses not in walks:
                    tried[asked.phase.name] += 1
                    walks[presses] = _walk(play(), [*earlier, presses], look)
                    yield from branches(walks[presses], place + 1)

    return branches(_walk(play(), [], look), 0)


def _ways(phase: Phase, place: int, walks: dict[Presses, Walk]) -> Iterator[Presses]:
    """A few answers, and then all others if `walks` shows that what follows depends on which is given."""
    seconds, roles = seconds_in(phase.slot), phase.roles
    most = min(MOST_PRESSES, int(FASTEST_TAPPING * seconds) + 1) if seconds else UNTIMED_PRESSES
    every = [tuple(presses) for presses in phase.answers.values()]
    if seconds is not None:
        yield ()
    if every:
        yield from every if len(every) <= 4 else (every[0], every[1], every[len(every) // 2], every[-1])
    elif phase.targets and phase.autopilot and "right" in roles:  # a question: the cursor passes each place
        yield from ((*[move] * len(phase.targets), *phase.autopilot) for move in ("left", "right"))
        return
    else:
        yield from ((*[role] * most, roles[-1]) for role in roles)
    answered = [walk for presses, walk in walks.items() if presses and place < len(walk.asked)]
    if not every and any(walk.asked[place].taken > 1 for walk in answered):
        every = [(*[role] * count, roles[-1]) for role in roles for count in range(most)]
    if every and any(walk.phases_after(place) != answered[0].phases_after(place) for walk in answered[1:]):
        yield from every


def _walk(script: Phases, plan: Sequence[Presses], look: Callable[[Step], None]) -> Walk:
    """Where the plan ends, a phase gets the autopilot's presses, or its last button."""
    walk, response, asked = Walk(), None, None
    with suppress(StopIteration):
        while len(walk.steps) < MOST_STEPS:
            step, response = script.send(response), None
            look(step)
            if isinstance(step, Phase):
                asked, number = None, len(walk.asked)
                if step.roles:
                    presses = plan[number] if number < len(plan) else tuple(step.autopilot or step.roles[-1:])
                    walk.asked.append(asked := Asked(step, presses, len(walk.steps)))
            walk.steps.append(step)
            if asked and isinstance(step, Phase | Update):
                response = _next_press(asked)
    return walk


def _next_press(asked: Asked) -> Response | None:
    roles, presses = asked.phase.roles, asked.presses
    if asked.taken >= len(presses) and seconds_in(asked.phase.slot) is not None:
        return None
    role = presses[asked.taken] if asked.taken < len(presses) else roles[-1]
    asked.taken += 1
    return Response(role, roles.index(role) if role in roles else 0, 0.5)

"""Ways to ask for a decision: picking an option, moving a slider, and pressing as often as one likes."""

from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

from ...hardware.inputs import FASTEST_TAPPING, PAIR_ROLES, STEP
from ...protocols.timing import Slot
from ...protocols.trials import Cell
from ...stimuli.layouts import SCALE_BUTTON, scale, scale_areas, scale_button
from ...stimuli.screen import Animation, Box, Screen, Sound
from .steps import Phase, Response, Step, Update, seconds_in

Value = TypeVar("Value", bound=Cell)


def pick(
    name: str,
    screen: Screen | Animation,
    values: Sequence[Value],
    slot: Slot | float | None = None,
    accepts: Sequence[str] = ("left", "right"),
    *,
    areas: Sequence[Box] = (),
    sound: Sound | None = None,
) -> Generator[Step, Response | None, Value | None]:
    """Ask for one of `values`, by a button or a click. Gives None if time ran out.

    Parameters
    ----------
    accepts, areas
        The button for each value, and where a click or a touch picks it. Either may be empty.
    """
    if not (accepts or areas) or {len(accepts), len(areas)} - {0, len(values)}:
        raise ValueError(
            f"{name} has {len(values)} values for {len(accepts)} buttons and {len(areas)} areas: "
            "give one button for each, or one area for each with accepts=()"
        )
    roles = accepts or [f"place{number + 1}" for number in range(len(values))]
    targets = dict(zip(roles, areas, strict=False))
    answers: dict[Cell, Sequence[str]] = {value: (role,) for value, role in zip(values, roles, strict=True)}
    response = yield Phase(name, screen, slot, accepts, None, targets, answers, sound)
    return values[response.position] if response else None


def slide(
    name: str,
    around: Screen | Callable[[Value], Screen],
    values: Sequence[Value],
    slot: Slot | float | None = None,
    autopilot: Value | None = None,
    *,
    start: Value | None = None,
    button: str = "",
) -> Generator[Step, Response | None, Value | None]:
    """Ask for one of `values` on a scale. Gives None if time ran out unconfirmed.

    Parameters
    ----------
    around
        The rest of the screen: the question, and labels at `stimuli.layouts.SCALE_ENDS`. A function gets the
        value under the knob, and so can show it.
    autopilot
        The value that the autopilot gives where no model answers.
    start
        Where the knob begins. By default in the middle.
    button
        The word on a button that confirms. With one, the scale can also be clicked, touched and dragged.
    """
    if len(values) < 2 or any(value is not None and value not in values for value in (start, autopilot)):
        raise ValueError(f"{name} needs two values or more, with `start` and `autopilot` among them")
    position = len(values) // 2 if start is None else values.index(start)
    answers: dict[Cell, Sequence[str]] = {
        value: ("right" if place > position else "left",) * abs(place - position) + ("confirm",)
        for place, value in enumerate(values)
    }
    areas = {f"{STEP}{place}": area for place, area in enumerate(scale_areas(len(values)) if button else ())}

    def screen() -> Screen:
        rest = around(values[position]) if callable(around) else around
        return *rest, *scale(position, len(values)), *(scale_button(button) if button else ())

    usual = answers[values[position] if autopilot is None else autopilot]
    targets = {**areas, "confirm": SCALE_BUTTON} if button else {}
    response = yield Phase(name, screen(), slot, PAIR_ROLES, usual, targets, answers)
    while response and response.role != "confirm":
        if response.role in areas:
            position = int(response.role.removeprefix(STEP))
        else:
            position = min(max(position + (1 if response.role == "right" else -1), 0), len(values) - 1)
        response = yield Update(screen())
    return values[position] if response else None


def count_presses(
    name: str,
    screen: Screen | Callable[[int], Screen],
    slot: Slot | float | None = None,
    accepts: Sequence[str] = ("confirm",),
    *,
    goal: int | None = None,
) -> Generator[Step, Response | None, int]:
    """Count presses until the slot ends or the `goal` is reached.

    Parameters
    ----------
    screen
        A function gets the count so far, and so can show a bar.
    """
    seconds = seconds_in(slot)
    if (seconds is None and goal is None) or (goal is not None and goal < 1):
        raise ValueError(f"{name} would never end: give it a timed slot, or a goal of 1 or more")
    most = goal or int(FASTEST_TAPPING * (seconds or 0))
    counts = range(most + 1) if seconds else [most]
    answers: dict[Cell, Sequence[str]] = {count: (accepts[0],) * count for count in counts}

    def shown(count: int) -> Screen:
        return screen(count) if callable(screen) else screen

    usual = (accepts[0],) * (goal or most // 3)
    count = 0
    response = yield Phase(name, shown(0), slot, accepts, usual, {}, answers)
    while response and (count := count + 1) != goal:
        response = yield Update(shown(count))
    return count

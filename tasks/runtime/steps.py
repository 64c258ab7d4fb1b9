"""What a task's script yields, and what it gets back."""

from collections.abc import Generator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from ...protocols.timing import Slot
from ...protocols.trials import Cell
from ...stimuli.screen import Animation, Box, Point, Screen, Sound


class Phase(NamedTuple):
    """Show a screen until its time is up or an accepted button is pressed.

    Attributes
    ----------
    name
        The events' `trial_type`. In the decision phase, `accepts` follows the order of the options.
    slot
        The trial's slot for this phase, or seconds, or None to wait for a press.
    accepts
        The roles of the buttons that answer it.
    autopilot
        The presses that the autopilot makes here. By default the model's choice, or the last role.
    targets
        Where a click answers it, by the role that the response then has.
    answers
        For each value that can be decided, the presses that give it. By default each button's position.
    sound
        Starts with the phase, and plays to its own end.
    """

    name: str
    screen: Screen | Animation
    slot: Slot | float | None = None
    accepts: Sequence[str] = ()
    autopilot: Sequence[str] | None = None
    targets: Mapping[str, Box] = MappingProxyType({})
    answers: Mapping[Cell, Sequence[str]] = MappingProxyType({})
    sound: Sound | None = None

    @property
    def roles(self) -> tuple[str, ...]:
        """Everything that answers it: the buttons, and then the targets that no button stands for."""
        return tuple(dict.fromkeys((*self.accepts, *self.targets)))


class Update(NamedTuple):
    """Go on with the phase just answered, with a new screen and the same deadline: a slider moving."""

    screen: Screen


class Result(NamedTuple):
    """The trial is decided: from here on it is kept whatever happens. A later Result adds columns."""

    values: Mapping[str, Cell]


class Remember(NamedTuple):
    """Add JSON values to the task's `memory`, which carries over to later runs and survives a crash."""

    values: Mapping[str, Any]


class Remark(NamedTuple):
    """Tell the operator something, in the live view and the verdict."""

    text: str


class Response(NamedTuple):
    """An accepted press: its role, its position in `accepts`, and its seconds since the phase's onset."""

    role: str
    position: int
    time: float
    text: str = ""  # the character, for the role `typing`
    at: Point | None = None  # where, for a click


Step = Phase | Update | Result | Remember | Remark
Phases = Generator[Step, Response | None, None]
Slots = Mapping[str, Slot]


def seconds_in(slot: Slot | float | None) -> float | None:
    return slot.duration if isinstance(slot, Slot) else slot

"""The base of a paradigm's script, with the pieces that most scripts share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ...hardware.inputs import PAIR_ROLES
from ...protocols.protocol import Protocol
from ...protocols.trials import Cell, Row, Trial
from ...stimuli.layouts import message
from ...stimuli.screen import PictureSet, Screen
from .plan import RunPlan
from .steps import Phase, Phases, Slots

if TYPE_CHECKING:
    from PIL.Image import Image

Rules = TypeVar("Rules", bound=Protocol)
Painter = Callable[[int, int], Sequence["Image"]]


class Task(Generic[Rules]):
    """A paradigm's script. A subclass writes `play`, and whichever of the other parts it needs.

    The runtime plays `instructions` and the practice trials once a session, then `before_run`, the
    run's trials with `between_blocks` (outside the scanner), and after the last run `ending`. It also
    steps through `play` beforehand to build the screens, so scripts change state only by what they yield.

    Attributes
    ----------
    roles
        The buttons that the task needs.
    rows
        The session's finished trials so far, earlier runs included.
    memory
        What the script has asked to `Remember`, in this run or an earlier one.
    """

    roles: tuple[str, ...] = PAIR_ROLES
    # For checking logs of 0.2.0, where a first press of left marked the rightmost option.
    crossed_arrows = False

    def __init__(self, protocol: Rules, plan: RunPlan, buttons: Mapping[str, str]) -> None:
        self.protocol, self.plan, self.participant = protocol, plan, plan.participant
        self.rows: list[Row] = list(plan.rows)
        self.memory: dict[str, Any] = dict(plan.memory)
        self.picture_sets: list[PictureSet] = []
        self._buttons = {role: protocol.text.buttons.get(name, name) for role, name in buttons.items()}
        self.set_up()

    def set_up(self) -> None:
        """Ask for pictures here, so that a fault in them shows before the window opens."""

    def instructions(self) -> Phases:
        yield from self.pages(self.protocol.text.instructions)

    def before_run(self, trials: Sequence[Trial]) -> Phases:
        """Self-paced screens before these trials, and before the wait for the scanner."""
        yield from ()

    def play(self, trial: Trial, slots: Slots) -> Phases:
        raise NotImplementedError

    def between_blocks(self, upcoming: Trial) -> Phases:
        yield from self.notice("rest", self.protocol.text.rest)

    def ending(self) -> Phases:
        yield from self.farewell(self.protocol.text.thanks)

    def earnings(self) -> Mapping[str, Cell]:
        """What `rows` have earned, for the operator and the log."""
        return {}

    def seconds(self, phase: str) -> float | None:
        """The length of a phase that is in no trial's plan, such as the notice after a miss."""
        duration = self.protocol.timing[self.plan.mode].of(phase)
        return duration.mean if duration else None

    def say(self, text: str, **values: object) -> str:
        """A protocol's text with the buttons' names and these values filled in."""
        return text.format(**self._buttons, **values)

    def notice(self, name: str, text: str, **values: object) -> Phases:
        """One screen of text that waits for the confirm button."""
        screen = message(self.say(text, **values), self.say(self.protocol.text.proceed))
        yield Phase(name, screen, accepts=("confirm",))

    def pages(self, texts: Sequence[str], examples: Sequence[Screen] = (), **values: object) -> Phases:
        """Instructions that can be paged forwards and back. The first ones show these example screens."""
        page = 0
        while page < len(texts):
            hint = self.protocol.text.turn_page if page else self.protocol.text.proceed
            screen = message(self.say(texts[page], **values), self.say(hint), *examples[page : page + 1])
            response = yield Phase(
                "instructions", screen, accepts=("left", "confirm") if page else ("confirm",)
            )
            page += -1 if response and response.role == "left" else 1

    def farewell(self, text: str, **values: object) -> Phases:
        """A last screen, which goes by itself: a participant in the bore may have let go of the buttons."""
        yield Phase("end", message(self.say(text, **values)), self.protocol.final_screen, ("confirm",))

    def pictures(
        self, painter: Painter, count: int, folder: str | None = "", renewed: bool = True
    ) -> PictureSet:
        """`count` pictures from `painter(count, seed)`, or from the protocol's `images` folder if it has one.

        Parameters
        ----------
        folder
            A folder inside `images`, for a task with several kinds of picture. None if it lacks this kind.
        renewed
            Whether a repeated run gets new ones, since the participant has learned the old.
        """
        take = self.plan.take if renewed else 1
        given = self.plan.picture_seed
        viewer = self.participant if given is None else replace(self.participant, seed=given)
        seed = int(viewer.random("pictures", folder or "", take).integers(2**31))
        images = self.protocol.images

        def make() -> Sequence["Image"]:
            from ...stimuli.images import own_pictures

            if images is None or folder is None:
                return painter(count, seed)
            return [image for _, image in own_pictures(images / folder, count, seed)]

        self.picture_sets.append(PictureSet(make))
        return self.picture_sets[-1]

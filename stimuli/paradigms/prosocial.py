"""The prosocial task's screens. Each names the recipient."""

from collections.abc import Sequence

from ..layouts import FIXATION, heading, options
from ..screen import BLUE, DIM, ORANGE, WHITE, PictureSet, Screen, Text

COLOURS = {"self": ORANGE, "other": BLUE, "noone": DIM}


class ProsocialScreens:
    """The screens of one block."""

    def __init__(self, recipient: str, name: str, symbols: PictureSet) -> None:
        self._name, self._colour, self._symbols = name, COLOURS[recipient], symbols
        self._heading = heading(name, self._colour)

    def cue(self, lead: str) -> Screen:
        name = Text(self._name, (0, -0.04), 0.11, self._colour, (1.2, 0.22), bold=True)
        return Text(lead, (0, 0.11), 0.055, box=(1.2, 0.11)), name

    def choice(self, symbols: Sequence[int], chosen: int | None = None) -> Screen:
        return self._heading, *options(self._symbols, symbols, chosen, self._colour), *FIXATION

    def fixation(self) -> Screen:
        return self._heading, *FIXATION

    def outcome(self, text: str) -> Screen:
        return self._heading, Text(text, size=0.09, colour=WHITE, box=(1.2, 0.3), bold=True)

    def notice(self, text: str) -> Screen:
        return self._heading, Text(text, size=0.06, box=(1.2, 0.3))

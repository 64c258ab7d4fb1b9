"""What is on a screen, as plain values that need no window.

Lengths are in screen heights, from the centre, with y upwards. Everything within 0.66 to either side
fits a 4:3 screen.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from PIL.Image import Image

BACKGROUND = "#404040"
WHITE, DIM, PANEL = "#F2F2F2", "#B4B4B4", "#4E4E4E"
BLUE, ORANGE, GREEN, RED, YELLOW = "#7CC4F4", "#FFB14E", "#6FDCA8", "#FF6B5E", "#F5E663"
Point = tuple[float, float]


class PictureSet:
    """Pictures that are made only once a window needs them, so that simulations never pay for them.

    Parameters
    ----------
    names, stock
        For pictures that are picked for each person from a stock: their names, and what makes the whole
        stock by name. A browser, which cannot paint, is given the stock.
    """

    def __init__(
        self,
        make: Callable[[], Sequence["Image"]],
        names: Sequence[str] = (),
        stock: Callable[[], Mapping[str, "Image"]] | None = None,
    ) -> None:
        self.make, self.names, self.stock = make, names, stock

    @cached_property
    def images(self) -> Sequence["Image"]:
        return self.make()


class Text(NamedTuple):
    """Centred text, wrapped to its box and made smaller if it would overflow."""

    text: str
    at: Point = (0, 0)
    size: float = 0.05
    colour: str = WHITE
    box: Point = (1.2, 0.7)
    bold: bool = False


class Picture(NamedTuple):
    pictures: PictureSet
    number: int
    at: Point = (0, 0)
    height: float = 0.3


class Box(NamedTuple):
    size: Point
    at: Point = (0, 0)
    fill: str | None = None
    outline: str | None = None
    line: float = 0.008
    radius: float = 0.02


Item = Text | Picture | Box
Screen = tuple[Item, ...]


@dataclass(frozen=True)
class Animation:
    """Screens shown in turn from the phase's onset. The last one stays, unless the animation `repeats`."""

    frames: tuple[Screen, ...]
    rate: float = 30.0
    repeats: bool = False

    def at(self, seconds: float) -> Screen:
        frame, count = int(seconds * self.rate), len(self.frames)
        return self.frames[frame % count if self.repeats else min(frame, count - 1)]

"""Screens and parts of screens that every paradigm uses."""

from collections.abc import Sequence
from itertools import pairwise

from .screen import (
    DIM,
    PANEL,
    WHITE,
    YELLOW,
    Box,
    Item,
    Movie,
    Picture,
    PictureSet,
    Point,
    Screen,
    Stimulus,
    Text,
)

SCALE_ENDS = ((-0.42, -0.1), (0.42, -0.1))
SCALE_BUTTON = Box((0.3, 0.09), (0, -0.3), fill=PANEL, outline=DIM, line=0.003)
BLANK: Screen = ()
FIXATION: Screen = (Box((0.056, 0.006), fill=WHITE, radius=0), Box((0.006, 0.056), fill=WHITE, radius=0))


def footer(text: str) -> Text:
    return Text(text, (0, -0.43), 0.032, DIM, (1.1, 0.08))


def heading(text: str, colour: str = WHITE) -> Text:
    return Text(text, (0, 0.36), 0.07, colour, (1.1, 0.15), bold=True)


def banner(text: str) -> Screen:
    return Box((1.2, 0.08), (0, -0.43), fill="black"), footer(text)._replace(colour=WHITE)


def message(text: str, hint: str = "", example: Screen = ()) -> Screen:
    """Text, with a hint at the foot and, between the two, a small copy of an example screen."""
    y, height = (0.25, 0.42) if example else (0.02, 0.76)
    body = Text(text, (0, y), 0.048, box=(1.15, height))
    return body, *miniature(example), *([footer(hint)] if hint else [])


def miniature(screen: Screen, scale: float = 0.38, y: float = -0.17) -> Screen:
    """A whole screen, shrunk and framed."""
    if not screen:
        return ()
    return Box((scale * 4 / 3, scale), (0, y), outline=DIM, line=0.002), *(
        _shrink(item, scale, y) for item in screen
    )


def _shrink(item: Item, scale: float, y: float) -> Item:
    def scaled(pair: Point) -> Point:
        return pair[0] * scale, pair[1] * scale

    at = (item.at[0] * scale, item.at[1] * scale + y)
    if isinstance(item, Text):
        return item._replace(at=at, size=item.size * scale, box=scaled(item.box))
    if isinstance(item, Picture):
        return item._replace(at=at, height=item.height * scale)
    if isinstance(item, Movie | Stimulus):
        return item.shrunk(scale, at)
    return item._replace(at=at, size=scaled(item.size), line=item.line * scale, radius=item.radius * scale)


def places(count: int) -> tuple[list[float], float]:
    """The x of each of `count` options in a row, and the side of their cards."""
    step = min(0.56, 1.28 / count)
    return [(index - (count - 1) / 2) * step for index in range(count)], min(0.38, step * 0.88)


def options(
    pictures: PictureSet, numbers: Sequence[int], chosen: int | None = None, colour: str = WHITE, y: float = 0
) -> Screen:
    """Pictures on cards in a row, with a frame around the one at position `chosen`."""
    columns, side = places(len(numbers))
    shown = [
        Picture(pictures, number, (x, y), side * 0.84) for x, number in zip(columns, numbers, strict=True)
    ]
    frame = (
        [] if chosen is None else [Box((side + 0.02,) * 2, (columns[chosen], y), outline=colour, line=0.01)]
    )
    return (*option_areas(len(numbers), y), *shown, *frame)


def option_areas(count: int, y: float = 0) -> list[Box]:
    """The cards of `options`, as areas to click."""
    columns, side = places(count)
    return [Box((side, side), (x, y), fill=PANEL) for x in columns]


def scale_areas(steps: int) -> list[Box]:
    """Where a click means each step of `scale`. The two at the ends reach beyond the line."""
    (left, y), (right, _) = SCALE_ENDS
    width = (right - left) / (steps - 1)
    edges = [left - 0.2, *(left + width * (step + 0.5) for step in range(steps - 1)), right + 0.2]
    return [Box((end - start, 0.18), ((start + end) / 2, y)) for start, end in pairwise(edges)]


def scale_button(word: str) -> Screen:
    return SCALE_BUTTON, Text(word, SCALE_BUTTON.at, 0.04, box=(0.28, 0.08))


def scale(position: int, steps: int) -> Screen:
    """A line between `SCALE_ENDS` with a knob at one of its steps. A short scale shows each step."""
    (left, y), (right, _) = SCALE_ENDS
    columns = [left + (right - left) * step / (steps - 1) for step in range(steps)]
    ticks = [
        Box((0.006, 0.04), (x, y), DIM, radius=0) for x in (columns if steps <= 11 else (left, 0, right))
    ]
    knob = Box((0.05, 0.05), (columns[position], y), YELLOW, radius=0.025)
    return Box((right - left, 0.006), (0, y), DIM, radius=0), *ticks, knob

"""The observational task's screens. Whoever chooses is at the top, and the options are below."""

from collections.abc import Mapping, Sequence

from ..images.clips import RATE
from ..layouts import SCALE_ENDS, footer, options, places
from ..screen import (
    BLUE,
    DIM,
    ORANGE,
    PANEL,
    WHITE,
    YELLOW,
    Animation,
    Box,
    Picture,
    PictureSet,
    Screen,
    Text,
)
from .observational_pictures import Actor

AGENT, OWN = BLUE, ORANGE
TOP, BELOW = 0.27, -0.17


def title(text: str, y: float = 0.39, colour: str = WHITE) -> Text:
    return Text(text, (0, y), 0.05, colour, (1.2, 0.16))


class Foods:
    """Screens of foods, each with its name."""

    def __init__(self, pictures: PictureSet, foods: Sequence[str], names: Mapping[str, str]) -> None:
        self._pictures, self._foods, self._names = pictures, foods, names

    def name(self, food: str) -> str:
        return self._names.get(food, food)

    def pair(self, pair: Sequence[str], chosen: int | None = None, colour: str = OWN, y: float = 0) -> Screen:
        columns, side = places(2)
        cards = options(self._pictures, list(map(self._foods.index, pair)), chosen, colour, y)
        names = [
            Text(self.name(food), (x, y - side / 2 - 0.05), 0.04, box=(0.5, 0.07))
            for x, food in zip(columns, pair, strict=True)
        ]
        return *cards, *names

    def large(self, food: str) -> Picture:
        return Picture(self._pictures, self._foods.index(food), (0, 0.14), 0.42)

    def row(self, foods: Sequence[str | None], y: float, side: float = 0.19) -> Screen:
        """Small pictures side by side. None leaves an empty place."""
        items: Screen = ()
        for place, food in enumerate(foods):
            x = _column(place, len(foods), side)
            if food is None:
                items += (Box((side, side), (x, y), fill=PANEL),)
            else:
                name = Text(self.name(food), (x, y - side / 2 - 0.03), 0.03, box=(side * 1.25, 0.05))
                items += (Picture(self._pictures, self._foods.index(food), (x, y), side), name)
        return items

    def order(
        self, question: str, placed: Sequence[str], count: int, ends: Sequence[str], hint: str
    ) -> Screen:
        """An agent's ranking, as far as it is filled in."""
        labels = [
            Text(end, (_column(place, count), 0.265), 0.03, DIM, (0.36, 0.06))
            for place, end in zip((0, count - 1), ends, strict=True)
        ]
        row = self.row([*placed, *[None] * (count - len(placed))], 0.13)
        return title(question), *labels, *row, footer(hint)

    def offer(self, foods: Sequence[str], cursor: int) -> Screen:
        """The foods that are still to be placed, with a frame around one."""
        frame = Box((0.215, 0.215), (_column(cursor, len(foods)), -0.2), outline=YELLOW)
        return *self.row(foods, -0.2), frame


def _column(place: int, count: int, side: float = 0.19) -> float:
    return (place - (count - 1) / 2) * side * 1.3


class AgentScreens:
    """The screens that show one agent, and the machines that he plays."""

    def __init__(self, actor: Actor, pictures: PictureSet, machines: Mapping[str, int]) -> None:
        self.name, self._actor, self._pictures, self._machines = actor.name, actor, pictures, machines
        self._label = Text(actor.name, (0, TOP - 0.2), 0.036, AGENT, (0.6, 0.07), bold=True)
        self._films: dict[tuple[str, Screen], Animation] = {}

    def portrait(self) -> Screen:
        return self._picture(self._actor.clips["wait"][0]), self._label

    def waiting(self, offered: Screen) -> Animation:
        """Nothing in it tells which side he will take."""
        return self._film("wait", offered)

    def pressing(self, offered: Screen, side: int) -> Animation:
        return self._film(("left", "right")[side], offered)

    def machines(self, pair: Sequence[str], chosen: int | None = None, colour: str = AGENT) -> Screen:
        return options(self._pictures, [self._machines[machine] for machine in pair], chosen, colour, BELOW)

    def own_turn(self, text: str, pair: Sequence[str], chosen: int | None = None) -> Screen:
        return Text(text, (0, TOP), 0.07, OWN, (1.1, 0.2), bold=True), *self.machines(pair, chosen, OWN)

    def overview(self, text: str, prizes: Screen, hint: str) -> Screen:
        """Every machine, in the order of the pictures, which says nothing of their worth."""
        numbers = sorted(self._machines.values())
        machines = [
            Picture(self._pictures, number, (_column(place, len(numbers), 0.3), 0.13), 0.3)
            for place, number in enumerate(numbers)
        ]
        tray = Box((0.62, 0.26), (0, -0.22), fill=PANEL)  # so that no food seems to belong to one machine
        return title(text), *machines, tray, *prizes, footer(hint)

    def introduction(self, text: str, hint: str) -> Screen:
        return *self.portrait(), Text(text, (0, -0.17), 0.048, box=(1.15, 0.38)), footer(hint)

    def rating(self, question: str, ends: Sequence[str], hint: str) -> Screen:
        labels = [
            Text(end, (x, y - 0.11), 0.034, DIM, (0.4, 0.15))
            for (x, y), end in zip(SCALE_ENDS, ends, strict=True)
        ]
        portrait = self._picture(self._actor.clips["wait"][0])
        return portrait, Text(question, (0, 0.02), 0.045, box=(1.2, 0.15)), *labels, footer(hint)

    def _picture(self, number: int) -> Picture:
        return Picture(self._actor.pictures, number, (0, TOP), 0.32)

    def _film(self, clip: str, offered: Screen) -> Animation:
        """Kept, so that a trial spends no frame on putting it together again."""
        if (clip, offered) not in self._films:
            frames = tuple(
                (self._picture(number), self._label, *offered) for number in self._actor.clips[clip]
            )
            self._films[clip, offered] = Animation(frames, RATE, repeats=clip == "wait")
        return self._films[clip, offered]


def cue(text: str, own: bool) -> Screen:
    return (Text(text, size=0.085, colour=OWN if own else AGENT, box=(1.2, 0.3), bold=True),)


def prize(text: str, food: Picture) -> Screen:
    return food, Text(text, (0, -0.28), 0.06, box=(1.2, 0.3))

"""The self/other task's screens."""

from collections.abc import Sequence

from ..layouts import footer, heading, options, places
from ..screen import BLUE, DIM, GREEN, ORANGE, PANEL, RED, WHITE, Box, PictureSet, Screen, Text

COLOURS = {"self": ORANGE, "other": BLUE}


def choice(fractals: PictureSet, numbers: Sequence[int], chosen: int | None = None) -> Screen:
    return options(fractals, numbers, chosen, RED)


def outcome(target: str, name: str, points: str) -> Screen:
    """Gains and losses look alike, so that colour and brightness are not confounded with valence."""
    return (
        Text(name, (0, 0.1), 0.085, COLOURS[target], (1.2, 0.17), bold=True),
        Text(points, (0, -0.07), 0.13, WHITE, (1.2, 0.2), bold=True),
    )


def reminder(text: str, buttons: Sequence[str], hint: str) -> Screen:
    """A card in each option's place, with the name of its button."""
    return Text(text, (0, 0.25), 0.048, box=(1.15, 0.42)), *_cards(buttons, -0.16), footer(hint)


def question(title: str, statement: str, answers: Sequence[str], buttons: Sequence[str]) -> Screen:
    names = [
        Text(name, (x, -0.37), 0.048, DIM, (0.52, 0.12))
        for x, name in zip(places(2)[0], buttons, strict=True)
    ]
    return (
        heading(title),
        Text(statement, (0, 0.11), 0.055, box=(1.15, 0.34)),
        *_cards(answers, -0.21),
        *names,
    )


def verdict(correct: bool, title: str, statement: str, explanation: str, hint: str) -> Screen:
    return (
        Text(statement, (0, 0.29), 0.042, DIM, (1.15, 0.26)),
        Text(title, (0, 0.06), 0.055, GREEN if correct else RED, (1.2, 0.16), bold=True),
        Text(explanation, (0, -0.18), 0.048, box=(1.15, 0.3)),
        footer(hint),
    )


def _cards(texts: Sequence[str], y: float) -> Screen:
    columns, width = places(len(texts))
    return tuple(
        item
        for x, text in zip(columns, texts, strict=True)
        for item in (
            Box((width, 0.18), (x, y), fill=PANEL),
            Text(text, (x, y), 0.05, box=(0.9 * width, 0.16)),
        )
    )

"""Answering on a phone or a tablet, where there are no keys, and a finger is wider than a button."""

import re
from collections.abc import Callable, Collection, Sequence

from ...protocols.protocol import Text as Wording
from ...stimuli.screen import PANEL, Box, Point, Screen, Text

REACH = 0.04  # in screen heights; about 3 mm on a phone


def keyless_hints(words: Wording, say: Callable[[str], str]) -> dict[str, str]:
    """Each hint as it is shown, with what is left of it once the parts that name keys are gone."""
    own = words.components
    return {
        say(hint): " ".join(part for part in re.split(r" {2,}", hint) if "{" not in part)
        for hint in (words.proceed, words.turn_page, own.choose, own.choose_several, own.enter)
    }


def reworded(screen: Screen, texts: dict[str, str]) -> Screen:
    return tuple(
        item._replace(text=texts.get(item.text, item.text)) if isinstance(item, Text) else item
        for item in screen
    )


def meant(touch: Point, targets: Collection[Box]) -> Point:
    """A touch just beside a target is taken for one on it."""
    nearest = min(targets, key=lambda box: _gap(touch, box), default=None)
    return nearest.at if nearest and 0 < _gap(touch, nearest) <= REACH else touch


def card_touched(touch: Point, screen: Screen, buttons: Sequence[str]) -> str | None:
    """People touch the option itself. Where a row has one card for each button, a card is its button."""
    cards = sorted((own for own in screen if isinstance(own, Box) and own.fill == PANEL), key=lambda b: b.at)
    if len(cards) != len(buttons) or "confirm" in buttons or len({card.at[1] for card in cards}) > 1:
        return None
    return next((role for role, card in zip(buttons, cards, strict=True) if _gap(touch, card) <= 0), None)


def _gap(touch: Point, box: Box) -> float:
    return max(abs(touch[axis] - box.at[axis]) - box.size[axis] / 2 for axis in (0, 1))

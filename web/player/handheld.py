"""Questions on a phone or a tablet, where there are no keys, and a finger is wider than a button."""

import re
from collections.abc import Callable, Collection

from ...protocols.protocol import Text as Wording
from ...stimuli.screen import Box, Point, Screen, Text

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

    def gap(box: Box) -> float:
        return max(abs(touch[axis] - box.at[axis]) - box.size[axis] / 2 for axis in (0, 1))

    nearest = min(targets, key=gap, default=None)
    return nearest.at if nearest and 0 < gap(nearest) <= REACH else touch

"""The ultimatum game's proposers and screens: few things, large, and always in the same place."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...protocols.errors import InputError
from ...protocols.paradigms.ultimatum import FACE_SETS
from ..images import computer, faces, mood_faces, own_pictures
from ..images.people.portraits import MOST_FACES
from ..layouts import SCALE_ENDS, footer
from ..screen import BACKGROUND, BLUE, PANEL, WHITE, YELLOW, Box, Picture, PictureSet, Screen, Text

if TYPE_CHECKING:
    from PIL.Image import Image

Named = tuple[list[str], PictureSet]
GENERATED_PER_SET = MOST_FACES // len(FACE_SETS)
EMOTICONS = PictureSet(mood_faces)
BUTTON, BUTTON_Y = (0.5, 0.19), -0.28


def generated_faces(face_set: int, count: int, seed: int) -> Named:
    """The sets are fixed halves of one cast, so they share no face even if their sizes differ."""
    if count > GENERATED_PER_SET:
        raise InputError(
            f"offers and practice_offers need {count} faces a session, and {GENERATED_PER_SET} can be "
            "generated: shorten them, or set `images` to a folder of your own"
        )
    first = face_set * GENERATED_PER_SET
    cast = faces(first + count, seed)[first:]
    names = [face.name for face in cast]
    return names, PictureSet(lambda: [face.image for face in cast], names, _every_face)


def _every_face() -> dict[str, "Image"]:
    return {face.name: face.image for face in faces(MOST_FACES, 0)}


def own_faces(images: Path, face_set: int, count: int, seed: int) -> Named:
    """A lab's faces, from `images/a` or `images/b`. Each is called by its file's name."""
    folder = images / FACE_SETS[face_set]
    pictures = dict(own_pictures(folder, count, seed))
    names = list(pictures)
    return names, PictureSet(lambda: list(pictures.values()), names, lambda: dict(own_pictures(folder, None)))


def computer_picture(images: Path | None) -> "Image":
    if images and (images / "computer").exists():
        return own_pictures(images / "computer", 1)[0][1]
    return computer()


class Proposer(NamedTuple):
    """One trial's partner, and the screens that show it."""

    name: str
    pictures: PictureSet
    number: int

    def avatar(self) -> Screen:
        name = Text(self.name, (0, -0.31), 0.09, box=(1.2, 0.17), bold=True)
        return Picture(self.pictures, self.number, (0, 0.1), 0.58), name

    def split(self, theirs: str, you: str, yours: str) -> Screen:
        """The proposer's amount above the participant's, so that neither lies over one of the answers."""
        return (
            Picture(self.pictures, self.number, (-0.43, 0.3), 0.24),
            *_share(self.name, theirs, 0.3, WHITE),
            *_share(you, yours, 0.04, YELLOW),
        )


def _share(name: str, amount: str, y: float, colour: str) -> Screen:
    return (
        Text(name, (-0.06, y), 0.07, colour, (0.42, 0.2), bold=True),
        Text(amount, (0.39, y), 0.125, colour, (0.38, 0.24), bold=True),
    )


def answers(words: Sequence[str], chosen: int | None = None) -> Screen:
    """The two answers. The chosen one is filled in, which needs no colour vision."""
    screen: Screen = ()
    for position, word in enumerate(words):
        at, lit = (0.6 * position - 0.3, BUTTON_Y), position == chosen
        screen += (
            Box(BUTTON, at, BLUE if lit else PANEL, BLUE if lit else WHITE, line=0.004),
            Text(word, at, 0.075, BACKGROUND if lit else WHITE, (0.44, 0.16), bold=True),
        )
    return screen


def verdict(text: str) -> Screen:
    return (Text(text, (0, BUTTON_Y), 0.085, box=(1.1, 0.19), bold=True),)


def notice(text: str) -> Screen:
    return (Text(text, size=0.085, box=(1.1, 0.3), bold=True),)


def mood_question(question: str, hint: str) -> Screen:
    """What surrounds the slider: the question, and a sad and a happy face at its ends."""
    ends = (Picture(EMOTICONS, end, (x, y + 0.16), 0.2) for end, (x, y) in enumerate(SCALE_ENDS))
    hint_text = footer(hint)._replace(at=(0, -0.32), size=0.042, box=(1.15, 0.14))
    return Text(question, (0, 0.32), 0.065, box=(1.2, 0.26), bold=True), *ends, hint_text

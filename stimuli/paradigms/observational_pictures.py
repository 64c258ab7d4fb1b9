"""The observational task's foods, machines and agents: generated, or from a lab's `images` folder."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from PIL.Image import Image

from ...protocols.errors import InputError
from ...protocols.settings import one_of
from ..images import FOODS, agent_figure, food, own_pictures
from ..images.clips import RATE, read_clip
from ..screen import PictureSet

FOLDERS = ("foods", "machines", "agents")
CLIPS = ("wait", "left", "right")
FIGURES = (2, 3, 0)  # two men, as in the paper, and someone else for practice
SWAY, SWAY_SECONDS, POSE_STEP = 0.25, 2, 0.05
REACH = (0.4, 0.6, 0.8, 1.0)


class Actor(NamedTuple):
    """An agent on screen. For each of `CLIPS`, the numbers of its pictures at `RATE` frames a second."""

    name: str
    pictures: PictureSet
    clips: dict[str, list[int]]


def own_folders(images: Path | None) -> dict[str, Path]:
    """Those of `FOLDERS` that a lab has supplied. The rest are generated."""
    if images is None:
        return {}
    found = {path.name.lower(): path for path in images.iterdir() if path.is_dir() and path.name[0] != "."}
    for name, path in found.items():
        if name not in FOLDERS:
            raise InputError(f"images: this task has no use for the folder {path}; {one_of(name, FOLDERS)}")
    if not found:
        raise InputError(f"images: {images} must hold one or more of the folders {', '.join(FOLDERS)}")
    return found


def food_pictures(foods: Sequence[str], folder: Path | None) -> PictureSet:
    """One picture for each food, in order. A lab's files are named after the foods."""
    if folder is None:
        for name in foods:
            if name.casefold() not in FOODS:
                raise InputError(
                    f"foods: there is no picture of {name!r}, so give your own in images/foods; "
                    f"{one_of(name, FOODS)}"
                )
        return PictureSet(lambda: [food(name.casefold()) for name in foods])
    own = {name.casefold(): picture for name, picture in own_pictures(folder, None)}
    if lacking := [name for name in foods if name.casefold() not in own]:
        raise InputError(
            f"{folder} has no picture of {', '.join(lacking)}: name one such as {lacking[0]}.png"
        )
    return PictureSet(lambda: [own[name.casefold()] for name in foods])


def drawn_actor(name: str, figure: int) -> Actor:
    """A figure that looks from side to side, always alike, and then presses a button."""
    ticks = range(SWAY_SECONDS * RATE)
    sway = [round(SWAY * math.sin(2 * math.pi * tick / len(ticks)) / POSE_STEP) * POSE_STEP for tick in ticks]
    moves = dict(zip(CLIPS, (sway, [-pose for pose in REACH], list(REACH)), strict=True))
    poses = sorted({pose for move in moves.values() for pose in move})
    pictures = PictureSet(lambda: [agent_figure(FIGURES[figure], pose) for pose in poses])
    return Actor(name, pictures, {clip: list(map(poses.index, move)) for clip, move in moves.items()})


def filmed_actor(name: str, agents: Path, figure: int) -> Actor:
    """The clips in `agents/1` or `agents/2`, which belong to the first and the second name."""
    folder = agents / str(figure + 1)
    if not folder.is_dir():
        raise InputError(f"{agents} must hold the folders 1 and 2, each with the clips {', '.join(CLIPS)}")
    frames: list[Image] = []
    clips = {}
    for clip in CLIPS:
        own, ticks = read_clip(folder, clip)
        clips[clip] = [len(frames) + tick for tick in ticks]
        frames += own
    return Actor(name, PictureSet(lambda: frames), clips)

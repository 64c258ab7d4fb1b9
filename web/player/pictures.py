"""Knowing a set of pictures without painting it, so that a browser can ask for those painted beforehand."""

import inspect
import os
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath

from ...stimuli.screen import PictureSet, Sound

UNKNOWN = "<?>"


def recipe_of(pictures: PictureSet) -> str:
    """Where the function that makes them is written, and the values that it holds."""
    return _describe(pictures.stock or pictures.make, 0)


def recipe_of_sound(sound: Sound, folder: Path) -> str:
    """`folder` is the script's, which is elsewhere in a browser."""
    source = sound.source
    if isinstance(source, str | Path) and Path(source).is_absolute():
        source = Path(os.path.relpath(source, folder)).as_posix()
    return repr([source.as_posix() if isinstance(source, Path) else source, sound.seconds, sound.volume])


def key_of(recipe: str) -> str:
    return f"{zlib.crc32(recipe.encode()):08x}"


def _describe(value: object, depth: int) -> str:
    if value is None or isinstance(value, str | int | range):
        return repr(value)
    if isinstance(value, float):
        return f"{value:.9g}"
    if isinstance(value, PurePath):
        return value.name
    if isinstance(value, partial):
        value = [value.func, value.args, value.keywords]
    elif isinstance(value, Mapping):
        value = list(value.items())
    elif inspect.isfunction(value):
        code, held = value.__code__, {}
        for name, cell in zip(code.co_freevars, value.__closure__ or (), strict=True):
            with suppress(ValueError):  # not yet given a value
                held[name] = cell.cell_contents
        value = [Path(code.co_filename).name, code.co_firstlineno, value.__defaults__, sorted(held.items())]
    if isinstance(value, list | tuple) and depth < 12:
        return f"[{','.join(_describe(inner, depth + 1) for inner in value)}]"
    return UNKNOWN

"""What is on a screen, as plain values that need no window.

Lengths are in screen heights, from the centre, with y upwards. Everything within 0.66 to either side
fits a 4:3 screen.
"""

import zlib
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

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


@dataclass(frozen=True)
class Movie:
    """A movie file, which plays from its start for as long as it stays on screen. Its last frame stays.

    Attributes
    ----------
    volume
        Of its soundtrack, from 0 to 1. With 0 it needs no speaker.
    """

    file: str | Path
    at: Point = (0, 0)
    height: float = 0.6
    volume: float = 1.0

    def __post_init__(self) -> None:
        if not (0 < self.height <= 2 and 0 <= self.volume <= 1):
            raise ValueError(f"{self}: height is in screen heights, such as 0.6, and volume is from 0 to 1")

    def __str__(self) -> str:
        return Path(self.file).as_posix()

    def shrunk(self, scale: float, at: Point) -> "Movie":
        return replace(self, at=at, height=self.height * scale)


class Stimulus:
    """Any PsychoPy stimulus, described so that it can be built before the run.

    Parameters
    ----------
    kind
        The name of a class in `psychopy.visual`, such as "GratingStim". Or a class or function of your own,
        which takes the window and the options, and gives something with a `draw` method.
    per_second
        Attributes that change steadily from the onset, such as {"phase": 2} for a drift of 2 Hz.
    options
        The class's own arguments. Lengths are in screen heights.
    """

    def __init__(
        self,
        kind: str | Callable[..., Any],
        at: Point = (0, 0),
        per_second: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        self.kind, self.at, self.per_second, self.options = kind, (at[0], at[1]), per_second or {}, options
        self.scale = 1.0
        name = kind if isinstance(kind, str) else getattr(kind, "__qualname__", "<unnamed>")
        if "MovieStim" in name:
            raise ValueError('write Movie("clip.mp4") for a movie: it is timed from the flip, and logged')
        if "<" in name:
            raise ValueError("a Stimulus needs a class or a named function from the top level of your script")
        given = {"at": self.at} if any(at) else {}
        settings = {**given, **({"per_second": per_second} if per_second else {}), **options}
        self._name = f"{name}({', '.join(f'{key}={_brief(value)}' for key, value in settings.items())})"

    def __repr__(self) -> str:
        return self._name

    def __hash__(self) -> int:
        return hash(self._name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stimulus) and (self._name, self.at) == (other._name, other.at)

    def shrunk(self, scale: float, at: Point) -> "Stimulus":
        small = copy(self)
        small.at, small.scale = at, self.scale * scale
        return small

    def files(self, folder: Path) -> dict[str, Path]:
        """The options that name a file, such as an ImageStim's `image`."""
        named = {key: self.options.get(key) for key in ("image", "tex", "mask", "elementTex", "elementMask")}
        paths = {key: folder / value for key, value in named.items() if isinstance(value, str | Path)}
        return {key: path for key, path in paths.items() if path.suffix}


def _brief(value: Any) -> str:
    """The same for equal values, and short for a large array or picture."""
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if hasattr(value, "tobytes"):
        return (
            f"<{getattr(value, 'shape', None) or value.size} values, CRC {zlib.crc32(value.tobytes()):08x}>"
        )
    text = repr(value.as_posix() if isinstance(value, Path) else value)
    return text if len(text) <= 200 else f"<{len(text)} characters, CRC {zlib.crc32(text.encode()):08x}>"


@dataclass(frozen=True)
class Sound:
    """A sound file, or a pure tone of `source` hertz that lasts `seconds`. `volume` is from 0 to 1."""

    source: str | Path | float
    seconds: float = 0.2
    volume: float = 1.0

    def __post_init__(self) -> None:
        audible = isinstance(self.source, str | Path) or 20 <= self.source <= 20_000
        if not (audible and 0.01 <= self.seconds <= 120 and 0 <= self.volume <= 1):
            raise ValueError(
                f"{self}: a tone has 20 to 20,000 Hz and lasts 0.01 to 120 seconds, and volume is from 0 to 1"
            )

    def __str__(self) -> str:
        return Path(self.source).as_posix() if isinstance(self.source, str | Path) else f"{self.source:g} Hz"


class Report(NamedTuple):
    """A line for the log, from a display."""

    kind: str
    time: float
    values: Mapping[str, Any]


Item = Text | Picture | Box | Movie | Stimulus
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

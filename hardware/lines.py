"""A line is one cable or stream. Its router turns the codes that arrive on it into inputs."""

import math
import time
from collections.abc import Callable
from typing import Literal, NamedTuple

from .codes import Driver
from .inputs import Input, Kind

KEYBOARD = "keyboard"
RETRY = 0.2  # seconds between attempts to reach a device that has gone
NOISE_PER_SECOND = 20
ELSEWHERE = "a key in another window"

Emit = Callable[[Input], None]


class Meaning(NamedTuple):
    """`anywhere` marks a key that counts whichever window is in front."""

    kind: Literal["pulse", "press", "operator"]
    device: str
    roles: tuple[str, ...] = ()
    anywhere: bool = False


class Line(NamedTuple):
    """What a driver needs to know. `address` is a port, a stream's name or a part of a pad's name."""

    driver: Driver
    names: list[str]
    meanings: dict[str, Meaning]
    address: str = ""
    baud: int = 0
    channel: int = 1
    silence: float | None = None
    emulated: bool = False
    unplug: tuple[float, ...] = ()

    @property
    def releases(self) -> bool:
        """Whether releases can come. On LSL they do only from a sampled channel."""
        return self.driver != "ascii"


class Router:
    """Gives each code its meaning, and keeps a noisy line from flooding the log."""

    def __init__(self, line: Line, emit: Emit) -> None:
        self.line = line
        self._emit = emit
        self._held: set[str] = set()
        self._noise_since = -math.inf
        self._noise = 0

    def tap(self, code: str, moment: float) -> None:
        """A code from a device that says nothing of releases."""
        if meaning := self.line.meanings.get(code):
            self._emit(Input(meaning.kind, moment, meaning.device, code, meaning.roles))
        else:
            self.noise("unknown", code, moment)

    def press(self, code: str, moment: float) -> None:
        self._held.add(code)
        self.tap(code, moment)

    def press_elsewhere(self, code: str, moment: float, keyboard: str) -> None:
        """A key while another window is in front. Pulses must get through; a password must reach no log."""
        meaning = self.line.meanings.get(code)
        if meaning and meaning.anywhere:
            self._held.add(code)
            self._emit(Input(meaning.kind, moment, meaning.device, code, meaning.roles, keyboard))
        else:
            self._emit(Input("unknown", moment, KEYBOARD, ELSEWHERE, elsewhere=keyboard))

    def release(self, code: str, moment: float) -> None:
        meaning = self.line.meanings.get(code)
        if code in self._held and meaning and meaning.kind == "press":
            self._emit(Input("release", moment, meaning.device, code, meaning.roles))
        self._held.discard(code)

    def noise(self, kind: Literal["unknown", "garbage"], code: str, moment: float) -> None:
        if moment - self._noise_since >= 1:
            self._noise_since, self._noise = moment, 0
        self._noise += 1
        if self._noise <= NOISE_PER_SECOND:
            self._emit(Input(kind, moment, self.line.names[0], code[:80]))
        elif self._noise == NOISE_PER_SECOND + 1:
            self._emit(
                Input("garbage", moment, self.line.names[0], "a flood; the rest of this second is left out")
            )

    def state(self, kind: Kind, description: str) -> None:
        """Report that the line is lost, restored or silent. A lost line holds no button down."""
        now = time.perf_counter()
        if kind == "lost":
            for code in sorted(self._held):
                self.release(code, now)
        for name in self.line.names:
            self._emit(Input(kind, now, name, description))


class InOrder:
    """The offset between two clocks is measured with a little error, which must not swap close times."""

    def __init__(self) -> None:
        self._original = self._converted = -math.inf

    def keep(self, original: float, converted: float) -> float:
        if original >= self._original:
            converted = max(converted, self._converted)
        self._original, self._converted = original, converted
        return converted


def clock_offset(other_clock: Callable[[], float]) -> float:
    """What to add to another clock's times to get ours: the tightest of three readings."""
    readings = [(time.perf_counter(), other_clock(), time.perf_counter()) for _ in range(3)]
    before, theirs, after = min(readings, key=lambda reading: reading[2] - reading[0])
    return (before + after) / 2 - theirs

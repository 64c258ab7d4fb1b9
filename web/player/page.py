"""The page as the loop's clock, display and devices. What it is to do next collects in `orders`."""

from collections.abc import Callable, Generator, Iterable, Mapping
from pathlib import Path
from typing import Any

from ...hardware.inputs import MOUSE, Input
from ...hardware.lines import KEYBOARD
from ...hardware.rig import Rig
from ...protocols.errors import InputError
from ...stimuli.screen import Box, Item, Picture, PictureSet, Report, Screen, Sound, Text
from .pictures import key_of, recipe_of, recipe_of_sound


class PageClock:
    """The page's own clock, which also stamps its frames and events."""

    def __init__(self, now: float) -> None:
        self.frame = self.time = now

    def now(self) -> float:
        return self.time

    def sleep_until(self, moment: float) -> None:
        raise RuntimeError("a page cannot wait")


class NextFrame:
    """What is drawn in one frame's callback is on the screen when the next one is called."""

    def __init__(self, clock: PageClock) -> None:
        self._clock = clock

    def __await__(self) -> Generator[None, None, float]:
        yield
        return self._clock.frame


class PageDisplay:
    """
    Parameters
    ----------
    painted
        For each set of pictures, its files by number or name; and each sound's file.
    folder
        The script's.
    """

    def __init__(
        self,
        clock: PageClock,
        about: Mapping[str, Any],
        painted: Mapping[str, Any],
        folder: Path,
        orders: dict[str, Any],
    ) -> None:
        self._folder = folder
        self.period: float = 1 / about["refresh_rate"]
        self._clock, self._about, self._painted, self._orders = clock, about, painted, orders
        self._placed: dict[Item, tuple[int, float, float]] = {}
        self._sprites: dict[Item, int] = {}
        self.shown: Screen = ()
        self.adapt: Callable[[Screen], Screen] = tuple

    def describe(self) -> dict[str, Any]:
        return {**self._about, "vsync": True}

    def prepare(self, items: Iterable[Item | Sound]) -> None:
        for item in items:
            if isinstance(item, Sound):
                self._file_of(item)
            elif item not in self._placed:
                self._placed[item] = (self._sprite(item), float(item.at[0]), float(item.at[1]))

    def show(self, screen: Screen) -> None:
        self.shown = screen = self.adapt(screen)
        self.prepare(screen)
        self._orders["screen"] = [self._placed[item] for item in screen]

    def play(self, sound: Sound) -> None:
        self._orders["sound"] = (self._file_of(sound), str(sound), self.next_flip())

    def silence(self) -> None:
        self._orders["silence"] = True

    def reports(self) -> list[Report]:
        return []

    def _file_of(self, sound: Sound) -> str:
        if (files := self._painted.get(key_of(recipe_of_sound(sound, self._folder)))) is None:
            raise InputError(f"the sound {sound} differs from person to person, so it cannot be made ready")
        return str(files[0])

    def next_flip(self) -> float:
        frames_gone = max(0.0, (self._clock.time - self._clock.frame) // self.period)
        return self._clock.frame + (frames_gone + 1) * self.period

    def skip_until(self, moment: float) -> float:
        return 0.0

    def flip(self, patch_lit: bool = False) -> NextFrame:
        return NextFrame(self._clock)

    def files_of(self, pictures: PictureSet) -> list[str]:
        if (files := self._painted.get(key_of(recipe_of(pictures)))) is None:
            raise InputError(
                "its pictures differ from person to person, so they cannot be painted beforehand: "
                "ask for them with self.pictures(painter, count)"
            )
        return [files[name] for name in pictures.names] if pictures.stock else list(files)

    def _sprite(self, item: Item) -> int:
        if not isinstance(item, Text | Picture | Box):
            raise InputError(f"it shows the {type(item).__name__} {item}, which a browser cannot show")
        if (centred := item._replace(at=(0, 0))) not in self._sprites:
            self._sprites[centred] = len(self._sprites)
            values = (
                {"file": self.files_of(item.pictures)[item.number], "height": item.height}
                if isinstance(item, Picture)
                else item._asdict()
            )
            self._orders.setdefault("sprites", []).append({"kind": type(item).__name__, **values})
        return self._sprites[centred]


class PageDevices:
    names = (KEYBOARD,)

    def __init__(self, rig: Rig) -> None:
        # The operator's keys are not the participant's.
        self._keys = {code: own for code, own in rig.lines()[0].meanings.items() if own.kind == "press"}
        self._arrived: list[Input] = []
        self._pointing = False

    def hear(self, kind: str, time: float, code: str, device: str, x: float = 0, y: float = 0) -> None:
        if kind in ("press", "release") and device == KEYBOARD:
            if meaning := self._keys.get(code):
                self._add(kind, time, device, code, meaning.roles)
            elif kind == "press" and code in ("up", "down"):  # no other key is logged
                self._add("unknown", time, device, code)
        elif kind in ("click", "drag", "text"):
            if self._pointing:
                self._add(
                    kind, time, device if kind == "text" else MOUSE, code, at=(round(x, 4), round(y, 4))
                )
        else:  # a button on the screen is called by its role
            self._add(kind, time, device, code, (code,) if kind == "press" else ())

    def _add(self, *values: Any, **named: Any) -> None:
        self._arrived.append(Input(*values, **named))

    def poll(self) -> list[Input]:
        arrived, self._arrived = self._arrived, []
        return arrived

    def reports_release(self, device: str, /) -> bool:
        return device == KEYBOARD

    def want_clicks_and_text(self, wanted: bool, /) -> None:
        self._pointing = wanted

    def take_focus(self) -> None:
        """A page cannot."""

    def start_scanner(self) -> None:
        """There is none."""

    def mark(self, code: int, label: str, flip_time: float, /) -> None:
        """Nor are there marker lines."""

    def sync(self, flip_time: float, /) -> None:
        """Nor a sync line."""

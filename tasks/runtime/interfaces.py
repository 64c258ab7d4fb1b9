"""What the loop asks of a display and of the devices, and stand-ins for both that need no real time."""

from collections.abc import Awaitable, Iterable
from typing import Any, Protocol

from ...hardware.clock import VirtualClock
from ...hardware.inputs import Input
from ...hardware.rig import Rig
from ...stimuli.screen import Item, Report, Screen, Sound


class Display(Protocol):
    period: float

    def describe(self) -> dict[str, Any]: ...

    def prepare(self, items: Iterable[Item | Sound]) -> None: ...

    def show(self, screen: Screen) -> None: ...

    def play(self, sound: Sound) -> None:
        """Start it with the next flip."""

    def silence(self) -> None: ...

    def reports(self) -> list[Report]:
        """For the log: what has become of sounds and movies since the last call."""

    def next_flip(self) -> float: ...

    def skip_until(self, moment: float) -> float:
        """Nothing is due before `moment`, so frames until then may be skipped. Gives the seconds skipped."""

    def flip(self, patch_lit: bool = False) -> float | Awaitable[float]:
        """When the frame was shown. A window blocks until then; a browser is awaited."""


class Inputs(Protocol):
    @property
    def names(self) -> Iterable[str]: ...

    def poll(self) -> list[Input]: ...

    def reports_release(self, device: str, /) -> bool: ...

    def take_focus(self) -> None: ...

    def want_clicks_and_text(self, wanted: bool, /) -> None: ...

    def start_scanner(self) -> None: ...

    def mark(self, code: int, label: str, flip_time: float, /) -> None: ...

    def sync(self, flip_time: float, /) -> None: ...


class VirtualDisplay:
    """A 60 Hz monitor on a virtual clock."""

    period = 1 / 60

    def __init__(self, clock: VirtualClock) -> None:
        self._clock = clock
        self._reports: list[Report] = []

    def describe(self) -> dict[str, Any]:
        return {"refresh_rate": 1 / self.period, "vsync": True, "virtual": True}

    def prepare(self, items: Iterable[Item | Sound]) -> None:
        """There is nothing to build."""

    def show(self, screen: Screen) -> None:
        self.screen = screen

    def play(self, sound: Sound) -> None:
        self._reports.append(Report("sound", self.next_flip(), {"name": str(sound)}))

    def silence(self) -> None:
        """Nothing is heard."""

    def reports(self) -> list[Report]:
        reports, self._reports = self._reports, []
        return reports

    def next_flip(self) -> float:
        return (self._clock.now() / self.period + 1e-6) // 1 * self.period + self.period

    def skip_until(self, moment: float) -> float:
        before = self.next_flip()
        self._clock.sleep_until(moment - 2 * self.period)
        return self.next_flip() - before

    def flip(self, patch_lit: bool = False) -> float:
        self._clock.sleep_until(self.next_flip())
        return self._clock.now()


class VirtualDevices:
    """A rig with no buttons or outputs, whose scanner, if it has one, pulses on the virtual clock."""

    names = ("virtual",)

    def __init__(self, rig: Rig, clock: VirtualClock) -> None:
        self._scanner, self._clock = rig.scanner, clock
        self._next_pulse = float("inf")

    def poll(self) -> list[Input]:
        pulses = []
        while self._scanner and self._next_pulse <= self._clock.now():
            pulses.append(Input("pulse", self._next_pulse, "virtual", "pulse"))
            self._next_pulse += self._scanner.pulse_interval
        return pulses

    def reports_release(self, device: str) -> bool:
        return False

    def take_focus(self) -> None:
        """There is no window."""

    def want_clicks_and_text(self, wanted: bool) -> None:
        """Nor is there a mouse."""

    def start_scanner(self) -> None:
        self._next_pulse = self._clock.now() + 1.0

    def mark(self, code: int, label: str, flip_time: float) -> None:
        """Markers reach the log only."""

    def sync(self, flip_time: float) -> None:
        """So does the sync pattern."""

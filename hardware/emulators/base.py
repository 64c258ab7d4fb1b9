"""What every emulator can do, and the script that pulses and unplugs them."""

import itertools
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..messages import PulseSchedule

Report = Callable[[tuple[Any, ...]], None]
FIRST_PULSE = 1.0  # seconds after the task begins to wait


class Emulated(ABC):
    """`address` is what the driver opens."""

    address: str

    def __init__(self, name: str, report: Report) -> None:
        self.name, self.report = name, report
        self.plugged = True
        self._lock = threading.Lock()

    def do(self, action: str, code: str = "") -> None:
        with self._lock:
            if action in ("unplug", "replug", "toggle"):
                if action == "toggle" or self.plugged != (action == "replug"):
                    self.plugged = not self.plugged
                    self.replug() if self.plugged else self.unplug()
            elif self.plugged:
                moment = time.perf_counter()
                if self.move(code, action == "press") and action == "press":
                    self.report(("sent", self.name, moment, code))

    def move(self, code: str, pressed: bool) -> bool:
        """Press or release a button. Gives whether anything was connected to hear it."""
        return False

    @abstractmethod
    def unplug(self) -> None: ...

    @abstractmethod
    def replug(self) -> None: ...


class Script:
    """The scanner's pulses and the rig's scripted faults, on a plan that never drifts."""

    def __init__(self, emulators: Mapping[str, Emulated], faults: Mapping[str, tuple[float, ...]]) -> None:
        self._emulators, self._faults = emulators, faults
        self._superseded = threading.Event()

    def start(self, start: float, pulses: PulseSchedule | None) -> None:
        self._superseded.set()
        self._superseded = stop = threading.Event()
        for name, times in self._faults.items():
            actions = itertools.cycle([("unplug",), ("replug",)])
            self._play(name, zip((start + delay for delay in times), actions, strict=False), stop)
        if pulses:
            numbers = itertools.islice(itertools.count(), pulses.limit)
            moments = (start + FIRST_PULSE + number * pulses.period for number in numbers)
            self._play(
                "scanner",
                ((at, (edge, pulses.code)) for at in moments for edge in ("press", "release")),
                stop,
            )

    def _play(self, name: str, steps: Iterable[tuple[float, tuple[str, ...]]], stop: threading.Event) -> None:
        def play() -> None:
            for moment, action in steps:
                time.sleep(max(0.0, moment - time.perf_counter()))
                if stop.is_set():
                    return
                self._emulators[name].do(*action)

        threading.Thread(target=play, daemon=True).start()

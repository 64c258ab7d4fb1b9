"""All the devices of a rig, opened and closed together."""

from collections import deque
from contextlib import ExitStack
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

from .errors import DeviceError
from .hub import Emulator, Hub
from .inputs import Input
from .keyboard import Keyboard
from .lines import Router
from .markers import MarkerOutput, open_output
from .messages import Setup, Sink
from .rehearsal_keys import RehearsalKeys
from .rig import Rig
from .window_input import WindowInput

SYNC_CODE = 255  # every bit, so that a one-bit line may be wired to any pin


class Devices:
    """Open every device of a rig in a `with` block, or raise `DeviceError` saying what to do.

    Parameters
    ----------
    recordings
        A folder in which each emulated marker output keeps the times of its pulses, as `NAME.tsv`.

    Attributes
    ----------
    names
        The devices, as they are named in each `Input`.
    emulators
        The controls of each emulated device, by name.
    """

    def __init__(self, rig: Rig, recordings: Path | None = None) -> None:
        self.rig, self._recordings = rig, recordings
        self._keyboard_line, *self._lines = rig.lines()
        self.names = list(dict.fromkeys([*rig.connections(), *self._keyboard_line.names]))
        self.emulators: dict[str, Emulator] = {}
        self._arrived: deque[Input] = deque()
        self._cleanup = ExitStack()
        self._keyboard: Keyboard | None = None
        self._window: WindowInput | None = None
        self._hub: Hub | None = None
        self._outputs: dict[str, list[MarkerOutput]] = {"events": [], "sync": []}
        self._script_waits = rig.emulated and rig.scanner is None

    def __enter__(self) -> Self:
        try:
            self._open()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def attach(self, window: Any) -> None:
        """Start reading the keyboard and mouse, once the PsychoPy window exists."""
        keys = RehearsalKeys(self.rig, self._keyboard_line, self.emulators, self._arrived.append)
        self._keyboard = Keyboard(Router(keys.line, keys.see), window)
        self._cleanup.callback(self._keyboard.close)
        self._window = WindowInput(window, self.rig.display.mirror, self._arrived.append)
        self.take_focus()

    def take_focus(self) -> None:
        if self._keyboard:
            self._keyboard.take_focus()

    def want_clicks_and_text(self, wanted: bool) -> None:
        if self._window:
            self._window.want(wanted)

    def poll(self) -> list[Input]:
        """Everything that has arrived since the last call, oldest first. Never blocks."""
        if self._script_waits:
            self._script_waits = False
            self.start_scanner()
        if self._keyboard:
            self._keyboard.poll()
        if not self._arrived:
            return []
        return sorted([self._arrived.popleft() for _ in range(len(self._arrived))], key=attrgetter("time"))

    def reports_release(self, device_name: str) -> bool:
        return device_name in self._keyboard_line.names or bool(
            self._hub and device_name in self._hub.releasing
        )

    def start_scanner(self) -> None:
        """Start an emulated scanner, and the clock of any scripted faults."""
        if self._hub and self.rig.emulated:
            self._hub.start_script(self.rig.scanner)

    def mark(self, code: int, label: str, flip_time: float) -> None:
        """Send an event marker to every event output. Call it right after the flip; it never blocks."""
        if not 1 <= code <= 255:
            raise ValueError(f"a marker code is from 1 to 255, not {code}")
        for output in self._outputs["events"]:
            output.send(code, label, flip_time)

    def sync(self, flip_time: float) -> None:
        """Send one pulse of the sync pattern to every sync output."""
        for output in self._outputs["sync"]:
            output.send(SYNC_CODE, "sync", flip_time)

    def _open(self) -> None:
        sinks = [
            Sink(name, output.device, output.unplug)
            for name, output in self.rig.markers.items()
            if output.emulated
        ]
        addresses = {}
        if self._lines or sinks:
            setup = Setup(self._lines, sinks, self.rig.lsl_scope, self._recordings)
            self._hub = Hub(setup, self._arrived.append)
            self._cleanup.callback(self._hub.close)
            if failure := self._hub.open():
                raise self._explain(*failure)
            self.emulators, addresses = self._hub.emulators, self._hub.addresses
        # Serial lines go first: they have no time stamp to fall back on.
        for name, markers in sorted(self.rig.markers.items(), key=lambda item: item[1].device == "lsl"):
            try:
                output = open_output(
                    name, markers, addresses.get(name), self.rig.lsl_scope, self._arrived.append
                )
            except DeviceError as error:
                raise self._explain(name, error.key, str(error)) from None
            self._cleanup.callback(output.close)
            self._outputs[markers.sends].append(output)

    def _explain(self, name: str, key: str, message: str) -> DeviceError:
        where = ".".join(filter(None, [self.rig.table_of(name), key]))
        return DeviceError(f"{self.rig.source or self.rig.name}: {where}: {message}", key)

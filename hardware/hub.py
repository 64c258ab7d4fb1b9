"""The task's end of the input process.

Ports, pads and streams are read in a process of their own, so that drawing cannot delay a time stamp, and
so that SDL has a main thread to itself. It is a fresh interpreter that imports only its drivers.
"""

import pickle
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any

from .codes import Driver, canonical
from .inputs import Input
from .lines import RETRY, Emit, Router
from .messages import PulseSchedule, Setup, receive
from .tables import Scanner

START_LIMIT = 60.0
KEPT = 100_000  # entries in an emulator's records


class Emulator:
    """The controls of one emulated device. Calls return at once and take effect in order.

    Attributes
    ----------
    sent
        When each press or pulse left the emulator, and its code.
    received
        On a marker output: when each code arrived, and the code.
    """

    def __init__(self, hub: "Hub", owner: str, driver: Driver = "ascii") -> None:
        self._hub, self._owner, self._driver = hub, owner, driver
        self.sent: deque[tuple[float, str]] = deque(maxlen=KEPT)
        self.received: deque[tuple[float, int]] = deque(maxlen=KEPT)

    def press(self, code: str) -> None:
        self._hub.send("do", self._owner, "press", canonical(self._driver, code))

    def release(self, code: str) -> None:
        self._hub.send("do", self._owner, "release", canonical(self._driver, code))

    def tap(self, code: str) -> None:
        self.press(code)
        self.release(code)

    def unplug(self) -> None:
        self._hub.send("do", self._owner, "unplug")

    def replug(self) -> None:
        self._hub.send("do", self._owner, "replug")

    def toggle(self) -> None:
        self._hub.send("do", self._owner, "toggle")


class Hub:
    """Starts the input process, passes on what it reports, and starts it again if it dies."""

    def __init__(self, setup: Setup, emit: Emit) -> None:
        self._setup, self._emit = setup, emit
        self._lock = threading.Lock()
        self._opened, self._closing = threading.Event(), threading.Event()
        self._failure: tuple[str, str, str] | None = None
        self.releasing: set[str] = set()
        self.addresses: dict[str, str] = {}
        self.emulators = {sink.name: Emulator(self, sink.name) for sink in setup.sinks}
        for line in setup.lines:
            if line.emulated:
                self.emulators.update(dict.fromkeys(line.names, Emulator(self, line.names[0], line.driver)))
        self._start(self._setup)
        self._listener = threading.Thread(target=self._listen, name="sociolab inputs", daemon=True)
        self._listener.start()

    def open(self) -> tuple[str, str, str] | None:
        """Wait for every line. If one fails, give its device, the key at fault and the message."""
        if not self._opened.wait(START_LIMIT):
            return self._first_name, "", f"the devices did not open within {START_LIMIT:g} s"
        return self._failure

    def start_script(self, scanner: Scanner | None) -> None:
        pulses = None
        if scanner and scanner.emulated:
            count = scanner.leading_pulses + 1 if scanner.single_pulse else None
            pulses = PulseSchedule(scanner.trigger[0], scanner.pulse_interval, count)
        self.send("start", time.perf_counter(), pulses)

    def send(self, *message: Any) -> None:
        assert self.process.stdin
        with self._lock, suppress(OSError, ValueError):  # a dead process is the listener's to report
            self.process.stdin.write(pickle.dumps(message))
            self.process.stdin.flush()

    def close(self) -> None:
        with self._lock:
            self._closing.set()
            self._reap()
        self._listener.join(2)

    @property
    def _first_name(self) -> str:
        return self._setup.lines[0].names[0] if self._setup.lines else self._setup.sinks[0].name

    def _start(self, setup: Setup) -> None:
        # Its own group or session, so that Ctrl-C in the terminal reaches only the task.
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NEW_PROCESS_GROUP
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.reader"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
            creationflags=flags,
        )
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.write(pickle.dumps(setup))
            self.process.stdin.flush()

    def _reap(self) -> None:
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()  # the process ends when this pipe does, however we end
        try:
            self.process.wait(2)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def _listen(self) -> None:
        while True:
            assert self.process.stdout
            with self.process.stdout as reports:
                for report in receive(reports):
                    self._take(report)
            if not self._opened.is_set():
                self._failure = (self._first_name, "", "the input process ended as it started")
                self._opened.set()
            if self._failure or self._closing.is_set():
                return
            for line in self._setup.lines:
                Router(line, self._emit).state("lost", "the input process ended")
            self._closing.wait(RETRY)
            with self._lock:
                if self._closing.is_set():
                    return
                self._reap()
                self._start(self._setup._replace(again=True))

    def _take(self, report: Any) -> None:
        match report:
            case Input():
                self._emit(report)
            case ("sent", name, moment, code):
                self.emulators[name].sent.append((moment, code))
            case ("received", name, moment, code):
                self.emulators[name].received.append((moment, code))
            case ("ready", releasing, addresses):
                self.releasing, self.addresses = releasing, addresses
                self._opened.set()
            case ("failed", name, key, message):
                self._failure = (name, key, message)
                self._opened.set()

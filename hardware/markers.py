"""Marker outputs. The first byte leaves from the caller's own thread, and nothing here makes it wait."""

import threading
import time
from collections import deque
from contextlib import suppress
from typing import Protocol

from .boxes import OUTPUTS
from .errors import DeviceError
from .lines import RETRY, Emit, InOrder, Line, Router, clock_offset
from .lsl import load_lsl
from .ports import open_port, write_now
from .tables import Markers

GAP = 0.004  # seconds at zero between two pulses, so that a 500 Hz recorder sees a repeated code twice
LINGER = 0.25  # seconds for the last LSL marker to leave before its outlet closes


class MarkerOutput(Protocol):
    def send(self, code: int, label: str, flip_time: float) -> None: ...

    def close(self) -> None: ...


def open_output(
    name: str, markers: Markers, emulator: str | None, lsl_scope: str, emit: Emit
) -> MarkerOutput:
    """`emulator` is the address of the emulated recorder, if there is one."""
    status = Router(Line("ascii", [name], {}), emit)
    if markers.device == "lsl":
        return LslMarkers(markers, emulator or markers.stream, lsl_scope, status)
    return SerialMarkers(markers, emulator or markers.port, status)


class SerialMarkers:
    """A TTL box. A thread ends each pulse, sends those that had to wait for the line, and reconnects."""

    def __init__(self, markers: Markers, address: str, status: Router) -> None:
        self._box = OUTPUTS[markers.device]
        self._address, self._baud, self._status = address, markers.baud or 0, status
        self._width = self._box.own_width or markers.width
        # Made once, since Windows reads the bytes after the write has returned.
        self._words = [
            b"%02X" % code if self._box.encoding == "hex" else bytes([code]) for code in range(256)
        ]
        self._changed = threading.Condition()
        self._waiting: deque[int] = deque()
        self._high = self._closing = False
        self._busy_until = 0.0
        self._missed = 0
        self._port = open_port(address, self._baud, 0)
        self._connected = True
        self._deaf = 0 if markers.emulated else self._box.deaf
        time.sleep(self._deaf)
        try:
            self._reset()
        except OSError as error:
            self._port.close()
            raise DeviceError(
                f"{address} cannot be written to ({error}). Unplug it and plug it in", "port"
            ) from None
        self._thread = threading.Thread(target=self._serve, name="sociolab markers", daemon=True)
        self._thread.start()

    def send(self, code: int, label: str, flip_time: float) -> None:
        with self._changed:
            if not self._connected:
                self._missed += 1  # a late marker would be worse than none
            elif self._high or self._waiting or time.perf_counter() < self._busy_until:
                self._waiting.append(code)
            else:
                self._raise(code)
            self._changed.notify()

    def close(self) -> None:
        """Send what is waiting, and leave the line at zero."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(1 + 2 * len(self._waiting) * (self._width + GAP))
        with suppress(OSError):
            self._port.close()

    def _reset(self) -> None:
        """A run that was killed mid-pulse leaves the line high."""
        if self._box.encoding == "hex":
            write_now(self._port, b"RR")
        if self._box.own_width is None:
            write_now(self._port, self._words[0])
        self._high, self._busy_until = False, time.perf_counter() + GAP

    def _raise(self, code: int) -> None:
        self._write(self._words[code])
        self._missed += not self._connected
        self._high, self._busy_until = True, time.perf_counter() + self._width

    def _lower(self) -> None:
        if self._box.own_width is None:
            self._write(self._words[0])
        self._high, self._busy_until = False, time.perf_counter() + GAP

    def _write(self, data: bytes) -> None:
        try:
            write_now(self._port, data)
        except OSError as error:
            self._lose(error)

    def _lose(self, error: OSError) -> None:
        if self._connected:
            self._connected, self._missed = False, len(self._waiting)
            self._waiting.clear()
            self._status.state("lost", f"{self._address} has gone ({error})")

    def _serve(self) -> None:
        while True:
            with self._changed:
                while self._connected and (self._high or self._waiting or not self._closing):
                    self._step()
                if self._closing:
                    return
            self._reconnect()

    def _step(self) -> None:
        early = self._busy_until - time.perf_counter()
        if not (self._high or self._waiting):
            if not self._changed.wait(RETRY):
                try:
                    self._port.read(256)  # fails on an unplugged port, without waiting for the next marker
                except OSError as error:
                    self._lose(error)
        elif early > 0:
            # On Windows a timed wait on a lock is good to 16 ms, and a sleep to 1 ms.
            self._changed.release()
            time.sleep(early)
            self._changed.acquire()
        elif self._high:
            self._lower()
        else:
            self._raise(self._waiting.popleft())

    def _reconnect(self) -> None:
        with suppress(OSError):
            self._port.close()
        time.sleep(RETRY)
        try:
            port = open_port(self._address, self._baud, 0)
        except OSError:
            return
        time.sleep(self._deaf)
        with self._changed:
            self._port = port
            with suppress(OSError):
                self._reset()
                self._connected = True
                self._status.state("restored", f"{self._address} is back; markers not sent: {self._missed}")


class LslMarkers:
    """A stream of one string a marker, "code label", stamped with the flip's time."""

    def __init__(self, markers: Markers, stream: str, lsl_scope: str, status: Router) -> None:
        pylsl = load_lsl(lsl_scope)
        # A stable source ID lets a recorder pick the stream up again in the next run.
        info = pylsl.StreamInfo(stream, "Markers", 1, pylsl.IRREGULAR_RATE, "string", f"sociolab-{stream}")
        self._outlet = pylsl.StreamOutlet(info)
        self._offset, self._order = clock_offset(pylsl.local_clock), InOrder()
        self._their_clock, self._stream, self._status = pylsl.local_clock, stream, status
        self._closing = threading.Event()
        # What is pushed before a recorder connects is lost.
        deadline = time.perf_counter() + markers.wait
        while not self._outlet.wait_for_consumers(0.05) and time.perf_counter() < deadline:
            pass
        self._heard = True
        self._look_for_recorder()
        self._thread = threading.Thread(target=self._watch, name="sociolab markers", daemon=True)
        self._thread.start()

    def send(self, code: int, label: str, flip_time: float) -> None:
        self._outlet.push_sample([f"{code} {label}"], self._order.keep(flip_time, flip_time - self._offset))

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        time.sleep(LINGER if self._heard else 0)
        del self._outlet

    def _watch(self) -> None:
        while not self._closing.wait(RETRY):
            self._offset = clock_offset(self._their_clock)
            self._look_for_recorder()

    def _look_for_recorder(self) -> None:
        heard = bool(self._outlet.have_consumers())
        if heard and not self._heard:
            self._status.state("restored", f"a recorder is reading the stream {self._stream!r}")
        elif self._heard and not heard:
            self._status.state("silent", f"no recorder is reading the stream {self._stream!r}")
        self._heard = heard

"""Every keyboard, and every box that poses as one, through Psychtoolbox's queues.

A thread in C stamps each key as it arrives, so a 5 ms tap between two frames keeps its own time.
"""

import math
import sys
import time
from collections import deque
from contextlib import suppress
from typing import Any

from .errors import DeviceError
from .key_names import KeyNames, active_layout
from .lines import Router, clock_offset

QUEUE_SLOTS = 100_000
COUNT_ONLY = 0  # the kind of "flush" that discards nothing
GRACE = 0.05  # seconds for a queue to report a key that the window has already seen
STALL = 0.5


class Keyboard:
    """The queues, and behind them the window's own key events.

    The queues know only the keyboards that were there at the start. One that is plugged in later, or
    again, is heard through the window, to the nearest frame.
    """

    def __init__(self, router: Router, window: Any) -> None:
        from psychtoolbox import GetSecs, PsychHID, hid

        self._router, self._handle = router, window.winHandle
        self._hid, self._their_clock = PsychHID, GetSecs
        of_boxes = {code for code, meaning in router.line.meanings.items() if meaning.anywhere}
        self._names = KeyNames(active_layout(self._handle), of_boxes)
        self._queues: list[float | None] = []
        self._down: set[tuple[float | None, int]] = set()
        self._focused = True
        self._last_queued = -math.inf
        self._polls = deque([time.perf_counter()] * 2, maxlen=2)
        self._seen_by_window: deque[tuple[str, bool, float, float]] = deque()
        self._down_in_window: set[str] = set()
        self._from_window: dict[str, float] = {}
        self._warned = False
        try:
            # Windows merges all keyboards into one. Elsewhere each has its own queue.
            for index in [None] if sys.platform == "win32" else hid.get_keyboard_indices()[0]:
                PsychHID("KbQueueCreate", index, None, 0, QUEUE_SLOTS, 0, None)
                self._queues.append(index)
                PsychHID("KbQueueStart", index)
        except Exception as error:  # PsychHID raises several kinds, and on macOS already as it lists them
            self.close()
            raise DeviceError(
                f"the keyboard cannot be read ({error}). On macOS, allow your terminal under System "
                "Settings > Privacy & Security > Input Monitoring, and open it again"
            ) from None
        self._handle.dispatch_events()  # keys from before the queues began would look like a new keyboard's
        self._handle.push_handlers(
            on_key_press=lambda symbol, _: self._window_key(symbol, True),
            on_key_release=lambda symbol, _: self._window_key(symbol, False),
            on_activate=lambda: setattr(self, "_focused", True),
            on_deactivate=lambda: setattr(self, "_focused", False),
        )

    def take_focus(self) -> None:
        self._handle.activate()

    def poll(self) -> None:
        now = time.perf_counter()
        for index in self._queues:
            if waiting := int(self._hid("KbQueueFlush", index, COUNT_ONLY)):
                self._read(index, waiting)
        self._polls.append(now)
        while self._seen_by_window and self._seen_by_window[0][3] < now - GRACE:
            self._unless_queued(*self._seen_by_window.popleft())

    def close(self) -> None:
        while self._queues:
            with suppress(Exception):  # an unplugged keyboard must not keep the others open
                self._hid("KbQueueRelease", self._queues.pop())

    def _read(self, index: float | None, waiting: int) -> None:
        # On Linux their clock is the wall clock, which can step: convert while the keys are fresh.
        offset, now = clock_offset(self._their_clock), time.perf_counter()
        for _ in range(waiting):
            event = self._hid("KbQueueGetEvent", index, 0)[0]
            number, moment = int(event["Keycode"]), min(event["Time"] + offset, now)
            name = self._names.of_number(number)
            self._last_queued = max(self._last_queued, moment)
            if not event["Pressed"]:
                self._down.discard((index, number))
                self._router.release(name, moment)
            elif (index, number) not in self._down:
                self._down.add((index, number))
                if moment - self._from_window.pop(name, -math.inf) < STALL:
                    continue  # the queue was so late that the window has already given this press
                if self._focused:
                    self._router.press(name, moment)
                else:  # the queues hear every window
                    self._router.press_elsewhere(name, moment, f"keyboard {int(index or 0)}")

    def _window_key(self, symbol: int, pressed: bool) -> bool:
        from pyglet.window.key import symbol_string

        name = self._names.of_symbol(symbol_string(symbol).lower().lstrip("_"))
        self._seen_by_window.append((name, pressed, self._polls[0] - GRACE, time.perf_counter()))
        return True  # handled: PsychoPy would otherwise keep every key in a list that nobody empties

    def _unless_queued(self, name: str, pressed: bool, earliest: float, moment: float) -> None:
        # Layouts can give one key two names, so any queued key at about that time counts as this one.
        queued = self._down or self._last_queued > earliest
        if pressed and not queued and name not in self._down_in_window:
            if not self._warned:
                self._warned = True
                self._router.state("restored", "a newly connected keyboard is read, to the nearest frame")
            self._down_in_window.add(name)
            self._from_window[name] = moment
            self._router.press(name, moment)
        elif not pressed and name in self._down_in_window:
            self._down_in_window.remove(name)
            self._router.release(name, moment)

"""Clicks and typed text. They come through the window, so they are timed only to the nearest frame."""

import time
from functools import partial
from typing import Any

from .inputs import BACKSPACE, ENTER, MOUSE, Input, Kind
from .lines import KEYBOARD, Emit


class WindowInput:
    """Text follows the keyboard's layout and input method, which the keys' own names do not."""

    def __init__(self, window: Any, mirror: str, emit: Emit) -> None:
        self._window, self._emit = window, emit
        self._x_sign = -1 if mirror in ("horizontal", "both") else 1
        self._y_sign = -1 if mirror in ("vertical", "both") else 1
        self._wanted = False
        window.winHandle.push_handlers(
            on_mouse_press=partial(self._point, "click"),
            on_mouse_drag=partial(self._point, "drag"),
            on_text=self._text,
            on_text_motion=self._motion,
            on_key_press=self._key,
        )

    def want(self, wanted: bool) -> None:
        """At other times the pointer is hidden, and nothing is reported."""
        if wanted != self._wanted:
            self._window.mouseVisible = self._wanted = wanted

    def _point(self, kind: Kind, x: float, y: float, *_: int) -> bool:
        width, height = self._window.winHandle.get_size()
        across, up = self._x_sign * (x - width / 2) / height, self._y_sign * (y - height / 2) / height
        at = round(across, 4), round(up, 4)
        if self._wanted:
            self._emit(Input(kind, time.perf_counter(), MOUSE, "click", at=at))
        return True

    def _text(self, text: str) -> bool:
        for letter in filter(str.isprintable, text):
            self._typed(letter)
        return True

    def _motion(self, motion: int) -> bool:
        from pyglet.window import key

        if motion == key.MOTION_BACKSPACE:
            self._typed(BACKSPACE)
        return True

    def _key(self, symbol: int, _: int) -> None:
        from pyglet.window import key

        if symbol in (key.ENTER, key.NUM_ENTER):
            self._typed(ENTER)

    def _typed(self, letter: str) -> None:
        if self._wanted:
            self._emit(Input("text", time.perf_counter(), KEYBOARD, letter))

"""Naming the keys that Psychtoolbox reports, alike on every system and under every keyboard layout.

A box that poses as a keyboard sends a key's place, whatever the layout, and so its keys have the names of a
US keyboard. A person looks at what is printed on a key, and so the letters of a real keyboard follow the
layout. Its digits and signs go by place, since many layouts hide them behind Shift.
"""

import ctypes
import sys
from collections.abc import Callable, Collection
from string import ascii_lowercase
from typing import Any

from .codes import canonical

_ROWS = {2: "1234567890-=", 16: "qwertyuiop[]", 30: "asdfghjkl;'`", 43: "\\zxcvbnm,./"}
# By scan code: the keys whose meaning a layout can change.
PLACES = {
    code: canonical("keyboard", sign) for first in _ROWS for code, sign in enumerate(_ROWS[first], first)
}
X_OFFSET = 8  # an X keycode is the scan code plus this; Psychtoolbox adds one more
_USB_ORDER = f"{ascii_lowercase}1234567890\0\0\0\0\0-=[]\\\0;'`,./"  # from usage 4
_MAC_ORDER = "asdfhgzxcv\0bqweryt123465=97-80]ou[ip\0lj'k;\\,/nm.\0\0`"  # by virtual key code
_X_KEYPAD = (91, 88, 89, 90, 84, 85, 86, 80, 81, 82)
# Psychtoolbox's number on Linux, Windows and macOS. Windows cannot tell the two Enter keys apart.
_OTHERS = [
    ("escape", 10, 27, 41), ("backspace", 23, 8, 42), ("tab", 24, 9, 43), ("space", 66, 32, 44),
    ("return", 37, 13, 40), ("return", 105, 13, 88),
    ("left", 114, 37, 80), ("up", 112, 38, 82), ("right", 115, 39, 79), ("down", 117, 40, 81),
    ("insert", 119, 45, 73), ("delete", 120, 46, 76), ("home", 111, 36, 74), ("end", 116, 35, 77),
    ("pageup", 113, 33, 75), ("pagedown", 118, 34, 78),
    ("lshift", 51, 160, 225), ("rshift", 63, 161, 229), ("lctrl", 38, 162, 224), ("rctrl", 106, 163, 228),
    ("num_add", 87, 107, 87), ("num_subtract", 83, 109, 86), ("num_multiply", 64, 106, 85),
    ("num_divide", 107, 111, 84), ("num_decimal", 92, 110, 99),
    *((f"num_{n}", x, 96 + n, 89 + (n - 1) % 10) for n, x in enumerate(_X_KEYPAD)),
    *((f"f{n + 1}", x, 112 + n, 58 + n) for n, x in enumerate((*range(68, 78), 96, 97))),
]  # fmt: skip
Layout = tuple[dict[int, str], dict[str, str]]  # each number's place, and what is printed at each place


class KeyNames:
    """`by_place` are the keys of boxes and scanners."""

    def __init__(self, layout: Layout, by_place: Collection[str]) -> None:
        self._places, printed = layout
        letters = {place: sign for place, sign in printed.items() if sign in set(ascii_lowercase)}
        self._place_of = {letter: place for place, letter in letters.items()}
        # Where a letter has moved away, its old place must not answer to it.
        self._names = {letter: f"the key at {letter}" for letter in letters.values()} | letters
        self._names = {
            place: name
            for place, name in self._names.items()
            if place not in by_place and name not in by_place
        }

    def of_number(self, number: int) -> str:
        place = self._places.get(number, f"key {number}")
        return self._names.get(place, place)

    def of_symbol(self, symbol: str) -> str:
        """From pyglet's name, which follows the layout."""
        place = self._place_of.get(symbol) or {"enter": "return", "num_enter": "return"}.get(symbol, symbol)
        return self._names.get(place, place)


def linux_layout(printed: Callable[[int], int]) -> Layout:
    """`printed` gives the keysym of an X keycode. That of a Latin letter is its character's code."""
    places = {code + X_OFFSET + 1: place for code, place in PLACES.items()}
    signs = {place: chr(printed(code + X_OFFSET) % sys.maxunicode) for code, place in PLACES.items()}
    return {row[1]: row[0] for row in _OTHERS} | places, signs


def windows_layout(virtual_key: Callable[[int], int]) -> Layout:
    """Psychtoolbox gives the virtual key that the layout has for a scan code. A letter's is its capital."""
    places = {virtual_key(code): place for code, place in PLACES.items()}
    signs = {place: chr(number).lower() for number, place in places.items()}
    return places | {row[2]: row[0] for row in _OTHERS}, signs


def mac_layout(printed: Callable[[int], str]) -> Layout:
    """Psychtoolbox gives the USB usage. `printed` gives the text of a virtual key code."""
    places = {usage: canonical("keyboard", sign) for usage, sign in enumerate(_USB_ORDER, 4) if sign != "\0"}
    signs = {
        canonical("keyboard", sign): printed(code) for code, sign in enumerate(_MAC_ORDER) if sign != "\0"
    }
    return {row[3]: row[0] for row in _OTHERS} | places, signs


def active_layout(window: Any) -> Layout:
    """`window` is pyglet's."""
    if sys.platform == "win32":
        return windows_layout(lambda code: ctypes.windll.user32.MapVirtualKeyW(code, 3))  # scan code to key
    elif sys.platform == "darwin":  # noqa: RET505  mypy follows only an unbroken chain
        from Quartz import CGEventCreateKeyboardEvent, CGEventKeyboardGetUnicodeString

        def printed(code: int) -> str:
            event = CGEventCreateKeyboardEvent(None, code, True)  # made, and never posted
            return str(CGEventKeyboardGetUnicodeString(event, 4, None, None)[1]).lower()

        return mac_layout(printed)
    else:
        x11, display, state = ctypes.CDLL("libX11.so.6"), window._x_display, (ctypes.c_ubyte * 32)()
        x11.XkbGetState(display, 0x100, state)  # of the core keyboard; it begins with the active layout
        return linux_layout(lambda keycode: x11.XkbKeycodeToKeysym(display, keycode, state[0], 0))

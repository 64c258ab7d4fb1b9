"""The names of keys and buttons on each kind of line, and how to spell them for a participant."""

import difflib
import re
from string import ascii_lowercase, digits
from typing import Literal

Driver = Literal["keyboard", "ascii", "bitwise", "xid", "gamepad", "lsl"]
SERIAL_DRIVERS = ("ascii", "bitwise", "xid")

_PUNCTUATION = {
    "=": "equal", "-": "minus", ",": "comma", ".": "period", "/": "slash", ";": "semicolon",
    "'": "apostrophe", "[": "bracketleft", "]": "bracketright", "\\": "backslash", "`": "grave",
}  # fmt: skip
_KEY_SPELLINGS = {
    **_PUNCTUATION,
    " ": "space",
    "enter": "return",
    "num_enter": "return",
    "esc": "escape",
    "quoteleft": "grave",
}
# PsychoPy's names; `key_names` says which key has each.
KEYS = (
    *ascii_lowercase, *digits, *_PUNCTUATION.values(),
    *(f"f{number}" for number in range(1, 13)),
    *(f"num_{key}" for key in (*digits, "add", "subtract", "multiply", "divide", "decimal")),
    "left", "right", "up", "down", "space", "return", "escape", "tab", "backspace", "insert", "delete",
    "home", "end", "pageup", "pagedown", "lshift", "rshift", "lctrl", "rctrl",
)  # fmt: skip
_KEY_LABELS = {
    "left": "←", "right": "→", "up": "↑", "down": "↓", "return": "Enter",
    **{name: sign for sign, name in _PUNCTUATION.items()},
}  # fmt: skip

FORP_BITS = {"blue": 0x01, "yellow": 0x02, "green": 0x04, "red": 0x08, "trigger": 0x10}

# In the order of SDL's own enumerations.
PAD_BUTTONS = (
    "a", "b", "x", "y", "back", "guide", "start", "leftstick", "rightstick", "leftshoulder", "rightshoulder",
    "dpup", "dpdown", "dpleft", "dpright",
)  # fmt: skip
PAD_AXES = {
    "leftstick_left": (0, -1), "leftstick_right": (0, 1), "leftstick_up": (1, -1), "leftstick_down": (1, 1),
    "rightstick_left": (2, -1), "rightstick_right": (2, 1),
    "rightstick_up": (3, -1), "rightstick_down": (3, 1),
    "lefttrigger": (4, 1), "righttrigger": (5, 1),
}  # fmt: skip
_PAD_LABELS = {
    "leftshoulder": "LB", "rightshoulder": "RB", "lefttrigger": "LT", "righttrigger": "RT",
    "dpleft": "←", "dpright": "→", "dpup": "↑", "dpdown": "↓",
}  # fmt: skip


def byte_code(byte: int) -> str:
    """A visible character stands for itself; any other byte is written as `0x1f`."""
    return chr(byte) if 0x20 < byte < 0x7F else f"0x{byte:02x}"


def code_byte(code: str) -> int:
    return ord(code) if len(code) == 1 else int(code, 16)


def canonical(driver: Driver, code: str) -> str:
    """The code as the driver reports it. Raises ValueError if the device can never send it."""
    if driver == "lsl":
        return code
    if driver == "ascii":
        if not re.fullmatch(r"[\x00-\xff]|0x[0-9a-fA-F]{2}", code):
            raise ValueError(f'a serial code is one character, or a byte such as "0x01"; got {code!r}')
        return byte_code(code_byte(code))
    if driver == "xid":
        if not re.fullmatch(r"([1-3]:)?[1-8]", code):
            raise ValueError(f'an XID code is a key from "1" to "8", or "port:key" as in "2:5"; got {code!r}')
        return code
    known = {"keyboard": KEYS, "bitwise": (*FORP_BITS,), "gamepad": (*PAD_BUTTONS, *PAD_AXES)}[driver]
    name = _KEY_SPELLINGS.get(code.lower(), code.lower())
    if name not in known:
        near = difflib.get_close_matches(name, known, n=1)
        hint = f"did you mean {near[0]!r}?" if near else f"use one of: {', '.join(known)}"
        raise ValueError(f"this device has no {code!r}; {hint}")
    return name


def label(driver: Driver, code: str) -> str:
    """A short name for instructions."""
    if driver in ("keyboard", "gamepad"):
        special = _KEY_LABELS if driver == "keyboard" else _PAD_LABELS
        return special.get(code, code.replace("_", " ").replace("stick", " stick").capitalize())
    return f"button {code}"

"""What each named device sends or expects, so that a rig file need not spell it out."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

from .codes import Driver
from .inputs import OPTION_ROLES, PAIR_ROLES

Buttons = Mapping[str, tuple[str, ...]]


class DeviceType(NamedTuple):
    driver: Driver
    trigger: tuple[str, ...]
    buttons: Buttons
    labels: Mapping[str, str] = MappingProxyType({})
    baud: int | None = None
    mode: str = ""  # how `sociolab check` describes a box that sends these codes
    by_hand: str = ""  # what the operator must do on the box before each scan


class Output(NamedTuple):
    baud: int | None
    encoding: Literal["byte", "hex", "lsl"] = "byte"
    own_width: float | None = None  # the box ends the pulse by itself
    deaf: float = 0.0  # seconds after opening


def _four(codes: "str | tuple[str, ...]", pair: tuple[int, int, int] = (0, 1, 2)) -> Buttons:
    """Four buttons in a row; `pair` says which of them are left, right and confirm."""
    places = zip((*PAIR_ROLES, *OPTION_ROLES), (*pair, 0, 1, 2, 3), strict=True)
    return {role: (codes[place],) for role, place in places}


_COLOURS = ("blue", "yellow", "green", "red")
_FINGERS = ("index finger", "middle finger", "ring finger", "little finger")


def _forp(
    driver: Driver, trigger: str, codes: "str | tuple[str, ...]", baud: int | None, mode: str = ""
) -> DeviceType:
    labels = {code: f"the {colour} button" for code, colour in zip(codes, _COLOURS, strict=True)}
    return DeviceType(driver, (trigger,), _four(codes), labels, baud, mode)


def _cedrus(keys: str, pair: tuple[int, int, int] = (0, 1, 2)) -> DeviceType:
    """`keys` are the codes on the wire, in the order in which Cedrus numbers the pad's buttons."""
    labels = {key: f"button {number}" for number, key in enumerate(keys, 1)}
    return DeviceType("xid", (), _four(keys, pair), labels, 115200)


_LAPTOP = {
    "left": ("left", "f"), "right": ("right", "j"), "confirm": ("space", "return"),
    "option1": ("1", "d"), "option2": ("2", "f"), "option3": ("3", "j"), "option4": ("4", "k"),
}  # fmt: skip
_PAD = {
    "left": ("leftshoulder", "dpleft", "leftstick_left"),
    "right": ("rightshoulder", "dpright", "leftstick_right"),
    "confirm": ("a",),
    "option1": ("lefttrigger",), "option2": ("leftshoulder",),
    "option3": ("rightshoulder",), "option4": ("righttrigger",),
}  # fmt: skip
_GRIPS = {"a": "left thumb", "b": "left index finger", "c": "right index finger", "d": "right thumb"}

# Devices of no particular make: as a scanner, they bring no buttons of their own.
GENERIC = ("keyboard", "serial", "lsl", "emulated")
BOXES = {
    "keyboard": DeviceType("keyboard", ("5",), _LAPTOP),
    "serial": DeviceType("ascii", ("5",), _four("1234"), baud=57600),
    "emulated": DeviceType("ascii", ("5",), _four("1234"), baud=57600),
    "lsl": DeviceType("lsl", (), _four("1234")),
    "gamepad": DeviceType("gamepad", (), _PAD),
    "forp": _forp("keyboard", "5", "1234", None, "the box is in digit mode"),
    "forp-letters": _forp("keyboard", "t", "bygr", None, "the box is in letter mode"),
    "forp-ascii": _forp("ascii", "5", "1234", 19200, "the box is a fORP in ASCII mode"),
    "forp-bitwise": _forp("bitwise", "trigger", _COLOURS, 57600),
    "celeritas": DeviceType(
        "keyboard", ("equal",), _four("1234"), dict(zip("1234", _FINGERS, strict=True)),
        mode="the box is a Celeritas",
    ),
    "lumina": DeviceType("xid", ("5", "2:5"), _four("1234"), baud=115200),
    "xid": DeviceType("xid", (), _four("1234"), baud=115200),
    **dict.fromkeys(("rb-530", "rb-540"), _cedrus("13456", (1, 3, 2))),  # the middle row of its cross
    **dict.fromkeys(("rb-830", "rb-840"), _cedrus("73412568")),
    **dict.fromkeys(("rb-730", "rb-740", "rb-834", "rb-844"), _cedrus("1234")),
    "syncbox": DeviceType(
        "ascii", ("s",), _four("abcd", (1, 2, 3)), _GRIPS, 57600, "the box is a SyncBox",
        "start a session on the SyncBox, in synchronization mode",
    ),
}  # fmt: skip

OUTPUTS = {
    "serial": Output(115200),
    "emulated": Output(115200),
    "triggerbox": Output(115200),
    "triggerbox-plus": Output(2_000_000),
    "bbtk": Output(115200, "hex"),
    "mmbt-s": Output(9600, own_width=0.008),
    "arduino": Output(115200, deaf=3.0),
    "lsl": Output(None, "lsl"),
}

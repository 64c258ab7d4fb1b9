"""What devices report, in the same form whatever the device."""

from typing import Literal, NamedTuple

# A task asks for roles, never for keys. One key may have a role in each group.
PAIR_ROLES = ("left", "right", "confirm")
OPTION_ROLES = ("option1", "option2", "option3", "option4")
NOTE_KEYS = tuple(f"f{number}" for number in range(1, 9))
OPERATOR_KEYS = ("escape", "p", *NOTE_KEYS)
# On an emulated rig: the key for each role's emulated button, and the keys that pull and replace cables.
STAND_IN_KEYS = dict(zip(PAIR_ROLES + OPTION_ROLES, ("left", "right", "return", *"1234"), strict=True))
INPUT_CABLES_KEY, MARKER_CABLES_KEY = "f9", "f10"

# A phase that accepts this role gets each typed character, and these two, as a response's text.
TYPING, ENTER, BACKSPACE = "typing", "\r", "\b"
QUESTION_ROLES = ("up", "down", TYPING)  # the keyboard has these, whatever the rig
STEP = "step"  # begins the roles of a scale's areas, which a drag presses as a click does
FASTEST_TAPPING = 15  # presses a second; no finger does more
MOUSE, CONSOLE = "mouse", "console"

Kind = Literal[
    "pulse",
    "press",
    "release",
    "operator",
    "unknown",
    "garbage",
    "lost",
    "restored",
    "silent",
    "click",
    "drag",
    "text",
]


class Input(NamedTuple):
    """One thing that happened on a device.

    Attributes
    ----------
    time
        When it arrived, on the monotonic clock.
    device
        The device's name, as the operator sees it.
    code
        The key, character or button as the device sent it; for a fault, its description.
    roles
        What a pressed or released button means to a task.
    elsewhere
        For a key that came while another window was in front: which keyboard sent it.
    at
        For a click: where, in screen heights from the centre, as the participant sees the screen.
    """

    kind: Kind
    time: float
    device: str
    code: str
    roles: tuple[str, ...] = ()
    elsewhere: str = ""
    at: tuple[float, float] = (0.0, 0.0)

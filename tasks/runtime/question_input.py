"""What clicks, typed text and the up and down keys mean to the phase on screen."""

from collections import deque
from collections.abc import Collection

from ...hardware.codes import canonical
from ...hardware.inputs import ENTER, NOTE_KEYS, STEP, TYPING, Input
from ...hardware.lines import KEYBOARD
from .steps import Phase, Response

# While someone types, every other key is a letter: P must not pause, nor F and J move.
NOT_TEXT = ("left", "right", "escape", *NOTE_KEYS)


class QuestionInput:
    """`box_keys` stay buttons and pulses, though the window takes them for text."""

    def __init__(self, box_keys: Collection[str]) -> None:
        self._box_keys = box_keys
        self._typed: deque[Response] = deque()
        self.begin(Phase("", ()), 0.0)

    def begin(self, phase: Phase, onset: float) -> None:
        self._phase, self._onset = phase, onset
        self._typed.clear()
        self._held = ""

    def next_typed(self) -> Response | None:
        """Characters wait their turn, since several can come in one frame. They stay out of the log."""
        return self._typed.popleft() if self._typed else None

    def translate(self, item: Input) -> Input | None:
        """The input as the loop should take it. None if it means nothing more."""
        phase = self._phase
        if item.kind in ("click", "drag"):
            return self._pointed(item)
        if item.kind == "text":
            if TYPING in phase.accepts and item.time >= self._onset and not self._from_a_box(item.code):
                self._typed.append(
                    Response(TYPING, phase.accepts.index(TYPING), item.time - self._onset, item.code)
                )
            return None
        if item.device != KEYBOARD or item.elsewhere or item.kind in ("lost", "restored", "silent"):
            return item
        if TYPING in phase.accepts and item.code not in NOT_TEXT:
            return None
        if item.kind == "unknown" and item.code in ("up", "down") and item.code in phase.accepts:
            return item._replace(kind="press", roles=(item.code,))
        return item

    def _pointed(self, item: Input) -> Input | None:
        """A click that hits nothing stays a click, for the log. A drag moves only the scale it began on."""
        dragged = item.kind == "drag"
        if dragged and not self._held.startswith(STEP):
            return None
        for role, box in self._phase.targets.items():
            axes = (0,) if dragged else (0, 1)  # a finger strays from the line
            if all(abs(item.at[axis] - box.at[axis]) <= box.size[axis] / 2 for axis in axes):
                if dragged and (role == self._held or not role.startswith(STEP)):
                    return None
                self._held = role
                return item._replace(kind="press", code=role, roles=(role,))
        if dragged:
            return None
        self._held = ""
        return item

    def _from_a_box(self, letter: str) -> bool:
        try:
            return canonical("keyboard", "return" if letter == ENTER else letter) in self._box_keys
        except ValueError:
            return False

"""The operator's keys: stop, pause and notes."""

from collections.abc import Sequence

from ...hardware.inputs import NOTE_KEYS, Input
from ...protocols.log.writer import LogWriter

CONFIRM_SECONDS = 3.0
BOUNCE_SECONDS = 0.04
TYPED_NOTE = "note "  # the console sends a note's words after this


class Aborted(Exception):
    """The operator ended the run."""


class Controls:
    """
    Attributes
    ----------
    may_pause
        False while the scanner runs: it cannot wait, so a stray key must not make the task do so.
    """

    def __init__(self, log: LogWriter, notes: Sequence[str]) -> None:
        self._log = log
        self._notes = dict(zip(NOTE_KEYS, notes, strict=False))
        self._escaped_at = float("-inf")
        self.paused = False
        self.may_pause = True
        self.aborted = False

    def awaits_confirmation(self, now: float) -> bool:
        return now - self._escaped_at < CONFIRM_SECONDS

    def see(self, key: Input) -> None:
        if key.code == "terminate":
            self.aborted = True
        elif key.code == "escape":
            self._escape(key.time)
        elif key.code in NOTE_KEYS:
            self._log.write("note", key.time, key=key.code, label=self._notes.get(key.code, key.code.upper()))
            self._log.commit()
        elif key.code.startswith(TYPED_NOTE):
            self._log.write("note", key.time, key=None, label=key.code.removeprefix(TYPED_NOTE))
            self._log.commit()
        elif key.code == ("pause" if self.paused else "resume"):
            pass  # a second click on the console's button
        elif self.may_pause:
            self.paused = not self.paused
            self._log.write("pause" if self.paused else "resume", key.time)
        else:
            self._log.write("warning", key.time, text="A scanner run cannot be paused. Escape twice ends it.")

    def _escape(self, time: float) -> None:
        self._log.write("escape", time)
        if not self.awaits_confirmation(time):
            self._escaped_at = time
        elif time - self._escaped_at > BOUNCE_SECONDS:
            self.aborted = True

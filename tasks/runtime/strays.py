"""Input that nobody meant for the task: typing in another window, and floods."""

from ...hardware.inputs import Input
from ...protocols.log.writer import LogWriter

WORD_SECONDS = 0.5  # the longest gap between the keys of a typed word
FLOOD_LINES = 30_000  # are logged in full, which takes 3 MB


class Typing:
    """A box that poses as a keyboard sends only its own keys. One that follows others was typed."""

    def __init__(self) -> None:
        self._last: dict[str, float] = {}

    def explains(self, item: Input) -> bool:
        if not item.elsewhere:
            return False
        in_a_word = item.time - self._last.get(item.elsewhere, float("-inf")) < WORD_SECONDS
        if item.kind == "unknown" or (in_a_word and item.kind == "press"):
            self._last[item.elsewhere] = item.time
        return in_a_word


class Floods:
    """Keeps a stuck button or trigger from filling the log, and says there what was left out."""

    def __init__(self, log: LogWriter, per_second: float) -> None:
        self._log, self._per_second = log, per_second
        self._allowance = FLOOD_LINES
        self._seconds: dict[tuple[str, ...], tuple[float, int]] = {}

    def admits(self, item: Input, reason: str = "") -> bool:
        key = (item.kind, item.device, item.code, reason)
        since, count = self._seconds.get(key, (item.time, 0))
        since, count = (since, count + 1) if item.time - since < 1 else (item.time, 1)
        self._seconds[key] = since, count
        if count <= self._per_second:
            return True
        self._allowance -= 1
        if self._allowance == -1 or (self._allowance < 0 and count - 1 <= self._per_second):
            self._log.write("flood", item.time, device=item.device, code=item.code, of=item.kind)
        return self._allowance >= 0

"""Which presses are answers. A press is logged with the reason if it is not one."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence

from ...hardware.inputs import FASTEST_TAPPING, MOUSE, QUESTION_ROLES, Input
from ...hardware.lines import ELSEWHERE
from ...protocols.log.flags import AUTOPILOT, STUCK
from ...protocols.log.writer import LogWriter
from .steps import Response
from .strays import Floods

ANSWERED = "already answered"


class PressJudge:
    """
    Parameters
    ----------
    refractory
        A button counts only after it has been still for this long. A tremor never lets it be still.
    hold
        A button counts only once it has been held for this long. The response time is that of the press.
    """

    def __init__(
        self, log: LogWriter, refractory: float, hold: float, reports_release: Callable[[str], bool]
    ) -> None:
        self._log, self._refractory, self._hold = log, refractory, hold
        self._reports_release = reports_release
        self._last_moved: dict[tuple[str, str], float] = {}
        self._recent: dict[tuple[str, str], deque[float]] = defaultdict(
            lambda: deque(maxlen=FASTEST_TAPPING + 1)
        )
        self._floods = Floods(log, 2 * FASTEST_TAPPING)
        self._held: list[Input] = []
        self._surplus: deque[Input] = deque()  # came in the same frame as the answer
        self._typed: set[str] = set()
        self._accepts: Sequence[str] = ()
        self._onset = 0.0
        self._response: Response | None = None

    def open(self, accepts: Sequence[str], onset: float) -> None:
        """Take answers for a new phase."""
        self.close()
        self._accepts, self._onset = accepts, onset

    def go_on(self) -> None:
        """Take another answer in the same phase, so that none of a quick series is lost."""
        self._response = None
        if self._surplus:
            self._accept(self._surplus.popleft())

    def close(self) -> None:
        for press in self._held:
            self._record(press, "not held long enough")
        while self._surplus:
            if self._floods.admits(press := self._surplus.popleft(), ANSWERED):
                self._record(press, ANSWERED)
        self._held, self._accepts, self._response = [], (), None

    def see(self, moved: Input, typed: bool = False) -> None:
        """`typed` says that the key came amid typing in another window."""
        button = (moved.device, moved.code)
        still_for = moved.time - self._last_moved.get(button, float("-inf"))
        self._last_moved[button] = moved.time
        if moved.kind == "press":
            self._recent[button].append(moved.time)
        self.response(moved.time)  # a hold may have been completed just before this
        if moved.kind == "release":
            for press in [press for press in self._held if (press.device, press.code) == button]:
                self._held.remove(press)
                self._record(press, "not held long enough")
            if moved.code not in self._typed and self._floods.admits(moved):
                self._log.write("release", moved.time, device=moved.device, code=moved.code)
            self._typed.discard(moved.code)
        elif typed:  # its code stays out of the log, since it may be part of a password
            self._typed.add(moved.code)
            self._log.write(
                "unknown", moved.time, device=moved.device, code=ELSEWHERE, elsewhere=moved.elsewhere
            )
        elif reason := self._objection(moved, still_for):
            if self._floods.admits(moved, reason):
                self._record(moved, reason)
        elif self._response and not self._hold:
            self._surplus.append(moved)
        elif self._response:
            self._record(moved, ANSWERED)
        elif self._hold and self._may_be_held(moved):
            self._held.append(moved)
        else:
            self._accept(moved)

    def response(self, now: float) -> Response | None:
        if self._held and self._response is None and now - self._held[0].time >= self._hold:
            self._accept(self._held.pop(0))
        return self._response

    def _may_be_held(self, press: Input) -> bool:
        unheard = press.device in (AUTOPILOT, MOUSE) or press.roles[0] in QUESTION_ROLES  # when released
        return not unheard and self._reports_release(press.device)

    def _objection(self, press: Input, still_for: float) -> str | None:
        if press.time < self._onset:
            return "before the onset"
        if not self._accepts:
            return "no answer was asked for"
        if not any(role in self._accepts for role in press.roles):
            return "not a button for this screen"
        recent = self._recent[press.device, press.code]
        if len(recent) > FASTEST_TAPPING and press.time - recent[0] < 1 and press.device != AUTOPILOT:
            return STUCK
        if still_for < self._refractory and press.device != AUTOPILOT:
            return "tremor"
        return None

    def _accept(self, press: Input) -> None:
        role = next(role for role in press.roles if role in self._accepts)
        at = press.at if press.device == MOUSE else None
        self._response = Response(role, self._accepts.index(role), press.time - self._onset, at=at)
        self._record(press, None)
        seconds, where = round(self._response.time, 6), {"at": at} if at else {}
        self._log.write("response", press.time, role=role, response_time=seconds, **where)

    def _record(self, press: Input, rejected: str | None) -> None:
        sender = {
            "device": press.device,
            "code": press.code,
            **({"elsewhere": press.elsewhere} if press.elsewhere else {}),
        }
        self._log.write("press", press.time, **sender, roles=press.roles, rejected=rejected)

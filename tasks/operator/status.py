"""How a run is going, worked out from its log's lines as they come."""

from ...hardware.boxes import BOXES
from ...protocols.log.flags import STUCK
from ...protocols.log.progress import DEVICE_STATES, RunProgress
from ...protocols.log.pulses import PulseTrain
from ...protocols.log.reader import Event
from ..runtime.controls import CONFIRM_SECONDS

WAITING = "Waiting for the scanner"
MISSES_IN_A_ROW = 3
PATIENCE_SECONDS = 20.0
UNFOCUSED = (
    "Another window is in front, so P, Escape and the keyboard's answers do not count. "
    "Click on the task's window; Ctrl-C twice in this one ends the run."
)


class Status(RunProgress):
    """
    Attributes
    ----------
    news
        Things that happened once, oldest first, for the reader to take away.
    """

    def __init__(self, header: Event) -> None:
        super().__init__(header)
        scanner = header["rig"]["scanner"]
        self.train = PulseTrain(scanner) if scanner else None
        self._by_hand = BOXES[scanner["device"]].by_hand if scanner else ""
        self.news: list[str] = []
        self._escaped_at = float("-inf")
        self._strangers: set[tuple[str, str]] = set()
        if not header["display"]["vsync"]:
            self.news.append(
                "The display has no vsync: frames are paced by the clock, and onsets are less exact."
            )

    def see(self, event: Event) -> None:
        super().see(event)
        kind = event["event"]
        if kind == "phase" and event["name"] == "scanner_wait":
            first = f"{self._by_hand}, and then " if self._by_hand else ""
            self.news.append(f"{WAITING}: {first}start it now.")
        elif kind == "press" and event["rejected"] == STUCK:
            self._once(
                event["device"], event["code"], f"Button {event['code']} of {event['device']} is stuck."
            )
        elif kind == "unknown" and event.get("elsewhere"):
            self._once("elsewhere", str(event["time"] // 30), UNFOCUSED)
        elif kind == "pulse" and self.train and event.get("counted"):
            self.train.add(event["time"])
        elif kind == "pulse" and self.train and not event.get("typed"):
            self._once(
                "pulse", self.phase["name"], "The scanner is pulsing too early: stop it, and start it afresh."
            )
        elif kind in DEVICE_STATES:
            self.news.append(f"{event['device']}: {kind} ({event['code']})")
        elif kind in ("unknown", "garbage"):
            self._once(
                event["device"],
                event["code"],
                f"{event['device']} sent {event['code']!r}, which means nothing here.",
            )
        elif kind == "escape":
            self._see_escape(event["time"])
        elif kind in ("warning", "note"):
            self.news.append(event["text"] if kind == "warning" else f"Note: {event['label']}")

    def summary(self, now: float) -> dict[str, str]:
        minutes, seconds = divmod(int(now - self.header["time"]), 60)
        lines = {
            "Now": f"{self.phase['name']}, {minutes}:{seconds:02} since the start",
            "Trials": f"{self.trials_done} of {self.header['trials']}",
            "Answers": f"{self.counts['answered']} given, {self.counts['missed']} missed",
            "Frames": f"{self.counts['dropped']} dropped at {self.header['display']['refresh_rate']:.0f} Hz",
            "Devices": ", ".join(f"{name}: {state}" for name, state in self.devices.items()),
        }
        if self.train:
            measured = self.train.measured_tr
            lines["Scanner"] = f"{self.train.count} pulses" + (f", TR {measured:.3f} s" if measured else "")
        return lines

    def alarms(self, now: float) -> list[str]:
        """What is wrong right now."""
        alarms = [f"{name} is {state.lower()}." for name, state in self.devices.items() if state != "ok"]
        if self.phase["name"] == "paused":
            return [*alarms, "Paused. P goes on."]
        if self.phase["in_run"] and self.train and self.train.overdue(now):
            alarms.append("The scanner's pulses have stopped.")
        waiting = "trial" in self.phase and now - self.phase["time"] > PATIENCE_SECONDS
        if self.phase["in_run"] and (self.misses_in_a_row >= MISSES_IN_A_ROW or waiting):
            alarms.append("The participant has stopped answering.")
        return alarms

    def _see_escape(self, time: float) -> None:
        if time - self._escaped_at >= CONFIRM_SECONDS:
            self._escaped_at = time
            self.news.append(f"Escape: a second one within {CONFIRM_SECONDS:g} s ends the run.")

    def _once(self, source: str, what: str, text: str) -> None:
        if (source, what) not in self._strangers and len(self._strangers) < 100:
            self._strangers.add((source, what))
            self.news.append(text)

"""How a run is going, worked out from its log's lines as they come."""

from collections import Counter

from ...hardware.rig import Rig
from ...hardware.scanner import PulseTrain
from ...protocols.log.reader import Event, decision_of
from ..runtime.controls import CONFIRM_SECONDS

MISSES_IN_A_ROW = 3
PATIENCE_SECONDS = 20.0
DEVICE_STATES = {"lost": "LOST", "silent": "SILENT", "restored": "ok"}


class Status:
    """
    Attributes
    ----------
    news
        Things that happened once, oldest first, for the reader to take away.
    """

    def __init__(self, header: Event) -> None:
        self.header, self.decision = header, decision_of(header)
        scanner = Rig.model_validate(header["rig"]).scanner
        self.train = PulseTrain(scanner) if scanner else None
        self.devices = dict.fromkeys(header["devices"], "ok")
        self.counts: Counter[str] = Counter()
        self.phase: Event = {"name": "starting", "time": header["time"], "in_run": False}
        self.misses_in_a_row = 0
        self.news: list[str] = []
        self._answered: tuple[int | None, int | None] = (None, None)  # the trial of the last answer
        self._asked: tuple[int | None, int | None] = (None, None)  # and of the last decision
        self._escaped_at = float("-inf")
        self._strangers: set[tuple[str, str]] = set()
        if not header["display"]["vsync"]:
            self.news.append(
                "The display has no vsync: frames are paced by the clock, and onsets are less exact."
            )

    def see(self, event: Event) -> None:
        kind = event["event"]
        if kind == "trial" and event["block"] > 0:
            self._count_trial(event)
            return
        self.counts[kind] += event.get("frames", 1)
        if kind == "response":
            self._answered = (self.phase.get("block"), self.phase.get("trial"))
        elif kind == "phase":
            self.phase = event
            if event["name"] == self.decision.phase:
                self._asked = (event.get("block"), event.get("trial"))
            if event["name"] == "scanner_wait":
                self.news.append("Waiting for the scanner: start it now.")
        elif kind == "pulse" and self.train and event.get("counted"):
            self.train.add(event["time"])
        elif kind == "pulse" and self.train:
            self._once(
                "pulse", self.phase["name"], "The scanner is pulsing too early: stop it, and start it afresh."
            )
        elif kind in DEVICE_STATES:
            self.devices[event["device"]] = DEVICE_STATES[kind]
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

    @property
    def trials_done(self) -> int:
        return int(self.header["trials_before"]) + self.trials_asked + self.counts["watched"]

    @property
    def trials_asked(self) -> int:
        """The finished trials that wanted an answer; in the others, the participant only watched."""
        return self.counts["answered"] + self.counts["missed"]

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

    def _count_trial(self, event: Event) -> None:
        asked = self._asked == (event["block"], event["trial"])
        if event["values"].get(self.decision.column, None if asked else "") is None:
            self.counts["missed"] += 1
            self.misses_in_a_row += 1
        elif self._answered == (event["block"], event["trial"]):
            self.counts["answered"] += 1
            self.misses_in_a_row = 0
        else:
            self.counts["watched"] += 1

    def _once(self, source: str, what: str, text: str) -> None:
        if (source, what) not in self._strangers and len(self._strangers) < 100:
            self._strangers.add((source, what))
            self.news.append(text)

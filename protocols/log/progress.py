"""Counting a run's trials, answers and troubles from its log's lines as they come."""

from collections import Counter

from .reader import Event, decision_of

DEVICE_STATES = {"lost": "LOST", "silent": "SILENT", "restored": "ok"}


class RunProgress:
    def __init__(self, header: Event) -> None:
        self.header, self.decision = header, decision_of(header)
        self.devices = dict.fromkeys(header["devices"], "ok")
        self.counts: Counter[str] = Counter()
        self.phase: Event = {"name": "starting", "time": header["time"], "in_run": False}
        self.misses_in_a_row = 0
        self._answered: tuple[int | None, int | None] = (None, None)  # the trial of the last answer
        self._asked: tuple[int | None, int | None] = (None, None)  # and of the last decision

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
        elif kind in DEVICE_STATES:
            self.devices[event["device"]] = DEVICE_STATES[kind]

    @property
    def trials_done(self) -> int:
        return int(self.header["trials_before"]) + self.trials_asked + self.counts["watched"]

    @property
    def trials_asked(self) -> int:
        """The finished trials that wanted an answer; in the others, the participant only watched."""
        return self.counts["answered"] + self.counts["missed"]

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

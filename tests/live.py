"""The real loop with real devices, in real time."""

import json

from sociolab.hardware.clock import RealClock
from sociolab.hardware.devices import Devices
from sociolab.tasks.runtime.interfaces import VirtualDisplay

BRISK = dict.fromkeys(("cue", "highlight", "delay", "feedback", "missed", "interval"), 0.05)
BRISK_PROTOCOL = {
    "text": {"instructions": ["One page."]},
    "timing": {
        "behavioural": {**BRISK, "choice": "self-paced"},
        "fmri": {**BRISK, "choice": 0.1, "runs": 1, "lead_in": 0.1, "lead_out": 0.1},
    },
}


class PacedDisplay(VirtualDisplay):
    def skip_until(self, moment):
        return 0.0


class LiveRoom(Devices):
    """`script(room, line)` hears each line of the log as it is written."""

    def __init__(self, rig, script):
        super().__init__(rig)
        self.clock = RealClock()
        self.display, self._script = PacedDisplay(self.clock), script

    def hear(self, line):
        self._script(self, json.loads(line))

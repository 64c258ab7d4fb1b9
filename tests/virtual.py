"""The real runtime on a virtual clock, with inputs and stalls that a test scripts."""

import heapq
import json

import pandas as pd

from sociolab.cli.wiring import mode_of
from sociolab.hardware.clock import VirtualClock
from sociolab.hardware.inputs import Input
from sociolab.hardware.rig import Rig
from sociolab.protocols.catalogue import load_protocol, resolve_protocol
from sociolab.protocols.log import bids, read_log
from sociolab.protocols.participant import Participant
from sociolab.protocols.settings import merge, validate
from sociolab.tasks.runtime.interfaces import VirtualDevices, VirtualDisplay
from sociolab.tasks.runtime.rigs import load_rig
from sociolab.tasks.session.launch import Launch
from sociolab.tasks.session.planning import Request, plan_run, session_logs

SCANNER = {"scanner": {"device": "keyboard", "trigger": "t", "tr": 1.0}}


def protocol_with(name="prosocial", **changes):
    return resolve_protocol(merge(load_protocol(name).model_dump(mode="json"), changes), "test")


def short_prosocial(**changes):
    return protocol_with(
        **{"blocks_per_recipient": 1, "trials_per_block": 4, "practice_trials": 0, **changes}
    )


def rig_with(**tables):
    return validate(Rig, {"name": "test", **tables}, "test") if tables else load_rig("laptop")


class Room(VirtualDevices):
    """`script(room, phase)` is called at each phase's onset with its log line, and may queue inputs."""

    def __init__(self, rig, script=None, own_scanner=True):
        self.clock = VirtualClock()
        super().__init__(rig, self.clock)
        self.display = SteppingDisplay(self.clock) if script else VirtualDisplay(self.clock)
        self.script, self.own_scanner = script, own_scanner
        self.queue, self.marks, self.syncs, self.seen = [], [], [], []

    def send(self, kind, time, code="key", *roles):
        heapq.heappush(self.queue, (time, Input(kind, time, "virtual", code, roles)))

    def elsewhere(self, kind, time, code="key", *roles):
        """From the one keyboard, while another window is in front."""
        heapq.heappush(self.queue, (time, Input(kind, time, "virtual", code, roles, "keyboard 0")))

    def tap(self, role, time, held=0.05):
        self.send("press", time, role, role)
        self.send("release", time + held, role, role)

    def escape(self, time):
        self.send("operator", time, "escape")
        self.send("operator", time + 0.1, "escape")

    def poll(self):
        arrived = super().poll()
        while self.queue and self.queue[0][0] <= self.clock.now():
            arrived.append(heapq.heappop(self.queue)[1])
        return arrived

    def reports_release(self, device):
        return True

    def start_scanner(self):
        if self.own_scanner:
            super().start_scanner()

    def mark(self, code, label, flip_time):
        self.marks.append((code, label, flip_time))

    def sync(self, flip_time):
        self.syncs.append(flip_time)

    def hear(self, line):
        event = json.loads(line)
        if event["event"] == "phase":
            self.seen.append(event["name"])
            if self.script:
                self.script(self, event)


class SteppingDisplay(VirtualDisplay):
    """Shows every frame, and keeps whether the photodiode patch was lit in it."""

    def __init__(self, clock):
        super().__init__(clock)
        self.stall, self.lit = 0.0, []

    def skip_until(self, moment):
        assert self._clock.now() < 20_000, "the run never ends"
        return 0.0

    def flip(self, patch_lit=False):
        assert self._clock.now() < 20_000, "the run never ends"
        self._clock.sleep_until(self._clock.now() + self.stall)
        self.stall = 0.0
        time = super().flip()
        if patch_lit:
            self.lit.append(time)
        return time


def play(
    root,
    protocol=None,
    rig=None,
    room=None,
    choices=None,
    limits=None,
    autopilot=True,
    durable=False,
    **request,
):
    """Record one run and its events, and give its log."""
    protocol, rig = protocol or short_prosocial(), rig or rig_with()
    request = Request(**{"subject": "01", **request})
    logs = session_logs(root, protocol, Participant.named(request.subject, request.session))
    plan = plan_run(protocol, request, mode_of(rig), autopilot, logs)
    answers = (choices or {}) if autopilot else None
    launch = Launch(protocol, rig, plan, root, answers, limits)
    room = room or Room(rig)
    launch.record(room.clock, room.display, room, durable=durable, listener=room.hear)
    log = read_log(launch.log_path)
    bids.write_events(log, root)
    return log


def events_of(log, root):
    return pd.read_csv(bids.events_path(root, log.header), sep="\t")

"""The real loop and the real devices together, in real time, with no window."""

import pytest
from cables import eventually, gather, rig_of
from live import BRISK_PROTOCOL, LiveRoom
from virtual import play, short_prosocial

from sociolab.hardware.clock import RealClock
from sociolab.hardware.devices import Devices
from sociolab.tasks.runtime.runner import Limits


def test_a_participant_on_a_pad_that_is_unplugged_midway_finishes_and_every_marker_arrives(tmp_path):
    rig = rig_of(
        responses={"pad": {"device": "gamepad", "emulated": True}}, markers={"ttl": {"device": "emulated"}}
    )

    def participant(room, line):
        pad, what = room.emulators["pad"], line.get("name", line["event"])
        if what == "choice" and line["trial"] == 2:
            pad.unplug()
        elif what == "lost":
            pad.replug()
        elif what in ("choice", "restored"):
            pad.tap("dpleft")
        elif what in ("instructions", "ready", "end"):
            pad.tap("a")

    with LiveRoom(rig, participant) as room:
        log = play(tmp_path, short_prosocial(**BRISK_PROTOCOL), rig, room, autopilot=False, limits=Limits(3))
        sent = [marker["code"] for marker in log.of("marker")]
        eventually(lambda: len(room.emulators["ttl"].received) >= len(sent))
    assert [code for _, code in room.emulators["ttl"].received] == sent
    assert [row["choice"] is not None for row in log.trials.values()] == [True] * 3
    assert [event["event"] for event in log.of("lost", "restored")] == ["lost", "restored"]


@pytest.mark.parametrize("leading", [0, 4, 16])
def test_zero_follows_the_leading_pulses_on_a_real_line_and_no_pulse_answers(tmp_path, cable, leading):
    rig = rig_of(scanner={"device": "forp-ascii", "port": cable.port, "tr": 0.05, "leading_pulses": leading})

    def room_script(room, line):
        what = line.get("name", line["event"])
        if what in ("instructions", "end"):
            cable.write(b"3")
        elif what in ("scanner_wait", "choice"):
            cable.write(b"\xfe5")
        elif what == "pulse" and len(pulses) < leading:
            pulses.append(line)
            cable.write(b"5")

    pulses = []
    with LiveRoom(rig, room_script) as room:
        log = play(tmp_path, short_prosocial(**BRISK_PROTOCOL), rig, room, autopilot=False, limits=Limits(1))
    assert log.zero == log.times("pulse")[leading]
    assert len(log.times("pulse")) == leading + 2
    assert [row["choice"] for row in log.trials.values()] == [None]
    assert [event["code"] for event in log.of("garbage")] == ["0xfe"] * 2


def test_the_emulated_scanner_pulses_only_once_started_and_a_single_pulse_site_stops():
    scanner = {"device": "emulated", "tr": 0.01, "leading_pulses": 2, "single_pulse": True, "unplug": [1.3]}
    with Devices(rig_of(scanner=scanner)) as devices:
        assert devices.poll() == []
        started = RealClock().now()
        devices.start_scanner()
        arrived = gather(devices, "lost")
    assert [item.kind for item in arrived] == ["pulse"] * 3 + ["lost"]
    assert arrived[0].time > started + 1

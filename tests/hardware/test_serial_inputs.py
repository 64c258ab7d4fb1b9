"""The input process and its serial drivers, on real ptys."""

import os
import random
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

import pytest
from cables import brief, eventually, gather, rig_of

from sociolab.hardware.devices import Devices
from sociolab.hardware.errors import DeviceError


def box_on(cable, device="forp-ascii"):
    return Devices(rig_of(scanner={"device": device, "port": cable.port, "tr": 1}))


def xid_tap(key):
    return b"".join(struct.pack("<cBI", b"k", key * 32 + down, 107) for down in (16, 0))


ROUTES = {
    "forp-ascii": [b"5", b"1", b"2", b"3", b"4"],
    "syncbox": [b"s", b"a", b"b", b"c", b"d"],
    "forp-bitwise": [bytes([bit, 0]) for bit in (0x10, 1, 2, 4, 8)],
    "lumina": [xid_tap(key) for key in (5, 1, 2, 3, 4)],
}


@pytest.mark.parametrize("device", ROUTES)
def test_10000_pulses_among_presses_arrive_exactly_though_nobody_polls_meanwhile(cable, device):
    choose = random.Random(1).randint
    sent = [number for _ in range(10_000) for number in (choose(1, 4), 0)]
    with box_on(cable, device) as devices:
        cable.write(b"".join(ROUTES[device][number] for number in sent))
        arrived = [item for item in gather(devices, "pulse", 10_000) if item.kind != "release"]
        assert devices.reports_release("box") == (device in ("forp-bitwise", "lumina"))
    assert [0 if item.kind == "pulse" else int(item.roles[-1][-1]) for item in arrived] == sent


@pytest.mark.parametrize(
    ("device", "keys"),  # the first four buttons, from the key maps of Cedrus's pyxid2
    [("rb-530", (1, 3, 4, 5)), ("rb-740", (1, 2, 3, 4)), ("rb-840", (7, 3, 4, 1)), ("lumina", (1, 2, 3, 4))],
)
def test_a_cedrus_box_is_set_to_xid_and_its_buttons_come_in_order(cable, device, keys):
    with Devices(rig_of(responses={"box": {"device": device, "port": cable.port}})) as devices:
        assert cable.read(3) == b"c10"
        cable.write(b"".join(map(xid_tap, keys)))
        presses = [item for item in gather(devices, "release", 4) if item.kind == "press"]
    assert [item.roles[-1] for item in presses] == ["option1", "option2", "option3", "option4"]
    assert cable.read(1, patience=0) == b""


def test_a_pulse_between_two_polls_has_its_own_time(cable):
    with box_on(cable) as devices:
        before = time.perf_counter()
        cable.write(b"5")
        eventually(lambda: devices._arrived)
        after = time.perf_counter()
        (pulse,) = devices.poll()
    assert before < pulse.time < after


def test_a_pulled_cable_is_reported_lets_go_of_its_buttons_and_is_taken_up_again(cable):
    with box_on(cable, "forp-bitwise") as devices:
        cable.write(b"\x01")
        gather(devices, "press")
        cable.pull()
        lost = gather(devices, "lost", 2)
        assert [(item.kind, item.device) for item in lost] == [
            ("release", "box"),
            ("lost", "scanner"),
            ("lost", "box"),
        ]
        cable.plug()
        gather(devices, "restored", 2)
        cable.write(b"\xff\x11")
        assert brief(gather(devices, "pulse")) == [
            ("garbage", "0xff"),
            ("press", "blue"),
            ("pulse", "trigger"),
        ]
    assert cable.read(1, patience=0) == b"", "only a Cedrus box is written to"


def test_a_missing_or_busy_port_stops_the_start_with_advice(cable):
    with (
        box_on(cable),
        pytest.raises(DeviceError, match=r"room.toml: scanner.port: .* is in use"),
        box_on(cable),
    ):
        pass
    cable.pull()
    with (
        pytest.raises(DeviceError, match=r"room.toml: scanner.port: .*ttyBox does not exist. Plug"),
        box_on(cable),
    ):
        pass


def test_a_later_failure_closes_what_was_already_open(cable):
    scanner = {"device": "serial", "port": cable.port, "tr": 1}
    rig = rig_of(scanner=scanner, markers={"eeg": {"device": "bbtk", "port": cable.port + "2"}})
    with pytest.raises(DeviceError, match=r"markers\.eeg\.port"), Devices(rig):
        pass
    with box_on(cable) as devices:
        assert devices.poll() == []


def test_the_input_process_ignores_ctrl_c_and_is_started_again_if_killed(cable):
    with box_on(cable) as devices:
        devices._hub.process.send_signal(signal.SIGINT)
        cable.write(b"5")
        assert brief(gather(devices, "pulse")) == [("pulse", "5")]
        devices._hub.process.kill()
        assert [item.kind for item in gather(devices, "restored", 2)] == ["lost"] * 2 + ["restored"] * 2
        cable.write(b"5")
        gather(devices, "pulse")


UNGUARDED_SCRIPT = """
import sys
from sociolab.hardware.devices import Devices
from sociolab.tasks.runtime.rigs import load_rig
with Devices(load_rig("emulated-or")) as devices:
    print(devices._hub.process.pid, flush=True)
    sys.stdin.read()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="this system has no /proc")
def test_the_input_process_loads_no_psychopy_and_dies_with_a_killed_task(tmp_path):
    (tmp_path / "task.py").write_text(UNGUARDED_SCRIPT)
    (tmp_path / "serial.py").write_text("raise RuntimeError('a lab file that shadows a library')")
    command = [sys.executable, "-P", "task.py"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as task:
        child = Path("/proc", task.stdout.readline().decode().strip())
        assert "psych" not in (child / "maps").read_text().replace(sys.prefix, "").lower()
        task.kill()

    def ended():
        try:
            return "zombie" in (child / "status").read_text()
        except OSError:
            return True

    eventually(ended)


@pytest.mark.skipif(sys.platform != "linux", reason="this system has no /proc")
def test_the_laptop_opens_nothing():
    before = set(os.listdir("/proc/self/fd"))  # noqa: PTH208
    with Devices(rig_of()) as devices:
        assert set(os.listdir("/proc/self/fd")) <= before  # noqa: PTH208
        assert (devices.names, devices.poll()) == (["keyboard"], [])

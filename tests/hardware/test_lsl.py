"""Real liblsl outlets and inlets, kept on this computer."""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from random import Random
from unittest.mock import Mock

import pytest
from cables import PATIENCE, brief, eventually, gather, rig_of

from sociolab.hardware import lsl as lsl_module
from sociolab.hardware import markers
from sociolab.hardware.devices import Devices
from sociolab.hardware.errors import DeviceError
from sociolab.hardware.lines import Router
from sociolab.hardware.lsl import LslFollower, load_lsl
from sociolab.hardware.tables import Markers

lsl = load_lsl("computer")


@pytest.fixture
def name():
    return f"the lab's {uuid.uuid4().hex}"


def outlet(name, kind="string", rate=0, channels=1):
    return lsl.StreamOutlet(lsl.StreamInfo(name, "Markers", channels, rate, kind, uuid.uuid4().hex))


def stream_rig(name, trigger="TR", **more):
    scanner = {"device": "lsl", "stream": name, "trigger": trigger, "tr": 1, **more}
    return rig_of(scanner=scanner, responses={"box": {"device": "scanner"}})


def test_a_marker_stream_from_its_first_sample_through_its_death_to_its_return(name):
    source = outlet(name)
    with Devices(stream_rig(name)) as devices:
        earlier = time.perf_counter() - 1
        source.push_sample(["TR"], earlier)
        assert gather(devices, "pulse")[0].time == pytest.approx(earlier, abs=0.5), "the source's own stamp"
        for _ in range(10_000):
            source.push_sample(["2"])
            source.push_sample(["TR"])
        assert brief(gather(devices, "pulse", 10_000)) == [("press", "2"), ("pulse", "TR")] * 10_000
        assert not devices.reports_release("box")

        del source
        gather(devices, "lost", 2)
        source = outlet(name)
        gather(devices, "restored", 2)
        before = time.perf_counter()
        source.push_sample(["TR"], time.time())
        warning, pulse = gather(devices, "pulse")
        assert "not on LSL's clock" in warning.code
        assert before < pulse.time < time.perf_counter()


def test_pulses_that_waited_through_a_stall_keep_their_own_times(name):
    source = outlet(name)
    with Devices(stream_rig(name)) as devices:
        sent = [time.perf_counter() - age for age in (4, 7)]
        for moment in sent:  # as if the reader had stalled for seconds before the second
            source.push_sample(["TR"], moment)
        assert brief(gather(devices, "pulse", 2)) == [("pulse", "TR")] * 2


def test_a_sampled_channel_gives_edges_and_its_silence_a_warning(name):
    source = outlet(name, "float32", 1000, channels=2)
    with Devices(stream_rig(name, 5, channel=2, silence=0.3)) as devices:
        gather(devices, "silent", 2)
        source.push_chunk([[9, level] for level in (5, 5, 0, 1, 1, 1, 0, float("nan"), 5.001, 4.999, 0)])
        arrived = [item for item in gather(devices, "pulse") if item.kind not in ("restored", "silent")]
        assert brief(arrived) == [("press", "1"), ("release", "1"), ("pulse", "5")]
        assert devices.reports_release("box")


def test_an_absent_or_ambiguous_stream_is_explained(name, monkeypatch):
    def connect(address):
        follower = LslFollower(Router(stream_rig(name).lines()[1], print), address, "computer")
        while len([stream for stream in follower._resolver.results() if stream.name() == name]) < 2:
            time.sleep(0.01)
        if address != name:
            monkeypatch.setattr("sociolab.hardware.lsl.SEARCH", 0)
        follower.connect()

    twins = [outlet(name), outlet(name)]
    with pytest.raises(DeviceError, match=f"{len(twins)} streams are called"):
        connect(name)
    with pytest.raises(DeviceError, match=rf"no LSL stream 'absent'.*lsl_scope.*{name}"):
        connect("absent")


def test_the_marker_stream_waits_for_its_recorder_carries_flip_times_and_notices_it_leave():
    name = uuid.uuid4().hex

    def record():
        inlet = lsl.StreamInlet(lsl.resolve_byprop("name", name, timeout=PATIENCE)[0])
        inlet.open_stream(PATIENCE)
        return inlet

    rig = rig_of(markers={"lsl": {"device": "lsl", "stream": name, "wait": PATIENCE}})
    with ThreadPoolExecutor() as pool:
        recorder = pool.submit(record)
        with Devices(rig) as devices:
            for code in range(1, 256):
                devices.mark(code, "choice", 1000.0 + code)
            inlet = recorder.result()
            samples = [inlet.pull_sample(PATIENCE) for _ in range(255)]
            assert [sample for sample, _ in samples] == [[f"{code} choice"] for code in range(1, 256)]
            assert [stamp for _, stamp in samples] == pytest.approx(range(1001, 1256), abs=0.001)
            assert (inlet.info(PATIENCE).type(), inlet.info().source_id()) == ("Markers", f"sociolab-{name}")
            inlet.close_stream()
            assert "no recorder" in gather(devices, "silent")[0].code


def test_emulated_streams_run_through_the_real_drivers():
    scanner = {"device": "lsl", "emulated": True, "trigger": "TR", "tr": 1}
    rig = rig_of(scanner=scanner, markers={"out": {"device": "lsl", "emulated": True, "wait": PATIENCE}})
    with Devices(rig) as devices:
        devices.mark(200, "first", time.perf_counter())
        devices.emulators["scanner"].tap("TR")
        assert brief(gather(devices, "pulse")) == [("pulse", "TR")]
        eventually(lambda: [code for _, code in devices.emulators["out"].received] == [200])


def test_an_unsteady_clock_offset_swaps_no_markers(name, monkeypatch):
    """Each reading of the offset is off by up to 1 ms, and the markers are 1 µs apart."""
    random, arrived = Random(1), []
    for module in (markers, lsl_module):
        monkeypatch.setattr(module, "clock_offset", lambda _: random.uniform(-1e-3, 0))
    output = markers.LslMarkers(Markers(device="lsl", wait=0), name, "computer", Mock())
    follower = LslFollower(Router(stream_rig(name, "1 TR").lines()[1], arrived.append), name, "computer")
    follower.connect()
    began = time.perf_counter() - 0.1
    for number in range(200):
        output._offset = markers.clock_offset(None)
        output.send(1, "TR", began + number * 1e-6)
    while len(arrived) < 200:
        follower.read()
    output.close()
    times = [item.time for item in arrived]
    assert times == sorted(times) and abs(times[-1] - began) < 0.01

"""Logs from the real runtime, against recordings in each format."""

import json
import struct

import numpy as np
import pandas as pd
import pytest
from align import photodiode, received, trace, write_abf
from support import sociolab

from sociolab.analysis.alignment import AbfFile, MatchError, align, read_pulses
from sociolab.protocols.errors import InputError
from sociolab.protocols.log import read_log
from sociolab.protocols.log.events import event_rows

OFFSET, DRIFT = 12.345, 1e-4


def play(folder, rig, *options):
    sociolab("run", "prosocial", "--subject", "01", "--rig", rig, "--autopilot", "--no-window",
             "--max-trials", 32, "--out", folder, *options)  # fmt: skip
    return read_log(next(folder.glob("sourcedata/**/*_log.jsonl")))


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return play(tmp_path_factory.mktemp("data"), "emulated-or")


def true_times(log, kind):
    return OFFSET + (1 + DRIFT) * (np.array(log.times(kind)) - log.header["time"])


def length(log):
    return int(true_times(log, "sync")[-1]) + 5


def assert_true_events(events, log, within=1e-3, shift=0):
    onsets = np.array([row["onset"] for row in event_rows(log)]) + log.zero - log.header["time"]
    np.testing.assert_allclose(events["onset"], shift + OFFSET + (1 + DRIFT) * onsets, rtol=0, atol=within)


def test_the_command_finds_the_channel_and_writes_everything(log, tmp_path):
    random = np.random.default_rng(0)
    line = 5 - 5 * trace(received(true_times(log, "sync"), random, 0, 0), 2000, length(log))
    path = write_abf(tmp_path / "a.abf", {"brain": random.normal(0, 1, len(line)), "<ttl>": line}, 2000)
    done = sociolab("align", log.path, path, "--out", tmp_path / "out")
    assert "sync pattern matched on '<ttl>'" in done.stdout
    events = pd.read_csv(tmp_path / "out/events.tsv", sep="\t")
    assert_true_events(events, log)
    assert events["trial_type"].tolist() == [row["trial_type"] for row in event_rows(log)]
    summary = json.loads((tmp_path / "out/alignment.json").read_text())
    assert summary["drift_ppm"] == pytest.approx(100, abs=10)
    statuses = pd.read_csv(tmp_path / "out/pulses.tsv", sep="\t")["status"].value_counts()
    assert statuses["matched"] == summary["matched"]
    report = (tmp_path / "out/report.html").read_text()
    assert "image/png" in report and "<ttl>" not in report
    assert (
        "exists already" in sociolab("align", log.path, path, "--out", tmp_path / "out", check=False).stderr
    )


def test_another_take_of_the_same_schedule_is_refused(log, tmp_path):
    other = play(tmp_path, "emulated-or")
    with pytest.raises(MatchError, match="another run"):
        align(other, true_times(log, "sync"))


def test_markers_serve_when_there_is_no_sync_pattern(log):
    found = align(log, received(true_times(log, "marker"), np.random.default_rng(1), 0, 0))
    assert found.signal == "marker"
    assert_true_events(found.events(), log)
    np.testing.assert_allclose(found.to_recording(log.times("sync")), true_times(log, "sync"), atol=1e-3)


@pytest.mark.parametrize("moved", [("highlight",), ("highlight", "delay")])
def test_markers_of_a_take_with_other_answers_are_refused(log, moved):
    follows_answer = np.isin([event["label"] for event in log.of("marker")], moved)
    shifts = follows_answer * np.random.default_rng(2).uniform(0.03, 0.25, len(follows_answer))
    with pytest.raises(MatchError, match=r"another take|explain only"):
        align(log, true_times(log, "marker") + shifts)


def test_sweeps_that_see_a_fifth_of_the_time(log, tmp_path):
    line = 5 * trace(true_times(log, "sync"), 5000, length(log))
    random = np.random.default_rng(3)
    firsts = np.arange(0, len(line) - 1000, 500)
    firsts += random.integers(0, 300, len(firsts))
    sweeps = line[firsts[:, None] + np.arange(100)]
    found = align(log, write_abf(tmp_path / "a.abf", {"ttl": sweeps.ravel()}, 5000, firsts / 5000))
    assert_true_events(found.events(), log, within=3e-4)
    assert len(found.clock.missing) <= 1 and len(found.clock.spurious) == 0


def test_a_recording_of_part_of_a_run_marks_the_rest(log):
    times = true_times(log, "sync")
    found = align(log, times[times < 70])
    events = found.events()
    assert events["covered"][events["onset"] < 69].all() and not events["covered"][events["onset"] > 76].any()
    assert "covered = 0" in found.warnings()[0]


def test_each_side_of_a_jump_can_be_aligned_alone(log):
    times = true_times(log, "sync")
    times += 0.5 * (times > 80)
    with pytest.raises(MatchError, match=r"jumps by \+0\.500"):
        align(log, times)
    events = align(log, times, start=80.5).events()
    assert_true_events(events, log, shift=0.5)
    assert not events["covered"][events["onset"] < 80.5].any()


def test_tables_of_times_and_of_samples(log, tmp_path):
    times = true_times(log, "sync") + 1.7e9
    lines = [f"{number};{time:.5f}".replace(".", ",") for number, time in enumerate(times)]
    (tmp_path / "a.csv").write_text("\n".join(["Rig 2", "N;Time", *lines]))
    align(log, tmp_path / "a.csv").write(tmp_path)
    assert_true_events(pd.read_csv(tmp_path / "events.tsv", sep="\t"), log, within=1e-4, shift=1.7e9)
    np.savetxt(tmp_path / "bare.txt", times)
    assert_true_events(align(log, tmp_path / "bare.txt").events(), log, shift=1.7e9)
    line = trace(true_times(log, "sync"), 250, length(log))
    pd.DataFrame({"time": np.arange(len(line)) / 250, "ttl": line}).to_csv(tmp_path / "b.csv", index=False)
    assert_true_events(align(log, tmp_path / "b.csv").events(), log)
    (tmp_path / "c.csv").write_text("time\n1.5\nsoon\n")
    with pytest.raises(InputError, match="row 3: time must be a number"):
        align(log, tmp_path / "c.csv")


def xdf_stream(number, name, rate, stamps, values):
    def chunk(tag, content):
        return struct.pack("<BIHI", 4, len(content) + 6, tag, number) + content

    header = (
        f"<info><name>{name}</name><type>x</type><channel_count>1</channel_count><nominal_srate>{rate}"
        f"</nominal_srate><channel_format>{'float32' if rate else 'string'}</channel_format>"
        "<desc><channels><channel><label>Light</label></channel></channels></desc></info>"
    )
    cells = [struct.pack("<f", value) if rate else bytes([1, len(value)]) + value for value in values]
    samples = b"".join(struct.pack("<Bd", 8, stamp) + cell for stamp, cell in zip(stamps, cells, strict=True))
    # The stream's clock is 500 s behind the recorder's.
    offsets = b"".join(chunk(4, struct.pack("<dd", moment, 500)) for moment in (0, 100, 200))
    return chunk(2, header.encode()) + chunk(3, struct.pack("<BI", 4, len(stamps)) + samples) + offsets


def test_xdf_with_a_marker_stream_and_a_photodiode_that_lags(log, tmp_path):
    markers = true_times(log, "marker")
    light = photodiode(true_times(log, "sync") + 0.015, 500, length(log), np.random.default_rng(4), 0.05)
    path = tmp_path / "a.xdf"
    path.write_bytes(
        b"XDF:"
        + xdf_stream(1, "sociolab", 0, markers, [b"10 cue"] * len(markers))
        + xdf_stream(2, "Amp", 500, np.arange(len(light)) / 500, light)
    )
    with pytest.raises(MatchError, match=r"'Amp/Light' \(\+1[45]\.\d ms\); choose one"):
        align(log, path)
    assert_true_events(align(log, path, "sociolab").events(), log, within=1e-4, shift=500)
    assert_true_events(align(log, path, "light").events(), log, shift=500.015)


@pytest.mark.parametrize("rate", [100, 5000])
@pytest.mark.parametrize("lowered", [False, True])
def test_numeric_markers_that_declare_a_rate_keep_their_own_times(log, tmp_path, rate, lowered):
    stamps = true_times(log, "marker")
    codes = np.full(len(stamps), 7.0)
    if lowered:
        stamps, codes = np.column_stack([stamps, stamps + 0.002]).ravel(), np.tile([7.0, 0], len(stamps))
    (tmp_path / "a.xdf").write_bytes(b"XDF:" + xdf_stream(1, "codes", rate, stamps, codes))
    assert_true_events(align(log, tmp_path / "a.xdf").events(), log, within=1e-4, shift=500)


@pytest.mark.parametrize("name", ["a.abf", "a.xdf"])
@pytest.mark.parametrize("content", [b"", b"not a recording", b"ABF2" + bytes(99), b"XDF:"])
def test_a_damaged_recording_names_its_file(log, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        align(log, tmp_path / name)


def test_the_ten_pulses_of_a_real_abf_file(reference_data):
    import pyabf

    path = reference_data / "abf/File_axon_3.abf"
    theirs, expected = pyabf.ABF(path), []
    for sweep in range(5):
        theirs.setSweep(sweep, 0)
        expected += [
            90 * sweep + theirs.sweepX[at + 1] for at in np.flatnonzero(np.diff(1 * (theirs.sweepY > 2)) > 0)
        ]
    assert len(expected) == 10
    np.testing.assert_allclose(read_pulses(path, "STIM").times, expected, rtol=0, atol=1 / 20_000)
    with pytest.raises(InputError, match="stim, VmRK"):
        read_pulses(path)


def test_a_real_abf_2_file_reads_as_pyabf_reads_it(reference_data):
    import pyabf

    path = reference_data / "abf/2018_12_15_0000.abf"
    ours, theirs = AbfFile(path), pyabf.ABF(path)
    np.testing.assert_allclose(ours.raw * ours.gains + ours.offsets, theirs.data.T, rtol=1e-5)
    np.testing.assert_allclose(ours.sweep_starts, theirs.sweepTimesSec)

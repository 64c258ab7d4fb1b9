"""pCLAMP sweeps, calibration tables and epochs."""

import struct
import tracemalloc

import numpy as np
import pandas as pd
import pyabf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sociolab.analysis.electrochemistry import Sweeps, cut_epochs, read_calibration
from sociolab.analysis.electrochemistry.abf_writer import write_abf
from sociolab.analysis.electrochemistry.calibration import most_stable
from sociolab.analysis.electrochemistry.electrodes import Electrode
from sociolab.analysis.electrochemistry.epochs import levels_of
from sociolab.analysis.electrochemistry.simulation import simulate_calibration
from sociolab.protocols.errors import InputError

STEP = 4000 / 2**15


def frames(count, length, start, seed=0):
    random = np.random.default_rng(seed)
    ramps = Electrode(random).sweeps(np.tile([500, 500, 500, 7.4], (count, 1)), np.zeros((count, 2)))
    whole = random.normal(-15, 0.5, (count, length))
    whole[:, start : start + 1000] += ramps
    return whole


def written(folder, currents, patches=()):
    path = folder / "a.abf"
    write_abf(path, {"ttl": "V", "Im": "nA"}, [(0 * currents, currents)], comment="")
    content = bytearray(path.read_bytes())
    for place, form, value in patches:
        struct.pack_into(form, content, place, value)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(("length", "start"), [(1000, 0), (1032, 16), (2000, 900), (10_000, 9000)])
def test_the_ramp_is_found_and_read_as_pyabf_reads_it(tmp_path, length, start):
    currents = frames(6, length, start)
    sweeps = Sweeps(path := written(tmp_path, currents))
    theirs = pyabf.ABF(path).data[1].reshape(6, length)[:, start : start + 1000]
    np.testing.assert_allclose(sweeps.read(slice(None)), theirs, atol=1e-3)
    np.testing.assert_allclose(theirs, currents[:, start : start + 1000], atol=STEP)
    np.testing.assert_allclose(sweeps.times, np.arange(6) / 10 + start / 1e5)
    assert not sweeps.simulated


@pytest.mark.parametrize("start", [3, 4000, 9700])
def test_gap_free_recordings(tmp_path, start):
    line = np.roll(frames(8, 10_000, 0).ravel(), start)
    sweeps = Sweeps(written(tmp_path, line[None], [(8, "<h", 3), (96, "<i", 0)]))
    firsts = np.arange(start, len(line) - 999, 10_000)
    np.testing.assert_allclose(sweeps.times, firsts / 1e5)
    np.testing.assert_allclose(sweeps.read(slice(None)), line[firsts[:, None] + np.arange(1000)], atol=STEP)


def test_other_units_become_nanoamperes(tmp_path):
    currents = frames(3, 1000, 0)
    sweeps = Sweeps(written(tmp_path, currents, [(610, "2s", b"pA")]))
    np.testing.assert_allclose(sweeps.read(slice(None)), currents / 1000, atol=STEP / 1000)


def test_clipped_empty_and_shifted_sweeps_are_not_used(tmp_path):
    currents = frames(12, 1200, 100)
    currents[1, 600], currents[2], currents[3] = 5000, 0, np.roll(currents[3], 30)
    currents[4] = currents[4].clip(max=np.quantile(currents[4], 0.9))
    read = Sweeps(written(tmp_path, currents)).read(slice(None))
    assert np.flatnonzero(np.isnan(read).any(axis=1)).tolist() == [1, 2, 3, 4]


def test_what_is_not_voltammetry_is_refused(tmp_path, reference_data):
    with pytest.raises(InputError, match="20,000 Hz"):
        Sweeps(reference_data / "abf/File_axon_3.abf")
    path = written(tmp_path, np.random.default_rng(0).normal(size=(5, 2000)))
    for options, message in [
        ({}, "no 10 ms ramp"),
        ({"channel": "TTL"}, "no 10 ms ramp"),
        ({"channel": "3"}, "ttl, Im"),
        ({"ramp_start": 1001}, "fits in none"),
    ]:
        with pytest.raises(InputError, match=message):
            Sweeps(path, **options)


def test_reading_holds_a_small_part_of_the_recording(tmp_path):
    write_abf(tmp_path / "a.abf", {"Im": "nA"}, [(frames(100, 1000, 0),)] * 100)
    sweeps = Sweeps(tmp_path / "a.abf")
    tracemalloc.start()
    count = sum(len(chunk) for chunk in sweeps.chunks())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 10_000 and peak < 4 * 1000 * count / 5
    (tmp_path / "solutions.tsv").write_text("electrode,file,dopamine\na,a.abf,500\n")
    with pytest.raises(InputError, match="may last 10 minutes"):
        read_calibration(tmp_path)


def test_the_most_stable_stretch_equals_brute_force():
    currents = np.random.default_rng(0).normal(size=(190, 1000)).cumsum(axis=0).astype("f") + 500
    best = np.argmin([currents[first : first + 150].var(axis=0).sum() for first in range(41)])
    np.testing.assert_array_equal(most_stable(currents), currents[best : best + 150])


def test_a_calibration_gives_each_sweep_its_labels(tmp_path):
    path = simulate_calibration(tmp_path, electrodes=2, solutions=5, sweeps=3)
    table, calibration = pd.read_csv(path, sep="\t"), read_calibration(tmp_path)
    np.testing.assert_array_equal(calibration.labels[:, 0], table["dopamine"].repeat(3))
    np.testing.assert_array_equal(
        calibration.currents[15:], Sweeps(tmp_path / table["file"][9]).read(slice(15))
    )
    assert calibration.simulated
    for faulty, message in [
        (table.drop(columns=["start", "stop"]), "row 3: another row has the same sweeps"),
        (table.assign(dopamine=-1), "cannot be negative"),
        (table.assign(dopamine=[1.053, 500] * 5), "the point in 1.053 may mark"),
        (table.assign(electrode=range(10)), "row 3: another row gives this file"),
        (table.assign(ph=0), "ph must be"),
        (table.assign(serotonin=np.nan), "row 2: serotonin is empty"),
        (table.assign(start=table["start"] + 99, stop=table["stop"] + 99), "no usable sweep"),
        (table.drop(columns="electrode"), "no column 'electrode'"),
    ]:
        faulty.to_csv(tmp_path / "b.csv", index=False)
        with pytest.raises(InputError, match=message):
            read_calibration(tmp_path / "b.csv")


@given(st.floats(0, 19.9), st.sets(st.integers(0, 199), max_size=10))
def test_epochs_are_the_nearest_samples_and_never_bridge_a_gap(onset, lost):
    anchor = round(onset * 10)
    if anchor in lost or abs(onset * 10 - anchor) > 0.49:
        return
    kept = np.array(sorted(set(range(200)) - lost))
    series = pd.DataFrame({"time": kept / 10, "dopamine": kept * 1.0})
    samples = cut_epochs(series, pd.DataFrame({"onset": [onset]}))["dopamine"].to_numpy()
    wanted = np.arange(anchor - 30, anchor + 31)
    np.testing.assert_array_equal(samples, np.where(np.isin(wanted, kept), wanted, np.nan))
    if set(wanted[30:41]) <= set(kept):
        levels = levels_of(samples[None])
        assert (levels["overall"][0], levels["relative"][0]) == (10 * anchor + 55, 55)

import numpy as np
import pytest
from align import ac_coupled, photodiode, sync_times, trace
from hypothesis import given
from hypothesis import strategies as st

from sociolab.analysis.alignment import edges, find_pulses
from sociolab.protocols.errors import InputError

ONSETS = sync_times("edges", 60) + np.random.default_rng(0).uniform(0, 0.01, len(sync_times("edges", 60)))


def assert_found(found, each, mean):
    assert len(found) == len(ONSETS)
    assert np.abs(found - ONSETS).max() <= each
    assert abs(np.mean(found - ONSETS)) <= mean


@given(
    rate=st.sampled_from([250, 512, 1000, 5000]),
    height=st.sampled_from([5, -5, 1e-4, -3000]),
    baseline=st.sampled_from([0, 5, -1e4]),
    noise=st.sampled_from([0, 0.01]),
)
def test_a_square_pulse_is_placed_within_half_a_sample(rate, height, baseline, noise):
    signal = trace(ONSETS, rate, 62) + np.random.default_rng(1).normal(0, noise, 62 * rate)
    assert_found(find_pulses(baseline + height * signal, rate), each=0.55 / rate, mean=0.15 / rate)


def test_a_slope_is_placed_between_samples():
    moments = np.arange(62_000) / 1000
    ramps = np.interp(
        moments, (ONSETS[:, None] + [-0.002, 0.002, 0.05, 0.054]).ravel(), [0, 1, 1, 0] * len(ONSETS)
    )
    assert_found(find_pulses(ramps, 1000), each=1e-6, mean=1e-6)


@pytest.mark.parametrize(
    ("rate", "noise", "each"), [(1000, 0.02, 1e-3), (1000, 0.2, 5e-3), (30_000, 0.5, 3e-3)]
)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_noisy_photodiode(rate, noise, each, sign):
    light = photodiode(ONSETS, rate, 62, np.random.default_rng(2), noise)
    assert_found(find_pulses(sign * light, rate), each, mean=5e-4)


def test_a_slow_rise_is_not_passed_over_for_a_fast_fall():
    signal = trace(ONSETS - 0.005 * np.log(2), 10_000, 62, width=0.05, rise=0.005)
    assert_found(find_pulses(signal, 10_000), each=5e-4, mean=5e-4)


def test_an_ac_coupled_input_gives_the_start_and_not_the_end():
    signal = ac_coupled(-trace(ONSETS, 2000, 62, width=0.05), 2000, 0.005)
    assert_found(find_pulses(signal, 2000), each=3e-4, mean=1e-4)


def test_a_flickering_backlight_makes_one_pulse():
    flickers = (ONSETS[:, None] + np.arange(12) / 240).ravel()
    assert_found(find_pulses(trace(flickers, 5000, 62, 0.002), 5000, min_gap=0.025), each=2e-4, mean=1e-4)


def test_artefacts_and_an_idle_hour_do_not_hide_the_pulses():
    signal = trace(ONSETS, 500, 3600) + 40 * trace([100, 900, 2000], 500, 3600, 0.2)
    found = find_pulses(signal + np.random.default_rng(3).normal(0, 0.02, len(signal)), 500)
    assert_found(found[:-3], each=1.1e-3, mean=3e-4)


def test_chunks_and_gaps_in_the_data_change_nothing(monkeypatch):
    signal = trace(ONSETS, 1000, 62, rise=0.001).astype(float)
    whole = find_pulses(signal, 1000)
    signal[:100] = np.nan
    monkeypatch.setattr(edges, "CHUNK", 64)
    np.testing.assert_allclose(find_pulses(signal, 1000), whole)


@pytest.mark.parametrize("signal", [[], [1, 2], np.ones(5000), np.random.default_rng(4).normal(size=100_000)])
def test_no_pulses_are_found_where_there_are_none(signal):
    assert len(find_pulses(signal, 1000)) == 0


def test_several_channels_are_refused():
    with pytest.raises(InputError, match="one channel"):
        find_pulses(np.zeros((2, 100)), 1000)

import numpy as np
import pytest
from align import is_refused, received, sync_times, worst_error
from hypothesis import given
from hypothesis import strategies as st

from sociolab.analysis.alignment import MatchError, match_pulses

SENT = sync_times("run", 600)


def caught(sent=SENT, **faults):
    return received(sent, np.random.default_rng(0), **faults)


def assert_true_clock(clock, offset=100, drift=1e-4, within=1e-3):
    ends = clock.logged[[0, -1]]
    np.testing.assert_allclose(clock(ends), offset + (1 + drift) * ends, rtol=0, atol=within)


def test_half_an_hour_with_drift_lost_and_spurious_pulses_is_good_to_a_millisecond():
    assert max(worst_error(seed) for seed in range(40)) < 1e-3


@pytest.mark.parametrize(("seconds", "seeds"), [(1800, 20), (60, 100), (12, 200)])
def test_a_log_from_another_run_is_refused(seconds, seeds):
    assert all(is_refused(seed, seconds) for seed in range(seeds))


@given(
    offset=st.floats(-1e4, 2e9),
    drift=st.floats(-9e-4, 9e-4),
    first=st.integers(0, 500),
    count=st.integers(45, 600),
    seed=st.integers(0, 99),
)
def test_any_part_of_a_run_is_found_among_other_runs(offset, drift, first, count, seed):
    part = received(SENT[first : first + count], np.random.default_rng(seed), offset, drift)
    before, after = sync_times("before", 300) + offset - 310, sync_times("after", 300) + offset + 610
    others = [before] * (first == 0) + [after] * (first + count > len(SENT))
    assert_true_clock(match_pulses(SENT, np.concatenate([part, *others])), offset, drift)


def test_the_counts_and_the_line_are_those_of_a_plain_regression():
    kept = np.delete(SENT, [5, 50, 51])
    recorded = 7 + 1.00005 * kept + np.random.default_rng(1).uniform(-1e-3, 1e-3, len(kept))
    clock = match_pulses(SENT, np.r_[recorded, 7.2 + SENT[[9, 99]]])
    slope, intercept = np.polyfit(kept, recorded, 1)
    assert (clock.offset, 1 + clock.drift) == pytest.approx((intercept, slope), abs=1e-9)
    assert clock.missing.tolist() == SENT[[5, 50, 51]].tolist() and len(clock.spurious) == 2


def test_late_pulses_an_unplugged_cable_and_heavy_interference_do_not_move_the_line():
    late = caught(jitter=1e-4)
    late[::10] += 0.004
    assert_true_clock(match_pulses(SENT, late), within=5e-5)
    assert_true_clock(match_pulses(SENT, caught(SENT[(SENT < 40) | (SENT > 550)])))
    assert_true_clock(match_pulses(SENT, caught(spurious=2)))
    assert_true_clock(match_pulses(SENT, caught(missing=0.9, spurious=0.01)))


def test_a_list_of_both_edges_gives_the_first():
    assert_true_clock(match_pulses(SENT, np.r_[caught(), caught() + 0.01]))


@pytest.mark.parametrize("jump", [-20, -0.03, 0.008, 0.005, 3])
@pytest.mark.parametrize("moment", [130, 400, 650])
def test_a_jump_of_the_clock_is_refused(jump, moment):
    recorded = caught()
    recorded = recorded[(recorded < moment) | (recorded > moment - jump)]
    with pytest.raises(MatchError, match=r"jumps by|stray"):
        match_pulses(SENT, recorded + jump * (recorded > moment))


def test_regular_or_doubled_pulses_are_ambiguous():
    with pytest.raises(MatchError, match="ambiguous"):
        match_pulses(np.arange(300.0), np.arange(300.0) + 40.3)
    with pytest.raises(MatchError, match="ambiguous"):
        match_pulses(SENT, np.r_[caught(), caught() + 700])


def test_jitter_and_wander_need_a_wider_tolerance():
    shaky, wandering = caught(jitter=0.004), caught() + 0.004 * np.sin(caught() / 60)
    for recorded in (shaky, wandering):
        with pytest.raises(MatchError, match="--tolerance"):
            match_pulses(SENT, recorded)
        assert_true_clock(match_pulses(SENT, recorded, tolerance=0.008), within=0.004)


def test_too_few_and_too_many_pulses_are_refused():
    with pytest.raises(MatchError, match="has 5 separate pulses"):
        match_pulses(SENT, SENT[:5])
    with pytest.raises(MatchError, match="has 200,000 separate pulses"):
        match_pulses(SENT, np.arange(200_000.0))

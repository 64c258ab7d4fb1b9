import pytest
from hypothesis import given
from hypothesis import strategies as st
from virtual import SCANNER, Room, play, rig_with

from sociolab.hardware.rig import Scanner
from sociolab.protocols.log.pulses import PulseTrain
from sociolab.protocols.log.zero import correct_zero
from sociolab.protocols.timing import volumes_for
from sociolab.tasks.operator.verdict import judge_run


def train_of(times, tr=2.0, **settings):
    train = PulseTrain(Scanner(device="keyboard", tr=tr, **settings))
    for time in times:
        train.add(time)
    return train


def regular(count, step=2.0, start=100.0):
    return [start + number * step for number in range(count)]


@pytest.mark.parametrize("leading", [0, 4, 16])
def test_zero_is_the_pulse_after_the_leading_ones(leading):
    assert train_of(regular(leading), leading_pulses=leading).zero is None
    train = train_of(regular(leading + 50), leading_pulses=leading)
    assert (train.zero, train.count, train.volumes) == (100 + 2 * leading, leading + 50, 50)
    assert train.problems(99.0) == train.problems(100.01) == []


def test_a_missed_first_pulse_shows_as_one_volume_too_few():
    (problem,) = train_of(regular(50)[1:]).problems(99.0)
    assert "49 of the 50 expected volumes" in problem


@pytest.mark.parametrize("missed", [0, 1])
def test_a_whole_run_whose_first_pulse_was_missed_is_a_repeat_until_its_zero_is_corrected(tmp_path, missed):
    rig = rig_with(**SCANNER)
    trial_run = play(tmp_path / "endless", rig=rig)
    volumes = volumes_for([*trial_run.of("phase")][-1]["planned"] - trial_run.zero, 1.0)

    def scan(room, phase):
        for volume in range(missed, volumes) if phase["name"] == "scanner_wait" else ():
            room.send("pulse", phase["time"] + 1 + volume)

    log = play(tmp_path, rig=rig, room=Room(rig, scan, own_scanner=False))
    faults = judge_run(log).faults
    assert [f"{volumes - 1} of the {volumes} expected volumes" in fault for fault in faults] == [
        True
    ] * missed
    assert judge_run(correct_zero(log, -missed)).usable


def test_a_site_that_sends_a_single_pulse_has_no_problem():
    train = train_of([100.0], single_pulse=True)
    assert (train.zero, train.overdue(500), train.problems(400)) == (100, False, [])
    assert "1 of the 200 expected" in train_of([100.0]).problems(400)[0]


@pytest.mark.parametrize("real", [1.0, 1.99, 2.01, 2.5, 4.0])
def test_a_tr_other_than_the_stated_one_is_measured_and_is_the_only_problem(real):
    (problem,) = train_of(regular(100, real)).problems(99.5 * real)
    assert f"measured TR is {real:.3f} s, but the rig says 2 s" in problem


@given(st.randoms(use_true_random=False), st.sets(st.integers(2, 298), min_size=1, max_size=60))
def test_the_tr_holds_and_gaps_are_counted_with_missed_pulses_and_an_adapters_jitter(random, missed):
    train = train_of(
        [time + random.uniform(0, 0.016) for number, time in enumerate(regular(300)) if number not in missed]
    )
    assert train.measured_tr == pytest.approx(2, abs=0.004)
    gaps, count = train.problems(599)
    assert f"about {len(missed)} missing" in gaps
    assert f"{300 - len(missed)} of the 300" in count


def test_a_lone_early_pulse_suggests_a_leading_pulse():
    times = [88.0, *regular(50)]
    assert "12.0 s before the next" in train_of(times).problems(111)[0]
    assert "leading_pulses = 1" in train_of(times).problems(111)[0]
    assert train_of(times, leading_pulses=1).problems(99) == []


def test_a_doubled_pulse_is_reported_and_leaves_the_tr_alone():
    train = train_of(sorted([*regular(50), 120.01]))
    assert train.measured_tr == pytest.approx(2, abs=0.001)
    assert "1 of the pulses came too soon" in train.problems(99)[0]


def test_a_pulse_for_each_slice_with_a_silent_gap_between_volumes():
    times = [start + 0.03 * number for start in regular(20) for number in range(36)]
    train = train_of(times, pulses_per_volume=36)
    assert (train.volumes, train.measured_tr, train.problems(39)) == (20, pytest.approx(2), [])


def test_a_pulse_for_every_third_volume():
    train = train_of(regular(10, 6.0), volumes_per_pulse=3)
    assert (train.volumes, train.measured_tr, train.problems(59)) == (28, pytest.approx(2), [])
    assert (train.overdue(154 + 7), train.overdue(154 + 16)) == (False, True)


def test_pulses_are_overdue_after_two_are_missing():
    assert not train_of([]).overdue(1000)
    assert [train_of(regular(3)).overdue(now) for now in (108.5, 109.5)] == [False, True]

"""Runs, repeats and resumptions of one session, and what the analysis sees of them."""

import pytest
from virtual import SCANNER, Room, events_of, play, protocol_with, rig_with, short_prosocial

from sociolab.protocols.errors import InputError
from sociolab.protocols.log import bids
from sociolab.protocols.log.takes import best_take
from sociolab.protocols.tables import read_trials
from sociolab.tasks.operator.verdict import judge_run, next_step
from sociolab.tasks.runtime.runner import Limits

MRI = rig_with(**SCANNER)


def files_in(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_three_runs_with_one_repeated_are_numbered_as_the_scanner_numbers_them(tmp_path):
    first = play(tmp_path, rig=MRI)
    assert "Next: run 2 of 3" in next_step(first, judge_run(first))
    play(tmp_path, rig=MRI, choices={(2, trial): "low" for trial in range(1, 5)})
    before = files_in(tmp_path)
    repeat = play(tmp_path, rig=MRI, run=2, choices={(2, trial): "high" for trial in range(1, 5)})
    last = play(tmp_path, rig=MRI)
    assert before.items() <= files_in(tmp_path).items()
    assert [(log.header["run"], log.header["index"]) for log in (repeat, last)] == [(2, 3), (3, 4)]
    assert "instructions" not in [phase["name"] for phase in last.of("phase")]

    table = read_trials(tmp_path)
    assert len(table.trials) == 12
    assert set(table.trials.choice[table.trials.block == 2]) == {"high"}
    assert any("run-02_events.tsv was left out" in note for note in table.notes)
    wins = table.trials.groupby("recipient").outcome.sum()
    assert last.earnings["self_points"] == 100 * wins["self"]
    assert float(last.earnings["other_money"]) == 5 * wins["other"] / 4
    with pytest.raises(InputError, match="every run of this session is recorded"):
        play(tmp_path, rig=MRI)


def test_an_abandoned_repeat_does_not_displace_the_full_run(tmp_path):
    play(tmp_path)
    play(tmp_path, run=1, limits=Limits(trials=2))
    assert len(read_trials(tmp_path).trials) == 12


def test_nor_does_it_where_a_script_logs_no_choice():
    assert best_take([(1, [{"rating": 3}] * 12), (2, [{"rating": 3}] * 2)], "choice") == 1


def answering(count, label):
    trials = [(block, trial) for block in (1, 2, 3) for trial in range(1, 5)]
    return {key: label if number < count else None for number, key in enumerate(trials)}


def test_a_run_that_was_slept_through_yields_to_a_repeat_that_ended_early(tmp_path):
    play(tmp_path, choices=answering(3, "low"))
    play(tmp_path, run=1, choices=answering(12, "high"), limits=Limits(trials=11))
    assert list(read_trials(tmp_path).trials.choice) == ["high"] * 11


def test_a_repeat_that_was_slept_through_displaces_nothing(tmp_path):
    play(tmp_path, choices=answering(12, "low"))
    play(tmp_path, run=1, choices=answering(2, "high"))
    assert list(read_trials(tmp_path).trials.choice) == ["low"] * 12


def test_a_whole_repeat_counts_although_it_has_a_miss_more(tmp_path):
    play(tmp_path, choices=answering(12, "low"))
    play(tmp_path, run=1, choices=answering(11, "high"))
    assert list(read_trials(tmp_path).trials.choice.dropna()) == ["high"] * 11


def test_resuming_goes_on_with_the_same_schedule(tmp_path):
    choices = {(block, trial): "high" for block in (1, 2, 3) for trial in range(1, 5)}
    whole = play(tmp_path / "whole", choices=choices, seed=7)
    play(tmp_path / "parts", choices=choices, seed=7, limits=Limits(trials=5))
    with pytest.raises(InputError, match=r"stopped after 5 of 12 trials.*--resume"):
        play(tmp_path / "parts")
    rest = play(tmp_path / "parts", choices=choices, resume=True)
    columns = ["block", "trial", "recipient", "left", "outcome"]
    assert (
        read_trials(tmp_path / "parts")
        .trials[columns]
        .equals(read_trials(tmp_path / "whole").trials[columns])
    )
    assert rest.earnings == whole.earnings
    with pytest.raises(InputError, match="nothing to resume"):
        play(tmp_path / "parts", resume=True)


def test_resuming_in_the_scanner_starts_a_new_run_with_a_new_zero(tmp_path):
    play(tmp_path, rig=MRI, limits=Limits(trials=1))
    log = play(tmp_path, rig=MRI, resume=True)
    first = events_of(log, tmp_path).query("trial_type == 'choice'").iloc[0]
    assert (log.header["index"], first.trial, first.planned_onset) == (2, 2, 8.0)


def test_giving_up_before_the_scanner_starts_uses_no_run_number(tmp_path):
    def give_up(room, phase):
        if phase["name"] == "scanner_wait":
            room.escape(phase["time"] + 1)

    play(tmp_path, rig=MRI, room=Room(MRI, give_up, own_scanner=False))
    log = play(tmp_path, rig=MRI)
    assert bids.events_path(tmp_path, log.header).name == "sub-01_task-prosocial_run-01_events.tsv"
    assert len(bids.log_paths(tmp_path)) == 2


def test_instructions_and_practice_can_be_done_outside_the_scanner(tmp_path):
    protocol = short_prosocial(practice_trials=2)
    outside = play(tmp_path, protocol, run=0)
    inside = play(tmp_path, protocol, MRI)
    assert sum(event["block"] == 0 for event in outside.of("trial")) == 2
    assert not outside.trials
    assert [phase["name"] for phase in inside.of("phase")][:2] == ["ready", "scanner_wait"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 2}, "began with --seed 1"),
        ({"autopilot": False}, "holds simulated data"),
        ({"protocol": short_prosocial(trials_per_block=8)}, "trials have changed"),
        ({"rig": rig_with()}, "began in fmri timing"),
        ({"run": 4}, "--run must be from 0 to 3"),
        ({"subject": "A1", "resume": False}, "only in letter case"),
        ({"subject": "a2", "resume": True}, "nothing to resume"),
    ],
)
def test_a_session_cannot_be_muddled(tmp_path, change, message):
    play(tmp_path, rig=MRI, seed=1, subject="a1")
    before = files_in(tmp_path)
    with pytest.raises(InputError, match=message):
        play(tmp_path, **{"rig": MRI, "subject": "a1", **change})
    assert files_in(tmp_path) == before


def test_simulated_people_are_not_pooled_with_real_ones(tmp_path):
    play(tmp_path, subject="model")
    room = Room(
        rig_with(), lambda room, phase: room.send("press", phase["time"] + 0.2, "key", "right", "confirm")
    )
    play(tmp_path, room=room, autopilot=False, subject="person")
    assert set(read_trials(tmp_path).trials.participant_id) == {"sub-person"}
    assert read_trials(tmp_path, include_simulated=True).trials.participant_id.nunique() == 2


def test_a_seed_reproduces_a_whole_run(tmp_path):
    logs = [play(tmp_path / name, rig=MRI, seed=seed) for name, seed in {"a": 3, "b": 3, "c": 4}.items()]
    same, again, other = (
        bids.events_path(tmp_path / n, log.header).read_bytes() for n, log in zip("abc", logs, strict=True)
    )
    assert same == again != other


def test_a_session_begun_with_shuffled_outcomes_resumes_with_them(tmp_path):
    first = play(tmp_path, protocol_with(sequences="shuffled"), subject="04", limits=Limits(20))
    assert first.header["schedule"] == "a2f9db72"  # as the first release drew it
    before, setting, after = first.path.read_text("utf-8").partition(',"sequences":"shuffled"')
    assert setting
    first.path.write_text(before + after, "utf-8")
    resumed = play(tmp_path, protocol_with(), subject="04", resume=True)
    assert resumed.header["schedule"] == first.header["schedule"] and len(resumed.trials) == 124

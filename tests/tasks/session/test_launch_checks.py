"""What goes wrong at the console: IDs mistyped, a command given twice, a scan started too soon."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
from virtual import SCANNER, Room, play, rig_with, short_prosocial

from sociolab.cli.events import events
from sociolab.cli.wiring import record_run
from sociolab.protocols.errors import InputError
from sociolab.protocols.log import bids
from sociolab.protocols.log.zero import correct_zero
from sociolab.protocols.tables import read_trials
from sociolab.tasks.operator.status import Status
from sociolab.tasks.operator.verdict import judge_run, next_step
from sociolab.tasks.runtime.runner import Limits
from sociolab.tasks.session.lock import is_locked, lock_session
from sociolab.tasks.session.open_rig import _outliving_the_terminal
from sociolab.tasks.session.planning import Request

MRI = rig_with(**SCANNER)
SHORT = short_prosocial(trials_per_block=2)
PASSED = "nobody can answer"  # the refusal that comes after every check of the IDs


def launch(root, window=False, **request):
    record_run(SHORT, MRI, Request(**request), root, False, Limits(), window)


def rewrite_header(log, **changes):
    first, rest = log.path.read_text().split("\n", 1)
    log.path.write_text(f"{json.dumps(json.loads(first) | changes)}\n{rest}")


def escape_at(name):
    return Room(MRI, lambda room, phase: phase["name"] == name and room.escape(phase["time"]))


@pytest.mark.parametrize(
    ("recorded", "typed", "message"),
    [
        ({"subject": "07"}, {"subject": "7"}, "nearly the same IDs"),
        ({"subject": "P7"}, {"subject": "P007"}, "nearly the same IDs"),
        ({"subject": "07", "session": "1"}, {"subject": "07"}, "nearly the same IDs"),
        ({"subject": "07"}, {"subject": "07", "session": "1"}, "nearly the same IDs"),
        ({"subject": "07", "session": "1"}, {"subject": "07", "session": "01"}, "nearly the same IDs"),
        ({"subject": "07"}, {"subject": "08", "run": 2}, "holds no run of prosocial before run 2"),
        ({"subject": "07"}, {"subject": "70"}, PASSED),
        ({"subject": "07"}, {"subject": "07"}, PASSED),
        ({"subject": "07", "session": "1"}, {"subject": "07", "session": "2"}, PASSED),
    ],
)
def test_ids_that_look_like_a_slip_need_the_operators_word(tmp_path, recorded, typed, message):
    rewrite_header(play(tmp_path, SHORT, MRI, **recorded), simulated=False)
    with pytest.raises(InputError, match=message):
        launch(tmp_path, **typed)
    with pytest.raises(InputError, match=PASSED):
        launch(tmp_path, **typed, as_typed=True)


@pytest.mark.parametrize("typed", [{"run": 1}, {"resume": True}])
def test_another_days_participant_is_neither_displaced_nor_continued(tmp_path, typed):
    log = play(tmp_path, SHORT, MRI, limits=Limits(trials=1))
    rewrite_header(log, simulated=False, date="2020-03-04T10:00:00+01:00")
    with pytest.raises(InputError, match="on 2020-03-04, so this may be someone else"):
        launch(tmp_path, subject="01", **typed)


def test_another_scanner_rig_is_not_taken_for_the_sessions_own(tmp_path):
    rewrite_header(play(tmp_path, SHORT, rig_with(name="prisma", **SCANNER)), simulated=False)
    with pytest.raises(InputError, match="run 1 used the rig prisma, not test"):
        launch(tmp_path, subject="01")


def test_the_recalled_command_of_a_good_repeat_does_not_repeat_it_again(tmp_path):
    first = play(tmp_path, SHORT, MRI)
    second = play(tmp_path, SHORT, MRI, run=1)
    rewrite_header(first, simulated=False)
    with pytest.raises(InputError, match="has just been repeated"):
        launch(tmp_path, subject="01", run=1)
    second.path.unlink()
    bids.events_path(tmp_path, second.header).unlink()
    with pytest.raises(InputError, match=PASSED):  # as after head motion, which no verdict sees
        launch(tmp_path, subject="01", run=1)


def test_a_zero_that_was_a_lone_pulse_is_no_fault_once_corrected(tmp_path):
    def scan(room, phase):
        for second in [1, *range(6, 90)] if phase["name"] == "scanner_wait" else ():
            room.send("pulse", phase["time"] + second)

    log = play(tmp_path, SHORT, MRI, Room(MRI, scan, own_scanner=False))
    assert "came alone" in str(judge_run(log))
    assert judge_run(correct_zero(log, 1)).usable


def test_a_session_that_is_being_recorded_is_left_alone_until_its_process_dies(tmp_path, capsys):
    log = play(tmp_path, SHORT, MRI)
    bids.events_path(tmp_path, log.header).unlink()
    log.path.write_bytes(b"".join(log.path.read_bytes().splitlines(keepends=True)[:-1]))
    holder = (
        f"import pathlib, sys\nfrom {lock_session.__module__} import lock_session\n"
        "with lock_session(pathlib.Path(sys.argv[1])):\n print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holder, log.path.parent], **pipes) as other:
        other.stdout.readline()
        with pytest.raises(InputError, match="another launch is still recording"):
            launch(tmp_path, window=True, subject="01", resume=True)
        events(tmp_path)
        assert "Skipped" in capsys.readouterr().out and not list(tmp_path.rglob("*_events.tsv"))
        assert not is_locked(log.path.parent.with_name("sub-02"))
        other.kill()
    events(tmp_path)
    assert bids.events_path(tmp_path, log.header).exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("name", ["SIGHUP", "SIGTSTP", "SIGQUIT"])
def test_the_task_and_its_children_outlive_the_terminal(name):
    stray = signal.Signals[name]
    before = signal.getsignal(stray)
    with _outliving_the_terminal():
        assert signal.getsignal(stray) == signal.SIG_IGN
        os.kill(os.getpid(), stray)
        subprocess.run(["sh", "-c", f"kill -{stray.value} $$"], check=True, timeout=5)
    assert signal.getsignal(stray) == before


def test_a_scan_that_began_before_the_launch_does_not_pass_for_a_fresh_one(tmp_path):
    rig = rig_with(scanner={**SCANNER["scanner"], "tr": 2.0})
    play(tmp_path, SHORT, run=0)
    room = Room(rig, own_scanner=False)
    for number in range(60):
        room.send("pulse", room.clock.now() + 1.9 + 2 * number)
    assert "running before the task waited" in str(judge_run(play(tmp_path, SHORT, rig, room)))


@pytest.mark.parametrize(("given_up", "expected"), [({}, (2, 1)), ({"run": 1}, (1, 2))])
def test_resume_takes_up_a_launch_that_was_escaped_in_the_wait(tmp_path, given_up, expected):
    play(tmp_path, SHORT, MRI)
    escaped = play(tmp_path, SHORT, MRI, escape_at("scanner_wait"), **given_up)
    assert next_step(escaped, judge_run(escaped)).endswith("To try again, give the same command.")
    header = play(tmp_path, SHORT, MRI, resume=True).header
    assert (header["run"], header["take"]) == expected


def test_the_next_run_after_a_repeat_is_the_first_unplayed_one(tmp_path):
    log = play(tmp_path, SHORT, MRI)
    assert "Next: run 3 of 3" in next_step(log, judge_run(log), {1, 2})
    assert "Next" not in next_step(log, judge_run(log), {1, 2, 3})


def test_resuming_before_the_first_trial_keeps_the_balanced_order(tmp_path):
    play(tmp_path, SHORT, MRI, escape_at("instructions"), balanced=True)
    assert play(tmp_path, SHORT, MRI, resume=True).header["balanced"]


def test_a_long_pause_does_not_cost_the_rest_of_the_time_budget(tmp_path):
    def pause_once(room, phase):
        if phase["name"] == "choice" and "paused" not in room.seen:
            room.send("operator", phase["time"], "p")
            room.send("operator", phase["time"] + 90, "p")

    rig = rig_with()
    protocol = short_prosocial(trials_per_block=40)
    log = play(tmp_path, protocol, rig, Room(rig, pause_once), limits=Limits(minutes=2.5))
    assert log.times("pause") and 143 < log.times("phase")[-1] < 151


def test_the_twins_that_macos_writes_on_a_usb_stick_are_passed_over(tmp_path):
    play(tmp_path, SHORT, MRI)
    for path in [path for path in tmp_path.rglob("*") if path.is_file()]:
        path.with_name(f"._{path.name}").write_bytes(b"\x00\x05\x16\x07\n\xff")
    assert play(tmp_path, SHORT, MRI).header["run"] == 2
    assert len(read_trials(tmp_path).trials) == 4


def test_a_protocol_typed_in_another_letter_case_starts_no_second_session(tmp_path):
    play(tmp_path, SHORT, MRI)
    with pytest.raises(InputError, match="only in letter case"):
        play(tmp_path, SHORT.model_copy(update={"name": "Prosocial"}), MRI)


def test_a_new_session_is_announced_with_its_folder_until_it_holds_something(tmp_path, capsys):
    def announced():
        record_run(SHORT, MRI, Request("01"), tmp_path, True, Limits(), window=False)
        return f"A new session begins in {tmp_path}" in capsys.readouterr().out

    play(tmp_path, SHORT, MRI, escape_at("instructions"))
    assert [announced(), announced()] == [True, False]


def test_a_session_begun_on_the_wrong_rig_can_be_mended_as_the_refusal_says(tmp_path):
    play(tmp_path, SHORT, run=0)
    slip = play(tmp_path, SHORT, limits=Limits(trials=1))
    with pytest.raises(InputError, match=f"move .*{slip.path.name} and its events"):
        play(tmp_path, SHORT, MRI)
    slip.path.unlink()
    shutil.rmtree(tmp_path / "sub-01")
    log = play(tmp_path, SHORT, MRI)
    assert log.header["index"] == 1 and not log.times("prepared")


def test_the_escape_that_ends_a_run_does_not_ask_for_another(tmp_path):
    log = play(tmp_path, SHORT, MRI, escape_at("choice"))
    status = Status(log.header)
    for event in log.of("escape"):
        status.see(event)
    assert len(log.times("escape")) == 2 and len(status.news) == 1

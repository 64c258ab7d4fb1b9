"""Kills, exceptions, torn lines and full disks."""

import errno
import json
import os
import shutil
import subprocess
import sys
from io import FileIO

import pytest
from hypothesis import given
from hypothesis import strategies as st
from killing import kill_and_resume
from support import ROOT, sociolab
from virtual import Room, play, rig_with

from sociolab.protocols.catalogue import built_in_protocols
from sociolab.protocols.errors import InputError
from sociolab.protocols.log import bids, read_log
from sociolab.protocols.log import writer as log_writer
from sociolab.protocols.log.events import event_rows
from sociolab.protocols.log.reader import EmptyLogError
from sociolab.protocols.tables import read_trials
from sociolab.tasks.operator.verdict import judge_run

TESTS = ROOT / "tests"


@pytest.fixture(scope="module")
def whole_log(tmp_path_factory):
    return play(tmp_path_factory.mktemp("whole"))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
@pytest.mark.parametrize("rig", ["laptop", "emulated-scanner"])
@pytest.mark.parametrize("protocol", built_in_protocols())
def test_sigkill_loses_no_finished_trial_and_resuming_doubles_none(tmp_path, protocol, rig):
    assert kill_and_resume(tmp_path, protocol, rig, kills=4, seed=1) == 4


def test_an_exception_keeps_every_finished_trial(tmp_path):
    def fail(room, phase):
        if (phase["name"], phase.get("block"), phase.get("trial")) == ("interval", 2, 1):
            room.display.flip = lambda *_: 1 / 0

    with pytest.raises(ZeroDivisionError):
        play(tmp_path, room=Room(rig_with(), fail))
    log = read_log(bids.log_paths(tmp_path)[0])
    assert "ZeroDivisionError" in next(log.of("end"))["error"]
    assert (log.status, len(read_trials(tmp_path).trials)) == ("error", 5)


@given(st.data())
def test_a_log_cut_at_any_byte_keeps_all_that_came_before(whole_log, data):
    content = whole_log.path.read_bytes()
    cut = content[: data.draw(st.integers(0, len(content)))]
    torn = whole_log.path.with_name("torn.jsonl")
    torn.write_bytes(cut + b"\0" * data.draw(st.sampled_from([0, 4096])))
    if b"\n" not in cut:
        with pytest.raises(EmptyLogError):
            read_log(torn)
        return
    log, whole_lines = read_log(torn), cut.count(b"\n")
    assert log.events[: whole_lines - 1] == whole_log.events[: whole_lines - 1]
    assert log.trials.items() <= whole_log.trials.items()
    assert len(log.trials) >= cut[: cut.rindex(b"\n")].count(b'"event":"trial"')
    assert all(row["duration"] >= 0 for row in event_rows(log))
    assert ("torn" in str(judge_run(log))) == bool(log.damaged)


def test_events_are_rebuilt_from_the_log_alone(tmp_path):
    events = bids.events_path(tmp_path, play(tmp_path).header)
    original = events.read_bytes(), events.with_suffix(".json").read_bytes()
    shutil.rmtree(tmp_path / "sub-01")
    assert "Verdict: usable" in sociolab("events", tmp_path).stdout
    assert (events.read_bytes(), events.with_suffix(".json").read_bytes()) == original


def test_a_log_of_a_newer_format_is_refused(tmp_path, whole_log):
    (tmp_path / "log.jsonl").write_text(json.dumps({**whole_log.header, "format": 99}) + "\n")
    with pytest.raises(InputError, match="format 99 needs a newer sociolab"):
        read_log(tmp_path / "log.jsonl")


FILL_THE_DISK = """
import sys, pathlib, contextlib
from virtual import *
from sociolab.tasks.operator.verdict import judge_run
root = pathlib.Path(sys.argv[1])
def fill(room, phase):
    if (phase["name"], phase.get("block")) == ("cue", 1):
        with contextlib.suppress(OSError):
            (root / "filler").write_bytes(bytes(20_000_000))
log = play(root, room=Room(rig_with(), fill), durable=True)
print(judge_run(log), len(events_of(log, root).query("trial_type == 'feedback'")), "trials in the events")
try:
    play(root, durable=True, subject="02")
except ValueError as error:
    print(error)
"""


def test_a_really_full_disk_is_survived_and_reported(tmp_path):
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=12m none "$0" && exec "$@"', tmp_path]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"]).returncode:
        pytest.skip("filling a disk needs a mount namespace")
    command = [*mount, sys.executable, "-c", FILL_THE_DISK, tmp_path]
    output = subprocess.run(command, cwd=TESTS, capture_output=True, text=True, check=True).stdout
    assert "Verdict: usable" in output
    assert "No space left on device" in output
    assert "12 trials in the events" in output
    assert "the disk is full; free some space" in output


def test_a_disk_that_stays_broken_moves_the_whole_log_to_a_spare(tmp_path, monkeypatch):
    class Failing(FileIO):
        def write(self, data):
            if "sourcedata" not in str(self.name) or self.tell() + len(data) <= 12_000:
                return super().write(data)
            if self.tell() < 12_000:
                return super().write(data[: 12_000 - self.tell()])
            raise OSError(errno.EIO, os.strerror(errno.EIO))

    monkeypatch.setattr(log_writer, "FileIO", Failing)
    monkeypatch.setattr(log_writer.tempfile, "tempdir", str(tmp_path))
    log = play(tmp_path / "data", durable=True)
    assert (len(log.trials), log.damaged, log.status) == (12, [], "complete")
    assert f"The whole log is now in {log.path}" in str(judge_run(log))


def test_output_is_identical_under_a_german_locale(tmp_path):
    if (
        not shutil.which("localedef")
        or subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"]).returncode
    ):
        pytest.skip("needs localedef and the locale sources")
    script = (
        "import locale, pathlib, sys; locale.setlocale(locale.LC_ALL, ''); from virtual import *;"
        "play(pathlib.Path(sys.argv[1]), rig=rig_with(**SCANNER)); print(locale.str(1.5))"
    )
    for name, half in {"de_DE": "1,5", "C": "1.5"}.items():
        environment = {**os.environ, "LOCPATH": str(tmp_path), "LC_ALL": name}
        command = [sys.executable, "-c", script, tmp_path / "data" / name]
        assert subprocess.check_output(command, cwd=TESTS, env=environment, text=True).strip() == half
    german, plain = (
        [f.read_bytes() for f in sorted((tmp_path / "data" / n).glob("sub-01/func/*"))]
        for n in ("de_DE", "C")
    )
    assert len(german) == 2
    assert german == plain

"""The console's server, as its own page and as anything else on the computer meets it."""

import configparser
import json
import os
import re
import shlex
import subprocess
import sys
import time

import psutil
import pytest
from studies import SHORT_TASK, kept_within, running_console, study_of
from support import python_of, sociolab

from sociolab.cli.console import console as console_command
from sociolab.protocols.log import bids, read_log
from sociolab.protocols.tsv import replace_file
from sociolab.tasks.study.progress import Progress
from sociolab.web.console.shortcut import shortcut_text

STUDY = f'visits.1 = ["game"]\n{SHORT_TASK}'


def test_only_its_own_page_can_drive_it_and_bad_requests_are_refused(tmp_path):
    study = study_of(tmp_path, STUDY, rehearsal=False)
    with running_console(tmp_path, os.environ) as console:
        sockets = python_of(console.process).net_connections()
        assert [own.laddr.ip for own in sockets if own.status == "LISTEN"] == ["127.0.0.1"]
        key = {"Authorization": f"Bearer {console.token}"}
        strangers = [
            {},
            {"Authorization": "Bearer é"},
            {**key, "Origin": "null"},
            {**key, "Host": "other.test"},
        ]
        assert [console.ask("add", headers, levels={})[0] for headers in strangers] == [403] * 4
        assert [console.ask(name)[0] for name in ("close", "_open", "study", "person")] == [
            404,
            404,
            404,
            400,
        ]
        assert [console.ask("add", body=body)[0] for body in (b"[1]", b"{", b" " * 100_001)] == [
            400,
            400,
            413,
        ]
        assert "letters (A-Z) and digits" in console.ask("add", levels={}, participant="../x")[1]["error"]
        assert not study.root.exists()
        assert console.ask("add", levels={}) == (200, {"id": "001"})
        study.path.write_text(study.path.read_text().replace("prosocial", "prosocail"))
        assert "steps.game.protocol" in console.ask("overview")[1]["error"]
        study_of(tmp_path, STUDY)
        environment = kept_within(tmp_path, os.environ)
        assert console.address in sociolab("console", tmp_path, "--no-browser", env=environment).stdout
        assert console.ask("quit")[0] == 200 and console.process.wait(60) == 0


def test_a_run_outlives_a_console_that_freezes_and_is_killed(tmp_path, screen):
    quick = ", ".join(f"{name} = 0.02" for name in ("cue", "highlight", "delay", "feedback", "interval"))
    settings = f"trials_per_block = 2, timing.behavioural = {{ {quick} }}"
    study = study_of(tmp_path, STUDY.replace("trials_per_block = 8", settings))
    with running_console(tmp_path, screen, "--rehearsal", "--autopilot") as console:
        console.ask("add", levels={})
        assert console.ask("start", participant="001", stage="1/game/1")[0] == 200
        assert "still going on" in console.ask("start", participant="001", stage="1/game/1")[1]["error"]
        server = python_of(console.process)
        (run,) = server.children()
        server.suspend()
        try:
            deadline = time.monotonic() + 120
            while not any(b'"event":"trial"' in path.read_bytes() for path in bids.log_paths(study.root)):
                assert time.monotonic() < deadline
                time.sleep(0.05)
        finally:
            server.kill()
            console.process.wait()
        while run.is_running() and run.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)
    log = read_log(bids.log_paths(study.root)[0])
    assert (log.status, len(log.trials), Progress.of(study, "001").standing) == ("complete", 6, "finished")


@pytest.mark.parametrize("platform", ["win32"] if sys.platform == "win32" else ["linux", "darwin"])
@pytest.mark.parametrize(
    "folder", ["""lab's "100%" $(study) `x` \\ & co""", "Prüfung"], ids=["signs", "umlaut"]
)
def test_a_shortcut_passes_on_any_folders_name_as_it_is(platform, folder, tmp_path):
    if platform == "win32":
        folder = folder.replace('"', "")  # no name there can hold one
    _, text = shortcut_text(
        platform, "x", [sys.executable, "-c", "import sys, json; print(json.dumps(sys.argv))", folder]
    )
    command = ["sh", "-c", text]
    if platform == "win32":
        replace_file(tmp_path / "x.cmd", text)
        command = ["cmd", "/c", tmp_path / "x.cmd"]
    if (
        platform == "linux"
    ):  # as the Desktop Entry Specification has it: the string's escapes, then the quotes
        entry = configparser.ConfigParser()
        entry.read_string(text)
        line = entry["Desktop Entry"]["Exec"].replace("\\\\", "\\")
        command = [*shlex.split(line.partition('"')[0]), re.sub(r"\\(.)", r"\1", line.partition('"')[2][:-1])]
    assert json.loads(subprocess.check_output(command).splitlines()[0])[1:] == [folder]


def test_the_shortcut_is_put_on_the_desktop(tmp_path, monkeypatch):
    study_of(tmp_path, STUDY)
    monkeypatch.setattr("sociolab.web.console.shortcut.user_desktop_path", lambda: tmp_path / "desk")
    console_command(tmp_path, shortcut=True)
    (shortcut,) = (tmp_path / "desk").glob("Test console.*")
    assert os.access(shortcut, os.X_OK) and str(tmp_path / "study.toml") in shortcut.read_text("utf-8")

"""The rehearsals in docs/scan-day.md and docs/surgery.md: their own commands, in real windows, hurried."""

import re
import shlex
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import copy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, SOCIOLAB, sociolab, virtual_screen
from window import running

from sociolab.protocols.log import bids, read_log
from sociolab.protocols.tables import read_trials

DOCS = ROOT / "docs"
TR = 0.2
BUDGET = 12  # seconds
PULSES = 12  # of the sync pattern: enough to align, with a few to spare
SMALL = "display.size = [266, 200]\n"
BRISK = "highlight = 0.05\nfeedback = 0.05\nmissed = 0.05\ninterval = 0.05\n"
SCAN_FILES = {
    "emulated-scanner": f"{SMALL}scanner.tr = {TR}",
    "rehearsal.toml": f"""
        [timing.behavioural]
        {BRISK}cue = 0.05
        delay = 0.05
        choice = "self-paced"
        [timing.fmri]
        {BRISK}cue = 0.05
        lead_in = 0.2
        lead_out = 0.2
        choice = 0.55
        delay = {{ mean = 0.1, min = 0.05, max = 0.2 }}
    """,
}
SURGERY_FILES = {
    "emulated-or": f"{SMALL}access.refractory = 0.0",
    "ultimatum": f"""
        offers = [5, 1, 3, 7, 9]
        rating_gaps = [2, 3]
        practice_offers = [6]
        [timing.behavioural]
        {BRISK}avatar = 0.05
        pause = 0.05
    """,
}
# What a busy computer can add to any verdict.
STRAIN = re.compile(
    "over a frame late|were missed|measured TR|too soon|expected volumes|came alone|have gaps"
    "|answered in|out of step"
)


class Walkthrough:
    """Gives the commands of a page's rehearsal in turn. `changes` are laid over its protocol and rig."""

    def __init__(self, page, folder, screen, changes):
        text = (DOCS / page).read_text(encoding="utf-8").partition("\n## Rehearsal\n")[2]
        self.commands = [shlex.split(line)[1:] for line in re.findall(r"^sociolab .*", text, re.MULTILINE)]
        self.folder, self.data, self._screen, self._swaps = folder, folder / "data", screen, {}
        (folder / "hurried").mkdir(parents=True)
        for protocol in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
            (folder / "rehearsal.toml").write_text(protocol)
        for name, change in changes.items():
            parent = f"../{name}" if name.endswith(".toml") else name
            self._swaps[name] = folder / "hurried" / f"{Path(name).stem}.toml"
            self._swaps[name].write_text(f'extends = "{parent}"\n{change}')

    def do(self, verb, *more):
        return sociolab(*self._next(verb), *more, cwd=self.folder, env=self._screen).stdout

    @contextmanager
    def run(self, *more):
        with running([SOCIOLAB, *self._next("run"), *more], self.data, self._screen) as task:
            yield task

    def logs(self):
        return [read_log(path) for path in bids.log_paths(self.data)]

    def _next(self, verb):
        command = self.commands.pop(0)
        assert command[0] == verb
        return [self._swaps.get(word, word) for word in command]


def press(task, key):
    subprocess.run(["xdotool", "key", key], env=task.environment, check=True)


def answer(task, key):
    time.sleep(0.12)  # a quicker answer would be spoiled
    press(task, key)


def play(task, until):
    """Answer each screen, up to the first that `until` picks."""
    while not until(phase := task.wait_for("phase")):
        if phase["name"] == "choice":
            answer(task, ("Left", "Right")[phase["trial"] % 2])
        elif phase["name"] in ("instructions", "ready", "rating", "rest"):
            press(task, "Return")
    return phase


def play_to_end(task):
    play(task, lambda phase: phase["name"] == "end")
    press(task, "space")
    return task.finish()


def next_choice(task):
    return play(task, lambda phase: phase["name"] == "choice" and phase["block"] > 0)


def pull_cable(task, key, device, seconds):
    task = copy(task)  # with a place of its own in the log
    task.wait_for("zero")
    press(task, key)
    task.wait_for("lost", device=device)
    time.sleep(seconds)
    press(task, key)
    task.wait_for("restored", device=device)


def answering_devices(logs):
    return {press["device"] for log in logs for press in log.of("press") if press["code"] != "space"}


def reasons_to_repeat(said):
    reasons = re.findall(r"^  ! (.*)", said, re.MULTILINE)
    assert f"Verdict: {'repeat' if reasons else 'usable'}" in said
    return [reason for reason in reasons if not STRAIN.search(reason)]


def scan(steps):
    assert "All checks passed." in steps.do("check")
    with steps.run() as task:
        said = play_to_end(task)
    assert "The instructions and practice are done." in said
    assert "Next: run 1 of 3" in said

    with steps.run() as task:
        pull_cable(task, "F10", "ttl", 0)
        said = play_to_end(task)
    assert "ttl dropped out 1 time(s), and came back." in said
    assert not reasons_to_repeat(said)

    with steps.run() as task:
        pull_cable(task, "F9", "box", 3 * TR)
        said = play_to_end(task)
    assert "Verdict: repeat" in said
    assert "! Pulses came for" in said
    assert "give the same command with --run 2" in said

    for announcement in ("run 2 of 3, take 2", "run 3 of 3"):
        with steps.run() as task:
            said = play_to_end(task)
        assert announcement in said
        assert not reasons_to_repeat(said)

    practice, *runs = steps.logs()
    assert not practice.times("pulse")
    assert [(log.header["run"], len(log.trials)) for log in runs] == [(1, 4), (2, 4), (2, 4), (3, 4)]
    assert all(log.zero == log.times("pulse")[0] for log in runs)
    assert answering_devices(runs) == {"box"}

    events = bids.events_path(steps.data, runs[-1].header)
    before = pd.read_csv(events, sep="\t").query("trial_type == 'choice'").onset.to_numpy()
    assert "The zero was corrected" in steps.do("events")
    after = pd.read_csv(events, sep="\t").query("trial_type == 'choice'").onset.to_numpy()
    pulses = runs[-1].times("pulse")
    assert before[-1] - after[-1] == pytest.approx(pulses[2] - pulses[0], abs=1e-3)

    kept = [row["choice"] for log in (runs[0], runs[2], runs[3]) for row in log.trials.values()]
    assert f"Fitted {sum(choice is not None for choice in kept)} choices of 1 " in steps.do("fit")


def surgery(steps):
    assert "All checks passed." in steps.do("check")
    with steps.run() as task:
        cut = next_choice(task)
        press(task, "p")
        task.wait_for("phase", name="paused")
        press(task, "F1")
        task.wait_for("note", label="stimulation on")
        press(task, "p")
        again = next_choice(task)
        assert (again["block"], again["trial"]) == (cut["block"], cut["trial"])

        press(task, "F9")
        task.wait_for("lost", device="pad")
        press(task, "F10")
        task.wait_for("lost", device="sync")
        press(task, "Left")
        for _ in range(2):
            task.wait_for("sync")
        press(task, "F10")
        task.wait_for("restored", device="sync")
        press(task, "F9")
        plugged_in = task.wait_for("restored", device="pad")["time"]
        press(task, "Right")
        assert task.wait_for("response", role="right")["time"] > plugged_in

        next_choice(task)
        answer(task, "Left")
        next_choice(task)
        for _ in range(PULSES):
            task.wait_for("sync")
        task.process.kill()

    with steps.run("--minutes", BUDGET / 60) as task:
        over = task.wait_for("start")["time"] + BUDGET
        next_choice(task)
        for _ in range(PULSES):
            task.wait_for("sync")
        while task.wait_for("sync")["time"] < over:
            pass
        press(task, "Left")
        said = play_to_end(task)
    assert "Stopped as asked, after 3 of 10 trials." in said

    logs = killed, resumed = steps.logs()
    assert [log.status for log in logs] == ["killed", "stopped"]
    assert answering_devices(logs) == {"pad"}
    assert killed.trials and resumed.trials and not killed.trials.keys() & resumed.trials.keys()
    assert len(read_trials(steps.data).trials) == len(killed.trials) + len(resumed.trials)

    # The events are aligned by the sync line, and judged by the amplifier's other line.
    markers = pd.read_csv(steps.data / "sourcedata/emulated/sub-02/ttl.tsv").time.to_numpy()
    for number in (1, 2):
        steps.do("align", "--tolerance", 8)  # on a busy computer the amplifier itself wakes late
        events = pd.read_csv(steps.folder / f"aligned-{number}/events.tsv", sep="\t")
        errors = np.abs(events.onset.to_numpy()[:, None] - markers).min(axis=1)
        assert np.median(errors) < 0.008, "each event is on its own marker, to half a frame"
    assert (pd.read_csv(steps.folder / "aligned-1/pulses.tsv", sep="\t").status == "missing").any()
    first = (steps.folder / "aligned-1/events.tsv").read_text()
    assert "stimulation on" in first
    assert "interrupted_choice" in first

    assert f"Fitted {len(killed.trials) + len(resumed.trials)} choices of 1 " in steps.do("fit")


def test_a_whole_scan_and_a_whole_surgery(tmp_path, screen):
    """Side by side, since each spends most of its time waiting."""
    with virtual_screen() as other_screen, ThreadPoolExecutor() as pool:
        rooms = {
            scan: Walkthrough("scan-day.md", tmp_path / "scan", screen, SCAN_FILES),
            surgery: Walkthrough("surgery.md", tmp_path / "surgery", other_screen, SURGERY_FILES),
        }
        for rehearsal in [pool.submit(rehearse, steps) for rehearse, steps in rooms.items()]:
            rehearsal.result()
    for steps in rooms.values():
        assert not steps.commands
        assert (steps.folder / "fit/report.html").is_file()

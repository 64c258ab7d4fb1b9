"""`sociolab study run` in a real window, with a real mouse and keyboard."""

import subprocess
import time

from studies import CONSENT, play_on, study_of
from support import SOCIOLAB

from sociolab.protocols.log import bids, read_log
from sociolab.tasks.study.enrolment import enrol
from sociolab.tasks.study.progress import Progress

STUDY = f"""
visits.1 = ["consent", "about"]
{CONSENT}
[steps.about]
kind = "questionnaire"
questions = [
    {{ name = "mood", text = "Mood?", min = 0, max = 10, anchors = ["Low", "High"] }},
    {{ name = "job", text = "Job?", type = "text" }},
    {{ name = "age", text = "Age?", type = "number" }},
]
"""


def test_steps_share_a_window_and_a_killed_questionnaire_goes_on(tmp_path, screen):
    study = study_of(tmp_path, STUDY, rehearsal=False)
    enrol(study, "1", {})

    def xdotool(*arguments):
        return subprocess.check_output(["xdotool", *map(str, arguments)], env=screen)

    def wait_for(phase, launches):
        deadline = time.monotonic() + 120
        while (
            sum(f'"name":"{phase}","planned"'.encode() in p.read_bytes() for p in bids.log_paths(study.root))
            < launches
        ):
            assert time.monotonic() < deadline and run.poll() is None, phase
            time.sleep(0.05)

    def click(x, y):
        xdotool("mousemove", round(400 + 600 * x), round(300 - 600 * y), "click", 1, "sleep", 0.5)

    with subprocess.Popen([SOCIOLAB, "study", "run", tmp_path, "1"], env=screen) as run:
        try:
            wait_for("consent_1", 1)
            window = xdotool("search", "--name", "sociolab")
            click(-0.2, -0.06)
            click(0, -0.345)
            wait_for("mood", 1)
            assert xdotool("search", "--name", "sociolab") == window
            click(0.3, -0.08)
            xdotool("key", "--delay", 400, "Right", "space")
            wait_for("job", 1)
            xdotool("type", "--delay", 5, "Proof of jazz!!")
            xdotool("key", "BackSpace", "Return")
            wait_for("age", 1)
        finally:
            run.kill()
    with subprocess.Popen([SOCIOLAB, "study", "run", tmp_path, "1"], env=screen) as run:
        try:
            wait_for("age", 2)
            xdotool("type", "42\r")
            assert run.wait(120) == 0
        finally:
            run.kill()
    assert Progress.of(study, "1").standing == "finished"
    row = (study.root / "phenotype" / "about.tsv").read_text().splitlines()[1]
    assert row.split("\t")[:4] == ["sub-1", "9", "Proof of jazz!", "42"]
    assert not [
        event for path in bids.log_paths(study.root) for event in read_log(path).of("pause", "unknown")
    ]


def test_a_rehearsal_that_a_person_began_goes_on_with_a_model(tmp_path, screen):
    steps = """visits.1 = ["practice", "scan"]
    steps.practice = { kind = "task", protocol = "short.toml", runs = [0] }
    steps.scan = { kind = "task", protocol = "short.toml", rig = "emulated-scanner" }"""
    short = 'extends = "prosocial"\nblocks_per_recipient = 1\ntrials_per_block = 4\npractice_trials = 0'
    (tmp_path / "short.toml").write_text(short)
    study = study_of(tmp_path, steps)
    enrol(study, "1", {})
    with subprocess.Popen([SOCIOLAB, "study", "run", tmp_path, "1", "--rehearsal"], env=screen) as run:
        try:
            deadline = time.monotonic() + 120
            while run.poll() is None and time.monotonic() < deadline:
                subprocess.run(["xdotool", "key", "space", "sleep", "0.3"], env=screen, check=True)
        finally:
            run.kill()
    person = Progress.of(study, "1")
    assert person.standing == "next: Scan, run 1"
    assert play_on(person).standing == "finished"

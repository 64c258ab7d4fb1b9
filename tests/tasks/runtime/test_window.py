"""The real command, in a PsychoPy window under Xvfb, with real key events and a real serial line."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps
from support import ROOT, SOCIOLAB, WITHOUT_A_SCREEN, sociolab
from window import running, serial_scanner

from sociolab.protocols.log import bids, read_log
from sociolab.protocols.tables import read_trials

SCRIPT = ROOT / "tasks" / "prosocial.py"
BRISK = "cue = 0.1\nhighlight = 0.05\nfeedback = 0.1\nmissed = 0.1\n"
SHORT = f"""
extends = "prosocial"
blocks_per_recipient = 1
trials_per_block = 2
practice_trials = 1
text.instructions = ["One page."]
[timing.behavioural]
{BRISK}choice = "self-paced"
interval = 0.1
[timing.fmri]
{BRISK}runs = 1
lead_in = 0.5
lead_out = 0.3
choice = 0.4
delay = {{ mean = 0.1, min = 0.05, max = 0.2 }}
interval = {{ mean = 0.2, min = 0.1, max = 0.4 }}
"""


@pytest.fixture
def short(tmp_path):
    (tmp_path / "short.toml").write_text(SHORT)
    return tmp_path / "short.toml"


def test_a_person_plays_the_standalone_script_is_killed_resumes_and_escapes(tmp_path, screen, short):
    root, command = tmp_path / "data", [sys.executable, SCRIPT, "--protocol", short, "--subject", "07"]
    with running(command, root, screen) as task:
        for name, key in [("instructions", "space")] * 2 + [("choice", "Left"), ("ready", "space")]:
            task.wait_for("phase", name=name)
            task.key(key)
        for key in ("Left", "Right", "Left"):
            task.wait_for("phase", name="choice")
            task.key(key)
        task.wait_for("phase", name="choice")
        task.process.kill()
    assert len(read_trials(root).trials) == 3

    with running([*command, "--resume"], root, screen) as task:
        task.wait_for("phase", name="ready")
        task.process.send_signal(signal.SIGINT)  # a stray Ctrl-C ends nothing
        task.wait_for("escape")
        time.sleep(3.1)
        task.key("space")
        task.wait_for("phase", name="choice", block=2, trial=2)
        task.key("Right")
        task.wait_for("phase", name="choice")
        task.key("Escape", "Escape")
        output = task.finish(status=1)
    assert "Rebuilt" in output
    assert "The operator ended the run after 4 of 6 trials" in output
    trials = read_trials(root).trials
    assert list(trials.choice == trials.left) == [True, False, True, False]


def test_a_scan_starts_on_a_pulse_from_another_process_and_keeps_its_plan(tmp_path, screen, short):
    root = tmp_path / "data"
    with serial_scanner(tr=0.5) as (port, start_scanner):
        (tmp_path / "rig.toml").write_text(
            f'[scanner]\ndevice = "serial"\nport = "{port}"\nbaud = 57600\n'
            'trigger = "5"\ntr = 0.5\nleading_pulses = 2'
        )
        command = [SOCIOLAB, "run", short, "--subject", "1", "--rig", tmp_path / "rig.toml", "--autopilot"]
        with running(command, root, screen) as task:
            task.wait_for("phase", name="scanner_wait")
            first_pulse = start_scanner()
            output = task.finish()
    log = read_log(bids.log_paths(root)[0])
    assert log.zero == log.times("pulse")[2] >= first_pulse + 1.0
    assert "6.2 s: 13 volumes" in output
    events = pd.read_csv(bids.events_path(root, log.header), sep="\t")
    assert (events.trial_type == "choice").sum() == 6
    assert events.planned_onset.iloc[-1] == pytest.approx(5.9)
    assert (events.onset > events.planned_onset - 1 / 60).all()


DRAW = """
import sys
from PIL import ImageGrab
from sociolab.stimuli.images import symbols
from sociolab.stimuli.paradigms.prosocial import ProsocialScreens
from sociolab.stimuli.render import Renderer
from sociolab.stimuli.screen import PictureSet
from sociolab.stimuli.window import WindowDisplay
shown = ProsocialScreens("other", "Alex", PictureSet(lambda: symbols(2, 0))).choice([0, 1], chosen=0)
Renderer(600).compose(shown, 800).save("expected.png")
with WindowDisplay(mirror="horizontal", photodiode=("top-left", 0.1)) as display:
    display.show(shown)
    for _ in range(3):
        display.flip(patch_lit=True)
    ImageGrab.grab().save("seen.png")
    print(display.vsync, round(display.refresh_rate))
"""


def test_the_window_shows_the_composed_screen_mirrored_with_its_patch(tmp_path, screen):
    output = subprocess.check_output([sys.executable, "-c", DRAW], cwd=tmp_path, env=screen, text=True)
    assert output.split()[-2:] == ["False", "60"]
    expected = np.array(ImageOps.mirror(Image.open(tmp_path / "expected.png")), int)
    expected[:60, :60] = 255
    assert np.abs(np.array(Image.open(tmp_path / "seen.png"), int) - expected).max() <= 3


@pytest.mark.parametrize(
    ("rig", "protocol", "message"),
    [
        (
            '[scanner]\ndevice = "serial"\nport = "/dev/ttyNONE"\nbaud = 9600\ntrigger = "5"\ntr = 1',
            "",
            "scanner.port",
        ),
        ("", 'text.thanks = "谢谢"', "lacks 谢: set `font`"),
        ("", 'images = "."', "20"),
        pytest.param("", "", "there is no screen", marks=WITHOUT_A_SCREEN),
    ],
)
def test_faults_are_found_before_any_window_or_file(tmp_path, rig, protocol, message):
    (tmp_path / "rig.toml").write_text(rig or 'extends = "laptop"')
    (tmp_path / "lab.toml").write_text(f'extends = "prosocial"\n{protocol}', "utf-8")
    blind = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    options = {"env": {**blind, "PYTHONIOENCODING": "utf-8"}, "encoding": "utf-8", "check": False}
    done = sociolab("run", "lab.toml", "--subject", "1", "--rig", "rig.toml", cwd=tmp_path, **options)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert message in done.stderr
    assert not (tmp_path / "data").exists()

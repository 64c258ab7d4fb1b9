"""From the instructions to the final screen, in a PsychoPy window under Xvfb."""

import pytest
from window import brisk, recorded, running, script_command, serial_scanner

from sociolab.protocols.log import bids, read_log
from sociolab.protocols.tables import read_trials

SHORT = """
blocks = 1
trials_per_block = 4
practice_trials = 0
text.instructions = []
text.questions = [{ statement = "Hidden outcomes count.", answer = true, explanation = "They do." }]
""" + brisk("highlight feedback missed delay interval", 0.08, 'choice = "self-paced"', choice=0.38)


def command_for(tmp_path, parent):
    return script_command("self_other", tmp_path, f'extends = "{parent}"{SHORT}')


def test_a_person_plays_four_options_on_a_keyboard(tmp_path, screen):
    opening = {
        "instructions": "space",
        "question": "Right",
        "answer": "space",
        "reminder": "space",
        "ready": "space",
    }
    with running(command_for(tmp_path, "self-other-4"), tmp_path / "data", screen) as task:
        task.answer([*opening.items(), *(("choice", key) for key in "3d4f"), ("end", "space")])
        assert "Earnings" in task.finish()
    trials = read_trials(tmp_path / "data").trials
    assert [row.offered.split().index(row.choice) for row in trials.itertuples()] == [2, 0, 3, 1]
    assert read_log(bids.log_paths(tmp_path / "data")[0]).memory == {"comprehension": [False]}


def test_the_autopilot_plays_two_options_in_a_scanner(tmp_path, screen):
    root, rig = tmp_path / "data", tmp_path / "rig.toml"
    with serial_scanner(tr=0.5) as (port, start_scanner):
        rig.write_text(
            f'[scanner]\ndevice = "serial"\nport = "{port}"\nbaud = 57600\ntrigger = "5"\ntr = 0.5'
        )
        with running(
            [*command_for(tmp_path, "self-other-2"), "--rig", rig, "--autopilot"], root, screen
        ) as task:
            task.wait_for("phase", name="scanner_wait")
            start_scanner()
            task.wait_for("phase", name="end")
            task.finish()
    _, events = recorded(root)
    assert list(events.planned_onset[events.trial_type == "choice"]) == pytest.approx([0.3, 1.0, 1.7, 2.4])

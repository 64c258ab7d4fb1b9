"""The standalone script in a PsychoPy window, from the instructions to the last screen."""

import pytest
from window import brisk, running, scan_on_autopilot, script_command

from sociolab.protocols.tables import read_trials

SHORT = """
extends = "ultimatum"
offers = [5, 8]
rating_gaps = [2]
practice_offers = []
final_screen = 0.2
""" + brisk("avatar highlight feedback missed interval pause", 0.1, choice=0.6, rating=0.8)


def test_a_person_plays_with_three_keys(tmp_path, screen):
    command = script_command("ultimatum", tmp_path, SHORT)
    block = [("choice", "Left"), ("choice", "Right"), ("rating", "Left Left space")]
    steps = [*[("instructions", "space")] * 5, ("ready", "space"), *block, ("rest", "space"), *block]
    with running(command, tmp_path / "data", screen) as task:
        task.answer(steps)
        task.wait_for("phase", name="end")
        task.finish()
    trials = read_trials(tmp_path / "data").trials
    assert trials["accept"].tolist() == [1, 0, 1, 0]
    assert trials["mood"].dropna().tolist() == [40, 40]


def test_the_autopilot_plays_a_scan(tmp_path, screen):
    command = script_command("ultimatum", tmp_path, SHORT)
    _, events = scan_on_autopilot(command, tmp_path, screen, "instructions", "end")
    assert events["trial_type"].value_counts()[["avatar", "choice", "rating"]].tolist() == [4, 4, 2]
    assert events["planned_onset"].iloc[-1] == pytest.approx(0.3 + 4 * 1.0 + 2 * 0.9)

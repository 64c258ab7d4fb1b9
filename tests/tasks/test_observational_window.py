"""The standalone script in a PsychoPy window, from the ranking of foods to the prize."""

import pytest
from window import brisk, running, scan_on_autopilot, script_command

from sociolab.protocols.tables import read_trials

PHASES = "cue watch feedback highlight missed interval food_chosen food_watch food_feedback draw"
SHORT = """
extends = "observational"
foods = ["apple", "banana", "cheese", "cookie", "grapes"]
learning_rounds = 1
recall_attempts = 1
observed_trials = 2
own_trials = 1
practice_trials = 0
final_screen = 0.2
text.ranking_instructions = ["Choose."]
text.instructions = ["Watch."]
""" + brisk(PHASES, 0.05, 'choice = "self-paced"', choice=0.6)


def test_a_person_plays_every_part_with_three_keys(tmp_path, screen):
    command = script_command("observational", tmp_path, SHORT)
    recall = [("recall", "Right space"), *[("recall", "space")] * 3, ("recall_check", "space")]
    agent = [("meet", "space"), *recall, ("true_order", "space"), ("similarity", "Right space")]
    agent.append(("overview", "space"))
    ranking = [("instructions", "space"), *[("food_choice", "Left")] * 10, ("instructions", "space")]
    steps = [*ranking, *agent, ("ready", "space"), ("choice", "Right"), *agent, ("choice", "Right")]
    with running(command, tmp_path / "data", screen) as task:
        task.answer(steps)
        task.wait_for("phase", name="draw")
        task.finish()
    own = read_trials(tmp_path / "data").trials.query("actor == 'self'")
    assert own["choice"].tolist() == own["right"].tolist() and own["similarity"].tolist() == [5, 5]
    assert set(own["recalled_ranking"]) == {"banana > apple > cheese > cookie > grapes"}


def test_the_autopilot_plays_a_scan(tmp_path, screen):
    command = script_command("observational", tmp_path, SHORT)
    log, events = scan_on_autopilot(command, tmp_path, screen, "draw")
    assert events["trial_type"].value_counts()[["cue", "watch", "choice"]].tolist() == [6, 4, 2]
    assert events["planned_onset"].iloc[-1] == pytest.approx(0.3 + 4 * 0.2 + 2 * 0.75)
    assert log.status == "complete" and "prize" in log.earnings

"""Choice ratios, the social-information index and the report."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import jensenshannon
from scipy.stats import spearmanr
from virtual import protocol_with

from sociolab.analysis import choice_ratios, fit, simulate, social_information
from sociolab.analysis.fitting.report import fit_report
from sociolab.protocols.errors import InputError

PAIRS = [("agent_best", "agent_mid"), ("agent_best", "agent_worst"), ("agent_mid", "agent_worst")]
LEARNED = (8, 9, 7)
SHORT = protocol_with("observational", observed_trials=30, own_trials=15)


def block(person, agent, own, watched=LEARNED):
    """Of ten trials with each pair, the agent's better machine is chosen so many times."""
    rows = [
        (actor, *pair, pair[trial >= wins])
        for actor, counts in (("agent", watched), ("self", own))
        for pair, wins in zip(PAIRS, counts, strict=True)
        for trial in range(10)
    ]
    table = pd.DataFrame(rows, columns=["actor", "left", "right", "choice"])
    return table.assign(participant_id=person, block=1, trial=table.index + 1, agent=agent)


def report_of(trials, models, path):
    fit_report(fit(trials, SHORT, models, progress=False, method="ml")).write(path / "report.html")
    return (path / "report.html").read_text("utf-8")


def test_ratios_rank_the_machines_by_the_taste_of_whoever_chose():
    trials = block("1", "dissimilar", (0, 4, 6))
    trials.loc[59, "choice"] = None
    ratios = choice_ratios(trials, "observational")
    assert ratios["machine"].tolist() == ["best", "mid", "worst"] * 2
    assert ratios["ratio"].tolist() == pytest.approx([17 / 20, 9 / 20, 4 / 20, 9 / 19, 16 / 19, 4 / 20])
    late = choice_ratios(trials, "observational", after_trial=50)
    assert late[["machine", "chosen", "offered"]].to_numpy().tolist() == [["best", 3, 9], ["mid", 6, 9]]
    foreign = trials.replace({"agent_best": "z", "agent_mid": "a", "agent_worst": "k"})
    assert choice_ratios(foreign, "observational").equals(ratios)


def test_the_index_is_one_for_the_agents_success_and_zero_for_copying_the_dissimilar_one():
    people = {
        "alike": ("similar", LEARNED),
        "copies": ("dissimilar", LEARNED),
        "inverts": ("dissimilar", (3, 1, 2)),
        "never errs": ("similar", (10, 10, 10)),
        "prefers mid": ("similar", (1, 6, 9)),
    }
    trials = pd.concat(
        [block(name, *how) for name, how in people.items()] + [block("x", "similar", LEARNED)[:40]]
    )
    found = social_information(trials, "observational").set_index("participant_id")
    assert found["si_index"][["alike", "copies", "inverts"]].tolist() == pytest.approx([1, 0, 1])
    agents = np.array([17, 9, 4])
    for name, own in (("never errs", [20, 10, 0]), ("prefers mid", [7, 18, 5])):
        index = 1 - (jensenshannon(own, agents) / jensenshannon(agents[::-1], agents)) ** 2
        assert found.loc[name].tolist()[1:] == pytest.approx([index, spearmanr(own, agents).statistic])
    assert found.loc["x", ["si_index", "rank_correlation"]].isna().all()


def test_other_paradigms_and_other_numbers_of_machines_are_refused_and_still_reported(tmp_path):
    with pytest.raises(InputError, match="this is prosocial"):
        choice_ratios(simulate("prosocial", subjects=1).trials, "prosocial")
    two = (
        block("1", "similar", LEARNED)
        .query("right == 'agent_mid'")
        .replace({"agent_best": "a", "agent_mid": "b"})
    )
    with pytest.raises(InputError, match="1, block 1: choice ratios need 3 machines"):
        social_information(two, "observational")
    assert "There are no choice ratios" in report_of(two, "imitation", tmp_path)


def test_the_report_has_the_papers_figures_and_names_who_misread_an_agent(tmp_path):
    trials = simulate(SHORT, subjects=3).trials
    trials["similarity"] = trials["agent"].map({"similar": 6, "dissimilar": 2})
    trials.loc[trials["participant_id"] == "sub-002", "similarity"] = 6
    trials["recall"] = np.where(trials.index < 45, 0.9, 1)
    report = report_of(trials, ["inverse-rl", "imitation"], tmp_path)
    assert all(name in report for name in ("Choice ratios,", "Learning curves", "The middle", "Person by"))
    assert "how similar the agent is: sub-002 (agent dissimilar)." in report
    assert f"ranking: sub-001 (agent {trials['agent'][0]})." in report

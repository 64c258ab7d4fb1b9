"""The parts of the papers that need two tasks, a diagram or the paper's own parameters."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from support import ROOT

from sociolab.analysis import fit, simulate, stats
from sociolab.analysis.fitting.selection import select
from sociolab.protocols.errors import InputError

MODELS = ["1q-4a1b", "2q-1a2b"]


def sample(protocol, prefix, hard_is_2q):
    """Eight people of each family. They rate the task as harder if they keep two values, or at random."""
    parameters = {"1q-4a1b": {"beta": 8}, "2q-1a2b": {"alpha": 0.4, "beta_self": 10, "beta_other": 6}}
    parts = [
        simulate(protocol, model=name, subjects=8, parameters=parameters[name]).trials for name in MODELS
    ]
    trials = pd.concat(
        own.assign(participant_id=f"{prefix}{at}" + own["participant_id"]) for at, own in enumerate(parts)
    )
    ratings = np.tile([1, 2, 3, 2], 4) + hard_is_2q * np.repeat([0, 4], 8)
    people = pd.DataFrame({"participant_id": trials["participant_id"].unique(), "difficulty": ratings})
    return {
        "trials": trials,
        "protocol": protocol,
        "participants": people,
        "models": MODELS,
        "exclusions": False,
    }


def test_rhoadss_two_tasks_are_pooled_and_difficulty_is_tested(tmp_path):
    four, two = sample("self-other-4", "a", True), sample("self-other-2", "b", False)
    first = stats(**four, as_published=True, out=tmp_path / "four")
    both = stats(**two, pool_with=tmp_path / "four", out=tmp_path / "both")
    evidence = pd.concat(own.fit.evidence for own in (first, both)).pivot(
        index="participant_id", columns="model", values="log_evidence"
    )
    combined = both["combined_models"]
    assert combined["log_evidence"].tolist() == pytest.approx(evidence.sum().tolist(), rel=1e-5)
    assert combined["frequency"].tolist() == pytest.approx(select(evidence.to_numpy()).frequency, rel=1e-3)
    assert both["combined_families"]["frequency"].tolist() == pytest.approx([0.5, 0.5], abs=0.15)
    people = pd.concat([first["strategies"], both["strategies"]], ignore_index=True)
    expected = scipy.stats.chi2_contingency(
        pd.crosstab(people["task"], people["favourite"]), correction=False
    )
    assert both["between_tasks"]["p"].item() == pytest.approx(expected.pvalue)
    p = both["difficulty"].set_index("task")["p"]
    assert p["self-other-4"] < 0.01 < p["self-other-2"]
    assert {"families", "combined_families"} <= {path.stem for path in tmp_path.glob("both/figures/*")}
    for folder, message in ((tmp_path, "no folder that"), (tmp_path / "both", "also of self-other-2")):
        with pytest.raises(InputError, match=message):
            stats(**two, pool_with=folder)


def test_cutlers_diagram_shows_the_paths_of_the_table(tmp_path):
    random, older = np.random.default_rng(0), np.arange(40) % 2
    ids, trait = [f"sub-{n + 1:03}" for n in range(40)], random.normal(size=40) - 2 * older
    rates = {
        "alpha_self": 0.4,
        "alpha_other": 0.3 - trait / 30 + random.normal(0, 0.02, 40),
        "alpha_noone": 0.3,
    }
    given = pd.DataFrame({"participant_id": ids, **rates, "temperature": 0.2})
    people = pd.DataFrame({"participant_id": ids, "group": np.where(older, "older", "young"), "srp": trait})
    result = stats(
        simulate("prosocial", subjects=40).trials, participants=people, parameters=given, out=tmp_path
    )
    drawing, paths = (tmp_path / "figures/mediation_1.svg").read_text("utf-8"), result["mediation_paths"]
    paths = paths.set_index(["path", "term"])["estimate"]
    assert f"total {paths['total'].item():.2f}***" in drawing
    assert f">{paths['direct', 'trait']:.2f}***" in drawing
    assert f"older {paths['within_older'].item():.2f}***" in drawing


def test_collettes_own_parameters_fit_as_ours_do():
    trials = simulate("observational", model="imitation", subjects=6, parameters={"beta": 12}).trials
    result = stats(trials, models="imitation", as_published=True)
    theirs = result["parameters"].pivot_table("estimate", ["model", "participant_id", "agent"], "parameter")
    assert theirs["beta"].between(2, 22).all()
    inverts = theirs.loc["imitation", "theta"].groupby("agent").median() > 0.5
    assert inverts.to_dict() == {"dissimilar": True, "similar": False}
    ours = fit(trials, models="imitation", method="ml", progress=False).evidence
    published = result.fit.evidence.query("model == 'imitation'")
    assert published["log_likelihood"].tolist() == pytest.approx(ours["log_likelihood"].tolist(), abs=0.05)
    from_file = fit(trials[:300], models=ROOT / "examples/models/collette.py", method="ml", progress=False)
    assert "theta" in set(from_file.parameters["parameter"])

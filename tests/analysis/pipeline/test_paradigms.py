"""Each paper's analyses of simulated people, against the truth and against plain calculations."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import statsmodels.formula.api as smf
from support import sociolab

from sociolab.analysis import simulate, stats
from sociolab.protocols.errors import InputError
from sociolab.protocols.paradigms.observational import MACHINES


@pytest.fixture(scope="module")
def rhoads(self_other):
    trials, people = self_other
    spoiler = trials.query("participant_id == 'sub-001'").assign(
        participant_id="sub-099", choice="mutually_costly"
    )
    models = ["2q-1a1b", "1q-1a1b-1s"]
    return stats(
        pd.concat([trials, spoiler]),
        "self-other-4",
        people,
        covariates="sex",
        models=models,
        as_published=True,
    )


def test_rhoads_finds_the_planted_effects(rhoads):
    model = rhoads["learning_rate_model"].query("covariate == 'none'").set_index(["moderator", "term"])
    for effect in (
        ("none", "target[T.self]"),
        ("group", "target[T.self]:group[T.patient]"),
        ("meanness", "target[T.self]:trait"),
    ):
        assert model.loc[effect, "statistic"] > 2
    contrasts = rhoads["population_contrasts"].set_index("term")
    assert contrasts.loc["self - other", "lower"] < 1.5 < contrasts.loc["self - other", "upper"]
    assert contrasts.loc["pos - neg", "p"] > 0.05
    assert rhoads["families"].set_index("family")["pxp"].idxmax() == "1Q"
    assert set(rhoads["sensitivity_models"]["model"]) == {"1q-4a1b", "1q-1a1b-1s"}
    assert rhoads.exclusions[["participant_id", "reason"]].to_numpy().tolist() == [
        ["sub-099", "chose the mutually costly option most often"]
    ]
    assert rhoads.left_out.empty and len(rhoads["measures"]) == 30


def test_rhoads_model_is_the_one_that_statsmodels_fits(rhoads):
    rates = rhoads["parameters"].query("parameter != 'beta'")
    rates = rates.assign(
        own=rates["parameter"].str.contains("self"), pos=rates["parameter"].str.contains("pos")
    )
    theirs = smf.mixedlm("np.log(estimate) ~ own * pos", rates, groups="participant_id").fit()
    ours = rhoads["learning_rate_model"].query("moderator == 'none' and covariate == 'none'")
    assert ours["estimate"].to_numpy() == pytest.approx(theirs.fe_params.to_numpy(), abs=1e-6)
    assert ours["se"].to_numpy() == pytest.approx(theirs.bse_fe.to_numpy(), rel=0.01)


def test_every_test_names_its_method_and_simulated_data_are_marked(rhoads):
    for table in rhoads.tables.values():
        assert "simulated" in table
        assert "p" not in table or table["method"].notna().all()


def test_collette(tmp_path):
    trials = simulate("observational", subjects=8, parameters={"beta": 6}).trials
    result = stats(
        trials.assign(similarity=np.where(trials["agent"] == "similar", 4, 5)),
        models="imitation",
        out=tmp_path,
        as_published=True,
    )
    late = trials.query("actor == 'self' and trial > 50")
    best = late["agent"].map({"similar": MACHINES[0], "dissimilar": MACHINES[-1]})
    offered = (late["left"] == best) | (late["right"] == best)
    ratios = (
        (late["choice"] == best)[offered].groupby([late["participant_id"], late["agent"]]).mean().unstack()
    )
    test = result["choice_ratio_tests"].set_index("machine").loc["best"]
    assert (test["t"], test["p"]) == pytest.approx(
        tuple(scipy.stats.ttest_rel(ratios["similar"], ratios["dissimilar"]))
    )
    assert (result["agreement"]["r"] > 0.5).all()
    predicted = result["predicted_ratios"]
    assert (predicted["observed"] - predicted["inverse-rl"]).abs().max() < 0.05
    assert "Did not rate the similar agent as the more similar: sub-001" in result.summary()
    assert len(list(tmp_path.glob("figures/*.svg"))) == 5


@pytest.mark.parametrize(
    ("protocol", "models"),
    [("prosocial", "1a1b"), ("self-other-2", "1q-1a1b"), ("observational", "imitation"), ("ultimatum", None)],
)
def test_one_short_session_loses_only_what_it_cannot_support(protocol, models):
    trials = simulate(protocol, subjects=1).trials.query("trial <= 9")
    result = stats(trials, protocol, models=models, as_published=True)
    assert result["sample"]["n"].tolist() == [1] and len(result["measures"]) == 1
    assert result.left_out["reason"].str.contains("at least").any()
    assert {"Comparisons between groups", "Analyses of traits"} <= set(result.left_out["analysis"])


def test_a_rate_with_no_trials_behind_it_is_never_tested():
    trials = simulate("prosocial", subjects=2).trials
    some = stats(
        trials.query("recipient != 'noone' or participant_id == 'sub-002'"), models="3a1b", as_published=True
    )
    assert some.exclusions[["participant_id", "excluded_from"]].to_numpy().tolist() == [
        ["sub-001", "analyses of parameters"]
    ]
    none = stats(trials.query("recipient != 'noone'"), models="3a1b", as_published=True)
    assert (
        "nobody has trials for each recipient" in none.summary() and "parameters_summary" not in none.tables
    )


def test_a_misspelt_group_is_pointed_out():
    trials = simulate("ultimatum", subjects=3).trials.query("trial == 1")
    people = pd.DataFrame(
        {"participant_id": ["001", "002", "003"], "group": ["patient", "patinet", "patient"]}
    )
    assert "check its spelling: sub-002." in stats(trials, participants=people, as_published=True).summary()


def test_the_papers_rules_can_be_turned_off_and_the_users_cannot():
    trials = simulate("ultimatum", subjects=3).trials
    trials["response_time"] = np.where(trials["trial"] == 5, 20, 1 + trials["offer"] / 10)
    people = pd.DataFrame({"participant_id": ["001", "002", "003"], "exclude": ["no", "Fell asleep", None]})
    with_rules, without = (
        stats(trials, participants=people, exclusions=rules, as_published=True) for rules in (True, False)
    )
    assert with_rules.exclusions["reason"].value_counts()["the answer took over 14 s"] == 4
    assert not without.exclusions["reason"].str.contains("14 s").any()
    assert without.exclusions.loc[0, ["participant_id", "reason"]].tolist() == ["sub-002", "Fell asleep"]
    with pytest.raises(InputError, match="everyone is excluded"):
        stats(trials, participants=people.assign(exclude=1), as_published=True)


def test_the_command_keeps_text_as_text_and_overwrites_nothing(tmp_path):
    trials = simulate("ultimatum", subjects=8).trials
    trials.to_csv(tmp_path / "trials.tsv", sep="\t", index=False)
    people = {
        "participant_id": trials["participant_id"].unique(),
        "group": ["<b>a", "=b"] * 4,
        "../$x_{$": range(8),
    }
    pd.DataFrame(people).to_csv(tmp_path / "participants.tsv", sep="\t", index=False)
    out = tmp_path / "out"
    assert (
        "Left out: E-M1: mood: the trials have no mood"
        in sociolab("stats", tmp_path, "--as-published", "--out", out).stdout
    )
    report = (out / "report.html").read_text("utf-8")
    assert "&lt;b&gt;a" in report and "<b>" not in report
    assert report.count("data:image/png") == len(list(out.glob("figures/*.svg"))) == 2
    assert "singular" in report and "(simulated data)" in report
    assert "\n'=b\t4" in (out / "sample.tsv").read_text("utf-8")
    with pytest.raises(InputError, match="nothing is ever overwritten"):
        stats(tmp_path, out=out, as_published=True)

"""What `stats` gives by default."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import ROOT, sociolab

from sociolab.analysis import simulate, stats
from sociolab.analysis.statistics.regression import regress
from sociolab.protocols.errors import InputError

QUICK = {"ess": 100, "workers": 1}


@pytest.fixture(scope="module")
def result(self_other, tmp_path_factory):
    trials, people = self_other
    people = people.assign(meanness=people["meanness"].mask(people.index == 4))
    out = tmp_path_factory.mktemp("stats")
    return stats(
        trials, "self-other-4", people, covariates="sex", models="1q-2a1b-target", out=out, **QUICK
    ), out


def test_the_group_its_covariates_and_each_trait_are_inside_the_hierarchy(result):
    found, out = result
    effects = found["effects"].set_index(["parameter", "term"])
    assert set(effects.index.get_level_values("term")) == {"Intercept", "group[T.patient]", "sex[T.m]"}
    patient = effects.loc["alpha_other", "group[T.patient]"]
    assert patient.lower < -1 < patient.upper
    trait = found["trait_effects"].set_index("parameter").loc["alpha_other"]
    assert trait.lower < -0.8 < trait.upper < 0
    assert "has no value of meanness" in set(found.exclusions["reason"])
    assert found["population_contrasts"].set_index("term").loc["alpha_self - alpha_other", "lower"] > 0
    assert "The effect of meanness (per unit) on alpha_other is -0." in (out / "report.html").read_text(
        "utf-8"
    )


def test_no_test_is_made_on_estimates(result):
    found, _ = result
    assert {name for name, table in found.tables.items() if "p" in table} == {
        "behaviour_effects",
        "sample_categories",
    }


def test_behaviour_is_tested_as_statsmodels_does(result, self_other):
    table = result[0]["measures"].merge(self_other[1])
    theirs = smf.ols("outcome_other ~ group + sex", table).fit(cov_type="HC3", use_t=True)
    ours = result[0]["behaviour_effects"].query("measure == 'outcome_other'").set_index("term")
    assert ours[["estimate", "p"]].to_numpy() == pytest.approx(np.c_[theirs.params, theirs.pvalues][1:])


@pytest.mark.parametrize(("sessions", "studies"), [(1, 2000), (2, 200)])
def test_tests_of_behaviour_find_an_absent_effect_one_time_in_20(sessions, studies):
    random, people = np.random.default_rng(0), np.arange(30).repeat(sessions)
    matrix = np.c_[np.ones(len(people)), people < 10, np.arange(len(people)) % 2]
    noise = 1 + (people < 10) * (sessions == 1)
    p = [
        regress(noise * (random.normal(size=30)[people] + random.normal(size=len(people))), matrix, people)[
            "p"
        ][1:]
        for _ in range(studies)
    ]
    assert np.mean(np.array(p) < 0.05) == pytest.approx(0.05, abs=0.025)


@pytest.mark.parametrize(
    ("protocol", "model", "measure"),
    [
        ("prosocial", "1a1b", "accuracy_self - accuracy_other"),
        ("ultimatum", "fehr-schmidt", "accept_human - accept_computer"),
        ("observational", "rank-order", "chose_better_similar - chose_better_dissimilar"),
        (ROOT / "examples/reversal.toml", None, "outcome"),
    ],
)
def test_any_paradigm_takes_a_formula(protocol, model, measure):
    trials = simulate(protocol, model, subjects=8).trials
    trials = trials.assign(dose=pd.factorize(trials["participant_id"])[0] * 1.0).query("trial <= 60")
    found = stats(trials, protocol, effects="dose", models=model, **QUICK)
    assert "dose" in set(found["effects"]["term"])
    assert "dose" in set(found["behaviour_effects"].query("measure == @measure")["term"])


def test_options_that_do_not_go_together_are_refused(self_other):
    with pytest.raises(InputError, match="leave out --as-published"):
        stats(self_other[0], "self-other-4", effects="group", as_published=True)
    with pytest.raises(InputError, match="put the group, traits and covariates into it"):
        stats(self_other[0], "self-other-4", effects="group", covariates="sex")


def test_a_published_fit_that_does_not_converge_is_named_without_a_raw_warning(tmp_path):
    trials = simulate("ultimatum", "fehr-schmidt", 20, parameters={"beta": 300}).trials
    trials.to_csv(tmp_path / "trials.csv", index=False)
    options = ["--as-published", "--models", "fehr-schmidt", "--out", tmp_path / "out"]
    done = sociolab("stats", tmp_path / "trials.csv", *options)
    failed = pd.read_csv(tmp_path / "out/c_m1.tsv", sep="\t").query("not converged")["fit"].unique()
    assert len(failed) and all(f"C-M1: the fit `{name}` did not converge" in done.stdout for name in failed)
    assert not done.stderr

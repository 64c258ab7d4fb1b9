"""Printed values of Batten et al. (2024) and Cutler et al. (2021), from the authors' data."""

import pandas as pd
import pytest
from scipy import stats

from sociolab import analysis

CHOICE = "accept ~ value * condition + (value * condition | participant_id:session)"
RATES = ["alpha_self", "alpha_other", "alpha_noone"]


@pytest.fixture(scope="module")
def batten(reference_data):
    trials = pd.read_csv(reference_data / "batten" / "trials.tsv", sep="\t").query("response_time <= 14")
    sessions = trials.groupby(["participant_id", "session"])
    return trials.assign(
        value=sessions["offer"].transform(stats.zscore, ddof=1),
        slowness=sessions["response_time"].transform(stats.zscore, ddof=1),
        condition=(trials["partner"] == "human") - 0.5,
        choice=trials["accept"] - 0.5,
    )


@pytest.fixture(scope="module")
def cutler(reference_data):
    people = pd.read_csv(reference_data / "cutler" / "participants.tsv", sep="\t")
    people = people.merge(pd.read_csv(reference_data / "cutler" / "published_parameters.tsv", sep="\t"))
    people["group"] = pd.Categorical(people["group"], ["young", "older"])
    return people[(stats.zscore(people[RATES].to_numpy(), ddof=1) > 3).sum(axis=1) < 2]


def printed(fit, term):
    row = fit.coefficients.loc[term]
    return f"{row['estimate']:.2f} ± {row['upper'] - row['estimate']:.2f}"


def test_batten_choice_model_by_pseudo_likelihood(batten):
    fit = analysis.mixed_model(CHOICE, batten, "binomial", "rempl")
    values = [printed(fit, term) for term in ("value", "condition", "value:condition")]
    assert values == ["1.77 ± 1.43", "-3.60 ± 3.18", "1.70 ± 2.47"]
    assert (round(fit.aic), fit.coefficients["df"].iloc[0], fit.converged) == (3016, 454, True)
    assert "pseudo-likelihood" in fit.summary()


def test_batten_choice_model_by_laplace(batten, simulated):
    fit, reference = analysis.mixed_model(CHOICE, batten, "binomial"), simulated("lme4_CM1")
    assert (abs(fit.coefficients["estimate"].to_numpy() - reference["b"]) < 0.02 * reference["se"]).all()
    assert fit.log_likelihood == pytest.approx(reference["ll"][0], abs=0.01)
    assert fit.singular
    assert (fit.coefficients["p"] > 0.05).all()


def test_batten_response_time_model(batten):
    terms = "choice * value * condition"
    fit = analysis.mixed_model(
        f"slowness ~ {terms} + ({terms} | participant_id:session)", batten, method="rempl"
    )
    assert printed(fit, "choice") == "-0.37 ± 0.28"
    assert round(fit.coefficients.loc["choice", "statistic"], 2) == -2.56


def test_cutler_robust_model(cutler):
    rates = cutler.melt(["participant_id", "group"], RATES, "recipient", "rate")
    rates["recipient"] = pd.Categorical(rates["recipient"], RATES)
    fit = analysis.mixed_model("rate ~ group * recipient + (1 | participant_id)", rates, method="robust")
    assert list(fit.coefficients["statistic"].round(2))[1:] == [-3.73, -4.79, -4.57, 2.29, 1.15]


def test_cutler_rank_tests(cutler):
    young, older = (rows for _, rows in cutler.groupby("group", observed=True))
    between = [analysis.rank_sum_test(young[rate], older[rate]) for rate in RATES]
    assert [test.statistic for test in between] == [3512, 3042, 3241]
    assert (between[0].r, between[0].r_lower, between[0].r_upper) == pytest.approx(
        (0.22, 0.06, 0.36), abs=0.015
    )
    within = [analysis.signed_rank_test(rows["alpha_other"], rows["alpha_self"]) for rows in (young, older)]
    assert [(test.statistic, round(test.z, 2)) for test in within] == [(660, -4.04), (1150, -1.45)]
    factors = [
        analysis.rank_sum_bayes_factor(young["alpha_other"], older["alpha_other"], method="jasp"),
        analysis.signed_rank_bayes_factor(older["alpha_other"], older["alpha_self"]),
        analysis.signed_rank_bayes_factor(young["alpha_other"], young["alpha_noone"]),
    ]
    assert [factor.bf01 for factor in factors] == pytest.approx([4.26, 1.08, 5.08], rel=0.05)


def test_cutler_traits(cutler):
    groups = cutler.groupby("group", observed=True)
    young, older = (analysis.correlation(rows["srp_affective"], rows["alpha_other"]) for _, rows in groups)
    assert [young.r, older.r, older.lower, older.upper] == pytest.approx(
        [0.21, -0.33, -0.52, -0.11], abs=0.005
    )
    assert round(analysis.compare_correlations(young, older).statistic, 2) == 3.28
    data = cutler.assign(relative=cutler["alpha_other"] - cutler["alpha_self"])
    effects = analysis.mediation(data, "group", "srp_affective", "relative", moderator="group").effects
    assert effects.loc["indirect", "estimate"].round(3).to_dict() == {"young": -0.001, "older": 0.006}
    assert effects.loc[("indirect", "older"), "p"] == pytest.approx(0.006, abs=0.003)

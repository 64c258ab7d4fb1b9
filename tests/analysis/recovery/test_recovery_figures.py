"""A study's numbers, against SciPy, closed forms and the papers."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sociolab.analysis import Model, Real, recover
from sociolab.analysis.fitting import hierarchy
from sociolab.analysis.paradigms.prosocial.models import TEMPERATURE
from sociolab.analysis.recovery.confusion import confusion_table, mistakes
from sociolab.analysis.recovery.curve import curves
from sociolab.analysis.recovery.effects import Effect
from sociolab.analysis.recovery.population import Draw, Population
from sociolab.analysis.recovery.power import between_people_p, latent_correlation, sample_sizes
from sociolab.protocols.catalogue import built_in_protocols
from sociolab.protocols.paradigms.prosocial import SEQUENCES

HERE = {"workers": 1, "progress": False}


@pytest.fixture(scope="module")
def study():
    return recover("prosocial", ["3a1b", "1a1b"], only="models", subjects=40, repeats=3, **HERE)


def test_cutlers_models_and_parameters_are_recovered(study):
    wins = study.confusion.pivot(index="true_model", columns="fitted_model", values="wins")
    assert wins.to_numpy().tolist() == [[3, 0], [0, 3]]
    assert (study.parameters["r"] > 0.6).all()
    assert study.parameters["coverage"].mean() == pytest.approx(0.95, abs=0.06)
    assert len(study.fits) == 12


def test_the_summaries_are_those_of_the_estimates(study):
    own = study.estimates.query("model == '3a1b'")
    wide = own.pivot(index=["repeat", "participant_id"], columns="parameter", values=["true", "estimate"])
    cohorts = [cohort for _, cohort in wide.groupby("repeat")]
    for row in study.correlations.query("model == '3a1b'").itertuples():
        each = [stats.pearsonr(one["true", row.true], one["estimate", row.estimated])[0] for one in cohorts]
        assert row.r == pytest.approx(np.mean(each))
    for row in study.parameters.query("model == '3a1b'").itertuples():
        rows = own[own["parameter"] == row.parameter]
        errors = rows["estimate"] - rows["true"]
        covered = (rows["lower"] <= rows["true"]) & (rows["true"] <= rows["upper"])
        rho = [
            stats.spearmanr(one["true", row.parameter], one["estimate", row.parameter])[0] for one in cohorts
        ]
        expected = [errors.mean(), np.sqrt((errors**2).mean()), covered.mean(), np.mean(rho)]
        assert [row.bias, row.rmse, row.coverage, row.spearman] == pytest.approx(expected)


def test_a_cohort_depends_on_the_seed_and_on_nothing_else_in_the_study(study):
    alone, other = (
        recover("prosocial", "1a1b", only="parameters", subjects=40, repeats=1, seed=seed, **HERE).estimates
        for seed in (0, 1)
    )
    same = study.estimates.query("model == '1a1b' and repeat == 1").reset_index(drop=True)
    pd.testing.assert_frame_equal(alone, same, check_exact=True)
    assert not set(alone["true"]) & set(other["true"])
    assert study.estimates["true"].is_unique


def test_inversion_is_bayes_rule():
    winners = {"a": "aaaa", "b": "aabb", "c": "abbb"}
    rows = [
        (truth, repeat, fitted, float(fitted == winner), 0.0, float(fitted == "c"), fitted != "b")
        for truth, own in winners.items()
        for repeat, winner in enumerate(own)
        for fitted in winners
    ]
    columns = ["true_model", "repeat", "fitted_model", "xp", "pxp", "log_evidence", "converged"]
    table = confusion_table(pd.DataFrame(rows, columns=columns), [])
    assert table["wins"].tolist() == [4, 0, 0, 2, 2, 0, 1, 3, 0]
    inversion = [4 / 7, 0, np.nan, 2 / 7, 2 / 5, np.nan, 1 / 7, 3 / 5, np.nan]
    assert table["inversion"].tolist() == pytest.approx(inversion, nan_ok=True)
    assert table["wins_by_evidence"].tolist() == [0, 0, 4] * 3
    assert table["unconverged"].tolist() == [0, 4, 0] * 3
    assert mistakes(table)[["true_model", "fitted_model"]].sum(axis=1).tolist() == ["ba", "ca", "cb"]


def test_unconverged_fits_are_counted(monkeypatch):
    monkeypatch.setattr(hierarchy, "MAX_ITERATIONS", 1)
    result = recover("prosocial", ["1a1b", "2a1b"], only="models", subjects=8, repeats=1, **HERE)
    assert "4 of 4 fits did not converge" in result.summary()
    assert result.confusion["unconverged"].sum() == 4
    assert not result.parameters["converged"].any()


@pytest.mark.parametrize("protocol", [name for name in built_in_protocols() if name != "prosocial"])
def test_every_protocol_has_every_analysis(protocol):
    models = {"observational": ["imitation", "rank-order"], "ultimatum": ["fehr-schmidt", "norm-bayes"]}
    models = (models | {"bandit": ["delta", "perseveration"]}).get(protocol, ["1q-1a1b", "2q-1a1b"])
    result = recover(protocol, models, subjects=5, repeats=1, players=200, sizes=[10], **HERE)
    levels = 2 if protocol == "observational" else 1
    assert result.confusion["wins"].sum() == 2 * levels
    if protocol in ("observational", "bandit"):  # their models have no families
        assert result.family_confusion.empty
    else:
        assert len(result.family_confusion) == 4 and result.family_confusion["wins"].sum() == 2
    truths = result.estimates.groupby(["model", "participant_id", "parameter"])["true"]
    assert (truths.size() == levels).all()
    assert (truths.nunique() == 1).all()
    assert result.parameters["coverage"].mean() > 0.6
    assert len(result.optima) and len(result.power)
    assert result.optima["optimum"].between(result.optima["lower"], result.optima["upper"]).all()
    assert result.power["false_positives"].between(0.01, 0.12).all()
    assert "80% power" in result.summary()


def test_the_curve_is_that_of_a_learner_written_as_a_plain_loop():
    draws = {"temperature": "uniform(0.1, 0.1001)"}
    result = recover("prosocial", "3a1b", only="curve", players=1000, draws=draws, **HERE)
    curve = result.curve.groupby("value")["score"].mean()
    random, blocks = np.random.default_rng(0), 4000
    for alpha in curve.index[[1, 4, 9, 19]]:
        values, right = np.full((2, blocks), 0.5), []
        for pays in random.choice([list(map(int, own)) for own in SEQUENCES], blocks).T:
            right.append(random.random(blocks) < 1 / (1 + np.exp((values[1] - values[0]) / 0.1)))
            values += alpha * np.array([right[-1], ~right[-1]]) * ([pays, 1 - pays] - values)
        assert curve[alpha] == pytest.approx(np.mean(right), abs=0.02)


def test_a_known_peak_is_found():
    class Lever(Model):
        parameters = {"gain": Real(typical=(2, 12))}

    random = np.random.default_rng(0)
    values = random.uniform(2, 12, 3000)
    scores = random.normal(-(((values - 5) / 10) ** 2), 0.05)
    _, optima = curves(pd.DataFrame({"parameter": "gain", "value": values, "score": scores}), Lever())
    assert 4.6 < optima["lower"][0] < 5 < optima["upper"][0] < 5.4


def test_the_tests_are_scipys():
    random = np.random.default_rng(0)
    latent, values = random.normal(size=(31, 5)), random.normal(size=(31, 1)).round(1)
    spearman = [stats.spearmanr(trait, values[:, 0]).pvalue for trait in latent.T]
    rank_sum = [
        stats.mannwhitneyu(values[upper, 0], values[~upper, 0], use_continuity=False, method="asymptotic")[1]
        for upper in (latent > np.median(latent, axis=0)).T
    ]
    assert between_people_p(Effect("trait", 0.3), latent, values)[:, 0] == pytest.approx(spearman)
    assert between_people_p(Effect("groups", 0.5), latent, values)[:, 0] == pytest.approx(rank_sum)


def test_groups_differ_by_the_d_that_was_asked_for():
    r = latent_correlation(Effect("groups", 0.8))
    scores, latent = np.random.default_rng(0).multivariate_normal([0, 0], [[1, r], [r, 1]], 200_000).T
    upper, lower = scores[latent > 0], scores[latent <= 0]
    assert (upper.mean() - lower.mean()) / upper.std() == pytest.approx(0.8, abs=0.015)


def test_power_on_true_values_is_the_closed_form():
    """Cutler et al. give 88% for d = 0.5 with 80 in each group. A rank test is 3 / pi as efficient."""
    power = recover("ultimatum", "fehr-schmidt", only="power", sizes=[160], repeats=8, **HERE).power
    means = power.groupby("effect").mean(numeric_only=True)
    groups = stats.nct.sf(stats.t.isf(0.025, 158), 158, 0.5 * np.sqrt(40 * 3 / np.pi))
    trait = stats.norm.cdf(np.arctanh(6 / np.pi * np.arcsin(0.15)) * np.sqrt(157 / 1.06) - 1.96)
    assert means["power_if_exact"][["groups", "trait"]].tolist() == pytest.approx([groups, trait], abs=0.04)
    assert means["false_positives"].tolist() == pytest.approx([0.05, 0.05], abs=0.015)
    assert (power["power"] < power["power_if_exact"]).all()


def test_a_contrast_is_judged_against_cohorts_without_it():
    effects = {"envy_human-envy_computer": 0.87}
    result = recover(
        "ultimatum", "fehr-schmidt-partner", only="power", sizes=[20], repeats=2, effects=effects, **HERE
    )
    (row,) = result.power.itertuples()
    assert result.fits["purpose"].value_counts().tolist() == [20, 20]
    assert row.power_if_exact >= 0.8  # Rhoads et al. give over 95% for a t test
    assert row.significant > row.false_positives + 0.3
    assert row.power > 0.3


def test_the_sample_size_is_read_off_the_curve():
    people = np.array([20, 40, 80, 160])
    tables = [
        pd.DataFrame({"people": people, "power": stats.norm.cdf(d * np.sqrt(people) - 1.96), "size": d})
        for d in (0.1, 0.3, 0.9)
    ]
    needed = sample_sizes(pd.concat(tables).assign(model="m", effect="e", parameter="p"), [])["people"]
    assert needed.tolist() == [pd.NA, np.ceil(((1.96 + 0.8416) / 0.3) ** 2), 20]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Gamma(1.2, 5)", stats.gamma(1.2, scale=5)),
        ("lognormal(1,0.5)", stats.lognorm(0.5, scale=np.e)),
        ("link(-2, 0.5)", stats.lognorm(0.5, loc=0.01, scale=np.exp(-2))),
        ("uniform(2, 3)", stats.uniform(2, 1)),
        ("normal(1, 2, 0.5, 3)", stats.truncnorm(-0.25, 1, 1, 2)),
    ],
)
def test_true_values_follow_the_draw(text, expected):
    scores = np.array([-1.5, 0, 2])
    values = Population((Draw.parse("temp*", text),)).values("temperature", TEMPERATURE, scores)
    assert values == pytest.approx(expected.ppf(stats.norm.cdf(scores)), rel=0.01)

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mixed_models import TERMS, learning_trials
from numpy.testing import assert_allclose
from scipy import stats

from sociolab.analysis import compare_mixed_models, mixed_model
from sociolab.analysis.statistics.mixed import linear, newton
from sociolab.analysis.statistics.mixed.problem import Tiles
from sociolab.protocols.errors import InputError

LME4 = json.loads((Path(__file__).parent / "data" / "lme4_slopes.json").read_text())


@pytest.mark.parametrize("case", LME4, ids=lambda case: f"{case['formula']} {case['method']}")
def test_fits_match_lme4(slopes, case):
    family = "binomial" if case["method"] == "laplace" else "gaussian"
    fit = mixed_model(case["formula"], slopes, family, case["method"])
    assert fit.converged
    assert fit.singular == case["singular"]
    assert (abs(fit.coefficients["estimate"] - case["estimate"]) < 0.001 * fit.coefficients["se"]).all()
    assert_allclose(fit.coefficients["se"], case["se"], rtol=2e-3)
    for name in ("log_likelihood", "aic", "bic"):
        assert getattr(fit, name) == pytest.approx(case[name], abs=1e-4)
    assert_allclose(fit.random_covariance.to_numpy().ravel(), case["random_covariance"], rtol=1e-3)
    assert_allclose(fit.random_effects.iloc[0], case["first_modes"], atol=1e-3)
    assert_allclose(fit.predict()[:3], case["fitted"], atol=1e-3)


def test_singular_logistic_fit_matches_lme4_and_says_so(simulated):
    fit = mixed_model("accept ~ value*condition + (1 + value*condition | g)", simulated("simB"), "binomial")
    reference = simulated("lme4_simB")
    assert (abs(fit.coefficients["estimate"].to_numpy() - reference["b"]) < 0.02 * reference["se"]).all()
    assert fit.log_likelihood == pytest.approx(reference["ll"][0], abs=0.01)
    # From glmer with tolPwrss = 1e-13. Its default stops the search for the modes early.
    assert_allclose(fit.coefficients["se"], [0.4010744, 0.3982900, 0.5934985, 0.4660778], rtol=1e-3)
    assert fit.method == "laplace"
    assert "Laplace" in str(fit)
    assert "singular" in str(fit)


def test_robust_fit_matches_rlmer(simulated):
    fit = mixed_model("y ~ age*(o+n) + (1 | g)", simulated("alphas"), method="robust")
    reference = simulated("rlmer_alphas")[["Estimate", "Std. Error", "t value"]]
    assert_allclose(fit.coefficients[["estimate", "se", "statistic"]], reference, rtol=1e-4)
    assert fit.converged


def test_robust_fit_resists_wild_values(slopes):
    wild = slopes.assign(y=slopes["y"].mask(slopes.index % 40 == 0, 300))
    clean, robust, plain = (
        mixed_model("y ~ x + (1 | g)", data, method=method).coefficients.loc["x"]
        for data, method in ((slopes, "robust"), (wild, "robust"), (wild, "reml"))
    )
    assert robust["estimate"] == pytest.approx(clean["estimate"], abs=clean["se"])
    assert plain["se"] > 10 * robust["se"]


def test_balanced_design_gives_the_t_test_of_peoples_own_slopes():
    rng = np.random.default_rng(0)
    x = np.linspace(-1, 1, 12)
    y = rng.normal(size=(9, 1)) + rng.normal(0.5, 1, (9, 1)) * x + rng.normal(0, 0.5, (9, 12))
    data = pd.DataFrame({"g": np.repeat(np.arange(9), 12), "x": np.tile(x, 9), "y": y.ravel()})
    test = stats.ttest_1samp(np.polyfit(x, y.T, 1)[0], 0)
    slope = mixed_model("y ~ x + (x | g)", data).coefficients.loc["x"]
    expected = [test.statistic, 8, test.pvalue, *test.confidence_interval()]
    assert_allclose(slope[["statistic", "df", "p", "lower", "upper"]], expected, rtol=1e-4)


def test_no_group_variance_gives_least_squares(slopes):
    data = slopes.assign(y=slopes["y"] - slopes.groupby("g")["y"].transform("mean"))
    fit, line = mixed_model("y ~ x + (1 | g)", data), stats.linregress(data["x"], data["y"])
    assert fit.singular
    assert fit.converged
    expected = [line.slope, line.stderr, len(data) - 2]
    assert_allclose(fit.coefficients.loc["x", ["estimate", "se", "df"]], expected, rtol=1e-5)


@pytest.mark.parametrize(("response", "family"), [("y", "gaussian"), ("hit", "binomial")])
def test_units_and_row_order_do_not_matter(slopes, response, family):
    changed = slopes.assign(x=slopes["x"] * 1e4 + 1e8, y=slopes["y"] * 1e-6 + 1).sample(
        frac=1, random_state=0
    )
    fits = [mixed_model(f"{response} ~ x + (x | g)", data, family) for data in (slopes, changed)]
    assert_allclose(*(fit.coefficients.loc["x", ["statistic", "p"]] for fit in fits), rtol=1e-3)


def test_group_variance_far_above_the_residuals_is_found(slopes):
    data = slopes.assign(y=slopes["y"] + 1000 * slopes["g"])
    fit = mixed_model("y ~ x + (1 | g)", data)
    assert fit.converged
    assert fit.random_covariance.iloc[0, 0] == pytest.approx(1e6 * np.var(range(20), ddof=1), rel=0.01)


def test_large_unbalanced_logistic_model_recovers_its_effects():
    fit = mixed_model(f"correct ~ {TERMS}", learning_trials(152, unbalanced=True), "binomial")
    assert fit.converged
    for term, truth in {"Intercept": 1.2, "trial": 0.5, "older": -0.3}.items():
        row = fit.coefficients.loc[term]
        assert row["estimate"] == pytest.approx(truth, abs=3 * row["se"])


@given(st.lists(st.integers(1, 60), min_size=1, max_size=12))
def test_tiles_sum_each_groups_own_rows(sizes):
    rng = np.random.default_rng(0)
    group = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    rows = rng.normal(size=(len(group), 2))
    tiles = Tiles(group)
    expected = [rows[group == g].T @ rows[group == g] for g in range(len(sizes))]
    assert_allclose(tiles.cross(tiles.pack(rows), tiles.pack(rows)), expected, atol=1e-10)


def test_a_search_cut_short_is_reported(slopes, monkeypatch):
    monkeypatch.setattr(linear, "minimise", lambda *given: newton.minimise(*given, max_steps=1))
    fit = mixed_model("y ~ x + (x | g)", slopes)
    assert not fit.converged
    assert "did not converge" in fit.summary()
    with pytest.raises(InputError, match="did not converge"):
        compare_mixed_models([fit, fit])


def test_a_contrast_equals_the_refit_with_another_reference_level(slopes):
    fit = pickle.loads(pickle.dumps(mixed_model("y ~ x * c + (x | g)", slopes)))
    refit = mixed_model("y ~ x * C(c, contr.treatment('b')) + (x | g)", slopes)
    assert_allclose(fit.contrast({"x": 1, "x:c[T.b]": 1}), refit.coefficients.loc["x"], rtol=1e-4)
    with pytest.raises(InputError, match="needs weights"):
        fit.contrast({"z": 1})


def test_predictions_for_new_rows(slopes):
    fit = mixed_model("y ~ scale(x) + factor(c) + sqrt(abs(x)) + (x | g)", slopes)
    new = slopes.iloc[[5, 5, 5]].assign(g=[slopes["g"][5], 99, np.nan]).drop(columns="y")
    population = fit.predict(random=False)[5]
    assert_allclose(fit.predict(new), [fit.predict()[5], population, np.nan])
    assert_allclose(fit.predict(new.drop(columns="g"), random=False), population)
    with pytest.raises(InputError, match="unheard"):
        fit.predict(new.assign(c="unheard"))


def test_labels_stay_labels_in_new_rows(slopes):
    fit = mixed_model("y ~ c + hit + (1 | g)", slopes.astype({"hit": "category"}))
    assert_allclose(fit.predict(slopes), fit.predict())
    with pytest.raises(InputError, match="'c' holds 2"):
        fit.predict(slopes.assign(c=2))


def test_nested_models_get_a_likelihood_ratio_test(slopes):
    formulas = {"full": "y ~ x * c + (x | g)", "small": "y ~ x + (1 | g)", "other": "y ~ c + (1 | g)"}
    fits = {name: mixed_model(formula, slopes, method="ml") for name, formula in formulas.items()}
    table = compare_mixed_models(fits)
    chi2 = 2 * (fits["full"].log_likelihood - fits["other"].log_likelihood)
    assert list(table.index) == ["small", "other", "full"]
    assert_allclose(table["p"], [np.nan, np.nan, stats.chi2.sf(chi2, 5)])
    assert table.loc["full", "delta_aic"] == 0


def test_reml_fits_with_the_same_fixed_effects_can_be_compared(slopes):
    fits = [mixed_model(formula, slopes) for formula in ("y ~ x + c + (x || g)", "y ~ c + x + (x | g)")]
    assert compare_mixed_models(fits)["df"].iloc[1] == 1


@pytest.mark.parametrize(
    ("methods", "second", "cause"),
    [
        (("rempl", "rempl"), "y ~ x + (x | g)", "pseudo-likelihood"),
        (("robust", "robust"), "y ~ c + (1 | g)", "no likelihood"),
        (("reml", "ml"), "y ~ x + (x | g)", "fitted by"),
        (("reml", "reml"), "y ~ x + c + (1 | g)", "different fixed effects"),
        (("reml", "reml"), "y ~ scale(x) + (1 | g)", "different fixed effects"),
        (("ml", "ml"), "y ~ x + gappy + (1 | g)", "different rows"),
        (("ml", "ml"), "exp(y) ~ x + (1 | g)", "different rows or responses"),
    ],
)
def test_incomparable_likelihoods_are_refused(slopes, methods, second, cause):
    data = slopes.assign(gappy=slopes["x"].shift())
    fits = [mixed_model(f, data, method=m) for f, m in zip(("y ~ x + (1 | g)", second), methods, strict=True)]
    with pytest.raises(InputError, match=cause):
        compare_mixed_models(fits)

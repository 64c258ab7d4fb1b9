import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import integrate, stats

from sociolab import analysis
from sociolab.analysis.statistics.huber import Huber
from sociolab.protocols.errors import InputError


def by_age(people, column):
    return people[column][people["age"] == 0], people[column][people["age"] == 1]


def test_rank_tests_match_r(people):
    y, y2 = people["y"], people["y2"]
    cases = [
        (analysis.rank_sum_test, by_age(people, "y"), 1828, 0.00021680198, False),
        (analysis.rank_sum_test, (y[:12], y2[:9]), 56, 0.917007451, True),
        (analysis.rank_sum_test, (y[:20].round(), y2[:25].round()), 271, 0.627313888, False),
        (analysis.signed_rank_test, (y, y2), 5166, 0.352052866, False),
        (analysis.signed_rank_test, (y[:12], y2[:12]), 24, 0.266113281, True),
        (analysis.signed_rank_test, (y[:30].round(), y2[:30].round()), 72, 0.54316678, False),
    ]
    for test, samples, statistic, p, exact in cases:
        result = test(*samples, resamples=100)
        assert (result.statistic, result.p, result.exact) == (statistic, pytest.approx(p), exact)
        assert exact or 2 * stats.norm.sf(abs(result.z)) == pytest.approx(p)


def test_effect_sizes_match_a_plain_bootstrap(people):
    samples = by_age(people, "y")
    result = analysis.rank_sum_test(*samples)
    assert result.r == pytest.approx(0.3021, abs=5e-5)
    assert result == analysis.rank_sum_test(*samples) != analysis.rank_sum_test(*samples, seed=1)

    def biserial(x, y, axis):
        return 2 * stats.mannwhitneyu(x, y, axis=axis).statistic / 75**2 - 1

    plain = stats.bootstrap(samples, biserial, n_resamples=3000, method="percentile", random_state=0)
    ours = [result.rank_biserial_lower, result.rank_biserial_upper]
    assert_allclose(ours, plain.confidence_interval, atol=0.015)


def test_signed_ranks_ignore_missing_pairs_and_rounding_noise():
    result = analysis.signed_rank_test([0.3, 0.1, 0.9, None, 0.5], [0.2, 0.2, 0.4, 0.1, 0.5])
    assert (result.statistic, result.n, result.rank_biserial) == (4.5, 4, 0.5)


def ordered_bayes_factor(signs, density, grid):
    """The chance of scores in this order, by nested integrals, averaged over the prior."""
    effects = stats.cauchy.ppf(np.linspace(0, 1, 202)[1:-1], scale=2**-0.5).clip(-6, 6)
    densities = {sign: density(grid, sign * np.append(effects, 0)[:, None]) for sign in (-1, 1)}
    below = 1.0
    for sign in signs:
        below = integrate.cumulative_trapezoid(below * densities[sign], grid, initial=0)
    return below[:-1, -1].mean() / below[-1, -1]


def two_groups(grid, effect):
    return stats.norm.pdf(grid, effect / 2)


@pytest.mark.parametrize("signs", [[-1, -1, 1, -1, -1, -1, 1, -1, 1, 1, -1, 1], [-1] * 3 + [1] * 4])
def test_bayes_factors_match_nested_integrals(signs):
    signs, ranks = np.array(signs), np.arange(1, len(signs) + 1)
    two = analysis.rank_sum_bayes_factor(ranks[signs > 0], ranks[signs < 0])
    one = analysis.signed_rank_bayes_factor(ranks * signs)
    assert two.bf10 == pytest.approx(
        ordered_bayes_factor(signs, two_groups, np.linspace(-8, 8, 801)), rel=0.03
    )
    assert one.bf10 == pytest.approx(
        ordered_bayes_factor(signs, stats.norm.pdf, np.linspace(0, 11, 801)), rel=0.03
    )


def test_tied_scores_may_lie_in_any_order():
    orders = [[-1, -1, *tie, 1, 1] for tie in ([1, 1, -1], [1, -1, 1], [-1, 1, 1])]
    expected = np.mean([ordered_bayes_factor(order, two_groups, np.linspace(-8, 8, 801)) for order in orders])
    assert analysis.rank_sum_bayes_factor([3, 3, 4, 5], [1, 2, 3]).bf10 == pytest.approx(expected, rel=0.03)


def test_bayes_factors_match_jasp(people):
    assert 0.14 < analysis.signed_rank_bayes_factor(people["y"], people["y2"]).bf10 < 0.16
    assert 3.8 < analysis.rank_sum_bayes_factor(*by_age(people, "iq"), method="jasp").bf10 < 4.4
    # The model's own value, by nested integrals on a grid of 14,001 points.
    assert analysis.rank_sum_bayes_factor(*by_age(people, "iq")).bf10 == pytest.approx(5.06, rel=0.01)


def test_the_stated_error_is_the_spread_over_seeds(people):
    runs = [analysis.rank_sum_bayes_factor(*by_age(people, "y"), draws=500, seed=seed) for seed in range(40)]
    spread = np.std([run.log_bf10 for run in runs])
    assert np.mean([run.error for run in runs]) == pytest.approx(spread, rel=0.35)


def test_correlations_match_r(people):
    plain = analysis.correlation(people["y"], people["y2"], method="pearson")
    expected = [0.68798218, 0.593115874, 0.764006576, 2.3433139e-22]
    assert_allclose([plain.r, plain.lower, plain.upper, plain.p], expected, rtol=1e-6)
    partial = analysis.correlation(people["y"], people["ps"], given=people["iq"])
    assert (partial.r, partial.df) == (pytest.approx(-0.12158, abs=5e-6), 147)


def test_a_partial_correlation_has_the_p_value_of_the_regression_slope(people):
    partial = analysis.correlation(people["y"], people["ps"], given=people[["iq", "age"]], method="pearson")
    regression = sm.OLS(people["y"], sm.add_constant(people[["ps", "iq", "age"]])).fit()
    assert partial.p == pytest.approx(regression.pvalues["ps"])


def test_dependent_correlations_match_a_simulated_null():
    rng = np.random.default_rng(0)
    matrix = np.array([[1, 0.5, 0.3], [0.5, 1, 0.6], [0.3, 0.6, 1]])
    draws = rng.normal(size=(4000, 200, 3)) @ np.linalg.cholesky(matrix).T
    scores = stats.zscore(draws, axis=1)
    gaps = (scores[..., 0] * (scores[..., 1] - scores[..., 2])).mean(axis=1)
    exact = np.linalg.qr(scores[0])[0] @ np.linalg.cholesky(matrix).T
    result = analysis.compare_dependent_correlations(*exact.T, method="pearson")
    assert result.difference == pytest.approx(0.2)
    assert result.statistic == pytest.approx(0.2 / gaps.std(), rel=0.05)
    assert_allclose([result.lower, result.upper], np.quantile(gaps, [0.025, 0.975]), atol=0.01)


def test_fdr_keeps_order_and_skips_missing_values():
    assert_allclose(analysis.fdr([0.04, np.nan, 0.01, 0.03, 0.5]), [0.16 / 3, np.nan, 0.04, 0.16 / 3, 0.5])


def test_robust_regression_matches_rlm(people):
    table = analysis.robust_regression("y ~ age * ps", people)
    assert_allclose(table["estimate"], [-0.0352951345, 0.3020466909, 0.2610967743, -0.7508034335], rtol=1e-6)
    assert_allclose(table["se"], [0.0903245903, 0.1381125668, 0.0827526059, 0.1198378426], rtol=1e-6)


def test_batched_resamples_equal_separate_fits(people):
    x, y = sm.add_constant(people[["age", "ps"]]).to_numpy()[:149], people["y"].to_numpy()[:149]
    picks = np.random.default_rng(0).integers(149, size=(4, 149))
    picks[3] = np.resize(np.flatnonzero(x[:, 1] == 0), 149)
    fits = Huber(x, y).fit(picks, tolerance=1e-8)
    assert_allclose(fits[:3], [sm.RLM(y[rows], x[rows]).fit().params for rows in picks[:3]], atol=1e-4)
    assert np.isnan(fits[3]).all()


def test_moderated_mediation_matches_r(people):
    indirect = analysis.mediation(people, "age", "ps", "y", moderator="age").effects.loc["indirect"]
    assert_allclose(indirect["estimate"], [-0.14837, 0.27828], atol=1e-5)
    assert_allclose(indirect[["lower", "upper"]], [[-0.278, -0.044], [0.099, 0.500]], atol=0.01)


def test_plain_mediation_is_the_product_of_the_paths(people):
    data = people.assign(age=people["age"].map({0: "a", 1: "b"}), iq=people["iq"].shift())
    result = analysis.mediation(
        data.rename(columns={"y": "y - 1"}), "age", "ps", "y - 1", covariates=["iq"], resamples=200
    )
    a, outcome = result.mediator_model["estimate"]["age[T.b]"], result.outcome_model["estimate"]
    indirect, direct = a * outcome["ps"], outcome["age[T.b]"]
    assert_allclose(
        result.effects["estimate"], [indirect, direct, indirect + direct, indirect / (indirect + direct)]
    )
    assert (result.n, result.n_dropped, result.resamples) == (149, 1, 200)


def test_a_separate_moderator_changes_both_paths():
    x, w, noise, error = np.random.default_rng(0).normal(size=(4, 2000))
    m = (1 + 0.5 * w) * x + noise
    data = pd.DataFrame({"x": x, "w": w, "m": m, "y": (0.5 - w) * m + 0.2 * x + error})
    indirect = analysis.mediation(data, "x", "m", "y", moderator="w", resamples=100).effects.loc["indirect"]
    assert_allclose(indirect["estimate"], [0.75, 0.5, -0.75], atol=0.1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda d: analysis.rank_sum_test(d.y, [np.nan]), "y: 0 complete values"),
        (lambda d: analysis.rank_sum_test(["a", "b"], d.y), "x must be a sequence of numbers"),
        (lambda d: analysis.rank_sum_test(d, d.y), "one column"),
        (lambda d: analysis.rank_sum_test([1, 1], [1, 1]), "all values are equal"),
        (lambda d: analysis.rank_sum_test(d.y, d.y2, resamples=10**9), "from 100 to 1000000"),
        (lambda d: analysis.signed_rank_test(d.y, d.y), "all differences are zero"),
        (lambda d: analysis.signed_rank_test(d.y, d.y2[1:]), "x has 150, y has 149"),
        (lambda d: analysis.signed_rank_test(d.y, d.y2.sort_values()), "indexes disagree"),
        (lambda d: analysis.signed_rank_bayes_factor(d.y, prior_scale=0), "prior_scale"),
        (lambda d: analysis.correlation(d.y, d.y * np.inf), "infinite"),
        (lambda d: analysis.correlation(d.y, d.y * 0), "same value"),
        (lambda d: analysis.correlation(d.y, d.ps, given=d.y), "leave nothing"),
        (lambda d: analysis.correlation(d.y, d.ps, method="kendall"), "'spearman' or 'pearson'"),
        (lambda d: analysis.fdr([0.1, 2]), "from 0 to 1"),
        (lambda d: analysis.robust_regression("y ~ ps + (1 | age)", d), "use mixed_model"),
        (lambda d: analysis.mediation(d, "age", "trait", "y"), "no column 'trait'"),
        (lambda d: analysis.mediation(d, "age", "y", "y"), "only one role"),
        (lambda d: analysis.mediation(d, "iq", "ps", "y", moderator="iq"), "two values"),
        (
            lambda d: analysis.mediation(d.assign(age=d.index == 0), "age", "ps", "y", resamples=100),
            "too few",
        ),
    ],
)
def test_errors_name_their_cause(people, call, cause):
    with pytest.raises(InputError, match=cause):
        call(people)

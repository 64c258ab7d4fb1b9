"""Each kind of test as rows of a table, which name their method."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ...protocols.errors import InputError
from .. import statistics
from ..statistics.mixed import MixedModel, mixed_model
from ..statistics.mixed.result import METHOD_NAMES
from ..statistics.samples import complete

Row = dict[str, Any]
RANK_CAPTION = (
    "z is positive where the first is larger; r is |z|/√n, with its bootstrap interval; "
    "bf01 over 3 is evidence of no difference."
)


def in_tens(trials: pd.DataFrame) -> pd.DataFrame:
    """With the trial number centred, on the scale of Cutler et al."""
    return trials.assign(trial=(trials["trial"] - trials["trial"].mean()) / 10)


def coefficients(
    formula: str, data: pd.DataFrame, family: str = "gaussian", method: str | None = None
) -> pd.DataFrame:
    return coefficients_of(mixed_model(formula, data, family, method))


def coefficients_of(fit: MixedModel) -> pd.DataFrame:
    kind = "logistic" if fit.family == "binomial" else "linear"
    return fit.coefficients.reset_index().assign(
        n=fit.n_observations,
        singular=fit.singular,
        converged=fit.converged,
        notes=" ".join(fit.notes) or None,
        formula=fit.formula,
        method=f"{kind} mixed model by {METHOD_NAMES[fit.method]}",
    )


def one_term(term: str, formula: str, data: pd.DataFrame, family: str) -> pd.DataFrame:
    rows = coefficients(formula, data, family)
    return rows[rows["term"] == term].drop(columns="term")


def rank_sum(first: "pd.Series[Any]", second: "pd.Series[Any]", seed: int) -> Row:
    _require(min(first.count(), second.count()), 2)
    test = statistics.rank_sum_test(first, second, seed=seed)
    return {
        "median_first": first.median(),
        "median_second": second.median(),
        **_rank_columns(test, "W"),
        "bf01": statistics.rank_sum_bayes_factor(first, second, method="jasp", seed=seed).bf01,
        "bf01_model": statistics.rank_sum_bayes_factor(first, second, seed=seed).bf01,
        "method": "Wilcoxon rank-sum test; bf01 as JASP samples it, bf01_model by integrating the same model",
    }


def signed_rank(first: "pd.Series[Any]", second: "pd.Series[Any]", seed: int) -> Row:
    _require((first - second).count(), 2)
    test = statistics.signed_rank_test(first, second, seed=seed)
    return {
        "median_difference": (first - second).median(),
        **_rank_columns(test, "V"),
        "bf01": statistics.signed_rank_bayes_factor(first, second, seed=seed).bf01,
        "method": "Wilcoxon signed-rank test; rank-based Bayes factor",
    }


def t_test(values: "pd.Series[Any]", null: float, method: str) -> Row:
    _require(values.count(), 2)
    sample = complete(2, values=values)[:, 0]
    if sample.std() < 1e-12:
        raise InputError("everyone has the same value, so there is no variance to test against")
    test = stats.ttest_1samp(sample, null)
    lower, upper = test.confidence_interval()
    columns = {"n": len(sample), "mean": sample.mean(), "lower": lower, "upper": upper}
    return {**columns, "t": test.statistic, "df": test.df, "p": test.pvalue, "method": method}


def chi_square(first: "pd.Series[Any]", second: "pd.Series[Any]") -> Row:
    counts = pd.crosstab(first, second)
    if min(counts.shape) < 2:
        raise InputError("everyone is in the same category")
    test = stats.chi2_contingency(counts)
    method = "Pearson's chi-square test" + (", with Yates's correction" if test.dof == 1 else "")
    columns = {"n": counts.to_numpy().sum(), "chi2": test.statistic, "df": test.dof, "p": test.pvalue}
    return {**columns, "lowest_expected": test.expected_freq.min(), "method": method}


def spearman(x: "pd.Series[Any]", y: "pd.Series[Any]", given: "pd.Series[Any] | None" = None) -> Row:
    method = "Spearman's correlation" if given is None else "partial Spearman correlation"
    return {**asdict(_correlation(x, y, given)), "method": method}


def spearman_difference(first: pd.DataFrame, second: pd.DataFrame) -> Row:
    """Of the correlation between two columns, in two independent samples."""
    pair = [_correlation(table.iloc[:, 0], table.iloc[:, 1], None) for table in (first, second)]
    test = statistics.compare_correlations(*pair)
    columns = {"r_first": pair[0].r, "r_second": pair[1].r, "difference": test.difference}
    limits = {"lower": test.lower, "upper": test.upper, "z": test.statistic, "p": test.p}
    return {**columns, **limits, "method": "Fisher's z test of two Spearman correlations"}


def described(values: "pd.Series[Any]") -> Row:
    mean, sd = values.mean(), values.std()
    return {"n": values.count(), "mean": mean, "sd": sd, "se": values.sem(), "median": values.median()}


def _correlation(
    x: "pd.Series[Any]", y: "pd.Series[Any]", given: "pd.Series[Any] | None"
) -> statistics.Correlation:
    table = pd.concat(
        [x, y, *([] if given is None else [given])], axis=1, keys=range(2 + (given is not None))
    ).dropna()
    _require(len(table), 2 + table.shape[1])
    controls = None if given is None else pd.get_dummies(table[[2]], drop_first=True, dtype=float)
    return statistics.correlation(table[0], table[1], given=controls)


def _rank_columns(test: statistics.RankTest, statistic: str) -> Row:
    values = asdict(test)
    return {
        "n": values.pop("n"),
        statistic: values.pop("statistic"),
        **{k: v for k, v in values.items() if k != "exact"},
    }


def _require(people: int | np.integer, fewest: int) -> None:
    if people < fewest:
        raise InputError(f"it needs at least {fewest} people with values")

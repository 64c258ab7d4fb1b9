"""Batten et al. (2024): choices, response times and mood in the ultimatum game."""

import numpy as np
import pandas as pd

from ....protocols.errors import InputError
from ....protocols.tables.participants import ID
from ...pipeline import differences, plots, rows
from ...pipeline.steps import EVERYTHING, Pipeline
from ...statistics.mixed import compare_mixed_models, mixed_model
from ...statistics.mixed.design import MIN_GROUPS
from .measures import SLOWEST_RESPONSE, binned_offers, by_dataset, code_trials, model_rows

# Each model's title, response, terms and continuous columns.
MODELS = {
    "C-M1": ("Choices", "accept", "value * condition", ["value"]),
    "C-M2": (
        "Choices, with the previous offer",
        "accept",
        "condition * (value + difference)",
        ["value", "difference"],
    ),
    "RT-M1": ("Response times", "response_time", "choice * value * condition", ["value", "response_time"]),
    "E-M1": ("Mood", "mood", "choice * value * condition", ["value", "mood"]),
}
CODING = (
    "Condition is +0.5 for a human and -0.5 for the computer, choice +0.5 for accepting. Continuous columns "
    "are z-scored within each data set, which is one person's session. The fit `paper` repeats the paper's "
    "method, which overstates the evidence when data sets are few; `default` is the one to report; "
    "`intercepts` is the paper's check without random slopes."
)
OFFER_LEVELS = ["low", "middle", "high"]


def analyse(pipeline: Pipeline) -> None:
    differences.of_sample(pipeline)
    coded = _coded(pipeline)
    kept = coded[coded["kept"]]
    if kept.empty:
        raise InputError(
            f"no trial was answered within {SLOWEST_RESPONSE:g} s; --no-exclusions keeps slow ones"
        )
    _describe(pipeline, kept)
    pipeline.result.section("Mixed models")
    for name in MODELS:
        _model(pipeline, coded, name)
    caption = "Both are refitted to the same trials, since AICs of different rows cannot be compared."
    pipeline.result.table("history_comparison", "Whether the previous offer helps", caption).add(
        _history, coded
    )
    accepted = kept.pivot_table("accept", ID, "partner").reindex(columns=["human", "computer"])
    accepted["human_minus_computer"] = accepted["human"] - accepted["computer"]
    differences.of_measures(pipeline, accepted.add_prefix("accept_").dropna(axis=1, how="all"), "Acceptance")


def measures(pipeline: Pipeline) -> dict[str, "pd.Series[float]"]:
    """For each trial, by partner: whether the offer was accepted, the response time and the mood."""
    trials = pipeline.answers
    slow = (trials.get("response_time", np.nan) > SLOWEST_RESPONSE) & pipeline.paper_exclusions
    trials = trials.assign(excluded=slow)
    pipeline.result.exclude(
        trials[trials["excluded"]], "measures of behaviour", f"the answer took over {SLOWEST_RESPONSE:g} s"
    )
    return {
        f"{name}_{partner}": trials[name].where((trials["partner"] == partner) & ~trials["excluded"])
        for name in ("accept", "response_time", "mood")
        if name in trials
        for partner in ("human", "computer")
    }


def _coded(pipeline: Pipeline) -> pd.DataFrame:
    trials = pipeline.answers
    coded = code_trials(
        trials if pipeline.paper_exclusions else trials.drop(columns="response_time", errors="ignore")
    )
    coded = coded.assign(**{str(name): column for name, column in trials.filter(["response_time"]).items()})
    slow = coded["accept"].notna() & ~coded["kept"]
    pipeline.result.exclude(coded[slow], EVERYTHING, f"the answer took over {SLOWEST_RESPONSE:g} s")
    first = coded["difference"].isna()
    pipeline.result.exclude(coded[coded["kept"] & first], "C-M2", "no offer came just before it in its block")
    after = coded["kept"] & ~first & ~coded["has_history"]
    pipeline.result.exclude(coded[after], "C-M2", "the trial before was excluded")
    return coded


def _describe(pipeline: Pipeline, kept: pd.DataFrame) -> None:
    result = pipeline.result
    result.section("Behaviour")
    mean, sd = kept["offer"].mean(), kept["offer"].std()
    kept = kept.assign(
        size=np.select([kept["offer"] <= mean - sd, kept["offer"] >= mean + sd], OFFER_LEVELS[::2], "middle"),
        answer=kept["accept"].map({0: "reject", 1: "accept"}),
    )
    if len(curves := pipeline.with_group(kept.assign(offer=binned_offers(kept["offer"])))):
        caption = "The share of offers accepted: means over data sets, with one standard error."
        result.plot(
            "acceptance", caption, plots.curves, curves, "offer", "accept", "partner", "group", "dataset"
        )
    caption = (
        f"Means over data sets. A low offer is at least one SD ({sd:.3g}) under the mean ({mean:.3g}), and a "
        "high one as far above it."
    )
    table = result.table("behaviour", "Acceptance, response time and mood", caption)
    for measure, by in (
        ("accept", "size"),
        ("accept", "partner"),
        ("response_time", "answer"),
        ("mood", "partner"),
    ):
        if measure not in kept or kept[measure].isna().all():
            continue
        means = kept.groupby([by, "dataset"])[measure].mean().reset_index()
        for level in OFFER_LEVELS if by == "size" else means[by].unique():
            described = rows.described(means.loc[means[by] == level, measure])
            pooled = kept.loc[kept[by] == level, measure].mean()
            table.put({**described, "mean_of_trials": pooled}, measure=measure, by=by, level=level)
        if measure != "accept":
            caption = "Each data set, and the mean with its standard error."
            result.plot(measure, caption, plots.dots, means, by, measure, by)


def _model(pipeline: Pipeline, coded: pd.DataFrame, name: str) -> None:
    title, response, terms, _ = MODELS[name]
    title = f"{name}: {title.lower()}"
    if response not in coded or coded.loc[coded["kept"], response].isna().all():
        pipeline.result.leave_out(title, f"the trials have no {response}")
        return
    family = "binomial" if response == "accept" else "gaussian"

    def fitted(formula: str, method: str | None) -> pd.DataFrame:
        fit = mixed_model(formula, _rows(coded, name), family, method)
        if not fit.converged:
            label = (
                "default"
                if method is None
                else "paper"
                if formula == by_dataset(response, terms)
                else "intercepts"
            )
            pipeline.result.warnings.append(
                f"{name}: the fit `{label}` did not converge, so do not report it."
            )
        return rows.coefficients_of(fit).assign(aic=fit.aic)

    table = pipeline.result.table(
        name.lower().replace("-", "_"), title, CODING * (name == "C-M1"), layout="apart"
    )
    table.add(fitted, by_dataset(response, terms), None, fit="default")
    table.add(fitted, by_dataset(response, terms), "rempl", fit="paper")
    table.add(fitted, f"{response} ~ 1 + {terms} + (1 | dataset)", "rempl", fit="intercepts")


def _rows(coded: pd.DataFrame, name: str) -> pd.DataFrame:
    continuous = MODELS[name][3]
    trials = model_rows(coded, continuous, history="difference" in continuous)
    if trials["dataset"].nunique() < MIN_GROUPS:
        raise InputError(f"a mixed model needs at least {MIN_GROUPS} sessions or people")
    return trials


def _history(coded: pd.DataFrame) -> pd.DataFrame:
    trials = _rows(coded, "C-M2")
    fits = {
        name: mixed_model(by_dataset("accept", MODELS[name][2]), trials, "binomial")
        for name in ("C-M1", "C-M2")
    }
    method = "likelihood-ratio test of Laplace fits"
    return compare_mixed_models(fits).reset_index().assign(n=len(trials), method=method)

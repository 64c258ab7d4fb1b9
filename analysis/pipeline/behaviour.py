"""Effects on behaviour itself, with no model: one value a session, so that every test holds its level."""

from collections.abc import Mapping
from itertools import combinations

import pandas as pd

from ..common.arrays import Array
from ..fitting.cohort import Cohort
from ..models.score import default_score, trial_scores
from ..statistics.effects import INTERCEPT
from ..statistics.regression import regress
from . import rows
from .steps import Pipeline

Measures = Mapping[str, "pd.Series[float]"]


def score_by_condition(pipeline: Pipeline) -> Measures:
    """For a paradigm that names no measures of its own."""
    trials, protocol = pipeline.answers, pipeline.data.protocol
    found = {"response_time": trials["response_time"]} if "response_time" in trials else {}
    if score := default_score(protocol):
        name, scores = score if score.isidentifier() else "score", trial_scores(trials, protocol, score)
        found[name] = scores
        for column in protocol.columns:
            if column.kind == "label" and column.name != protocol.answer_column and column.name in trials:
                found |= {
                    f"{name}_{level}": scores.where(trials[column.name] == level) for level in column.levels
                }
    return found


def analyse(pipeline: Pipeline, cohort: Cohort, measures: Measures) -> None:
    """Measures that differ only in their last word are also tested against each other."""
    result, design = pipeline.result, cohort.design
    means = pd.DataFrame(measures, cohort.trials.index).groupby(cohort.units).mean().dropna(axis=1, how="all")
    if means.empty:
        result.leave_out("Analyses of behaviour", "the trials have no measure of performance")
        return
    result.section("Measures of behaviour")
    result.table("measures", "Each person's measures", layout="file").put(cohort.labels.join(means))
    summary = result.table("behaviour", "Measures of behaviour, in short")
    for name, values in means.groupby(cohort.people).mean().items():
        summary.put(rows.described(values), measure=name)
    differences = {
        f"{first} - {second}": means[first] - means[second]
        for first, second in combinations(means.columns, 2)
        if first.rpartition("_")[0] == second.rpartition("_")[0] != ""
    }
    caption = "All terms are in one model, and each is an average over the other factors."
    tests = result.table("behaviour_effects", "Effects on behaviour", caption)
    for name, values in ({str(name): column for name, column in means.items()} | differences).items():
        if name in differences or len(design.names) > 1:
            tests.add(_effects, cohort, values.to_numpy(), name in differences, measure=name)
    found = tests.frame() if tests.cases else pd.DataFrame({"p": []})
    meanings = dict(zip(design.names, design.meanings, strict=True))
    for row in found[found["p"] < 0.05].head(8).to_dict("records"):
        what = (
            row["measure"]
            if row["term"] == INTERCEPT
            else f"the effect of {meanings[row['term']]} on {row['measure']}"
        )
        result.findings.append(
            f"In behaviour, {what} is {row['estimate']:+.3g} (95% interval {row['lower']:.3g} to "
            f"{row['upper']:.3g})."
        )


def _effects(cohort: Cohort, values: Array, with_intercept: bool) -> pd.DataFrame:
    table, design = regress(values, cohort.design.matrix, cohort.people), cohort.design
    table[["estimate", "se", "lower", "upper"]] /= design.units[:, None]
    return (
        table.set_axis(pd.Index(design.names, name="term")).reset_index().iloc[0 if with_intercept else 1 :]
    )

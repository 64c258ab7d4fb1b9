"""What `stats` does by default, for any paradigm: only inference that holds its level."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import Any

import pandas as pd

from ...protocols.errors import InputError
from ...protocols.tables.covariates import Covariates
from ...protocols.tables.participants import ID
from ..fitting import Fit, fit_checked
from ..fitting.cohort import cohorts_of
from ..fitting.findings import effect_findings, findings, methods
from ..statistics.effects import INTERCEPT, parse_effects, quoted_name
from . import behaviour, differences
from .people import EVERYONE
from .result import FAILURES
from .steps import Pipeline

FIT_TABLES = (
    "effects",
    "contrasts",
    "groups",
    "population",
    "correlations",
    "priors",
    "checks",
    "parameters",
)


def analyse(
    pipeline: Pipeline,
    paper: ModuleType,
    covariates: Covariates,
    effects: str | Sequence[str] | None,
    group: str,
    options: Mapping[str, Any],
) -> None:
    """Without `effects`, they are the group and all covariates together, and then each trait beside those."""
    result = pipeline.result
    if hasattr(paper, "exclude"):
        paper.exclude(pipeline)
    differences.describe_sample(pipeline)
    traits = [] if effects else list(pipeline.people.traits.columns)
    effects = effects or _default_effects(pipeline, covariates, group)
    options = {"covariates": covariates, "seed": pipeline.seed, "progress": pipeline.progress, **options}
    fit = result.fit = fit_checked(
        replace(pipeline.data, notes=[]), pipeline.models, method="bayes", effects=effects, **options
    )
    result.warnings += [text for text in fit.warnings() if text not in result.warnings]
    result.notes += fit.notes
    result.findings += findings(fit)
    result.methods = methods(fit) + " Behaviour was tested on one mean for each session, by the same terms."
    result.show(partial(_add_fit, fit=fit))
    tables = {name: getattr(fit, name) for name in FIT_TABLES} | {
        "models": fit.comparison(),
        "families": fit.families(),
    }
    if len(fit.contrasts):
        overall = fit.contrasts[(fit.contrasts["term"] == INTERCEPT) & (fit.contrasts["model"] == fit.best)]
        tables["population_contrasts"] = overall.drop(columns="term").rename(columns={"contrast": "term"})
    for name, table in tables.items():
        if len(table):
            result.table(name, name, layout="hidden").put(table)
    _traits(pipeline, fit, traits, options)
    _behaviour(pipeline, paper, covariates, fit.formula)


def _add_fit(page: Any, fit: Fit) -> None:
    from ..fitting.report import add_fit  # Matplotlib's figures are drawn only if a report is written

    add_fit(page, fit)


def _default_effects(pipeline: Pipeline, covariates: Covariates, group: str) -> str:
    """People who lack one of these are excluded, since the user did not ask for this formula."""
    people = pipeline.people
    columns = dict(people.covariates.items()) | ({group: people.group} if people.groups != [EVERYONE] else {})
    if group in columns and (len(people.groups) < 2 or people.group.value_counts().min() < 2):
        pipeline.result.leave_out(
            "Comparisons between groups", "it needs two groups, each of at least two people"
        )
        del columns[group]
    for name, column in columns.items():
        if (lacking := column.index[column.isna()].intersection(pipeline.people.group.index)).size:
            pipeline.drop(pd.Series(f"has no {name}", lacking))
    if group in columns:
        covariates.levels[group] = pipeline.people.group
    return " + ".join(quoted_name(name) for name in sorted(map(str, columns), key=lambda name: name != group))


def _traits(pipeline: Pipeline, fit: Fit, traits: Sequence[str], options: Mapping[str, Any]) -> None:
    """Each trait has a fit of its own, since traits that explain a group's difference would hide it."""
    result, trials = pipeline.result, pipeline.data.trials
    result.section("Traits")
    caption = (
        f"Each is fitted inside the hierarchy of {fit.best}, beside {fit.formula or 'no other term'}. "
        "Estimates are in link space, for one point of the trait."
    )
    table = result.table("trait_effects", "Effects of traits", caption)
    (model,) = (model for model in fit.models if model.name == fit.best)
    for trait in traits:
        lacking = pipeline.people.traits.index[pipeline.people.traits[trait].isna()]
        result.exclude(lacking.to_frame(name=ID), f"analyses with {trait}", f"has no value of {trait}")
        data = replace(
            pipeline.data, trials=trials[~trials[ID].isin(lacking)].reset_index(drop=True), notes=[]
        )
        try:
            own = fit_checked(
                data, model, effects=" + ".join(filter(None, [fit.formula, quoted_name(trait)])), **options
            )
        except FAILURES as error:
            result.leave_out(f"The effect of {trait}", str(error))
            continue
        found = pd.concat([own.effects, own.contrasts.rename(columns={"contrast": "parameter"})])
        table.put(found[found["term"] == trait].drop(columns="model"))
        if own.selection()["converged"].all():
            result.findings += [
                text for posterior in own.posteriors() for text in effect_findings(posterior, [trait])
            ]
        else:
            result.warnings.append(f"The fit with {trait} did not converge, so do not report it.")


def _behaviour(pipeline: Pipeline, paper: ModuleType, covariates: Covariates, formula: str) -> None:
    """With every term of the formula, whichever parameters it was on."""
    trials = pipeline.data.trials
    try:
        measures = getattr(paper, "measures", behaviour.score_by_condition)(pipeline)
    except InputError as error:
        pipeline.result.leave_out("Analyses of behaviour", str(error))
        return
    effects = parse_effects(formula, covariates.names(trials))
    known = pd.DataFrame({name: covariates.column(name, trials) for name in effects.columns})
    (cohort,) = cohorts_of(pipeline.data, "apart", effects, known, [], apart=())
    behaviour.analyse(pipeline, cohort, measures)

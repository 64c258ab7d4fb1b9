"""Cutler et al.'s analyses of traits: correlations with learning rates, their controls, and mediation."""

from dataclasses import replace
from itertools import product

import pandas as pd

from ....protocols.tables.participants import ID
from ...pipeline import differences
from ...pipeline.people import People
from ...pipeline.steps import NO_GROUPS, Pipeline
from ...statistics import mediation, robust_regression
from . import path_diagram

RELATIVE = "other_minus_self"
EXTREME_SD = 3
# The paths of the paper's Figure 5.
PATHS = {
    "group_to_trait": "trait ~ group",
    "total": "relative ~ group",
    "direct": "relative ~ group + trait",
    "moderated": "relative ~ group * trait",
}


def analyse(pipeline: Pipeline, people: People, rates: pd.DataFrame, temperature: pd.DataFrame) -> None:
    differences.by_trait(pipeline, people, rates, [RELATIVE], temperature)
    if not people.traits.columns.empty:
        _without_extremes(pipeline, people, rates)
        _mediation(pipeline, people, rates[RELATIVE])


def _without_extremes(pipeline: Pipeline, people: People, rates: pd.DataFrame) -> None:
    groups = people.traits.groupby(people.group, observed=True)
    extreme = (people.traits - groups.transform("mean")).abs() > EXTREME_SD * groups.transform("std")
    trimmed = people.traits.mask(extreme).loc[:, extreme.any()]
    if trimmed.columns.empty:
        return
    differences.by_group(
        pipeline, replace(people, traits=trimmed), trimmed, "trimmed_traits", "Traits without extreme scores"
    )
    table = pipeline.result.table("trimmed_trait_correlations", "Correlations without extreme scores")
    for trait in trimmed.columns:
        reason = f"{trait} is over {EXTREME_SD} SD from the group's mean"
        pipeline.result.exclude(trimmed.index[extreme[trait]].to_frame(name=ID), "the trimmed tables", reason)
        differences.correlate(table, people, rates, trimmed[trait], [RELATIVE], trait=trait)


def _mediation(pipeline: Pipeline, people: People, relative: "pd.Series[float]") -> None:
    result = pipeline.result
    if len(people.groups) < 2:
        result.leave_out("Mediation", NO_GROUPS)
    result.section("Mediation")
    caption = (
        f"From group through a trait to {RELATIVE}, against the reference group. In the moderated model the "
        "trait's slope may differ between the groups, so each level has an effect of its own."
    )
    effects = result.table("mediation", "Indirect effects", caption, layout="apart")
    paths = result.table(
        "mediation_paths", "Standardised paths of the mediation", "Intercepts are not shown."
    )
    for number, (trait, group) in enumerate(product(people.traits.columns, people.groups[1:]), start=1):
        pair = [people.groups[0], group]
        columns = {
            "group": people.group.cat.set_categories(pair),
            "trait": people.traits[trait],
            "relative": relative,
        }
        table = pd.DataFrame(columns).dropna()
        for model, moderator in (("simple", None), ("moderated", "group")):
            effects.add(_effects, table, moderator, pipeline.seed, trait=trait, group=group, model=model)
        scores = table[["trait", "relative"]]
        table[scores.columns] = (scores - scores.mean()) / scores.std()
        for path, formula in PATHS.items():
            paths.add(_path, formula, table, trait=trait, group=group, path=path)
        for level in pair:
            own = table[table["group"] == level]
            paths.add(_path, "relative ~ trait", own, trait=trait, group=group, path=f"within_{level}")
        found = {
            own["path"]: rows for own, rows in paths.cases if (own["trait"], own["group"]) == (trait, group)
        }
        if len(found) == len(PATHS) + len(pair):
            caption = "Standardised paths. * p < 0.05, ** p < 0.01, *** p < 0.001."
            result.plot(f"mediation_{number}", caption, path_diagram.draw, found, trait, pair)


def _effects(table: pd.DataFrame, moderator: str | None, seed: int) -> pd.DataFrame:
    found = mediation(table, "group", "trait", "relative", moderator=moderator, seed=seed)
    method = f"Huber regressions; percentiles of {found.resamples:,} resamples"
    return found.effects.reset_index().assign(n=found.n, method=method)


def _path(formula: str, table: pd.DataFrame) -> pd.DataFrame:
    return robust_regression(formula, table).drop("Intercept").reset_index().assign(method="Huber regression")

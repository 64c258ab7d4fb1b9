"""Differences between people, in any measures that have one value a person: by group, and by trait."""

from collections.abc import Sequence
from itertools import combinations, product

import pandas as pd

from ...protocols.tables.participants import ID, listed
from ..statistics import fdr
from . import plots, rows
from .people import People
from .result import Table
from .steps import NO_COVARIATES, NO_GROUPS, NO_TRAITS, Pipeline


def describe_sample(pipeline: Pipeline) -> None:
    """Who took part, and whether the groups are matched."""
    people, result = pipeline.people, pipeline.result
    result.section("Sample")
    columns = people.demographics.join(people.covariates)
    labelled = columns.select_dtypes(exclude="number")
    sizes = result.table("sample", "Participants")
    for group, members in people.split(labelled).items():
        counts = {
            f"{name}: {level}": (members[name] == level).sum()
            for name in labelled.columns
            for level in sorted(labelled[name].dropna().unique())
        }
        sizes.put({"n": len(members), **counts}, group=group)
    by_group(pipeline, people, columns.select_dtypes("number"), "sample", "Demographics and covariates")
    if pipeline.grouped:
        if len(alone := people.group.dropna().drop_duplicates(keep=False)):
            result.warnings.append(f"Alone in their group, so check its spelling: {listed(alone.index)}.")
        matching = result.table("sample_categories", "Categories between groups")
        for name, column in labelled.items():
            matching.add(rows.chi_square, people.group, column, measure=name)


def of_sample(pipeline: Pipeline) -> None:
    """The sample, and who lacks a value."""
    describe_sample(pipeline)
    if pipeline.grouped:
        pipeline.result.notes.append(f"The reference group is {pipeline.people.groups[0]}.")
    people, result = pipeline.people, pipeline.result
    ungrouped = people.group.index[people.group.isna()]
    result.exclude(ungrouped.to_frame(name=ID), "analyses by group", "has no group")
    for name, column in people.traits.join(people.covariates).items():
        lacking = column.index[column.isna()].to_frame(name=ID)
        result.exclude(lacking, f"analyses with {name}", f"has no value of {name}")


def by_group(pipeline: Pipeline, people: People, measures: pd.DataFrame, name: str, what: str) -> None:
    """Describe each group, and compare each pair of them."""
    groups = people.split(measures)
    summary = pipeline.result.table(f"{name}_summary", f"{what}, in short")
    for measure, group in product(measures.columns, groups):
        summary.put(rows.described(groups[group][measure]), measure=measure, group=group)
    if len(groups) > 1:
        tests = pipeline.result.table(f"{name}_between_groups", f"{what} between groups", rows.RANK_CAPTION)
        for measure, (first, second) in product(measures.columns, combinations(groups, 2)):
            samples = groups[first][measure], groups[second][measure]
            tests.add(rows.rank_sum, *samples, pipeline.seed, measure=measure, first=first, second=second)


def by_trait(
    pipeline: Pipeline,
    people: People,
    measures: pd.DataFrame,
    derived: Sequence[str] = (),
    controls: pd.DataFrame | None = None,
) -> None:
    """Correlate each trait with each measure, in each group.

    Parameters
    ----------
    derived
        Measures that follow from the others, and so stay out of the false discovery rate's family.
    controls
        Columns to hold constant one at a time, as the covariates are.
    """
    result = pipeline.result
    if people.traits.columns.empty:
        result.leave_out("Analyses of traits", NO_TRAITS)
        return
    result.section("Traits")
    by_group(pipeline, people, people.traits, "traits", "Traits")
    groups = people.split(measures)
    caption = "p_fdr is Benjamini and Hochberg's, over the groups and measures of one trait."
    plain = result.table("trait_correlations", "Correlations with traits", caption)
    for number, trait in enumerate(people.traits.columns, start=1):
        correlate(plain, people, measures, people.traits[trait], derived, trait=trait)
        caption = f"Each person's {trait} against the measures, with least-squares lines and 95% bands."
        result.plot(f"trait_{number}", caption, plots.scatters, people.traits[trait], measures, people.group)
    compared = result.table("trait_correlations_between_groups", "Correlations with traits, between groups")
    for trait, measure, (first, second) in product(
        people.traits.columns, measures.columns, combinations(groups, 2)
    ):
        pair = [
            pd.concat([people.traits[trait], groups[group][measure]], axis=1) for group in (first, second)
        ]
        compared.add(
            rows.spearman_difference, *pair, trait=trait, measure=measure, first=first, second=second
        )
    partial = result.table("trait_partial_correlations", "Correlations with traits, one column held constant")
    held = [*([] if controls is None else controls.items()), *people.covariates.items()]
    for trait, (given, control), measure, group in product(
        people.traits.columns, held, measures.columns, groups
    ):
        columns = people.traits[trait], groups[group][measure], control
        partial.add(rows.spearman, *columns, trait=trait, given=given, measure=measure, group=group)


def correlate(
    table: Table,
    people: People,
    measures: pd.DataFrame,
    scores: "pd.Series[float]",
    derived: Sequence[str],
    /,
    **labels: str,
) -> None:
    """Add one family of correlations to a table, with their false discovery rate."""
    start = len(table.cases)
    for measure, (group, members) in product(measures.columns, people.split(measures).items()):
        table.add(rows.spearman, scores, members[measure], **labels, measure=measure, group=group)
    family = [found for case, found in table.cases[start:] if case["measure"] not in derived]
    for found, adjusted in zip(family, fdr([found["p"].iloc[0] for found in family]), strict=True):
        found.insert(list(found.columns).index("p") + 1, "p_fdr", adjusted)


def of_measures(pipeline: Pipeline, measures: pd.DataFrame, what: str) -> None:
    """For a paper that had neither groups nor traits."""
    pipeline.result.section("Individual differences")
    save(pipeline, measures)
    by_group(pipeline, pipeline.people, measures, "measures", what)
    if not pipeline.grouped:
        pipeline.result.leave_out("Comparisons between groups", NO_GROUPS)
    by_trait(pipeline, pipeline.people, measures)


def save(pipeline: Pipeline, measures: pd.DataFrame) -> None:
    table = pd.concat([pipeline.people.group, measures], axis=1).reset_index()
    pipeline.result.table("measures", "Each person's measures", layout="file").put(table)


def note_what_is_lacking(pipeline: Pipeline) -> None:
    if not pipeline.grouped:
        pipeline.result.leave_out("Comparisons between groups", NO_GROUPS)
    if pipeline.people.covariates.columns.empty:
        pipeline.result.leave_out("Control analyses", NO_COVARIATES)

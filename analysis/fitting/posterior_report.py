"""The parts of a fit's report that only a posterior has."""

import numpy as np
import pandas as pd

from ..report import COLOURS, GREY, Page, new_figure, plain
from ..report.figures import Palette, panel_grid
from ..statistics.effects import INTERCEPT
from .posterior_fit import PosteriorFit

MOST_ROWS = 60


def add_effects(page: Page, fit: PosteriorFit, palette: Palette) -> None:
    design, contrasts = fit.cohort.design, fit.contrasts().rename(columns={"contrast": "parameter"})
    effects = fit.effects().loc[lambda table: table["term"] != INTERCEPT]
    rows = pd.concat([effects, contrasts], ignore_index=True)
    if rows.empty:
        return
    where = "".join(f", {name} {value}" for name, value in fit.cohort.level.items())
    page.heading(f"Effects in {fit.model.name}{where}")
    meanings = dict(zip(design.names, design.meanings, strict=True)) | {INTERCEPT: "over everyone"}
    terms, names = (
        [term for term in [*design.names[1:], INTERCEPT] if term in set(rows["term"])],
        list(rows["parameter"].unique()),
    )
    figure, panels = panel_grid(len(terms), 3, (None, 0.9 + 0.26 * len(names)), sharey=True)
    for panel, term in zip(panels, terms, strict=True):
        own = rows[rows["term"] == term]
        places, colours = (
            own["parameter"].map(names.index),
            np.where(own["lower"] * own["upper"] > 0, COLOURS[0], GREY),
        )
        panel.axvline(0, color="black", linewidth=0.6)
        panel.hlines(places, own["lower"], own["upper"], colours, linewidth=2)
        panel.scatter(own["estimate"], places, c=colours, zorder=3)
        panel.set_title(plain(meanings[term].replace(" × ", "\n× ")), size=9)
        panel.set(
            yticks=range(len(names)), yticklabels=list(map(plain, names)), ylim=(len(names) - 0.5, -0.5)
        )
    page.figure(
        figure,
        "Effects in link space, with 95% intervals. Blue ones leave out zero. Each is an average over "
        "the other factors.",
    )
    shown = rows.assign(term=rows["term"].map(meanings), p_positive=rows["p_positive"].map("{:.3f}".format))
    page.table(
        _with_interval(shown.head(MOST_ROWS))[
            ["parameter", "term", "estimate", "95% interval", "p_positive"]
        ].rename(columns={"p_positive": "probability above 0"}),
        "All of them are in effects.tsv and contrasts.tsv.",
    )
    if len(cells := design.cells()[0]) > 1:
        _add_groups(page, fit, cells, palette)


def add_variation(page: Page, fit: PosteriorFit) -> None:
    if "reliability" in (population := fit.population()):
        table = population.drop(columns=["lower", "upper"]).rename(
            columns={
                "reliability_lower": "lower",
                "reliability_upper": "upper",
                "session_sd": "SD between sessions",
            }
        )
        page.table(
            _with_interval(table)[["parameter", "SD between sessions", "reliability", "95% interval"]],
            "Test-retest reliability: the share of the variance in true values that lasts between "
            "sessions, beside the effects.",
        )
    if len(correlations := fit.correlations()):
        table = _with_interval(correlations.head(MOST_ROWS))[
            ["across", "first", "second", "estimate", "95% interval"]
        ]
        page.table(table, "Correlations between parameters, in link space.")
    page.table(
        fit.priors().drop(columns="model"),
        "The priors, in link space. An effect's is for a change of level, or for two SDs of a score.",
    )


def add_checks(page: Page, checks: pd.DataFrame, level: str) -> None:
    names = list(checks["measure"].unique())
    figure, panels = new_figure(1, 2, (9, 0.9 + 0.24 * len(names)), sharey=True)
    for panel, (statistic, rows) in zip(panels, checks.groupby("statistic", sort=False), strict=False):
        places = rows["measure"].map(names.index)
        panel.hlines(places, rows["lower"], rows["upper"], GREY, linewidth=7)
        panel.scatter(rows["observed"], places, 18, np.where(rows["misfit"], COLOURS[1], "black"), zorder=3)
        panel.set(
            xlabel=f"{statistic} over participants",
            yticks=range(len(names)),
            yticklabels=list(map(plain, names)),
            ylim=(len(names) - 0.5, -0.5),
        )
    page.figure(
        figure,
        f"{level}Predictive checks. Points are the real participants, and bars hold 95% of the cohorts "
        "that were drawn from the "
        "posterior and answered in their place. An orange point is behaviour that the model does not "
        "reproduce.",
    )


def _add_groups(page: Page, fit: PosteriorFit, cells: pd.DataFrame, palette: Palette) -> None:
    """The first factor gives the colours, and the others lie along the axis."""
    groups, free = fit.groups(), list(fit.model.free)
    colours = palette.colours(list(cells.iloc[:, 0].unique()))
    along = cells.iloc[:, 1:].agg("\n".join, axis=1) if cells.shape[1] > 1 else cells.iloc[:, 0]
    shifts = (
        (pd.factorize(cells.iloc[:, 0])[0] - (len(colours) - 1) / 2)
        * 0.5
        / len(colours)
        * (cells.shape[1] > 1)
    )
    places, ticks = pd.factorize(along)
    figure, panels = panel_grid(
        len(free), int(np.clip(10 // len(ticks), 1, 4)), (None, 2.8)
    )  # room for labels
    for panel, name in zip(panels, free, strict=True):
        own, shades = groups[groups["parameter"] == name], cells.iloc[:, 0].map(colours)
        panel.vlines(places + shifts, own["lower"], own["upper"], shades, linewidth=2)
        panel.scatter(places + shifts, own["estimate"], c=shades, zorder=3)
        panel.set(
            title=plain(name),
            xticks=range(len(ticks)),
            xticklabels=list(map(plain, ticks)),
            xlim=(-0.6, len(ticks) - 0.4),
        )
        panel.set_xlabel(plain(", ".join(cells.columns[1:]) or cells.columns[0]))
    if cells.shape[1] > 1:
        keys = [panels[0].plot([], [], "o", color=colour)[0] for colour in colours.values()]
        names = [plain(f"{cells.columns[0]} {level}") for level in colours]
        figure.legend(keys, names, loc="outside lower center", ncols=4, frameon=False)
    page.figure(
        figure,
        "The typical participant of each group, in natural units, with 95% intervals. Any score is at "
        "its mean.",
    )
    table = _with_interval(groups.head(MOST_ROWS)).drop(columns=["model", "sd", *fit.cohort.level])
    page.table(table.loc[:, ~table.columns.str.startswith("link_")], "All of them are in groups.tsv.")


def _with_interval(table: pd.DataFrame) -> pd.DataFrame:
    intervals = [
        f"{lower:.3g}\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}{upper:.3g}"
        for lower, upper in zip(table["lower"], table["upper"], strict=True)
    ]
    return table.assign(lower=intervals).drop(columns="upper").rename(columns={"lower": "95% interval"})

"""A study's report."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..report import COLOURS, Page, new_figure, plain
from ..report.figures import panel_grid
from .power import LEVEL, WANTED
from .result import Recovery

MOST_POINTS = 1_500


def recovery_report(result: Recovery) -> Page:
    page = Page(f"Recovery study: {result.protocol.name}", _findings(result), " ".join(result.notes))
    if len(result.fits):
        page.text(f"{result.fits['converged'].sum():,} of {len(result.fits):,} fits converged for everyone.")
    for warning in result.warnings:
        page.warning(warning)
    sections = {"parameters": _parameters, "models": _models, "curve": _curve, "power": _power}
    for analysis in result.plan.analyses:
        sections[analysis](page, result)
    return page


def _findings(result: Recovery) -> list[str]:
    found, focus = [], result.plan.focus
    if len(result.parameters):
        own = result.parameters.loc[result.parameters["model"] == focus, "r"]
        found.append(
            f"The estimates of {focus} correlate with the truth at {own.min():.2f} to {own.max():.2f}."
        )
    if len(result.confusion):
        right = result.confusion[result.confusion["true_model"] == result.confusion["fitted_model"]]
        found.append(f"The true model won {right['wins'].sum()} of {right['cohorts'].sum()} cohorts.")
    found += [
        f"Performance peaks where {row.parameter} is {row.optimum:.2g}." for row in result.optima.itertuples()
    ]
    for row in result.readable_sample_sizes().to_dict("records") if len(result.power) else []:
        found.append(
            f"For {WANTED:.0%} power, {row['effect']} = {row['size']:g} in {row['parameter']} needs "
            f"{row['people']} people."
        )
    return found


def matrix_figure(table: pd.DataFrame, kind: str, panels: dict[str, str]) -> Figure:
    """True models or families down the side and fitted ones across, with a panel for each titled column."""
    count = table[f"fitted_{kind}"].nunique()
    across = len(panels) if count <= 10 else 1
    side = 2.2 + 0.36 * count
    figure, axes = new_figure(
        len(panels) // across, across, (side * across + 0.5, side * len(panels) / across)
    )
    for axis, (column, title) in zip(axes, panels.items(), strict=True):
        _heat_map(axis, _square(table, f"true_{kind}", f"fitted_{kind}", column), "Blues", 0)
        axis.set(title=title, xlabel=f"Fitted {kind}", ylabel=f"True {kind}")
    return figure


def _parameters(page: Page, result: Recovery) -> None:
    plan = result.plan
    page.heading("Parameter recovery").text(f"Each model was fitted to its own {_cohorts(result)}.")
    estimates, correlations = (t[t["model"] == plan.focus] for t in (result.estimates, result.correlations))
    for (where, own), (_, matrix) in zip(
        _levels(result, estimates), _levels(result, correlations), strict=True
    ):
        page.figure(
            _scatter(own),
            f"{plan.focus}{where}: estimated against true values, and the line where they are equal. "
            f"Up to {MOST_POINTS:,} people are shown, and the axes leave out the most extreme 1%.",
        )
        side = 2.4 + 0.42 * own["parameter"].nunique()
        figure, (axis,) = new_figure(size=(side, side))
        _heat_map(axis, _square(matrix, "true", "estimated", "r"), "RdBu", -1)
        axis.set(xlabel="Estimated", ylabel="True")
        page.figure(
            figure,
            f"{plan.focus}{where}: Pearson's r, averaged over cohorts. A value far from 0 off the diagonal "
            "means that one parameter is mistaken for another.",
        )
    page.table(
        result.parameters.drop(columns=["r_highest", "spearman"]).round(3).replace(-0.0, 0.0),
        "bias is the mean of estimate minus truth. coverage is the share of 95% intervals that hold the "
        "truth. constrained and converged are shares of people.",
    )


def _models(page: Page, result: Recovery) -> None:
    page.heading("Model identifiability").text(
        f"Every model was fitted to each model's {_cohorts(result)}. "
        "The winner of a cohort has the highest exceedance probability."
    )
    panels = {"confusion": "Confusion: p(winner | truth)", "inversion": "Inversion: p(truth | winner)"}
    for where, own in _levels(result, result.confusion):
        page.figure(
            matrix_figure(own, "model", panels),
            f"Models{where}. Rows of the confusion matrix sum to 1. Columns of the inversion matrix do, and "
            "say how far to trust a winner if all models were equally likely beforehand.",
        )
        others = {"xp": "Mean exceedance probability", "by_evidence": "Wins by summed log evidence"}
        page.figure(
            matrix_figure(own.assign(by_evidence=own["wins_by_evidence"] / own["cohorts"]), "model", others),
            f"Models{where}, by two other measures.",
        )
    for where, own in _levels(result, result.family_confusion):
        page.figure(matrix_figure(own, "family", panels), f"Families of models{where}.")


def _curve(page: Page, result: Recovery) -> None:
    plan = result.plan
    figure, (axis, *others) = panel_grid(len(result.optima), 5, (2.6, 3.0), sharey=True)
    axis.set_ylabel("Mean score")
    for panel, (_, best) in zip([axis, *others], result.optima.iterrows(), strict=True):
        own = result.curve[result.curve["parameter"] == best["parameter"]]
        panel.axvspan(best["lower"], best["upper"], color=COLOURS[1], alpha=0.12, linewidth=0)
        panel.axvline(best["optimum"], color=COLOURS[1])
        panel.errorbar(own["value"], own["score"], own["se"], fmt="o", markersize=3, alpha=0.6)
        panel.plot(own["value"], own["smoothed"], color=COLOURS[0])
        panel.set_xlabel(plain(best["parameter"]))
    page.heading("Optimal learning rate").figure(
        figure,
        f"Mean {plan.score} (± standard error) of {plan.players:,} players of {plan.focus}. The orange "
        "line and band are the peak of the smoothed curve and its 95% interval.",
    ).table(result.optima)


def _power(page: Page, result: Recovery) -> None:
    plan = result.plan
    page.heading("Power").text(
        f"The share of simulated experiments in which a two-sided test of the estimates of {plan.focus} "
        f"finds the effect, at a false-positive rate of {LEVEL:.0%}."
    )
    for where, level in _levels(result, result.power):
        figure, panels = panel_grid(len(plan.effects), 3, (4.5, 3.0), sharey=True)
        for panel, effect in zip(panels, plan.effects, strict=True):
            rows = level[level["effect"] == effect.name]
            for name, own in rows.groupby("parameter", sort=False):
                panel.errorbar(own["people"], own["power"], own["se"], marker="o", ms=3, label=plain(name))
            exact = rows.groupby("people")["power_if_exact"].mean()
            panel.plot(exact.index, exact, "--", color="black", linewidth=1, label="true values")
            panel.axhline(WANTED, color="grey", linewidth=0.6)
            panel.set(title=plain(f"{effect.name} = {effect.size:g}"), xlabel="People in all", ylim=(0, 1.02))
            panel.legend(frameon=False, fontsize=8)
        panels[0].set_ylabel("Power")
        tests = " ".join(f"{effect.name}: {effect.test}." for effect in plan.effects)
        page.figure(figure, f"Power{where}. {tests} The dashed line is the same test of the true values.")
    page.table(result.readable_sample_sizes(), f"People needed for {WANTED:.0%} power.")


def _scatter(estimates: pd.DataFrame) -> Figure:
    figure, panels = panel_grid(estimates["parameter"].nunique(), 5, (2.6, 3.0))
    for panel, (name, own) in zip(panels, estimates.groupby("parameter", sort=False), strict=True):
        shown = own.head(MOST_POINTS)
        low, high = np.quantile(shown[["true", "estimate"]], [0.005, 0.995])
        ends = (low - (high - low) / 30, high + (high - low) / 30)
        panel.scatter(shown["true"], shown["estimate"], s=7, alpha=0.35, linewidths=0)
        panel.plot(ends, ends, color="black", linewidth=0.7)
        panel.set(title=plain(name), xlabel="True", xlim=ends, ylim=ends, aspect="equal")
    panels[0].set_ylabel("Estimated")
    return figure


def _square(table: pd.DataFrame, rows: str, columns: str, values: str) -> pd.DataFrame:
    order = table[columns].unique()
    return table.pivot(index=rows, columns=columns, values=values).reindex(index=order, columns=order)


def _heat_map(axis: Any, matrix: pd.DataFrame, colours: str, lowest: float) -> None:
    axis.imshow(matrix, cmap=colours, vmin=lowest, vmax=1)
    names = list(map(plain, matrix))
    axis.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor", fontsize=9)
    axis.set_yticks(range(len(names)), names, fontsize=9)
    for (row, column), value in np.ndenumerate(matrix.to_numpy()):
        if abs(value) >= 0.005 or row == column:
            text, colour = (
                "–" if np.isnan(value) else f"{value:.2f}",
                "white" if abs(value) > 0.6 else "black",
            )
            axis.text(column, row, text, ha="center", va="center", fontsize=8, color=colour, in_layout=False)


def _levels(result: Recovery, table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The rows of each level that is fitted apart, with words for a caption."""
    if len(table) and result.apart:
        for level, own in table.groupby(result.apart, sort=False):
            yield "".join(f", {key} {value}" for key, value in zip(result.apart, level, strict=True)), own
    elif len(table):
        yield "", table


def _cohorts(result: Recovery) -> str:
    plan = result.plan
    return f"{plan.repeats} cohort{'s' * (plan.repeats > 1)} of {plan.subjects} people"

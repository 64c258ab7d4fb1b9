"""The report of a fit: behaviour with the best model's predictions, its parameters, and the comparison."""

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator

from ...protocols.paradigm import load_paradigm
from ..models import Positive
from ..report.figures import COLOURS, CRITERIA, Palette, draw_comparison, new_figure, panel_grid, plain
from ..report.page import Page
from .figures import add_behaviour, add_responses
from .findings import findings, methods
from .posterior_report import add_checks, add_effects, add_variation
from .result import FitResult

SHARES = ("r2", "frequency", "xp", "pxp", "r_hat")
HEADINGS = {
    "log_evidence": "log evidence",
    **CRITERIA,
    "bic_int_se": "± error",
    "r2": "R²",
    "gap_se": "± error",
    "ess": "effective draws",
    "r_hat": "R-hat",
    "link_mean": "mean (link space)",
    "link_sd": "SD (link space)",
}


def fit_report(fit: FitResult) -> Page:
    warnings = fit.warnings()
    page = Page(
        f"Model fit: {fit.protocol.name}" + (" (simulated data)" if fit.simulated else ""),
        findings(fit),
        methods(fit),
    )
    page.text(" ".join(fit.notes))
    for warning in warnings:
        page.warning(warning)
    add_fit(page, fit)
    return page


def add_fit(page: Page, fit: FitResult) -> None:
    figures = load_paradigm(fit.protocol.paradigm).module("figures")
    for posterior in fit.posteriors(fit.best):
        add_effects(page, posterior, Palette(figures))
    _add_comparison(page, fit)
    page.heading("Behaviour")
    getattr(figures, "add_behaviour", add_behaviour)(page, fit)
    add_responses(page, fit)
    for level, rows in _levels(fit.checks, fit) if len(fit.checks) else []:
        for _, own in rows.groupby("of", sort=False):
            add_checks(page, own, level)
    _add_parameters(page, fit)


def _add_comparison(page: Page, fit: FitResult) -> None:
    table = fit.comparison()
    page.heading("Model comparison")
    if len(fit.models) > 1:
        for level, rows in _levels(table, fit):
            figure, (left, right) = new_figure(1, 2, (9, 1 + 0.3 * len(rows)), sharey=True)
            draw_comparison(left, right, rows, rows["model"] == fit.best)
            page.figure(figure, f"{level}Higher is better on the left, and lower on the right.")
    hidden = [
        "xp",
        *["bic_int_se", "log_evidence_se"] * ("gap" in table),
        *["converged"] * all(table["converged"]),
    ]
    page.table(
        _shown(table.drop(columns=hidden)),
        "Frequency is the expected share of people who use a model, and pxp the probability that it is the "
        "commonest, allowing for all being equally common. R² is the squared median choice probability."
        + " The gap is how far the log evidence is behind the highest."
        * ("gap" in table),
    )
    if not (families := fit.families()).empty:
        page.table(_shown(families), "Families of models, each with the same prior weight.")


def _add_parameters(page: Page, fit: FitResult) -> None:
    page.heading(f"Parameters of {fit.best}")
    model = next(model for model in fit.models if model.name == fit.best)
    free = model.free
    if meanings := model.meanings:
        page.table(pd.DataFrame({"parameter": list(meanings), "meaning": list(meanings.values())}))
    for level, table in _levels(fit.parameters[fit.parameters["model"] == fit.best], fit):
        figure, panels = panel_grid(len(free), panel=(None, 2.7))
        for panel, (name, parameter) in zip(panels, free.items(), strict=True):
            rows = table[table["parameter"] == name].sort_values("estimate")
            ranks = np.arange(1, len(rows) + 1)
            colours = np.where(rows["constrained"], COLOURS[0], COLOURS[4])
            panel.scatter(ranks, rows["estimate"], s=np.clip(600 / len(rows), 4, 25), c=colours, zorder=3)
            # Unconstrained intervals can span hundreds of decades, so they do not set the scale.
            firm = rows[rows["constrained"]]
            panel.set_yscale("log" if isinstance(parameter, Positive) and parameter.offset >= 0 else "linear")
            panel.update_datalim(
                [(1, value) for value in (*firm["lower"], *firm["upper"], *parameter.typical)]
            )
            panel.autoscale_view()
            low, high = panel.get_ylim()
            if panel.get_yscale() == "log" and high < 300 * low:
                panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            panel.yaxis.set_major_formatter("{x:g}")
            panel.yaxis.set_minor_formatter("")
            panel.set(title=plain(name), xticks=[], ylim=(low, high))
            panel.vlines(ranks, rows["lower"], rows["upper"], colors=colours, alpha=0.35, linewidth=0.9)
        page.figure(
            figure,
            f"{level}Each participant's estimate and 95% interval, in rising order. "
            "Orange ones are not constrained by that person's own data.",
        )
    if fit.method != "ml":
        population = fit.population[fit.population["model"] == fit.best]
        columns = [*fit.apart, "parameter", "median", "lower", "upper", "link_mean", "link_sd"]
        page.table(
            _shown(population[columns]),
            "The population: its median with a 95% interval, and its normal distribution.",
        )
    for posterior in fit.posteriors(fit.best):
        add_variation(page, posterior)


def _levels(table: pd.DataFrame, fit: FitResult) -> list[tuple[str, pd.DataFrame]]:
    """The table for each level that was fitted apart, with the start of its caption."""
    if not fit.apart:
        return [("", table)]
    return [
        (
            ", ".join(f"{name} {value}" for name, value in zip(fit.apart, level, strict=True)).capitalize()
            + ". ",
            rows,
        )
        for level, rows in table.groupby(fit.apart, sort=False)
    ]


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    table = table.drop(columns="simulated", errors="ignore").dropna(axis=1, how="all")
    fixed = {name: table[name].map("{:.3f}".format, "ignore") for name in SHARES if name in table}
    table = table.astype({"ess": int} if "ess" in table else {})
    return table.assign(**fixed).round({"bic_int_se": 2}).rename(columns=HEADINGS)

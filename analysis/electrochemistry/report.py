"""The neural results as a page, with Figures 3 and 4 of Batten et al. (2024)."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...protocols.errors import InputError
from ...protocols.paradigms.ultimatum import PARADIGM
from ..report import COLOURS, Page
from ..report.figures import panel_grid
from .epochs import LAGS, REACH
from .neural_models import MODELS
from .result import NeuralFits
from .waveform import NAMES

PARTNERS = {0.5: ("Human", COLOURS[3]), -0.5: ("Computer", COLOURS[0])}
TERCILES = {"value": ("Low", "Medium", "High"), "difference": ("Negative", "Zero", "Positive")}
TERMS = {
    "condition": "a human partner",
    "value": "the offer",
    "difference": "the difference from the offer before",
}
SPREAD = "Mean ± s.e.m. across sessions, each z-scored by itself."
METHODS = {
    "rempl": "Fitted as in the paper, by restricted pseudo-likelihood with n − p degrees of freedom. These "
    "overstate the evidence when sessions are few: the default gives the same estimates with "
    "Satterthwaite's. The AICs are as MATLAB prints them, and are no basis for choosing a model.",
    "reml": "Fitted by REML, with Satterthwaite's degrees of freedom. Its AICs cannot compare fixed effects.",
    "ml": "Fitted by maximum likelihood, with Satterthwaite's degrees of freedom.",
}


def write_report(results: NeuralFits, path: Path) -> None:
    page, levels = (
        Page("Neuromodulators in the ultimatum game", _findings(results), _methods(results)),
        results.levels,
    )
    if results.simulated:
        page.warning("These data are simulated, or were predicted by a model of simulated electrodes.")
    used = levels[levels["kept"] & levels["overall"].notna()]
    page.text(
        f"{used.groupby('analyte').size().max():,} trials in {used['dataset'].nunique()} session(s) have "
        f"samples and an answer within 14 s. Levels are from the second after the event: {results.event}."
    )
    for note in results.notes:
        page.warning(note)
    page.heading("Overall levels")
    if levels["order"].notna().any():
        page.figure(overall_figure(results), f"By partner and block, and trial by trial (Figure 3). {SPREAD}")
    if levels["order"].isna().any():
        page.figure(_partner_figure(results), f"By partner, in all sessions. {SPREAD}")
    _add_coefficients(page, results, ("overall", "wide"))
    page.heading("Relative levels")
    page.figure(
        relative_figure(results),
        f"By tercile of the offer, and of its difference from the one before (Figure 4). {SPREAD}",
    )
    _add_coefficients(page, results, ("relative",))
    page.heading("Time courses")
    page.figure(_course_figure(results), f"From the event's sample. The shaded second is summed. {SPREAD}")
    if results.fits:
        page.heading("Fits")
        page.table(
            results.models.drop(columns=["formula", "method"]),
            "Every term also varies by session, with a free covariance. In a singular fit, some combination "
            "of those random effects has no variance, as is usual with few sessions.",
        )
        _add_intercepts(page, results.intercepts.query("term != 'Intercept'"))
    page.write(path)


def _add_intercepts(page: Page, table: pd.DataFrame) -> None:
    changed = table[(table["p"] < 0.05) != (table["p_with_slopes"] < 0.05)]
    page.heading("With random intercepts only").text(
        f"This is the paper's check (intercepts.tsv): {len(changed)} of {len(table)} terms cross p = 0.05. "
        "Without random slopes, differences between sessions pass for evidence, so report the full models."
    )
    if len(changed):
        page.table(changed[["analyte", "model", "term", "estimate", "p", "p_with_slopes"]])


def _findings(results: NeuralFits) -> list[str]:
    main = results.coefficients.query("model in ('N-M1', 'N-M3') and term != 'Intercept'")
    return [
        f"{row['analyte'].capitalize()}'s {MODELS[row['model']].level} level changes with "
        f"{TERMS.get(row['term'], row['term'])} "
        f"by {row['estimate']:+.2f} SD (95% interval {row['lower']:.2f} to {row['upper']:.2f}; "
        f"{row['model']})."
        for row in main[main["p"] < 0.05].to_dict("records")
    ] or ["No effect in the two main models, N-M1 and N-M3, has p < 0.05."]


def _methods(results: NeuralFits) -> str:
    fitted = METHODS[results.models["method"].iloc[0]] if results.fits else "No model could be fitted."
    return f"The levels and linear mixed models are those of {PARADIGM.paper} (doi:{PARADIGM.doi}). {fitted}"


def overall_figure(results: NeuralFits) -> Figure:
    figure, panels = _row_for_each_analyte(results, 3, width_ratios=(1, 1.3, 1.3))
    for analyte, (means, *courses) in panels.items():
        rows = _rows(results, analyte, "N-M2")
        first = (rows["condition"] * rows["order"]).groupby(rows["dataset"]).transform("mean") < 0
        for panel, opener in zip(courses, PARTNERS, strict=True):
            own, partners = rows[first == (opener > 0)], (opener, -opener)
            blocks = _across_sessions(own, "overall", "condition").reindex(partners)
            places = np.arange(2) + opener / 10
            means.errorbar(places, blocks["mean"], blocks["sem"], color="0.3", zorder=1)
            means.scatter(places, blocks["mean"], 60, [PARTNERS[partner][1] for partner in partners])
            course = _across_sessions(own, "overall", "position")
            _band(panel, course.index, course, "0.15")
            for position, share in own.groupby("position")["condition"].mean().items():
                colour = PARTNERS[0.5 if share > 0 else -0.5][1]
                panel.axvspan(position - 0.5, position + 0.5, color=colour, alpha=0.16, linewidth=0, zorder=0)  # type: ignore[operator]
            title = f"{PARTNERS[opener][0]} first (n = {own['dataset'].nunique()})"
            panel.set(title=title, xlabel="Trial")
        courses[1].sharey(courses[0])
        courses[0].autoscale()
        for name, colour in PARTNERS.values():
            means.scatter([], [], 40, colour, label=name)
        means.legend(
            frameon=False,
            ncols=2,
            loc="lower center",
            bbox_to_anchor=(0.5, 0.97),
            columnspacing=0.5,
            handletextpad=0,
        )
        means.set(xticks=(0, 1), xticklabels=("First", "Second"), xlim=(-0.5, 1.5), xlabel="Block")
        means.set_ylabel(f"Overall {NAMES[analyte]} (z)")
    return figure


def _partner_figure(results: NeuralFits) -> Figure:
    figure, panels = _row_for_each_analyte(results, 1)
    for analyte, (panel,) in panels.items():
        means = _across_sessions(_rows(results, analyte, "N-M1"), "overall", "condition").reindex(
            list(PARTNERS)
        )
        names, colours = zip(*PARTNERS.values(), strict=True)
        panel.bar(names, means["mean"], 0.4, yerr=means["sem"], color=colours)
        panel.set_ylabel(f"Overall {NAMES[analyte]} (z)")
    return figure


def relative_figure(results: NeuralFits) -> Figure:
    figure, panels = _row_for_each_analyte(results, 2, sharey=True)
    for analyte, pair in panels.items():
        rows = _rows(results, analyte, "N-M3")
        for panel, (term, names), colour in zip(pair, TERCILES.items(), COLOURS[::4], strict=True):
            means = _across_sessions(rows.assign(bin=terciles(rows, term)), "relative", "bin").reindex(
                range(3)
            )
            panel.errorbar(range(3), means["mean"], means["sem"], color="0.3", marker="o", ms=8, mfc=colour)
            panel.set(xticks=range(3), xticklabels=names, xlim=(-0.5, 2.5), xlabel=_title(term))
        pair[0].set_ylabel(f"Relative {NAMES[analyte]} (z)")
    return figure


def terciles(rows: pd.DataFrame, term: str) -> "pd.Series[int]":
    """0, 1 or 2 within each session, with MATLAB's quantiles. Ties fall as in the authors' figure."""

    def binned(values: "pd.Series[float]") -> Any:
        edges = np.quantile(values, [1 / 3, 2 / 3], method="hazen")
        return np.digitize(values, edges, right=term == "value")

    return rows.groupby("dataset")[term].transform(binned).astype(int)


def _course_figure(results: NeuralFits) -> Figure:
    figure, panels = _row_for_each_analyte(results, 2, sharey=True)
    for analyte, pair in panels.items():
        rows, samples = _rows(results, analyte, "N-M3"), results.epochs[analyte]
        own = pd.DataFrame(samples[rows.index], rows.index)
        spread = rows["dataset"].map(
            {name: part.stack().std() for name, part in own.groupby(rows["dataset"])}
        )
        changes = own.sub(own[REACH], axis=0).div(spread, axis=0)
        for panel, (term, names) in zip(pair, TERCILES.items(), strict=True):
            bins = terciles(rows, term)
            for number, name in enumerate(names):
                course = changes[bins == number].groupby(rows["dataset"]).mean().agg(["mean", "sem"]).T
                _band(panel, LAGS, course, COLOURS[(0, 6, 1)[number]], name)
            panel.axvspan(0, 1, color="0.92", zorder=0)
            panel.legend(
                title=_title(term), frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 0.97)
            )
            panel.set_xlabel("Seconds from the event")
        pair[0].set_ylabel(f"Change in {NAMES[analyte]} (z)")
    return figure


def _add_coefficients(page: Page, results: NeuralFits, levels: tuple[str, ...]) -> None:
    for name, model in MODELS.items():
        rows = results.coefficients.query("model == @name and term != 'Intercept'")
        if model.level in levels and len(rows):
            table = pd.DataFrame([_as_printed(row) for _, row in rows.iterrows()])
            page.table(table, f"{name}: {model.level} ~ {model.terms}")


def _as_printed(row: "pd.Series[Any]") -> dict[str, str]:
    return {
        "analyte": row["analyte"],
        "term": row["term"],
        "β ± 95% CI": f"{row['estimate']:z.2f} ± {row['upper'] - row['estimate']:.2f}",
        "t": f"{row['statistic']:.2f}",
        "df": f"{round(row['df'], 1):g}",
        "p": f"{row['p']:.3f}" if row["p"] >= 0.001 else "< 0.001",
    }


def _row_for_each_analyte(results: NeuralFits, columns: int, **options: Any) -> tuple[Figure, dict[str, Any]]:
    count = len(results.epochs)
    figure, panels = panel_grid(count * columns, columns, (None, 2.7), **options)
    for panel in panels:
        panel.axhline(0, color="0.6", linewidth=0.8, zorder=0)
    return figure, dict(zip(results.epochs, panels.reshape(count, columns), strict=True))


def _rows(results: NeuralFits, analyte: str, model: str) -> pd.DataFrame:
    """A model's rows, indexed by their place among the trials; none if no trial qualifies."""
    levels = results.levels[results.levels["analyte"] == analyte].reset_index(drop=True)
    levels = levels.assign(position=levels.groupby("dataset").cumcount() + 1)
    try:
        return MODELS[model].rows(levels)
    except InputError:
        return levels.iloc[:0]


def _across_sessions(rows: pd.DataFrame, level: str, by: str) -> pd.DataFrame:
    return rows.groupby([by, "dataset"])[level].mean().groupby(by).agg(["mean", "sem"])


def _band(panel: Axes, x: Any, course: pd.DataFrame, colour: str, label: str = "") -> None:
    mean, sem = course["mean"].to_numpy(float), course["sem"].to_numpy(float)
    panel.fill_between(x, mean - sem, mean + sem, color=colour, alpha=0.2, linewidth=0)
    panel.plot(x, mean, color=colour, linewidth=1.3, label=label)


def _title(term: str) -> str:
    return "Value" if term == "value" else "Value difference"

"""A paper's analyses as files: a table for each, the figures, and one page that holds them all."""

from pathlib import Path

import numpy as np
import pandas as pd

from ...protocols.tsv import MISSING, refuse_existing, write_table
from ..fitting.draws_file import write_draws
from ..report import Page
from .result import Findings, Plot, Table

_PROSE = ("formula", "method")
_FILE_ONLY = ["singular", "converged", "notes", "simulated"]


def write_findings(result: Findings, out: Path) -> None:
    tables = result.tables
    refuse_existing(out / "report.html", out / "figures", *(out / f"{name}.tsv" for name in tables))
    for name, table in tables.items():
        write_table(out / f"{name}.tsv", table)
    page = Page(
        f"Statistics: {result.protocol.name}" + (" (simulated data)" if result.simulated else ""),
        result.findings,
        result.methods,
    )
    page.text(" ".join(result.notes))
    for warning in result.warnings:
        page.warning(warning)
    _add_omissions(page, result)
    heading = None
    for part in result.parts:
        if isinstance(part, str):
            heading = part
        elif not isinstance(part, Plot | Table):
            part(page)
        elif isinstance(part, Plot) or (part.cases and part.layout != "hidden"):
            if heading:
                page.heading(heading)
                heading = None
            if isinstance(part, Plot):
                _add_plot(page, part, result.simulated)
            else:
                _add_table(page, part)
    if result.fit:
        write_draws(result.fit.posteriors(), out / "draws")
    page.write(out / "report.html")


def _add_omissions(page: Page, result: Findings) -> None:
    page.heading("Exclusions")
    if result.exclusions.empty:
        page.text("No participant or trial was excluded.")
    else:
        page.table(result.excluded_by_rule(), "Each person and trial is listed in exclusions.tsv.")
    if len(left_out := result.left_out):
        page.heading("Left out")
        for reason, rows in left_out.groupby("reason", sort=False):
            page.text(f"{'; '.join(rows['analysis'])}: {reason}.")


def _add_plot(page: Page, plot: Plot, simulated: bool) -> None:
    figure = plot.draw()
    if simulated:
        figure.suptitle("Simulated data", x=1, ha="right", size=8, color="grey")
    page.figure(figure, plot.caption, plot.name)


def _add_table(page: Page, table: Table) -> None:
    page.text(" ".join(filter(None, [f"{table.title} ({table.name}.tsv).", table.caption])))
    if table.layout == "file":
        return
    for labels, rows in table.cases if table.layout == "apart" else [({}, table.frame())]:
        if labels:
            page.text(" ".join(f"{name.capitalize()}: {value}." for name, value in labels.items()))
        if "notes" in rows and rows["notes"].nunique(dropna=False) > 1:
            faults = [~rows["converged"], rows["singular"]]
            rows = rows.assign(fit=np.select(faults, ["did not converge", "singular"], "sound"))
        elif "notes" in rows and pd.notna(note := rows["notes"].iloc[0]):
            page.warning(note)
        said = [name for name in _PROSE if name in rows and rows[name].nunique() == 1]
        caption = " ".join(f"{name.capitalize()}: {rows[name].iloc[0]}." for name in said)
        page.table(_compact(rows.drop(columns=[*said, *_FILE_ONLY], errors="ignore")), caption)


def _compact(rows: pd.DataFrame) -> pd.DataFrame:
    """Narrow enough for the page: intervals in one column, and whole numbers without decimals."""
    rows = rows.drop(columns=rows.filter(regex="^(rank_biserial|median_)").columns).dropna(axis=1, how="all")
    if "term" in rows:
        rows = rows.assign(
            term=rows["term"]
            .astype(str)
            .str.replace(r"\[T\.(.*?)\]", r" (\1)", regex=True)
            .str.replace(":", " × ")
        )
    for lower, upper in (("lower", "upper"), ("r_lower", "r_upper")):
        if lower in rows:
            intervals = [
                f"{a:.3g},\N{NO-BREAK SPACE}{b:.3g}" for a, b in zip(rows[lower], rows[upper], strict=True)
            ]
            rows = rows.assign(**{lower: intervals}).drop(columns=upper).rename(columns={lower: "95% CI"})
    for name in rows.columns.intersection(["df", "W", "V"]):
        if np.isinf(rows[name]).all():
            rows = rows.drop(columns=name)
        elif (rows[name] % 1 == 0).all():
            rows = rows.astype({name: int})
    small = {
        name: rows[name].map(_probability) for name in rows.columns.intersection(["p", "p_fdr", "xp", "pxp"])
    }
    return rows.assign(**small)


def _probability(value: float) -> str:
    if np.isnan(value):
        return MISSING
    return "<0.0001" if value < 0.0001 else f"{value:.4f}"

"""The page that `sociolab study status` writes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from ...protocols.screening import FAST_SECONDS
from ...protocols.trials import Row
from ..report import COLOURS, Page, new_figure, plain

MEASURES = {
    "missed": "Missed trials",
    "response_time": "Median response time (s)",
    "one_side": "Most used button",
    "better": "Better choices",
}
CAPTIONS = {
    "balance": "People at each combination of levels, without those who withdrew or did not consent.",
    "people": "Each participant. A factor within people shows its levels in the order of the visits.",
    "reliability": "Cronbach's alpha with its 95% interval, over those not excluded who answered every item.",
    "tasks": (
        f"Each task in each visit. Fast answers took under {FAST_SECONDS:g} s; one_side is the share of "
        "the most used button; p tests the share of better choices against chance."
    ),
}


def write_report(
    path: Path, title: str, tables: Mapping[str, Sequence[Row]], summary: str, notes: Sequence[str]
) -> None:
    page = Page(title).text(summary)
    for note in notes:
        page.warning(note)
    frames = {name: pd.DataFrame(list(rows)) for name, rows in tables.items() if rows}
    if "tasks" in frames:
        tasks = frames["tasks"]
        doubtful = tasks[tasks["warnings"].notna() | tasks["excluded"].notna()]
        page.heading("Needs a look")
        if len(doubtful):
            columns = ["participant_id", "visit", "task", "verdict", "warnings", "excluded"]
            page.table(doubtful[columns].fillna(""), "A warning excludes nobody; only the study's rules do.")
        else:
            page.text("No task drew a warning, and none is excluded.")
        for task, own in tasks.groupby("task"):
            page.figure(_spread(own), f"{task}: each visit of each person. Orange drew a warning.")
        frames["tasks"] = tasks.drop(columns=["warnings", "excluded"])
    for name, caption in CAPTIONS.items():
        if name in frames:
            table = frames[name].dropna(axis=1, how="all")
            words = table.select_dtypes(exclude="number").columns
            page.heading(name.capitalize()).table(table.fillna(dict.fromkeys(words, "")), caption)
    for outdated in (path, *path.parent.glob("figures/*.svg")):
        outdated.unlink(missing_ok=True)
    page.write(path)


def _spread(tasks: pd.DataFrame) -> Figure:
    shown = {name: label for name, label in MEASURES.items() if tasks[name].notna().any()}
    figure, panels = new_figure(1, max(1, len(shown)), (9.0, 2.2))
    figure.suptitle(plain(tasks["task"].iloc[0]), x=0.06, ha="left", fontsize=11)
    warned = tasks["warnings"].notna()
    for panel, (name, label) in zip(panels, shown.items(), strict=False):
        values = tasks[name].astype(float)
        span = (0, values.max() * 1.05 + 1e-3) if name == "response_time" else (0, 1)
        parts = [values[~warned].dropna(), values[warned].dropna()]
        panel.hist(parts, 20, range=span, stacked=True, color=COLOURS[:2], histtype="stepfilled")
        panel.set_xlabel(label)
        panel.yaxis.get_major_locator().set_params(integer=True)
        if name == "better":
            panel.axvline(tasks["chance"].astype(float).mean(), color="black", lw=0.8, ls=":")
    return figure

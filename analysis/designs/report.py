"""Planned events files, and the report on how good their timing is."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from ...protocols.participant import Participant
from ...protocols.protocol import Protocol
from ...protocols.timing import run_seconds, volumes_for
from ...protocols.tsv import refuse_existing, write_table
from ..report import COLOURS, GREY, Page, new_figure, plain
from .planning import RunDesign, design_run

COLLINEAR = 0.7


def write_designs(protocol: Protocol, participant: Participant, tr: float, out: Path) -> pd.DataFrame:
    """Write each run's planned events and `report.html`, and give the table of run lengths."""
    numbers = range(1, protocol.timing.fmri.runs + 1)
    paths = [out / f"task-{protocol.task_label}_run-{run:02}_events.tsv" for run in numbers]
    refuse_existing(out / "report.html", *paths)
    designs = [design_run(protocol, participant, run) for run in numbers]
    seconds = [run_seconds(design.durations, protocol.timing.fmri) for design in designs]
    lengths = pd.DataFrame(
        {"run": numbers, "trials": [len(design.trials) for design in designs], "seconds": seconds}
    )
    lengths["volumes"] = [volumes_for(length, tr) for length in seconds]

    settings = protocol.design
    page = Page(f"fMRI design: {protocol.name}").text(f"For {participant.id}, with seed {participant.seed}.")
    page.heading("On the scanner").table(
        lengths, f"Stored volumes at a TR of {tr:g} s; dummy scans come on top."
    )
    page.heading("Timeline").figure(_timeline(designs), "The modelled phases of each run, from its zero.")
    page.heading("Efficiency").text(
        f"Efficiency is 1 over a contrast's variance, for white noise, a {settings.high_pass:g} s high-pass "
        f"filter and the {' and '.join(settings.hrf)} response. Modulators come from simulated players."
    )
    figure, gains = _efficiency(designs)
    page.figure(figure, "Grey: 1,000 random orderings of the protocol's intervals. Line: this design.")
    page.table(gains, "This design's efficiency over that of the median random ordering.")
    page.heading("Collinearity")
    for run, design in enumerate(designs, start=1):
        correlations = design.correlations()
        page.table(
            correlations.round(2).reset_index(names=f"run {run}"), "Correlations of the filtered regressors."
        )
        if (correlations.abs() > COLLINEAR).to_numpy().sum() > len(correlations):
            page.warning(
                f"In run {run}, regressors correlate above {COLLINEAR}: widen the jitter between them, "
                "unless both modulate one phase."
            )
    for path, design in zip(paths, designs, strict=True):
        write_table(path, design.events())
    page.write(out / "report.html")
    return lengths


def _timeline(designs: Sequence[RunDesign]) -> Figure:
    figure, (panel,) = new_figure(size=(9, 1.1 + 0.5 * len(designs)))
    for row, design in enumerate(designs):
        events = design.events()
        for number, phase in enumerate(design.protocol.design.phases):
            spans = events.loc[events["trial_type"] == phase, ["onset", "duration"]].to_numpy()
            colour = COLOURS[number % len(COLOURS)]
            panel.broken_barh(
                spans, (row - 0.35, 0.7), color=colour, linewidth=0, label=None if row else phase
            )
    panel.set_yticks(range(len(designs)), [f"run {row + 1}" for row in range(len(designs))])
    panel.set(xlabel="Seconds", xlim=(0, None))
    panel.invert_yaxis()
    figure.legend(loc="outside upper right", ncols=6, frameon=False)
    return figure


def _efficiency(designs: Sequence[RunDesign]) -> tuple[Figure, pd.DataFrame]:
    contrasts = len(designs[0].protocol.design.weights())
    figure, panels = new_figure(len(designs), contrasts, (9, 0.6 + 1.3 * len(designs)), sharex="col")
    gains = []
    for run, (design, row) in enumerate(zip(designs, panels.reshape(len(designs), -1), strict=True), start=1):
        chance = design.random_efficiency()
        ratios = design.efficiency() / chance.median()
        gains.append({"run": run, **ratios.to_dict()})
        for panel, name in zip(row, chance.columns, strict=True):
            panel.hist(chance[name] / chance[name].median(), 30, color=GREY)
            panel.locator_params(axis="x", nbins=4)
            panel.axvline(ratios[name], color=COLOURS[1], linewidth=2)
            panel.set(yticks=[], title=plain(name) if run == 1 else "")
        row[0].set_ylabel(f"run {run}")
    figure.supxlabel("Efficiency, relative to the median random ordering", fontsize="medium")
    return figure, pd.DataFrame(gains)

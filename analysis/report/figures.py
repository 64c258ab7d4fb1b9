"""The reports' style, and the pieces that several figures share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# The Okabe-Ito palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555", "#F0E442")
GREY = "#b4bcc4"
CRITERIA = {"bic_int": "integrated BIC", "bic": "BIC"}


def new_figure(
    rows: int = 1,
    columns: int = 1,
    size: tuple[float, float] = (9.0, 3.4),
    used: int | None = None,
    **sharing: Any,
) -> tuple[Figure, Any]:
    """A figure in the reports' style and its flat array of axes, or the first `used`. It needs no screen."""
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False, **sharing).ravel()
    for number, panel in enumerate(panels):
        panel.spines[["top", "right"]].set_visible(False)
        panel.set_prop_cycle(color=COLOURS)
        panel.set_visible(used is None or number < used)
    return figure, panels[:used]


def plain(text: object) -> str:
    """Keep Matplotlib from reading a user's dollar signs as a formula."""
    return str(text).replace("$", r"\$")


def stretch_middles(trials: "pd.Series[int]", width: int) -> "pd.Series[float]":
    """For each trial number, the middle of its stretch of `width` trials."""
    return (trials - 1) // width * width + (width + 1) / 2


def draw_people(panel: Axes, place: int, values: "pd.Series[float]", colour: str, error: object) -> None:
    offsets = np.random.default_rng(0).uniform(-0.25, 0.25, len(values))
    panel.scatter(place + offsets, values, s=np.clip(900 / len(values), 2, 16), color=colour, alpha=0.6, lw=0)
    panel.errorbar(place, values.mean(), np.asarray(error), fmt="o", color="black", markersize=4, capsize=4)


def draw_comparison(left: Axes, right: Axes, models: pd.DataFrame, best: "pd.Series[bool]") -> None:
    """Bars for one cohort's rows of `Fit.comparison`."""
    criterion = "bic" if "bic" in models else "bic_int"
    models, best = models[models["pxp"].notna()], best[models["pxp"].notna()]
    names, colours = models["model"].map(plain), np.where(best, COLOURS[0], GREY)
    left.barh(names, models["pxp"], color=colours)
    left.set(xlim=(0, 1), ylim=(len(models) - 0.4, -0.6), xlabel="Protected exceedance probability")
    if "gap" in models:
        right.barh(names, models["gap"], xerr=models["gap_se"], color=colours)
        right.set(xlabel="Log evidence behind the highest (± standard error)")
        return
    right.barh(names, models[criterion] - models[criterion].min(), color=colours)
    right.set(xlabel=f"Excess over the lowest {CRITERIA[criterion]}")


def panel_grid(
    count: int, most_across: int = 4, panel: tuple[float | None, float] = (None, 3.0), **sharing: Any
) -> tuple[Figure, Any]:
    """`count` panels in rows of even length. `panel` is one's size; with no width they fill the page's."""
    down = max(1, -(-count // most_across))
    across = max(1, -(-count // down))
    width = 9.0 if panel[0] is None else max(4.0, panel[0] * across)
    return new_figure(down, across, (width, panel[1] * down), count, **sharing)


class Palette:
    """A level keeps its colour and its wording throughout a report, and a paradigm's conditions in all of
    its.

    Parameters
    ----------
    figures
        A paradigm's module of figures, which may set `CONDITION_COLOURS` and `WORDING`.
    """

    def __init__(self, figures: object = None) -> None:
        self._colours: dict[Any, str] = dict(getattr(figures, "CONDITION_COLOURS", {}))
        self._wording: dict[str, str] = getattr(figures, "WORDING", {})

    def colours(self, levels: Sequence[Any]) -> dict[Any, str]:
        for level in (level for level in levels if level not in self._colours):
            beside, used = [self._colours.get(other) for other in levels], list(self._colours.values())
            self._colours[level] = min(COLOURS, key=lambda colour: (beside.count(colour), used.count(colour)))
        return {level: self._colours[level] for level in levels}

    def label(self, name: object) -> str:
        text = " ".join(self._wording.get(word, word) for word in str(name).split("_"))
        return plain(text[:1].upper() + text[1:])

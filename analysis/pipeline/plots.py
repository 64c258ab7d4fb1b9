"""The few kinds of figure that the papers use. Tables come in long, with one row for each point or trial."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import stdtrit

from ..report.figures import GREY, Palette, draw_comparison, new_figure, panel_grid

PANELS_IN_A_ROW = 4
MEDIAN_RESAMPLES = 1000


def curves(
    palette: Palette,
    table: pd.DataFrame,
    x: str,
    y: str,
    lines: str,
    panels: str,
    unit: str = "participant_id",
) -> Figure:
    """Means over units with a band of one standard error, in a panel for each level."""
    levels = _levels(table[panels])
    figure, grid = panel_grid(len(levels), sharey=True)
    axes = dict(zip(levels, grid, strict=True))
    colours = palette.colours(_levels(table[lines]))
    for level, panel in axes.items():
        for line, colour in colours.items():
            own = table[(table[panels] == level) & (table[lines] == line)]
            points = own.groupby([x, unit])[y].mean().groupby(x)
            mean, error = points.mean(), points.sem()
            panel.fill_between(mean.index, mean - error, mean + error, color=colour, alpha=0.2, lw=0)
            panel.plot(mean.index, mean, ".-", color=colour)
        panel.set(xlabel=palette.label(x), title=palette.label(level) if len(axes) > 1 else "")
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=table[x].max() > 2))
    _finish(palette, figure, y, colours)
    return figure


def dots(
    palette: Palette,
    table: pd.DataFrame,
    x: str,
    y: str,
    hue: str,
    median: bool = False,
    panels: str | None = None,
) -> Figure:
    """Each row as a dot, with the mean or median and its standard error."""
    levels = [None] if panels is None else _levels(table[panels])
    figure, grid = panel_grid(len(levels), sharey=True)
    axes = dict(zip(levels, grid, strict=True))
    places, colours = _levels(table[x]), palette.colours(_levels(table[hue]))
    random, width = np.random.default_rng(0), 0.8 / (1 if hue == x else max(len(colours), 1))
    for level, panel in axes.items():
        shown = table if panels is None else table[table[panels] == level]
        for (place, shade), own in shown.dropna(subset=y).groupby([x, hue], observed=True):
            values = own[y].to_numpy()
            at = places.index(place) - 0.4 + width * (list(colours).index(shade) * (hue != x) + 0.5)
            spread = at + width * random.uniform(-0.35, 0.35, len(values))
            panel.scatter(spread, values, s=_size(len(values)), color=colours[shade], alpha=0.55, lw=0)
            centre, error = own[y].mean(), own[y].sem()
            if median:
                medians = np.median(random.choice(values, (MEDIAN_RESAMPLES, len(values))), axis=1)
                centre, error = own[y].median(), medians.std()
            panel.errorbar(at, centre, np.asarray(error), fmt="o", color="black", markersize=4, capsize=4)
        panel.set_xticks(range(len(places)), [palette.label(place) for place in places])
        panel.set(xlim=(-0.6, len(places) - 0.4), title="" if level is None else palette.label(level))
    _finish(palette, figure, y, {} if hue == x else colours)
    return figure


def scatters(palette: Palette, x: "pd.Series[Any]", ys: pd.DataFrame, hue: "pd.Series[Any]") -> Figure:
    """A panel for each column of `ys`, with a least-squares line for each level. All share an index."""
    levels = list(ys.columns)
    figure, grid = panel_grid(len(levels))
    axes = dict(zip(levels, grid, strict=True))
    colours = palette.colours(_levels(hue))
    for name, panel in axes.items():
        points = pd.DataFrame({"x": x, "y": ys[name], "hue": hue}).dropna()
        for level, own in points.groupby("hue", observed=True):
            panel.scatter(own["x"], own["y"], s=_size(len(own)), color=colours[level], alpha=0.6, lw=0)
            if len(own) > 3 and own["x"].std() > 1e-9:
                _trend(panel, own, colours[level])
        panel.set(xlabel=palette.label(x.name), title=palette.label(name))
    _finish(palette, figure, "", colours)
    return figure


def against(
    palette: Palette, table: pd.DataFrame, x: str, ys: Sequence[str], y_label: str, panels: str
) -> Figure:
    """Columns in the same units as `x`, about the line on which they would equal it."""
    levels = _levels(table[panels])
    figure, grid = panel_grid(len(levels), sharex=True, sharey=True)
    axes = dict(zip(levels, grid, strict=True))
    colours = palette.colours(ys)
    for level, panel in axes.items():
        own = table[table[panels] == level]
        panel.axline((table[x].mean(), table[x].mean()), slope=1, color=GREY, zorder=0)
        for name, colour in colours.items():
            panel.scatter(own[x], own[name], s=_size(len(own)), color=colour, alpha=0.7, lw=0)
        panel.set(xlabel=palette.label(x), title=palette.label(level))
    _finish(palette, figure, y_label, colours)
    return figure


def comparison(palette: Palette, table: pd.DataFrame, apart: Sequence[str]) -> Figure:
    cohorts = [rows for _, rows in table.groupby(list(apart), sort=False)] if apart else [table]
    height = len(cohorts) * 1.1 + 0.25 * len(table)
    figure, axes = new_figure(len(cohorts), 2, (9, height), sharey=True)
    for rows, (left, right) in zip(cohorts, axes.reshape(-1, 2), strict=True):
        draw_comparison(left, right, rows, rows["pxp"] == rows["pxp"].max())
        left.set(title=", ".join(palette.label(rows[key].iloc[0]) for key in apart))
    return figure


def _finish(palette: Palette, figure: Figure, y_label: str, colours: dict[Any, str]) -> None:
    first = figure.axes[0]
    first.set(ylabel=palette.label(y_label))
    if len(colours) > 1:
        keys = [first.plot([], [], "o", color=colour)[0] for colour in colours.values()]
        names = [palette.label(level) for level in colours]
        figure.legend(keys, names, loc="outside lower center", ncols=PANELS_IN_A_ROW, frameon=False)


def _trend(panel: Axes, points: pd.DataFrame, colour: str) -> None:
    middle = points["x"].mean()
    line, covariance = np.polyfit(points["x"] - middle, points["y"], 1, cov=True)
    along = np.linspace(points["x"].min(), points["x"].max(), 30)
    fitted = np.polyval(line, along - middle)
    band = stdtrit(len(points) - 2, 0.975) * np.sqrt(
        covariance[0, 0] * (along - middle) ** 2 + covariance[1, 1]
    )
    panel.fill_between(along, fitted - band, fitted + band, color=colour, alpha=0.2, lw=0)
    panel.plot(along, fitted, color=colour)


def _levels(column: "pd.Series[Any]") -> list[Any]:
    """In a category's own order, or else as they come."""
    return list((column.sort_values() if column.dtype == "category" else column).dropna().unique())


def _size(count: int) -> float:
    return float(np.clip(1000 / count, 3, 22))

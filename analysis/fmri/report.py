"""The reports of the group level and of a comparison, each one HTML file."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..common.arrays import Array, Mask
from ..common.extras import require
from ..report import COLOURS, Page, new_figure
from ..report.figures import draw_people, plain
from .maps import Maps
from .results import DECISIVE, Comparison, GroupResult, map_stem

MOST_ROWS, MOST_PANELS, MOST_SCATTERS = 20, 6, 42
FDR = 0.05


def group_report(result: GroupResult) -> Page:
    maps = result.maps
    page = _page(f"Model-based fMRI: {maps.settings['task']}", result.warnings)
    page.text(_methods(maps)).text(
        f"Each contrast of {len(maps.people)} participants was tested against zero by flipping signs, up to "
        f"{result.permutations:,} times. Voxels with two-sided p < {result.height:g} that share a face "
        f"form clusters, which are significant by size at a family-wise p of {result.alpha:g} or less. "
        "Effects are in per cent of the mean signal for each unit of the regressor."
    )
    if result.regressors:
        page.text(
            f"The effects are {result.regressors.effects.text}. Each term was tested with the others held "
            "constant, by flipping the signs of the residuals without it, and with a t that allows for "
            "unequal variances (HC2). Each map is corrected on its own."
        )
    significant = result.significant
    stems = np.array(
        [map_stem(*pair) for pair in zip(significant["contrast"], significant["term"], strict=True)], str
    )
    for name, z in result.surviving.items():
        page.heading(name)
        found = significant[stems == name].drop(columns=["contrast", "term"])
        if len(found):
            peak = found[["x", "y", "z"]].iloc[0].tolist()
            caption = "z in the significant clusters, and slices through the peak of the largest."
            page.figure(_brain(maps, maps.mask, z, peak), caption)
            page.table(found.head(MOST_ROWS).astype({"voxels": int}), "Peaks in mm. All are in clusters.tsv.")
        else:
            page.text("No cluster is significant.")
        if len(folds := result.leave_one_out) and (folds["found_by"] == name).any():
            caption = (
                "Leave one subject out: each person's effects in the cluster that the others give, with the "
                "mean and its standard error."
            )
            page.figure(_folds(folds[folds["found_by"] == name]), caption)
            if len(tests := result.leave_one_out_tests):
                caption = (
                    "p by flipping signs. The cluster was chosen for being significant, so read these as its "
                    "size and as comparisons of conditions, and not as a second test of it."
                )
                page.table(tests[tests["found_by"] == name].drop(columns="found_by"), caption)
    if len(result.regions):
        page.heading("Regions")
        page.figure(_regions(result.regions), f"Means with 95% intervals; filled where q < {FDR}.")
        page.table(
            result.regions, "p by flipping signs; q is the false discovery rate over a contrast's regions."
        )
    if len(result.region_differences):
        caption = (
            "Each region minus the mean of all. The mixed model has a random "
            "intercept and takes all regions to "
            "be equally noisy; p and q, by flipping signs, do not."
        )
        page.heading("Differences between regions").table(result.region_differences, caption)
    if result.regressors and len(result.region_effects):
        page.heading("Brain and behaviour")
        for name in result.regressors.table.columns:
            caption = f"Each person's effect against their {name}, with no other term held constant."
            page.figure(_scatters(result, result.regressors.table[name]), caption)
        caption = (
            "Estimates are for one unit of the term. p is by flipping signs, and q "
            "runs over the regions. r and "
            "rho are Pearson's and Spearman's partial correlations, whose own p "
            "values assume equal variances."
        )
        page.table(result.region_effects, caption)
    page.heading("Participants").table(result.participants)
    for note in maps.notes:
        page.text(note)
    page.heading("Design").figure(_design(maps), f"The regressors of {maps.people[0]}'s first run.")
    return page


def comparison_report(result: Comparison) -> Page:
    first = result.models[0]
    page = _page(f"Model evidence: {first.settings['task']}", result.warnings)
    for name, maps in zip("AB", result.models, strict=True):
        page.text(f"Model {name} (in {maps.folder.name}). {_methods(maps)}")
    page.text(
        f"In each of {len(result.pxp):,} voxels, the two models' BIC for {len(result.people)} participants "
        "entered a random-effects selection. It is not corrected for the number of voxels."
    )
    page.heading("Where a model wins")
    if not len(result.clusters):
        return page.text(f"Neither model has a protected exceedance probability over {DECISIVE} anywhere.")
    signed = np.select([result.pxp > DECISIVE, result.pxp < 1 - DECISIVE], [result.pxp, result.pxp - 1])
    page.figure(
        _brain(first, result.mask, signed, result.clusters[["x", "y", "z"]].iloc[0].tolist()),
        f"Protected exceedance probability over {DECISIVE}: red for A, blue for B.",
    )
    return page.table(
        result.clusters.head(MOST_ROWS), "The log Bayes factor is a person's mean, for A over B."
    )


def _page(title: str, warnings: list[str]) -> Page:
    page = Page(title)
    for text in warnings:
        page.warning(text)
    return page


def _methods(maps: Maps) -> str:
    glm = maps.glm
    parts = [f"Phases: {', '.join(glm.phases)}"]
    if glm.modulators:
        listed = ", ".join(f"{name} on {phase}" for name, phase in glm.modulators.items())
        kind = "Standardised" if glm.standardise else "Centred"
        parts.append(f"{kind} modulators: {listed} (behavioural model: {maps.settings['model']})")
    parts += [f"Each is split by {column}" for column in glm.by]
    parts.append(
        f"Space {maps.settings['space']}, {glm.smoothing:g} mm smoothing, the {glm.hrf} response, cosines to "
        f"{glm.high_pass:g} s and AR(1) noise. Confounds: {', '.join(glm.confounds) or 'none'}"
    )
    if glm.max_displacement:
        parts.append(
            f"Volumes that moved over {glm.max_displacement:g} mm were censored, and anyone with over "
            f"{glm.max_censored:.0%} of them excluded"
        )
    return ". ".join(parts) + "."


def _brain(maps: Maps, mask: Mask, values: Array, peak: list[float]) -> Figure:
    plotting = require("nilearn.plotting", "fmri")
    image, figure = maps.grid.unmask(values, mask), Figure(figsize=(9, 5.4))
    limit = float(np.abs(values).max())
    style: dict[str, Any] = {"threshold": 1e-6, "vmax": limit, "symmetric_cbar": True, "cmap": "RdBu_r"}
    style |= {"figure": figure, "resampling_interpolation": "nearest"}
    # The outlines and the anatomy are those of the MNI template, which would mislead in another space.
    if in_mni := maps.settings["space"].startswith("MNI152"):
        plotting.plot_glass_brain(
            image, axes=(0, 0.52, 1, 0.46), display_mode="lyrz", plot_abs=False, colorbar=False, **style
        )
    background = {} if in_mni else {"bg_img": maps.grid.unmask(1.0, maps.mask), "black_bg": False}
    axes = (0, 0.02, 0.97, 0.48 if in_mni else 0.9)
    plotting.plot_stat_map(image, axes=axes, cut_coords=peak, draw_cross=False, **background, **style)
    return figure


def _folds(table: pd.DataFrame) -> Figure:
    clusters = list(table.groupby("cluster"))[:MOST_PANELS]
    size = (9.0, 1.0 + 0.3 * table["contrast"].nunique())
    figure, panels = new_figure(1, len(clusters), size, sharey=True)
    for panel, (number, rows) in zip(panels, clusters, strict=True):
        groups = rows.groupby("contrast", sort=False)["estimate"]
        panel.axvline(0, color="0.7", linewidth=0.8)
        panel.plot(rows["estimate"], groups.ngroup(), ".", color=COLOURS[0], alpha=0.35)
        panel.errorbar(groups.mean(), range(groups.ngroups), xerr=groups.sem(), fmt="o", color=COLOURS[1])
        panel.set(title=f"Cluster {number}", ylim=(groups.ngroups - 0.5, -0.5))
        panel.set_yticks(range(groups.ngroups), groups.mean().index, parse_math=False)
    return figure


def _regions(table: pd.DataFrame) -> Figure:
    contrasts = list(table.groupby("contrast", sort=False))
    columns = min(len(contrasts), 3)
    rows, shown = -(-len(contrasts) // columns), min(table["region"].nunique(), 2 * MOST_ROWS)
    size = (9.0, min(rows * (0.9 + 0.28 * shown), 100))
    figure, panels = new_figure(rows, columns, size, len(contrasts), sharey=True)
    for panel, (name, every) in zip(panels, contrasts, strict=True):
        own, places = every.head(shown), np.arange(shown)
        panel.axvline(0, color="0.7", linewidth=0.8)
        panel.hlines(places, own["lower"], own["upper"], color=COLOURS[0])
        fills = np.where(own["q"] < FDR, COLOURS[0], "white")
        panel.scatter(own["mean"], places, facecolors=fills, edgecolors=COLOURS[0], zorder=3)
        panel.set_title(name, fontsize="medium")
        panel.set_ylim(shown - 0.5, -0.5)
        panel.set_yticks(places, own["region"], parse_math=False)
    return figure


def _scatters(result: GroupResult, scores: "pd.Series[Any]") -> Figure:
    """In a cluster, only the contrast that found it and that contrast's conditions."""
    folds = result.cluster_estimates
    if len(folds):
        folds = folds[
            [own.startswith(by) for own, by in zip(folds["contrast"], folds["found_by"], strict=True)]
        ]
    points = pd.concat([result.region_estimates, folds])
    points = points.assign(score=points["participant_id"].map(scores)).dropna(subset=["score", "estimate"])
    shown = list(points.groupby(["contrast", "region"], sort=False))[:MOST_SCATTERS]
    rows = max(1, -(-len(shown) // 3))
    figure, panels = new_figure(rows, 3, (9.0, 2.6 * rows), len(shown))
    for panel, ((contrast, region), own) in zip(panels, shown, strict=True):
        if pd.api.types.is_numeric_dtype(scores):
            panel.scatter(own["score"], own["estimate"], s=14, color=COLOURS[0])
            if own["score"].nunique() > 1:
                ends = [own["score"].min(), own["score"].max()]
                panel.plot(
                    ends, np.polyval(np.polyfit(own["score"], own["estimate"], 1), ends), color=COLOURS[1]
                )
        else:
            levels = own.groupby("score")["estimate"]
            for place, (_, values) in enumerate(levels):
                draw_people(panel, place, values, COLOURS[place % len(COLOURS)], values.sem())
            panel.set_xticks(range(levels.ngroups), list(map(plain, levels.groups)))
        panel.set_title(plain(region), fontsize="medium")
        panel.set(xlabel=plain(scores.name), ylabel=contrast)
    return figure


def _design(maps: Maps) -> Figure:
    run = maps.settings["runs"][0]["run"]
    table = pd.read_csv(maps.folder / maps.people[0] / f"{run}_design.tsv", sep="\t", encoding="utf-8")
    names = [name for name in maps.glm.regressors if name in table][:MOST_ROWS]
    figure, (panel,) = new_figure(size=(9.0, 1.0 + 0.45 * len(names)))
    for place, name in enumerate(names):
        panel.plot(table["time"], 0.45 * table[name] / (table[name].abs().max() or 1) - place, linewidth=0.9)
    for time in table.loc[table["kept"] == 0, "time"]:
        panel.axvline(time, color="0.85", zorder=0)
    panel.set_yticks(-np.arange(len(names)), names)
    panel.set_xlabel("Seconds; grey volumes are left out")
    return figure

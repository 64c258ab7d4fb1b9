"""The group level: clusters over the whole brain, regions, and leave-one-subject-out estimates."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.settings import one_of
from ...protocols.tsv import refuse_existing, write_table
from ..common.arrays import Indices, Mask, Singles
from ..common.extras import require
from ..common.progress import progress_bars
from .images import save
from .maps import FEWEST_PEOPLE, MASK, Maps, map_name
from .permutation import ClusterTest, cluster_test, leave_one_out, sign_flip_p
from .regions import read_regions
from .regression import z_scores
from .results import CLUSTER_COLUMNS, GroupResult

TABLES = ("participants", "clusters", "regions", "region_estimates", "leave_one_out")
OUTSIZED = 5
Row = dict[str, Any]
# For each contrast and cluster that was found, each person's voxels.
Folds = dict[tuple[str, int], dict[str, Indices]]


def group_level(
    first: str | Path,
    out: str | Path,
    *,
    contrasts: Sequence[str] = (),
    regions: Sequence[str | Path] = (),
    skip: Sequence[str] = (),
    permutations: int = 10_000,
    height: float = 0.001,
    alpha: float = 0.05,
    seed: int = 0,
    report: bool = True,
    progress: bool = True,
) -> GroupResult:
    """Test each contrast of a first-level folder against zero, and write maps, tables and `report.html`.

    Parameters
    ----------
    contrasts
        By default all.
    regions
        Mask files, files of labels, or `atlas:label`; see `read_regions`.
    height, alpha
        The two-sided p that a voxel needs to join a cluster, and the family-wise p that a cluster needs.
    """
    require("nilearn", "fmri")
    if not (0 < height <= 0.05 and 0 < alpha < 1):
        raise InputError("--height must be a p value of at most 0.05, and --alpha between 0 and 1")
    out, maps = Path(out), Maps(first, skip)
    result = GroupResult(maps, height, alpha, permutations, list(maps.warnings))
    names = _testable(maps, contrasts, result.warnings)
    refuse_existing(out / "report.html", out / "maps", *(out / f"{name}.tsv" for name in TABLES))
    areas = read_regions(regions, maps.grid, maps.mask, maps.settings["space"])
    clusters: list[Row] = []
    folds: Folds = {}
    with progress_bars(progress) as bars:
        for name in bars.track(names, description="Permuting"):
            people = maps.having(name)
            effects = maps.stack(people, map_name(name, "effect"), maps.mask)
            test = cluster_test(effects, maps.mask, height, permutations, seed)
            result.warnings += _cautions(name, people, effects, test, alpha)
            rows, found = _clusters(name, effects, test, result, out / "maps")
            clusters += rows
            if found and len(people) > FEWEST_PEOPLE:
                for person, own in zip(people, leave_one_out(effects, maps.mask, height, found), strict=True):
                    for number, voxels in enumerate(own, start=1):
                        folds.setdefault((name, number), {})[person] = voxels
    result.warnings = list(dict.fromkeys(result.warnings))
    result.clusters = pd.DataFrame(clusters, columns=CLUSTER_COLUMNS)
    result.region_estimates, result.leave_one_out = _estimates(maps, names, areas, folds)
    if areas:
        result.regions = _test_regions(result.region_estimates, permutations, seed)
    save(maps.grid.image(maps.mask.astype(np.uint8)), out / "maps" / MASK)
    for name in TABLES:
        if len((table := getattr(result, name)).columns):
            write_table(
                out / f"{name}.tsv", table.assign(simulated=1) if maps.settings["simulated"] else table
            )
    if report:
        from .report import group_report

        group_report(result).write(out / "report.html")
    return result


def _testable(maps: Maps, wanted: Sequence[str], warnings: list[str]) -> list[str]:
    known = list(maps.glm.weights())
    for name in wanted:
        if name not in known:
            raise InputError(f"no contrast {name!r}; {one_of(name, known)}")
    counts = {name: len(maps.having(name)) for name in wanted or known}
    warnings += [
        f"Only {count} participant(s) have an estimate of {name}."
        for name, count in counts.items()
        if count < len(maps.people)
    ]
    if max(counts.values()) < FEWEST_PEOPLE:
        raise InputError(f"no contrast has estimates from {FEWEST_PEOPLE} participants")
    return [name for name, count in counts.items() if count >= FEWEST_PEOPLE]


def _cautions(name: str, people: list[str], effects: Singles, test: ClusterTest, alpha: float) -> list[str]:
    found = []
    if 1 / test.flips > alpha:
        found.append(f"With {len(people)} participants and {test.flips} flips, no p can reach {alpha:g}.")
    spreads = np.array([np.median(np.abs(own)) for own in effects])
    if outsized := [p for p, own in zip(people, spreads, strict=True) if own > OUTSIZED * np.median(spreads)]:
        found.append(
            f"{name}: the maps of {', '.join(outsized)} are over {OUTSIZED} times the usual size, "
            "and cost power. If their modulator hardly varies, set standardise = true."
        )
    return found


def _clusters(
    name: str, effects: Singles, test: ClusterTest, result: GroupResult, folder: Path
) -> tuple[list[Row], list[Indices]]:
    """Write a contrast's maps; give its table's rows, and the voxels of its significant clusters."""
    grid, mask = result.maps.grid, result.maps.mask
    z, positions = z_scores(test.t, len(effects) - 1), grid.positions(mask)
    rows, found, numbers = [], [], np.zeros(len(z))
    for number, label in enumerate(np.lexsort((-np.abs(z[test.peaks]), -test.sizes)), start=1):
        size, peak = test.sizes[label], test.peaks[label]
        volume = round(size * grid.voxel_size.prod())
        cells = (
            name,
            number,
            size,
            volume,
            *positions[peak].round(1),
            z[peak],
            test.p[label],
            test.p_peak[label],
        )
        rows.append(dict(zip(CLUSTER_COLUMNS, cells, strict=True)))
        if test.p[label] <= result.alpha:
            found.append(np.flatnonzero(test.labels == label))
            numbers[found[-1]] = number
    result.surviving[name] = np.where(numbers > 0, z, 0)
    images = {"effect": effects.mean(axis=0), "z": z, "z_fwe": result.surviving[name], "clusters": numbers}
    for kind, values in images.items():
        save(grid.unmask(values, mask), folder / map_name(name, kind))
    return rows, found


def _estimates(
    maps: Maps, names: list[str], areas: dict[str, Mask], folds: Folds
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every contrast is read out in every cluster, so that conditions can be compared where their mean is."""
    in_regions, in_folds = [], []
    for name in names if areas or folds else ():
        for person in maps.having(name):
            effect = maps.volume(person, map_name(name, "effect"))[maps.mask].astype(float)
            who = {"participant_id": person, "contrast": name}
            in_regions += [
                {**who, "region": region, "voxels": voxels.sum(), "estimate": effect[voxels].mean()}
                for region, voxels in areas.items()
            ]
            for (found_by, number), people in folds.items():
                own = effect[people.get(person, [])]
                where = {"found_by": found_by, "cluster": number, "voxels": len(own)}
                in_folds.append({**who, **where, "estimate": own.mean() if len(own) else np.nan})
    return pd.DataFrame(in_regions), pd.DataFrame(in_folds)


def _test_regions(estimates: pd.DataFrame, permutations: int, seed: int) -> pd.DataFrame:
    from scipy.special import stdtrit

    from ..statistics import fdr

    groups = estimates.groupby(["contrast", "region", "voxels"], sort=False)["estimate"]
    table = groups.agg(
        n="count", mean="mean", se="sem", p=lambda own: sign_flip_p(own.to_numpy(), permutations, seed)
    ).reset_index()
    margin = table["se"] * stdtrit(table["n"] - 1, 0.975)
    table.insert(6, "lower", table["mean"] - margin)
    table.insert(7, "upper", table["mean"] + margin)
    return table.assign(q=table.groupby("contrast")["p"].transform(fdr))

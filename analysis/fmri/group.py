"""The group level: clusters over the whole brain, regions, and leave-one-subject-out estimates."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ...protocols.errors import InputError
from ...protocols.settings import one_of
from ...protocols.tsv import refuse_existing, write_table
from ..common.arrays import Array, Indices, Mask, Singles
from ..common.extras import require
from ..common.progress import progress_bars
from .anatomy import Anatomy
from .images import save
from .maps import FEWEST_PEOPLE, MASK, Maps, map_name
from .permutation import ClusterTest, cluster_test, leave_one_out, slope_test
from .regions import read_regions
from .regression import z_scores
from .results import CLUSTER_COLUMNS, MEAN, GroupResult, map_stem
from .slopes import Slope

TABLES = (
    "participants", "clusters", "regions", "region_estimates", "region_differences", "region_effects",
    "leave_one_out", "leave_one_out_tests",
)  # fmt: skip
OUTSIZED = 5
Table = pd.DataFrame | str | Path
Row = dict[str, Any]
# For each contrast and cluster that was found, each person's voxels.
Folds = dict[tuple[str, int], dict[str, Indices]]


def group_level(
    first: str | Path,
    out: str | Path,
    *,
    contrasts: Sequence[str] = (),
    regions: Sequence[str | Path] = (),
    effects: str | None = None,
    participants: Table | Sequence[Table] = (),
    labels: Sequence[str | Path] = (),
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
    effects
        A formula such as "group + age", whose every term is also tested, in the maps and in the regions.
    participants
        Tables with a row for each person, or data sets, with columns that the runs' own data set lacks.
    labels
        Atlases or images of labels, which name the clusters.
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
    anatomy = Anatomy(labels, maps.grid, maps.mask, maps.settings["space"]) if labels else None
    if effects:
        from .people import Regressors

        tables = [participants] if isinstance(participants, str | Path | pd.DataFrame) else participants
        result.regressors = Regressors(maps, effects, tables, result.warnings)
    elif not isinstance(participants, list | tuple) or participants:
        raise InputError('--participants needs --effects, which says what to test, as in --effects "age"')
    designs = (
        {name: result.regressors.design(maps.having(name)) for name in names} if result.regressors else {}
    )
    where = result, anatomy, out / "maps"
    clusters: list[Row] = []
    folds: Folds = {}
    # The products are small, so on a busy computer further threads only wait for each other.
    with threadpool_limits(1), progress_bars(progress) as bars:
        for name in bars.track(names, description="Permuting"):
            people = maps.having(name)
            stack = maps.stack(people, map_name(name, "effect"), maps.mask)
            test = cluster_test(stack, maps.mask, height, permutations, seed)
            result.warnings += _cautions(name, people, stack, test, alpha)
            rows, found = _clusters(name, MEAN, stack.mean(axis=0), test, len(people) - 1, *where)
            clusters += rows
            if found and len(people) > FEWEST_PEOPLE:
                for person, own in zip(people, leave_one_out(stack, maps.mask, height, found), strict=True):
                    for number, voxels in enumerate(own, start=1):
                        folds.setdefault((name, number), {})[person] = voxels
            if name in designs:
                kept, design = designs[name]
                stack = stack if kept == people else stack[np.isin(people, kept)]
                for column, term in list(enumerate(design.names))[1:]:
                    slope = Slope(design.matrix, column)
                    test = slope_test(stack, slope, maps.mask, height, permutations, seed)
                    effect = slope.solver @ stack / design.units[column]
                    clusters += _clusters(name, term, effect, test, slope.freedom, *where)[0]
    columns = [*CLUSTER_COLUMNS, "term", *(["peak_label", "labels"] if anatomy else [])]
    result.clusters = pd.DataFrame(clusters, columns=columns)
    result.region_estimates, result.leave_one_out = _estimates(maps, names, areas, folds)
    if areas or folds:
        _test_regions(result, seed)
    result.warnings = list(dict.fromkeys(result.warnings))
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
    name: str,
    term: str,
    effect: Array | Singles,
    test: ClusterTest,
    freedom: float,
    result: GroupResult,
    anatomy: Anatomy | None,
    folder: Path,
) -> tuple[list[Row], list[Indices]]:
    """Write one test's maps; give its table's rows, and the voxels of its significant clusters."""
    grid, mask, stem = result.maps.grid, result.maps.mask, map_stem(name, term)
    z, positions = z_scores(test.t, freedom), grid.positions(mask)
    members = np.split(np.argsort(test.labels, kind="stable")[np.sum(test.labels < 0) :], test.sizes.cumsum())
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
        rows.append(dict(zip(CLUSTER_COLUMNS, cells, strict=True)) | {"term": term})
        rows[-1] |= anatomy.describe(members[label], peak) if anatomy else {}
        if test.p[label] <= result.alpha:
            found.append(members[label])
            numbers[found[-1]] = number
    result.surviving[stem] = np.where(numbers > 0, z, 0)
    images = {"effect": effect, "z": z, "z_fwe": result.surviving[stem], "clusters": numbers}
    for kind, values in images.items():
        save(grid.unmask(values, mask), folder / map_name(stem, kind))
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


def _test_regions(result: GroupResult, seed: int) -> None:
    from .region_tests import against_design, against_zero, between_regions

    regions, folds, draws = result.region_estimates, result.cluster_estimates, (result.permutations, seed)
    if len(regions):
        result.regions = against_zero(regions, ["contrast", "region", "voxels"], *draws)
    if len(regions) and regions["region"].nunique() > 1:
        result.region_differences = between_regions(regions, *draws)
    if len(folds) and folds["estimate"].notna().any():
        result.leave_one_out_tests = against_zero(folds, ["found_by", "cluster", "contrast"], *draws)
    if result.regressors:
        tables = [
            against_design(own, result.regressors, *draws, result.warnings)
            for own in (regions, folds)
            if len(own)
        ]
        result.region_effects = pd.concat(tables or [pd.DataFrame()], ignore_index=True)

"""Which of two first-level models explains each voxel: random-effects selection (Rosa et al. 2010)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.tsv import refuse_existing, write_table
from ..common.arrays import Array, Singles
from ..common.extras import require
from .images import save
from .maps import EVIDENCE, Maps
from .permutation import Lattice
from .regions import read_regions
from .results import DECISIVE, Comparison

HALVINGS = 32
VOXELS_AT_ONCE = 2048
SAME_DATA = ("bold", "bytes", "kept_checksum")
COLUMNS = ["favours", "voxels", "x", "y", "z", "pxp", "log_bayes_factor"]


def compare_evidence(
    first: str | Path,
    second: str | Path,
    out: str | Path,
    *,
    regions: Sequence[str | Path] = (),
    skip: Sequence[str] = (),
    report: bool = True,
) -> Comparison:
    """Compare two first-level folders of the same data, within `regions` or over the whole brain."""
    require("nilearn", "fmri")
    out, a, b = Path(out), Maps(first, skip), Maps(second, skip)
    refuse_existing(out / "report.html", out / "maps", out / "clusters.tsv")
    people = [person for person in a.people if person in b.people]
    _check_same_data(a, b, people)
    mask = a.mask & b.mask
    if regions:
        mask[mask] = np.any(list(read_regions(regions, a.grid, mask, a.settings["space"]).values()), axis=0)
    factors = a.stack(people, EVIDENCE, mask)
    factors -= b.stack(people, EVIDENCE, mask)
    parts = [
        select_voxels(part) for part in np.array_split(factors, mask.sum() // VOXELS_AT_ONCE + 1, axis=1)
    ]
    xp, pxp = np.concatenate(parts, axis=1)
    mean = factors.mean(axis=0, dtype=float)

    labels, positions, rows = Lattice(mask).label(pxp - 0.5, DECISIVE - 0.5), a.grid.positions(mask), []
    for label in range(labels.max() + 1):
        voxels = np.flatnonzero(labels == label)
        peak = voxels[np.abs(mean[voxels]).argmax()]
        winner = ("A", pxp[peak]) if pxp[peak] > 0.5 else ("B", 1 - pxp[peak])
        rows.append((winner[0], len(voxels), *positions[peak].round(1), winner[1], mean[peak]))
    clusters = pd.DataFrame(rows, columns=COLUMNS).sort_values("voxels", ascending=False, kind="stable")
    warnings = list(dict.fromkeys([*a.warnings, *b.warnings]))
    if lone := sorted(set(a.people) ^ set(b.people)):
        warnings.append(f"Left out for having only one of the models: {', '.join(lone)}.")
    result = Comparison((a, b), people, mask, xp, pxp, clusters, warnings)
    for name, values in {"xp": xp, "pxp": pxp, "log_bayes_factor": mean, "mask": 1.0}.items():
        save(a.grid.unmask(values, mask), out / "maps" / f"{name}.nii.gz")
    write_table(out / "clusters.tsv", clusters.assign(simulated=1) if a.settings["simulated"] else clusters)
    if report:
        from .report import comparison_report

        comparison_report(result).write(out / "report.html")
    return result


def _check_same_data(a: Maps, b: Maps, people: list[str]) -> None:
    cause = "evidence can be compared only for the same data"
    if len(people) < 2:
        raise InputError(f"{a.folder} and {b.folder} share {len(people)} participant(s): {cause}")
    if a.glm.smoothing != b.glm.smoothing or not a.grid.same_as(b.grid):
        raise InputError(f"{a.folder} and {b.folder} differ in smoothing or grid: {cause}")
    for person in people:
        ours, theirs = (
            [[run[key] for key in SAME_DATA] for run in m.records[person]["runs"]] for m in (a, b)
        )
        if ours != theirs:
            raise InputError(f"{person} has other runs or volumes in {a.folder} than in {b.folder}: {cause}")


def select_voxels(log_factors: Singles | Array) -> tuple[Array, Array]:
    """The first model's xp and pxp, from (people, voxels) log Bayes factors.

    This is `fitting.selection.select` for two models. Their Dirichlet counts have a known sum, so the fixed
    point is one number a voxel, which bisection finds for all voxels at once.
    """
    from scipy.special import betainc, betaln, digamma, expit

    factors, total = np.clip(log_factors, -200, 200).astype(float), len(log_factors) + 2
    odds = np.exp(factors)
    count, step = np.full(factors.shape[1], total / 2), len(factors) / 4
    for _ in range(HALVINGS):
        against = np.exp(digamma(total - count) - digamma(count))
        count += step * np.sign(1 + (odds / (odds + against)).sum(axis=0) - count)
        step /= 2
    ours, theirs = digamma(count), digamma(total - count)
    differ = np.log(odds * np.exp(ours) + np.exp(theirs)).sum(axis=0) + betaln(count, total - count)
    differ -= (count - 1) * ours + (total - count - 1) * theirs
    risk = expit(np.log((odds + 1) / 2).sum(axis=0) - differ)
    xp = betainc(total - count, count, 0.5)
    return xp, (1 - risk) * xp + risk / 2

"""Each participant's maps, from fMRIPrep's output."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from ...protocols.errors import InputError
from ...protocols.tsv import refuse_existing, write_json, write_table
from ..common.arrays import Array
from ..common.extras import require
from ..common.progress import progress_bars
from .images import read_series, read_volume, save
from .inputs import GlmInputs
from .maps import EVIDENCE, MASK, RECORD, map_name
from .matrix import RunMatrix, build_matrix, share_out
from .names import entities, plain
from .pairing import find_series, pair_runs, read_pairs
from .pulses import Extent, check_series
from .regression import regress, z_scores
from .regressors import conditions_of
from .runs import Run
from .scans import Scan, read_scan
from .specification import Glm

FEWEST_SPARE_VOLUMES = 10
MOST_JOBS = 4  # each holds one run's brain in memory


@dataclass(frozen=True)
class Plan:
    """One participant's analysis, checked before any series is read.

    `contrasts` holds a vector for each of `parts`, and is empty if the participant is excluded.
    """

    parts: list[tuple[Run, Scan, RunMatrix]]
    contrasts: dict[str, list[Array]]
    record: dict[str, Any]


def first_level(
    inputs: GlmInputs,
    fmriprep: str | Path,
    out: str | Path,
    *,
    space: str | None = None,
    bold: Sequence[str] = (),
    pairs: Mapping[str, int | str] | None = None,
    trust_zero: bool = False,
    jobs: int | None = None,
    progress: bool = True,
) -> list[str]:
    """Fit the study's model to each participant, into a folder of their own. Gives notes for the user.

    Parameters
    ----------
    space
        As in fMRIPrep's names, such as "MNI152NLin2009cAsym_res-2". Needed if there are several templates.
    bold
        What the series' names must hold, such as "task-learn" or "ses-02", where the events' do not say.
    pairs
        For a run such as "sub-01_run-03", or everyone's "run-03", its series: 2, or "dir-PA_run-1".
    trust_zero
        Take the first volume to be at the run's zero, though the number of volumes does not confirm it.
    jobs
        Participants at a time. By default one for each core, up to four.
    """
    require("nilearn", "fmri")
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be at least 1, got {jobs}")
    out, notes = Path(out), list(inputs.notes)
    refuse_existing(*(out / person for person in inputs.people))
    series, space = find_series(Path(fmriprep), inputs.runs[0].task, space, bold)
    paired, scanned = read_pairs(inputs.runs, pairs or {}), set(series)
    if not scanned & set(inputs.people):
        raise InputError(f"{fmriprep} has {min(scanned)} in {space}, but none such as {min(inputs.people)}")
    shared = {
        "glm": inputs.glm.model_dump(),
        "model": inputs.model,
        "space": space,
        "task": inputs.runs[0].task,
        "data": inputs.data and str(inputs.data),
    }
    if absent := [person for person in inputs.people if person not in scanned]:
        notes.append(f"Left out for having no fMRIPrep series in {space}: {', '.join(absent)}.")
    plans, study_notes = {}, list(notes)
    for person, runs in inputs.people.items():
        if person in scanned:
            scans = [read_scan(path) for path in pair_runs(runs, series[person], paired, bold)]
            plans[person] = plan = _plan(runs, scans, inputs.glm, trust_zero)
            sessions = {
                (run.key.session, entities(scan.bold.name).get("ses", ""))
                for run, scan in zip(runs, scans, strict=True)
            }
            plan.record["notes"] += [
                f"{person}: the events of {_session(ours)} were paired with the series of {_session(theirs)}."
                for ours, theirs in sorted(sessions)
                if plain(ours) != plain(theirs)
            ]
            plan.record.update(shared, study_notes=study_notes)
            notes += plan.record["notes"]
    if not any(plan.contrasts for plan in plans.values()):
        raise InputError(" ".join(["nobody has an estimate.", *notes[-5:]]))
    workers = min(jobs or min(cpu_count(), MOST_JOBS), len(plans))
    tasks = (delayed(_fit)(plan, inputs.glm, out / person) for person, plan in plans.items())
    # Unzipping and matrix products release the interpreter's lock, so threads suffice.
    with threadpool_limits(1), progress_bars(progress) as bars:
        done = Parallel(workers, backend="threading", return_as="generator")(tasks)
        list(bars.track(done, total=len(plans), description="First level"))
    return notes


def _session(label: str) -> str:
    return f"ses-{label}" if label else "no session"


def _plan(runs: Sequence[Run], scans: Sequence[Scan], glm: Glm, trust_zero: bool) -> Plan:
    person, notes = runs[0].key.person, list[str]()
    parts, rows, moved, usable = [], [], 0, 0
    for run, scan, conditions in zip(runs, scans, conditions_of(runs, glm, notes), strict=True):
        if not scan.grid.same_as(scans[0].grid):
            raise InputError(f"{scan.bold.name} and {scans[0].bold.name} are on different grids")
        last = max((np.max(condition.onsets + condition.durations) for condition in conditions), default=0)
        extent = Extent(last, run.end, run.complete)
        check_series(scan.bold.name, scan.volumes, scan.tr, extent, run.pulses, trust_zero)
        run.check_zero(trust_zero)
        matrix = build_matrix(scan, conditions, glm, run.end) if scan.volumes > FEWEST_SPARE_VOLUMES else None
        if matrix is not None:
            moved, usable = moved + int(matrix.moved.sum()), usable + int(matrix.usable.sum())
        if matrix is None or matrix.kept.sum() < matrix.table.shape[1] + FEWEST_SPARE_VOLUMES:
            notes.append(f"{run.key} was left out: too few volumes remain.")
            continue
        if tangled := [name for name in glm.regressors if name in matrix.table and not matrix.knows(name)]:
            notes.append(f"{run.key}: {', '.join(tangled)} cannot be told from the other regressors.")
        parts.append((run, scan, matrix))
        rows.append(_describe(run, scan, matrix))
    share, excluded, contrasts = moved / max(usable, 1), None, {}
    if share > glm.max_censored:
        excluded = f"{share:.1%} of volumes moved over {glm.max_displacement:g} mm"
    for name, weights in () if excluded else glm.weights().items():
        if vectors := share_out(weights, [matrix for _, _, matrix in parts]):
            contrasts[name] = vectors
        else:
            notes.append(f"{person} has no estimate of {name}.")
    if not contrasts:
        excluded = excluded or "no contrast can be estimated"
        notes.append(f"{person} is excluded: {excluded}.")
    record = {
        "participant_id": person,
        "simulated": any(run.simulated for run in runs) or any(scan.simulated for scan in scans),
        "excluded": excluded,
        "censored": share,
        "contrasts": list(contrasts),
        "runs": rows,
        "notes": notes,
    }
    return Plan(parts, contrasts, record)


def _describe(run: Run, scan: Scan, matrix: RunMatrix) -> dict[str, Any]:
    return {
        "run": str(run.key),
        "bold": scan.bold.name,
        "bytes": scan.bold.stat().st_size,
        "tr": scan.tr,
        "start_time": scan.start,
        "volumes": scan.volumes,
        "kept": int(matrix.kept.sum()),
        "kept_checksum": zlib.crc32(matrix.kept.tobytes()),
    }


def _fit(plan: Plan, glm: Glm, folder: Path) -> None:
    if plan.contrasts:
        _write_maps(plan, glm, folder)
    write_json(folder / RECORD, plan.record)  # last, so that it vouches for the rest


def _write_maps(plan: Plan, glm: Glm, folder: Path) -> None:
    grid = plan.parts[0][1].grid
    mask = np.logical_and.reduce([read_volume(scan.mask)[0] > 0 for _, scan, _ in plan.parts])
    if not mask.any():
        raise InputError(f"the brain masks of {folder.name} have no voxel in common")
    effects, variances = np.zeros((2, len(plan.contrasts), mask.sum()))
    evidence, freedom = np.zeros(mask.sum()), np.zeros(len(plan.contrasts))
    for place, (_, scan, matrix) in enumerate(plan.parts):
        vectors = np.array([own[place] for own in plan.contrasts.values()])
        series = read_series(scan.bold, mask, matrix.kept, glm.smoothing)
        found = regress(series, matrix.basis, matrix.kept, vectors, glm.unbiased_ar)
        del series  # or two runs would be in memory at once
        effects += found.effects
        variances += found.variances
        evidence += found.log_evidence
        freedom += matrix.basis.freedom * vectors.any(axis=1)
    alive = np.isfinite(evidence)
    if not alive.any():
        raise InputError(f"{folder.name}: no voxel has a positive, varying signal; are the series denoised?")
    mask[mask] = alive
    save(grid.image(mask.astype(np.uint8)), folder / MASK)
    save(grid.unmask(evidence[alive], mask), folder / EVIDENCE)
    for place, name in enumerate(plan.contrasts):
        effect, variance = effects[place, alive], variances[place, alive]
        maps = {
            "effect": effect,
            "variance": variance,
            "z": z_scores(effect / np.sqrt(variance), freedom[place]),
        }
        for kind, values in maps.items():
            save(grid.unmask(values, mask), folder / map_name(name, kind))
    for run, _, matrix in plan.parts:
        volumes = pd.DataFrame({"time": matrix.table.index, "kept": matrix.kept.astype(int)})
        table = pd.concat([volumes, matrix.table.reset_index(drop=True)], axis=1)
        write_table(folder / f"{run.key}_design.tsv", table)

"""A small data set in fMRIPrep's shape, with effects planted in it, from a study's own events.

The response is the closed form of a boxcar under SPM's two gamma densities. It shares no code with the design
matrix, so recovering an effect tests that matrix.
"""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.log.bids import BIDS_VERSION, participant_folder
from ...protocols.timing import volumes_for
from ...protocols.tsv import refuse_existing, write_json, write_table
from ..common.arrays import Array, Mask
from ..common.extras import require
from ..common.progress import progress_bars
from ..designs.modulators import modulator_values
from .images import Grid, save
from .inputs import GlmInputs
from .matrix import DISPLACEMENT, UNSTEADY
from .pulses import ZERO_SLACK
from .regions import sample
from .regressors import durations_of, levels_of
from .runs import Run
from .scans import SIMULATED
from .specification import MOTION, Glm, label

SPACE = "MNI152NLin2009cAsym"
CORNER, FIELD_OF_VIEW = np.array([-76.0, -108.0, -64.0]), np.array([153, 185, 145])
# In mm. The first answers to every modelled phase, and each of the others to one modulator.
CENTRES = np.array([
    (0, -80, 4), (0, 44, 0), (0, 4, -4), (44, -52, 24), (-44, -52, 24), (0, 16, 44), (0, -48, 40),
    (44, -8, 24), (-44, -8, 24),
])  # fmt: skip
RADIUS, HEAD_RADIUS = 16.0, 50.0
BASELINE, NOISE, AUTOCORRELATION, SPREAD, JERKS = 1000.0, 1.0, 0.3, 0.2, 0.015
UNSTEADY_EXCESS = (12.0, 4.0)
Heights = dict[str, "pd.Series[float]"]


def simulate_bold(
    inputs: GlmInputs,
    out: str | Path,
    *,
    effect: float = 1.0,
    voxel_size: float = 8.0,
    seed: int = 0,
    progress: bool = True,
) -> pd.DataFrame:
    """Write a series, a mask and confounds for each run, and a mask in `truth/` for each modulator's region.

    Parameters
    ----------
    effect
        The sustained response to one standard deviation of a modulator, in per cent. The noise is 1 per
        cent. With 0 the data hold no response at all.

    Returns
    -------
    DataFrame
        Each person's true slope for each modulator, also written to `truth/effects.tsv`.
    """
    template = require("nilearn.datasets", "fmri").load_mni152_brain_mask()
    out, glm = Path(out), inputs.glm
    if not (2 <= voxel_size <= 16 and abs(effect) <= 5 and seed >= 0):
        raise InputError("--voxel-size must be from 2 to 16 mm, --effect from -5 to 5, and --seed at least 0")
    if len(glm.modulators) >= len(CENTRES):
        raise InputError(f"the simulated brain has room for {len(CENTRES) - 1} modulators")
    if unknown := next((run for run in inputs.runs if run.pulses is None), None):
        raise InputError(f"{unknown.key} has no sociolab log in sourcedata/, so its TR is unknown")
    refuse_existing(out / "dataset_description.json", out / "truth", *out.glob("sub-*"))
    affine = np.diag([voxel_size] * 3 + [1.0])
    affine[:3, 3] = CORNER
    grid = Grid(tuple(np.ceil(FIELD_OF_VIEW / voxel_size).astype(int).tolist()), affine)
    everywhere = grid.positions(np.ones(grid.shape, bool))
    brain = sample(np.asarray(template.dataobj), Grid.of(template), everywhere).reshape(grid.shape) > 0
    spheres = (
        np.linalg.norm(grid.positions(brain) - CENTRES[: len(glm.modulators) + 1, None], axis=2) <= RADIUS
    )
    for name, sphere in zip(glm.modulators, spheres[1:], strict=True):
        save(grid.unmask(sphere, brain), out / "truth" / f"region_{label(name)}.nii.gz")

    heights = {name: _heights(inputs, name) for name in glm.modulators}
    spreads = np.array([own.std() for own in heights.values()])
    rows = []
    with progress_bars(progress) as bars:
        for person, runs in bars.track(inputs.people.items(), description="Scanning"):
            random = np.random.default_rng([seed, zlib.crc32(person.encode())])
            slopes = effect / spreads * (1 + SPREAD * random.standard_normal(len(spreads)))
            rows += [
                (person, label(name), slope, 1) for name, slope in zip(glm.modulators, slopes, strict=True)
            ]
            # Each modulator's region also answers to the phases, as real ones do.
            patterns = np.vstack([effect * spheres.any(axis=0), slopes[:, None] * spheres[1:]])
            for run in runs:
                _write_run(out, run, glm, heights, patterns, grid, brain, random)
    truth = pd.DataFrame(rows, columns=["participant_id", "modulator", "slope", "simulated"])
    write_table(out / "truth" / "effects.tsv", truth)
    description = {"Name": "Simulated BOLD", "BIDSVersion": BIDS_VERSION, "DatasetType": "derivative"}
    write_json(out / "dataset_description.json", {**description, "GeneratedBy": [{"Name": "sociolab"}]})
    return truth


def response(times: Array, onsets: Array, durations: Array) -> Array:
    """(times, events): the answer to each boxcar of height 1, which would level off at 1."""
    from scipy.special import gammainc

    def step(seconds: Array) -> Array:
        seconds = seconds.clip(0, 50)
        return np.asarray((6 * gammainc(6, seconds) - gammainc(16, seconds)) / 5)

    return step(times[:, None] - onsets) - step(times[:, None] - onsets - durations)


def _events(run: Run, phase: str) -> pd.DataFrame:
    return run.events[run.events["trial_type"] == phase.lower()]


def _heights(inputs: GlmInputs, name: str) -> "pd.Series[float]":
    """A modulator on each event of its phase, indexed by the run's name, around each person's mean."""
    phase = inputs.glm.modulators[name]
    table = pd.concat(
        pd.DataFrame(
            {"value": modulator_values(events, name.lower()), "level": levels_of(events, inputs.glm)}
        ).assign(person=run.key.person, run=run.stem)
        for run in inputs.runs
        for events in [_events(run, phase)]
    ).set_index(["person", "level", "run"])
    values, own = table["value"], ["person", "level"]
    heights = values - values.groupby(own).transform("mean")
    if inputs.glm.standardise:
        squares = (values - values.groupby([*own, "run"]).transform("mean")) ** 2
        heights /= squares.groupby(own).transform("mean").clip(lower=1e-20) ** 0.5
    if not heights.std() > 0:
        raise InputError(f"{name} does not vary on {phase}, so no effect of it can be planted")
    return heights.droplevel(["person", "level"])


def _responses(run: Run, glm: Glm, heights: Heights, times: Array) -> Array:
    """(times, 1 + modulators)."""
    signals = np.zeros((len(times), 1 + len(heights)))
    for phase in glm.phases:
        events = _events(run, phase)
        each = response(times, events["onset"].to_numpy(), durations_of(events, phase, glm))
        signals[:, 0] += each.sum(axis=1)
        for place, (name, values) in enumerate(heights.items(), start=1):
            if glm.modulators[name] == phase:
                signals[:, place] = each @ values[values.index == run.stem].fillna(0).to_numpy()
    return signals


def _confounds(volumes: int, random: np.random.Generator) -> pd.DataFrame:
    steps = random.normal(0, 0.02, (volumes, 6))
    steps[:, 2] += (random.random(volumes) < JERKS) * random.choice([-0.9, 0.9], volumes)
    table = pd.DataFrame(steps.cumsum(axis=0) / np.repeat([1, HEAD_RADIUS], 3), columns=MOTION)
    table[DISPLACEMENT] = [np.nan, *np.abs(steps[1:]).sum(axis=1)]
    for name in ("csf", "white_matter"):
        table[name] = BASELINE + np.convolve(random.standard_normal(volumes + 4), np.ones(5), "valid")
    for volume in range(len(UNSTEADY_EXCESS)):
        table[f"{UNSTEADY}{volume:02d}"] = (np.arange(volumes) == volume).astype(int)
    return table


def _noise(confounds: pd.DataFrame, brain: Mask, random: np.random.Generator) -> Any:
    """(volumes, voxels) in per cent: AR(1) noise, drift, the confounds, jerks and unsteady first volumes."""
    volumes, voxels = len(confounds), int(brain.sum())
    noise = random.standard_normal((volumes, voxels), np.float32)
    noise[1:] *= np.sqrt(1 - AUTOCORRELATION**2)
    for volume in range(1, volumes):
        noise[volume] += AUTOCORRELATION * noise[volume - 1]
    noise *= NOISE
    sources = confounds[["csf", "white_matter", *MOTION]].assign(drift=np.cos(np.linspace(0, 3, volumes)))
    scaled = ((sources - sources.mean()) / sources.std()).to_numpy(np.float32)
    noise += scaled @ random.normal(0, 0.3, (scaled.shape[1], voxels)).astype(np.float32)
    jerks = (confounds[DISPLACEMENT] > 0.5).to_numpy()
    noise[jerks] += random.normal(0, 5, (jerks.sum(), voxels))
    noise[: len(UNSTEADY_EXCESS)] += np.array(UNSTEADY_EXCESS)[:volumes, None]
    return noise


def _write_run(
    out: Path,
    run: Run,
    glm: Glm,
    heights: Heights,
    patterns: Array,
    grid: Grid,
    brain: Mask,
    random: np.random.Generator,
) -> None:
    assert run.pulses is not None and run.end is not None
    tr = round(run.pulses.tr, 4)
    volumes, start = run.pulses.volumes or volumes_for(run.end - ZERO_SLACK[0], tr), round(0.48 * tr, 3)
    confounds = _confounds(volumes, random)
    percent = _noise(confounds, brain, random)
    percent += _responses(run, glm, heights, start + tr * np.arange(volumes)).astype("f4") @ patterns.astype(
        "f4"
    )
    series = np.zeros((volumes, brain.size), np.int16)
    series[:, np.ravel_multi_index(np.nonzero(brain), brain.shape, order="F")] = np.rint(
        BASELINE * (1 + percent / 100)
    )
    image = grid.image(series.reshape(volumes, *grid.shape[::-1]).T)
    image.header.set_zooms((*grid.voxel_size, tr))

    folder = out / participant_folder(run.key.subject, run.key.session) / "func"
    stem = run.stem
    save(image, folder / f"{stem}_space-{SPACE}_desc-preproc_bold.nii.gz")
    save(grid.image(brain.astype(np.uint8)), folder / f"{stem}_space-{SPACE}_desc-brain_mask.nii.gz")
    write_table(folder / f"{stem}_desc-confounds_timeseries.tsv", confounds)
    timing = {"RepetitionTime": tr, "SliceTimingCorrected": True, "StartTime": start}
    write_json(folder / f"{stem}_space-{SPACE}_desc-preproc_bold.json", {**timing, SIMULATED: True})

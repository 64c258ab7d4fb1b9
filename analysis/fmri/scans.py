"""One series of fMRIPrep's: its companion files and its timing."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

from ...protocols.errors import InputError
from .images import Grid, open_image

NATIVE_SPACES = ("T1w", "T2w", "anat", "func", "boldref", "native")
SPATIAL = ("space", "cohort", "res")
SECONDS = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}
LONGEST_TR = 30
SIMULATED = "Simulated"


@dataclass(frozen=True)
class Scan:
    """One preprocessed series. `start` is when, after its pulse, a volume counts as sampled."""

    bold: Path
    mask: Path
    confounds: Path
    grid: Grid
    volumes: int
    tr: float
    start: float
    simulated: bool


def is_native(space: str) -> bool:
    return space.split("_")[0] in NATIVE_SPACES


def read_scan(bold: Path) -> Scan:
    stem = bold.name.partition("_desc-preproc_bold")[0]
    image = open_image(bold)
    if len(image.shape) != 4:
        raise InputError(f"{bold} is no series of volumes")
    sidecar = bold.with_name(f"{stem}_desc-preproc_bold.json")
    try:
        metadata = json.loads(sidecar.read_bytes())
        tr = float(metadata["RepetitionTime"])
        # Uncorrected slices are on average sampled halfway through their volume, and so are old versions'.
        start = float(metadata.get("StartTime", (tr - metadata.get("DelayTime", 0)) / 2))
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{sidecar} must be a JSON file with the RepetitionTime, in seconds") from None
    if not (0 < tr <= LONGEST_TR and 0 <= start <= tr):
        raise InputError(f"{sidecar}: RepetitionTime {tr:g} with StartTime {start:g} cannot be seconds")
    step, unit = float(image.header.get_zooms()[3]), SECONDS.get(image.header.get_xyzt_units()[1])
    # A header that nobody filled in has 0 or 1.
    if unit and step not in (0, 1) and not math.isclose(step * unit, tr, abs_tol=0.002):
        raise InputError(
            f"{bold.name} has a TR of {step * unit:g} s in its header, and {tr:g} s in its sidecar"
        )
    plain = "_".join(part for part in stem.split("_") if part.partition("-")[0] not in SPATIAL)
    mask = _beside(bold, f"{stem}_desc-brain_mask.nii.gz", f"{stem}_desc-brain_mask.nii")
    confounds = _beside(bold, *(f"{plain}_desc-confounds_{end}.tsv" for end in ("timeseries", "regressors")))
    if not Grid.of(open_image(mask)).same_as(Grid.of(image)):
        raise InputError(f"{mask} is not on the grid of its series")
    return Scan(
        bold, mask, confounds, Grid.of(image), image.shape[3], tr, start, bool(metadata.get(SIMULATED))
    )


def _beside(bold: Path, *names: str) -> Path:
    for name in names:
        if bold.with_name(name).exists():
            return bold.with_name(name)
    raise InputError(f"{bold.with_name(names[0])} is missing; fMRIPrep writes it beside the series")

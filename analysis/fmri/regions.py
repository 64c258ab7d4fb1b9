"""Regions of interest, from mask files or from nilearn's atlases."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...protocols.errors import InputError
from ...protocols.settings import one_of
from ...protocols.tables import read_sheet
from ..common.arrays import Mask, Singles
from ..common.extras import require
from .images import Grid, read_volume

ATLASES: dict[str, tuple[str, dict[str, str]]] = {
    "harvard-oxford-cortical": ("fetch_atlas_harvard_oxford", {"atlas_name": "cortl-maxprob-thr25-2mm"}),
    "harvard-oxford-subcortical": ("fetch_atlas_harvard_oxford", {"atlas_name": "sub-maxprob-thr25-2mm"}),
    "aal": ("fetch_atlas_aal", {"version": "SPM12"}),
}
LIMIT = re.compile(r"@([xyz])=(-?\d+(?:\.\d+)?)?\.\.(-?\d+(?:\.\d+)?)?$")
MAX_LABELS = 1_000


def read_regions(sources: Sequence[str | Path], grid: Grid, mask: Mask, space: str) -> dict[str, Mask]:
    """For each region, which voxels of the mask are in it.

    A source is a mask file, a file of whole-number labels, a folder of either, or `atlas:label`. Limits in mm
    may follow a file or a label, as in `aal:Insula_L@y=0..` or `mask.nii.gz@x=-12..12`.
    """
    regions: dict[str, Mask] = {}
    positions = grid.positions(mask)
    for given in (str(file) for source in sources for file in _files(source)):
        source, within = given, np.ones(len(positions), bool)
        while limit := LIMIT.search(source):
            source, along = source[: limit.start()], positions[:, "xyz".index(limit[1])]
            within &= (along >= float(limit[2] or "-inf")) & (along <= float(limit[3] or "inf"))
        atlas, colon, label = source.partition(":")
        if colon and atlas.lower() in ATLASES:
            volume, own, known = read_atlas(atlas.lower(), space)
            if not (
                labels := {name: value for name, value in known.items() if name.lower() == label.lower()}
            ):
                raise InputError(
                    f"{atlas} has no region {label!r}; {one_of(label, list(map(str.lower, known)))}"
                )
        elif colon and len(atlas) > 1 and not Path(source).exists():
            raise InputError(f"{given}: no such file or atlas; {one_of(atlas, ATLASES)}")
        else:
            volume, own, labels = read_labels(Path(source))
        values, found = sample(volume, own, positions), 0
        for name, value in labels.items():
            name, voxels = name + given[len(source) :], (values == value) & within
            if name in regions:
                raise InputError(f"two regions are called {name}")
            if voxels.any():
                regions[name], found = voxels, found + 1
        if not found:
            raise InputError(f"{given} has no voxel in the group's brain mask; is it in {space}?")
    return regions


def _files(source: str | Path) -> Sequence[str | Path]:
    if not Path(source).is_dir():
        return [source]
    if not (files := sorted(Path(source).glob("[!.]*.nii*"))):
        raise InputError(f"{source} holds no NIfTI masks")
    return files


def sample(volume: Any, grid: Grid, positions: Any) -> Singles:
    """The value of the voxel nearest to each position, and 0 outside the image."""
    from scipy.ndimage import map_coordinates

    indices = np.linalg.solve(grid.affine[:3, :3], (positions - grid.affine[:3, 3]).T)
    return np.asarray(map_coordinates(volume, indices, order=0, mode="grid-constant"), np.float32)


def read_labels(path: Path) -> tuple[Singles, Grid, dict[str, float]]:
    """A table beside the image, with its name and the columns `index` and `name`, names its labels."""
    volume, grid = read_volume(path)
    name, volume = path.name.removesuffix(".gz").removesuffix(".nii"), np.nan_to_num(volume)
    values = np.unique(volume[volume != 0])
    if len(values) == 1:
        return volume, grid, {name: float(values[0])}
    if len(values) > MAX_LABELS or not np.allclose(values, values.round(), rtol=0, atol=1e-3):
        raise InputError(
            f"{path} is neither a mask nor up to {MAX_LABELS:,} whole-number labels: threshold it"
        )
    names, labels = _names_beside(path.with_name(f"{name}.tsv")), {}
    for value in filter(None, np.unique(values.round()).tolist()):
        own = names.get(value, name)
        labels[own if value in names and own not in labels else f"{own} {value:g}"] = value
    return volume.round(), grid, labels


def _names_beside(path: Path) -> dict[float, str]:
    if not path.is_file():
        return {}
    table = read_sheet(path, ["name"])
    if "name" not in table or "index" not in table.select_dtypes("number"):
        raise InputError(f"{path} must have a column `index` of numbers, and a column `name`")
    return dict(table[["index", "name"]].dropna().itertuples(index=False))


def read_atlas(atlas: str, space: str) -> tuple[Singles, Grid, dict[str, float]]:
    if not space.startswith("MNI"):
        raise InputError(f"the atlas {atlas} is in MNI space, and these maps are in {space}")
    function, options = ATLASES[atlas]
    try:
        fetched = getattr(require("nilearn.datasets", "fmri"), function)(**options, verbose=0)
    except OSError as error:
        raise InputError(
            f"nilearn could not download the atlas {atlas}; give a mask file ({error})"
        ) from None
    image, known = require("nilearn.image", "fmri").load_img(fetched.maps), fetched.lut[["name", "index"]]
    labels = {name: float(index) for name, index in known.itertuples(index=False) if index}
    return np.asarray(image.dataobj, np.float32), Grid.of(image), labels

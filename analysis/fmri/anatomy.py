"""Anatomical names for clusters, from atlases or from a lab's own images of labels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...protocols.errors import InputError
from ..common.arrays import Indices, Mask
from .images import Grid
from .regions import ATLASES, read_atlas, read_labels, sample

SHORT_NAMES = {"harvard-oxford": ["harvard-oxford-cortical", "harvard-oxford-subcortical"]}
TISSUES = (
    "cerebral cortex",
    "cerebral white matter",
)  # the subcortical atlas's filling, which names no place
UNLABELLED = "unlabelled"
SMALLEST_SHARE, MOST_NAMED = 0.1, 4


class Anatomy:
    """Each voxel of the mask has the name of the first source that gives it one."""

    def __init__(self, sources: Sequence[str | Path], grid: Grid, mask: Mask, space: str) -> None:
        positions = grid.positions(mask)
        self._names, self._codes = [UNLABELLED], np.zeros(len(positions), np.intp)
        for source in (own for given in map(str, sources) for own in SHORT_NAMES.get(given.lower(), [given])):
            if source.lower() not in ATLASES and not Path(source).exists():
                raise InputError(
                    f"--labels {source}: no such file or atlas; use one of: "
                    f"{', '.join([*SHORT_NAMES, *ATLASES])}"
                )
            atlas = source.lower() in ATLASES
            volume, own, labels = read_atlas(source.lower(), space) if atlas else read_labels(Path(source))
            values = sample(volume, own, positions)
            if not values.any():
                raise InputError(
                    f"--labels {source} has no voxel in the group's brain mask; is it in {space}?"
                )
            for name, value in labels.items():
                if not (atlas and name.lower().endswith(TISSUES)):
                    self._codes[(values == value) & (self._codes == 0)] = len(self._names)
                    self._names.append(name)

    def describe(self, voxels: Indices, peak: int) -> dict[str, str]:
        shares = np.bincount(self._codes[voxels]) / len(voxels)
        order = np.argsort(-shares, kind="stable")[:MOST_NAMED]
        parts = [
            f"{self._names[at]} {shares[at]:.0%}"
            for at in order
            if shares[at] >= min(SMALLEST_SHARE, shares.max())
        ]
        return {"peak_label": self._names[self._codes[peak]], "labels": "; ".join(parts)}

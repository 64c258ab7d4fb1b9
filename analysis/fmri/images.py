"""Reading and writing NIfTI images. A series is read a few volumes at a time, and only its brain is kept."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...protocols.errors import InputError
from ...protocols.tsv import refuse_existing
from ..common.arrays import Array, Mask, Singles
from ..common.extras import require

CHUNK_VOXELS = 1_000_000
MAX_VOXELS = 100_000_000  # a whole head at 0.5 mm has 70 million
MAX_SERIES = 4_000_000_000  # brain voxels times volumes: 16 GB, or an hour at 1.5 mm and a TR of 0.5 s
FWHM_PER_SD = np.sqrt(8 * np.log(2))


@dataclass(frozen=True, eq=False)
class Grid:
    shape: tuple[int, ...]
    affine: Array

    @classmethod
    def of(cls, image: Any) -> "Grid":
        return cls(tuple(image.shape[:3]), image.affine)

    def same_as(self, other: "Grid") -> bool:
        return self.shape == other.shape and np.allclose(self.affine, other.affine, atol=1e-3)

    @property
    def voxel_size(self) -> Array:
        return np.asarray(np.linalg.norm(self.affine[:3, :3], axis=0))

    def positions(self, mask: Mask) -> Array:
        """(voxels, 3), in mm."""
        return np.asarray(np.argwhere(mask) @ self.affine[:3, :3].T + self.affine[:3, 3])

    def image(self, volume: NDArray[Any]) -> Any:
        image = require("nibabel", "fmri").Nifti1Image(volume, self.affine)
        image.header.set_xyzt_units("mm", "sec")
        return image

    def unmask(self, values: ArrayLike, mask: Mask) -> Any:
        """An image that is 0 outside the mask."""
        volume = np.zeros(self.shape, np.float32)
        volume[mask] = values
        return self.image(volume)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    unreadable = require("nibabel.filebasedimages", "fmri").ImageFileError
    bad_header = require("nibabel.spatialimages", "fmri").HeaderDataError
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except (unreadable, bad_header, EOFError, OSError, ValueError, zlib.error) as error:
        raise InputError(f"{path} is damaged, or is no NIfTI image: {error}") from None


def open_image(path: Path, **options: bool) -> Any:
    """Only the header is read."""
    with reading(path):
        image = require("nibabel", "fmri").load(path, **options)
    if len(getattr(image, "shape", ())) < 3:
        raise InputError(f"{path} is no image of a volume")
    if np.prod(image.shape[:3], dtype=float) > MAX_VOXELS:
        raise InputError(f"{path}: a volume may have {MAX_VOXELS:,} voxels at most")
    return image


def read_volume(path: Path) -> tuple[Singles, Grid]:
    image = open_image(path)
    if np.prod(image.shape[3:]) != 1:
        raise InputError(f"{path} holds several volumes, where one is needed")
    with reading(path):
        return np.asarray(image.dataobj, np.float32).reshape(image.shape[:3]), Grid.of(image)


def save(image: Any, path: Path) -> None:
    refuse_existing(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.to_filename(path)


def read_series(path: Path, mask: Mask, kept: Mask, smoothing: float) -> Singles:
    """(kept volumes, voxels of the mask), smoothed with the kernel and the edges of nilearn.

    Smoothing along an axis is a matrix product, which also crops to the box around the mask.
    """
    from scipy.ndimage import find_objects, gaussian_filter1d

    if int(kept.sum()) * int(mask.sum()) > MAX_SERIES:
        raise InputError(f"{path}: a run may have {MAX_SERIES:,} brain voxels times volumes at most")
    image = open_image(path, keep_file_open=True, mmap=False)
    (box,) = find_objects(mask.astype(np.int8))
    widths = smoothing / FWHM_PER_SD / Grid.of(image).voxel_size
    along_x, along_y, along_z = (
        gaussian_filter1d(np.eye(size, dtype=np.float32), max(width, 1e-3), axis=0)[part]
        for size, width, part in zip(mask.shape, widths, box, strict=True)
    )
    # On the disk x runs fastest, so the work is done on the transpose.
    inside = np.ravel_multi_index(np.nonzero(mask[box])[::-1], mask[box].shape[::-1])
    series = np.empty((kept.sum(), len(inside)), np.float32)
    step, filled = max(1, CHUNK_VOXELS // mask.size), 0
    for first in range(0, np.flatnonzero(kept)[-1] + 1, step):
        with reading(path):
            chunk = np.asarray(image.dataobj[..., first : first + step], np.float32).T
        if not (wanted := kept[first : first + step]).any():
            continue
        chunk = chunk if wanted.all() else chunk[wanted]
        if not np.isfinite(chunk).all():
            chunk = np.nan_to_num(chunk, posinf=0, neginf=0)
        count, depth, height, width = chunk.shape
        chunk = (along_z @ chunk.reshape(count, depth, -1)).reshape(-1, width) @ along_x.T
        chunk = along_y @ chunk.reshape(-1, height, len(along_x))
        series[filled : filled + count] = chunk.reshape(count, -1).take(inside, axis=1)
        filled += count
    return series

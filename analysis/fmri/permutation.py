"""Tests by flipping signs, for regions and for clusters of voxels.

A flip leaves each voxel's sum of squares alone, so t rises with the flipped sum of the normalised effects,
and many flips are one matrix product. Clusters are then sought among the few voxels that pass.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...protocols.errors import InputError
from ..common.arrays import Array, Indices, Mask, Singles
from .slopes import Slope

MAX_PERMUTATIONS = 1_000_000
FLIPS_AT_ONCE, VOXELS_AT_ONCE = 128, 2048
MOST_PASSING = 4_000_000  # bounds the memory of a batch, even if every voxel passes in every flip
TIE = 1e-6
Flipped = Callable[[Singles, Singles], NDArray[Any]]


@dataclass(frozen=True)
class ClusterTest:
    """
    Attributes
    ----------
    t, labels
        For each voxel: its t, and its cluster, counted from 0, or -1.
    sizes, p, peaks, p_peak
        For each cluster: its voxels, their family-wise p, its peak voxel, and the family-wise p of that t.
    flips
        How many flips were made, the unflipped data included.
    """

    t: Array
    labels: Indices
    sizes: Indices
    p: Array
    peaks: Indices
    p_peak: Array
    flips: int


def sign_flips(people: int, permutations: int, seed: int) -> "np.ndarray[tuple[int, ...], np.dtype[np.int8]]":
    """(flips, people), the first flipping nobody. All that a two-sided test has, if those are few enough."""
    if not 1 <= permutations <= MAX_PERMUTATIONS or seed < 0:
        raise InputError(f"--permutations must be from 1 to {MAX_PERMUTATIONS:,}, and --seed at least 0")
    if 2 ** (people - 1) <= permutations:
        bits = (np.arange(2 ** (people - 1))[:, None] >> np.arange(people) & 1).astype(np.int8)
    else:
        bits = np.random.default_rng(seed).integers(2, size=(permutations + 1, people), dtype=np.int8)
        bits[0] = 0
    return 1 - 2 * bits


def sign_flip_p(values: Array, permutations: int, seed: int) -> float:
    """Two-sided, for a mean of zero."""
    flips = sign_flips(len(values), permutations, seed)
    sums = np.abs(np.concatenate([part @ values for part in np.array_split(flips, len(flips) // 4096 + 1)]))
    return float(np.mean(sums >= sums[0] * (1 - TIE)))


def critical_sum(people: int, height: float) -> float:
    """The sum of normalised effects at which t has this two-sided p."""
    from scipy.special import stdtrit

    t = stdtrit(people - 1, height / 2)
    return float(np.sqrt(people * t**2 / (people - 1 + t**2)))


class Lattice:
    """Finds clusters of voxels that share a face and a sign, in many maps at once."""

    def __init__(self, mask: Mask) -> None:
        padded = np.add(mask.shape, 1)  # so that the end of a row does not touch the start of the next
        self._places = np.ravel_multi_index(np.nonzero(mask), padded)
        self._size, self._steps = int(padded.prod()), (1, padded[2], padded[1] * padded[2])

    def clusters(self, maps: Indices | int, voxels: Indices, negative: Mask) -> Indices:
        """A label for each passing voxel, given its map and its sign."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        if not len(voxels):
            return np.zeros(0, np.intp)
        keys = (2 * maps + negative.astype(np.int64)) * self._size + self._places[voxels]
        order = np.argsort(keys, kind="stable")
        keys, starts, ends = keys[order], [], []
        for step in self._steps:
            found = np.searchsorted(keys, keys + step).clip(max=len(keys) - 1)
            touching = keys[found] == keys + step
            starts.append(order[touching])
            ends.append(order[found[touching]])
        edges = np.concatenate(starts), np.concatenate(ends)
        graph = coo_array((np.ones(len(edges[0])), edges), shape=(len(keys), len(keys)))
        return np.asarray(connected_components(graph, directed=False)[1], np.intp)

    def label(self, sums: Array | Singles, critical: float) -> Indices:
        """For each voxel of one map its cluster, or -1."""
        labels, passing = np.full(len(sums), -1), np.flatnonzero(np.abs(sums) > critical)
        labels[passing] = self.clusters(0, passing, sums[passing] < 0)
        return labels


def cluster_test(effects: Singles, mask: Mask, height: float, permutations: int, seed: int) -> ClusterTest:
    """Two-sided and family-wise, by cluster size. `effects` is (people, voxels of the mask)."""
    people = len(effects)
    lengths = np.sqrt(np.einsum("pv,pv->v", effects, effects, dtype=float))
    lengths[lengths == 0] = np.inf
    sums, critical = effects.sum(axis=0, dtype=float) / lengths, critical_sum(people, height)
    t = sums * np.sqrt((people - 1) / np.maximum(people - sums**2, 1e-12))
    blocks = {first: (effects[:, part] / lengths[part]).astype("f4") for first, part in _blocks(len(sums))}
    flips = sign_flips(people, permutations, seed)
    return _by_size(t, sums, critical, np.matmul, blocks, flips, mask, height)


def slope_test(
    effects: Singles, slope: Slope, mask: Mask, height: float, permutations: int, seed: int
) -> ClusterTest:
    """The same for one term of a regression across people."""
    from scipy.special import stdtrit

    parts = _blocks(effects.shape[1], VOXELS_AT_ONCE // 2)  # each has several products
    blocks = {first: slope.partial(effects[:, part]).astype("f4") for first, part in parts}
    t = np.concatenate([slope.t(block.astype(float)) for block in blocks.values()])
    critical, flips = float(-stdtrit(slope.freedom, height / 2)), sign_flips(len(effects), permutations, seed)
    return _by_size(t, t, critical, slope.flipped, blocks, flips, mask, height)


def _blocks(voxels: int, size: int = VOXELS_AT_ONCE) -> list[tuple[int, slice]]:
    return [(first, slice(first, first + size)) for first in range(0, voxels, size)]


def _by_size(
    t: Array,
    sums: Array,
    critical: float,
    flipped: Flipped,
    blocks: dict[int, Singles],
    flips: NDArray[np.int8],
    mask: Mask,
    height: float,
) -> ClusterTest:
    """`sums` is any statistic that rises with t, and `flipped` gives it for some flips of a block."""
    lattice = Lattice(mask)
    labels = lattice.label(sums, critical)
    passing = np.flatnonzero(labels >= 0)
    sizes = np.bincount(labels[passing])
    by_height = passing[np.argsort(-np.abs(sums[passing]), kind="stable")]
    peaks = by_height[np.unique(labels[by_height], return_index=True)[1]]
    if not len(sizes):
        return ClusterTest(t, labels, sizes, np.zeros(0), peaks, np.zeros(0), len(flips))

    largest, highest = np.zeros(len(flips), np.intp), np.zeros(len(flips))
    largest[0], highest[0] = sizes.max(), np.abs(sums).max()
    step = int(np.clip(MOST_PASSING // max(len(passing), 2 * height * len(sums)), 1, FLIPS_AT_ONCE))
    for first in range(1, len(flips), step):
        maps, voxels, values = _passing(
            flips[first : first + step].astype(np.float32), flipped, blocks, critical
        )
        found = lattice.clusters(maps, voxels, values < 0)
        np.maximum.at(largest, first + maps, np.bincount(found)[found])
        np.maximum.at(highest, first + maps, np.abs(values).astype(float))
    p_peak = _share_reaching(highest, np.abs(sums[peaks]) * (1 - TIE))
    return ClusterTest(t, labels, sizes, _share_reaching(largest, sizes), peaks, p_peak, len(flips))


def _share_reaching(null: Array | Indices, observed: Array | Indices) -> Array:
    return np.asarray((len(null) - np.searchsorted(np.sort(null), observed)) / len(null))


def _passing(
    flips: Singles, flipped: Flipped, blocks: dict[int, Singles], critical: float
) -> tuple[Indices, Indices, Singles]:
    """The flip, voxel and sum of all that pass. Each block's product stays in the processor's cache."""
    found = []
    for first, block in blocks.items():
        sums = flipped(flips, block).ravel()
        places = np.flatnonzero((sums > critical) | (sums < -critical))
        maps, voxels = np.divmod(places, block.shape[1])
        found.append((maps, first + voxels, sums[places]))
    maps, voxels, values = map(np.concatenate, zip(*found, strict=True))
    return maps, voxels, values


def leave_one_out(
    effects: Singles, mask: Mask, height: float, clusters: list[Indices]
) -> list[list[Indices]]:
    """For each person and cluster, the voxels of the cluster that the others alone give in its place.

    That is the one of the same sign that overlaps it most (Esterman et al. 2010). It may be empty.
    """
    lattice, critical = Lattice(mask), critical_sum(len(effects) - 1, height)
    total, squares = effects.sum(axis=0, dtype=float), np.einsum("pv,pv->v", effects, effects, dtype=float)
    found = []
    for own in effects:
        sums = (total - own) / np.sqrt(np.maximum(squares - own.astype(float) ** 2, 1e-300))
        labels, regions = lattice.label(sums, critical), []
        for voxels in clusters:
            shared = labels[voxels][(labels[voxels] >= 0) & (sums[voxels] * total[voxels] > 0)]
            regions.append(np.flatnonzero(labels == np.bincount(shared).argmax()) if len(shared) else shared)
        found.append(regions)
    return found

"""What the fitters take and give back: arrays in well-scaled units, arranged for sums over groups."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import Array


@dataclass(frozen=True)
class Problem:
    """Columns are orthonormal (within a block, for `z`), so no fit depends on the user's units."""

    y: Array
    x: Array
    z: Array
    group: NDArray[np.intp]
    blocks: list[slice]

    def predictor(self, estimate: "Estimate") -> Array:
        return np.asarray(self.x @ estimate.fixed + np.vecdot(self.z, estimate.modes[self.group]))


@dataclass(frozen=True)
class Estimate:
    """A fit, in the problem's units. The random effects' covariance is sigma² factor factor'."""

    fixed: Array
    covariance: Array
    factor: Array
    modes: Array
    sigma: float
    log_likelihood: float
    converged: bool
    df: float | Callable[[Array], Array]  # or a function of contrasts, one in each row


def whitening(values: Array, blocks: list[slice]) -> Array:
    """The matrix that makes each block of columns uncorrelated, with a mean square of 1."""
    transform = np.zeros((values.shape[1],) * 2)
    for block in blocks:
        transform[block, block] = np.linalg.inv(np.linalg.qr(values[:, block], mode="r"))
    return transform * float(np.sqrt(len(values)))


class Tiles:
    """Rows cut into equal tiles, each from one group, so that sums over groups are batched products.

    Padding every group to the largest would let one large group set the cost of all.
    """

    _OVERHEAD = 12  # what a tile costs beyond its rows, in rows

    def __init__(self, group: NDArray[np.intp]) -> None:
        sizes = np.bincount(group)
        lengths = np.unique(np.quantile(sizes, np.linspace(0, 1, 21), method="higher"))
        costs = np.ceil(sizes / lengths[:, None]).sum(axis=1) * (lengths + self._OVERHEAD)
        self._length = int(lengths[costs.argmin()])
        counts = -(-sizes // self._length)
        self._first = np.cumsum(counts) - counts
        self._owner = np.repeat(np.arange(len(sizes)), counts)
        offsets = self._first * self._length - (np.cumsum(sizes) - sizes)
        self._place = np.empty_like(group)
        self._place[np.argsort(group, kind="stable")] = np.arange(len(group)) + np.repeat(offsets, sizes)
        self.n_groups = len(sizes)

    def pack(self, rows: Array) -> Array:
        """Rows (by columns) as tiles by columns by rows, padded with zeros."""
        columns = rows.reshape(len(rows), -1)
        padded = np.zeros((len(self._owner) * self._length, columns.shape[1]))
        padded[self._place] = columns
        return np.ascontiguousarray(padded.reshape(len(self._owner), self._length, -1).mT)

    def total(self, by_tile: Array) -> Array:
        return by_tile if len(by_tile) == self.n_groups else np.add.reduceat(by_tile, self._first)

    def spread(self, by_group: Array) -> Array:
        return by_group if len(self._owner) == self.n_groups else by_group[self._owner]

    def cross(self, left: Array, right: Array) -> Array:
        """Each group's cross-product of two packed arrays."""
        return self.total(left @ right.mT)

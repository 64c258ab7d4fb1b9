"""Least squares with AR(1) noise, for all voxels at once.

It is nilearn's `run_glm` with two changes: whitening starts afresh after each censored volume, and the
autocorrelation is corrected for what the fit takes out of the residuals. The data are never whitened: with
W = I - rho A + rho² D, every term is a polynomial in rho of a few matrix products.
"""

from typing import NamedTuple

import numpy as np

from ..common.arrays import Array, Mask, Singles

RHOS = np.arange(-99, 100) / 100
VOXELS_AT_ONCE = 1024
RANK_TOLERANCE = 1e-6
SMALLEST_COLUMN = 1e-9
FLAT = 1e-8  # a variance, in squared per cent, that only rounding leaves


class Basis:
    """An orthonormal basis of a design's columns, which need not be independent."""

    def __init__(self, design: Array) -> None:
        lengths = np.linalg.norm(design, axis=0)
        lengths[lengths < SMALLEST_COLUMN] = np.inf
        left, sizes, right = np.linalg.svd(design / lengths, full_matrices=False)
        self.rank = int(np.sum(sizes > RANK_TOLERANCE))
        self.columns: Array = left[:, : self.rank]
        self.freedom = len(design) - self.rank
        self.estimable: Mask = np.sum(right[: self.rank] ** 2, axis=0) > 1 - RANK_TOLERANCE
        self.to_effects: Array = right[: self.rank].T / sizes[: self.rank] / lengths[:, None]

    def variance(self, contrast: Array) -> float:
        """For white noise of variance 1."""
        return float(np.sum((contrast @ self.to_effects) ** 2))


class Estimates(NamedTuple):
    """`effects` and `variances` are (contrasts, voxels). A voxel with no signal has a NaN `log_evidence`."""

    effects: Array
    variances: Array
    log_evidence: Array


def regress(series: Singles, basis: Basis, kept: Mask, contrasts: Array, unbiased: bool = True) -> Estimates:
    """Fit a run's kept volumes, in per cent of each voxel's mean. The evidence is minus half the BIC."""
    columns, count = basis.columns, len(series)
    joined = np.diff(np.flatnonzero(kept)) == 1
    breaks = np.flatnonzero(~joined)
    ends = np.concatenate([[0, count - 1], breaks, breaks + 1])  # a lone volume is both ends of its stretch
    neighbours = np.zeros_like(columns)
    neighbours[1:] += columns[:-1] * joined[:, None]
    neighbours[:-1] += columns[1:] * joined[:, None]
    forward, sideways = columns.T.astype(np.float32), neighbours.T.astype(np.float32)

    voxels = series.shape[1]
    fitted, shifted, at_ends = np.empty((3, basis.rank, voxels))
    squares, lagged, end_squares = np.empty((3, voxels))
    for first in range(0, voxels, VOXELS_AT_ONCE):
        part = slice(first, first + VOXELS_AT_ONCE)
        mean = series[:, part].mean(axis=0)
        residual = series[:, part] - mean
        residual *= 100 / np.where(mean > 0, mean, np.inf)
        fitted[:, part] = projection = forward @ residual
        residual -= forward.T @ projection
        shifted[:, part], at_ends[:, part] = sideways @ residual, forward[:, ends] @ residual[ends]
        squares[part], end_squares[part] = _dot(residual, residual), _dot(residual[ends], residual[ends])
        lagged[part] = _dot(residual[1:], residual[:-1]) - _dot(residual[breaks], residual[breaks + 1])

    alive = squares > FLAT * count
    pairs = max(int(joined.sum()), 1)
    expected = _residual_correlations(columns, neighbours, kept, pairs) if unbiased else RHOS * pairs / count
    bins = np.searchsorted((expected[1:] + expected[:-1]) / 2, lagged / np.where(alive, squares, np.inf))
    wanted, identity = contrasts @ basis.to_effects, np.eye(basis.rank)
    adjacent, inner = columns.T @ neighbours, identity - columns[ends].T @ columns[ends]
    effects, variances = np.empty((2, len(contrasts), voxels))
    errors = np.empty(voxels)
    for number in np.unique(bins):
        own, rho = np.flatnonzero(bins == number), RHOS[number]
        covariance = np.linalg.inv(identity - rho * adjacent + rho**2 * inner)
        pull = -rho * shifted[:, own] - rho**2 * at_ends[:, own]
        change = covariance @ pull
        whitened = squares[own] - 2 * rho * lagged[own] + rho**2 * (squares[own] - end_squares[own])
        errors[own] = whitened - _dot(change, pull)
        effects[:, own] = wanted @ (fitted[:, own] + change)
        variances[:, own] = np.outer(
            np.sum(wanted @ covariance * wanted, axis=1), errors[own] / basis.freedom
        )
    log_likelihood = -count / 2 * (np.log(2 * np.pi * np.where(alive, errors, np.nan) / count) + 1)
    log_likelihood += len(ends) / 4 * np.log1p(-(RHOS[bins] ** 2))
    return Estimates(effects, variances, log_likelihood - (basis.rank + 2) / 2 * np.log(count))


def _residual_correlations(columns: Array, neighbours: Array, kept: Mask, pairs: int) -> Array:
    """For noise of each of `RHOS`, the lag-one correlation that its residuals are expected to show.

    That is lower than rho, and taking one for the other inflates every z. Both expectations are traces
    against the noise's covariance, which depends only on the lag, so cross-correlations give them.
    """
    padded = np.zeros((2, 2 * len(kept), columns.shape[1]))
    padded[:, np.flatnonzero(kept)] = columns, columns @ (columns.T @ neighbours) / 2 - neighbours
    spectra, shifts = np.fft.rfft(padded, axis=1), np.arange(2 * len(kept))
    by_shift = np.fft.irfft((spectra[0].conj() * spectra).sum(axis=2))
    lost, moved = by_shift @ RHOS ** np.minimum(shifts, len(shifts) - shifts)[:, None]
    return np.asarray(np.maximum.accumulate((pairs * RHOS + moved) / (len(columns) - lost)))


def _dot(first: Array | Singles, second: Array | Singles) -> Array:
    return np.einsum("tv,tv->v", first, second)  # type: ignore[no-any-return]


def z_scores(t: Array, freedom: float) -> Array:
    from scipy.special import ndtri, stdtr

    return np.asarray(-np.sign(t) * ndtri(np.maximum(stdtr(freedom, -np.abs(t)), 1e-300)))

"""One term of a regression across people, tested by flipping the signs of residuals (a wild bootstrap).

Shuffling people assumes that they all vary alike, and patients seldom vary as controls do. Here each person
keeps their own residual from the model without the term, and every flip is refitted and judged by a t whose
standard error allows for unequal variances (HC2, with Bell and McCaffrey's degrees of freedom).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import Array, Singles


class Slope:
    """
    Parameters
    ----------
    matrix, column
        The design as (people, terms), and which term is tested.

    Attributes
    ----------
    solver
        Its product with people's values is the term's coefficient.
    """

    def __init__(self, matrix: Array, column: int) -> None:
        ordered = np.column_stack([np.delete(matrix, column, axis=1), matrix[:, column]])
        basis, triangle = np.linalg.qr(ordered)
        self._basis = basis * np.where(np.diag(triangle) < 0, -1, 1)
        self.solver: Array = self._basis[:, -1] / max(abs(triangle[-1, -1]), 1e-12)
        leverage = np.vecdot(basis, basis)
        self._weights = self._basis[:, -1] ** 2 / np.maximum(1 - leverage, 1e-9)
        # From the traces of M and of its square, for M = (I - H) diag(weights) (I - H).
        projected = basis.T @ (self._weights[:, None] * basis)
        squared = self._weights**2 @ (1 - 2 * leverage) + np.sum(projected**2)
        self.freedom = float((self._weights @ (1 - leverage)) ** 2 / squared)
        weighted = self._weights[:, None] * self._basis
        self._loadings = np.hstack([self._basis, 2 * weighted - self._basis @ (self._basis.T @ weighted)]).T

    def partial(self, values: Array | Singles) -> Array:
        """(people, columns) without what the other terms explain."""
        others = self._basis[:, :-1]
        return np.asarray(values - others @ (others.T @ values))

    def correlation(self, values: Array) -> Array:
        """With each column, once the other terms are held constant."""
        residuals = self.partial(values)
        return np.asarray(self._basis[:, -1] @ residuals / np.linalg.norm(residuals, axis=0))

    def t(self, values: Array) -> Array:
        return np.asarray(self.flipped(np.ones((1, len(values))), self.partial(values))[0])

    def flipped(self, flips: NDArray[Any], residuals: Array | Singles) -> Array | Singles:
        """t as (flips, columns). The refit's weighted squared residuals expand into two matrix products."""
        kind, terms = residuals.dtype, self._basis.shape[1]
        loadings = (self._loadings.astype(kind)[:, None] * flips).reshape(-1, len(residuals))
        fits, crossed = (loadings @ residuals).reshape(2, terms, len(flips), -1)
        total = self._weights.astype(kind) @ residuals**2
        variance = total - np.einsum("tfv,tfv->fv", fits, crossed)
        np.maximum(variance, 1e-6 * total + np.finfo(kind).tiny, out=variance)
        t: Array | Singles = fits[-1] / np.sqrt(variance, out=variance)
        return t

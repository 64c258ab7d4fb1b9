"""How precisely a run's timing lets its contrasts be estimated, and how each duration changes that.

Regressors live in the cosine basis of the run. There the high-pass filter drops the first few terms, the
haemodynamic response leaves nothing above 0.2 Hz, and an onset is a smooth phase shift.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import Array

HIGHEST_HERTZ = 0.2
RIDGE = 1e-9  # keeps a modulator that never varies, in some player, from making the others undefined
# Differences of two gamma densities, as nilearn defines them: their means, their scale and their ratio.
HRFS = {"spm": (6.0, 16.0, 1.0, 0.167), "glover": (6.0, 12.0, 0.9, 0.48)}


def hrf_spectrum(name: str, radians: Array) -> NDArray[np.complex128]:
    """The response's Fourier transform, scaled to unit area."""
    peak, undershoot, scale, ratio = HRFS[name]
    pole = 1 / (1 + 1j * radians * scale)
    spectrum: NDArray[np.complex128] = (pole ** (peak / scale) - ratio * pole ** (undershoot / scale)) / (
        1 - ratio
    )
    return spectrum


class Scorer:
    """Scores the durations of one run's phases, given in order as one flat array.

    Parameters
    ----------
    names
        The phase at each place in that array.
    heights
        For each regressor: its phase, and (players, that phase's events) heights.
    contrasts
        (contrasts, regressors) weights.
    hrfs
        Each player is scored once with each of these responses.
    """

    def __init__(
        self,
        names: Sequence[str],
        durations: Array,
        heights: Mapping[str, tuple[str, Array]],
        contrasts: Array,
        margins: tuple[float, float],
        high_pass: float,
        hrfs: Sequence[str],
    ) -> None:
        self._lead_in, self.length = margins[0], durations.sum() + sum(margins)
        orders = np.arange(int(2 * self.length / high_pass) + 1, int(2 * self.length * HIGHEST_HERTZ) + 2)
        radians = orders * np.pi / self.length
        self._radians = radians.astype(np.float32)
        self._contrasts = contrasts
        self._events = np.flatnonzero(np.isin(names, [phase for phase, _ in heights.values()]))
        phases = np.array(names)[self._events]
        # A jittered phase that is itself modelled is taken at its mean length.
        widths = np.array([durations[self._events][phases == phase].mean() for phase in phases])[:, None]
        spectra = np.array([hrf_spectrum(hrf, radians) for hrf in hrfs])[:, None]
        response = spectra * (1 - np.exp(-1j * radians * widths)) / (1j * radians)
        self._gains = (np.abs(response) * np.sqrt(2 / self.length)).astype(np.float32)
        self._lags = np.angle(response).astype(np.float32)
        players = max(len(values) for _, values in heights.values())
        self._heights = np.zeros((players, len(heights), len(phases)), np.float32)
        for number, (phase, values) in enumerate(heights.values()):
            self._heights[:, number, phases == phase] = values

    def variances(self, durations: Array) -> Array:
        """(players, contrasts): each estimate's variance, for white noise of variance 1 sampled at 1 Hz."""
        inverse = self._inverse(self._regressors(self._angles(durations)))
        variances: Array = np.einsum("ci,pij,cj->pc", self._contrasts, inverse, self._contrasts)
        return variances

    def correlations(self, durations: Array) -> Array:
        """Between the filtered regressors, averaged over players."""
        regressors = self._regressors(self._angles(durations))
        regressors /= np.linalg.norm(regressors, axis=2, keepdims=True) + RIDGE
        correlations: Array = (regressors @ regressors.transpose(0, 2, 1)).mean(axis=0)
        return correlations

    def cost(self, durations: Array, weights: Array) -> tuple[float, Array]:
        """The variances' sum, with these (players, contrasts) weights, and its slope in each duration."""
        angles = self._angles(durations)
        regressors = self._regressors(angles)
        solved = self._contrasts @ self._inverse(regressors)
        cost = ((solved * self._contrasts).sum(axis=2) * weights).sum()
        pull = (-2 * (solved * weights[:, :, None]).transpose(0, 2, 1) @ solved).astype(np.float32)
        shapes, events, terms = self._gains.shape
        mixed = (pull.reshape(shapes, -1, *pull.shape[1:]) @ self._heights).reshape(shapes, -1, events)
        by_term = mixed.transpose(0, 2, 1) @ regressors.reshape(shapes, -1, terms)
        by_onset = np.zeros(len(durations) + 1)
        by_onset[self._events] = -(by_term * self._gains * np.sin(angles)).sum(axis=0) @ self._radians
        # A longer phase delays every onset after it.
        return float(cost), by_onset[:0:-1].cumsum()[::-1]

    def _angles(self, durations: Array) -> NDArray[np.float32]:
        onsets = (self._lead_in + durations.cumsum() - durations)[self._events]
        return np.asarray(onsets.astype(np.float32)[:, None] * self._radians - self._lags)

    def _regressors(self, angles: NDArray[np.float32]) -> NDArray[np.float32]:
        responses = self._gains * np.cos(angles)
        flat: NDArray[np.float32] = self._heights.reshape(-1, len(self._events)) @ responses
        return flat.reshape(-1, self._heights.shape[1], len(self._radians))

    def _inverse(self, regressors: NDArray[np.float32]) -> Array:
        information = (regressors @ regressors.transpose(0, 2, 1)).astype(float)
        inverse: Array = np.linalg.inv(information + RIDGE * np.eye(information.shape[1]))
        return inverse

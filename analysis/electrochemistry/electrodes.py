"""Simulated carbon-fibre electrodes: a large background of their own, and small peaks for each analyte.

The sizes and potentials are round values of the order seen in fast-scan voltammetry, fitted to no data.
"""

import numpy as np
from scipy.signal import lfilter

from ..common.arrays import Array
from .waveform import HOLD, NEUTRAL_PH, PEAK, RAMP, Currents

RISING = np.arange(RAMP) < RAMP // 2
VOLTS = np.interp(np.arange(RAMP), [0, RAMP // 2, RAMP], [HOLD, PEAK, HOLD])
VOLTS_PER_PH = -0.059  # Nernst, for as many protons as electrons
CHARGING = 600.0  # nA
NOISE = 0.5  # nA
SATURATION = 10_000.0  # nM at which half the adsorption sites are taken
# Peaks as (volts, width in volts, height); oxidation, on the way up, is positive. nA for each µM.
ANALYTE_PEAKS = (
    ((0.62, 0.11, 35.0), (-0.22, 0.12, -20.0)),
    ((0.52, 0.09, 60.0), (0.95, 0.15, 10.0), (0.05, 0.13, -22.0)),
    ((0.66, 0.13, 22.0), (-0.28, 0.13, -11.0)),
)
SURFACE_PEAKS = ((0.30, 0.22, 130.0), (-0.15, 0.24, -130.0))  # the carbon's own quinones, in nA
OWN_SHAPES = 12


class Electrode:
    """One electrode, whose properties are drawn at random."""

    def __init__(self, random: np.random.Generator) -> None:
        self._random = random
        self._area = random.lognormal(0, 0.2)
        self._charging = CHARGING * random.lognormal(0, 0.05)
        self._quinones = random.lognormal(0, 0.2)
        self._breakdown = 250 * random.lognormal(0, 0.25)
        self._sensitivities = random.lognormal(0, 0.08, len(ANALYTE_PEAKS))
        self._reference = random.normal(0, 0.025)
        self._sluggishness = random.normal(0, 0.02)  # moves oxidation and reduction apart
        self._settling = np.exp(-1 / (8 * random.lognormal(0, 0.2)))
        orders = np.arange(1, OWN_SHAPES + 1)
        self._own = random.normal(0, 10 / orders) @ np.sin(np.outer(orders, np.linspace(0, np.pi, RAMP)))

    def sweeps(self, solutions: Array, drift: Array) -> Currents:
        """The current in each sweep.

        Parameters
        ----------
        solutions
            For each sweep: dopamine, serotonin and norepinephrine in nM, and pH.
        drift
            For each sweep, how far the background's size and the reference have wandered, in SDs.
        """
        volts = VOLTS - self._reference - 0.003 * drift[:, 1:]
        shifted = (volts - VOLTS_PER_PH * (solutions[:, 3:] - NEUTRAL_PH)).astype(np.float32)
        background = np.where(RISING, self._charging, -self._charging) * (1 + 0.12 * volts) + self._own
        background += self._breakdown * np.exp((volts - PEAK) / 0.15)
        background += self._quinones * self._peaks(shifted, SURFACE_PEAKS)
        current = background * (1 + 0.005 * drift[:, :1])
        adsorbed = solutions[:, :3] / 1000 / (1 + solutions[:, :3].sum(axis=1, keepdims=True) / SATURATION)
        for amount, peaks in zip((adsorbed * self._sensitivities).T, ANALYTE_PEAKS, strict=True):
            current += amount[:, None] * self._peaks(shifted, peaks)
        settled = lfilter([self._area * (1 - self._settling)], [1, -self._settling], current)
        noisy: Currents = settled.astype(np.float32) + NOISE * self._random.standard_normal(
            current.shape, "f"
        )
        return noisy

    def _peaks(self, volts: Currents, peaks: tuple[tuple[float, float, float], ...]) -> Currents:
        current = np.zeros_like(volts)
        for centre, width, height in peaks:
            half = slice(RAMP // 2) if height > 0 else slice(RAMP // 2, None)
            place = centre + (self._sluggishness if height > 0 else -self._sluggishness)
            current[:, half] += height * np.exp(-0.5 * ((volts[:, half] - place) / width) ** 2)
        return current


def calibration_solutions(count: int, random: np.random.Generator) -> Array:
    """In equal shares, as in the paper: each neuromodulator alone up to 2,500 nM, pH alone, and mixtures."""
    kind = random.permutation(np.arange(count) % 5)[:, None]
    amounts = random.uniform(0, 2500, (count, 3)).round() * ((kind == np.arange(3)) | (kind == 4))
    ph = np.where(kind == 3, random.uniform(7.0, 7.8, (count, 1)).round(2), NEUTRAL_PH)
    return np.hstack([amounts, ph])

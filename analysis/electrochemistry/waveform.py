"""The measurement of Batten et al. (2024): a 10 ms triangle, ten times a second, sampled at 100 kHz."""

from ..common.arrays import Singles

Currents = Singles  # sweeps by samples, in nA

SAMPLE_RATE = 100_000
SWEEP_RATE = 10
PERIOD = SAMPLE_RATE // SWEEP_RATE
RAMP = 1000  # samples, up from the holding potential and down again
HOLD, PEAK = -0.6, 1.4  # volts
NEUTRAL_PH = 7.4
ANALYTES = ("dopamine", "serotonin", "norepinephrine", "ph")  # nM, but for pH
NAMES = {name: name for name in ANALYTES} | {"ph": "pH"}

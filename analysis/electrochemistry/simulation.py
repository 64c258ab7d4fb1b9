"""Simulated pCLAMP files: a flow-cell calibration, and a recording for a run of the ultimatum game."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.signal import lfilter

from ...protocols.errors import InputError
from ...protocols.log import Log
from ...protocols.tsv import refuse_existing, write_table
from ..common.arrays import Array
from .abf_writer import write_abf
from .calibration import TABLE
from .electrodes import NOISE, Electrode, calibration_solutions
from .runs import run_name
from .sweeps import CHUNK
from .waveform import ANALYTES, NEUTRAL_PH, RAMP, SAMPLE_RATE, SWEEP_RATE

RAMP_START = 160
RESTING = (800.0, 800.0, 400.0, NEUTRAL_PH)
WANDER = (40.0, 40.0, 40.0, 0.005)  # SDs, over a few seconds
# Planted in nM, with the signs of the paper's effects.
HUMAN_DOPAMINE, DOPAMINE_PER_DIFFERENCE, SEROTONIN_PER_OFFER = 100.0, 20.0, 25.0
RISE = 0.4  # seconds from an offer to the peak of its response
PULSE = 0.01  # seconds


def simulate_calibration(
    out: str | Path, electrodes: int = 64, solutions: int = 60, sweeps: int = 1, seed: int = 0
) -> Path:
    """Write a recording for each electrode, and the table of their solutions, whose path is returned."""
    folder, names = Path(out), [f"electrode-{number:02d}" for number in range(1, electrodes + 1)]
    refuse_existing(folder / TABLE, *(folder / f"{name}.abf" for name in names))
    tables = []
    for name, random in zip(names, np.random.default_rng(seed).spawn(electrodes), strict=True):
        electrode, labels = Electrode(random), calibration_solutions(solutions, random)
        drifts = random.normal(size=(solutions, 2))
        frames = _frames(electrode, labels.repeat(sweeps, 0), drifts.repeat(sweeps, 0), RAMP + 200, random)
        write_abf(folder / f"{name}.abf", {"current": "nA"}, ((frame,) for frame in frames))
        edges = np.arange(solutions + 1) * sweeps / SWEEP_RATE
        where = pd.DataFrame(
            {"electrode": name, "file": f"{name}.abf", "start": edges[:-1], "stop": edges[1:]}
        )
        tables.append(where.join(pd.DataFrame(labels, columns=list(ANALYTES))))
    write_table(folder / TABLE, pd.concat(tables))
    return folder / TABLE


def simulate_recording(log: Log, out: str | Path, seed: int = 0) -> Path:
    """Write what a new electrode would record during a run, with the run's pulses on a second channel.

    The recording has a clock of its own. The true concentrations go beside it, in *_truth.tsv.
    """
    name = run_name(log)
    path, truth = Path(out) / f"{name}.abf", Path(out) / f"{name}_truth.tsv"
    refuse_existing(path, truth)
    random = np.random.default_rng([seed, *name.encode()])
    offset, rate = random.uniform(4, 8), 1 + random.uniform(-50e-6, 50e-6)

    def recorded(times: list[float]) -> Array:
        clock: Array = offset + rate * (np.array(times) - log.header["time"])
        return clock

    pulses = recorded(log.times("sync") or log.times("marker"))
    offers = [
        (phase["time"], trial)
        for phase in log.of("phase")
        if phase["name"] == "choice"
        and "offer" in (trial := log.trials.get((phase["block"], phase["trial"]), {}))
    ]
    if not len(pulses) or not offers:
        raise InputError(
            f"{log.path}: a run of the ultimatum game with pulses is needed; try --rig emulated-or"
        )
    starts = np.arange(0, max(pulses[-1], recorded([offers[-1][0]])[0]) + 4, 1 / SWEEP_RATE)
    times = starts + RAMP_START / SAMPLE_RATE
    trials = pd.DataFrame([trial for _, trial in offers]).assign(onset=recorded([time for time, _ in offers]))
    solutions = _concentrations(times, trials, random)
    frames = _frames(Electrode(random), solutions, _wandering(len(times), 2, 300, random), 2 * RAMP, random)
    lines = (_pulse_line(starts[at : at + CHUNK], pulses) for at in range(0, len(starts), CHUNK))
    write_abf(path, {"current": "nA", "sync": "V"}, zip(frames, lines, strict=True))
    write_table(
        truth, pd.DataFrame({"time": times, **dict(zip(ANALYTES, solutions.T, strict=True)), "simulated": 1})
    )
    return path


def _frames(
    electrode: Electrode, solutions: Array, drift: Array, length: int, random: np.random.Generator
) -> Iterator[NDArray[np.float32]]:
    """Sweeps as pCLAMP stores them: the ramp, with some of the holding time on each side."""
    for at in range(0, len(solutions), CHUNK):
        currents = electrode.sweeps(solutions[at : at + CHUNK], drift[at : at + CHUNK])
        frames = NOISE * random.standard_normal((len(currents), length), np.float32)
        frames[:, RAMP_START : RAMP_START + RAMP] = currents
        yield frames


def _pulse_line(starts: Array, pulses: Array) -> NDArray[np.float32]:
    times = starts[:, None] + np.arange(2 * RAMP) / SAMPLE_RATE
    latest = np.r_[-np.inf, pulses][np.searchsorted(pulses, times)]
    line: NDArray[np.float32] = np.float32(5) * (times - latest < PULSE)
    return line


def _concentrations(times: Array, trials: pd.DataFrame, random: np.random.Generator) -> Array:
    values: Array = RESTING + WANDER * _wandering(len(times), len(ANALYTES), 2, random)
    onsets, offers = trials["onset"].to_numpy(float), trials["offer"].to_numpy(float)
    latest = (np.searchsorted(onsets, times) - 1).clip(min=0)
    since = (times - onsets[latest]).clip(min=0) / RISE
    response = since * np.exp(1 - since)
    values[:, 0] += HUMAN_DOPAMINE * np.interp(times, onsets, trials["partner"] == "human")
    values[:, 0] += DOPAMINE_PER_DIFFERENCE * np.diff(offers, prepend=offers[0])[latest] * response
    values[:, 1] += SEROTONIN_PER_OFFER * (offers - offers.mean())[latest] * response
    return values.clip(min=0)


def _wandering(count: int, columns: int, seconds: float, random: np.random.Generator) -> Array:
    """Noise with an SD of 1 that forgets its past in about this time."""
    kept = np.exp(-1 / (seconds * SWEEP_RATE))
    shocks = random.normal(size=(count, columns))
    shocks[1:] *= np.sqrt(1 - kept**2)
    noise: Array = lfilter([1], [1, -kept], shocks, axis=0)
    return noise

"""Labelled sweeps from a flow cell: a table of solutions, and the pCLAMP files that it names."""

import tempfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...protocols.errors import InputError
from ...protocols.tables.cells import label, numbers, place, refuse
from ..common.arrays import Array
from .series import analytes_in, read_measurements, require_columns
from .sweeps import Sweeps
from .waveform import ANALYTES, NEUTRAL_PH, RAMP, SWEEP_RATE, Currents

TABLE = "solutions.tsv"
STABLE = 15 * SWEEP_RATE
LONGEST = 600 * SWEEP_RATE


@dataclass(frozen=True)
class Calibration:
    """Sweeps with known concentrations.

    Attributes
    ----------
    solutions
        `electrode`, dopamine, serotonin and norepinephrine in nM, and `ph`.
    solution
        For each sweep, its row in `solutions`.
    currents
        Sweeps by 1,000 samples, in nA.
    """

    solutions: pd.DataFrame
    solution: NDArray[np.intp]
    currents: Currents
    simulated: bool = False

    @property
    def labels(self) -> Array:
        labels: Array = self.solutions[list(ANALYTES)].to_numpy(float)[self.solution]
        return labels

    @property
    def electrodes(self) -> list[str]:
        return list(self.solutions["electrode"].unique())

    def sweeps_of(self, electrodes: list[str]) -> NDArray[np.intp]:
        return np.flatnonzero(self.solutions["electrode"].isin(electrodes).to_numpy()[self.solution])


def read_calibration(
    path: str | Path, channel: str | None = None, ramp_start: int | None = None
) -> Calibration:
    """The most stable 15 s of each solution. The sweeps are kept in a temporary file, not in memory.

    Parameters
    ----------
    path
        A table, or a folder with solutions.tsv. Each row has an `electrode`, a `file` beside the table, and
        the analytes. `start` and `stop`, in seconds, select a part of the file.
    channel, ramp_start
        As in `Sweeps`.
    """
    path = Path(path) / TABLE if Path(path).is_dir() else Path(path)
    table = _read_solutions(path)
    recording = lru_cache(1)(lambda name: Sweeps(path.parent / name.replace("\\", "/"), channel, ramp_start))
    counts, marks = [], set()
    with tempfile.TemporaryFile() as store:
        for row, (name, *span) in enumerate(table[["file", "start", "stop"]].to_numpy()):
            sweeps = recording(name)
            first, last = np.searchsorted(sweeps.times, span)
            if last - first > LONGEST:
                raise InputError(f"{place(table, row)}: a solution may last 10 minutes; give start and stop")
            currents = sweeps.read(slice(first, last))
            currents = most_stable(currents[~np.isnan(currents[:, 0])])
            if not len(currents):
                raise InputError(f"{place(table, row)}: {name} has no usable sweep between start and stop")
            store.write(currents.tobytes())
            counts.append(len(currents))
            marks.add(sweeps.simulated)
        if len(marks) > 1:
            raise InputError(f"{path} names both simulated and real recordings; keep them apart")
        store.flush()
        stored = np.asarray(np.memmap(store, np.float32, "r", shape=(sum(counts), RAMP)))
    solutions = table[["electrode", *ANALYTES]].reset_index(drop=True)
    return Calibration(solutions, np.repeat(np.arange(len(table)), counts), stored, marks.pop())


def most_stable(currents: Currents) -> Currents:
    """The 150 sweeps in a row that vary least about their own mean."""
    if len(currents) <= STABLE:
        return currents
    centred = np.vstack([np.zeros(RAMP), currents - currents.mean(axis=0)])
    sums, squares = centred.cumsum(axis=0), (centred**2).sum(axis=1).cumsum()
    scatter = (
        squares[STABLE:] - squares[:-STABLE] - ((sums[STABLE:] - sums[:-STABLE]) ** 2).sum(axis=1) / STABLE
    )
    return currents[scatter.argmin() :][:STABLE]


def _read_solutions(path: Path) -> pd.DataFrame:
    table = read_measurements(path, ("electrode", "file"))
    require_columns(table, "electrode", "file", *analytes_in(table))
    for name, default in {**dict.fromkeys(ANALYTES, 0.0), "ph": NEUTRAL_PH}.items():
        table[name] = table.get(name, default)
    for name, default in (("start", -np.inf), ("stop", np.inf)):
        table[name] = np.nan_to_num(numbers(table, name), nan=default) if name in table else default
    negative = (table[list(ANALYTES)] < 0).any(axis=1).to_numpy()
    refuse(table, negative, lambda _: "a concentration cannot be negative")
    refuse(table, ~table["ph"].between(1, 14).to_numpy(), lambda _: "ph must be from 1 to 14")
    table["electrode"] = table["electrode"].map(label)  # E1 and e1 must not end up in training and in testing
    shared = table["electrode"] != table.groupby("file")["electrode"].transform("first")
    refuse(table, shared.to_numpy(), lambda _: "another row gives this file to another electrode")
    ordered = table.sort_values(["file", "start"], kind="stable")
    overlaps = ordered["start"] < ordered.groupby("file")["stop"].shift()
    refuse(ordered, overlaps.to_numpy(), lambda _: "another row has the same sweeps; give start and stop")
    return table

"""The current during each voltage ramp of a pCLAMP file, read a few sweeps at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...protocols.errors import InputError
from ...protocols.settings import one_of
from ...protocols.tables.cells import label
from ..alignment import AbfFile
from ..common.arrays import Array, Singles
from .waveform import PERIOD, RAMP, SAMPLE_RATE, Currents

SIMULATED = "Simulated by sociolab"  # the comment in the files that we write
NANOAMPERES = {"pa": 1e-3, "na": 1.0, "ua": 1e3, "μa": 1e3, "ma": 1e6}
CHUNK = 256
PROBES = 31  # sweeps that show where the ramp is and what it looks like
LIKENESS = 0.5  # the least correlation between a sweep's slope and the usual one


class Sweeps:
    """A recording at 100 kHz: episodic, with a ramp in each sweep, or gap-free, with one each 100 ms.

    Parameters
    ----------
    channel
        The current's name, or its number from 1. By default, the only channel in amperes.
    ramp_start
        The sample at which the ramp begins, from 0. By default it is found from the current.

    Attributes
    ----------
    times
        When each ramp began, in seconds on the recording's clock.
    """

    def __init__(self, path: str | Path, channel: str | None = None, ramp_start: int | None = None) -> None:
        self.path, abf = Path(path), AbfFile(path)
        self.simulated = abf.comment.startswith(SIMULATED)
        if abs(abf.rate / SAMPLE_RATE - 1) > 1e-3:
            raise InputError(f"{path} is sampled at {abf.rate:,.0f} Hz; voltammetry needs {SAMPLE_RATE:,}")
        units = list(map(label, abf.units))
        self._channel = _current_channel(self.path, abf.channels, units, channel)
        to_nanoamperes = NANOAMPERES.get(units[self._channel], 1.0)
        self._gain = np.float32(abf.gains[self._channel] * to_nanoamperes)
        self._offset = np.float32(abf.offsets[self._channel] * to_nanoamperes)
        self._first_byte, self._type, self._width = abf.first_byte, abf.raw.dtype, len(abf.channels)
        firsts, starts, lengths = _frames(abf)
        if len(abf.sweep_lengths) == 1 and len(firsts) > 2 and ramp_start is None:
            # Gap-free, so a ramp may straddle two frames. Look at one with the peak in its middle.
            frame = self._scaled(self._raw(firsts[len(firsts) // 2, None], PERIOD))[0]
            shift = int(np.abs(frame - np.median(frame)).argmax()) - PERIOD // 2
            ramp_start = (shift + self._find_ramp(firsts[1:-1] + shift, PERIOD)) % PERIOD
        elif ramp_start is None:
            ramp_start = self._find_ramp(firsts, int(np.median(lengths)))
        whole = ramp_start + RAMP <= lengths
        if ramp_start < 0 or not whole.any():
            raise InputError(
                f"{path}: a ramp of {RAMP:,} samples from sample {ramp_start:,} fits in none of its sweeps"
            )
        self.ramp_start, self._firsts = ramp_start, firsts[whole] + ramp_start
        self.times: Array = starts[whole] + ramp_start / abf.rate
        self.usual: Singles = np.median(self._scaled(self._raw(_middle(self._firsts), RAMP)), axis=0)

    def __len__(self) -> int:
        return len(self.times)

    def read(self, rows: slice) -> Currents:
        """Sweeps by 1,000 samples, in nA. A sweep that is clipped, or holds no ramp, is NaN."""
        raw = self._raw(self._firsts[rows], RAMP)
        currents = self._scaled(raw)
        slopes, usual = np.diff(currents), np.diff(self.usual)
        usable = slopes @ usual > LIKENESS * np.linalg.norm(slopes, axis=1) * np.linalg.norm(usual)
        for extreme in (raw.max(axis=1, keepdims=True), raw.min(axis=1, keepdims=True)):
            # An amplifier saturates at a level of its own, which need not be the digitiser's.
            usable &= (raw == extreme).sum(axis=1) < RAMP // 20
        if raw.dtype.kind == "i":
            usable &= (raw.max(axis=1) < 2**15 - 1) & (raw.min(axis=1) > -(2**15))
        currents[~usable] = np.nan
        return currents

    def chunks(self) -> Iterator[Currents]:
        return (self.read(slice(first, first + CHUNK)) for first in range(0, len(self), CHUNK))

    def _raw(self, firsts: NDArray[np.intp], length: int) -> NDArray[Any]:
        """Plain reads: the pages of a mapped file would stay in memory as the recording goes by."""
        samples = np.zeros((len(firsts), length, self._width), self._type)
        with self.path.open("rb", buffering=0) as file:
            for first, sweep in zip(firsts.tolist(), samples, strict=True):
                file.seek(self._first_byte + first * self._width * self._type.itemsize)
                file.readinto(sweep.data)
        return samples[:, :, self._channel]

    def _scaled(self, raw: NDArray[Any]) -> Singles:
        scaled: Singles = raw.astype(np.float32) * self._gain + self._offset
        return scaled

    def _find_ramp(self, firsts: NDArray[np.intp], length: int) -> int:
        """Where the charging current leaves the holding level."""
        if length <= RAMP:
            return 0
        frame = np.median(self._scaled(self._raw(_middle(firsts), min(length, 2 * PERIOD))), axis=0)
        current = frame - (np.median(frame) if length > 3 * RAMP else frame[0])
        size = np.abs(current) / (np.abs(current).max() or 1)
        quiet = np.flatnonzero(size[: np.argmax(size > 0.25)] < 0.02)
        start = int(quiet[-1]) + 1 if len(quiet) else 0
        up, down = np.array_split(current[start : start + RAMP], 2)
        if not (len(down) and np.sign(up).mean() * np.sign(down).mean() < -0.3):
            raise InputError(
                f"{self.path}: no 10 ms ramp is seen in the current; check --channel, or give --ramp-start"
            )
        return start


def _middle(firsts: NDArray[np.intp]) -> NDArray[np.intp]:
    return firsts[max(0, (len(firsts) - PROBES) // 2) :][:PROBES]


def _frames(abf: AbfFile) -> tuple[NDArray[np.intp], Array, NDArray[np.intp]]:
    """For each stretch that should hold a ramp: its first sample, its time, and the samples from there on."""
    lengths = abf.sweep_lengths
    if len(lengths) > 1:
        return np.cumsum(lengths) - lengths, abf.sweep_starts, lengths
    firsts = np.arange(0, lengths[0], PERIOD)
    return firsts, abf.sweep_starts[0] + firsts / abf.rate, lengths[0] - firsts


def _current_channel(path: Path, names: list[str], units: list[str], wanted: str | None) -> int:
    if wanted is None:
        found = [at for at, unit in enumerate(units) if unit in NANOAMPERES]
        if len(found) != 1:
            raise InputError(
                f"{path}: {len(found)} channels are in amperes; name the current with --channel: "
                f"{', '.join(names)}"
            )
        return found[0]
    for at, name in [*enumerate(names), *((at, str(at + 1)) for at in range(len(names)))]:
        if label(name) == label(wanted):
            return at
    raise InputError(f"{path}: no channel {wanted!r}; {one_of(wanted, names)}")

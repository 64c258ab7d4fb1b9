"""pCLAMP files, mapped from disk, with the times at which their sweeps really began."""

import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...protocols.errors import InputError
from ..common.arrays import Array, Indices

BLOCK = 512
GAP_FREE = 3


class AbfFile:
    """An ABF file, whose header pyabf reads.

    pyabf rounds the rate to a whole number and spaces the sweeps evenly, which is wrong for a triggered
    recording. Both are taken from the header's own fields here.

    Attributes
    ----------
    rate
        Samples a second in each channel.
    sweep_starts, sweep_lengths
        Seconds from the start of the recording, and samples. A gap-free file is one sweep.
    raw
        Samples by channels as stored, sweep after sweep; nothing is read until it is indexed.
    gains, offsets
        For each channel, `raw * gain + offset` is in its own units.
    """

    def __init__(self, path: str | Path) -> None:
        import pyabf

        Path(path).stat()
        try:
            abf = pyabf.ABF(path, loadData=False)
            shape = (abf.dataPointCount // abf.channelCount, abf.channelCount)
            self.raw: NDArray[Any] = np.asarray(np.memmap(path, abf._dtype, "r", abf.dataByteStart, shape))
            self.rate, self.sweep_starts, self.sweep_lengths = _timing(abf, len(self.raw))
        except (ValueError, NotImplementedError, LookupError, ArithmeticError, struct.error) as error:
            raise InputError(f"{path}: not a whole ABF file ({error})") from None
        self.channels: list[str] = [name.strip("\0 ") or "?" for name in abf.adcNames]
        self.units: list[str] = [unit.strip("\0 ") for unit in abf.adcUnits]
        self.comment: str = abf.abfFileComment
        self.first_byte: int = abf.dataByteStart
        scaled = self.raw.dtype.kind == "i"
        self.gains: Array = np.array(abf._dataGain) if scaled else np.ones(shape[1])
        self.offsets: Array = np.array(abf._dataOffset) if scaled else np.zeros(shape[1])


def _timing(abf: Any, samples: int) -> tuple[float, Array, Indices]:
    if abf.abfVersion["major"] == 1:
        header = abf._headerV1
        interval = header.fADCSampleInterval * abf.channelCount
        place = header.lSynchArrayPtr * BLOCK
        pairs = np.fromfile(abf.abfFilePath, "<i4", 2 * header.lSynchArraySize, offset=place)
        starts, lengths = pairs[::2], pairs[1::2]
    else:
        header = abf._protocolSection
        interval = header.fADCSequenceInterval
        starts, lengths = np.array(abf._synchArraySection.lStart), np.array(abf._synchArraySection.lLength)
    rate = 1e6 / interval
    if abf.nOperationMode == GAP_FREE and len(starts) < 2:
        return rate, np.zeros(1), np.array([samples])
    if not len(starts):
        lengths = np.full(abf.sweepCount, abf.sweepPointCount)
        spacing = max(getattr(header, "fEpisodeStartToStart", 0), abf.sweepPointCount / rate)
        return rate, np.arange(abf.sweepCount) * spacing, lengths
    lengths = lengths.astype(np.intp) // abf.channelCount
    if lengths.sum() != samples:
        raise ValueError(f"its sweeps add up to {lengths.sum():,} samples, and it holds {samples:,}")
    # The counter has 32 bits, and wraps in a long recording.
    ticks = np.cumsum(np.mod(np.diff(starts.astype(np.int64), prepend=0), 2**32))
    return rate, ticks * (header.fSynchTimeUnit or interval / abf.channelCount) / 1e6, lengths

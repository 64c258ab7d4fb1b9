"""The pulses in each channel of a recording: ABF, XDF, or a table."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
from numpy.typing import NDArray

from ...protocols.errors import InputError
from ...protocols.settings import one_of
from ...protocols.tables import read_sheet
from ...protocols.tables.cells import numbers
from ..common.arrays import Array, Indices
from .abf import AbfFile
from .edges import locate_edges

TIME_COLUMNS = ("time", "times", "onset", "timestamp", "seconds", "time (s)", "time_s", "t")
SLOWEST_TRACE = 0.025  # seconds between samples; a slower channel would miss a flash


@dataclass(frozen=True)
class Pulses:
    """The pulses of one channel.

    Attributes
    ----------
    times
        Seconds on the recording's clock.
    spans
        The start and end of each stretch in which a pulse would have been seen. None is all the time.
    resolution
        Seconds between samples, or 0 where the times are exact.
    """

    times: Array
    channel: str = ""
    spans: Array | None = None
    resolution: float = 0.0


Reader = Callable[[float], Pulses]  # takes the least gap between pulses


def read_pulses(path: str | Path, channel: str | None = None, min_gap: float = 0.0) -> Pulses:
    """The pulses in one channel of an ABF or XDF file, or of a table.

    `channel` is a name, or a number from 1, and may be left out where there is only one. `min_gap` is as in
    `find_pulses`.
    """
    readers = open_channels(Path(path), channel)
    if len(readers) > 1:
        raise InputError(f"{path}: name one of its channels: {', '.join(readers)}")
    return next(iter(readers.values()))(min_gap)


def open_channels(path: Path, channel: str | None) -> dict[str, Reader]:
    """The channels that `channel` could mean, none of them searched yet."""
    suffix = path.name.lower().removesuffix(".gz").rpartition(".")[2]
    found = {"abf": _abf_channels, "xdf": _xdf_channels, "xdfz": _xdf_channels}.get(suffix, _table_channels)(
        path
    )
    readers: dict[str, Reader] = {}
    for number, (name, read) in enumerate(found, 1):
        unique = f"{name} #{number}" if name in readers else name
        readers[unique] = partial(read, unique)
    if not readers:
        raise InputError(f"{path} holds no channel with samples or times in it")
    if channel is None:
        return readers
    wanted = channel.strip().lower()
    names = [name for name in readers if wanted in (name.lower(), *name.lower().split("/"))]
    names = names or [name for number, name in enumerate(readers, 1) if wanted == str(number)]
    if not names:
        raise InputError(f"{path}: no channel {channel!r}; {one_of(channel, readers)}")
    return {name: readers[name] for name in names}


Channels = list[tuple[str, Callable[[str, float], Pulses]]]


def _listed(times: Array, name: str, min_gap: float) -> Pulses:
    return Pulses(np.sort(times[np.isfinite(times)]), name)


def _sampled(
    samples: NDArray[Any],
    rate: float,
    clock: Callable[[Array], Array],
    breaks: Indices,
    name: str,
    min_gap: float,
) -> Pulses:
    """`clock` gives the time of a sample number, and `breaks` are the first samples after gaps."""
    edges, width = locate_edges(samples, rate, min_gap)
    firsts, lasts = np.r_[0, breaks], np.r_[breaks, len(samples)] - 1
    # A step at a gap could have come at any time in that gap.
    margin = width - 1
    stretch = (np.searchsorted(firsts, edges, side="right") - 1).clip(min=0)
    inside = (edges >= firsts[stretch] + margin) & (edges <= lasts[stretch] - margin)
    spans = np.column_stack([clock(firsts + float(margin)), clock(lasts - float(margin))])
    return Pulses(clock(edges[inside]), name, spans, 1 / rate)


def _abf_channels(path: Path) -> Channels:
    abf = AbfFile(path)
    firsts = np.cumsum(abf.sweep_lengths) - abf.sweep_lengths

    def clock(positions: Array) -> Array:
        sweep = (np.searchsorted(firsts, positions, side="right") - 1).clip(min=0)
        times: Array = abf.sweep_starts[sweep] + (positions - firsts[sweep]) / abf.rate
        return times

    breaks = firsts[1:][np.diff(abf.sweep_starts) * abf.rate - abf.sweep_lengths[:-1] > 0.5]
    return [
        (name, partial(_sampled, abf.raw[:, at], abf.rate, clock, breaks))
        for at, name in enumerate(abf.channels)
    ]


def _stamped(names: list[str], columns: list[NDArray[Any]], stamps: Array) -> Channels:
    """Channels whose every sample has a time."""
    steps = np.diff(stamps)
    step = float(np.median(steps))
    if not step > 0:
        return []

    def clock(positions: Array) -> Array:
        before = positions.astype(np.intp).clip(0, len(steps) - 1)
        times: Array = stamps[before] + (positions - before) * steps[before]
        return times

    breaks = np.flatnonzero(np.abs(steps) > 3 * step) + 1
    return [
        (name, partial(_sampled, column, 1 / step, clock, breaks))
        for name, column in zip(names, columns, strict=True)
    ]


def _xdf_channels(path: Path) -> Channels:
    import pyxdf

    path.stat()
    try:
        streams, _ = pyxdf.load_xdf(path)
        # pyxdf spaces the stamps of any stream that declares a rate evenly, which would move markers.
        sparse = [stream["info"]["stream_id"] for stream in streams if _are_markers_with_a_rate(stream)]
        raw = pyxdf.load_xdf(path, select_streams=sparse, dejitter_timestamps=False)[0] if sparse else []
        markers = {stream["info"]["stream_id"]: stream for stream in raw}
    except (OSError, EOFError, ValueError, LookupError, RuntimeError, ParseError, struct.error) as error:
        raise InputError(f"{path}: not a readable XDF file ({error})") from None
    channels: Channels = []
    for stream in (markers.get(own["info"]["stream_id"], own) for own in streams):
        info, stamps, series = stream["info"], stream["time_stamps"], stream["time_series"]
        name = info["name"][0]
        if len(stamps) < 2:
            continue
        if float(info["nominal_srate"][0]) == 0 or isinstance(series, list):
            channels.append((name, partial(_listed, stamps)))
        elif info["stream_id"] in markers:
            raised = series.any(axis=1)  # a 0 after each code only lowers the line again
            channels.append((name, partial(_listed, stamps[raised] if raised.any() else stamps)))
        else:
            names = [f"{name}/{label}" for label in _xdf_labels(info, series.shape[1])]
            channels += _stamped(names, list(series.T), stamps)
    return channels


def _are_markers_with_a_rate(stream: Any) -> bool:
    """They hold far fewer samples than their rate would give, and too few for a trace."""
    rate, stamps = float(stream["info"]["nominal_srate"][0]), stream["time_stamps"]
    if rate <= 0 or len(stamps) < 2:
        return False
    sparse = np.mean(np.diff(stamps) > max(1.5 / rate, SLOWEST_TRACE)) > 0.25
    return bool(sparse) or isinstance(stream["time_series"], list)


def _xdf_labels(info: Any, count: int) -> list[str]:
    try:
        described = info["desc"][0]["channels"][0]["channel"]
        return [described[at]["label"][0] or str(at + 1) for at in range(count)]
    except (LookupError, TypeError):
        return [str(at + 1) for at in range(count)]


def _table_channels(path: Path) -> Channels:
    table = read_sheet(path)
    numeric = list(table.select_dtypes(["number", "bool"]))
    time = next((name for name in TIME_COLUMNS if name in table), table.columns[0])
    if time not in numeric and (time in TIME_COLUMNS or not numeric):
        numbers(table.set_index([[str(path)] * len(table), table.index]), time)  # names the row at fault
    columns = {str(name): table[name].to_numpy(float) for name in numeric}
    if time in columns and len(table) > 1 and 0 < np.median(np.diff(columns[time])) <= SLOWEST_TRACE:
        stamps = columns.pop(time)
        return _stamped(list(columns), list(columns.values()), stamps)
    return [(name, partial(_listed, column)) for name, column in columns.items()]

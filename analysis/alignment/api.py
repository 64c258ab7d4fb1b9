"""Align one log to one recording."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...protocols.errors import InputError
from ...protocols.log import Log, read_log
from ...protocols.tsv import refuse_existing, write_json, write_rows
from .matching import MIN_GAP, TOLERANCE, MatchError, match_pulses
from .recordings import Pulses, open_channels
from .result import SIGNALS, AlignedRun, zero_of

FILES = ("events.tsv", "pulses.tsv", "alignment.json", "report.html")


class Alignment(AlignedRun):
    """What `align` returns: an `AlignedRun` that can write its files."""

    def write(self, folder: str | Path) -> None:
        """Write events.tsv, pulses.tsv, alignment.json and report.html."""
        from .report import write_report  # Matplotlib is slow to import

        events, pulses, summary, report = (Path(folder) / name for name in FILES)
        refuse_existing(events, pulses, summary, report)
        _write(events, self.events())
        _write(pulses, self.pulses())
        write_json(summary, self.summary())
        write_report(self, report)


def align(
    log: str | Path | Log,
    recording: str | Path | Pulses | ArrayLike,
    channel: str | None = None,
    tolerance: float = TOLERANCE,
    start: float = -np.inf,
    stop: float = np.inf,
) -> Alignment:
    """Match a run's sync pattern or event markers, whichever the recording holds.

    Parameters
    ----------
    log
        The run's `_log.jsonl`.
    recording
        An ABF or XDF file, a table, or the pulses' times in seconds.
    channel
        A name, or a number from 1. By default every channel is tried.
    tolerance
        As in `match_pulses`.
    start, stop
        Use only the pulses between these times in the recording.

    Raises
    ------
    MatchError
        With the reason for each channel, if none matches beyond doubt or those that do disagree.
    """
    run = log if isinstance(log, Log) else read_log(log)
    if not any(run.of(*SIGNALS)):
        raise InputError(f"{run.path}: this run sent no pulses; its rig needs [markers] or a [photodiode]")
    if isinstance(recording, str | Path):
        name, channels = (
            str(recording),
            [read(MIN_GAP) for read in open_channels(Path(recording), channel).values()],
        )
    else:
        name = "the recording"
        channels = [recording if isinstance(recording, Pulses) else Pulses(np.asarray(recording, float))]
    found, refusals = [], []
    for pulses in channels:
        try:
            found.append(_align_channel(run, _between(pulses, start, stop), tolerance))
        except MatchError as error:
            refusals.append((error.pairs, f"{pulses.channel and f'on {pulses.channel!r}, '}{error}"))
    if not found:
        refusals.sort(key=lambda refusal: -refusal[0])
        advice = "" if refusals[0][0] else ". Is the log from another run, or are the times not in seconds?"
        reasons = "; ".join(reason for _, reason in refusals[: 1 if refusals[0][0] else 4])
        raise MatchError(f"{run.path.name} cannot be aligned to {name}: {reasons}{advice}", refusals[0][0])
    return replace(_agreed(found, tolerance), window=(start, stop))


def _between(pulses: Pulses, start: float, stop: float) -> Pulses:
    spans = None if pulses.spans is None else pulses.spans.clip(start, stop)
    return replace(pulses, times=pulses.times[~((pulses.times < start) | (pulses.times > stop))], spans=spans)


def _align_channel(log: Log, pulses: Pulses, tolerance: float) -> Alignment:
    sent = {signal: np.array(log.times(signal)) - zero_of(log) for signal in SIGNALS}
    everything = np.concatenate(list(sent.values()))
    refusals = []
    for signal, times in sent.items():
        labels = [str(event.get("label")) for event in log.of(signal)] if signal == "marker" else None
        try:
            if len(times):
                clock = match_pulses(times, pulses, tolerance, labels, also_sent=everything)
                return Alignment(log, pulses.channel, signal, clock)
        except MatchError as error:
            if error.pairs and signal == "sync":  # the pattern is there, so markers must not overrule it
                raise
            refusals.append(error)
    raise max(refusals, key=lambda error: error.pairs)


def _agreed(found: list[Alignment], tolerance: float) -> Alignment:
    """A photodiode and a cable differ by the screen's lag, and only the user knows which is wanted."""
    best = min(found, key=lambda one: float(one.clock.standard_error(one.clock.logged).mean()))
    middle = np.median(best.clock.logged)
    lags = {one.channel: float(one.clock(middle) - best.clock(middle)) for one in found}
    if max(map(abs, lags.values())) > tolerance:
        listed = ", ".join(f"{name!r} ({lag * 1000:+.1f} ms)" for name, lag in lags.items())
        raise MatchError(f"several channels match, at different times: {listed}; choose one with --channel")
    return best


def _write(path: Path, table: pd.DataFrame) -> None:
    """To the microsecond, even on a clock that counts from 1970."""
    rounded = table.round(6).convert_dtypes()
    rows: Any = rounded.to_dict("records")
    write_rows(path, list(table.columns), rows)

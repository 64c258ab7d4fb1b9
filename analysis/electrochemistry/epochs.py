"""Epochs around events, and the paper's overall and relative levels.

Epochs are a long table: a trial's keys, `event`, `lag` (seconds from the event) and the analytes.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...protocols.errors import InputError
from ..alignment import Alignment
from ..alignment.search import nearest
from ..common.arrays import Array
from .series import analytes_in, checked_series
from .waveform import SWEEP_RATE

REACH = 30  # samples on each side of the event
LAGS = np.arange(-REACH, REACH + 1) / SWEEP_RATE
TRIAL_KEYS = ("participant_id", "session", "run", "block", "trial")


def cut_epochs(series: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    """Three seconds on each side of the sample that is nearest to each event.

    Parameters
    ----------
    series
        `time`, in seconds and ten a second, and any of dopamine, serotonin, norepinephrine and ph.
    events
        `onset`, on the same clock. Its other columns are repeated for each lag.

    Returns
    -------
    DataFrame
        A sample that the series lacks is NaN; nothing is interpolated.
    """
    series = checked_series(series)
    times, names = series["time"].to_numpy(), analytes_in(series)
    anchors = np.append(times, np.nan)[_nearest(times, events["onset"].to_numpy(float), 0.55 / SWEEP_RATE)]
    if np.isnan(anchors).all():
        raise InputError(
            f"{series.index[0][0]} runs from {times[0]:g} to {times[-1]:g} s, and holds none of the onsets "
            f"({events['onset'].min():g} to {events['onset'].max():g} s); they must be on one clock"
        )
    samples = _nearest(times, (anchors[:, None] + LAGS).ravel(), 0.45 / SWEEP_RATE)
    values = np.vstack([series[names].to_numpy(float), np.full(len(names), np.nan)])[samples]
    return long_epochs(events.drop(columns="onset"), dict(zip(names, values.T, strict=True)))


def long_epochs(events: pd.DataFrame, values: dict[str, Array]) -> pd.DataFrame:
    """`values` hold each event's samples in turn."""
    columns: dict[str, Array] = {"lag": np.tile(LAGS, len(events))} | {
        k: v.ravel() for k, v in values.items()
    }
    repeated = events.take(np.repeat(np.arange(len(events)), len(LAGS))).reset_index(drop=True)
    return repeated.assign(**columns)


def trial_events(alignment: Alignment) -> pd.DataFrame:
    """Every phase of the finished trials that the pulses can place, on the recording's clock."""
    header, events = alignment.log.header, alignment.events().rename(columns={"trial_type": "event"})
    events = events.dropna(subset=["block", "trial"]).astype({"block": int, "trial": int})
    finished = [key in alignment.log.trials for key in zip(events["block"], events["trial"], strict=True)]
    events = events[np.array(finished, bool) & _trusted(alignment, events)]
    events = events[~events["event"].str.startswith(("interrupted_", "practice_"))]
    if events.empty:
        raise InputError(f"{alignment.log.path}: the recording covers none of its finished trials")
    who = {"participant_id": f"sub-{header['subject']}", "session": header["session"], "run": header["index"]}
    first = events.drop_duplicates(["block", "trial", "event"]).assign(**who)
    chosen: pd.DataFrame = first[[*TRIAL_KEYS, "event", "onset", "simulated"]]
    return chosen


def _trusted(alignment: Alignment, events: pd.DataFrame) -> "pd.Series[bool]":
    """Short sweeps see few pulses, so the first and last trials may lie well beyond the matched ones.

    They count if nothing is amiss on their side: a jump or a pulled cable leaves pulses unmatched.
    """
    clock, onsets = alignment.clock, events["run_onset"]
    amiss, first, last = np.r_[clock.missing, clock.spurious], clock.logged.min(), clock.logged.max()
    before, after = (onsets < first) & (amiss >= first).all(), (onsets > last) & (amiss <= last).all()
    precise = events["onset"].between(*alignment.window) & (events["onset_se"] < 0.1 / SWEEP_RATE)
    trusted: pd.Series[bool] = events["covered"].eq(1) | ((before | after) & precise)
    return trusted


def levels_of(samples: Array) -> dict[str, Array]:
    """From trials by lags. A level that lacks one of its samples is NaN.

    `overall` sums the second after the event, and `relative` does so after subtracting the event's own
    sample. `wide` sums the whole epoch, for the paper's check with a 6 s window.
    """
    after = samples[:, REACH + 1 : REACH + 1 + SWEEP_RATE]
    return {
        "overall": after.sum(axis=1),
        "relative": (after - samples[:, REACH, None]).sum(axis=1),
        "wide": samples.sum(axis=1),
    }


def _nearest(times: Array, wanted: Array, within: float) -> NDArray[np.intp]:
    """Indices into sorted times, or -1."""
    places = nearest(wanted, times)
    return np.where(np.abs(times[places] - wanted) <= within, places, -1)

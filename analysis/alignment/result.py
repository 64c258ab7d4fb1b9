"""A run's events and pulses on a recording's clock."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...protocols.errors import InputError
from ...protocols.log import Log
from ...protocols.log.events import event_columns, event_rows
from ..common.arrays import Array
from .matching import ClockMap

SIGNALS = {"sync": "sync pattern", "marker": "event markers"}
REACH = 4  # typical gaps between matched pulses by which an event may lie beyond them and count as covered


@dataclass(frozen=True)
class AlignedRun:
    """A run on a recording's clock.

    Attributes
    ----------
    clock
        Maps seconds from the run's zero, as in its events file, to seconds in the recording.
    signal
        What the channel held: "sync" or "marker".
    window
        The part of the recording that was used, in seconds.
    """

    log: Log
    channel: str
    signal: str
    clock: ClockMap
    window: tuple[float, float] = (-np.inf, np.inf)

    def to_recording(self, log_times: ArrayLike) -> Array:
        """The recording's time for the `time` of any line of the log."""
        return self.clock(np.asarray(log_times, float) - zero_of(self.log))

    def events(self) -> pd.DataFrame:
        """The run's events, with `onset`, `planned_onset` and `duration` on the recording's clock.

        `run_onset` is the original onset and `onset_se` the standard error of the new one. `covered` is 0
        before the first matched pulse and after the last, where a jump of either clock would go unseen.
        """
        events = pd.DataFrame(event_rows(self.log), columns=list(event_columns(self.log)))
        onsets, matched = events["onset"].to_numpy(float), self.clock.logged
        reach = REACH * np.median(np.diff(matched))
        first, last = np.clip(self.clock([matched[0] - reach, matched[-1] + reach]), *self.window)
        aligned = self.clock(onsets)
        return events.assign(
            onset=aligned,
            duration=events["duration"].astype(float) * (1 + self.clock.drift),
            planned_onset=self.clock(events["planned_onset"]),
            run_onset=onsets,
            onset_se=self.clock.standard_error(onsets),
            covered=((aligned >= first) & (aligned <= last)).astype(int),
        )

    def pulses(self) -> pd.DataFrame:
        """Each pulse: `run_time`, `recording_time`, `residual` and `status` (matched, missing, spurious)."""
        clock = self.clock
        parts = [
            {
                "run_time": clock.logged,
                "recording_time": clock.recorded,
                "residual": clock.residuals,
            },
            {"run_time": clock.missing},
            {"run_time": clock.spurious, "recording_time": clock(clock.spurious)},
        ]
        statuses = ("matched", "missing", "spurious")
        tables = [pd.DataFrame(part).assign(status=name) for part, name in zip(parts, statuses, strict=True)]
        return pd.concat(tables).sort_values("run_time", ignore_index=True)

    def summary(self) -> dict[str, Any]:
        clock = self.clock
        return {
            "log": self.log.path.name,
            "channel": self.channel,
            "signal": self.signal,
            "offset_s": clock.offset,
            "drift_ppm": clock.drift * 1e6,
            "residual_sd_ms": clock.scatter * 1000,
            "largest_residual_ms": float(np.abs(clock.residuals).max() * 1000),
            "matched": len(clock.logged),
            "missing": len(clock.missing),
            "spurious": len(clock.spurious),
        }

    def warnings(self) -> list[str]:
        events = self.events()
        uncovered = events[events["covered"] == 0]
        if uncovered.empty:
            return []
        error = uncovered["onset_se"].max()
        return [
            f"{len(uncovered):,} of {len(events):,} events lie beyond the matched pulses (covered = 0). "
            f"If neither clock jumped, their standard error is {error * 1000:.2f} ms at most."
        ]

    def __str__(self) -> str:
        return (
            "The run's zero is at {offset_s:.5f} s in the recording, whose drift is {drift_ppm:+.1f} ppm.\n"
            "{matched:,} pulses of the {name} matched{place}; {missing:,} are missing and {spurious:,} "
            "spurious. The residual SD is {residual_sd_ms:.2f} ms."
        ).format(**self.summary(), name=SIGNALS[self.signal], place=self.channel and f" on {self.channel!r}")


def zero_of(log: Log) -> float:
    if log.zero is None:
        raise InputError(f"{log.path}: this run never began, so it has no events to align")
    return log.zero

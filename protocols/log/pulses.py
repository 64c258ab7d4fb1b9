"""What the scanner's pulses say: where zero is, what the TR is, and whether any are missing."""

import math
from array import array
from collections import deque
from collections.abc import Iterable, Mapping
from itertools import pairwise
from statistics import fmean, median_low
from typing import Any, NamedTuple

RECENT = 200  # intervals that the measured TR rests on
TR_TOLERANCE = 0.002  # as a share of the TR: 1.2 s in a ten-minute run
JITTER = 0.02  # seconds; a USB serial adapter can hold a byte for 16 ms
IN_FLIGHT = 0.1  # a pulse due this close to the end may not have been read
OFF_BEAT = 0.1  # seconds by which a pulse may miss the beat of its series


class PulseSettings(NamedTuple):
    tr: float
    leading_pulses: int
    pulses_per_volume: int
    volumes_per_pulse: int
    single_pulse: bool

    @classmethod
    def of(cls, scanner: Mapping[str, Any]) -> "PulseSettings":
        """From a rig's [scanner] table."""
        return cls(*(scanner[name] for name in cls._fields))

    @property
    def beat(self) -> float:
        """Seconds between the pulses that begin volumes."""
        return self.tr * self.volumes_per_pulse

    @property
    def slack(self) -> float:
        return min(OFF_BEAT, self.beat / self.pulses_per_volume / 4)


def off_beat(seconds: float, beat: float) -> float:
    """How far this is from a whole number of beats."""
    return abs(math.remainder(seconds, beat))


class PulseTrain:
    """The pulses of one run, from the moment that the task began to wait."""

    def __init__(self, scanner: Iterable[tuple[str, Any]] | Mapping[str, Any]) -> None:
        self._scanner = PulseSettings.of(dict(scanner))
        self._times = array("d")
        self._intervals: deque[float] = deque(maxlen=RECENT)
        self._measured: float | None = None

    def add(self, time: float) -> None:
        step = self._scanner.pulses_per_volume
        self._times.append(time)
        # Slices need not be evenly spaced, so intervals run from one volume's first pulse to the next's.
        if self._stored > step and (self._stored - 1) % step == 0:
            self._intervals.append(time - self._times[-1 - step])
            self._measured = None

    @property
    def count(self) -> int:
        """All pulses, the leading ones included."""
        return len(self._times)

    @property
    def zero(self) -> float | None:
        """The start of the first stored volume, once its pulse has come."""
        return self._times[self._scanner.leading_pulses] if self._stored else None

    @property
    def volumes(self) -> int:
        """The stored volumes that the pulses so far show to have begun."""
        if not self._stored:
            return 0
        return (self._stored - 1) * self._scanner.volumes_per_pulse // self._scanner.pulses_per_volume + 1

    @property
    def measured_tr(self) -> float | None:
        """The mean of the recent intervals, leaving out those that a missed or extra pulse has bent."""
        if self._measured is None and self._intervals:
            self._measured = fmean(self._regular_intervals()) / self._scanner.volumes_per_pulse
        return self._measured

    def overdue(self, now: float) -> bool:
        """Whether two pulses in a row have failed to come."""
        if self._scanner.single_pulse or not self._stored:
            return False
        interval = max(self._scanner.tr, self.measured_tr or 0) * self._scanner.volumes_per_pulse
        return now - self._times[-1] > 2.5 * interval

    def problems(self, duration: float) -> list[str]:
        """What is wrong with the pulses of a run that lasted `duration` seconds from zero."""
        if not self._stored:
            needed = self._scanner.leading_pulses + 1
            return [f"The scanner sent {self.count} of the {needed} pulses that start a run."]
        if self._scanner.single_pulse:
            return []
        found = (self._wrong_tr(), self.wrong_zero(), self._gaps(), self._extras(), self._too_few(duration))
        return [problem for problem in found if problem]

    @property
    def _stored(self) -> int:
        return max(0, self.count - self._scanner.leading_pulses)

    @property
    def _interval(self) -> float:
        """Seconds between the pulses that begin volumes; one or two intervals are too few to trust."""
        trusted = self.measured_tr if len(self._intervals) > 2 else None
        return (trusted or self._scanner.tr) * self._scanner.volumes_per_pulse

    def _regular_intervals(self) -> list[float]:
        usual = median_low(self._intervals)
        slack = usual * min(0.2, 0.5 / self._scanner.pulses_per_volume)
        return [interval for interval in self._intervals if abs(interval - usual) <= slack]

    def _steps(self) -> list[float]:
        return [later - earlier for earlier, later in pairwise(self._times[self._scanner.leading_pulses :])]

    def _wrong_tr(self) -> str | None:
        stated, measured = self._scanner.tr, self.measured_tr
        if measured is None:
            return None
        if abs(measured - stated) <= TR_TOLERANCE * stated + JITTER / len(self._regular_intervals()):
            return None
        return f"The measured TR is {measured:.3f} s, but the rig says {stated:g} s (scanner.tr)."

    def wrong_zero(self) -> str | None:
        """Why the first stored pulse seems to be no part of the series that follows it."""
        leading = self._scanner.leading_pulses
        steps = self._steps()
        if steps and not self._scanner.single_pulse and steps[0] > 1.5 * self._interval:
            return (
                f"The pulse taken as zero came alone, {steps[0]:.1f} s before the next. If it was no volume, "
                f"zero is that much too early: set scanner.leading_pulses = {leading + 1}."
            )
        zero, *following = self._times[leading : leading + 4 * self._scanner.pulses_per_volume + 1] or [0.0]
        if len(self._intervals) > 3 and all(
            off_beat(time - zero, self._interval) > OFF_BEAT for time in following
        ):
            return (
                "The pulse taken as zero is out of step with the rest: "
                f"the next came {steps[0]:.2f} s later. "
                "If it was no volume, correct the zero with `sociolab "
                f"events LOG --leading-pulses {leading + 1}`."
            )
        return None

    def _gaps(self) -> str | None:
        interval, zero = self._interval, self.zero or 0
        starts = self._times[self._scanner.leading_pulses + 1 :]
        gaps = [(a, b - a) for a, b in pairwise(starts) if b - a > 1.5 * interval]
        if not gaps:
            return None
        missed = sum(round(length / interval * self._scanner.pulses_per_volume) - 1 for _, length in gaps)
        return f"The pulses have gaps: about {missed} missing, the first after {gaps[0][0] - zero:.1f} s."

    def _extras(self) -> str | None:
        shortest = 0.25 * self._interval / self._scanner.pulses_per_volume
        if extras := sum(step < shortest for step in self._steps()):
            return f"{extras} of the pulses came too soon after the one before: look for a doubled trigger."
        return None

    def _too_few(self, duration: float) -> str | None:
        begun = math.ceil((duration - IN_FLIGHT) / self._interval)
        needed = (begun - 1) * self._scanner.pulses_per_volume + 1
        if self._stored >= needed:
            return None
        expected = (begun - 1) * self._scanner.volumes_per_pulse + 1
        return (
            f"Pulses came for {self.volumes} of the {expected} expected volumes. Compare with the scanner: "
            "if it stored more, and no gap explains it, the first pulse was missed and zero is late."
        )

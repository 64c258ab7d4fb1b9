"""Finding the run's zero among the scanner's pulses."""

from bisect import bisect_left

from ...hardware.inputs import Input
from ...hardware.rig import Scanner
from ...protocols.log.pulses import PulseSettings, off_beat
from ...protocols.log.writer import LogWriter
from .strays import Floods

# A scanner left running from the run before stops within this; one that goes on was started early.
LEFTOVER_SECONDS = 10.0
CLEARLY_OFF = 0.25  # seconds; a pulse that is nearer to the beat may just have been read late


class ScannerStart:
    """Pulses count only from the wait, and only if they are not the tail of an earlier series.

    Attributes
    ----------
    zero
        At first the pulse after the leading ones. Three pulses in step then show where the series began,
        which moves a zero that was a stray pulse, or that passed over a true one amid typing.
    """

    def __init__(self, scanner: Scanner, log: LogWriter) -> None:
        self._log, self._settings = log, PulseSettings.of(dict(scanner))
        self._floods = Floods(log, max(100, 4 / scanner.pulse_interval))
        self._waiting_since = float("inf")
        self._previous = float("-inf")
        self._times: list[float] = []
        self._typed: set[float] = set()
        self._series_began: float | None = None
        self.zero: float | None = None

    def has_listened(self, seconds: float) -> bool:
        """Whether a series that began before the task did would have been heard in this time."""
        return self._settings.single_pulse or seconds >= 1.5 * self._settings.beat

    def begin_waiting(self, now: float) -> None:
        self._waiting_since = now

    def see(self, pulse: Input, typed: bool = False) -> None:
        """`typed` says that it came amid typing in another window."""
        if not self._floods.admits(pulse):
            return
        running_already = pulse.time - self._previous < 1.5 * self._settings.beat
        self._previous = self._previous if typed else pulse.time
        waited = pulse.time - self._waiting_since
        counted = bool(self._times) or (waited >= 0 and (not running_already or waited > LEFTOVER_SECONDS))
        if counted and running_already and not self._times:
            self._log.write("late_start", pulse.time)
        if counted:
            self._count(pulse.time, typed)
        marks = {"typed": True} if typed else {}
        counted &= not typed or self._on_the_beat(pulse.time)
        self._log.write("pulse", pulse.time, device=pulse.device, counted=counted, **marks)

    def _count(self, time: float, typed: bool) -> None:
        self._times.append(time)
        self._typed |= {time} if typed else set()
        if self._series_began is not None and self.zero is not None:
            return
        beat, leading = self._settings.beat, self._settings.leading_pulses
        middle = self._pulse_at(time - beat)
        if (
            self._series_began is None
            and middle is not None
            and (first := self._pulse_at(middle - beat)) is not None
        ):
            self._series_began = self._first_in_step_with(first)
        elif self.zero is not None and not self._typed:
            return
        sound = [time for time in self._times if time not in self._typed or self._on_the_beat(time)]
        # With a single pulse nothing will ever tell, and a run that starts is better than one that does not.
        sound = sound or (self._times if self._settings.single_pulse else [])
        if len(sound) > leading:
            self.zero = max(sound[leading], self._series_began or sound[leading])

    def _pulse_at(self, time: float) -> float | None:
        place = bisect_left(self._times, time - self._settings.slack)
        return next(
            (found for found in self._times[place : place + 1] if found <= time + self._settings.slack), None
        )

    def _first_in_step_with(self, first: float) -> float:
        for time in reversed(self._times[: self._times.index(first)]):
            if time not in self._typed and off_beat(first - time, self._settings.beat) <= CLEARLY_OFF:
                first = time
        return first

    def _on_the_beat(self, time: float) -> bool:
        began, earlier = self._series_began, self._pulse_at(time - self._settings.beat)
        return began is not None and (time == began or (earlier is not None and earlier >= began))

"""Finding the run's zero among the scanner's pulses."""

from ...hardware.inputs import Input
from ...hardware.rig import Scanner
from ...hardware.scanner import PulseTrain
from ...protocols.log.writer import LogWriter

# A scanner left running from the run before stops within this; one that goes on was started early.
LEFTOVER_SECONDS = 10.0


class ScannerStart:
    """Pulses count only from the wait, and only if they are not the tail of an earlier series."""

    def __init__(self, scanner: Scanner, log: LogWriter) -> None:
        self._log = log
        self._train = PulseTrain(scanner)
        self._longest_gap = 1.5 * scanner.tr * scanner.volumes_per_pulse
        self._single_pulse = scanner.single_pulse
        self._waiting_since = float("inf")
        self._previous = float("-inf")
        self._started = False

    @property
    def zero(self) -> float | None:
        return self._train.zero

    def has_listened(self, seconds: float) -> bool:
        """Whether a series that began before the task did would have been heard in this time."""
        return self._single_pulse or seconds >= self._longest_gap

    def begin_waiting(self, now: float) -> None:
        self._waiting_since = now

    def see(self, pulse: Input) -> None:
        running_already = pulse.time - self._previous < self._longest_gap
        self._previous = pulse.time
        waited = pulse.time - self._waiting_since
        if not self._started and waited >= 0 and (not running_already or waited > LEFTOVER_SECONDS):
            self._started = True
            if running_already:
                self._log.write("late_start", pulse.time)
        if self._started:
            self._train.add(pulse.time)
        self._log.write("pulse", pulse.time, device=pulse.device, counted=self._started)

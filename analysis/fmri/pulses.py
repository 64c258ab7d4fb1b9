"""What a run's log knows of the scanner, and whether a BOLD series agrees with it."""

from dataclasses import dataclass

import numpy as np

from ...protocols.errors import InputError
from ...protocols.log import Log
from ...protocols.timing import volumes_for

FEWEST_PULSES = 5
MAX_DRIFT = 0.5  # seconds over a run; two good clocks part by a tenth of that
ZERO_SLACK = (0.002, 0.1)  # a corrected zero carries its pulse's jitter into the run's length
ADVICE = (
    "Check that it is this run's series. If volumes were stored before zero or dropped after it, correct the "
    "zero with `sociolab events LOG --leading-pulses N`. If only the end differs, as when the scanner is "
    "stopped by hand, pass --trust-zero"
)


@dataclass(frozen=True)
class ScannerPulses:
    """
    Attributes
    ----------
    tr
        Measured where each volume had one pulse, and otherwise the rig's.
    volumes
        How many began between zero and the last pulse, if a real scanner's pulses tell.
    late
        The series was running before the task waited for it, and the zero has not been corrected.
    launch
        The order of the recordings in their session.
    """

    tr: float
    volumes: int | None = None
    late: bool = False
    launch: int = 0


@dataclass(frozen=True)
class Extent:
    """Seconds from zero to the end of the last modelled event and, if it is known, of the run."""

    last_event: float
    end: float | None
    complete: bool


def pulses_of(log: Log) -> ScannerPulses:
    scanner = log.header["rig"]["scanner"]
    tr, volumes = scanner["tr"], None
    times = np.array(log.times("pulse")) - log.zero
    times = times[times > -tr / 4]
    one_each = scanner["pulses_per_volume"] == scanner["volumes_per_pulse"] == 1
    if one_each and not scanner["single_pulse"] and len(times) >= FEWEST_PULSES:
        steps = np.diff(times)
        usual = np.median(steps[steps > tr / 4]) if (steps > tr / 4).any() else tr
        # A lost pulse or a doubled one leaves a step that says nothing of the TR.
        regular = steps[np.abs(steps - usual) < usual / 4]
        tr = float(regular.mean() if len(regular) else usual)
        # An emulated scanner runs on until the task ends, so its count means nothing.
        volumes = None if log.header["simulated"] else round(times[-1] / tr) + 1
    corrected = any("leading_pulses" in zero for zero in log.of("zero"))
    return ScannerPulses(tr, volumes, any(log.of("late_start")) and not corrected, log.header["launch"])


def check_series(
    name: str, volumes: int, tr: float, extent: Extent, pulses: ScannerPulses | None, trust_zero: bool
) -> None:
    """Refuse a series whose length or TR does not fit the run, since every onset would then be in doubt."""
    has = f"{name} has {volumes} volumes of {tr:g} s"
    if pulses and abs(pulses.tr - tr) * volumes > MAX_DRIFT:
        raise InputError(f"{has}, but this run was logged at a TR of {pulses.tr:.4g} s")
    if extent.complete and volumes * tr < extent.last_event:
        raise InputError(
            f"{has}, which end at {volumes * tr:g} s, but its events go on until {extent.last_event:.1f} s. "
            "Check that it is this run's series; --skip leaves a run out"
        )
    if trust_zero:
        return
    if pulses and pulses.late:
        raise InputError(f"{name}: the scanner was running before the task waited for it. {ADVICE}")
    if pulses and pulses.volumes:
        # A series that is cut off loses the volume that its last pulse began.
        if pulses.volumes - volumes not in ((0,) if extent.complete else (0, 1)):
            raise InputError(f"{has}, but the log has pulses for {pulses.volumes} from its zero. {ADVICE}")
    elif extent.end is not None:
        expected = [volumes_for(extent.end - slack, tr) for slack in ZERO_SLACK]
        if volumes not in expected:
            raise InputError(f"{has}, but a run of {extent.end:.1f} s takes {expected[0]}. {ADVICE}")
    elif volumes * tr > 2 * extent.last_event:
        raise InputError(f"{has}, but its events end after only {extent.last_event:.1f} s. {ADVICE}")

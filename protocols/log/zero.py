"""Correcting a scanner run's zero afterwards, from its logged pulses."""

import statistics
from itertools import pairwise

from ..errors import InputError
from .pulses import PulseSettings, off_beat
from .reader import Event, Log, append_event, read_log


def runtime_zero(log: Log) -> float | None:
    """The zero that the run itself settled on, before any correction by hand."""
    return next((zero["time"] for zero in [*log.of("zero")][::-1] if "leading_pulses" not in zero), None)


def series_of(log: Log) -> list[Event]:
    """The logged pulses, without the typed keys that are out of step with the zero."""
    pulses, zero = list(log.of("pulse")), runtime_zero(log)
    if zero is None or not any(pulse.get("typed") for pulse in pulses):
        return pulses
    settings, kept = PulseSettings.of(log.header["rig"]["scanner"]), list[Event]()
    for pulse in pulses:
        step, time = settings.pulses_per_volume, pulse["time"]
        beat_from = kept[-step]["time"] if len(kept) >= step and kept[-step]["time"] >= zero else zero
        doubled = bool(kept) and time - kept[-1]["time"] < settings.beat / step / 2
        in_step = time >= zero and off_beat(time - beat_from, settings.beat) <= settings.slack
        if not pulse.get("typed") and doubled and kept[-1].get("typed") and kept[-1]["time"] != zero:
            kept.pop()
        if not pulse.get("typed") or time == zero or (in_step and not doubled):
            kept.append(pulse)
    return kept


def correct_zero(log: Log, leading_pulses: int) -> Log:
    """Append a new zero to the log, and give the log as it now stands.

    Parameters
    ----------
    leading_pulses
        How many pulses, from the one that started the task, came before the first stored volume.
        Negative if the volume came that many pulses earlier: logged ones are used, missed ones inferred.
    """
    began = runtime_zero(log)
    times = [pulse["time"] for pulse in series_of(log)]
    if began not in times:
        raise InputError(f"{log.path} has no scanner run whose zero could be corrected")
    first = max(0, times.index(began) - log.header["rig"]["scanner"]["leading_pulses"])
    if first + leading_pulses >= len(times):
        raise InputError(
            f"--leading-pulses {leading_pulses}: {log.path.name} holds only {len(times) - first} pulses"
        )
    if leading_pulses >= 0:
        zero = times[first + leading_pulses]
    elif len(times) - first < 2:
        raise InputError(f"{log.path.name} holds one pulse, which is too few to count back from")
    else:
        interval = statistics.median(later - earlier for earlier, later in pairwise(times[first:]))
        zero = times[first]
        for _ in range(-leading_pulses):
            expected = zero - interval
            zero = next((time for time in times[:first] if abs(time - expected) < interval / 4), expected)
    append_event(log.path, {"event": "zero", "time": round(zero, 6), "leading_pulses": leading_pulses})
    return read_log(log.path)

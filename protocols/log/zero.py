"""Correcting a scanner run's zero afterwards, from its logged pulses."""

import statistics
from itertools import pairwise

from ..errors import InputError
from . import Log, read_log
from .reader import append_event


def correct_zero(log: Log, leading_pulses: int) -> Log:
    """Append a new zero to the log, and give the log as it now stands.

    Parameters
    ----------
    leading_pulses
        How many pulses, from the one that started the task, came before the first stored volume.
        Negative if the volume came that many pulses earlier: logged ones are used, missed ones inferred.
    """
    pulses = list(log.of("pulse"))
    first = next((number for number, pulse in enumerate(pulses) if pulse.get("counted")), None)
    if log.zero is None or first is None:
        raise InputError(f"{log.path} has no scanner run whose zero could be corrected")
    times = [pulse["time"] for pulse in pulses]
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

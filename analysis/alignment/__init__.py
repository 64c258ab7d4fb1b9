"""Put a run's events on the clock of a recording that caught its pulses."""

from .abf import AbfFile
from .api import Alignment, align
from .edges import find_pulses
from .matching import ClockMap, MatchError, match_pulses
from .recordings import Pulses, read_pulses

__all__ = [
    "AbfFile",
    "Alignment",
    "ClockMap",
    "MatchError",
    "Pulses",
    "align",
    "find_pulses",
    "match_pulses",
    "read_pulses",
]

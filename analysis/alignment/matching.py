"""Match logged pulses to recorded ones, and refuse every match that could be wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...protocols.errors import InputError
from ..common.arrays import Array
from .edges import after_quiet
from .recordings import Pulses
from .search import ClockLine, find_lines, nearest, scatter

TOLERANCE = 0.002
MIN_GAP = 0.025  # seconds; sooner than this is the same pulse: its end, a bounce or a flicker
MAX_PULSES = 100_000
FEWEST_PAIRS = 8
FEWEST_MARKERS = 20
FRAME = 1 / 60  # pulses leave at flips, so those of two runs coincide as if they were this wide
FALSE_MATCH = 1e-6
RIVAL_SHARE = 0.8
MARKERS_EXPLAINED = 0.7
STRETCH = 30  # pulses over which the clocks' wander is judged
STRAY_ADVICE = "align shorter parts with --start and --stop or, if that is good enough, raise --tolerance"


class MatchError(InputError):
    """The pulses do not show beyond doubt how the two clocks are related. `pairs` did line up."""

    def __init__(self, reason: str, pairs: int = 0) -> None:
        super().__init__(reason)
        self.pairs = pairs


@dataclass(frozen=True)
class ClockMap:
    """Calling this turns the log's times into the recording's: `offset + (1 + drift) * time`.

    Attributes
    ----------
    drift
        How much faster the recording's clock runs; 1e-4 is 100 ppm.
    logged, recorded
        The matched pulses on each clock.
    missing, spurious
        On the log's clock: pulses that the recording should have caught, and pulses that it caught
        during the run although none was sent.
    """

    offset: float
    drift: float
    logged: Array
    recorded: Array
    missing: Array
    spurious: Array

    def __call__(self, times: ArrayLike) -> Array:
        mapped: Array = self.offset + (1 + self.drift) * np.asarray(times, float)
        return mapped

    @property
    def residuals(self) -> Array:
        return self.recorded - self(self.logged)

    @property
    def scatter(self) -> float:
        """The residuals' robust SD."""
        return scatter(self.residuals)

    def standard_error(self, times: ArrayLike) -> Array:
        """Of the mapped times. It grows away from the matched pulses."""
        apart = (np.asarray(times, float) - self.logged.mean()) / self.logged.std()
        error: Array = self.scatter * np.sqrt((1 + apart**2) / len(self.logged))
        return error


def match_pulses(
    logged: ArrayLike,
    recorded: ArrayLike | Pulses,
    tolerance: float = TOLERANCE,
    labels: Sequence[str] | None = None,
    also_sent: ArrayLike = (),
) -> ClockMap:
    """Find the offset and drift between two clocks from the pulses that both saw.

    Parameters
    ----------
    logged, recorded
        Seconds on each clock. Either may have pulses that the other lacks, or cover only a part of it.
    tolerance
        Seconds by which the clocks may stray from a straight line, and about the most that pulses may jitter.
    labels
        For event markers, each one's phase. Markers follow a schedule that another run may share, so
        they must pass more checks than the sync pattern.
    also_sent
        Times in the log of other pulses that the same channel may hold.

    Raises
    ------
    MatchError
        With the reason, if the match is poor or ambiguous, or a clock jumps.
    """
    if not 0 < tolerance <= 0.02:
        raise InputError(f"the tolerance must be over 0 and at most 20 ms, got {tolerance * 1000:g} ms")
    pulses = recorded if isinstance(recorded, Pulses) else Pulses(np.asarray(recorded, float))
    ours, kept = _distinct(logged, "the log")
    theirs, _ = _distinct(pulses.times, "the recording")
    gate = max(3 * tolerance, 3 * TOLERANCE, 1.5 * pulses.resolution)
    lines = [line for line in find_lines(ours, theirs, gate) if _beyond_chance(line, ours, theirs, gate)]
    if not lines:
        raise MatchError(
            f"the log's {len(ours):,} pulses (typically {np.median(np.diff(ours)):.3g} s apart) fit the "
            f"recording's {len(theirs):,} ({np.median(np.diff(theirs)):.3g} s apart) no better than chance"
        )
    best = lines[0]
    clock = _clock_map(best, ours, theirs, pulses, np.asarray(also_sent, float), gate)
    try:
        if labels is not None:
            _check_markers(clock, ours, np.asarray(labels)[kept])
        _check_rivals(lines, ours, gate, labels is not None)
        _check_scatter(clock, gate)
        _check_wander(clock, tolerance)
    except MatchError as error:
        raise MatchError(str(error), len(best)) from None
    return clock


def _distinct(times: ArrayLike, owner: str) -> tuple[Array, NDArray[np.intp]]:
    values = np.asarray(times, float)
    if values.ndim != 1 or not np.isfinite(values).all():
        raise InputError(f"the pulses of {owner} must be one list of finite times")
    order = np.argsort(values, kind="stable")
    kept = order[after_quiet(values[order], MIN_GAP)]
    if not FEWEST_PAIRS <= len(kept) <= MAX_PULSES:
        raise MatchError(
            f"{owner} has {len(kept):,} separate pulses; {FEWEST_PAIRS} to {MAX_PULSES:,} are needed"
        )
    return values[kept], kept


def _watched(times: Array, pulses: Pulses) -> NDArray[np.bool_]:
    spans = np.array([[pulses.times.min(), pulses.times.max()]]) if pulses.spans is None else pulses.spans
    span = np.searchsorted(spans[:, 0], times, side="right") - 1
    watched: NDArray[np.bool_] = (span >= 0) & (times <= spans[span, 1])
    return watched


def _beyond_chance(line: ClockLine, ours: Array, theirs: Array, gate: float) -> bool:
    """Chernoff's bound on so many coincidences, times the number of lines that could have been tried."""
    if len(line) < FEWEST_PAIRS:
        return False
    sent, caught = np.ptp(line.logged) + 1, np.ptp(line.recorded) + 1
    chance = min(0.99, sent / np.ptp(ours[line.logged]) * max(2 * gate, FRAME))
    hits, tries = len(line) - 2, int(caught) - 1  # any line passes through two pairs
    share = hits / max(tries, hits + 1)
    surprise = hits * log(share / chance) + (tries - hits) * log((1 - share) / (1 - chance))
    return bool(share > chance and surprise > log(len(ours) * len(theirs) / FALSE_MATCH))


def _clock_map(
    line: ClockLine, ours: Array, theirs: Array, pulses: Pulses, also_sent: Array, gate: float
) -> ClockMap:
    lost = np.delete(ours, line.logged)
    extra = (np.delete(theirs, line.recorded) - line.offset) / (1 + line.drift)
    sent = np.sort(np.r_[ours, also_sent])
    extra = extra[
        (extra > ours[0]) & (extra < ours[-1]) & (np.abs(extra - sent[nearest(extra, sent)]) > gate)
    ]
    missing = lost[_watched(line.at(lost), pulses)]
    return ClockMap(line.offset, line.drift, ours[line.logged], theirs[line.recorded], missing, extra)


def _check_scatter(clock: ClockMap, gate: float) -> None:
    if clock.scatter > gate / 2.5:
        raise MatchError(
            f"the matched pulses scatter by {clock.scatter * 1000:.1f} ms or more; "
            "if that is good enough, raise --tolerance"
        )


def _check_rivals(lines: list[ClockLine], ours: Array, gate: float, markers: bool) -> None:
    """Another line for the same pulses is an ambiguity; one for other pulses is a jump."""
    best = lines[0]
    for rival in lines[1:]:
        early, late = sorted((best, rival), key=lambda line: line.logged[0])
        when = ours[late.logged[:1]]
        apart = float((late.at(when) - early.at(when))[0])
        among = np.mean((rival.logged >= best.logged[0]) & (rival.logged <= best.logged[-1]))
        shared = np.isin(rival.logged, best.logged).mean()
        # Markers repeat within a run, so a few of them fit almost anywhere.
        reused = np.isin(rival.recorded, best.recorded).mean()
        if shared < 0.2 and reused < 0.2 and (not markers or (among < 0.2 and len(rival) >= FEWEST_MARKERS)):
            if abs(apart) < 3 * gate and early.logged[-1] > late.logged[0]:
                raise MatchError(
                    f"{len(rival):,} pulses stray {abs(apart) * 1000:.1f} ms from the others; {STRAY_ADVICE}"
                )
            before, after = sorted((early.at(ours[early.logged])[-1], late.at(when)[0]))
            raise MatchError(
                f"the recording's clock jumps by {apart:+.4f} s between {before:.1f} and {after:.1f} s, "
                "as when it is paused or drops samples; "
                "align each side of the jump with --start and --stop"
            )
        if len(rival) >= RIVAL_SHARE * len(best):
            raise MatchError(
                f"the match is ambiguous: {len(best):,} pulses fit in one place, and {len(rival):,} fit "
                f"{abs(apart):.3f} s away; choose a part of the recording with --start and --stop"
            )


def _check_markers(clock: ClockMap, ours: Array, labels: NDArray[np.str_]) -> None:
    matched, spurious = len(clock.logged), len(clock.spurious)
    if matched < FEWEST_MARKERS or matched < MARKERS_EXPLAINED * (matched + spurious):
        raise MatchError(
            f"the markers explain only {matched:,} of {matched + spurious:,} pulses recorded meanwhile: "
            "the log is from another run, or the recording's clock jumps"
        )
    found, lost = labels[np.isin(ours, clock.logged)], labels[np.isin(ours, clock.missing)]
    # In a repeat of the same schedule the planned phases still fit, and those that follow an answer do not.
    astray = [name for name in np.unique(lost) if np.sum(lost == name) > max(4, 2 * np.sum(found == name))]
    if astray and spurious >= np.isin(lost, astray).sum() / 2:
        raise MatchError(
            f"the schedule fits but the markers of {', '.join(astray)} came at other times, "
            "as in another take of the same run"
        )


def _check_wander(clock: ClockMap, tolerance: float) -> None:
    stretches = np.array_split(clock.residuals, max(1, len(clock.logged) // STRETCH))
    wander = max(abs(float(np.median(stretch))) for stretch in stretches)
    if wander > tolerance:
        raise MatchError(f"the clocks stray {wander * 1000:.1f} ms from a straight line; {STRAY_ADVICE}")

"""Propose straight lines that carry many logged pulses onto recorded ones."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import Array, Indices

MAX_DRIFT = 1e-3  # crystals differ by a tenth of this
WINDOW, WINDOWS = 24, 12  # pulses in a window that votes, and windows along the run
FEWEST_VOTES = 5
NEIGHBOURS = 4


@dataclass(frozen=True)
class ClockLine:
    """`recorded = logged + offset + drift * logged`, and the pairs of pulses that lie on it."""

    offset: float
    drift: float
    logged: Indices
    recorded: Indices

    def at(self, times: Array) -> Array:
        return times + self.offset + self.drift * times

    def __len__(self) -> int:
        return len(self.logged)


def find_lines(logged: Array, recorded: Array, gate: float) -> list[ClockLine]:
    """Lines, the one with most pairs first. A pair lies within `gate` seconds of its line."""
    lines = _search(logged, recorded, gate)
    if lines:
        # The far side of a small jump is drawn to the best line as it grows, so it is sought alone.
        ours = np.delete(np.arange(len(logged)), lines[0].logged)
        theirs = np.delete(np.arange(len(recorded)), lines[0].recorded)
        for line in _search(logged[ours], recorded[theirs], gate):
            times = logged[ours[line.logged]]
            if np.median(np.abs(line.at(times) - lines[0].at(times))) > gate / 2:
                lines.append(replace(line, logged=ours[line.logged], recorded=theirs[line.recorded]))
    return sorted(lines, key=len, reverse=True)


def _search(logged: Array, recorded: Array, gate: float) -> list[ClockLine]:
    lines: list[ClockLine] = []
    if min(len(logged), len(recorded)) < FEWEST_VOTES:
        return lines
    for _, anchor, shift, drift, reach in sorted(_seeds(logged, recorded, gate), reverse=True):
        if not any(abs(line.offset + line.drift * anchor - shift) < 2 * gate for line in lines):
            line = _grow(logged, recorded, gate, anchor, shift, drift, reach)
            if len(line) and not any(np.isin(_keys(line), _keys(old)).mean() > 0.5 for old in lines):
                lines.append(line)
    return sorted(lines, key=len, reverse=True)


def nearest(times: Array, among: Array) -> Indices:
    return np.searchsorted((among[1:] + among[:-1]) / 2, times)


def scatter(residuals: Array) -> float:
    """An SD that outliers do not move."""
    return 1.4826 * float(np.median(np.abs(residuals - np.median(residuals))))


def _keys(line: ClockLine) -> Indices:
    return line.logged << 32 | line.recorded


def _seeds(logged: Array, recorded: Array, gate: float) -> list[tuple[int, float, float, float, float]]:
    """Windows of the shorter series vote for shifts against all of the longer.

    Each seed is its votes, a time in the log, the shift and drift there, and the seconds it holds for.
    """
    sign = 1 if len(logged) <= len(recorded) else -1
    few, many = (logged, recorded)[::sign]
    last = max(0, len(few) - WINDOW)
    seeds = []
    for first in np.linspace(0, last, min(WINDOWS, 2 * last // WINDOW + 2)).astype(int):
        window = few[first : first + WINDOW]
        centre = float(np.median(window))
        reach = min(float(np.abs(window - centre).max()), 100 * gate / MAX_DRIFT)
        steps = int(reach * MAX_DRIFT / gate / 2 + 0.5)
        peaks = []
        for drift in np.arange(-steps, steps + 1) * MAX_DRIFT / (steps + 0.5):
            shifts = np.sort((many - (window + drift * (window - centre))[:, None]).ravel())
            peaks += [(votes, shift, drift) for votes, shift in _peaks(shifts, 2 * gate)]
        for votes, shift, drift in sorted(peaks, key=lambda peak: (-peak[0], abs(peak[2])))[:4]:
            seeds.append((votes, centre + shift * (sign < 0), sign * shift, sign * drift, reach))
    return seeds


def _peaks(shifts: Array, width: float) -> list[tuple[int, float]]:
    """The two densest places in sorted shifts: a second may be a rival as good as the first."""
    starts = np.flatnonzero(shifts[FEWEST_VOTES - 1 :] - shifts[: 1 - FEWEST_VOTES] <= width)
    votes = np.searchsorted(shifts, shifts[starts] + width, side="right") - starts
    peaks: list[tuple[int, float]] = []
    while len(peaks) < 2 and votes.any():
        best = votes.argmax()
        peaks.append((int(votes[best]), float(shifts[starts[best] + votes[best] // 2])))
        votes[np.abs(shifts[starts] - shifts[starts[best]]) < 3 * width] = 0
    return peaks


def _grow(
    logged: Array, recorded: Array, gate: float, anchor: float, shift: float, drift: float, reach: float
) -> ClockLine:
    """Pair and refit over twice the time in each round, so that the line is never carried far."""
    line = ClockLine(shift - drift * anchor, drift, np.empty(0, np.intp), np.empty(0, np.intp))
    furthest = float(np.abs(logged[[0, -1]] - anchor).max())
    while True:
        within = np.arange(*np.searchsorted(logged, [anchor - 1.01 * reach, anchor + 1.01 * reach]))
        due = line.at(logged[within])
        partners = nearest(due, recorded)
        close = np.abs(recorded[partners] - due) <= gate
        ours, theirs = within[close], partners[close]
        # A lone pair far from the others is chance, and would tilt the line.
        kept = _in_company(ours) | _in_company(theirs)
        ours, theirs = ours[kept], theirs[kept]
        if len(ours) < FEWEST_VOTES:
            return ClockLine(line.offset, line.drift, ours[:0], theirs[:0])
        line = ClockLine(*_fit(logged[ours], recorded[theirs] - logged[ours]), ours, theirs)
        if reach > 2 * furthest:
            return line
        reach *= 2


def _in_company(indices: Indices) -> NDArray[np.bool_]:
    company = np.searchsorted(indices, indices + NEIGHBOURS, "right") - np.searchsorted(
        indices, indices - NEIGHBOURS
    )
    return company >= 3


def _fit(times: Array, shifts: Array) -> tuple[float, float]:
    """Least squares, without the pulses that a dropped frame or a busy port made late."""
    kept = np.ones(len(times), bool)
    for _ in range(3):
        middle, level = times[kept].mean(), shifts[kept].mean()
        apart = times[kept] - middle
        drift = float(
            np.clip(apart @ (shifts[kept] - level) / (apart @ apart), -2 * MAX_DRIFT, 2 * MAX_DRIFT)
        )
        residuals = shifts - level - drift * (times - middle)
        kept = np.abs(residuals - np.median(residuals)) <= 4 * scatter(residuals) + 1e-5
    return float(level - drift * middle), drift

"""Find where pulses begin in a sampled signal, from a clean TTL line to a noisy photodiode.

Steps are sought, not levels, so that a drifting baseline or an AC-coupled input does no harm. The signal is
averaged over no more samples than it takes for its steps to stand clear of the noise, and is read in chunks.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ...protocols.errors import InputError
from ..common.arrays import Array, Indices

CHUNK = 2**20  # samples
WIDEST_AVERAGE = 0.02  # seconds; a step spans three averages, and a flash lasts 0.05 s
CLEAR, VISIBLE, CREDIBLE = 20, 6, 4.5  # steps, in noise SDs
BEFORE, AFTER = 5, 7  # averages around an edge that are used to time it


@dataclass(frozen=True)
class Scale:
    """How the steps look after averaging `width` samples. `seen` counts the seconds that hold one."""

    width: int
    height: float
    noise: float
    seen: int

    @property
    def clarity(self) -> float:
        return self.height / self.noise if self.noise else np.inf


def find_pulses(signal: ArrayLike, rate: float, min_gap: float = 0.0) -> Array:
    """When each pulse is halfway up its leading edge, in seconds from the first sample.

    Parameters
    ----------
    signal
        One channel. Pulses may go up or down, and must be shorter than the gaps between them.
    rate
        Samples a second.
    min_gap
        Seconds. An edge this soon after another belongs to the same pulse, as with a flickering backlight.
    """
    samples = np.asarray(signal)
    if samples.ndim != 1 or not 0 < rate < np.inf:
        raise InputError(
            f"find_pulses takes one channel and a positive rate, got {samples.shape} at {rate} Hz"
        )
    return locate_edges(samples, rate, min_gap)[0] / rate


def locate_edges(samples: NDArray[Any], rate: float, min_gap: float) -> tuple[Array, int]:
    """Leading edges as fractional sample numbers, and how many samples were averaged to see them."""
    if samples.dtype.kind == "f" and not np.isfinite(samples.sum()):
        samples = pd.Series(samples).replace([np.inf, -np.inf], np.nan).ffill().bfill().fillna(0).to_numpy()
    scale = _best_scale(samples, rate)
    if scale is None:
        return np.empty(0), 1
    starts, signs = _steps_over(samples, scale.width, max(scale.height / 2, CREDIBLE * scale.noise))
    if not len(starts):
        return np.empty(0), 1
    # A leading edge is the kind that ends a long quiet.
    quiet = np.minimum(np.diff(starts, prepend=0), 2 * rate)
    sign = 1 if quiet @ signs >= 0 else -1
    starts = starts[signs == sign]
    edges = starts[after_quiet(starts, min_gap * rate)].astype(float)
    for _ in range(2):  # the second pass measures the levels at the right distance from the edge
        edges = _half_heights(samples, edges, scale.width, sign) if len(edges) else edges
    edges = np.sort(edges)
    return edges[after_quiet(edges, scale.width)], scale.width


def after_quiet(times: NDArray[Any], gap: float) -> NDArray[np.bool_]:
    return np.diff(times, prepend=-np.inf) > gap


def _chunks(samples: NDArray[Any], size: int, overlap: int) -> Iterator[tuple[int, NDArray[np.float32]]]:
    for start in range(0, len(samples), size):
        chunk = samples[start : start + size + overlap]
        # The offset goes first, so that single precision is enough for what is left.
        yield start, (chunk - chunk[0] if chunk.dtype == float else chunk).astype(np.float32)


def _halved(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Sums of pairs."""
    return values[:-1:2] + values[1::2]


def _best_scale(samples: NDArray[Any], rate: float) -> Scale | None:
    scales = [scale for scale in _survey(samples, rate) if scale.seen]
    scales = [scale for scale in scales if 2 * scale.seen >= max(other.seen for other in scales)]
    whole = [scale for scale in scales if scale.height >= 0.6 * max(other.height for other in scales)]
    return max(whole, key=lambda scale: min(scale.clarity, CLEAR), default=None)


def _survey(samples: NDArray[Any], rate: float) -> list[Scale]:
    widths = [2**power for power in range(max(1, int(WIDEST_AVERAGE * rate).bit_length()))]
    second = max(2 ** round(np.log2(rate)), 16)
    found: dict[int, list[Array]] = {width: [] for width in widths}
    for _, sums in _chunks(samples, max(CHUNK, second), overlap=0):
        for width in widths:
            if len(sums) < 8:
                break
            steps = sums[2:] - sums[:-2]
            seconds = np.arange(0, len(steps), second // width)
            rises, falls = np.maximum.reduceat(steps, seconds), -np.minimum.reduceat(steps, seconds)
            # The lower quartile holds even where most of a short signal is edges.
            noise = np.quantile(np.abs(steps[:: len(steps) // 2000 + 1]), 0.25) / 0.3186
            found[width].append(np.array([rises, falls, np.full(len(rises), noise)], float) / width)
            sums = _halved(sums)
    return [_summarise(width, *np.hstack(parts)) for width, parts in found.items() if parts]


def _summarise(width: int, rises: Array, falls: Array, noises: Array) -> Scale:
    """Medians over the seconds that hold a step, so that neither artefacts nor idle hours set the height."""
    noise, largest = float(np.median(noises)), np.maximum(rises, falls)
    tall = np.sort(largest)[-min(5, (len(largest) + 1) // 2)]
    active = largest > max(VISIBLE * noise, tall / 20)
    if not active.any():
        return Scale(width, 0, noise, 0)
    # Both edges must show: a screen can brighten much more slowly than it darkens.
    height = min(np.median(rises[active]), np.median(falls[active]))
    return Scale(width, float(height), noise, int(active.sum()))


def _steps_over(samples: NDArray[Any], width: int, threshold: float) -> tuple[Indices, Indices]:
    """The sample near which each step begins, and its sign."""
    places, signs = [], []
    for start, sums in _chunks(samples, max(CHUNK, width), overlap=2 * width):
        for _ in range(width.bit_length() - 1):
            sums = _halved(sums)
        steps = sums[2:] - sums[:-2]
        over = np.flatnonzero(np.abs(steps) > threshold * width)
        places.append(start + (over + 2) * width)
        signs.append(np.sign(steps[over]).astype(np.intp))
    place, sign = np.concatenate(places), np.concatenate(signs)
    first = after_quiet(place, width) | (np.diff(sign, prepend=0) != 0)
    return place[first], sign[first]


def _half_heights(samples: NDArray[Any], near: Array, width: int, sign: int) -> Array:
    """Interpolate where a running mean crosses halfway between each pulse's own two levels."""
    grain = max(1, width // 8)
    span = width // grain
    firsts = np.ceil(near).astype(np.intp) - BEFORE * width
    windows = sign * _windows(samples, firsts, (BEFORE + AFTER) * width, grain)
    sums = np.pad(windows, [(0, 0), (1, 0)]).cumsum(axis=1)
    smooth = (sums[:, span:] - sums[:, :-span]) / span
    low = smooth[:, span : 2 * span + 1].mean(axis=1)
    # One place for the top of every pulse: each pulse's own maximum would be raised by its noise.
    middle = BEFORE * span - span // 2
    top = middle + int(np.median(smooth[:, middle:] - low[:, None], axis=0).argmax())
    halves = (low + smooth[:, top])[:, None] / 2
    places = _crossings(smooth[:, : top + 1] - halves, middle) + (span - 1) / 2
    found = np.isfinite(places)
    if span > 1 and found.any():
        # A running mean delays a curved edge. The mean pulse needs no smoothing, and shows by how much.
        heights = np.abs(halves - low[:, None])[found]
        typical = ((windows - halves)[found] / np.maximum(heights, np.median(heights))).mean(axis=0)
        places += np.nan_to_num(_crossings(typical[None], BEFORE * span)[0] - places[found].mean())
    edges: Array = (firsts + places * grain + (grain - 1) / 2)[found]
    return edges


def _windows(samples: NDArray[Any], firsts: Indices, length: int, grain: int) -> Array:
    batches = np.array_split(firsts, min(len(firsts), len(firsts) * length // CHUNK + 1))
    cuts = (samples[(batch[:, None] + np.arange(length)).clip(0, len(samples) - 1)] for batch in batches)
    return np.vstack([cut.reshape(len(cut), -1, grain).mean(axis=2, dtype=float) for cut in cuts])


def _crossings(rows: Array, middle: int) -> Array:
    """Where each row rises through zero, nearest to `middle`; NaN if it never does."""
    crosses = (rows[:, :-1] < 0) & (rows[:, 1:] >= 0)
    at = np.where(crosses, np.abs(np.arange(crosses.shape[1]) - middle), np.inf).argmin(axis=1)
    each = np.arange(len(rows))
    below, over = np.where(crosses.any(axis=1), rows[each, at], np.nan), rows[each, at + 1]
    places: Array = at + below / (below - over)
    return places

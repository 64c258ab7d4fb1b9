"""Accuracy and speed of alignment, on recordings whose truth is known. The tests use them too."""

import struct
import tempfile
from itertools import accumulate, takewhile
from pathlib import Path

import numpy as np
from measure import peak_megabytes, timed
from scipy.signal import lfilter

from sociolab.analysis.alignment import MatchError, find_pulses, match_pulses, read_pulses
from sociolab.protocols.log.sync import sync_gaps

SEEDS = 300


def sync_times(name: int | str, seconds: float) -> np.ndarray:
    """The pattern as a run sends it: on the flips of a 60 Hz screen."""
    gaps = (np.ceil(gap * 60) / 60 for gap in sync_gaps(str(name)))
    return np.array(list(takewhile(lambda moment: moment < seconds, accumulate(gaps))))


def received(
    sent: np.ndarray,
    random: np.random.Generator,
    offset: float = 100.0,
    drift: float = 100e-6,
    missing: float = 0.2,
    spurious: float = 0.1,
    jitter: float = 0.0005,
) -> np.ndarray:
    kept = sent[random.random(len(sent)) >= missing]
    extra = random.uniform(sent[0], sent[-1], round(spurious * len(sent)))
    return np.sort(offset + (1 + drift) * np.r_[kept + random.normal(0, jitter, len(kept)), extra])


def trace(
    onsets: np.ndarray, rate: float, seconds: float, width: float = 0.01, rise: float = 0.0, fall: float = 0.0
) -> np.ndarray:
    """Pulses of height 1. A rise or fall is exponential, and `rise` seconds is its time constant."""
    signal = np.zeros(round(seconds * rate), np.float32)
    for onset in onsets:
        first = max(0, int(np.ceil(onset * rate)))
        since = np.arange(first, min(len(signal), first + (width + 8 * fall) * rate + 1)) / rate - onset
        up = -np.expm1(-np.minimum(since, width) / max(rise, 1e-12))
        signal[first : first + len(since)] += up * np.exp(-np.maximum(since - width, 0) / max(fall, 1e-12))
    return signal


def photodiode(
    onsets: np.ndarray, rate: float, seconds: float, random: np.random.Generator, noise: float
) -> np.ndarray:
    """Slow edges, white noise, mains hum and wandering room light. The half height comes at `onsets`."""
    rise = 0.003
    moments = np.arange(round(seconds * rate)) / rate
    light = trace(onsets - rise * np.log(2), rate, seconds, 0.05, rise, 0.001)
    room = 2 * np.sin(moments / 9) + 0.05 * np.sin(2 * np.pi * 50 * moments)
    return light + room + random.normal(0, noise, len(light))


def ac_coupled(signal: np.ndarray, rate: float, time_constant: float) -> np.ndarray:
    keep = np.exp(-1 / rate / time_constant)
    return lfilter([keep, -keep], [1, -keep], signal)


def write_abf(
    path: Path, channels: dict[str, np.ndarray], rate: float, sweep_starts: np.ndarray | None = None
) -> Path:
    """An ABF 1 file of 16-bit samples. `channels` maps names to volts, sweep after sweep."""
    count, samples = len(channels), len(next(iter(channels.values())))
    sweeps = 0 if sweep_starts is None else len(sweep_starts)
    blocks = -(-2 * count * samples // 512)
    header = bytearray(12 * 512)
    fields = [
        (0, "4s", b"ABF "), (4, "f", 1.83), (8, "h", 5 if sweeps else 3), (10, "i", count * samples),
        (16, "i", sweeps), (20, "i", 20200101), (40, "i", 12), (92, "i", 12 + blocks), (96, "i", sweeps),
        (120, "h", count), (122, "f", 1e6 / rate / count), (130, "f", 10), (244, "f", 10), (252, "i", 32768),
    ]  # fmt: skip
    for at, name in enumerate(channels):
        fields += [(378 + 2 * at, "h", at), (410 + 2 * at, "h", at), (442 + 10 * at, "10s", name.encode())]
        fields += [(gain + 4 * at, "f", 1) for gain in (730, 922, 1050)]
    for place, form, value in fields:
        struct.pack_into(f"<{form}", header, place, value)
    with path.open("wb") as file:
        file.write(header)
        np.column_stack([(volts * 3276.8).astype("<i2") for volts in channels.values()]).tofile(file)
        file.write(bytes(-file.tell() % 512))
        if sweeps:
            lengths = np.full(sweeps, count * samples // sweeps)
            np.column_stack([np.round(sweep_starts * 1e5), lengths]).astype("<i4").tofile(file)
    return path


def worst_error(seed: int, seconds: float = 1800) -> float:
    """Seconds by which the worst event of a run is misplaced."""
    random = np.random.default_rng(seed)
    sent, offset, drift = sync_times(seed, seconds), random.uniform(-500, 5000), random.choice([-1e-4, 1e-4])
    ends = np.array([0, seconds])
    clock = match_pulses(sent, received(sent, random, offset, drift))
    return np.abs(clock(ends) - offset - (1 + drift) * ends).max()


def is_refused(seed: int, seconds: float = 1800) -> bool:
    recorded = received(sync_times(f"other {seed}", seconds), np.random.default_rng(seed), drift=0)
    try:
        match_pulses(sync_times(seed, seconds), recorded)
    except MatchError:
        return True
    return False


def main() -> None:
    errors, seconds = timed(lambda: [worst_error(seed) for seed in range(SEEDS)])
    print(f"30 min, 100 ppm, 20% missing, 10% spurious, 0.5 ms jitter, {SEEDS} seeds:")
    print(f"  worst event {max(errors) * 1000:.3f} ms (target 1 ms); {seconds / SEEDS * 1000:.0f} ms a match")
    print(f"  logs of another run refused: {sum(map(is_refused, range(SEEDS)))} of {SEEDS} (target all)")
    print(f"  a run of 5 hours takes {timed(lambda: worst_error(0, 18_000))[1] * 1000:.0f} ms")

    random, sent = np.random.default_rng(0), sync_times(0, 1800)
    for noise in (0.02, 0.1, 0.3):
        light = photodiode(received(sent, random, offset=1, jitter=0), 1000, 1803, random, noise)
        clock = match_pulses(sent, find_pulses(light, 1000, min_gap=0.025))
        error = np.abs(clock([0, 1800]) - [1, 1801.18]).max()
        print(f"Photodiode at 1 kHz, noise {noise:.0%} of the flash: worst event {error * 1000:.3f} ms")

    with tempfile.TemporaryDirectory() as folder:
        line = 5 * trace(sent, 50_000, 1802)
        line += np.resize(random.normal(0, 0.02, 999_983).astype(np.float32), len(line))
        path = write_abf(Path(folder, "long.abf"), {"ttl": line}, 50_000)
        del line
        pulses, seconds = timed(lambda: read_pulses(path))
        peak = peak_megabytes(read_pulses, path)
        print(
            f"ABF, 30 min at 50 kHz ({path.stat().st_size / 1e6:.0f} MB): {len(pulses.times)} of {len(sent)} "
            f"pulses in {seconds:.2f} s, allocating {peak:.0f} MB"
        )


if __name__ == "__main__":
    main()

"""Reading sounds and movies, in any format that FFmpeg knows."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from ..protocols.errors import InputError
from .screen import Movie, Sound

RAMP = 0.005  # seconds over which a tone rises and falls, so that it does not click
LONGEST_SOUND = 15 * 60  # seconds; each minute takes 23 MB
Samples = NDArray[np.float32]
Pixels = NDArray[np.uint8]


def file_of(item: Movie | Sound, folder: Path) -> Path | None:
    """None for a tone."""
    source = item.file if isinstance(item, Movie) else item.source
    return folder / Path(source).expanduser() if isinstance(source, str | Path) else None


def check_media(item: Movie | Sound, folder: Path) -> None:
    """Whether the file is there and of the right kind, without reading all of it."""
    if path := file_of(item, folder):
        with _opened(path, "video" if isinstance(item, Movie) else "audio"):
            pass


def has_sound(path: Path) -> bool:
    with _opened(path, "video") as file:
        return bool(file.streams.audio)


def samples_of(sound: Sound, folder: Path, rate: int) -> Samples:
    """(samples, 2), from -1 to 1."""
    if (path := file_of(sound, folder)) is None:
        times = np.arange(round(sound.seconds * rate)) / rate
        envelope = np.minimum(1, np.minimum(times, times[::-1]) / RAMP)
        wave = sound.volume * envelope * np.sin(2 * np.pi * float(str(sound.source)) * times)
        return np.column_stack([wave, wave]).astype(np.float32)
    with _opened(path, "audio") as file:
        stream, video = file.streams.audio[0], file.streams.video
        mono = (
            stream.codec_context.layout.nb_channels == 1
        )  # mixing it up to two channels would make it 3 dB quieter
        resampler = av.AudioResampler("flt", "mono" if mono else "stereo", rate)
        parts, count, delay = [], 0, None
        for frame in chain(file.decode(stream), [None]):
            if delay is None and frame is not None:  # a soundtrack may begin after or before its pictures
                first = video[0].start_time * video[0].time_base if video and video[0].start_time else 0
                delay = round(((frame.time or 0) - float(first)) * rate) if video else 0
            for part in resampler.resample(frame):
                parts.append(part.to_ndarray().reshape(part.samples, -1))
                if (count := count + part.samples) > LONGEST_SOUND * rate:
                    raise InputError(
                        f"{path}: a sound may last {LONGEST_SOUND // 60} minutes at most; split it"
                    )
    if not parts or delay is None:
        raise InputError(f"{path} holds no sound")
    silence = np.zeros((min(max(delay, 0), LONGEST_SOUND * rate), parts[0].shape[1]), np.float32)
    samples = np.concatenate([silence, *parts], dtype=np.float32)[max(-delay, 0) :] * np.float32(sound.volume)
    return np.repeat(samples, 2, axis=1) if mono else samples


def frames_of(path: Path, height: int) -> Iterator[tuple[float, Pixels, float]]:
    """Each frame's seconds from the first, its upright RGB pixels up to this height, and its shape."""
    with _opened(path, "video") as file:
        stream, first = file.streams.video[0], None
        for number, frame in enumerate(file.decode(stream)):
            seconds = number / float(stream.guessed_rate or 25) if frame.time is None else frame.time
            if first is None:  # a phone stores its pictures on their side, and a DVD with oblong pixels
                first, turns = seconds, round(frame.rotation / 90) % 4
                shape = frame.width * float(stream.sample_aspect_ratio or 1) / frame.height
                scale = min(1.0, height / (frame.width if turns % 2 else frame.height))
                size = max(1, round(frame.width * scale)), max(1, round(frame.height * scale))
            pixels = frame.reformat(*size, "rgb24").to_ndarray()
            upright = np.ascontiguousarray(np.rot90(pixels, turns), np.uint8)
            yield seconds - first, upright, 1 / shape if turns % 2 else shape
    if first is None:
        raise InputError(f"{path} holds no pictures")


@contextmanager
def _opened(path: Path, kind: str) -> Iterator[InputContainer]:
    noun = "movie" if kind == "video" else "sound"
    if not path.is_file():
        raise InputError(
            f"{path}: there is no such {noun}. A file is looked for beside the paradigm's script"
        )
    try:
        # A playlist must not send FFmpeg to the network.
        with av.open(str(path.resolve()), options={"protocol_whitelist": "file"}) as file:
            if not getattr(file.streams, kind):
                raise InputError(f"{path} is not a {noun}: it has no {kind} track")
            yield file
    except av.FFmpegError as error:
        raise InputError(f"{path} cannot be read as a {noun}: {error.strerror}") from None

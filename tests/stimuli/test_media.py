"""Sounds, movies and PsychoPy's own stimuli, from the file to the window's pixels."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from media import write_movie
from PIL import Image

from sociolab.protocols.errors import InputError
from sociolab.stimuli import media
from sociolab.stimuli.screen import Movie, Sound, Stimulus


def test_stimuli_and_a_movie_in_a_mirrored_window(screen, tmp_path):
    write_movie(tmp_path / "clip.mkv")
    Image.new("RGB", (8, 8), "red").save(tmp_path / "red.png")
    probe = [sys.executable, Path(__file__).with_name("stimulus_probe.py"), tmp_path]
    done = subprocess.run(probe, env=screen, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout.splitlines()[-1])

    places = {kind: found[kind] for kind in found if kind[0].isupper()}
    assert len(places) == 8 and places == dict.fromkeys(places, pytest.approx([-0.3, 0.2], abs=0.03))
    (onset, first), *_, (last, height) = found["moving"]
    assert abs(first) < 0.005 and height == pytest.approx(0.5 * (last - onset), abs=0.04) and height > 0.03

    assert found["corner"] == pytest.approx([0.2, 0.225], abs=0.01)
    for frames in found["frames"]:
        seconds, numbers = np.transpose(frames)
        errors = numbers - np.minimum(44, (seconds + 1 / 120) * 30 // 1)
        assert numbers[0] == 0, "a movie that is shown again starts afresh"
        assert np.median(errors) == 0 and errors.max() <= 1 and (np.diff(numbers) >= 0).all()
    assert numbers[-1] == 44, "its last frame stays"
    assert [values["frames"] for kind, _, values in found["reports"] if kind == "movie"][-1] == 45
    checksum = hashlib.sha256((tmp_path / "clip.mkv").read_bytes()).hexdigest()
    assert {"name": "clip.mkv", "sha256": checksum} in [values for _, _, values in found["reports"]]
    assert "no such class" in found["refused"][0] and "'colour'" in found["refused"][1]


@pytest.mark.parametrize(
    ("name", "rate", "channels"),
    [
        ("a.wav", 8000, 1),
        ("Ä b.WAV", 48_000, 2),
        ("a.flac", 44_100, 2),
        ("a.ogg", 22_050, 1),
        ("a.mp3", 44_100, 1),
    ],
)
def test_a_sound_is_the_same_in_any_format(tmp_path, name, rate, channels):
    wave = 0.5 * np.sin(2 * np.pi * 500 * np.arange(rate) / rate)
    soundfile.write(tmp_path / name, np.column_stack([wave] * channels), rate)
    samples = media.samples_of(Sound(name, volume=0.5), tmp_path, 48_000)
    tone = media.samples_of(Sound(500, 1.0, 0.25), tmp_path, 48_000)
    assert tone.shape == (48_000, 2) and 48_000 <= len(samples) < 49_000  # Vorbis fills its last block
    assert np.abs(samples[:48_000] - tone)[2000:-2000].max() < 0.02


def test_a_phone_s_movie_stands_upright(tmp_path):
    write_movie(tmp_path / "flat.mp4", 3, codec="mpeg4")
    # The track's matrix, as a phone that is held upright writes it: a quarter turn clockwise.
    data = (tmp_path / "flat.mp4").read_bytes()
    flat, turned = (
        np.array([a << 16, b << 16, 0, -b << 16, a << 16, 0, 0, 0, 1 << 30], ">i4").tobytes()
        for a, b in ((1, 0), (0, 1))
    )
    place = data.index(flat, data.index(b"tkhd"))
    (tmp_path / "phone.mp4").write_bytes(data[:place] + turned + data[place + len(flat) :])
    _, pixels, shape = next(media.frames_of(tmp_path / "phone.mp4", 80))
    assert pixels.shape == (80, 60, 3) and shape == 0.75
    assert pixels[2, -2, 0] > 200 > pixels[2, 2, 0]


def test_a_soundtrack_keeps_its_delay(tmp_path):
    write_movie(tmp_path / "clip.mkv", 15, hertz=500)
    with av.open(tmp_path / "clip.mkv") as source, av.open(tmp_path / "late.mkv", "w") as late:
        streams = [late.add_stream_from_template(stream) for stream in source.streams]
        for packet in (packet for packet in source.demux() if packet.size):
            if packet.stream.type == "audio":
                packet.pts = packet.dts = packet.pts + 200  # ms
            packet.stream = streams[packet.stream.index]
            late.mux(packet)
    samples = media.samples_of(Sound("late.mkv"), tmp_path, 48_000)
    assert np.flatnonzero(samples[:, 0])[0] / 48_000 == pytest.approx(0.2, abs=0.001)


def test_bad_files_are_named(tmp_path, monkeypatch):
    soundfile.write(tmp_path / "long.wav", np.zeros(3 * 8000), 8000)
    write_movie(tmp_path / "silent.mkv", 2)
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.wav").write_text("not a sound")
    for item, message in [
        (Sound("absent.wav"), "no such sound"),
        (Movie("empty.mp4"), "cannot be read as a movie"),
        (Sound("text.wav"), "cannot be read as a sound"),
        (Movie("long.wav"), "no video track"),
        (Sound("silent.mkv"), "no audio track"),
    ]:
        with pytest.raises(InputError, match=f"{item}.*{message}"):
            media.check_media(item, tmp_path)
    monkeypatch.setattr(media, "LONGEST_SOUND", 2)
    with pytest.raises(InputError, match="at most; split it"):
        media.samples_of(Sound("long.wav"), tmp_path, 48_000)


def test_equal_stimuli_are_built_once():
    def noise(seed, contrast):
        return Stimulus("GratingStim", tex=np.random.default_rng(seed).random((64, 64)), contrast=contrast)

    assert len({noise(1, 0.5), noise(1, np.float64(0.5)), noise(2, 0.5), noise(1, 0.6)}) == 3
    for make in (
        lambda: Stimulus(lambda window: None),
        lambda: Stimulus("MovieStim"),
        lambda: Sound(440, 500),
    ):
        with pytest.raises(ValueError):
            make()

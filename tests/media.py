"""Movies whose frames say their own number, and a sound card that keeps what it is given."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
import pytest

RATE = 48_000
RECORDER = """
import os, sys, time, numpy
from psychtoolbox import GetSecs, PsychPortAudio as audio
card = audio("Open", 0, 2, 1, 48000, 1)
audio("GetAudioData", card, 240)
audio("Start", card, 0, 0, 1)
print("recording", flush=True)
sys.stdin.read()
samples, _, _, began = audio("GetAudioData", card)
numpy.savez(sys.argv[1], samples=samples.ravel(), began=began + time.perf_counter() - GetSecs())
os._exit(0)  # closing the card can take a minute once another client has gone
"""


def write_movie(path, frames=45, hertz=None, size=(160, 120), rate=30, codec="ffv1"):
    """Frame n is grey at 4n, with a red corner at its top left."""
    with av.open(str(path), "w") as file:
        video = file.add_stream(codec, rate=rate)
        codes = video.codec_context
        codes.width, codes.height, codes.pix_fmt = *size, "bgr0" if codec == "ffv1" else "yuv420p"
        audio = file.add_stream("pcm_s16le", rate=RATE, layout="mono") if hertz else None
        for number in range(frames):
            pixels = np.full((size[1], size[0], 3), 4 * number % 256, np.uint8)
            pixels[: size[1] // 4, : size[0] // 4] = 255, 0, 0
            file.mux(video.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        file.mux(video.encode())
        if audio:
            wave = 0.5 * np.sin(2 * np.pi * hertz * np.arange(frames * RATE // rate) / RATE)
            frame = av.AudioFrame.from_ndarray((wave * 32767).astype(np.int16)[None], "s16", "mono")
            frame.sample_rate, frame.pts = RATE, 0
            file.mux([*audio.encode(frame), *audio.encode()])


@contextmanager
def sound_card(path):
    """The environment for JACK's dummy card, called "system". What it plays is saved to `path` at the end."""
    if not shutil.which("jackd"):
        pytest.skip("sound tests need jackd")
    name = f"sociolab{os.getpid()}"
    # Psychtoolbox brings a JACK library that is too old for the server.
    card = {"JACK_DEFAULT_SERVER": name, "JACK_NO_START_SERVER": "1", "LD_PRELOAD": "libjack.so.0"}
    server = f"jackd -r -S -t 5000 -n {name} -d dummy -r {RATE} -p 1024 -C 0 -m".split()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(server, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as jack:
        try:
            while jack.poll() is None and not any(Path("/dev/shm").glob(f"jack_{name}_*")):
                time.sleep(0.05)
            with subprocess.Popen(
                [sys.executable, "-c", RECORDER, path], env=os.environ | card, **pipes
            ) as recorder:
                assert any(line == b"recording\n" for line in recorder.stdout)
                yield card
                recorder.communicate(timeout=60)
        finally:
            jack.kill()  # asked politely, it waits for every client that has gone
            for left in Path("/dev/shm").glob(f"jack*{name}*"):
                left.unlink(missing_ok=True)


def tones_in(path):
    """The pitch, the seconds and the onset of each stretch of sound."""
    samples, began = np.load(path).values()
    loud = np.flatnonzero(np.abs(samples) > 0.001)
    tones = []
    for part in np.split(loud, np.flatnonzero(np.diff(loud) > 0.1 * RATE) + 1):
        tone = samples[part[0] : part[-1]]
        hertz = np.abs(np.fft.rfft(tone, RATE)).argmax()
        tones.append((hertz, len(tone) / RATE, began + part[0] / RATE))
    return np.array(tones)

"""Sounds against a recording of a software sound card, and what a movie costs."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from media import sound_card, tones_in, write_movie
from support import virtual_screen

SOUNDS, FRAMES, CLIPS = 40, 300, 20


def play(folder: Path) -> None:
    import psutil

    from sociolab.stimuli.screen import Movie, Sound
    from sociolab.stimuli.window import WindowDisplay

    with WindowDisplay(speaker="system") as display:
        display.folder, flips, reports = folder, [], []

        def wait(seconds: float) -> float:
            onset = display.flip()
            while display.flip() < onset + seconds:
                reports.extend(display.reports())
            return onset

        display.prepare([tone := Sound(1000, 0.05)])
        for _ in range(SOUNDS):
            display.play(tone)
            flips.append(wait(0.25))
        clips = [Movie("clip.mp4", (number / 1000, 0), 1.0) for number in range(CLIPS + 1)]
        display.prepare(clips[:1])
        memory, began = psutil.Process().memory_info().rss, time.perf_counter()
        display.prepare(clips[1:])
        cost = (time.perf_counter() - began) / CLIPS, (psutil.Process().memory_info().rss - memory) / CLIPS
        display.show((clips[0],))
        wait(FRAMES / 30)
        display.show(())
        wait(0.1)
    print(json.dumps([flips, reports, cost]))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, virtual_screen(1280, 720) as screen:
        write_movie(Path(folder, "clip.mp4"), FRAMES, size=(1280, 720), codec="libx264")
        with sound_card(heard := Path(folder, "heard.npz")) as card:
            printed = subprocess.check_output([sys.executable, __file__, folder], env=screen | card)
        flips, reports, (seconds, memory) = json.loads(printed.splitlines()[-1])
        recorded = tones_in(heard)[:, 2]
    logged = np.array([time for kind, time, _ in reports if kind == "sound"])
    for name, errors in (("after the flip", logged - flips), ("logged against recorded", logged - recorded)):
        print(f"Onset {name}: median {np.median(errors) * 1e3:.2f} ms, worst {abs(errors).max() * 1e3:.2f}")
    print("A 720p movie:", *(values for kind, _, values in reports if kind == "movie"))
    print(f"Preparing each clip: {seconds * 1e3:.0f} ms, {memory / 1e6:.0f} MB")


if __name__ == "__main__":
    play(Path(sys.argv[1])) if sys.argv[1:] else main()

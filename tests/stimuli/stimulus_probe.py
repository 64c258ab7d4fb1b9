"""Draws PsychoPy's stimuli and a movie in a real window, and saves what is in its buffer."""

import json
import sys
import time
from pathlib import Path

import numpy as np

from sociolab.protocols.errors import InputError
from sociolab.stimuli.screen import Movie, Stimulus
from sociolab.stimuli.window import WindowDisplay

folder, found = Path(sys.argv[1]), {}
AT, SQUARE = (0.3, 0.2), [(-0.05, -0.05), (-0.05, 0.05), (0.05, 0.05), (0.05, -0.05)]
KINDS = {
    "GratingStim": {"size": 0.2, "sf": 20, "mask": "circle"},
    "ImageStim": {"image": "red.png", "size": 0.2},
    "ShapeStim": {"vertices": SQUARE, "fillColor": "white"},
    "Circle": {"radius": 0.1, "fillColor": "white"},
    "DotStim": {"fieldSize": 0.2, "nDots": 400, "speed": 0.001, "fieldShape": "circle"},
    "ElementArrayStim": {"nElements": 4, "xys": np.array(SQUARE), "sizes": 0.05, "elementMask": None},
    "TextStim": {"text": "O", "height": 0.15},
    "TextBox2": {"text": "O", "letterHeight": 0.15, "font": "DejaVu Sans", "alignment": "center"},
}


def flip():
    """The flip's time, and the picture that it showed."""
    swap = display.window.flip

    def grab():
        pictures.append(np.array(display.window._getFrame(buffer="back")).astype(int))
        swap()

    pictures, display.window.flip = [], grab
    time = display.flip()
    display.window.flip = swap
    return time, pictures[0]


def centre_of(marked):
    rows, columns = np.nonzero(marked)
    return [(columns.mean() - 200) / 300, (150 - rows.mean()) / 300]


with WindowDisplay(fullscreen=False, size=(400, 300), mirror="horizontal") as display:
    display.folder = folder
    for kind, options in KINDS.items():
        display.show((Stimulus(kind, AT, **options),))
        found[kind] = centre_of(np.abs(flip()[1] - 64).sum(axis=2) > 30)

    display.show((Stimulus("Circle", radius=0.05, fillColor="white", per_second={"pos": (0, 0.5)}),))
    found["moving"] = [
        (time, centre_of(picture[..., 0] > 200)[1]) for time, picture in (flip() for _ in range(8))
    ]

    movie, found["frames"] = Movie("clip.mkv", (0.1, 0), 0.6), []
    display.prepare([movie])
    for seconds in (0.6, 1.8):
        display.show((movie,))
        onset, picture = flip()
        found["corner"] = centre_of((picture[..., 0] > 200) & (picture[..., 1] < 50))
        found["frames"].append(frames := [(0, picture[200, 170, 1] / 4)])
        while time.perf_counter() < onset + seconds:
            due = display.next_flip()
            frames.append((due - onset, flip()[1][200, 170, 1] / 4))
        display.show(())
        flip()
    found["reports"] = display.reports()

    found["refused"] = []
    for wrong in (Stimulus("Gratings"), Stimulus("Circle", colour="red")):
        try:
            display.prepare([wrong])
        except InputError as error:
            found["refused"].append(str(error))
print(json.dumps(found))

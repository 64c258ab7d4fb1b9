"""What changes while it is on screen: PsychoPy's own stimuli, and movies."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pyglet import gl

from ..protocols.errors import InputError
from .screen import Movie, Point, Report, Sound, Stimulus

AHEAD = 8  # frames that are decoded before they are due
NOTICEABLE_SHARE = 0.05  # of a movie's frames


class Player:
    """Draws one item. `mirror` has -1 for each axis that the rig turns over."""

    soundtrack: Sound | None = None
    files: Iterable[Path] = ()
    onset = 0.0

    def __init__(self, window: Any, item: Movie | Stimulus, mirror: Point) -> None:
        self._window, self._item, self._mirror = window, item, mirror

    def begin(self) -> None:
        """It comes on screen with the next flip."""

    def advance(self, seconds: float, period: float) -> None:
        """The next flip is this long after its onset."""

    def draw(self) -> None:
        raise NotImplementedError

    def end(self, time: float) -> list[Report]:
        return []

    @contextmanager
    def _placed(self, scale: float) -> Iterator[None]:
        """Moving the drawing, and not the stimulus, works whatever a class calls its position."""
        (width, height), (x, y) = self._window.size, self._item.at
        gl.glMatrixMode(gl.GL_PROJECTION)  # TextStim resets the other matrix
        gl.glPushMatrix()
        gl.glScalef(*self._mirror, 1)
        gl.glTranslatef(2 * x * height / width, 2 * y, 0)
        gl.glScalef(scale, scale, 1)
        gl.glMatrixMode(gl.GL_MODELVIEW)
        try:
            yield
        finally:
            gl.glMatrixMode(gl.GL_PROJECTION)
            gl.glPopMatrix()
            gl.glMatrixMode(gl.GL_MODELVIEW)


class StimulusPlayer(Player):
    def __init__(self, window: Any, item: Stimulus, mirror: Point, folder: Path) -> None:
        from psychopy import visual

        super().__init__(window, item, mirror)
        self._scale = item.scale
        make = getattr(visual, item.kind, None) if isinstance(item.kind, str) else item.kind
        if make is None:
            raise InputError(f'{item}: psychopy.visual has no such class; try "GratingStim" or "DotStim"')
        files = item.files(folder)
        self.files, options = files.values(), {**item.options, **{key: str(files[key]) for key in files}}
        try:
            self._stimulus = make(window, **options)
            self._changes = [
                (name, np.array(getattr(self._stimulus, name), float), np.array(speed, float))
                for name, speed in item.per_second.items()
            ]
            self.advance(0.0, 0.0)
            self.draw()
        except Exception as error:  # whatever the class raises for options that it cannot use
            raise InputError(f"{item} cannot be drawn: {error}") from None

    def advance(self, seconds: float, period: float) -> None:
        for name, start, speed in self._changes:
            setattr(self._stimulus, name, (start + speed * seconds).tolist())

    def draw(self) -> None:
        with self._placed(self._scale):
            self._stimulus.draw()


class MoviePlayer(Player):
    """Each flip shows the frame whose time has come, so a slow decoder loses frames and never time.

    PsychoPy's own player waits for its decoder while it draws, shows a stale frame when it is played again,
    and holds 66 MB for each clip. This one keeps a clip's first frame, and decodes the rest in a thread.
    """

    def __init__(self, window: Any, item: Movie, mirror: Point, folder: Path) -> None:
        from pyglet.image import Texture

        from .media import file_of, frames_of, has_sound

        super().__init__(window, item, mirror)
        path = file_of(item, folder)
        assert path is not None
        self.files = [path]
        self._frames = partial(frames_of, path, round(item.height * window.frameBufferSize[1]))
        _, self._first, shape = next(self._frames())
        self._size = item.height * shape, item.height
        self._texture = Texture.create(*self._first.shape[1::-1], internalformat=gl.GL_RGB, rectangle=True)
        self.soundtrack = Sound(item.file, volume=item.volume) if item.volume and has_sound(path) else None
        self._upload(self._first)

    def begin(self) -> None:
        self._upload(self._first)
        self._ready: deque[tuple[float, Any]] = deque()
        self._room, self._over = threading.Semaphore(AHEAD), threading.Event()
        self._shown, self._skipped, self._behind, self._fault = 1, 0, 0.0, ""
        arguments = self._ready, self._room, self._over
        threading.Thread(target=self._decode, args=arguments, name="sociolab movie", daemon=True).start()

    def advance(self, seconds: float, period: float) -> None:
        due = []
        while self._ready and self._ready[0][0] <= seconds + period / 2:  # at the nearest flip
            due.append(self._ready.popleft())
            self._room.release()
        if due:
            self._upload(due[-1][1])
            self._shown, self._skipped = self._shown + 1, self._skipped + len(due) - 1
            self._behind = max(self._behind, seconds - due[-1][0])

    def draw(self) -> None:
        (width, height), pixels = self._size, self._window.size
        across, up = width * pixels[1] / pixels[0], height  # halves, in a window that is 2 by 2
        with self._placed(1.0):
            gl.glUseProgram(0)
            gl.glActiveTexture(gl.GL_TEXTURE0)
            gl.glColor4f(1, 1, 1, 1)
            self._texture.blit(-across, up, width=2 * across, height=-2 * up)  # rows run downwards

    def end(self, time: float) -> list[Report]:
        self._over.set()
        self._room.release()
        self._ready.clear()
        name, count = str(self._item), self._shown + self._skipped
        values = {"name": name, "frames": count, "skipped": self._skipped, "behind": round(self._behind, 4)}
        slow = self._skipped > NOTICEABLE_SHARE * count or self._behind > 0.25
        text = self._fault or (f"{name} did not play smoothly: save it at a smaller size." if slow else "")
        return [Report("movie", time, values), *([Report("warning", time, {"text": text})] if text else [])]

    def _decode(
        self, ready: deque[tuple[float, Any]], room: threading.Semaphore, over: threading.Event
    ) -> None:
        try:
            for number, (seconds, pixels, _) in enumerate(self._frames()):
                if number and room.acquire() and not over.is_set():
                    ready.append((seconds, pixels))
                if over.is_set():
                    return
        except InputError as error:  # the run goes on, with the last good frame
            self._fault = str(error)

    def _upload(self, pixels: Any) -> None:
        height, width, _ = pixels.shape
        target = self._texture.target
        gl.glBindTexture(target, self._texture.id)
        gl.glPixelStorei(gl.GL_UNPACK_ALIGNMENT, 1)
        gl.glTexSubImage2D(target, 0, 0, 0, width, height, gl.GL_RGB, gl.GL_UNSIGNED_BYTE, pixels.ctypes.data)
        gl.glBindTexture(target, 0)

"""The participant's PsychoPy window."""

import ctypes
import gc
import hashlib
import os
import statistics
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from PIL import ImageOps

from .render import Renderer
from .screen import BACKGROUND, Box, Item, Movie, Report, Screen, Sound, Stimulus
from .screen_copy import ScreenCopy

if TYPE_CHECKING:
    from .players import Player
    from .speaker import Speaker

PACED_RATE = 60.0
TEST_FLIPS = 10
PER_MONITOR_DPI = 2


class WindowDisplay:
    """Draws screens and reports when each reached the monitor, on `time.perf_counter`.

    Parameters
    ----------
    photodiode
        The patch's corner, such as "top-left", and its side in screen heights.
    speaker
        A part of the sound output's name. It is opened only for a task that has sounds.

    Attributes
    ----------
    vsync
        Whether flips wait for the monitor. If not, they are paced at 60 Hz by the clock.
    folder
        Where the files of sounds and stimuli are looked for.
    """

    def __init__(
        self,
        *,
        screen: int = 0,
        fullscreen: bool = True,
        size: tuple[int, int] = (1024, 768),
        mirror: str = "none",
        text_scale: float = 1.0,
        font: Path | None = None,
        photodiode: tuple[str, float] | None = None,
        copy: ScreenCopy | None = None,
        speaker: str = "",
    ) -> None:
        self._options = {"screen": screen, "fullscr": fullscreen, "size": size}
        self._x_sign = -1 if mirror in ("horizontal", "both") else 1
        self._y_sign = -1 if mirror in ("vertical", "both") else 1
        self._text_scale, self._font, self._photodiode = text_scale, font, photodiode
        self._copy = copy
        self._stimuli: dict[Item, Any] = {}
        self._shown: list[Any] = []
        self._patches: list[Any] = []
        self.folder, self._speaker_name = Path(), speaker
        self._speaker: Speaker | None = None
        self._players: list[Player] = []  # of the screen that was chosen
        self._playing: list[Player] = []  # of the last flip
        self._sounds: list[Sound] = []  # for the next flip
        self._files: set[Path] = set()
        self._reports: list[Report] = []

    def __enter__(self) -> Self:
        gc.disable()  # importing PsychoPy makes many objects and little garbage
        try:
            self.window = _open_window(self._options)
        finally:
            gc.freeze()
            gc.enable()
        try:
            self._width, self._height = (int(side) for side in self.window.frameBufferSize)
            self._renderer = Renderer(self._height, self._text_scale, self._font)
            self._patches = self._build_patches()
            self.vsync, self.period = self._measure_refresh()
        except BaseException:
            self.window.close()
            raise
        self._last = time.perf_counter()
        return self

    def __exit__(self, *_: object) -> None:
        # Textures must go while their context still exists.
        self._let_go()
        self._patches = []
        self.window.close()

    @property
    def refresh_rate(self) -> float:
        return 1 / self.period

    def describe(self) -> dict[str, Any]:
        return {
            "size": [self._width, self._height],
            "refresh_rate": round(self.refresh_rate, 2),
            "vsync": self.vsync,
        }

    def prepare(self, items: Iterable[Item | Sound]) -> None:
        """Build stimuli ahead of time: each costs milliseconds, which a frame cannot spare."""
        for item in items:
            if isinstance(item, Sound):
                self._load(item)
            elif item not in self._stimuli:
                self._stimuli[item] = self._build(item)
                self._stimuli[item].draw()  # the first draw uploads and compiles
        self.window.clearBuffer()
        gc.freeze()  # a full collection would otherwise cost several frames
        gc.set_threshold(700)  # and small, frequent ones fit within a frame

    def show(self, screen: Screen) -> None:
        """Choose what the next flips draw."""
        if any(item not in self._stimuli for item in screen):
            self.prepare(screen)
        self._shown = [self._stimuli[item] for item in screen]
        self._players = [self._stimuli[item] for item in screen if isinstance(item, Movie | Stimulus)]
        if self._copy:
            self._copy.shown = screen

    def play(self, sound: Sound) -> None:
        self._load(sound)
        self._sounds.append(sound)

    def silence(self) -> None:
        if self._speaker:
            self._speaker.silence()

    def reports(self) -> list[Report]:
        reports, self._reports = self._reports, []
        return reports + self._speaker.reports() if self._speaker else reports

    def clear(self) -> None:
        """Between runs: go blank, and let go of the last one's stimuli."""
        self.show(())
        self.flip()
        self._let_go()

    def next_flip(self) -> float:
        frames_gone = max(0.0, (time.perf_counter() - self._last) // self.period)
        return self._last + (frames_gone + 1) * self.period

    def skip_until(self, moment: float) -> float:
        return 0.0  # a real window keeps flipping

    def flip(self, patch_lit: bool = False) -> float:
        due = self.next_flip()
        begun = self._advance(due) if self._players or self._playing or self._sounds else []
        for stimulus in self._shown:
            stimulus.draw()
        if self._patches:
            self._patches[patch_lit].draw()
        if not self.vsync:
            self._finish_drawing()
            time.sleep(max(0.0, due - time.perf_counter()))
        self.window.flip()
        flipped = time.perf_counter()
        self._last = flipped if self.vsync else due
        for player in begun:
            player.onset = flipped
        return flipped

    def _advance(self, due: float) -> list["Player"]:
        """Bring sounds and moving things to the flip that is due. Gives those that come on with it."""
        begun = [player for player in dict.fromkeys(self._players) if player not in self._playing]
        for player in set(self._playing) - set(self._players):
            self._reports += player.end(due)
            if self._speaker and player.soundtrack:
                self._speaker.stop(player.soundtrack)
        for sound in (*self._sounds, *(player.soundtrack for player in begun)):
            if self._speaker and sound:
                self._speaker.play(sound, due)
        self._playing, self._sounds = self._players, []
        for player in begun:
            player.begin()
            player.onset = due
        for player in self._players:
            player.advance(due - player.onset, self.period)
        return begun

    def _load(self, sound: Sound) -> None:
        from .media import file_of
        from .speaker import Speaker

        self._speaker = self._speaker or Speaker(self._speaker_name)
        self._speaker.prepare(sound, self.folder)
        self._note(file_of(sound, self.folder))

    def _note(self, path: Path | None) -> None:
        """A file's name alone would not show that two sites played different ones."""
        if path and path not in self._files:
            self._files.add(path)
            with path.open("rb") as file:
                values = {"name": path.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}
            self._reports.append(Report("file", time.perf_counter(), values))

    def _let_go(self) -> None:
        for player in self._playing:
            player.end(0.0)
        if self._speaker:
            self._speaker.close()
        self._stimuli, self._shown, self._players, self._playing = {}, [], [], []
        self._speaker, self._files, self._reports = None, set(), []

    def _player(self, item: Movie | Stimulus) -> "Player":
        from .players import MoviePlayer, StimulusPlayer

        mirror = self._x_sign, self._y_sign
        player: Player
        if isinstance(item, Movie):
            player = MoviePlayer(self.window, item, mirror, self.folder)
        else:
            player = StimulusPlayer(self.window, item, mirror, self.folder)
        for path in player.files:
            self._note(path)
        if player.soundtrack:
            self._load(player.soundtrack)
        return player

    def _finish_drawing(self) -> None:
        from pyglet import gl

        gl.glFinish()

    def _build(self, item: Item) -> Any:
        image = self._renderer.render(item)
        if self._copy:
            self._copy.add(item, image, (self._width, self._height))
        if isinstance(item, Movie | Stimulus):
            return self._player(item)
        image = ImageOps.mirror(image) if self._x_sign < 0 else image
        image = ImageOps.flip(image) if self._y_sign < 0 else image
        x, y = self._renderer.centre(item)
        return self._place(image, x * self._x_sign, y * self._y_sign)

    def _build_patches(self) -> list[Any]:
        """Dark and lit. The patch is for a sensor on the glass, so it is never mirrored."""
        if self._photodiode is None:
            return []
        corner, side = self._photodiode
        images = [
            self._renderer.render(Box((side, side), fill=fill, radius=0)) for fill in ("black", "white")
        ]
        x = (self._width - images[0].width) / 2 * (-1 if "left" in corner else 1)
        y = (self._height - images[0].height) / 2 * (1 if "top" in corner else -1)
        return [self._place(image, x, y) for image in images]

    def _place(self, image: Any, x: float, y: float) -> Any:
        from psychopy import visual

        # Height units, since PsychoPy's pixels are not real ones on a Retina screen.
        size = (image.width / self._height, image.height / self._height)
        position = (x / self._height, y / self._height)
        return visual.ImageStim(self.window, image, units="height", pos=position, size=size, autoLog=False)

    def _measure_refresh(self) -> tuple[bool, float]:
        """With vsync, a short delay before each flip does not lengthen the frame."""
        self._time_flips(0.0)
        free, _ = self._time_flips(0.0)
        delayed, scatter = self._time_flips(free * 0.4)
        # On a busy computer with no vsync, the two can agree by chance; its frames are uneven, though.
        vsync = 1 / 500 < free < 1 / 23 and abs(delayed - free) < free * 0.1 and scatter < free * 0.15
        return vsync, (free + delayed) / 2 if vsync else 1 / PACED_RATE

    def _time_flips(self, delay: float) -> tuple[float, float]:
        """The median interval, and the median distance from it."""
        intervals, last = [], time.perf_counter()
        for _ in range(TEST_FLIPS):
            time.sleep(delay)
            self.window.flip()
            intervals.append(time.perf_counter() - last)
            last += intervals[-1]
        usual = statistics.median(intervals)
        return usual, statistics.median(abs(interval - usual) for interval in intervals)


def _open_window(options: dict[str, Any]) -> Any:
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise OSError("there is no screen to open a window on; `--autopilot --no-window` runs without one")
    if sys.platform == "win32":
        # On a scaled monitor, Windows would otherwise stretch a smaller picture, and blur it.
        ctypes.windll.shcore.SetProcessDpiAwareness(PER_MONITOR_DPI)
    import pyglet

    try:
        monitors = len((display := pyglet.canvas.get_display()).get_screens())
        if sys.platform == "linux" and options["screen"] >= monitors:
            # A projector is often an X screen of its own, which can share no context with the first.
            import pyglet.window

            monitors = max(monitors, pyglet.libs.x11.xlib.XScreenCount(display._display))
            pyglet.gl.current_context = None
    except Exception as error:  # pyglet's errors differ by platform and share no base
        raise OSError(f"cannot reach the screen: {error}") from None
    if options["screen"] >= monitors:
        raise OSError(
            f"display.screen is {options['screen']}, but the {monitors} monitor(s) here count from 0"
        )
    from psychopy import logging, visual

    logging.console.setLevel(logging.ERROR)
    window = visual.Window(
        **options, color=BACKGROUND, units="height", checkTiming=False, autoLog=False, title="sociolab"
    )
    window.mouseVisible = False
    return window

"""A small copy of the participant's screen for another process, at no cost to a frame.

Each item is sent once, when it is built. After that a screen is only a list of numbers.
"""

import base64
import io
from collections.abc import Callable, Mapping
from typing import Any

from PIL import Image

from .screen import BACKGROUND, Item, Screen

HEIGHT = 360


class ScreenCopy:
    """The window's end. It sets `shown`, and another thread asks for `change`."""

    def __init__(self, send: Callable[[dict[str, Any]], None]) -> None:
        self.shown: Screen = ()
        self._send = send
        self._sent: Screen = ()
        self._numbers: dict[Item, int] = {}

    def add(self, item: Item, image: Image.Image, window: tuple[int, int]) -> None:
        factor, file = max(1, window[1] // HEIGHT), io.BytesIO()
        image.reduce(factor).save(file, "PNG", compress_level=1)
        number, size = self._numbers.get(item, len(self._numbers)), [side // factor for side in window]
        png = base64.b64encode(file.getvalue()).decode()
        self._send({"event": "item", "number": number, "at": item.at, "window": size, "png": png})
        self._numbers[item] = number

    def change(self) -> dict[str, Any] | None:
        if (shown := self.shown) is self._sent:
            return None
        self._sent = shown
        return {"event": "screen", "items": [self._numbers[item] for item in shown]}


class CopiedScreen:
    """The watcher's end. `version` counts the screens."""

    def __init__(self) -> None:
        self.version = 0
        self._items: dict[int, Mapping[str, Any]] = {}
        self._shown: list[int] = []
        self._size = (HEIGHT * 16 // 9, HEIGHT)

    def see(self, event: Mapping[str, Any]) -> None:
        if event["event"] == "item":
            self._items[event["number"]], self._size = event, tuple(event["window"])
        elif event["event"] == "screen":
            self._shown, self.version = event["items"], self.version + 1

    def png(self) -> bytes:
        (width, height), file = self._size, io.BytesIO()
        canvas = Image.new("RGB", self._size, BACKGROUND)
        for item in (self._items[number] for number in self._shown):
            image, (x, y) = Image.open(io.BytesIO(base64.b64decode(item["png"]))), item["at"]
            corner = ((width - image.width) / 2 + x * height, (height - image.height) / 2 - y * height)
            canvas.paste(image, (round(corner[0]), round(corner[1])), image)
        canvas.save(file, "PNG", compress_level=1)
        return file.getvalue()

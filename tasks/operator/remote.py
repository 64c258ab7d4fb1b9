"""A run's link to the console: two files in a private folder, which each side only appends to or reads.

Neither side ever waits for the other, so a console that is closed, frozen or killed costs the run nothing.
"""

import json
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from ...hardware.inputs import CONSOLE, Input
from ...protocols.log.reader import Event, encode
from ...stimuli.screen_copy import ScreenCopy

FEED, COMMANDS = "feed", "commands"
EXCHANGE_SECONDS = 0.1


class Tail:
    """The whole lines that have been added to a file since the last look."""

    def __init__(self, path: Path) -> None:
        self._path, self._read = path, 0

    def new_events(self) -> Iterator[Event]:
        added = b""
        with suppress(OSError):
            if self._path.stat().st_size > self._read:
                with self._path.open("rb") as file:
                    file.seek(self._read)
                    added = file.read()
        whole = added[: added.rfind(b"\n") + 1]
        self._read += len(whole)
        for line in whole.splitlines():
            with suppress(ValueError):
                yield json.loads(line)


class RemoteLink:
    """The run's end. The console's commands arrive in `interrupts`, as the operator's keys."""

    def __init__(self, folder: Path, interrupts: deque[Input]) -> None:
        self._folder, self._interrupts = folder, interrupts
        self._lines: deque[bytes] = deque()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._exchange, name="console-link", daemon=True)
        self.listener = self._lines.append
        self.screen = ScreenCopy(self.send)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join(timeout=5)

    def send(self, event: dict[str, Any]) -> None:
        self._lines.append(encode(event))

    def _exchange(self) -> None:
        commands, last = Tail(self._folder / COMMANDS), False
        while not last:
            last = self._closing.wait(EXCHANGE_SECONDS)
            if change := self.screen.change():
                self.send(change)
            if self._lines:
                lines = b"".join([self._lines.popleft() for _ in range(len(self._lines))])
                with suppress(OSError), (self._folder / FEED).open("ab") as feed:
                    feed.write(lines)
            self._interrupts.extend(
                Input("operator", command["time"], CONSOLE, command["code"])
                for command in commands.new_events()
            )

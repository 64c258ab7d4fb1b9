"""Writing the log so that a kill, a power cut or a full disk loses as little as can be."""

import os
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from io import FileIO
from itertools import count
from pathlib import Path
from typing import Any, Self

from ..errors import InputError
from .reader import Log, encode, read_log

RESERVE_BYTES = 8_000_000  # room for several hours of log, and the events
SPARE_PREFIX = "sociolab-"
REPLACED = "Another program replaced or changed the log during the run. It was made whole again."


class LogWriter:
    """Each line reaches the operating system at once, and the disk itself at each `commit`.

    A failing disk never ends a run: the writer first gives up the space that it reserved, then moves
    to a spare file in the temporary folder, and failing that holds the lines until one of them works.
    If another program replaces, moves or changes the file, it is made whole again.

    Parameters
    ----------
    durable
        False skips the reserve and the trips to the disk, for simulations that can be made again.
    listener
        Is given every line, whether or not the disk takes it.
    """

    def __init__(self, path: Path, durable: bool, listener: Callable[[bytes], None] | None = None) -> None:
        self.path = path
        self.troubles: list[str] = []
        self._durable = durable
        self._listener = listener
        self._unwritten = bytearray()
        self._whole = bytearray()
        self._moved = False
        self._time = 0.0
        self._commit_wanted = threading.Event()
        self._closing = False

    def __enter__(self) -> Self:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            self._reserve = stack.enter_context(tempfile.TemporaryFile(dir=self.path.parent, buffering=0))
            if self._durable and not self._fill_reserve():
                raise InputError(
                    f"{self.path.parent}: the disk is full; free some space or choose another --out"
                )
            self.path.touch(exist_ok=False)
            self._file = FileIO(self.path, "a")
            stack.callback(lambda: self._file.close())
            if self._durable:
                stack.callback(self._stop_committing, self._start_committing())
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            self._flush(self._time)
            self._follow_the_name()
        if self._unwritten:
            # The terminal is the last place left.
            raise InputError(
                f"no disk took the end of {self.path}; add these lines:\n{self._unwritten.decode()}"
            )

    def write(self, event: str, time: float, **values: Any) -> None:
        self._queue(encode({"event": event, "time": round(time, 6), **values}))
        self._time = time
        self._flush(time)

    def commit(self) -> None:
        """Ask for all lines so far to be made safe from a power cut. Returns at once."""
        self._follow_the_name()
        self._commit_wanted.set()

    def _follow_the_name(self) -> None:
        """An editor or a sync tool saves by putting a new file in the place of the one that is open."""
        with suppress(OSError):
            there = self.path.stat()
            written = len(self._whole) - len(self._unwritten)
            if there.st_size == written and os.path.samestat(there, os.fstat(self._file.fileno())):
                return
        with suppress(OSError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            present = self.path.read_bytes() if self.path.exists() else b""
            if not self._whole.startswith(present):
                places = (self.path.with_name(f"{self.path.stem}_superseded-{n}.txt") for n in count(1))
                next(place for place in places if not place.exists()).write_bytes(present)
                os.truncate(self.path, 0)
                present = b""
            self._switch_to(self.path, len(present))
            if REPLACED not in self.troubles:
                self._report(REPLACED, self._time)
            self._flush(self._time)

    def _switch_to(self, path: Path, present: int) -> None:
        left, self._file = self._file, FileIO(path, "a")
        self.path, self._unwritten = path, self._whole[present:]
        with suppress(OSError):
            left.close()

    def _queue(self, line: bytes) -> None:
        self._whole += line
        self._unwritten += line
        if self._listener:
            self._listener(line)

    def _flush(self, time: float) -> None:
        while self._unwritten:
            try:
                del self._unwritten[: self._file.write(self._unwritten) or 0]
            except OSError as error:
                if not self._find_room(error, time):
                    return

    def _find_room(self, error: OSError, time: float) -> bool:
        fault = f"Cannot write to the disk ({error.strerror})."
        if not self._reserve.closed:
            with suppress(OSError):
                self._reserve.close()
            self._report(f"{fault} Using the space kept in reserve; free some before the next run.", time)
            return True
        if not self._moved:
            self._moved = True
            with suppress(OSError):
                original = self._move_to_spare()
                self._report(
                    f"{fault} The whole log is now in {self.path}; "
                    f"it goes back to {original} when there is room.",
                    time,
                )
                return True
            self._report(f"{fault} The log is held in memory: free some space before the run ends.", time)
        return False

    def _move_to_spare(self) -> Path:
        original, spare = self.path, Path(tempfile.mkdtemp(prefix=SPARE_PREFIX)) / self.path.name
        spare.write_bytes(self._whole)
        self._switch_to(spare, len(self._whole))
        return original

    def _report(self, trouble: str, time: float) -> None:
        self.troubles.append(trouble)
        self._queue(encode({"event": "warning", "time": round(time, 6), "text": trouble}))

    def _fill_reserve(self) -> bool:
        try:
            # Random, so that a compressing file system really sets the space aside.
            return self._reserve.write(os.urandom(RESERVE_BYTES)) == RESERVE_BYTES
        except OSError:
            return False

    def _start_committing(self) -> threading.Thread:
        thread = threading.Thread(target=self._commit_when_asked, name="log-commit", daemon=True)
        thread.start()
        return thread

    def _stop_committing(self, thread: threading.Thread) -> None:
        self._closing = True
        self.commit()
        thread.join()

    def _commit_when_asked(self) -> None:
        last = False
        while not last:
            self._commit_wanted.wait()
            self._commit_wanted.clear()
            last = self._closing
            # A handle of its own, since Windows makes a write wait for a flush of the same handle.
            with suppress(OSError), FileIO(self.path, "r+") as file:
                os.fsync(file.fileno())
                if sys.platform == "darwin":
                    import fcntl

                    fcntl.fcntl(file, fcntl.F_FULLFSYNC)  # there, fsync stops at the drive's own cache


def completed(log: Log) -> Log:
    """The log, with any end that went to the temporary folder when its disk was full."""
    for folder in Path(tempfile.gettempdir()).glob(f"{SPARE_PREFIX}*") if log.status == "killed" else ():
        with suppress(OSError):
            whole, present = (folder / log.path.name).read_bytes(), log.path.read_bytes()
            if len(whole) > len(present) and whole.startswith(present):  # the first line has its own ID
                with log.path.open("ab") as file:
                    file.write(whole[len(present) :])
                return read_log(log.path)
    return log

"""Keeping two launches from recording one session at once."""

import hashlib
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ...protocols.errors import InputError


class InUseError(InputError):
    """Another launch is recording this session."""


@contextmanager
def lock_session(folder: Path) -> Iterator[None]:
    """Hold a session's log folder. The system lets go when the process ends, however it does."""
    key = hashlib.sha256(f"{Path.home()}|{folder.resolve()}".casefold().encode(errors="replace")).hexdigest()
    # SQLite has the standard library's only lock that works on every system. The file stays empty, and
    # on this computer, since the data may be on a network drive that has no locks.
    path = Path(tempfile.gettempdir()) / f"sociolab-{key[:16]}.lock"
    with closing(sqlite3.connect(path, timeout=0)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")  # a journal would need room on a full disk
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise OSError(f"{path}: {error}") from None
            raise InUseError(
                f"another launch is still recording into {folder}: let it finish, "
                "or end it with Escape twice in its window"
            ) from None
        yield


def is_locked(folder: Path) -> bool:
    try:
        with lock_session(folder):
            return False
    except InUseError:
        return True

"""A study's folder. Every file appears whole or not at all, so a study can be stopped at any moment."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ...protocols.errors import InputError
from ...protocols.tsv import refuse_existing
from .jobs import Part
from .plan import Job

MOST_DIFFERENCES = 3


class Folder:
    def __init__(self, path: Path, description: dict[str, Any], results: Sequence[str]) -> None:
        """Claim a folder for this study, or check that it is this study's."""
        self.path, self._parts = path, path / "parts"
        marker, text = path / "study.json", json.dumps(description, indent=1)
        if not marker.exists():
            refuse_existing(*(path / name for name in results), *self._parts.glob("*.json"))
            self.publish(marker.name, lambda file: file.write_text(text, "utf-8"))
        found = list(_differences(_read(marker), json.loads(text)))
        if found:
            raise InputError(
                f"{path} holds a different study ({'; '.join(found[:MOST_DIFFERENCES])}): "
                "repeat the first command to continue it, or choose another --out"
            )

    def load(self, job: Job) -> Part | None:
        """A part that a power cut has spoilt counts as not done."""
        part: Part | None = _read(self._file(job)) if self._file(job).exists() else None
        return part

    def save(self, job: Job, part: Part) -> None:
        self._place(self._file(job), lambda file: file.write_text(json.dumps(part), "utf-8"))

    def publish(self, name: str, write: Callable[[Path], object]) -> None:
        """Write a file, unless an earlier run has."""
        if not (self.path / name).exists():
            self._place(self.path / name, write)

    def _place(self, path: Path, write: Callable[[Path], object]) -> None:
        self._parts.mkdir(parents=True, exist_ok=True)
        draft = self._parts / f"{path.name}.{os.getpid()}.draft"
        draft.unlink(missing_ok=True)
        write(draft)
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)

    def _file(self, job: Job) -> Path:
        # A model's name may hold anything, so it stays out of the path.
        return self._parts / f"{hashlib.sha256(json.dumps(job).encode()).hexdigest()[:20]}.json"


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        return None


def _differences(old: Any, new: Any, place: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        if place == "models" and list(old) != list(new):
            yield f"the models were {', '.join(old)}"
            return
        for key in {**old, **new}:
            yield from _differences(old.get(key), new.get(key), f"{place} {key}".strip())
    elif not place:
        yield "its study.json cannot be read"
    elif old != new:
        code = place.startswith(("scripts ", "models "))
        yield f"{place.split(' ', 1)[1]} has changed" if code else f"{place} was {str(old)[:60]}"

"""Whom a study's rules leave out. The list is kept in the data set, where every analysis finds it."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ..errors import InputError
from ..log.bids import log_folder
from .journal import enrolled_subjects, journal_folder

PLACE = Path("code", "exclusions.json")
Kept = TypeVar("Kept")
DEEPEST = 4  # folders between a data set and a recording


class Exclusion(BaseModel):
    """With no session or task, it is of all of them."""

    participant_id: str
    session: str | None = None
    task: str | None = None
    reason: str

    def covers(self, session: str | None, task: str) -> bool:
        return self.session in (None, session) and self.task in (None, task)

    def __str__(self) -> str:
        who = f"{self.participant_id}, session {self.session}," if self.session else self.participant_id
        return f"{who} was left out by the study's rules: {self.reason}."


class Exclusions(BaseModel):
    """
    Attributes
    ----------
    sources
        A digest of each file that the list and the scores follow from, by its path from the data set.
    logged
        The bytes of each person's logs at that time.
    columns
        Those of the participants' and sessions' tables that the study writes. The rest are the lab's own.
    """

    rules: dict[str, object] = {}
    excluded: list[Exclusion] = []
    sources: dict[str, str] = {}
    logged: dict[str, int] = {}
    columns: list[str] = []


def digests(root: Path, files: Iterable[Path]) -> dict[str, str]:
    return {Path(os.path.relpath(file, root)).as_posix(): _digest(file) for file in files}


def logged_bytes(root: Path) -> dict[str, int]:
    return {
        f"sub-{subject}": sum(
            path.stat().st_size for path in log_folder(root, subject, None).rglob("*.jsonl")
        )
        for subject in enrolled_subjects(root)
    }


def stored_exclusions(root: Path) -> Exclusions:
    try:
        return Exclusions.model_validate_json((root / PLACE).read_bytes())
    except ValidationError:
        raise InputError(f"{root / PLACE} is damaged: `sociolab study status` writes it anew") from None


def without_excluded(
    recordings: Sequence[Kept], about: Callable[[Kept], tuple[Path, Mapping[str, Any]]]
) -> tuple[list[Kept], list[Exclusion]]:
    """Apply the rules of the study that each recording is in, if any. `about` gives its file and header.

    Gives the recordings that stay, and the exclusions that took effect.
    """
    current = cache(_current_exclusions)

    @cache
    def of_study_above(folder: Path, height: int) -> list[Exclusion]:
        if (folder / PLACE).is_file() or journal_folder(folder).is_dir():
            return current(folder)
        return of_study_above(folder.parent, height - 1) if height else []

    kept, applied = [], dict[str, Exclusion]()
    for recording in recordings:
        file, header = about(recording)
        person, place = f"sub-{header['subject']}", (header["session"], header["task"])
        rules = of_study_above(file.resolve().parent, DEEPEST)
        if rule := next((one for one in rules if one.participant_id == person and one.covers(*place)), None):
            applied[str(rule)] = rule
        else:
            kept.append(recording)
    return kept, list(applied.values())


def _current_exclusions(root: Path) -> list[Exclusion]:
    """With everyone whom the rules have not seen as they are now. Raises InputError if the rules changed."""
    stored = stored_exclusions(root) if (root / PLACE).is_file() else Exclusions()
    files = {(root / name).resolve(): digest for name, digest in stored.sources.items()}
    rehearsal = " --rehearsal" * (root.name == "rehearsal")
    refresh = f"`sociolab study status {next(iter(files), root.parent)}{rehearsal}`"
    for file, digest in files.items():
        if file.is_file() and _digest(file) != digest:
            raise InputError(
                f"{file} has changed since the study's scores and exclusions were worked out: "
                f"{refresh} brings them up to date"
            )
    unseen = f"they have not been applied to the newest recordings; {refresh} does that"
    return stored.excluded + [
        Exclusion(participant_id=person, reason=unseen)
        for person, size in logged_bytes(root).items()
        if size != stored.logged.get(person, 0)
    ]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

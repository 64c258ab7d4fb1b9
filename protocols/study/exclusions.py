"""Whom a study's rules leave out. The list is kept in the data set, where every analysis finds it."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ..errors import InputError
from ..log.bids import log_folder
from .journal import enrolled_subjects, journal_folder

PLACE = Path("code", "exclusions.json")


class Exclusion(BaseModel):
    """With no session or task, it is of all of them."""

    participant_id: str
    session: str | None = None
    task: str | None = None
    reason: str

    def covers(self, session: str | None, task: str) -> bool:
        return self.session in (None, session) and self.task in (None, task)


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


def current_exclusions(inside: Path) -> list[Exclusion]:
    """Those of the data set that this path is in, and everyone whom the rules have not seen as they are now.

    Raises InputError if the rules themselves have changed since.
    """
    inside = inside.resolve()
    folders = (inside, *inside.parents[:4])
    root = next((own for own in folders if (own / PLACE).is_file() or journal_folder(own).is_dir()), None)
    if root is None:
        return []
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

"""Who is taking part online. A browser proves whose it is by a key of its own making."""

import hashlib
import os
import re
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...protocols.errors import InputError
from ...protocols.study.journal import add_entry, journal_path
from ...protocols.study.online import for_visit
from ...protocols.study.study import Study
from ...tasks.session.lock import InUseError, lock_session
from ...tasks.study.enrolment import enrol
from ...tasks.study.progress import Progress, everyone
from ..site.build import RECRUITMENT_ID, completion_code, online_folder
from .intake import PersonLogs, logs_of


class TurnedAwayError(InputError):
    """`word` names the text that the participant is shown."""

    def __init__(self, word: str, message: str) -> None:
        super().__init__(message)
        self.word = word


@dataclass
class Seat:
    """
    Attributes
    ----------
    heard
        When their browser was last heard from.
    """

    person: Progress
    recruitment_id: str
    heard: float
    lock: threading.Lock = field(default_factory=threading.Lock)

    @cached_property
    def logs(self) -> PersonLogs:
        return PersonLogs(self.person)

    @property
    def subject(self) -> str:
        return self.person.journal.subject

    @property
    def declined(self) -> bool:
        return any(not entry["given"] for entry in self.person.journal.of("consent"))

    @property
    def completed(self) -> dict[str, datetime]:
        return {e["visit"]: datetime.fromisoformat(e["date"]) for e in self.person.journal.of("completed")}

    @property
    def open_visit(self) -> str | None:
        """The visit that may be played now."""
        file, completed = self.person.study.file, self.completed
        waiting = (visit for visit, _ in self.person.steps if visit not in completed)
        due = max(completed.values()) + timedelta(days=file.days_between) if completed else None
        if self.declined or (due and datetime.now().astimezone() < due):
            return None
        return next(waiting, None)

    def standing(self) -> dict[str, Any]:
        """What the browser is told. It holds nothing that was recorded."""
        if (visit := self.open_visit) is None:
            return self.ending()
        enrolment = {"factors": self.person.journal.allocation, "number": self.person.journal.number}
        return {"seat": {"subject": self.subject, "visit": visit, **enrolment}}

    def ending(self) -> dict[str, Any]:
        if self.declined:
            return {"ended": "declined"}
        if not self.completed:
            raise InputError("no visit has been completed")
        study, visit = self.person.study, list(self.completed)[-1]
        link = for_visit(study.file.online.completion_url, visit)
        return {
            "ended": "completed",
            "code": completion_code(study, visit),
            "link": link and link.replace("{id}", quote(self.recruitment_id, safe="")),
        }

    def close(self, visit: str, outcome: str) -> bool:
        """Gives whether the visit was still open."""
        study = self.person.study
        with self.lock:
            if self.declined or visit in self.completed:
                return False
            if outcome == "declined":
                add_entry(study.root, self.subject, "consent", given=False)
            else:
                add_entry(study.root, self.subject, "completed", visit=visit)
            self.person = Progress.enrolled(study, self.subject)
            return True


@contextmanager
def sole_writer(study: Study) -> Iterator[None]:
    try:
        with lock_session(study.root / "online"):
            yield
    except InUseError:
        raise InputError(f"{study.root} is being served or imported into already") from None


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def key_file(study: Study, subject: str) -> Path:
    return online_folder(study) / "keys" / f"sub-{subject}.txt"


def keep_key(study: Study, subject: str, key_digest: str) -> None:
    (path := key_file(study, subject)).parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="ascii") as file:
        file.write(key_digest)
        file.flush()
        os.fsync(file.fileno())


class Roster:
    """Everything here is read back from the study's folder at a restart."""

    def __init__(self, study: Study, notes: list[str]) -> None:
        self._study, self._enrolling = study, threading.Lock()
        self.seats: list[Seat] = []
        self._by_key: dict[str, Seat] = {}
        self._by_recruitment: dict[str, Seat] = {}
        for person in everyone(study, notes):
            subject = person.journal.subject
            recruited, key = study.recruitment_file(subject), key_file(study, subject)
            files = [journal_path(study.root, subject), *logs_of(study, subject)]
            heard = max(file.stat().st_mtime for file in files)
            seat = self._add(Seat(person, recruited.read_text("utf-8") if recruited.exists() else "", heard))
            if key.exists():
                self._by_key[key.read_text("ascii")] = seat

    def find(self, key: str) -> Seat | None:
        if seat := self._by_key.get(digest(key)):
            if seat.person.withdrawn:
                raise TurnedAwayError("full", "this participant has withdrawn")
            seat.heard = time.time()
        return seat

    def admit(self, key: str, recruitment_id: str, given: Mapping[str, str]) -> Seat:
        online = self._study.file.online
        if (recruitment_id or online.id_parameter) and not re.fullmatch(RECRUITMENT_ID, recruitment_id):
            raise TurnedAwayError("bad_link", "the link has no usable recruitment ID")
        with self._enrolling:
            if seat := self.find(key):
                return seat
            if seat := self._by_recruitment.get(recruitment_id.lower()):
                # Others may know someone's recruitment ID, so it opens only a record that is still empty.
                with seat.lock:
                    if logs_of(self._study, seat.subject) or seat.person.withdrawn:
                        raise TurnedAwayError("other_browser", "this recruitment ID has begun elsewhere")
                    self._by_key = {own: other for own, other in self._by_key.items() if other is not seat}
            elif len(self.seats) >= online.max_participants:
                raise TurnedAwayError("full", f"the study has its {online.max_participants:,} participants")
            else:
                since = time.time() - 60 * online.abandon_minutes
                counted = [one.person for one in self.seats if one.heard > since or self._stays(one)]
                person = enrol(self._study, None, given, recruitment_id, others=counted)
                seat = self._add(Seat(person, recruitment_id, time.time()))
            keep_key(self._study, seat.subject, digest(key))
            self._by_key[digest(key)] = seat
            return seat

    def _stays(self, seat: Seat) -> bool:
        """Someone who has done a visit is no drop-out, nor is someone who was enrolled in the lab."""
        return bool(seat.completed) or not key_file(self._study, seat.subject).exists()

    def _add(self, seat: Seat) -> Seat:
        self.seats.append(seat)
        if seat.recruitment_id:
            self._by_recruitment[seat.recruitment_id.lower()] = seat
        return seat

"""What the console's page may ask for. Every answer and decision comes from `tasks.study`."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...hardware.inputs import NOTE_KEYS
from ...protocols.errors import InputError
from ...protocols.study.journal import enrolled_subjects, journal_path
from ...protocols.study.study import Study
from ...tasks.runtime.controls import TYPED_NOTE
from ...tasks.study import enrolment
from ...tasks.study.advice import objection_to, remarks_on, verdict_on, what_next, worth_repeating
from ...tasks.study.checks import open_study
from ...tasks.study.payment import pay_row
from ...tasks.study.progress import Progress, Stage
from ...tasks.study.rooms import rig_of
from ...tasks.study.table_files import refresh_tables
from .job import StartedCommand

LISTED = 25
Reply = dict[str, Any]


class Desk:
    """Each public method but `close` is one request. They run one at a time."""

    def __init__(self, source: Path, rehearsal: bool, autopilot: bool) -> None:
        self._source, self._rehearsal, self._autopilot = source.resolve(), rehearsal, autopilot
        self._job: StartedCommand | None = None
        self._open()

    @property
    def study(self) -> Study:
        """As its files are now."""
        if self._versions != self._file_versions():
            self._open()
        return self._study

    def overview(self, search: str = "") -> Reply:
        """The people with whom something was done last, among those whose ID holds `search`."""
        study = self.study
        everyone = enrolled_subjects(study.root)
        found = [
            subject for subject in everyone if search.strip().lower().removeprefix("sub-") in subject.lower()
        ]
        found.sort(key=lambda subject: -journal_path(study.root, subject).stat().st_mtime_ns)
        return {
            "name": study.file.name,
            "rehearsal": study.rehearsal,
            "warnings": self._warnings,
            "given": study.file.given,
            "enrolled": len(everyone),
            "more": max(0, len(found) - LISTED),
            "people": [{"id": subject, "standing": self._standing(subject)} for subject in found[:LISTED]],
        }

    def person(self, participant: str) -> Reply:
        person = Progress.of(self.study, participant)
        pay = pay_row(person)
        return {
            "id": person.journal.subject,
            "levels": {name: own for name, own in person.journal.allocation.items() if isinstance(own, str)},
            "advice": what_next(person),
            "next": person.next.key if person.next else None,
            "repeat": faulty.key if (faulty := worth_repeating(person)) else None,
            "stages": [self._stage(person, stage) for stage in person.stages],
            "notes": [*person.records.notes, *(entry["text"] for entry in person.journal.of("note"))],
            "pay": f"{pay['total']} {pay['currency']}" if pay["total"] else None,
        }

    def add(self, levels: dict[str, str], participant: str = "", recruitment_id: str = "") -> Reply:
        person = enrolment.enrol(self.study, participant.strip() or None, levels, recruitment_id.strip())
        return {"id": person.journal.subject}

    def start(self, participant: str, stage: str, confirmed: bool = False) -> Reply:
        person, own = self._find(participant, stage, confirmed)
        if own.by_operator:
            raise InputError(f"{own.title} is the operator's own step")
        arguments = ["study", "run", self.study.path, person.journal.subject, *["--as-typed"] * confirmed]
        arguments += ["--rehearsal"] * self._rehearsal + ["--autopilot"] * self._autopilot
        if not person.next or own.key != person.next.key:
            arguments += ["--step", own.step.name, "--visit", own.visit, "--run", own.run, "--repeat"]
        return self._begin(arguments, person, own.title, watched=True)

    def check(self, participant: str, stage: str) -> Reply:
        person, own = self._find(participant, stage, confirmed=True)
        arguments = ["check", "--rig", own.step.rig, "--out", self.study.root]
        return self._begin(arguments, person, f"Checking the rig {rig_of(own.step).name}", watched=False)

    def enter(self, participant: str, stage: str, answers: dict[str, str], confirmed: bool = False) -> Reply:
        person, own = self._find(participant, stage, confirmed)
        if not own.by_operator:
            raise InputError(f"{own.title} is for the participant to answer")
        enrolment.enter(person, own, answers)
        threading.Thread(target=self._refresh_tables, name="tables").start()
        return {}

    def skip(self, participant: str, stage: str, reason: str) -> Reply:
        enrolment.skip(*self._find(participant, stage, confirmed=True), reason)
        return {}

    def note(self, participant: str, text: str) -> Reply:
        """During the participant's run, it also goes into the log, with its time."""
        person = Progress.of(self.study, participant)
        enrolment.add_note(person, text)
        if self._job and self._job.running and self._job.participant == person.journal.subject:
            self._job.send(TYPED_NOTE + " ".join(text.split()))
        return {}

    def live(self) -> Reply:
        return {"job": self._job.view() if self._job else None}

    def command(self, code: str) -> Reply:
        if code not in ("pause", "resume", "terminate", *NOTE_KEYS):
            raise InputError(f"there is no command {code!r}")
        if self._job and self._job.running:
            self._job.send(code)
        return {}

    def screen(self) -> bytes:
        return self._job.screen.png() if self._job else b""

    def dismiss(self) -> Reply:
        self._refuse_if_busy()
        self.close()
        return {}

    def close(self) -> None:
        if self._job:
            self._job.discard()
        self._job = None

    def _open(self) -> None:
        self._study, self._warnings = open_study(self._source, self._rehearsal)
        self._sources = self._study.sources
        self._versions = self._file_versions()

    def _file_versions(self) -> list[int]:
        return [path.stat().st_mtime_ns if path.exists() else 0 for path in self._sources]

    def _refresh_tables(self) -> None:
        with suppress(InputError, OSError):  # the next run or `study status` does it, and says what is wrong
            refresh_tables(self._study)

    def _standing(self, subject: str) -> str:
        try:
            return Progress.enrolled(self._study, subject).standing
        except InputError:
            return "cannot be read"

    def _refuse_if_busy(self) -> None:
        if self._job and self._job.running:
            raise InputError(f"{self._job.title} is still going on")

    def _find(self, participant: str, key: str, confirmed: bool) -> tuple[Progress, Stage]:
        self._refuse_if_busy()
        person = Progress.of(self.study, participant)
        if (stage := next((stage for stage in person.stages if stage.key == key), None)) is None:
            raise InputError("the study no longer has this step: reload the page")
        if objection := objection_to(person, stage) or (None if confirmed else person.doubt(stage)):
            raise InputError(objection)
        return person, stage

    def _begin(self, arguments: list[Any], person: Progress, title: str, watched: bool) -> Reply:
        self.close()
        self._job = StartedCommand(arguments, person.journal.subject, title, watched)
        return {}

    @staticmethod
    def _stage(person: Progress, stage: Stage) -> Mapping[str, Any]:
        view = {
            "key": stage.key,
            "visit": stage.visit,
            "title": stage.title,
            "state": stage.state,
            "verdict": verdict_on(stage),
            "faults": stage.faults,
            "remarks": remarks_on(person, stage),
            "doubt": person.doubt(stage),
            "barred": objection_to(person, stage),
        }
        if not stage.by_operator:
            return {**view, "rig": rig_of(stage.step).name}
        questions = [
            {**question.model_dump(), "wanted": question.wanted} for question in stage.step.questions
        ]
        return {**view, "script": person.script(stage), "questions": questions}

"""Turning the results that JATOS exports, or that a preview gives to download, into the data set."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from io import TextIOWrapper
from pathlib import Path
from typing import IO, Annotated, Literal

from pydantic import Field, ValidationError

from ...protocols.errors import InputError
from ...protocols.study.assignment import Allocation, cells
from ...protocols.study.journal import add_entry, enrolled_subjects
from ...protocols.study.study import Study
from ...protocols.tsv import replace_file
from ...tasks.study.progress import Progress
from ..site.build import site_id
from .clerk import outcome_of, write_events
from .intake import Chunk, Count, PersonLogs, Sent, Word
from .roster import Seat, keep_key, key_file, sole_writer

MAX_LINE, MAX_UNPACKED_BYTES = 5_000_000, 20_000_000_000
MARK = '{"sociolab":'


class SentSeat(Sent):
    subject: Annotated[str, Field(pattern="^[A-Za-z0-9]{1,40}$")]
    visit: Word
    factors: Allocation
    number: Count


class Parcel(Sent):
    """One line of the results. `key` is the digest of the browser's own."""

    sociolab: Literal[1]
    site: Word
    key: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    recruitment_id: Annotated[str, Field(pattern=r"^[\w.@-]{0,100}$")]
    seat: SentSeat
    chunks: list[Chunk]


@dataclass
class ResultImport:
    """What is in the data set already stays as it is, so a fuller export can follow an earlier one."""

    study: Study
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        study = self.study
        self._sites = {site_id(study, "jatos"), site_id(study, "file")}
        self._enrolled = set(enrolled_subjects(study.root))
        files = {subject: study.recruitment_file(subject) for subject in self._enrolled}
        self._recruited = {f.read_text("utf-8").lower(): own for own, f in files.items() if f.exists()}
        self._people: dict[tuple[str, str], tuple[Seat, PersonLogs] | None] = {}
        self._early: dict[tuple[str, str], list[tuple[PersonLogs, str, Chunk]]] = defaultdict(list)

    def run(self, sources: Sequence[Path]) -> list[Seat]:
        with sole_writer(self.study):
            for source in sources:
                self._read(source)
            return self._conclude()

    def _read(self, source: Path) -> None:
        found = damaged = foreign = 0
        for line in _lines(source):
            try:
                parcel = Parcel.model_validate_json(line[max(0, line.find(MARK)) :])
            except ValidationError:
                damaged += MARK in line
                continue
            found += 1
            if parcel.site in self._sites:
                self._take(parcel)
            else:
                foreign += 1
        if not found:
            raise InputError(
                f"{source} holds no results of sociolab: in JATOS, export the data, not only metadata"
            )
        if foreign == found:
            raise InputError(
                f"{source} is from a site that was not built from {self.study.path.parent} "
                f"{'with' if self.study.rehearsal else 'without'} --rehearsal"
            )
        self.notes += [f"{source}: {damaged} line(s) are damaged."] * bool(damaged)
        self.notes += [f"{source}: {foreign} line(s) are of another study, and were left out."] * bool(
            foreign
        )

    def _take(self, parcel: Parcel) -> None:
        if (who := (parcel.seat.subject, parcel.key)) not in self._people:
            try:
                seat = Seat(self._enrol(parcel), parcel.recruitment_id, 0.0)
                self._people[who] = seat, PersonLogs(seat.person, own_clock=False, durable=False)
            except InputError as error:
                self._people[who] = None
                self.notes.append(f"A record of sub-{who[0]} was left out: {error}.")
        if person := self._people[who]:
            for chunk in parcel.chunks:
                self._add(person[1], parcel.seat.visit, chunk, (who[0], chunk.log))

    def _add(self, logs: PersonLogs, visit: str, chunk: Chunk, log: tuple[str, str]) -> None:
        """An export need not be in order, so a chunk that comes too early waits for those before it."""
        waiting = sorted([*self._early.pop(log, ()), (logs, visit, chunk)], key=lambda one: one[2].first)
        for one in waiting:
            try:
                if logs.add(*one[1:]) < one[2].first:
                    self._early[log].append(one)
            except InputError as error:
                self.notes.append(f"Lines of sub-{log[0]} were left out: {error}.")

    def _enrol(self, parcel: Parcel) -> Progress:
        study, seat, recruitment_id = self.study, parcel.seat, parcel.recruitment_id
        if seat.subject.lower() in map(str.lower, self._enrolled):
            key = key_file(study, seat.subject)
            if not key.exists() or key.read_text("ascii") != parcel.key:
                raise InputError("someone else has that ID; give each JATOS server its own prefix")
            return Progress.enrolled(study, seat.subject)
        if recruitment_id and (first := self._recruited.get(recruitment_id.lower())):
            raise InputError(f"the same person took part before, as sub-{first}")
        factors = study.file.factors
        given = {name: own for name, own in seat.factors.items() if name in factors and factors[name].given}
        assigned = {name: own for name, own in seat.factors.items() if name not in given}
        whole = all(given.get(name) in own.labels for name, own in factors.items() if own.given)
        if not whole or assigned not in cells(study.file):
            raise InputError(f"the study has no such levels as {seat.factors}")
        keep_key(study, seat.subject, parcel.key)
        if recruitment_id:
            replace_file(study.recruitment_file(seat.subject), recruitment_id)
            self._recruited[recruitment_id.lower()] = seat.subject
        add_entry(study.root, seat.subject, "enrolled", factors=seat.factors, number=seat.number)
        self._enrolled.add(seat.subject)
        return Progress.enrolled(study, seat.subject)

    def _conclude(self) -> list[Seat]:
        self.notes += [f"{name} has a gap, and ends there: export all results." for _, name in self._early]
        seats = [person[0] for person in self._people.values() if person]
        for seat in seats:
            self.notes += write_events(self.study, seat.subject)
            for visit in {visit for visit, _ in seat.person.steps}:
                if (outcome := outcome_of(seat.person, visit)) != "unfinished":
                    seat.close(visit, outcome)
        return seats


def _lines(source: Path) -> Iterator[str]:
    """Of a text file, of each data.txt in an archive, or of those in a folder that one was unpacked to."""
    if source.is_dir():
        for file in sorted(source.rglob("data.txt"), key=lambda path: (len(str(path)), path)):
            yield from _lines(file)
    elif not source.exists():
        raise InputError(f"there is no file {source}")
    elif not zipfile.is_zipfile(source):
        with source.open("rb") as opened:
            if opened.read(4) == b"PK\x03\x04":
                raise InputError(f"{source} is an archive that was cut off: download it again")
            opened.seek(0)
            yield from _text_lines(opened, source)
    else:
        try:
            with zipfile.ZipFile(source) as archive:
                members = [one for one in archive.infolist() if one.filename.endswith(".txt")]
                if sum(one.file_size for one in members) > MAX_UNPACKED_BYTES:
                    raise InputError(
                        f"{source} unpacks to over {MAX_UNPACKED_BYTES // 10**9} GB: export less"
                    )
                for member in sorted(members, key=lambda one: (len(one.filename), one.filename)):
                    with archive.open(member) as packed:
                        yield from _text_lines(packed, source)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(f"{source} cannot be unpacked, so download it again: {error}") from None


def _text_lines(file: IO[bytes], source: Path) -> Iterator[str]:
    encoding = "utf-16" if file.read(2) in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    file.seek(0)
    text = TextIOWrapper(file, encoding, errors="replace")
    while line := text.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise InputError(
                f"{source} has a line of over {MAX_LINE:,} characters, which sociolab never writes"
            )
        yield line

"""Adding a browser's lines to the data set. Sending a line twice adds it once."""

import json
import os
import re
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from ...protocols.errors import InputError
from ...protocols.log import bids
from ...protocols.log.reader import Event, encode
from ...protocols.participant import Participant
from ...protocols.study.study import Study
from ...tasks.study.progress import Progress
from ..site.build import online_folder

MAX_PERSON_BYTES = 30_000_000  # an hour makes about 1 MB
MAX_PERSON_LOGS = 1000
Count = Annotated[int, Field(ge=0, le=100_000)]
Seconds = Annotated[float, Field(ge=-1e9, le=1e9)]
Word = Annotated[str, Field(max_length=500)]
Hex = Annotated[str, Field(pattern="^[0-9a-f]{8,32}$")]


class TooLargeError(InputError):
    pass


class Sent(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)


class Chunk(Sent):
    """Lines of one log. `first` counts those before them."""

    log: Annotated[str, Field(max_length=250)]
    first: Annotated[int, Field(ge=0)]
    lines: list[str]


class SentDisplay(Sent):
    refresh_rate: Annotated[float, Field(ge=1, le=2000)]
    size: tuple[Count, Count]
    vsync: Literal[True]
    handheld: bool = False
    browser: Word = ""


class SentHeader(Sent):
    """All of a log's first line that the browser has a say in."""

    event: Literal["start"]
    time: Seconds
    id: Hex
    date: AwareDatetime
    launch: Count
    origin: Hex | None
    run: Count
    take: Count
    index: Count
    schedule: Hex
    trials: Count
    trials_before: Count
    memory: dict[str, Any]
    display: SentDisplay
    versions: Annotated[dict[Word, Word], Field(max_length=20)]
    edition: Hex
    picture_seed: Count


_PLACE = {"block": Count, "trial": Count}
_SENDER = {"device": Word, "code": Word}
_POINT = Annotated[list[float], Field(min_length=2, max_length=2)]
_CELLS = dict[Word, Any]
_ROW = {**_PLACE, "values": _CELLS}
# What a browser's log may hold, and what the readers of each line count on.
LINES: dict[str, dict[str, Any]] = {
    "phase": {"name": Word, "planned": Seconds, "in_run": bool},
    "press": {**_SENDER, "rejected": Word | None},
    "response": {"role": Word, "response_time": Seconds, "at": NotRequired[_POINT]},
    "trial": _ROW,
    "trial_update": _ROW,
    "remember": {"values": dict[str, Any]},
    "interrupted": {"phases": Count},
    "dropped": {"frames": Annotated[int, Field(ge=0, le=10**9)]},
    "sound": {"name": Word, "seconds": Seconds},
    "warning": {"text": str},
    "end": {"status": Literal["complete", "stopped", "error"], "earnings": NotRequired[_CELLS]},
    **dict.fromkeys(("release", "unknown", "flood"), _SENDER),
    **{name: {} for name in ("zero", "prepared", "click", "pause", "resume", "resized")},
    **{name: {} for name in ("hidden", "left_full_screen", "lost_focus", "too_small")},
}


@cache
def _checker(kind: str, placed: bool) -> TypeAdapter[Any]:
    fields = {"time": Seconds, **(_PLACE if placed else {}), **LINES[kind]}
    return TypeAdapter(TypedDict(kind, fields))  # type: ignore[operator]


def checked_line(line: str) -> bytes:
    try:
        event = json.loads(line)
        _checker(event["event"], "block" in event or "trial" in event).validate_python(event, strict=True)
        return encode(event)
    except (ValueError, LookupError, TypeError, RecursionError):
        raise InputError(f"this is no line of a log: {line[:200]!r}") from None


def logs_of(study: Study, subject: str) -> list[Path]:
    return sorted(bids.log_folder(study.root, subject, None).glob("*/*_log.jsonl"))


class PersonLogs:
    """One person's logs. Only one thread at a time may use it."""

    def __init__(self, person: Progress, own_clock: bool = True, durable: bool = True) -> None:
        self._person, self._own_clock, self._durable = person, own_clock, durable
        self._counts: dict[Path, int] = {}
        self._sizes = {path: path.stat().st_size for path in logs_of(person.study, person.journal.subject)}

    def add(self, visit: str, chunk: Chunk) -> int:
        """Gives how many lines of that log are on the disk. After a gap, that says what to send next."""
        path = self._path(visit, chunk.log)
        count = self._count(path)
        if chunk.first > count or not (lines := chunk.lines[count - chunk.first :]):
            return count
        head = b"" if count else self._header(visit, path, lines[0])
        content = head + b"".join(map(checked_line, lines[not count :]))
        if sum(self._sizes.values()) + len(content) > MAX_PERSON_BYTES:
            raise TooLargeError(f"one person's logs may hold {MAX_PERSON_BYTES // 10**6} MB in all")
        if not count and len(self._sizes) >= MAX_PERSON_LOGS:
            raise TooLargeError(f"one person may have {MAX_PERSON_LOGS:,} logs at most")
        self._counts.pop(path, None)  # if the disk fails, the file is counted again
        self._append(path, content, new=not count)
        self._counts[path] = count + len(lines)
        return self._counts[path]

    def _path(self, visit: str, name: str) -> Path:
        subject = self._person.journal.subject
        labels = "|".join(step.protocol.task_label for own, step in self._person.steps if own == visit)
        pattern = rf"sub-{subject}_ses-{visit}_task-({labels})_run-\d{{2,4}}(_try-\d{{1,4}})?_log\.jsonl"
        if not (labels and re.fullmatch(pattern, name, re.ASCII)):
            raise InputError(f"{name!r} is no log of this participant's visit")
        return bids.log_folder(self._person.study.root, subject, visit) / name

    def _count(self, path: Path) -> int:
        if path not in self._counts:
            if not path.exists():
                return 0
            with path.open("r+b") as file:
                content = file.read()
                if not content.endswith(b"\n"):  # torn by a crash, so never confirmed: it will come again
                    file.truncate(content.rfind(b"\n") + 1)
                os.fsync(file.fileno())
            self._counts[path] = content.count(b"\n")
        return self._counts[path]

    def _append(self, path: Path, content: bytes, new: bool) -> None:
        if new:
            path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(content)
            file.flush()
            self._sizes[path] = file.tell()
            if self._durable:
                os.fsync(file.fileno())
        if new and self._durable and os.name == "posix":  # or a power cut could take the file's name
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def _header(self, visit: str, path: Path, line: str) -> bytes:
        """Who played what is the lab's to say, not the browser's."""
        try:
            sent = SentHeader.model_validate_json(line)
            own = sent.model_dump(mode="json", exclude={"date", "edition", "picture_seed"})
            encode(own)
        except ValueError as error:
            where = error.errors()[0]["loc"] if isinstance(error, ValidationError) else ()
            raise InputError(f"{path.name} does not begin as a log does {list(where)}") from None
        journal = self._person.journal
        header: Event = {
            **_edition(online_folder(self._person.study) / "editions" / f"{sent.edition}.json"),
            **own,
            "date": (datetime.now() if self._own_clock else sent.date).astimezone().isoformat("T", "seconds"),
            "subject": journal.subject,
            "session": visit,
            "seed": Participant.named(journal.subject, visit).seed,
            "counterbalance": journal.number,
            "devices": ["keyboard"],
            "online": {"edition": sent.edition, "picture_seed": sent.picture_seed},
        }
        if not path.name.startswith(f"{bids.stem(header)}_") or "sociolab" not in sent.versions:
            raise InputError(f"{path.name} does not hold what its name says")
        return encode(header)


@cache
def _edition(path: Path) -> Event:
    if not path.exists():
        raise InputError(f"this site was not built from this study's folder: it has no {path.name}")
    return dict(json.loads(path.read_bytes()))

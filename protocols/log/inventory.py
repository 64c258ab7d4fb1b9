"""Accounting for every file that looks like a recording: each is used, or named with the reason."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..trials import Row
from .bids import events_path, recording_summary, stem
from .derived import EventsFile, read_summary
from .events import event_columns, event_rows, trial_rows
from .names import RecordingKey, labels_in
from .reader import MALFORMED, Log, read_header, read_log

NOT_RECORDINGS = ("code", "derivatives")  # as BIDS has it
_LOG, _EVENTS, _SIDECAR = (
    re.compile(pattern) for pattern in (r"\.jsonl", r"sub-.*_events.*\.tsv", r"sub-.*_events.*\.json(?!l)")
)
_ARCHIVE = re.compile(r"sub-[a-z0-9]+[^_]*\.(zip|7z|rar|tar|tgz|tar\.gz)$")


@dataclass(frozen=True)
class Recording:
    """One launch's finished trials.

    Attributes
    ----------
    summary
        See `bids.recording_summary`.
    events, log
        The events file, unless it cannot be trusted, and the log if there is one.
    origin
        The ID of the session's first log, where that is known.
    """

    summary: Mapping[str, Any]
    trials: list[Row]
    events: Path | None
    log: Path | None
    origin: str | None = None

    @property
    def name(self) -> str:
        return f"{stem(self.summary)}_events.tsv"

    @property
    def source(self) -> Path:
        return self.events or self.log or Path(self.name)


@dataclass
class Listing:
    logs: list[Path] = field(default_factory=list)
    events: list[Path] = field(default_factory=list)
    sidecars: list[Path] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)


def list_files(path: Path, notes: list[str]) -> Listing:
    """At any depth and in any letter case, with whatever a sync tool has added to the names."""
    listing = Listing()
    for file in _walk(path, listing.folders, notes) if path.is_dir() else [path]:
        name = file.name.lower()
        # macOS writes ._ twins on a USB stick; the others are our own leftovers.
        if name.startswith(("._", "~$")) or name.endswith(".draft") or "_superseded-" in name:
            continue
        if file.parent.parent.name == "nilearn":  # what `glm export` wrote
            continue
        if _LOG.search(name):
            listing.logs.append(file)
        elif _EVENTS.search(name):
            listing.events.append(file)
        elif _SIDECAR.search(name):
            listing.sidecars.append(file)
        elif _ARCHIVE.search(name):
            notes.append(f"{file} was not read: unpack it, if it holds recordings.")
    return listing


def holds_recordings(path: Path) -> bool:
    """Whether this is a data set of ours, a folder in one, or one of its files."""
    listing = _with_companions(path, list_files(path, []))
    for log in listing.logs:
        with suppress(InputError):
            return bool(read_header(log))
    for sidecar in listing.sidecars:
        with suppress(InputError):
            if read_summary(sidecar):
                return True
    return any(re.match(r"sub-.*_log\.jsonl", log.name) for log in listing.logs)


def find_logs(path: Path, notes: list[str]) -> Iterator[Log]:
    """The logs under a folder, each once. Notes name the copies and those that cannot be read."""
    return distinct_logs(list_files(path, notes).logs, notes)


def distinct_logs(files: Iterable[Path], notes: list[str]) -> Iterator[Log]:
    copies: dict[str, list[Path]] = defaultdict(list)
    for file in files:
        try:
            copies[read_header(file)["id"]].append(file)
        except InputError as error:
            if "sub" in labels_in(file.name):
                notes.append(f"{error}, so it was not read.")
    for paths in copies.values():
        logs = []
        for file in paths:
            try:
                logs.append(read_log(file))
            except InputError as error:
                notes.append(f"{error}, so it was not read.")
        logs.sort(
            key=lambda log: (
                -len(log.trials),
                -len(log.events),
                "recorded_as" in log.header,
                len(str(log.path)),
            )
        )
        notes += [f"{log.path} was left out: it is a copy of {logs[0].path}." for log in logs[1:]]
        yield from logs[:1]


def find_recordings(path: Path, notes: list[str]) -> list[Recording]:
    """Every recording with a finished trial: from its log, or else from its events."""
    listing = _with_companions(path, list_files(path, notes))
    summaries = _summaries(listing.sidecars, notes)
    derived: dict[RecordingKey, list[EventsFile]] = defaultdict(list)
    for file in listing.events:
        beside = summaries.get((file.parent, RecordingKey.named(file)), {})
        summary = beside.get(file.stem.lower()) or next(iter(beside.values()), None)
        derived[RecordingKey.of(summary) if summary else RecordingKey.named(file)].append(
            EventsFile(file, summary)
        )
    found: list[Recording] = []
    for log in distinct_logs(listing.logs, notes):
        try:
            found += _of_log(log, derived, notes)
        except MALFORMED:
            notes.append(f"{log.path} was not read: its lines are not those of a sociolab log.")
    tasks = {RecordingKey.named(file).task for file in listing.logs} | {key.task for _, key in summaries}
    while derived:
        key, files = derived.popitem()
        if key.task in tasks or any(file.summary for file in files):
            found += _of_events(files, notes)
        else:
            notes.append(f"The events of the task {key.task} were not read: sociolab did not record them.")
    notes += _on_leftovers(listing, summaries, found)
    notes[:] = dict.fromkeys(notes)
    return sorted(found, key=lambda recording: RecordingKey.of(recording.summary))


def _walk(root: Path, folders: list[Path], notes: list[str]) -> Iterator[Path]:
    def report(error: OSError) -> None:
        notes.append(f"{error.filename} was not read: {error.strerror}.")

    seen = set()
    for place, inner, names in os.walk(root, onerror=report, followlinks=True):
        folder = Path(place)
        if (real := folder.resolve()) in seen:
            inner.clear()
            continue
        seen.add(real)
        folders.append(folder)
        for name in set(inner).intersection(NOT_RECORDINGS):
            if next((folder / name).rglob("sub-*_log.jsonl"), None):
                notes.append(f"The logs in {folder / name} were not read: that folder is not for recordings.")
        inner[:] = sorted(name for name in inner if name not in NOT_RECORDINGS and not name.startswith("."))
        yield from (folder / name for name in sorted(names))


def _with_companions(path: Path, listing: Listing) -> Listing:
    """A part of a data set has its logs elsewhere, and a lone events file its sidecar."""
    if listing.events and path.is_file():
        listing.sidecars += [file for file in [path.with_suffix(".json")] if file.exists()]
    for above in path.absolute().parents[:4]:
        person = path.absolute().relative_to(above).parts[0]
        if person.startswith("sub-") and (above / "sourcedata" / person).is_dir():
            for log in list_files(above / "sourcedata" / person, []).logs:
                with suppress(InputError):
                    if events_path(above, read_header(log)).is_relative_to(path.absolute()):
                        listing.logs.append(log)
    return listing


Summaries = dict[tuple[Path, RecordingKey], dict[str, dict[str, Any]]]


def _summaries(sidecars: list[Path], notes: list[str]) -> Summaries:
    """By folder and recording, and then by the file's own name."""
    summaries: Summaries = {}
    for file in sidecars:
        try:
            if summary := read_summary(file):
                summaries.setdefault((file.parent, RecordingKey.named(file)), {})[file.stem.lower()] = summary
        except InputError as error:
            notes.append(f"{error}.")
    return summaries


def _of_log(log: Log, derived: dict[RecordingKey, list[EventsFile]], notes: list[str]) -> Iterator[Recording]:
    """Takes the log's own events files out of `derived`."""
    header, key = log.header, RecordingKey.of(log.header)
    if log.damaged:
        notes.append(f"{log.path} has {len(log.damaged)} damaged line(s), from line {log.damaged[0]} on.")
    if log.zero is None:
        if log.status == "killed" or log.trials:
            notes.append(f"{log.path} was not used: it ends before its run began, or has lost its zero.")
        return
    standings = [(file, file.standing(log)) for file in derived.get(key, ())]
    own = [(file, standing) for file, standing in standings if standing != "foreign"]
    summary, origin = recording_summary(log), header.get("origin") or (header["launch"] == 1 and header["id"])
    fuller = [file for file, standing in own if standing == "fuller"]
    current = next((file for file, standing in own if standing == "current"), None)
    if fuller:
        best = max(fuller, key=lambda file: len(file.rows))
        notes.append(f"{log.path} is cut off or damaged, so {best.path.name} was read in its place.")
        notes += [] if best.intact else [f"{best.path} has been cut off or changed too."]
        recording = Recording(
            best.summary or summary, best.trials(header), best.path, log.path, origin or None
        )
    else:
        if current and not current.made_from(log):
            trials = current.trials(header)  # it may have further columns
        else:
            trials = trial_rows(event_rows(log), header, event_columns(log))
        recording = Recording(summary, trials, current.path if current else None, log.path, origin or None)
        for file in (file for file, standing in own if standing == "stale"):
            in_place = file.path.name == recording.name and file.path.parent.name in ("beh", "func")
            cure = "`sociolab events` rebuilds it" if in_place else "this file is not needed"
            notes.append(f"{file.path} does not agree with its log, so the log was read; {cure}.")
    if not own and log.trials:
        notes.append(f"{log.path.name} has no events file, so its trials were read from the log.")
    derived[key] = [file for file, standing in standings if standing == "foreign"]
    if recording.trials:
        yield recording
    elif log.status == "killed":
        notes.append(f"{log.path} was not used: it ends before its first trial.")


def _of_events(files: list[EventsFile], notes: list[str]) -> Iterator[Recording]:
    """Files of one name that have no log: copies of one recording, or several people's."""
    kept: list[Recording] = []
    for file in sorted(files, key=lambda file: (not file.intact, -len(file.rows), len(str(file.path)))):
        if file.summary is None:
            notes.append(f"{file.path} was not read: it has no log and no sidecar that can be read.")
            continue
        trials = file.trials(file.summary)
        same_seed = [other for other in kept if other.summary["seed"] == file.summary["seed"]]
        # An earlier copy's last trial may be unfinished.
        if twin := next(
            (o for o in same_seed if not file.intact or o.trials[: len(trials[:-1])] == trials[:-1]), None
        ):
            notes.append(f"{file.path} was left out: it is a copy of {twin.source}.")
            continue
        if not file.intact:
            used = (
                f"only its {len(trials)} trial(s) that can be read are used" if trials else "it was not read"
            )
            notes.append(f"{file.path} has been cut off or changed, and has no log, so {used}.")
        elif not trials and file.summary.get("status") == "killed":
            notes.append(f"{file.path} was not used: it ends before its first trial.")
        if trials:
            kept.append(Recording(file.summary, trials, file.path, None))
    yield from kept


def _on_leftovers(listing: Listing, summaries: Summaries, found: list[Recording]) -> Iterator[str]:
    keys = {RecordingKey.named(file) for file in (*listing.logs, *listing.events)}
    keys |= {RecordingKey.of(recording.summary) for recording in found}
    for (folder, key), beside in summaries.items():
        if key not in keys:
            name = stem(next(iter(beside.values())))
            yield (
                f"{folder / name}_events.json has neither its events nor its log, so its trials are missing."
            )
    people = {key.subject for key in keys} | {key.subject for _, key in summaries}
    for folder in listing.folders:
        if (person := labels_in(folder.name).get("sub", "").lower()) and person not in people:
            people.add(person)
            yield f"{folder} holds no recording."
    for recording in found:
        summary, named = recording.summary, RecordingKey.named(recording.source)
        if "recorded_as" in summary:
            yield (
                f"sub-{summary['subject']} was recorded as sub-{summary['recorded_as']}; "
                "its files and folders have been renamed, so the new ID is used."
            )
        elif named != RecordingKey.of(summary):
            yield f"{recording.source} was recorded as {stem(summary)}, and is read as that."

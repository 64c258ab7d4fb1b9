"""A copy of a study's data set that is fit to share. It is built from what is known to be safe."""

import json
import random
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from ...protocols.errors import InputError
from ...protocols.language import rewrite
from ...protocols.log import Log, bids
from ...protocols.log.inventory import find_logs
from ...protocols.participant import Participant
from ...protocols.protocol import Protocol
from ...protocols.study.blinding import meanings_of
from ...protocols.study.exclusions import PLACE, Exclusions
from ...protocols.study.study import Study
from ...protocols.tsv import read_table, refuse_existing, replace_file, rows_as_text
from .progress import Progress
from .quality import exclusions_of
from .table_files import write_tables
from .tables import PERSON, StudyTables

README = """{name}

Recorded with sociolab. Each events file has one row for each phase of a task, and a sidecar that
describes its columns. participants.tsv and each sessions.tsv hold the study's factors and scores, and
phenotype/ the answers item by item. code/exclusions.json lists what the study's rules leave out, and
sociolab's analyses apply it.

Dates, paths, free text and the raw logs have been left out{ids}.
"""


def export_study(
    study: Study, people: Sequence[Progress], out: Path, keep_ids: bool, notes: list[str]
) -> int:
    """Gives the number of people in it."""
    refuse_existing(out)
    if out.resolve().is_relative_to(study.root.resolve()):
        raise InputError(f"{out} is inside the data set: choose another --out")
    notes += [f"{p.journal.id} was left out: {p.standing}." for p in people if p.declined or p.withdrawn]
    shared = [
        p for p in people if not (p.declined or p.withdrawn) and any(s.state != "to do" for s in p.stages)
    ]
    if not shared:
        raise InputError(f"{study.root} holds nobody's data yet")
    subjects = [person.journal.subject for person in shared]
    names = {subject: subject for subject in subjects} if keep_ids else _new_names(study, subjects, notes)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:  # so that half an export never looks whole
        root = Path(scratch) / "export"
        _describe(study, root, keep_ids)
        shared.sort(key=lambda person: names[person.journal.subject])  # the order would tell who is who
        for person in shared:
            _write_events(person, names[person.journal.subject], root, keep_ids, notes)
        _write_tables(study, shared, {f"sub-{old}": f"sub-{new}" for old, new in names.items()}, root, notes)
        shutil.move(root, out)
    return len(shared)


def _new_names(study: Study, subjects: Sequence[str], notes: list[str]) -> dict[str, str]:
    """At random, since an ID may be a recruitment ID or tell the order of coming. Each keeps theirs."""
    key = study.private / "export-ids.tsv"
    names = dict(read_table(key, ("study", "export")).to_numpy().tolist()) if key.exists() else {}
    new = [subject for subject in subjects if subject not in names]
    random.SystemRandom().shuffle(new)
    names |= {subject: f"x{number:04}" for number, subject in enumerate(new, start=len(names) + 1)}
    replace_file(
        key, rows_as_text(["study", "export"], ({"study": a, "export": b} for a, b in names.items()))
    )
    notes.append(f"The people have new IDs. The key is in {key}; do not share it.")
    return names


def _describe(study: Study, root: Path, keep_ids: bool) -> None:
    file = study.file
    credit = {key: value for key, value in (("Authors", file.authors), ("License", file.licence)) if value}
    description = {"Name": file.name, "BIDSVersion": bids.BIDS_VERSION, "DatasetType": "raw", **credit}
    replace_file(root / "dataset_description.json", json.dumps(description, indent=2, ensure_ascii=False))
    ids = "" if keep_ids else ". The IDs are new, and the seeds, which follow from the old ones, are 0"
    replace_file(root / "README", README.format(name=file.name, ids=ids))


def _write_events(person: Progress, name: str, root: Path, keep_ids: bool, notes: list[str]) -> None:
    study, subject, written = person.study, person.journal.subject, set()
    logs = list(find_logs(bids.log_folder(study.root, subject, None), notes))
    typed_in = {log.header["task"] for log in logs if any(phase.get("typing") for phase in log.of("phase"))}
    protocols = {step.protocol.task_label: step.protocol for _, step in person.steps}
    for log in (log for log in logs if log.trials and log.header["subject"] == subject):
        written.add(bids.events_path(study.root, log.header))
        scrubbed, task = _scrubbed(log, name, keep_ids), log.header["task"]
        if task in typed_in:
            scrubbed = _without_words(scrubbed, protocols.get(task))
            notes.append(f"People typed in {task}, so its results in words were left out; numbers stay.")
        if not bids.write_events(scrubbed, root):
            notes.append(f"{log.path} was left out: it has no zero, or another log has its name.")
    for events in sorted(set(study.root.glob(f"sub-{subject}/**/*_events.tsv")) - written):
        if "block" not in (table := read_table(events)) or table["block"].notna().any():
            notes.append(f"{events} was left out: it has no log with trials.")


def _scrubbed(log: Log, subject: str, keep_seed: bool) -> Log:
    header = {name: value for name, value in log.header.items() if name != "recorded_as"}
    header |= {"subject": subject, "protocol": rewrite(header["protocol"], _without_path)}
    header["seed"] = header["seed"] if keep_seed else 0
    events = [event for event in log.events if event["event"] != "note" or event.get("key")]
    return replace(log, header=header, events=events)


def _without_words(log: Log, protocol: Protocol | None) -> Log:
    """Nothing says where a lab's script has put typed words, so only those of the schedule stay."""
    fixed = {name for name, about in log.header["columns"].items() if "Levels" in about}
    for trial in protocol.schedule(Participant.named("1")) if protocol else ():
        fixed.update(*map(trial.row, trial.labels))

    def numbers(values: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: own if name in fixed or isinstance(own, int | float) else None
            for name, own in values.items()
        }

    events = [
        {**event, "values": numbers(event["values"])} if "values" in event else event for event in log.events
    ]
    return replace(log, header={**log.header, "memory": numbers(log.header["memory"])}, events=events)


def _without_path(text: str) -> str:
    path = PureWindowsPath(text)
    return path.name if path.is_absolute() or PurePosixPath(text).is_absolute() else text


def _write_tables(
    study: Study, people: Sequence[Progress], ids: Mapping[str, str], root: Path, notes: list[str]
) -> None:
    tables = StudyTables(study, people, public=True)
    for sheet in (tables.participants, tables.sessions, *tables.phenotypes.values()):
        sheet.rows = [{**row, PERSON: ids[str(row[PERSON])]} for row in sheet.rows]
    write_tables(tables, root)
    typed = set(study.file.exclude.people.values())
    excluded = [
        one.model_copy(
            update={
                PERSON: ids[one.participant_id],
                **({"reason": "by the lab"} if one.reason in typed else {}),
            }
        )
        for person in people
        for one in exclusions_of(person)
    ]
    rules = study.file.exclude.model_dump(exclude={"people", "withdrawn"})
    replace_file(root / PLACE, Exclusions(rules=rules, excluded=excluded).model_dump_json(indent=2))
    own = read_table(study.root / "participants.tsv").columns
    if left := [name for name in own if name != PERSON and name not in tables.participants.columns]:
        notes.append(f"Your own columns of participants.tsv were left out: {', '.join(left)}.")
    blind = [n for n, f in study.file.factors.items() if f.codes and not meanings_of(study, n)]
    notes += [f"{name} is still blind, so the export has its codes." for name in blind]

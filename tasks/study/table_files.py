"""Keeping a data set's tables and exclusions up to date, and whatever the lab has added to them."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...protocols.errors import InputError
from ...protocols.log.bids import start_dataset
from ...protocols.study.exclusions import PLACE, Exclusions, digests, logged_bytes, stored_exclusions
from ...protocols.study.study import Study
from ...protocols.trials import Cell, Row
from ...protocols.tsv import replace_file, rows_as_text
from .progress import Progress, everyone
from .quality import exclusions_of
from .tables import PERSON, StudyTables

Stored = dict[Cell, dict[Any, Any]]


def refresh_tables(study: Study) -> tuple[list[Progress], list[str]]:
    """Gives everyone, and notes for the user."""
    notes, ours, logged = list[str](), list[str](), logged_bytes(study.root)
    if not (people := everyone(study, notes)):
        return people, notes
    with suppress(OSError, InputError):
        ours = stored_exclusions(study.root).columns
    tables = StudyTables(study, people)
    before = write_tables(tables, study.root, ours)
    notes += [
        f"participants.tsv gave {row[PERSON]} the {name} {edited}, and now has {row.get(name)} as enrolled; "
        "`sociolab study correct` changes an enrolment."
        for row in tables.participants.rows
        for name in study.file.given
        if (edited := before.get(row[PERSON], {}).get(name)) not in (None, row.get(name))
    ]
    exclusions = Exclusions(
        rules=study.file.exclude.model_dump(exclude={"people", "withdrawn"}),
        excluded=[exclusion for person in people for exclusion in exclusions_of(person)],
        sources=digests(study.root, study.sources),
        logged={person.journal.id: logged.get(person.journal.id, 0) for person in people},
        columns=[*tables.participants.columns, *tables.sessions.columns],
    )
    replace_file(study.root / PLACE, exclusions.model_dump_json(indent=2))
    return people, notes


def write_tables(tables: StudyTables, root: Path, ours: Collection[str] = ()) -> Stored:
    """`ours` are the columns that the study wrote last time. Gives the people's rows if they have changed."""
    start_dataset(root)
    people: Stored = {}
    for place, key, sheet in tables.files():
        path, columns = root / place, [key, *sheet.columns]
        text, derived = rows_as_text(columns, sheet.rows), place.parts[0] == "phenotype"
        if not derived and path.exists() and path.read_bytes() != text.encode():
            before = _stored_rows(path, key)
            people = before if key == PERSON else people
            text = rows_as_text(*_with_labs_own(before, columns, sheet.rows, ours))
        replace_file(path, text)
        if key == PERSON:
            _describe_in(path.with_suffix(".json"), sheet.columns, None if derived else ours)
    if tables.sessions.rows and tables.sessions.columns:
        _describe_in(root / "sessions.json", tables.sessions.columns, ours)
    return people


def _stored_rows(path: Path, key: str) -> Stored:
    from ...protocols.tables import read_sheet

    table = read_sheet(path, text=list(read_sheet(path, header_has=key).columns), header_has=key)
    if key not in table or table[key].isna().any() or table[key].duplicated().any():
        raise InputError(f"{path}: each row needs a {key} of its own; mend that, or move the file away")
    return {row[key]: row for row in table.astype(object).where(table.notna(), None).to_dict("records")}


def _with_labs_own(
    before: Stored, columns: list[str], rows: Sequence[Row], ours: Collection[str]
) -> tuple[list[str], list[Row]]:
    own = [name for name in next(iter(before.values()), {}) if name not in {*columns, *ours}]
    merged = {
        row[columns[0]]: {**row, **{name: before.get(row[columns[0]], {}).get(name) for name in own}}
        for row in rows
    }
    return [*columns, *own], [*merged.values(), *(row for key, row in before.items() if key not in merged)]


def _describe_in(path: Path, columns: Mapping[str, Any], ours: Collection[str] | None) -> None:
    """With `ours` None, the whole sidecar is the study's."""
    kept = {}
    if ours is not None and path.exists():
        try:
            kept = {name: about for name, about in json.loads(path.read_bytes()).items() if name not in ours}
        except (ValueError, AttributeError):
            raise InputError(f"{path}: not a valid sidecar; mend it, or move it away") from None
    replace_file(path, json.dumps({**kept, **columns}, indent=2, ensure_ascii=False))

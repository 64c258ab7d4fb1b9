"""Find another lab's files, and stack them with what their names say."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from ..errors import InputError
from ..log.names import labels_in
from ..settings import one_of
from .checks import PEOPLE
from .column_file import ColumnFile
from .companions import without_companions
from .matlab import read_matlab
from .sheet import read_sheet

SUFFIXES = (".csv", ".tsv", ".xlsx")
MATLAB = ".mat"
BIDS_ENTITIES = {"sub": "participant_id", "ses": "session", "run": "run", "task": "task"}
NOT_TRIALS = ("participants", "true_parameters")
OTHER_FORMATS = (MATLAB, ".xls", ".ods", ".txt", ".gz", ".zip", ".icloud", ".part", ".crdownload")
BESIDE_BIDS = ("code", "derivatives", "sourcedata")


def read_files(source: Path, layout: ColumnFile, notes: list[str]) -> dict[str, pd.DataFrame]:
    """Each file's table, by its path."""
    pattern = layout.name_pattern()
    text = [*PEOPLE, *(name for person in PEOPLE for name in layout.columns.get(person, ()))]
    tables = {}
    unread = []
    for path in _find(source, layout, notes):
        try:
            if path.suffix.lower() == MATLAB:
                table = read_matlab(path, layout.axes, layout.needed_columns(), notes)
            else:
                table = read_sheet(path, text)
        except InputError as error:
            unread.append(error)
            continue
        if pattern and (match := pattern.search(path.absolute().as_posix())):
            fields = match.groupdict()
        elif pattern and pattern.groups:
            raise InputError(f"{path}: the name does not fit the column file's files = {layout.files!r}")
        else:
            fields = {}
        entities = {name: value for name, value in _entities(path).items() if name not in table}
        tables[str(path)] = table.assign(**entities | fields)
    if not tables:
        raise unread[0]
    notes[:] = dict.fromkeys([*notes, *(f"{error}. This file was left out." for error in unread)])
    return without_companions(tables, layout.needed_columns(), notes)


def stack(tables: Mapping[str, pd.DataFrame], layout: ColumnFile, notes: list[str]) -> pd.DataFrame:
    """One table, indexed by file and row."""
    filled = {file: table for file, table in tables.items() if len(table)}
    if not filled:
        raise InputError(f"{next(iter(tables))}: there are no trials under the header")
    notes += [f"{file} has no rows." for file in tables if file not in filled]
    for file, table in filled.items():
        require_named(file, table, layout)
    return pd.concat(filled)


def require_named(file: str, table: pd.DataFrame, layout: ColumnFile) -> None:
    for name in layout.needed_columns():
        if name not in table:
            raise InputError(
                f"{file}: the column file names {name!r}, which is not here; {nearest(name, table)}"
            )


def nearest(name: str, table: pd.DataFrame) -> str:
    return one_of(name, list(table.columns)).replace("use one of", "the columns are")


def _find(source: Path, layout: ColumnFile, notes: list[str]) -> list[Path]:
    if not source.is_dir():
        return [source]
    pattern = layout.name_pattern()
    if pattern is None and (source / "trials.tsv").is_file():
        return [source / "trials.tsv"]
    everything = _files_under(source)
    events = [path for path in everything if "sub" in labels_in(path.name) and "_events" in path.name.lower()]
    events = [path for path in events if path.suffix.lower() != ".json"]
    tables = [
        path for path in everything if path.suffix.lower() in SUFFIXES and path.stem.lower() not in NOT_TRIALS
    ]
    if pattern:
        found = [path for path in everything if pattern.search(path.absolute().as_posix())]
        _name(tables, found, f"do not fit {layout.files!r}", notes)
    elif found := [path for path in events if path.name.lower().endswith("_events.tsv")]:
        _name(events, _of_one_task(source, found), "are not named *_events.tsv", notes)
    else:
        found = [path for path in tables if path.parent == source]
        found = found or [
            path for path in everything if path.suffix.lower() == MATLAB and path.parent == source
        ]
        _name(
            tables,
            found,
            f"are in a folder further down (a column file with {_reaching(tables, found)} reads them)",
            notes,
        )
        others = [
            path
            for path in everything
            if path.suffix.lower() in OTHER_FORMATS and "readme" not in path.name.lower()
        ]
        _name(others, found, "are not CSV, TSV or xlsx", notes)
    if not found:
        wanted = f"file that fits {layout.files!r}" if pattern else "CSV, TSV, xlsx or MATLAB file"
        raise InputError(" ".join([f"{source} holds no {wanted}.", *notes]))
    return found


def _reaching(tables: list[Path], found: list[Path]) -> str:
    return f'files = "*{next((path.suffix for path in tables if path not in found), "")}"'


def _files_under(source: Path) -> list[Path]:
    """Without the twins of macOS and the lock files of Excel, nor what BIDS keeps apart from its data."""
    apart = BESIDE_BIDS if any(source.glob("sub-*/")) else ()
    tops = [path for path in source.iterdir() if path.name not in apart]
    paths = [*tops, *(path for top in tops if not top.name.startswith(".") for path in top.rglob("*"))]
    hidden = (path for path in paths if path.name.startswith((".", "~$")) and path.suffix != ".icloud")
    return sorted(path for path in set(paths).difference(hidden) if not path.is_dir())


def _name(candidates: list[Path], used: list[Path], reason: str, notes: list[str]) -> None:
    if left := sorted(set(candidates) - set(used)):
        names = ", ".join(path.name for path in left[:20]) + (" and others" if len(left) > 20 else "")
        notes.append(f"{len(left)} table(s) {reason} and were not read: {names}.")


def _of_one_task(source: Path, events: list[Path]) -> list[Path]:
    tasks = sorted({_entities(path).get("task", "") for path in events})
    if len(tasks) > 1:
        raise InputError(
            f"{source} holds the tasks {', '.join(tasks)}: name one in a column file (--columns), "
            f'as in files = "*_task-{tasks[-1]}_*events.tsv"'
        )
    return events


def _entities(path: Path) -> dict[str, str]:
    found = labels_in(path.name)
    if "sub" not in found:
        return {}
    found["sub"] = f"sub-{found['sub']}"
    return {name: found[key] for key, name in BIDS_ENTITIES.items() if key in found}

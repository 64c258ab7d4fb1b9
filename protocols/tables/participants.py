"""Finding a participants table, and matching its rows to the trials' IDs."""

from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from ..participant import plain_id
from .cells import Labels, label, names_of
from .misreads import MISSING_CODES
from .sheet import NUMBER, column_names, read_sheet

ID, EXCLUDE = "participant_id", "exclude"
_YES = ("1", "yes", "y", "true", "x", "ja", "wahr", "oui", "vrai", "sí", "si", "exclude", "excluded")
_NO = (
    "", "0", "no", "n", "false", "f", "none", "nil", "keep", "kept", "ok", "okay", "include", "included",
    "in", "incl", "use", "used", "good", "fine", "valid", "pass", "passed", "retained", "not excluded",
    "do not exclude", "nein", "falsch", "non", "faux", "nee", "onwaar", "nej", "falso", "não", "否", "いいえ",
)  # fmt: skip
_FILE_NAMES = ("participants.tsv", "participants.csv", "participants.xlsx")


def find_participants(data: Path) -> Path | None:
    """Beside the data, or at the root of the BIDS data set that they are in."""
    folder = data.absolute() if data.is_dir() else data.absolute().parent
    roots = [above for above in folder.parents if (above / "dataset_description.json").is_file()]
    paths = (place / name for place in (folder, *roots[:1]) for name in _FILE_NAMES)
    return next((path for path in paths if path.is_file()), None)


def listed(ids: Any) -> str:
    return names_of(pd.DataFrame({ID: list(ids)}))


def _key(name: str) -> str:
    return name.lower().removeprefix("sub-")


def read_participants(source: pd.DataFrame | Path, where: str, notes: list[str]) -> pd.DataFrame:
    """Indexed by ID, in the file's order."""
    if isinstance(source, pd.DataFrame):
        table = source.reset_index(drop=source.index.name != ID or ID in source)
        table = table.set_axis(column_names(list(table.columns), where), axis=1)
    else:
        table = read_sheet(source)
        if ID not in table:
            table = read_sheet(source, text=table.columns[:1].tolist())
    column = ID if ID in table else table.columns[0]
    if column != ID:
        notes.append(f"{where} has no column {ID}, so its first column, {column}, is taken for the IDs.")
    names = pd.Series(Labels.of(table[column]).text(), table.index)
    if names.isna().any():
        raise InputError(f"{where}, row {names.isna().idxmax()}: {column} is empty")
    keys = names.map(_key)
    if (repeated := keys.duplicated(keep=False)).any():
        rows = keys.index[keys == keys[repeated].iloc[0]]
        raise InputError(
            f"{where}: an ID is on more than one row: {listed(names[repeated])} (first on rows {rows[0]} and "
            f"{rows[1]}). Keep one row for each person; two people need two IDs"
        )
    return table.drop(columns=column).set_axis(pd.Index(names, name=ID))


def match_ids(
    table: pd.DataFrame, ids: "pd.Index[Any]", where: str, named: bool, warnings: list[str]
) -> pd.DataFrame:
    """The table's rows under the trials' IDs, still in the table's order."""
    keys = ids.map(_key)
    if keys.has_duplicates:
        twins = listed(ids[keys.duplicated(keep=False)])
        raise InputError(
            f"the trials of {twins} would share a row of {where}; spell each person's ID one way"
        )
    table = _with_zeros_restored(table, keys, where, warnings)
    theirs = table.index.map(_key)
    without_row, without_trials = ids[~keys.isin(theirs)], table.index[~theirs.isin(keys)]
    hint = ""
    if set(map(plain_id, without_row)) & set(map(plain_id, without_trials)):
        hint = " Some differ only in leading zeros, which count: 007 is not 7."
    # Two ways of numbering can overlap by chance, and would give people each other's scores.
    if len(without_row) == len(ids) or (len(without_row) > len(ids) / 2 and len(without_trials)):
        problem = (
            f"{where} has no row for {len(without_row):,} of the {len(ids):,} people with trials "
            f"({listed(without_row)}); it lists {listed(without_trials) or 'nobody'}.{hint}"
        )
        if named:
            raise InputError(problem)
        warnings.append(f"{problem} It seems to number people differently, so it was not used.")
        return pd.DataFrame(index=ids)
    if len(without_row):
        warnings.append(f"No row in {where}, so no trait or covariate: {listed(without_row)}.{hint}")
    if len(without_trials):
        warnings.append(f"In {where}, but with no trials: {listed(without_trials)}.")
    table = table[theirs.isin(keys)].dropna(axis=1, how="all")
    table = table.set_axis(ids[keys.get_indexer(table.index.map(_key))])
    return table.reindex(table.index.append(without_row))


def _with_zeros_restored(
    table: pd.DataFrame, keys: "pd.Index[Any]", where: str, warnings: list[str]
) -> pd.DataFrame:
    """A spreadsheet turns 007 into 7. Undo that only if it gives every person a row of their own."""
    full = {plain_id(key): key for key in keys}
    plain_numbers = all(name.isdecimal() and name == plain_id(name) for name in table.index)
    if not plain_numbers or len(full) < len(keys) or set(full) == set(keys) or set(full) - set(table.index):
        return table
    short, long = next((short, long) for short, long in full.items() if short != long)
    warnings.append(f"The IDs in {where} lack their leading zeros: {short} is taken for {long}, and so on.")
    return table.rename(index=full)


def labels_of(column: "pd.Series[Any]") -> "pd.Series[Any]":
    return pd.Series(Labels.of(column, label).text(), column.index, name=column.name)


def holds_scores(column: "pd.Series[Any]") -> bool:
    """Mostly numbers, so that one stray word is reported and does not hide a trait."""
    cells = labels_of(column).dropna()
    return cells.nunique() > 2 and sum(bool(NUMBER.fullmatch(cell)) for cell in cells) > len(cells) / 2


def scores_of(column: "pd.Series[Any]", where: str) -> "pd.Series[Any]":
    cells = labels_of(column)
    values = pd.to_numeric(cells, errors="coerce").astype(float)
    coded = values.isin(MISSING_CODES)
    coded &= values.abs() > 2 * values[~coded].abs().max()
    # Name a word before the decimal commas that it left as text.
    for wrong in (cells.notna() & ~cells.str.fullmatch(NUMBER), cells.notna() & values.isna(), coded):
        if wrong.any():
            raise InputError(
                f"{where}: the {column.name} of {wrong.idxmax()} is {cells[wrong].iloc[0]!r}; write a score "
                "as a number with a decimal point, and a missing one as n/a"
            )
    return values


def exclusion_reasons(column: "pd.Series[Any]", where: str = "the participants table") -> "pd.Series[Any]":
    """The reason for each person whom an `exclude` column excludes."""
    cells = labels_of(column).dropna().str.strip(" .!-–—_/✓✔")
    cells = cells[~cells.isin(_NO)]
    # Nobody excludes most of a sample for one reason; it is a word for keeping that we do not know.
    shared = cells[~cells.isin(_YES)].value_counts()
    if len(shared) and shared.iloc[0] > max(2, len(column) / 2):
        raise InputError(
            f"{where}: {EXCLUDE} is {shared.index[0]!r} for {shared.iloc[0]} "
            f"of {len(column)} people, which would "
            "exclude them. Leave the cell empty or write no to keep a person, and write yes to exclude one"
        )
    return column[cells.index].astype(str).where(~cells.isin(_YES), "marked to be excluded")

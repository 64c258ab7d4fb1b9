"""Tables and their sidecars: `n/a` for missing values, text that stays text, and no overwriting."""

import csv
import json
import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from .errors import InputError

if TYPE_CHECKING:
    import pandas as pd

MISSING = "n/a"
FORMULA_STARTS = ("=", "+", "-", "@")


def create(path: Path) -> TextIO:
    """Open a new text file, and its folder if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        return path.open("x", encoding="utf-8", newline="")
    except FileExistsError:
        raise _already_there(path) from None


def replace_file(path: Path, text: str | bytes) -> None:
    """Write a file whole: even after a kill, a reader finds the old one or the new, never a part."""
    content = text.encode(errors="replace") if isinstance(text, str) else text
    if path.exists() and path.read_bytes() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.draft")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def refuse_existing(*paths: Path) -> None:
    """Fail before any long work if its results would have nowhere to go."""
    for path in paths:
        if path.exists():
            raise _already_there(path)


def read_table(path: Path | StringIO, text: Collection[str] = ()) -> "pd.DataFrame":
    """A BIDS or fMRIPrep table, which has tabs, one header row and n/a. The index holds the row numbers."""
    import pandas as pd

    try:
        table = pd.read_csv(
            path,
            sep="\t",
            na_values=[MISSING, ""],
            keep_default_na=False,
            dtype=dict.fromkeys(text, "str"),
            index_col=False,
        )
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: not a BIDS table, with tabs, in UTF-8: {str(error).strip()}") from None
    return table.set_axis(table.index + 2)


def write_rows(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    with create(path) as file:
        file.write(rows_as_text(columns, rows))


def rows_as_text(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    text = StringIO(newline="")
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow(map(as_cell, columns))
    writer.writerows([as_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def write_table(path: Path, table: "pd.DataFrame") -> None:
    """Write a DataFrame without its index."""
    safe = table.rename(columns=as_cell)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map({value: as_cell(value) for value in safe[name].dropna().unique()})
    with create(path) as file:
        safe.to_csv(file, sep="\t", index=False, na_rep=MISSING, lineterminator="\n", float_format="%.10g")


def write_json(path: Path, content: object) -> None:
    with create(path) as file:
        json.dump(content, file, indent=2)


def as_cell(value: object) -> object:
    if isinstance(value, str):
        # A spreadsheet would run "=..." as a formula; the apostrophe keeps it text.
        return f"'{value}" if value.lstrip().startswith(FORMULA_STARTS) else value
    return MISSING if value is None else value


def _already_there(path: Path) -> InputError:
    return InputError(f"{path} exists already, and nothing is ever overwritten: choose another --out")

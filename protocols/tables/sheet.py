"""One table from a CSV, TSV or xlsx file, as people and spreadsheets really save them."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import pandas as pd

from ..errors import InputError

MAX_BYTES = 500_000_000
MAX_COLUMNS, MAX_WORKBOOK_CELLS = 10_000, 50_000_000
MISSING = ("", "n/a", "N/A", "na", "NA", "nan", "NaN", "NAN", "#N/A", "null", "NULL")
SEPARATORS = "\t;,|"
HEAD_ROWS = 40
IN_WORDS = {"participant id": "participant_id", "response time": "response_time"}
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_sheet(
    path: str | Path, text: Collection[str] = ("participant_id", "session"), header_has: str = ""
) -> pd.DataFrame:
    """Read a table whatever its separator, decimal mark, title rows and empty rows.

    Parameters
    ----------
    path
        A UTF-8 text file, or an xlsx workbook with one filled sheet.
    text
        Columns that stay text even if they look like numbers, so that 007 is not 7.
    header_has
        A column's name that marks the header, for a table whose cells may be full of separators.

    Returns
    -------
    DataFrame
        Column names are in lower case; a table of numbers with no header gets "1", "2" and so on.
        The index holds the row numbers that a spreadsheet shows. A column of numbers is numeric,
        any other is text, and an empty cell or n/a is NaN.
    """
    path = Path(path)
    try:
        _check_size(path, path.stat().st_size)
        read = _read_workbook if path.suffix.lower() == ".xlsx" else _read_text
        body, names, semicolons = read(path, text, header_has)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text; save it as CSV UTF-8 or as xlsx") from None
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(f"{path}: the rows do not form a table: {str(error).strip()}") from None
    beyond = body.iloc[:, len(names) :].dropna(how="all")
    if len(beyond):
        raise InputError(f"{path}, row {beyond.index[0]}: this row has more cells than the header")
    columns = {name: _tidy(body[at], name in text, semicolons) for at, name in enumerate(names) if name}
    return _without_empty_rows(pd.DataFrame(columns, copy=False))


def column_name(written: str) -> str:
    name = written.strip().lower()
    return IN_WORDS.get(name, name)


def column_names(header: Sequence[object], source: object) -> list[str]:
    names = [column_name(str(cell)) for cell in header]
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise InputError(f"{source}: {count} columns are called {name!r}; rename or remove one")
    return names


def as_text(cell: object) -> str:
    """A cell as it would be typed: 1.0 and True are 1."""
    if isinstance(cell, bool) or (isinstance(cell, float) and cell.is_integer()):
        return str(int(cell))
    return str(cell).strip()


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path}: a table may hold {MAX_BYTES // 10**6} MB at most; split it or drop columns"
        )


def _check_width(path: Path, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{path}: a table may have {MAX_COLUMNS:,} columns at most, and this has {columns:,}"
        )


def _filled_sheets(path: Path) -> dict[str, pd.DataFrame]:
    """Read row by row, since one stray cell in a far corner makes a sheet of billions of empty ones."""
    from openpyxl import load_workbook
    from openpyxl.cell.cell import ERROR_CODES

    sheets, empty = {}, {None, *ERROR_CODES}
    with closing(load_workbook(path, read_only=True, data_only=True, keep_links=False)) as workbook:
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()  # the file's own word on its size may be wrong
            rows, width = list[list[str]](), 0
            for row in sheet.iter_rows(values_only=True):
                rows.append(_trimmed(["" if cell in empty else as_text(cell) for cell in row]))
                width = max(width, len(rows[-1]))
                if width > MAX_COLUMNS or len(rows) * width > MAX_WORKBOOK_CELLS:
                    raise InputError(
                        f"{path}: the sheet {sheet.title} reaches row {len(rows):,} and column {width:,}; "
                        "delete the stray cells outside the table, or save it as CSV"
                    )
            if width:
                sheets[sheet.title] = pd.DataFrame(
                    [row + [""] * (width - len(row)) for row in _trimmed(rows)], dtype=object
                )
    return sheets


def _trimmed(items: list[Any]) -> list[Any]:
    while items and not items[-1]:
        items.pop()
    return items


def _read_text(path: Path, text: Collection[str], known: str) -> tuple[pd.DataFrame, list[str], bool]:
    with path.open(encoding="utf-8-sig") as file:
        lines = list(islice(file, HEAD_ROWS))
        heads = {mark: list(csv.reader(lines, delimiter=mark, skipinitialspace=True)) for mark in SEPARATORS}
        separator = max(
            heads, key=lambda mark: (_row_with(known, heads[mark]) is not None, _header_width(heads[mark]))
        )
        _check_width(path, max(map(len, heads[separator]), default=0))
        skip, names = _find_header(heads[separator], path, known)

        def read(as_typed: Collection[int]) -> pd.DataFrame:
            file.seek(0)
            body = pd.read_csv(
                file,
                sep=separator,
                skiprows=skip,
                names=range(max(map(len, heads[separator]))),
                dtype=dict.fromkeys(as_typed, object),
                na_values=MISSING,
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
            )
            return body.set_axis(pd.RangeIndex(skip + 1, skip + 1 + len(body)))

        body = read([at for at, name in enumerate(names) if name in text])
        floats = [at for at, kind in enumerate(body.dtypes) if kind.kind == "f"]
        words = map(str, body.head(HEAD_ROWS).to_numpy().ravel())
        if separator != "," and floats and any("," in cell and NUMBER.fullmatch(cell) for cell in words):
            _refuse_thousands_points(path, read(floats)[floats].astype("str"))
    return body, names, separator == ";"


def _refuse_thousands_points(path: Path, typed: pd.DataFrame) -> None:
    """Where decimals have commas, 1.250 is more likely 1250, unless another cell of its column settles it."""
    for _, cells in typed.items():
        pointed = cells[cells.str.contains(".", regex=False, na=False)].str.strip()
        if len(pointed) and pointed.str.replace(".", ",").str.fullmatch(MAYBE_THOUSANDS).all():
            raise InputError(
                f"{path}, row {pointed.index[0]}: other columns have decimal commas, so the point in "
                f"{pointed.iloc[0]} may mark decimals or thousands; save the table with no thousands marks"
            )


def _read_workbook(path: Path, text: Collection[str], known: str) -> tuple[pd.DataFrame, list[str], bool]:
    try:
        with ZipFile(path) as archive:
            _check_size(path, sum(part.file_size for part in archive.infolist()))
        filled = _filled_sheets(path)
    except (BadZipFile, KeyError, ParseError):
        raise InputError(f"{path}: this is not an xlsx workbook; save it again as xlsx or CSV") from None
    if len(filled) > 1:
        raise InputError(f"{path}: it has several sheets ({', '.join(filled)}); save the one to read alone")
    cells = next(iter(filled.values()), pd.DataFrame())
    skip, names = _find_header(cells.head(HEAD_ROWS).to_numpy().tolist(), path, known)
    return cells.set_axis(cells.index + 1).iloc[skip:], names, False


def _filled(row: list[str]) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def _first_full_row(rows: list[list[str]]) -> int | None:
    """Titles and notes above a table are much narrower than it is."""
    widths = [len(_filled(row)) for row in rows]
    return next((at for at, width in enumerate(widths) if width > 2 * max(widths) / 3), None)


def _header_width(rows: list[list[str]]) -> tuple[int, int]:
    """Ranks separators: by the names that one finds, so that a decimal comma does not count."""
    at = _first_full_row(rows)
    cells = [] if at is None else _filled(rows[at])
    names = sum(not NUMBER.fullmatch(cell) for cell in cells)
    if not re.search(r"[^\W\deE]", "".join(cells)):
        return 0, names == 0
    return names, cells[-1][-1] not in SEPARATORS


def _row_with(name: str, rows: list[list[str]]) -> int | None:
    return next((at for at, row in enumerate(rows) if name and name in map(column_name, row)), None)


def _find_header(rows: list[list[str]], path: Path, known: str) -> tuple[int, list[str]]:
    """How many rows come before the data, and the columns' names."""
    if (at := _row_with(known, rows)) is not None:
        return at + 1, column_names(rows[at], path)
    at = _first_full_row(rows)
    if at is None:
        raise InputError(f"{path}: there is no table in the first {HEAD_ROWS} rows")
    if all(NUMBER.fullmatch(cell) for cell in _filled(rows[at])):
        return at, [str(number + 1) for number in range(len(rows[at]))]
    if len(_filled(rows[at])) == 1:  # in a single column, a title is as wide as the header
        numeric = (row for row, cells in enumerate(rows) if NUMBER.fullmatch("".join(cells).strip()))
        at = max(row for row in range(next(numeric, at + 1)) if _filled(rows[row]))
    return at + 1, column_names(rows[at], path)


def _tidy(column: "pd.Series[Any]", is_text: bool, semicolons: bool) -> "pd.Series[Any]":
    if pd.api.types.is_numeric_dtype(column):
        return column
    codes, distinct = pd.factorize(column.to_numpy(object))
    cells = [None if (cell := as_text(value)) in MISSING else cell for value in distinct]
    filled = [cell for cell in cells if cell]
    if is_text or not _are_numbers(filled, semicolons):
        return pd.Series(pd.array(cells, dtype="str").take(codes, allow_fill=True), column.index)
    numbers = pd.to_numeric(pd.Series([cell and cell.replace(",", ".") for cell in cells], dtype=object))
    return pd.Series(pd.api.extensions.take(numbers.to_numpy(), codes, allow_fill=True), column.index)


def _are_numbers(cells: list[str], semicolons: bool) -> bool:
    """1,250 is left as text unless the separator or another cell shows that the comma is a decimal mark."""
    if not all(map(NUMBER.fullmatch, cells)):
        return False
    commas = [cell for cell in cells if "," in cell]
    if commas and any("." in cell for cell in cells):
        return False
    return semicolons or not commas or not all(map(MAYBE_THOUSANDS.fullmatch, commas))


def _without_empty_rows(table: pd.DataFrame) -> pd.DataFrame:
    if any(dtype.kind == "i" for dtype in table.dtypes):  # whole numbers have no gaps
        return table
    return table.dropna(how="all")

"""A lab's item file: one row for each question."""

import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..questions import typed_value
from ..settings import one_of

WORDED = ("text", "options", "anchors", "explanation")
COLUMNS = ("item", *WORDED, "type", "scales", "reversed", "correct", "optional", "min", "max", "step", "note")
SPELLINGS = {"scale": "scales", "subscale": "scales", "subscales": "scales", "reverse": "reversed"}
MAX_ITEMS, MAX_BYTES = 1000, 5_000_000
_YES, _NO = ("1", "yes", "y", "true", "x", "r"), ("0", "no", "n", "false", "-")


def read_items(
    path: Path, step: str, language: str, main: str
) -> tuple[dict[str, dict[str, Any]], list[int]]:
    """Each question's values by its place in the file, and the rows that lack a text in this language.

    Parameters
    ----------
    main
        The language of the columns that name none, such as `text` beside `text_de`.
    """
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if status.st_size > MAX_BYTES:
        raise InputError(f"{path}: an item file may hold {MAX_BYTES // 10**6} MB at most")
    questions, untranslated = {}, []
    for row, cells in _rows(path, status.st_mtime_ns, status.st_size).items():
        place = f"{path}, row {row}"
        worded = {}
        for name in WORDED:
            usual = cells.get(name) or cells.get(f"{name}_{main}")
            worded[name] = cells.get(f"{name}_{language}") or usual
            if language != main and f"{name}_{language}" not in cells and re.search(r"[^\W\d]", usual or ""):
                untranslated.append(row)
        questions[place] = _question(
            {**cells, **{k: text for k, text in worded.items() if text}}, step, place
        )
    return questions, list(dict.fromkeys(untranslated))


@lru_cache(maxsize=64)
def _rows(path: Path, *_version: int) -> dict[int, dict[str, str]]:
    """The filled cells of each row."""
    from ..tables.sheet import as_text, read_sheet

    table = read_sheet(path, text=(*COLUMNS, *SPELLINGS), header_has="item")
    names = [re.sub(r"[ -]", "_", SPELLINGS.get(name, name)) for name in table.columns]
    for name in names:
        if name not in COLUMNS and not re.fullmatch(rf"({'|'.join(WORDED)})_[a-z]{{2,3}}", name):
            raise InputError(f"{path}: unknown column {name!r}; {one_of(name, COLUMNS)}")
        if names.count(name) > 1:
            raise InputError(f"{path}: two columns mean {name!r}; remove one")
    if "item" not in names or not 0 < len(table) <= MAX_ITEMS:
        raise InputError(f"{path}: an item file has a column called item, and 1 to {MAX_ITEMS:,} rows")
    filled = table.astype(object).where(table.notna(), None)
    return {
        row: {name: as_text(cell) for name, cell in zip(names, cells, strict=True) if cell is not None}
        for row, *cells in filled.itertuples()
    }


def _question(cells: Mapping[str, str], step: str, place: str) -> dict[str, Any]:
    if "item" not in cells:
        raise InputError(f"{place}: item is empty; give it a number or a name")
    item = typed_value(cells["item"])
    values: dict[str, Any] = {"name": f"{step}_{item}" if isinstance(item, int) else str(item).lower()}
    for name, cell in cells.items():
        if name in ("text", "explanation"):
            values[name] = cell
        elif name in ("options", "anchors"):
            values[name] = [part.strip() for part in re.split("[|｜]", cell)]
        elif name == "type":
            values[name] = cell.lower()
        elif name == "scales":
            parts = (part.strip().lower() for part in re.split(r"[|,;｜，；、]", cell))
            values[name] = [re.sub(r"[ -]+", "_", part) for part in parts if part]
        elif name in ("min", "max", "step"):
            values[name] = typed_value(cell)
        elif name == "correct":
            values[name] = (
                [typed_value(part) for part in cell.split("|")] if "|" in cell else typed_value(cell)
            )
        elif name in ("reversed", "optional"):
            if cell.lower() not in _YES + _NO:
                raise InputError(f"{place}: {name}: write yes or no, got {cell!r}")
            values[name] = cell.lower() in _YES
    return values

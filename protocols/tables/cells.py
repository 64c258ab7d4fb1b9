"""Columns as codes and distinct values, so that text is handled once a value and not once a row."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import InputError
from .sheet import MISSING, NUMBER, as_text

Mask = NDArray[np.bool_]
Codes = NDArray[np.intp]


@dataclass(frozen=True)
class Labels:
    """A column of text. Names are in natural order (p2 before p10); an empty cell has the code -1."""

    codes: Codes
    names: list[str]

    @classmethod
    def of(cls, column: "pd.Series[Any]", spell: Callable[[str], str] = str) -> "Labels":
        codes, distinct = pd.factorize(np.asarray(column))
        spelt = ["" if (text := as_text(cell)) in MISSING else spell(text) for cell in distinct.tolist()]
        names = sorted(set(spelt) - {""}, key=_natural)
        places = {name: at for at, name in enumerate(names)}
        return cls(np.array([*(places.get(name, -1) for name in spelt), -1])[codes], names)

    def among(self, wanted: Sequence[str]) -> Mask:
        known = set(wanted)
        found: Mask = np.array([name in known for name in (*self.names, "")])[self.codes]
        return found

    def take(self, rows: Codes | Mask) -> "Labels":
        return Labels(self.codes[rows], self.names)

    def text(self) -> Any:
        return pd.array(self.names, dtype="str").take(self.codes, allow_fill=True)

    def __getitem__(self, row: int) -> str:
        return (*self.names, "")[int(self.codes[row])]


def label(cell: object) -> str:
    """The one spelling under which cells are compared: ' Self' is 'self', and '1.0' is '1'."""
    text = normalize("NFKC", as_text(cell)).lower().replace("\N{MINUS SIGN}", "-")
    return re.sub(r"^([-+]?\d+)[.,]0{1,2}$", r"\1", text)


RECODE = "write n/a for a miss, or say what it means in a column file (--columns)"
Objection = tuple[Mask, Callable[[int], str]]


def numbers(table: pd.DataFrame, name: str) -> NDArray[np.float64]:
    """A column as floats. Only an empty cell, or Python's word for one, becomes NaN."""
    values, objections = parse_numbers(table, name)
    for wrong, explain in objections:
        refuse(table, wrong, explain)
    return values


def parse_numbers(table: pd.DataFrame, name: str) -> tuple[NDArray[np.float64], list[Objection]]:
    objections: list[Objection] = []
    if pd.api.types.is_numeric_dtype(table[name]):
        values = table[name].to_numpy(float, na_value=np.nan)
    else:
        cells = Labels.of(table[name], lambda text: "" if label(text) == "none" else label(text))
        spelt = [{"true": "1", "false": "0"}.get(text, text) for text in cells.names]
        words = [text for text in spelt if not NUMBER.fullmatch(text)]
        commas = [text for text in spelt if "," in text]
        objections += [
            (cells.among(words), lambda row: f"{name} must be a number, not {cells[row][:80]!r}; {RECODE}"),
            (
                cells.among(commas),
                lambda row: (
                    f"{name}: the comma in {cells[row]!r} may mark decimals or thousands; "
                    "save the column with decimal points and no thousands marks"
                ),
            ),
        ]
        unread = {*words, *commas}
        values = np.array([*(np.nan if text in unread else float(text) for text in spelt), np.nan])[
            cells.codes
        ]
    objections.append((np.isinf(values), lambda row: f"{name} must be a finite number, not {values[row]}"))
    return values, objections


def span_of(values: NDArray[Any]) -> tuple[float, float]:
    """What counts as 0 and as 1 in a column of any units: its range, unless it lies between those already."""
    known = values[~np.isnan(values)]
    if not len(known) or (known.min() >= 0 and known.max() <= 1):
        return 0.0, 1.0
    low, high = float(known.min()), float(known.max())
    return (low, high) if low < high else (min(low, 0), max(high, 0))


def place(table: pd.DataFrame, row: int) -> str:
    """Every table in this package is indexed by file and row number."""
    file, number = table.index[row]
    return f"{file}, row {number}"


def complaint(table: pd.DataFrame, wrong: Mask, explain: Callable[[int], str]) -> str | None:
    """Name the first wrong row, if there is one."""
    if not (count := int(wrong.sum())):
        return None
    row = int(wrong.argmax())
    more = f" ({count:,} rows are like this)" if count > 1 else ""
    return f"{place(table, row)}: {explain(row)}{more}"


def refuse(table: pd.DataFrame, wrong: Mask, explain: Callable[[int], str]) -> None:
    if message := complaint(table, wrong, explain):
        raise InputError(message)


def changes(*keys: NDArray[Any]) -> Mask:
    """True on each row that differs from the one before in any key, and on the first."""
    changed: Mask = np.arange(len(keys[0])) == 0
    for key in keys:
        changed[1:] |= key[1:] != key[:-1]
    return changed


def _natural(name: str) -> tuple[list[str], str]:
    return [part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", name.lower())], name


def names_of(labels: pd.DataFrame, most: int = 8) -> str:
    """Units in a sentence: "sub-01 (session 2), sub-04 (session 1)"."""
    names = []
    for person, *rest in labels.drop_duplicates().itertuples(index=False):
        detail = ", ".join(f"{key} {value}" for key, value in zip(labels.columns[1:], rest, strict=True))
        names.append(f"{person} ({detail})" if detail else str(person))
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")

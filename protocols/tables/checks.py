"""Check a table against a paradigm's columns, type it, and put it in trial order."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import InputError
from ..protocol import Protocol
from ..trials import Column
from .cells import (
    RECODE,
    Codes,
    Labels,
    Mask,
    Objection,
    changes,
    complaint,
    label,
    numbers,
    parse_numbers,
    place,
    refuse,
)
from .offers import offered_columns

PEOPLE = ("participant_id", "session")
COUNTERS = ("block", "trial")
RESPONSE_TIME = Column("response_time", "Seconds", "number", required=False, present="sometimes")
LONGEST_TYPICAL_RESPONSE = 100  # seconds; nobody is as fast as this in milliseconds, or as slow in seconds
MISS_WORDS = (
    "none", "miss", "missed", "missing", "timeout", "time out", "timed out", "too slow", "too_slow", "late",
    "no response", "no_response", "noresponse", "noresp", "nr", "n.a.", "nil", "[]", "-", "--", "–", "—",
    ".", "?", "-9", "-99", "-999", "999", "9999", "#value!", "#ref!",
)  # fmt: skip
USUAL_SHARE = 0.95

Cells = Labels | NDArray[np.float64]


def check_table(
    table: pd.DataFrame, protocol: Protocol, options: int | None, listed: Collection[str], strict: bool
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The typed table in trial order, and what is wrong with each column whose odd cells were blanked.

    A column file may say how many `options` a block has, and which labels are `listed` as real choices.
    An odd answer is always refused; with `strict`, so is an odd cell in any required column.
    """
    people = {name: _identifier(table, name) for name in PEOPLE if _is_used(table, name)}
    counters = {name: _counter(table, name) for name in COUNTERS}
    keys = [*(labels.codes for labels in people.values()), *counters.values()]
    order = np.lexsort(keys[::-1])
    if not np.array_equal(order, np.arange(len(order))):
        table, keys = table.take(order), [key[order] for key in keys]
    typed: dict[str, Any] = {name: labels.take(order).text() for name, labels in people.items()}
    typed |= {name: counter[order] for name, counter in counters.items()}
    _refuse_duplicates(table, typed, changes(*keys))

    starts = changes(*keys[:-1])
    given = {column.name: column for column in (*protocol.columns, RESPONSE_TIME) if column.name in table}
    answer, faults = protocol.answer_column, dict[str, str]()

    def without(column: Column, cells: Cells, wrong: Mask, explain: Callable[[int], str]) -> Cells:
        if not (message := complaint(table, wrong, explain)):
            return cells
        if column.name == answer or (strict and column.required):
            raise InputError(message)
        faults.setdefault(column.name, message)
        return _blanked(cells, wrong)

    values: dict[str, Cells] = {}
    for name, column in given.items():
        values[name], objections = _values(table, column)
        for objection in objections:
            values[name] = without(column, values[name], *objection)
    answers = values[answer]
    missed = _empty(answers)
    if isinstance(answers, Labels) and not given[answer].levels:
        offered = protocol.options_by_block
        known = [*listed, *map(label, set().union(*offered))]
        sides = offered_columns(table, protocol)
        shown = {name for side in sides for name in Labels.of(table[side], label).names}
        count = len(shown) or options or max(map(len, offered))
        _check_choices(table, answer, answers, np.cumsum(starts), count, [*known, *shown])
    for name, column in given.items():
        cells = values[name]
        if column.present == "answered" or column is RESPONSE_TIME:
            cells = _blanked(cells, missed)
        for objection in _objections(column, cells, missed, starts):
            cells = without(column, cells, *objection)
        if column is RESPONSE_TIME and not isinstance(cells, Labels):
            cells = without(column, cells, *_in_milliseconds(cells, keys[0]))
        typed[name] = cells.text() if isinstance(cells, Labels) else cells
    arrays = {name: _as_array(cells) for name, cells in values.items()}
    for wrong, explain in protocol.impossible_rows(arrays):
        refuse(table, wrong, explain)
    further = {name: table[name].array for name in table.columns if name not in (*typed, *PEOPLE)}
    return pd.DataFrame(typed | further), faults


def _is_used(table: pd.DataFrame, name: str) -> bool:
    return name == "participant_id" or (name in table and table[name].first_valid_index() is not None)


def _identifier(table: pd.DataFrame, name: str) -> Labels:
    labels = Labels.of(table[name])
    refuse(table, labels.codes < 0, lambda _: f"{name} is empty")
    spellings: dict[str, str] = {}
    for text in labels.names:
        if (other := spellings.setdefault(text.lower(), text)) != text:
            where = place(table, int(labels.among([text]).argmax()))
            raise InputError(f"{where}: {name} {text!r} and {other!r} differ only in case; spell them alike")
    return labels


def _counter(table: pd.DataFrame, name: str) -> NDArray[np.int64]:
    values = numbers(table, name)
    refuse(
        table, np.isnan(values), lambda _: f"{name} is empty; a column file can drop rows that are no trials"
    )
    wrong = (values < 0) | (values > 2**53) | (values != np.floor(values))
    refuse(table, wrong, lambda row: f"{name} must be a whole number from 0 up, not {values[row]:g}")
    return values.astype(np.int64)


def _refuse_duplicates(table: pd.DataFrame, keys: dict[str, Any], new: Mask) -> None:
    if new.all():
        return
    row = int(new.argmin())
    trial = ", ".join(f"{name.removesuffix('_id')} {key[row]}" for name, key in keys.items())
    people = list(dict.fromkeys(keys["participant_id"][~new]))
    listed = ", ".join(people[:10]) + (f" and {len(people) - 10:,} more" if len(people) > 10 else "")
    raise InputError(
        f"{place(table, row)}: duplicate trial: {trial} is also in {place(table, row - 1)}. "
        f"{np.sum(~new):,} trial(s) repeat, of participant(s) {listed}. Remove the copies; or, if two people "
        "share an ID or the numbers restart, tell them apart in a column file (--columns) with "
        "shared_ids or a list of columns"
    )


def _values(table: pd.DataFrame, column: Column) -> tuple[Cells, list[Objection]]:
    if column.kind == "number":
        return parse_numbers(table, column.name)
    return Labels.of(table[column.name], label), []


def _as_array(cells: Cells) -> NDArray[Any]:
    return np.array([*cells.names, ""], object)[cells.codes] if isinstance(cells, Labels) else cells


def _empty(cells: Cells) -> Mask:
    empty: Mask = cells.codes < 0 if isinstance(cells, Labels) else np.isnan(cells)
    return empty


def _blanked(cells: Cells, rows: Mask) -> Cells:
    if isinstance(cells, Labels):
        return Labels(np.where(rows, -1, cells.codes), cells.names)
    return np.where(rows, np.nan, cells)


def _objections(column: Column, cells: Cells, missed: Mask, starts: Mask) -> Iterator[Objection]:
    name, empty = column.name, _empty(cells)

    def shown(row: int) -> str:
        return repr(cells[row]) if isinstance(cells, Labels) else f"{cells[row]:g}"

    if column.levels:
        levels = [label(level) for level in column.levels]
        known = cells.among(levels) if isinstance(cells, Labels) else np.isin(cells, np.array(levels, float))
        allowed = f"use {', '.join(levels)}, or say what it means in a column file (--columns)"
        yield ~known & ~empty, lambda row: f"{name} cannot be {shown(row)}; {allowed}"
    if column.limits and not isinstance(cells, Labels):
        low, high = column.limits
        outside = (cells < low) | (cells > high)
        yield outside, lambda row: f"{name} must be from {low:g} to {high:g}, not {shown(row)}"
    if column.present == "always":
        drop = f'drop such rows in a column file (--columns): drop.{name} = "", with your name for the column'
        yield empty, lambda _: f"{name} is empty; fill it in, or {drop}"
    elif column.present == "answered":
        yield empty & ~missed, lambda _: f"{name} is empty, though the trial has an answer; {RECODE}"
    if column.per_block:
        differs = changes(cells.codes if isinstance(cells, Labels) else cells) & ~starts
        advice = (
            f'if each has its own options, put block = ["{name}", "block"] under [columns] in a column file'
        )
        yield differs, lambda row: f"{name} changes to {shown(row)} within a block; {advice}"
    if column is RESPONSE_TIME and not isinstance(cells, Labels):
        yield cells < 0, lambda row: f"response_time cannot be negative ({shown(row)})"


def _check_choices(
    table: pd.DataFrame, name: str, choices: Labels, blocks: Codes, options: int, known: list[str]
) -> None:
    """Any label may stand for an option, so a wrong one shows only by the company that it keeps."""
    answered = choices.codes >= 0
    suspect = answered & ~choices.among(known)
    refuse(
        table,
        suspect & choices.among(MISS_WORDS),
        lambda row: f"{name} {choices[row]!r} is no option; {RECODE}",
    )
    if len(choices.names) <= options:
        return
    counts = np.bincount(choices.codes[answered], minlength=len(choices.names))
    ranked = np.argsort(-counts, kind="stable")
    usual = [choices.names[code] for code in sorted(ranked[:options])]
    if counts[ranked[:options]].sum() >= USUAL_SHARE * counts.sum():
        refuse(
            table,
            suspect & ~choices.among(usual),
            lambda row: f"{name} {choices[row]!r} is none of the options ({', '.join(usual)}); {RECODE}",
        )
    pairs = np.unique(blocks[answered] * len(counts) + choices.codes[answered])
    crowded = np.flatnonzero(np.bincount(pairs // len(counts)) > options)
    if len(crowded):
        inside = answered & (blocks == crowded[0])
        codes, times = np.unique(choices.codes[inside], return_counts=True)
        rarest = codes[np.lexsort((counts[codes], times))[0]]
        found = ", ".join(choices.names[code] for code in codes[:12])
        refuse(
            table,
            inside & (choices.codes == rarest),
            lambda row: (
                f"{name} {choices[row]!r} makes {len(codes)} options in one block ({found}), and the "
                f"task has {options}; correct it, or set `options` or `missing` in a column file (--columns)"
            ),
        )


def _in_milliseconds(seconds: NDArray[np.float64], people: Codes) -> Objection:
    """Person by person, since one site's files may differ from another's."""
    slow, given = (
        np.bincount(people, marked) for marked in (seconds > LONGEST_TYPICAL_RESPONSE, seconds >= 0)
    )
    wrong = ((slow > given / 2)[people] & (seconds >= 0)) | np.isin(seconds, (999, 9999))
    return (
        wrong,
        lambda row: (
            "response_time must be in seconds, "
            f"and {seconds[row]:g} looks like milliseconds or a code for a miss; "
            "put response_time = 0.001 under [scale], "
            "or the code under `missing`, in a column file (--columns)"
        ),
    )

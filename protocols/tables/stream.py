"""Cells that hold several facts, and streams of events in which a trial takes several rows."""

import json

import numpy as np
import pandas as pd

from ..errors import InputError
from .cells import Codes, Labels, Mask, changes, label, numbers, refuse
from .checks import PEOPLE
from .column_file import CLOCK, ColumnFile
from .patterns import cell_pattern


def split_cells(table: pd.DataFrame, layout: ColumnFile) -> pd.DataFrame:
    """Each field of the first pattern that fits a cell becomes a column."""
    for source, patterns in layout.split.items():
        table = table.assign(**_fields(table, source, patterns))
    return table


def _fields(table: pd.DataFrame, source: str, patterns: list[str]) -> dict[str, "pd.Series[str]"]:
    cells, compiled = Labels.of(table[source]), list(map(cell_pattern, patterns))
    matches = [next(filter(None, (own.match(text) for own in compiled)), None) for text in cells.names]
    refuse(
        table,
        cells.among([text for text, match in zip(cells.names, matches, strict=True) if not match]),
        lambda row: (
            f"{source} is {cells[row][:80]!r}, which fits no pattern of split.{source}; add one for it, "
            'or end the list with "*" to pass over such cells'
        ),
    )
    found = [match.groupdict() for match in matches if match]
    return {
        name: pd.Series(
            pd.array([own.get(name) for own in found], dtype="str").take(cells.codes, allow_fill=True),
            table.index,
        )
        for name in dict.fromkeys(name for own in compiled for name in own.groupindex)
    }


def gather_trials(table: pd.DataFrame, layout: ColumnFile, notes: list[str]) -> pd.DataFrame:
    """One row for each event that begins a trial, with what the rows up to the next one say."""
    people = [name for person in PEOPLE for name in layout.columns.get(person, [person]) if name in table]
    files = pd.factorize(table.index.get_level_values(0))[0]
    # An ID that is written only where it changes still holds for the rows below.
    table = table.assign(**{name: table[name].groupby(files).ffill() for name in people})
    recordings = changes(files, *(Labels.of(table[name]).codes for name in people)).cumsum()
    table = table.assign(**{name: table[name].groupby(recordings).ffill() for name in layout.carry})
    starts = _starts(table, layout)
    begun = pd.Series(starts).groupby(recordings).cummax().to_numpy(bool)
    if early := int(np.sum(~begun)):
        notes.append(f"{early:,} row(s) come before a first trial, and belong to none.")
    emptied = table.index.unique(0).difference(table.index[begun].unique(0))
    notes += [f"No row of {file} begins a trial, so it was left out." for file in emptied]
    table, starts = table[begun], starts[begun]
    trials = starts.cumsum() - 1
    gathered: pd.DataFrame = table[starts].copy()
    places = {}
    for name in table.columns.difference([*layout.carry, *layout.split, *layout.new_trial_when, *people]):
        if name not in (CLOCK, "duration"):
            places[name] = rows = _telling_rows(table, name, trials, layout)
            gathered[name] = table[name].array.take(rows, allow_fill=True)
    for name, ends in layout.elapsed.items():
        seconds = np.append(numbers(table, layout.clock), np.nan)
        first, last = (seconds[places.get(end, np.flatnonzero(starts))] for end in ends)
        gathered[name] = (last - first).round(9)
    return gathered


def _starts(table: pd.DataFrame, layout: ColumnFile) -> Mask:
    starts = np.zeros(len(table), bool)
    for name, patterns in layout.new_trial_when.items():
        cells, compiled = Labels.of(table[name], label), list(map(cell_pattern, patterns))
        starts |= cells.among([text for text in cells.names if any(own.match(text) for own in compiled)])
        if not starts.any():
            raise InputError(
                f"{table.index[0][0]}: no row fits new_trial_when.{name} = {json.dumps(patterns)}; "
                f"{name} holds {', '.join(repr(text[:40]) for text in cells.names[:8])}. * is any text"
            )
    return starts


def _telling_rows(table: pd.DataFrame, name: str, trials: Codes, layout: ColumnFile) -> Codes:
    """For each trial, the row that gives this column's value, or -1."""
    cells = Labels.of(table[name], label)
    filled = np.flatnonzero(cells.codes >= 0)
    order = filled[::-1] if layout.repeated_events == "last" else filled
    owners, firsts = np.unique(trials[order], return_index=True)
    rows = np.full(trials[-1] + 1, -1)
    rows[owners] = order[firsts]
    # A column that every event fills, such as a sample number, describes the event and not the trial.
    of_trial = name != layout.clock and (len(filled) < len(table) or name in layout.named_columns())
    if of_trial and not layout.repeated_events:
        refuse(
            table,
            (cells.codes >= 0) & (cells.codes != cells.codes[rows[trials]]),
            lambda row: (
                f"{name} is {cells[row]!r}, but was {cells[rows[trials[row]]]!r} earlier in this trial. "
                'Check new_trial_when, or say which counts with repeated_events = "first" or "last"'
            ),
        )
    return rows

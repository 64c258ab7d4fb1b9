"""Apply a column file: another lab's rows, names and codes become ours."""

from collections.abc import Sequence
from functools import reduce
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .cells import Codes, Labels, changes, label, numbers, place, refuse
from .checks import COUNTERS, PEOPLE
from .column_file import ColumnFile
from .files import nearest
from .sheet import MISSING
from .stream import gather_trials, split_cells


def translate(table: pd.DataFrame, layout: ColumnFile, notes: list[str]) -> pd.DataFrame:
    table = split_cells(table, layout)
    if layout.new_trial_when:
        table = gather_trials(table, layout, notes)
    theirs = _filtered(table, layout, notes)
    ours = _renamed(theirs, layout)
    for section in ("lookup", "values", "scale"):
        for name in getattr(layout, section):
            if name not in ours:
                raise InputError(
                    f"the column file has {section}.{name}, but no such column; {nearest(name, ours)}"
                )
    for name, sources in layout.lookup.items():
        ours[name] = _looked_up(theirs, Labels.of(ours[name], label), name, sources)
    for name, meanings in layout.values.items():
        ours[name] = _recoded(ours, name, meanings)
    for name, factor in layout.scale.items():
        # Rounded, so that 35 * 0.01 is 0.35 and still meets a level or a limit.
        ours[name] = (numbers(ours, name) * factor).round(12)
    if "participant_id" not in ours:
        return ours
    if layout.shared_ids:
        ours["participant_id"] = _told_apart(ours, layout.shared_ids, notes)
    _number_blocks(theirs, ours, layout)
    implied = (layout.trials_per_block or layout.new_trial_when) and "trial" not in ours
    if "block" in ours and (layout.count_trials or implied):
        _count_trials(ours)
    return ours


def _filtered(table: pd.DataFrame, layout: ColumnFile, notes: list[str]) -> pd.DataFrame:
    wanted = np.ones(len(table), bool)
    for keep, rules in ((True, layout.keep), (False, layout.drop)):
        for name, values in rules.items():
            cells = Labels.of(table[name], label)
            matches = cells.among([_or_empty(value) for value in values])
            if keep:
                notes += [
                    f"keep.{name}: no row holds {value!r}." for value in values if value not in cells.names
                ]
            wanted &= matches == keep
    if wanted.all():
        return table
    if not wanted.any():
        raise InputError(f"{table.index[0][0]}: the column file's [keep] and [drop] leave no rows")
    kept = table[wanted]
    notes.append(f"The column file left out {np.sum(~wanted):,} of {len(table):,} rows.")
    emptied = table.index.unique(0).difference(kept.index.unique(0))
    notes += [f"The column file left out every row of {file}." for file in emptied]
    return kept


def _or_empty(value: str) -> str:
    return "" if value in MISSING else value


def _renamed(theirs: pd.DataFrame, layout: ColumnFile) -> pd.DataFrame:
    """Their columns stay beside ours, unless they share a name."""
    ours = theirs.copy(deep=False)
    for name in layout.columns:
        if len(sources := layout.sources(name)) == 1:
            ours[name] = theirs[sources[0]]
        else:
            parts = [pd.Series(Labels.of(theirs[source]).text()) for source in sources]
            ours[name] = reduce(lambda joined, part: joined + "-" + part, parts).array
    for name, value in layout.fixed.items():
        ours[name] = value
    if layout.missing:
        for name in ours.columns.difference([*PEOPLE, *COUNTERS]):
            missing = Labels.of(ours[name], label).among(layout.missing)
            if missing.any():
                ours[name] = ours[name].mask(missing)
    return ours


def _listed(table: pd.DataFrame, cells: Labels, name: str, section: str, known: Sequence[str]) -> None:
    refuse(
        table,
        ~cells.among([*known, ""]),
        lambda row: f"{name} is {cells[row]!r}, which the column file's [{section}.{name}] does not list",
    )


def _looked_up(theirs: pd.DataFrame, cells: Labels, name: str, sources: dict[str, str]) -> Any:
    _listed(theirs, cells, name, "lookup", list(sources))
    found = np.full(len(theirs), None, object)
    for value, source in sources.items():
        rows, there = cells.among([value]), Labels.of(theirs[source], label)
        found[rows] = np.asarray(there.take(rows).text())
    empty = (cells.codes >= 0) & pd.isna(found)
    refuse(theirs, empty, lambda row: f"{name} is {cells[row]!r}, but {sources[cells[row]]} is empty")
    return found


def _recoded(table: pd.DataFrame, name: str, meanings: dict[str, str]) -> Any:
    cells = Labels.of(table[name], label)
    _listed(table, cells, name, "values", list(meanings))
    recoded = [_or_empty(meanings.get(old, "")) or None for old in (*cells.names, "")]
    return np.array(recoded, object)[cells.codes]


def _groups(table: pd.DataFrame, names: Sequence[str]) -> Codes:
    """A number for each combination of values, in order of first appearance."""
    groups = np.zeros(len(table), np.intp)
    for name in names:
        if name in table:
            cells = Labels.of(table[name], str if name in PEOPLE else label)
            groups = pd.factorize(groups * (len(cells.names) + 1) + cells.codes + 1)[0]
    return groups


def _told_apart(table: pd.DataFrame, shared: Sequence[str], notes: list[str]) -> Any:
    """People who played one after the other under one ID become 201a, 201b and so on."""
    if not all(name in table for name in COUNTERS):
        raise InputError("the column file's shared_ids needs the file's own block and trial numbers")
    ids = np.array(Labels.of(table["participant_id"]).text(), object)
    for name in shared:
        rows = np.flatnonzero(Labels.of(table["participant_id"], label).among([name]))
        own = table.iloc[rows]
        trials = _groups(own, [*PEOPLE, *COUNTERS])
        turns = pd.Series(trials).groupby(trials).cumcount().to_numpy()
        sizes = np.bincount(turns)
        if not 2 <= len(sizes) <= len(ascii_lowercase) or np.ptp(sizes) or np.any(np.diff(turns) < 0):
            raise InputError(
                f"the column file's shared_ids: the rows of {name} are not whole sessions, one after the "
                "other; give each person an ID in the file, or list the columns that tell them apart"
            )
        if own.duplicated().sum() >= sizes[0]:
            raise InputError(f"{place(own, sizes[0])}: {name} is a copy of one person's rows, not two people")
        ids[rows] += np.array(list(ascii_lowercase), object)[turns]
        notes.append(f"The ID {name} was read as {len(sizes)} people: {', '.join(dict.fromkeys(ids[rows]))}.")
    return ids


def _number_blocks(theirs: pd.DataFrame, ours: pd.DataFrame, layout: ColumnFile) -> None:
    """Blocks become 1, 2, 3... for each person, unless the file has plain numbers for them."""
    named = "block" in layout.columns and (len(layout.columns["block"]) > 1 or not _is_numeric(ours["block"]))
    if not (named or layout.new_block_when or layout.trials_per_block):
        return
    people = _groups(ours, PEOPLE)
    if layout.trials_per_block:
        ours["block"] = _rank_in_file(ours, people) // layout.trials_per_block + 1
    elif layout.new_block_when:
        recordings = _in_files(ours, people)
        order = np.argsort(recordings, kind="stable")
        new = np.empty(len(ours), bool)
        new[order] = changes(recordings[order], _groups(theirs, layout.new_block_when)[order])
        ours["block"] = pd.Series(new).groupby(recordings).cumsum().to_numpy()
    else:
        refuse(ours, Labels.of(ours["block"]).codes < 0, lambda _: "a column that names the block is empty")
        blocks = pd.Series(_groups(ours, [*PEOPLE, "block"]))
        ours["block"] = blocks.groupby(people).rank(method="dense").to_numpy()


def _is_numeric(column: "pd.Series[Any]") -> bool:
    return all(name.isdecimal() for name in Labels.of(column, label).names)


def _in_files(table: pd.DataFrame, groups: Codes) -> Codes:
    """Counting restarts in each file, so that a second file of the same person shows as duplicates."""
    files = pd.factorize(table.index.get_level_values(0))[0]
    return groups * (int(files.max()) + 1) + files


def _rank_in_file(table: pd.DataFrame, groups: Codes) -> Any:
    return pd.Series(groups).groupby(_in_files(table, groups)).cumcount().to_numpy()


def _count_trials(ours: pd.DataFrame) -> None:
    ours["trial"] = _rank_in_file(ours, _groups(ours, [*PEOPLE, "block"])) + 1


def merge_rows(table: pd.DataFrame, must_agree: Sequence[str]) -> pd.DataFrame:
    """One row for each trial, from events files that have one for each phase."""
    trials = _in_files(table, _groups(table, [*PEOPLE, *COUNTERS]))
    for name in table.columns.intersection(list(must_agree)):
        cells = Labels.of(table[name], label)
        given = pd.Series(cells.codes).where(cells.codes >= 0)
        clash = ((given != given.groupby(trials).transform("first")) & given.notna()).to_numpy()
        if clash.any():
            row = int(clash.argmax())
            raise InputError(
                f"{place(table, row)}: {name} is {cells[row]!r}, but not so in this trial's earlier rows"
            )
    return (
        table.groupby(trials, sort=False)
        .first()
        .set_axis(table.index[~pd.Series(trials).duplicated().to_numpy()])
    )

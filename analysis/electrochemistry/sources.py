"""From whatever holds the concentrations to one epoch for each row of a trial table."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.tables.cells import Labels, label, numbers, refuse
from ...protocols.tables.files import SUFFIXES
from ..common.arrays import Array
from . import matlab
from .epochs import LAGS, REACH, TRIAL_KEYS, cut_epochs
from .series import analytes_in, is_simulated, located, measurements, read_measurements, require_columns
from .waveform import SWEEP_RATE

PEOPLE = {"participant_id": "sub-", "session": "ses-"}


def epochs_by_trial(
    trials: pd.DataFrame, source: pd.DataFrame | Path, event: str, pool_simulated: bool, notes: list[str]
) -> tuple[dict[str, Array], bool]:
    """For each analyte, trials by lags, NaN where nothing was recorded; and whether any is simulated."""
    phase = matlab.PHASES.get(event.lower(), event.lower())
    keys = _keys(trials[[name for name in TRIAL_KEYS if name in trials]]).reset_index(drop=True)
    samples: dict[str, Array] = {}
    tables = list(_tables(source, trials, keys, phase))
    marks = [is_simulated(table) for table in tables]
    if any(marks) and not all(marks) and not pool_simulated:
        notes.append(f"{sum(marks)} simulated recording(s) were left out; --include-simulated pools them.")
        tables, marks = [table for table, mark in zip(tables, marks, strict=True) if not mark], []
    taken = np.zeros((len(trials), len(LAGS)), bool)
    for table in tables:
        if "session" in table and "session" in keys and keys["session"].eq("none").any():
            table = table.fillna({"session": "none"})  # as a data set calls a run without one
        shared = [name for name in keys if name in table and table[name].notna().any()]
        index = pd.MultiIndex.from_frame(keys[shared])
        if not index.is_unique:
            raise InputError(f"{table.index[0][0]} needs a session column, since the trials have several")
        rows = index.get_indexer(pd.MultiIndex.from_frame(_keys(table[shared])))
        columns = np.rint(numbers(table, "lag") * SWEEP_RATE).astype(int) + REACH
        known = (rows >= 0) & (columns >= 0) & (columns < len(LAGS))
        if (rows < 0).any():
            strangers = len(table.loc[rows < 0, shared].drop_duplicates())
            notes.append(f"{table.index[0][0]}: {strangers} epoch(s) belong to no trial, and were left out.")
        table, place = table[known], (rows[known], columns[known])
        repeated = taken[place] | pd.Series(place[0] * len(LAGS) + place[1]).duplicated().to_numpy()
        refuse(table, repeated, lambda _: "this trial has this lag already; lags are seconds, 0.1 apart")
        taken[place] = True
        for name in analytes_in(table):
            samples.setdefault(name, np.full(taken.shape, np.nan))[place] = table[name]
    if not taken.any():
        raise InputError("no epoch belongs to a trial: compare their participant_id, session, run and block")
    return samples, any(marks)


def _tables(
    source: pd.DataFrame | Path, trials: pd.DataFrame, keys: pd.DataFrame, phase: str
) -> Iterator[pd.DataFrame]:
    """Long epochs of one event, indexed by file and row."""
    if isinstance(source, pd.DataFrame):
        yield from _of_table(measurements(source, "the concentrations"), trials, keys, phase)
        return
    source.stat()
    files = [source] if source.is_file() else sorted(source.rglob("[!.~]*"))
    ours = [path for path in files if path.name.endswith("_epochs.tsv")]
    if not ours and (theirs := matlab.matching(files, matlab.EPOCHS)):
        yield from (located(table, str(source)) for table in matlab.read_epochs(theirs, keys, phase))
        return
    paths = ours or [path for path in files if path.suffix.lower() in SUFFIXES or path == source]
    if not paths:
        raise InputError(f"{source} holds no table, and no epochs named like MSSM_Sbj1_Ses1_DA_offer.mat")
    for path in paths:
        table = read_measurements(path)
        named = dict(part.partition("-")[::2] for part in path.stem.split("_"))
        who = {key: named[tag[:3]] for key, tag in PEOPLE.items() if key not in table and tag[:3] in named}
        yield from _of_table(table.assign(**who), trials, keys, phase)


def _of_table(
    table: pd.DataFrame, trials: pd.DataFrame, keys: pd.DataFrame, phase: str
) -> Iterator[pd.DataFrame]:
    file = table.index[0][0]
    if "lag" in table:
        require_columns(table, "participant_id", "block", "trial", "lag")
        wanted = Labels.of(table["event"], label).among([phase]) if "event" in table else [True] * len(table)
        if not np.any(wanted):
            raise InputError(f"{file} has no event {phase!r}, only {', '.join(table['event'].unique())}")
        yield table[wanted]
        return
    onset = "onset" if phase == "choice" else f"{phase}_onset"
    if onset not in trials:
        raise InputError(
            f"{file} is a series, so the trials need a column {onset}: seconds on the series' clock. "
            "For a run of ours, cut epochs first with `sociolab voltammetry epochs`"
        )
    events = keys.assign(onset=numbers(located(trials, "the trials"), onset))
    people = [name for name in PEOPLE if name in keys and (name in table or keys[name].nunique() > 1)]
    require_columns(table, *people)
    named = table.assign(**_keys(table[people]))
    for who, series in named.groupby(people) if people else [((), table)]:
        own = events[(events[people] == list(who)).all(axis=1)]
        if own.empty:
            raise InputError(f"{file}: no trial is of {', '.join(map(str, who))}")
        yield located(cut_epochs(series, own).assign(simulated=int(is_simulated(series))), file)


def _keys(table: pd.DataFrame) -> pd.DataFrame:
    """As text, spelt so that sub-01, Sub-01 and 01 are one person."""
    return table.assign(
        **{
            name: Labels.of(table[name], lambda cell: _bare(label(cell))).text()
            for name in map(str, table.columns)
        }
    )


def _bare(cell: str) -> str:
    return cell.removeprefix("sub-").removeprefix("ses-")

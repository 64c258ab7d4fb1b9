"""Concentration series: tables with a time and the analytes, ten rows a second."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.tables import read_sheet
from ...protocols.tables.cells import label, numbers, place, refuse
from ..common.arrays import Array
from .waveform import ANALYTES, SWEEP_RATE

SPELLINGS = {
    "da": "dopamine",
    **dict.fromkeys(("se", "5ht", "5-ht"), "serotonin"),
    **dict.fromkeys(("ne", "noradrenaline"), "norepinephrine"),
    **dict.fromkeys(("t", "time_s", "seconds", "timestamp"), "time"),
}


def read_measurements(path: Path, text: Iterable[str] = ("participant_id", "session")) -> pd.DataFrame:
    return measurements(read_sheet(path, tuple(text)), str(path))


def measurements(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """Indexed by file and row, with the analytes under their full names and as numbers."""
    names = [_spelt(str(name)) for name in table.columns]
    for name in (*ANALYTES, "time"):
        if names.count(name) > 1:
            raise InputError(f"{source}: {names.count(name)} columns mean {name}; rename or remove one")
    table = located(table.set_axis(names, axis=1), source)
    if not analytes_in(table):
        raise InputError(f"{source}: no column is called {', '.join(ANALYTES)}; it has {', '.join(names)}")
    if table.empty:
        raise InputError(f"{source}: there are no rows under the header")
    return table.assign(**{name: _amounts(table, name) for name in analytes_in(table)})


def located(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """Indexed by file and row, so that a message can name both."""
    return table.set_axis(pd.MultiIndex.from_product([[source], table.index.to_flat_index()]))


def is_simulated(table: pd.DataFrame) -> bool:
    return "simulated" in table and bool(np.nansum(numbers(table, "simulated")))


def analytes_in(table: pd.DataFrame) -> list[str]:
    return [name for name in ANALYTES if name in table]


def require_columns(table: pd.DataFrame, *names: str) -> None:
    for name in names:
        if name not in table:
            raise InputError(f"{table.index[0][0]}: no column {name!r}; it has {', '.join(table.columns)}")
        if (empty := table[name].isna().to_numpy()).any():
            raise InputError(f"{place(table, int(empty.argmax()))}: {name} is empty")


def checked_series(table: pd.DataFrame) -> pd.DataFrame:
    """One recording's rows in order of time."""
    if table.index.nlevels == 1:
        table = measurements(table, "the series")
    require_columns(table, "time")
    series = table.assign(time=numbers(table, "time")).sort_values("time", kind="stable")
    steps = np.diff(series["time"].to_numpy(), prepend=-np.inf)
    refuse(
        series,
        steps == 0,
        lambda _: "this time is there twice; give each session a participant_id and session",
    )
    usual = np.median(steps)
    if not abs(usual * SWEEP_RATE - 1) < 0.02:
        raise InputError(
            f"{table.index[0][0]}: the times are {usual:g} apart; they must be in seconds, 0.1 apart"
        )
    return series


def _amounts(table: pd.DataFrame, name: str) -> Array:
    """Among whole hundreds with nothing over 999, 1.053 may well be 1053."""
    values = numbers(table, name)
    broken = values % 1 > 0
    thousandths = np.isclose(values * 1000, np.rint(values * 1000), rtol=0) & (values > 1) & (values < 10)
    three_decimals = np.rint(values * 1000) % 10 > 0
    if thousandths[broken].all() and three_decimals.any() and 100 <= np.nanmax(values, initial=0) < 1000:
        advice = "may mark decimals or thousands; save the column with no thousands marks"
        refuse(table, broken, lambda row: f"{name}: the point in {values[row]:.3f} {advice}")
    return values


def _spelt(name: str) -> str:
    """'DA (nM)' is dopamine."""
    bare = label(name).partition("(")[0].partition("[")[0].strip().removesuffix("_nm")
    bare = SPELLINGS.get(bare, bare)
    return bare if bare in (*ANALYTES, "time") else name

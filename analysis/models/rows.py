"""What the rows of a trial table are to a model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...protocols.errors import InputError
from ...protocols.protocol import Protocol
from ...protocols.settings import one_of
from ..common.arrays import Array, Indices
from .layout import Layout, layout_of


def group_numbers(table: pd.DataFrame, columns: Sequence[str]) -> Indices:
    """Number each combination of these columns' values, in order of first appearance."""
    numbers = np.zeros(len(table), np.intp)
    for column in columns:
        codes, levels = pd.factorize(column_of(table, column), use_na_sentinel=False)
        numbers = pd.factorize(numbers * len(levels) + codes)[0]
    return numbers


def visit_columns(table: pd.DataFrame) -> list[str]:
    """The columns that tell one person's session from another."""
    return [name for name in ("participant_id", "session") if name in table]


def column_of(table: pd.DataFrame, column: str) -> "pd.Series[float]":
    if column not in table:
        raise InputError(f"the model needs a column {column!r}; {one_of(column, list(map(str, table)))}")
    return table[column]


def numbers_of(table: pd.DataFrame, column: str) -> Array:
    cells = column_of(table, column)
    try:
        return np.array(cells.to_numpy(float, na_value=np.nan), np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{column} holds text: use trial.equals({column!r}, level)") from None


def level_text(level: object) -> str:
    """A column of numbers may hold 1 or 1.0, and both are the level "1"."""
    return str(level).removesuffix(".0") if isinstance(level, float) else str(level)


def observed_rows(table: pd.DataFrame, layout: Layout) -> NDArray[np.bool_]:
    observed = np.zeros(len(table), bool)
    for column, level in layout.observed.items():
        observed |= column_of(table, column).isin([level]).to_numpy()
    return observed


def scored_rows(table: pd.DataFrame, protocol: Protocol) -> NDArray[np.bool_]:
    """The participant's own sound answers: the rows that have a likelihood."""
    layout = layout_of(protocol)
    answered = column_of(table, protocol.answer_column).notna().to_numpy()
    return answered & ~observed_rows(table, layout) & sound_rows(table)


def sound_rows(table: pd.DataFrame) -> NDArray[np.bool_]:
    return table["spoiled"].isna().to_numpy() if "spoiled" in table else np.ones(len(table), bool)


def describe(table: pd.DataFrame, row: int) -> str:
    place = [f"{name} {table[name].iloc[row]}" for name in ("session", "block", "trial") if name in table]
    return ", ".join([str(table["participant_id"].iloc[row]), *place])

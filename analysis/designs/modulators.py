"""What a modulator's name means, alike to the design optimiser and to the GLM."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...protocols.tables.sheet import as_text
from ..common.arrays import Array


def modulator_values(table: pd.DataFrame, modulator: str) -> Array:
    """A numeric column, or 1 and 0 for `column=level`. An empty cell gives NaN."""
    column, _, level = modulator.partition("=")
    if not level:
        return np.array(pd.to_numeric(table[column]), float)
    return np.where(table[column].isna(), np.nan, levels_in(table, column) == level.lower())


def levels_in(table: pd.DataFrame, column: str) -> NDArray[np.str_]:
    """Each cell as it would be typed, in lower case."""
    return np.array([as_text(cell).lower() for cell in table[column].tolist()], str)

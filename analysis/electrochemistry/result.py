"""Each trial's levels, and the neural models that were fitted to them."""

from dataclasses import dataclass

import pandas as pd

from ..common.arrays import Array
from ..statistics.mixed import MixedModel

COEFFICIENTS = ("analyte", "model", "term", "estimate", "se", "statistic", "df", "p", "lower", "upper")


@dataclass(frozen=True)
class NeuralFits:
    """
    Attributes
    ----------
    levels
        One row for each analyte and trial: the coded terms, and `overall`, `relative` and `wide`.
    epochs
        For each analyte, trials by 61 samples; the event is at the 31st.
    fits
        By analyte and model. One that the data cannot support is absent, and `notes` says why.
    """

    levels: pd.DataFrame
    epochs: dict[str, Array]
    fits: dict[tuple[str, str], MixedModel]
    event: str
    simulated: bool
    notes: list[str]

    @property
    def coefficients(self) -> pd.DataFrame:
        tables = {key: fit.coefficients for key, fit in self.fits.items()}
        if not tables:
            return pd.DataFrame(columns=list(COEFFICIENTS))
        return pd.concat(tables, names=["analyte", "model"]).reset_index()

    @property
    def models(self) -> pd.DataFrame:
        facts = ("formula", "method", "n_observations", "n_groups", "aic", "singular", "converged")
        rows = [(*key, *(getattr(fit, name) for name in facts)) for key, fit in self.fits.items()]
        return pd.DataFrame(rows, columns=["analyte", "model", *facts])

    def __str__(self) -> str:
        main = self.coefficients.query("model in ('N-M1', 'N-M3') and term != 'Intercept'")
        if main.empty:
            return "The levels are computed, and no model could be fitted."
        table = main.drop(columns="se").to_string(index=False, float_format="{:.3g}".format)
        data = "Simulated data" if self.simulated else "Levels"
        return f"{data}, fitted by {self.models['method'].iloc[0]}\n{table}"

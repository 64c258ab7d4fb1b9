"""Each trial's levels, and the neural models that were fitted to them."""

from dataclasses import dataclass, field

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
    checks
        The same models with random intercepts only.
    """

    levels: pd.DataFrame
    epochs: dict[str, Array]
    fits: dict[tuple[str, str], MixedModel]
    event: str
    simulated: bool
    notes: list[str]
    checks: dict[tuple[str, str], MixedModel] = field(default_factory=dict)

    @property
    def coefficients(self) -> pd.DataFrame:
        return _stacked(self.fits)

    @property
    def intercepts(self) -> pd.DataFrame:
        """The coefficients of `checks`, each beside its p with random slopes."""
        keys = ["analyte", "model", "term"]
        full = self.coefficients[[*keys, "p"]].rename(columns={"p": "p_with_slopes"})
        return _stacked(self.checks).merge(full, on=keys)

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


def _stacked(fits: dict[tuple[str, str], MixedModel]) -> pd.DataFrame:
    if not fits:
        return pd.DataFrame(columns=list(COEFFICIENTS))
    return pd.concat(
        {key: fit.coefficients for key, fit in fits.items()}, names=["analyte", "model"]
    ).reset_index()

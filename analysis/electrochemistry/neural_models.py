"""The neural models of Batten et al. (2024)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ..paradigms.ultimatum.measures import by_dataset, model_rows
from ..statistics.mixed import MixedModel, mixed_model


@dataclass(frozen=True)
class NeuralModel:
    level: str
    terms: str

    def rows(self, levels: pd.DataFrame) -> pd.DataFrame:
        """The trials that count, with the level and the offers z-scored within each session."""
        if "order" in self.terms and (levels := levels.dropna(subset="order")).empty:
            raise InputError("the partners took turns in every session, so they had no blocks to order")
        if self.level != "relative":
            return model_rows(levels, [self.level])
        rows = model_rows(levels, [self.level, "value", "difference"], history=True)
        value, difference = rows["value"].to_numpy(), rows["difference"].to_numpy()
        # As in the authors' code, both come from the z-scores of all sessions, and are not z-scored again.
        explained = value * np.linalg.lstsq(value[:, None], difference)[0]
        return rows.assign(residual_difference=difference - explained, absolute_difference=np.abs(difference))

    def fit(self, levels: pd.DataFrame, method: str) -> MixedModel:
        return mixed_model(by_dataset(self.level, self.terms), self.rows(levels), method=method)

    def fit_intercepts(self, levels: pd.DataFrame, method: str) -> MixedModel:
        """The paper's check, with no random slopes."""
        return mixed_model(
            f"{self.level} ~ 1 + {self.terms} + (1 | dataset)", self.rows(levels), method=method
        )


MODELS = {
    "N-M1": NeuralModel("overall", "condition * choice"),
    "N-M1 (6 s)": NeuralModel("wide", "condition * choice"),
    "N-M2": NeuralModel("overall", "condition * choice * order"),
    "N-M3": NeuralModel("relative", "value + difference"),
    "N-M3*": NeuralModel("relative", "value + residual_difference"),
    "N-M4": NeuralModel("relative", "value + difference + absolute_difference"),
    "N-M5": NeuralModel("relative", "condition * (value + difference)"),
}

"""Mediation and moderated mediation by Huber regressions and the percentile bootstrap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ..common.arrays import Array
from .huber import Huber, huber_table
from .mixed.design import Design, build_design, select
from .mixed.formula import require_column
from .samples import batches, resample


@dataclass(frozen=True)
class Mediation:
    """What `mediation` returns.

    Attributes
    ----------
    effects
        By ``effect`` (indirect, direct, total, proportion) and, with a moderator, by its ``level``:
        ``estimate``, the 95% interval ``lower``, ``upper``, and two-sided ``p``.
    mediator_model, outcome_model
        The two regressions, as `robust_regression` returns them.
    n, n_dropped
        Complete rows, and rows dropped for a missing value.
    resamples
        How many were used. One that cannot be fitted, as when it lacks a group, is left out.
    """

    effects: pd.DataFrame
    mediator_model: pd.DataFrame
    outcome_model: pd.DataFrame
    n: int
    n_dropped: int
    resamples: int


def mediation(
    data: pd.DataFrame,
    predictor: str,
    mediator: str,
    outcome: str,
    *,
    moderator: str | None = None,
    covariates: Sequence[str] = (),
    resamples: int = 10_000,
    seed: int = 0,
) -> Mediation:
    """Estimate how much of a predictor's effect on an outcome passes through a mediator.

    Parameters
    ----------
    data
        One row per person. Rows with a missing value are dropped.
    predictor, mediator, outcome
        Column names. Effects are for one unit of the predictor, or for the second of its two labels against
        the first (in a category's own order, otherwise alphabetically).
    moderator
        A column that may change every path. Effects are given at each of its labels or two values, or else
        at its mean and one SD to either side. Naming a two-valued predictor here lets the mediator's slope
        differ between its groups, as an interaction does in R's ``mediate``.
    covariates
        Columns to add to both regressions.
    resamples, seed
        For the bootstrap.
    """
    covariates = [covariates] if isinstance(covariates, str) else list(covariates)
    separate = [] if moderator is None or moderator == predictor else [moderator]
    used = [predictor, mediator, outcome, *separate, *covariates]
    for name in used:
        require_column(name, [str(column) for column in data.columns])
    if len(set(used)) < len(used):
        raise InputError(f"a column can have only one role in a mediation, but these were given: {used}")
    rows = data[used].dropna().infer_objects()
    crossed = "".join(f" * `{name}`" for name in separate)
    added = "".join(f" + `{name}`" for name in covariates)
    paths = f"(`{predictor}` {'*' if moderator == predictor else '+'} `{mediator}`)"
    first = build_design(f"`{mediator}` ~ `{predictor}`{crossed}{added}", rows)
    second = build_design(f"`{outcome}` ~ {paths}{crossed}{added}", rows)
    tables = [huber_table(model.fixed.names, model.fixed.values, model.response) for model in (first, second)]
    effects = _Effects(first, second, rows, predictor, mediator, moderator)

    rng = np.random.default_rng(seed)
    fitters = [Huber(model.fixed.values, model.response) for model in (first, second)]
    fits = []
    for batch in batches(resamples, len(rows)):
        picks = resample(rng, batch, len(rows))
        fits.append([fitter.fit(picks, tolerance=1e-4) for fitter in fitters])
    draws = effects(*map(np.vstack, zip(*fits, strict=True))).dropna()
    if len(draws) < 0.9 * resamples:
        raise InputError("over a tenth of the resamples cannot be fitted: a group or level has too few rows")
    summary = {
        "estimate": effects(*(table["estimate"].to_numpy()[None] for table in tables)).iloc[0],
        "lower": draws.quantile(0.025),
        "upper": draws.quantile(0.975),
        "p": np.minimum(2 * (np.minimum((draws <= 0).sum(), (draws >= 0).sum()) + 1) / (len(draws) + 1), 1),
    }
    table = pd.DataFrame(summary).rename_axis(["effect", "level"])
    table = table.droplevel("level") if moderator is None else table
    return Mediation(table, tables[0], tables[1], len(rows), len(data) - len(rows), len(draws))


class _Effects:
    """Effects as differences between the two models' predictions, averaged over the sample."""

    def __init__(
        self,
        first: Design,
        second: Design,
        rows: pd.DataFrame,
        predictor: str,
        mediator: str,
        moderator: str | None,
    ) -> None:
        self._first, self._second, self._rows = first, second, rows
        self._predictor, self._mediator, self._moderator = predictor, mediator, moderator
        self._levels: Sequence[Any] = [""] if moderator is None else _levels(rows[moderator])
        self._step: Sequence[Any] = [0.0, 1.0]
        if moderator == predictor or not pd.api.types.is_numeric_dtype(rows[predictor]):
            self._step = _levels(rows[predictor])
        if len(self._step) != 2:
            raise InputError(
                f"predictor {predictor!r} must have two values if it is a label or the moderator"
            )

    def __call__(self, first: Array, second: Array) -> pd.DataFrame:
        """One row of effects for each row of the two models' coefficients."""
        by_level = {level: self._at(level, first, second) for level in self._levels}
        names = ("indirect", "direct", "total", "proportion")
        return pd.DataFrame(
            {(name, level): values[i] for i, name in enumerate(names) for level, values in by_level.items()}
        )

    def _at(self, level: Any, first: Array, second: Array) -> tuple[Array, Array, Array, Array]:
        def mean_row(model: Design, x: Any, m: float = 0.0) -> Array:
            held = {} if self._moderator is None else {self._moderator: level}
            rows = self._rows.copy()
            for name, value in (held | {self._predictor: x, self._mediator: m}).items():
                rows[name] = value
            table = select(rows, model.formula, list(model.formula.columns))
            return np.asarray(model.fixed.on(table, model.formula).mean(axis=0))

        mediators = [first @ mean_row(self._first, x) for x in self._step]
        bases = [second @ mean_row(self._second, x) for x in self._step]
        slopes = [second @ mean_row(self._second, x, 1.0) - b for x, b in zip(self._step, bases, strict=True)]
        total = bases[1] + slopes[1] * mediators[1] - bases[0] - slopes[0] * mediators[0]
        own = self._step.index(level) if self._moderator == self._predictor else 0
        indirect = slopes[own] * (mediators[1] - mediators[0])
        direct = bases[1] - bases[0] + (slopes[1] - slopes[0]) * mediators[own]
        return indirect, direct, total, indirect / total


def _levels(column: pd.Series) -> list[Any]:
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > 2:
        return [float(column.mean() + column.std() * side) for side in (-1, 0, 1)]
    return list(column.astype("category").cat.remove_unused_categories().cat.categories)

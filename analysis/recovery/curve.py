"""Performance against learning rate, and the rate at which it peaks (Cutler et al., Fig. 2e)."""

import numpy as np
import pandas as pd
from numpy.polynomial import polynomial

from ...protocols.protocol import Protocol
from ..common.arrays import Array
from ..models import Model, Rate, Split
from ..models.score import trial_scores

BINS = 20
DEGREE = 4
RESAMPLES = 2_000


def swept(model: Model) -> dict[str, tuple[float, float]]:
    """The model's rates from 0 to 1; or if it has none, every parameter over its typical range."""
    free = model.free
    rates = {name: own.limits for name, own in free.items() if isinstance(own, Rate) and own.limits == (0, 1)}
    return rates or {name: own.typical for name, own in free.items()}


def swept_values(model: Model, people: int, random: np.random.Generator) -> dict[str, Array]:
    return {name: random.uniform(*ends, people) for name, ends in swept(model).items()}


def scores_by_value(
    trials: pd.DataFrame, protocol: Protocol, model: Model, truth: dict[str, Array], score: str
) -> pd.DataFrame:
    """Each player's mean score, over the trials that each swept parameter can affect."""
    scores, tables = trial_scores(trials, protocol, score), []
    for name in swept(model):
        own = scores
        for declared in model.parameters.values():
            if isinstance(declared, Split) and declared.column in model.resets:
                levels = [level for level, free in declared.names.items() if free == name]
                own = own.where(trials[declared.column].astype(str).isin(levels)) if levels else own
        means = own.groupby(trials["participant_id"], sort=False).mean().to_numpy()
        tables.append(pd.DataFrame({"parameter": name, "value": truth[name], "score": means}))
    return pd.concat(tables).dropna()


def curves(scores: pd.DataFrame, model: Model) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Mean scores in bins, and each parameter's optimum with its 95% interval."""
    tables, optima = [], []
    for name, own in scores.groupby("parameter", sort=False):
        low, high = swept(model)[str(name)]
        place = ((own["value"] - low) / (high - low)).to_numpy()
        binned = own["score"].groupby((np.floor(place * BINS) + 0.5) / BINS).agg(["size", "mean", "sem"])
        centres, grid = binned.index.to_numpy(), np.linspace(0, 1, 501)
        weights, draws = _smooth(place, own["score"].to_numpy())
        tables.append(
            pd.DataFrame({"model": model.name, "parameter": name, "value": low + (high - low) * centres})
            .assign(players=binned["size"].to_numpy(), score=binned["mean"].to_numpy())
            .assign(se=binned["sem"].to_numpy(), smoothed=_terms(centres) @ weights)
        )
        heights = _terms(grid) @ weights
        lower, upper = np.quantile(grid[(_terms(grid) @ draws.T).argmax(axis=0)], [0.025, 0.975])
        places = {"optimum": grid[heights.argmax()], "lower": lower, "upper": upper}
        values = {key: low + (high - low) * at for key, at in places.items()}
        optima.append({"model": model.name, "parameter": name, **values, "score": heights.max()})
    return pd.concat(tables, ignore_index=True), pd.DataFrame(optima)


def _terms(place: Array) -> Array:
    """Performance rises steeply from a rate of zero, which a polynomial in the root can follow."""
    return np.asarray(polynomial.polyvander(2 * np.sqrt(place) - 1, DEGREE), float)


def _smooth(place: Array, scores: Array) -> tuple[Array, Array]:
    """Least-squares weights, and draws from their sandwich covariance."""
    terms = _terms(place)
    solver = np.linalg.pinv(terms)
    weights = solver @ scores
    shares = solver * (scores - terms @ weights)
    return weights, np.random.default_rng(0).multivariate_normal(weights, shares @ shares.T, RESAMPLES)

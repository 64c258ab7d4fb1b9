"""Parameter recovery: estimates against the truth."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..common.arrays import Array

GOOD_R = 0.7  # what Cutler et al. call strong


def parameter_recovery(estimates: pd.DataFrame, apart: Sequence[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each parameter; and the correlation of each true parameter with each estimated one.

    Correlations are taken within cohorts and then averaged, because each cohort has a prior of its own.
    """
    summaries, matrices = [], []
    keys = ["model", *apart]
    for level, own in estimates.groupby(keys, sort=False):
        labels, names = dict(zip(keys, level, strict=True)), own["parameter"].unique()
        cohorts = [
            [cohort[column].to_numpy().reshape(-1, len(names)) for column in ("true", "estimate")]
            for _, cohort in own.groupby("repeat")
        ]
        pearson = np.array([correlate(*pair) for pair in cohorts])
        spearman = np.mean([correlate(*map(ranks, pair)).diagonal() for pair in cohorts], axis=0)
        diagonal, error = pearson.diagonal(axis1=1, axis2=2), own["estimate"] - own["true"]
        covered = own["true"].between(own["lower"], own["upper"])
        measures = pd.DataFrame({"bias": error, "rmse": error**2, "coverage": covered})
        means = measures.join(own[["constrained", "converged"]]).groupby(own["parameter"]).mean()
        means["rmse"] **= 0.5
        correlations = {
            "r": diagonal.mean(axis=0),
            "r_lowest": diagonal.min(axis=0),
            "r_highest": diagonal.max(axis=0),
            "spearman": spearman,
        }
        summaries.append(
            pd.DataFrame({**labels, "parameter": names, **correlations}).join(means, on="parameter")
        )
        pairs = {"true": np.repeat(names, len(names)), "estimated": np.tile(names, len(names))}
        matrices.append(pd.DataFrame({**labels, **pairs, "r": pearson.mean(axis=0).ravel()}))
    return pd.concat(summaries, ignore_index=True), pd.concat(matrices, ignore_index=True)


def correlate(first: Array, second: Array) -> Array:
    """Pearson's r of each column of one with each of the other. A constant column tells nothing: 0."""
    units = []
    for columns in (first, second):
        centred = columns - columns.mean(axis=0)
        lengths = np.linalg.norm(centred, axis=0)
        units.append(centred / np.where(np.ptp(columns, axis=0) > 0, lengths, np.inf))
    return np.asarray(units[0].T @ units[1])


def ranks(columns: Array) -> Array:
    return pd.DataFrame(columns).rank().to_numpy(float)

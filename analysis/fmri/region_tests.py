"""Tests of people's mean effects in regions: against zero, against each other, and against a design."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from ...protocols.errors import InputError
from ...protocols.tables.participants import ID
from ..common.arrays import Array
from ..statistics import fdr
from .permutation import TIE, sign_flip_p, sign_flips
from .slopes import Slope

if TYPE_CHECKING:
    from .people import Regressors

VALUES_AT_ONCE = 500_000


def against_zero(estimates: pd.DataFrame, keys: list[str], permutations: int, seed: int) -> pd.DataFrame:
    groups = estimates.dropna(subset="estimate").groupby(keys, sort=False)["estimate"]
    table = groups.agg(n="count", mean="mean", se="sem").reset_index()
    margin = table["se"] * stdtrit(table["n"] - 1, 0.975)
    p = [sign_flip_p(own.to_numpy(), permutations, seed) for _, own in groups]
    table = table.assign(lower=table["mean"] - margin, upper=table["mean"] + margin, p=p)
    return table.assign(q=table.groupby("contrast")["p"].transform(fdr))


def between_regions(estimates: pd.DataFrame, permutations: int, seed: int) -> pd.DataFrame:
    """Each region against the mean of all, in the mixed model `estimate ~ region + (1 | participant)`.

    Everyone has every region, so the model has a closed form. It takes all regions to be equally noisy, which
    small ones are not; `p`, by flipping the signs of people's differences, does not.
    """
    tables = []
    for _, own in estimates.groupby("contrast", sort=False):
        people, regions = own[ID].nunique(), own["region"].nunique()
        centred = own.assign(estimate=own["estimate"] - own.groupby(ID)["estimate"].transform("mean"))
        table = against_zero(centred, ["contrast", "region"], permutations, seed)
        residuals = centred["estimate"] - centred.groupby("region")["estimate"].transform("mean")
        freedom = (people - 1) * (regions - 1)
        t = table["mean"] / np.sqrt((residuals**2).sum() / freedom * (regions - 1) / (regions * people))
        tables.append(table.assign(mixed_t=t, mixed_df=freedom, mixed_p=2 * stdtr(freedom, -t.abs())))
    return pd.concat(tables, ignore_index=True).rename(columns={"mean": "difference"})


def against_design(
    estimates: pd.DataFrame, regressors: "Regressors", permutations: int, seed: int, warnings: list[str]
) -> pd.DataFrame:
    """A row for each contrast, region and term. `q` runs over the regions."""
    rows: list[dict[str, Any]] = []
    for contrast, own in estimates.groupby("contrast", sort=False):
        wide = own.pivot(index=ID, columns="region", values="estimate")[own["region"].unique()]
        # A cluster that the others do not give leaves a person without an estimate.
        for _, known in wide.notna().T.groupby(lambda region: wide[region].notna().to_numpy().tobytes()):  # noqa: B023
            try:
                tested = _terms(wide[known.index].dropna(), regressors, permutations, seed)
                rows += [{"contrast": contrast, **row} for row in tested]
            except InputError as error:
                warnings.append(f"{contrast} was not tested in {', '.join(known.index)}: {error}.")
    table = pd.DataFrame(rows)
    if rows:
        table.insert(
            table.columns.tolist().index("p") + 1,
            "q",
            table.groupby(["contrast", "term"])["p"].transform(fdr),
        )
    return table


def _terms(
    wide: pd.DataFrame, regressors: "Regressors", permutations: int, seed: int
) -> Iterator[dict[str, Any]]:
    people, design = regressors.design(wide.index.tolist())
    values, flips = wide.loc[people].to_numpy(), sign_flips(len(people), permutations, seed)
    ranks, ranked = (pd.DataFrame(own).rank().to_numpy() for own in (values, design.matrix))
    for column, term in list(enumerate(design.names))[1:]:
        slope = Slope(design.matrix, column)
        residuals, estimates = slope.partial(values), slope.solver @ values / design.units[column]
        t = slope.t(values)
        parts = np.array_split(flips, len(flips) * t.size * len(design.names) // VALUES_AT_ONCE + 1)
        reached = sum(
            (np.abs(slope.flipped(own, residuals)) >= np.abs(t) * (1 - TIE)).sum(axis=0)
            for own in parts
            if len(own)
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            errors = estimates / t
            r, rho = slope.correlation(values), Slope(ranked, column).correlation(ranks)
        margins, freedom = errors * stdtrit(slope.freedom, 0.975), len(people) - len(design.names)
        table = pd.DataFrame({
            "region": wide.columns, "term": term, "n": len(people), "estimate": estimates, "se": errors,
            "lower": estimates - margins, "upper": estimates + margins, "t": t, "df": slope.freedom,
            "p": reached / len(flips), "r": r, "p_r": _p_of(r, freedom),
            "rho": rho, "p_rho": _p_of(rho, freedom),
        })  # fmt: skip
        yield from ({str(key): cell for key, cell in row.items()} for row in table.to_dict("records"))


def _p_of(r: Array, freedom: int) -> Array:
    return np.asarray(2 * stdtr(freedom, -np.abs(r) * np.sqrt(freedom / np.maximum(1 - r**2, 1e-300))))

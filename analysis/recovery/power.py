"""Power against sample size: how often a two-sided test of the estimates gives p < 0.05."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr

from ..common.arrays import Array
from .accuracy import correlate, ranks
from .effects import Effect
from .plan import RecoveryPlan

LEVEL, WANTED = 0.05, 0.8
TRAITS = 400  # drawn for each cohort


def power_table(
    plan: RecoveryPlan, estimates: pd.DataFrame, tests: pd.DataFrame, apart: Sequence[str]
) -> pd.DataFrame:
    rows = []
    keys = [*apart, "people"]
    for effect in plan.effects:
        for level, own in (tests if effect.factors else estimates).groupby(keys):
            labels = {"model": plan.focus, "effect": effect.name, "size": effect.size}
            labels |= dict(zip(keys, level, strict=True))
            measure = _designed if effect.factors else _within_people if effect.pair else _between_people
            rows += [labels | row for row in measure(plan, effect, own)]
    table = pd.DataFrame(rows)
    table.insert(3, "parameter", table.pop("parameter"))
    return table


def sample_sizes(power: pd.DataFrame, apart: Sequence[str]) -> pd.DataFrame:
    """How many people give 80% power, between the simulated sizes; empty if the largest does not."""
    rows = []
    keys = ["model", "effect", "size", "parameter", *apart]
    for level, own in power.groupby(keys, sort=False):
        # On these scales, the power of most tests is a straight line.
        roots, probits = np.sqrt(own["people"].to_numpy()), ndtri(own["power"].to_numpy().clip(0.001, 0.999))
        root = np.interp(ndtri(WANTED), np.maximum.accumulate(probits), roots, right=np.nan)
        rows.append({**dict(zip(keys, level, strict=True)), "people": np.ceil(np.round(root**2, 6))})
    return pd.DataFrame(rows).astype({"people": "Int64"})


def between_people_p(effect: Effect, latent: Array, values: Array) -> Array:
    """(draws, columns): p for each column of `latent` as the trait, or as what splits the groups."""
    count = len(values)
    if effect.name == "trait":
        r = correlate(latent.argsort(axis=0).argsort(axis=0).astype(float), ranks(values))
        t = np.abs(r) * np.sqrt((count - 2) / np.maximum(1 - r * r, 1e-300))
        return np.asarray(2 * stdtr(count - 2, -t))
    # The rank-sum test's z is the correlation of ranks with group, times the root of n - 1.
    r = correlate((latent > np.median(latent, axis=0)).astype(float), ranks(values))
    return np.asarray(2 * ndtr(-np.abs(r) * np.sqrt(count - 1)))


def latent_correlation(effect: Effect) -> float:
    """The groups are the halves of a latent trait, whose correlation sets Cohen's d between them."""
    if effect.name == "trait":
        return effect.size
    return float(effect.size / np.sqrt(effect.size**2 + 4) * np.sqrt(np.pi / 2))


def _between_people(plan: RecoveryPlan, effect: Effect, estimates: pd.DataFrame) -> list[dict[str, object]]:
    """The fit never sees the trait or the groups, so each fitted cohort serves for many draws of them."""
    r, rows = latent_correlation(effect), []
    for name, own in estimates[estimates["purpose"] == "power"].groupby("parameter", sort=False):
        shares = []
        for repeat, cohort in own.groupby("repeat"):
            noise = plan.random("traits", name, len(cohort), repeat).standard_normal((len(cohort), TRAITS))
            latent = r * cohort[["normal_score"]].to_numpy() + np.sqrt(1 - r * r) * noise
            values = cohort[["estimate", "true"]].to_numpy()
            found, false = (between_people_p(effect, drawn, values) < LEVEL for drawn in (latent, noise))
            shares.append([*found.mean(axis=0), false[:, 0].mean()])
        table = pd.DataFrame(shares)
        power, exact, false_positives = table.mean()
        rows.append(_row(str(name), power, table[0].sem(), exact, power, false_positives))
    return rows


def _within_people(plan: RecoveryPlan, effect: Effect, estimates: pd.DataFrame) -> list[dict[str, object]]:
    """A hierarchical fit pulls each parameter to its own group mean, so that a paired test finds too much.

    Power is therefore counted at the threshold that cohorts with no effect pass 5% of the time.
    """
    from scipy.stats import wilcoxon

    def strength(purpose: str, column: str) -> tuple[Array, Array]:
        own = estimates[estimates["purpose"] == purpose]
        first, second = (own.loc[own["parameter"] == name, column].to_numpy() for name in effect.pair)
        differences = (first - second).reshape(own["repeat"].nunique(), -1)
        p = wilcoxon(differences, axis=1, zero_method="zsplit", method="asymptotic").pvalue
        # Where everyone's difference has one sign, p is the same, and the mean breaks the tie.
        return p, p * (1 - 1e-9 * np.tanh(np.abs(differences.mean(axis=1))))

    (p, order), (null, null_order) = strength(effect.name, "estimate"), strength("null", "estimate")

    def calibrated(order: Array, null_order: Array) -> Array:
        threshold = np.quantile(null_order, LEVEL, axis=-1, keepdims=True, method="weibull")
        return np.asarray((order < threshold).mean(axis=-1))

    random = plan.random("resamples")
    error = calibrated(*(random.choice(own, (TRAITS, len(own))) for own in (order, null_order))).std()
    exact = strength(effect.name, "true")[0]
    rates = [float((own < LEVEL).mean()) for own in (exact, p, null)]
    return [_row(effect.name, float(calibrated(order, null_order)), float(error), *rates)]


def _designed(plan: RecoveryPlan, effect: Effect, tests: pd.DataFrame) -> list[dict[str, object]]:
    """The effect counts as found if its interval lies wholly on the true side of zero."""
    own, null = (
        tests[(tests["purpose"] == purpose) & (tests["parameter"] == effect.parameter)]
        for purpose in (effect.name, effect.null)
    )
    found, false = own["lower"] > 0, (null["lower"] * null["upper"] > 0).mean()
    return [_row(effect.parameter, found.mean(), found.sem(), own["exact"].mean(), found.mean(), false)]


def _row(parameter: str, *figures: object) -> dict[str, object]:
    names = ("power", "se", "power_if_exact", "significant", "false_positives")
    return {"parameter": parameter, **dict(zip(names, figures, strict=True))}

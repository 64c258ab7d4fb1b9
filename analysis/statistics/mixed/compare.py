"""Comparing mixed models, where their likelihoods allow it."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ....protocols.errors import InputError
from ...common.arrays import Array
from .result import MixedModel


def compare_mixed_models(models: Mapping[str, MixedModel] | Sequence[MixedModel]) -> pd.DataFrame:
    """Compare fits by AIC, BIC and likelihood-ratio tests.

    Parameters
    ----------
    models
        Two or more fits, by name or in a list (which names them by formula).

    Returns
    -------
    DataFrame
        By model, the smallest first: ``n_parameters``, ``log_likelihood``, ``aic``, ``bic``, ``delta_aic``,
        ``singular``, and ``chi2``, ``df``, ``p`` against the row above if that model is nested in this one.
        The test is conservative where it sets a variance to zero.

    Raises
    ------
    InputError
        For pseudo-likelihood, robust or unconverged fits, fits of different rows or by different methods,
        and REML fits with different fixed effects.
    """
    named = list(models.items()) if isinstance(models, Mapping) else [(fit.formula, fit) for fit in models]
    if len(named) < 2:
        raise InputError(f"a comparison needs at least two models, not {len(named)}")
    named.sort(key=lambda entry: entry[1].n_parameters)
    for name, model in named:
        if reason := _obstacle(model, named[0][1]):
            raise InputError(f"cannot compare {name!r} with the others: {reason}")
    fits = [model for _, model in named]
    columns = ["n_parameters", "log_likelihood", "aic", "bic", "singular"]
    table = pd.DataFrame(
        {column: [getattr(fit, column) for fit in fits] for column in columns},
        index=pd.Index([name for name, _ in named], name="model"),
    )
    table.insert(4, "delta_aic", table["aic"] - table["aic"].min())
    nested = np.array([False, *(_nested(small, large) for small, large in pairwise(fits))])
    table["chi2"] = (2 * table["log_likelihood"].diff()).clip(lower=0).where(nested)
    table["df"] = table["n_parameters"].diff().where(nested)
    table["p"] = chdtrc(table["df"], table["chi2"])
    return table


def _obstacle(model: MixedModel, first: MixedModel) -> str | None:
    ours, theirs = model.design, first.design
    if model.method == "rempl":
        return "each pseudo-likelihood is of its own linearised data; refit with method 'laplace' or 'ml'"
    if model.method == "robust":
        return "a robust fit has no likelihood"
    if not model.converged:
        return "it did not converge"
    if model.method != first.method:
        return f"it was fitted by {model.method!r} and another by {first.method!r}"
    if not (ours.rows.index.equals(theirs.rows.index) and np.array_equal(ours.response, theirs.response)):
        return (
            f"they have different rows or responses ({len(ours.rows)} and {len(theirs.rows)} rows); "
            "fit all to the rows that are complete for every model"
        )
    if model.method == "reml" and not _same_columns(ours.fixed.values, theirs.fixed.values):
        return "REML likelihoods with different fixed effects are not comparable; refit with method 'ml'"
    return None


def _same_columns(first: Array, second: Array) -> bool:
    """In any order. Even a change of units shifts a restricted likelihood."""
    if first.shape != second.shape:
        return False
    return all(np.isclose(second, column[:, None], atol=0).all(axis=0).any() for column in first.T)


def _nested(small: MixedModel, large: MixedModel) -> bool:
    inner, outer = small.random_design, large.random_design
    return (
        small.n_parameters < large.n_parameters
        and np.array_equal(inner.group, outer.group)
        and _spans(large.design.fixed.values, small.design.fixed.values)
        and all(
            any(_spans(outer.values[:, wide], inner.values[:, block]) for wide in outer.blocks)
            for block in inner.blocks
        )
    )


def _spans(wide: Array, narrow: Array) -> bool:
    basis = np.linalg.qr(wide)[0]
    left = np.linalg.norm(narrow - basis @ (basis.T @ narrow), axis=0)
    return bool((left < 1e-8 * np.linalg.norm(narrow, axis=0)).all())

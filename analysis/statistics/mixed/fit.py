"""Choosing a fitter, checking that the data can support it, and returning to the user's units."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ....protocols.errors import InputError
from ...common.arrays import Array
from .design import Design, build_design, build_random_design
from .linear import fit_linear
from .logistic import fit_laplace, fit_pseudo_likelihood, plain_logistic
from .problem import Estimate, Problem, whitening
from .result import MixedModel
from .robust import fit_robust

_METHODS = {"gaussian": ("reml", "ml", "rempl", "robust"), "binomial": ("laplace", "rempl")}


def mixed_model(
    formula: str, data: pd.DataFrame, family: str = "gaussian", method: str | None = None
) -> MixedModel:
    """Fit a linear or logistic mixed model with one grouping factor.

    Parameters
    ----------
    formula
        As in lme4: ``"accept ~ offer * partner + (1 + offer | participant_id)"``. ``||`` makes random
        effects uncorrelated, and ``participant_id:session`` groups by a combination. Put a column name
        that holds spaces or symbols in backticks.
    data
        One row per observation. Rows that lack a value which the formula needs are dropped and counted.
    family
        ``"gaussian"``, or ``"binomial"`` for a response of 0 and 1.
    method
        For gaussian: ``"reml"`` (default) and ``"ml"``, with Satterthwaite's degrees of freedom, or
        ``"robust"``, as robustlmm's ``rlmer``. For binomial: ``"laplace"`` (default). For either:
        ``"rempl"``, the restricted pseudo-likelihood of MATLAB's ``fitglme``, with n - p degrees of freedom.

    Returns
    -------
    MixedModel
        Print it for a summary, which says if the fit is singular or did not converge.

    Raises
    ------
    InputError
        If the formula cannot be read or the data cannot support the model.
    """
    if family not in _METHODS:
        raise InputError(f"family must be 'gaussian' or 'binomial', not {family!r}")
    method = _METHODS[family][0] if method is None else method.lower()
    if method not in _METHODS[family]:
        raise InputError(f"method for family {family!r} must be one of {_METHODS[family]}, not {method!r}")
    design = build_design(formula, data)
    random = build_random_design(design)
    x, z = design.fixed.values, random.values
    fixed_units, random_units = whitening(x, [slice(None)]), whitening(z, random.blocks)
    problem = Problem(design.response, x @ fixed_units, z @ random_units, random.group, random.blocks)

    if family == "binomial":
        start = _logistic_start(problem, design, fixed_units)
        estimate = (fit_laplace if method == "laplace" else fit_pseudo_likelihood)(problem, start)
        _refuse_perfect_prediction(problem, estimate)
    else:
        _require_residuals(problem, max(block.stop - block.start for block in random.blocks))
        if method == "robust" and len(random.names) > 1:
            raise InputError("method 'robust' takes one random effect, such as '(1 | participant_id)'")
        estimate = fit_robust(problem) if method == "robust" else fit_linear(problem, method != "ml")
        if estimate.sigma < 1e-6 * problem.y.std():
            raise InputError(
                "the model gives most or all responses exactly, so there is no residual variance"
            )

    if method in ("reml", "rempl"):  # the restricted likelihood depends on the fixed effects' units
        correction = np.linalg.slogdet(fixed_units)[1]
        estimate = replace(estimate, log_likelihood=float(estimate.log_likelihood + correction))
    if method == "rempl":
        estimate = replace(estimate, df=float(x.shape[0] - x.shape[1]))
    return MixedModel(formula, family, method, design, random, estimate, fixed_units, random_units)


def _require_residuals(problem: Problem, block_size: int) -> None:
    n_rows, n_groups = len(problem.y), problem.group.max() + 1
    if n_rows <= n_groups * block_size:
        raise InputError(
            f"{n_rows} rows cannot tell {n_groups} groups x {block_size} random effects from the residuals; "
            "remove a random slope, or give more rows for each group"
        )
    residuals = problem.y - problem.x @ (problem.y @ problem.x / n_rows)
    if np.abs(residuals).max() < 1e-11 * np.abs(problem.y).max():
        raise InputError("the fixed effects give the response exactly, so there is no variance to model")
    if not _varies_within_groups(problem):
        raise InputError("the response never varies within a group; analyse one row for each group instead")


def _logistic_start(problem: Problem, design: Design, fixed_units: Array) -> Array:
    name = design.formula.label(design.formula.response)
    others = problem.y[(problem.y != 0) & (problem.y != 1)]
    if len(others):
        raise InputError(f"family 'binomial' needs a response of 0 and 1, but {name!r} holds {others[0]:g}")
    fixed, finite = plain_logistic(problem.x, problem.y)
    if not finite:
        sizes = np.abs(fixed_units @ fixed) * design.fixed.values.std(axis=0)
        terms = [
            term for term, size in zip(design.fixed.names, sizes, strict=True) if size > sizes.max() / 10
        ]
        raise InputError(
            f"separation: {name!r} is predicted perfectly in some or all rows by {', '.join(terms)}, "
            "so the estimates would be infinite; remove the term or merge levels"
        )
    if not _varies_within_groups(problem):
        raise InputError(
            f"separation: {name!r} never varies within a group, so the variance would be infinite"
        )
    return fixed


def _refuse_perfect_prediction(problem: Problem, estimate: Estimate) -> None:
    """When each group has a sharp threshold of its own, only the approximation keeps the slope finite."""
    margins = problem.predictor(estimate) * (2 * problem.y - 1)
    if margins.min() > 0 and np.median(margins) > 4:
        raise InputError(
            "separation: every group's responses follow from the terms without exception, "
            "so the estimates would be infinite; analyse each group's threshold instead"
        )


def _varies_within_groups(problem: Problem) -> bool:
    one_value = np.empty(problem.group.max() + 1)
    one_value[problem.group] = problem.y
    return bool((problem.y != one_value[problem.group]).any())

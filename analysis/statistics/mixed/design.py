"""From a formula and a table to checked design matrices."""

import re
import warnings
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd
from formulaic import model_matrix
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.transforms import C
from numpy.typing import NDArray

from ....protocols.errors import InputError
from ...common.arrays import Array
from .formula import Formula, parse_formula, require_column

MAX_LEVELS = 100
MAX_RANDOM_EFFECTS = 20
MIN_GROUPS = 3
_EXTRA_FUNCTIONS = {"abs": np.abs, "factor": C, "log1p": np.log1p, "sqrt": np.sqrt}


@dataclass(frozen=True)
class Terms:
    """One side of a formula, which remembers its levels and scalings for new rows."""

    names: list[str]
    values: Array
    spec: Any
    levels: dict[str, pd.Index]  # by alias, for columns of labels

    def on(self, rows: pd.DataFrame, formula: Formula) -> Array:
        rows = rows.copy()
        for alias in self.levels:
            unknown = rows[alias][~rows[alias].isin(self.levels[alias])]
            if len(unknown):
                name = formula.columns[alias]
                raise InputError(f"column {name!r} holds {unknown.iloc[0]}, a level that was not fitted")
            rows[alias] = pd.Categorical(rows[alias], self.levels[alias])
        return evaluate(self.spec, rows, formula).values


@dataclass(frozen=True)
class Design:
    """The complete rows of a table, as a response and fixed effects."""

    formula: Formula
    rows: pd.DataFrame
    response: Array
    fixed: Terms
    n_dropped: int


@dataclass(frozen=True)
class RandomDesign:
    """The random effects of those rows. Effects are correlated within a block and not across blocks."""

    terms: list[Terms]
    names: list[str]
    values: Array
    blocks: list[slice]
    group: NDArray[np.intp]
    labels: pd.Index


def build_design(text: str, data: pd.DataFrame) -> Design:
    if not isinstance(data, pd.DataFrame):
        raise InputError(f"data must be a pandas DataFrame, not {type(data).__name__}")
    formula = parse_formula(text, data.columns)
    table = select(data, formula, list(formula.columns))
    rows = table.dropna().copy()
    if rows.empty:
        counts = ", ".join(f"{formula.columns[alias]} {table[alias].count()}" for alias in table.columns)
        raise InputError(f"no row is complete; values present in {len(table)} rows: {counts}")
    written = " ".join([formula.response, formula.fixed, *(term.effects for term in formula.random)])
    for alias in formula.aliases_in(written):
        declared = bool(re.search(rf"\b(C|factor)\({alias}[,)]", written))
        if not pd.api.types.is_numeric_dtype(rows[alias]):
            rows[alias] = _as_levels(rows[alias], formula.columns[alias], declared)
        elif declared:
            _check_level_count(rows[alias], formula.columns[alias])
    response = evaluate(f"0 + I({formula.response})", rows, formula)
    if len(response.names) != 1 or response.names[0].endswith("]") or not response.values.size:
        name = formula.label(formula.response)
        raise InputError(f"the response {name!r} must be numbers; to model a label, write {name} == 'label'")
    fixed = evaluate(formula.fixed, rows, formula)
    if not fixed.names:
        raise InputError("the model needs at least one fixed effect")
    if len(rows) <= len(fixed.names):
        raise InputError(f"{len(rows)} complete rows are too few for {len(fixed.names)} fixed effects")
    _require_full_rank(fixed.values, fixed.names, "fixed")
    if np.ptp(response.values) == 0:
        raise InputError(f"the response {formula.label(formula.response)!r} has the same value in every row")
    return Design(formula, rows, response.values[:, 0], fixed, len(table) - len(rows))


def build_random_design(design: Design) -> RandomDesign:
    formula = design.formula
    if not formula.random:
        raise InputError("the formula has no random effects; add a term such as '(1 | participant_id)'")
    terms = [evaluate(term.effects, design.rows, formula) for term in formula.random]
    names = [name for term in terms for name in term.names]
    if not 0 < len(names) <= MAX_RANDOM_EFFECTS:
        raise InputError(f"a model takes 1 to {MAX_RANDOM_EFFECTS} random effects, not {len(names)}")
    values = np.hstack([term.values for term in terms])
    _require_full_rank(values, names, "random")
    sizes = []
    for written, term in zip(formula.random, terms, strict=True):
        sizes += [len(term.names)] if written.correlated else [1] * len(term.names)
    blocks = [slice(end - size, end) for size, end in zip(sizes, np.cumsum(sizes), strict=True) if size]
    keys = group_keys(design.rows, formula)
    group, labels = keys.factorize(sort=True)
    if len(labels) < MIN_GROUPS:
        raise InputError(
            f"too few groups: {formula.label(':'.join(formula.grouping))!r} has {len(labels)}, "
            f"and a variance across groups needs at least {MIN_GROUPS}"
        )
    return RandomDesign(terms, names, values, blocks, group, cast(pd.Index, labels).set_names(keys.names))


def select(data: pd.DataFrame, formula: Formula, aliases: list[str]) -> pd.DataFrame:
    names = [str(name) for name in data.columns]
    for alias in aliases:
        require_column(formula.columns[alias], names)
    chosen = data.iloc[:, [names.index(formula.columns[alias]) for alias in aliases]]
    return chosen.set_axis(aliases, axis="columns").infer_objects()


def group_keys(rows: pd.DataFrame, formula: Formula) -> pd.Index:
    keys = rows[list(formula.grouping)].rename(columns=formula.columns)
    return pd.MultiIndex.from_frame(keys) if keys.shape[1] > 1 else pd.Index(keys.iloc[:, 0])


def _as_levels(column: pd.Series, name: str, declared: bool) -> pd.Series:
    levels = column.astype("category").cat.remove_unused_categories()
    labels = levels.cat.categories
    if not (declared or isinstance(column.dtype, pd.CategoricalDtype)):
        # One stray "n/a" makes a column of numbers text, and every number would become a level.
        numbers = pd.to_numeric(pd.Series(labels.astype(str)).str.replace(",", "."), errors="coerce").notna()
        if numbers.sum() > max(2, len(labels) / 2):
            raise InputError(
                f"column {name!r} holds numbers as text, such as {labels[int(numbers.argmin())]!r}; "
                "convert it to numbers or, if they are labels, write it inside C()"
            )
    _check_level_count(levels, name)
    return levels


def _check_level_count(column: pd.Series, name: str) -> None:
    if not 2 <= column.nunique() <= MAX_LEVELS:
        raise InputError(f"a term needs 2 to {MAX_LEVELS} levels, and column {name!r} has {column.nunique()}")


def evaluate(terms: Any, rows: pd.DataFrame, formula: Formula) -> Terms:
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", DataMismatchWarning)  # an unknown level would pass as the first
            matrix = model_matrix(terms, rows, context=_EXTRA_FUNCTIONS, na_action="ignore", output="numpy")
        values = np.asarray(matrix, dtype=float)
    except (FormulaicError, DataMismatchWarning, SyntaxError, TypeError, ValueError) as error:
        cause = formula.label(str(error).splitlines()[0])
        raise InputError(f"the formula cannot be evaluated: {cause}") from error
    names = [formula.label(name) for name in matrix.model_spec.column_names]
    for name, bad in zip(names, (~np.isfinite(values)).sum(axis=0), strict=True):
        if bad:
            raise InputError(f"term {name!r} is infinite or undefined in {bad} of {len(rows)} rows")
    used = str(matrix.model_spec.formula)
    levels = {
        alias: rows[alias].cat.categories
        for alias in formula.aliases_in(used)
        if rows[alias].dtype == "category"
    }
    return Terms(names, values, matrix.model_spec, levels)


def _require_full_rank(values: Array, names: list[str], kind: str) -> None:
    triangle = np.linalg.qr(values, mode="r")
    redundant = np.abs(np.diag(triangle)) <= 1e-9 * np.linalg.norm(triangle, axis=0)[: len(triangle)]
    if redundant.any():
        raise InputError(
            f"the {kind} effects are rank deficient: {names[int(redundant.argmax())]!r} is constant or "
            "follows from the terms before it; remove a term, or look for an empty combination of levels"
        )

"""From a formula of effects to a checked design, with every factor centred.

Centring makes each main effect an average over the other factors, and the intercept the average person's
value.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.tables.cells import names_of
from ..common.arrays import Array, Mask

INTERCEPT = "Intercept"
MOST_TERMS, MOST_LEVELS, MOST_CELLS = 40, 12, 64
# A product of centred factors varies half as much as they do, so one prior would shrink it more.
CROSSING = 2
BASELINES = ("control", "controls", "hc", "healthy", "placebo", "sham", "baseline", "pre", "off", "no")


class Clause(NamedTuple):
    """Terms, each as its factors, and the patterns of the parameters that they act on."""

    parameters: tuple[str, ...]
    terms: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Effects:
    """A parsed formula. A factor is a column's name, or an expression such as log(age)."""

    text: str = ""
    clauses: tuple[Clause, ...] = ()
    columns: tuple[str, ...] = ()

    @property
    def patterns(self) -> list[str]:
        return [pattern for clause in self.clauses for pattern in clause.parameters if pattern != "*"]


def parse_effects(given: str | Sequence[str] | None, available: Iterable[str]) -> Effects:
    """Clauses such as `group * drug` or `alpha_self + alpha_other ~ age`, with semicolons between them."""
    text = given if isinstance(given, str) else "; ".join(given or ())
    if not (parts := [part.strip() for part in text.split(";") if part.strip()]):
        return Effects()
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    from .mixed.formula import parse_formula

    names, clauses, columns = list(available), [], list[str]()
    for part in parts:
        left, _, right = part.rpartition("~")
        right = re.sub(r"[^\W\d][\w.]*(?![\w.(])", lambda word: word[0].lower(), right)
        if "|" in right:
            raise InputError("--effects: leave out terms such as (1 | participant_id); people always vary")
        try:
            formula = parse_formula(f"1 ~ {right}", names)
            if formula.fixed.count("*") > MOST_LEVELS:
                raise InputError(f"it may have {MOST_TERMS} terms at most")
            found: Any = Formula(formula.fixed)
        except (InputError, FormulaicError) as error:
            raise InputError(f"--effects {part!r}: {str(error).splitlines()[0]}") from None
        quoted = replace(
            formula, columns={alias: quoted_name(name) for alias, name in formula.columns.items()}
        )
        terms = [
            tuple(quoted.label(str(factor)) for factor in term.factors) for term in found if str(term) != "1"
        ]
        if len(terms) == len(found):
            raise InputError(f"--effects {part!r}: the intercept always stays, so leave out the 0 or - 1")
        for term in (term for term in terms if len(term) > 1):
            if any({*term} - {factor} not in map(set, terms) for factor in term):
                raise InputError(
                    f"--effects: {':'.join(term)} needs its main effects; write {' * '.join(term)}"
                )
        clauses.append(Clause(tuple(re.findall(r"[^\s,+]+", left)) or ("*",), tuple(terms)))
        columns += formula.columns.values()
    return Effects("; ".join(parts), tuple(clauses), tuple(dict.fromkeys(columns)))


def quoted_name(column: str) -> str:
    """As a formula must spell it."""
    return column if column.isidentifier() else f"`{column}`"


class CodedFactor(NamedTuple):
    """Centred columns as (units, columns), each scaled so that 1 is a change of level or two SDs.

    Attributes
    ----------
    units
        For each column, how many of the factor's own units that 1 is.
    levels
        Each level's row of `values`, with the baseline first. Empty for a continuous factor.
    """

    names: list[str]
    meanings: list[str]
    values: Array
    units: Array
    levels: dict[str, Array]


class EffectsDesign:
    """One row for each unit, and one column for each term, beginning with the intercept.

    Parameters
    ----------
    table
        `participant_id`, any `session`, and the formula's columns, for each unit.

    Attributes
    ----------
    names, meanings
        Of each term: as in `group[T.patient]`, and as in "group (patient minus control)".
    units
        A coefficient divided by this is the effect of one of the term's own units.
    """

    def __init__(self, effects: Effects, table: pd.DataFrame) -> None:
        self._effects = effects
        terms = {frozenset(term): term for clause in effects.clauses for term in clause.terms}
        self._terms = sorted(terms.values(), key=len)
        for column in effects.columns:
            if (lacking := table[column].isna()).any():
                who = names_of(table.loc[lacking].filter(["participant_id", "session"]))
                raise InputError(
                    f"--effects: there is no {column} for {who}. Fill it in, or leave them out by writing "
                    "yes in a column `exclude` of the participants table"
                )
        self.factors = {
            name: _factor(name, table)
            for name in dict.fromkeys(name for term in self._terms for name in term)
        }
        self.names, self.meanings, self._owners, units = [INTERCEPT], ["average"], [frozenset[str]()], [1.0]
        for term in self._terms:
            for parts in product(
                *(
                    zip(own.names, own.meanings, own.units, strict=True)
                    for own in map(self.factors.__getitem__, term)
                )
            ):
                names, meanings, sizes = zip(*parts, strict=True)
                self.names.append(":".join(names))
                self.meanings.append(" × ".join(meanings))
                self._owners.append(frozenset(term))
                units.append(float(np.prod(sizes)) / CROSSING ** (len(term) - 1))
        if len(self.names) > MOST_TERMS + 1:
            raise InputError(f"--effects makes {len(self.names) - 1} terms, and {MOST_TERMS} is the most")
        self.units = np.array(units)
        self.matrix = self._rows({name: factor.values for name, factor in self.factors.items()}, len(table))
        self.require_identified(np.ones(len(self.names), bool), np.ones(len(table), bool))

    def free(self, parameters: Sequence[str]) -> Mask:
        """(terms, parameters): which term acts on which."""
        free = np.zeros((len(self.names), len(parameters)), bool)
        free[0] = True
        for clause in self._effects.clauses:
            named = [any(fnmatchcase(name, pattern) for pattern in clause.parameters) for name in parameters]
            free |= np.outer([owner in map(frozenset, clause.terms) for owner in self._owners], named)
        return free

    def cells(self) -> tuple[pd.DataFrame, Array]:
        """Each combination of levels, and its row of the design with any continuous factor at its mean."""
        levels = {name: factor.levels for name, factor in self.factors.items() if factor.levels}
        while np.prod([len(own) for own in levels.values()]) > MOST_CELLS:
            levels.popitem()
        cells = pd.DataFrame(list(product(*levels.values())), columns=list(levels))
        values = {name: np.zeros((len(cells), len(factor.names))) for name, factor in self.factors.items()}
        values |= {name: np.array([own[level] for level in cells[name]]) for name, own in levels.items()}
        return cells, self._rows(values, len(cells))

    def require_identified(self, terms: Mask, units: Mask, where: str = "") -> None:
        """Name the first of these terms that the earlier ones determine, among these units."""
        matrix, names = self.matrix[units][:, terms], np.array(self.names)[terms]
        for index in range(1, len(names)):
            weights = np.linalg.lstsq(matrix[:, :index], matrix[:, index])[0]
            if np.linalg.norm(matrix[:, :index] @ weights - matrix[:, index]) > 1e-3 * np.sqrt(len(matrix)):
                continue
            if not (others := names[1:index][np.abs(weights[1:]) > 1e-2].tolist()):
                raise InputError(
                    f"--effects: {names[index]} has no effect to find{where}, since it never varies there"
                )
            cause = (
                "some combination of their levels has nobody in it"
                if ":" in names[index]
                else "they are collinear"
            )
            raise InputError(
                f"--effects: the design cannot tell {names[index]} from {', '.join(others)}{where}, because "
                f"{cause}. Leave one of them out"
            )

    def _rows(self, values: Mapping[str, Array], count: int) -> Array:
        def crossed(first: Array, second: Array) -> Array:
            return CROSSING * (first[:, :, None] * second[:, None]).reshape(count, -1)

        return np.hstack(
            [np.ones((count, 1)), *(reduce(crossed, map(values.__getitem__, term)) for term in self._terms)]
        )


def _factor(text: str, table: pd.DataFrame) -> CodedFactor:
    declared = re.fullmatch(r"(?:C|factor)\((`[^`]*`|[\w.]+)\)", text)
    name = (declared[1] if declared else text).strip("`")
    if name not in table:
        from .mixed.design import evaluate
        from .mixed.formula import parse_formula

        formula = parse_formula(f"1 ~ 0 + {text}", table.columns)
        terms = evaluate(
            formula.fixed,
            pd.DataFrame({alias: table[own] for alias, own in formula.columns.items()}),
            formula,
        )
        return _continuous(terms.names, terms.values)
    cells, is_number = table[name], pd.api.types.is_numeric_dtype(table[name]) and not declared
    if (count := cells.nunique()) == 1:
        raise InputError(
            f"--effects: {name} is {_shown(cells.iloc[0])} for everyone, so it has no effect to find"
        )
    if is_number and count > 2:
        return _continuous([name], cells.to_numpy(float)[:, None])
    if count > MOST_LEVELS:
        raise InputError(
            f"--effects: {name} has {count} levels, and {MOST_LEVELS} is the most; a score must be numbers"
        )
    levels = sorted(cells.unique(), key=lambda level: (level not in BASELINES, level))
    if isinstance(cells.dtype, pd.CategoricalDtype):
        levels = [level for level in cells.cat.categories if level in levels]
    for level in levels:
        if len(people := table.loc[cells == level, ["participant_id"]].drop_duplicates()) == 1:
            raise InputError(
                f"--effects: only {names_of(people)} has {name} = {_shown(level)}, and a level needs "
                "two people. "
                "Check its spelling, join it to another level, or exclude that person"
            )
    coding, words = np.eye(count)[:, 1:] - 1 / count, list(map(_shown, levels))
    names = [name] if is_number else [f"{name}[T.{word}]" for word in words[1:]]
    units = np.diff(levels) if is_number else np.ones(count - 1)
    meanings = [
        f"{name} ({word} minus {words[0]})" if units[0] == 1 else f"{name} (per unit)" for word in words[1:]
    ]
    return CodedFactor(
        names,
        meanings,
        coding[pd.Index(levels).get_indexer(pd.Index(cells))],
        units,
        dict(zip(words, coding, strict=True)),
    )


def _continuous(names: list[str], values: Array) -> CodedFactor:
    units = 2 * values.std(axis=0) + 1e-300
    return CodedFactor(
        names, [f"{name} (per unit)" for name in names], (values - values.mean(axis=0)) / units, units, {}
    )


def _shown(level: object) -> str:
    return f"{level:g}" if isinstance(level, float) else str(level)

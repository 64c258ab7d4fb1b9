"""Who took part: groups, traits and covariates from a participants table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from ...protocols.errors import InputError
from ...protocols.settings import one_of
from ...protocols.tables.cells import label
from ...protocols.tables.participants import (
    EXCLUDE,
    ID,
    exclusion_reasons,
    holds_scores,
    labels_of,
    listed,
    match_ids,
    read_participants,
    scores_of,
)

EVERYONE = "all"
DEMOGRAPHICS = ("age", "sex", "gender", "handedness", "education")
MAX_GROUPS, MAX_TRAITS = 8, 30
_CONTROLS = ("control", "controls", "hc")


@dataclass(frozen=True)
class People:
    """Every member is indexed by the trials' own IDs.

    Attributes
    ----------
    group
        Categories, with the reference first. Without groups, everyone is in the group "all".
    excluded
        The reason, for those whom the participants table excludes.
    """

    group: "pd.Series[Any]"
    traits: pd.DataFrame
    covariates: pd.DataFrame
    demographics: pd.DataFrame
    excluded: "pd.Series[Any]"

    @property
    def groups(self) -> list[str]:
        return list(self.group.cat.categories)

    def only(self, ids: "pd.Index[Any]") -> Self:
        kept = self.group.index.isin(ids)
        return replace(
            self,
            group=self.group[kept].cat.remove_unused_categories(),
            traits=self.traits[kept],
            covariates=self.covariates[kept],
            demographics=self.demographics[kept],
        )

    def split(self, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """The rows of each group, from a table that is indexed by ID."""
        return {name: table[self.group.reindex(table.index) == name] for name in self.groups}


@dataclass(frozen=True)
class Roles:
    """The columns that the user named; None leaves the choice to us."""

    group: str | None = None
    reference: str | None = None
    traits: Sequence[str] | None = None
    covariates: Sequence[str] = ()


def read_people(
    trials: pd.DataFrame,
    source: pd.DataFrame | Path | None,
    roles: Roles,
    named: bool,
    notes: list[str],
    warnings: list[str],
) -> People:
    """`named` says that the user chose the source, which was otherwise found beside the data."""
    ids = pd.Index(trials[ID].unique(), name=ID)
    where = "the participants table" if not isinstance(source, Path) else str(source)
    table = pd.DataFrame(index=ids)
    if source is not None:
        table = match_ids(read_participants(source, where, notes), ids, where, named, warnings)
    group = _spelt(roles.group or "group")
    covariates = list(dict.fromkeys(map(_spelt, roles.covariates)))
    traits = None if roles.traits is None else list(dict.fromkeys(map(_spelt, roles.traits)))
    table = _with_trial_columns(table, trials, [group, *covariates, *(traits or ())], where)
    for name in (*([group] if roles.group else ()), *covariates, *(traits or ())):
        if name not in table:
            if source is None:
                raise InputError(
                    f"the column {name!r} needs a participants table; give one with --participants"
                )
            raise InputError(
                f"{where} has no values in a column {name!r}; {one_of(name, list(table.columns))}"
            )
    if traits is None:
        others = [name for name in table if name not in (group, EXCLUDE, *covariates, *DEMOGRAPHICS)]
        traits = [str(name) for name in others if holds_scores(table[name])]
    if len(traits) + len(covariates) > MAX_TRAITS:
        raise InputError(
            f"{where}: {len(traits) + len(covariates)} traits and covariates are more than the "
            f"{MAX_TRAITS} that one run takes; choose with --traits"
        )
    if twice := [name for name in (group, *covariates) if [group, *covariates, *traits].count(name) > 1]:
        raise InputError(f"the column {twice[0]!r} can be only one of the group, a trait and a covariate")
    demographics = [
        name for name in DEMOGRAPHICS if name in table and name not in (group, *covariates, *traits)
    ]
    if unused := [
        name for name in table if name not in (group, EXCLUDE, *traits, *covariates, *demographics)
    ]:
        notes.append(f"Columns of the participants table that were not used: {', '.join(map(str, unused))}.")

    def columns(names: list[str], scores: bool) -> pd.DataFrame:
        typed = {
            name: scores_of(table[name], where)
            if scores or holds_scores(table[name])
            else labels_of(table[name])
            for name in names
        }
        return pd.DataFrame(typed, index=ids)

    return People(
        _groups(table.get(group), ids, roles.reference),
        columns(traits, scores=True),
        columns(covariates, scores=False),
        columns(demographics, scores=False),
        exclusion_reasons(table[EXCLUDE] if EXCLUDE in table else pd.Series(dtype=str), where),
    )


def _spelt(name: str) -> str:
    return name.strip().lower()


def _with_trial_columns(
    table: pd.DataFrame, trials: pd.DataFrame, names: list[str], where: str
) -> pd.DataFrame:
    """A trial table may itself say which group a person is in, or what they scored."""
    for name in (name for name in names if name in trials):
        values = trials[name].groupby(trials[ID])
        if (changing := values.nunique() > 1).any():
            if name in table:
                continue
            who = listed(changing.index[changing])
            raise InputError(f"{name} changes between the trials of {who}, so it does not describe a person")
        own = values.first().reindex(table.index)
        if name in table:
            ours, theirs = labels_of(own), labels_of(table[name])
            if (differs := ours.notna() & theirs.notna() & (ours != theirs)).any():
                raise InputError(
                    f"the trials and {where} disagree on the {name} of {listed(table.index[differs])}: "
                    f"{ours[differs].iloc[0]!r} against {theirs[differs].iloc[0]!r}"
                )
            own = table[name].astype(object).fillna(own.astype(object))
        table = table.assign(**{name: own})
    return table


def _groups(column: "pd.Series[Any] | None", ids: "pd.Index[Any]", reference: str | None) -> "pd.Series[Any]":
    cells = pd.Series(EVERYONE, ids) if column is None or column.isna().all() else labels_of(column)
    cells = cells.str.replace(r"(?<=\w)[.,;]+$", "", regex=True)
    levels = list(cells.dropna().unique())
    if len(levels) > MAX_GROUPS:
        raise InputError(
            f"the column {cells.name!r} makes {len(levels)} groups, and {MAX_GROUPS} is the most; "
            "choose another with --group"
        )
    levels.sort(key=lambda level: level not in _CONTROLS)
    if reference is not None:
        if label(reference) not in levels:
            raise InputError(f"--reference: there is no group {reference!r}; {one_of(reference, levels)}")
        levels.sort(key=lambda level: level != label(reference))
    return pd.Series(pd.Categorical(cells.reindex(ids), levels), ids, name="group")

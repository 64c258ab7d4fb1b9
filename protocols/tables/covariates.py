"""What is known of each person and session besides their trials: groups, conditions, traits and scores."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from .cells import names_of
from .participants import (
    EXCLUDE,
    ID,
    exclusion_reasons,
    find_participants,
    holds_scores,
    labels_of,
    listed,
    match_ids,
    read_participants,
    scores_of,
)
from .sheet import NUMBER, read_sheet
from .table import TrialTable

SESSION_COLUMNS = ("session_id", "session")
TRIALS, SESSIONS = "the trial table", "the sessions files"
Source = pd.DataFrame | str | Path


class Covariates:
    """The trial table, the participants table, and a data set's sessions and phenotype files, as one.

    Parameters
    ----------
    beside
        What the trials were read from.
    participants
        By default the table beside the trials, if there is one.

    Attributes
    ----------
    levels
        Columns of categories by person, with the baseline first, that stand in place of the tables' own.
    """

    def __init__(
        self, trials: pd.DataFrame, beside: Source, participants: Source | None, notes: list[str]
    ) -> None:
        self._folder, self.levels = None, dict[str, "pd.Series[Any]"]()
        found = Path(participants) if isinstance(participants, str) else participants
        if not isinstance(beside, pd.DataFrame):
            self._folder = Path(beside) if Path(beside).is_dir() else Path(beside).parent
            found = find_participants(Path(beside)) if found is None else found
        self.source, self.named = found, participants is not None
        self.where = str(found) if isinstance(found, Path) else "the participants table"
        ids = pd.Index(trials[ID].unique(), name=ID)
        self.people = pd.DataFrame(index=ids)
        if found is not None:
            table = read_participants(found, self.where, notes)
            self.people = match_ids(table, ids, self.where, self.named, notes)

    def without_excluded(self, data: TrialTable) -> TrialTable:
        reasons = (
            exclusion_reasons(self.people[EXCLUDE], self.where) if EXCLUDE in self.people else pd.Series()
        )
        kept = data.trials[~data.trials[ID].isin(reasons.index)].reset_index(drop=True)
        if kept.empty:
            raise InputError(f"{self.where} excludes everyone")
        notes = [
            f"Excluded by {self.where}: {listed(own.index)}: {reason}."
            for reason, own in reasons.groupby(reasons)
        ]
        return replace(data, trials=kept, notes=[*data.notes, *notes])

    @property
    def of_sessions(self) -> list[str]:
        return [str(name) for name in self._others.get(SESSIONS, ())]

    def names(self, trials: pd.DataFrame) -> list[str]:
        tables = (self.people, *self._others.values(), trials)
        return [str(name) for name in dict.fromkeys(name for table in tables for name in table) if name != ID]

    def column(self, name: str, trials: pd.DataFrame) -> "pd.Series[Any]":
        """For each trial: a number, or a label in lower case. Tables that both have the column must agree."""
        if name in self.levels:
            return self.levels[name].reindex(trials[ID]).set_axis(trials.index)
        sessions = trials["session"] if "session" in trials else pd.Series("", trials.index)
        visits, keys = pd.MultiIndex.from_arrays([trials[ID], sessions]).factorize()
        cells = pd.Series(None, trials.index, "str")
        for where, values in self._sources(name, trials, keys):
            own = values if where == TRIALS else values.take(visits).set_axis(trials.index)
            if (differs := own.notna() & cells.notna() & (own != cells)).any():
                raise InputError(
                    f"{where} disagrees with another table on the {name} of "
                    f"{names_of(trials.loc[differs, [ID]])}: "
                    f"{own[differs].iloc[0]!r} against {cells[differs].iloc[0]!r}"
                )
            cells = cells.fillna(own)
        distinct = pd.Series(cells.dropna().unique(), dtype="str")
        if name != "session" and (distinct.str.fullmatch(NUMBER).all() or holds_scores(distinct)):
            return scores_of(cells.set_axis(trials[ID]).rename(name), "--effects").set_axis(trials.index)
        return cells

    def _sources(self, name: str, trials: pd.DataFrame, keys: Any) -> Iterator[tuple[str, "pd.Series[Any]"]]:
        """The trial table's labels for each trial, and the others' for each person and session."""
        if name in trials:
            yield TRIALS, labels_of(trials[name])
        if name in self.people:
            yield self.where, labels_of(self.people[name]).reindex(keys.get_level_values(0))
        for where, table in self._others.items():
            if name not in table:
                continue
            cells = labels_of(table[name]).dropna()
            people = cells.index.get_level_values(0)
            if (twice := cells.groupby(level=[0, 1]).nunique() > 1).any():
                raise InputError(f"{where} has more than one {name} for one session of {twice.idxmax()[0]}")  # type: ignore[index]
            values = cells.to_dict()
            # A questionnaire that was given once describes the person; a session's condition does not.
            single = ~people.duplicated(keep=False) & where.startswith("phenotype/")
            once = dict(zip(people[single], cells[single], strict=True))
            found = [
                values.get((_key(person, "sub"), _key(session, "ses")), once.get(_key(person, "sub")))
                for person, session in keys
            ]
            yield where, pd.Series(found, dtype="str")

    @cached_property
    def _others(self) -> dict[str, pd.DataFrame]:
        """Indexed by person and session."""
        if self._folder is None:
            return {}
        sessions = [
            *self._folder.glob("sessions.tsv"),
            *sorted(self._folder.glob("sub-*/sub-*_sessions.tsv")),
        ]
        groups = {
            f"phenotype/{path.name}": [path] for path in sorted(self._folder.glob("phenotype/[!.]*.tsv"))
        }
        groups |= {SESSIONS: sessions} if sessions else {}
        return {where: pd.concat(map(_by_visit, paths)) for where, paths in groups.items()}


def _key(cell: object, prefix: str) -> str:
    return str(cell).lower().removeprefix(f"{prefix}-")


def _by_visit(path: Path) -> pd.DataFrame:
    table = read_sheet(path, (ID, *SESSION_COLUMNS))
    if ID not in table and not path.name.startswith("sub-"):
        raise InputError(f"{path}: no column {ID!r}")
    people = table.get(ID, [path.name.partition("_")[0]] * len(table))
    sessions = next((table[name].fillna("") for name in SESSION_COLUMNS if name in table), [""] * len(table))
    index = pd.MultiIndex.from_arrays(
        [[_key(cell, "sub") for cell in people], [_key(cell, "ses") for cell in sessions]]
    )
    return table.drop(columns=[ID, *SESSION_COLUMNS], errors="ignore").set_axis(index)

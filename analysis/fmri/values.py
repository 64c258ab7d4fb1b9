"""Joining fitted trial-wise values to a run's events, after checking that they are this run's."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.tables import read_sheet
from ...protocols.tables.sheet import as_text, column_names
from .runs import Run, finished

if TYPE_CHECKING:
    from ..fitting import Fit

Fitted: TypeAlias = "str | Path | pd.DataFrame | Fit"
TRIAL = ["block", "trial"]
NO_SESSION = ("none", "nan")


class FittedValues:
    """A fit's trial table, by participant and session."""

    def __init__(self, source: Fitted) -> None:
        self.name = "the fit"
        if isinstance(source, str | Path):
            path = Path(source, "trials.tsv") if Path(source).is_dir() else Path(source)
            self.name, table = str(path), read_sheet(path)
        else:
            table = source if isinstance(source, pd.DataFrame) else source.trials()
            table = table.set_axis(column_names(list(table.columns), self.name), axis=1)
        for name in ("participant_id", *TRIAL):
            if name not in table:
                raise InputError(
                    f"{self.name}: no column {name!r}; give the folder that `sociolab fit` wrote"
                )
        for name in TRIAL:
            if not pd.api.types.is_numeric_dtype(table[name]) or table[name].isna().any():
                raise InputError(f"{self.name}: {name} must be a number in every row")
        self.columns = list(table.columns)
        self.model = ", ".join(map(str, table["model"].dropna().unique())) if "model" in table else "unnamed"
        people = table["participant_id"].map(lambda cell: as_text(cell).lower().removeprefix("sub-"))
        sessions = table["session"].map(_session) if "session" in table else pd.Series("", table.index)
        self._visits = dict(iter(table.groupby([people, sessions])))

    def covers(self, run: Run) -> bool:
        return self._key(run) in self._visits

    def of(self, run: Run, wanted: Sequence[str], identifying: Sequence[str]) -> pd.DataFrame:
        """The wanted columns, for each row of the run's events.

        The `identifying` columns, such as the choices, must be the same in the fit as in the events.
        """
        events, own = run.events, self._visits[self._key(run)]
        if not set(TRIAL) <= set(events):
            raise InputError(f"{run.key}: its events need block and trial columns to be joined to a fit")
        index = pd.MultiIndex.from_frame(own[TRIAL].astype(float))
        if index.has_duplicates:
            raise InputError(f"{self.name} has some trials of {run.key.visit} twice")
        trials = events[finished(events)]
        places = index.get_indexer(pd.MultiIndex.from_frame(trials[TRIAL].astype(float)))
        if (places < 0).any():
            raise InputError(
                f"{self.name} lacks {_name_trial(trials, places < 0)} of {run.key}: fit these data again"
            )
        fitted = own.iloc[places].set_axis(trials.index)
        for name in (name for name in identifying if name in trials and name in fitted):
            differs = _differs(trials[name], fitted[name])
            if (
                name == "response_time"
            ):  # the events have one for each phase, and the fit the choice's, if sound
                differs &= (trials["trial_type"] == "choice") & fitted[name].notna()
            if differs.any():
                row = differs.to_numpy().argmax()
                raise InputError(
                    f"{self.name} was fitted to other data: in {_name_trial(trials, differs)} of {run.key}, "
                    f"{name} is {fitted[name].iloc[row]} there and {trials[name].iloc[row]} in the events"
                )
        return fitted[list(wanted)].reindex(events.index)

    def _key(self, run: Run) -> tuple[str, str]:
        return run.key.subject.lower(), run.key.session.lower()


def _session(cell: object) -> str:
    text = as_text(cell).lower().removeprefix("ses-")
    return "" if text in NO_SESSION else text


def _differs(ours: "pd.Series[Any]", theirs: "pd.Series[Any]") -> "pd.Series[bool]":
    if pd.api.types.is_numeric_dtype(ours) and pd.api.types.is_numeric_dtype(theirs):
        return pd.Series(~np.isclose(ours, theirs, rtol=0, atol=0.006, equal_nan=True), ours.index)
    first, second = ([as_text(cell).lower() for cell in column.tolist()] for column in (ours, theirs))
    return pd.Series(np.array(first) != np.array(second), ours.index) & (ours.notna() | theirs.notna())


def _name_trial(trials: pd.DataFrame, marked: Any) -> str:
    block, trial = trials.loc[marked, TRIAL].iloc[0]
    return f"block {block:g}, trial {trial:g}"

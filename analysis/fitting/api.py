"""Where a fit begins."""

from collections.abc import Iterable
from pathlib import Path
from typing import get_args

import pandas as pd

from ...protocols.errors import InputError
from ...protocols.protocol import Protocol
from ...protocols.settings import one_of
from ...protocols.tables import TrialTable, read_trials
from ...protocols.tsv import refuse_existing, write_table
from ..common.progress import progress_bars
from ..models import Model, Split, find_models, layout_of
from ..models.layout import Method
from ..models.lookup import ModelSource
from ..models.rows import column_of, level_text
from .cohort import Cohort, Sessions, cohorts_of
from .model_fit import ModelFit
from .result import FitResult

# With fewer people a group's variance cannot be estimated, and EM would give them all the same values.
FEWEST_FOR_EM = 5
METHODS = {"em": "hierarchical EM", "ml": "maximum likelihood"}
Models = ModelSource | Iterable[ModelSource] | None
TABLES = ("parameters", "models", "trials", "evidence", "population", "families")
FILES = (*(f"{name}.tsv" for name in TABLES), "report.html")


class Fit(FitResult):
    """What `fit` returns: a `FitResult` that can write its files."""

    def write(self, out: str | Path, progress: bool = True) -> None:
        """Write the tables and `report.html` into a folder. Nothing is overwritten."""
        from .report import fit_report  # Matplotlib is slow to import

        out = Path(out)
        refuse_existing(*(out / name for name in FILES))
        with progress_bars(progress) as bars:
            for fit in bars.track(list(self.every_fit()), description="Comparing"):
                _ = fit.integrated_bic
        tables = (
            self.parameters,
            self.comparison(),
            self.trials(),
            self.evidence,
            self.population,
            self.families(),
        )
        report = fit_report(self)  # before any file, so that a failure leaves nothing in the way
        for name, table in zip(TABLES, tables, strict=True):
            if not table.empty:
                write_table(out / f"{name}.tsv", table)
        report.write(out / "report.html")


def fit(
    trials: pd.DataFrame | str | Path,
    protocol: str | Path | Protocol | None = None,
    models: Models = None,
    *,
    method: Method | None = None,
    sessions: Sessions = "apart",
    columns: str | Path | None = None,
    include_simulated: bool = False,
    progress: bool = True,
) -> Fit:
    """Read and check trials, and fit models to them.

    Parameters
    ----------
    trials
        A trial table, as a DataFrame, a file or a folder of files; or a BIDS data set.
    protocol
        A built-in's name or a TOML file. By default the data's own.
    models
        Names, `.py` files, or `Model` classes or objects. By default all of the paradigm's.
    method
        "em" (hierarchical) or "ml" (maximum likelihood). By default the paradigm's, or "ml" for under five
        participants.
    sessions
        "apart" gives each session its own parameters, from one population; "together" gives a person one set.
    columns
        A column file, which translates another lab's names and codes.
    include_simulated
        Pool simulated trials with real ones.
    """
    data = read_trials(trials, protocol, columns, include_simulated)
    return fit_checked(data, models, method=method, sessions=sessions, progress=progress)


def fit_checked(
    data: TrialTable,
    models: Models = None,
    *,
    method: Method | None = None,
    sessions: Sessions = "apart",
    progress: bool = False,
) -> Fit:
    """`fit` without the reading, for trials known to be sound and in order, such as simulated ones."""
    for name, given, allowed in (("method", method or "em", Method), ("sessions", sessions, Sessions)):
        if given not in get_args(allowed):
            raise InputError(f"{name} cannot be {given!r}; {one_of(given, get_args(allowed))}")
    chosen = find_models(data.protocol, models)
    notes = list(data.notes)
    if models is None:
        chosen = _with_trials_for(chosen, data.trials, notes)
    cohorts = cohorts_of(data.trials, data.protocol, sessions, notes)
    method = _choose_method(method, cohorts, notes)
    with progress_bars(progress) as bars:
        fits = [
            [
                ModelFit(cohort, model, method)
                for model in bars.track(
                    chosen, description=" ".join(["Fitting", *map(str, cohort.level.values())])
                )
            ]
            for cohort in cohorts
        ]
    notes += dict.fromkeys(note for row in fits for fit in row for note in fit.notes)
    notes.append(_describe(fits, sessions))
    return Fit(data, fits, notes)


def _with_trials_for(models: list[Model], trials: pd.DataFrame, notes: list[str]) -> list[Model]:
    """Leave out models with a parameter for a condition that never occurs, as in a plain bandit task."""
    splits = {
        model: [split for split in model.parameters.values() if isinstance(split, Split)] for model in models
    }
    columns = {split.column for own in splits.values() for split in own}
    levels = {column: set(map(level_text, column_of(trials, column).unique())) for column in columns}

    def lacks_trials(split: Split) -> bool:
        used = {name for level, name in split.names.items() if level in levels[split.column]}
        return used != set(split.names.values())

    idle = [model for model in models if any(map(lacks_trials, splits[model]))]
    if len(idle) in (0, len(models)):
        return models
    names = ", ".join(model.name for model in idle)
    notes.append(f"Not fitted, for having a parameter of a condition that these trials lack: {names}.")
    return [model for model in models if model not in idle]


def _choose_method(asked: Method | None, cohorts: list[Cohort], notes: list[str]) -> Method:
    method = asked or layout_of(cohorts[0].protocol).method
    if method == "ml" or min(len(cohort.labels) for cohort in cohorts) >= FEWEST_FOR_EM:
        return method
    reason = f"Hierarchical EM needs at least {FEWEST_FOR_EM} participants or sessions"
    if asked:
        raise InputError(f"{reason}; use --method ml")
    notes.append(f"{reason}, so each is fitted alone.")
    return "ml"


def _describe(fits: list[list[ModelFit]], sessions: Sessions) -> str:
    firsts = [row[0] for row in fits]
    cohort = firsts[0].cohort
    people = len({person for fit in firsts for person in fit.cohort.labels["participant_id"]})
    choices = int(sum(fit.likelihood.choices.sum() for fit in firsts))
    text = f"Fitted {choices:,} choices of {people:,} participant{'s' * (people > 1)}"
    text += f" by {METHODS[firsts[0].method]}"
    text += f", apart for each {' and '.join(cohort.level)}." if cohort.level else "."
    if "session" in cohort.trials and len(cohort.trials.groupby(["participant_id", "session"])) > people:
        shared = "Each session has its own" if sessions == "apart" else "A person's sessions share their"
        text += f" {shared} parameters."
    return text

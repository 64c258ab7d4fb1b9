"""Where a fit begins."""

import fnmatch
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import get_args

import pandas as pd

from ...protocols.errors import InputError
from ...protocols.participant import check_seed
from ...protocols.protocol import Protocol
from ...protocols.settings import one_of
from ...protocols.tables import TrialTable, read_trials
from ...protocols.tables.covariates import Covariates
from ...protocols.tsv import refuse_existing, write_table
from ..common.progress import progress_bars
from ..models import Model, Split, find_models
from ..models.layout import Method
from ..models.lookup import ModelSource
from ..models.rows import column_of, level_text
from ..statistics.effects import Effects, parse_effects
from .bayes.priors import Priors
from .cohort import Cohort, Sessions, cohorts_of
from .draws_file import write_draws
from .findings import METHODS, summary
from .likelihood import require_comparable
from .model_fit import ModelFit
from .parallel import sample_all
from .point_fit import PointFit
from .posterior_fit import PosteriorFit, Sampling
from .result import FitResult

# With fewer people a group's variance cannot be estimated, and EM would give them all the same values.
FEWEST_FOR_EM = 5
Models = ModelSource | Iterable[ModelSource] | None


TABLES = (
    "parameters",
    "evidence",
    "population",
    "effects",
    "contrasts",
    "groups",
    "correlations",
    "priors",
    "checks",
)
FILES = (
    *(f"{name}.tsv" for name in (*TABLES, "models", "trials", "families")),
    "report.html",
    "figures",
    "draws",
)
LEAST_ESS, MOST_ESS = 100, 20_000


class Fit(FitResult):
    """What `fit` returns: a `FitResult` that can describe itself and write its files."""

    def summary(self) -> str:
        """The notes, the comparison, the effects, the findings and the warnings, as plain text."""
        return summary(self)

    def write(self, out: str | Path, progress: bool = True) -> None:
        """Write the tables, draws, figures and `report.html` into a folder. Nothing is overwritten."""
        from .report import fit_report  # Matplotlib is slow to import

        out = Path(out)
        refuse_existing(*(out / name for name in FILES))
        with progress_bars(progress) as bars:
            for fit in bars.track(list(self.every_fit()), description="Comparing"):
                _ = fit.integrated_bic
        tables = {name: getattr(self, name) for name in TABLES}
        tables |= {"models": self.comparison(), "trials": self.trials(), "families": self.families()}
        report = fit_report(self)  # before any file, so that a failure leaves nothing in the way
        for name, table in tables.items():
            if not table.empty:
                write_table(out / f"{name}.tsv", table)
        write_draws(self.posteriors(), out / "draws")
        report.write(out / "report.html")


def fit(
    trials: pd.DataFrame | str | Path,
    protocol: str | Path | Protocol | None = None,
    models: Models = None,
    *,
    method: Method | None = None,
    effects: str | Sequence[str] | None = None,
    participants: pd.DataFrame | str | Path | None = None,
    correlated: bool = True,
    priors: Mapping[str, str] | None = None,
    ess: int = 1000,
    seed: int = 0,
    sessions: Sessions = "apart",
    columns: str | Path | None = None,
    include_simulated: bool = False,
    workers: int | None = None,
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
        "bayes" (the hierarchical posterior), "em" (hierarchical EM) or "ml" (maximum likelihood). By default
        "bayes", or "ml" for under five participants or sessions.
    effects
        A formula such as "group * drug + age", or "alpha* ~ group; temperature ~ age" for named parameters.
    participants
        A table with one row a person. By default the `participants.tsv` beside the trials, if there is one.
    correlated, priors
        Whether parameters may correlate across people; and changes to the priors, such as
        `{"sd": "halfnormal(1)", "temperature.mean": "normal(-2, 2)"}`.
    ess, seed
        The effective sample size that each group parameter is to reach, and the seed of the draws.
    sessions
        "apart" gives each session its own parameters; "together" gives a person one set.
    columns
        A column file, which translates another lab's names and codes.
    include_simulated
        Pool simulated trials with real ones.
    workers
        How many processes sample the models. By default one for each core.
    """
    data = read_trials(trials, protocol, columns, include_simulated, strict=False)
    covariates = Covariates(data.trials, trials, participants, data.notes)
    return fit_checked(
        covariates.without_excluded(data),
        models,
        method=method,
        effects=effects,
        covariates=covariates,
        correlated=correlated,
        priors=priors,
        ess=ess,
        seed=seed,
        sessions=sessions,
        workers=workers,
        progress=progress,
    )


def fit_checked(
    data: TrialTable,
    models: Models = None,
    *,
    method: Method | None = None,
    effects: str | Sequence[str] | None = None,
    covariates: Covariates | None = None,
    correlated: bool = True,
    priors: Mapping[str, str] | None = None,
    ess: int = 1000,
    seed: int = 0,
    sessions: Sessions = "apart",
    workers: int | None = None,
    progress: bool = False,
) -> Fit:
    """`fit` without the reading, for trials known to be sound and in order, such as simulated ones."""
    for name, given, allowed in (("method", method or "bayes", Method), ("sessions", sessions, Sessions)):
        if given not in get_args(allowed):
            raise InputError(f"{name} cannot be {given!r}; {one_of(given, get_args(allowed))}")
    if method in ("em", "ml") and (effects or priors):
        raise InputError(
            f"--effects and --prior belong to the hierarchical posterior, so leave out --method {method}"
        )
    if not LEAST_ESS <= ess <= MOST_ESS:
        raise InputError(f"--ess must be from {LEAST_ESS} to {MOST_ESS:,}, got {ess}")
    check_seed(seed)
    chosen, notes, table = find_models(data.protocol, models), list(data.notes), data.trials
    if models is None:
        chosen = _with_trials_for(chosen, table, notes)
    formula, known = Effects(), pd.DataFrame()
    if effects:
        covariates = covariates or Covariates(table, table, None, notes)
        formula = parse_effects(effects, covariates.names(table))
        known = pd.DataFrame({name: covariates.column(name, table) for name in formula.columns})
        chosen = _with_parameters(chosen, formula.patterns, notes, keep_others=models is not None)
    sampling = Sampling(Priors.parse(priors or {}, chosen), correlated, ess, seed)
    cohorts = cohorts_of(data, sessions, formula, known, notes)
    method = _choose_method("bayes" if effects or priors else method, cohorts, notes)
    require_comparable(chosen, cohorts[0].sequences)
    pairs = [(cohort, model) for cohort in cohorts for model in chosen]
    every: Sequence[ModelFit]
    with progress_bars(progress) as bars:
        if method == "bayes":
            every = posteriors = [PosteriorFit(cohort, model, sampling) for cohort, model in pairs]
            for index, draws in bars.track(
                sample_all(posteriors, workers), len(pairs), description="Sampling"
            ):
                posteriors[index].receive(draws)
        else:
            every = [
                PointFit(cohort, model, method) for cohort, model in bars.track(pairs, description="Fitting")
            ]
    fits = [list(every[first : first + len(chosen)]) for first in range(0, len(every), len(chosen))]
    notes += dict.fromkeys(note for fit in every for note in fit.notes)
    notes.append(_describe(fits, sessions))
    return Fit(data, fits, notes, formula.text)


def _with_parameters(
    models: list[Model], patterns: list[str], notes: list[str], keep_others: bool
) -> list[Model]:
    """By default, only the models that have every parameter that the effects name."""
    names = {name: None for model in models for name in model.free}
    for pattern in patterns:
        if not fnmatch.filter(names, pattern):
            raise InputError(f"--effects: no model has a parameter {pattern!r}; {one_of(pattern, names)}")
    lacking = [
        model for model in models if not all(fnmatch.filter(model.free, pattern) for pattern in patterns)
    ]
    keep_others |= len(lacking) == len(models)
    if lacking:
        fate = (
            "Fitted without the effects on parameters that they lack"
            if keep_others
            else "Not fitted, for lacking a parameter that the effects name"
        )
        notes.append(f"{fate}: {', '.join(model.name for model in lacking)}.")
    return [model for model in models if keep_others or model not in lacking]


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
    if asked in ("bayes", "ml") or min(len(cohort.labels) for cohort in cohorts) >= FEWEST_FOR_EM:
        return asked or "bayes"
    reason = f"needs at least {FEWEST_FOR_EM} participants or sessions"
    if asked:
        raise InputError(f"Hierarchical EM {reason}; use --method ml")
    notes.append(f"Estimating a population {reason}, so each is fitted alone.")
    return "ml"


def _describe(fits: list[list[ModelFit]], sessions: Sessions) -> str:
    firsts = [row[0] for row in fits]
    cohort = firsts[0].cohort
    people = len({person for fit in firsts for person in fit.cohort.labels["participant_id"]})
    choices = int(sum(fit.likelihood.choices.sum() for fit in firsts))
    kind = "choices" if firsts[0].likelihood.binding.plain else "answers"
    text = f"Fitted {choices:,} {kind} of {people:,} participant{'s' * (people > 1)}"
    text += f" by {METHODS[firsts[0].method]}"
    text += f", apart for each {' and '.join(cohort.level)}." if cohort.level else "."
    if "session" in cohort.trials and len(cohort.trials.groupby(["participant_id", "session"])) > people:
        shared = "Each session has its own" if sessions == "apart" else "A person's sessions share their"
        text += f" {shared} parameters."
    return text

"""Trials and concentrations in; levels, the neural models and a report out."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.settings import one_of
from ...protocols.tables import read_trials
from ...protocols.tsv import refuse_existing, write_table
from ..paradigms.ultimatum.measures import code_trials
from ..statistics.mixed import MixedModel
from .epochs import TRIAL_KEYS, levels_of
from .matlab import read_behaviour
from .neural_models import MODELS
from .result import NeuralFits
from .sources import epochs_by_trial
from .waveform import ANALYTES

FILES = ("levels.tsv", "coefficients.tsv", "models.tsv", "intercepts.tsv", "report.html")
METHODS = ("rempl", "reml", "ml")
TERMS = ("dataset", "condition", "choice", "order", "value", "difference", "kept", "has_history")


class Results(NeuralFits):
    """What `analyse` returns: `NeuralFits` that can write their files."""

    def write(self, folder: str | Path) -> None:
        """Write levels.tsv, coefficients.tsv, models.tsv, intercepts.tsv and report.html."""
        from .report import write_report  # Matplotlib is slow to import

        *paths, report = (Path(folder) / name for name in FILES)
        refuse_existing(*paths, report)
        for path, table in zip(
            paths, (self.levels, self.coefficients, self.models, self.intercepts), strict=True
        ):
            write_table(path, table.assign(simulated=int(self.simulated)))
        write_report(self, report)


def analyse(
    trials: pd.DataFrame | str | Path,
    concentrations: pd.DataFrame | str | Path | None = None,
    analytes: Sequence[str] | None = None,
    event: str = "offer",
    method: str = "reml",
    columns: str | Path | None = None,
    include_simulated: bool = False,
) -> Results:
    """Compute each trial's levels, and fit N-M1 to N-M5 to each analyte.

    Parameters
    ----------
    trials
        Ultimatum trials, as `read_trials` takes them, or a folder with the authors' behaviour files.
    concentrations
        A table, or a folder of them: epochs, or series for trials that have an `onset`. Or a folder with
        the authors' .mat epochs. By default they are sought in the folder `trials`.
    analytes
        By default dopamine and serotonin, as far as they are there.
    event
        offer, avatar, decision, emotion, or a phase of our task.
    method
        "reml" has Satterthwaite's degrees of freedom. "rempl", the paper's, gives the same estimates and
        overstates the evidence.
    columns, include_simulated
        As in `read_trials`.
    """
    if method not in METHODS:
        raise InputError(f"no method {method!r}; {one_of(method, METHODS)}")
    if concentrations is None:
        if isinstance(trials, pd.DataFrame) or not Path(trials).is_dir():
            raise InputError("name the concentrations too, after the trials")
        concentrations = trials
    theirs = None if isinstance(trials, pd.DataFrame) else read_behaviour(Path(trials))
    table = read_trials(trials if theirs is None else theirs, "ultimatum", columns, include_simulated)
    notes = list(table.notes)
    source = concentrations if isinstance(concentrations, pd.DataFrame) else Path(concentrations)
    epochs, simulated = epochs_by_trial(table.trials, source, event, include_simulated, notes)
    epochs = {name: epochs[name] for name in _chosen(analytes, sorted(epochs, key=ANALYTES.index))}
    coded = code_trials(table.trials)
    coded = coded[[*(name for name in TRIAL_KEYS if name in coded), *TERMS]]
    if len(mixed := coded.loc[coded["order"].isna(), "dataset"].unique()):
        notes.append(
            f"The partners took turns, unlike in the paper's blocks, in: {', '.join(mixed)}. N-M2 and the "
            "figures of blocks leave these out, and a slow effect of the partner has no time to build up."
        )
    tables, checks = [], dict[tuple[str, str], MixedModel]()
    fits: dict[tuple[str, str], MixedModel] = {}
    for analyte, samples in epochs.items():
        levels = coded.assign(analyte=analyte, **levels_of(samples))
        tables.append(levels)
        if lacking := (levels["kept"] & levels["relative"].isna()).sum():
            notes.append(f"{lacking:,} of {levels['kept'].sum():,} answered trials lack {analyte} samples.")
        fits |= {(analyte, name): fit for name, fit in _fit_all(levels, analyte, method, notes).items()}
        for name in (name for own, name in fits if own == analyte):
            checks[analyte, name] = MODELS[name].fit_intercepts(levels, method)
    everything = pd.concat(tables, ignore_index=True)
    if np.isnan(everything.loc[everything["kept"], "overall"]).all():
        raise InputError("no answered trial has all ten samples after its event")
    return Results(everything, epochs, fits, event, simulated or table.simulated, notes, checks)


def _chosen(analytes: Sequence[str] | None, present: list[str]) -> list[str]:
    usual = [name for name in present if name in ("dopamine", "serotonin")] or present
    chosen = [name.strip().lower() for name in analytes] if analytes else usual
    for name in chosen:
        if name not in present:
            raise InputError(f"the concentrations hold no {name!r}; {one_of(name, present)}")
    return chosen


def _fit_all(levels: pd.DataFrame, analyte: str, method: str, notes: list[str]) -> dict[str, MixedModel]:
    fits = {}
    refusals: dict[str, list[str]] = {}
    for name, model in MODELS.items():
        try:
            fits[name] = model.fit(levels, method)
        except InputError as error:
            refusals.setdefault(str(error), []).append(name)
    notes += [f"{', '.join(names)} of {analyte} cannot be fitted: {why}." for why, names in refusals.items()]
    notes += [f"{name} of {analyte} did not converge." for name, fit in fits.items() if not fit.converged]
    return fits

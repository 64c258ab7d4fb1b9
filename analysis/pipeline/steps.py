"""One data set on its way through a paper's analyses: exclusions, the sample, and the fit of the models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ...protocols.errors import InputError
from ...protocols.tables import TrialTable
from ...protocols.tables.participants import ID
from ..fitting import Fit
from ..fitting.api import FEWEST_FOR_EM, fit_checked
from ..fitting.findings import METHODS
from ..models import Model, Parameter, Rate, find_models, layout_of
from . import plots
from .people import People, Roles, read_people
from .result import FAILURES, Findings

EVERYTHING = "all analyses"
NO_GROUPS = "it needs two groups: give the participants table a column `group`, or name one with --group"
NO_TRAITS = "it needs a trait: give the participants table a column of scores"
NO_COVARIATES = "it needs a covariate: name a column of the participants table with --covariates"


@dataclass
class Pipeline:
    """`data` and `people` hold those who have not been excluded from everything."""

    data: TrialTable
    people: People
    result: Findings
    models: Sequence[Model] | None
    parameters: pd.DataFrame | Path | None
    paper_exclusions: bool
    seed: int
    progress: bool
    pool_with: Path | None = None

    @property
    def grouped(self) -> bool:
        return len(self.people.groups) > 1

    def drop(self, reasons: "pd.Series[Any]") -> None:
        """Exclude people, given by their IDs, from all analyses."""
        self.result.exclude(reasons.index.to_frame(name=ID), EVERYTHING, reasons)
        trials = self.data.trials[~self.data.trials[ID].isin(reasons.index)].reset_index(drop=True)
        if trials.empty:
            raise InputError(f"everyone is excluded, the last for this reason: {reasons.iloc[-1]}")
        self.data = replace(self.data, trials=trials)
        self.people = self.people.only(pd.Index(trials[ID].unique()))

    @property
    def answers(self) -> pd.DataFrame:
        """The trials with the answers of spoiled ones left empty, as a miss's are."""
        trials, protocol = self.data.trials, self.data.protocol
        if "spoiled" not in trials:
            return trials
        follows = [
            column.name for column in protocol.columns if column.present != "always" and column.name in trials
        ]
        return trials.assign(**{name: trials[name].mask(trials["spoiled"].notna()) for name in follows})

    def with_group(self, table: pd.DataFrame) -> pd.DataFrame:
        """A long table with each person's group, and without those who have none."""
        group = self.people.group.reindex(table[ID]).array
        return table.assign(group=group).dropna(subset="group")

    def fit(self, *needed: str) -> Fit | None:
        """By the paper's method. A person's sessions share their parameters, so that everyone counts once."""
        if self.parameters is not None:
            self.result.leave_out("Model comparison", "the parameters were given, so no model was fitted")
            return None
        models = list(self.models or find_models(self.data.protocol))
        lacking = [name for name in needed if name not in [model.name for model in models]]
        models += find_models(self.data.protocol, lacking) if lacking else []
        method = (
            layout_of(self.data.protocol).method if self.data.trials[ID].nunique() >= FEWEST_FOR_EM else "ml"
        )
        try:
            fit = fit_checked(
                replace(self.data, notes=[]),
                models,
                method=method,
                sessions="together",
                progress=self.progress,
            )
        except FAILURES as error:
            self.result.leave_out("Models and their parameters", str(error))
            return None
        self.result.fit = fit
        self.result.notes += fit.notes
        failed = fit.selection().query("not converged")["model"].unique()
        if len(failed):
            self.result.warnings.append(
                f"Did not converge for everyone, so compare with care: {', '.join(failed)}."
            )
        return fit

    def compare(self, fit: Fit, name: str = "models", title: str = "Model comparison") -> None:
        if len(fit.models) < 2:
            self.result.leave_out(title, "only one model was fitted")
            return
        table = fit.comparison().dropna(axis=1, how="all")
        method = f"{METHODS[fit.method]}; random-effects Bayesian model selection"
        self.result.findings.append(f"{title}. {fit.verdict()}")
        self.result.table(name, title, fit.verdict()).put(table.assign(method=method))
        caption = f"{title}. Higher is better on the left, and lower on the right."
        self.result.plot(name, caption, plots.comparison, table, fit.apart)

    def estimates(
        self, fit: Fit | None, model: str, column: str, levels: Sequence[str]
    ) -> pd.DataFrame | None:
        """One model's parameters as columns, for each person who answered at all levels of its condition."""
        if self.parameters is not None:
            table = self._given(find_models(self.data.protocol, model)[0].free)
        elif fit is not None:
            table = self._fitted(fit, model)
        else:
            return None
        # Without trials, an estimate is only the prior's.
        met = self.data.trials.dropna(subset="choice").groupby(ID)[column].nunique().reindex(table.index)
        lacking, needed = table.index[met < len(levels)], f"each {column} ({', '.join(levels)})"
        if len(lacking) == len(table):
            self.result.leave_out("Analyses of parameters", f"nobody has trials for {needed}")
            return None
        self.result.exclude(lacking.to_frame(name=ID), "analyses of parameters", f"needs trials for {needed}")
        return table.drop(lacking)

    def _fitted(self, fit: Fit, model: str) -> pd.DataFrame:
        own = subset(fit, [model])
        self.result.warnings += [text for text in own.warnings() if text not in self.result.warnings]
        self.result.table("parameters", f"Each person's parameters of {model}", layout="file").put(
            own.parameters
        )
        return own.parameters.pivot_table("estimate", ID, "parameter", sort=False).rename_axis(columns=None)

    def _given(self, free: dict[str, Parameter]) -> pd.DataFrame:
        table = read_people(
            self.data.trials[[ID]], self.parameters, Roles(traits=list(free)), True, [], []
        ).traits
        rates = table[[name for name, parameter in free.items() if isinstance(parameter, Rate)]]
        if (wrong := ((rates < 0) | (rates > 1)).any(axis=1)).any():
            raise InputError(f"--parameters: a learning rate of {wrong.idxmax()} is not from 0 to 1")
        lacking = table.index[table.isna().any(axis=1)]
        self.result.exclude(lacking.to_frame(name=ID), "analyses of parameters", "has no parameters")
        return table.drop(lacking)


def subset(fit: Fit, names: Sequence[str]) -> Fit:
    """Some of a fit's models, to be compared among themselves."""
    return Fit(fit.data, [[one for one in cohort if one.model.name in names] for cohort in fit.fits], [])

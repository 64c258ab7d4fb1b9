"""The result of fitting several models: estimates, comparison and trial-wise values."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.settings import one_of
from ...protocols.tables import TrialTable
from ...protocols.tables.cells import names_of
from ..common.arrays import Array
from ..models import layout_of
from .model_fit import ModelFit

DECISIVE_PXP = 0.95
ALIKE = 2e-3  # in log likelihood


class FitResult:
    """Tables have a `session` column if sessions were fitted apart, and one for anything else that was.

    Attributes
    ----------
    data
        The trials that were fitted, with their protocol.
    fits
        For each cohort, the fit of each model.
    notes
        What was done to the data, and how they were fitted.
    """

    def __init__(self, data: TrialTable, fits: Sequence[Sequence[ModelFit]], notes: list[str]) -> None:
        self.data, self.fits, self.notes = data, fits, notes
        self.protocol, self.simulated = data.protocol, data.simulated
        self.models = [fit.model for fit in fits[0]]
        self.method = fits[0][0].method
        self.apart = list(layout_of(data.protocol).apart)

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """`participant_id`, `model`, `parameter`, `estimate`, its 95% `lower` and `upper`, and flags."""
        return self._stack([fit.parameters() for fit in self.every_fit()])

    @cached_property
    def population(self) -> pd.DataFrame:
        """Each parameter's group distribution. It is empty for maximum likelihood."""
        return self._stack([fit.population() for fit in self.every_fit() if self.method == "em"])

    @cached_property
    def evidence(self) -> pd.DataFrame:
        """Each participant's answered trials, log likelihood and log evidence under each model."""
        return self._stack([
            fit.cohort.labels.assign(
                model=fit.model.name,
                choices=fit.likelihood.choices.astype(int),
                log_likelihood=fit.log_likelihood,
                log_evidence=fit.log_evidence,
            )
            for fit in self.every_fit()
        ])  # fmt: skip

    def selection(self) -> pd.DataFrame:
        """The quick part of `comparison`: `log_evidence`, `frequency`, `xp`, `pxp` and `converged`."""
        return self._selection.copy()

    def comparison(self) -> pd.DataFrame:
        """One row a model: `selection`, integrated BIC and its error (or BIC, for maximum likelihood), R²."""
        table, fits = self.selection(), list(self.every_fit())
        measures: dict[str, list[float]] = {
            "bic_int": [fit.integrated_bic[0] for fit in fits],
            "bic_int_se": [fit.integrated_bic[1] for fit in fits],
            **({"bic": list(-2 * table["log_evidence"])} if self.method == "ml" else {}),
            "r2": [fit.r2 for fit in fits],
        }
        position = list(table).index("log_evidence") + 1
        for offset, (name, column) in enumerate(measures.items()):
            table.insert(position + offset, name, column)
        return table

    def families(self) -> pd.DataFrame:
        """Random-effects selection among the families of those models that have one; empty if under two."""
        families = [model.family for model in self.models if model.family]
        if len(set(families)) < 2:
            return pd.DataFrame()
        tables = []
        for fits in self.fits:
            names = pd.DataFrame({**fits[0].cohort.level, "family": list(dict.fromkeys(families))})
            tables.append(names.assign(**_select([fit for fit in fits if fit.model.family], families)))
        return self._stack(tables)

    @property
    def best(self) -> str:
        """The model that the most people are expected to use, or the simplest that fits just as it does."""
        if len(self.models) == 1:
            return self.models[0].name
        commonest = self._selection.groupby("model", sort=False)["frequency"].sum().idxmax()
        return next(group[0] for group in self._alike if commonest in group)

    def verdict(self) -> str:
        """A sentence or two on which model wins, and how firmly."""
        table = self.comparison()
        text = f"Best model: {self.best}, which the most participants are expected to use."
        if table.loc[table["model"] == self.best, "pxp"].min() < DECISIVE_PXP:
            text += f" That is not decisive: its pxp is under {DECISIVE_PXP}."
        criterion = "bic_int" if self.method == "em" else "bic"
        lowest = table.groupby("model")[criterion].sum().idxmin()
        return text if lowest == self.best else f"{text} The lowest {criterion} is that of {lowest}."

    def trials(self, model: str | None = None) -> pd.DataFrame:
        """The trial table with a model's trial-wise values at each person's estimates; by default the best's.

        `choice_probability` is that of the choice made, and `p_<label>` that of each option.
        """
        names = [known.name for known in self.models]
        model = model or self.best
        if model not in names:
            raise InputError(f"no model {model!r} was fitted; {one_of(model, names)}")
        values = pd.concat([fits[names.index(model)].trial_values for fits in self.fits])
        table = self.data.trials.reset_index(drop=True)
        return table.assign(model=model, **{str(name): column for name, column in values.items()})

    def warnings(self) -> list[str]:
        """What to know before trusting the numbers: failures of any model, and weak estimates of the best."""
        found = ["These data are simulated."] if self.simulated else []
        for fit in self.every_fit():
            if not fit.converged.all():
                who = f" for {names_of(fit.cohort.labels[~fit.converged])}" if fit.converged.any() else ""
                found.append(f"{fit.model.name} did not converge{who}.")
        if alike := [" = ".join(group) for group in self._alike if len(group) > 1]:
            found.append(f"These data cannot tell some models apart: {'; '.join(alike)}.")
        for cohort in (fits[0].cohort for fits in self.fits):
            if cohort.never_varies.any():
                who = names_of(cohort.labels[cohort.never_varies])
                found.append(f"Always gave the same answer, so the data constrain no parameter: {who}.")
        best = self.parameters[self.parameters["model"] == self.best]
        keys = list(self.fits[0][0].cohort.labels)
        for name, rows in best.groupby("parameter", sort=False):
            weak = rows.loc[~rows["constrained"], keys]
            if weak.empty:
                continue
            everyone = len(weak) == len(rows) > 1
            who = "anyone" if everyone else f"{len(weak)} of {len(rows)}: {names_of(weak)}"
            found.append(f"{self.best}: their own data do not constrain {name} for {who}.")
            if everyone and self.method == "em":
                found[-1] += " People differ too little to tell apart, so all have about the group's value."
        if best["second_mode"].any():
            who = names_of(best.loc[best["second_mode"], keys])
            found.append(f"{self.best}: quite different values are also plausible for {who}.")
        return found

    def summary(self) -> str:
        """The comparison, the notes and the warnings, as plain text."""
        table = self.comparison().drop(columns=["simulated", "frequency"], errors="ignore").dropna(axis=1)
        formats = dict.fromkeys(("log_evidence", "bic", "bic_int", "bic_int_se"), "{:.1f}".format)
        lines = [table.to_string(index=False, formatters=formats, float_format="{:.3f}".format)]
        if len(self.models) > 1:
            lines.append(self.verdict())
        return "\n".join([*self.notes, "", *lines, *(f"Warning: {text}" for text in self.warnings())])

    def __repr__(self) -> str:
        return f"<fit of {', '.join(model.name for model in self.models)} to {self.protocol.name}>"

    @cached_property
    def _selection(self) -> pd.DataFrame:
        return self._stack([
            pd.DataFrame({**fits[0].cohort.level, "model": [model.name for model in self.models]}).assign(
                parameters=[len(model.free) for model in self.models],
                log_evidence=[fit.log_evidence.sum() for fit in fits],
                **_select(fits),
                converged=[bool(fit.converged.all()) for fit in fits],
            )
            for fits in self.fits
        ])  # fmt: skip

    @cached_property
    def _alike(self) -> list[list[str]]:
        """The models in groups that give everyone the same likelihood, each with its simplest first."""
        likelihoods = {
            model.name: np.concatenate([fits[number].log_likelihood for fits in self.fits])
            for number, model in sorted(enumerate(self.models), key=lambda pair: len(pair[1].free))
        }
        groups: dict[str, list[str]] = {}
        for name, own in likelihoods.items():
            twin = next((first for first in groups if np.abs(likelihoods[first] - own).max() < ALIKE), name)
            groups.setdefault(twin, []).append(name)
        return list(groups.values())

    def every_fit(self) -> Iterator[ModelFit]:
        return (fit for fits in self.fits for fit in fits)

    def _stack(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        if not tables:
            return pd.DataFrame()
        table = pd.concat(tables, ignore_index=True)
        return table.assign(simulated=1) if self.simulated else table


def _select(fits: Sequence[ModelFit], families: Sequence[str] | None = None) -> dict[str, Array]:
    """A person uses one model in all their sessions, so their evidence is summed and they count once."""
    from .selection import select  # SciPy takes longer to import than a model takes to fit

    people = pd.factorize(fits[0].cohort.labels["participant_id"])[0]
    selection = select(np.array([np.bincount(people, fit.log_evidence) for fit in fits], float).T, families)
    return {"frequency": selection.frequency, "xp": selection.xp, "pxp": selection.pxp}

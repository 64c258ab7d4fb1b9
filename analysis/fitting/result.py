"""The result of fitting several models: estimates, comparison and trial-wise values."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.settings import one_of
from ...protocols.tables import TrialTable
from ...protocols.tables.cells import names_of
from ..common.arrays import Array
from .checks import predictive_checks, response_checks
from .model_fit import ModelFit
from .posterior_fit import PosteriorFit
from .twins import simplest_twins

DECISIVE_PXP = 0.95
LEAST_GAP = 2.0  # in log evidence: less is no reason to prefer a larger model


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

    def __init__(
        self, data: TrialTable, fits: Sequence[Sequence[ModelFit]], notes: list[str], formula: str = ""
    ) -> None:
        self.formula = formula
        self.data, self.fits, self.notes = data, fits, notes
        self.protocol, self.simulated = data.protocol, data.simulated
        self.models = [fit.model for fit in fits[0]]
        self.method = fits[0][0].method
        self.apart = list(fits[0][0].cohort.level)

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """`participant_id`, `model`, `parameter`, `estimate`, its 95% `lower` and `upper`, and flags."""
        return self._stack([fit.parameters() for fit in self.every_fit()])

    @cached_property
    def population(self) -> pd.DataFrame:
        """Each parameter's group distribution. It is empty for maximum likelihood."""
        return self._stack([fit.population() for fit in self.every_fit() if self.method != "ml"])

    @cached_property
    def effects(self) -> pd.DataFrame:
        """Each term's effect on each parameter, in link space. This and the next five need bayes."""
        return self._stack([fit.effects() for fit in self.posteriors()])

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        """Differences between parameters, and each term's effect on those, in link space."""
        return self._stack([fit.contrasts() for fit in self.posteriors()])

    @cached_property
    def groups(self) -> pd.DataFrame:
        """Parameters and contrasts in natural units, for each combination of the formula's levels."""
        return self._stack([fit.groups() for fit in self.posteriors()])

    @cached_property
    def correlations(self) -> pd.DataFrame:
        return self._stack([fit.correlations() for fit in self.posteriors()])

    @cached_property
    def priors(self) -> pd.DataFrame:
        return self._stack([fit.priors() for fit in self.posteriors()])

    @cached_property
    def checks(self) -> pd.DataFrame:
        """The best model's simulated play beside the real play. If there can be none, a note says why."""
        tables = [response_checks(fit) for fit in self.posteriors(self.best)]
        try:
            tables[:0] = [predictive_checks(fit) for fit in self.posteriors(self.best)]
        except InputError as error:
            self.notes.append(f"There are no predictive checks of the model's own play, because {error}.")
        return self._stack(tables)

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
        """By bayes, the simplest model that predicts as well as any; otherwise the commonest."""
        if len(self.models) == 1:
            return self.models[0].name
        table = self._selection[self._selection["pxp"].notna()]
        if self.method != "bayes":
            return str(table.groupby("model", sort=False)["frequency"].sum().idxmax())
        gaps = self.gaps(table["model"].unique())
        close = gaps[gaps["gap"] <= gaps["gap_se"].clip(lower=LEAST_GAP)]
        sizes = {model.name: len(model.free) for model in self.models}
        return str(min(close.index, key=lambda name: (sizes[name], close["gap"][name])))

    def gaps(
        self, models: Iterable[str], fits: Iterable[ModelFit] | None = None, behind: str | None = None
    ) -> pd.DataFrame:
        """How far each model's log evidence is behind the highest, with a standard error over people."""
        chosen = list(fits or self.every_fit())
        people = pd.DataFrame({
            name: pd.concat([pd.Series(fit.log_evidence, fit.cohort.labels[(
                "participant_id"
            )]) for fit in chosen if fit.model.name == name]).groupby(level=0).sum()
            for name in models
        })  # fmt: skip
        gaps = people.rsub(people[behind or people.sum().idxmax()], axis=0)
        return pd.DataFrame({"gap": gaps.sum(), "gap_se": gaps.std().fillna(0) * np.sqrt(len(gaps))})

    def verdict(self) -> str:
        """A sentence or two on which model wins, and how firmly."""
        if self.method == "bayes":
            gaps = self.gaps(self._selection.dropna(subset="pxp")["model"].unique(), behind=self.best).drop(
                self.best
            )
            close = gaps.index[gaps["gap"] < 2 * gaps["gap_se"].clip(lower=LEAST_GAP)]
            text = (
                f"Best model: {self.best}, the simplest that predicts a new participant about as well as any."
            )
            return (
                f"{text} That is not decisive: it is not clearly better than {', '.join(close)}."
                if len(close)
                else text
            )
        table = self.comparison()
        text = f"Best model: {self.best}, which the most participants are expected to use."
        if table.loc[table["model"] == self.best, "pxp"].min() < DECISIVE_PXP:
            text += f" That is not decisive: its pxp is under {DECISIVE_PXP}."
        criterion = "bic_int" if self.method == "em" else "bic"
        lowest = table.dropna(subset="pxp").groupby("model")[criterion].sum().idxmin()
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
                if self.method == "bayes":
                    found[-1] += (
                        " Its chains still disagreed after the longest run: try --uncorrelated or a "
                        "simpler model."
                    )
        if alike := [f"{first} = {name}" for name, first in self._twins.items() if name != first]:
            found.append(
                f"These data cannot tell some models apart: {'; '.join(alike)}. Only the first of each "
                "pair is compared."
            )
        found += self._chance_warning()
        if len(self.checks) and len(misfits := self.checks[self.checks["misfit"]]):
            listed = "; ".join(
                f"{row.measure} ({row.statistic} {row.observed:.3g}, predicted {row.predicted:.3g})"
                for row in misfits.head(4).itertuples()
            )
            found.append(
                f"{self.best} does not reproduce {len(misfits)} of {len(self.checks)} measures of "
                f"behaviour: {listed}."
            )
        for first, *_ in self.fits:
            if first.uninformative.any():
                who = names_of(first.cohort.labels[first.uninformative])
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
            if everyone and self.method != "ml":
                found[-1] += " People differ too little to tell apart, so all have about the group's value."
        if best["second_mode"].any():
            who = names_of(best.loc[best["second_mode"], keys])
            found.append(f"{self.best}: quite different values are also plausible for {who}.")
        return found

    def __repr__(self) -> str:
        return f"<fit of {', '.join(model.name for model in self.models)} to {self.protocol.name}>"

    @cached_property
    def _twins(self) -> dict[str, str]:
        """For each model, the simplest that these trials cannot tell from it in any cohort."""
        names = [model.name for model in self.models]
        found = (
            [simplest_twins([fit.likelihood for fit in fits]) for fits in self.fits]
            if len(names) > 1
            else [[0]]
        )
        return {
            name: names[twins[0]] if len(set(twins)) == 1 else name
            for name, *twins in zip(names, *found, strict=True)
        }

    @cached_property
    def _selection(self) -> pd.DataFrame:
        tables = []
        for fits in self.fits:
            names = [fit.model.name for fit in fits]
            compared = [fit for fit in fits if self._twins[fit.model.name] == fit.model.name]
            shares = pd.DataFrame(_select(compared), [fit.model.name for fit in compared])
            table = pd.DataFrame({**fits[0].cohort.level, "model": names}).assign(
                parameters=[len(model.free) for model in self.models],
                log_evidence=[fit.log_evidence.sum() for fit in fits],
            )
            table = table.join(shares, on="model").assign(
                converged=[bool(fit.converged.all()) for fit in fits]
            )
            if posteriors := [fit for fit in fits if isinstance(fit, PosteriorFit)]:
                sizes, r_hats = zip(*(fit.diagnostics for fit in posteriors), strict=True)
                table = table.join(self.gaps(names, fits), on="model").assign(
                    log_evidence_se=[fit.draws.left_out_error for fit in posteriors],
                    ess=np.round(sizes),
                    r_hat=r_hats,
                )
            tables.append(table)
        return self._stack(tables)

    def _chance_warning(self) -> list[str]:
        """Whether the best model, allowing for its parameters, predicts no better than guessing does."""
        fits = [fit for fit in self.every_fit() if fit.model.name == self.best]
        guessing = sum(fit.likelihood.guessing for fit in fits)
        fitted = sum(
            fit.log_likelihood.sum() - fit.position.size / 2
            if self.method == "ml"
            else fit.log_evidence.sum()
            for fit in fits
        )
        if fitted > guessing + max(3, -0.01 * guessing):
            return []
        return [
            f"{self.best} predicts these answers no better than chance. Unless people really guessed, "
            "the table is misread: "
            "check that the answers name the options and not the keys or sides, that each outcome is "
            "on its own "
            "trial's row and is higher when it is better, and that blocks and trials are numbered in order."
        ]

    def posteriors(self, model: str | None = None) -> list[PosteriorFit]:
        return [
            fit
            for fit in self.every_fit()
            if isinstance(fit, PosteriorFit) and model in (None, fit.model.name)
        ]

    def every_fit(self) -> Iterator[ModelFit]:
        return (fit for fits in self.fits for fit in fits)

    def _stack(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        if not (tables := [table for table in tables if len(table)]):
            return pd.DataFrame()
        table = pd.concat(tables, ignore_index=True)
        return table.assign(simulated=1) if self.simulated else table


def _select(fits: Sequence[ModelFit], families: Sequence[str] | None = None) -> dict[str, Array]:
    """A person uses one model in all their sessions, so their evidence is summed and they count once."""
    from .selection import select  # SciPy takes longer to import than a model takes to fit

    people = fits[0].cohort.people
    selection = select(np.array([np.bincount(people, fit.log_evidence) for fit in fits], float).T, families)
    return {"frequency": selection.frequency, "xp": selection.xp, "pxp": selection.pxp}

"""The tables of a finished study."""

from collections.abc import Mapping
from functools import cached_property

import pandas as pd

from ..models import layout_of
from .accuracy import GOOD_R, parameter_recovery
from .confusion import confusion_table, mistakes
from .curve import curves
from .jobs import Part
from .plan import Job, RecoveryPlan
from .power import LEVEL, WANTED, power_table, sample_sizes

LOWEST_COVERAGE = 0.85


class Recovery:
    """Each table is a DataFrame, and is empty if its analysis was not run.

    Attributes
    ----------
    parameters, correlations, estimates
        How well each parameter is recovered; each true parameter against each estimated one; every person.
    confusion, family_confusion, selections
        Which model, and which family, wins when each is the truth; the comparison in every cohort.
    curve, optima
        Performance against each learning rate, and where it peaks.
    power, sample_sizes
        Power at each sample size, and the people needed for 80%.
    fits
        Every fit, and whether it converged.
    cpu_seconds
        What the fits took, by fitted model.
    """

    def __init__(self, plan: RecoveryPlan, parts: Mapping[Job, Part], notes: list[str]) -> None:
        self.plan, self.notes, self._parts = plan, notes, parts
        self.protocol, self.models = plan.serialised.unpack()
        self.apart = list(layout_of(self.protocol).apart)
        empty = pd.DataFrame()
        self.parameters = self.correlations = self.estimates = self.confusion = self.selections = empty
        self.family_confusion = self.curve = self.optima = self.power = self.sample_sizes = empty
        self.fits = self._stack("fits").rename(columns={"model": "true_model"})
        self.cpu_seconds: dict[str, float] = {}
        if len(self.fits):
            seconds = self.fits.pop("cpu_seconds").groupby(self.fits["fitted_model"], sort=False).sum()
            self.cpu_seconds = {str(name): total for name, total in seconds.items()}
        if "parameters" in plan.analyses:
            self.estimates = self._stack("estimates", recovery=True)
            self.parameters, self.correlations = parameter_recovery(self.estimates, self.apart)
        if "models" in plan.analyses:
            self._compare()
        if "curve" in plan.analyses:
            self.curve, self.optima = curves(self._stack("scores"), self.models[plan.focus])
        if "power" in plan.analyses:
            self.power = power_table(
                plan, self._stack("estimates", recovery=False), self._stack("tests"), self.apart
            )
            self.sample_sizes = sample_sizes(self.power, self.apart)
        del self._parts

    @cached_property
    def warnings(self) -> list[str]:
        """What this design cannot do, and which fits failed."""
        found = []
        if len(self.fits) and not self.fits["converged"].all():
            failed = self.fits.loc[~self.fits["converged"], "fitted_model"].value_counts(sort=False)
            found.append(
                f"{failed.sum():,} of {len(self.fits):,} fits did not converge for everyone, and are counted "
                f"as they ended: {', '.join(f'{name} ({count})' for name, count in failed.items())}."
            )
        if len(self.parameters):
            for column, lowest, text in (
                ("r", GOOD_R, f"Recovered with r under {GOOD_R}"),
                (
                    "coverage",
                    LOWEST_COVERAGE,
                    f"95% intervals hold under {LOWEST_COVERAGE:.0%} of true values",
                ),
            ):
                weak = self.parameters[self.parameters[column] < lowest].groupby("model", sort=False)
                lists = [f"{name} ({', '.join(own['parameter'].unique())})" for name, own in weak]
                found += [f"{text}: {'; '.join(lists)}."] if lists else []
        if len(self.confusion):
            pairs = [
                f"{row['true_model']} for {row['fitted_model']} in {row['wins']} of {row['cohorts']}"
                + "".join(f" ({key} {row[key]})" for key in self.apart)
                for _, row in mistakes(self.confusion).iterrows()
            ]
            found += [f"Models that are taken for another: {'; '.join(pairs)}."] if pairs else []
        if len(self.power):
            rates = self.power.groupby("effect", sort=False)["false_positives"].mean()
            found += [
                f"With no true effect, the test of {name} still gives p < {LEVEL} in {rate:.0%} of cohorts, "
                "so its p cannot be taken at face value."
                + " Its power is given at a corrected threshold."
                * (":" not in str(name))
                for name, rate in rates[rates > 2 * LEVEL].items()
            ]
        return found

    def summary(self) -> str:
        """The main results, the notes and the warnings, as plain text."""
        plan, lines = self.plan, []

        def add(title: str, table: pd.DataFrame) -> None:
            shown = table.drop(columns="model", errors="ignore")
            lines.extend(["", title, shown.to_string(index=False, float_format="{:.2f}".format)])

        if len(self.parameters):
            own = self.parameters[self.parameters["model"] == plan.focus]
            add(f"Recovery of {plan.focus}:", own[[*self.apart, "parameter", "r", "bias", "coverage"]])
        if len(self.confusion):
            right = self.confusion[self.confusion["true_model"] == self.confusion["fitted_model"]]
            add("How often the true model wins:", right[[*self.apart, "true_model", "wins", "cohorts"]])
        if len(self.optima):
            add(f"Where {plan.focus} has the highest mean {plan.score}:", self.optima)
        if len(self.power):
            add(f"People needed for {WANTED:.0%} power:", self.readable_sample_sizes())
        warnings = [f"Warning: {text}" for text in self.warnings]
        return "\n".join([*self.notes, *lines, *[""] * bool(warnings), *warnings])

    def readable_sample_sizes(self) -> pd.DataFrame:
        smallest, largest = min(self.plan.sizes), max(self.plan.sizes)
        people = self.sample_sizes["people"].astype("string").replace(str(smallest), f"{smallest} or fewer")
        return self.sample_sizes.assign(people=people.fillna(f"over {largest}"))

    def __repr__(self) -> str:
        return f"<recovery study of {', '.join(self.models)} on {self.protocol.name}>"

    def _compare(self) -> None:
        self.selections = self._stack("selections", recovery=True, player="true_model")
        self.selections = self.selections.drop(columns="simulated").rename(columns={"model": "fitted_model"})
        self.confusion = confusion_table(self.selections, self.apart)
        families = self._stack("families", recovery=True, player="true_model")
        if len(families):
            families["true_family"] = families["true_model"].map(lambda name: self.models[name].family)
            families = families.rename(columns={"family": "fitted_family"})
            self.family_confusion = confusion_table(families, self.apart, "family")

    def _stack(self, name: str, recovery: bool | None = None, player: str = "model") -> pd.DataFrame:
        """One table of all the jobs, or of those that are or are not for recovery."""
        tables = []
        for job, part in self._parts.items():
            if part.get(name) and recovery in (None, job.purpose == "recovery"):
                labels = {} if recovery else {"purpose": job.purpose, "people": job.people}
                tables.append(pd.DataFrame({**labels, player: job.model, "repeat": job.repeat, **part[name]}))
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

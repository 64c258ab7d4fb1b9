"""A cohort with groups, a trait or two sessions, and the test of one of their effects."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ...protocols.tables import TrialTable
from ..common.arrays import Array
from ..fitting.api import fit_checked
from ..statistics.effects import EffectsDesign, parse_effects
from ..statistics.regression import regress
from .effects import Effect
from .plan import Job, RecoveryPlan

ESS = 200  # enough to tell whether an interval holds zero
Play = Callable[[int, dict[str, Array]], pd.DataFrame]


def tested_cohort(plan: RecoveryPlan, job: Job, play: Play) -> pd.DataFrame:
    """For each parameter: the interval of the highest term's effect, and that from the true values.

    `play(session, truth)` gives the trials of people with these parameters.
    """
    (protocol, models), random = plan.serialised.unpack(), plan.random(*job, "design")
    model, factors = models[job.model], Effect(job.purpose, 0).factors
    effect = next((effect for effect in plan.effects if effect.name == job.purpose), None)
    sessions, people = 1 + ("drug" in factors), np.arange(job.people)
    lasting = plan.reliability if sessions > 1 else 1.0
    own, trait = random.standard_normal((len(model.free), job.people)), random.standard_normal(job.people)
    tables, truths = [], []
    for session in range(sessions):
        values = {"group": people % 2 - 0.5, "trait": trait, "drug": (people // 2 + session) % 2 - 0.5}
        scores = dict(
            zip(
                model.free,
                np.sqrt(lasting) * own + np.sqrt(1 - lasting) * random.standard_normal(own.shape),
                strict=True,
            )
        )
        if effect:
            scores[effect.parameter] += effect.size * np.prod([values[name] for name in factors], axis=0)
        truths.append(
            {name: plan.population.values(name, model.free[name], score) for name, score in scores.items()}
        )
        trials = play(session, truths[-1])
        person = pd.factorize(trials["participant_id"])[0]
        tables.append(
            trials.assign(session=str(session + 1), **{name: values[name][person] for name in factors})
        )
    trials = pd.concat(tables).sort_values(["participant_id", "session"], kind="stable", ignore_index=True)
    formula, data = " * ".join(factors), TrialTable(trials, protocol, simulated=True, notes=[])
    visits = trials.drop_duplicates(["participant_id", "session"])
    design, person = (
        EffectsDesign(parse_effects(formula, factors), visits),
        pd.factorize(visits["participant_id"])[0],
    )
    order = pd.Index(tables[0]["participant_id"].unique()).get_indexer(pd.Index(visits["participant_id"]))
    session_of = visits["session"].astype(int).to_numpy() - 1

    def interval(name: str, values: Array) -> "pd.Series[float]":
        return (  # type: ignore[no-any-return]
            regress(model.free[name].to_link(values), design.matrix, person)
            .iloc[-1][["estimate", "lower", "upper"]]
            .astype(float)
            / design.units[-1]
        )

    bayes = plan.method == "bayes"
    fit = fit_checked(data, model, method=plan.method, effects=formula if bayes else None, ess=ESS, workers=1)
    rows = []
    for level in fit.fits:
        (fitted,) = level
        for index, name in enumerate(model.free):
            if bayes:
                found = (
                    fit.posteriors()[fit.fits.index(level)]
                    .effects()
                    .set_index(["parameter", "term"])
                    .loc[name]
                    .iloc[-1]
                )
            else:
                found = interval(name, fitted.estimates[index])
            exact = interval(name, np.array([truth[name] for truth in truths])[session_of, order])
            columns = {key: float(found[key]) for key in ("estimate", "lower", "upper")}
            rows.append(
                {
                    **fitted.cohort.level,
                    "parameter": name,
                    **columns,
                    "exact": bool(exact["lower"] * exact["upper"] > 0),
                    "converged": bool(fitted.converged.all()),
                }
            )
    return pd.DataFrame(rows)

"""What a worker does: simulate one cohort, and fit or score it."""

import time
from functools import lru_cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ...protocols.errors import InputError
from ...protocols.participant import MAX_SEED, Participant, cohort
from ...protocols.tables import TrialTable
from ..common.arrays import Array
from ..fitting import Fit
from ..fitting.api import fit_checked
from ..models.schedule_table import ScheduleTable
from ..models.serialisation import Serialised
from ..models.simulation import GROUP, play
from .curve import scores_by_value, swept_values
from .designed import ESS, tested_cohort
from .plan import Job, RecoveryPlan

# Each table as its columns, in a form that JSON holds exactly.
Part = dict[str, dict[str, list[Any]]]


def run_job(plan: RecoveryPlan, job: Job) -> Part:
    if version("sociolab") != plan.version:
        raise InputError(f"a worker has sociolab {version('sociolab')}, and this study needs {plan.version}")
    with threadpool_limits(1):
        tables = _tables(plan, job)
    return {
        name: {str(key): column.tolist() for key, column in table.items()} for name, table in tables.items()
    }


def _tables(plan: RecoveryPlan, job: Job) -> dict[str, pd.DataFrame]:
    protocol, models = plan.serialised.unpack()
    model = models[job.model]
    if ":" in job.purpose:
        start = time.thread_time()
        tests = tested_cohort(
            plan, job, lambda session, truth: _play(plan, job, _people(plan, job, session), truth)
        )
        fitted = {
            "fitted_model": job.model,
            "converged": tests.pop("converged").all(),
            "cpu_seconds": time.thread_time() - start,
        }
        return {"tests": tests, "fits": pd.DataFrame([fitted])}
    scores = dict(zip(model.free, _normal_scores(plan, job), strict=True))
    truth = {name: plan.population.values(name, model.free[name], own) for name, own in scores.items()}
    if job.purpose == "curve":
        truth |= swept_values(model, job.people, plan.random(*job, "sweep"))
    people = _people(plan, job)
    trials = _play(plan, job, people, truth)
    if job.purpose == "curve":
        return {"scores": scores_by_value(trials, protocol, model, truth, str(plan.score))}

    data = TrialTable(trials, protocol, simulated=True, notes=[])
    compares = job.purpose == "recovery" and "models" in plan.analyses
    fits, seconds = {}, []
    for name in models if compares else [job.model]:
        start = time.thread_time()
        fits[name] = fit_checked(data, models[name], method=plan.method, ess=ESS, workers=1)
        seconds.append(time.thread_time() - start)

    estimates = fits[job.model].parameters.drop(columns=["model", "simulated"])
    person = pd.Index([one.id for one in people]).get_indexer(pd.Index(estimates["participant_id"]))
    parameter = pd.Index(list(truth)).get_indexer(pd.Index(estimates["parameter"]))
    estimates.insert(
        list(estimates).index("estimate"), "true", np.array([*truth.values()])[parameter, person]
    )
    if job.purpose == "power":
        estimates["normal_score"] = np.array([*scores.values()])[parameter, person]
    converged = [all(bool(fit.converged.all()) for (fit,) in own.fits) for own in fits.values()]
    tables = {
        "estimates": estimates,
        "fits": pd.DataFrame({"fitted_model": list(fits), "converged": converged, "cpu_seconds": seconds}),
    }
    if compares:
        cohorts = zip(*(own.fits for own in fits.values()), strict=True)
        together = Fit(data, [[fit for (fit,) in level] for level in cohorts], [])
        tables |= {"selections": together.selection(), "families": together.families()}
    return tables


def _people(plan: RecoveryPlan, job: Job, *session: int) -> list[Participant]:
    return cohort(job.people, int(plan.random(*job, "choices", *session).integers(MAX_SEED)))


def _normal_scores(plan: RecoveryPlan, job: Job) -> Array:
    """(parameters, people): where each person stands in the population, after any contrast is added."""
    free = list(plan.models[job.model].free)
    scores = plan.random(*job, "parameters").standard_normal((job.people, len(free))).T
    for effect in plan.effects:
        if effect.pair and effect.name == job.purpose:
            # The difference of two independent scores has an SD of root 2, and each moves by half.
            scores[list(map(free.index, effect.pair))] += np.array([[1], [-1]]) * effect.size / np.sqrt(2)
    return scores


def _play(plan: RecoveryPlan, job: Job, people: list[Participant], truth: dict[str, Array]) -> pd.DataFrame:
    """Making schedules is half of the work, so the models of one repeat play the same ones."""
    protocol, models = plan.serialised.unpack()
    shared = "curve" if job.purpose == "curve" else job.repeat
    seed = int(plan.random(shared, "schedules").integers(MAX_SEED))
    parts = []
    for first in range(0, len(people), GROUP):
        group = slice(first, first + GROUP)
        offers = _schedule_table(plan.serialised, seed, first, len(people[group]))
        values = {name: own[group] for name, own in truth.items()}
        parts.append(play(protocol, models[job.model], people[group], offers, values).trials)
    return pd.concat(parts, ignore_index=True)


@lru_cache(maxsize=1)
def _schedule_table(serialised: Serialised, seed: int, first: int, count: int) -> ScheduleTable:
    protocol, _ = serialised.unpack()
    people = cohort(first + count, seed)[first:]
    return ScheduleTable(people, [protocol.schedule(person) for person in people])

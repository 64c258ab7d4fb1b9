"""Where a study begins: its settings are checked, and its unfinished jobs are run."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import get_args

import numpy as np
from rich.progress import TimeRemainingColumn

from ...protocols.catalogue import load_protocol
from ...protocols.errors import InputError
from ...protocols.participant import MAX_SEED
from ...protocols.protocol import Protocol
from ...protocols.settings import one_of
from ...protocols.tsv import write_table
from ..common.progress import progress_bars
from ..fitting.api import FEWEST_FOR_EM, Models
from ..fitting.findings import METHODS
from ..fitting.likelihood import require_comparable
from ..models import Model, default_model, layout_of
from ..models.layout import Method
from ..models.score import default_score, trial_scores
from ..models.sequences import Sequences
from ..models.serialisation import Serialised
from ..models.simulation import simulate
from .effects import Effect
from .folder import Folder
from .jobs import Part
from .plan import Analysis, Job, RecoveryPlan
from .population import Population
from .result import Recovery
from .workers import on_cluster, on_this_computer

TABLES = (
    *("parameters", "correlations", "estimates", "confusion", "family_confusion", "selections"),
    *("curve", "optima", "power", "sample_sizes", "fits"),
)
FILES = (*(f"{name}.tsv" for name in TABLES), "report.html")
EFFECTS = {"trait": 0.3, "groups": 0.5}
MAX_COHORT = 5_000
MAX_COHORT_TRIALS = 1_500_000
MAX_COHORTS = 20_000
MAX_PEOPLE = 500_000
MAX_WORKERS = 512
FEWEST_PLAYERS = 200


def recover(
    protocol: str | Path | Protocol,
    models: Models = None,
    *,
    out: str | Path | None = None,
    only: str | Iterable[str] | None = None,
    subjects: int = 50,
    repeats: int = 10,
    seed: int = 0,
    method: Method | None = None,
    draws: Mapping[str, str] | None = None,
    focus: str | None = None,
    score: str | None = None,
    players: int = 4_000,
    sizes: Sequence[int] = (20, 40, 80, 160, 320),
    effects: Mapping[str, float] | None = None,
    reliability: float = 0.7,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Recovery:
    """Simulate cohorts and fit them, to see what a protocol and its models can measure.

    Parameters
    ----------
    models
        Names, `.py` files, or `Model` classes or objects. By default all of the paradigm's.
    out
        A folder for the tables and the report. A study that was stopped continues there.
    only
        Any of "parameters", "models", "curve" and "power". By default all that apply.
    subjects, repeats
        The people in a cohort, and the cohorts that each model plays.
    method
        "bayes", "em" or "ml". By default "bayes" for an effect such as "alpha_other:drug", and otherwise the
        paper's.
    draws
        Distributions of true values, such as `{"alpha*": "beta(1.1, 1.1)"}`. By default the typical ranges.
    focus
        The model of the curve and of power. By default the first one named, or else the paradigm's winner.
    score, players
        For the curve: the column or expression that measures performance, and how many people play.
    sizes, effects
        For power: sample sizes, and effects such as `{"trait": 0.3, "alpha_other:group:drug": 0.5}`.
    reliability
        For effects of a drug: the share of the variance in true values that lasts between sessions.
    workers, scheduler
        How many processes, by default one for each core; or the address of a Dask scheduler.
    """
    if scheduler is not None and workers is not None:
        raise InputError("--workers counts this computer's processes, so it cannot go with --scheduler")
    _check_range("--workers", 1 if workers is None else workers, 1, MAX_WORKERS)
    _check_range("--subjects", subjects, FEWEST_FOR_EM, MAX_COHORT)
    _check_range("--repeats", repeats, 1, MAX_COHORTS)
    _check_range("--seed", seed, 0, MAX_SEED)
    _check_range("--players", players, FEWEST_PLAYERS, MAX_PEOPLE)
    for size in sizes or [0]:
        _check_range("--sizes", size, 10, MAX_COHORT)
    if not 0 <= reliability < 1:
        raise InputError(f"--reliability must be from 0 to under 1, got {reliability}")
    if method not in (None, *METHODS):
        raise InputError(f"method cannot be {method!r}; {one_of(method, METHODS)}")

    sources = [models] if isinstance(models, str | Path | Model | type) else models
    serialised = Serialised.pack(load_protocol(protocol), None if sources is None else list(sources))
    rules, found = serialised.unpack()
    focus = _focus(focus or (default_model(rules).name if models is None else next(iter(found))), found)
    score, notes = score or default_score(rules), list[str]()
    plan = RecoveryPlan(
        serialised,
        _analyses(only, len(found), score, notes),
        int(subjects),
        int(repeats),
        int(seed),
        method or ("bayes" if any(":" in name for name in effects or ()) else layout_of(rules).method),
        Population.parse(draws or {}, list(found.values())),
        focus,
        score,
        int(players),
        tuple(sorted(set(map(int, sizes)))),
        tuple(Effect(name, float(size)) for name, size in (effects or EFFECTS).items()),
        float(reliability),
    )
    jobs = _checked_jobs(plan)
    description = plan.describe()
    folder = None if out is None else Folder(Path(out), description, FILES)
    parts = _run(plan, jobs, folder, workers, scheduler, progress)
    result = Recovery(plan, {job: parts.pop(job) for job in jobs}, [_describe(plan, jobs), *notes])
    if folder:
        _write(result, folder)
    return result


def _run(
    plan: RecoveryPlan,
    jobs: list[Job],
    folder: Folder | None,
    workers: int | None,
    scheduler: str | None,
    show: bool,
) -> dict[Job, Part]:
    parts = {job: part for job in jobs if folder and (part := folder.load(job))}
    left = [job for job in jobs if job not in parts]
    if not left:
        return parts
    running = (
        on_this_computer(plan, left, workers) if scheduler is None else on_cluster(plan, left, scheduler)
    )
    with closing(running), progress_bars(show) as bars:
        bars.columns = (*bars.columns, "elapsed, about", TimeRemainingColumn(), "left")
        bars.speed_estimate_period = 3600  # a cohort can take minutes
        bar = bars.add_task("Cohorts", total=len(jobs), completed=len(parts))
        for job, part in running:
            parts[job] = part
            if folder:
                folder.save(job, part)
            bars.advance(bar)
            # A batch job's log cannot show a bar, and gets a line at each tenth.
            if show and bars.disable and 10 * len(parts) % len(jobs) < 10:
                print(f"{len(parts)} of {len(jobs)} cohorts done", file=sys.stderr, flush=True)
    return parts


def _write(result: Recovery, folder: Folder) -> None:
    from .report import recovery_report  # workers import this module, and need no Matplotlib

    for name in TABLES:
        if len(table := getattr(result, name)):
            folder.publish(f"{name}.tsv", partial(write_table, table=table.assign(simulated=1)))
    folder.publish("report.html", lambda path: recovery_report(result).write(path, folder.path))


def _check_range(option: str, value: int, lowest: int, highest: int) -> None:
    if not lowest <= value <= highest or value != int(value):
        raise InputError(f"{option} must be a whole number from {lowest} to {highest:,}, got {value}")


def _focus(name: str, models: Mapping[str, Model]) -> str:
    known = {own.lower(): own for own in models}
    if name.lower() not in known:
        raise InputError(f"--focus must be one of the study's models, not {name!r}; {one_of(name, models)}")
    return name if name in models else known[name.lower()]


def _analyses(
    only: str | Iterable[str] | None, models: int, score: str | None, notes: list[str]
) -> tuple[Analysis, ...]:
    known = get_args(Analysis)
    obstacles = {
        "models": models < 2 and "Model recovery needs at least two models.",
        "curve": not score and "The curve needs --score, the column that measures performance.",
    }
    if only is None:
        notes += [f"Left out: {text}" for text in obstacles.values() if text]
        return tuple(name for name in known if not obstacles.get(name))
    wanted = [name.strip().lower() for name in ([only] if isinstance(only, str) else only)]
    for name in wanted or [""]:
        if name not in known:
            raise InputError(f"--only: no analysis {name!r}; {one_of(name, known)}")
        if obstacles.get(name):
            raise InputError(obstacles[name])
    # Comparing models fits the true one as well, so its parameters come at no cost.
    return tuple(name for name in known if name in wanted or (name == "parameters" and "models" in wanted))


def _checked_jobs(plan: RecoveryPlan) -> list[Job]:
    """Whatever can be refused is refused before the folder is claimed."""
    protocol, models = plan.serialised.unpack()
    for effect in plan.effects:
        effect.check(models[plan.focus], plan.population)
    jobs = list(islice(plan.jobs(), MAX_COHORTS + 1))
    if len(jobs) > MAX_COHORTS or sum(job.people for job in jobs) > MAX_PEOPLE:
        raise InputError(
            f"a study may simulate {MAX_COHORTS:,} cohorts and {MAX_PEOPLE:,} people at most: "
            "lower --repeats, or split it with --only or --seed"
        )
    sample = simulate(protocol, models[plan.focus], subjects=1).trials
    largest = max(job.people for job in jobs)
    if largest * len(sample) > MAX_COHORT_TRIALS:
        raise InputError(
            f"a cohort may have {MAX_COHORT_TRIALS:,} trials at most, and {largest:,} people "
            f"with {len(sample):,} each have more"
        )
    if "models" in plan.analyses:
        require_comparable(
            list(models.values()),
            lambda model: Sequences(sample, protocol, model, np.zeros(len(sample), np.intp)),
            "add --only parameters",
        )
    if "curve" in plan.analyses:
        trial_scores(sample, protocol, str(plan.score))
    return jobs


def _describe(plan: RecoveryPlan, jobs: list[Job]) -> str:
    draws = [*map(str, plan.population.draws), "the others" if plan.population.draws else "all"]
    method = "" if plan.analyses == ("curve",) else f", and fitted them by {METHODS[plan.method]}"
    return (
        f"Simulated {sum(job.people for job in jobs):,} people in {len(jobs):,} cohorts with seed "
        f"{plan.seed}{method}. True parameters: {'; '.join(draws)} from their typical ranges."
    )

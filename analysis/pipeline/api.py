"""Where a paper's analyses begin."""

from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

import pandas as pd

from ...protocols.errors import InputError
from ...protocols.paradigm import load_paradigm
from ...protocols.participant import check_seed
from ...protocols.protocol import Protocol
from ...protocols.tables import read_trials
from ...protocols.tables.covariates import Covariates
from ...protocols.tables.participants import ID
from ...protocols.tsv import refuse_existing
from ..fitting.findings import methods
from ..models import find_models
from ..models.lookup import ModelSource
from ..models.rows import scored_rows
from . import calibrated
from .people import Roles, read_people
from .report import write_findings
from .result import Findings
from .steps import EVERYTHING, Pipeline


class Statistics(Findings):
    """What `stats` returns: `Findings` that can write their files."""

    def write(self, out: str | Path) -> None:
        """Write the tables, `figures/` and `report.html` into a folder. Nothing is overwritten."""
        write_findings(self, Path(out))


def stats(
    trials: pd.DataFrame | str | Path,
    protocol: str | Path | Protocol | None = None,
    participants: pd.DataFrame | str | Path | None = None,
    *,
    columns: str | Path | None = None,
    effects: str | Sequence[str] | None = None,
    as_published: bool = False,
    group: str | None = None,
    reference: str | None = None,
    traits: str | Sequence[str] | None = None,
    covariates: str | Sequence[str] = (),
    models: ModelSource | Iterable[ModelSource] | None = None,
    parameters: pd.DataFrame | str | Path | None = None,
    pool_with: str | Path | None = None,
    exclusions: bool = True,
    include_simulated: bool = False,
    correlated: bool = True,
    priors: Mapping[str, str] | None = None,
    ess: int = 1000,
    workers: int | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    progress: bool = True,
) -> Statistics:
    """Test groups, conditions and traits on behaviour and inside the hierarchy, or run a paper's own
    analyses.

    Parameters
    ----------
    trials, protocol, columns, include_simulated, correlated, priors, ess, workers
        As for `fit`.
    effects
        A formula, as for `fit`. By default the group and the covariates together, and then each trait beside
        them.
    as_published
        Run the paper's own pipeline instead, some of whose tests find too much. `parameters` implies it.
    participants
        A table with one row a person. By default the `participants.tsv` beside the trials, if there is one.
    group, reference
        The column that holds the groups, by default `group`; and the group that the others are compared
        with, by default `control`, or else the first listed.
    traits, covariates
        Columns of the participants table. By default every column of scores is a trait, except age.
    models
        The models to compare, as for `fit`. By default all of the paradigm's.
    parameters
        Estimates from elsewhere, in place of a fit: `participant_id` and a column for each parameter of the
        paper's winning model. For the prosocial and self/other tasks.
    pool_with
        The folder that `as_published` wrote for a paper's other task, to analyse both together. It implies
        `as_published`.
    exclusions
        Whether to apply the paper's exclusion rules.
    seed
        For the draws, resampling and Bayes factors.
    out
        A folder to write the tables, figures and report into.

    Returns
    -------
    Statistics
        An analysis that the data cannot support is listed in `left_out`, and the others still run.
    """
    check_seed(seed)
    if out is not None:
        refuse_existing(*(Path(out) / name for name in ("report.html", "figures", "draws", "exclusions.tsv")))
    data = read_trials(trials, protocol, columns, include_simulated)
    paradigm, as_published = (
        load_paradigm(data.protocol.paradigm),
        as_published or parameters is not None or bool(pool_with),
    )
    paper = paradigm.module("analyses")
    if as_published and not hasattr(paper, "analyse"):
        raise InputError(
            f"{data.protocol.name} has no published analyses, so leave out --as-published and --parameters"
        )
    if pool_with and (parameters is not None or not hasattr(paper, "POOLS_TASKS")):
        raise InputError(
            "--pool-with is for a paper with two tasks, and needs a fit in place of --parameters"
        )
    if as_published and (effects or priors):
        raise InputError(
            "--effects and --prior are no part of a paper's own analyses, so leave out --as-published"
        )
    if effects and (group or reference or traits or covariates):
        raise InputError(
            "--effects says which columns count, so put the group, traits and covariates into it"
        )
    result = Statistics(data, paradigm.paper or data.protocol.name if as_published else None)
    known = Covariates(data.trials, trials, participants, [])
    if known.source is None:
        result.notes.append("No participants table was found; give one with --participants.")
    roles = Roles(
        group, reference, [] if effects else None if traits is None else _names(traits), _names(covariates)
    )
    # The formula's own columns are used, so the sample's notes must not call them unused.
    people = read_people(
        data.trials, known.source, roles, known.named, [] if effects else result.notes, result.warnings
    )
    if not (effects or as_published) and (unused := known.of_sessions):
        result.notes.append(
            f"Columns of the sessions files that were not used: {', '.join(unused)}. "
            "To test a condition that changes between sessions, name it in --effects."
        )
    chosen = None if models is None else find_models(data.protocol, models)
    if parameters is not None and not hasattr(paper, "MODEL"):
        raise InputError(f"--parameters: no analysis of {result.paper} uses a model's parameters")
    given = Path(parameters) if isinstance(parameters, str) else parameters
    pipeline = Pipeline(
        data,
        people,
        result,
        chosen,
        given,
        exclusions,
        seed,
        progress,
        Path(pool_with) if pool_with else None,
    )
    _exclude_first(pipeline)
    if as_published:
        _as_published(pipeline, paper, paradigm.doi)
    else:
        options = {"correlated": correlated, "priors": priors, "ess": ess, "workers": workers}
        calibrated.analyse(pipeline, paper, known, effects, (group or "group").strip().lower(), options)
    if out is not None:
        result.write(out)
    return result


def _as_published(pipeline: Pipeline, paper: ModuleType, doi: str | None) -> None:
    result = pipeline.result
    result.warnings.append(
        "These are the paper's own tests. Some find too much, so rest a new claim on `stats` without "
        "--as-published."
    )
    paper.analyse(pipeline)
    for name, table in result.tables.items():
        if "p" in table:
            result.findings.append(
                f"In {name}.tsv, {(table['p'] < 0.05).sum()} of {table['p'].count()} tests have p < 0.05."
            )
    result.methods = (
        f"These are the behavioural analyses of {result.paper}{f' (doi:{doi})' if doi else ''}, run in "
        f"sociolab {version('sociolab')} "
        f"with seed {pipeline.seed}. Each table names its method. {methods(result.fit) if result.fit else ''}"
    )


def _names(names: str | Sequence[str]) -> list[str]:
    return [name for name in (names.split(",") if isinstance(names, str) else names) if name.strip()]


def _exclude_first(pipeline: Pipeline) -> None:
    """What holds in every paradigm: the user's own exclusions, and trials and people with no answer."""
    by_study = pd.DataFrame([one.model_dump() for one in pipeline.data.excluded])
    pipeline.result.exclude(by_study, EVERYTHING, by_study.get("reason"))
    pipeline.drop(pipeline.people.excluded)
    trials, protocol = pipeline.data.trials, pipeline.data.protocol
    answered = pd.Series(scored_rows(trials, protocol), trials.index).groupby(trials[ID]).any()
    pipeline.drop(pd.Series("answered no trial", answered.index[~answered]))
    trials = pipeline.data.trials
    pipeline.result.exclude(trials[trials[protocol.answer_column].isna()], EVERYTHING, "no answer")
    if "spoiled" in trials:
        spoiled = trials[trials["spoiled"].notna()]
        pipeline.result.exclude(spoiled, EVERYTHING, spoiled["spoiled"].to_numpy())

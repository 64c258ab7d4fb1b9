"""Where a paper's analyses begin."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from ...protocols.errors import InputError
from ...protocols.paradigm import load_paradigm
from ...protocols.participant import check_seed
from ...protocols.protocol import Protocol
from ...protocols.tables import read_trials
from ...protocols.tables.participants import ID, find_participants
from ...protocols.tsv import refuse_existing
from ..models import find_models
from ..models.lookup import ModelSource
from ..models.rows import scored_rows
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
    group: str | None = None,
    reference: str | None = None,
    traits: str | Sequence[str] | None = None,
    covariates: str | Sequence[str] = (),
    models: ModelSource | Iterable[ModelSource] | None = None,
    parameters: pd.DataFrame | str | Path | None = None,
    exclusions: bool = True,
    include_simulated: bool = False,
    seed: int = 0,
    out: str | Path | None = None,
    progress: bool = True,
) -> Statistics:
    """Run the behavioural analyses of the paper that a paradigm comes from.

    Parameters
    ----------
    trials, protocol, columns, include_simulated
        As for `fit`.
    participants
        A table with one row a person. By default the `participants.tsv` beside the trials, if there is one.
    group, reference
        The column that holds the groups, by default `group`; and the group that the others are compared
        with, by default `control`, or else the first listed.
    traits, covariates
        Columns of the participants table. By default every column of scores is a trait, except age.
    models
        The models to compare with the paper's winner, as for `fit`. By default all of the paradigm's.
    parameters
        Estimates from elsewhere, in place of a fit: `participant_id` and a column for each parameter of the
        paper's winning model. For the prosocial and self/other tasks.
    exclusions
        Whether to apply the paper's exclusion rules.
    seed
        For resampling and Bayes factors.
    out
        A folder to write the tables, figures and report into.

    Returns
    -------
    Statistics
        An analysis that the data cannot support is listed in `left_out`, and the others still run.
    """
    check_seed(seed)
    if out is not None:
        refuse_existing(*(Path(out) / name for name in ("report.html", "figures", "exclusions.tsv")))
    data = read_trials(trials, protocol, columns, include_simulated)
    paradigm = load_paradigm(data.protocol.paradigm)
    paper = paradigm.module("analyses")
    if not hasattr(paper, "analyse"):
        raise InputError(f"{data.protocol.name} is a lab's own paradigm, so it has no published analyses")
    result = Statistics(data, paradigm.paper or data.protocol.name)

    source = Path(participants) if isinstance(participants, str) else participants
    if source is None and not isinstance(trials, pd.DataFrame):
        source = find_participants(Path(trials))
    if source is None:
        result.notes.append("No participants table was found; give one with --participants.")
    roles = Roles(group, reference, None if traits is None else _names(traits), _names(covariates))
    people = read_people(data.trials, source, roles, participants is not None, result.notes, result.warnings)
    chosen = None if models is None else find_models(data.protocol, models)
    if parameters is not None and not hasattr(paper, "MODEL"):
        raise InputError(f"--parameters: no analysis of {result.paper} uses a model's parameters")
    given = Path(parameters) if isinstance(parameters, str) else parameters
    pipeline = Pipeline(data, people, result, chosen, given, exclusions, seed, progress)
    _exclude_first(pipeline)
    paper.analyse(pipeline)
    if out is not None:
        result.write(out)
    return result


def _names(names: str | Sequence[str]) -> list[str]:
    return [name for name in (names.split(",") if isinstance(names, str) else names) if name.strip()]


def _exclude_first(pipeline: Pipeline) -> None:
    """What holds in every paradigm: the user's own exclusions, and trials and people with no answer."""
    pipeline.drop(pipeline.people.excluded)
    trials, protocol = pipeline.data.trials, pipeline.data.protocol
    answered = pd.Series(scored_rows(trials, protocol), trials.index).groupby(trials[ID]).any()
    pipeline.drop(pd.Series("answered no trial", answered.index[~answered]))
    trials = pipeline.data.trials
    pipeline.result.exclude(trials[trials[protocol.answer_column].isna()], EVERYTHING, "no answer")

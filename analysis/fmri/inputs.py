"""A study's scanner runs, with fitted values on their events, and the model to apply to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...protocols.catalogue import load_protocol
from ...protocols.errors import InputError
from ...protocols.log.inventory import holds_recordings
from ...protocols.protocol import Protocol
from ...protocols.settings import one_of
from .runs import Run, foreign_runs, own_runs
from .specification import Glm, load_glm
from .values import Fitted, FittedValues


@dataclass(frozen=True)
class GlmInputs:
    """
    Attributes
    ----------
    people
        For each participant, the runs of all their sessions.
    model
        Which behavioural model gave the values.
    notes
        What was left out in the reading.
    data
        The data set, whose tables describe the participants.
    """

    people: Mapping[str, Sequence[Run]]
    glm: Glm
    model: str
    notes: Sequence[str]
    data: Path | None = None

    @property
    def runs(self) -> list[Run]:
        return [run for runs in self.people.values() for run in runs]


def read_study(
    data: str | Path,
    fit: "Fitted | None" = None,
    glm: str | Path | Glm | None = None,
    *,
    protocol: str | Path | Protocol | None = None,
    task: str | None = None,
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    swap: "Mapping[str, Fitted] | None" = None,
) -> GlmInputs:
    """Read a BIDS data set's scanner runs, and join a fit's trial-wise values to their events.

    Parameters
    ----------
    fit
        The folder that `sociolab fit` wrote, its `trials.tsv`, a `Fit`, or the table from `Fit.trials`.
    glm
        A built-in's name, a TOML file, or "protocol" for its `[design]`. By default the paradigm's.
    protocol, task
        Which task to read: by its protocol if sociolab recorded it, and otherwise by its BIDS label.
    only, skip
        Participants, sessions or runs, as "sub-03", "ses-2" or "sub-03_run-02".
    swap
        For any modulator, another fit to take it from.
    """
    data, rules, notes = Path(data), None if protocol is None else load_protocol(protocol), list[str]()
    if holds_recordings(data) and task is None:
        runs, rules, notes = own_runs(data, rules, only, skip)
    elif holds_recordings(data):
        raise InputError(
            f"sociolab recorded {data}, so choose its task with --protocol and not --task. "
            f"If only the scans have that label, give `glm first` --bold task-{task} instead"
        )
    else:
        runs = foreign_runs(data, task, only, skip)
    specification = load_glm(glm, rules)
    columns = [name.partition("=")[0].lower() for name in (*specification.modulators, *specification.by)]
    main = None if fit is None else FittedValues(fit)
    sources: dict[FittedValues, list[str]] = {}
    if main is not None:
        sources[main] = [name for name in dict.fromkeys(columns) if name in main.columns]
    for name, other in (swap or {}).items():
        values = FittedValues(other)
        for known in (columns, values.columns):
            if name not in known:
                raise InputError(f"--swap: no modulator {name!r}; {one_of(name, known)}")
        sources[values] = [name]
    identifying = [*(column.name for column in rules.columns if column.required)] if rules else []
    for values, wanted in sources.items():
        runs = _joined(runs, values, wanted, [*identifying, "choice", "response_time", "simulated"], notes)
    _check_columns(runs, specification, main)
    people: dict[str, list[Run]] = {}
    for run in runs:
        people.setdefault(run.key.person, []).append(run)
    models = [v.model if v is main else f"{wanted[0]} from {v.model}" for v, wanted in sources.items()]
    return GlmInputs(people, specification, "; ".join(models) or "none", notes, data.resolve())


def _joined(
    runs: list[Run], values: FittedValues, wanted: list[str], identifying: list[str], notes: list[str]
) -> list[Run]:
    absent = dict.fromkeys(run.key.visit for run in runs if not values.covers(run))
    if not any(map(values.covers, runs)):
        raise InputError(
            f"{values.name} has none of these participants and sessions, such as {next(iter(absent))}"
        )
    if absent:
        notes.append(f"Left out for not being in {values.name}: {', '.join(absent)}.")
    return [
        replace(run, events=run.events.assign(**dict(values.of(run, wanted, identifying).items())))  # type: ignore[arg-type]
        for run in runs
        if values.covers(run)
    ]


def _check_columns(runs: list[Run], glm: Glm, fit: FittedValues | None) -> None:
    phases = sorted({phase for run in runs for phase in run.events["trial_type"].unique()})
    for phase in glm.phases:
        if phase.lower() not in phases:
            raise InputError(f"the events have no phase {phase!r}; {one_of(phase, phases)}")
    for run in runs:
        for name in (*glm.modulators, *glm.by):
            column, _, level = name.lower().partition("=")
            if column not in run.events:
                if fit is None:
                    raise InputError(
                        f"the events of {run.key} have no {column!r}: give a model's values with --fit"
                    )
                raise InputError(
                    f"the model {fit.model} gives no {column!r}: fit another with --models, or choose "
                    f"another --glm; {one_of(column, fit.columns)}"
                )
            cells = run.events[column].dropna()
            numbers = pd.to_numeric(cells, errors="coerce")
            if not level and name in glm.modulators and not np.isfinite(numbers.to_numpy(float)).all():
                raise InputError(
                    f"{run.key}: {column} holds {cells[~np.isfinite(numbers)].iloc[0]!s}, which is no finite "
                    f'number; for a condition, write "{column}=level"'
                )

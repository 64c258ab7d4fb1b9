"""Simulated people: a model plays a protocol's real schedules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...protocols.catalogue import load_protocol
from ...protocols.errors import InputError
from ...protocols.participant import Participant, check_seed, cohort
from ...protocols.protocol import Protocol
from ...protocols.settings import one_of
from ...protocols.timing import Mode
from ...protocols.trials import Trial
from ..common.arrays import Array
from . import Model, default_model, find_models
from .lookup import ModelSource
from .playing import Players
from .schedule_table import ScheduleTable

MAX_SUBJECTS = 20_000
# Playing people in groups bounds the memory that their schedules take.
GROUP = 250
Given = Mapping[str, ArrayLike] | None


@dataclass(frozen=True)
class Simulation:
    """What simulated people did, and the truth behind it.

    Attributes
    ----------
    trials
        A trial table with `simulated` = 1: one row for each scheduled trial, in order.
    parameters
        The true values: `participant_id`, `model`, `parameter`, `value`.
    values
        For the same rows as `trials`: `choice_probability`, and the values that the model records.
    """

    trials: pd.DataFrame
    parameters: pd.DataFrame
    values: pd.DataFrame


def simulate(
    protocol: str | Path | Protocol,
    model: ModelSource | None = None,
    subjects: int = 30,
    seed: int = 0,
    parameters: Given = None,
    mode: Mode = "behavioural",
) -> Simulation:
    """Simulate a cohort. With the same seed, a larger cohort begins with the smaller one's people.

    Parameters
    ----------
    model
        A name, a `.py` file that holds one model, or a model. By default the paradigm's winning model.
    parameters
        For any parameter, one value or one for each person. The rest come from the model's typical ranges.
    mode
        The timing whose deadlines apply to a model with response times.
    """
    if not 1 <= subjects <= MAX_SUBJECTS:
        raise InputError(f"--subjects must be from 1 to {MAX_SUBJECTS:,}, got {subjects}")
    check_seed(seed)
    protocol = load_protocol(protocol)
    player = _one_model(protocol, model)
    people = cohort(subjects, seed)
    truth = _true_values(player, people, parameters)
    parts = []
    for first in range(0, subjects, GROUP):
        group = people[first : first + GROUP]
        offers = ScheduleTable(
            group, [protocol.schedule(person) for person in group], _deadlines(protocol, mode)
        )
        parts.append(_play(protocol, player, group, offers, truth[:, first : first + GROUP]))
    tables = zip(*((part.trials, part.parameters, part.values) for part in parts), strict=True)
    return Simulation(*(pd.concat(table, ignore_index=True) for table in tables))


def play(
    protocol: str | Path | Protocol,
    model: ModelSource | None,
    participants: Sequence[Participant],
    schedules: Sequence[Sequence[Trial]] | ScheduleTable,
    parameters: Given = None,
    mode: Mode = "behavioural",
) -> Simulation:
    """Let a model answer each participant's schedule. A person's answers do not depend on the others.

    `trials["choice"]` holds the label chosen on each trial. Practice (block 0) teaches the model nothing.
    """
    protocol = load_protocol(protocol)
    player = _one_model(protocol, model)
    if not isinstance(schedules, ScheduleTable):
        schedules = ScheduleTable(participants, schedules, _deadlines(protocol, mode))
    return _play(protocol, player, participants, schedules, _true_values(player, participants, parameters))


def _one_model(protocol: Protocol, source: ModelSource | None) -> Model:
    models = [default_model(protocol)] if source is None else find_models(protocol, source)
    if len(models) > 1:
        raise InputError(f"{source} holds {len(models)} models, and only one can play")
    return models[0]


def _deadlines(protocol: Protocol, mode: Mode) -> dict[str, float]:
    """Columns for those that a fit would not assume."""
    timed = [decision for decision in protocol.decisions if decision.time and mode != "behavioural"]
    return {decision.deadline: protocol.deadline(decision.phase, mode) for decision in timed}


def _true_values(model: Model, people: Sequence[Participant], given: Given) -> Array:
    """(parameters, people), in natural units."""
    free = model.free
    draws = np.array([person.random("parameters").standard_normal(len(free)) for person in people]).T
    values = {}
    for (name, parameter), draw in zip(free.items(), draws, strict=True):
        mean, spread = parameter.population
        values[name] = parameter.from_link(mean + spread * draw)
    for name, value in (given or {}).items():
        if name not in free:
            raise InputError(f"the model {model.name} has no parameter {name!r}; {one_of(name, free)}")
        if np.shape(value) not in ((), (len(people),)):
            raise InputError(f"{name} needs one value, or one for each of {len(people)} people")
        values[name] = np.full(len(people), value, float)
        with np.errstate(all="ignore"):
            if np.isnan(free[name].to_link(values[name])).any():
                raise InputError(f"{name} is outside the range that the model {model.name} allows")
    return np.array(list(values.values()))


def _play(
    protocol: Protocol, model: Model, people: Sequence[Participant], offers: ScheduleTable, truth: Array
) -> Simulation:
    players = Players(protocol, model, people, offers)
    with np.errstate(all="ignore"):
        players.play(truth)
    trials = players.offers.table.take(players.picked).reset_index(drop=True)
    idle = [own.deadline for own in protocol.decisions if own.time not in players.written]
    trials = trials.drop(columns=[name for name in idle if name in offers.fixed])
    for name, values in players.written.items():
        trials[name] = np.where(np.isnan(values), trials.get(name, np.nan), values).astype(float)
    parameters = offers.identities.take(np.arange(len(people)).repeat(len(truth))).reset_index(drop=True)
    return Simulation(
        trials.assign(simulated=1),
        parameters.assign(model=model.name, parameter=list(model.free) * len(people), value=truth.T.ravel()),
        pd.DataFrame(players.values),
    )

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
from ...protocols.trials import Trial
from ..common.arrays import Array, Indices
from . import Model, default_model, find_models
from .binding import Binding, softmax
from .lookup import ModelSource
from .sequences import Sequences
from .step import Batch
from .validation import validated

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


class ScheduleTable:
    """Some people's schedules as a table, with the row that each option of each trial would leave.

    Making one costs more than playing it, so several models can share it.
    """

    def __init__(self, people: Sequence[Participant], schedules: Sequence[Sequence[Trial]]) -> None:
        trials = [trial for schedule in schedules for trial in schedule]
        self.lengths = [len(schedule) for schedule in schedules]
        self.counts = np.array([len(trial.options) or 1 for trial in trials])
        self.owners = np.repeat(np.arange(len(people)), self.lengths).repeat(self.counts)
        self.identities = pd.DataFrame({"participant_id": [person.id for person in people]})
        if any(person.session for person in people):
            self.identities["session"] = [person.session for person in people]
        rows = pd.DataFrame([trial.row(label) for trial in trials for label in trial.options or [None]])
        self.table = pd.concat([self.identities.take(self.owners).reset_index(drop=True), rows], axis=1)


def simulate(
    protocol: str | Path | Protocol,
    model: ModelSource | None = None,
    subjects: int = 30,
    seed: int = 0,
    parameters: Given = None,
) -> Simulation:
    """Simulate a cohort. With the same seed, a larger cohort begins with the smaller one's people.

    Parameters
    ----------
    model
        A name, a `.py` file that holds one model, or a model. By default the paradigm's winning model.
    parameters
        For any parameter, one value or one for each person. The rest come from the model's typical ranges.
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
        offers = ScheduleTable(group, [protocol.schedule(person) for person in group])
        parts.append(_play(protocol, player, group, offers, truth[:, first : first + GROUP]))
    tables = zip(*((part.trials, part.parameters, part.values) for part in parts), strict=True)
    return Simulation(*(pd.concat(table, ignore_index=True) for table in tables))


def play(
    protocol: str | Path | Protocol,
    model: ModelSource | None,
    participants: Sequence[Participant],
    schedules: Sequence[Sequence[Trial]] | ScheduleTable,
    parameters: Given = None,
) -> Simulation:
    """Let a model answer each participant's schedule. A person's answers do not depend on the others.

    `trials["choice"]` holds the label chosen on each trial. Practice (block 0) teaches the model nothing.
    """
    protocol = load_protocol(protocol)
    player = _one_model(protocol, model)
    offers = schedules if isinstance(schedules, ScheduleTable) else ScheduleTable(participants, schedules)
    return _play(protocol, player, participants, offers, _true_values(player, participants, parameters))


def _one_model(protocol: Protocol, source: ModelSource | None) -> Model:
    models = [default_model(protocol)] if source is None else find_models(protocol, source)
    if len(models) > 1:
        raise InputError(f"{source} holds {len(models)} models, and only one can play")
    return models[0]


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
    table, counts, owners, identities = offers.table, offers.counts, offers.owners, offers.identities
    firsts = counts.cumsum() - counts
    uniforms = np.zeros(len(table))
    uniforms[firsts] = np.concatenate(
        [person.random("choices").random(count) for person, count in zip(people, offers.lengths, strict=True)]
    )
    choices = np.zeros(len(table), np.intp)
    choices[firsts] = counts
    # Practice is played by a twin, so that it teaches nothing to a model that never resets.
    twins = 2 * owners + (table["block"].to_numpy() == 0)
    data = Sequences(table, protocol, model, twins, steps=choices > 0)
    picked, values = _choose(validated(Binding(model, data)), truth.repeat(2, axis=1), choices, uniforms)

    parameters = identities.take(np.arange(len(people)).repeat(len(truth))).reset_index(drop=True)
    return Simulation(
        table.take(picked[firsts]).reset_index(drop=True).assign(simulated=1),
        parameters.assign(model=model.name, parameter=list(model.free) * len(people), value=truth.T.ravel()),
        pd.DataFrame({name: column[picked[firsts]] for name, column in values.items()}),
    )


def _choose(
    binding: Binding, truth: Array, counts: Indices, uniforms: Array
) -> tuple[Indices, dict[str, Array]]:
    """The row picked, at each trial's first row, where `counts` gives its options; and trial-wise values."""
    model, data = binding.model, binding.data
    picked = np.arange(len(counts))
    values: dict[str, Array] = {}
    batch, slots = Batch(data, data.rows, recording=True), binding.in_slots(truth)
    steps = batch.steps()
    places, everyone = np.arange(counts.max())[:, None], np.arange(len(data.units))
    values_at = binding.values(slots, batch)
    state = model.start(values_at(0), steps[0])
    for number, step in enumerate(steps):
        odds = binding.log_odds(state, values_at(number), step)
        first, count = step.rows, counts[step.rows]
        options = data.options.codes[data.protocol.answer_column][first + np.minimum(places, count - 1)]
        shares = softmax(odds[options, 0, everyone], (places < count).astype(float))
        live = number < data.lengths
        if np.isnan(shares[:, live]).any():
            raise InputError(f"the model {model.name} gives choice probabilities that are not numbers")
        place = np.minimum((shares.cumsum(axis=0) < uniforms[first]).sum(axis=0), count - 1)
        chosen = Batch(data, (first + place)[None], recording=True)
        (after,) = chosen.steps()
        after.record(choice_probability=np.where(after.observed, np.nan, shares[place, everyone]))
        state = binding.update(state, binding.values(slots, chosen)(0), after)
        picked[first[live]] = after.rows[live]
        after.recorded |= step.recorded
        after.store(values, live)
    return picked, values

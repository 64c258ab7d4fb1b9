"""A model answers many schedules side by side, one decision at a time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...protocols.errors import InputError
from ...protocols.participant import Participant
from ...protocols.protocol import Protocol
from ..common.arrays import Array, Indices, Mask
from .binding import Binding
from .model import Model
from .responses import Responding, Softmax
from .schedule_table import Forks, ScheduleTable
from .sequences import Sequences
from .step import Batch, Step
from .timed import Timed
from .validation import validated

TIME_DIGITS = 4


class Players:
    """A decision narrows down a trial's rows. An answer that no option stands for is written into the row.

    Attributes
    ----------
    offers
        The table that is played, which has rows for misses if the model takes time.
    picked
        For each trial, its row there.
    written, values
        For each trial: the answers and times that its row lacks, and what the model recorded.
    """

    def __init__(
        self, protocol: Protocol, model: Model, people: Sequence[Participant], offers: ScheduleTable
    ) -> None:
        self._protocol, self._model = protocol, model
        self._bind(offers.with_misses if model.timed else offers)
        timed = any(isinstance(way, Timed) for way in self._binding.ways.values())
        if timed and not model.timed:
            self._bind(offers.with_misses)
        offers, ways = self.offers, self._binding.ways
        self._decisions = [
            (
                decision,
                offers.forks.get(decision.column if number else ""),
                offers.has_phase(decision.phase) if number else None,
            )
            for number, decision in enumerate(protocol.decisions)
            if not number or decision.column in ways or decision.column in offers.forks
        ]
        widest = max(int(forks.counts.max()) for forks in offers.forks.values())
        self._uniforms = self._draw(people, Timed.draws(widest) if timed else 1)
        self.picked = offers.firsts.copy()
        self.written: dict[str, Array] = {}
        self.values: dict[str, Array] = {}

    def play(self, truth: Array) -> None:
        """From (parameters, people) in natural units."""
        data, model = self._binding.data, self._model
        self._slots = self._binding.in_slots(truth.repeat(2, axis=1))
        everyone, places = np.arange(len(data.units)), np.zeros(len(data.units), np.intp)
        step = self._step(data.rows[0])
        self._state = model.start(self._binding.values(self._slots, step.batch)(0), step)
        while (live := places < data.lengths).any():
            rows = data.rows[np.minimum(places, data.lengths - 1), everyone]
            rows = self._decide(0, rows, live)
            skips = live & ~data.first.given[rows] & (not model.learns_from_misses)
            # As in a fit, a miss is no step: those sequences go on to their next trial, while the rest wait.
            places += skips if skips.any() else self._finish(rows, live)

    def _finish(self, rows: Indices, live: Mask) -> Mask:
        """The rest of the trial, after its first decision."""
        later = list(enumerate(decision for decision, _, _ in self._decisions))[1:]
        for number in (number for number, decision in later if not decision.after_outcome):
            rows = self._decide(number, rows, live)
        step = self._step(rows)
        self._state = self._binding.update(
            self._state, self._binding.values(self._slots, step.batch)(0), step
        )
        self._keep(self.values, step.recorded, rows, live)
        for number in (number for number, decision in later if decision.after_outcome):
            rows = self._decide(number, rows, live)
        return live

    def _decide(self, number: int, rows: Indices, live: Mask) -> Indices:
        """The first of the rows that are still possible after this decision."""
        decision, forks, has_phase = self._decisions[number]
        counts = np.zeros_like(rows) if forks is None else forks.counts[rows]
        asked = live if has_phase is None else live & (has_phase[rows] if forks is None else counts > 0)
        if not asked.any():
            return rows
        step = self._step(rows).decision(decision.column)
        way = self._respond(step)
        uniforms = self._uniforms[:, number, None][..., self.offers.trials[rows]]
        places = np.arange(max(1, counts.max()))[:, None]
        heads = (
            rows[None]
            if forks is None
            else forks.heads[forks.offsets[rows] + np.minimum(places, counts - 1).clip(0)]
        )
        if isinstance(way, Softmax):
            if forks is None:
                raise InputError(f"the schedule offers no options for {decision.column}: give it a Branch")
            ends = self._choose(way, step, forks, heads, uniforms, asked)
        else:
            ends = self._give(way, step, heads, counts, uniforms, asked)
        rows = np.where(asked, ends, rows)
        self._keep(self.values, step.recorded, rows, live)
        self.picked[self.offers.trials[rows[live]]] = rows[live]
        return rows

    def _choose(
        self, way: Softmax, step: Step, forks: Forks, heads: Indices, uniforms: Array, asked: Mask
    ) -> Indices:
        answers, everyone, counts = step.answers, np.arange(len(asked)), forks.counts[step.rows]
        options = answers.options.codes[answers.name][heads]
        shown = replace(way, odds=way.odds[options, 0, everyone][:, None])
        offered = (np.arange(len(heads))[:, None, None] < counts.clip(1)).astype(float)
        value, seconds = shown.sample(step, uniforms, offered)
        place = self._sound(value, asked & (counts > 0), "choice probabilities").astype(np.intp)
        chance = shown.shares(offered)[place, 0, everyone]
        own = asked & (counts > 0) & ((step.observed == 0) | (not answers.first))
        if seconds is not None:
            timed, seconds = own & (counts > 1), seconds[0].round(TIME_DIGITS)
            late = timed & (seconds >= answers.deadlines()[step.rows])
            times = {str(answers.decision.time): np.where(timed & ~late, seconds, np.nan)}
            self._keep(self.written, times, step.rows, asked)
            place, own = np.where(late, counts, place), own & ~late
        step.record(**{answers.chance: np.where(own, chance, np.nan)})
        return forks.heads[forks.offsets[step.rows] + place]  # type: ignore[no-any-return]

    def _give(
        self, way: Responding, step: Step, heads: Indices, counts: Indices, uniforms: Array, asked: Mask
    ) -> Indices:
        """A number goes to the nearest option's row, or else into this one."""
        data, name = step.data, step.answers.name
        value = self._sound(way.sample(step, uniforms, np.ones(step.shape)).value, asked, f"values of {name}")
        gaps = np.abs(data.numbers(name)[heads] - value)
        nearest = heads[np.nan_to_num(gaps, nan=np.inf).argmin(axis=0), np.arange(len(value))]
        rows = np.where(counts > 0, nearest, step.rows)
        if (free := asked & np.isnan(gaps).all(axis=0)).any():
            data.write(name, rows[free], value[free])
            self._keep(self.written, {name: value}, rows, free)
        given = self._step(rows).decision(name)
        chance = np.exp(-way.surprise(given)) if step.answers.column.scale else np.nan
        step.record(**{step.answers.chance: np.where(asked, chance, np.nan)}, **way.expected(given))
        return rows  # type: ignore[no-any-return]

    def _respond(self, step: Step) -> Responding:
        """What the model does not explain goes by chance."""
        if step.answers.name not in self._binding.ways:
            return Softmax(step.per_option(0))
        return self._binding.respond(self._state, self._binding.values(self._slots, step.batch)(0), step)

    def _sound(self, value: Array, asked: Mask, what: str) -> Array:
        (value,) = np.broadcast_to(value, (1, len(asked)))
        if np.isnan(value[asked]).any():
            raise InputError(f"the model {self._model.name} gives {what} that are not numbers")
        return np.nan_to_num(value)  # type: ignore[no-any-return]

    def _keep(self, columns: dict[str, Array], values: dict[str, Array], rows: Indices, kept: Mask) -> None:
        trials = self.offers.trials[rows[kept]]
        for name, value in values.items():
            if name not in columns:
                columns[name] = np.full(len(self.picked), np.nan)
            columns[name][trials] = value[kept]

    def _step(self, rows: Indices) -> Step:
        return Step(Batch(self._binding.data, rows[None], recording=True), 0)

    def _bind(self, offers: ScheduleTable) -> None:
        self.offers, table = offers, offers.table
        lacking = [decision.column for decision in self._protocol.decisions if decision.column not in table]
        table = table.assign(**dict.fromkeys(lacking, np.nan)) if lacking else table
        # Practice is played by a twin, so that it teaches nothing to a model that never resets.
        twins, steps = 2 * offers.owners + (table["block"].to_numpy() == 0), np.zeros(len(table), bool)
        steps[offers.firsts] = True
        data = Sequences(table, self._protocol, self._model, twins, steps)
        self._binding = validated(Binding(self._model, data))

    def _draw(self, people: Sequence[Participant], depth: int) -> Array:
        """(draws, decisions, trials). A person's first draws are the same however many are needed."""
        lengths, count = self.offers.lengths, len(self._decisions)
        uniforms = np.empty((depth, count, sum(lengths)))
        for person, own in zip(people, np.split(uniforms, np.cumsum(lengths)[:-1], axis=-1), strict=True):
            if depth * count > 1:
                own[:] = person.random("answers").random(own.shape)
            own[0, 0] = person.random("choices").random(own.shape[-1])
        return uniforms

"""A model joined to data: which free parameter applies where, and what the model then predicts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...protocols.errors import InputError
from ..common.arrays import Array, Indices
from .model import Model, Values
from .parameters import Parameter, Split
from .responses import Odds, Responding, Softmax
from .rows import describe
from .sequences import Sequences
from .step import Batch, Step
from .timed import Timed


@dataclass(frozen=True)
class Switch:
    """A split parameter whose level changes within sequences: its slots, and the slot of each row."""

    role: str
    slots: slice
    slot_of_row: Indices


class Binding:
    """A sequence depends only on its *slots*: one for each parameter as the model's methods name it.

    A split that is constant within sequences takes one slot however many levels it has. Derivatives are taken
    over slots, which makes a model with six free parameters and two slots as cheap as one with two.

    Attributes
    ----------
    slots
        (slots, sequences): the index of the free parameter in each.
    links
        Each slot's parameter.
    explained
        The columns of the decisions that the model predicts.
    """

    def __init__(self, model: Model, data: Sequences) -> None:
        self.model, self.data = model, data
        self.links: list[Parameter] = []
        self._constant: dict[str, int] = {}
        self._switches: list[Switch] = []
        free = list(model.free)
        slots: list[Indices] = []
        for role, declared in model.parameters.items():
            if not isinstance(declared, Split):
                self._constant[role] = len(slots)
                slots.append(np.full(len(data.units), free.index(role)))
                self.links.append(declared)
                continue
            of_row = self._free_of_row(declared, free)
            if (of_row[data.rows] == of_row[data.rows[0]]).all():
                self._constant[role] = len(slots)
                members = [of_row[data.rows[0]]]
            else:
                used = np.unique(of_row[of_row >= 0])
                span = slice(len(slots), len(slots) + len(used))
                self._switches.append(Switch(role, span, np.searchsorted(used, of_row)))
                members = [np.full(len(data.units), index) for index in used]
            slots += members
            self.links += [declared.parameter] * len(members)
        self.slots = np.array(slots)
        for column in model.predicts:
            data.answers(column)
        later = [decision for decision in data.protocol.later_decisions if decision.column in model.predicts]
        self._chooses = model.chooses or not later
        self.explained = [data.first.name] * self._chooses + [decision.column for decision in later]
        self._before = [decision.column for decision in later if not decision.after_outcome]
        self._after = [decision.column for decision in later if decision.after_outcome]

    @cached_property
    def ways(self) -> dict[str, Responding]:
        """For the column of each decision that the model explains, an example of how it responds."""
        centre = self.natural(np.array([link.population[0] for link in self.links]))
        # Recording reaches later decisions even on a miss, but may read columns that the fit does not need.
        batch, ways = Batch(self.data, self.data.rows[:1, :1], recording=bool(self.model.predicts)), {}
        with np.errstate(all="ignore"):
            for step, way in self.run(centre[:, None, None], batch):
                way.check(step)
                ways[step.answers.name] = way
        if self.model.timed and not any(isinstance(way, Timed) for way in ways.values()):
            raise InputError(f"{self.model.name}: only choices among options have modelled times")
        return ways

    @cached_property
    def plain(self) -> bool:
        """Whether all that the model explains is one softmax a trial."""
        return [(name, type(way)) for name, way in self.ways.items()] == [(self.data.first.name, Softmax)]

    def in_slots(self, values: Array) -> Array:
        """From (parameters, units) to (slots, one point, sequences)."""
        return values[self.slots, self.data.units][:, None]  # type: ignore[no-any-return]

    def natural(self, linked: Array) -> Array:
        return np.array([link.from_link(slot) for link, slot in zip(self.links, linked, strict=True)])

    def values(self, slots: Array, batch: Batch) -> Callable[[int], Values]:
        """What gives each step of a batch its `p`, from (slots, points, sequences) in natural units."""
        p = Values(**{role: slots[slot] for role, slot in self._constant.items()})
        count = slots.shape[-1]
        switches = [
            (
                switch.role,
                np.concatenate(slots[switch.slots], axis=-1),
                switch.slot_of_row[batch.rows] * count + np.arange(count),
            )
            for switch in self._switches
        ]

        def values_at(number: int) -> Values:
            for role, pool, positions in switches:
                setattr(p, role, pool.take(positions[number], axis=-1, mode="clip"))
            return p

        return values_at

    def respond(self, state: object, p: Values, step: Step) -> Responding:
        """The model's prediction of the decision that this step belongs to."""
        method = "choose" if step.answers.first else f"predict_{step.answers.name}"
        given = getattr(self.model, method)(state, p, step)
        if isinstance(given, Softmax):
            given.odds = self._log_odds(given.odds, step, method)
        if isinstance(given, Responding):
            return given
        odds = self._log_odds(given, step, method)
        return Timed(odds, p.boundary, p.nondecision) if self.model.timed else Softmax(odds)

    def run(self, slots: Array, batch: Batch) -> Iterator[tuple[Step, Responding]]:
        """Run the model, and yield each decision with its prediction, which the next step may overwrite."""
        values_at, steps = self.values(slots, batch), batch.steps()
        state = self.model.start(values_at(0), steps[0])
        for step in steps:
            p = values_at(step.number)
            if self._chooses:
                yield step, self.respond(state, p, step)
            if self._before:
                yield from self._later(self._before, state, p, step)
            if step.recording or self._after or step is not steps[-1]:
                state = self.update(state, p, step)
            if self._after:
                yield from self._later(self._after, state, p, step)

    def update(self, state: object, p: Values, step: Step) -> object:
        after = self.model.update(state, p, step)
        if after is None and state is not None:
            raise InputError(f"{self.model.name}: update must return the state")
        return after

    def _later(
        self, columns: list[str], state: object, p: Values, step: Step
    ) -> Iterator[tuple[Step, Responding]]:
        for own in map(step.decision, columns):
            if step.recording or len(own.batch.unscored[step.number]) < step.shape[1]:
                yield own, self.respond(state, p, own)

    def _log_odds(self, odds: Odds | None, step: Step, method: str) -> Array:
        """As (options, points, sequences)."""
        shape = (step.options, *step.shape)
        if isinstance(odds, np.ndarray) and odds.shape == shape:
            return odds
        if odds is None:
            raise InputError(f"{self.model.name}: {method} must return each option's log odds")
        if len(odds) != step.options or (isinstance(odds, np.ndarray) and odds.ndim != len(shape)):
            raise InputError(
                f"{self.model.name}: {method} must give a value for each of {step.options} options"
            )
        full = np.empty(shape, step.precision)
        for option, value in enumerate(odds):
            full[option] = value
        return full

    def _free_of_row(self, split: Split, free: list[str]) -> Indices:
        codes, levels = self.data.levels(split.column)
        of_row = np.array(
            [free.index(split.names[level]) if level in split.names else -1 for level in levels]
        )
        unknown = self.data.rows[of_row[codes[self.data.rows]] < 0]
        if len(unknown):
            raise InputError(
                f"{describe(self.data.table, unknown[0])}: {self.model.name} has no parameter for "
                f"{split.column} {levels[codes[unknown[0]]]!r}"
            )
        return of_row[codes]

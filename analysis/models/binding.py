"""A model joined to data: which free parameter applies where, and what the model then predicts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ...protocols.errors import InputError
from ..common.arrays import Array, Indices
from .model import Model, Values
from .parameters import Parameter, Split
from .rows import describe
from .sequences import Sequences
from .step import Batch, Step

LARGEST_ODDS = 80.0  # log odds whose exponentials single precision can still add up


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

    def log_odds(self, state: object, p: Values, step: Step) -> Array:
        """The model's choice rule, as (options, points, sequences)."""
        odds = self.model.choose(state, p, step)
        shape = (step.options, *step.shape)
        if isinstance(odds, np.ndarray) and odds.shape == shape:
            return odds
        if odds is None:
            raise InputError(f"{self.model.name}: choose must return each option's log odds")
        if len(odds) != step.options or (isinstance(odds, np.ndarray) and odds.ndim != len(shape)):
            raise InputError(
                f"{self.model.name}: choose must give a value for each of {step.options} options"
            )
        full = np.empty(shape, step.precision)
        for option, value in enumerate(odds):
            full[option] = value
        return full

    def run(self, slots: Array, batch: Batch) -> Iterator[tuple[Step, Array]]:
        """Run the model, and yield each step with its log odds, which the next step may overwrite."""
        values_at, steps = self.values(slots, batch), batch.steps()
        state = self.model.start(values_at(0), steps[0])
        for step in steps:
            p = values_at(step.number)
            yield step, self.log_odds(state, p, step)
            if step.recording or step is not steps[-1]:
                state = self.update(state, p, step)

    def update(self, state: object, p: Values, step: Step) -> object:
        after = self.model.update(state, p, step)
        if after is None and state is not None:
            raise InputError(f"{self.model.name}: update must return the state")
        return after

    def surprise(self, odds: Array, step: Step) -> Array:
        """Minus the log probability of the choice."""
        if step.options == 2 and not self.data.layout.offered:
            against = odds[:1] - odds[1:]
            against *= step.chosen[1] - step.chosen[0]
        else:
            against = odds - odds.take(step.chosen_cells)
            if self.data.layout.offered:
                against += np.where(step.offered > 0, 0, -np.inf).astype(against.dtype)
        # Of two options only the other is listed, and the chosen one adds 1.
        if not against.max() < LARGEST_ODDS:
            top = np.maximum.reduce(against, initial=0)
            total = np.add.reduce(np.exp(against - top)) + (len(against) < step.options) * np.exp(-top)
            return np.log(total) + top  # type: ignore[no-any-return]
        np.exp(against, out=against)
        total = (
            np.add(against[0], 1, out=against[0]) if len(against) < step.options else np.add.reduce(against)
        )
        return np.log(total, out=total)  # type: ignore[no-any-return]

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


def softmax(odds: Array, offered: Array) -> Array:
    """Over the first axis."""
    odds = np.where(offered > 0, odds, -np.inf)
    weights = np.exp(odds - odds.max(axis=0))
    return weights / weights.sum(axis=0)  # type: ignore[no-any-return]

"""A dry run of a user's own model, to catch mistakes that give a plausible and wrong fit with no error."""

from collections.abc import Collection
from inspect import signature
from typing import Any

import numpy as np

from ...protocols.errors import InputError
from ...protocols.participant import Participant
from ...protocols.settings import one_of
from ..common.arrays import Array
from .binding import Binding
from .model import Model, Values
from .step import Batch, Step

STEPS, SEQUENCES, POINTS = 24, 5, 3
TOLERANCE = 1e-4  # wide enough for a model that works in single precision


def validated(binding: Binding) -> Binding:
    """Raise InputError if a model breaks a rule of docs/models.md on the first trials of a few sequences."""
    model = binding.model
    if type(model).__module__.startswith("sociolab."):
        return binding
    _check_methods(model)
    read: set[str] = set()
    with np.errstate(all="ignore"):
        odds = _dry_run(binding, read)
        if not np.isfinite(odds).all():
            return binding  # the fit or the simulation names whom this concerns
        if not _same_choices(odds, _dry_run(binding, read)):
            fault = "gives other results each time: draw no random numbers, and keep nothing on self"
        elif not _same_choices(odds[..., :1, :1], _dry_run(binding, read, points=1, sequences=1)):
            fault = (
                "mixes people's values with each other: "
                "give sum, mean, max and min an axis, as in values.max(axis=0)"
            )
        elif not _same_choices(odds, _dry_run(binding, read, disguised=True)):
            fault = "reads the choice or its outcome in choose, before they exist: use them only in update"
        elif (odds >= 0).all() and np.allclose(odds.sum(axis=1), 1):
            fault = "returns probabilities from choose: return log odds, such as p.beta * values"
        elif unused := _unused(binding, read):
            fault = f"never uses p.{unused[0]} in its methods start, choose and update"
        else:
            return binding
    raise InputError(f"the model {model.name} {fault}")


def _check_methods(model: Model) -> None:
    if type(model).choose is Model.choose:
        raise InputError(f"the model {model.name} needs a method choose(self, state, p, trial)")
    for name in ("start", "choose", "update"):
        wanted = list(signature(getattr(Model, name)).parameters)
        try:
            signature(getattr(model, name)).bind(*wanted[1:])
        except TypeError:
            raise InputError(f"the model {model.name}: write def {name}({', '.join(wanted)})") from None


def _unused(binding: Binding, read: set[str]) -> list[str]:
    names = binding.model.parameters
    if not read.issuperset(names):  # a model may use one only on later trials, or in other blocks
        _dry_run(binding, read, points=1, sequences=None, length=None)
    return [] if "__dict__" in read else [name for name in names if name not in read]


def _dry_run(
    binding: Binding,
    read: set[str],
    points: int = POINTS,
    sequences: int | None = SEQUENCES,
    length: int | None = STEPS,
    disguised: bool = False,
) -> Array:
    """Log odds as (steps, options, points, sequences). The names that are read from `p` go into `read`."""

    class WatchedValues(Values):
        def __getattribute__(self, name: str) -> Any:
            read.add(name)
            return super().__getattribute__(name)

        def __getattr__(self, name: str) -> Any:
            raise AttributeError(f"no parameter {name!r}; {one_of(name, binding.model.parameters)}")

    data = binding.data
    batch = Batch(data, data.rows[:length, :sequences], points, recording=True)
    draws = np.random.default_rng(0).uniform(-1, 1, (len(binding.links), POINTS, len(data.units)))
    means, spreads = np.array([link.population for link in binding.links]).T[..., None, None]
    slots = binding.natural(means + spreads * draws[:, :points, : batch.shape[1]])
    values_at, steps = binding.values(slots, batch), batch.steps()
    trials = data.protocol.schedule(Participant.named("1")) if disguised else []
    outcomes = {column for trial in trials for row in trial.options.values() for column in row}
    state, odds = binding.model.start(WatchedValues(**vars(values_at(0))), steps[0]), []
    for step in steps:
        p = WatchedValues(**vars(values_at(step.number)))
        seen = _Disguised(batch, step.number, {data.answer_column, *outcomes}) if disguised else step
        odds.append(binding.log_odds(state, p, seen).copy())
        state = binding.update(state, p, step)
    return np.array(odds)


class _Disguised(Step):
    """A trial with another choice and other outcomes, which can make no difference to a choice rule."""

    def __init__(self, batch: Batch, number: int, outcomes: Collection[str]) -> None:
        super().__init__(batch, number)
        self._outcomes = outcomes

    def __getitem__(self, column: str) -> Array:
        return super().__getitem__(column) + (column in self._outcomes)

    def equals(self, column: str, level: str | float) -> Array:
        return abs((column in self._outcomes) - super().equals(column, level))

    @property
    def chosen(self) -> Array:
        return np.roll(super().chosen, 1, axis=0)


def _same_choices(odds: Array, others: Array) -> bool:
    return np.allclose(odds - odds[:, :1], others - others[:, :1], rtol=TOLERANCE, atol=TOLERANCE)

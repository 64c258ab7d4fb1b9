"""A dry run of a user's own model, to catch mistakes that give a plausible and wrong fit with no error."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import fields
from inspect import signature
from typing import Any

import numpy as np

from ...protocols.errors import InputError
from ...protocols.participant import Participant
from ...protocols.protocol import Protocol
from ...protocols.settings import one_of
from ...protocols.trials import Branch, Trial
from ..common.arrays import Array
from .binding import Binding
from .model import Model, Values
from .step import Batch, Step

STEPS, SEQUENCES, POINTS = 24, 5, 3
TOLERANCE = 1e-4  # wide enough for a model that works in single precision
# By method and by field of its prediction: (steps, entries, points, sequences).
Run = dict[tuple[str, str], Array]


def validated(binding: Binding) -> Binding:
    """Raise InputError if a model breaks a rule of docs/models.md on the first trials of a few sequences."""
    model = binding.model
    if type(model).__module__.startswith("sociolab."):
        return binding
    _check_methods(model)
    read: set[str] = set()
    with np.errstate(all="ignore"):
        run = _dry_run(binding, read)
        if not all(np.isfinite(values).all() for values in run.values()):
            return binding  # the fit or the simulation names whom this concerns
        alone = {name: values[..., :1, :1] for name, values in run.items()}
        if _differing(run, _dry_run(binding, read)):
            fault = "gives other results each time: draw no random numbers, and keep nothing on self"
        elif _differing(alone, _dry_run(binding, read, points=1, sequences=1)):
            fault = (
                "mixes people's values with each other: "
                "give sum, mean, max and min an axis, as in values.max(axis=0)"
            )
        elif method := _differing(run, _dry_run(binding, read, disguised=True)):
            fault = f"reads the choice or its outcome in {method}, before they exist: use them only in update"
        elif method := _with_probabilities(run):
            fault = f"returns probabilities from {method}: return log odds, such as p.beta * values"
        elif unused := _unused(binding, read):
            fault = f"never uses p.{unused[0]} in its methods start, choose and update"
        else:
            return binding
    raise InputError(f"the model {model.name} {fault}")


def _check_methods(model: Model) -> None:
    if not (model.chooses or model.predicts):
        raise InputError(f"the model {model.name} needs a method choose(self, state, p, trial)")
    for name in ("start", "choose", "update", *(f"predict_{column}" for column in model.predicts)):
        wanted = list(signature(getattr(Model, name, Model.choose)).parameters)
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
) -> Run:
    """The names that are read from `p` go into `read`."""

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
    unknown = _unknown_columns(data.protocol) if disguised else {}
    decisions = [decision for decision in data.protocol.decisions if decision.column in binding.explained]
    state, run = binding.model.start(WatchedValues(**vars(values_at(0))), steps[0]), defaultdict(list)
    for step in steps:
        p = WatchedValues(**vars(values_at(step.number)))
        for after in (False, True):
            state = binding.update(state, p, step) if after else state
            for column in (decision.column for decision in decisions if decision.after_outcome == after):
                own = step.decision(column)
                way = binding.respond(state, p, _Disguised(own, unknown[column]) if disguised else own)
                method = "choose" if own.answers.first else f"predict_{column}"
                for field in fields(way):
                    values = getattr(way, field.name)
                    entries = values if field.name in ("odds", "thresholds") else [values]
                    run[method, field.name].append(
                        [np.broadcast_to(one, step.shape).copy() for one in entries]
                    )
    return {name: np.array(values) for name, values in run.items()}


def _unknown_columns(protocol: Protocol) -> dict[str, set[str]]:
    """For each decision, the columns that it and those after it fill in."""
    follows = {decision.column: {decision.column, str(decision.time)} for decision in protocol.decisions}

    def visit(node: Trial | Branch, column: str) -> None:
        follows[column].update(name for row in node.options.values() for name in row)
        for branch in node.then.values():
            visit(branch, branch.column)

    for trial in protocol.schedule(Participant.named("1")):
        visit(trial, protocol.answer_column)
    own = list(follows.values())
    return {column: set().union(*own[number:]) for number, column in enumerate(follows)}


class _Disguised(Step):
    """A trial with another choice and other outcomes, which can make no difference to a prediction."""

    def __init__(self, step: Step, unknown: Collection[str]) -> None:
        super().__init__(step.batch, step.number)
        self._unknown = unknown

    def __getitem__(self, column: str) -> Array:
        return super().__getitem__(column) + (column in self._unknown)

    def share(self, column: str) -> Array:
        return super().share(column) + (column in self._unknown)

    def equals(self, column: str, level: str | float) -> Array:
        return abs((column in self._unknown) - super().equals(column, level))

    def decision(self, column: str) -> Step:
        return _Disguised(super().decision(column), self._unknown)

    @property
    def chosen(self) -> Array:
        return np.roll(super().chosen, self.answers.name in self._unknown, axis=0)


def _differing(run: Run, other: Run) -> str | None:
    """The first method whose predictions are not the same. Log odds count up to a constant."""
    for (method, field), values in run.items():
        gaps = [own - (field == "odds") * own[:, :1] for own in (values, other[method, field])]
        if not np.allclose(gaps[0], gaps[1], rtol=TOLERANCE, atol=TOLERANCE):
            return method
    return None


def _with_probabilities(run: Run) -> str | None:
    odds = {method: values for (method, field), values in run.items() if field == "odds"}
    return next(
        (name for name, own in odds.items() if (own >= 0).all() and np.allclose(own.sum(axis=1), 1)), None
    )

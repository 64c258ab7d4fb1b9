"""What a model is: a start state, a choice rule and an update, written once on batched arrays."""

from collections.abc import Mapping
from copy import copy
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from ...protocols.errors import InputError
from ..common.arrays import Array
from .parameters import Parameter, Positive, Split
from .responses import Odds, Responding
from .step import Step

WITH_TIMES = "+rt"
BOUNDARY = Positive(typical=(1.0, 2.5), meaning="Caution: the evidence that a choice needs")
NONDECISION = Positive(typical=(0.15, 0.5), meaning="Seconds spent on seeing and moving")


class Values(SimpleNamespace):
    """The `p` that a model's methods receive: an array for each parameter."""

    if TYPE_CHECKING:

        def __getattribute__(self, name: str) -> Array: ...


class Model:
    """Subclass this, name the `parameters`, and write `start`, `choose` and `update`.

    The three methods run on many sequences of trials and many parameter points at once. Write them as if for
    one trial, with NumPy arithmetic and `np.where` in place of `if`. Each parameter `p.name` has the shape
    (points, sequences), and anything with a value for each option has the options on an axis before those.

    A method `predict_NAME(state, p, trial)` does for a later decision what `choose` does for the first.

    Attributes
    ----------
    name
        By default the class's name in lower case.
    parameters
        By the names that the methods use.
    family
        Models that share one are also compared as a group.
    resets
        Each combination of these columns' values is a sequence with a fresh state. With none, the state
        carries through the session.
    learns_from_misses
        Whether `update` also runs on a missed trial, with no option chosen.
    timed
        Whether its log odds also explain response times. `with_times` sets it.
    batch
        How many points times sequences run at once. Lower it for a model with a very large state.
    """

    name: str = ""
    parameters: Mapping[str, Parameter | Split] = {}
    family: str | None = None
    resets: tuple[str, ...] = ("block",)
    learns_from_misses: bool = False
    timed: bool = False
    batch: int = 16384

    def __init__(
        self,
        name: str | None = None,
        parameters: Mapping[str, Parameter | Split] | None = None,
        family: str | None = None,
    ) -> None:
        """Arguments replace the class's attributes, so that one class can serve several models."""
        self.name = name or self.name or type(self).__name__.lower()
        self.parameters = parameters or self.parameters
        self.family = family or self.family

    def start(self, p: Values, trial: Step) -> Any:
        """The state before a sequence's first trial, in any form that suits the other two methods."""
        return None

    def choose(self, state: Any, p: Values, trial: Step) -> Odds | Responding:
        """Each option's finite log odds, for a softmax over those on offer; or another way of responding."""
        raise NotImplementedError(f"the model {self.name} needs a choose method")

    def update(self, state: Any, p: Values, trial: Step) -> Any:
        """The state after the trial. It may be changed in place, and must be returned."""
        return state

    @property
    def chooses(self) -> bool:
        """Whether it predicts a trial's first decision."""
        return type(self).choose is not Model.choose

    @property
    def predicts(self) -> list[str]:
        """The columns of the later decisions that it predicts."""
        return [name.removeprefix("predict_") for name in dir(self) if name.startswith("predict_")]

    @property
    def free(self) -> dict[str, Parameter]:
        """The free parameters by their reported names, with splits spelt out."""
        free: dict[str, Parameter] = {}
        for role, declared in self.parameters.items():
            if isinstance(declared, Split):
                free |= dict.fromkeys(declared.names.values(), declared.parameter)
            else:
                free[role] = declared
        return free

    @property
    def meanings(self) -> dict[str, str]:
        """What each free parameter stands for, if the model says."""
        meanings = {name: parameter.meaning for name, parameter in self.free.items() if parameter.meaning}
        for split in (declared for declared in self.parameters.values() if isinstance(declared, Split)):
            for name in meanings.keys() & split.names.values():
                levels = " or ".join(level for level, own in split.names.items() if own == name)
                meanings[name] += f" ({split.column}: {levels})"
        return meanings

    def __repr__(self) -> str:
        return f"<model {self.name}: {', '.join(self.free)}>"


def with_times(
    model: Model | type[Model],
    boundary: Parameter | Split = BOUNDARY,
    nondecision: Parameter | Split = NONDECISION,
) -> Model:
    """The model `NAME+rt`, whose choices take time. Either new parameter may be split by a condition."""
    timed = model() if isinstance(model, type) else copy(model)
    added = {"boundary": boundary, "nondecision": nondecision}
    for name in added.keys() & {*timed.parameters, *timed.free}:
        raise InputError(
            f"the model {timed.name} has a parameter {name} already, so it cannot take {WITH_TIMES}"
        )
    timed.name, timed.parameters, timed.timed = timed.name + WITH_TIMES, {**timed.parameters, **added}, True
    return timed

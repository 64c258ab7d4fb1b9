"""A scheduled trial, and the columns that it leaves in a trial table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Cell = str | int | float | None
Row = dict[str, Cell]


@dataclass(frozen=True, slots=True)
class Branch:
    """A later decision of a trial: its column, and `options` and `then` as in `Trial`."""

    column: str
    options: Mapping[str, Mapping[str, Cell]]
    then: Mapping[str, "Branch"] = field(default_factory=dict)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.options)


@dataclass(frozen=True, slots=True)
class Trial:
    """Everything about one trial that the seed fixes before the run.

    Attributes
    ----------
    block, trial
        Counted from 1, the trial within its block. Block 0 is practice.
    conditions
        Columns that hold whatever the answer is, such as the recipient or the offer.
    options
        For each option's label, in the order on screen, the columns that follow from choosing it.
    phases
        The timed phases in order, by their names in the protocol's timing.
    then
        For each option that leads to another decision, what is offered there.
    """

    block: int
    trial: int
    conditions: Mapping[str, Cell]
    options: Mapping[str, Mapping[str, Cell]]
    phases: tuple[str, ...]
    then: Mapping[str, Branch] = field(default_factory=dict)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.options)

    def row(self, choice: str | None, *later: str | None) -> Row:
        """This trial's line of the trial table, had these choices been made. None is a miss."""
        consequences = {} if choice is None else self.options[choice]
        row = {"block": self.block, "trial": self.trial, **self.conditions, "choice": choice, **consequences}
        then = self.then
        for label in later:
            if choice is None or choice not in then:
                break
            branch = then[choice]
            row |= {branch.column: label, **({} if label is None else branch.options[label])}
            choice, then = label, branch.then
        return row


@dataclass(frozen=True)
class Decision:
    """Something that the participant answers in a trial: a choice, an amount or a rating.

    Attributes
    ----------
    column, phase
        Where the answer is recorded, and when it is given.
    time
        The column of its response time, in seconds.
    offered
        Columns that name the options on offer, where that is not all of the column's levels.
    after_outcome
        Whether it comes after the trial's outcome, so that a model has learned from that.
    """

    column: str
    phase: str
    time: str | None = None
    offered: tuple[str, ...] = ()
    after_outcome: bool = False

    @property
    def deadline(self) -> str:
        """The column that may give each trial's deadline, where that is not the protocol's."""
        return "deadline" if self.time == "response_time" else f"{self.column}_deadline"


class Answer(NamedTuple):
    """A label or a number, or None for a miss; its place among the options or on the scale; and its time."""

    value: Cell
    position: int | None
    seconds: float | None


@dataclass(frozen=True)
class Column:
    """One column of a paradigm's trial table, beside the identifiers and `response_time`.

    Attributes
    ----------
    levels
        The only values allowed, each with its meaning. Empty allows any.
    limits
        The lowest and highest number allowed.
    required
        Whether a table must have the column in order to be fitted.
    present
        When a cell must hold a value: on every trial, on every answered one, or whenever it likes.
    answer
        Marks the column that is empty on a miss, where that is not `choice`.
    per_block
        Whether a whole block must share one value.
    step
        For a scale between `limits`, the distance between its values. Without one it is continuous.
    any_units
        Whether models read it with `trial.share`, so that other labs' tables need no conversion.
    """

    name: str
    description: str
    kind: Literal["label", "number"] = "label"
    levels: Mapping[str | int, str] = field(default_factory=dict)
    limits: tuple[float, float] | None = None
    required: bool = True
    present: Literal["always", "answered", "sometimes"] = "always"
    answer: bool = False
    per_block: bool = False
    step: float | None = None
    any_units: bool = False

    @property
    def scale(self) -> tuple[float, ...]:
        """The values that a column of numbers can take, in rising order; empty if it is continuous."""
        if self.kind == "number" and self.levels:
            return tuple(sorted(map(float, self.levels)))
        if not (self.limits and self.step):
            return ()
        low, high = self.limits
        return tuple(
            round(low + self.step * place, 9) for place in range(round((high - low) / self.step) + 1)
        )

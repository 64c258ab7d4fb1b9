"""A question as plain values: what is asked, what may be answered, and what the answer counts towards."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from .settings import Settings
from .trials import Row

Value = int | float | str
Answer = Value | list[Value] | None  # None: an optional question was left out
MAX_OPTIONS, MAX_STEPS, MAX_CHARACTERS = 16, 201, 200
COLUMN_NAME = r"[a-z][a-z0-9_]{0,59}"


def typed_value(given: object) -> Any:
    """A number if it reads as one, with a decimal point or comma; otherwise the text."""
    text = str(given).strip()
    if not re.fullmatch(r"[-+]?(\d{1,15}[.,]?\d{0,15}|[.,]\d{1,15})", text, re.ASCII):
        return text
    number = float(text.replace(",", "."))
    return int(number) if number.is_integer() else number


def column_label(name: str) -> str:
    """Names become columns, which formulas must be able to hold."""
    if not re.fullmatch(COLUMN_NAME, name):
        raise ValueError(f"a name is a lower-case letter and then letters, digits or _; got {name!r}")
    return name


class Option(Settings):
    """`value` is what the tables hold, in every language."""

    value: Value
    label: str = Field(min_length=1)


def _options(given: Any) -> Any:
    """From "0 = Never", or from "Never", whose value is its place. Bare numbers are themselves."""
    if not isinstance(given, list) or not all(isinstance(option, str | int | float) for option in given):
        return given
    parts = [re.fullmatch(r"\s*([-+\w.,]+)\s*[=＝]\s*(.*?)\s*", str(option), re.DOTALL) for option in given]
    if not any(isinstance(typed_value(option), str) for option in given):
        return [{"value": typed_value(option), "label": str(option).strip()} for option in given]
    if any(parts) and not all(parts):
        raise ValueError('give every option a value, as in "0 = Never", or none')
    return [
        {"value": typed_value(part[1]), "label": part[2]}
        if part
        else {"value": place, "label": str(text).strip()}
        for place, (part, text) in enumerate(zip(parts, given, strict=True), start=1)
    ]


class Question(Settings):
    """
    Attributes
    ----------
    type
        `choice` takes one option and `multiple` any number. A `split` is a choice among payoffs, each
        labelled "own/other's". By default a choice if there are options, and a rating if there are anchors.
    anchors
        A rating's words, spread evenly from its left end to its right.
    scales, reversed
        The scores that the answer counts towards, and whether it counts backwards.
    correct
        The right answer of a quiz's question or an attention check.
    """

    name: str
    text: str = Field(min_length=1, max_length=2000)
    type: Literal["choice", "multiple", "rating", "number", "text", "split"]
    options: Annotated[list[Option], BeforeValidator(_options)] = Field(default=[], max_length=MAX_OPTIONS)
    anchors: list[str] = Field(default=[], max_length=7)
    min: float | None = None
    max: float | None = None
    step: float = Field(default=1, gt=0)
    optional: bool = False
    scales: list[str] = []
    reversed: bool = False
    correct: Answer = None
    explanation: str = ""

    @property
    def values(self) -> list[Value]:
        """Every possible answer of a choice or rating, in the order on screen."""
        if self.type != "rating":
            return [option.value for option in self.options]
        assert self.min is not None and self.max is not None
        steps = round((self.max - self.min) / self.step)
        return [typed_value(f"{self.min + step * self.step:.9f}") for step in range(steps + 1)]

    @property
    def limits(self) -> tuple[float, float] | None:
        """The lowest and highest answer, if answers are numbers that have both."""
        ends = [self.min, self.max] if self.type == "number" else self.values
        numbers = [end for end in ends if isinstance(end, int | float)]
        whole = numbers and len(numbers) == len(ends) and self.type != "multiple"
        return (min(numbers), max(numbers)) if whole else None

    def is_right(self, answer: Answer) -> bool:
        def plain(given: Answer) -> set[str]:
            return {str(value).casefold() for value in (given if isinstance(given, list) else [given])}

        return plain(answer) == plain(self.correct)

    def read(self, typed: str) -> Answer:
        """The answer that someone typed. Raises ValueError, saying what is wanted, if it is none."""
        text = typed.strip()
        if not text and self.optional:
            return None
        value = typed_value(text)
        if self.type == "text" and 0 < len(text) <= MAX_CHARACTERS:
            return text
        if self.type == "number" and not isinstance(value, str):
            low, high = (value if end is None else end for end in (self.min, self.max))
            if low <= value <= high:
                return float(value) if isinstance(value, float) else int(value)
        known = {str(value).casefold(): value for value in self.values}
        parts = text.split("|") if self.type == "multiple" else [text]
        found = [known.get(str(typed_value(part)).casefold()) for part in parts]
        if None not in found:
            return [value for value in self.values if value in found] if self.type == "multiple" else found[0]
        raise ValueError(f"{self.name} must be {self.wanted}, got {text!r}")

    @property
    def wanted(self) -> str:
        if self.type == "text":
            return f"1 to {MAX_CHARACTERS} characters"
        if self.type in ("number", "rating"):
            ends = [
                f" {word} {end:g}"
                for word, end in (("from", self.min), ("up to", self.max))
                if end is not None
            ]
            return f"a number{''.join(ends)}"
        several = "any, joined by |, of" if self.type == "multiple" else "one of"
        return f"{several} {', '.join(map(str, self.values))}"

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        return column_label(name)

    @model_validator(mode="before")
    @classmethod
    def _usual_type(cls, given: Any) -> Any:
        if isinstance(given, dict) and "type" not in given and (given.get("options") or given.get("anchors")):
            return {**given, "type": "rating" if given.get("anchors") else "choice"}
        return given

    @model_validator(mode="after")
    def _check_answerable(self) -> Self:
        listed = self.type in ("choice", "multiple", "split")
        if listed != bool(self.options) or (listed and len(self.options) < 2):
            raise ValueError(f"options: a {self.type} question needs {'two or more' if listed else 'none'}")
        if self.type == "split" and any(option.label.count("/") != 1 for option in self.options):
            raise ValueError('options: write each split as "85/15"')
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError(f"min {self.min:g} must be less than max {self.max:g}")
        if self.type == "rating":
            if self.min is None or self.max is None or len(self.anchors) < 2:
                raise ValueError("a rating needs min, max and two or more anchors")
            steps = (self.max - self.min) / self.step
            if steps >= MAX_STEPS or abs(steps - round(steps)) > 1e-6:
                raise ValueError(f"step must divide the scale into at most {MAX_STEPS - 1} equal parts")
        if len({str(value).casefold() for value in self.values}) < len(self.values):
            raise ValueError("options: two have the same value")
        return self

    @model_validator(mode="after")
    def _check_scoring(self) -> Self:
        for scale in self.scales:
            column_label(scale)
        if (self.scales or self.reversed) and self.limits is None:
            raise ValueError("a scored item needs numbers for answers, with a lowest and a highest")
        if self.scales and self.correct is not None:
            raise ValueError("an attention check has a correct answer, so it cannot be in a scale")
        if self.correct is not None:
            try:
                self.read(
                    "|".join(map(str, self.correct if isinstance(self.correct, list) else [self.correct]))
                )
            except ValueError:
                raise ValueError(f"correct must be {self.wanted}, got {self.correct!r}") from None
        return self


def seconds_key(name: str) -> str:
    """Where a task's memory holds an answer's response time. The answer itself is under its name."""
    return f"{name}:seconds"


def attempts_key(name: str) -> str:
    return f"{name}:attempts"


def remembered_answers(memory: Mapping[str, Any] | None) -> Row:
    """The answers to a task's own questionnaires and quizzes, as cells of a table."""
    memory = memory if isinstance(memory, Mapping) else {}
    return {
        name: "|".join(map(str, answer)) if isinstance(answer, list) else answer
        for name, answer in memory.items()
        if seconds_key(name) in memory or attempts_key(name) in memory
    }

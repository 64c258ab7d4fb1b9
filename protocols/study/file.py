"""The tables of a study file."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ..questions import Question, column_label
from ..settings import Language, Settings, one_of, spelt
from .online import OnlineSettings

Label = Annotated[str, BeforeValidator(lambda given: str(given) if type(given) is int else given)]
Level = Annotated[Label, spelt(r"\w[\w.-]{0,39}", "one word of up to 40 letters, digits, _ . or -")]
VisitName = Annotated[Label, spelt("[A-Za-z0-9]{1,40}", "up to 40 letters (A-Z) and digits")]
ColumnName = Annotated[str, AfterValidator(column_label)]
Share = Annotated[float, Field(ge=0, le=1)]
Levels = Annotated[list[Level], BeforeValidator(lambda given: given if isinstance(given, list) else [given])]
# What a variant may change. The rest describes the whole study.
VARIABLE = ("language", "currency", "fee", "rig", "font", "prefix", "values", "text", "steps", "visits")


class Factor(Settings):
    """
    Attributes
    ----------
    codes
        In place of `levels`, for a blinded factor. What they stand for is kept out of the study.
    given
        The operator states the level, as for a diagnosis or a site. Otherwise it is assigned.
    within
        Everyone has every level, one in each of `visits`, which are by default all of them.
    """

    levels: list[Level] = Field(default=[], max_length=12)
    codes: list[Level] = Field(default=[], max_length=12)
    given: bool = False
    within: bool = False
    visits: list[VisitName] = []

    @property
    def labels(self) -> list[str]:
        return self.levels or self.codes

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.levels) == bool(self.codes):
            raise ValueError("give levels or, for a blinded factor, only codes")
        if len({label.casefold() for label in self.labels}) < max(2, len(self.labels)):
            raise ValueError("a factor needs two or more levels, all different")
        if self.given and self.within:
            raise ValueError("the order of a factor within people is assigned, so it cannot be given")
        if self.visits and not self.within:
            raise ValueError("visits is for a factor with within = true")
        return self


class ExclusionRules(Settings):
    """A task's rules leave out that task in that visit, or with `whole_person` all of the person's data."""

    max_missed: Share | None = None
    max_fast: Share | None = None
    max_one_side: Annotated[float, Field(ge=0.5, le=1)] | None = None
    min_completed: Share | None = None
    above_chance: bool = False
    whole_person: bool = False
    max_failed_checks: Annotated[int, Field(ge=0)] | None = None
    max_failed_attention: Annotated[int, Field(ge=0)] | None = None
    people: dict[str, Annotated[str, Field(min_length=1)]] = {}
    withdrawn: list[Label] = []


class StepSettings(Settings):
    title: str = ""
    rig: str | None = None
    only: dict[str, Levels] = {}


class Bonus(Settings):
    """`rate` units of the study's currency for each unit of one of the task's earnings."""

    of: str
    rate: Annotated[float, Field(ge=0)] = 1.0


class TaskStep(StepSettings):
    kind: Literal["task"]
    protocol: str
    settings: dict[str, Any] = {}
    runs: list[Annotated[int, Field(ge=0)]] = []
    minutes: Annotated[float, Field(gt=0)] | None = None
    balanced: bool = False
    bonus: Bonus | None = None


class FormStep(StepSettings):
    """Pages to read, and then questions. An operator's step shows both to the operator instead."""

    kind: Literal["pages", "consent", "questionnaire", "quiz", "operator"]
    pages: list[Annotated[str, Field(min_length=1)]] = Field(default=[], max_length=100)
    questions: list[Question] = Field(default=[], max_length=1000)
    statements: list[str] = []
    script: str = ""
    items: str | None = None
    options: list[str] = []
    printed: bool = False
    shuffle: bool = False
    scoring: str | None = None
    score: Literal["sum", "mean"] = "sum"
    max_missing: Annotated[float, Field(ge=0, lt=1)] = 0.2
    attempts: Annotated[int, Field(ge=1, le=20)] = 3

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        needed, *_ = allowed = FORM_KEYS[self.kind]
        for key in sorted(self.model_fields_set - {*allowed, "kind", *StepSettings.model_fields}):
            raise ValueError(f"{key}: a step of the kind {self.kind} has no such key; {one_of(key, allowed)}")
        if not (getattr(self, needed) or self.items or self.scoring):
            raise ValueError(f"{needed}: this key is required")
        return self


_ASKED = ("questions", "items", "options", "pages", "shuffle")
FORM_KEYS = {
    "pages": ("pages",),
    "consent": ("statements", "pages"),
    "questionnaire": (*_ASKED, "printed", "scoring", "score", "max_missing"),
    "quiz": (*_ASKED, "attempts"),
    "operator": ("script", "questions", "options", "score", "max_missing"),
}


class StudyFile(Settings):
    """
    Attributes
    ----------
    fee
        Paid for each visit that was begun.
    prefix
        Begins the IDs that the study gives out, so that two sites never give the same.
    values
        Words for the {fields} in the study's texts, such as a partner's name.
    text
        Replaces the texts that all tasks and questions share.
    variants
        For a factor's level, what differs from the rest of this file.
    """

    name: str = Field(min_length=1, max_length=200)
    language: Language = "en"
    currency: Annotated[str, spelt("[A-Z]{3}", "a currency's code in capitals, such as EUR")] = "USD"
    fee: Annotated[float, Field(ge=0)] = 0.0
    rig: str = "laptop"
    font: str | None = None
    prefix: Annotated[str, spelt("[A-Za-z]{0,10}", "up to 10 letters (A-Z)")] = ""
    days_between: Annotated[float, Field(ge=0, le=10_000)] = 0.5
    authors: list[str] = []
    licence: str | None = None
    values: dict[ColumnName, Any] = {}
    text: dict[str, Any] = {}
    factors: dict[ColumnName, Factor] = Field(default={}, max_length=8)
    visits: dict[VisitName, Annotated[list[str], Field(min_length=1)]] = Field(min_length=1, max_length=50)
    steps: dict[ColumnName, dict[str, Any]] = Field(max_length=200)
    variants: dict[str, dict[str, dict[str, Any]]] = {}
    exclude: ExclusionRules = ExclusionRules()
    online: OnlineSettings = OnlineSettings()

    @property
    def given(self) -> dict[str, list[str]]:
        """The levels of each factor that is stated at enrolment."""
        return {name: factor.labels for name, factor in self.factors.items() if factor.given}

    def visits_of(self, factor: Factor) -> list[str]:
        return factor.visits or list(self.visits)

    def check_level(self, key: str, factor: str, level: str) -> None:
        if factor not in self.factors:
            raise ValueError(f"{key}: there is no factor {factor!r}; {one_of(factor, self.factors)}")
        if level not in (labels := self.factors[factor].labels):
            raise ValueError(f"{key}: {factor} has no level {level!r}; {one_of(level, labels)}")

    @model_validator(mode="after")
    def _check_visits(self) -> Self:
        if len({visit.lower() for visit in self.visits}) < len(self.visits):
            raise ValueError("visits: two names differ only in letter case")
        for visit, names in self.visits.items():
            for name in names:
                if name not in self.steps:
                    raise ValueError(
                        f"visits.{visit}: there is no [steps.{name}]; {one_of(name, self.steps)}"
                    )
                if names.count(name) > 1:
                    raise ValueError(f"visits.{visit}: {name} is there twice; make a second step of it")
        for name, factor in self.factors.items():
            visits = self.visits_of(factor)
            if set(visits) - set(self.visits) or len(set(visits)) < len(visits):
                raise ValueError(f"factors.{name}.visits: name each once, from {', '.join(self.visits)}")
            if factor.within and len(visits) % len(factor.labels):
                raise ValueError(
                    f"factors.{name}: {len(visits)} visit(s) cannot share {len(factor.labels)} levels "
                    "evenly; name the factor's own with visits = [...]"
                )
        return self

    @model_validator(mode="after")
    def _check_variants(self) -> Self:
        for factor, levels in self.variants.items():
            for level, changes in levels.items():
                key = f"variants.{factor}.{level}"
                self.check_level(key, factor, level)
                if self.factors[factor].codes:
                    raise ValueError(f"{key}: {factor} is blinded, and a variant would give it away")
                for name in sorted(changes.keys() - set(VARIABLE)):
                    raise ValueError(f"{key}.{name}: a variant cannot change this; {one_of(name, VARIABLE)}")
                if self.factors[factor].within and (fixed := sorted(changes.keys() & {"currency", "prefix"})):
                    raise ValueError(f"{key}.{fixed[0]}: this cannot change between a person's visits")
                for table in ("steps", "visits"):
                    if isinstance(own := changes.get(table), dict):
                        for name in sorted(own.keys() - (known := getattr(self, table)).keys()):
                            raise ValueError(
                                f"{key}.{table}.{name}: the study has none; {one_of(name, known)}"
                            )
        return self

"""The column file: what another lab's files call things."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ..catalogue import built_in_protocols
from ..settings import Settings, read_toml, validate
from .cells import label
from .patterns import cell_pattern
from .sheet import column_name

FIELD = re.compile(r"\{([a-z_]+)\}")
CLOCK = "onset"


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _cell(value: Any) -> str:
    if not isinstance(value, str | int | float):
        raise ValueError(f'expected a text or a number, got {value!r}; a key with a dot needs "quotes"')
    return label(value)


def _distinct_fields(pattern: str) -> str:
    fields = FIELD.findall(pattern)
    if len(set(fields)) < len(fields) or len(fields) + pattern.count("*") > 8:
        raise ValueError("a pattern may hold each {field} once, and 8 fields and stars at most")
    return pattern


def _pattern(value: Any) -> str:
    cell_pattern(text := _cell(value))
    return text


Name = Annotated[str, AfterValidator(column_name)]
Value = Annotated[str, BeforeValidator(_cell)]
Names = Annotated[list[Name], BeforeValidator(_as_list), Field(min_length=1)]
ValueList = Annotated[list[Value], BeforeValidator(_as_list)]
Patterns = Annotated[list[Annotated[str, BeforeValidator(_pattern)]], BeforeValidator(_as_list)]


class ColumnFile(Settings):
    """Every key is optional; docs/importing.md describes them in the order in which they apply."""

    protocol: str | None = None
    options: Annotated[int, Field(ge=2, le=100)] | None = None
    files: Annotated[str, AfterValidator(_distinct_fields)] | None = None
    axes: Annotated[list[Name], BeforeValidator(_as_list), Field(max_length=6)] = Field(default_factory=list)
    split: dict[Name, Patterns] = Field(default_factory=dict)
    new_trial_when: dict[Name, Patterns] = Field(default_factory=dict)
    carry: Annotated[list[Name], BeforeValidator(_as_list)] = Field(default_factory=list)
    repeated_events: Literal["first", "last"] | None = None
    elapsed: dict[Name, tuple[Name, Name]] = Field(default_factory=dict)
    missing: ValueList = Field(default_factory=list)
    keep: dict[Name, ValueList] = Field(default_factory=dict)
    drop: dict[Name, ValueList] = Field(default_factory=dict)
    columns: dict[Name, Names] = Field(default_factory=dict)
    fixed: dict[Name, Value] = Field(default_factory=dict)
    lookup: dict[Name, dict[Value, Name]] = Field(default_factory=dict)
    values: dict[Name, dict[Value, Value]] = Field(default_factory=dict)
    scale: dict[Name, Annotated[float, Field(gt=0)]] = Field(default_factory=dict)
    shared_ids: ValueList = Field(default_factory=list)
    new_block_when: Names | None = None
    trials_per_block: Annotated[int, Field(ge=1, le=10**6)] | None = None
    count_trials: bool = False
    merge_rows: bool = False

    @model_validator(mode="after")
    def _check_one_source_each(self) -> Self:
        blocks = [self.new_block_when, self.trials_per_block, "block" in self.columns, "block" in self.fixed]
        if sum(map(bool, blocks)) > 1:
            raise ValueError(
                "give only one of new_block_when, trials_per_block, columns.block and fixed.block"
            )
        if self.count_trials and "trial" in self.columns:
            raise ValueError("give only one of count_trials and columns.trial")
        if self.merge_rows and (self.count_trials or self.trials_per_block):
            raise ValueError("merge_rows needs the file's own trial numbers, so rows cannot be counted")
        for name in self.fixed.keys() & self.columns.keys():
            raise ValueError(f"give only one of fixed.{name} and columns.{name}")
        if len(set(self.axes)) < len(self.axes):
            raise ValueError("axes: give each dimension a name of its own")
        for key in ("carry", "repeated_events", "elapsed"):
            if getattr(self, key) and not self.new_trial_when:
                raise ValueError(f"{key} is for a stream of events, and needs new_trial_when")
        return self

    @property
    def clock(self) -> str:
        """Their column with each event's time."""
        return self.columns.get(CLOCK, [CLOCK])[0]

    def sources(self, name: str) -> list[str]:
        """Their columns that make one of ours. A list may name another of ours, which stands for theirs."""
        given = self.columns[name]
        theirs = {source for own in self.columns.values() if len(own) == 1 for source in own}
        others = {key: own for key, own in self.columns.items() if key != name and key not in theirs}
        return [source for part in given for source in others.get(part, [part])]

    def needed_columns(self) -> list[str]:
        """The columns that every file must have."""
        patterns = [cell_pattern(text) for own in self.split.values() for text in own]
        made = {*self.elapsed, *(name for pattern in patterns for name in pattern.groupindex)}
        events = [*self.split, *self.new_trial_when, *([self.clock] if self.elapsed else [])]
        return [name for name in (*events, *self.named_columns()) if name not in made]

    def named_columns(self) -> list[str]:
        """Those whose value in each trial is used."""
        sources = [source for name in self.columns for source in self.sources(name)]
        sources += [*self.carry, *(name for ends in self.elapsed.values() for name in ends)]
        looked_up = [name for names in self.lookup.values() for name in names.values()]
        return [*self.keep, *self.drop, *sources, *looked_up, *(self.new_block_when or ())]

    def name_pattern(self) -> re.Pattern[str] | None:
        """`files` as a regular expression whose groups are its {fields}."""
        if self.files is None:
            return None
        parts = FIELD.split(self.files)
        parts[::2] = [re.escape(text).replace(r"\*", "[^/]*") for text in parts[::2]]
        parts[1::2] = [f"(?P<{name}>[^/]+?)" for name in parts[1::2]]
        return re.compile(f"(?:^|/){''.join(parts)}$", re.IGNORECASE)


def load_column_file(path: Path) -> ColumnFile:
    values = read_toml(path)
    protocol = values.get("protocol")
    if isinstance(protocol, str) and protocol not in built_in_protocols():
        values["protocol"] = str(path.parent / protocol) if protocol.endswith(".toml") else protocol
    return validate(ColumnFile, values, path)

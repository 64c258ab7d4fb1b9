"""A study file, read and checked in every one of its variants."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..language import ENGLISH, leaves, shipped_languages
from ..settings import merge, one_of, read_toml, validate
from .assignment import cells
from .file import FormStep, StudyFile
from .steps import StepBuilder, StudyStep
from .wording import check_currency, fill, in_language, plain_texts

FILE_NAME = "study.toml"
MAX_VARIANTS = 128
RESERVED = {"participant_id", "session_id", "session", "exclude", "block", "trial", "run", "simulated"}


@dataclass(frozen=True)
class Variant:
    """The study as it is for people with certain levels."""

    levels: dict[str, str]
    file: StudyFile
    steps: dict[str, StudyStep]
    untranslated: list[str]

    def steps_in(self, visit: str, levels: Mapping[str, str]) -> list[StudyStep]:
        steps = [self.steps[name] for name in self.file.visits[visit]]
        return [s for s in steps if all(levels.get(name) in own for name, own in s.settings.only.items())]


class Study:
    """
    Parameters
    ----------
    source
        The study file, or its folder.
    rehearsal
        Use the folder `rehearsal` in place of `data`, so that trying the study never touches its balance.
    """

    def __init__(self, source: Path | str, rehearsal: bool = False) -> None:
        path = Path(source)
        self.path = path / FILE_NAME if path.is_dir() else path
        if not self.path.is_file():
            raise InputError(f"there is no study file {self.path}; `sociolab study new` writes one")
        self.rehearsal = rehearsal
        self.root = self.path.parent / ("rehearsal" if rehearsal else "data")
        self.reports = self.path.parent / ("rehearsal-status" if rehearsal else "status")
        self.private = self.path.parent / ("rehearsal-private" if rehearsal else "private")
        self._values = read_toml(self.path)
        self.file = validate(StudyFile, self._values, self.path)
        self._variants: dict[tuple[tuple[str, str], ...], Variant] = {}
        self._steps: dict[str, StudyStep] = {}

    def variant(self, levels: Mapping[str, str]) -> Variant:
        key = tuple(
            (name, levels[name]) for name, own in self.file.variants.items() if levels.get(name) in own
        )
        if key not in self._variants:
            try:
                self._variants[key] = self._resolve(key)
            except InputError as error:
                which = ", ".join(f"variants.{name}.{level}" for name, level in key)
                raise InputError(f"{error} (with {which})" if key else str(error)) from None
        return self._variants[key]

    @cached_property
    def variants(self) -> list[Variant]:
        """Every one that a participant can meet."""
        factors = {name: self.file.factors[name] for name in self.file.variants}
        choices = [[*own.labels, *([""] if own.visits else [])] for own in factors.values()]
        if prod(map(len, choices)) > MAX_VARIANTS:
            raise InputError(
                f"{self.path}: variants: their levels may combine in {MAX_VARIANTS} ways at most"
            )
        return [self.variant(dict(zip(factors, levels, strict=True))) for levels in product(*choices)]

    @property
    def sources(self) -> list[Path]:
        """The files that scores and exclusions depend on."""
        forms = [step.settings for variant in self.variants for step in variant.steps.values()]
        items = {self.path.parent / form.items for form in forms if isinstance(form, FormStep) and form.items}
        return [self.path, *sorted(items)]

    def recruitment_file(self, subject: str) -> Path:
        """Outside the data set, so that no copy of the data holds it."""
        return self.private / f"sub-{subject}.txt"

    def check(self) -> list[str]:
        """Raise InputError for a mistake in any variant. Gives what is only worth a warning."""
        cells(self.file)
        warnings = []
        for variant in self.variants:
            self._check_names(variant)
            self._check_same_answers(variant)
            warnings += [warning for step in variant.steps.values() for warning in step.warnings]
            if keys := variant.untranslated:
                warnings.append(f"Not translated into {variant.file.language}: {', '.join(keys)}.")
            if (language := variant.file.language) in shipped_languages():
                from babel import Locale  # which a browser lacks

                named = Locale.parse(language).english_name
                warnings.append(
                    f"The built-in {named} texts are model-translated: have a native speaker check them."
                )
        used = {name for variant in self.variants for names in variant.file.visits.values() for name in names}
        warnings += [f"steps.{name} is in no visit." for name in self.file.steps if name not in used]
        return list(dict.fromkeys(warnings))

    def _resolve(self, key: tuple[tuple[str, str], ...]) -> Variant:
        changes: dict[str, Any] = {}
        for name, level in key:
            changes = merge(changes, self.file.variants[name][level])
        file = validate(StudyFile, merge(self._values, changes), self.path)
        known = {ENGLISH, self.file.language, file.language}
        known |= {
            str(own.get("language")) for levels in self.file.variants.values() for own in levels.values()
        }
        done: dict[str, bool] = {}
        worded = {
            name: in_language(getattr(file, name), file.language, known, name, done)
            for name in ("values", "text", "steps")
        }
        lacking = [name for name, found in done.items() if not found]
        if file.language != self.file.language:
            shown = {name: step for name, step in worded["steps"].items() if step.get("kind") != "operator"}
            covered = [*done, *(name for name, _ in leaves(changes))]
            lacking += plain_texts({"steps": shown, "text": worded["text"]}, "", covered)
        file = file.model_copy(update={**worded, "steps": fill(worded["steps"], worded["values"])})
        file = file.model_copy(update={"text": fill(file.text, file.values)})
        try:
            check_currency(file.currency)
            steps = dict(self._build_steps(file))
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"{self.path}: {error}") from None
        return Variant(dict(key), file, steps, lacking)

    def _build_steps(self, file: StudyFile) -> Iterator[tuple[str, StudyStep]]:
        builder = StepBuilder(self.path, file, self.file.language)
        shared = [file.language, file.currency, file.rig, file.font, file.values, file.text]
        for name, values in file.steps.items():
            key = json.dumps([name, values, shared], default=str)  # most variants share most steps
            if key not in self._steps:
                task = self.file.steps[name].get("protocol", values.get("protocol"))
                self._steps[key] = builder.build(name, values, str(task))
            for factor, levels in self._steps[key].settings.only.items():
                for level in levels:
                    file.check_level(f"steps.{name}.only", factor, level)
                if file.factors[factor].codes:
                    raise ValueError(f"steps.{name}.only: {factor} is blinded, and this would give it away")
            yield name, self._steps[key]

    def _check_names(self, variant: Variant) -> None:
        """A column, and the name of a recording, must have one meaning in the whole study."""
        owners = dict.fromkeys(RESERVED, "the data set itself")
        labels: dict[str, StudyStep] = {}
        columns = {
            f"factors.{name}": [name, *([f"{name}_order"] if factor.within else [])]
            for name, factor in self.file.factors.items()
        }
        for name, step in variant.steps.items():
            columns[f"steps.{name}"] = [*(question.name for question in step.questions), *step.scores({})]
            first = labels.setdefault(step.protocol.task_label.lower(), step)
            if first is not step and (isinstance(step.settings, FormStep) or first.protocol != step.protocol):
                raise InputError(f"{self.path}: {_name_clash(step, first, variant)}")
            self._check_script(step, variant.file)
        trial_columns = {column.name for step in variant.steps.values() for column in step.protocol.columns}
        owners |= dict.fromkeys(trial_columns, "a task")
        for owner, names in columns.items():
            for name in names:
                if name in owners:
                    raise InputError(
                        f"{self.path}: {owner}: {owners[name]} has a column {name} too; rename it"
                    )
                owners[name] = owner

    def _check_script(self, step: StudyStep, file: StudyFile) -> None:
        if isinstance(step.settings, FormStep):
            known = ["participant", *file.factors]
            try:
                step.settings.script.format(**dict.fromkeys(known, ""))
            except (LookupError, ValueError, AttributeError) as error:
                advice = one_of(error.args[0], [*known, *file.values])
                raise InputError(
                    f"{self.path}: steps.{step.name}.script: no such field, {error}; {advice}"
                ) from None

    def _check_same_answers(self, variant: Variant) -> None:
        """Otherwise one column would mean different things in two languages."""
        for name, step in variant.steps.items():
            first = self.variants[0].steps[name]
            if Path(step.protocol.paradigm).name != Path(first.protocol.paradigm).name:
                raise InputError(f"{self.path}: steps.{name}: a variant cannot change the paradigm")
            usual = {question.name: question for question in first.questions}
            for question in step.questions:
                other = usual.get(question.name, question)
                if (question.type, set(question.values)) != (other.type, set(other.values)):
                    raise InputError(
                        f"{self.path}: steps.{name}: the answers to {question.name} are {question.wanted} in "
                        f"{variant.file.language}, but {other.wanted} in {self.variants[0].file.language}; "
                        'give the options the same values everywhere, as in "0 = Never"'
                    )


def _name_clash(step: StudyStep, other: StudyStep, variant: Variant) -> str:
    clash = f"steps.{step.name} and steps.{other.name} would both be recorded as {step.protocol.task_label}"
    if FormStep in (type(step.settings), type(other.settings)):
        return f"{clash}: rename one"
    theirs = dict(other.protocol)
    keys = ", ".join(key for key, value in step.protocol if theirs.get(key) != value)
    where = "".join(f" for the {name} {level}" for name, level in variant.levels.items() if level)
    return (
        f"{clash}, but they differ in {keys}{where}: give both the same settings, or give one another name "
        'with settings.name = "..."'
    )

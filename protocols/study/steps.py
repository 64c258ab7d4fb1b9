"""Turning a step of the study file into the protocol that plays it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ..catalogue import PROTOCOLS, resolve_protocol
from ..errors import InputError
from ..language import in_its_language, leaves, untranslated
from ..protocol import Protocol, Text, check_fields
from ..questions import Question
from ..settings import merge, one_of, validate
from ..trials import Row
from .file import FORM_KEYS, FormStep, StudyFile, TaskStep
from .form import FormProtocol
from .items import read_items
from .scoring import SVO, scales_of, score_scale, score_svo, svo_questions, with_key
from .wording import fill, in_currency

KINDS = ("task", *FORM_KEYS)


@dataclass(frozen=True)
class StudyStep:
    """One step, as the people of one variant meet it.

    Attributes
    ----------
    rig
        A built-in's name, or a file's whole path.
    warnings
        What the lab should know before the first participant, though the step can be played.
    """

    name: str
    settings: TaskStep | FormStep
    protocol: Protocol
    rig: str
    warnings: list[str]

    @property
    def title(self) -> str:
        return self.settings.title or self.name.replace("_", " ").capitalize()

    @property
    def questions(self) -> list[Question]:
        return self.protocol.questions if isinstance(self.protocol, FormProtocol) else []

    @cached_property
    def scales(self) -> dict[str, list[Question]]:
        return scales_of(self.name, self.questions)

    def scores(self, answers: Mapping[str, Any]) -> Row:
        if not isinstance(form := self.settings, FormStep):
            return {}
        scores: Row = {
            name: score_scale(items, answers, form.score, form.max_missing)
            for name, items in self.scales.items()
        }
        return scores | (score_svo(self.name, answers) if form.scoring == SVO else {})


@dataclass(frozen=True)
class StepBuilder:
    """
    Attributes
    ----------
    file
        With a variant's changes, and its texts in one language.
    main
        The study's own language.
    """

    path: Path
    file: StudyFile
    main: str

    def build(self, name: str, values: Mapping[str, Any], task: str) -> StudyStep:
        """`task` is the step's protocol before any variant, which names the recordings of them all."""
        where, warnings = f"{self.path}: steps.{name}", list[str]()
        if (kind := values.get("kind")) not in KINDS:
            raise InputError(f"{where}.kind: {one_of(kind, KINDS)}")
        settings: TaskStep | FormStep
        if kind == "task":
            settings = validate(TaskStep, values, where)
            protocol = self._task(settings, task, where)
        else:
            settings = validate(FormStep, _with_usual_options(values), where)
            protocol = self._form(name, settings, where, warnings)
        shown = (
            ("components", "proceed", "turn_page", "confirm_exit")
            if isinstance(protocol, FormProtocol)
            else ()
        )
        if kind != "operator" and (keys := untranslated(protocol, shown)):
            place = "" if isinstance(protocol, FormProtocol) else f", in steps.{name}.settings"
            warnings.append(f"Not translated into {protocol.language}{place}: {', '.join(keys)}.")
        rig = settings.rig or self.file.rig
        beside = self.path.parent / rig
        return StudyStep(name, settings, protocol, str(beside) if beside.is_file() else rig, warnings)

    def _shared(self) -> dict[str, Any]:
        font = {"font": self._beside("font", self.file.font)} if self.file.font else {}
        # A protocol file's own language stands in a study that names none.
        language = {"language": self.file.language} if "language" in self.file.model_fields_set else {}
        return {"text": self.file.text, **language, **font}

    def _beside(self, key: str, name: str) -> str:
        if not (path := self.path.parent / name).exists():
            raise InputError(f"{self.path}: {key}: {path} does not exist")
        return str(path.resolve())

    def _task(self, step: TaskStep, task: str, where: str) -> Protocol:
        try:
            source = PROTOCOLS.locate(step.protocol, self.path.parent)
        except InputError as error:
            raise InputError(f"{where}.protocol: {error}") from None
        if "paradigm" in step.settings:
            raise InputError(f"{where}.settings.paradigm: name the paradigm in a protocol file")
        paths = {
            key: self._beside(key, name)
            for key in ("images", "font")
            if isinstance(name := step.settings.get(key), str)
        }
        values = merge({"name": Path(task).stem, **PROTOCOLS.read(source)}, self._shared())
        values = in_its_language(merge(values, step.settings | paths))
        values["text"] = in_currency(values["text"], self.file.currency, self.file.language)
        return resolve_protocol(values, f"{where}.settings" if step.settings else source)

    def _form(self, name: str, step: FormStep, where: str, warnings: list[str]) -> FormProtocol:
        shared = in_its_language(self._shared())
        text = validate(Text, shared.pop("text"), f"{self.path}: text")
        words, questions = text.components, list(step.questions)
        if step.items:
            questions += self._items(name, step, words.printed, warnings)
        for number, statement in enumerate(step.statements, start=1):
            agreement = {"options": [f"1 = {words.agree}", f"0 = {words.decline}"], "correct": 1}
            questions.append(
                validate(Question, {"name": f"{name}_{number}", "text": statement, **agreement}, where)
            )
        if step.scoring == SVO:
            questions += svo_questions(name, words.split)
        elif step.scoring:
            try:
                questions = with_key(questions, name, step.scoring)
            except ValueError as error:
                raise InputError(f"{where}.scoring: {error}") from None
        if step.kind == "quiz" and (lacking := [one.name for one in questions if one.correct is None]):
            raise InputError(f"{where}: the quiz's question {lacking[0]} needs a correct answer")
        names = [question.name for question in questions]
        if twice := [one for one in names if names.count(one) > 1]:
            raise InputError(f"{where}: two questions are called {twice[0]}")
        if step.items and step.kind == "questionnaire" and step.printed and not scales_of(name, questions):
            warnings.append(f"{step.items} names no scales, so {name} is recorded and not scored.")
        if lone := [scale for scale, items in scales_of(name, questions).items() if len(items) == 1]:
            warnings.append(f"Only one item counts towards {', '.join(lone)}: is a scale's name misspelt?")
        for key, wording in leaves(
            {"pages": step.pages, "questions": [q.model_dump() for q in step.questions]}
        ):
            if step.kind != "operator":
                _check_braces(wording, f"{where}.{key}")
        for statement in step.statements:
            _check_braces(statement, f"{where}.statements")
        parts = {
            "pages": step.pages,
            "questions": questions,
            "shuffle": step.shuffle,
            "attempts": step.attempts,
        }
        return validate(
            FormProtocol, {"name": name, "kind": step.kind, "text": text, **parts, **shared}, where
        )

    def _items(self, name: str, step: FormStep, printed: str, warnings: list[str]) -> list[Question]:
        path, questions = self.path.parent / str(step.items), dict[str, Question]()
        rows, lacking = read_items(path, name, self.file.language, self.main)
        if lacking:
            shown = ", ".join(map(str, lacking[:10])) + (" and more" if len(lacking) > 10 else "")
            warnings.append(f"Not translated into {self.file.language}: {step.items}, row(s) {shown}.")
        if step.printed and (blank := sum("text" not in row for row in rows.values())):
            warnings.append(
                f"{step.items}: {blank} items have no text, so participants need the printed form."
            )
        for place, row in rows.items():
            if "text" not in row and not (step.printed and row["name"].removeprefix(f"{name}_").isdecimal()):
                raise InputError(
                    f"{place}: text is empty; fill it in, or number the item and set printed = true"
                )
            row = {
                "text": printed.replace("{item}", row["name"].removeprefix(f"{name}_")),
                **fill(row, self.file.values),
            }
            for _, wording in leaves(row):
                _check_braces(wording, place)
            question = validate(Question, _asked_with(row, step.options), place)
            if questions.setdefault(question.name, question) is not question:
                raise InputError(f"{place}: an earlier row has the same item")
        return list(questions.values())


def _with_usual_options(values: Mapping[str, Any]) -> dict[str, Any]:
    questions = values.get("questions")
    if not isinstance(questions, list):
        return dict(values)
    usual = values.get("options", [])
    return {**values, "questions": [_asked_with(q, usual) if isinstance(q, dict) else q for q in questions]}


def _asked_with(question: dict[str, Any], options: list[str]) -> dict[str, Any]:
    """A step's options go to each choice that has none of its own."""
    listed = question.get("type", "choice") in ("choice", "multiple") and "anchors" not in question
    return {"type": "choice", "options": options, **question} if listed else question


def _check_braces(text: str, where: str) -> None:
    try:
        check_fields(text)
    except ValueError as error:
        raise InputError(f"{where}: {error}. A field of your own belongs under [values]") from None

"""The data set's tables of people, visits and questionnaires, as the journals and logs give them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...protocols.questions import Question, attempts_key, seconds_key
from ...protocols.study.blinding import meanings_of
from ...protocols.study.file import FormStep
from ...protocols.study.steps import StudyStep
from ...protocols.study.study import Study
from ...protocols.trials import Cell, Row
from .progress import Progress

PERSON, SESSION = "participant_id", "session_id"
Described = dict[str, dict[str, Any]]  # columns, as in a BIDS sidecar


@dataclass
class Sheet:
    columns: Described = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)


class StudyTables:
    """
    Parameters
    ----------
    public
        Leave out free text, and the wording of item files, which is seldom the lab's to share.

    Attributes
    ----------
    participants, sessions
        Factors, scores and the answers that stand alone: of steps that come once, and in several visits.
    phenotypes
        Each step's answers, item by item. BIDS allows one row a person, so each visit has its own columns.
    """

    def __init__(self, study: Study, people: Sequence[Progress], public: bool = False) -> None:
        self._study, self._public = study, public
        self._meanings = {name: meanings_of(study, name) for name in study.file.factors}
        self._repeated = {
            name
            for variant in study.variants
            for name in variant.steps
            if sum(name in names for names in variant.file.visits.values()) > 1
        }
        self.participants, self.sessions, self.phenotypes = Sheet(), Sheet(), dict[str, Sheet]()
        self._describe_factors()
        for variant in [*study.variants, study.variant({})]:  # the study's own language has the last word
            for visit, names in variant.file.visits.items():
                for step in (variant.steps[name] for name in names):
                    if step.questions and step.settings.kind != "consent":
                        self._describe(step, visit)
        for person in people:
            self._add(person)

    def files(self) -> Iterator[tuple[Path, str, Sheet]]:
        """Each table's place in a data set, and the column that identifies its rows."""
        yield Path("participants.tsv"), PERSON, self.participants
        by_person: dict[Cell, list[Row]] = {}
        for row in self.sessions.rows:
            by_person.setdefault(row[PERSON], []).append(row)
        for person, rows in by_person.items():
            yield Path(f"{person}/{person}_sessions.tsv"), SESSION, Sheet(self.sessions.columns, rows)
        for name, sheet in self.phenotypes.items():
            if sheet.rows:
                yield Path(f"phenotype/{name}.tsv"), PERSON, sheet

    def _level(self, factor: str, label: str) -> str:
        return self._meanings.get(factor, {}).get(label, label)

    def _suffix(self, step: StudyStep, visit: str) -> str:
        return f"_ses{visit.lower()}" * (step.name in self._repeated)

    def _describe_factors(self) -> None:
        for name, factor in self._study.file.factors.items():
            blind = factor.codes and not self._meanings[name]
            (self.sessions if factor.within else self.participants).columns[name] = {
                "Description": f"A factor of the study{', as a blinded code' if blind else ''}",
                "Levels": {level: level for level in (self._level(name, label) for label in factor.labels)},
            }
            if factor.within:
                self.participants.columns[f"{name}_order"] = {"Description": f"{name}, visit by visit"}

    def _describe(self, step: StudyStep, visit: str) -> None:
        form, items = step.settings, Described()
        assert isinstance(form, FormStep)
        summary = self.sessions if step.name in self._repeated else self.participants
        own = {question.name for question in form.questions}
        for question in (one for one in step.questions if not (self._public and one.type == "text")):
            columns = _columns_of(question, step.title if self._public and question.name not in own else None)
            items |= columns
            if (
                question.name in own
                and not question.scales
                and question.type != "text"
                and question.correct is None
            ):
                summary.columns |= columns
        if form.kind != "operator":
            measure = "attempts" if form.kind == "quiz" else "seconds"
            items[f"{step.name}_{measure}"] = {"Description": f"The {measure} that all of its answers took"}
        sheet = self.phenotypes.setdefault(step.name, Sheet())
        sheet.columns |= {name + self._suffix(step, visit): about for name, about in items.items()}
        for name in step.scores({}):
            method = (
                f"The {form.score} of {len(step.scales[name])} items"
                if name in step.scales
                else "From the splits"
            )
            summary.columns[name] = {"Description": f"{method} of {step.title}"}

    def _add(self, person: Progress) -> None:
        who: Row = {PERSON: person.journal.id}
        row, items = dict(who), dict[str, Row]()
        visits = {
            visit: {**who, SESSION: f"ses-{visit}"}
            for visit in self._study.file.visits
            if person.dates(visit)
        }
        for visit, step in person.steps:
            if step.name in self.phenotypes and (answers := person.answers(visit, step)) is not None:
                cells, suffix = _cells_of(step, answers), self._suffix(step, visit)
                (visits[visit] if suffix else row).update(cells | step.scores(answers))
                items.setdefault(step.name, dict(who)).update({name + suffix: cells[name] for name in cells})
        for name, own in person.journal.allocation.items():
            if isinstance(own, str):
                row[name] = self._level(name, own)
                continue
            row[f"{name}_order"] = "_".join(self._level(name, label) for label in own.values())
            for visit in visits.keys() & own.keys():
                visits[visit][name] = self._level(name, own[visit])
        self.participants.rows.append(row)
        self.sessions.rows += visits.values()
        for name, answered in items.items():
            self.phenotypes[name].rows.append(answered)


def _columns_of(question: Question, only_of: str | None) -> Described:
    """`only_of` is a title to give in place of the question's own words."""
    text = f"An item of {only_of}" if only_of else question.text
    if question.type == "multiple":
        return {
            _option_column(question, option.value): {
                "Description": text if only_of else f"{text}: {option.label}"
            }
            for option in question.options
        }
    levels = {str(option.value): option.label for option in question.options if not only_of}
    about = {"Description": text + " (reversed in its scales)" * question.reversed}
    return {question.name: {**about, "Levels": levels} if levels else about}


def _option_column(question: Question, value: object) -> str:
    return f"{question.name}_{value}".lower()


def _cells_of(step: StudyStep, answers: Mapping[str, Any]) -> Row:
    """A multiple choice has a column of 1 and 0 for each option."""
    cells: Row = {}
    for question in step.questions:
        answer = answers.get(question.name)
        if question.type != "multiple":
            cells[question.name] = answer
        elif isinstance(answer, list):
            cells |= {_option_column(question, value): int(value in answer) for value in question.values}
    names = [question.name for question in step.questions]
    attempts = sum(len(answers.get(attempts_key(name), ())) for name in names)
    seconds = round(sum(answers.get(seconds_key(name)) or 0 for name in names), 1)
    return {f"{step.name}_attempts": attempts, f"{step.name}_seconds": seconds, **cells}

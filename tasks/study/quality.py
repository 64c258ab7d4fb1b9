"""Who has done what, how well, and whom the study's rules leave out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...protocols.participant import plain_id
from ...protocols.screening import Bounds, Performance
from ...protocols.study.exclusions import Exclusion
from ...protocols.study.file import TaskStep
from ...protocols.study.journal import SUFFIX, journal_folder
from ...protocols.study.study import Study
from ...protocols.trials import Row
from ..runtime.plan import PREPARATION
from .progress import Progress, Stage


class PlayedTask(NamedTuple):
    """One task in one visit, with at least one trial."""

    visit: str
    label: str
    stages: list[Stage]
    performance: Performance
    doubt: str | None

    @property
    def planned(self) -> float:
        """A run that was never begun counts as the mean of those that were."""
        sizes = [stage.record.planned for stage in self.stages if stage.record]
        return sum(sizes) / len(sizes) * len(self.stages) if sizes else self.performance.trials

    @property
    def verdict(self) -> str:
        if any(stage.faults for stage in self.stages):
            return "repeat"
        return "usable" if all(stage.state == "done" for stage in self.stages) else "unfinished"

    def objections(self, bounds: Bounds) -> list[str]:
        return [f"{what} ({figure})" for what, figure in self.performance.objections(bounds, self.planned)]


def played_tasks(person: Progress) -> Iterator[PlayedTask]:
    stages: dict[tuple[str, str], list[Stage]] = {}
    for stage in person.stages:
        if isinstance(stage.step.settings, TaskStep) and stage.run != PREPARATION:
            stages.setdefault((stage.visit, stage.step.protocol.task_label), []).append(stage)
    for (visit, label), own in stages.items():
        if (record := person.record(visit, own[0].step)) and record.performance:
            yield PlayedTask(visit, label, own, record.performance, record.doubt)


def exclusions_of(person: Progress) -> list[Exclusion]:
    rules, who = person.study.file.exclude, person.journal.id
    reasons = [reason for name, reason in rules.people.items() if name.removeprefix("sub-") == who[4:]]
    reasons += [person.standing] if person.declined or person.withdrawn else []
    failed = list(person.failed_checks())
    if rules.max_failed_checks is not None and len(failed) > rules.max_failed_checks:
        reasons.append(f"{len(failed)} failed check(s)")
    inattentive = len(list(person.failed_checks(attention_only=True)))
    if rules.max_failed_attention is not None and inattentive > rules.max_failed_attention:
        reasons.append(f"{inattentive} failed attention check(s)")
    found = [Exclusion(participant_id=who, reason=reason) for reason in reasons]
    bounds = Bounds(*(getattr(rules, name) for name in Bounds._fields))
    for task in played_tasks(person):
        if reason := ", ".join([*task.objections(bounds), *filter(None, [task.doubt])]):
            found.append(
                Exclusion(participant_id=who, reason=f"{reason} in {task.label}, visit {task.visit}")
                if rules.whole_person
                else Exclusion(participant_id=who, session=task.visit, task=task.label, reason=reason)
            )
    return found


def task_rows(person: Progress) -> Iterator[Row]:
    excluded = exclusions_of(person)
    for task in played_tasks(person):
        faults = [fault for stage in task.stages for fault in stage.faults]
        yield {
            "participant_id": person.journal.id,
            "visit": task.visit,
            "task": task.label,
            "verdict": task.verdict,
            **{name: value for name, value in task.performance._asdict().items() if name != "asked"},
            "warnings": "; ".join([*task.objections(Bounds()), *faults]) or None,
            "excluded": "; ".join(one.reason for one in excluded if one.covers(task.visit, task.label))
            or None,
        }


def person_row(person: Progress) -> Row:
    """A blinded factor shows as its codes."""
    levels = {
        name: "_".join(own.values()) if isinstance(own, dict) else own
        for name, own in person.journal.allocation.items()
    }
    skipped = [f"Skipped {entry['stage']}: {entry['text']}" for entry in person.journal.of("skipped")]
    return {
        "participant_id": person.journal.id,
        **{name: levels.get(name) for name in person.study.file.factors},
        "steps_done": f"{sum(stage.state == 'done' for stage in person.stages)} of {len(person.stages)}",
        "standing": person.standing,
        "failed_checks": ", ".join(person.failed_checks()) or None,
        "excluded": "; ".join(one.reason for one in exclusions_of(person) if one.task is None) or None,
        "notes": "; ".join([*skipped, *(entry["text"] for entry in person.journal.of("note"))]) or None,
    }


def loose_ends(study: Study, people: Sequence[Progress]) -> Iterator[str]:
    """What is in the data set or the rules, and belongs to no step or participant."""
    known = {person.journal.subject for person in people}
    folders = {folder.name.removeprefix("sub-") for folder in study.root.glob("sourcedata/sub-*")}
    if strangers := sorted(folders - known):
        yield f"Recorded but not enrolled, so they have no factors and meet no rules: {', '.join(strangers)}."
    for file in journal_folder(study.root).glob("sub-*"):
        if file.suffix != SUFFIX or not file.stem[4:].isalnum():
            yield f"{file} was not read. If it is a copy of a journal, keep the fuller of the two."
    for name in (*study.file.exclude.people, *study.file.exclude.withdrawn):
        if name.removeprefix("sub-") not in known:
            near = [other for other in known if plain_id(other) == plain_id(name)]
            ending = f"; did you mean {near[0]}?" if near else "."
            yield f"[exclude] names {name}, who is not enrolled{ending}"
    for person in people:
        yield from person.records.notes
        if person.journal.damaged:
            yield f"{person.journal.damaged} line(s) of the journal of {person.journal.id} are torn."
        if lacking := [name for name in study.file.factors if name not in person.journal.allocation]:
            yield f"{person.journal.id} was enrolled before the study had the factor {lacking[0]}."
        for visit in study.file.visits:
            for name, level in person.levels(visit).items():
                if name in study.file.factors and level not in study.file.factors[name].labels:
                    yield f"{person.journal.id} has the {name} {level}, which the study no longer lists."
        steps = {(visit, step.protocol.task_label) for visit, step in person.steps}
        for visit, records in person.records.steps.items():
            for label in (label for label in records if (visit, label) not in steps):
                yield f"{person.journal.id} has a recording of {label} in visit {visit}, but no such step."

"""What the operator tells a study: a new participant, a step's scores, a step left out, a note."""

import random
import re
from collections.abc import Mapping, Sequence

from ...protocols.errors import InputError
from ...protocols.participant import bids_label, plain_id
from ...protocols.settings import one_of
from ...protocols.study.assignment import allocate, counterbalancing_number, levels_in
from ...protocols.study.journal import add_entry, enrolled_subjects, journal_folder
from ...protocols.study.study import Study
from ...protocols.tsv import replace_file
from ..session.lock import InUseError, lock_session
from .checks import check_playable
from .progress import Progress, Stage, everyone

MAX_NOTE = 2000


def enrol(
    study: Study,
    participant: str | None,
    given: Mapping[str, str],
    recruitment_id: str = "",
    lot: random.Random | None = None,
    others: Sequence[Progress] | None = None,
) -> Progress:
    """Add a participant, under the next free ID by default, and assign their levels for good.

    Parameters
    ----------
    lot
        Breaks ties. By default nobody can foresee it, so nobody can pick who gets what.
    others
        Everyone who is enrolled, if the caller has them at hand.
    """
    levels = _given_levels(study, given)
    for name, labels in study.file.given.items():
        if name not in levels:
            raise InputError(f"state the participant's {name}: {' or '.join(f'{name}={x}' for x in labels)}")
    if len(recruitment_id) > 200 or not recruitment_id.isprintable():
        raise InputError("a recruitment ID is one line of at most 200 characters")
    if others is None and not any(
        levels.items() <= one.journal.allocation.items() for one in everyone(study, [])
    ):
        check_playable(study, levels)
    try:
        with lock_session(journal_folder(study.root)):
            subject = _free_id(study, participant, levels)
            # Someone who dropped out leaves their place to the next.
            others = everyone(study, []) if others is None else others
            earlier = [one.journal for one in others if not (one.withdrawn or _refused(one))]
            allocation = allocate(
                study.file, levels, [j.allocation for j in earlier], lot or random.SystemRandom()
            )
            number = counterbalancing_number(allocation, [(j.allocation, j.number) for j in earlier])
            if recruitment_id:
                replace_file(study.recruitment_file(subject), recruitment_id)
            add_entry(study.root, subject, "enrolled", factors=allocation, number=number)
    except InUseError:
        raise InputError("someone else is being enrolled just now: try again") from None
    return Progress.enrolled(study, subject)


def correct(progress: Progress, given: Mapping[str, str]) -> None:
    """Put right a level that was given wrongly. What was assigned stays."""
    journal = progress.journal
    allocation = {**journal.allocation, **_given_levels(progress.study, given)}
    add_entry(progress.study.root, journal.subject, "enrolled", factors=allocation, number=journal.number)


def enter(progress: Progress, stage: Stage, typed: Mapping[str, str]) -> None:
    """Record that the operator's step is done, with its scores as they were typed."""
    questions = {question.name: question for question in stage.step.questions}
    for name in typed.keys() - questions.keys():
        raise InputError(
            f"{stage.step.name} does not ask for {name!r}; it asks for {', '.join(questions) or 'nothing'}"
        )
    try:
        answers = {name: question.read(typed.get(name, "")) for name, question in questions.items()}
    except ValueError as error:
        raise InputError(str(error)) from None
    place = {"visit": stage.visit, "step": stage.step.name}
    add_entry(progress.study.root, progress.journal.subject, "entered", **place, answers=answers)


def skip(progress: Progress, stage: Stage, reason: str) -> None:
    if stage.step.settings.kind == "consent":
        raise InputError("consent cannot be skipped")
    if stage.state not in ("to do", "begun"):
        raise InputError(f"{stage.title} is {stage.state} already")
    add_entry(progress.study.root, progress.journal.subject, "skipped", stage=stage.key, text=_short(reason))


def add_note(progress: Progress, text: str) -> None:
    add_entry(progress.study.root, progress.journal.subject, "note", text=_short(text))


def _short(text: str) -> str:
    if not 0 < len(text.strip()) <= MAX_NOTE:
        raise InputError(f"a note or reason has 1 to {MAX_NOTE:,} characters")
    return text.strip()


def _refused(person: Progress) -> bool:
    """From the journal alone, which is quick."""
    return [entry["given"] for entry in person.journal.of("consent")][-1:] == [False]


def _given_levels(study: Study, given: Mapping[str, str]) -> dict[str, str]:
    factors, levels = study.file.given, {}
    for name, level in given.items():
        if name not in factors:
            advice = one_of(name, factors) if factors else "this study has none"
            raise InputError(f"{name!r} is not a factor whose level is given; {advice}")
        spelt = {label.casefold(): label for label in factors[name]}
        if level.casefold() not in spelt:
            raise InputError(f"{name} has no level {level!r}; {one_of(level, factors[name])}")
        levels[name] = spelt[level.casefold()]
    return levels


def _free_id(study: Study, wanted: str | None, levels: Mapping[str, str]) -> str:
    """Recordings made outside the study hold on to their IDs too."""
    folders = [*study.root.glob("sub-*"), *study.root.glob("sourcedata/sub-*")]
    taken = {*enrolled_subjects(study.root), *(folder.name.removeprefix("sub-") for folder in folders)}
    if wanted:
        subject = bids_label(wanted, "sub", "the participant's ID")
        if twins := [other for other in taken if plain_id(other) == plain_id(subject)]:
            raise InputError(
                f"{study.root} has a participant {twins[0]} already: a new person needs a new ID"
            )
        return subject
    prefix = study.variant(levels_in(levels, "")).file.prefix
    numbers = (re.fullmatch(rf"{prefix}(\d{{1,9}})", other, re.IGNORECASE) for other in taken)
    return f"{prefix}{max((int(found[1]) for found in numbers if found), default=0) + 1:03}"

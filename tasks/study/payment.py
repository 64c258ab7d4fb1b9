"""What each participant is owed."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from ...protocols.errors import InputError
from ...protocols.participant import Participant
from ...protocols.study.file import TaskStep
from ...protocols.study.steps import StudyStep
from ...protocols.study.wording import as_money
from ...protocols.trials import Row
from ..session.launch import new_task
from ..session.planning import Request, plan_run, session_logs
from .progress import Progress
from .rooms import mode_in, rig_of


def pay_row(person: Progress) -> dict[str, object]:
    """A fee for each visit that was begun, and each task's bonus as far as it was played.

    Being excluded from the analysis costs nobody their pay.
    """
    study, visits = person.study, list(person.study.file.visits)
    currency = person.variant(visits[0]).file.currency
    fees = sum(Decimal(str(person.variant(visit).file.fee)) for visit in visits if person.dates(visit))
    bonus, details = Decimal(0), []
    tasks = {(visit, step.protocol.task_label): step for visit, step in person.steps if _bonus_of(step)}
    for (visit, label), step in tasks.items():
        if (record := person.record(visit, step)) and record.performance and (rule := _bonus_of(step)):
            earnings = (
                _earnings_from_rows(person, visit, step) if record.earnings is None else record.earnings
            )
            # A task may state an amount with its sign.
            if not (number := re.search(r"-?\d+(\.\d+)?", str(earnings.get(rule[0])))):
                raise InputError(
                    f"{study.path}: steps.{step.name}.bonus.of: {person.journal.id} has no such amount"
                )
            bonus += max(Decimal(0), as_money(Decimal(number[0]) * rule[1], currency))
            details.append(f"visit {visit}, {label}: {', '.join(f'{k} {v}' for k, v in earnings.items())}")
    recruited = study.recruitment_file(person.journal.subject)
    return {
        "participant_id": person.journal.id,
        "recruitment_id": recruited.read_text("utf-8") if recruited.exists() else None,
        "standing": person.standing,
        "fee": as_money(Decimal(fees), currency),
        "bonus": as_money(bonus, currency),
        "total": as_money(fees + bonus, currency),
        "currency": currency,
        "earnings": "; ".join(details) or None,
    }


def totals(rows: Sequence[Mapping[str, Any]]) -> str:
    """One sum for each currency."""
    currencies = sorted({row["currency"] for row in rows})
    return ", ".join(
        f"{sum(row['total'] for row in rows if row['currency'] == own):,} {own}" for own in currencies
    )


def _bonus_of(step: StudyStep) -> tuple[str, Decimal] | None:
    bonus = step.settings.bonus if isinstance(step.settings, TaskStep) else None
    return (bonus.of, Decimal(str(bonus.rate))) if bonus else None


def _earnings_from_rows(person: Progress, visit: str, step: StudyStep) -> Row:
    """After a crash, the task works them out again from the trials that were saved."""
    subject, root = person.journal.subject, person.study.root
    logs = session_logs(root, step.protocol, Participant.named(subject, visit))
    request = Request(subject, visit, run=0, counterbalance=person.journal.number)
    plan = plan_run(step.protocol, request, mode_in(step), logs[-1].header["simulated"], logs)
    return dict(new_task(step.protocol, rig_of(step), plan).earnings())

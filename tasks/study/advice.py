"""What the operator is told after a step, in the terminal and in the console alike."""

from ...protocols.study.file import TaskStep
from ..session.planning import Request
from .progress import Progress, Stage


def verdict_on(stage: Stage) -> str:
    """`usable` or `repeat` for a finished run of trials; otherwise its state."""
    if stage.state == "done" and stage.record and stage.record.planned:
        return "repeat" if stage.faults else "usable"
    return "unfinished" if stage.state == "begun" else stage.state


def remarks_on(person: Progress, stage: Stage) -> list[str]:
    remarks = list(stage.remarks)
    if stage.state == "begun" and stage.record and stage.record.planned:
        remarks.insert(0, f"{stage.record.trials} of {stage.record.planned} trials are saved.")
    record = person.record(stage.visit, stage.step)
    if record and record.earnings and stage.run == max(record.runs, default=0) > 0:
        earned = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in record.earnings.items())
        remarks.append(f"Earnings: {earned}.")
    return remarks


def worth_repeating(person: Progress) -> Stage | None:
    """The last run that was done, if its verdict is repeat and nothing has been begun since."""
    begun = [stage for stage in person.stages if stage.state in ("done", "begun")]
    return begun[-1] if begun and begun[-1].faults and not (person.withdrawn or person.declined) else None


def what_next(person: Progress) -> str:
    if person.withdrawn:
        return "This participant has withdrawn, so nothing more is recorded."
    if person.declined:
        return "Consent was not given, so the study ends here. If that was a slip, repeat the consent."
    following = person.next
    done = [stage for stage in person.stages if stage.state == "done"]
    advice = (
        f"Repeat {faulty.title} if there is time. Otherwise: " if (faulty := worth_repeating(person)) else ""
    )
    if following is None:
        return f"{advice}Every step is done."
    if following.state == "begun":
        return f"{following.title} goes on where it stopped."
    if done and done[-1].visit != following.visit:
        return (
            f"{advice}Visit {done[-1].visit} is over. Visit {following.visit} begins with {following.title}."
        )
    return f"{advice}Next comes {following.title}."


def objection_to(person: Progress, stage: Stage) -> str | None:
    """Why this must not be done at all."""
    if person.withdrawn:
        return f"{person.journal.id} is listed as withdrawn in the study file"
    earlier = person.stages[: [own.key for own in person.stages].index(stage.key)]
    if any(own.step.settings.kind == "consent" and own.state != "done" for own in earlier):
        return f"{person.journal.id} has not given consent, which comes before {stage.title}"
    return None


def request_for(person: Progress, stage: Stage) -> Request:
    settings = stage.step.settings
    return Request(
        person.journal.subject,
        stage.visit,
        run=stage.run,
        balanced=isinstance(settings, TaskStep) and settings.balanced,
        as_typed=True,  # the IDs, run and rig come from the study
        counterbalance=person.journal.number,
        **_resuming(stage),
    )


def _resuming(stage: Stage) -> dict[str, bool]:
    """A step that was begun is resumed, and one that is over is done afresh."""
    if stage.step.settings.kind == "task":
        return {"resume": stage.run > 0 and stage.record is not None and not stage.record.finished}
    return {"forget": stage.state in ("done", "declined")}

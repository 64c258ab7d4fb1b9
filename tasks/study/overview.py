"""The tables of `sociolab study status`."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ...protocols.study.scoring import points
from ...protocols.trials import Row
from .progress import Progress
from .quality import exclusions_of, person_row, task_rows

Points = dict[tuple[str, str], list[list[float | None]]]


def overview(people: Sequence[Progress]) -> dict[str, list[Row]]:
    rows = [person_row(person) for person in people]
    factors = list(people[0].study.file.factors)
    taking_part = [row for row, one in zip(rows, people, strict=True) if not (one.declined or one.withdrawn)]
    cells = Counter(tuple(str(row[name]) for name in factors) for row in taking_part if factors)
    return {
        "people": rows,
        "tasks": [row for person in people for row in task_rows(person)],
        "balance": [
            {**dict(zip(factors, cell, strict=True)), "people": n} for cell, n in sorted(cells.items())
        ],
    }


def scale_points(people: Sequence[Progress]) -> Points:
    """For each scale and visit, the item points of everyone who is not excluded."""
    found: Points = defaultdict(list)
    for person in people:
        if any(exclusion.task is None for exclusion in exclusions_of(person)):
            continue
        for visit, step in person.steps:
            if step.scales and (answers := person.answers(visit, step)):
                for scale, items in step.scales.items():
                    found[scale, visit].append([points(item, answers.get(item.name)) for item in items])
    return found


def headline(tables: dict[str, list[Row]]) -> str:
    people, tasks = tables["people"], tables["tasks"]
    finished = sum(row["standing"] == "finished" for row in people)
    people_out, tasks_out = (sum(bool(row["excluded"]) for row in rows) for rows in (people, tasks))
    warned = sum(bool(row["warnings"]) for row in tasks)
    return (
        f"{len(people):,} enrolled, {finished:,} finished, {people_out:,} excluded. "
        f"Of {len(tasks):,} tasks played, {warned:,} drew a warning and {tasks_out:,} are excluded."
    )

"""Giving people the levels of a study's factors, in balance."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from math import prod

from ..errors import InputError
from .file import StudyFile

# A factor between people has one level; one within people has a level for each of its visits.
Allocation = dict[str, str | dict[str, str]]
MAX_CELLS = 10_000


def williams_orders(count: int) -> list[list[int]]:
    """Orders in which each level has each place, and follows each other level, equally often."""
    first = [(step + 1) // 2 if step % 2 else (count - step // 2) % count for step in range(count)]
    orders = [[(level + shift) % count for level in first] for shift in range(count)]
    return orders + [order[::-1] for order in orders] if count % 2 else orders


def cells(file: StudyFile) -> list[Allocation]:
    """Every combination of the levels and orders that are assigned."""
    parts: list[list[Allocation]] = []
    sharing: dict[tuple[str, ...], list[str]] = {}
    for name, factor in file.factors.items():
        if factor.within:
            sharing.setdefault(tuple(file.visits_of(factor)), []).append(name)
        elif not factor.given:
            parts.append([{name: level} for level in factor.labels])
    for visits, names in sharing.items():
        # With enough visits, factors are crossed within each person, so that none stands in for another.
        crossed = len(visits) % prod(len(file.factors[name].labels) for name in names) == 0
        for group in [names] if crossed else [[name] for name in names]:
            conditions = list(product(*(file.factors[name].labels for name in group)))
            parts.append(
                [
                    {
                        name: {
                            visit: conditions[order[at % len(order)]][which]
                            for at, visit in enumerate(visits)
                        }
                        for which, name in enumerate(group)
                    }
                    for order in williams_orders(len(conditions))
                ]
            )
    if (count := prod(map(len, parts))) > MAX_CELLS:
        raise InputError(f"factors: they make {count:,} combinations, and {MAX_CELLS:,} is the most")
    return [{name: level for part in cell for name, level in part.items()} for cell in product(*parts)]


def allocate(
    file: StudyFile, given: Mapping[str, str], earlier: Sequence[Allocation], lot: random.Random
) -> Allocation:
    """The rarest combination among people with the same given levels, such as one site's patients.

    Ties go to the levels that are rarest among those people, then among everyone, and then by lot.
    """
    peers = [person for person in earlier if all(person.get(name) == level for name, level in given.items())]
    candidates = cells(file)
    lot.shuffle(candidates)

    def tally(people: Sequence[Allocation]) -> Counter[str]:
        parts = [[f"{name}={person.get(name)}" for name in candidates[0]] for person in people]
        return Counter(key for own in parts for key in (*own, str(own)))

    tallies = tally(peers), tally(earlier)

    def crowding(cell: Allocation) -> list[int]:
        own = [f"{name}={level}" for name, level in cell.items()]
        return [count for seen in tallies for count in (seen[str(own)], sum(seen[key] for key in own))]

    return {**given, **min(candidates, key=crowding)}


def counterbalancing_number(allocation: Allocation, earlier: Sequence[tuple[Allocation, int]]) -> int:
    """Consecutive within each combination of levels, so that a task's own orders are even in every one.

    Each new combination starts one further on, which keeps them even over a study of small cells too.
    """
    if own := [number for other, number in earlier if other == allocation]:
        return max(own) + 1
    return 1 + len({str(sorted(other.items())) for other, _ in earlier})


def levels_in(allocation: Mapping[str, str | dict[str, str]], visit: str) -> dict[str, str]:
    levels = {name: own.get(visit) if isinstance(own, dict) else own for name, own in allocation.items()}
    return {name: level for name, level in levels.items() if level is not None}

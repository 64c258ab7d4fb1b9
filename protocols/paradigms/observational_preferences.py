"""Food preferences: a ranking from pairwise choices, and the agents that are built from it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

import numpy as np

MAX_FOODS = 16
RANKED_BY_AGENT = 5
SEPARATOR = " > "  # between the foods of a ranking, in a table's cell


def shuffled_pairs(items: Sequence[str], random: np.random.Generator) -> Iterator[tuple[str, str]]:
    """Endless rounds of every pair in random order, as (left, right). Each round swaps the sides."""
    order = random.permutation(len(items)).tolist()
    # Alternating round the circle puts each item on the left as often as on the right, to within one.
    pairs = [
        (items[order[first]], items[order[second]])[:: 1 if (second - first) % 2 else -1]
        for first, second in combinations(range(len(items)), 2)
    ]
    while True:
        for index in random.permutation(len(pairs)):
            left, right = pairs[index]
            yield left, right
        pairs = [pair[::-1] for pair in pairs]


def rank_foods(foods: Sequence[str], answers: Iterable[Sequence[str]]) -> list[str]:
    """The order, best first, that contradicts the fewest (chosen, passed over) answers.

    People's answers often run in circles. Among equally good orders, foods with more wins come earlier.
    """
    beats = [0] * len(foods)  # each food's victims, as bits
    for chosen, passed_over in answers:
        beats[foods.index(chosen)] |= 1 << foods.index(passed_over)
    # For each set of foods: its best order's agreements, how early it puts the winners, and the order.
    best: list[tuple[int, int, tuple[int, ...]]] = [(0, 0, ())]
    for members in range(1, 1 << len(foods)):
        candidates = []
        for first in range(len(foods)):
            if members >> first & 1:
                agreed, earliness, order = best[members ^ 1 << first]
                agreed += (beats[first] & members).bit_count()
                candidates.append(
                    (agreed, earliness + beats[first].bit_count() * len(order), (first, *order))
                )
        best.append(max(candidates))
    return [foods[index] for index in best[-1][2]]


def agreement(ranking: Sequence[str], answers: Iterable[Sequence[str]]) -> float:
    """The share of (chosen, passed over) answers that a ranking agrees with."""
    agreed = [ranking.index(chosen) < ranking.index(passed_over) for chosen, passed_over in answers]
    return round(sum(agreed) / len(agreed), 4)


def agent_ranking(ranking: Sequence[str], agent: str) -> list[str]:
    """Five foods spread evenly over the participant's ranking, in that order or, if dissimilar, reversed."""
    foods = [ranking[round(place)] for place in np.linspace(0, len(ranking) - 1, RANKED_BY_AGENT).tolist()]
    return foods if agent == "similar" else foods[::-1]


def prizes(ranking: Sequence[str], agent: str) -> list[str]:
    """The agent's best, middle and worst food."""
    return agent_ranking(ranking, agent)[:: RANKED_BY_AGENT // 2]

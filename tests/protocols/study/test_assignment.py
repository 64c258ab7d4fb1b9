import random
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sociolab.protocols.study.assignment import allocate, cells, counterbalancing_number, williams_orders
from sociolab.protocols.study.file import StudyFile


def file_with(visits, **factors):
    plan = {str(visit): ["a"] for visit in range(1, visits + 1)}
    return StudyFile(name="x", visits=plan, steps={"a": {}}, factors=factors)


@pytest.mark.parametrize("count", range(2, 8))
def test_each_level_has_each_place_and_follows_each_other_equally_often(count):
    orders = williams_orders(count)
    places = Counter(pair for order in orders for pair in enumerate(order))
    steps = Counter(pair for order in orders for pair in pairwise(order))
    assert (len(places), len(set(places.values()))) == (count**2, 1)
    assert (len(steps), len(set(steps.values()))) == (count * (count - 1), 1)


def test_two_factors_within_people_are_crossed_if_there_are_visits_enough():
    within = {"levels": ["a", "b"], "within": True}
    for cell in cells(file_with(4, drug=within, mood=within)):
        assert len({(cell["drug"][visit], cell["mood"][visit]) for visit in "1234"}) == 4
    assert len(cells(file_with(2, drug=within, mood=within))) == 4


@given(st.lists(st.sampled_from(["x", "y", "z"]), max_size=60), st.integers(0, 1000))
def test_cells_and_task_orders_stay_even_in_every_stratum_whoever_comes(sites, seed):
    file = file_with(
        2,
        site={"levels": ["x", "y", "z"], "given": True},
        frame={"levels": ["gain", "loss", "none"]},
        drug={"codes": ["A", "B"], "within": True},
    )
    people, lot = [], random.Random(seed)
    for site in sites:
        allocation = allocate(file, {"site": site}, [own for own, _ in people], lot)
        people.append((allocation, counterbalancing_number(allocation, people)))
        peers = [own for own, _ in people if own["site"] == site]
        counts = [sum(own == {"site": site, **cell} for own in peers) for cell in cells(file)]
        assert max(counts) - min(counts) <= 1
        assert abs(2 * sum(own["drug"]["1"] == "A" for own in peers) - len(peers)) <= 2
        orders = Counter(number % 6 for own, number in people if own == allocation)
        assert max(orders.values()) - min(orders[order] for order in range(6)) <= 1

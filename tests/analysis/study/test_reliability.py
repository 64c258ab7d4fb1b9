import numpy as np
import pytest

from sociolab.analysis.study.reliability import cronbach_alpha

# Shrout and Fleiss (1979), table 2. Their ICC(3,4) is Cronbach's alpha.
JUDGES = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]


def test_a_published_example_and_people_with_a_gap():
    assert cronbach_alpha([*JUDGES, [1, None, 9, 1]]) == pytest.approx((4, 6, 0.909, 0.676, 0.986), abs=0.001)
    assert cronbach_alpha(JUDGES[:2]).alpha is cronbach_alpha([[1, 1]] * 5).alpha is None


def test_the_interval_holds_the_true_reliability_in_95_percent():
    random, truth = np.random.default_rng(0), 5 / 6  # five items, each half trait and half noise
    found = [cronbach_alpha(random.normal(size=(20, 1)) + random.normal(size=(20, 5))) for _ in range(2000)]
    assert np.mean([own.lower <= truth <= own.upper for own in found]) == pytest.approx(0.95, abs=0.015)

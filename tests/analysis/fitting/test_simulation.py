import numpy as np
import pandas as pd
import pytest
from baseline_prosocial import people_in, surprise

from sociolab.analysis import play, simulate
from sociolab.analysis.models import simulation
from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.errors import InputError
from sociolab.protocols.participant import cohort

PROSOCIAL = load_protocol("prosocial")


def test_a_seed_fixes_everything_and_a_larger_cohort_begins_with_the_smaller(monkeypatch):
    small = simulate(PROSOCIAL, subjects=3, seed=7)
    monkeypatch.setattr(simulation, "GROUP", 2)
    large, other = simulate(PROSOCIAL, subjects=5, seed=7), simulate(PROSOCIAL, subjects=3, seed=8)
    for name in ("trials", "parameters", "values"):
        own = getattr(small, name)
        pd.testing.assert_frame_equal(own, getattr(large, name).head(len(own)))
        assert not own.equals(getattr(other, name))
    assert (small.trials.simulated == 1).all()


def test_a_person_plays_alone_as_in_the_cohort():
    person = cohort(3, seed=7)[2]
    alone = play(PROSOCIAL, None, [person], [PROSOCIAL.schedule(person)]).trials
    assert alone.choice.tolist() == simulate(PROSOCIAL, subjects=3, seed=7).trials.choice.tail(144).tolist()


def test_choices_are_drawn_with_the_probabilities_of_the_plain_likelihood():
    played = simulate(PROSOCIAL, "1a1b", 60, parameters={"alpha": 0.5, "temperature": 0.26})
    chances = played.values.choice_probability
    expected = [-surprise([0.0, np.log(0.25)], person, "1a1b") for person in people_in(played.trials)]
    assert np.log(chances).groupby(played.trials.participant_id).sum().to_numpy() == pytest.approx(expected)
    high = played.trials.choice == "high"
    of_high = chances.where(high, 1 - chances)
    for _, rows in high.groupby(pd.cut(of_high, [0, 0.4, 0.6, 0.85, 1])):
        assert rows.mean() == pytest.approx(of_high[rows.index].mean(), abs=2 / np.sqrt(len(rows)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"subjects": 0}, "--subjects must be from 1"),
        ({"subjects": 10**9}, "to 20,000"),
        ({"seed": -1}, "--seed must be from 0"),
        ({"parameters": {"alpha": 0.3}}, "no parameter 'alpha'"),
        ({"parameters": {"alpha_self": 1.5}}, "outside the range"),
        ({"parameters": {"temperature": [0.1, 0.2]}}, "one for each of 30"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        simulate(PROSOCIAL, **arguments)

import numpy as np
import pandas as pd
import pytest

from sociolab.analysis import fit, simulate
from sociolab.analysis.fitting.likelihood import Likelihood
from sociolab.analysis.models import find_models
from sociolab.analysis.models.binding import Binding
from sociolab.analysis.models.sequences import Sequences
from sociolab.protocols.catalogue import load_protocol


@pytest.fixture(scope="session")
def played():
    """Twelve people, who miss one trial in twenty."""
    rates = np.linspace(0.1, 0.8, 12)
    given = {"alpha_self": rates, "alpha_other": 0.7 * rates, "alpha_noone": 0.5 * rates}
    trials = simulate("prosocial", "3a1b", subjects=12, seed=1, parameters=given).trials
    trials.loc[trials.sample(frac=0.05, random_state=0).index, ["choice", "outcome", "correct"]] = None
    return trials


@pytest.fixture(scope="session")
def simplest(played):
    return fit(played, "prosocial", "1a1b", method="em")


@pytest.fixture(scope="session")
def likelihood_of():
    def build(trials, model, protocol="prosocial"):
        protocol = load_protocol(protocol)
        (model,) = find_models(protocol, model)
        units = pd.factorize(trials.participant_id)[0]
        return Likelihood(Binding(model, Sequences(trials, protocol, model, units)))

    return build

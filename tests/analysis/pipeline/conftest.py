import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from sociolab.analysis import simulate


@pytest.fixture(scope="session")
def self_other():
    """30 people. Patients, and those who score high, learn less from the other person's outcomes."""
    random = np.random.default_rng(1)
    patient, trait = np.arange(30) % 2, random.normal(size=30)
    rates = {
        f"alpha_{target}_{valence}": expit(
            random.normal(0, 0.2, 30) - (target == "other") * (1 + patient + 0.8 * trait)
        )
        for target in ("self", "other")
        for valence in ("pos", "neg")
    }
    trials = simulate("self-other-4", subjects=30, parameters={**rates, "beta": 6}).trials
    people = pd.DataFrame({"participant_id": trials["participant_id"].unique(), "meanness": trait})
    return trials, people.assign(
        group=np.where(patient, "patient", "control"), sex=random.choice(["f", "m"], 30)
    )

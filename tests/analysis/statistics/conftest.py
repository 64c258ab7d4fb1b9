"""The tables in data/ are simulated. Their reference values are from lme4 1.1-31 and robustlmm 3.1-2."""

from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture(scope="session")
def simulated():
    return lambda name: pd.read_csv(Path(__file__).parent / "data" / f"{name}.csv")


@pytest.fixture
def slopes(simulated):
    return simulated("slopes")


@pytest.fixture
def people(simulated):
    return simulated("indiv")

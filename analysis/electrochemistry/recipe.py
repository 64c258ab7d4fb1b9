"""How large an ensemble is, and how it is trained."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ..common.arrays import Singles
from .waveform import RAMP, Currents


class Recipe(BaseModel):
    """The defaults are the paper's.

    `filters` counts each branch's, and the bottleneck's. `average` samples become one before the sweep is
    differentiated.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    members: int = Field(5, ge=1, le=50)
    filters: int = Field(32, ge=2, le=128)
    average: Literal[1, 2, 4, 5, 8, 10, 20] = 1
    epochs: int = Field(35, ge=1)
    batch: int = Field(64, ge=2)
    learning_rate: float = Field(1e-3, gt=0, lt=1)
    seed: int = Field(0, ge=0)


SMALL = Recipe(members=3, filters=8, average=10)  # trains in minutes on a laptop


def averaged(currents: Currents, samples: int) -> Singles:
    means: Singles = currents.reshape(len(currents), RAMP // samples, samples).mean(axis=2, dtype=np.float32)
    return means


def slopes_of(currents: Currents, samples: int) -> Singles:
    return np.diff(averaged(currents, samples))

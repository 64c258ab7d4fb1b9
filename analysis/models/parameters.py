"""Free parameters. Each is normal in its link space, where all fitting takes place."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ...protocols.errors import InputError
from ..common.arrays import Array

Z95 = 1.959963984540054
LARGEST_EXPONENT = 200.0  # leaves room to multiply such numbers without overflow


@dataclass(frozen=True)
class Parameter:
    """A parameter with the identity link, and the base of the others.

    Attributes
    ----------
    typical
        The range that holds 95% of a plausible population. Simulated people are drawn from it and searches
        start in it. It is no bound and no prior.
    meaning
        What it stands for, in a few words that reports show.
    """

    typical: tuple[float, float] = (-2.0, 2.0)
    meaning: str = field(default="", kw_only=True, repr=False)

    def __post_init__(self) -> None:
        with np.errstate(all="ignore"):
            low, high = self.to_link(self.typical)
        if not -np.inf < low < high < np.inf:
            raise InputError(f"{self}: typical must be a rising pair strictly inside the parameter's limits")

    def from_link(self, linked: Array) -> Array:
        return linked

    def to_link(self, values: ArrayLike) -> Array:
        return np.asarray(values, float)

    @property
    def population(self) -> tuple[float, float]:
        """The plausible population's mean and standard deviation in link space."""
        low, high = self.to_link(self.typical)
        return (low + high) / 2, (high - low) / (2 * Z95)

    def by(self, column: str, /, **names: str) -> "Split":
        """A free parameter for each level of a column: `by("target", self="a_self", other="a_other")`.

        Levels may share a name. The model sees only the one that applies to the trial at hand.
        """
        return Split(self, column, names)


class Real(Parameter):
    """Any number."""


@dataclass(frozen=True)
class Rate(Parameter):
    """A number between two limits, by the logistic link."""

    typical: tuple[float, float] = (0.05, 0.8)
    limits: tuple[float, float] = (0.0, 1.0)

    def from_link(self, linked: Array) -> Array:
        low, high = self.limits
        values: Array = low + (high - low) / (1 + np.exp(np.minimum(-linked, LARGEST_EXPONENT)))
        return values

    def to_link(self, values: ArrayLike) -> Array:
        low, high = self.limits
        share = (np.asarray(values, float) - low) / (high - low)
        linked: Array = np.log(share / (1 - share))
        return linked


@dataclass(frozen=True)
class Positive(Parameter):
    """A number above `offset`, by the link `exp(x) + offset`."""

    typical: tuple[float, float] = (1.0, 10.0)
    offset: float = 0.0

    def from_link(self, linked: Array) -> Array:
        values: Array = np.exp(np.clip(linked, -LARGEST_EXPONENT, LARGEST_EXPONENT)) + self.offset
        return values

    def to_link(self, values: ArrayLike) -> Array:
        linked: Array = np.log(np.asarray(values, float) - self.offset)
        return linked


@dataclass(frozen=True)
class Split:
    """What `Parameter.by` returns: the name of the free parameter for each level of a column."""

    parameter: Parameter
    column: str
    names: Mapping[str, str]

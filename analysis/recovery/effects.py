"""The effects whose power can be simulated."""

from dataclasses import dataclass

import numpy as np

from ...protocols.errors import InputError
from ...protocols.settings import one_of
from ..models import Model
from .population import Population

LARGEST = {"trait": 0.99, "groups": 2.0}
LARGEST_CONTRAST = 3.0
FACTORS = ("group", "trait", "drug")  # two groups; a score with an SD of 1; two sessions of each person


@dataclass(frozen=True)
class Effect:
    """`name` is "trait" or "groups"; two parameters with a hyphen between them; or a parameter and the
    factors of a term, with colons between them.
    """

    name: str
    size: float

    @property
    def pair(self) -> list[str]:
        return [] if self.name in LARGEST or self.factors else [name.strip() for name in self.name.split("-")]

    @property
    def parameter(self) -> str:
        return self.name.split(":")[0].strip()

    @property
    def factors(self) -> list[str]:
        return [name.strip().lower() for name in self.name.split(":")[1:]]

    @property
    def null(self) -> str:
        """The purpose of the cohorts that lack it, which effects of one design share."""
        return ":".join(["null", *self.factors])

    @property
    def test(self) -> str:
        if self.factors:
            return (
                f"{' × '.join(self.factors)} changes {self.parameter} by {self.size:g} SDs; its 95% "
                "interval leaves out zero"
            )
        if self.pair:
            first, second = self.pair
            return f"{first} exceeds {second} by a paired d of {self.size:g}; Wilcoxon signed-rank test"
        if self.name == "trait":
            return f"a trait correlates with the true parameter at r = {self.size:g}; Spearman's test"
        return f"two equal groups differ in the true parameter by d = {self.size:g}; Wilcoxon rank-sum test"

    def check(self, model: Model, population: Population) -> None:
        largest = LARGEST.get(self.name, LARGEST_CONTRAST)
        if len(self.pair) not in (0, 2) or len(set(self.pair)) == 1:
            raise InputError(
                f"--effect must be trait, groups, or such as alpha_self-alpha_other or alpha_other:drug; "
                f"got {self.name!r}"
            )
        if self.factors and (set(self.factors) - set(FACTORS) or len(set(self.factors)) < len(self.factors)):
            raise InputError(
                f"--effect {self.name}: after the parameter, name any of {', '.join(FACTORS)}, each once"
            )
        if not 0 < self.size <= largest:
            raise InputError(f"--effect {self.name} must be above 0 and at most {largest:g}, got {self.size}")
        for name in [self.parameter] if self.factors else self.pair:
            if name not in model.free:
                raise InputError(f"--effect: {model.name} has no {name!r}; {one_of(name, model.free)}")
        scores = np.array([-1.0, 0.0, 1.0])
        values = [population.values(name, model.free[name], scores) for name in self.pair]
        if values and not np.allclose(values[0], values[1]):
            raise InputError(f"--effect {self.name}: the two must be drawn from the same distribution")

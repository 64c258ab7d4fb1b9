"""Where simulated people's true parameters come from."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from scipy.special import ndtr

from ...protocols.errors import InputError
from ...protocols.settings import one_of
from ..common.arrays import Array
from ..models import Model, Parameter

FAMILIES = {
    "beta": "a, b",
    "gamma": "shape, scale",
    "link": "mean, SD",  # normal in link space, as a fit's population.tsv gives it
    "lognormal": "mean of the log, SD of the log",
    "normal": "mean, SD",
    "uniform": "low, high",
}
MOST_CUT = 0.05  # of a distribution, by a parameter's own limits


@dataclass(frozen=True)
class Draw:
    """The distribution of the parameters whose names match a pattern."""

    pattern: str
    family: str
    numbers: tuple[float, ...]

    @classmethod
    def parse(cls, pattern: str, text: str) -> "Draw":
        family, _, inside = text.strip().lower().removesuffix(")").partition("(")
        family = family.strip()
        if family not in FAMILIES:
            raise InputError(f"--draw {pattern}: no distribution {family!r}; {one_of(family, FAMILIES)}")
        try:
            draw = cls(pattern.strip(), family, tuple(map(float, re.split("[,;]", inside))))
            if len(draw.numbers) not in (2, 4) or not np.diff(draw.shares()[0]) > 0:
                raise ValueError
        except (ValueError, OverflowError):
            raise InputError(
                f"--draw {pattern}: {text!r} is no distribution; write {family}({FAMILIES[family]}), "
                "with two more numbers for a lowest and a highest value"
            ) from None
        return draw

    def shares(self, parameter: Parameter | None = None) -> tuple[Array, Any]:
        """The distribution, and its cumulative probabilities at the ends of what may be drawn."""
        from scipy import stats  # slow to import, and most studies do without

        first, second, *limits = self.numbers
        with np.errstate(all="ignore"):
            distribution = {
                "beta": lambda: stats.beta(first, second),
                "gamma": lambda: stats.gamma(first, scale=second),
                "link": lambda: stats.norm(first, second),
                "lognormal": lambda: stats.lognorm(second, scale=np.exp(first)),
                "normal": lambda: stats.norm(first, second),
                "uniform": lambda: stats.uniform(first, second - first),
            }[self.family]()
            ends = np.array(limits or [-np.inf, np.inf])
            if parameter and self.family != "link":
                ends = ends.clip(*parameter.from_link(np.array([-np.inf, np.inf])))
            return distribution.cdf(ends), distribution

    def __str__(self) -> str:
        return f"{self.pattern} = {self.family}({', '.join(f'{number:.12g}' for number in self.numbers)})"


@dataclass(frozen=True)
class Population:
    """Parameters are independent. Each follows the first draw that matches, or else its typical range."""

    draws: tuple[Draw, ...]

    @classmethod
    def parse(cls, given: Mapping[str, str], models: Sequence[Model]) -> "Population":
        population = cls(tuple(Draw.parse(pattern, text) for pattern, text in given.items()))
        free = [(name, parameter) for model in models for name, parameter in model.free.items()]
        for draw in population.draws:
            own = [(name, parameter) for name, parameter in free if population.draw_of(name) is draw]
            if not own:
                names = one_of(draw.pattern, dict(free))
                raise InputError(f"--draw: {draw.pattern!r} matches no parameter that is still free; {names}")
            for name, parameter in own:
                if np.diff(draw.shares(parameter)[0]) < (1 - MOST_CUT) * np.diff(draw.shares()[0]):
                    raise InputError(f"--draw: {draw} often falls outside the range that {name} allows")
        return population

    def draw_of(self, name: str) -> Draw | None:
        return next((draw for draw in self.draws if fnmatchcase(name, draw.pattern)), None)

    def values(self, name: str, parameter: Parameter, scores: Array) -> Array:
        """The values of people who stand at these normal scores in the population."""
        draw = self.draw_of(name)
        if draw is None:
            mean, spread = parameter.population
            return parameter.from_link(mean + spread * scores)
        (low, high), distribution = draw.shares(parameter)
        values = np.asarray(distribution.ppf(low + (high - low) * ndtr(scores)))
        return parameter.from_link(values) if draw.family == "link" else values

"""What a study is, and the independent jobs that it consists of."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, Literal, NamedTuple

import numpy as np

from ..models import Model
from ..models.layout import Method
from ..models.serialisation import Serialised
from ..models.simulation import GROUP, simulate
from .effects import Effect
from .population import Population

Analysis = Literal["parameters", "models", "curve", "power"]
# A contrast is tested once in each cohort, where a trait can be drawn again and again.
CONTRAST_REPEATS = 10
FEWEST_NULLS = 20  # for a 5% threshold


class Job(NamedTuple):
    """One simulated cohort.

    Attributes
    ----------
    purpose
        "recovery", "curve", "power" (for traits and groups), or another effect's name or its null.
    model
        The model that plays.
    """

    purpose: str
    model: str
    people: int
    repeat: int


@dataclass(frozen=True)
class RecoveryPlan:
    """Everything that the numbers depend on. `recover` describes the settings."""

    serialised: Serialised
    analyses: tuple[Analysis, ...]
    subjects: int
    repeats: int
    seed: int
    method: Method
    population: Population
    focus: str
    score: str | None
    players: int
    sizes: tuple[int, ...]
    effects: tuple[Effect, ...]
    reliability: float
    version: str = field(default_factory=lambda: version("sociolab"))

    @property
    def models(self) -> dict[str, Model]:
        return self.serialised.unpack()[1]

    def jobs(self) -> Iterator[Job]:
        """Those that share their schedules come together."""
        if {"parameters", "models"} & set(self.analyses):
            for repeat in range(1, self.repeats + 1):
                yield from (Job("recovery", name, self.subjects, repeat) for name in self.models)
        if "curve" in self.analyses:
            for repeat, first in enumerate(range(0, self.players, GROUP), start=1):
                yield Job("curve", self.focus, min(GROUP, self.players - first), repeat)
        if "power" in self.analyses:
            contrasts = [effect.name for effect in self.effects if effect.pair or effect.factors]
            cohorts = max(CONTRAST_REPEATS * self.repeats, FEWEST_NULLS) if contrasts else self.repeats
            nulls = list(dict.fromkeys(effect.null for effect in self.effects if effect.name in contrasts))
            for size in sorted(self.sizes, reverse=True):
                for repeat in range(1, cohorts + 1):
                    between = repeat <= self.repeats and len(contrasts) < len(self.effects)
                    purposes = [*["power"] * between, *contrasts, *nulls]
                    yield from (Job(purpose, self.focus, size, repeat) for purpose in purposes)

    def random(self, *purpose: object) -> np.random.Generator:
        """A stream that depends on nothing else in the study, nor on who draws from it."""
        return np.random.default_rng([self.seed, *(zlib.crc32(str(part).encode()) for part in purpose)])

    def describe(self) -> dict[str, Any]:
        """What `study.json` holds. Two studies with the same description give the same numbers."""
        plain = ("version", "analyses", "subjects", "repeats", "seed", "method", "focus", "score", "players")
        return {
            **{name: getattr(self, name) for name in plain},
            "sizes": self.sizes,
            "reliability": self.reliability,
            "effects": {effect.name: effect.size for effect in self.effects},
            "draws": list(map(str, self.population.draws)),
            "models": {name: self._fingerprint(model) for name, model in self.models.items()},
            **self.serialised.describe(),
        }

    def _fingerprint(self, model: Model) -> str:
        """How the model behaves, which also shows a change in a notebook or in a module that it imports."""
        played = simulate(self.serialised.unpack()[0], model, subjects=3)
        chances = played.values.filter(like="_probability").to_numpy()
        predictions = played.values.filter(like="predicted_").to_numpy()
        return f"{', '.join(model.free)}: {np.nansum(np.log(chances)) + np.nansum(predictions):.6g}"

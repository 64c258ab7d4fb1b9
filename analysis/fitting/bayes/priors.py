"""The priors of the group's parameters: weak by default, and changed with `--prior`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np
import pandas as pd

from ....protocols.errors import InputError
from ....protocols.settings import one_of
from ...models import Model, Positive, Rate
from .group import GroupPrior

NUMBERS = {"normal": "mean, SD", "rayleigh": "scale", "halfnormal": "scale", "lkj": "eta"}
FAMILIES = {
    "mean": ["normal"],
    "effect": ["normal"],
    "sd": ["rayleigh", "halfnormal"],
    "session_sd": ["halfnormal", "rayleigh"],
    "correlation": ["lkj"],
}
MEAN_SD, EFFECT_SD, SD_SCALE, CONCENTRATION = 2.0, 2.0, 1.5, 2.0  # the first three in a parameter's scale
FLOOR = 0.1  # of a typical spread


class Distribution(NamedTuple):
    family: str
    numbers: tuple[float, ...]

    def __str__(self) -> str:
        return f"{self.family}({', '.join(f'{number:.3g}' for number in self.numbers)})"


@dataclass(frozen=True)
class Priors:
    """Changes to the defaults, each as a kind, a pattern of parameters and a distribution. Later ones win."""

    changes: tuple[tuple[str, str, Distribution], ...] = ()

    @classmethod
    def parse(cls, given: Mapping[str, str], models: Sequence[Model]) -> "Priors":
        """From entries such as `{"sd": "halfnormal(1)", "temperature.mean": "normal(-2, 2)"}`."""
        changes, names = [], {name: None for model in models for name in model.free}
        for key, text in given.items():
            pattern, _, kind = key.strip().rpartition(".")
            if kind not in FAMILIES or (pattern and kind == "correlation"):
                raise InputError(f"--prior {key}: write {', '.join(FAMILIES)}, or one such as alpha*.mean")
            if not any(fnmatchcase(name, pattern or "*") for name in names):
                raise InputError(f"--prior {key}: no parameter {pattern!r}; {one_of(pattern, names)}")
            family, _, inside = re.sub(r"[\s_]|(?<=half)-", "", text.lower()).removesuffix(")").partition("(")
            try:
                numbers = tuple(map(float, inside.split(",")))
            except ValueError:
                numbers = ()
            fits = family in FAMILIES[kind] and len(numbers) == NUMBERS[family].count(",") + 1
            if not (fits and np.isfinite(numbers).all() and 1e-6 <= numbers[-1] <= 1e6):
                forms = " or ".join(f"{name}({NUMBERS[name]})" for name in sorted(FAMILIES[kind]))
                raise InputError(f"--prior {key}: write {forms}, with the last number above 0; got {text!r}")
            changes.append((kind, pattern or "*", Distribution(family, numbers)))
        return cls(tuple(sorted(changes, key=lambda change: change[1] != "*")))

    def of(self, model: Model, terms: int) -> GroupPrior:
        chosen = list(self._chosen(model).values())
        mean, effect, sd, session_sd, correlation = (
            np.array([own[kind].numbers for own in chosen]).T for kind in FAMILIES
        )
        centre, scale = (np.array([mean[part], *[effect[part]] * (terms - 1)]) for part in (0, 1))
        powers = np.array(
            [[own[kind].family == "rayleigh" for own in chosen] for kind in ("sd", "session_sd")]
        )
        floor = FLOOR * np.minimum([parameter.population[1] for parameter in model.free.values()], sd[0])
        return GroupPrior(centre, scale, np.vstack([sd, session_sd]), powers, correlation[0, 0], floor)

    def table(self, model: Model, kinds: Sequence[str]) -> pd.DataFrame:
        """One row a parameter, in the words that `parse` takes."""
        chosen = self._chosen(model).items()
        return pd.DataFrame(
            [{"parameter": name} | {kind: str(own[kind]) for kind in kinds} for name, own in chosen]
        )

    def _chosen(self, model: Model) -> dict[str, dict[str, Distribution]]:
        found = {}
        for name, parameter in model.free.items():
            centre, spread = parameter.population
            # Logs and a share's logits have their own scale, which a narrow typical range does not shrink.
            share = isinstance(parameter, Rate) and parameter.limits == (0, 1)
            scale = max(1.0, spread) if share or isinstance(parameter, Positive) else spread
            own = {
                "mean": Distribution("normal", (round(centre, 12) + 0.0, MEAN_SD * scale)),
                "effect": Distribution("normal", (0, EFFECT_SD * scale)),
                # People surely differ. A prior that peaks at zero makes intervals too narrow along a ridge.
                "sd": Distribution("rayleigh", (SD_SCALE * scale,)),
                "session_sd": Distribution("halfnormal", (SD_SCALE * scale,)),
                "correlation": Distribution("lkj", (CONCENTRATION,)),
            }
            found[name] = own | {
                kind: new for kind, pattern, new in self.changes if fnmatchcase(name, pattern)
            }
        return found

"""The priors of the group's parameters: weak by default, and changed with `--prior`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from ....protocols.errors import InputError
from ....protocols.settings import one_of
from ...models import Model, Positive, Rate
from .group import GroupPrior

FORMS = {
    "mean": "normal(mean, SD)",
    "effect": "normal(mean, SD)",
    "sd": "halfnormal(scale)",
    "correlation": "lkj(eta)",
}
MEAN_SD, EFFECT_SD, SD_SCALE, CONCENTRATION = 2.0, 2.0, 1.5, 2.0  # the first three in a parameter's scale
FLOOR = 0.1  # of a typical spread


@dataclass(frozen=True)
class Priors:
    """Changes to the defaults, each as a kind, a pattern of parameters and its numbers. Later ones win."""

    changes: tuple[tuple[str, str, tuple[float, ...]], ...] = ()

    @classmethod
    def parse(cls, given: Mapping[str, str], models: Sequence[Model]) -> "Priors":
        """From entries such as `{"sd": "halfnormal(1)", "temperature.mean": "normal(-2, 2)"}`."""
        changes, names = [], {name: None for model in models for name in model.free}
        for key, text in given.items():
            pattern, _, kind = key.strip().rpartition(".")
            if kind not in FORMS or (pattern and kind == "correlation"):
                raise InputError(
                    f"--prior {key}: write mean, effect, sd or correlation, or one such as alpha*.mean"
                )
            if not any(fnmatchcase(name, pattern or "*") for name in names):
                raise InputError(f"--prior {key}: no parameter {pattern!r}; {one_of(pattern, names)}")
            family, _, inside = re.sub(r"[\s_]|(?<=half)-", "", text.lower()).removesuffix(")").partition("(")
            try:
                numbers = tuple(map(float, inside.split(",")))
            except ValueError:
                numbers = ()
            fits = family == FORMS[kind].partition("(")[0] and len(numbers) == FORMS[kind].count(",") + 1
            if not (fits and np.isfinite(numbers).all() and 1e-6 <= numbers[-1] <= 1e6):
                raise InputError(
                    f"--prior {key}: write {FORMS[kind]}, with the last number above 0; got {text!r}"
                )
            changes.append((kind, pattern or "*", numbers))
        return cls(tuple(sorted(changes, key=lambda change: change[1] != "*")))

    def of(self, model: Model, terms: int) -> GroupPrior:
        numbers, spreads = (
            self._numbers(model),
            [parameter.population[1] for parameter in model.free.values()],
        )
        mean, effect, sd = (
            np.array([own[kind] for own in numbers.values()]).T for kind in ("mean", "effect", "sd")
        )
        centre, scale = (np.array([mean[part], *[effect[part]] * (terms - 1)]) for part in (0, 1))
        return GroupPrior(
            centre,
            scale,
            sd[0],
            next(iter(numbers.values()))["correlation"][0],
            FLOOR * np.minimum(spreads, sd[0]),
        )

    def table(self, model: Model, kinds: Sequence[str]) -> pd.DataFrame:
        """One row a parameter, in the words that `parse` takes."""
        return pd.DataFrame([
            {"parameter": name}
            | {kind: (
                f"{FORMS[kind].partition('(')[0]}({', '.join(f'{n:.3g}' for n in own[kind])})"
            ) for kind in kinds}
            for name, own in self._numbers(model).items()
        ])  # fmt: skip

    def _numbers(self, model: Model) -> dict[str, dict[str, tuple[float, ...]]]:
        found = {}
        for name, parameter in model.free.items():
            centre, spread = parameter.population
            # Logits and logs have a scale of their own, which a narrow typical range does not shrink.
            scale = max(1.0, spread) if isinstance(parameter, Rate | Positive) else spread
            own = {
                "mean": (round(centre, 12) + 0.0, MEAN_SD * scale),
                "effect": (0, EFFECT_SD * scale),
                "sd": (SD_SCALE * scale,),
                "correlation": (CONCENTRATION,),
            }
            found[name] = own | {
                kind: numbers for kind, pattern, numbers in self.changes if fnmatchcase(name, pattern)
            }
        return found

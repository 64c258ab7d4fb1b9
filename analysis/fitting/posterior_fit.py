"""One model's hierarchical posterior in one cohort, and its tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ..common.arrays import Array, Mask
from ..models import Model, Split, layout_of
from .bayes.diagnostics import diagnose
from .bayes.gaussian import Nesting
from .bayes.group import GroupModel
from .bayes.priors import Priors
from .bayes.sampler import Draws
from .cohort import Cohort
from .model_fit import ModelFit

ENDS = (0.025, 0.975)
BINS = 20
MOST_CORRELATED = 12  # parameters


@dataclass(frozen=True)
class Sampling:
    priors: Priors = field(default_factory=Priors)
    correlated: bool = True
    ess: int = 1000
    seed: int = 0


class PosteriorFit(ModelFit):
    """It is whole once it has been given the draws for its `group`, which another process may make.

    Attributes
    ----------
    log_evidence
        The log probability of a person's answers given everyone else's, shared among their units by answers.
    coefficients
        Draws of the design's effects in link space, as (draws, terms, parameters).
    """

    def __init__(self, cohort: Cohort, model: Model, sampling: Sampling) -> None:
        super().__init__(cohort, model, "bayes")
        self.sampling, self._names, design = sampling, list(model.free), cohort.design
        if sampling.correlated and len(self._names) > MOST_CORRELATED:
            raise InputError(
                f"the model {model.name} has {len(self._names)} parameters, and at most "
                f"{MOST_CORRELATED} may "
                "correlate: add --uncorrelated"
            )
        free, binding = design.free(self._names), self.likelihood.binding
        for index, name in enumerate(self._names):
            used = np.isin(self.likelihood.units, binding.data.units[(binding.slots == index).any(axis=0)])
            if free[1:, index].any() and used.any():
                design.require_identified(
                    free[:, index], used, f" in the trials that {name} of {model.name} applies to"
                )
        prior = sampling.priors.of(model, len(free))
        self.group = GroupModel(design.matrix, free, Nesting(cohort.people), prior, sampling.correlated)

    def receive(self, draws: Draws) -> None:
        self.draws, likelihood, people = draws, self.likelihood, self.cohort.people
        self.position = np.median(draws.people, axis=1).astype(float)
        self.log_likelihood = likelihood(self.position[:, None], likelihood.units)[0]
        self.log_evidence = (draws.left_out / np.bincount(people, likelihood.choices))[
            people
        ] * likelihood.choices
        self.converged = np.full(len(people), draws.converged)
        self.has_second_mode = _has_two_modes(draws.people)
        positions = np.concatenate(draws.positions)
        self.coefficients, self.spreads = self.group.coefficients(positions), self.group.spreads(positions)

    def effects(self) -> pd.DataFrame:
        """In link space, for one of each term's own units."""
        design, (parameters, terms) = self.cohort.design, np.nonzero(self.group.free.T)
        labels = {"parameter": np.array(self._names)[parameters], "term": np.array(design.names)[terms]}
        return self._summary(
            labels, self.coefficients[:, terms, parameters] / design.units[terms], signed=True
        )

    def contrasts(self) -> pd.DataFrame:
        """As `effects`, for differences between parameters."""
        design, tables = self.cohort.design, []
        for name, weights in self._contrasts.items():
            terms = np.flatnonzero(self.group.free[:, weights != 0].any(axis=1))
            labels = {"contrast": name, "term": np.array(design.names)[terms]}
            tables.append(
                self._summary(labels, (self.coefficients @ weights / design.units)[:, terms], signed=True)
            )
        return pd.concat(tables) if tables else pd.DataFrame()

    def groups(self) -> pd.DataFrame:
        """The median person's parameters in each combination of levels, and their contrasts, in natural
        units.
        """
        cells, rows = self.cohort.design.cells()
        linked = (rows @ self.coefficients).transpose(2, 0, 1)
        sums = dict(zip(self._names, np.eye(len(self._names)), strict=True)) | self._contrasts
        natural, tables = self.likelihood.natural(linked), []
        for name, weights in sums.items():
            table = self._summary(
                {"parameter": name, **{f"{key} ": column for key, column in cells.items()}},
                np.tensordot(weights, natural, 1),
                np.median,
            )
            in_link = np.tensordot(weights, linked, 1)
            lower, upper = np.quantile(in_link, ENDS, axis=0)
            tables.append(
                table.assign(link_estimate=in_link.mean(axis=0), link_lower=lower, link_upper=upper)
            )
        table = pd.concat(tables)
        # A factor's column has a space after its name until it is known not to clash with one of ours.
        return table.rename(columns=lambda name: name if name.strip() in table else name.strip())

    def population(self) -> pd.DataFrame:
        """The average person's value; the SD between people and, if they repeat, between sessions."""
        means = self.coefficients[:, 0]
        median, lower, upper = self.likelihood.natural(np.quantile(means, (0.5, *ENDS), axis=0).T).T
        names = {**self.cohort.level, "model": self.model.name, "parameter": self._names}
        table = pd.DataFrame(names).assign(
            median=median, lower=lower, upper=upper, link_mean=means.mean(axis=0)
        )
        table["link_mean_sd"], sizes = means.std(axis=0), [diagnose(self.by_chain(means))[0]]
        for name, draws in self.variations().items():
            lower, upper = np.quantile(draws, ENDS, axis=0)
            table = table.assign(
                **{
                    name: draws.mean(axis=0),
                    f"{name}_sd": draws.std(axis=0),
                    f"{name}_lower": lower,
                    f"{name}_upper": upper,
                }
            )
            sizes.append(diagnose(self.by_chain(draws))[0])
        return table.assign(ess=np.min(sizes, axis=0).round())

    def variations(self) -> dict[str, Array]:
        """Draws of the SDs, and of the share of the variance that lasts from one session to the next."""
        (between, _), *within = self.spreads
        if not within:
            return {"link_sd": between}
        return {
            "link_sd": between,
            "session_sd": within[0][0],
            "reliability": between**2 / (between**2 + within[0][0] ** 2),
        }

    def correlations(self) -> pd.DataFrame:
        second, first = (np.array(self._names)[index] for index in self.group.pairs)
        tables = [
            self._summary({"across": level, "first": first, "second": second}, draws, signed=True)
            for level, (_, draws) in zip(("people", "sessions"), self.spreads, strict=False)
            if len(first)
        ]
        return pd.concat(tables) if tables else pd.DataFrame()

    def priors(self) -> pd.DataFrame:
        kinds = [
            "mean",
            *["effect"] * bool(self.group.free[1:].any()),
            "sd",
            *["session_sd"] * self.group.nesting.repeated,
            *["correlation"] * bool(len(self.group.pairs[0])),
        ]
        table = self.sampling.priors.table(self.model, kinds)
        return self.labelled(table)

    @cached_property
    def diagnostics(self) -> tuple[float, float]:
        """The lowest effective sample size and the highest R-hat, over all group parameters."""
        positions = self.draws.positions
        sizes, r_hats = diagnose(self.by_chain(self.group.quantities(np.concatenate(positions))))
        return float(sizes.min()), float(r_hats.max())

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        labels = {**self.cohort.level, "model": self.model.name}
        return table.assign(**labels)[[*labels, *table.columns]]

    def by_chain(self, draws: Array) -> Array:
        """From (all draws, ...) to (draws, chains, ...)."""
        return draws.reshape(*self.draws.positions.shape[:2], *draws.shape[1:])

    def _intervals(self) -> tuple[Array, Array, Array]:
        lower, upper = np.quantile(self.draws.people, ENDS, axis=1).astype(float)
        population = sum((sds**2).mean(axis=0) for sds, _ in self.spreads) + self.coefficients[:, 0].var(
            axis=0
        )
        return lower, upper, self.draws.people.var(axis=1) / population[:, None]

    def _integrated(self) -> tuple[float, float]:
        return self.draws.integrated, self.draws.integrated_error

    @cached_property
    def _contrasts(self) -> dict[str, Array]:
        """The paradigm's own, and each pair of parameters that one split made."""
        wanted: dict[str, Mapping[str, float]] = dict(layout_of(self.cohort.protocol).contrasts)
        for split in (own for own in self.model.parameters.values() if isinstance(own, Split)):
            wanted |= {
                f"{a} - {b}": {a: 1, b: -1} for a, b in combinations(dict.fromkeys(split.names.values()), 2)
            }
        return {
            name: np.array([weights.get(parameter, 0.0) for parameter in self._names])
            for name, weights in wanted.items()
            if set(weights) <= set(self._names)
        }

    def _summary(
        self,
        labels: Mapping[str, Any],
        draws: Array,
        middle: Callable[..., Array] = np.mean,
        signed: bool = False,
    ) -> pd.DataFrame:
        (lower, upper), (size, r_hat) = np.quantile(draws, ENDS, axis=0), diagnose(self.by_chain(draws))
        columns = {"estimate": middle(draws, axis=0), "sd": draws.std(axis=0), "lower": lower, "upper": upper}
        checks = (
            {"p_positive": (draws > 0).mean(axis=0), "ess": size.round(), "r_hat": r_hat} if signed else {}
        )
        return self.labelled(pd.DataFrame({**labels, **columns, **checks}))


def _has_two_modes(people: Array) -> Mask:
    """Whether, along any parameter, a valley parts a twentieth of the draws or more from the rest."""
    low, high = np.quantile(people, (0.002, 0.998), axis=1, keepdims=True)
    bins = ((people - low) / (high - low + 1e-30) * BINS).astype(np.intp)
    shares = np.array([(bins == number).mean(axis=1) for number in range(BINS)])
    heights = shares[:-2] + 2 * shares[1:-1] + shares[2:]
    peaks = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    below = shares.cumsum(axis=0)[1:-1]
    return np.asarray(((heights < peaks / 2) & (np.minimum(below, 1 - below) > 0.05)).any(axis=(0, 1)))

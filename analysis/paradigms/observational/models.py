"""How an observer learns from an agent's choices (Collette et al. 2017).

Beliefs have the axes (foods, machines, points, sequences), with the foods from the agent's best to its worst.
"""

from dataclasses import replace
from functools import cache
from itertools import permutations
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ....protocols.errors import InputError
from ....protocols.paradigms.observational import WORTHS
from ...common.arrays import Indices, Singles
from ...models import Array, Layout, Model, Rate, Step, Values
from .hidden_outcomes import AGENT_BETAS, Beliefs, polynomial_terms

LAYOUT = Layout(offered=("left", "right"), observed={"actor": "agent"}, apart=("agent",), method="ml")
MAX_RANKED_MACHINES = 5
SMALLEST_SHARE = 1e-300
_BELIEFS: WeakKeyDictionary[object, Beliefs] = WeakKeyDictionary()  # one particle filter for each data set


class Moment(NamedTuple):
    """Where each sequence stands in `Beliefs.terms`, and what those are multiplied by."""

    terms: Singles
    factors: Array
    places: Indices

    def beliefs(self) -> Array:
        return np.einsum("tfms,tps->fmps", self.terms.take(self.places, axis=-1, mode="clip"), self.factors)  # type: ignore[no-any-return]


class InverseRL(Model):
    """A chosen machine probably pays what the agent likes, and one passed over what it does not."""

    batch = 4096

    def start(self, p: Values, trial: Step) -> Array:
        return np.full((len(WORTHS), trial.options, *trial.shape), 1 / len(WORTHS), trial.precision)

    def choose(self, beliefs: Array, p: Values, trial: Step) -> Array:
        odds: Array = (beliefs[0] - beliefs[2]) * (p.beta * _taste(trial))
        return odds

    def update(self, beliefs: Array, p: Values, trial: Step) -> Array:
        if _teaches_nothing(trial):
            return beliefs
        before = beliefs.copy() if trial.recording else beliefs
        chosen, unchosen = trial.chosen * trial.observed, trial.unchosen * trial.observed
        untouched = 1 - chosen - unchosen
        beliefs[0] *= chosen * p.weight_best + unchosen * p.weight_worst + untouched
        beliefs[2] *= chosen * p.weight_worst + unchosen * p.weight_best + untouched
        beliefs *= 1 / (beliefs[0] + beliefs[1] + beliefs[2])
        _record_beliefs(trial, before, beliefs)
        if "decay" in self.parameters:
            decay = p.decay * trial.observed
            beliefs *= 1 - decay
            beliefs += decay / len(WORTHS)
        return beliefs


class CompleteInverseRL(Model):
    """Infers the foods that a Bayesian agent must have been getting. See `hidden_outcomes`."""

    def start(self, p: Values, trial: Step) -> Moment:
        if trial.data not in _BELIEFS:
            _BELIEFS[trial.data] = Beliefs(trial.data)
        beliefs = _BELIEFS[trial.data]
        return Moment(
            beliefs.terms,
            polynomial_terms(p.agent_beta).astype(trial.precision),
            beliefs.first_moment[trial.rows],
        )

    def choose(self, now: Moment, p: Values, trial: Step) -> Array:
        terms = now.terms.take(now.places, axis=-1, mode="clip")
        leads = np.subtract(terms[:, 0], terms[:, 2], dtype=trial.precision)
        odds: Array = np.einsum("tms,tps->mps", leads, now.factors) * (p.beta * _taste(trial))
        return odds

    def update(self, now: Moment, p: Values, trial: Step) -> Moment:
        after = now._replace(places=now.places + trial.observed.astype(np.intp))
        if trial.recording:
            _record_beliefs(trial, now.beliefs(), after.beliefs())
        return after


class Imitation(Model):
    """Learns what the agent tends to choose, and copies it or does the opposite.

    The paper's inversion and inverse temperature reach the choices only as `beta * (1 - 2 * theta)`, so
    one signed `beta` stands for both. Above zero, it copies a similar agent and inverts a dissimilar one.
    A model with a `theta` has the paper's two.
    """

    def start(self, p: Values, trial: Step) -> Array:
        return trial.per_option(0.5)

    def choose(self, values: Array, p: Values, trial: Step) -> Array:
        odds: Array = values * (p.beta * (1 - 2 * p.theta if "theta" in self.parameters else _taste(trial)))
        return odds

    def update(self, values: Array, p: Values, trial: Step) -> Array:
        if _teaches_nothing(trial):
            return values
        if trial.recording:
            _record_values(trial, values, middle=0.5)
            trial.record(prediction_error=_if_observed(trial, 1 - trial.of_chosen(values)))
        values += trial.chosen * trial.observed * p.alpha * (1 - values)
        if "alpha_unchosen" in self.parameters:
            values -= trial.unchosen * trial.observed * p.alpha_unchosen * values
        return values


class RankOrder(Model):
    """A Bayesian belief over the agent's possible orders of the machines, with no thought of the foods."""

    batch = 2048

    def start(self, p: Values, trial: Step) -> Array:
        orders = len(_ranks(trial.options))
        return np.full((orders, *trial.shape), 1 / orders, trial.precision)

    def choose(self, belief: Array, p: Values, trial: Step) -> Array:
        odds: Array = self._expected_ranks(belief, trial) * (p.beta * _taste(trial))
        return odds

    def update(self, belief: Array, p: Values, trial: Step) -> Array:
        if _teaches_nothing(trial):
            return belief
        agrees = np.sign(self._ranks(trial) @ (trial.chosen - trial.unchosen)[:, 0]) * trial.observed
        after: Array = belief * (0.5 + agrees[:, None] * (p.consistency - 0.5))
        after *= 1 / np.maximum(after.sum(axis=0), np.finfo(after.dtype).tiny)
        if trial.recording:
            _record_values(trial, self._expected_ranks(belief, trial), middle=(trial.options + 1) / 2)
            trial.record(kl_divergence=_if_observed(trial, _divergence(after, belief)))
        return after

    def _expected_ranks(self, belief: Array, trial: Step) -> Array:
        return np.tensordot(self._ranks(trial), belief, (0, 0))

    def _ranks(self, trial: Step) -> Array:
        return _ranks(trial.options).astype(trial.precision)


@cache
def _ranks(machines: int) -> Array:
    """(orders, machines): each machine's rank, counted from 1 for the agent's worst."""
    if machines > MAX_RANKED_MACHINES:
        raise InputError(
            f"rank-order takes {MAX_RANKED_MACHINES} machines at most, and a block has {machines}"
        )
    return np.array(list(permutations(range(1, machines + 1))), float)


def _taste(trial: Step) -> Array:
    """1 where the participant ranks the foods as the agent does, and -1 where in reverse."""
    return 1 - 2 * trial.equals("agent", "dissimilar")


def _teaches_nothing(trial: Step) -> bool:
    """Side by side, some sequence nearly always watches, so only a lone one is worth asking."""
    return trial.shape[1] == 1 and not (trial.recording or trial.observed.any())


def _if_observed(trial: Step, values: Array) -> Array:
    return np.where(trial.observed, values, np.nan)


def _divergence(after: Array, before: Array) -> Array:
    after, before = np.maximum(after, SMALLEST_SHARE), np.maximum(before, SMALLEST_SHARE)
    return np.sum(after * np.log(after / before), axis=0)  # type: ignore[no-any-return]


def _record_values(trial: Step, to_agent: Array, middle: float) -> None:
    """What the chosen machine and the one passed over are worth to each of the two people."""
    for suffix, marks in (("", trial.chosen), ("_unchosen", trial.unchosen)):
        value = (to_agent * marks).sum(axis=0)
        to_self = middle + _taste(trial) * (value - middle)
        trial.record(**{f"value_agent{suffix}": value, f"value_self{suffix}": to_self})


def _record_beliefs(trial: Step, before: Array, after: Array) -> None:
    if trial.recording:
        prior, posterior = trial.of_chosen(before), trial.of_chosen(after)
        _record_values(trial, np.tensordot(WORTHS, before, 1), middle=WORTHS[1])
        trial.record(kl_divergence=_if_observed(trial, _divergence(posterior, prior)))


# Fifty choices are often fitted best by no noise at all, so the paper's ceiling keeps the estimates finite.
HIGHEST_BETA, WEIGHT_LIMITS = 22.0, (0.0, 10.0)
BETA = Rate((1.0, 6.0), (0.0, HIGHEST_BETA), meaning="Inverse temperature: higher is more consistent")
WEIGHTS = {
    "weight_best": Rate(
        (1.05, 3.0),
        WEIGHT_LIMITS,
        meaning="Factor on the belief that a chosen machine pays the agent's best food",
    ),
    "weight_worst": Rate(
        (0.3, 0.95),
        WEIGHT_LIMITS,
        meaning="Factor on the belief that a chosen machine pays the agent's worst food",
    ),
}
DECAY = Rate((0.02, 0.3), meaning="How far beliefs relax to chance after each observed choice")
AGENT_BETA = Rate((1.0, 6.0), AGENT_BETAS, meaning="The inverse temperature that the agent is taken to have")
ALPHA = Rate((0.01, 0.2), meaning="Learning rate for the machine that the agent chose")
ALPHA_UNCHOSEN = replace(ALPHA, meaning="Learning rate for the machine that the agent passed over")
SIGNED_BETA = Rate(
    (4.0, 20.0),
    (-HIGHEST_BETA, HIGHEST_BETA),
    meaning="Inverse temperature: above zero, a similar agent is copied and a dissimilar one inverted",
)
CONSISTENCY = Rate((0.55, 0.9), (0.5, 1.0), meaning="How often the agent is taken to pick its better machine")
MODELS = [
    InverseRL("inverse-rl", {**WEIGHTS, "beta": BETA}),
    InverseRL("inverse-rl-decay", {**WEIGHTS, "decay": DECAY, "beta": BETA}),
    CompleteInverseRL(
        "inverse-rl-full", {"agent_beta": AGENT_BETA, "beta": replace(BETA, typical=(1.5, 9.0))}
    ),
    Imitation("imitation", {"alpha": ALPHA, "beta": SIGNED_BETA}),
    Imitation("imitation-cf", {"alpha": ALPHA, "alpha_unchosen": ALPHA_UNCHOSEN, "beta": SIGNED_BETA}),
    RankOrder("rank-order", {"consistency": CONSISTENCY, "beta": BETA}),
]
DEFAULT_MODEL = "inverse-rl"

PAPERS_BETA = replace(BETA, typical=(3.0, 12.0), limits=(2.0, HIGHEST_BETA))
THETA = Rate((0.05, 0.95), meaning="Inversion: 0 copies the agent, and 1 does the opposite")
# Under the same names: with the paper's floor under beta, and its inversion as a parameter of its own.
PUBLISHED = [
    type(model)(
        model.name,
        {
            **model.parameters,
            **({"theta": THETA} if isinstance(model, Imitation) else {}),
            "beta": PAPERS_BETA,
        },
    )
    for model in MODELS
]

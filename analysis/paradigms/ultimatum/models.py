"""Inequity aversion and norm learning in the ultimatum game.

Amounts are shares of the stake, so parameters mean the same in any currency. Trial-wise values are money.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ....protocols.errors import InputError
from ...models import Amount, Array, Layout, Model, Parameter, Positive, Rate, Real, Step, Values

LAYOUT = Layout(labels=(0, 1))
EQUAL_SPLIT = 0.5
BETA = Positive(typical=(4.0, 25.0), meaning="Inverse temperature: higher is more consistent")
_OFFERS: WeakKeyDictionary[Step, tuple[Array, Array]] = WeakKeyDictionary()  # a fit revisits each step often


def share_and_stake(trial: Step) -> tuple[Array, Array]:
    if trial not in _OFFERS:
        stake = _stake_of(trial)
        _OFFERS[trial] = trial["offer"] / stake, stake
    return _OFFERS[trial]


def _stake_of(trial: Step) -> Array:
    """The table's `stake`, or the protocol's where it has no such column."""
    stake = (
        trial["stake"] if "stake" in trial else np.full(trial.shape[1], trial.protocol.stake, trial.precision)
    )
    if (impossible := (trial["offer"] > stake) | (stake <= 0)).any():
        row = impossible.argmax()
        raise InputError(
            f"an offer of {trial['offer'][row]:g} cannot come from a stake of {stake[row]:g}: "
            "give the table a stake column, or set stake in a protocol file"
        )
    return stake


class History(NamedTuple):
    """What one partner has offered so far."""

    norm: Array
    last_offer: Array | float
    offers: int


class Responder(Model):
    """Accepts an offer with a probability that rises with its utility."""

    resets = ("partner",)
    learns_from_misses = True  # the offer was on screen, so it has its values and moves a norm

    def utility(self, history: History, p: Values, trial: Step) -> Array:
        raise NotImplementedError

    def next_norm(self, history: History, p: Values, trial: Step) -> Array:
        return history.norm

    def start(self, p: Values, trial: Step) -> History:
        return History(np.full(trial.shape, EQUAL_SPLIT, trial.precision), np.nan, 0)

    def choose(self, history: History, p: Values, trial: Step) -> tuple[float, Array]:
        utility = self.utility(history, p, trial)
        if trial.recording:
            _, stake = share_and_stake(trial)
            trial.record(utility=utility * stake, offer_difference=trial["offer"] - history.last_offer)
        return 0.0, p.beta * utility

    def update(self, history: History, p: Values, trial: Step) -> History:
        return History(self.next_norm(history, p, trial), trial["offer"], history.offers + 1)


class FehrSchmidt(Responder):
    """An offer is worth its amount, less `envy` times what the proposer would get beyond it."""

    family = "inequity"

    def utility(self, history: History, p: Values, trial: Step) -> Array:
        share, stake = share_and_stake(trial)
        inequity = np.maximum(1 - 2 * share, 0)
        if trial.recording:
            trial.record(inequity=inequity * stake)
        utility: Array = share - p.envy * inequity
        return utility


class NormLearner(Responder):
    """An offer is worth its amount, less `envy` times its shortfall from a norm that follows the offers.

    Each partner has a norm of its own, which starts at an equal split.
    """

    family = "norm"

    def rate(self, p: Values, seen: int) -> Array:
        raise NotImplementedError

    def utility(self, history: History, p: Values, trial: Step) -> Array:
        share, stake = share_and_stake(trial)
        error = share - history.norm
        if trial.recording:
            trial.record(norm=history.norm * stake, norm_prediction_error=error * stake)
        utility: Array = share + p.envy * np.minimum(error, 0)
        return utility

    def next_norm(self, history: History, p: Values, trial: Step) -> Array:
        share, _ = share_and_stake(trial)
        return history.norm + self.rate(p, history.offers) * (share - history.norm)


class NormRW(NormLearner):
    """The delta rule: recent offers weigh most."""

    def rate(self, p: Values, seen: int) -> Array:
        alpha: Array = p.alpha
        return alpha


class NormBayes(NormLearner):
    """The posterior mean of normal offers, under a prior that is worth `prior_weight` offers."""

    def rate(self, p: Values, seen: int) -> Array:
        weight: Array = p.prior_weight
        return 1 / (weight + seen + 1)


class Feelings(NamedTuple):
    """Each partner's norm, and the fading sums of payoffs and of norm prediction errors."""

    human: Array
    computer: Array
    payoffs: Array | float
    errors: Array | float


class Mood(Model):
    """Chooses as `NormRW` does. Mood is a baseline plus fading sums of recent payoffs and of how far recent
    offers exceeded the norm, in the form of Rutledge et al. (2014). It carries over from partner to partner.
    """

    resets = ()
    learns_from_misses = True
    responder = NormRW()

    def start(self, p: Values, trial: Step) -> Feelings:
        norm = self.responder.start(p, trial).norm
        return Feelings(norm, norm, 0.0, 0.0)

    def choose(self, now: Feelings, p: Values, trial: Step) -> tuple[float, Array]:
        return 0.0, p.beta * self.responder.utility(self._history(now, trial), p, trial)

    def update(self, now: Feelings, p: Values, trial: Step) -> Feelings:
        history, (share, _) = self._history(now, trial), share_and_stake(trial)
        norm, human = self.responder.next_norm(history, p, trial), trial.equals("partner", "human") > 0
        kept = p.persistence if "persistence" in self.parameters else 0.0
        return Feelings(
            np.where(human, norm, now.human),
            np.where(human, now.computer, norm),
            kept * now.payoffs + share * trial.chosen[1],
            kept * now.errors + share - history.norm,
        )

    def predict_mood(self, now: Feelings, p: Values, trial: Step) -> Amount:
        mood = p.baseline
        if "payoff_weight" in self.parameters:
            mood = mood + p.payoff_weight * now.payoffs
        if "norm_weight" in self.parameters:
            mood = mood + p.norm_weight * now.errors
        return Amount(mood, p.mood_noise)

    def _history(self, now: Feelings, trial: Step) -> History:
        return History(np.where(trial.equals("partner", "human") > 0, now.human, now.computer), np.nan, 0)


def with_and_without_split(kind: type[Model], name: str, envy: Parameter, **others: Parameter) -> list[Model]:
    split = envy.by("partner", human="envy_human", computer="envy_computer")
    return [
        kind(name, {"envy": envy, **others, "beta": BETA}),
        kind(f"{name}-partner", {"envy": split, **others, "beta": BETA}),
    ]


NORM_ENVY = Positive(typical=(0.6, 6.0), meaning="Dislike of an offer below the norm")
ENVY = Positive(typical=(0.12, 1.5), meaning="Dislike of getting less than the proposer")
ALPHA = Rate(typical=(0.02, 0.5), meaning="Learning rate: how far each offer moves the norm")
PRIOR_WEIGHT = Positive(typical=(1.0, 40.0), meaning="How many offers the norm of an equal split is worth")
CONSTANT_MOOD = {
    "envy": NORM_ENVY,
    "alpha": ALPHA,
    "beta": BETA,
    "baseline": Real(typical=(25, 75), meaning="Mood, from 0 to 100, before any payoff or surprise"),
    # At least half of the slider's step. Someone who never moves it would otherwise be fitted with no noise.
    "mood_noise": Positive(offset=2.5, typical=(4, 20), meaning="The SD of a rating around the model's mood"),
}
FADING = {
    "persistence": Rate(typical=(0.15, 0.8), meaning="The share of a trial's effect on mood left by the next")
}
PAYOFF = {"payoff_weight": Real(typical=(-10, 90), meaning="Mood gained from a payoff of the whole stake")}
NORM = {
    "norm_weight": Real(typical=(-10, 90), meaning="Mood gained from an offer a whole stake above the norm")
}
MODELS = [
    *with_and_without_split(FehrSchmidt, "fehr-schmidt", ENVY),
    *with_and_without_split(NormRW, "norm-rw", NORM_ENVY, alpha=ALPHA),
    *with_and_without_split(NormBayes, "norm-bayes", NORM_ENVY, prior_weight=PRIOR_WEIGHT),
    Mood("mood", CONSTANT_MOOD | FADING | PAYOFF | NORM),
    Mood("mood-payoff", CONSTANT_MOOD | FADING | PAYOFF),
    Mood("mood-norm", CONSTANT_MOOD | FADING | NORM),
    Mood("mood-constant", CONSTANT_MOOD),
]
DEFAULT_MODEL = "norm-rw-partner"

"""The models of Rhoads et al. (2025): an option has one value (1Q), or one for each person (2Q)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...models import Array, Layout, Model, Parameter, Positive, Rate, Split, Step, Values

ALPHA = Rate(typical=(0.03, 0.97), meaning="Learning rate: the share of a prediction error that is learned")
ALPHA_POS = replace(ALPHA, meaning="Learning rate for outcomes as good as expected or better")
ALPHA_NEG = replace(ALPHA, meaning="Learning rate for outcomes worse than expected")
BETA = Positive(typical=(0.26, 20.0), meaning="Inverse temperature: higher is more consistent")
SENSITIVITY = replace(BETA, meaning="Weight of an outcome in the choice")
RELATIVE_SENSITIVITY = Positive(
    typical=(0.25, 4.0), meaning="Weight of the other's outcome against one's own"
)
RATES = ["alpha_self_pos", "alpha_self_neg", "alpha_other_pos", "alpha_other_neg"]
CONTRASTS = {
    "self - other": dict(zip(RATES, (0.5, 0.5, -0.5, -0.5), strict=True)),
    "pos - neg": dict(zip(RATES, (0.5, -0.5, 0.5, -0.5), strict=True)),
    "interaction": dict(zip(RATES, (1.0, -1.0, -1.0, 1.0), strict=True)),
}
LAYOUT = Layout(contrasts=CONTRASTS)


class State(NamedTuple):
    """Values are kept times their beta, so that a 1Q model's are its log odds as they stand.

    Only the chosen option changes, so its entries are reached by flat index.
    """

    scaled: Array  # (people with values of their own, options, points, sequences)
    recorded: Array  # the same without beta; kept up only while recording


class SelfOtherDeltaRule(Model):
    """Its family and the parameters that it is given decide which of the eighteen models it is."""

    def start(self, p: Values, trial: Step) -> State:
        shape = (2 if self.family == "2Q" else 1, trial.options, *trial.shape)
        return State(np.zeros(shape, trial.precision), np.zeros(shape if trial.recording else 0))

    def choose(self, state: State, p: Values, trial: Step) -> Array:
        odds: Array = state.scaled[0] + state.scaled[1] if self.family == "2Q" else state.scaled[0]
        return odds

    def update(self, state: State, p: Values, trial: Step) -> State:
        cells, beta = trial.chosen_cells, getattr(p, "beta", 1)
        if self.family == "2Q":
            cells = cells + (state.scaled[0].size * trial.equals("target", "other")).astype(np.intp)
        value = state.scaled.take(cells)
        error = self._felt_outcome(p, trial) * beta - value
        if "alpha" in self.parameters:
            value += error * p.alpha
        else:  # twice as quick as np.where
            worse = error * (error < 0)
            value += worse * p.alpha_neg + (error - worse) * p.alpha_pos
        state.scaled.reshape(-1)[cells] = value
        if trial.recording:
            _record(trial, trial.of_chosen(state.recorded), error / beta, value / beta)
            state.recorded.put(cells, value / beta)
        return state

    def _felt_outcome(self, p: Values, trial: Step) -> Array:
        if "sensitivity_other" in self.parameters:
            return trial["outcome"] * np.where(trial.equals("target", "other") > 0, p.sensitivity_other, 1)
        return trial["outcome"] * p.sensitivity if "sensitivity" in self.parameters else trial["outcome"]


def _record(trial: Step, values: Array, error: Array, updated: Array) -> None:
    """The paper's fMRI modulators. Each of the four kinds of update is empty on the other kinds' trials."""
    trial.record(value=values.sum(axis=0), prediction_error=error, value_update=updated)
    if len(values) == 2:
        trial.record(value_self=values[0], value_other=values[1])
    for target in ("self", "other"):
        for valence, applies in (("pos", error >= 0), ("neg", error < 0)):
            own = np.where(applies & (trial.equals("target", target) > 0), updated, np.nan)
            trial.record(**{f"value_update_{target}_{valence}": own})


def _by_target(parameter: Parameter, name: str) -> Split:
    return parameter.by("target", self=name.format("self"), other=name.format("other"))


Declared = dict[str, Parameter | Split]
ONE_ALPHA: Declared = {"alpha": ALPHA}
VALENCE_ALPHAS: Declared = {"alpha_pos": ALPHA_POS, "alpha_neg": ALPHA_NEG}
TARGET_ALPHAS: Declared = {"alpha": _by_target(ALPHA, "alpha_{}")}
FOUR_ALPHAS: Declared = {
    "alpha_pos": _by_target(ALPHA_POS, "alpha_{}_pos"),
    "alpha_neg": _by_target(ALPHA_NEG, "alpha_{}_neg"),
}
ONE_BETA: Declared = {"beta": BETA}
TWO_BETAS: Declared = {"beta": _by_target(BETA, "beta_{}")}
# Scaling both outcomes is the same as changing beta, so two sensitivities take its place.
ONE_SENSITIVITY: Declared = {"beta": BETA, "sensitivity_other": RELATIVE_SENSITIVITY}
TWO_SENSITIVITIES: Declared = {"sensitivity": _by_target(SENSITIVITY, "sensitivity_{}")}

INTEGRATED = {
    "1q-1a1b": ONE_ALPHA,
    "1q-2a1b-valence": VALENCE_ALPHAS,
    "1q-2a1b-target": TARGET_ALPHAS,
    "1q-4a1b": FOUR_ALPHAS,
}
SEPARATE = {
    "2q-1a1b": ONE_ALPHA | ONE_BETA,
    "2q-2a1b": TARGET_ALPHAS | ONE_BETA,
    "2q-1a2b": ONE_ALPHA | TWO_BETAS,
    "2q-2a2b": TARGET_ALPHAS | TWO_BETAS,
    "2q-4a1b": FOUR_ALPHAS | ONE_BETA,
    "2q-4a2b": FOUR_ALPHAS | TWO_BETAS,
}
MAIN_MODELS = [
    *(SelfOtherDeltaRule(name, alphas | ONE_BETA, "1Q") for name, alphas in INTEGRATED.items()),
    *(SelfOtherDeltaRule(name, parameters, "2Q") for name, parameters in SEPARATE.items()),
]
SENSITIVITY_MODELS = [
    SelfOtherDeltaRule(f"{name}-{suffix}", alphas | scales, "1Q")
    for suffix, scales in (("1s", ONE_SENSITIVITY), ("2s", TWO_SENSITIVITIES))
    for name, alphas in INTEGRATED.items()
]
MODELS = [*MAIN_MODELS, *SENSITIVITY_MODELS]
DEFAULT_MODEL = "1q-4a1b"

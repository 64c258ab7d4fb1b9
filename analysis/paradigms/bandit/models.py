"""The delta rule and its usual extensions. Values are shares of the outcomes' range, and start midway."""

import numpy as np

from ...models import Array, Model, Positive, Rate, Real, Step, Values

START = 0.5
ALPHA = Rate(typical=(0.08, 0.7), meaning="Learning rate: the share of a prediction error that is learned")
GAIN = Rate(typical=(0.08, 0.7), meaning="Learning rate for outcomes that are better than expected")
LOSS = Rate(typical=(0.08, 0.7), meaning="Learning rate for outcomes that are worse than expected")
BETA = Positive(typical=(2.0, 12.0), meaning="Inverse temperature: higher is more consistent")
DECAY = Rate(typical=(0.05, 0.5), meaning="How far each option that was not chosen drifts back to its start")
STICKINESS = Real(typical=(-0.5, 1.5), meaning="Log odds added to the option that was chosen last")


class BanditLearner(Model):
    """Each extension is switched on by its parameter. The state is the values and the last choice."""

    def start(self, p: Values, trial: Step) -> tuple[Array, Array | float]:
        return trial.per_option(START), 0.0

    def choose(self, state: tuple[Array, Array | float], p: Values, trial: Step) -> Array:
        values, last = state
        return p.beta * values + p.stickiness * last if "stickiness" in self.parameters else p.beta * values

    def update(self, state: tuple[Array, Array | float], p: Values, trial: Step) -> tuple[Array, Array]:
        values, _ = state
        expected = trial.of_chosen(values)
        error = trial.share("outcome") - expected
        trial.record(value=expected, prediction_error=error)
        alpha = p.alpha if "alpha" in self.parameters else np.where(error < 0, p.alpha_loss, p.alpha_gain)
        if "decay" in self.parameters:
            values += (1 - trial.chosen) * p.decay * (START - values)
        values += trial.chosen * (alpha * error)
        return values, trial.chosen


MODELS = [
    BanditLearner("delta", {"alpha": ALPHA, "beta": BETA}),
    BanditLearner("two-rates", {"alpha_gain": GAIN, "alpha_loss": LOSS, "beta": BETA}),
    BanditLearner("forgetting", {"alpha": ALPHA, "decay": DECAY, "beta": BETA}),
    BanditLearner("perseveration", {"alpha": ALPHA, "stickiness": STICKINESS, "beta": BETA}),
]

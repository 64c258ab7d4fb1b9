"""The delta-rule models of Cutler et al. (2021), named for their learning rates and temperatures."""

from ...models import Array, Model, Positive, Rate, Step, Values

ALPHA = Rate(typical=(0.03, 0.6), meaning="Learning rate: the share of a prediction error that is learned")
TEMPERATURE = Positive(typical=(0.03, 0.35), offset=0.01, meaning="Choice noise: higher is more random")


class DeltaRule(Model):
    resets = ("block", "recipient")

    def start(self, p: Values, trial: Step) -> Array:
        return trial.per_option(0.5)

    def choose(self, values: Array, p: Values, trial: Step) -> Array:
        odds: Array = values / p.temperature
        return odds

    def update(self, values: Array, p: Values, trial: Step) -> Array:
        expected = trial.of_chosen(values)
        error = trial["outcome"] - expected
        trial.record(value=expected, prediction_error=error)
        values += trial.chosen * (p.alpha * error)
        return values


TWO_ALPHAS = ALPHA.by("recipient", self="alpha_self", other="alpha_notself", noone="alpha_notself")
THREE_ALPHAS = ALPHA.by("recipient", self="alpha_self", other="alpha_other", noone="alpha_noone")
THREE_TEMPERATURES = TEMPERATURE.by(
    "recipient", self="temperature_self", other="temperature_other", noone="temperature_noone"
)
MODELS = [
    DeltaRule("1a1b", {"alpha": ALPHA, "temperature": TEMPERATURE}),
    DeltaRule("2a1b", {"alpha": TWO_ALPHAS, "temperature": TEMPERATURE}),
    DeltaRule("3a1b", {"alpha": THREE_ALPHAS, "temperature": TEMPERATURE}),
    DeltaRule("3a3b", {"alpha": THREE_ALPHAS, "temperature": THREE_TEMPERATURES}),
]
DEFAULT_MODEL = "3a1b"

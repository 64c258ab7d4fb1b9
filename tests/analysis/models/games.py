"""Small paradigms with every kind of decision. They have no screens, because only models play them."""

import numpy as np

from sociolab.analysis.models import Amount, Layout, Model, Positive, Rate, Rating, Real
from sociolab.protocols.protocol import Protocol
from sociolab.protocols.timing import Timing, Timings, Window
from sociolab.protocols.trials import Branch, Column, Decision, Trial

LAYOUT = Layout(labels=("a", "b"))


class Phases(Timing):
    choice: Window
    second: Window
    bet: Window
    confidence: Window


class TwoSteps(Protocol):
    """Two choices, a continuous bet on the outcome, and on every second trial a rating after it."""

    columns = (
        Column("choice", "", present="answered"),
        Column("state", "", "number", present="answered"),
        Column("second", "", levels={"x": "", "y": ""}, present="sometimes"),
        Column("second_time", "", "number", required=False, present="sometimes"),
        Column("outcome", "", "number", present="sometimes"),
        Column("bet", "", "number", limits=(0, 1), required=False, present="sometimes"),
        Column("confidence", "", "number", limits=(1, 4), step=1, required=False, present="sometimes"),
    )
    later_decisions = (
        Decision("second", "second", "second_time"),
        Decision("bet", "bet"),
        Decision("confidence", "confidence", after_outcome=True),
    )
    trials: int
    timing: Timings[Phases]

    def schedule(self, participant):
        random, trials = participant.random("schedule"), []
        for number in range(self.trials):
            chances = 0.5 + 0.4 * np.sin(number / 8 + np.array([[0, 3], [1.5, 4.5]]))
            pays, rare = (random.random((2, 2)) < chances).astype(int).tolist(), random.random() < 0.3
            states = {"a": int(rare), "b": int(not rare)}
            then = {
                label: Branch("second", {"y": {"outcome": pays[state][1]}, "x": {"outcome": pays[state][0]}})
                for label, state in states.items()
            }
            options = {label: {"state": state} for label, state in states.items()}
            phases = ("choice", "second", "bet", *["confidence"] * (number % 2))
            trials.append(Trial(1, number + 1, {}, options, phases, then))
        return trials


class Planner(Model):
    parameters = {"alpha": Rate(typical=(0.15, 0.8)), "beta": Positive(typical=(2, 8))}

    def start(self, p, trial):
        return np.full((2, 2, *trial.shape), 0.5, trial.precision)

    def choose(self, values, p, trial):
        best = values.max(axis=1)
        return p.beta * (0.7 * best + 0.3 * best[::-1])

    def predict_second(self, values, p, trial):
        return p.beta * np.where(trial["state"] == 1, values[1], values[0])

    def update(self, values, p, trial):
        cells = (
            np.array([1 - trial["state"], trial["state"]])[:, None, None] * trial.decision("second").chosen
        )
        return values + cells * p.alpha * (trial.get("outcome", 0) - values)


class Gambler(Planner):
    parameters = Planner.parameters | {"noise": Positive(typical=(0.1, 0.5)), "bias": Real()}

    def predict_bet(self, values, p, trial):
        here = np.where(trial["state"] == 1, values[1], values[0])
        return Amount(trial.decision("second").of_chosen(here), p.noise)

    def predict_confidence(self, values, p, trial):
        return Rating(p.bias + 4 * values.max(axis=(0, 1)), (1.5, 2.5, 4))

"""The two-step task (Daw et al. 2011): rules, screens and model. Play it with `sociolab run twostep.toml`."""

import numpy as np

from sociolab.analysis.models import Array, Layout, Model, Positive, Rate, Step, Values
from sociolab.protocols.participant import Participant
from sociolab.protocols.protocol import Count, Protocol
from sociolab.protocols.timing import Duration, Timing, Timings, Window
from sociolab.protocols.trials import Branch, Column, Decision, Trial
from sociolab.stimuli.images import symbols
from sociolab.stimuli.layouts import FIXATION, message, options
from sociolab.stimuli.screen import Screen
from sociolab.tasks.runtime import Phase, Phases, Result, Slots, Task, pick

COMMON = 0.7  # how often a leads to state 0, and b to state 1
LAYOUT = Layout(labels=("a", "b"))


class TwoStepTiming(Timing):
    choice: Window
    second: Window
    feedback: Duration
    interval: Duration


class TwoStep(Protocol):
    columns = (
        Column("transition", "Common or rare"),
        Column("choice", "The first choice", present="answered"),
        Column("state", "Where it led", "number", present="answered"),
        Column(
            "second", "The choice there", levels={"x": "One symbol", "y": "The other"}, present="sometimes"
        ),
        Column("second_time", "Its seconds", "number", required=False, present="sometimes"),
        Column("outcome", "The points won", "number", present="sometimes"),
    )
    later_decisions = (Decision("second", "second", time="second_time"),)
    trials: Count
    timing: Timings[TwoStepTiming]

    def schedule(self, participant: Participant) -> list[Trial]:
        random, trials = participant.random("schedule"), []
        # Each of the four chances drifts, and is reflected at 0.25 and 0.75.
        walks = random.random((2, 2)) + random.normal(0, 0.025, (self.trials, 2, 2)).cumsum(axis=0)
        for number, chances in enumerate(0.25 + np.abs(walks % 1 - 0.5), 1):
            pays, rare = (random.random((2, 2)) < chances).astype(int).tolist(), random.random() > COMMON
            first, second = (random.permutation(2).tolist() for _ in range(2))  # the sides
            states = {"ab"[n]: n ^ rare for n in first}
            then = {
                a: Branch("second", {"xy"[n]: {"outcome": pays[s][n]} for n in second})
                for a, s in states.items()
            }
            offer, kind = {a: {"state": s} for a, s in states.items()}, "rare" if rare else "common"
            phases = ("choice", "second", "feedback", "interval")
            trials.append(Trial(1, number, {"transition": kind}, offer, phases, then))
        return trials


class TwoStepTask(Task[TwoStep]):
    def set_up(self) -> None:
        self.symbols = self.pictures(symbols, 6)

    def pair(self, number: int, labels: tuple[str, ...]) -> Screen:
        return options(self.symbols, [2 * number + (label in "by") for label in labels])

    def play(self, trial: Trial, slots: Slots) -> Phases:
        first, second = (
            (yield from pick("choice", self.pair(0, trial.labels), trial.labels, slots["choice"])),
            None,
        )
        if first:
            labels, state = trial.then[first].labels, trial.options[first]["state"]
            second = yield from pick("second", self.pair(2 if state else 1, labels), labels, slots["second"])
        yield Result(row := trial.row(first, second))
        text = f"+{row['outcome']}" if second else self.say(self.protocol.text.too_slow)
        yield Phase("feedback" if second else "missed", message(text), slots["feedback"])
        yield Phase("interval", FIXATION, slots["interval"])


class Hybrid(Model):
    """Weighs planning, by `w`, against habit. Rows 0 and 1 of the values are the states, 2 the start."""

    parameters = {
        "alpha": Rate(typical=(0.2, 0.8)),
        "beta": Positive(typical=(3, 12)),
        "w": Rate(typical=(0.1, 0.9)),
    }

    def start(self, p: Values, trial: Step) -> Array:
        return np.array([trial.per_option(0.5)] * 3)

    def choose(self, values: Array, p: Values, trial: Step) -> Array:
        best = values[:2].max(axis=1)
        planned = COMMON * best + (1 - COMMON) * best[::-1]
        return np.asarray(p.beta * (p.w * planned + (1 - p.w) * values[2]))

    def predict_second(self, values: Array, p: Values, trial: Step) -> Array:
        here: Array = np.where(trial["state"] == 1, values[1], values[0])
        return p.beta * here

    def update(self, values: Array, p: Values, trial: Step) -> Array:
        second, state = trial.decision("second"), trial["state"]
        taken: Array = np.array(
            [(1 - state) * second.chosen, state * second.chosen, second.answered * trial.chosen]
        )
        errors: Array = trial.get("outcome", 0) - values
        return values + taken * p.alpha * errors

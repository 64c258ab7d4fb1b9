"""A repeated trust game: its rules, screens and model. Play it with `sociolab run trust.toml`."""

from sociolab.analysis.models import Amount, Array, Model, Positive, Rate, Real, Step, Values
from sociolab.protocols.participant import Participant
from sociolab.protocols.protocol import Count, Protocol
from sociolab.protocols.timing import Duration, Timing, Timings, Window
from sociolab.protocols.trials import Column, Trial
from sociolab.stimuli.images import faces
from sociolab.stimuli.layouts import FIXATION, message
from sociolab.stimuli.screen import Picture, Screen, Text
from sociolab.tasks.runtime import Phase, Phases, Result, Slots, Task, slide

STAKE, MULTIPLIER = 10, 3
AMOUNTS = range(STAKE + 1)


class TrustTiming(Timing):
    choice: Window
    feedback: Duration
    interval: Duration


class Trust(Protocol):
    columns = (
        Column(
            "invested", "Points sent", "number", limits=(0, STAKE), step=1, answer=True, present="answered"
        ),
        Column("returned", "Points that came back", "number", present="answered"),
        Column("payoff", "Points kept and returned", "number", present="answered"),
    )
    partners: Count
    rounds: Count
    timing: Timings[TrustTiming]

    def schedule(self, participant: Participant) -> list[Trial]:
        """A block is one partner, who turns from generous to mean halfway, or the other way round."""
        random, trials = participant.random("schedule"), []
        for block in range(1, self.partners + 1):
            for number in range(self.rounds):
                generous = (participant.number + block + 2 * number // self.rounds) % 2
                share = random.uniform(0.4, 0.7) if generous else random.uniform(0.05, 0.35)
                back = {sent: round(share * MULTIPLIER * sent) for sent in AMOUNTS}
                offer = {
                    str(n): {"invested": n, "returned": back[n], "payoff": STAKE - n + back[n]} for n in back
                }
                trials.append(Trial(block, number + 1, {}, offer, ("choice", "feedback", "interval")))
        return trials


class TrustTask(Task[Trust]):
    def set_up(self) -> None:
        self.faces = self.pictures(
            lambda *draw: [face.image for face in faces(*draw)], self.protocol.partners
        )

    def play(self, trial: Trial, slots: Slots) -> Phases:
        partner = Picture(self.faces, trial.block - 1, (0, 0.28))

        def offer(sent: int) -> Screen:
            return partner, Text(f"Send {sent}, keep {STAKE - sent}", (0, 0.03))

        button = "" if self.plan.mode == "fmri" else "Send"  # there is no mouse in the bore
        sent = yield from slide("choice", offer, AMOUNTS, slots["choice"], button=button)
        yield Result(row := trial.row(None if sent is None else str(sent)))
        if sent is None:
            yield Phase("missed", message(self.say(self.protocol.text.too_slow)), slots["feedback"])
        else:
            news = Text(f"You get back {row['returned']} of {MULTIPLIER * sent}", (0, 0.03))
            yield Phase("feedback", (partner, news), slots["feedback"])
        yield Phase("interval", FIXATION, slots["interval"])


class Belief(Model):
    """Learns what a point sent brings back, and sends more the more it expects to gain."""

    parameters = {
        "alpha": Rate(typical=(0.1, 0.7)),
        "trust": Real(typical=(3, 7)),  # what is sent when no gain or loss is expected
        "sensitivity": Positive(typical=(2, 7)),
        "noise": Positive(typical=(0.7, 2)),
    }

    def start(self, p: Values, trial: Step) -> float:
        return 1.0

    def choose(self, expected: Array, p: Values, trial: Step) -> Amount:
        return Amount(p.trust + p.sensitivity * (expected - 1), p.noise)

    def update(self, expected: Array, p: Values, trial: Step) -> Array:
        sent = trial["invested"]  # sending nothing teaches nothing
        error: Array = (sent > 0) * (trial["returned"] / sent.clip(1) - expected)
        trial.record(prediction_error=error)
        return expected + p.alpha * error

"""Prosocial learning (Cutler et al. 2021). Run it as `python tasks/prosocial.py --subject 01`."""

from sociolab.protocols.paradigms.prosocial import Prosocial
from sociolab.protocols.trials import Cell, Trial
from sociolab.stimuli.images import symbols
from sociolab.stimuli.paradigms.prosocial import ProsocialScreens
from sociolab.tasks.runtime import Phase, Phases, Result, Slots, Task


class ProsocialTask(Task[Prosocial]):
    def set_up(self) -> None:
        blocks = 3 * self.protocol.blocks_per_recipient
        self.symbols = self.pictures(symbols, 2 * (blocks + 1))  # the first pair is for practice

    def instructions(self) -> Phases:
        text, points = self.protocol.text, self.protocol.points
        practice_pair = self.pictures(symbols, 2)  # the others are painted while the first page is read
        own, other = (
            ProsocialScreens(who, self.say(getattr(text.recipients, who)), practice_pair)
            for who in ("self", "other")
        )
        examples = [
            own.choice([0, 1]),
            own.outcome(self.say(text.outcome, points=points)),
            other.choice([0, 1]),
        ]
        yield from self.pages(text.instructions, examples, other=text.recipients.other, points=points)

    def play(self, trial: Trial, slots: Slots) -> Phases:
        text, recipient = self.protocol.text, str(trial.conditions["recipient"])
        name = getattr(text.recipients, recipient) if trial.block else text.practice_label
        screens = ProsocialScreens(recipient, self.say(name), self.symbols)
        pair = [2 * trial.block + (label == "low") for label in trial.labels]

        if "cue" in slots:
            yield Phase("cue", screens.cue(self.say(text.play_for) if trial.block else ""), slots["cue"])
        response = yield Phase("choice", screens.choice(pair), slots["choice"], accepts=("left", "right"))
        if response is None:
            yield Result(trial.row(None))
            yield Phase("missed", screens.notice(self.say(text.too_slow)), self.seconds("missed"))
        else:
            row = trial.row(trial.labels[response.position])
            yield Phase("highlight", screens.choice(pair, response.position), slots["highlight"])
            yield Phase("delay", screens.fixation(), slots["delay"])
            yield Result(row)
            points = self.protocol.points if row["outcome"] else 0
            yield Phase("feedback", screens.outcome(self.say(text.outcome, points=points)), slots["feedback"])
        yield Phase("interval", screens.fixation(), slots["interval"])

    def between_blocks(self, upcoming: Trial) -> Phases:
        if upcoming.block % 3 == 1:  # after every third block
            yield from super().between_blocks(upcoming)

    def ending(self) -> Phases:
        text = self.protocol.text
        yield from self.farewell(text.earnings, other=text.recipients.other, **self.earnings())

    def earnings(self) -> dict[str, Cell]:
        protocol, earned = self.protocol, dict[str, Cell]()
        for person in ("self", "other"):
            wins = sum(row["recipient"] == person and row.get("outcome") == 1 for row in self.rows)
            share = wins / (protocol.blocks_per_recipient * protocol.trials_per_block)
            earned[f"{person}_points"] = wins * protocol.points
            earned[f"{person}_money"] = f"{share * protocol.maximum_payment:.2f}"
        return earned


if __name__ == "__main__":
    from sociolab.cli import run_script

    run_script("prosocial")

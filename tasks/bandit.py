"""A plain bandit. Run it as `python tasks/bandit.py --subject 01`."""

from sociolab.protocols.paradigms.bandit import ARMS, PLACES, Bandit
from sociolab.protocols.trials import Cell, Row, Trial
from sociolab.stimuli.images import symbols
from sociolab.stimuli.layouts import FIXATION, message, options
from sociolab.tasks.runtime import Phase, Phases, Result, Slots, Task


class BanditTask(Task[Bandit]):
    def set_up(self) -> None:
        protocol = self.protocol
        self.buttons = ("left", "right") if protocol.shown == 2 else PLACES[: protocol.shown]
        self.roles = tuple(dict.fromkeys((*self.roles, *self.buttons)))
        self.symbols = self.pictures(symbols, len(protocol.means) * (protocol.blocks + 1))  # and for practice

    def play(self, trial: Trial, slots: Slots) -> Phases:
        text = self.protocol.text
        shown = [len(self.protocol.means) * trial.block + ARMS.index(label) for label in trial.labels]
        response = yield Phase("choice", options(self.symbols, shown), slots["choice"], self.buttons)
        if response is None:
            yield Result(trial.row(None))
            yield Phase("missed", message(self.say(text.too_slow)), self.seconds("missed"))
        else:
            row = trial.row(trial.labels[response.position])
            yield Phase("highlight", options(self.symbols, shown, response.position), slots["highlight"])
            yield Phase("delay", FIXATION, slots["delay"])
            yield Result(row)
            yield Phase(
                "feedback", message(self.say(text.outcome, points=self.points(row))), slots["feedback"]
            )
        yield Phase("interval", FIXATION, slots["interval"])

    def points(self, row: Row) -> int:
        return round(self.protocol.points * float(row.get("outcome") or 0))

    def ending(self) -> Phases:
        yield from self.farewell(self.protocol.text.earnings, **self.earnings())

    def earnings(self) -> dict[str, Cell]:
        protocol, points = self.protocol, sum(map(self.points, self.rows))
        share = points / (protocol.points * protocol.blocks * protocol.trials_per_block)
        return {"points": points, "money": f"{share * protocol.maximum_payment:.2f}"}


if __name__ == "__main__":
    from sociolab.cli import run_script

    run_script("bandit")

"""Learning for self and other (Rhoads et al. 2025). Run it as `python tasks/self_other.py --subject 01`.

It plays the four-option task; add `--protocol self-other-2` for the two-option one.
"""

from collections.abc import Sequence

from sociolab.protocols.paradigms.self_other import FAVOURED, SelfOther
from sociolab.protocols.timing import SHORTEST
from sociolab.protocols.trials import Cell, Trial
from sociolab.stimuli.images import fractals
from sociolab.stimuli.layouts import FIXATION, message
from sociolab.stimuli.paradigms import self_other as screens
from sociolab.stimuli.screen import Screen
from sociolab.tasks.runtime import Phase, Phases, Remember, Result, Slots, Task

SIDES = ("left", "right")
BUTTONS = {2: SIDES, 4: ("option1", "option2", "option3", "option4")}


class SelfOtherTask(Task[SelfOther]):
    def set_up(self) -> None:
        protocol = self.protocol
        self.buttons = BUTTONS[protocol.options]
        self.roles = tuple(dict.fromkeys((*self.roles, *self.buttons)))
        self.fractals = self.pictures(fractals, protocol.options * (protocol.blocks + 1))  # and for practice

    def instructions(self) -> Phases:
        text, options = self.protocol.text, self.protocol.options
        practice_set = self.pictures(fractals, options)  # the others are painted while the first page is read
        examples = [
            screens.choice(practice_set, range(options), chosen=1),
            self.outcome("self", 1),
            self.outcome("other", -1),
        ]
        controls = text.four_options if options == 4 else text.two_options
        points = self.protocol.points
        miss = self.say(text.miss_loses if self.protocol.miss_loses else text.miss_is_free, points=points)
        yield from self.pages([controls, *text.instructions], examples, points=points, miss=miss)
        yield from self.comprehension()

    def comprehension(self) -> Phases:
        text, points = self.protocol.text, self.protocol.points
        answers, passed = [self.say(text.true), self.say(text.false)], []
        for question in text.questions:
            statement, right = self.say(question.statement, points=points), 0 if question.answer else 1
            screen = screens.question(self.say(text.true_or_false), statement, answers, self.names_of(SIDES))
            response = yield Phase("question", screen, accepts=SIDES, autopilot=[SIDES[right]])
            passed.append(response is not None and response.position == right)
            yield Remember({"comprehension": passed.copy()})
            title = self.say(text.correct if passed[-1] else text.incorrect, answer=answers[right])
            explanation = self.say(question.explanation, points=points)
            screen = screens.verdict(passed[-1], title, statement, explanation, self.say(text.proceed))
            yield Phase("answer", screen, accepts=("confirm",))

    def before_run(self, trials: Sequence[Trial]) -> Phases:
        if self.rows:  # only the first run has a reminder: the instructions may have been given elsewhere
            return
        text = self.protocol.text
        screen = screens.reminder(
            self.say(text.reminder), self.names_of(self.buttons), self.say(text.proceed)
        )
        yield Phase("reminder", screen, accepts=("confirm",))

    def play(self, trial: Trial, slots: Slots) -> Phases:
        shown = self.fractals_of(trial)
        offer, window = screens.choice(self.fractals, shown), slots["choice"]
        response = yield Phase("choice", offer, window, self.buttons)
        if response is None:
            yield Result(trial.row(None))
            yield Phase("missed", message(self.say(self.protocol.text.too_slow)), self.seconds("missed"))
        else:
            row = trial.row(trial.labels[response.position])
            if (
                self.protocol.box_at_deadline
                and (left := (window.duration or 0) - response.time) > 2 * SHORTEST
            ):
                yield Phase("wait", offer, window._replace(duration=left))
            yield Phase(
                "highlight", screens.choice(self.fractals, shown, response.position), slots["highlight"]
            )
            yield Phase("delay", FIXATION, slots["delay"])
            yield Result(row)
            yield Phase("feedback", self.outcome(str(row["target"]), row["outcome"]), slots["feedback"])
        yield Phase("interval", FIXATION, slots["interval"])

    def ending(self) -> Phases:
        yield from self.farewell(self.protocol.text.earnings, **self.earnings())

    def earnings(self) -> dict[str, Cell]:
        """Hidden outcomes count too. Money runs from nothing, had every trial lost, to the maximum."""
        protocol, earned = self.protocol, dict[str, Cell]()
        for person in ("self", "other"):
            net = sum(
                int(row.get("outcome" if row["target"] == person else "hidden_outcome") or 0)
                for row in self.rows
            )
            net -= protocol.miss_loses * sum(not row.get("choice") for row in self.rows)
            share = (1 + net / (protocol.blocks * protocol.trials_per_block)) / 2
            earned[f"{person}_points"] = net * protocol.points
            earned[f"{person}_money"] = f"{share * protocol.maximum_payment:.2f}"
        return earned

    def fractals_of(self, trial: Trial) -> list[int]:
        """Each block has its own fractals, dealt to its options at random."""
        labels = [label for label in FAVOURED if label in trial.options]
        dealt = self.participant.random("fractals", trial.block).permutation(len(labels)).tolist()
        return [len(labels) * trial.block + dealt[labels.index(label)] for label in trial.labels]

    def outcome(self, target: str, outcome: Cell) -> Screen:
        text = self.protocol.text
        points = text.gain if outcome == 1 else text.loss if outcome == -1 else text.no_change
        name = self.say(getattr(text.names, target))
        return screens.outcome(target, name, self.say(points, points=self.protocol.points))

    def names_of(self, roles: Sequence[str]) -> list[str]:
        return [self.say(f"{{{role}}}") for role in roles]


if __name__ == "__main__":
    from sociolab.cli import run_script

    run_script("self-other-4")

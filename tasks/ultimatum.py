"""The ultimatum game (Batten et al. 2024). Run it as `python tasks/ultimatum.py --subject 01 --session 1`."""

from sociolab.protocols.paradigms.ultimatum import MOODS, Ultimatum, face_of, face_set, offer_of
from sociolab.protocols.participant import Participant
from sociolab.protocols.trials import Cell, Trial
from sociolab.stimuli.layouts import BLANK, FIXATION, scale
from sociolab.stimuli.paradigms import ultimatum as screens
from sociolab.stimuli.screen import PictureSet, Screen
from sociolab.tasks.runtime import Phase, Phases, Result, Slots, Task, slide

BUTTONS = ("left", "right")


class UltimatumTask(Task[Ultimatum]):
    def set_up(self) -> None:
        protocol, text = self.protocol, self.protocol.text
        # The cast follows from the ID alone, so that no --seed can bring a face back in the other session.
        seed = Participant.named(self.participant.subject).seed
        wanted = face_set(self.participant), protocol.faces_per_set, seed
        people, portraits = (
            screens.own_faces(protocol.images, *wanted)
            if protocol.images
            else screens.generated_faces(*wanted)
        )
        names = [text.names.get(name, name) for name in people]
        machine = PictureSet(lambda: [screens.computer_picture(protocol.images)])
        self.picture_sets += [portraits, machine, screens.EMOTICONS]
        self.people = [screens.Proposer(name, portraits, number) for number, name in enumerate(names)]
        self.computer = screens.Proposer(self.say(text.computer), machine, 0)
        self.sides = protocol.sides(self.participant)
        self.words = [self.say(getattr(text, side)) for side in self.sides]
        self.mood_question = screens.mood_question(self.say(text.mood), self.say(text.mood_hint))

    def instructions(self) -> Phases:
        text, stake, offer = self.protocol.text, self.protocol.stake, self.protocol.offers[0]
        examples = [
            self.computer.avatar(),
            self.split(self.computer, stake - offer, offer) + screens.answers(self.words),
            self.outcome(self.computer, offer, accepted=True),
            self.outcome(self.computer, offer, accepted=False),
        ]
        pages = list(text.instructions)
        if self.protocol.rating_gaps:
            place = min(len(pages), len(examples))
            pages.insert(place, text.mood_instructions)
            examples.insert(place, self.mood_question + scale(len(MOODS) // 2, len(MOODS)))
        buttons = {
            f"{side}_button": self.say(f"{{{role}}}") for side, role in zip(self.sides, BUTTONS, strict=True)
        }
        yield from self.pages(pages, examples, stake=self.money(stake), **buttons)

    def play(self, trial: Trial, slots: Slots) -> Phases:
        face, offer = face_of(trial), offer_of(trial)
        proposer = self.computer if face is None else self.people[face]
        proposal = self.split(proposer, self.protocol.stake - offer, offer)
        blank = FIXATION if self.plan.mode == "fmri" else BLANK

        yield Phase("avatar", proposer.avatar(), slots["avatar"])
        response = yield Phase("choice", proposal + screens.answers(self.words), slots["choice"], BUTTONS)
        choice = None if response is None else trial.labels[response.position]
        yield Result({**trial.row(choice), "avatar_name": proposer.name})
        if response is None:
            yield Phase(
                "missed", screens.notice(self.say(self.protocol.text.too_slow)), self.seconds("missed")
            )
        else:
            yield Phase(
                "highlight", proposal + screens.answers(self.words, response.position), slots["highlight"]
            )
            yield Phase("feedback", self.outcome(proposer, offer, choice == "accept"), slots["feedback"])
        yield Phase("interval", blank, slots["interval"])

        if "rating" in slots:
            simulated_mood = MOODS[round((len(MOODS) - 1) * (0.3 + 0.7 * offer / self.protocol.stake))]
            mood = yield from slide("rating", self.mood_question, MOODS, slots["rating"], simulated_mood)
            yield Result({"mood": mood})
            yield Phase("pause", blank, slots["pause"])

    def between_blocks(self, upcoming: Trial) -> Phases:
        if not self.plan.balanced:
            yield from self.notice(
                "rest", getattr(self.protocol.text, f"next_{upcoming.conditions['partner']}")
            )

    def ending(self) -> Phases:
        yield from self.farewell(self.protocol.text.earnings, total=self.money(self.total))

    def earnings(self) -> dict[str, Cell]:
        return {"accepted": sum(row["accept"] == 1 for row in self.rows), "total": self.money(self.total)}

    @property
    def total(self) -> float:
        return sum(float(row["payoff"] or 0) for row in self.rows)

    def money(self, amount: float) -> str:
        return self.say(self.protocol.text.money, amount=f"{amount:.2f}".removesuffix(".00"))

    def split(self, proposer: screens.Proposer, theirs: float, yours: float) -> Screen:
        return proposer.split(self.money(theirs), self.say(self.protocol.text.you), self.money(yours))

    def outcome(self, proposer: screens.Proposer, offer: float, accepted: bool) -> Screen:
        text = self.protocol.text
        amounts = (self.protocol.stake - offer, offer) if accepted else (0, 0)
        return self.split(proposer, *amounts) + screens.verdict(
            self.say(text.accepted if accepted else text.rejected)
        )


if __name__ == "__main__":
    from sociolab.cli import run_script

    run_script("ultimatum")

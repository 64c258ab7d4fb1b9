"""The ultimatum game (Batten et al. 2024): accept or reject a split that a person or a computer proposes."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from ..errors import InputError
from ..paradigm import Paradigm
from ..participant import Participant
from ..protocol import Columns, Count, Objections, Protocol, Text, Wording, fields
from ..timing import Duration, Timing, Timings, Window
from ..trials import Cell, Column, Decision, Row, Trial

PARADIGM = Paradigm(
    paper="Batten et al. (2024)",
    doi="10.1038/s41562-024-01831-w",
    task="sociolab.tasks.ultimatum",
    models="sociolab.analysis.paradigms.ultimatum.models",
    figures="sociolab.analysis.paradigms.ultimatum.figures",
    analyses="sociolab.analysis.paradigms.ultimatum.paper",
    glm="ultimatum",
)
PARTNERS: dict[str | int, str] = {"human": "A person, a new one on each trial", "computer": "The computer"}
PHASES = ("avatar", "choice", "highlight", "feedback", "interval")
RATED_PHASES = (*PHASES, "rating", "pause")
FACE_SETS = "ab"
SESSION_WORDS = {"a": 1, "b": 2, "first": 1, "second": 2, "pre": 1, "post": 2, "left": 1, "right": 2}
MOODS = range(0, 101, 5)
OFFERS_PER_ROUND = 5  # of each partner, in the balanced order
Money = Annotated[float, Field(ge=0, le=1e9)]
Page = Annotated[str, fields("stake", "accept_button", "reject_button")]


class UltimatumTiming(Timing):
    avatar: Duration
    choice: Window
    highlight: Duration
    feedback: Duration
    missed: Duration
    interval: Duration
    rating: Window
    pause: Duration


class UltimatumText(Text):
    instructions: Annotated[list[Page], Field(min_length=1)]
    money: Annotated[str, fields("amount")]
    you: Wording
    computer: Wording
    names: dict[str, str] = Field(default_factory=dict)  # replacements for the avatars' own names
    accept: Wording
    reject: Wording
    accepted: Wording
    rejected: Wording
    mood_instructions: Page
    mood: Wording
    mood_hint: Wording
    next_human: Wording
    next_computer: Wording
    earnings: Annotated[str, fields("total")]


class Ultimatum(Protocol):
    columns = (
        Column("partner", "Who proposes the split", levels=PARTNERS),
        Column("offer", "The participant's part of the stake, as money", "number", limits=(0, math.inf)),
        Column("accept", "The answer", "number", {1: "Accepted", 0: "Rejected"},
               present="answered", answer=True),
        Column("mood", "From sad (0) to happy (100), where it was asked", "number", limits=(0, 100),
               step=MOODS.step, required=False, present="sometimes"),
        Column("stake", "The money to be split", "number", limits=(0, math.inf), required=False),
        Column("choice", "The answer as a word", required=False, present="sometimes"),
        Column("payoff", "What the participant got", "number", required=False, present="sometimes"),
        Column("left", "The answer on the left", required=False, present="sometimes"),
        Column("avatar", "The face's set (a or b) and its number there, or computer",
               required=False, present="sometimes"),
        Column("avatar_name", "The name on screen", required=False, present="sometimes"),
    )  # fmt: skip
    later_decisions = (Decision("mood", "rating", after_outcome=True),)

    stake: Annotated[Money, Field(gt=0)]
    offers: Annotated[list[Money], Field(min_length=1, max_length=500)]
    rating_gaps: list[Count]
    practice_offers: Annotated[list[Money], Field(max_length=100)]
    balanced_turn: Count
    timing: Timings[UltimatumTiming]
    text: UltimatumText

    @model_validator(mode="after")
    def _check_possible(self) -> Self:
        for key in ("offers", "practice_offers"):
            if (highest := max(getattr(self, key), default=0)) > self.stake:
                raise ValueError(f"{key}: {highest:g} is more than the stake of {self.stake:g}")
        self.timing.fmri.check_fits("missed", "highlight", "feedback")
        return self

    @property
    def faces_per_set(self) -> int:
        return len(self.offers) + len(self.practice_offers[::2])

    def impossible_rows(self, columns: Columns) -> Objections:
        offers = columns["offer"]
        stakes = columns.get("stake", np.full(len(offers), self.stake))
        advice = "give the table a stake column, or set stake under [fixed] in a column file (--columns)"
        yield (
            offers > stakes,
            lambda row: f"an offer of {offers[row]:g} cannot come from a stake of {stakes[row]:g}; {advice}",
        )

    def partners(self, participant: Participant) -> tuple[str, str]:
        """The order of the blocks, which alternates from one ID to the next and between sessions."""
        human_first = (participant.number + face_set(participant)) % 2 == 1
        return ("human", "computer") if human_first else ("computer", "human")

    def sides(self, participant: Participant) -> tuple[str, str]:
        """The answers from left to right. A patient keeps them, and they are crossed with the order."""
        return ("accept", "reject") if (participant.number - 1) % 4 < 2 else ("reject", "accept")

    def schedule(self, participant: Participant) -> list[Trial]:
        random, (first, *others) = participant.random("schedule"), self.offers
        faces = random.permutation(len(self.offers)).tolist()
        trials = []
        for block, partner in enumerate(self.partners(participant), start=1):
            offers, rated = [first, *random.permutation(others).tolist()], self._rated(random)
            trials += [
                self._trial(participant, block, number, partner, offer, face, number in rated)
                for number, (offer, face) in enumerate(zip(offers, faces, strict=True), start=1)
            ]
        return trials

    def practice(self, participant: Participant) -> list[Trial]:
        """The partners take turns, with faces that the task never shows. The last trial has a rating."""
        return [
            self._trial(
                participant,
                block=0,
                number=index + 1,
                partner="computer" if index % 2 else "human",
                offer=offer,
                face=len(self.offers) + index // 2,
                rated=bool(self.rating_gaps) and index + 1 == len(self.practice_offers),
            )
            for index, offer in enumerate(self.practice_offers)
        ]

    def balanced(self, trials: Sequence[Trial]) -> list[Trial]:
        """The partners take turns, and make the same offers in each round of ten trials.

        Block and trial numbers and the ratings keep their places, so a table's order is the order of play.
        """
        random = np.random.default_rng([round(100 * offer_of(trial)) for trial in trials])
        own: dict[Cell, list[Trial]] = {}
        for trial in trials:
            own.setdefault(trial.conditions["partner"], []).append(trial)
        rounds = _rounds([offer_of(trial) for trial in next(iter(own.values()))], random)
        queues = [list(_in_rounds(partners_trials, rounds, random)) for partners_trials in own.values()]
        order: list[Trial] = []
        for start in range(0, len(queues[0]), self.balanced_turn):
            one, other = (queue[start : start + self.balanced_turn] for queue in queues)
            ways = [one + other, other + one]
            if start and random.random() < 0.5:
                ways.reverse()
            order += min(ways, key=lambda way: _rating_imbalance(order + way, trials)) if start else ways[0]
        return [
            replace(trial, block=place.block, trial=place.trial, phases=place.phases)
            for trial, place in zip(order, trials, strict=True)
        ]

    def _rated(self, random: np.random.Generator) -> set[int]:
        """The trials of a block that end in a rating. A long block goes through the gaps again."""
        laps = math.ceil(len(self.offers) / sum(self.rating_gaps)) if self.rating_gaps else 0
        return set(accumulate(int(gap) for _ in range(laps) for gap in random.permutation(self.rating_gaps)))

    def _trial(
        self, who: Participant, block: int, number: int, partner: str, offer: float, face: int, rated: bool
    ) -> Trial:
        sides = self.sides(who)
        conditions: Row = {
            "partner": partner,
            "offer": _plain(offer),
            "stake": _plain(self.stake),
            "left": sides[0],
            "avatar": f"{FACE_SETS[face_set(who)]}{face + 1:02}" if partner == "human" else partner,
            **dict.fromkeys(("accept", "payoff", "mood")),
        }
        follows: dict[str, Row] = {
            "accept": {"accept": 1, "payoff": _plain(offer)},
            "reject": {"accept": 0, "payoff": 0},
        }
        options = {label: follows[label] for label in sides}
        return Trial(block, number, conditions, options, RATED_PHASES if rated else PHASES)


def face_set(participant: Participant) -> int:
    """0 in odd sessions and 1 in even ones. A date or a free word cannot tell which, so it is refused."""
    label = participant.session or "1"
    number = SESSION_WORDS.get(label.lower(), participant.session_number)
    if number > 9:  # as is the number of any label without digits
        raise InputError(
            f"--session {label} does not say which session this is, and the faces and the partners' order "
            f"follow from that: use 1 and 2, or {label}s1 and the like"
        )
    return (number - 1) % 2


def face_of(trial: Trial) -> int | None:
    """The index of the proposer's face in the session's set. None is the computer."""
    return int(str(trial.conditions["avatar"])[1:]) - 1 if trial.conditions["partner"] == "human" else None


def _plain(amount: float) -> float:
    return int(amount) if amount == int(amount) else amount


def offer_of(trial: Trial) -> float:
    return float(trial.conditions["offer"] or 0)


def _rounds(offers: Sequence[float], random: np.random.Generator) -> list[list[float]]:
    """Deal the offers there and back by size, so that every round spans their range at a like mean."""
    rounds: list[list[float]] = [[] for _ in range(math.ceil(len(offers) / OFFERS_PER_ROUND))]
    for rank, offer in enumerate(sorted(offers)):
        lap, place = divmod(rank, len(rounds))
        rounds[-1 - place if lap % 2 else place].append(offer)
    random.shuffle(rounds)
    opening = [offers[0] in dealt for dealt in rounds].index(True)
    return rounds[opening:] + rounds[:opening]


def _in_rounds(
    trials: Sequence[Trial], rounds: Sequence[Sequence[float]], random: np.random.Generator
) -> Iterator[Trial]:
    """One partner's trials, shuffled within each round. The opening trial stays first."""
    offers = [offer for dealt in rounds for offer in random.permutation(dealt).tolist()]
    offers.remove(offer_of(trials[0]))
    waiting = list(trials[1:])
    yield trials[0]
    for offer in offers:
        yield waiting.pop([offer_of(trial) for trial in waiting].index(offer))


def _rating_imbalance(order: Sequence[Trial], places: Sequence[Trial]) -> int:
    ratings = Counter(
        trial.conditions["partner"]
        for trial, place in zip(order, places, strict=False)
        if "rating" in place.phases
    )
    return abs(ratings["human"] - ratings["computer"])

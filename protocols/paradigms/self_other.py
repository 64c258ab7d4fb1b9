"""Learning for self and other at once (Rhoads et al. 2025): every choice has an outcome for two people."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, StrictBool, model_validator

from ..learning import PHASES, LearningProtocol
from ..paradigm import Paradigm
from ..participant import Participant
from ..protocol import Columns, Count, Probability, Text, Wording, blocks_of, exact_counts, fields
from ..settings import Settings
from ..timing import Duration, Timing, Timings, Window
from ..trials import Column, Trial

PARADIGM = Paradigm(
    paper="Rhoads et al. (2025)",
    doi="10.1038/s41467-025-64424-9",
    task="sociolab.tasks.self_other",
    models="sociolab.analysis.paradigms.self_other.models",
    figures="sociolab.analysis.paradigms.self_other.figures",
    analyses="sociolab.analysis.paradigms.self_other.paper",
    glm="rhoads",
)
TARGETS: dict[str | int, str] = {"self": "The participant", "other": "The partner"}
OUTCOMES: dict[str | int, str] = {1: "Gain", 0: "No change", -1: "Loss"}
# Each option's most likely outcome, for the participant and for the partner.
FAVOURED = {
    "mutually_beneficial": (1, 1),
    "instrumentally_harmful": (1, -1),
    "altruistic": (-1, 1),
    "mutually_costly": (-1, -1),
}
Page = Annotated[str, fields("points")]
Instruction = Annotated[str, fields("points", "miss")]


class SelfOtherTiming(Timing):
    choice: Window
    highlight: Duration
    delay: Duration
    feedback: Duration
    missed: Duration
    interval: Duration


class Chances(Settings):
    favoured: Probability
    no_change: Probability
    opposite: Probability

    @model_validator(mode="after")
    def _check_sum(self) -> Self:
        total = self.favoured + self.no_change + self.opposite
        if abs(total - 1) > 1e-9:
            raise ValueError(f"favoured, no_change and opposite must add up to 1, not {total:g}")
        if self.favoured <= self.opposite:
            raise ValueError("favoured must be more likely than opposite")
        return self


class Names(Settings):
    self: Wording
    other: Wording


class Statement(Settings):
    statement: Page
    answer: StrictBool
    explanation: Page


class SelfOtherText(Text):
    four_options: Page
    two_options: Page
    instructions: list[Instruction]
    miss_is_free: Page = ""
    miss_loses: Page = ""
    questions: list[Statement]
    true_or_false: Wording
    true: Wording
    false: Wording
    correct: Annotated[str, fields("answer")]
    incorrect: Annotated[str, fields("answer")]
    names: Names
    gain: Page
    no_change: Page
    loss: Page
    reminder: Wording
    earnings: Annotated[str, fields("self_points", "other_points", "self_money", "other_money")]


class SelfOther(LearningProtocol):
    columns = (
        Column("target", "Whose outcome is shown", levels=TARGETS),
        Column("choice", "The chosen picture; this task names it by its effects", present="answered"),
        Column("outcome", "The outcome that was shown", "number", OUTCOMES, present="answered"),
        Column("hidden_outcome", "The other person's outcome, which counts but is never shown", "number",
               OUTCOMES, required=False, present="sometimes"),
        Column("offered", "The options from left to right, with spaces between them",
               required=False, present="sometimes"),
    )  # fmt: skip

    kept_for_a_session = ("miss_loses",)

    options: Literal[2, 4]
    blocks: Annotated[Count, Field(le=12)]
    chances: Chances
    miss_loses: StrictBool = False
    box_at_deadline: StrictBool = False
    timing: Timings[SelfOtherTiming]
    text: SelfOtherText

    def better_choices(self, columns: Columns) -> tuple[NDArray[np.float64], float] | None:
        """An option is better if no other on offer is better for either person, so values play no part."""
        if self.options == 4:
            known = np.isin(columns["choice"], list(FAVOURED))
            return np.where(known, columns["choice"] == "mutually_beneficial", np.nan), 0.25
        if "offered" not in columns:
            return None
        better = np.full(len(columns["choice"]), np.nan)
        for (good, high), (bad, low) in combinations(FAVOURED.items(), 2):
            if min(np.subtract(high, low)) >= 0:
                rows = np.isin(columns["offered"], [f"{good} {bad}", f"{bad} {good}"])
                better[rows] = columns["choice"][rows] == good
        return better, 0.5

    def conditions(self, participant: Participant) -> list[tuple[str, ...]]:
        return self._option_sets(participant.random("order"))

    def practice_condition(self, random: np.random.Generator) -> tuple[str, ...]:
        return self._option_sets(random)[0]

    def balanced(self, trials: Sequence[Trial]) -> list[Trial]:
        """Every two trials show both targets, and every two blocks of a pair offer all four options.

        Blocks and trials are numbered anew, so that their numbers are the order of play.
        """
        waiting, ordered = blocks_of(trials), list[Trial]()
        offers = dict.fromkeys(FAVOURED, 0)
        for block in range(1, len(waiting) + 1):
            rarest = min(waiting, key=lambda own: sum(offers[label] for label in own[0].options))
            waiting.remove(rarest)
            offers |= {label: offers[label] + 1 for label in rarest[0].options}
            ordered += [
                replace(trial, block=block, trial=number)
                for number, trial in enumerate(_in_couples(rarest), start=1)
            ]
        return ordered

    def _option_sets(self, random: np.random.Generator) -> list[tuple[str, ...]]:
        """Each block's options: all possible sets in random order, and again if there are more blocks."""
        sets = list(combinations(FAVOURED, self.options))
        rounds = -(-self.blocks // len(sets))
        return [sets[index] for _ in range(rounds) for index in random.permutation(len(sets))][: self.blocks]

    def block(
        self, block: int, condition: tuple[str, ...], count: int, random: np.random.Generator
    ) -> list[Trial]:
        targets = exact_counts({0: 0.5, 1: 0.5}, count, random)
        outcomes = {
            label: [self._outcomes(sign, count, random) for sign in FAVOURED[label]] for label in condition
        }
        trials = []
        for index, (shown, layout) in enumerate(
            zip(targets, _layouts(condition, count, random), strict=True)
        ):
            follows = {
                label: {
                    "outcome": outcomes[label][shown][index],
                    "hidden_outcome": outcomes[label][1 - shown][index],
                }
                for label in layout
            }
            conditions = {"target": "other" if shown else "self", "offered": " ".join(layout)}
            trials.append(Trial(block, index + 1, conditions, follows, PHASES))
        return trials

    def _outcomes(self, favoured: int, count: int, random: np.random.Generator) -> list[int]:
        chances = self.chances
        shares = {favoured: chances.favoured, 0: chances.no_change, -favoured: chances.opposite}
        return exact_counts(shares, count, random)


def _layouts(labels: tuple[str, ...], count: int, random: np.random.Generator) -> list[list[str]]:
    """Shuffled rows of random Latin squares, so that each option is in each place equally often."""
    size = len(labels)
    firsts = random.permuted(np.tile(np.arange(size), (-(-count // size), 1)), axis=1)
    turns = np.add.outer(np.arange(size), np.arange(size)) % size
    rows = random.permutation(firsts[:, turns].reshape(-1, size)[:count])
    return [[labels[index] for index in row] for row in rows.tolist()]


def _in_couples(block: Sequence[Trial]) -> list[Trial]:
    """One trial of each target, then the next two. Which leads is drawn, so that it cannot be foreseen."""
    queues = [[trial for trial in block if trial.conditions["target"] == target] for target in TARGETS]
    random = np.random.default_rng([trial.trial for trial in queues[0]])
    ranked = [(rank + random.random(), trial) for queue in queues for rank, trial in enumerate(queue)]
    return [trial for _, trial in sorted(ranked, key=lambda entry: entry[0])]

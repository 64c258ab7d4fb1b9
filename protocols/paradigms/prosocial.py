"""Prosocial learning (Cutler et al. 2021): two symbols, played for oneself, another person or no one."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations
from typing import Annotated, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ..learning import PHASES, LearningProtocol
from ..paradigm import Paradigm
from ..participant import Participant
from ..protocol import Columns, Count, Probability, Text, Wording, blocks_of, exact_counts, fields, take_turns
from ..settings import Settings
from ..timing import Duration, Timing, Timings, Window
from ..trials import Column, Trial

PARADIGM = Paradigm(
    paper="Cutler et al. (2021)",
    doi="10.1038/s41467-021-24576-w",
    task="sociolab.tasks.prosocial",
    models="sociolab.analysis.paradigms.prosocial.models",
    figures="sociolab.analysis.paradigms.prosocial.figures",
    analyses="sociolab.analysis.paradigms.prosocial.paper",
    glm="prosocial",
)
RECIPIENTS: dict[str | int, str] = {"self": "The participant", "other": "Another person", "noone": "No one"}
# From the authors' data. In a sequence, 1 means that the better symbol pays.
SEQUENCES = ("1011101101110111", "1110101101111011", "1101110110110111")
# Their three versions: each block's recipient, by its first letter, and its sequence.
VERSIONS = (("nosnsnoso", "201021102"), ("osnsnoson", "001121220"), ("sonosnons", "021012102"))
Page = Annotated[str, fields("other", "points")]


class Block(NamedTuple):
    """`sequence` is the number of the authors' sequence, or None for shuffled outcomes."""

    recipient: str
    sequence: int | None


class ProsocialTiming(Timing):
    cue: Duration
    choice: Window
    highlight: Duration
    delay: Duration
    feedback: Duration
    missed: Duration
    interval: Duration


class Recipients(Settings):
    self: Wording
    other: Wording
    noone: Wording


class ProsocialText(Text):
    instructions: Annotated[list[Page], Field(min_length=1)]
    recipients: Recipients
    practice_label: Wording
    play_for: Annotated[str, fields("recipient")]
    outcome: Annotated[str, fields("points")]
    earnings: Annotated[str, fields("other", "self_points", "other_points", "self_money", "other_money")]


class Prosocial(LearningProtocol):
    columns = (
        Column("recipient", "Who receives the points", levels=RECIPIENTS, per_block=True),
        Column("choice", "The chosen symbol; this task calls the better one high", present="answered"),
        Column("outcome", "What the choice paid", "number", {1: "Points", 0: "Nothing"}, present="answered"),
        Column("correct", "Whether the better symbol was chosen", "number", {1: "Yes", 0: "No"},
               required=False, present="sometimes"),
        Column("left", "The symbol on the left", required=False, present="sometimes"),
    )  # fmt: skip

    kept_for_a_session = ("sequences",)

    blocks_per_recipient: Annotated[Count, Field(le=20)]
    reward_probability: Annotated[Probability, Field(ge=0.5)]
    sequences: Literal["published", "shuffled"] = "shuffled"
    timing: Timings[ProsocialTiming]
    text: ProsocialText

    def practice_condition(self, random: np.random.Generator) -> Block:
        published = self._is_published(self.practice_trials)
        return Block("noone", int(random.integers(len(SEQUENCES))) if published else None)

    def better_choices(self, columns: Columns) -> tuple[NDArray[np.float64], float]:
        """Another lab's table may name the symbols otherwise, and say which was correct."""
        named = np.select([columns["choice"] == "high", columns["choice"] == "low"], [1.0, 0.0], np.nan)
        return np.where(np.isnan(named), columns.get("correct", np.nan), named), 0.5

    def conditions(self, participant: Participant) -> list[Block]:
        if not self._is_published(self.trials_per_block):
            return [Block(recipient, None) for recipient in self._rounds(participant)]
        if self.blocks_per_recipient == len(SEQUENCES):
            named = {str(recipient)[0]: str(recipient) for recipient in RECIPIENTS}
            version = zip(*VERSIONS[participant.number % len(VERSIONS)], strict=True)
            return [Block(named[letter], int(sequence)) for letter, sequence in version]
        # Every recipient meets the same sequences, each in an order of its own.
        random = participant.random("sequences")
        shared = np.resize(random.permutation(len(SEQUENCES)), self.blocks_per_recipient)
        dealt = {recipient: random.permutation(shared).tolist() for recipient in RECIPIENTS}
        return [Block(recipient, dealt[recipient].pop()) for recipient in self._rounds(participant)]

    def balanced(self, trials: Sequence[Trial]) -> list[Trial]:
        """Rounds of all three recipients, which the authors' orders are not. Blocks are numbered anew."""
        if not self._is_published(self.trials_per_block):
            return list(trials)
        blocks = take_turns(blocks_of(trials), lambda block: block[0].conditions["recipient"])
        return [replace(trial, block=number) for number, block in enumerate(blocks, 1) for trial in block]

    def _is_published(self, count: int) -> bool:
        return self.sequences == "published" and (count, self.reward_probability) == (len(SEQUENCES[0]), 0.75)

    def _rounds(self, participant: Participant) -> list[str]:
        """Rounds of all three recipients, so that a run or early stop is balanced. `number` picks one."""
        rounds = list(permutations(map(str, RECIPIENTS)))
        order = list(rounds[participant.number % len(rounds)])
        random = participant.random("order")
        for _ in range(self.blocks_per_recipient - 1):
            allowed = [candidate for candidate in rounds if candidate[0] != order[-1]]
            order += allowed[random.integers(len(allowed))]
        return order

    def block(self, block: int, condition: Block, count: int, random: np.random.Generator) -> list[Trial]:
        if condition.sequence is None:
            shares = {1: self.reward_probability, 0: 1 - self.reward_probability}
            high_pays = exact_counts(shares, count, random)
        else:
            high_pays = list(map(int, SEQUENCES[condition.sequence]))
        layouts = exact_counts({("high", "low"): 0.5, ("low", "high"): 0.5}, count, random)
        trials = []
        for number, (pays, layout) in enumerate(zip(high_pays, layouts, strict=True), start=1):
            follows = {"high": {"outcome": pays, "correct": 1}, "low": {"outcome": 1 - pays, "correct": 0}}
            conditions = {"recipient": condition.recipient, "left": layout[0]}
            phases = ("cue", *PHASES) if number == 1 else PHASES
            trials.append(
                Trial(block, number, conditions, {label: follows[label] for label in layout}, phases)
            )
        return trials

"""A plain bandit: choose among symbols, and learn which pays best. Other labs' bandits are read as this."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from ..learning import PHASES, LearningProtocol
from ..paradigm import Paradigm
from ..participant import Participant
from ..protocol import Count, Probability, Text, fields
from ..timing import Duration, Timing, Timings, Window
from ..trials import Column, Row, Trial

PARADIGM = Paradigm(task="sociolab.tasks.bandit", models="sociolab.analysis.paradigms.bandit.models")
ARMS = "abcdefgh"
PLACES = ("option1", "option2", "option3", "option4")


class BanditTiming(Timing):
    choice: Window
    highlight: Duration
    delay: Duration
    feedback: Duration
    missed: Duration
    interval: Duration


class BanditText(Text):
    outcome: Annotated[str, fields("points")]
    earnings: Annotated[str, fields("points", "money")]


class Bandit(LearningProtocol):
    columns = (
        Column("choice", "The chosen symbol", present="answered"),
        Column("outcome", "What the choice paid, as a share of the most that it could", "number",
               present="answered", any_units=True),
        Column("correct", "Whether the best symbol on offer was chosen", "number", {1: "Yes", 0: "No"},
               required=False, present="sometimes"),
        *(Column(name, f"The symbol in place {place} from the left", required=False, present="sometimes")
          for place, name in enumerate(PLACES, start=1)),
    )  # fmt: skip

    blocks: Annotated[Count, Field(le=20)]
    means: Annotated[list[Probability], Field(min_length=2, max_length=len(ARMS))]
    spread: Probability
    shown: Annotated[int, Field(ge=2, le=len(PLACES))]
    timing: Timings[BanditTiming]
    text: BanditText

    @model_validator(mode="after")
    def _check_enough_arms(self) -> Self:
        if self.shown > len(self.means):
            raise ValueError(
                f"shown: {self.shown} symbols need as many means, and there are {len(self.means)}"
            )
        return self

    def conditions(self, participant: Participant) -> range:
        return range(self.blocks)

    def practice_condition(self, random: np.random.Generator) -> None:
        return None

    def block(self, block: int, condition: object, count: int, random: np.random.Generator) -> list[Trial]:
        means, trials = np.array(self.means), []
        for number in range(1, count + 1):
            arms = random.permutation(len(means))[: self.shown].tolist()
            graded = random.normal(means, self.spread).clip(0, 1).round(2)
            pays = (graded if self.spread else (random.random(len(means)) < means).astype(int)).tolist()
            places: Row = {place: ARMS[arm] for place, arm in zip(PLACES, arms, strict=False)}
            options = {
                ARMS[arm]: {"outcome": pays[arm], "correct": int(means[arm] == means[arms].max())}
                for arm in arms
            }
            trials.append(Trial(block, number, places, options, PHASES))
        return trials

"""What tasks have in common where options are learned block by block, and choices earn points."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from .participant import Participant
from .protocol import Count, Protocol
from .trials import Trial

PHASES = ("choice", "highlight", "delay", "feedback", "interval")


class LearningProtocol(Protocol):
    """A subclass says what sets each block apart, and draws one block's trials."""

    trials_per_block: Count
    practice_trials: Annotated[int, Field(ge=0, le=500)]
    points: Annotated[int, Field(ge=1)]
    maximum_payment: Annotated[float, Field(ge=0)]

    def conditions(self, participant: Participant) -> Sequence[Any]:
        """One for each block, in order."""
        raise NotImplementedError

    def practice_condition(self, random: np.random.Generator) -> Any:
        raise NotImplementedError

    def block(self, block: int, condition: Any, count: int, random: np.random.Generator) -> list[Trial]:
        raise NotImplementedError

    def schedule(self, participant: Participant) -> list[Trial]:
        random = participant.random("schedule")
        return [
            trial
            for number, condition in enumerate(self.conditions(participant), start=1)
            for trial in self.block(number, condition, self.trials_per_block, random)
        ]

    def practice(self, participant: Participant) -> list[Trial]:
        random = participant.random("practice")
        return self.block(0, self.practice_condition(random), self.practice_trials, random)

    @model_validator(mode="after")
    def _check_miss_fits(self) -> Self:
        self.timing.fmri.check_fits("missed", "highlight", "delay", "feedback")
        return self

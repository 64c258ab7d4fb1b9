"""A stand-in participant, who presses for a model's choices and pages through everything else."""

from collections import deque
from collections.abc import Mapping

import numpy as np

from ...hardware.inputs import Input
from ...protocols.log.flags import AUTOPILOT
from ...protocols.log.reader import TrialKey
from ...protocols.trials import Trial
from .steps import Phase

READING_SECONDS = 0.15
MEDIAN_RESPONSE_SECONDS, RESPONSE_SPREAD = 0.7, 0.3


class Autopilot:
    """
    Parameters
    ----------
    choices
        The label to choose in each trial, or None to miss it. Other trials, such as practice, go by chance.
    """

    def __init__(
        self, choices: Mapping[TrialKey, str | None], decision_phase: str, random: np.random.Generator
    ) -> None:
        self._choices, self._decision_phase, self._random = choices, decision_phase, random
        self._presses: deque[Input] = deque()

    @property
    def next_press(self) -> float:
        return self._presses[0].time if self._presses else float("inf")

    def see(self, phase: Phase, trial: Trial | None, onset: float, end: float) -> None:
        roles, delay = phase.autopilot if phase.autopilot is not None else phase.accepts[-1:], READING_SECONDS
        if trial and phase.name == self._decision_phase and phase.accepts and phase.autopilot is None:
            chance = trial.labels[self._random.integers(len(trial.labels))]
            label = self._choices.get((trial.block, trial.trial), chance)
            roles = () if label is None else (phase.accepts[trial.labels.index(label)],)
            delay = MEDIAN_RESPONSE_SECONDS * float(self._random.lognormal(0, RESPONSE_SPREAD))
        delay = min(delay, 0.6 * (end - onset) / max(1, len(roles)))
        times = (onset + delay * number for number in range(1, len(roles) + 1))
        self._presses = deque(
            Input("press", t, AUTOPILOT, role, (role,)) for t, role in zip(times, roles, strict=True)
        )

    def poll(self, now: float) -> list[Input]:
        return [self._presses.popleft()] if self.next_press <= now else []

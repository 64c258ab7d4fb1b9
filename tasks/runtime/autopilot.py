"""A stand-in participant, who presses for a model's answers and pages through everything else."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...hardware.inputs import Input
from ...protocols.errors import InputError
from ...protocols.log.flags import AUTOPILOT
from ...protocols.log.reader import TrialKey
from ...protocols.protocol import Protocol
from ...protocols.trials import Answer, Trial
from .steps import Phase

READING_SECONDS = 0.15
MEDIAN_RESPONSE_SECONDS, RESPONSE_SPREAD = 0.7, 0.3
Choices = Mapping[TrialKey, Mapping[Any, Any] | str | None]


class Autopilot:
    """
    Parameters
    ----------
    choices
        For each trial, the row that a model gave, or just the label to choose, or None to miss it. Other
        trials, such as practice, go by chance.
    """

    def __init__(self, choices: Choices, protocol: Protocol, random: np.random.Generator) -> None:
        self._choices, self._protocol, self._random = choices, protocol, random
        self._decided_in = {decision.phase for decision in protocol.decisions}
        self._presses: deque[Input] = deque()

    @property
    def next_press(self) -> float:
        return self._presses[0].time if self._presses else float("inf")

    def see(self, phase: Phase, trial: Trial | None, onset: float, end: float) -> None:
        roles = phase.roles[-1:] if phase.autopilot is None else phase.autopilot
        seconds, modelled = READING_SECONDS * len(roles), None
        if (
            trial
            and phase.name in self._decided_in
            and phase.roles
            and (phase.answers or phase.autopilot is None)
        ):
            answer = self._answers(trial).get(phase.name)
            if answer or phase.autopilot is None or phase.name == self._protocol.decision_phase:
                roles, modelled = self._presses_for(answer, phase, end), answer.seconds if answer else None
                seconds = MEDIAN_RESPONSE_SECONDS * float(self._random.lognormal(0, RESPONSE_SPREAD))
                seconds += READING_SECONDS * (len(roles) - 1)
        seconds = modelled or min(seconds, 0.6 * (end - onset))
        self._presses = deque(
            Input("press", onset + seconds * number / len(roles), AUTOPILOT, role, (role,))
            for number, role in enumerate(roles, 1)
        )

    def poll(self, now: float) -> list[Input]:
        return [self._presses.popleft()] if self.next_press <= now else []

    def _answers(self, trial: Trial) -> Mapping[str, Answer]:
        if (key := (trial.block, trial.trial)) not in self._choices:
            return {}
        if isinstance(given := self._choices[key], Mapping):
            return self._protocol.answers(trial, given)
        place = None if given is None else trial.labels.index(given)
        return {self._protocol.decision_phase: Answer(given, place, None)}

    def _presses_for(self, answer: Answer | None, phase: Phase, end: float) -> Sequence[str]:
        offered = phase.answers or {place: (role,) for place, role in enumerate(phase.roles)}
        ways = list(offered.values())
        by_chance = ways[self._random.integers(len(ways))]
        if answer is None or answer.value is None:
            return () if answer and end < float("inf") else by_chance
        if answer.value in phase.answers:
            return offered[answer.value]
        numbers = [key for key in phase.answers if isinstance(key, int | float | np.number)]
        if numbers and not isinstance(value := answer.value, str):
            return offered[min(numbers, key=lambda number: abs(number - value))]
        if answer.position is None or answer.position >= len(ways):
            raise InputError(
                f"the model answers {answer.value!r} in {phase.name}, which offers {[*offered]}: "
                "give pick(...) or slide(...) the trial's labels, or the values of its column"
            )
        return ways[answer.position]

"""What one launch plays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...protocols.log.reader import PREPARATION
from ...protocols.participant import Participant
from ...protocols.timing import Mode
from ...protocols.trials import Row, Trial

__all__ = ["PREPARATION", "RunPlan"]


@dataclass(frozen=True)
class RunPlan:
    """One launch: one run of the protocol, or what is left of it.

    Attributes
    ----------
    runs
        The whole session's trials, run by run.
    run, take
        Which of those is played, and which attempt at it this is. Run 0 is the preparation.
    index
        The BIDS run number. It counts recordings, as the scanner counts its series.
    launch
        Counts the session's logs, which orders them without trusting the computer's calendar.
    rows
        The session's finished trials that still count.
    opening
        Whether the instructions and practice are still to come.
    origin
        The ID of the session's first log, which tells two people with one ID apart.
    picture_seed
        Takes the place of the participant's own, where pictures are painted beforehand, as for a browser.
    """

    participant: Participant
    mode: Mode
    simulated: bool
    balanced: bool
    runs: list[list[Trial]]
    run: int
    take: int
    index: int
    launch: int
    rows: list[Row]
    memory: Mapping[str, Any]
    opening: bool
    origin: str | None = None
    picture_seed: int | None = None

    @property
    def run_trials(self) -> list[Trial]:
        return [] if self.run == PREPARATION else self.runs[self.run - 1]

    @property
    def remaining(self) -> list[Trial]:
        done = {(row["block"], row["trial"]) for row in self.rows}
        return [trial for trial in self.run_trials if (trial.block, trial.trial) not in done]

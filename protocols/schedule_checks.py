"""What a lab's own `schedule` must keep to, since resuming and the analyses rely on it."""

from collections import Counter

from .participant import Participant
from .protocol import Protocol
from .settings import one_of
from .timing import Timing
from .trials import Trial


def check_schedule(protocol: Protocol) -> None:
    """Raise ValueError for a fault in one participant's schedule."""
    trials = protocol.schedule(Participant.named("1"))
    if not (isinstance(trials, list) and trials and all(isinstance(trial, Trial) for trial in trials)):
        raise ValueError("schedule must return a list of Trial")
    again = protocol.schedule(Participant.named("1"))
    if trials != again or [trial.labels for trial in trials] != [trial.labels for trial in again]:
        raise ValueError("schedule gives other trials each time: draw only from participant.random(purpose)")
    if min(trial.block for trial in trials) < 1:
        raise ValueError("schedule must count blocks from 1; block 0 is practice, and is not analysed")
    (block, number), count = Counter((trial.block, trial.trial) for trial in trials).most_common(1)[0]
    if count > 1:
        raise ValueError(f"schedule has block {block}, trial {number} more than once")
    timed = [phase for phase, _ in protocol.timing.behavioural if phase not in Timing.model_fields]
    for phase in dict.fromkeys(phase for trial in trials for phase in trial.phases):
        if phase not in timed:
            raise ValueError(
                f"schedule names the phase {phase!r}, which has no timing; {one_of(phase, timed)}"
            )

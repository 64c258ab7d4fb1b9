"""What a lab's own `schedule` must keep to, since resuming and the analyses rely on it."""

from collections import Counter

from .participant import Participant
from .protocol import Protocol
from .settings import one_of
from .timing import Timing
from .trials import Branch, Trial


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
    _check_decisions(protocol, trials)
    timed = [phase for phase, _ in protocol.timing.behavioural if phase not in Timing.model_fields]
    for phase in dict.fromkeys(phase for trial in trials for phase in trial.phases):
        if phase not in timed:
            raise ValueError(
                f"schedule names the phase {phase!r}, which has no timing; {one_of(phase, timed)}"
            )


def _check_decisions(protocol: Protocol, trials: list[Trial]) -> None:
    later, declared = protocol.later_decisions, [column.name for column in protocol.columns]
    for name in (name for decision in later for name in (decision.column, *decision.offered)):
        if name not in declared:
            raise ValueError(f"later_decisions names {name!r}, which is no Column; {one_of(name, declared)}")
    if [decision.after_outcome for decision in later] != sorted(decision.after_outcome for decision in later):
        raise ValueError("later_decisions: list those with after_outcome last")
    decisions = {decision.column: decision for decision in later}

    def check(node: Trial | Branch, after: int) -> None:
        for label, branch in node.then.items():
            if label not in node.options:
                raise ValueError(
                    f"schedule: then has {label!r}, which is no option; {one_of(label, node.labels)}"
                )
            if branch.column not in list(decisions)[after:]:
                raise ValueError(
                    f"a Branch asks for {branch.column!r}: list it in later_decisions, in its turn"
                )
            levels = protocol.column(branch.column).levels
            if 1 < len(branch.options) < len(levels) and not decisions[branch.column].offered:
                raise ValueError(
                    f"a Branch offers only some levels of {branch.column}: use the same labels in every "
                    "Branch, or name the columns that hold them in Decision(offered=...)"
                )
            check(branch, list(decisions).index(branch.column) + 1)

    for trial in trials:
        check(trial, 0)

"""What the operator is told after a run."""

from collections.abc import Collection

from ...protocols.log import Log
from ...protocols.log.verdict import Verdict, judge_run
from ..runtime.plan import PREPARATION

__all__ = ["Verdict", "judge_run", "next_step"]


def next_step(log: Log, verdict: Verdict, recorded: Collection[int] = ()) -> str:
    """The earnings so far, and what the operator would do next. `recorded` are the runs played earlier."""
    header, steps = log.header, []
    if log.trials and log.earnings:
        steps.append(
            "Earnings: "
            + ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in log.earnings.items())
        )
    run, unfinished = header["run"], header["trials_before"] + len(log.trials) < header["trials"]
    if not verdict.usable and not log.trials:
        return "No trial was played. To try again, give the same command."
    if unfinished:
        steps.append("To go on at the next trial, give the same command with --resume.")
    if not verdict.usable:
        steps.append(f"To repeat this run, give the same command with --run {run} and without --resume.")
    to_play = [number for number in range(1, header["runs"] + 1) if number != run and number not in recorded]
    if run == PREPARATION and header["mode"] == "behavioural":
        steps.append("Next: run 1. Leave out --run and --resume, and for a scan give the scanner's --rig.")
    elif not unfinished and to_play:
        steps.append(
            f"Next: run {to_play[0]} of {header['runs']}. Give the same command, without --run or --resume."
        )
    return "\n".join(steps)

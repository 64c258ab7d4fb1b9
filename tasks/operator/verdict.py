"""Whether a recorded run is usable or should be repeated, and why."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from ...hardware.rig import Rig
from ...hardware.scanner import PulseTrain
from ...protocols.log import Log
from ..runtime.plan import PREPARATION
from .status import Status

MAX_MISSED = 0.2
MAX_LATE, LATE_SECONDS = 0.05, 0.1


@dataclass(frozen=True)
class Verdict:
    """
    Attributes
    ----------
    faults
        Reasons to repeat the run.
    remarks
        Worth knowing, though the run stands.
    """

    faults: list[str]
    remarks: list[str]

    @property
    def usable(self) -> bool:
        return not self.faults

    def __str__(self) -> str:
        reasons = [f"  ! {fault}" for fault in self.faults] + [f"  - {remark}" for remark in self.remarks]
        return "\n".join([f"Verdict: {'usable' if self.usable else 'repeat'}", *reasons])


def judge_run(log: Log) -> Verdict:
    status = Status(log.header)
    for event in log.events:
        status.see(event)
    verdict = Verdict([], [])
    for check in (_check_trials, _check_scanner, _check_onsets, _check_equipment):
        check(log, status, verdict)
    return verdict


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


def _check_trials(log: Log, status: Status, verdict: Verdict) -> None:
    progress = f"{status.trials_done} of {log.header['trials']} trials"
    if log.header["run"] == PREPARATION:
        if log.times("prepared"):
            verdict.remarks.append("The instructions and practice are done.")
        else:
            verdict.faults.append("The instructions and practice were cut short.")
    elif status.trials_done == log.header["trials"]:
        verdict.remarks.append(f"{progress} are recorded.")
    elif log.status == "stopped":
        verdict.remarks.append(f"Stopped as asked, after {progress}.")
    else:
        cause = {"aborted": "The operator ended the run", "error": "An error ended the run"}
        kept = "; those are kept" if status.trials_done else ""
        verdict.faults.append(f"{cause.get(log.status, 'The program died')} after {progress}{kept}.")
    missed, asked = status.counts["missed"], status.trials_asked
    if missed:
        (verdict.faults if missed > MAX_MISSED * asked else verdict.remarks).append(
            f"{missed} of {asked} trials were missed."
        )
    trial_phase, buttons = False, Counter[str]()
    for event in log.of("phase", "response"):
        if event["event"] == "phase":
            trial_phase = event["name"] == status.decision.phase and event.get("block", 0) > 0
        elif trial_phase:
            buttons[event["role"]] += 1
    if len(buttons) == 1 and buttons.total() >= 20:
        verdict.remarks.append(
            f"Every choice was the {next(iter(buttons))} button: check that the others work."
        )


def _check_scanner(log: Log, status: Status, verdict: Verdict) -> None:
    run = [phase for phase in log.of("phase") if phase["in_run"]]
    if status.train is None or log.zero is None or not run:
        return
    if len(log.times("zero")) > 1:
        verdict.remarks.append(f"The zero was corrected by {log.zero - log.times('zero')[0]:+.3f} s.")
    elif status.counts["late_start"]:
        verdict.faults.append(
            "The scanner was running before the task waited for it, so the zero is probably wrong."
        )
    if status.train.measured_tr:
        verdict.remarks.append(
            f"{status.train.count} pulses came, with a TR of {status.train.measured_tr:.4f} s."
        )
    # To the very end: a missed first pulse shows only as a missing last one.
    after = (phase["planned"] for phase in log.of("phase") if phase["time"] > run[-1]["time"])
    train, start = status.train, log.times("zero")[0]
    if log.zero > start:
        train = _train_from(log, log.zero)
    known_missed = max(0.0, start - log.zero)
    verdict.faults.extend(train.problems(next(after, run[-1]["time"]) - max(start, log.zero) - known_missed))


def _train_from(log: Log, zero: float) -> PulseTrain:
    """The pulses from a corrected zero on. Those before it were no volumes, so they are no fault."""
    scanner = Rig.model_validate(log.header["rig"]).scanner
    assert scanner is not None
    train = PulseTrain(scanner.model_copy(update={"leading_pulses": 0}))
    for time in log.times("pulse"):
        if time >= zero:
            train.add(time)
    return train


def _check_onsets(log: Log, status: Status, verdict: Verdict) -> None:
    errors = [abs(phase["time"] - phase["planned"]) for phase in log.of("phase") if phase["in_run"]]
    frame = 1 / log.header["display"]["refresh_rate"]
    if off := sum(error > frame for error in errors):
        bad = sum(error > LATE_SECONDS for error in errors) > MAX_LATE * len(errors)
        text = (
            f"{off} of {len(errors)} onsets were over a frame late, the worst by {max(errors) * 1000:.0f} ms."
        )
        (verdict.faults if bad else verdict.remarks).append(text)
    if status.counts["dropped"]:
        verdict.remarks.append(f"{status.counts['dropped']} frame(s) were dropped.")
    if not log.header["display"]["vsync"]:
        verdict.remarks.append("The display had no vsync, so onsets are known only to about a frame.")


def _check_equipment(log: Log, status: Status, verdict: Verdict) -> None:
    for device, times in Counter(event["device"] for event in log.of("lost", "silent")).items():
        outcome = "and came back" if status.devices.get(device) == "ok" else "and is still gone"
        verdict.remarks.append(f"{device} dropped out {times} time(s), {outcome}.")
    if status.counts["pause"]:
        verdict.remarks.append(f"The task was paused {status.counts['pause']} time(s).")
    if log.damaged:
        verdict.remarks.append(
            f"Line(s) {', '.join(map(str, log.damaged[:10]))} of the log are torn and were skipped."
        )
    verdict.remarks.extend(dict.fromkeys(event["text"] for event in log.of("warning")))

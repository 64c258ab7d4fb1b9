"""Whether a recorded run is usable or should be repeated, and why."""

from collections import Counter
from dataclasses import dataclass, field

from .flags import STUCK, flag_trials, shown_phases
from .progress import RunProgress
from .pulses import PulseTrain
from .reader import PREPARATION, Log, decision_of
from .zero import runtime_zero, series_of

MAX_MISSED = 0.2
MAX_LATE, LATE_SECONDS = 0.05, 0.1


@dataclass
class Verdict:
    """
    Attributes
    ----------
    faults
        Reasons to repeat the run.
    remarks
        Worth knowing, though the run stands.
    doubts
        Those of the faults that put the zero in doubt, and with it every onset.
    unfinished
        The one of the faults that resuming mends.
    """

    faults: list[str]
    remarks: list[str]
    doubts: list[str] = field(default_factory=list)
    unfinished: str | None = None

    @property
    def usable(self) -> bool:
        return not self.faults

    def __str__(self) -> str:
        reasons = [f"  ! {fault}" for fault in self.faults] + [f"  - {remark}" for remark in self.remarks]
        return "\n".join([f"Verdict: {'usable' if self.usable else 'repeat'}", *reasons])


def judge_run(log: Log) -> Verdict:
    status = RunProgress(log.header)
    for event in log.events:
        status.see(event)
    verdict = Verdict([], [])
    for check in (_check_trials, _check_flags, _check_scanner, _check_onsets, _check_equipment):
        check(log, status, verdict)
    return verdict


def _check_trials(log: Log, status: RunProgress, verdict: Verdict) -> None:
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
        verdict.unfinished = f"{cause.get(log.status, 'The program died')} after {progress}{kept}."
        verdict.faults.append(verdict.unfinished)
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


def _check_flags(log: Log, status: RunProgress, verdict: Verdict) -> None:
    spoiled, caveats = flag_trials(log, shown_phases(log))
    if spoiled:
        (block, trial), reason = next(iter(spoiled.items()))
        column = decision_of(log.header).column
        lost = status.counts["missed"] + sum(log.trials[key].get(column, "") is not None for key in spoiled)
        (verdict.faults if lost > MAX_MISSED * status.trials_asked else verdict.remarks).append(
            f"{len(spoiled)} of {len(log.trials)} trials are spoiled; in the first "
            f"(block {block}, trial {trial}): {reason}."
        )
    verdict.remarks += [
        f"{count} trial(s) were {caveat}." for caveat, count in Counter(caveats.values()).items()
    ]
    stuck = {(press["device"], press["code"]) for press in log.of("press") if press["rejected"] == STUCK}
    verdict.remarks += [
        f"Button {code} of {device} was stuck, and was ignored." for device, code in sorted(stuck)
    ]


def _check_scanner(log: Log, status: RunProgress, verdict: Verdict) -> None:
    run, scanner = [phase for phase in log.of("phase") if phase["in_run"]], log.header["rig"]["scanner"]
    start = runtime_zero(log)
    if not scanner or log.zero is None or start is None or not run:
        return
    pulses, since = series_of(log), max(start, log.zero)
    train = PulseTrain(scanner)
    # Pulses before the zero were no volumes, so their number and rhythm are no fault.
    for time in [since] * scanner["leading_pulses"] + [p["time"] for p in pulses if p["time"] >= since]:
        train.add(time)
    if (moved := start - log.times("zero")[0]) != 0:
        verdict.remarks.append(
            f"The zero was moved by {moved:+.3f} s, to agree with the pulses that followed."
        )
    if any("leading_pulses" in zero for zero in log.of("zero")):
        verdict.remarks.append(f"The zero was corrected by {log.zero - start:+.3f} s.")
    elif status.counts["late_start"]:
        verdict.doubts.append(
            "The scanner was running before the task waited for it, so the zero is probably wrong."
        )
    elif any(pulse.get("typed") and pulse["time"] == start for pulse in pulses):
        verdict.doubts.append(
            "The pulse taken as zero came amid typing in another window, "
            "and may be a typed key. If the scanner "
            f"stored {train.volumes} volumes, confirm it with "
            f"`sociolab events LOG --leading-pulses {scanner['leading_pulses']}`."
        )
    verdict.faults += verdict.doubts
    verdict.doubts += filter(None, [train.wrong_zero()])
    if any(phase.get("block") and phase["time"] < log.zero for phase in run) and moved:
        verdict.faults.append("A stray pulse started the task, and trials began before the scanner did.")
    stopped = log.events[-1]["time"] - pulses[-1]["time"] > scanner["tr"] if pulses else False
    if stopped and (odd := -(train.count - scanner["leading_pulses"]) % scanner["pulses_per_volume"]):
        verdict.faults.append(f"{odd} slice pulse(s) are missing. If they were the first, the zero is late.")
    if train.measured_tr:
        verdict.remarks.append(f"{train.count} pulses came, with a TR of {train.measured_tr:.4f} s.")
    # To the very end: a missed first pulse shows only as a missing last one.
    after = (phase["planned"] for phase in log.of("phase") if phase["time"] > run[-1]["time"])
    known_missed = max(0.0, start - log.zero)
    verdict.faults += train.problems(next(after, run[-1]["time"]) - since - known_missed)


def _check_onsets(log: Log, status: RunProgress, verdict: Verdict) -> None:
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


def _check_equipment(log: Log, status: RunProgress, verdict: Verdict) -> None:
    for device, times in Counter(event["device"] for event in log.of("lost", "silent")).items():
        outcome = "and came back" if status.devices.get(device) == "ok" else "and is still gone"
        verdict.remarks.append(f"{device} dropped out {times} time(s), {outcome}.")
    if status.counts["pause"]:
        verdict.remarks.append(f"The task was paused {status.counts['pause']} time(s).")
    if any(event.get("elsewhere") for event in log.of("unknown")):
        verdict.remarks.append("Keys were pressed while another window was in front, and were ignored.")
    if log.damaged:
        verdict.remarks.append(
            f"Line(s) {', '.join(map(str, log.damaged[:10]))} of the log are torn and were skipped."
        )
    verdict.remarks.extend(dict.fromkeys(event["text"] for event in log.of("warning")))

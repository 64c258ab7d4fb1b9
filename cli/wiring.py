"""Joining the runtime to the models, which may not import each other."""

from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from typer import echo

from ..hardware.rig import Rig
from ..protocols.catalogue import is_built_in
from ..protocols.errors import InputError
from ..protocols.language import untranslated
from ..protocols.log import bids, read_log
from ..protocols.log.writer import completed
from ..protocols.participant import Participant
from ..protocols.protocol import Protocol
from ..protocols.timing import Durations, Mode
from ..tasks.operator.verdict import judge_run, next_step
from ..tasks.runtime.autopilot import Choices
from ..tasks.runtime.plan import RunPlan
from ..tasks.runtime.runner import Limits
from ..tasks.session.counterbalancing import assign_number
from ..tasks.session.launch import Launch
from ..tasks.session.launch_checks import check_launch
from ..tasks.session.lock import lock_session
from ..tasks.session.open_rig import OpenRig
from ..tasks.session.planning import Request, as_begun, has_begun, plan_run, session_logs
from ..tasks.session.text_checks import check_texts

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.designs import RunDesign
    from ..analysis.models.simulation import Given, Simulation


def record_run(
    protocol: Protocol,
    rig: Rig,
    request: Request,
    root: Path,
    autopilot: bool,
    limits: Limits,
    window: bool,
    in_study: OpenRig | None = None,
    rehearsal: bool = False,
) -> str:
    """Play one run, tell the operator how it went, and give its status.

    A study brings its own window, and says by itself how the run went and what comes next. Its
    rehearsal counts as simulated whoever answers, so that a person, a model and an emulator can take turns.
    """
    person = Participant.named(request.subject, request.session, request.seed)
    with lock_session(bids.log_folder(root, person.subject, person.session)) if window else nullcontext():
        logs, simulated = session_logs(root, protocol, person), autopilot or rig.emulated or rehearsal
        logs = [completed(log) for log in logs]
        for log in logs:
            written = bids.write_events(log, root)
            current, news = (
                (False, f"Rebuilt {written} from its log.") if written else bids.refresh_events(log, root)
            )
            if not current:
                echo(f"{news}\n{judge_run(log)}" if log.trials else news)
        if request.counterbalance is None and not any(map(has_begun, logs)):
            number = assign_number(root, protocol.task_label, person, simulated)
            request = replace(request, counterbalance=number)
        protocol = as_begun(protocol, logs)
        plan = plan_run(protocol, request, mode_of(rig), simulated, logs)
        if not request.as_typed:
            check_launch(root, protocol.task_label, rig.name, plan, logs)
        choices = autopilot_choices(protocol, plan) if autopilot else None
        launch = Launch(protocol, rig, plan, root, choices, limits, optimised_durations(protocol, plan))
        if not is_built_in(protocol):  # whose texts the tests have checked
            check_texts(protocol, rig, plan)
        if not in_study and (keys := untranslated(protocol)):
            echo(f"Not translated into {protocol.language}: {', '.join(keys)}.")
        if not in_study or plan.run_trials:
            echo(launch.announcement())
        try:
            launch.in_window(in_study) if window else launch.virtually()
        finally:
            recorded = {log.header["run"] for log in logs if log.trials}
            status = _conclude(launch.log_path, root, recorded, not in_study) if launch.log_path else "error"
    return status


def record_cohort(
    protocol: Protocol, rig: Rig, people: Sequence[Participant], cohort: "Simulation", root: Path
) -> None:
    """Take simulated people's choices through the runtime, on a virtual clock, into a data set."""
    from ..analysis.common.progress import progress_bars

    trials = dict(iter(cohort.trials.groupby("participant_id")))
    with progress_bars() as progress:
        for person in progress.track(people, description="Playing"):
            choices = _choices_in(trials[person.id])
            for run in range(1, protocol.timing[mode_of(rig)].runs + 1):
                request = Request(person.subject, person.session, person.seed, run)
                plan = plan_run(protocol, request, mode_of(rig), True, session_logs(root, protocol, person))
                record_virtually(protocol, rig, plan, root, choices)


def record_virtually(protocol: Protocol, rig: Rig, plan: RunPlan, root: Path, choices: Choices) -> None:
    launch = Launch(protocol, rig, plan, root, choices, None, optimised_durations(protocol, plan))
    launch.virtually()
    assert launch.log_path is not None
    bids.write_events(read_log(launch.log_path), root)


def mode_of(rig: Rig) -> Mode:
    return "fmri" if rig.scanner else "behavioural"


def optimised_durations(protocol: Protocol, plan: RunPlan) -> Callable[[], Durations] | None:
    if plan.mode != "fmri" or not plan.run_trials:
        return None

    def design() -> "RunDesign":
        from ..analysis.designs import design_run

        return design_run(protocol, plan.participant, plan.run, plan.balanced)

    # A lab's own [design] is checked as its session begins. Otherwise the first screen need not wait for it.
    checked = design() if plan.opening and not is_built_in(protocol) else None
    return lambda: (checked or design()).durations


def autopilot_choices(protocol: Protocol, plan: RunPlan, parameters: "Given" = None) -> Choices:
    if not (schedule := [trial for run in plan.runs for trial in run]):
        return {}
    from ..analysis.models.simulation import play

    return _choices_in(play(protocol, None, [plan.participant], [schedule], parameters).trials)


def _choices_in(trials: "pd.DataFrame") -> Choices:
    return {(row["block"], row["trial"]): row for row in trials.to_dict("records")}


def _conclude(log_path: Path, root: Path, recorded: Collection[int] = (), aloud: bool = True) -> str:
    log = read_log(log_path)
    for home in bids.log_folder(root, log.header["subject"], log.header["session"]).glob(log_path.name):
        with suppress(InputError):  # after a full disk, the log is elsewhere until there is room again
            if home != log_path and (back := completed(read_log(home))).checksum == log.checksum:
                log = back
    lines = [f"Log: {log.path}"]
    try:
        bids.retire_events(log, root)  # any made from another terminal during the run lack its end
        if events := bids.write_events(log, root):
            lines.append(f"Events: {events}")
    except OSError as error:
        lines.append(
            f"Cannot write the events ({error.strerror}); `sociolab events` rebuilds them from the log."
        )
    verdict = judge_run(log)
    with suppress(OSError):  # the terminal may have been closed during the run
        if aloud:
            echo("\n".join([*lines, str(verdict), next_step(log, verdict, recorded)]))
        elif troubles := [line for line in lines if not line.startswith(("Log:", "Events:"))]:
            echo("\n".join(troubles))
    return log.status

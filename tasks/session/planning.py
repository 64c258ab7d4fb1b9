"""Deciding what one launch plays, from what the data set already holds."""

import json
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...protocols.errors import InputError
from ...protocols.log import Log
from ...protocols.log.bids import log_folder, participant_folder
from ...protocols.log.events import event_rows, trial_rows
from ...protocols.log.inventory import distinct_logs, list_files
from ...protocols.log.names import RecordingKey
from ...protocols.log.reader import EmptyLogError, TrialKey, decision_of, from_numpy, read_header
from ...protocols.log.takes import best_take
from ...protocols.participant import Participant
from ...protocols.protocol import Protocol
from ...protocols.timing import Mode
from ...protocols.trials import Row, Trial
from ..runtime.plan import PREPARATION, RunPlan
from .counterbalancing import recorded_number


@dataclass(frozen=True)
class Request:
    """What the operator asked for. None leaves a choice to the session's history."""

    subject: str
    session: str | None = None
    seed: int | None = None
    run: int | None = None
    resume: bool = False
    balanced: bool = False
    as_typed: bool = False
    counterbalance: int | None = None
    forget: bool = False  # ask again what the task remembers


def fingerprint(runs: Sequence[Sequence[Trial]]) -> str:
    """Changes if any trial does. It covers values alone, so that a new release can resume an old session."""
    values = [[[trial.row(label) for label in trial.labels] for trial in run] for run in runs]
    return f"{zlib.crc32(json.dumps(values, sort_keys=True, default=from_numpy).encode()):08x}"


def session_logs(root: Path, protocol: Protocol, participant: Participant) -> list[Log]:
    """This session's logs of this task, oldest first."""
    folder = log_folder(root, participant.subject, participant.session)
    for part in (folder, folder.parent):
        # Windows and macOS would put both people in one folder.
        twins = [
            p.name
            for p in part.parent.glob("*-*")
            if p.name != part.name and p.name.lower() == part.name.lower()
        ]
        if twins:
            raise InputError(f"{part.name} differs from the existing {twins[0]} only in letter case")
    own = (participant.subject.lower(), (participant.session or "").lower(), protocol.task_label.lower())
    files = [file for file in list_files(folder, []).logs if RecordingKey.named(file)[:3] == own]
    for file in files:
        try:
            with suppress(EmptyLogError):
                read_header(file)
        except InputError as error:
            raise InputError(f"{error}. Put a whole copy in its place, or use a new --session") from None
    logs = list(distinct_logs(files, []))
    logged = {log.header["index"] for log in logs if log.zero is not None}
    listing = list_files(root / participant_folder(participant.subject, participant.session), [])
    for file in listing.events:
        if (key := RecordingKey.named(file))[:3] == own and key.number not in logged:
            raise InputError(
                f"{file} was recorded under these IDs, but its log is gone or damaged. If this is the same "
                f"person, put the log back in {folder} or use a new --session; if not, use another --subject"
            )
    if twins := [log.header["task"] for log in logs if log.header["task"] != protocol.task_label]:
        raise InputError(
            f"the task {protocol.task_label} differs from the recorded {twins[0]} only in letter case"
        )
    return sorted(logs, key=lambda log: log.header["launch"])


def as_begun(protocol: Protocol, logs: Sequence[Log]) -> Protocol:
    """With the settings that a session must keep."""
    if (stored := next((log.header["protocol"] for log in logs if has_begun(log)), None)) is None:
        return protocol
    fields = type(protocol).model_fields
    kept = {name: stored.get(name, fields[name].default) for name in protocol.kept_for_a_session}
    return protocol.model_copy(update=kept)


def plan_run(
    protocol: Protocol, request: Request, mode: Mode, simulated: bool, logs: Sequence[Log]
) -> RunPlan:
    participant = Participant.named(request.subject, request.session, request.seed, request.counterbalance)
    if request.resume and not logs:
        raise InputError(
            f"nothing to resume: no log of {protocol.name} for {participant.id}; check the IDs and --out"
        )
    begun = [log for log in logs if has_begun(log)]
    played = [log for log in logs if log.trials]
    asked = request.balanced or (request.resume and logs[-1].header["balanced"])
    balanced = played[0].header["balanced"] if played else asked
    if begun:
        participant = _continue_session(participant, request, simulated, begun[0])
    runs = as_begun(protocol, logs).session_runs(participant, mode, balanced)
    if played and request.run != PREPARATION:
        _check_unchanged(played[0], mode, runs)
    run, take = _choose_run(request, runs, played, logs)
    counted = {
        number: _rows(played, number, take if number == run else None) for number in range(1, len(runs) + 1)
    }
    used = {log.header["index"] for log in logs if log.zero is not None}
    return RunPlan(
        participant,
        mode,
        simulated,
        balanced,
        runs,
        run,
        take,
        index=run if run not in used else max(used) + 1,
        launch=logs[-1].header["launch"] + 1 if logs else 1,
        rows=[row for rows in counted.values() for row in rows.values()],
        memory=begun[-1].memory if begun and not request.forget else {},
        opening=run == PREPARATION or not any(map(_has_opening, logs)),
        origin=logs[0].header.get("origin") or logs[0].header["id"] if logs else None,
    )


def _check_unchanged(first: Log, mode: Mode, runs: Sequence[Sequence[Trial]]) -> None:
    if first.header["mode"] != mode:
        raise InputError(
            f"this session began in {first.header['mode']} timing: use its rig, or a new --session. "
            f"If that rig was the slip, move {first.path} and its events out of the data set"
        )
    if first.header["schedule"] != fingerprint(runs):
        raise InputError(
            "the protocol's trials have changed since this session began: undo that, or use a new --session"
        )


def has_begun(log: Log) -> bool:
    """Whether the participant has seen anything that fixes the session."""
    return bool(log.trials or log.memory or _has_opening(log))


def _has_opening(log: Log) -> bool:
    return bool(log.times("prepared"))


def _continue_session(participant: Participant, request: Request, simulated: bool, first: Log) -> Participant:
    if first.header["simulated"] != simulated:
        kind = "simulated" if first.header["simulated"] else "real"
        raise InputError(
            f"this session of {participant.id} holds {kind} data: use another --subject or --session"
        )
    if request.seed not in (None, first.header["seed"]):
        raise InputError(
            f"this session began with --seed {first.header['seed']}: leave --seed out to go on with it"
        )
    number = recorded_number(first.header)
    if request.counterbalance not in (None, number):
        raise InputError(
            f"this session began with the counterbalancing number {number}, not {request.counterbalance}"
        )
    return Participant(participant.subject, participant.session, first.header["seed"], number)


def _choose_run(
    request: Request, runs: Sequence[Sequence[Trial]], played: Sequence[Log], logs: Sequence[Log]
) -> tuple[int, int]:
    if request.run is not None and not PREPARATION <= request.run <= len(runs):
        raise InputError(f"--run must be from 0 to {len(runs)} with this protocol and rig, got {request.run}")
    relevant = [log for log in played if request.run in (None, log.header["run"])]
    if not relevant and request.run is None:
        # Going on into run 1 would tie the session to the timing of the room where it is only prepared.
        preparing = request.resume and logs[-1].header["run"] == PREPARATION and not _has_opening(logs[-1])
        return PREPARATION if preparing else 1, 1
    if not relevant:
        return request.run or PREPARATION, 1
    last = relevant[-1]
    run, take = last.header["run"], last.header["take"]
    done, planned = len(_rows(played, run, take)), len(runs[run - 1])
    if request.resume and done < planned:
        return run, take
    latest = [log for log in logs if request.run in (None, log.header["run"])][-1]
    if request.resume and latest is not last and latest.status != "complete":
        # A later launch ended before its first trial: that is the one to go on with.
        return latest.header["run"], latest.header["take"]
    if request.resume and not any(log.status == "complete" for log in logs[logs.index(last) :]):
        return run, take  # only the last screen is left
    if request.resume:
        raise InputError(f"nothing to resume: run {run} is complete")
    if request.run is not None:
        return run, take + 1
    if done < planned:
        raise InputError(
            f"run {run} stopped after {done} of {planned} trials: "
            f"--resume goes on with it, and --run N repeats it or starts another"
        )
    recorded = {log.header["run"] for log in played}
    unplayed = [number for number in range(1, len(runs) + 1) if number not in recorded]
    if not unplayed:
        raise InputError("every run of this session is recorded: --run N repeats one, --session starts anew")
    return unplayed[0], 1


def _rows(played: Sequence[Log], run: int, take: int | None) -> dict[TrialKey, Row]:
    """The finished trials of one take of a run; by default, of the take that the analysis would use."""
    logs = [log for log in played if log.header["run"] == run]
    if take is None and len({log.header["take"] for log in logs}) > 1:
        takes = [(log.header["take"], trial_rows(event_rows(log), log.header)) for log in logs]
        take = best_take(takes, decision_of(logs[0].header).column)
    return {key: row for log in logs if take in (None, log.header["take"]) for key, row in log.trials.items()}

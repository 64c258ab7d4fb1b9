"""What one person's logs say, in brief. It is kept until a log changes, so that a large study stays quick."""

import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from ...protocols.log import Log, bids
from ...protocols.log.events import event_rows
from ...protocols.log.inventory import find_logs
from ...protocols.log.reader import MALFORMED, TrialKey, decision_of
from ...protocols.log.takes import best_take
from ...protocols.log.verdict import judge_run
from ...protocols.protocol import Protocol
from ...protocols.screening import Performance, measure_rows
from ...protocols.study.journal import journal_folder
from ...protocols.trials import Row
from ...protocols.tsv import replace_file
from ..runtime.plan import PREPARATION
from .replay import replay

ENDED = ("complete", "stopped")


class RunRecord(BaseModel):
    """The latest take of a run."""

    trials: int
    planned: int
    finished: bool
    faults: list[str]
    remarks: list[str]


class StepRecord(BaseModel):
    """One task or form in one visit.

    Attributes
    ----------
    memory
        For a form, its answers: those of the last time that it was finished, if it ever was.
    earnings
        None if the last recording was cut off before it could state them. Online, where a log is
        only the participant's word, they are worked out from the presses.
    doubt
        Where such a log claims trials that its presses do not give.
    """

    runs: dict[int, RunRecord]
    memory: dict[str, Any]
    earnings: Row | None
    performance: Performance | None
    date: str
    simulated: bool
    doubt: str | None = None


class Records(BaseModel):
    """`steps` are by visit and task label. `notes` name what could not be read."""

    stamp: int
    steps: dict[str, dict[str, StepRecord]]
    notes: list[str]


def read_records(root: Path, subject: str, protocols: Mapping[str, Protocol]) -> Records:
    """`protocols` are the study's, by task label."""
    folder = bids.log_folder(root, subject, None)
    files = [(path.name, path.stat()) for path in sorted(folder.rglob("*"))]
    listing = [(name, status.st_size, status.st_mtime_ns) for name, status in files if "." in name]
    stamp = zlib.crc32(repr([_release(), sorted(protocols), listing]).encode(errors="replace"))
    kept = journal_folder(root) / ".cache" / f"{subject}.json"
    with suppress(OSError, ValidationError):
        if (records := Records.model_validate_json(kept.read_bytes())).stamp == stamp:
            return records
    notes: list[str] = []
    grouped = defaultdict(list)
    for log in find_logs(folder, notes) if listing else ():
        if log.damaged:
            notes.append(f"{log.path} has {len(log.damaged)} damaged line(s), which were skipped.")
        if log.header["subject"] == subject:
            grouped[str(log.header["session"]), log.header["task"]].append(log)
        else:
            notes.append(f"{log.path} is a recording of sub-{log.header['subject']}: move it to that folder.")
    steps: dict[str, dict[str, StepRecord]] = defaultdict(dict)
    for (visit, task), logs in grouped.items():
        try:
            steps[visit][task] = _step(
                sorted(logs, key=lambda log: log.header["launch"]), protocols.get(task)
            )
        except MALFORMED:
            notes.append(f"{logs[0].path} or another log of that step has lines that sociolab did not write.")
    records = Records(stamp=stamp, steps=steps, notes=notes)
    with suppress(OSError):  # a data set may be read-only
        replace_file(kept, records.model_dump_json())
    return records


@cache
def _release() -> str:
    return version("sociolab")


def _step(logs: Sequence[Log], protocol: Protocol | None) -> StepRecord:
    played = [log for log in logs if log.trials]
    begun = [log for log in logs if log.trials or log.memory or log.times("prepared")]
    prepared = [log for log in begun if log.times("prepared")]
    runs, rows = {}, list[Row]()
    if begun:
        last = begun[-1] if not played else (prepared or begun)[-1]
        remarks = list(dict.fromkeys(event["text"] for event in last.of("warning")))
        finished = bool(last.times("prepared"))
        runs[PREPARATION] = RunRecord(trials=0, planned=0, finished=finished, faults=[], remarks=remarks)
    for run in sorted({log.header["run"] for log in played}):
        own = [log for log in played if log.header["run"] == run]
        take = own[-1].header["take"]
        runs[run] = _run([log for log in logs if (log.header["run"], log.header["take"]) == (run, take)])
        takes = [(log.header["take"], _trials(log)) for log in own]
        best = best_take(takes, decision_of(own[0].header).column)
        rows += [row for number, trials in takes if number == best for row in trials]
    stated = next((log for log in reversed(logs) if log.trials or log.earnings), logs[-1])
    earnings = None if stated.status == "killed" else stated.earnings
    doubt = None
    if protocol and played and any("online" in log.header for log in logs):
        replayed, earnings, doubt = replay(logs, protocol)
        rows = replayed if doubt else rows
    return StepRecord(
        runs=runs,
        memory=(prepared if prepared and not played else begun or logs)[-1].memory,
        earnings=earnings,
        doubt=doubt,
        performance=measure_rows(protocol, rows) if protocol and rows else None,
        date=logs[-1].header["date"],
        simulated=any(log.header["simulated"] for log in logs),
    )


def _run(logs: Sequence[Log]) -> RunRecord:
    """A take is judged over all of its launches, but being cut short is no fault once it has gone on."""
    played = [log for log in logs if log.trials]
    trials, planned = sum(len(log.trials) for log in played), played[0].header["trials"]
    since = logs[logs.index(played[-1]) :]
    finished = any(log.status in ENDED for log in since)
    verdicts = [judge_run(log) for log in played]
    faults = [fault for one in verdicts for fault in one.faults if not (finished and fault == one.unfinished)]
    return RunRecord(
        trials=trials,
        planned=planned,
        finished=finished,
        faults=list(dict.fromkeys(faults)),
        remarks=list(dict.fromkeys(remark for verdict in verdicts for remark in verdict.remarks)),
    )


def _trials(log: Log) -> list[Row]:
    """Each finished trial, with its decision's button and response time."""
    phase = decision_of(log.header).phase
    decisions: dict[Any, Row] = {
        (row.get("block"), row.get("trial")): row for row in event_rows(log) if row["trial_type"] == phase
    }
    rows: dict[TrialKey, Row] = {key: decisions.get(key, row) for key, row in log.trials.items()}
    return list(rows.values())

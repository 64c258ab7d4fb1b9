"""The slow work on what has come in: judging whether a visit is whole, and writing events and tables."""

import os
import signal
import threading
from collections.abc import Sequence
from multiprocessing import parent_process
from pathlib import Path

from ...protocols.errors import InputError
from ...protocols.log import bids
from ...protocols.log.reader import MALFORMED
from ...protocols.study.study import Study
from ...tasks.study.progress import Progress
from ...tasks.study.table_files import refresh_tables
from .intake import logs_of

_study: Study  # in the clerk's own process, which keeps this work from delaying anyone's save


def outcome_of(person: Progress, visit: str) -> str:
    """`completed`, `declined` or `unfinished`."""
    states = {stage.state for stage in person.stages if stage.visit == visit}
    return (
        "declined" if "declined" in states else "completed" if states <= {"done", "skipped"} else "unfinished"
    )


def write_events(study: Study, subject: str) -> list[str]:
    """Gives notes on what could not be written."""
    notes = []
    for path in logs_of(study, subject):
        try:
            for log in bids.read_logs([path]):
                bids.refresh_events(log, study.root)
        except (OSError, *MALFORMED) as error:
            notes.append(f"The events of {path} could not be written: {error}")
    return notes


def start(source: Path, rehearsal: bool) -> None:
    global _study
    _study = Study(source, rehearsal)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server has last work for it
    threading.Thread(target=_leave_with_the_server, daemon=True).start()


def judge(subject: str, visit: str) -> tuple[str, list[str]]:
    person = Progress.enrolled(_study, subject)
    outcome = outcome_of(person, visit)
    notes = [] if outcome == "unfinished" else write_events(_study, subject)
    return outcome, notes + [f"sub-{subject}: {fault}" for stage in person.stages for fault in stage.faults]


def tidy(subjects: Sequence[str]) -> list[str]:
    notes = [note for subject in subjects for note in write_events(_study, subject)]
    try:
        refresh_tables(_study)
    except (InputError, OSError) as error:
        notes.append(f"The recordings are safe, but the tables are not up to date: {error}")
    return notes


def _leave_with_the_server() -> None:
    if server := parent_process():
        server.join()
        os._exit(0)

"""Mistakes in typing a command, which would split one person's runs, join two people's, or spoil a run."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from ...protocols.errors import InputError
from ...protocols.log import Log
from ...protocols.log.bids import log_folder, log_paths
from ...protocols.log.inventory import distinct_logs
from ...protocols.log.names import labels_in
from ...protocols.log.verdict import judge_run
from ...protocols.participant import Participant, plain_id
from ..runtime.plan import PREPARATION, RunPlan

LONGEST_VISIT = timedelta(hours=12)


def check_launch(root: Path, task: str, rig: str, plan: RunPlan, logs: Sequence[Log]) -> None:
    """`logs` are the session's own. Simulated people are exempt: nothing of theirs can be lost."""
    last = next((log for log in reversed(logs) if log.trials), None)
    doubts = _on_going_on(rig, plan, last) if last else _on_beginning(root, task, plan)
    if not plan.simulated and (doubt := next(doubts, None)):
        raise InputError(f"{doubt}. If the command is right, add --as-typed")


def _on_going_on(rig: str, plan: RunPlan, last: Log) -> Iterator[str]:
    header = last.header
    began = datetime.fromisoformat(header["date"])
    if datetime.now().astimezone() - began > LONGEST_VISIT:
        yield f"{plan.participant.id} played this session on {began:%Y-%m-%d}, so this may be someone else"
    if plan.mode == "fmri" and plan.run != PREPARATION and rig != header["rig"]["name"]:
        # Another rig's leading pulses or mirror would spoil the run, and no verdict could tell.
        yield f"run {header['run']} used the rig {header['rig']['name']}, not {rig}"
    repeated_again = plan.run == header["run"] and plan.take > header["take"] > 1
    if repeated_again and last.status == "complete" and judge_run(last).usable:
        yield f"run {plan.run} has just been repeated, and is usable: for the next run, leave out --run"


def _on_beginning(root: Path, task: str, plan: RunPlan) -> Iterator[str]:
    person = plan.participant
    own = log_folder(root, person.subject, person.session)
    alike = (
        path
        for path in log_paths(root)
        if f"_task-{task}_" in path.name and path.parent != own and _alike(person, path.name)
    )
    for log in distinct_logs(alike, []):
        if log.trials or log.times("prepared"):
            yield f"{log.path.parent} has this task under nearly the same IDs: check --subject and --session"
    if plan.run > 1:
        yield f"{own.resolve()} holds no run of {task} before run {plan.run}: check the IDs and --out"


def _alike(person: Participant, file_name: str) -> bool:
    """The same but for leading zeros, or for a session that only one of them has."""
    entities = labels_in(file_name)
    sessions = {person.session, entities.get("ses")}
    return plain_id(entities["sub"]) == plain_id(person.subject) and (
        len({plain_id(label) for label in sessions if label}) <= 1
    )

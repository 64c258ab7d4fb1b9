"""Playing a log's presses through the task again, since a participant's own browser may claim anything."""

import json
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ...hardware.rig import Rig
from ...protocols.log import Log
from ...protocols.log.reader import Event, TrialKey, from_numpy
from ...protocols.protocol import Protocol
from ...protocols.settings import validate
from ...protocols.timing import draw_durations, lay_out
from ...protocols.trials import Row, Trial
from ..runtime.steps import Phase, Remember, Response, Result, Slots, Update, seconds_in
from ..runtime.task import Task
from ..session.launch import new_task
from ..session.planning import Request, plan_run

Shown = tuple[str, deque[Event]]  # a phase's name, and its responses


class Replayed(NamedTuple):
    """What follows from the presses. `doubt` says where the logs claim something else."""

    rows: list[Row]
    earnings: Row
    doubt: str | None


def replay(logs: Sequence[Log], current: Protocol) -> Replayed:
    """Play one session's logs.

    The protocol, IDs and counterbalancing come from the header, which the server wrote. Only the
    files are those of the `current` protocol, since a log must never choose what script is run.
    """
    header = logs[-1].header
    files = current.model_dump(include={"paradigm", "images", "font"})
    protocol = validate(type(current), header["protocol"] | files, logs[-1].path)
    request = Request(
        header["subject"],
        header["session"],
        balanced=header["balanced"],
        counterbalance=header["counterbalance"],
    )
    plan = plan_run(protocol, request, "behavioural", False, [])
    task = new_task(protocol, Rig.model_validate(header["rig"]), plan)
    waiting: dict[TrialKey, tuple[Trial, Slots]] = {}
    for run, trials in enumerate(plan.runs, start=1):
        durations = draw_durations(
            trials, protocol.timing.behavioural, plan.participant.random("jitter", run)
        )
        waiting |= {(t.block, t.trial): (t, s) for t, s in zip(trials, lay_out(durations, None), strict=True)}
    differing, earned = [], set[str]()
    for log in logs:
        shown = _phases_by_trial(log)
        task.crossed_arrows = log.header["versions"]["sociolab"] == "0.2.0"
        for event in log.of("trial", "remember"):
            if event["event"] == "remember":
                task.memory.update({k: v for k, v in event["values"].items() if k not in earned})
            elif (key := (event["block"], event["trial"])) in waiting:
                trial, slots = waiting.pop(key)
                row = _play(task, trial, slots, shown.get(key, []), earned)
                if not _agree(row, log.trials[key], trial, protocol):
                    differing.append(key)
            elif key[0] > 0:
                differing.append(key)
    doubt = "{} trial(s) do not follow from the presses, first block {}, trial {}"
    earnings = json.loads(json.dumps(dict(task.earnings()), default=from_numpy))
    return Replayed(task.rows, earnings, doubt.format(len(differing), *differing[0]) if differing else None)


def _phases_by_trial(log: Log) -> dict[TrialKey, list[Shown]]:
    """Without those that a pause cut off."""
    phases: list[tuple[Any, Shown]] = []
    for event in log.of("phase", "response", "interrupted"):
        if event["event"] == "phase":
            phases.append(((event.get("block"), event.get("trial")), (event["name"], deque())))
        elif event["event"] == "interrupted":
            del phases[max(0, len(phases) - event["phases"]) :]
        elif phases:
            phases[-1][1][1].append(event)
    by_trial: dict[TrialKey, list[Shown]] = {}
    for key, shown in phases:
        by_trial.setdefault(key, []).append(shown)
    return by_trial


def _play(task: Task[Any], trial: Trial, slots: Slots, shown: Sequence[Shown], earned: set[str]) -> Row:
    """`earned` collects what trials put in the task's memory, for which the log's word is not taken."""
    script, later = task.play(trial, slots), deque(shown)
    row: Row = {}
    response: Response | None = None
    answers: Iterator[Response] = iter(())
    with suppress(StopIteration):
        while True:
            step, response = script.send(response), None
            if isinstance(step, Result):
                if not row:
                    row.update(block=trial.block, trial=trial.trial)
                    task.rows.append(row)
                row.update(step.values)
            elif isinstance(step, Remember):
                task.memory.update(step.values)
                earned.update(step.values)
            elif isinstance(step, Phase):
                while later and later[0][0] != step.name:
                    later.popleft()
                if not later and (row or seconds_in(step.slot) is None):
                    break  # the tab was closed here
                answers = _answers(step, later.popleft()[1] if later else ())
            if isinstance(step, Phase | Update):
                response = next(answers, None)
    return row


def _answers(phase: Phase, logged: Sequence[Event]) -> Iterator[Response]:
    roles = phase.roles
    for event in logged:
        if event["role"] in roles:
            at = (event["at"][0], event["at"][1]) if event.get("at") else None
            yield Response(event["role"], roles.index(event["role"]), event["response_time"], at=at)


def _agree(row: Row, logged: Row, trial: Trial, protocol: Protocol) -> bool:
    """In the protocol's own columns. Typed text is not logged, so what follows from it is unknown."""
    known = (column.name for column in protocol.columns if row.get(column.name) is not None)
    names = {
        protocol.answer_column,
        *known,
        *trial.conditions,
        *(name for own in trial.options.values() for name in own),
    }
    return all(_alike(row.get(name), logged.get(name)) for name in names)


def _alike(ours: object, theirs: object) -> bool:
    if isinstance(ours, float) and isinstance(theirs, float | int):
        return abs(ours - theirs) <= 2e-4  # times are logged rounded
    return bool(ours == theirs)

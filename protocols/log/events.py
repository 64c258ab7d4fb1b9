"""BIDS events, derived from a log and from nothing else."""

from typing import Any

from ..trials import Row
from . import Log
from .reader import Event

FIXED_COLUMNS = {
    "onset": {"Description": "The measured flip, from the run's zero", "Units": "s"},
    "duration": {"Description": "Until the next phase's measured flip", "Units": "s"},
    "trial_type": {
        "Description": "The phase. Prefixed practice_ in practice, and interrupted_ if it was cut off"
    },
    "planned_onset": {
        "Description": "When the phase was due; after an answer, the next frame that could show it",
        "Units": "s",
    },
    "block": {"Description": "The block, counted through the session"},
    "trial": {"Description": "The trial, counted within its block"},
    "response_time": {"Description": "From this phase's onset to its last accepted press", "Units": "s"},
    "response": {"Description": "The role of the button in that press"},
    "interrupted": {"Description": "1 if the trial was paused; it began again unless its outcome was known"},
    "note": {"Description": "The label of the operator's note"},
    "simulated": {"Description": "1 if a model answered or a device was emulated"},
}


def event_rows(log: Log) -> list[Row]:
    """One row for each phase and note. A trial's values stand on each of its rows.

    In the scanner only the run itself has rows; instructions and practice stay in the log.
    """
    zero = log.zero
    if zero is None:
        return []
    in_scanner = log.header["mode"] == "fmri"
    paused = {(event.get("block"), event.get("trial")) for event in log.of("interrupted")}
    rows: list[Row] = []
    for phase in _phases(log):
        if in_scanner and not phase["in_run"]:
            continue
        key: Any = (phase.get("block"), phase.get("trial"))
        row: Row = {
            "onset": round(phase["time"] - zero, 4),
            "duration": round(phase["end"] - phase["time"], 4),
            "trial_type": phase["name"],
            "planned_onset": round(phase["planned"] - zero, 4),
            "response_time": phase.get("response_time"),
            "response": phase.get("role"),
        }
        if key[0] == 0:
            row["trial_type"] = f"practice_{phase['name']}"
        elif phase.get("cut") or (key[0] and key not in log.trials):
            row.update(trial_type=f"interrupted_{phase['name']}", block=key[0], trial=key[1], interrupted=1)
        elif key[0]:
            row = {**log.trials[key], **row, "interrupted": int(key in paused)}
        rows.append(row)
    rows += [
        {"onset": round(note["time"] - zero, 4), "duration": 0, "trial_type": "note", "note": note["label"]}
        for note in log.of("note")
        if note["time"] >= zero
    ]
    simulated = int(log.header["simulated"])
    return [{**row, "simulated": simulated} for row in sorted(rows, key=lambda row: row["onset"] or 0)]


def event_columns(log: Log) -> dict[str, dict[str, Any]]:
    """The events' columns in order, each as the sidecar describes it."""
    columns: dict[str, dict[str, Any]] = {**FIXED_COLUMNS, **log.header["columns"]}
    for row in log.trials.values():
        for name in row:
            columns.setdefault(name, {"Description": "Recorded by the task"})
    return columns


def _phases(log: Log) -> list[Event]:
    """Phase events, each with its end, its answer and whether a pause cut it off."""
    phases: list[Event] = []
    latest = log.header["time"]
    for event in log.events:
        kind = event["event"]
        if kind == "phase":
            if phases:
                phases[-1]["end"] = event["time"]
            phases.append(dict(event))
        elif kind == "response" and phases:
            phases[-1].update(role=event["role"], response_time=round(event["response_time"], 4))
        elif kind == "interrupted":
            for phase in phases[max(0, len(phases) - event["phases"]) :]:
                phase["cut"] = True
        if kind != "zero":
            latest = max(latest, event["time"])
    if phases:
        phases[-1]["end"] = latest
    return phases

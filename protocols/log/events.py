"""BIDS events, derived from a log and from nothing else."""

from collections.abc import Iterable, Mapping
from math import inf
from typing import Any

from ..trials import Row
from .flags import flag_trials, shown_phases
from .reader import Event, Log, decision_of

PHASE_COLUMNS = (
    "onset",
    "duration",
    "trial_type",
    "planned_onset",
    "response",
    "response_time",
    "note",
    "presented_item",
)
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
    "simulated": {"Description": "1 if a model answered, a device was emulated or a study was rehearsed"},
}
FLAG_COLUMNS = {
    "spoiled": {"Description": "Why the trial's answer or display cannot be trusted; n/a if it is sound"},
    "caveat": {"Description": "What else befell a trial whose answer counts"},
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
    simulated = int(log.header["simulated"])
    rows: list[Row] = []
    phases = shown_phases(log)
    spoiled, caveats = flag_trials(log, phases)
    for phase in phases:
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
            row["spoiled"], row["caveat"] = spoiled.get(key), caveats.get(key)
        row["simulated"] = simulated
        rows.append(row)
    note_row: Row = {"duration": 0, "trial_type": "note", "simulated": simulated}
    rows += [
        {**note_row, "onset": round(note["time"] - zero, 4), "note": note["label"]}
        for note in log.of("note")
        if note["time"] >= zero
    ]
    since = zero if in_scanner else -inf
    rows += [{**row, "simulated": simulated} for row in _presented(log, zero, since)]
    return sorted(rows, key=lambda row: row["onset"] or 0)


def _presented(log: Log, zero: float, since: float) -> list[Row]:
    """A row for each sound, movie and PsychoPy stimulus, with its own measured onset."""
    rows: list[Row] = []
    begun: dict[tuple[str, str], tuple[Row, Event]] = {}
    for event in log.of("sound", "sound_off", "stimulus", "stimulus_off"):
        kind, _, off = event["event"].partition("_")
        if off and (kind, event["name"]) in begun:
            row, start = begun.pop((kind, event["name"]))
            row["duration"] = round(min(max(0, event["time"] - start["time"]), start.get("seconds", inf)), 4)
        elif not off and event["time"] >= since:
            row = {"onset": round(event["time"] - zero, 4), "duration": event.get("seconds")}
            rows.append(row | {"trial_type": f"{kind}_onset", "presented_item": event["name"]})
            begun[kind, event["name"]] = rows[-1], event
    return rows


def event_columns(log: Log) -> dict[str, dict[str, Any]]:
    """The events' columns in order, each as the sidecar describes it."""
    columns: dict[str, dict[str, Any]] = {**FIXED_COLUMNS, **log.header["columns"]}
    for row in log.trials.values():
        for name in row:
            columns.setdefault(name, {"Description": "Recorded by the task"})
    if next(log.of("sound", "stimulus"), None):
        columns["presented_item"] = {"Description": "In a sound_onset or stimulus_onset row, what began"}
    return {**columns, **FLAG_COLUMNS}


def trial_rows(events: Iterable[Row], header: Mapping[str, Any], columns: Iterable[str] = ()) -> list[Row]:
    """One row for each finished trial, with the decision's response time. It has at least these columns."""
    decision = decision_of(header)
    blank: Row = {name: None for name in columns if name not in PHASE_COLUMNS}
    trials: dict[tuple[object, object], Row] = {}
    for event in events:
        key = (event.get("block"), event.get("trial"))
        if key[0] is None or str(event["trial_type"]).startswith("interrupted_"):
            continue
        if key not in trials:
            values = {name: value for name, value in event.items() if name not in PHASE_COLUMNS}
            trials[key] = {**blank, **values, "response_time": None}
        # A slider that was moved and never confirmed has presses, but no answer.
        if event["trial_type"] == decision.phase and event.get(decision.column) is not None:
            trials[key]["response_time"] = event.get("response_time")
    return list(trials.values())

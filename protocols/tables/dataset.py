"""Reading a data set that sociolab recorded as one trial table."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..catalogue import is_built_in, resolve_protocol
from ..errors import InputError
from ..log.bids import stem
from ..log.inventory import Recording, find_recordings
from ..log.names import RecordingKey
from ..log.reader import decision_of
from ..log.takes import best_take
from ..protocol import Protocol
from ..questions import remembered_answers
from ..scripts import is_script
from ..study.exclusions import Exclusion, without_excluded
from ..trials import Row

if TYPE_CHECKING:
    import pandas as pd

# What may differ between the variants of one task.
SURFACE = (
    "name", "text", "language", "font", "images", "timing", "design", "final_screen", "practice_trials",
    "maximum_payment",
)  # fmt: skip


def read_dataset(
    path: Path, protocol: Protocol | None, excluded: list[Exclusion] | None = None
) -> tuple["pd.DataFrame", Protocol, list[str]]:
    """The trials, indexed by file and number; the protocol; and notes for the user. Cells may be text."""
    import pandas as pd

    recordings, protocol, notes = read_recordings(path, protocol, excluded)
    rows, places = [], []
    answers: dict[Hashable, Row] = defaultdict(dict)
    for recording in recordings:
        answers[RecordingKey.of(recording.summary)[:2]] |= remembered_answers(recording.summary.get("memory"))
    for recording in recordings:
        summary, file = recording.summary, f"the trials of {recording.source}"
        who = {
            "participant_id": f"sub-{summary['subject']}",
            "session": summary["session"],
            "run": summary["index"],
        }
        asked = answers[RecordingKey.of(summary)[:2]]
        deadlines = _other_deadlines(summary, protocol)
        rows += [{**who, **trial, **deadlines} for trial in recording.trials]
        for row in rows[-len(recording.trials) :] if asked else ():
            row |= {name: answer for name, answer in asked.items() if name not in row}
        places += [(file, number + 1) for number in range(len(recording.trials))]
    table = pd.DataFrame(rows, pd.MultiIndex.from_tuples(places), dtype=object)
    if table["session"].isna().all():
        return table.drop(columns="session"), protocol, notes
    return table.fillna({"session": "none"}), protocol, notes


def _other_deadlines(summary: Mapping[str, Any], protocol: Protocol) -> Row:
    """Those of a recording, such as one in the scanner, that are not the ones that a fit would assume."""
    stored, found = summary["protocol"].get("timing", {}).get(summary["mode"], {}), Row()
    for decision in protocol.decisions:
        if decision.time and decision.phase in stored:
            seconds = (stored[decision.phase] or {}).get("max", inf)
            found |= {decision.deadline: seconds} if seconds != protocol.deadline(decision.phase) else {}
    return found


def read_recordings(
    path: Path, protocol: Protocol | None, excluded: list[Exclusion] | None = None
) -> tuple[list[Recording], Protocol, list[str]]:
    """The recordings that count: of one task, and of each repeated run only its best take.

    `excluded` collects whom a study's rules left out.
    """
    notes: list[str] = []
    found = find_recordings(path, notes)
    if found:
        found = _of_one_task(found, protocol, path, notes)
        found, applied = without_excluded(found, lambda one: (one.source, one.summary))
        notes += map(str, applied)
        if excluded is not None:
            excluded += applied
    sessions = _grouped(found, lambda recording: RecordingKey.of(recording.summary)[:2])
    sessions = [own for own in sessions if _is_one_person(own, notes)]
    if not sessions:
        raise InputError("\n".join([f"{path} holds no finished trials that can be used", *notes[:20]]))
    if protocol is None:
        first = sessions[0][0]
        if is_script(first.summary["protocol"]["paradigm"]):
            # Data are passed around, so they never choose which code runs.
            raise InputError(f"{path} was recorded with a lab's own script: pass its file with --protocol")
        protocol = resolve_protocol(first.summary["protocol"], first.source)
    elif (stored := sessions[0][0].summary["protocol"]).get("name") == protocol.name and is_built_in(
        protocol
    ):
        # The name only picks the task: a study may have played it with settings of its own.
        with suppress(InputError):
            protocol = resolve_protocol({**stored, "paradigm": protocol.paradigm}, path)
    kept: list[Recording] = []
    for own in sessions:
        notes += _on_gaps(own) if path.is_dir() else []
        for takes in _grouped(own, lambda recording: recording.summary["run"]):
            parts = _best_take(takes, notes)
            notes += _on_verdicts(parts)
            kept += _without_overlap(parts, notes)
    return kept, protocol, notes


def _grouped(found: list[Recording], key: Callable[[Recording], Hashable]) -> list[list[Recording]]:
    groups = defaultdict(list)
    for recording in found:
        groups[key(recording)].append(recording)
    return list(groups.values())


def _of_one_task(
    found: list[Recording], protocol: Protocol | None, path: Path, notes: list[str]
) -> list[Recording]:
    tasks = sorted({recording.summary["task"] for recording in found})
    if protocol is not None and protocol.task_label in tasks:
        wanted = [protocol.task_label]
    elif protocol is not None:
        paradigms = {r.summary["task"]: Path(r.summary["protocol"]["paradigm"]).name for r in found}
        wanted = [task for task in tasks if paradigms[task] == Path(protocol.paradigm).name]
    else:
        wanted = tasks
    if len(wanted) > 1 and _are_variants([one for one in found if one.summary["task"] in wanted]):
        notes.append(
            f"The tasks {', '.join(wanted)} differ only in wording, pictures, timing or pay, so they "
            "are pooled; the column variant tells them apart."
        )
        found = [
            replace(one, trials=[{**trial, "variant": one.summary["task"]} for trial in one.trials])
            for one in found
        ]
    elif len(wanted) != 1:
        raise InputError(
            f"{path} holds the task(s) {', '.join(tasks)}: name the protocol of one with --protocol"
        )
    if others := [task for task in tasks if task not in wanted]:
        alike = [
            t for t in others if _are_variants([one for one in found if one.summary["task"] in (t, *wanted)])
        ]
        advice = " To pool its variants, give --protocol a built-in's name or a file of another name." * bool(
            alike
        )
        notes.append(f"Only the task {', '.join(wanted)} was read, not {', '.join(others)}.{advice}")
    return [recording for recording in found if recording.summary["task"] in wanted]


def _are_variants(recordings: list[Recording]) -> bool:
    """Tasks with the same rules, of which nobody played two in one session."""
    rules = [
        {
            name: Path(value).name if name == "paradigm" else value
            for name, value in stored.items()
            if name not in SURFACE
        }
        for stored in (one.summary["protocol"] for one in recordings)
    ]
    keys = {RecordingKey.of(one.summary)[:3] for one in recordings}
    # A later release may store further settings.
    same = all(own.get(name, value) == value for own in rules for name, value in rules[0].items())
    return same and len({key[:2] for key in keys}) == len(keys)


def _is_one_person(session: list[Recording], notes: list[str]) -> bool:
    """One session has one seed, uses each number once, and each of its logs knows the first."""
    person, files = f"sub-{session[0].summary['subject']}", ", ".join(str(one.source) for one in session)
    numbers = Counter(one.summary["index"] for one in session)
    origins = [
        {one.origin for one in run} - {None} for run in _grouped(session, lambda one: one.summary["run"])
    ]
    kinds = {(one.summary["seed"], one.summary["simulated"], one.summary["subject"]) for one in session}
    if len(kinds) > 1 or max(numbers.values()) > 1 or max(map(len, origins)) > 1:
        notes.append(
            f"{person} was left out: more than one person was recorded under this ID, "
            f"in {files}. Give one of "
            "them a new ID, in the names of their folders and files, those in sourcedata included."
        )
        return False
    if len(set().union(*origins)) > 1:
        notes.append(
            f"The runs of {person} were begun apart from each other; "
            f"check that they are one person's: {files}."
        )
    return True


def _on_gaps(session: list[Recording]) -> Iterator[str]:
    summary = session[0].summary
    numbers, runs = ({one.summary[name] for one in session} for name in ("index", "run"))
    stored: Any = summary["protocol"].get("timing", {}).get(summary["mode"], {})
    name = stem(summary).rpartition("_run-")[0]
    if lacking := [run for run in range(1, min(stored.get("runs", 1), 50) + 1) if run not in runs]:
        yield f"{name} has no trials of its run(s) {', '.join(map(str, lacking))}."
    elif lacking := [number for number in range(1, min(max(numbers), 100)) if number not in numbers]:
        yield f"{name}_run-{lacking[0]:02d} is missing or has no trials, though later recordings are here."


def _best_take(recordings: list[Recording], notes: list[str]) -> list[Recording]:
    takes = [(one.summary["take"], one.trials) for one in recordings]
    best = best_take(takes, decision_of(recordings[0].summary).column)
    for one in recordings:
        if one.summary["take"] != best:
            why = (
                "a repeat of the same run" if one.summary["take"] < best else "a fuller take of the same run"
            )
            notes.append(f"{one.name} was left out: {why} is used.")
    return [one for one in recordings if one.summary["take"] == best]


def _on_verdicts(parts: list[Recording]) -> Iterator[str]:
    for one in parts:
        verdict = one.summary.get("verdict") or {}
        mended = verdict.get("unfinished") if one is not parts[-1] else None
        if faults := [fault for fault in verdict.get("faults", ()) if fault != mended]:
            yield f"{one.name} has the verdict repeat, and no better take: {' '.join(faults)}"
        elif not verdict and one is parts[-1] and one.summary.get("status") not in ("complete", "stopped"):
            yield f"{one.name} was cut short after {len(one.trials)} trial(s)."


def _without_overlap(parts: list[Recording], notes: list[str]) -> Iterator[Recording]:
    """A run that was resumed from a cut-off log has played some trials twice."""
    seen: set[tuple[str, str]] = set()
    for one in parts:
        new = {key: row for row in one.trials if (key := (str(row["block"]), str(row["trial"]))) not in seen}
        if again := len(one.trials) - len(new):
            notes.append(f"{one.name} plays {again} trial(s) a second time; the first answers are used.")
        elif (before := one.summary.get("trials_before", 0)) > len(seen):
            earlier = ", ".join(part.name for part in parts[: parts.index(one)]) or "no file"
            notes.append(
                f"{one.name} resumes a run after {before} trials, but only {len(seen)} are in {earlier}."
            )
        seen.update(new)
        if new:
            yield replace(one, trials=list(new.values()))

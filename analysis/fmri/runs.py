"""Scanner runs and their events: from a data set of ours, or from any BIDS data set."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.log import read_log
from ...protocols.log.bids import events_text
from ...protocols.log.derived import EventsFile
from ...protocols.log.inventory import Recording, list_files
from ...protocols.log.names import RecordingKey
from ...protocols.protocol import Protocol
from ...protocols.settings import one_of
from ...protocols.tables.dataset import read_recordings
from ...protocols.tsv import read_table
from .names import RunKey, acquisition, chosen, entities, spelt
from .pulses import ScannerPulses, pulses_of


@dataclass(frozen=True)
class Run:
    """
    Attributes
    ----------
    events
        One row a phase. `missed` marks the rows of trials with no answer, and `unsound` of spoiled ones.
    doubt
        Why the verdict puts the zero in doubt, if it does.
    end
        Seconds from zero to the run's planned end, or to where it was cut off. Unknown for others' events.
    recorded
        The numbers of all the session's recordings, with those that are not analysed.
    repeated
        Whether any of those was given up or replaced by another take.
    acquisition
        For others' events whose run numbers repeat, what else names their series, as in dir-AP_run-1.
    """

    key: RunKey
    task: str
    events: pd.DataFrame
    recorded: frozenset[int]
    repeated: bool = False
    end: float | None = None
    complete: bool = True
    simulated: bool = False
    pulses: ScannerPulses | None = None
    doubt: str | None = None
    acquisition: str = ""

    @property
    def stem(self) -> str:
        return f"{self.key.visit}_task-{self.task}_run-{self.key.number:02d}"

    def check_zero(self, trust_zero: bool) -> None:
        if self.doubt and not trust_zero:
            raise InputError(
                f"{self.key}: every onset is in doubt. {self.doubt} Correct it with `sociolab events LOG "
                f"--leading-pulses N`, leave the run out with --skip {self.key}, or pass --trust-zero"
            )


def own_runs(
    data: Path, protocol: Protocol | None, only: Sequence[str], skip: Sequence[str]
) -> tuple[list[Run], Protocol, list[str]]:
    """Of each repeated run only the take that `sociolab fit` uses."""
    recordings, protocol, notes = read_recordings(data, protocol)
    scanned = [recording for recording in recordings if recording.summary["mode"] == "fmri"]
    if not scanned:
        raise InputError(f"{data} has no scanner runs: they need a rig with a scanner, given with --rig")
    real = [recording for recording in scanned if not recording.summary["simulated"]]
    if 0 < len(real) < len(scanned):
        notes.append(
            f"{len(scanned) - len(real)} simulated run(s) were left out, so that only real ones remain."
        )
    by_key = {RunKey.of(recording.name): recording for recording in real or scanned}
    used = {RecordingKey.of(recording.summary) for recording in scanned}
    files = list_files(data if data.is_dir() else data.parent, [])
    recorded = used | set(map(RecordingKey.named, files.events))
    runs = [_own_run(by_key[key], protocol, used, recorded) for key in chosen(by_key, only, skip)]
    return runs, protocol, notes


def foreign_runs(data: Path, task: str | None, only: Sequence[str], skip: Sequence[str]) -> list[Run]:
    files = sorted(data.glob("sub-*/**/func/sub-*_events.tsv"))
    tasks = sorted({entities(file.name).get("task", "") for file in files})
    if not tasks:
        raise InputError(f"{data} is no BIDS data set with sub-*/func/*_events.tsv files")
    if task not in tasks and (task or len(tasks) > 1):
        raise InputError(f"{data}: name one of its tasks with --task; {one_of(task, tasks)}")
    task = task or tasks[0]
    visits: dict[str, list[Path]] = {}
    for file in (file for file in files if entities(file.name).get("task", "") == task):
        visits.setdefault(RunKey.of(file.name).visit, []).append(file)
    keys, named = dict[RunKey, Path](), dict[RunKey, str]()
    for own in visits.values():
        own.sort(key=lambda file: RunKey.of(file.name))
        repeats = len({RunKey.of(file.name) for file in own}) < len(own)
        for number, file in enumerate(own, start=1):
            key = RunKey.of(file.name)._replace(number=number) if repeats else RunKey.of(file.name)
            keys[key], named[key] = file, spelt(acquisition(file.name)) if repeats else ""
    return [
        Run(
            key,
            task,
            _read_events(keys[key]),
            frozenset(other.number for other in keys if other[:2] == key[:2]),
            acquisition=named[key],
        )
        for key in chosen(keys, only, skip)
    ]


def finished(events: pd.DataFrame) -> "pd.Series[bool]":
    """Which rows belong to a trial that counts."""
    return events["trial"].notna() & ~events["trial_type"].str.startswith("interrupted_")


def _own_run(
    recording: Recording, protocol: Protocol, used: set[RecordingKey], recorded: set[RecordingKey]
) -> Run:
    summary, log = recording.summary, read_log(recording.log) if recording.log else None
    if recording.events:
        text = pd.DataFrame(EventsFile(recording.events, None).rows).to_csv(sep="\t", index=False)
    else:
        assert log is not None
        text = events_text(log)
    key, events = RunKey.of(recording.name), _read_events(recording.source, text)
    events["missed"] = finished(events) & events[protocol.answer_column].isna()
    if "spoiled" in events:
        events["unsound"] = events["spoiled"].notna() & ~events["missed"]
    lead_out = events.loc[events["trial_type"] == "lead_out", "planned_onset"]
    if len(lead_out):
        end = lead_out.iloc[-1] + summary["protocol"]["timing"]["fmri"]["lead_out"]
    else:
        end = (events["onset"] + events["duration"]).max()
    siblings = {other for other in recorded if other[:3] == RecordingKey.of(summary)[:3]}
    return Run(
        key,
        summary["task"],
        events,
        recorded=frozenset(other.number for other in siblings),
        repeated=bool(siblings - used),
        end=float(end),
        complete=bool(len(lead_out)),
        simulated=bool(summary["simulated"]),
        pulses=pulses_of(log) if log and log.zero is not None else None,
        doubt=next(iter(summary.get("verdict", {}).get("doubts", ())), None),
    )


def _read_events(path: Path, text: str | None = None) -> pd.DataFrame:
    events = read_table(path if text is None else StringIO(text), text=("trial_type",))
    for name in ("onset", "duration", "trial_type"):
        if name not in events:
            raise InputError(f"{path}: no column {name!r}")
    for name in ("onset", "duration"):
        seconds = pd.to_numeric(events[name], errors="coerce")
        unknown = events[name].isna() & (name == "duration")
        if (wrong := ~(np.isfinite(seconds) | unknown) | ((seconds < 0) & (name == "duration"))).any():
            row = wrong.idxmax()
            raise InputError(f"{path}, row {row}: {name} must be seconds, not {events[name][row]!s}")
        events[name] = seconds.astype(float)
    kinds = events["trial_type"].astype("str").fillna("").str.lower()
    return events.assign(trial_type=kinds, missed=False, unsound=False).sort_values(
        "onset", kind="stable", ignore_index=True
    )

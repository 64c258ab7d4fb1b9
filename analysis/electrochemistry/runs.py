"""From runs of ours and their recordings to epochs: align, predict, cut."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.log import Log, read_log
from ...protocols.log.inventory import find_logs
from ...protocols.tsv import refuse_existing, write_table
from ..alignment import Alignment, align
from .epochs import cut_epochs, trial_events
from .series import analytes_in, checked_series, is_simulated, read_measurements
from .sweeps import Sweeps

if TYPE_CHECKING:
    from .ensemble import Ensemble


@dataclass(frozen=True)
class EpochSettings:
    """`channel` and `ramp_start` are as in `Sweeps`. `sync`, `start` and `stop` go to `align`."""

    channel: str | None = None
    ramp_start: int | None = None
    sync: str | None = None
    start: float = -np.inf
    stop: float = np.inf
    include_simulated: bool = False


def run_name(log: Log) -> str:
    return log.path.name.removesuffix(".jsonl").removesuffix("_log")


def runs_in(path: Path, notes: list[str]) -> list[Log]:
    """One log, or those of a data set that hold trials."""
    logs = [log for log in find_logs(path, notes) if log.trials] if path.is_dir() else [read_log(path)]
    if not logs:
        raise InputError(f"{path} holds no log with finished trials under sourcedata/")
    return logs


def write_epochs(
    logs: Path,
    recordings: Path,
    source: "Ensemble | Path",
    out: Path,
    settings: EpochSettings,
    progress: bool = False,
) -> Iterator[str]:
    """For each run, write *_epochs.tsv, *_alignment/ and any predicted *_concentrations.tsv, and say so.

    Parameters
    ----------
    logs, recordings
        A log and its recording; or a data set, and a folder of ABF files whose names begin as the logs' do.
    source
        An ensemble; or a series on the recording's clock, or a folder of them, named in the same way.
    """
    if isinstance(source, Path) and recordings.is_dir() and not source.is_dir():
        raise InputError(f"{source} is on one recording's clock: name that recording, or a folder of series")
    jobs = []
    notes: list[str] = []
    for log in runs_in(logs, notes):  # every quick check comes before the first long prediction
        stem = out / run_name(log)
        paths = [Path(f"{stem}_{end}") for end in ("epochs.tsv", "alignment", "concentrations.tsv")]
        refuse_existing(*paths[: 2 if isinstance(source, Path) else 3])
        recording = _file_of(log, recordings, (".abf",))
        given: pd.DataFrame | Sweeps
        if isinstance(source, Path):
            given = checked_series(read_measurements(_file_of(log, source, (".tsv", ".csv", ".xlsx"))))
        else:
            source.check(
                given := Sweeps(recording, settings.channel, settings.ramp_start), settings.include_simulated
            )
        alignment = align(log, recording, settings.sync, start=settings.start, stop=settings.stop)
        jobs.append((alignment, trial_events(alignment), given, paths))
    yield from notes
    predicted: dict[Path, pd.DataFrame] = {}
    for alignment, events, given, (epochs, report, concentrations) in jobs:
        if isinstance(given, Sweeps):
            assert not isinstance(source, Path)
            if given.path not in predicted:  # one recording may hold several runs
                predicted[given.path] = source.series(given, settings.include_simulated, progress)
            write_table(concentrations, given := predicted[given.path])
        table = cut_epochs(given, events.assign(simulated=events["simulated"] | is_simulated(given)))
        alignment.write(report)
        write_table(epochs, table.round(4))
        yield f"Wrote {epochs}: {_coverage(alignment, table, given)}"


def _file_of(log: Log, path: Path, suffixes: tuple[str, ...]) -> Path:
    if not path.is_dir():
        return path
    name = run_name(log)
    found = [
        file
        for file in sorted(path.rglob("*"))
        if f"{file.stem}_".startswith(f"{name}_") and file.suffix.lower() in suffixes
    ]
    if len(found) != 1:
        raise InputError(f"{path} holds {len(found)} files named {name}*{suffixes[0]}; it needs exactly one")
    return found[0]


def _coverage(alignment: Alignment, epochs: pd.DataFrame, series: pd.DataFrame) -> str:
    analytes = analytes_in(series)
    trials = len(epochs[epochs["lag"] == 0].dropna(subset=analytes).drop_duplicates(["block", "trial"]))
    lost = series[analytes].isna().all(axis=1)
    return (
        f"{trials} of {len(alignment.log.trials)} trials, aligned by {len(alignment.clock.logged):,} pulses; "
        f"{lost.sum():,} of {len(series):,} sweeps are unusable."
    )

"""From whatever the user points at to one checked trial table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from ..catalogue import PROTOCOLS, built_in_protocols, load_protocol
from ..errors import InputError
from ..log.inventory import holds_recordings
from ..protocol import Protocol
from ..scripts import is_script
from ..study.exclusions import Exclusion
from .cells import Labels, numbers, parse_numbers, refuse
from .checks import COUNTERS, check_table
from .column_file import ColumnFile, load_column_file
from .dataset import read_dataset
from .files import nearest, read_files, require_named, stack
from .flags import apply_flags
from .misreads import likely_misreads
from .screening import doubtful_people
from .sheet import column_names
from .translate import merge_rows, translate

DERIVED = {
    "participant_id": ', or take it from the file name with files = "{participant_id}_*.csv"',
    "block": ", or derive it with new_block_when or trials_per_block",
    "trial": ", or set count_trials = true",
}
STREAM = "; if a trial has several rows, also say which begin one under [new_trial_when]"


@dataclass(frozen=True)
class TrialTable:
    """Checked trials.

    Attributes
    ----------
    trials
        One row a trial, in order: `participant_id` and any `session` as text, `block` and `trial` as
        integers, the paradigm's labels in lower case and its numbers as floats, then any further columns.
        A miss is NaN. Where `spoiled` gives a reason, the trial was seen but its answer does not count.
    simulated
        Whether any of these trials is simulated.
    notes
        What the user should know about the reading, such as rows that were left out.
    faults
        For each column whose odd cells were blanked: the first of them, and what to do about it.
    excluded
        The people and sessions that a study's rules left out of these trials.
    """

    trials: pd.DataFrame
    protocol: Protocol
    simulated: bool
    notes: list[str]
    faults: Mapping[str, str] = field(default_factory=dict)
    excluded: Sequence[Exclusion] = ()


def read_trials(
    source: pd.DataFrame | str | Path,
    protocol: str | Path | Protocol | None = None,
    columns: str | Path | None = None,
    include_simulated: bool = False,
    strict: bool = True,
) -> TrialTable:
    """Read trials and check them against their paradigm.

    Parameters
    ----------
    source
        A DataFrame; a CSV, TSV or xlsx file; a folder of such files; or a BIDS data set.
    protocol
        By default the column file's, the data set's, or the one built-in that has these columns.
    columns
        A column file, which translates another lab's names and codes.
    include_simulated
        Pool simulated trials with real ones. By default a mixture keeps only the real ones.
    strict
        False leaves an odd cell of a required column to the caller, who finds it in `faults`.

    Raises
    ------
    InputError
        For a duplicate trial, an unknown label or an impossible value, naming its file and row.
    """
    layout = ColumnFile() if columns is None else load_column_file(Path(columns))
    named = protocol or layout.protocol
    if not protocol and layout.protocol and _runs_a_script(layout.protocol):
        # A column file comes with the data, and data never choose which code runs.
        raise InputError(
            f"{columns} names a protocol that runs a Python file. If you trust it, pass --protocol {named}"
        )
    chosen = None if named is None else load_protocol(named)
    notes: list[str] = []
    excluded: list[Exclusion] = []
    tables: dict[str, pd.DataFrame] = {}
    recorded = not isinstance(source, pd.DataFrame) and holds_recordings(Path(source))
    if isinstance(source, pd.DataFrame):
        tables = {"the table": _from_frame(source)}
    elif not recorded:
        tables = read_files(Path(source), layout, notes)
    if tables:
        table = stack(tables, layout, notes)
    else:
        table, chosen, notes = read_dataset(Path(str(source)), chosen, excluded)
        require_named(str(source), table, layout)
    if columns is not None:
        table = translate(table, layout, notes)
    chosen = chosen or _infer_protocol(table, notes)
    _require_columns(table, tables, chosen)
    table, simulated = _real_or_simulated(table, include_simulated, notes)
    if layout.merge_rows:
        table = merge_rows(table, [*(column.name for column in chosen.columns), "response_time"])
    listed = layout.values.get(chosen.answer_column, {}).values()
    trials, faults = check_table(table, chosen, layout.options, listed, strict)
    notes += [f"{fault}. Such cells are left empty." for fault in faults.values()]
    if not recorded:
        notes += likely_misreads(trials, chosen)
    if not simulated:
        notes += doubtful_people(trials, chosen)
    return TrialTable(apply_flags(trials, notes), chosen, simulated, notes, faults, excluded)


def _runs_a_script(protocol: str) -> bool:
    return is_script(str(PROTOCOLS.read(PROTOCOLS.locate(protocol)).get("paradigm")))


def _from_frame(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.reset_index() if any(frame.index.names) and frame.index.name not in frame else frame
    numbered = frame if frame.index.dtype.kind == "i" else frame.reset_index(drop=True)
    return numbered.set_axis(column_names(list(frame.columns), "the table"), axis=1)


def _needed(protocol: Protocol) -> list[str]:
    return [column.name for column in protocol.columns if column.required]


def _infer_protocol(table: pd.DataFrame, notes: list[str]) -> Protocol:
    built_in = [load_protocol(name) for name in built_in_protocols()]
    fitting = [protocol for protocol in built_in if all(name in table for name in _needed(protocol))]
    fitting = [protocol for protocol in fitting if not _is_graded(table, protocol)] or fitting
    # The one that asks for more columns is the more particular.
    needs = [set(_needed(protocol)) for protocol in fitting]
    fitting = [
        one for one, own in zip(fitting, needs, strict=True) if not any(own < other for other in needs)
    ]
    if len(fitting) != 1:
        names = " or ".join(protocol.name for protocol in fitting) or "no built-in protocol"
        raise InputError(f"{table.index[0][0]}: the columns fit {names}; name the protocol with --protocol")
    notes.append(f"The columns are those of the protocol {fitting[0].name}, so that is used.")
    return fitting[0]


def _is_graded(table: pd.DataFrame, protocol: Protocol) -> bool:
    """Whether a column that should hold a few levels holds amounts, and not just other codes or a slip."""
    for column in protocol.columns:
        if column.required and column.scale and column.levels:
            values = parse_numbers(table, column.name)[0]
            others = values[~np.isnan(values) & ~np.isin(values, column.scale)]
            if len(np.unique(others)) > len(column.scale) + 1 and len(others) > len(values) / 3:
                return True
    return False


def _require_columns(table: pd.DataFrame, files: Mapping[str, pd.DataFrame], protocol: Protocol) -> None:
    for name in ("participant_id", *COUNTERS, *_needed(protocol)):
        if name not in table:
            derived = DERIVED.get(name, "") + STREAM * ("onset" in table and "trial" not in table)
            advice = f"(name it under [columns] in a column file, given with --columns{derived})"
            raise InputError(f"{table.index[0][0]}: no column {name!r}; {nearest(name, table)} {advice}")
        # Stacking would turn one file's lack of a column into misses.
        lacking = [file for file, own in files.items() if len(own) and name not in own]
        if lacking and any(name in own for own in files.values()) and table[name].isna().any():
            raise InputError(f"{lacking[0]}: no column {name!r}, though other files have it")


def _real_or_simulated(table: pd.DataFrame, pool: bool, notes: list[str]) -> tuple[pd.DataFrame, bool]:
    if "simulated" not in table:
        return table, False
    marks = np.nan_to_num(numbers(table, "simulated"))
    refuse(table, (marks != 0) & (marks != 1), lambda row: f"simulated must be 1 or 0, not {marks[row]:g}")
    simulated = marks == 1
    table = table.assign(simulated=simulated.astype(int))
    if simulated.all() or not simulated.any():
        return table, bool(simulated[0])
    people = Labels.of(table["participant_id"][simulated]).names
    what = f"{simulated.sum():,} simulated trials of {len(people)} participant(s)"
    if pool:
        notes.append(f"{what} are pooled with the real ones.")
        return table, True
    notes.append(f"{what} were left out, so that only real data remain; --include-simulated pools them.")
    return table[~simulated], False

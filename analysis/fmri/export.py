"""A study's regressors in the formats of nilearn, FSL, AFNI and SPM. Onsets count from the run's zero."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.settings import one_of
from ...protocols.tsv import create, refuse_existing, write_rows, write_table
from .inputs import GlmInputs
from .regressors import Condition, conditions_of
from .runs import Run

Runs = Sequence[tuple[Run, list[Condition]]]
WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)  # no file may have such a name


def export_regressors(
    inputs: GlmInputs, out: str | Path, formats: Sequence[str] | None = None, trust_zero: bool = False
) -> list[str]:
    """Write a folder for each format, by default all four, and `regressors.tsv`. Gives notes for the user.

    A run whose zero is in doubt is refused, since AFNI's rows would not show that one had been left out.
    """
    out, notes = Path(out), list(inputs.notes)
    formats = list(dict.fromkeys(name.lower() for name in formats or WRITERS))
    for name in formats:
        if name not in WRITERS:
            raise InputError(f"no format {name!r}; {one_of(name, WRITERS)}")
    refuse_existing(out / "regressors.tsv", *(out / name for name in formats))
    for run in inputs.runs:
        run.check_zero(trust_zero)
    people = {
        person: list(zip(runs, conditions_of(runs, inputs.glm, notes), strict=True))
        for person, runs in inputs.people.items()
    }
    for person, runs in people.items():
        for name in formats:
            WRITERS[name](out / name / person, runs, inputs.glm.regressors)
    rows = [
        {
            "participant_id": person,
            "run": run.stem,
            "afni_row": row,
            "condition": condition.name,
            "events": len(condition.onsets),
            "modulators": " ".join(condition.modulators) or None,
            "model": inputs.model,
            "simulated": int(run.simulated),
        }
        for person, runs in people.items()
        for row, (run, conditions) in enumerate(runs, start=1)
        for condition in conditions
    ]
    write_table(out / "regressors.tsv", pd.DataFrame(rows))
    return notes


def _number(value: float) -> str:
    return np.format_float_positional(value, precision=8, fractional=False, trim="-")


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    with create(path) as file:
        file.writelines(f"{line}\n" for line in lines)


def _nilearn(folder: Path, runs: Runs, _: list[str]) -> None:
    columns = ("onset", "duration", "trial_type", "modulation")
    for run, conditions in runs:
        events = sorted(
            (onset, duration, name, height)
            for condition in conditions
            for name, heights in condition.heights().items()
            for onset, duration, height in np.column_stack(
                [condition.onsets, condition.durations, heights]
            ).tolist()
        )
        rows = (dict(zip(columns, event, strict=True)) for event in events)
        write_rows(folder / f"{run.stem}_events.tsv", columns, rows)


def _fsl(folder: Path, runs: Runs, regressors: list[str]) -> None:
    """Three columns. Every run has a file for every regressor, so that one FEAT template serves them all."""
    names = [*regressors, *(condition.name for _, conditions in runs for condition in conditions)]
    for run, conditions in runs:
        tables = {name: np.zeros((1, 3)) for name in names}
        for condition in conditions:
            for name, heights in condition.heights().items():
                tables[name] = np.column_stack([condition.onsets, condition.durations, heights])
        for name, table in tables.items():
            _write_lines(folder / f"{run.stem}_{name}.txt", ("\t".join(map(_number, row)) for row in table))


def _afni(folder: Path, runs: Runs, regressors: list[str]) -> None:
    """A file for each condition and a row for each run, of `onset*modulator,modulator:duration`."""
    by_name = [{condition.name: condition for condition in conditions} for _, conditions in runs]
    names = list(dict.fromkeys(name for own in by_name for name in own))
    options = [f"-local_times -num_stimts {len(names)}"]
    for number, name in enumerate(names, start=1):
        conditions = [own.get(name) for own in by_name]
        modulators = [key for key in regressors if any(c and key in c.modulators for c in conditions)]
        file = f"{name}_.1D" if WINDOWS_DEVICE.fullmatch(name) else f"{name}.1D"
        _write_lines(folder / file, (_married(c, modulators) if c else "*" for c in conditions))
        options += [f"# {name}: {', '.join(modulators)}"] if modulators else []
        options.append(
            f"-stim_times_AM{2 if modulators else 1} {number} {file} dmUBLOCK -stim_label {number} {name}"
        )
    _write_lines(folder / "3dDeconvolve_options.txt", options)


def _married(condition: Condition, modulators: list[str]) -> str:
    nothing = np.zeros(len(condition.onsets))
    columns = [
        condition.onsets,
        condition.durations,
        *(condition.modulators.get(m, nothing) for m in modulators),
    ]
    events = ([_number(value) for value in event] for event in zip(*columns, strict=True))
    return " ".join(
        f"{onset}{'*' * bool(rest)}{','.join(rest)}:{duration}" for onset, duration, *rest in events
    )


def _spm(folder: Path, runs: Runs, _: list[str]) -> None:
    """Multiple conditions. Without `orth`, SPM credits the first modulator with what they share."""
    from scipy.io import savemat

    folder.mkdir(parents=True)
    for run, conditions in runs:
        pmod = np.empty((1, len(conditions)), [(field, object) for field in ("name", "param", "poly")])
        for place, modulators in enumerate(condition.modulators for condition in conditions):
            pmod[0, place] = (_cell(modulators), _cell(modulators.values()), _cell([1.0] * len(modulators)))
        variables = {
            "names": _cell(condition.name for condition in conditions),
            "onsets": _cell(condition.onsets for condition in conditions),
            "durations": _cell(condition.durations for condition in conditions),
            "pmod": pmod,
            "orth": _cell([0.0] * len(conditions)),
        }
        with (folder / f"{run.stem}_conditions.mat").open("xb") as file:
            savemat(file, variables)


def _cell(items: Iterable[object]) -> Any:
    return np.fromiter(items, object)[None]


WRITERS = {"nilearn": _nilearn, "fsl": _fsl, "afni": _afni, "spm": _spm}

"""Which of fMRIPrep's series belongs to which run."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

from ...protocols.errors import InputError
from .names import ACQUISITION, RunKey, acquisition, entities, plain, spelt
from .runs import Run
from .scans import SPATIAL, is_native

Entities = dict[str, str]


def find_series(
    fmriprep: Path, task: str, space: str | None, bold: Sequence[str]
) -> tuple[dict[str, list[Path]], str]:
    """Each person's series of the task in one space, and its name. By default it is the only template."""
    paths = sorted(fmriprep.glob("sub-*/**/func/sub-*desc-preproc_bold.nii*"))
    if not paths:
        raise InputError(f"{fmriprep} has no sub-*/func/*desc-preproc_bold.nii.gz from fMRIPrep")
    for key, value in ({"task": task} | _wanted("--bold", bold)).items():
        if not (fitting := [path for path in paths if _has(path, {key: value})]):
            there = sorted({f"{key}-{own}" for path in paths if (own := entities(path.name).get(key))})
            advice = (
                f"only of {', '.join(there)}. If one of them is meant, name it, as in --bold {there[0]}"
                if there
                else f"and their names have no {key}-: leave it out of --bold"
            )
            raise InputError(f"{fmriprep} has no series of {key}-{value}, {advice}")
        paths = fitting
    spaces: dict[str, dict[str, list[Path]]] = {}
    for path in paths:
        found = entities(path.name)
        name = spelt({key: found[key] for key in SPATIAL if key in found}).removeprefix("space-")
        spaces.setdefault(name or "native", {}).setdefault(RunKey.of(path.name).person, []).append(path)
    if space is None:
        names = [name for name in spaces if not is_native(name)] or list(spaces)
    else:
        space = space.replace(":", "_").removeprefix("space-")
        names = [space] if space in spaces else [name for name in spaces if name.startswith(f"{space}_")]
    if len(names) != 1:
        raise InputError(f"{fmriprep}: choose one of its spaces with --space: {', '.join(spaces)}")
    return spaces[names[0]], names[0]


def read_pairs(runs: Sequence[Run], pairs: Mapping[str, int | str]) -> dict[RunKey, Entities]:
    """What the user says of each run's series. A pair for one person overrules one for everyone."""
    found = {run.key: entities(run.acquisition) for run in runs if run.acquisition}
    for selector in sorted(pairs, key=lambda selector: ("sub-" in selector, len(entities(selector)))):
        if not (keys := [run.key for run in runs if run.key.matches(selector)]):
            raise InputError(f"--pair {selector} must name an analysed run, as {runs[0].key} does")
        series = str(pairs[selector])
        wanted = _wanted("--pair", [f"run-{series}" if series.isdecimal() else series])
        found |= {key: found.get(key, {}) | wanted for key in keys}
    return found


def pair_runs(
    runs: Sequence[Run], series: Sequence[Path], pairs: Mapping[RunKey, Entities], bold: Sequence[str]
) -> list[Path]:
    """One person's series, run by run. Where the names leave a doubt, the user must pair them."""
    paths, sessions = list[Path](), {run.key.session for run in runs}
    for _, group in groupby(runs, key=lambda run: run.key.visit):
        own, stored = list(group), list[Path]()
        named = [pairs.get(run.key, {}) for run in own]
        # A session that only the events or only the scans name needs no saying, if it is the only one.
        lone = len(sessions) == 1 and (not own[0].key.session or "ses" in _wanted("--bold", bold))
        for run, wanted in zip(own, named, strict=True):
            stored = _of_session(run, series, wanted.get("ses"), lone, len(sessions) == 1)
            number = {} if wanted.keys() - {"ses"} else {"run": str(run.key.number)}
            if len(fitting := [path for path in stored if _has(path, number | wanted)]) > 1:
                raise InputError(_several(own, stored, fitting))
            if not fitting:
                raise _unsure(own, stored, f"there is no BOLD series for {spelt(number | wanted)}", run)
            if fitting[0] in paths:
                raise _unsure(own, stored, "two runs would share one BOLD series", run)
            paths.append(fitting[0])
        if not any(wanted.keys() - {"ses"} for wanted in named) and (doubt := _doubt(own, stored)):
            raise _unsure(own, stored, doubt, own[-1])
    return paths


def _wanted(option: str, given: Sequence[str]) -> Entities:
    wanted: Entities = {}
    for text in given:
        found = entities(text)
        if len(found) != len(text.split("_")) or not set(found) <= {"ses", "task", *ACQUISITION}:
            raise InputError(
                f"{option}: {text!r} is no part of a series' name, as ses-02 or dir-AP_run-1 are"
            )
        wanted |= found
    return wanted


def _has(path: Path, wanted: Entities) -> bool:
    own = {"run": "1"} | entities(path.name)
    return all(plain(own.get(key, "")) == plain(value) for key, value in wanted.items())


def _of_session(run: Run, series: Sequence[Path], named: str | None, lone: bool, only: bool) -> list[Path]:
    there = sorted({RunKey.of(path.name).session for path in series})
    if found := [path for path in series if _has(path, {"ses": named or run.key.session})]:
        return found
    if not named and len(there) == 1 and (lone or (only and not there[0])):
        return list(series)
    if not there[-1]:
        raise InputError(
            f"{run.key.person} has events of several sessions, and series of none. Take the one that was "
            f"scanned, as in --only ses-{run.key.session}"
        )
    raise InputError(
        f"{run.key.visit}: fMRIPrep has the session(s) {', '.join(f'ses-{own}' for own in there if own)}. "
        f"Say which is meant, as in --pair {run.key.visit}=ses-{there[-1]}, or leave it out with --skip "
        f"{run.key.visit}. Without its sub-, a pair holds for everyone; so does --bold ses-{there[-1]}"
    )


def _several(runs: list[Run], stored: list[Path], fitting: list[Path]) -> str:
    """Runs are numbered within each direction or acquisition, so the names do not give their order."""
    names = [acquisition(path.name) for path in fitting]
    start = f"{fitting[0].name} and {fitting[1].name} fit the same run"
    if names[0] == names[1]:
        return f"{start}: move one of them away"
    if len(stored) > len(runs[0].recorded):
        telling = [
            spelt({k: v for k, v in own.items() if any(o.get(k) != v for o in names)}) for own in names
        ]
        return f"{start}. Say which kind of series to use, as in --bold {next(filter(None, telling))}"
    in_turn = sorted(stored, key=lambda path: RunKey.of(path.name).number)
    series = dict(zip(sorted(runs[0].recorded), in_turn, strict=False))
    pairs = [
        f"--pair run-{run.key.number:02d}={_name(series[run.key.number])}"
        for run in runs
        if run.key.number in series
    ]
    return (
        f"{start}, and the names do not say which came first. If they took turns in this order, pass "
        f"{' '.join(pairs)} . For one person's other order, begin each with their ID, as in {runs[0].key}="
    )


def _name(path: Path) -> str:
    return spelt(acquisition(path.name)) or "1"


def _doubt(runs: list[Run], series: list[Path]) -> str | None:
    stored = {RunKey.of(path.name).number for path in series}
    launches = [run.pulses.launch for run in runs if run.pulses]
    if stored - runs[0].recorded:
        return "there is a BOLD series that the task did not record, so the numbers may have slipped"
    if runs[0].repeated and max(stored) < max(runs[0].recorded):
        return "a run was repeated, and the series may have been renumbered without its first take"
    if launches != sorted(launches):
        return "the runs were not played in the order of their numbers"
    return None


def _unsure(runs: list[Run], stored: list[Path], doubt: str, run: Run) -> InputError:
    stored = sorted(stored, key=lambda path: RunKey.of(path.name).number)
    advice = (
        f"Leave a run that has no series out, as in --skip {run.key}, and --pair any whose number differs"
    )
    if len(stored) >= len(runs):
        same = {RunKey.of(path.name).number: path for path in stored}
        by_number = len(same) == len(stored) and all(own.key.number in same for own in runs)
        guess = [same[own.key.number] for own in runs] if by_number else stored[-len(runs) :]
        pairs = (f"--pair {own.key}={_name(path)}" for own, path in zip(runs, guess, strict=True))
        advice = f"Check the scanner's list, and say which series each run has, as in {' '.join(pairs)}"
    return InputError(
        f"{run.key.visit}: {doubt}. The task recorded runs {', '.join(map(str, sorted(runs[0].recorded)))}, "
        f"of which {', '.join(str(own.key.number) for own in runs)} are analysed, and fMRIPrep has "
        f"{', '.join(map(_name, stored))}. {advice}"
    )

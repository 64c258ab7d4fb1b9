"""One small scanned cohort for all the fMRI tests, and a guard against any download."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest
import requests
from virtual import SCANNER, play, protocol_with, rig_with

from sociolab.analysis import fit, simulate
from sociolab.analysis.fmri import first_level, read_study, simulate_bold
from sociolab.protocols.participant import cohort

MISSED = {(1, 7), (1, 30), (2, 11)}


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    def refuse(*_, **__):
        raise requests.ConnectionError("tests have no network")

    monkeypatch.setattr(requests.Session, "send", refuse)


@pytest.fixture(scope="session")
def scan():
    """Plays a cohort in the scanner, and gives the trial-wise values that its model really had."""

    def record(root, protocol, people, tr=2.0, missed=()):
        played = simulate(protocol, subjects=people, seed=3)
        rig = rig_with(scanner={**SCANNER["scanner"], "tr": tr})
        for person, (_, own) in zip(cohort(people, 3), played.trials.groupby("participant_id"), strict=True):
            choices = {(row.block, row.trial): row.choice for row in own.itertuples()} | dict.fromkeys(missed)
            for _ in range(protocol.timing.fmri.runs):
                play(root, protocol, rig, choices=choices, subject=person.subject, seed=person.seed)
        return pd.concat([played.trials, played.values], axis=1)

    return record


@pytest.fixture(scope="session")
def rhoads(scan, tmp_path_factory):
    """Six people's self/other runs with a few misses: logs, fit, simulated BOLD and first level."""
    root = tmp_path_factory.mktemp("rhoads")
    scan(root / "data", protocol_with("self-other-4"), 6, missed=MISSED)
    values = fit(root / "data", models=["1q-4a1b"], progress=False, method="em").trials()
    study = read_study(root / "data", values)
    truth = simulate_bold(study, root / "fmriprep", effect=3, voxel_size=12)
    first_level(study, root / "fmriprep", root / "first")
    folders = {name: root / name for name in ("data", "fmriprep", "first")}
    return SimpleNamespace(values=values, study=study, truth=truth, **folders)


@pytest.fixture
def alone(rhoads, tmp_path):
    """The first person, with a copy of their fMRIPrep folder that a test may spoil."""
    shutil.copytree(rhoads.fmriprep / "sub-001", tmp_path / "fmriprep" / "sub-001")
    study = replace(rhoads.study, people={"sub-001": rhoads.study.people["sub-001"]})
    func = tmp_path / "fmriprep" / "sub-001" / "func"

    def first(study=study, out="first", **options):
        return first_level(study, tmp_path / "fmriprep", tmp_path / out, **options)

    return SimpleNamespace(
        study=study,
        func=func,
        first=first,
        out=tmp_path / "first" / "sub-001",
        file=lambda ending, run=1: next(func.glob(f"*run-{run:02}_*{ending}")),
    )

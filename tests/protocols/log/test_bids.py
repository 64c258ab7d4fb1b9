"""Our data sets, as the BIDS validator and nilearn see them."""

import json
import subprocess

import pandas as pd
import pytest
from nilearn.glm.first_level import make_first_level_design_matrix
from support import SOCIOLAB
from virtual import SCANNER, Room, play, rig_with

from sociolab.protocols.catalogue import built_in_protocols, load_protocol
from sociolab.protocols.participant import Participant
from sociolab.protocols.tables import read_trials
from sociolab.tasks.runtime.runner import Limits


def mishaps(room, phase):
    if (phase["name"], phase.get("trial")) == ("choice", 2) and phase["block"] > 0:
        room.send("operator", phase["time"] + 0.01, "f1")
    if (phase["name"], phase.get("trial")) == ("choice", 5) and phase["block"] > 0:
        room.escape(phase["time"])


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    root, mri = tmp_path_factory.mktemp("bids"), rig_with(**SCANNER, notes=["=1+1"])
    for name in built_in_protocols():
        protocol = load_protocol(name)
        play(root, protocol, subject="01", session="a")
        play(root, protocol, mri, subject="02", session="a", choices={(1, 3): None})
    play(
        root,
        load_protocol("prosocial"),
        mri,
        Room(mri, mishaps),
        subject="03",
        session="a",
        limits=Limits(trials=6),
    )
    return root


def test_the_validator_finds_no_error(dataset):
    command = [SOCIOLAB.with_name("bids-validator-deno"), dataset, "--json"]
    report = json.loads(subprocess.run(command, capture_output=True, text=True).stdout)
    assert report["summary"]["totalFiles"] > 4 * len(built_in_protocols())
    assert [issue for issue in report["issues"]["issues"] if issue["severity"] == "error"] == []
    assert not [issue for issue in report["issues"]["issues"] if issue["code"].startswith(("TSV", "EVENT"))]


@pytest.mark.filterwarnings("ignore:The following (unexpected columns|conditions contain)")
def test_nilearn_builds_a_design_from_scanner_events(dataset):
    files = list(dataset.glob("sub-*/*/func/*_events.tsv"))
    assert len(files) == len(built_in_protocols()) + 1
    for file in files:
        events = pd.read_csv(file, sep="\t")
        design = make_first_level_design_matrix(
            pd.RangeIndex(int(events.onset.max()) + 12).to_numpy(float), events
        )
        assert design["choice"].std() > 0


def test_a_note_stays_text(dataset):
    events = pd.read_csv(next(dataset.glob("sub-03/*/func/*_events.tsv")), sep="\t")
    assert list(events.note.dropna()) == ["'=1+1"]


@pytest.mark.parametrize("name", built_in_protocols())
def test_the_events_are_read_as_trials_with_no_reshaping(dataset, name):
    table = read_trials(dataset, name)
    assert table.simulated
    assert (table.trials.participant_id == "sub-01").sum() == len(
        table.protocol.schedule(Participant.named("01"))
    )

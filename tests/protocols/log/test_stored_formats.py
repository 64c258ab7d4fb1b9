"""Each released format must open for ever. Never remake these data sets: add one for a new format."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from sociolab.protocols.log import bids
from sociolab.protocols.log.reader import FORMAT
from sociolab.protocols.tables import read_trials

TRIALS = {"prosocial": 8, "self-other-4": 4, "observational": 4, "ultimatum": 4}  # prosocial was resumed once


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{request.param}.zip"), tmp_path / "stored")
    return tmp_path / "stored"


def test_every_trial_is_read_with_the_protocol_that_was_stored(stored, tmp_path):
    for name, count in TRIALS.items():
        alone = tmp_path / name
        alone.mkdir()
        for file in stored.glob(f"sub-01/func/*_task-{name.replace('-', '')}_*"):
            shutil.copy(file, alone)
        table = read_trials(alone)
        assert (table.protocol.name, len(table.trials)) == (name, count)


def test_the_logs_give_the_events_that_were_stored(stored, tmp_path):
    logs = list(bids.read_logs(bids.log_paths(stored)))
    assert len(logs) == 5
    for log in logs:
        old = pd.read_csv(bids.events_path(stored, log.header), sep="\t")
        new = pd.read_csv(bids.write_events(log, tmp_path / "rebuilt"), sep="\t")
        pd.testing.assert_frame_equal(new[old.columns], old)

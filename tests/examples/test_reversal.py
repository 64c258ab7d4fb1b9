"""A paradigm outside the package gets the runtime, the optimiser, BIDS and the fit for nothing."""

import json
import re
import subprocess

import numpy as np
import pytest
from live import LiveRoom
from support import ROOT, SOCIOLAB
from virtual import SCANNER, play, protocol_with, rig_with

from sociolab.analysis import fit, simulate
from sociolab.analysis.designs import design_run
from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.errors import InputError
from sociolab.protocols.participant import Participant
from sociolab.protocols.tables import read_trials
from sociolab.tasks.runtime.runner import Limits

REVERSAL = ROOT / "examples" / "reversal.toml"
SCRIPT = REVERSAL.with_suffix(".py")


def test_it_is_short_and_uses_only_documented_modules():
    assert sum(len(path.read_text("utf-8").splitlines()) for path in (REVERSAL, SCRIPT)) < 100
    manual = (REVERSAL.parents[1] / "docs" / "own-paradigm.md").read_text("utf-8")
    modules = re.findall(r"^from (\S+) import", SCRIPT.read_text("utf-8"), re.MULTILINE)
    assert modules and all(f"`{module}`" in manual for module in modules)


def test_a_resumed_scan_is_one_session_of_valid_bids(tmp_path):
    protocol, rig = load_protocol(REVERSAL), rig_with(**SCANNER)
    play(tmp_path, protocol, rig, choices={(1, 3): None}, limits=Limits(trials=30))
    play(tmp_path, protocol, rig, resume=True)
    trials = read_trials(tmp_path, REVERSAL).trials
    assert trials["trial"].tolist() == list(range(1, 81))
    assert trials.loc[trials["choice"].isna(), "trial"].tolist() == [3]
    command = [SOCIOLAB.with_name("bids-validator-deno"), tmp_path, "--json"]
    issues = json.loads(subprocess.run(command, capture_output=True, text=True).stdout)["issues"]["issues"]
    assert [issue for issue in issues if issue["severity"] == "error"] == []
    with pytest.raises(InputError, match="own script: pass its file with --protocol"):
        read_trials(tmp_path)


def test_it_is_answered_on_a_gamepad_and_sends_markers(tmp_path):
    rig = rig_with(
        responses={"pad": {"device": "gamepad", "emulated": True}}, markers={"ttl": {"device": "emulated"}}
    )
    brisk = {"behavioural": dict.fromkeys(("delay", "feedback", "interval"), 0.05)}

    def participant(room, line):
        if line["event"] == "phase" and line["name"] in ("instructions", "ready", "choice", "end"):
            room.emulators["pad"].tap("dpright" if line["name"] == "choice" else "a")

    protocol = protocol_with(REVERSAL, trials=3, timing=brisk)
    with LiveRoom(rig, participant) as room:
        log = play(tmp_path, protocol, rig, room, autopilot=False)
    on_the_right = [trial.labels[1] for trial in protocol.schedule(Participant.named("01"))]
    assert [row["choice"] for row in log.trials.values()] == on_the_right
    assert sum(marker["code"] == log.header["markers"]["feedback"] for marker in log.of("marker")) == 3


def test_its_jitter_is_optimised():
    design = design_run(load_protocol(REVERSAL), Participant.named("1"), run=1)
    assert design.efficiency()["feedback"] > design.random_efficiency(50)["feedback"].max()


def test_its_learning_rate_is_recovered():
    truth = simulate(REVERSAL, subjects=60)
    both = fit(truth.trials, REVERSAL, progress=False).parameters.merge(truth.parameters)
    alphas = both[both["parameter"] == "alpha"]
    assert len(alphas) == 60 and np.corrcoef(alphas["estimate"], alphas["value"])[0, 1] > 0.7

"""The trust game and the two-step task: played by their models through the real loop, and fitted back."""

import re

import numpy as np
import pytest
from support import ROOT, SOCIOLAB, sociolab
from window import recorded, running

from sociolab.analysis import fit, simulate
from sociolab.protocols.tables import read_trials

EXAMPLES = ROOT / "examples"


@pytest.mark.parametrize("name", ["trust", "twostep"])
def test_it_is_short_and_uses_only_documented_names(name):
    script, settings = ((EXAMPLES / f"{name}.{kind}").read_text("utf-8") for kind in ("py", "toml"))
    assert len((script + settings).splitlines()) < 130
    manual = (ROOT / "docs" / "own-paradigm.md").read_text("utf-8").splitlines()
    for module, names in re.findall(r"^from (\S+) import (.*)", script, re.MULTILINE):
        (line,) = (line for line in manual if line.startswith(f"| `{module}`"))
        assert [name for name in names.split(", ") if f"`{name}`" not in line] == []


@pytest.mark.parametrize(
    ("name", "answers", "least"),
    [
        ("trust", ["invested", "returned"], {"alpha": 0.8, "trust": 0.9, "sensitivity": 0.8, "noise": 0.9}),
        ("twostep", ["choice", "state", "second", "outcome"], {"alpha": 0.8, "beta": 0.8, "w": 0.8}),
    ],
)
def test_its_parameters_are_recovered_through_the_runtime(tmp_path, name, answers, least):
    protocol = EXAMPLES / f"{name}.toml"
    sociolab("simulate", protocol, "--subjects", 30, "--rig", "laptop", "--out", tmp_path / "data")
    truth, played = simulate(protocol, subjects=30), read_trials(tmp_path / "data", protocol).trials
    assert played[answers].to_numpy().tolist() == truth.trials[answers].to_numpy().tolist()
    assert played.filter(like="_time").gt(0.1).all(axis=None)
    both = fit(played, protocol, method="em", progress=False).parameters.merge(truth.parameters)
    found = {
        name: np.corrcoef(rows["estimate"], rows["value"])[0, 1] for name, rows in both.groupby("parameter")
    }
    assert found.keys() == least.keys() and all(found[name] > least[name] for name in least), found


def test_an_amount_is_dragged_with_a_real_mouse(tmp_path, screen):
    command = [SOCIOLAB, "run", EXAMPLES / "trust.toml", "--subject", "1", "--max-trials", "1"]
    with running(command, tmp_path, screen) as task:
        task.answer([("instructions", "space"), ("ready", "space")])
        task.wait_for("phase", name="choice")
        task.xdotool(
            "sleep 0.2 mousemove 200 360 mousedown 1 sleep 0.2 mousemove 550 380 sleep 0.2 mouseup 1"
        )
        task.wait_for("response", role="step8")
        task.xdotool("mousemove 400 480 click 1")
        task.answer([("end", "space")])
        task.finish()
    assert recorded(tmp_path)[0].trials[1, 1]["invested"] == 8

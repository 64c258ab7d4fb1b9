"""The tutorial in small: a run, its recording, a model, epochs and a report."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner
from virtual import play

from sociolab.analysis.alignment import Pulses, align
from sociolab.analysis.electrochemistry import analyse, baselines
from sociolab.analysis.electrochemistry.epochs import trial_events
from sociolab.cli.voltammetry import voltammetry
from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.log import read_log
from sociolab.tasks.runtime.rigs import load_rig

WITHOUT_EXTRA = """
import sys
class Absent:
    def find_spec(name, *_):
        if name in ("torch", "safetensors", "sklearn"):
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Absent)
from sociolab.analysis.electrochemistry import report, runs, simulation
from sociolab.cli import main
main()
"""


def command(*arguments):
    return CliRunner().invoke(voltammetry, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for subject in ("01", "02", "03"):
        play(
            folder / "data", load_protocol("ultimatum"), load_rig("emulated-or"), subject=subject, session="1"
        )
    assert command("simulate-recording", folder / "data", "--out", folder / "abf").exit_code == 0
    return folder


def test_planted_effects_come_back_through_alignment_and_epochs(study, tmp_path):
    done = command("epochs", study / "data", study / "abf", "--series", study / "abf", "--out", tmp_path)
    assert done.output.count("60 of 60 trials") == 3
    found = analyse(study / "data", tmp_path)
    t = found.coefficients.set_index(["analyte", "model", "term"])["statistic"]
    planted = [
        ("dopamine", "N-M1", "condition"),
        ("dopamine", "N-M3", "difference"),
        ("serotonin", "N-M3", "value"),
    ]
    assert (t[planted] > 4).all() and found.simulated
    assert abs(t["serotonin", "N-M1", "condition"]) < 3 and abs(t["dopamine", "N-M3", "value"]) < 3
    # The response begins at the offer, and is at its peak 0.4 s later.
    offers = found.levels.query("analyte == 'serotonin'")["value"].to_numpy()
    slopes = np.polyfit(offers, found.epochs["serotonin"] - found.epochs["serotonin"][:, [28]], 1)[0]
    np.testing.assert_allclose(slopes[[29, 30, 31, 34]], [0, 1.5, 13, 25], atol=3)


def test_trials_beyond_the_pulses_count_unless_pulses_are_missing_there(study):
    log = read_log(next(study.glob("data/sourcedata/sub-01/*/*.jsonl")))
    sent = np.array(log.times("sync"))
    seen = sent[sent < sent[-1] - 30]

    def trials(pulses, **window):
        return len(trial_events(align(log, pulses, **window)).query("event == 'choice'"))

    unwatched = Pulses(seen, spans=np.array([[0, seen[-1] + 0.1]]))
    assert trials(unwatched) == 60 and 50 < trials(Pulses(seen, spans=np.array([[0, sent[-1] + 1]]))) < 58
    assert trials(unwatched, stop=200.0) + trials(unwatched, start=200.0) == 60


def test_from_calibration_to_report(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(baselines.BASELINES, "principal components", (baselines.principal_components, (10,)))
    monkeypatch.setitem(baselines.BASELINES, "elastic net", (baselines.elastic_net, (20,)))
    log, abf = next(study.glob("data/sourcedata/sub-01/*/*.jsonl")), next(study.glob("abf/sub-01*.abf"))
    steps = [
        ("simulate-calibration", "--electrodes", 3, "--solutions", 20, "--out", "cell"),
        (
            "train",
            "cell",
            "--small",
            "--members",
            1,
            "--epochs",
            1,
            "--hold-out",
            "electrode-02",
            "--out",
            "model",
        ),
        ("evaluate", "model", "cell", "--out", "accuracy"),
        ("predict", "model", "cell/electrode-02.abf", "--out", "series.tsv"),
        ("epochs", log, abf, "--model", "model", "--out", "epochs"),
        ("analyse", study / "data", "epochs", "--analytes", "dopamine", "--out", "results"),
    ]
    outputs = [command(*step) for step in steps]
    assert [done.exit_code for done in outputs] == [0] * len(steps)
    tested = pd.read_csv("accuracy/predictions.tsv", sep="\t").query("analyte == 'dopamine'")
    assert tested["method"].nunique() == 3 and set(tested["electrode"]) == {"electrode-02"}
    series = pd.read_csv("series.tsv", sep="\t")
    np.testing.assert_allclose(
        series["dopamine"], tested.query("method == 'ensemble'")["predicted"], atol=0.01
    )
    # One session has levels and figures, and is too few for a mixed model.
    assert pd.read_csv("results/levels.tsv", sep="\t")["relative"].count() == 60
    assert "cannot be fitted" in outputs[-1].output
    for report in ("accuracy", "results"):
        assert "are simulated" in (tmp_path / report / "report.html").read_text("utf-8")
    assert command("epochs", log, abf, "--out", "x").exit_code == 2


def test_only_the_network_needs_the_extra(tmp_path):
    arguments = [sys.executable, "-c", WITHOUT_EXTRA, "voltammetry", "train", tmp_path, "--out", tmp_path]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert 'pip install ".[voltammetry]"' in done.stderr and "Traceback" not in done.stderr

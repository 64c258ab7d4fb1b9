"""One declaration is all that a paradigm needs."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version

import pandas as pd
import pytest
from support import ROOT, sociolab
from virtual import play

from sociolab.analysis.models import find_models
from sociolab.protocols.catalogue import built_in_protocols, load_protocol
from sociolab.protocols.paradigm import load_paradigm
from sociolab.protocols.tables import read_trials
from sociolab.tasks.operator.verdict import judge_run

REVERSAL = ROOT / "examples" / "reversal.toml"
DECLARATION = """
from sociolab.protocols.paradigm import Paradigm

PARADIGM = Paradigm(paper="the reversal example", analyses="sociolab.analysis.paradigms.reversal.paper")
"""
ANALYSES = """
def analyse(pipeline):
    pipeline.result.table("wins", "Wins").put({"share": pipeline.data.trials["outcome"].mean()})
"""


def test_a_fifth_built_in_needs_only_new_files(tmp_path):
    package = tmp_path / "site" / "sociolab"
    for folder in ("analysis", "cli", "hardware", "protocols", "stimuli", "tasks"):
        shutil.copytree(ROOT / folder, package / folder)
    (package / "analysis/paradigms/reversal").mkdir()
    for name, text in {
        "protocols/paradigms/reversal.py": REVERSAL.with_suffix(".py").read_text("utf-8") + DECLARATION,
        "protocols/paradigms/reversal.toml": REVERSAL.read_text("utf-8").replace("reversal.py", "reversal"),
        "analysis/paradigms/reversal/paper.py": ANALYSES,
    }.items():
        (package / name).write_text(text, "utf-8")
    for command in (
        "run reversal --subject 01 --autopilot --no-window --out one",
        "simulate reversal --subjects 6 --out data",
        "fit data --ess 100 --out fit",
        "stats data --as-published --out stats",
        "stats data --ess 100 --out calibrated",
    ):
        subprocess.run(
            [sys.executable, "-c", "from sociolab.cli import main; main()", *command.split()],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(package.parent)},
            check=True,
        )
    trials = pd.read_csv(tmp_path / "fit/trials.tsv", sep="\t")
    assert len(trials) == 6 * 80 and len(list((tmp_path / "one").rglob("*_events.tsv"))) == 1
    assert (tmp_path / "calibrated/effects.tsv").exists()
    wins = pd.read_csv(tmp_path / "stats/wins.tsv", sep="\t")
    assert wins["share"][0] == pytest.approx(trials["outcome"].mean())


def test_the_decision_may_have_any_name(tmp_path):
    script = REVERSAL.with_suffix(".py").read_text("utf-8")
    for old, new in {
        "    choice: Window": "    pick: Window",
        '("choice", "delay"': '("pick", "delay"',
        'Phase("choice"': 'Phase("pick"',
        'slots["choice"]': 'slots["pick"]',
        "    trials: Count": '    decision_phase = "pick"\n    trials: Count',
    }.items():
        script = script.replace(old, new)
    (tmp_path / "reversal.py").write_text(script, "utf-8")
    settings = REVERSAL.read_text("utf-8").replace('choice = "self-paced"', "choice = 2.0")
    (tmp_path / "own.toml").write_text(settings.replace("choice =", "pick ="), "utf-8")
    protocol = load_protocol(tmp_path / "own.toml")
    log = play(tmp_path / "data", protocol, choices={(1, n): "a" if n > 20 else None for n in range(1, 81)})
    trials = read_trials(tmp_path / "data", protocol).trials
    assert trials["choice"].fillna("miss").tolist() == ["miss"] * 20 + ["a"] * 60
    assert trials["response_time"].count() == 60
    assert judge_run(log).faults == ["20 of 80 trials were missed."]


@pytest.mark.parametrize("name", built_in_protocols())
def test_a_built_in_names_its_paper_and_explains_its_parameters(name):
    protocol = load_protocol(name)
    paradigm = load_paradigm(protocol.paradigm)
    assert name == "bandit" or ("et al." in paradigm.paper and paradigm.doi.startswith("10."))
    for model in find_models(protocol):
        assert len(set(model.meanings.values())) == len(model.free), model


def test_the_command_gives_its_version():
    assert sociolab("--version").stdout == f"sociolab {version('sociolab')}\n"

"""Stopping, continuing, workers and refusals, with a lab's own paradigm and model."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT, SOCIOLAB, python_of, refusal
from typer.testing import CliRunner

from sociolab.analysis import Model, Real, recover
from sociolab.analysis.recovery import api
from sociolab.analysis.recovery.folder import Folder
from sociolab.cli import new_app
from sociolab.cli.recover import recover as recover_command
from sociolab.protocols.errors import InputError

EXAMPLES = ROOT / "examples"
STICKY = """
import os, time
from sociolab.analysis import Model, Real

class Sticky(Model):
    name = "=<b>$x^$/.."
    parameters = {"stay": Real()}

    def start(self, p, trial):
        while os.path.exists(os.environ.get("HOLD_WHILE", "")):
            time.sleep(0.02)
        return trial.per_option(0)

    def choose(self, last, p, trial):
        return p.stay * last

    def update(self, last, p, trial):
        return trial.chosen + 0 * last
"""
SETTINGS = {"subjects": 8, "repeats": 4, "players": 200, "sizes": [10], "progress": False}
OPTIONS = ["--models=delta,sticky.py", "--subjects=8", "--repeats=4", "--players=200", "--sizes=10"]
COHORTS = 13
TABLES = ["estimates", "selections", "curve", "power", "fits"]


def new_lab(folder):
    for name in ("reversal.py", "reversal.toml"):
        shutil.copy(EXAMPLES / name, folder)
    (folder / "sticky.py").write_text(STICKY, "utf-8")
    return folder


def study_in(lab, **settings):
    return recover(lab / "reversal.toml", ["delta", lab / "sticky.py"], **SETTINGS | settings)


def tables_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.tsv")}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    lab = new_lab(tmp_path_factory.mktemp("lab"))
    return lab, study_in(lab, out=lab / "out", workers=1)


@pytest.fixture
def lab(finished, tmp_path):
    """A copy, which also shows that a study may be moved."""
    return Path(shutil.copytree(finished[0], tmp_path / "moved"))


def test_a_study_survives_a_kill_and_ctrl_c_with_the_same_numbers(finished, tmp_path, monkeypatch):
    lab, hold = new_lab(tmp_path), tmp_path / "hold"
    arguments = ["reversal.toml", "--out=out", *OPTIONS]
    monkeypatch.chdir(lab)

    def done():
        return len(list(lab.glob("out/parts/*.json")))

    command, environment = [SOCIOLAB, "recover", *arguments, "--workers=2"], {"HOLD_WHILE": str(hold)}
    with subprocess.Popen(command, env=os.environ | environment, stderr=subprocess.PIPE) as process:
        wait_until(lambda: done() or process.poll() is not None)
        hold.touch()
        workers = python_of(process).children()
        python_of(process).kill()
        process.communicate(timeout=120)  # it waits for the workers, which share the pipe
    before, save, app = done(), Folder.save, new_app()
    assert len(workers) >= 2 and 0 < before < COHORTS

    app.command()(recover_command)
    with monkeypatch.context() as patch:
        patch.setattr(Folder, "save", lambda *part: (save(*part), signal.default_int_handler(0, None)))
        stopped = CliRunner().invoke(app, [*arguments, "--workers=1"])
    assert (stopped.exit_code, done()) == (130, before + 1)
    assert "repeat the command" in stopped.output

    (lab / "out" / "report.html").touch()  # drawing it again would show nothing new
    kept = {path: path.stat().st_mtime_ns for path in lab.glob("out/parts/*.json")}
    kept.popitem()[0].write_text('{"estimates": {"tr', "utf-8")
    study_in(lab, out=lab / "out", workers=1)
    assert {path: path.stat().st_mtime_ns for path in kept} == kept
    assert len(tables_in(lab / "out")) == 10
    assert tables_in(lab / "out") == tables_in(finished[0] / "out")


def test_dask_workers_need_none_of_the_users_files(finished, tmp_path, monkeypatch):
    from distributed import LocalCluster

    lab, on_cluster = new_lab(tmp_path), api.on_cluster

    def without_the_files(*arguments):
        for path in list(lab.glob("*.py")):
            path.unlink()
        return on_cluster(*arguments)

    class Leaning(Model):
        parameters = {"lean": Real()}

        def choose(self, state, p, trial):
            return 0.0, p.lean

    monkeypatch.setattr(api, "on_cluster", without_the_files)
    with LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path,
    ) as cluster:
        remote = study_in(lab, scheduler=cluster.scheduler_address)
        own = recover(
            "ultimatum", Leaning, only="parameters", scheduler=cluster.scheduler_address, **SETTINGS
        )
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(remote, name), getattr(finished[1], name), check_exact=True)
    assert own.parameters["r"].item() > 0.8


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r'pip install ".\[cluster\]"'):
        recover("ultimatum", "fehr-schmidt", scheduler="tcp://127.0.0.1:0")


def test_a_finished_study_is_read_and_left_alone(lab, finished):
    (lab / "out" / "power.tsv").write_text("my notes", "utf-8")
    before = {path: path.stat().st_mtime_ns for path in lab.glob("out/**/*.*")}
    assert study_in(lab, out=lab / "out").summary() == finished[1].summary()
    assert {path: path.stat().st_mtime_ns for path in lab.glob("out/**/*.*")} == before


@pytest.mark.parametrize(
    ("file", "old", "new", "settings", "message"),
    [
        ("sticky.py", "p.stay * last", "2 * p.stay * last", {}, "sticky.py has changed"),
        ("reversal.py", "per_option(0.5)", "per_option(0)", {}, "reversal.py has changed"),
        ("reversal.toml", "trials = 80", "trials = 60", {}, "protocol trials was 80"),
        ("out/study.json", "{", "", {}, "cannot be read"),
        ("sticky.py", "", "", {"seed": 1}, "seed was 0"),
        ("sticky.py", "", "", {"draws": {"stay": "normal(0,1)"}}, "draws was"),
    ],
)
def test_a_different_study_is_refused(lab, file, old, new, settings, message):
    (lab / file).write_text((lab / file).read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(InputError, match=f"holds a different study.*{message}"):
        study_in(lab, out=lab / "out", **settings)


def test_a_model_that_was_changed_in_a_notebook_is_refused(tmp_path):
    def leaning(scale):
        class Leaning(Model):
            parameters = {"lean": Real()}

            def choose(self, state, p, trial):
                return 0.0, scale * p.lean

        return Leaning()

    with pytest.raises(InputError, match="no Dask scheduler answers"):
        recover("ultimatum", leaning(1), out=tmp_path, scheduler="nonsense://127.0.0.1:0")
    with pytest.raises(InputError, match="leaning has changed"):
        recover("ultimatum", leaning(2), out=tmp_path)


def test_other_results_are_not_overwritten(tmp_path):
    (tmp_path / "report.html").touch()
    with pytest.raises(InputError, match="exists already"):
        recover("ultimatum", "fehr-schmidt", out=tmp_path)
    assert os.listdir(tmp_path) == ["report.html"]  # noqa: PTH208


def test_a_models_name_stays_text(finished):
    report = (finished[0] / "out" / "report.html").read_text("utf-8")
    assert "<b>" not in report
    assert "=&lt;b&gt;$x^$/.." in report
    assert report.count('src="data:image/png') == report.count("src=") == 6
    assert "\n'=<b>" in (finished[0] / "out" / "confusion.tsv").read_text("utf-8")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"subjects": 4}, "--subjects must be a whole number from 5 to 5,000"),
        ({"subjects": 10**12}, "--subjects must be"),
        ({"repeats": 20_000}, "20,000 cohorts and 500,000 people at most"),
        ({"subjects": 5000, "repeats": 101}, "500,000 people at most"),
        ({"sizes": [20, 10**9]}, "--sizes must be"),
        ({"workers": 0}, "--workers must be"),
        ({"workers": 2, "scheduler": "tcp://127.0.0.1:0"}, "cannot go with"),
        ({"only": "curves"}, "no analysis 'curves'"),
        ({"only": "models"}, "at least two models"),
        ({"focus": "1a1b"}, "one of the study's models"),
        ({"score": "corect"}, "--score 'corect' gives no number"),
        ({"score": "recipient"}, "gives no number"),
        ({"draws": {"alpha": "beta(1,1)"}}, "matches no parameter"),
        ({"draws": {"alpha*": "gamma(1.2,5)"}}, "outside the range that alpha_self allows"),
        ({"draws": {"alpha*": "beta(-1,1)"}}, r"write beta\(a, b\)"),
        ({"draws": {"alpha*": "beta(1,1,1)"}}, "is no distribution"),
        ({"draws": {"alpha*": "cauchy(0,1)"}}, "no distribution 'cauchy'"),
        ({"effects": {"trait": 1.0}}, "at most 0.99"),
        ({"effects": {"age": 0.3}}, "must be trait, groups, or such as"),
        ({"effects": {"alpha_self-alpha": 0.3}}, "has no 'alpha'"),
        ({"effects": {"alpha_self-temperature": 0.3}}, "the same distribution"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        recover("prosocial", "3a1b", out=tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


def test_a_cohort_too_large_is_refused_in_little_memory_and_time(tmp_path):
    (tmp_path / "long.toml").write_text('extends = "prosocial"\ntrials_per_block = 500', "utf-8")
    message = refusal("recover", tmp_path / "long.toml", "--subjects=5000", "--out", tmp_path / "out")
    assert message.startswith("Error: a cohort may have 1,500,000 trials at most")

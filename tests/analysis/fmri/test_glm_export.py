"""Every format holds the same centred regressors; model files and the command line."""

import re
import shutil
import subprocess
import sys
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd
import pytest
from nilearn.glm.first_level import make_first_level_design_matrix
from scipy.io import loadmat
from typer.testing import CliRunner

from sociolab.analysis.fmri import Glm, export_regressors, read_study
from sociolab.analysis.fmri.regressors import conditions_of
from sociolab.analysis.fmri.specification import load_glm
from sociolab.cli.glm import glm as command
from sociolab.protocols.errors import InputError
from sociolab.protocols.tsv import write_table

STEM = "sub-001_task-selfother4_run-01"
WITHOUT_EXTRA = """
import sys
sys.modules.update(nilearn=None, nibabel=None)
from sociolab.cli import main
for command in (["export", "data"], ["first", "data", "fmriprep"]):
    sys.argv = ["sociolab", "glm", *command, "--fit", "fit", "--out", command[0], "--only", "sub-001"]
    try:
        main()
    except SystemExit as end:
        print(end.code)
"""


def test_all_four_formats_hold_the_centred_values(rhoads, tmp_path):
    export_regressors(read_study(rhoads.data, rhoads.values, "rhoads-updates", only=["sub-001"]), tmp_path)
    events = pd.read_csv(rhoads.data / "sub-001" / "func" / f"{STEM}_events.tsv", sep="\t")
    rows = events.query("trial_type == 'feedback'").merge(
        rhoads.values.query("participant_id == 'sub-001'"), on=["block", "trial"]
    )
    name = "value_update_other_pos"
    expected = np.column_stack([rows["onset"], rows["duration"], (rows[name] - rows[name].mean()).fillna(0)])
    assert len(expected) == 58 and 5 < np.count_nonzero(expected[:, 2]) < 40

    nilearn = pd.read_csv(tmp_path / "nilearn" / "sub-001" / f"{STEM}_events.tsv", sep="\t")
    found = [nilearn.loc[nilearn["trial_type"] == name, ["onset", "duration", "modulation"]].to_numpy()]
    found.append(np.loadtxt(tmp_path / "fsl" / "sub-001" / f"{STEM}_{name}.txt"))
    afni = (tmp_path / "afni" / "sub-001" / "feedback.1D").read_text().splitlines()
    married = np.array([re.split("[*,:]", event) for event in afni[0].split()], float)
    found.append(married[:, [0, 5, 3]])
    spm = loadmat(tmp_path / "spm" / "sub-001" / f"{STEM}_conditions.mat", struct_as_record=False)
    pmod = spm["pmod"][0, 1]
    assert (spm["names"][0, 1][0], pmod.name[0, 2][0], pmod.poly[0, 2], spm["orth"][0, 1]) == (
        "feedback",
        name,
        1,
        0,
    )
    assert spm["pmod"][0, 2].name.size == 0
    found.append(np.vstack([spm["onsets"][0, 1], spm["durations"][0, 1], pmod.param[0, 2]]).T)
    for table in found:
        assert table == pytest.approx(expected, abs=1e-6)

    assert (tmp_path / "afni" / "sub-001" / "missed.1D").read_text().splitlines()[2] == "*"
    assert not np.loadtxt(tmp_path / "fsl" / "sub-001" / f"{STEM[:-1]}3_missed.txt").any()
    ours = pd.read_csv(rhoads.first / "sub-001" / "sub-001_run-01_design.tsv", sep="\t")
    theirs = make_first_level_design_matrix(ours["time"].to_numpy(), nilearn, "spm")
    assert theirs["value"].to_numpy() == pytest.approx(ours["value"].to_numpy(), abs=1e-6)


def test_a_condition_named_as_a_windows_device_gets_a_legal_file(tmp_path):
    events = pd.DataFrame({"onset": [2.0, 12.0], "duration": 1.0, "trial_type": ["con", "incon"]})
    write_table(tmp_path / "sub-01" / "func" / "sub-01_task-stroop_events.tsv", events)
    export_regressors(read_study(tmp_path, glm=Glm(phases=["con", "incon"])), tmp_path / "out")
    assert not [path for path in (tmp_path / "out").rglob("*") if PureWindowsPath(path.name).is_reserved()]
    afni = tmp_path / "out" / "afni" / "sub-01"
    files = re.findall(r"\S+\.1D", (afni / "3dDeconvolve_options.txt").read_text())
    assert [(afni / name).read_text() for name in files] == ["2:1\n", "12:1\n"]


def test_levels_split_regressors_and_each_is_standardised(rhoads):
    glm = Glm(
        phases=["feedback"],
        modulators={"prediction_error": "feedback", "outcome=1": "feedback"},
        by={"target": ["self", "other"]},
        contrasts={"mixed": "prediction_error - outcome=1_other"},
        standardise=True,
    )
    halves = {"prediction_error_self": 0.5, "prediction_error_other": 0.5}
    assert glm.weights() == {"mixed": {**halves, "outcome_1_other": -1}}
    runs = conditions_of(rhoads.study.people["sub-001"], glm, [])
    heights = [c.modulators[name] for run in runs for c in run for name in halves if name in c.modulators]
    assert len(heights) == 6 and [own.mean() for own in heights] == pytest.approx([0] * 6)
    assert [np.concatenate(heights[first::2]).std() for first in (0, 1)] == pytest.approx([1, 1])
    assert len(set(runs[0][0].modulators["outcome_1_self"])) == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("smothing = 4", "did you mean 'smoothing'"),
        ('contrasts = { a = "valeu" }', "did you mean 'value'"),
        ('contrasts = { "../a" = "value" }', "only letters"),
        ('contrasts = { a = "value - value" }', "cancel"),
        ('modulators = { outcome = "delay" }', "not in phases"),
        ('modulators = { Choice = "choice" }', "would be called 'choice'"),
        (f"by = {{ trial = {list(map(str, range(99)))} }}", "200 regressors at most"),
    ],
)
def test_a_faulty_model_file_is_refused(tmp_path, line, message):
    (tmp_path / "mine.toml").write_text(f'extends = "rhoads"\n{line}')
    with pytest.raises(InputError, match=message):
        load_glm(tmp_path / "mine.toml", None)


def test_export_needs_no_extra_and_the_rest_says_how_to_get_it(rhoads, tmp_path):
    shutil.copytree(rhoads.data, tmp_path / "data")
    write_table(tmp_path / "fit" / "trials.tsv", rhoads.values)
    done = subprocess.run([sys.executable, "-c", WITHOUT_EXTRA], cwd=tmp_path, capture_output=True, text=True)
    assert 'pip install ".[fmri]"' in done.stdout, done.stderr
    assert len(list(tmp_path.glob("export/*/sub-001"))) == 4


def test_the_commands_chain(rhoads, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(rhoads.data, tmp_path / "data")
    write_table(tmp_path / "fit" / "trials.tsv", rhoads.values.query("participant_id < 'sub-003'"))
    for line, expected in (
        ("simulate data --fit fit --voxel-size 16 --out prep", "Left out for not being in"),
        ("first data prep --fit fit --skip run-2 --pair sub-001_run-1=1 --out a", "value, prediction_error"),
        ("first data prep --fit fit --skip run-2 --swap value=fit --out b", "value from 1q-4a1b"),
        ("group a --contrast value --region prep/truth --out group", "no p can reach 0.05"),
        ("compare a b --region prep/truth --out compared", "wins in 0 of"),
    ):
        result = CliRunner().invoke(command, line.split(), catch_exceptions=False)
        assert result.exit_code == 0 and expected in result.output

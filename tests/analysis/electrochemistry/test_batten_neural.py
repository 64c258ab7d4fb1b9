"""Every neural value that Batten et al. (2024) print, from their data, and the other ways to bring them."""

import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat, savemat
from support import ROOT

from sociolab.analysis.electrochemistry import analyse
from sociolab.analysis.electrochemistry.neural_models import MODELS
from sociolab.analysis.electrochemistry.report import terciles
from sociolab.protocols.errors import InputError

# df, t, p, estimate, half of the 95% interval
PRINTED = {
    ("dopamine", "N-M1", "choice"): "454 -0.29 0.771 -0.03 0.20",
    ("dopamine", "N-M1", "condition"): "454 3.04 0.002 0.85 0.55",
    ("dopamine", "N-M1", "condition:choice"): "454 -0.69 0.493 -0.17 0.50",
    ("serotonin", "N-M1", "choice"): "454 -0.57 0.570 -0.06 0.21",
    ("serotonin", "N-M1", "condition"): "454 -0.01 0.993 0.00 0.58",
    ("serotonin", "N-M1", "condition:choice"): "454 -1.21 0.227 -0.32 0.53",
    ("dopamine", "N-M1 (6 s)", "condition"): "454 2.63 0.009 1.00 0.75",
    ("dopamine", "N-M2", "condition"): "450 2.98 0.003 0.85 0.56",
    ("dopamine", "N-M3", "value"): "426 -1.47 0.144 -0.10 0.14",
    ("dopamine", "N-M3", "difference"): "426 2.82 0.005 0.21 0.14",
    ("serotonin", "N-M3", "value"): "426 3.15 0.002 0.22 0.14",
    ("serotonin", "N-M3", "difference"): "426 -1.82 0.070 -0.13 0.14",  # printed as 0.13, against its own t
    ("dopamine", "N-M3*", "value"): "426 0.82 0.412 0.05 0.11",
    ("dopamine", "N-M3*", "residual_difference"): "426 2.82 0.005 0.21 0.14",
    ("serotonin", "N-M3*", "value"): "426 2.67 0.008 0.13 0.09",
    ("serotonin", "N-M3*", "residual_difference"): "426 -1.82 0.070 -0.13 0.14",
    ("dopamine", "N-M4", "value"): "425 -1.48 0.139 -0.11 0.14",
    ("dopamine", "N-M4", "difference"): "425 2.87 0.004 0.21 0.14",
    ("dopamine", "N-M4", "absolute_difference"): "425 0.92 0.360 0.08 0.17",
    ("serotonin", "N-M4", "value"): "425 3.07 0.002 0.22 0.14",
    ("serotonin", "N-M4", "difference"): "425 -1.78 0.076 -0.13 0.14",
    # Printed with df 426, in a model that has 425, and ± 0.15, where its own t and estimate need over 0.159.
    ("serotonin", "N-M4", "absolute_difference"): "425 0.18 0.861 0.02 0.18",
    ("dopamine", "N-M5", "value"): "423 -1.36 0.176 -0.11 0.16",
    ("dopamine", "N-M5", "difference"): "423 2.63 0.009 0.21 0.15",
    ("serotonin", "N-M5", "value"): "423 3.00 0.003 0.21 0.14",
    ("serotonin", "N-M5", "difference"): "423 -1.72 0.086 -0.12 0.14",
}
BOUNDS = [  # of the terms that are not printed one by one: |t| under, p over
    ("dopamine", "N-M2", 0.76, 0.451),
    ("serotonin", "N-M2", 1.37, 0.172),
    ("dopamine", "N-M5", 0.93, 0.354),
    ("serotonin", "N-M5", 0.86, 0.390),
]
AICS = {"dopamine": [1205, 1263, 1231, 1243, 1262], "serotonin": [1270, 1331, 1231, 1244, 1273]}


@pytest.fixture(scope="module")
def folder(reference_data):
    return reference_data / "batten"


@pytest.fixture(scope="module")
def results(folder):
    return analyse(folder, method="rempl")


@pytest.fixture(scope="module")
def trials(folder):
    table = pd.read_csv(folder / "trials.tsv", sep="\t")
    return table.assign(onset=100.03 + 10 * table.groupby(["participant_id", "session"]).cumcount())


@pytest.fixture(scope="module")
def series(folder, trials):
    """The authors' dopamine epochs laid out in time, with gaps between them."""
    parts = []
    for (person, session), own in trials.groupby(["participant_id", "session"]):
        samples = loadmat(folder / f"Electrochemistry/MSSM_Sbj{person[-1]}_Ses{session}_DA_offer.mat")
        times = (own["onset"].to_numpy()[:, None] - 0.03 + np.arange(-30, 31) / 10).ravel()
        columns = {"time": times, "dopamine": samples["timeSeries"].ravel()}
        parts.append(pd.DataFrame({"participant_id": person, "session": session, **columns}))
    return pd.concat(parts, ignore_index=True)


def test_every_printed_coefficient(results):
    rows = results.coefficients.set_index(["analyte", "model", "term"]).loc[list(PRINTED)]
    assert {
        key: f"{c.df:.0f} {c.statistic:.2f} {c.p:.3f} {c.estimate:z.2f} {c.upper - c.estimate:.2f}"
        for key, c in rows.iterrows()
    } == PRINTED
    assert results.models["converged"].all() and not results.notes and not results.simulated


@pytest.mark.parametrize(("analyte", "model", "t", "p"), BOUNDS)
def test_printed_bounds(results, analyte, model, t, p):
    table = results.fits[analyte, model].coefficients.drop("Intercept")
    rest = table.loc[[term for term in table.index if (analyte, model, term) not in PRINTED]]
    assert t - 0.01 < rest["statistic"].abs().max() < t
    assert p < rest["p"].min() < p + 0.001


def test_printed_aics_and_correlation(results):
    assert {name: [round(results.fits[name, f"N-M{n}"].aic) for n in range(1, 6)] for name in AICS} == AICS
    rows = MODELS["N-M3"].rows(results.levels.query("analyte == 'dopamine'"))
    assert round(rows["value"].corr(rows["difference"]), 2) == 0.73


def test_terciles_put_ties_where_the_figure_does():
    values = [1.0, 2, 2, 3, 4, 4, 4, 5, 6]  # MATLAB's terciles are 2.5 and 4
    rows = pd.DataFrame({"dataset": "a", "value": values, "difference": values})
    assert terciles(rows, "value").tolist() == [0, 0, 0, 1, 1, 1, 1, 2, 2]
    assert terciles(rows, "difference").tolist() == [0, 0, 0, 1, 2, 2, 2, 2, 2]


def test_the_example_writes_the_report(folder, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["", str(folder), str(tmp_path)])
    runpy.run_path(ROOT / "examples/batten_voltammetry.py", run_name="__main__")
    assert "t(454) = 3.04, P = 0.002, 0.85 +/- 0.55" in capsys.readouterr().out
    report = (tmp_path / "report.html").read_text("utf-8")
    assert report.count("image/png") == 3 and "0.85 ± 0.55" in report and "pseudo-likelihood" in report


def test_series_in_any_order_and_spelling_give_the_same_levels(results, trials, series, tmp_path):
    for (person, session), own in series.sample(frac=1, random_state=0).groupby(
        ["participant_id", "session"]
    ):
        table = own[["time", "dopamine"]].set_axis(["Time (s)", "DA (nM)"], axis=1)
        table.to_csv(tmp_path / f"{person}_ses-{session}.csv", sep=";", decimal=",", index=False)
    for source in (series, tmp_path):
        np.testing.assert_allclose(analyse(trials, source).epochs["dopamine"], results.epochs["dopamine"])


def test_a_missing_sample_drops_its_trial_and_is_reported(trials, series):
    found = analyse(trials, series.drop(index=61 * 100 + 35))
    assert found.fits["dopamine", "N-M1"].n_observations == 457
    assert "1 of 458 answered trials lack dopamine samples." in found.notes


def test_simulated_series_are_not_pooled_with_real_ones(trials, series):
    mixed = series.assign(simulated=(series["participant_id"] == "sub-04").astype(int))
    real, pooled = analyse(trials, mixed), analyse(trials, mixed, include_simulated=True)
    assert [(found.fits["dopamine", "N-M1"].n_groups, found.simulated) for found in (real, pooled)] == [
        (6, False),
        (8, True),
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.assign(time=table["time"] * 1000), "must be in seconds"),
        (lambda table: table.assign(time=table["time"] + 5000), "must be on one clock"),
        (lambda table: table.drop(columns="session"), "no column 'session'"),
        (lambda table: table.replace({"sub-02": "sub-09"}), "no trial is of 09"),
        (lambda table: pd.concat([table, table[:1]]), "this time is there twice"),
        (lambda table: table.drop(columns="dopamine"), "no column is called dopamine"),
    ],
)
def test_faulty_series_name_the_cause(trials, series, change, message):
    with pytest.raises(InputError, match=message):
        analyse(trials, change(series))


def test_faulty_matlab_epochs_name_the_cause(folder, trials, tmp_path):
    path = Path(shutil.copy(folder / "Electrochemistry/MSSM_Sbj1_Ses1_DA_offer.mat", tmp_path))
    with pytest.raises(InputError, match="each of the 59 trials"):
        analyse(trials[1:], tmp_path)
    with pytest.raises(InputError, match="they hold offer"):
        analyse(trials, tmp_path, event="avatar")
    with pytest.raises(InputError, match="hold no 'serotonin'"):
        analyse(trials, tmp_path, ["serotonin"])
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match="not a readable"):
        analyse(trials, tmp_path)
    savemat(path, {"timeSeries": np.zeros((200_000, 61), np.uint8)}, do_compression=True)
    with pytest.raises(InputError, match="at most 10,000,000"):
        analyse(trials, tmp_path)


def test_without_random_slopes_the_papers_three_effects_remain(reference_data):
    table = analyse(reference_data / "batten", method="rempl").intercepts.set_index(
        ["analyte", "model", "term"]
    )
    effects = [
        ("dopamine", "N-M1", "condition"),
        ("dopamine", "N-M3", "difference"),
        ("serotonin", "N-M3", "value"),
    ]
    assert (table.loc[effects, ["p", "p_with_slopes"]] < 0.05).all(axis=None)
    assert table.loc[effects[0], "se"] < 0.28 / 2  # sessions differ widely, which this model cannot see


@pytest.mark.parametrize("in_turns", [2, 4])
def test_partners_that_took_turns_are_given_no_blocks(reference_data, tmp_path, in_turns):
    trials = pd.read_csv(reference_data / "batten/trials.tsv", sep="\t", dtype={"session": str})
    mixed = trials.groupby("participant_id").ngroup() < in_turns
    trials.loc[mixed, "partner"] = np.where(trials.loc[mixed, "trial"] % 2, "human", "computer")
    results = analyse(trials, reference_data / "batten", ["dopamine"])
    results.write(tmp_path)
    sessions = results.models.set_index("model")["n_groups"]
    assert (sessions["N-M1"], sessions.get("N-M2", 0)) == (8, 8 - 2 * in_turns)
    report = (tmp_path / "report.html").read_text("utf-8")
    assert ("Figure 3" in report) == (in_turns < 4) and "took turns" in report

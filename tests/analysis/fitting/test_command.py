"""What a user meets: their own model, the files, the report, and refusals."""

import re

import numpy as np
import pandas as pd
import pytest
from support import ROOT, sociolab

from sociolab.analysis import Model, Rate, Real, fit, simulate
from sociolab.analysis.fitting import FILES
from sociolab.analysis.paradigms.prosocial.models import MODELS, DeltaRule
from sociolab.protocols.errors import InputError
from sociolab.protocols.tsv import write_table

OWN = ROOT / "examples/models/forgetful.py"


def read(path):
    return pd.read_csv(path, sep="\t")


def test_a_users_own_model_is_simulated_fitted_and_found(tmp_path):
    cohort = simulate("prosocial", OWN, subjects=60)
    write_table(tmp_path / "data.tsv", cohort.trials)
    command = (
        "fit",
        tmp_path / "data.tsv",
        "--models",
        f"2a1b, {OWN}",
        "--ess",
        100,
        "--out",
        tmp_path / "fit",
    )
    done = sociolab(*command)
    assert "Best model: forgetful" in done.stdout and "These data are simulated" in done.stdout
    both = read(tmp_path / "fit/parameters.tsv").merge(cohort.parameters)
    assert len(both) == 240 and both.value.between(both.lower, both.upper).mean() > 0.9
    assert {"model", "log_evidence", "bic_int", "xp", "pxp", "r2", "converged"} < {
        *read(tmp_path / "fit/models.tsv")
    }
    trials = read(tmp_path / "fit/trials.tsv")
    assert trials.prediction_error.corr(cohort.values.prediction_error) > 0.98
    assert all(read(path).simulated.all() for path in (tmp_path / "fit").glob("*.tsv"))

    before = {path: path.read_bytes() for path in (tmp_path / "fit").rglob("*.*")}
    again = sociolab(*command, check=False)
    assert again.returncode == 1 and "nothing is ever overwritten" in again.stderr
    assert {path: path.read_bytes() for path in (tmp_path / "fit").rglob("*.*")} == before


@pytest.mark.parametrize("name", FILES)
def test_any_one_existing_file_stops_all_writing(simplest, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        simplest.write(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_report_stands_alone_and_users_text_stays_text(played, tmp_path):
    hostile = r"=1+<script>$\x$"
    trials = played.replace({"participant_id": {"sub-001": hostile}})
    trials = trials.assign(choice=trials.choice.mask(trials.participant_id == hostile, "high"))
    models = [DeltaRule(hostile, MODELS[2].parameters), DeltaRule("<b>$^$", MODELS[0].parameters)]
    fit(trials.fillna({"outcome": 0}), "prosocial", models, method="em").write(tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "=1+&lt;script&gt;" in page and "<script" not in page and "<b>" not in page
    sources = re.findall(r'(?:src|href)="(?!#)([^"]{0,22})', page)
    assert len(sources) == 3 and set(sources) == {"data:image/png;base64,"}
    assert "url(" not in page and "Learning curves" in page
    for path in tmp_path.glob("*.tsv"):
        assert not re.search(r"(^|\t|\n)=", path.read_text("utf-8"))


def test_a_three_armed_bandit_with_ragged_blocks_has_a_report(tmp_path):
    random = np.random.default_rng(0)
    rows = [
        (person, block, trial, "self", random.choice(["x", "y", "z"]), random.integers(2))
        for person in range(6)
        for block in range(1, 2 + person % 3)
        for trial in range(1, random.integers(10, 40))
    ]
    trials = pd.DataFrame(
        rows, columns=["participant_id", "block", "trial", "recipient", "choice", "outcome"]
    )
    (tmp_path / "c.toml").write_text('protocol = "prosocial"\noptions = 3')
    result = fit(trials, columns=tmp_path / "c.toml", method="em")
    result.write(tmp_path)
    assert result.evidence.log_likelihood.sum() == pytest.approx(len(trials) * np.log(1 / 3), abs=5)
    assert read(tmp_path / "trials.tsv")[["p_x", "p_y", "p_z"]].sum(axis=1).to_numpy() == pytest.approx(1)


def test_a_duplicate_trial_is_refused_by_name(played):
    twice = played.query("participant_id == 'sub-007' and block == 2 and trial == 5")
    with pytest.raises(InputError, match=r"sub-007.*block 2.*trial 5"):
        fit(pd.concat([played, twice], ignore_index=True), "prosocial")


def faulty(**members):
    return type("Faulty", (DeltaRule,), {"parameters": MODELS[0].parameters, **members})


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("3a2b", "no model '3a2b'; did you mean"),
        ("absent.py", "no such Python file"),
        (["1a1b", "1A1B"], "two of the models"),
        (Model, "1 to 30 parameters"),
        (faulty(parameters={f"p{n}": Real() for n in range(31)}), "1 to 30 parameters"),
        (faulty(parameters={"alpha": 0.5}), "must be a Rate"),
        (faulty(parameters={"alpha": Rate().by("recipient", self="a")}), "no parameter for recipient"),
        (faulty(update=lambda self, values, p, trial: None), "update must return the state"),
        (faulty(update=lambda self, values, p, trial: trial["outcomes"]), "needs a column 'outcomes'"),
        (faulty(update=lambda self, values, p, trial: trial["recipient"]), "use trial.equals"),
        (faulty(choose=lambda self, values, p, trial: values[0]), "a value for each of 2 options"),
        (faulty(choose=lambda self, values, p, trial: np.log(values - 1)), "sub-001.* no finite likelihood"),
    ],
)
def test_a_faulty_model_gets_a_message_that_names_the_cause(played, model, message):
    with pytest.raises(InputError, match=message):
        fit(played, "prosocial", model)

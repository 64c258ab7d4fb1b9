"""`sociolab fit` on other labs' data."""

import numpy as np
import pandas as pd
import pytest
from support import ROOT, sociolab

from sociolab.analysis import fit

EXAMPLES = ROOT / "examples"
PUBLISHED = {"1a1b": -10949.8, "2a1b": -10856.7, "3a1b": -10801.2, "3a3b": -10976.6}


def test_cutler_et_al_is_reproduced(reference_data, tmp_path):
    done = sociolab(
        "fit",
        reference_data / "cutler/trials.tsv",
        "--protocol",
        "prosocial",
        "--method",
        "em",
        "--out",
        tmp_path,
    )
    models = pd.read_csv(tmp_path / "models.tsv", sep="\t", index_col="model")
    assert "Best model: 3a1b" in done.stdout and models.converged.all()
    assert models.log_evidence.to_dict() == pytest.approx(PUBLISHED, abs=2)
    assert models.xp["3a1b"] == pytest.approx(0.97, abs=0.01)
    assert models.r2["3a1b"] == pytest.approx(0.51, abs=0.005)
    assert models.bic_int.idxmin() == "3a1b" and models.bic_int_se.max() < 2

    ours = pd.read_csv(tmp_path / "parameters.tsv", sep="\t").query("model == '3a1b'")
    ours = ours.pivot(index="participant_id", columns="parameter", values="estimate")
    theirs = pd.read_csv(reference_data / "cutler/published_parameters.tsv", sep="\t", index_col=0)
    assert ours.shape == theirs.shape == (152, 4)
    assert ours.corrwith(theirs).min(skipna=False) >= 0.995
    trials = pd.read_csv(tmp_path / "trials.tsv", sep="\t")
    assert len(trials) == 152 * 144 and trials.choice_probability.isna().sum() == 257


def test_builder_files_need_only_a_column_file(reference_data):
    result = fit(reference_data / "psychopy_class", columns=EXAMPLES / "columns/builder.toml", method="em")
    assert result.parameters.participant_id.nunique() == 11 and result.selection().converged.all()
    assert np.isfinite(result.parameters[["estimate", "lower", "upper"]]).all(axis=None)
    assert (result.selection().log_evidence > result.evidence.choices[:11].sum() * np.log(0.5) + 100).all()
    # Each block shows one person's outcomes, so one value or two comes to the same.
    assert any("1q-4a1b = 2q-4a1b" in warning for warning in result.warnings())

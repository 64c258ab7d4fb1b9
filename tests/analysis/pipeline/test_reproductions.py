"""The examples, on the authors' own files, against the printed values."""

import importlib

import pytest
from support import ROOT

from sociolab.analysis import stats
from sociolab.protocols.errors import InputError


def example(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "examples")
        return importlib.import_module(name)


@pytest.fixture(scope="module")
def cutler(reference_data):
    return example("cutler").reproduce(reference_data / "cutler")


def gaps(values, column):
    return (values[column].astype(float) - values["published"].astype(float)).abs()


def test_cutlers_models(cutler):
    _, values, bic = cutler
    models = values[values["table"] == "models"]
    # An independent refit of 3a3b finds the same better optimum as ours.
    assert models.loc[models["ours"] != models["published"], ["row", "ours"]].to_numpy().tolist() == [
        ["3a3b", "-10975.9"]
    ]
    # Each is one draw of an estimate whose SD is about 4, or 8 for 3a3b.
    assert ((bic["sampled as theirs"] - bic["published"]).abs() < [12, 12, 12, 24]).all()
    assert bic["ours"].rank().equals(bic["published"].rank())


def test_cutlers_statistics_from_their_estimates(cutler):
    values = cutler[1].query("table not in ['models', 'choice_model']")
    sampled = values["value"].eq("bf01") | (values["table"].eq("mediation") & values["value"].ne("estimate"))
    exact = values[~sampled]
    differing = exact[exact["from their estimates"] != exact["published"]]
    assert len(exact) == 43
    assert differing[["published", "from their estimates"]].to_numpy().tolist() == [
        ["659", "660"],  # as R gives from the same estimates
        ["2.18", "2.15"],
        ["0.30", "0.28"],
        ["2.14", "2.09"],
    ]
    noise = (0.05 * values["published"].astype(float)).clip(lower=0.003)
    assert (gaps(values, "from their estimates") <= noise)[sampled].all()


def test_our_own_fit_gives_the_same_statistics(cutler):
    values = cutler[1].query("table != 'models'")
    ours, theirs = (values[name].astype(float) for name in ("ours", "from their estimates"))
    assert ((ours - theirs).abs() <= (0.01 * theirs.abs()).clip(lower=0.011)).all()


def test_cutlers_choice_model_is_close(cutler):
    values = cutler[1].query("table == 'choice_model'")
    assert (gaps(values, "ours") < values["value"].map({"estimate": 0.011, "statistic": 0.21})).all()


def test_cutlers_exclusions_and_the_two_people_with_one_id(cutler):
    result = cutler[0]
    outliers = result.exclusions.query("excluded_from.str.contains('parameters')")
    assert dict(zip(outliers["participant_id"], outliers["reason"].str.findall(r"\d\.\d"), strict=True)) == {
        "216": ["6.6", "9.6"],
        "253": ["7.9", "3.7"],
    }
    assert result["sample"]["n"].tolist() == [75, 77]
    assert {"201a", "201b"} <= set(result["measures"]["participant_id"])
    assert "201a, 201b" in result.summary()


def test_id_201_is_refused_unless_it_is_told_apart(reference_data, tmp_path):
    lines = (ROOT / "examples/columns/cutler.toml").read_text("utf-8").splitlines()
    (tmp_path / "c.toml").write_text("\n".join(line for line in lines if "shared_ids" not in line), "utf-8")
    with pytest.raises(InputError, match="duplicate trial: participant 201"):
        stats(
            reference_data / "cutler/Task_data_trial_by_trial.csv",
            columns=tmp_path / "c.toml",
            as_published=True,
        )


def test_batten(reference_data):
    result, values = example("batten").reproduce(reference_data / "batten")
    models = values[values["table"] != "behaviour"]
    assert len(models) == 34 and models["ours"].equals(models["published"])
    assert (gaps(values[values["table"] == "behaviour"], "ours") < 0.021).all()
    assert result.exclusions["excluded_from"].value_counts().to_dict() == {"all analyses": 22, "C-M2": 29}
    laplace = result["c_m1"].query("fit == 'default'")
    assert laplace["singular"].all() and (laplace["p"] > 0.05).all()
    assert laplace["method"].str.contains("Laplace").all()
    assert result["history_comparison"]["n"].tolist() == [429, 429]

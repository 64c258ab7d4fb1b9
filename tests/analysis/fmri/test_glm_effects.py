"""Brain against behaviour: planted effects come back, null groups hold 5%, and the numbers are right."""

import json

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.ndimage import gaussian_filter
from typer.testing import CliRunner

from sociolab.analysis.fmri import Glm, group_level
from sociolab.analysis.fmri.permutation import slope_test
from sociolab.analysis.fmri.slopes import Slope
from sociolab.analysis.statistics.mixed import mixed_model
from sociolab.cli.glm import glm
from sociolab.protocols.errors import InputError

SHAPE, AFFINE = (12, 12, 12), np.diag([4.0, 4, 4, 1])
TRACKING, CONTROL = np.s_[1:5, 1:5, 1:5], np.s_[7:11, 7:11, 7:11]


def noise(random, people, shape=SHAPE):
    smooth = gaussian_filter(random.standard_normal((people, *shape), "f4"), (0, 1, 1, 1), mode="wrap")
    return smooth / smooth.std()


@pytest.fixture(scope="module")
def group(tmp_path_factory):
    """Both regions respond. In one, that grows by 0.2 for each point of a score that rises with age."""
    root, random = tmp_path_factory.mktemp("effects"), np.random.default_rng(1)
    age = random.normal(40, 10, 30)
    people = pd.DataFrame(
        {"participant_id": [f"sub-{n:02}" for n in range(30)], "age": age, "group": ["hc", "pd"] * 15}
    )
    people["score"] = age / 2 + random.normal(0, 8, 30)
    maps = noise(random, 30)
    for own, (person, score) in zip(maps, people[["participant_id", "score"]].to_numpy(), strict=True):
        own[TRACKING] += 3 + 0.2 * (score - 20)
        own[CONTROL] += 2
        (root / "first" / person).mkdir(parents=True)
        for name, volume in (("value_effect", own), ("mask", np.ones(SHAPE, "f4"))):
            nib.Nifti1Image(volume, AFFINE).to_filename(root / "first" / person / f"{name}.nii.gz")
        record = {
            "task": "t", "space": "Other", "model": "m", "simulated": True, "excluded": None, "censored": 0,
            "glm": Glm(phases=["value"]).model_dump(), "contrasts": ["value"], "notes": [], "study_notes": [],
            "runs": [{"run": f"{person}_run-01", "kept": 9}], "data": str(root),
        }  # fmt: skip
        (root / "first" / person / "glm.json").write_text(json.dumps(record))
    (root / "first/sub-00/sub-00_run-01_design.tsv").write_text("time\tkept\tvalue\n0\t1\t1\n1\t1\t0\n")
    people.drop(columns="score").to_csv(root / "participants.tsv", sep="\t", index=False)
    people[["participant_id", "score"]][::-1].to_csv(root / "scores.csv", index=False)
    labels = np.zeros(SHAPE, "f4")
    labels[TRACKING], labels[CONTROL], labels[0, 11] = 1, 2, 3
    nib.Nifti1Image(labels, AFFINE).to_filename(root / "dseg.nii.gz")
    (root / "dseg.tsv").write_text("index\tname\n1\tdmPFC\n2\tTPJ\n")
    return root, people


@pytest.fixture(scope="module")
def result(group):
    root, _ = group
    options = {"regions": [root / "dseg.nii.gz"], "labels": [root / "dseg.nii.gz"], "permutations": 999}
    return group_level(
        root / "first", root / "out", effects="score + age", participants=root / "scores.csv", **options
    )


def test_a_planted_slope_comes_back_in_its_region_and_not_in_the_control(group, result):
    found = result.significant.groupby("term")["peak_label"].agg(sorted).to_dict()
    assert found == {"mean": ["TPJ", "dmPFC"], "score": ["dmPFC"]}
    assert result.significant["labels"].str.match(r"(dmPFC|TPJ) (9\d|100)%").all()
    slopes = nib.load(group[0] / "out/maps/value_by_score_effect.nii.gz").get_fdata()
    assert slopes[TRACKING].mean() == pytest.approx(0.2, abs=0.02)
    effects = result.region_effects.set_index(["term", "region"])
    number = result.significant.query("term == 'mean'").set_index("peak_label")["cluster"]
    for tracking, control in (
        ("dmPFC", "TPJ"),
        [f"value cluster {number[name]}" for name in ("dmPFC", "TPJ")],
    ):
        assert effects.loc[("score", tracking), "lower"] < 0.2 < effects.loc[("score", tracking), "upper"]
        assert effects.loc[("score", tracking), "q"] < 0.01
        assert effects.loc[[("score", control), ("age", tracking)], "p"].min() > 0.05
    assert sorted(result.leave_one_out_tests["mean"].round()) == [2, 3]
    assert "Brain and behaviour" in (group[0] / "out/report.html").read_text("utf-8")


def test_the_mixed_model_over_regions_is_the_general_ones(result):
    table = result.region_estimates
    codes = {"a": "dmPFC", "b": "TPJ"}
    coded = table.assign(
        **{k: 1.0 * (table["region"] == v) - (table["region"] == "dseg 3") for k, v in codes.items()}
    )
    # People differ, or the general model would stop at a variance of zero.
    coded["estimate"] += coded.groupby("participant_id").ngroup() / 5
    fitted = mixed_model("estimate ~ a + b + (1 | participant_id)", coded).coefficients[1:]
    ours = result.region_differences[:2]
    assert ours["difference"].to_numpy() == pytest.approx(fitted["estimate"].to_numpy())
    assert ours["mixed_t"].to_numpy() == pytest.approx(
        (fitted["estimate"] / fitted["se"]).to_numpy(), rel=1e-3
    )


def test_one_term_gives_welchs_t_or_the_plain_correlations(group, tmp_path):
    root, people = group
    for formula in ("group", "age"):
        arguments = (
            f"group {root}/first --out {tmp_path}/{formula} --region {root}/dseg.nii.gz --effects {formula}"
        )
        assert (
            CliRunner().invoke(glm, [*arguments.split(), "--permutations", "99", "--alpha", "1e-9"]).exit_code
            == 0
        )
    rows = [pd.read_csv(tmp_path / own / "region_effects.tsv", sep="\t").iloc[0] for own in ("group", "age")]
    values = pd.read_csv(tmp_path / "age/region_estimates.tsv", sep="\t").query("region == 'dmPFC'")[
        "estimate"
    ]
    assert rows[0]["t"] == pytest.approx(
        stats.ttest_ind(values[1::2], values[::2], equal_var=False)[0], rel=1e-3
    )
    expected = [*stats.pearsonr(values, people["age"]), *stats.spearmanr(values, people["age"])]
    assert rows[1][["r", "p_r", "rho", "p_rho"]].tolist() == pytest.approx(expected, rel=1e-3)


def test_each_flip_is_a_whole_refit():
    random = np.random.default_rng(0)
    matrix, values = (
        np.column_stack([np.ones(15), random.exponential(size=(15, 2))]),
        random.normal(size=(15, 1)),
    )
    slope, flips, solver = Slope(matrix, 1), random.choice([-1.0, 1.0], (5, 15)), np.linalg.pinv(matrix)
    rest = np.eye(15) - matrix @ solver
    reduced = values[:, 0] - matrix[:, ::2] @ np.linalg.lstsq(matrix[:, ::2], values[:, 0])[0]
    weights = solver[1] ** 2 / np.diag(rest)
    expected = [solver[1] @ own / np.sqrt(weights @ (rest @ own) ** 2) for own in flips * reduced]
    assert slope.flipped(flips, slope.partial(values))[:, 0] == pytest.approx(expected)
    spread = np.linalg.eigvalsh(rest @ np.diag(weights) @ rest)
    assert slope.freedom == pytest.approx(spread.sum() ** 2 / np.sum(spread**2))


@pytest.mark.parametrize("kind", ["skewed score beside a real effect", "a few noisy patients"])
def test_null_groups_hold_five_per_cent(kind):
    random, cube, hits = np.random.default_rng(2), np.ones((8, 8, 8), bool), 0
    for seed in range(400):
        age, maps = random.normal(size=28), noise(random, 28, cube.shape).reshape(28, -1)
        tested = age + random.exponential(size=28) if "score" in kind else np.arange(28) < 8
        maps = maps * (1 if "score" in kind else 1 + 1.5 * tested[:, None]) + 2 + age[:, None]
        test = slope_test(maps, Slope(np.column_stack([np.ones(28), tested, age]), 1), cube, 0.01, 99, seed)
        hits += (test.p <= 0.05).any()
    assert stats.binomtest(hits, 400, 0.05).pvalue > 0.01


def test_what_cannot_be_tested_is_refused_before_anything_is_written_and_the_advice_works(group, tmp_path):
    root, people = group
    gap = people.assign(score=people["score"].mask(people.index == 3))
    for options, message in (
        ({"effects": "score"}, "--participants"),
        ({"participants": people}, "needs --effects"),
        ({"effects": "alpha ~ age"}, "only the predictors"),
        ({"effects": "score", "participants": gap}, "no score for sub-03.*`exclude`"),
        ({"effects": "age", "skip": people["participant_id"][5:].tolist()}, "need 6 participants"),
        ({"labels": ["oxford"]}, "harvard-oxford"),
    ):
        with pytest.raises(InputError, match=message):
            group_level(root / "first", tmp_path, **options)
        assert not any(tmp_path.iterdir())
    mended = gap.assign(exclude=np.where(gap["score"].isna(), "yes", "no"))
    found = group_level(
        root / "first", tmp_path, effects="score", participants=mended, permutations=99, report=False
    )
    assert set(found.region_effects["n"]) == {29}

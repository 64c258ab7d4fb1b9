"""`--effects`: where its columns come from, what it reports, and what it refuses."""

import re

import numpy as np
import pandas as pd
import pytest
from known_truth import played as play_sessions
from scipy.special import logit
from support import sociolab

from sociolab.analysis import fit, simulate
from sociolab.protocols.errors import InputError
from sociolab.protocols.tables import read_trials
from sociolab.protocols.tables.covariates import Covariates

PEOPLE = 40


def read(path):
    return pd.read_csv(path, sep="\t")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A crossover. The drug adds 1.5 logits to alpha_notself, and patients are 1 lower."""
    folder, random = tmp_path_factory.mktemp("study"), np.random.default_rng(1)
    patient, drug = np.arange(PEOPLE) >= PEOPLE // 2, (np.arange(PEOPLE) + np.arange(2)[:, None]) % 2
    linked = random.normal([[-1], [-1], [-2]], [[0.8], [0.8], [0.3]], (3, PEOPLE)) + random.normal(
        0, 0.25, (2, 3, PEOPLE)
    )
    linked[:, 1] += 1.5 * drug - patient
    trials = play_sessions(
        "prosocial", "2a1b", linked, pd.DataFrame({"drug": np.where(drug.ravel(), "drug", "placebo")}), 1
    )
    trials.to_csv(folder / "trials.tsv", sep="\t", index=False)
    people = {
        "participant_id": trials["participant_id"].unique(),
        "Group": np.where(patient, "Patient", "control"),
    }
    pd.DataFrame(people).assign(age=random.integers(20, 60, PEOPLE)).to_csv(
        folder / "participants.tsv", sep="\t", index=False
    )
    said = sociolab(
        "fit",
        folder,
        "--models",
        "2a1b",
        "--effects",
        "Group * drug + age",
        "--ess",
        200,
        "--out",
        folder / "out",
    )
    return folder / "out", said.stdout


def test_a_drug_and_a_patient_effect_come_back_from_one_command(study):
    out, said = study
    effects = read(out / "effects.tsv").set_index(["parameter", "term"])
    for term, truth in {
        "drug[T.drug]": 1.5,
        "group[T.patient]": -1,
        "age": 0,
        "group[T.patient]:drug[T.drug]": 0,
    }.items():
        row = effects.loc["alpha_notself", term]
        assert row.lower < truth < row.upper and (row.lower * row.upper > 0) == bool(truth)
    assert (
        "The effect of drug (drug minus placebo) on alpha_notself is +1." in said and "rayleigh(1.5)" in said
    )
    reliability = read(out / "population.tsv").set_index("parameter").loc["alpha_self"]
    assert 0.3 < reliability.reliability_lower < 0.8**2 / (0.8**2 + 0.25**2) < reliability.reliability_upper


def test_groups_and_contrasts_follow_from_the_effects(study):
    out, _ = study
    effects = read(out / "effects.tsv").set_index(["parameter", "term"])["estimate"]
    groups = read(out / "groups.tsv").set_index(["parameter", "group", "drug"])
    cell = groups.loc["alpha_notself", "patient", "placebo"]
    assert cell.link_estimate == pytest.approx(effects["alpha_notself"].drop("age") @ [1, 0.5, -0.5, -0.25])
    assert cell.estimate == pytest.approx(1 / (1 + np.exp(-cell.link_estimate)), rel=0.03)
    contrasts = read(out / "contrasts.tsv").set_index("term")["estimate"]
    assert contrasts.to_numpy() == pytest.approx(
        (effects["alpha_self"] - effects["alpha_notself"]).to_numpy()
    )
    assert groups.loc["alpha_self - alpha_notself", "control", "drug"].upper < 0


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_arviz_opens_the_draws(study):
    import arviz

    out, _ = study
    draws = arviz.from_netcdf(out / "draws/2a1b.nc")
    theirs = arviz.summary(draws, round_to=6).loc["effect[alpha_notself, age]"]
    ours = read(out / "effects.tsv").set_index(["parameter", "term"]).loc["alpha_notself", "age"]
    assert theirs["mean"] == pytest.approx(ours.estimate, abs=1e-6) and theirs["ess_bulk"] == pytest.approx(
        ours.ess, rel=0.1
    )
    assert draws.people["temperature"].sizes["unit"] == 2 * PEOPLE


def test_the_report_opens_with_findings_and_ends_with_methods(study):
    out, _ = study
    page = (out / "report.html").read_text("utf-8")
    assert (
        page.index("The effect of drug")
        < page.index("<nav>")
        < page.index("<h2")
        < page.index('id="methods"')
    )
    assert re.search(r"doi:10.1038.*sociolab \d.*normal\(0, 2\).*seed 0", page[page.index('id="methods"') :])
    figures = list((out / "figures").glob("*.svg"))
    assert len(figures) == page.count("<img") > 3 and all(
        "</text>" in path.read_text("utf-8") for path in figures
    )


@pytest.fixture(scope="module")
def people(played):
    table = pd.DataFrame(
        {"participant_id": played["participant_id"].unique(), "age": np.arange(12) ** 2 / 4 + 20}
    )
    return table.assign(
        months=12 * table["age"],
        site=[*"ab"] * 6,
        twin=[*"xy"] * 6,
        lone=[*"a" * 11, "b"],
        gap=[None, *range(11)],
        same=1,
        word=["x", *range(11)],
    )


def test_an_effect_is_for_one_of_its_own_units_and_only_where_it_is_named(played, people):
    years, months = (
        fit(played, "prosocial", "1a1b", effects=f"alpha ~ {name}", participants=people, ess=100)
        for name in ("age", "months")
    )
    assert years.effects[["parameter", "term"]].to_numpy().tolist() == [
        ["alpha", "Intercept"],
        ["alpha", "age"],
        ["temperature", "Intercept"],
    ]
    assert years.effects["estimate"][1] == pytest.approx(12 * months.effects["estimate"][1], rel=0.1)
    slope = np.polyfit(people["age"], logit(np.linspace(0.1, 0.8, 12) * 2.2 / 3), 1)[0]
    assert (
        years.effects["lower"][1] < slope < years.effects["upper"][1] and years.effects["p_positive"][1] > 0.9
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"effects": "agee"}, "no column 'agee'; did you mean 'age'"),
        ({"effects": "age + months"}, "cannot tell months from age, because they are collinear"),
        ({"effects": "site + twin"}, r"cannot tell twin\[T.y\] from site\[T.b\]"),
        ({"effects": "lone"}, "only sub-012 has lone = b"),
        ({"effects": "gap"}, "there is no gap for sub-001"),
        ({"effects": "word"}, "the word of sub-001 is 'x'"),
        ({"effects": "same"}, "same is 1 for everyone"),
        ({"effects": "outcome"}, "outcome changes within a block"),
        ({"effects": "recipient", "models": "3a1b"}, "in the trials that alpha_self of 3a1b applies to"),
        ({"effects": "age:site"}, r"write age \* site"),
        ({"effects": "age + (1 | site)"}, "people always vary"),
        ({"effects": "0 + site"}, "the intercept always stays"),
        ({"effects": "__import__('os')"}, "cannot call"),
        ({"effects": "alpah ~ age"}, "no model has a parameter 'alpah'; did you mean 'alpha'"),
        ({"effects": "age", "method": "em"}, "leave out --method em"),
        ({"priors": {"sd": "normal(0, 1)"}}, r"write halfnormal\(scale\)"),
        ({"priors": {"beta.mean": "normal(0, 1)"}}, "no parameter 'beta'"),
        ({"ess": 10**6}, "--ess must be from"),
    ],
)
def test_bad_input_is_named(played, people, options, message):
    with pytest.raises(InputError, match=message):
        fit(played, "prosocial", **{"models": "1a1b", "participants": people, **options})


def test_the_advice_for_a_missing_covariate_works(played, people):
    excluded = people.assign(exclude=people["gap"].isna().map({True: "yes", False: ""}))
    result = fit(played, "prosocial", "1a1b", effects="log1p(gap) + C(site)", participants=excluded, ess=100)
    assert (
        result.parameters["participant_id"].nunique() == 11
        and "Excluded by the participants table: sub-001" in result.summary()
    )
    assert set(result.effects["term"]) == {"Intercept", "log1p(gap)", "site[T.b]"}


def test_a_tight_prior_is_obeyed(played):
    priors = {"alpha.mean": "normal(1, 0.001)", "sd": "halfnormal(0.5)"}
    result = fit(played, "prosocial", "1a1b", priors=priors, ess=100)
    assert (
        result.effects["estimate"][0] == pytest.approx(1, abs=0.001)
        and result.priors["mean"][0] == "normal(1, 0.001)"
    )


def test_columns_come_from_sessions_and_phenotype_files(tmp_path):
    trials = pd.concat([simulate("ultimatum", subjects=2).trials.assign(session=name) for name in ("1", "2")])
    trials = read_trials(trials).trials
    for name, text in {
        "sub-001/sub-001_sessions.tsv": "session_id\tdose\nses-1\t0\nses-2\t2.5\n",
        "sub-002/sub-002_sessions.tsv": "session_id\tdose\nses-2\t0\nses-1\t5\n",
        "phenotype/mood.tsv": (
            "participant_id\tsession_id\tscore\nsub-001\tses-1\t7\nsub-002\tses-1\t8\nsub-002\tses-2\t9\n"
        ),
        "participants.tsv": "participant_id\tdose\nsub-001\tn/a\nsub-002\tn/a\n",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    known = Covariates(trials, tmp_path, None, [])
    assert known.column("dose", trials)[::60].tolist() == [0, 2.5, 5, 0]
    assert known.column("score", trials)[::60].tolist() == [7, 7, 8, 9]
    with pytest.raises(InputError, match="disagrees with another table on the dose of sub-001, sub-002"):
        known.column("dose", trials.assign(dose=0))


def test_a_spoiled_answer_teaches_but_does_not_count(played):
    marked = played.assign(spoiled=np.where(played["trial"] == 3, "answered in 12 ms", None))
    whole, fewer = (fit(table, "prosocial", "1a1b", method="em") for table in (played, marked))
    assert (whole.evidence["choices"] - fewer.evidence["choices"]).sum() == played.query("trial == 3")[
        "choice"
    ].count()
    position = whole.fits[0][0].position
    values, others = (result.fits[0][0].likelihood.trial_values(position)[0] for result in (whole, fewer))
    np.testing.assert_array_equal(values["prediction_error"], others["prediction_error"])


def test_an_odd_cell_stops_only_a_model_that_reads_it():
    trials = simulate("self-other-4", "1q-1a1b", subjects=5).trials
    trials.loc[3, "target"] = "slef"
    assert fit(trials, "self-other-4", "1q-1a1b", method="em").selection()["converged"].all()
    with pytest.raises(InputError, match="row 3: target cannot be 'slef'"):
        fit(trials, "self-other-4", "2q-1a1b", method="em")


@pytest.mark.parametrize("method", ["bayes", "em", "ml"])
def test_a_fit_at_chance_names_the_likely_cause(played, method):
    keys = played.assign(choice=np.random.default_rng(0).choice(["high", "low"], len(played))).fillna(
        {"outcome": 0}
    )
    real, misread = (
        fit(table, "prosocial", "1a1b", method=method, ess=100).summary() for table in (played, keys)
    )
    assert "no better than chance" in misread and "no better than chance" not in real

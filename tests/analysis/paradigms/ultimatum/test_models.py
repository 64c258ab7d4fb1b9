"""The models against plain loops, on foreign tables, and on the paper's patients."""

import math

import numpy as np
import pandas as pd
import pytest
from support import sociolab

from sociolab.analysis import fit, simulate
from sociolab.analysis.fitting.report import fit_report
from sociolab.analysis.models import find_models
from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.errors import InputError

MODELS = find_models(load_protocol("ultimatum"))

CORE = ["participant_id", "block", "trial", "partner", "offer", "accept"]


@pytest.fixture(scope="module")
def simulated():
    return simulate("ultimatum", "norm-rw-partner", subjects=60, seed=2)


@pytest.fixture
def few(simulated):
    return simulated.trials[CORE].head(6 * 60).astype({"offer": float, "accept": float})


def plainly(model, p, trials):
    """One person's log likelihood and trial-wise values, in money, with each norm summed from its history."""
    seen, last, total, values = {"human": [], "computer": []}, {}, 0.0, []
    for row in trials.itertuples():
        envy, earlier = p.get("envy", p.get(f"envy_{row.partner}")), seen[row.partner]
        if model.startswith("fehr-schmidt"):
            inequity = max((row.stake - row.offer) - row.offer, 0)
            values.append({"inequity": inequity, "utility": row.offer - envy * inequity})
        else:
            if model.startswith("norm-rw"):
                kept = 1 - p["alpha"]
                recent = sum(p["alpha"] * kept**age * share for age, share in enumerate(earlier[::-1]))
                norm = row.stake * (kept ** len(earlier) / 2 + recent)
            else:
                norm = row.stake * (p["prior_weight"] / 2 + sum(earlier)) / (p["prior_weight"] + len(earlier))
            utility = row.offer - envy * max(norm - row.offer, 0)
            values.append({"norm": norm, "norm_prediction_error": row.offer - norm, "utility": utility})
        values[-1]["offer_difference"] = row.offer - last.get(row.partner, math.nan)
        last[row.partner] = row.offer
        earlier.append(row.offer / row.stake)
        if not math.isnan(row.accept):
            odds = p["beta"] * values[-1]["utility"] / row.stake
            total -= math.log1p(math.exp(-odds if row.accept else odds))
    return total, pd.DataFrame(values, index=trials.index)


@pytest.mark.parametrize("model", [model.name for model in MODELS])
def test_likelihood_and_values_match_a_plain_loop(few, model):
    """With misses, generous offers, mixed stakes, mixed partners and unequal lengths."""
    random = np.random.default_rng(0)
    few["partner"] = random.permutation(few["partner"])
    few.loc[random.random(len(few)) < 0.1, "accept"] = np.nan
    few.loc[random.random(len(few)) < 0.1, "offer"] = 13
    scale = random.choice([0.5, 1, 5], len(few))
    result = fit(
        few.assign(offer=few["offer"] * scale, stake=20 * scale)[:-17],
        "ultimatum",
        model,
        progress=False,
        method="em",
    )
    estimates = result.parameters.set_index(["participant_id", "parameter"])["estimate"]
    for person, trials in result.trials().groupby("participant_id"):
        total, values = plainly(model, estimates[person].to_dict(), trials)
        assert np.log(trials["choice_probability"]).sum() == pytest.approx(total, abs=1e-8)
        pd.testing.assert_frame_equal(trials[list(values)], values, atol=1e-8)


def test_estimates_do_not_depend_on_the_currency(few):
    dollars, cents = (
        fit(table, "ultimatum", "norm-rw", progress=False, method="em").parameters["estimate"]
        for table in (few, few.assign(offer=100 * few["offer"], stake=2000))
    )
    assert cents.tolist() == pytest.approx(dollars.tolist(), rel=1e-3)


def test_offers_beyond_the_assumed_stake_are_refused(few):
    with pytest.raises(InputError, match="stake of 20"):
        fit(few.assign(offer=5 * few["offer"]), "ultimatum", "fehr-schmidt", progress=False)


def test_envy_for_each_partner_is_recovered(simulated):
    found = fit(simulated.trials, "ultimatum", "norm-rw-partner", progress=False, method="em").parameters
    both = found.merge(simulated.parameters, on=["participant_id", "parameter"]).set_index("parameter")
    for name in ("envy_human", "envy_computer"):
        assert np.corrcoef(np.log(both.loc[name, ["value", "estimate"]].T))[0, 1] > 0.7


def test_a_table_with_one_partner_many_offers_and_no_times_or_moods_has_a_report(few, tmp_path):
    stakes = np.random.default_rng(0).integers(18, 40, len(few))
    table = few.assign(partner="human", stake=stakes)
    fit_report(fit(table, "ultimatum", "fehr-schmidt", progress=False)).write(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Acceptance." in page and "Mood," not in page and "Response time," not in page


def test_the_papers_sessions_fit_and_the_patient_who_accepted_everything_is_flagged(reference_data, tmp_path):
    table = reference_data / "batten" / "trials.tsv"
    said = sociolab("fit", table, "--protocol", "ultimatum", "--method", "em", "--out", tmp_path).stdout
    parameters = pd.read_csv(tmp_path / "parameters.tsv", sep="\t")
    assert len(parameters.groupby(["participant_id", "session", "model"])) == 8 * len(MODELS)
    assert np.isfinite(parameters[["estimate", "lower", "upper"]]).all(axis=None)
    constrained = parameters.groupby("participant_id")["constrained"].any()
    assert constrained[~constrained].index.tolist() == ["sub-04"]
    page, flag = (tmp_path / "report.html").read_text("utf-8"), "sub-04 (session 1), sub-04 (session 2)."
    assert f"constrain no parameter: {flag}" in said and f"Accepted every human offer: {flag}" in page
    assert "without 22 answer(s) slower than 14 s" in page  # the paper keeps 458 of 480

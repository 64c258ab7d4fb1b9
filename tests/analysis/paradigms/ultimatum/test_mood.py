"""The model of mood against a plain loop, on its own play, and on the paper's ratings."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import log_expit

from sociolab.analysis import fit, simulate
from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.errors import InputError

STEP = load_protocol("ultimatum").column("mood").step or 0


@pytest.fixture(scope="module")
def played():
    return simulate("ultimatum", "mood", 80, seed=1)


def plainly(p, trials):
    """With each sum taken afresh over the whole history."""
    norms, history, total = {"human": 0.5, "computer": 0.5}, [], 0.0
    for row in trials.itertuples():
        share = row.offer / 20
        error = share - norms[row.partner]
        odds = p["beta"] * (share + p["envy"] * min(error, 0))
        total += 0 if np.isnan(row.accept) else log_expit(odds if row.accept else -odds)
        norms[row.partner] += p["alpha"] * error
        history.append(p["payoff_weight"] * share * (row.accept == 1) + p["norm_weight"] * error)
        if not np.isnan(row.mood):
            felt = sum(p["persistence"] ** age * gain for age, gain in enumerate(history[::-1]))
            mood = stats.norm(p["baseline"] + felt, p["mood_noise"])
            if row.mood in (0, 100):
                total += mood.logsf(100 - STEP / 2) if row.mood else mood.logcdf(STEP / 2)
            elif STEP:
                total += np.log(mood.cdf(row.mood + STEP / 2) - mood.cdf(row.mood - STEP / 2))
            else:
                total += mood.logpdf(row.mood)
    return total


def test_the_likelihood_matches_a_plain_loop(played):
    trials = played.trials.head(2 * 60).astype({"accept": float, "mood": float})
    trials.loc[trials.index % 17 == 0, "accept"] = np.nan
    trials.loc[trials["mood"].dropna().index[[3, 25]], "mood"] = 0, 100
    result = fit(trials, "ultimatum", "mood", method="ml")
    estimates = result.parameters.set_index(["participant_id", "parameter"])["estimate"]
    for row in result.evidence.itertuples():
        own = trials[trials["participant_id"] == row.participant_id]
        assert row.log_likelihood == pytest.approx(plainly(estimates[row.participant_id], own))


def test_what_moves_mood_is_recovered(played):
    result = fit(played.trials, "ultimatum", "mood", method="em")
    rows = result.parameters.merge(played.parameters, on=["participant_id", "model", "parameter"])
    for name in ("baseline", "payoff_weight", "norm_weight", "mood_noise"):
        own = rows[rows["parameter"] == name]
        assert own["estimate"].corr(own["value"]) > 0.6
        assert own["estimate"].mean() == pytest.approx(own["value"].mean(), rel=0.15)


def test_mood_is_not_compared_with_models_of_choice_alone(played):
    with pytest.raises(InputError, match="cannot be compared"):
        fit(played.trials, "ultimatum", ["mood", "norm-rw"])


def test_the_papers_ratings_are_all_fitted(reference_data):
    result = fit(reference_data / "batten" / "trials.tsv", "ultimatum", "mood", method="ml")
    rated = result.trials().dropna(subset="mood")
    assert np.isfinite(result.parameters["estimate"]).all() and rated["predicted_mood"].between(0, 100).all()
    # This patient accepted every offer, but their ratings still say how they felt.
    assert result.parameters.query("participant_id == 'sub-04'").constrained.any()
    assert "constrain no parameter" not in result.summary()
    means = rated.groupby(["participant_id", "session"])[["mood", "predicted_mood"]].mean()
    assert means["predicted_mood"].to_numpy() == pytest.approx(means["mood"].to_numpy(), abs=3)

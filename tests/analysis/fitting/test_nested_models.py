"""A model must not lose to one that it contains, nor share its support with a copy of itself."""

import numpy as np
import pandas as pd
import pytest

from sociolab.analysis import fit, simulate


def bargaining(people, seed):
    """Nearly certain responders, whose proposer lowers the offer after a yes and raises it after a no."""
    random, rows = np.random.default_rng(seed), []
    for person in range(people):
        threshold, offer = random.uniform(1.5, 8.5), 5
        for trial in range(24):
            accept = int(offer + random.normal(0, 0.15) > threshold)
            rows.append((f"p{person}", 1, trial + 1, "human", offer, accept))
            offer = int(np.clip(offer + random.integers(0, 3) * (1 - 2 * accept), 1, 9))
    return pd.DataFrame(rows, columns=["participant_id", "block", "trial", "partner", "offer", "accept"])


@pytest.mark.parametrize(
    ("people", "seed", "method"), [(8, 0, "em"), (8, 1, "em"), (30, 2, "em"), (120, 3, "em"), (8, 0, "bayes")]
)
def test_a_norm_that_does_not_move_loses_no_more_than_its_penalty(people, seed, method):
    trials = bargaining(people, seed)
    result = fit(trials, "ultimatum", ["fehr-schmidt", "norm-rw"], method=method, ess=100, workers=1)
    simple, larger = result.comparison()["bic_int"]
    error = 3 * np.hypot(*result.comparison()["bic_int_se"])
    # The stored points thin out where the rate nears zero, so the posterior may stop short of it.
    assert larger < simple + np.log(len(trials)) + error + 2 * (method == "bayes")
    assert result.population.set_index("parameter").loc["alpha", "median"] < 0.05


@pytest.mark.parametrize("method", ["em", "ml"])
def test_twins_leave_the_comparison_as_it_is_without_them(method):
    trials = simulate(
        "self-other-2", "1q-2a1b-valence", 10, parameters={"alpha_pos": 0.8, "alpha_neg": 0.05, "beta": 4}
    ).trials
    trials = trials.query("block < 3").assign(target="self")
    every, two = (
        fit(trials, "self-other-2", models, method=method)
        for models in (None, ["1q-1a1b", "1q-2a1b-valence"])
    )
    assert every.selection()["pxp"].dropna().tolist() == two.selection()["pxp"].tolist()
    assert (
        len(every.models) == 5
        and every.selection()["pxp"].max() > 0.95
        and "not decisive" not in every.verdict()
    )


def test_a_new_way_to_write_one_model_is_its_twin_and_a_larger_model_is_not():
    trials = simulate("self-other-4", subjects=5).trials
    result = fit(
        trials,
        "self-other-4",
        ["1q-1a1b", "1q-1a1b-2s", "1q-1a1b-1s", "2q-1a2b", "1q-2a1b-target"],
        method="em",
    )
    assert result.selection().query("pxp.isna()")["model"].tolist() == ["1q-1a1b-1s"]

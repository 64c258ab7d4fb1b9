import math
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from virtual import protocol_with

from sociolab.analysis import fit, simulate
from sociolab.analysis.fitting.likelihood import Likelihood
from sociolab.analysis.models import find_models
from sociolab.analysis.models.binding import Binding
from sociolab.analysis.models.sequences import Sequences
from sociolab.protocols.catalogue import load_protocol

FOUR = load_protocol("self-other-4")
NEEDED = ["participant_id", "block", "trial", "target", "choice", "outcome"]
ALPHAS = {
    "1a": {"alpha"},
    "valence": {"alpha_pos", "alpha_neg"},
    "target": {"alpha_self", "alpha_other"},
    "4a": {"alpha_self_pos", "alpha_self_neg", "alpha_other_pos", "alpha_other_neg"},
}
ONE_VALUE = {"1q-1a1b": "1a", "1q-2a1b-valence": "valence", "1q-2a1b-target": "target", "1q-4a1b": "4a"}
SCALES = {
    "": {"beta"},
    "-1s": {"beta", "sensitivity_other"},
    "-2s": {"sensitivity_self", "sensitivity_other"},
}
PARAMETERS = {
    **{name + end: ALPHAS[kind] | SCALES[end] for name, kind in ONE_VALUE.items() for end in SCALES},
    **{
        f"2q-{count}a{betas}b": ALPHAS[kind] | names
        for count, kind in ((1, "1a"), (2, "target"), (4, "4a"))
        for betas, names in ((1, {"beta"}), (2, {"beta_self", "beta_other"}))
    },
}


def plain(name, p, trials, options):
    """One person's choice probabilities, values of the chosen option, errors and updated values."""
    found = []
    for _, block in trials.dropna(subset="choice").groupby("block"):
        labels = [*block.choice.unique(), *range(options)][:options]
        stores = ("self", "other") if name.startswith("2q") else ("both",)
        q = defaultdict(float)
        for row in block.itertuples():
            weights = {
                label: math.exp(sum(p.get(f"beta_{who}", p.get("beta", 1)) * q[who, label] for who in stores))
                for label in labels
            }
            key = (row.target if len(stores) == 2 else "both", row.choice)
            error = row.outcome * p.get(f"sensitivity_{row.target}", 1) - q[key]
            valence = "pos" if error >= 0 else "neg"
            names = (f"alpha_{row.target}_{valence}", f"alpha_{row.target}", f"alpha_{valence}", "alpha")
            value = sum(q[who, row.choice] for who in stores)
            q[key] += next(p[name] for name in names if name in p) * error
            found.append((weights[row.choice] / sum(weights.values()), value, error, q[key]))
    return np.array(found)


@pytest.fixture(scope="module", params=[2, 4])
def ragged(request):
    """Three people with misses, blocks of unequal length, and other labels in every block."""
    protocol = protocol_with("self-other-4", options=request.param, trials_per_block=25)
    trials = simulate(protocol, subjects=3, seed=2, parameters={"beta": 2}).trials[NEEDED]
    trials["choice"] += trials.block.astype(str)
    trials.loc[[0, 7, 8, 99], ["choice", "outcome"]] = None
    return protocol, trials.drop(range(40, 50)).reset_index(drop=True)


def test_there_are_eighteen_models_in_two_families():
    models = find_models(FOUR)
    assert {model.name: set(model.free) for model in models} == PARAMETERS
    assert len(models) == 18
    assert all(model.family == model.name[:2].upper() for model in models)


@pytest.mark.parametrize("name", PARAMETERS)
def test_the_likelihood_and_trial_values_match_a_plain_loop(ragged, name):
    (protocol, trials), (model,) = ragged, find_models(FOUR, name)
    units = pd.factorize(trials.participant_id)[0]
    likelihood = Likelihood(Binding(model, Sequences(trials, protocol, model, units)))
    points = np.random.default_rng(1).normal(size=(len(model.free), 2, 3))
    batched, (values, _) = likelihood(points, np.arange(3)), likelihood.trial_values(points[:, 1])
    columns = pd.DataFrame(values)[["choice_probability", "value", "prediction_error", "value_update"]]
    assert columns[trials.choice.isna()].isna().all(axis=None)
    for unit in range(3):
        for point in range(2):
            p = dict(zip(model.free, likelihood.natural(points)[:, point, unit], strict=True))
            expected = plain(name, p, trials[units == unit], protocol.options)
            assert batched[point, unit] == pytest.approx(np.log(expected[:, 0]).sum(), rel=1e-10)
        assert columns[units == unit].dropna().to_numpy() == pytest.approx(expected)


def test_a_worked_example_in_which_an_error_of_zero_counts_as_positive():
    rows = [("self", "a", 1), ("other", "a", -1), ("other", "b", 0), ("self", "a", 0)]
    trials = pd.DataFrame(rows, columns=NEEDED[3:]).assign(participant_id="1", block=1, trial=[1, 2, 3, 4])
    (model,) = find_models(FOUR, "1q-4a1b")
    p = {
        "alpha_self_pos": 0.5,
        "alpha_self_neg": 0.25,
        "alpha_other_pos": 0.9,
        "alpha_other_neg": 0.2,
        "beta": 2,
    }
    likelihood = Likelihood(Binding(model, Sequences(trials, FOUR, model, np.zeros(4, int))))
    values, _ = likelihood.trial_values(
        np.array([link.to_link([p[name]]) for name, link in model.free.items()])
    )
    e = math.exp
    assert values["choice_probability"] == pytest.approx(
        [1 / 4, e(1) / (e(1) + 3), 1 / (e(0.4) + 3), e(0.4) / (e(0.4) + 3)]
    )
    kinds = [values[f"value_update_{kind}"] for kind in ("self_pos", "other_neg", "other_pos", "self_neg")]
    assert np.diag(kinds) == pytest.approx([0.5, 0.2, 0, 0.15])
    assert np.isnan(kinds).sum() == 12


@pytest.mark.parametrize("name", ["1q-4a1b", "2q-4a2b", "1q-2a1b-target-1s"])
def test_simulated_people_follow_the_plain_loop_and_never_see_the_hidden_outcome(name):
    played = simulate(FOUR, name, subjects=1, seed=3)
    p = played.parameters.set_index("parameter").value.to_dict()
    expected = plain(name, p, played.trials[NEEDED], 4)
    assert played.values.choice_probability.to_numpy() == pytest.approx(expected[:, 0])


@pytest.mark.parametrize(("truth", "family"), [("1q-4a1b", "1Q"), ("2q-4a1b", "2Q")])
def test_the_family_that_made_the_data_wins(truth, family):
    trials = simulate(FOUR, truth, subjects=30, seed=0).trials[NEEDED]
    result = fit(trials, FOUR, ["1q-1a1b", "1q-4a1b", "2q-1a1b", "2q-4a1b"], progress=False, method="em")
    assert result.families().set_index("family").pxp[family] > 0.95
    assert result.best == truth


def test_the_winning_models_parameters_are_recovered():
    played = simulate(FOUR, "1q-4a1b", subjects=150, seed=0)
    both = fit(played.trials, FOUR, ["1q-4a1b"], progress=False, method="em").parameters.merge(
        played.parameters
    )
    assert both.converged.all()
    assert min(rows.estimate.corr(rows.value) for _, rows in both.groupby("parameter")) >= 0.8

"""The hierarchical posterior against a brute-force one, the reference for Cutler et al., and known truth."""

import numpy as np
import pandas as pd
import pytest
from known_truth import planted_study, ranks_of_truth
from scipy import stats
from scipy.special import expit, logsumexp, softmax

from sociolab.analysis import Model, Real, fit, simulate
from sociolab.analysis.fitting.bayes import sampler
from sociolab.analysis.fitting.bayes.diagnostics import diagnose
from sociolab.analysis.fitting.bayes.gaussian import Nesting
from sociolab.analysis.fitting.bayes.group import GroupModel, GroupPrior

REFERENCE_PRIORS = {
    "mean": "normal(-1, 2)",
    "temperature.mean": "normal(-2, 2)",
    "effect": "normal(0, 1)",
    "sd": "halfnormal(1)",
}
# By brute force: means, effects of being older and SDs, of the three rates and the temperature.
MEANS = [-2.75, -3.03, -3.20, -2.68, -0.05, 0.14, -0.09, 1.75, 0.80, 0.67, 1.11, 2.07]
SDS = [0.22, 0.19, 0.22, 0.26, 0.34, 0.29, 0.36, 0.43, 0.18, 0.12, 0.16, 0.21]


class Bias(Model):
    """A person's likelihood is a binomial's."""

    parameters = {"bias": Real(typical=(-1.96, 1.96))}

    def choose(self, state, p, trial):
        return p.bias, 0.0


def binomial_trials(counts):
    """From (sessions, people) counts of 16."""
    sessions, people, trial = np.indices((*counts.shape, 16)).reshape(3, -1)
    choice = np.where(trial < counts[sessions, people], "high", "low")
    table = {"participant_id": people + 100, "session": sessions + 1, "trial": trial + 1, "choice": choice}
    return pd.DataFrame(table).assign(block=1, recipient="self", outcome=1)


def on_a_grid(counts):
    """The posterior of the mean and the SDs, and each person's likelihood, by quadrature at every level."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    weights, axis = weights / weights.sum(), np.linspace(-9, 9, 721)
    means, sds = np.linspace(-2, 3, 51), np.linspace(0.025, 3.975, 80)
    within = np.linspace(0.025, 1.975, 40) if len(counts) > 1 else np.zeros(1)
    share = expit(axis[:, None, None] + within[:, None] * nodes)[..., None, None]
    of_person = np.einsum("awnsp,n->awsp", share**counts * (1 - share) ** (16 - counts), weights).prod(axis=2)
    density = stats.norm.pdf(axis, means[:, None, None], np.hypot(sds, 0.1)[:, None]) * (axis[1] - axis[0])
    likelihoods = np.log(np.tensordot(density, of_person, 1))
    grid = np.meshgrid(means, sds, within, indexing="ij")
    heights = likelihoods.sum(axis=-1) - (grid[0] / 2) ** 2 / 2 - (grid[1] ** 2 + grid[2] ** 2) / 1.5**2 / 2
    heights += np.log(grid[1])
    return (
        softmax(heights).ravel(),
        np.array([grid[0], np.hypot(grid[1], 0.1), grid[2]]).reshape(3, -1),
        likelihoods,
    )


@pytest.mark.parametrize(("kind", "sessions"), [("marginal", 1), ("joint", 1), ("joint", 2)])
def test_each_sampler_gives_the_posterior_that_quadrature_gives(kind, sessions, monkeypatch):
    monkeypatch.setattr(sampler, "MOST_INTEGRATED", 8 * (kind == "marginal"))
    random = np.random.default_rng(1)
    counts = random.binomial(16, expit(random.normal(0.5, 1, 14) + random.normal(0, 0.6, (sessions, 14))))
    result = fit(binomial_trials(counts), "prosocial", Bias, ess=3000)
    ((own,),), (weights, values, likelihoods) = result.fits, on_a_grid(counts)
    mean = values @ weights
    sd = np.sqrt((values - mean[:, None]) ** 2 @ weights)
    draws = np.hstack([own.coefficients[:, 0], *(sds for sds, _ in own.spreads)])
    assert own.draws.sampler == kind and own.converged.all()
    assert (np.abs(draws.mean(axis=0) - mean[: sessions + 1]) < 0.08 * sd[: sessions + 1]).all()
    assert draws.std(axis=0) == pytest.approx(sd[: sessions + 1], rel=0.07)
    left_out = -logsumexp(-likelihoods.reshape(-1, 14), b=weights[:, None], axis=0).sum()
    row = result.selection().iloc[0]
    assert (
        row.log_evidence == pytest.approx(left_out, abs=4 * row.log_evidence_se + 0.05)
        and row.log_evidence_se < 0.3
    )


def test_cutlers_posterior_is_the_reference_with_its_second_mode(reference_data):
    people = pd.read_csv(reference_data / "cutler/participants.tsv", sep="\t")
    people["older"] = (people["group"] == "older") - 0.5
    result = fit(
        reference_data / "cutler/trials.tsv",
        "prosocial",
        "3a1b",
        effects="older",
        participants=people,
        correlated=False,
        priors=REFERENCE_PRIORS,
    )
    effects, population = result.effects.sort_values("term", kind="stable"), result.population
    means, sds = [*effects["estimate"], *population["link_sd"]], [*effects["sd"], *population["link_sd_sd"]]
    assert (np.abs(np.subtract(means, MEANS)) < 0.2 * np.array(SDS)).all()
    assert sds == pytest.approx(SDS, rel=0.15)
    assert min(effects["ess"].min(), population["ess"].min()) >= 1000
    contrasts = result.contrasts.query("term == 'Intercept'").set_index("contrast")
    assert contrasts.loc["alpha_self - alpha_other", ["estimate", "sd"]].tolist() == pytest.approx(
        [0.28, 0.14], abs=0.03
    )
    assert "sub-091" in set(result.parameters.query("second_mode")["participant_id"])


@pytest.mark.parametrize("within", [False, True])
def test_effects_miss_the_truth_by_as_much_as_their_sds_say(within):
    model, count = ("2a1b", 4) if within else ("1a1b", 12)
    studies = (planted_study(seed, model, 32, within, 100) for seed in range(count))
    tables, held = zip(*studies, strict=True)
    table = pd.concat(tables)
    scores = (table["estimate"] - table["truth"]) / table["sd"]
    assert np.sqrt(np.mean(scores**2)) == pytest.approx(1, abs=0.2) and abs(scores.mean()) < 0.3
    assert 0.92 < np.mean(held) < 0.98


def test_the_truths_rank_among_the_draws_is_uniform():
    ranks = pd.DataFrame([ranks_of_truth(seed, "ultimatum", "fehr-schmidt", 8) for seed in range(20)])
    assert ranks.std(axis=None) == pytest.approx(12**-0.5, abs=0.03)
    assert ranks.apply(lambda column: stats.kstest(column, "uniform").pvalue).min() > 0.05 / ranks.shape[1]


def test_the_groups_gradient_is_that_of_its_density():
    random, size = np.random.default_rng(0), 3
    prior = GroupPrior(
        random.normal(size=(2, size)),
        np.full((2, size), 1.5),
        random.uniform(0.5, 1, (2, size)),
        np.eye(2, size),
        2.0,
        np.full(size, 0.1),
    )
    group = GroupModel(
        random.normal(size=(6, 2)), random.random((2, size)) < 0.8, Nesting(np.arange(6) // 2), prior, True
    )
    of_mean, of_roots = random.normal(size=(size, 1, 6)), random.normal(size=(2, 1, size, size))

    def height(position):
        return (
            group.log_prior(position)[0]
            + (of_mean * group.mean(position)).sum()
            + (of_roots * group.roots(position)).sum()
        )

    position = random.normal(size=(1, group.size))
    slopes = [
        (height(position + step) - height(position - step)) / 2e-6 for step in 1e-6 * np.eye(group.size)
    ]
    assert group.gradient(position, of_mean, of_roots)[0] == pytest.approx(slopes, abs=1e-5)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_diagnostics_are_arvizs():
    import arviz

    draws = np.random.default_rng(0).standard_t(4, (400, 8, 3))
    for step in range(1, 400):
        draws[step] += draws[step - 1] * [-0.2, 0.5, 0.95]
    theirs = arviz.convert_to_dataset(draws.swapaxes(0, 1))
    sizes, r_hats = diagnose(draws)
    assert sizes == pytest.approx(arviz.ess(theirs)["x"].to_numpy(), rel=0.03)
    assert r_hats == pytest.approx(arviz.rhat(theirs)["x"].to_numpy(), abs=0.002)


def test_chains_that_cannot_agree_are_reported(monkeypatch):
    monkeypatch.setattr(sampler, "GOOD_R_HAT", 0.9)
    monkeypatch.setattr(sampler, "MOST_STEPS", 500)
    result = fit(binomial_trials(np.arange(3, 13)[None]), "prosocial", Bias, ess=100)
    assert len(result.fits[0][0].draws.positions) > 100 and not result.parameters["converged"].any()
    assert "bias did not converge. Its chains still disagreed" in result.summary()
    assert "There are no findings" in result.summary() and "The typical participant" not in result.summary()


def test_a_seed_gives_the_same_draws_on_any_number_of_cores(played):
    one, two = (fit(played, "prosocial", ["1a1b", Bias], ess=100, workers=count).effects for count in (1, 2))
    pd.testing.assert_frame_equal(one, two)
    assert not one.equals(fit(played, "prosocial", ["1a1b", Bias], ess=100, workers=1, seed=1).effects)


def test_predictive_checks_pass_the_true_model_and_catch_a_wrong_one():
    trials = simulate("prosocial", "1a1b", 30, seed=2).trials
    right, wrong = (fit(trials, "prosocial", model, ess=100) for model in ("1a1b", Bias))
    assert len(right.checks) > 12 and not right.checks["misfit"].any()
    assert "same answer after a good outcome" in set(wrong.checks.query("misfit")["measure"])
    assert "bias does not reproduce" in wrong.summary()
    short = fit(trials.query("trial < 8"), "prosocial", "1a1b", ess=100)
    assert short.checks.empty and "differs from these trials in the length of a block" in short.summary()

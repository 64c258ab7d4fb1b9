"""Hierarchical intervals where posteriors are far from normal."""

import numpy as np
from scipy.special import expit, logit

from sociolab.analysis import Model, Rate, fit, simulate


class Lapse(Model):
    """Picks the first option with a fixed probability, so a person's likelihood is a binomial's."""

    parameters = {"share": Rate(typical=(0.4, 0.999))}

    def choose(self, state, p, trial):
        return [np.log(p.share), np.log1p(-p.share)]


def test_they_agree_with_exact_em_on_a_fine_grid():
    trials = simulate("prosocial", Lapse, subjects=200).trials.query("block == 1")
    result = fit(trials, "prosocial", Lapse, method="em")
    firsts = (trials.choice == "high").groupby(trials.participant_id).sum().to_numpy()[:, None]
    grid, mean, variance = np.linspace(-8, 16, 2001), 0.0, 100.0
    log_likelihood = firsts * np.log(expit(grid)) + (16 - firsts) * np.log(expit(-grid))
    for _ in range(200):
        weights = np.exp(log_likelihood - (grid - mean) ** 2 / variance / 2)
        weights /= weights.sum(axis=1, keepdims=True)
        mean = (weights @ grid).mean()
        variance = (weights @ (grid - mean) ** 2).mean()
    exact = np.array([grid[(weights.cumsum(axis=1) < share).sum(axis=1)] for share in (0.025, 0.975)])
    ours = logit(result.parameters[["lower", "upper"]].to_numpy().T)
    assert (np.abs(ours - exact) < 0.05 * np.ptp(exact, axis=0)).all()


def test_rates_near_their_limits_are_covered():
    cohort = simulate("self-other-4", "1q-4a1b", subjects=300, seed=5)
    both = fit(cohort.trials, "self-other-4", "1q-4a1b", method="em").parameters.merge(cohort.parameters)
    assert both.estimate.between(both.lower, both.upper).all()
    assert both.value.between(both.lower, both.upper).mean() > 0.89

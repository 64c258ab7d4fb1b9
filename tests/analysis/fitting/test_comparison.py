"""Evidence, integrated BIC and random-effects selection, against quadrature, sampling and closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import betaln, logsumexp

from sociolab.analysis import Model, Real, fit
from sociolab.analysis.fitting.selection import exceedance, select


def by_quadrature(fitted, nodes):
    """Each person's log marginal likelihood, summed on a grid over the group prior."""
    axis, size = np.linspace(-6, 6, nodes), len(fitted.prior.mean)
    scores = np.array(np.meshgrid(*[axis] * size)).reshape(size, -1)
    points = (fitted.prior.mean + fitted.prior.sd * scores)[..., None].repeat(len(fitted.converged), axis=2)
    weights = stats.norm.logpdf(scores).sum(axis=0) + size * np.log(axis[1] - axis[0])
    return logsumexp(fitted.likelihood(points, fitted.likelihood.units) + weights[:, None], axis=0)


def test_laplace_evidence_is_near_the_integral(simplest):
    ((fitted,),) = simplest.fits
    assert fitted.log_evidence == pytest.approx(by_quadrature(fitted, 121), abs=0.1)


def test_laplace_evidence_is_the_integral_where_the_posterior_is_normal(played):
    class Bias(Model):
        parameters = {"bias": Real()}

        def choose(self, state, p, trial):
            return p.bias, 0.0

    ((fitted,),) = fit(played, "prosocial", Bias, method="em").fits
    assert fitted.log_evidence == pytest.approx(by_quadrature(fitted, 401), abs=0.01)


def test_integrated_bic_matches_quadrature_within_its_small_error(played, simplest):
    row = simplest.comparison().iloc[0]
    exact = 2 * np.log(played.choice.notna().sum()) - 2 * by_quadrature(simplest.fits[0][0], 121).sum()
    assert 0 < row.bic_int_se < 0.1
    assert row.bic_int == pytest.approx(exact, abs=4 * row.bic_int_se)


def test_integrated_bics_error_is_the_spread_that_it_really_has(played):
    """Copies of a person get other points, so their estimates differ by the true error."""
    copies = pd.concat(played.assign(participant_id=played.participant_id + f"x{n}") for n in range(12))
    ((fitted,),) = fit(copies.reset_index(drop=True), "prosocial", "3a1b", method="em").fits
    estimates, variances = fitted.marginal_likelihood
    people = fitted.cohort.labels.participant_id.str[:7]
    assert np.sqrt(variances.mean()) == pytest.approx(
        np.sqrt(pd.Series(estimates).groupby(people).var().mean()), rel=0.3
    )


@pytest.mark.parametrize("people", [10, 300, 400, 1_500, 20_000])
def test_two_models_exceedance_is_the_beta_distributions_tail(people):
    lead = round(people / 2 + 0.87 * people**0.5)
    evidence = np.where(np.arange(people)[:, None] < lead, [0.0, -1e3], [-1e3, 0.0]) - 5_000
    found, counts = select(evidence), (lead + 1, people - lead + 1)
    xp = stats.beta.sf(0.5, *counts)
    risk = 1 / (1 + np.exp(betaln(*counts) + people * np.log(2)))
    assert found.xp == pytest.approx([xp, 1 - xp], abs=1e-8)
    assert found.frequency[0] == pytest.approx(counts[0] / (people + 2))
    assert found.pxp[0] == pytest.approx((1 - risk) * xp + risk / 2)


@pytest.mark.parametrize("counts", [[0.1, 0.25, 3], [5, 8, 1, 7.5], [410, 380, 400, 1]])
def test_many_models_exceedance_matches_sampling(counts):
    winners = np.random.default_rng(0).dirichlet(counts, 200_000).argmax(axis=1)
    shares = np.bincount(winners, minlength=len(counts)) / len(winners)
    assert exceedance(np.array(counts, float)) == pytest.approx(shares, abs=0.004)


def test_a_family_gains_nothing_from_its_size():
    found = select(np.zeros((30, 4)), ["a", "a", "a", "b"])
    assert [*found.xp, *found.pxp, *found.frequency] == pytest.approx([0.5] * 6)
    with_poor_models = select(np.tile([0.0, -3, -3, 0], (30, 1)), ["a", "a", "a", "b"])
    assert 0.4 < with_poor_models.xp[0] < 0.5  # a family pays a little for members that nobody uses
    evidence = np.where(np.arange(30)[:, None] < 20, [0.0, -1e3, -1e3, -1e3], [-1e3, -1e3, -1e3, 0.0])
    assert select(evidence, ["a", "a", "a", "b"]).xp[0] == pytest.approx(stats.beta.sf(0.5, 21, 11))


def test_a_plain_bandit_gets_only_the_models_that_it_can_test(played):
    bandit = played.assign(recipient="self")
    result = fit(bandit, "prosocial", method="em")
    assert [model.name for model in result.models] == ["1a1b"]
    assert "these trials lack: 2a1b, 3a1b, 3a3b" in result.summary()
    asked = fit(bandit, "prosocial", ["3a1b", "1a1b"], method="em")
    assert asked.best == "1a1b" and "cannot tell some models apart: 1a1b = 3a1b" in asked.summary()

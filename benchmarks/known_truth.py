"""Simulated studies with known truth, for the benchmarks and tests of the hierarchical posterior."""

import numpy as np
import pandas as pd

from sociolab.analysis import fit, simulate
from sociolab.analysis.models import find_models
from sociolab.protocols.catalogue import load_protocol

# In link space, on every parameter. Age is in years, with an SD of 10.
BETWEEN = {"patient": 0.8, "age": 0.03, "patient:age": 0.05, "site": 0.0, "iq": 0.0}
WITHIN = {"patient": 0.8, "drug": 0.6, "patient:drug": 0.7, "visit": 0.0}
SD, SESSION_SD = 0.7, 0.4


def played(protocol: str, model: str, linked: np.ndarray, known: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Trials for (sessions, parameters, people) in link space, with `known` for each session and person."""
    (free,), tables = (found.free for found in find_models(load_protocol(protocol), model)), []
    for session, own in enumerate(linked):
        values = {name: free[name].from_link(row) for name, row in zip(free, own, strict=True)}
        trials = simulate(protocol, model, own.shape[1], len(linked) * seed + session, values).trials
        rows = session * own.shape[1] + pd.factorize(trials["participant_id"])[0]
        tables.append(trials.join(known.take(rows).set_axis(trials.index)).assign(session=str(session + 1)))
    return pd.concat(tables, ignore_index=True)


def planted_study(
    seed: int, model: str, people: int, within: bool, ess: int, correlation: float = 0.4
) -> tuple[pd.DataFrame, np.ndarray]:
    """The fitted effects with their `truth`, and whether each person's intervals hold their true values."""
    random, effects, sessions = np.random.default_rng(seed), WITHIN if within else BETWEEN, 1 + within
    (found,), order = find_models(load_protocol("prosocial"), model), np.tile(np.arange(people), sessions)
    size, visit = len(found.free), np.arange(sessions).repeat(people)
    known = pd.DataFrame({
        "patient": order % 2, "site": order // 2 % 2, "drug": (order // 2 + visit) % 2, "visit": visit,
        "age": random.normal(40, 10, people)[order], "iq": random.normal(100, 15, people)[order],
    })  # fmt: skip
    centred = known - known.mean()
    shift = sum(value * centred[term.split(":")].prod(axis=1).to_numpy() for term, value in effects.items())
    covariance = SD**2 * (correlation + (1 - correlation) * np.eye(size))
    linked = random.multivariate_normal(
        [own.population[0] for own in found.free.values()], covariance, people
    )[order]
    linked += shift[:, None] + within * SESSION_SD * random.standard_normal(linked.shape)
    linked = linked.reshape(sessions, people, size)
    trials = played("prosocial", model, linked.swapaxes(1, 2), known, seed)
    result = fit(trials, "prosocial", model, effects=" + ".join(effects), ess=ess, seed=seed, progress=False)
    table = result.effects[result.effects["term"] != "Intercept"]
    truth = result.fits[0][0].likelihood.natural(linked.swapaxes(0, 1).reshape(-1, size).T).T.ravel()
    held = (result.parameters["lower"] < truth) & (truth < result.parameters["upper"])
    return table.assign(
        truth=table["term"].map(effects), converged=result.selection()["converged"].all()
    ), held.to_numpy()


def ranks_of_truth(
    seed: int, protocol: str, model: str, people: int, sessions: int = 1, ess: int = 100
) -> "pd.Series[float]":
    """Draw a population from the priors, and fit its people. Each share of draws below the truth must be
    uniform.

    The priors are drawn from here in their own terms, with nothing of the sampler's coordinates.
    """
    random, (found,) = np.random.default_rng(seed), find_models(load_protocol(protocol), model)
    names, (centres, spreads) = list(found.free), np.array([own.population for own in found.free.values()]).T
    priors = {}
    for name, centre, spread in zip(names, centres, spreads, strict=True):
        priors |= {
            f"{name}.mean": f"normal({centre}, {spread / 2})",
            f"{name}.sd": f"rayleigh({spread})",
            f"{name}.session_sd": f"halfnormal({spread})",
            f"{name}.effect": f"normal(0, {spread / 2})",
        }
    means, effects = (
        centres + spreads / 2 * random.standard_normal(len(names)),
        spreads / 2 * random.standard_normal(len(names)),
    )
    covariances = [
        _covariance(sds, random) for sds in (random.rayleigh(spreads), abs(random.normal(0, spreads)))
    ]
    covariances[0] += np.diag((spreads / 10) ** 2)
    x = (np.arange(people) + np.arange(sessions)[:, None]) % 2 - 0.5
    linked = means + random.multivariate_normal(0 * means, covariances[0], people) + x[..., None] * effects
    if sessions > 1:
        linked += random.multivariate_normal(0 * means, covariances[1], x.shape)
    trials = played(protocol, model, linked.swapaxes(1, 2), pd.DataFrame({"x": x.ravel()}), seed)
    trials = trials[trials["agent"] == "similar"] if "agent" in trials else trials
    ((own,),) = fit(
        trials, protocol, model, effects="x", priors=priors, ess=ess, seed=seed, progress=False
    ).fits
    pairs = {
        "mean": (own.coefficients[:, 0], means),
        "effect": (own.coefficients[:, 1], effects),
        "person": (own.draws.people[..., 0].T, linked[0, 0]),
    }
    ranks = {}
    for level, (sds, correlations), covariance in zip(
        ("", "session "), own.spreads, covariances, strict=False
    ):
        true_sds = np.sqrt(covariance.diagonal())
        pairs[f"{level}sd"] = sds, true_sds
        ranks[f"{level}correlation"] = np.mean(
            correlations[:, 0] < covariance[1, 0] / true_sds[0] / true_sds[1]
        )
    for kind, (draws, truth) in pairs.items():
        ranks |= {
            f"{kind} {name}": share for name, share in zip(names, (draws < truth).mean(axis=0), strict=True)
        }
    return pd.Series(ranks)


def _covariance(sds: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """With LKJ(2) correlations, which are a Wishart matrix's with three more degrees of freedom."""
    scores = random.standard_normal((len(sds), len(sds) + 3))
    root = scores / np.linalg.norm(scores, axis=1, keepdims=True) * sds[:, None]
    return root @ root.T

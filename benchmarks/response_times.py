"""Models with response times: recovery with and without them, Cutler's data, and speed beside Stan.

Run: python benchmarks/response_times.py [recovery] [cutler] [stan]. The last needs what posterior.py needs.
"""

import os
import sys
from functools import partial

import numpy as np
import pandas as pd
from fit import DATA
from measure import timed
from posterior import CHAINS, cutler, stan

from sociolab.analysis import fit, simulate
from sociolab.analysis.fitting.bayes.diagnostics import diagnose
from sociolab.analysis.models import find_models
from sociolab.analysis.models.timed import STRAY
from sociolab.protocols.catalogue import load_protocol

PEOPLE, COHORTS = 100, 5
STAN_PEOPLE = int(os.environ.get("STAN_PEOPLE", 8))


def recovery() -> None:
    """The same simulated trials are fitted with their times and without."""
    for protocol, model, cohorts in (("prosocial", "3a1b", COHORTS), ("self-other-4", "1q-4a1b", 1)):
        tables = []
        for seed in range(cohorts):
            played = simulate(protocol, f"{model}+rt", PEOPLE, seed)
            truth = played.parameters.drop(columns="model")
            for name in (model, f"{model}+rt"):
                found = fit(played.trials, protocol, name, method="em", progress=False).parameters
                tables.append(found.merge(truth, on=["participant_id", "parameter"]))
        for (fitted, parameter), rows in pd.concat(tables).groupby(["model", "parameter"], sort=False):
            errors = rows["estimate"] - rows["value"]
            print(
                f"{fitted:11} {parameter:16} r {rows['estimate'].corr(rows['value']):.3f}, bias "
                f"{errors.mean() / rows['value'].mean():+.1%}, RMSE {np.sqrt((errors**2).mean()):.3f}",
                flush=True,
            )


def real() -> None:
    result, seconds = timed(fit, DATA / "cutler/trials.tsv", models="3a1b+rt", progress=False)
    print(f"{seconds:.0f} s, lowest ESS {result.posteriors()[0].diagnostics[0]:.0f}")
    print(result.population.round(3).to_string())
    print(result.checks.query("of == 'response_time'").round(3).to_string())


def beside_stan() -> None:
    protocol, trials, data = cutler()
    groups = trials.groupby("participant_id", sort=False)["g"].first()
    kept = np.linspace(0, len(groups) - 1, STAN_PEOPLE).round().astype(int)
    free = find_models(load_protocol(protocol), "3a1b+rt")[0].free
    centre = [*data["centre"], *(free[name].population[0] for name in ("boundary", "nondecision"))]
    data["rt"] = trials["response_time"].fillna(0).to_numpy().reshape(data["ch"].shape)
    data |= {name: data[name][kept] for name in ("rec", "ch", "out", "rt")}
    data |= {"N": len(kept), "g": groups.iloc[kept], "centre": centre, "deadline": 3.0, "stray": STRAY}
    # From its own random start, Stan's chain stays where every answer is a stray.
    data |= {"mu": centre, "d": np.zeros(6), "sigma": np.full(6, 0.3), "z": np.zeros((6, len(kept)))}
    theirs, seconds = stan("prosocial_rt", data)
    seconds, sizes = seconds * CHAINS / 4, diagnose(theirs)[0]
    print(f"Stan, {len(kept)} people: {seconds:.0f} s for effective sizes of {sizes.round()}", flush=True)
    priors = {f"{name}.mean": f"normal({mean}, 2)" for name, mean in zip(free, centre, strict=True)}
    priors |= {"effect": "normal(0, 1)", "sd": "halfnormal(1)"}
    same = partial(fit, models="3a1b+rt", effects="g", correlated=False, priors=priors, progress=False)
    for seed in range(3):
        result, ours = timed(same, trials[trials["participant_id"].isin(groups.index[kept])], seed=seed)
        (own,) = result.posteriors()
        draws = np.hstack([own.coefficients[:, 0], own.coefficients[:, 1], own.spreads[0][0]])
        gaps = np.abs(draws.mean(axis=0) - theirs.mean(axis=(0, 1))) / draws.std(axis=0)
        ours_sizes = diagnose(own.by_chain(draws))[0]
        lowest, median = (seconds / ours * kind(ours_sizes) / kind(sizes) for kind in (np.min, np.median))
        print(
            f"  seed {seed}: {ours:.1f} s, and for each effective draw {lowest:.0f} times as fast by the "
            f"lowest ESS, {median:.0f} by the median (target 100); means within {gaps.max():.2f} SD",
            flush=True,
        )


if __name__ == "__main__":
    parts = {"recovery": recovery, "cutler": real, "stan": beside_stan}
    for part in sys.argv[1:] or parts:
        parts[part]()

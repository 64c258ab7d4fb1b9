"""The hierarchical posterior: CPU time and answers beside Stan's, growth, and uneven data.

Run: python benchmarks/posterior.py [3a1b] [1q-4a1b] [norm-rw] [growth] [uneven]. The three models need
CmdStan's folder in CMDSTAN. STAN_CHAINS=1 runs one of the usual four chains, and counts its time four times.
STAN_DRAWS shortens both halves of a chain.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from fit import DATA
from measure import cpu_seconds, timed

from sociolab.analysis import fit, simulate
from sociolab.analysis.fitting.bayes.diagnostics import diagnose
from sociolab.analysis.models import find_models
from sociolab.protocols.catalogue import load_protocol

CHAINS, DRAWS = int(os.environ.get("STAN_CHAINS", 4)), int(os.environ.get("STAN_DRAWS", 1000))
Case = tuple[str, pd.DataFrame, dict[str, Any]]


def cutler() -> Case:
    trials, people = (
        pd.read_csv(DATA / f"cutler/{name}.tsv", sep="\t") for name in ("trials", "participants")
    )
    trials["g"] = trials["participant_id"].map(people.set_index("participant_id")["group"].eq("older") - 0.5)
    cube = partial(np.reshape, shape=(trials["participant_id"].nunique(), 9, 16))
    choice = trials["choice"].map({"high": 1, "low": 2}).fillna(0).astype(int)
    data = {
        "B": 9, "T": 16, "ch": cube(choice.to_numpy()), "out": cube(trials["outcome"].fillna(0).to_numpy()),
        "rec": cube(trials["recipient"].map({"self": 1, "other": 2, "noone": 3}).to_numpy())[..., 0],
        "M": (choice > 0).sum(), "y": (choice[choice > 0] == 1).astype(int), "centre": [-1, -1, -1, -2],
    }  # fmt: skip
    return "prosocial", trials, data


def self_other() -> Case:
    trials = simulated("self-other-4", "1q-4a1b", 89)
    shape, offered = (89, trials["block"].nunique(), -1), trials["offered"].str.split(expand=True).to_numpy()
    data = {
        "other": (trials["target"] == "other").to_numpy(int).reshape(shape),
        "offered": 1 + np.unique(offered, return_inverse=True)[1].reshape(*shape, offered.shape[1]),
        "place": 1 + (offered == trials[["choice"]].to_numpy()).argmax(axis=1).reshape(shape),
        "out": trials["outcome"].to_numpy().reshape(shape),
    }
    return "self-other-4", trials, data | dict(zip("NBTK", data["offered"].shape, strict=True))


def ultimatum() -> Case:
    trials = simulated("ultimatum", "norm-rw", 60)
    rows = trials.sort_values(["participant_id", "partner"], kind="stable")
    share = (rows["offer"] / load_protocol("ultimatum").stake).to_numpy().reshape(60, 2, -1)
    return "ultimatum", trials, {"T": share.shape[-1], "share": share, "y": rows["accept"].astype(int)}


def simulated(protocol: str, model: str, people: int) -> pd.DataFrame:
    trials = simulate(protocol, model, people).trials
    return trials.assign(g=pd.factorize(trials["participant_id"])[0] % 2 - 0.5)


def stan(name: str, data: dict[str, Any]) -> tuple[np.ndarray, float]:
    """Draws of the means, effects and SDs as (draws, chains, quantities), and four chains' CPU seconds."""
    with tempfile.TemporaryDirectory() as folder:
        program, inputs = Path(folder) / name, Path(folder) / "data.json"
        shutil.copy(Path(__file__).parent / f"stan/{name}.stan", folder)
        subprocess.run(["make", "-s", "-C", os.environ["CMDSTAN"], "STANCFLAGS=--O1", program], check=True)
        inputs.write_text(json.dumps({key: np.asarray(value).tolist() for key, value in data.items()}))
        before, chains = resource.getrusage(resource.RUSAGE_CHILDREN), []
        for seed in range(1, CHAINS + 1):
            # The data may also hold a start for some parameters.
            options = f"sample num_warmup={DRAWS} num_samples={DRAWS} data file=data.json init=data.json"
            options = f"{options} random seed={seed} output file=draws.csv".split()
            subprocess.run([program, *options], cwd=folder, check=True, capture_output=True)
            chains.append(
                pd.read_csv(Path(folder) / "draws.csv", comment="#").filter(regex=r"^(mu|d|sigma)\.")
            )
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
    return np.stack(chains, axis=1), seconds * 4 / CHAINS


def beside_stan(model: str, name: str, case: Callable[[], Case]) -> None:
    protocol, trials, data = case()
    free = find_models(load_protocol(protocol), model)[0].free
    groups = trials.groupby("participant_id")["g"].first()
    data = {"N": len(groups), "g": groups, "centre": [own.population[0] for own in free.values()]} | data
    priors = {f"{own}.mean": f"normal({centre}, 2)" for own, centre in zip(free, data["centre"], strict=True)}
    priors |= {"effect": "normal(0, 1)", "sd": "halfnormal(1)"}
    theirs, seconds = stan(name, data)
    print(f"{model}, {len(groups)} people. Stan: {seconds:.0f} s, lowest ESS {diagnose(theirs)[0].min():.0f}")
    for seed in range(5):
        result, ours = timed(
            fit,
            trials,
            protocol,
            model,
            effects="g",
            correlated=False,
            priors=priors,
            seed=seed,
            progress=False,
        )
        (own,) = result.posteriors()
        draws = np.hstack([own.coefficients[:, 0], own.coefficients[:, 1], own.spreads[0][0]])
        gaps = np.abs(draws.mean(axis=0) - theirs.mean(axis=(0, 1))) / draws.std(axis=0)
        print(
            f"  seed {seed}: {ours:.1f} s, 1/{seconds / ours:.0f} (target 1/100), lowest ESS "
            f"{own.diagnostics[0]:.0f}, means within {gaps.max():.2f} SD of Stan's",
            flush=True,
        )


def seconds_of(trials: pd.DataFrame, method: str = "bayes") -> float:
    return cpu_seconds(lambda: fit(trials, "prosocial", "3a1b", method=method, progress=False).parameters, 1)


def growth() -> None:
    few, many = (seconds_of(simulate("prosocial", subjects=count).trials) for count in (150, 1500))
    print(
        f"150 people {few:.1f} s, 1,500 people {many:.1f} s: {many / few:.1f} times (target 12), in "
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB (target 2,000)"
    )


def uneven() -> None:
    """One person more, who has a block of 1,500 trials for each recipient."""
    trials = simulate("prosocial", subjects=150).trials
    long = trials.groupby("recipient").head(1500).sort_values("recipient", kind="stable")
    long = long.assign(
        participant_id="sub-long", block=np.arange(4500) // 1500 + 1, trial=np.arange(4500) % 1500 + 1
    )
    for method in ("bayes", "em"):
        even, odd = (seconds_of(table, method) for table in (trials, pd.concat([trials, long])))
        print(f"{method}: {even:.2f} s, and {odd:.2f} s with {len(long) / len(trials):.0%} more trials")


if __name__ == "__main__":
    parts = {
        "3a1b": partial(beside_stan, "3a1b", "prosocial", cutler),
        "1q-4a1b": partial(beside_stan, "1q-4a1b", "self_other", self_other),
        "norm-rw": partial(beside_stan, "norm-rw", "ultimatum", ultimatum),
        "growth": growth,
        "uneven": uneven,
    }
    for name in sys.argv[1:] or parts:
        parts[name]()

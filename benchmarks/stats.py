"""`sociolab stats`: its time and memory, and how often its tests cry wolf.

Run: python benchmarks/stats.py; with --large, at ten times the papers' sizes.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import command_cost
from scipy.special import expit
from threadpoolctl import threadpool_limits

from sociolab.analysis import fit, mixed_model, signed_rank_test, simulate
from sociolab.analysis.pipeline.population import mean_contrasts

SIZES = [("prosocial", 152), ("self-other-4", 89), ("observational", 43), ("ultimatum", 8), ("ultimatum", 80)]
LARGE = [("prosocial", 1520), ("self-other-4", 890), ("observational", 430)]
NULL_STUDIES, NULL_PEOPLE = 60, 40


def whole_command(protocol: str, people: int) -> None:
    """With two groups, a trait and a covariate."""
    trials, random = simulate(protocol, subjects=people).trials, np.random.default_rng(0)
    participants = pd.DataFrame({"participant_id": trials["participant_id"].unique()}).assign(
        group=np.resize(["control", "patient"], people),
        trait=random.normal(size=people),
        iq=random.normal(100, 15, people),
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, table in (("trials", trials), ("participants", participants)):
            table.to_csv(Path(folder, f"{name}.tsv"), sep="\t", index=False)
        options = ["--as-published", "--protocol", protocol, "--covariates", "iq", "--out", f"{folder}/out"]
        cost = command_cost("stats", folder, *options)
        tables = len(list(Path(folder, "out").glob("*.tsv")))
    print(
        f"{protocol}, {people} people: {cost.seconds:.1f} s ({cost.cpu_seconds:.1f} s of CPU), "
        f"{tables} tables, at most {cost.megabytes:.0f} MB",
        flush=True,
    )


def false_alarms() -> None:
    """Everyone's three learning rates come from one distribution, so every finding is false."""
    found = []
    for seed in range(NULL_STUDIES):
        random = np.random.default_rng(seed)
        rates = {
            f"alpha_{name}": expit(random.normal(-2.4, 0.6, NULL_PEOPLE))
            for name in ("self", "other", "noone")
        }
        trials = simulate("prosocial", "3a1b", NULL_PEOPLE, seed, rates).trials
        fitted = fit(trials, "prosocial", ["3a1b"], progress=False, method="em")
        long = fitted.parameters.query("parameter != 'temperature'")
        wide = long.pivot(index="participant_id", columns="parameter", values="estimate")
        robust = mixed_model("estimate ~ parameter + (1 | participant_id)", long, method="robust")
        contrast = {"self - other": {"alpha_self": 1, "alpha_other": -1}}
        ranks = signed_rank_test(wide["alpha_self"], wide["alpha_other"], resamples=100)
        found.append({
            "signed-rank test of the estimates": ranks.p,
            "robust mixed model of the estimates": robust.coefficients.loc["parameter[T.alpha_self]", "p"],
            "population contrast": mean_contrasts(fitted.fits[0][0], contrast)["p"].iloc[0],
        })  # fmt: skip
    print(
        f"p under 0.05 in {NULL_STUDIES} studies of {NULL_PEOPLE} people with no true difference (target 5%):"
    )
    for name, share in (pd.DataFrame(found) < 0.05).mean().items():
        print(f"  {name}: {share:.0%}")


if __name__ == "__main__":
    for size in LARGE if "--large" in sys.argv else SIZES:
        whole_command(*size)
    if "--large" not in sys.argv:
        with threadpool_limits(1):
            false_alarms()

"""Whether the hierarchical posterior is right: bias, coverage and false positives, and calibration of ranks.

Run: python benchmarks/calibration.py [between] [ridge] [within] [ranks]. They take about 40 minutes on
one core. In `ridge` people differ most along the direction in which their choices say least.
"""

import sys

import numpy as np
import pandas as pd
from known_truth import planted_study, ranks_of_truth
from scipy.stats import kstest

STUDIES, POPULATIONS = 200, 100
RANKED = [
    ("prosocial", "3a1b", 12, 1),
    ("self-other-4", "1q-4a1b", 10, 1),
    ("ultimatum", "norm-rw", 12, 1),
    ("observational", "imitation", 10, 1),
    ("prosocial", "1a1b", 10, 2),
]


def planted(model: str, people: int, within: bool, correlation: float) -> None:
    tables, held = zip(
        *(planted_study(seed, model, people, within, 200, correlation) for seed in range(STUDIES)),
        strict=True,
    )
    table = pd.concat(tables)
    table["held"] = table["truth"].between(table["lower"], table["upper"])
    table["found"] = table["lower"] * table["upper"] > 0
    terms = table.groupby("term", sort=False)[["truth", "estimate", "held", "found"]].mean()
    terms["bias"] = (terms["estimate"] / terms["truth"] - 1).where(terms["truth"] != 0)
    print(
        f"{STUDIES} studies of {people} people, {model}, {1 + within} session(s), r = {correlation}; "
        f"{table['converged'].mean():.1%} converged"
    )
    print(
        terms.round(3).to_string(),
        f"People's intervals hold {np.mean(held):.1%} of their true values.",
        sep="\n",
    )
    bias = (
        table.assign(bias=table["estimate"] / table["truth"] - 1)
        .query("truth != 0")
        .pivot_table("bias", "term", "parameter")
    )
    print("Bias by parameter:", bias.round(3).to_string(), "", sep="\n", flush=True)


def ranks() -> None:
    for protocol, model, people, sessions in RANKED:
        table = pd.DataFrame(
            [ranks_of_truth(seed, protocol, model, people, sessions) for seed in range(POPULATIONS)]
        )
        p = table.apply(lambda column: kstest(column, "uniform").pvalue)
        print(
            f"{protocol}, {model}, {sessions} session(s): lowest p of {len(p)} tests of uniform ranks "
            f"{p.min():.3f} ({p.idxmin()}; "
            f"it passes above {0.05 / len(p):.4f}); 95% intervals hold "
            f"{((table - 0.5).abs() < 0.475).mean(axis=None):.1%}",
            flush=True,
        )


if __name__ == "__main__":
    parts = {
        "between": lambda: planted("3a1b", 60, False, 0.0),
        "ridge": lambda: planted("3a1b", 60, False, 0.4),
        "within": lambda: planted("2a1b", 40, True, 0.0),
        "ranks": ranks,
    }
    for name in sys.argv[1:] or parts:
        parts[name]()

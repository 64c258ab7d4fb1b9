"""The self/other models on simulated trials: CPU time against the per-person SciPy baseline.

`python benchmarks/fit_self_other.py all` also runs the baseline on each of the ten models, for some minutes.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from baseline import fit_baseline
from baseline_self_other import people_in, surprise
from fit import against_baseline
from measure import cpu_seconds
from threadpoolctl import threadpool_limits

from sociolab.analysis import fit, simulate
from sociolab.analysis.paradigms.self_other.models import FOUR_ALPHAS, MAIN_MODELS

PROTOCOL, MODEL = "self-other-4", "1q-4a1b"
SIZES = {model.name: len(model.free) for model in MAIN_MODELS}


def papers_cohort(people: int, seed: int) -> pd.DataFrame:
    """As Rhoads et al. simulate: learning rates from Beta(1.1, 1.1), and beta from Gamma(1.2, scale 5)."""
    random = np.random.default_rng(seed)
    rates = {
        name: random.beta(1.1, 1.1, people) for split in FOUR_ALPHAS.values() for name in split.names.values()
    }
    return simulate(PROTOCOL, MODEL, people, seed, {**rates, "beta": random.gamma(1.2, 5, people)}).trials


def compare(models: list[str], people: int) -> None:
    trials = papers_cohort(people, seed=0)
    plain = people_in(trials)
    for model in models:
        baseline = partial(fit_baseline, partial(surprise, model=model), plain, SIZES[model])
        against_baseline(trials, PROTOCOL, model, baseline, "target 100")


def main() -> None:
    compare([MODEL], 89)
    for people in (89, 150, 890):
        work = partial(fit, papers_cohort(people, seed=1), PROTOCOL, MAIN_MODELS, method="em", progress=False)
        print(f"the ten models, {people} people: {cpu_seconds(work, 1):.1f} s")
    if sys.argv[1:] == ["all"]:
        compare(list(SIZES), 150)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

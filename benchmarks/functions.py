"""The public functions that no other benchmark or command covers, for 150 people and for 1,500."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from measure import timed

from sociolab import analysis
from sociolab.protocols.tables import read_sheet, read_trials


def jobs(people: int, folder: Path) -> dict[str, Callable[[], object]]:
    random = np.random.default_rng(people)
    x, y, z = random.normal(size=(3, people))
    table = pd.DataFrame({"x": x, "y": y + 0.3 * x, "z": z, "group": np.resize(["old", "young"], people)})
    watched, shared = (
        analysis.simulate(name, subjects=people).trials for name in ("observational", "self-other-4")
    )
    shared.to_csv(folder / "trials.csv", index=False)
    shared.head(20 * people).to_excel(folder / "trials.xlsx", index=False)
    halves = [analysis.correlation(x[part::2], y[part::2]) for part in (0, 1)]
    long = pd.concat([table.assign(person=range(people))] * 10, ignore_index=True)
    long["y"] += random.normal(size=len(long))
    nested = {own: analysis.mixed_model(f"y ~ {own} + (1 | person)", long, method="ml") for own in ("1", "x")}
    return {
        "simulate": lambda: analysis.simulate("self-other-4", subjects=people),
        "read_sheet, csv": lambda: read_sheet(folder / "trials.csv"),
        "read_sheet, xlsx of 20 rows a person": lambda: read_sheet(folder / "trials.xlsx"),
        "read_trials": lambda: read_trials(folder / "trials.csv", "self-other-4"),
        "choice_ratios": lambda: analysis.choice_ratios(watched),
        "social_information": lambda: analysis.social_information(watched),
        "self_other_exclusions": lambda: analysis.self_other_exclusions(shared, "self-other-4"),
        "rank_sum_test": lambda: analysis.rank_sum_test(x[::2], y[1::2]),
        "signed_rank_test": lambda: analysis.signed_rank_test(x, y),
        "rank_sum_bayes_factor": lambda: analysis.rank_sum_bayes_factor(x[::2], y[1::2]),
        "rank_sum_bayes_factor, jasp": lambda: analysis.rank_sum_bayes_factor(x[::2], y[1::2], method="jasp"),
        "signed_rank_bayes_factor": lambda: analysis.signed_rank_bayes_factor(x, y),
        "correlation": lambda: analysis.correlation(x, y, given=z),
        "compare_correlations": lambda: analysis.compare_correlations(*halves),
        "compare_dependent_correlations": lambda: analysis.compare_dependent_correlations(x, y, z),
        "compare_mixed_models": lambda: analysis.compare_mixed_models(nested),
        "fdr": lambda: analysis.fdr(random.random(people)),
        "robust_regression": lambda: analysis.robust_regression("y ~ x * group", table),
    }


def seconds(people: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        return {name: timed(job)[1] for name, job in jobs(people, Path(folder)).items()}


if __name__ == "__main__":
    seconds(10)  # imports
    times = pd.DataFrame({people: seconds(people) for people in (150, 1500)})
    print(times.assign(ratio=times[1500] / times[150]).round(3).to_string())

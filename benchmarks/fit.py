"""Model fitting: CPU time against the per-person SciPy baseline, growth, and the whole command.

Cutler et al.'s trials are used if SOCIOLAB_REFERENCE_DATA has them, and simulated ones otherwise.
"""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from baseline import Baseline, fit_baseline
from baseline_prosocial import people_in, surprise
from measure import command_cost, cpu_seconds, timed
from threadpoolctl import threadpool_limits

from sociolab.analysis import fit, simulate
from sociolab.analysis.fitting import fit_checked
from sociolab.protocols.tables import read_trials
from sociolab.protocols.tsv import write_table

DATA = Path(os.environ.get("SOCIOLAB_REFERENCE_DATA", Path(__file__).resolve().parents[2] / "shared/data"))


def against_baseline(
    trials: pd.DataFrame, protocol: str, model: str, baseline: Callable[[], Baseline], target: str
) -> None:
    """Both start from trials that are already read; ours goes on to a table of estimates with intervals."""
    data = read_trials(trials, protocol)
    ours = cpu_seconds(lambda: fit_checked(data, model, method="em").parameters)
    with_checks = cpu_seconds(lambda: fit(trials, protocol, model, progress=False, method="em").parameters)
    theirs, seconds = timed(baseline)
    result = fit_checked(data, model, method="em")
    print(
        f"{result.best}, {len(theirs.modes)} people: {ours:.3f} s, baseline {seconds:.1f} s: "
        f"{seconds / ours:.0f} times as fast ({target})\n"
        f"  with the reading and checking of the table: {seconds / with_checks:.0f} times\n"
        f"  converged: {result.parameters['converged'].all()}; "
        f"baseline: {theirs.converged}, in {theirs.iterations} iterations\n"
        f"  log evidence {result.evidence['log_evidence'].sum() - theirs.log_evidence.sum():+.2f} over the "
        f"baseline's; group means within {abs(result.population['link_mean'] - theirs.mean).max():.3f}"
    )


def growth(small: pd.DataFrame, large: pd.DataFrame) -> None:
    few = cpu_seconds(lambda: fit(small, "prosocial", "3a1b", progress=False, method="em").parameters)
    many = cpu_seconds(lambda: fit(large, "prosocial", "3a1b", progress=False, method="em").parameters, 3)
    print(f"150 people {few:.3f} s, 1,500 people {many:.2f} s: {many / few:.1f} times as long (target 12)")


def whole_command(trials: pd.DataFrame) -> None:
    with tempfile.TemporaryDirectory() as name:
        table = Path(name) / "trials.tsv"
        write_table(table, trials)
        cost = command_cost("fit", table, "--method", "em", "--out", Path(name) / "fit")
    print(
        f"sociolab fit, {trials['participant_id'].nunique():,} people, four models and the report: "
        f"{cost.cpu_seconds:.1f} s, at most {cost.megabytes:.0f} MB (target 1,000)"
    )


def main() -> None:
    real = DATA / "cutler" / "trials.tsv"
    small, large = (simulate("prosocial", subjects=count).trials for count in (150, 1500))
    trials = pd.read_csv(real, sep="\t") if real.is_file() else small
    print("Data:", "Cutler et al." if real.is_file() else "simulated")
    people, target = people_in(trials), "target 75, which stands for 200 times pyEM"
    with threadpool_limits(1):
        against_baseline(trials, "prosocial", "3a1b", lambda: fit_baseline(surprise, people, 4), target)
        growth(small, large)
    whole_command(trials)
    whole_command(large)


if __name__ == "__main__":
    main()

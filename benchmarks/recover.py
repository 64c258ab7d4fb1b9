"""The identifiability study of Rhoads et al. through `sociolab recover`, beside the per-person baseline.

By default two of its ten repeats run, and five of the models are fitted both ways. `--whole` runs all ten
repeats and models. The baseline fits whole cohorts, because it needs more iterations on small ones.
"""

import argparse
import json
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
from baseline import fit_baseline
from baseline_self_other import people_in, surprise
from measure import SOCIOLAB
from threadpoolctl import threadpool_limits

from sociolab.analysis import simulate
from sociolab.analysis.fitting.api import fit_checked
from sociolab.analysis.paradigms.self_other.models import MAIN_MODELS
from sociolab.protocols.tables import read_trials

PROTOCOL, PEOPLE, REPEATS, SLICE_REPEATS = "self-other-4", 150, 10, 2
NAMES = [model.name for model in MAIN_MODELS]
DRAWS = {"alpha*": "beta(1.1,1.1)", "beta*": "gamma(1.2,5)"}


def run_command(out: Path, repeats: int) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds, and the peak of resident bytes summed over all processes."""
    options = ["--only", "models", "--models", ",".join(NAMES), "--workers", "2", "--out", str(out)]
    options += [f"--subjects={PEOPLE}", f"--repeats={repeats}"]
    options += [f"--draw={name}={text}" for name, text in DRAWS.items()]
    command = [SOCIOLAB, "recover", PROTOCOL, *options]
    start, peak, seconds = time.perf_counter(), 0, {}
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as main:
        while main.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [main, *main.children(recursive=True)]
                peak = max(peak, sum(process.memory_info().rss for process in family))
                seconds |= {process.pid: sum(process.cpu_times()[:2]) for process in family}
            time.sleep(0.1)
    if main.returncode:
        sys.exit("sociolab recover failed")
    return time.perf_counter() - start, sum(seconds.values()), peak


def against_baseline(estimates: pd.DataFrame, every: int) -> float:
    """How many times as fast our fits are, on the same cohorts. Each model gets a player drawn by lot."""
    ours = theirs = 0.0
    pairs = list(zip(MAIN_MODELS, np.random.default_rng(0).permutation(NAMES), strict=True))
    for model, player in pairs[::every]:
        cohort = estimates[(estimates["model"] == player) & (estimates["repeat"] == 1)]
        truth = {name: own["true"] for name, own in cohort.groupby("parameter")}
        trials = simulate(PROTOCOL, player, PEOPLE, parameters=truth).trials
        data, plain = read_trials(trials, PROTOCOL), people_in(trials)
        start = time.process_time()
        fit_checked(data, model, method="em")
        middle = time.process_time()
        baseline = fit_baseline(partial(surprise, model=model.name), plain, len(model.free))
        own, other = middle - start, time.process_time() - middle
        ours, theirs = ours + own, theirs + other
        print(f"  {model.name} on {player}: {own:.3f} s; baseline {other:.1f} s, {baseline.iterations} steps")
    return theirs / ours


def main(whole: bool) -> None:
    with TemporaryDirectory() as name:
        out = Path(name)
        wall, cpu, peak = run_command(out, REPEATS if whole else SLICE_REPEATS)
        fits, estimates = (pd.read_csv(out / f"{table}.tsv", sep="\t") for table in ("fits", "estimates"))
        parts = [json.loads(path.read_bytes()) for path in out.glob("parts/*.json")]
    fitting = sum(sum(part["fits"]["cpu_seconds"]) for part in parts)
    print(f"{len(fits):,} fits of {PEOPLE} people on two workers; {fits['converged'].sum():,} converged")
    print(f"  {wall:.0f} s, and {cpu:.0f} s of CPU, of which {fitting / cpu:.0%} is in the fits")
    print(f"  peak memory of all processes: {peak / 1e9:.2f} GB (target under 2)")
    print(f"CPU for a fit: {fitting / len(fits):.3f} s alone, {cpu / len(fits):.3f} s with everything else")
    ratio = against_baseline(estimates, 1 if whole else 2)
    print(f"The fits are {ratio:.0f} times as fast as the baseline (target 100);")
    print(f"  with start-up, simulation and the report, {ratio * fitting / cpu:.0f} times in CPU time,")
    print(f"  and {ratio * fitting / wall:.0f} times by the clock, on two cores against the baseline's one")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whole", action="store_true")
    with threadpool_limits(1):
        main(parser.parse_args().whole)

"""`study status` and the console's pages, for 100 and for 1,000 people of the tutorial's study.

Twenty people are simulated, and the rest are copies under other IDs. It takes about 2 minutes, and 1 GB of
disk. Give other sizes as arguments. The command's times are CPU, and the pages' by the clock.
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from measure import command_cost
from studies import running_console
from support import sociolab

SIMULATED = 20


def grow(root: Path, size: int) -> None:
    journals = sorted((root / "sourcedata" / "study").glob("*.journal"))
    models = [path.stem[4:] for path in journals if not path.stem.startswith("sub-C")]
    for number in range(len(journals), size):
        old, new = models[number % SIMULATED], f"C{number:04}"
        for file in [*root.glob(f"sourcedata/sub-{old}/*/*"), *root.glob(f"sourcedata/study/sub-{old}.*")]:
            copy = root / str(file.relative_to(root)).replace(old, new)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(file.read_bytes().replace(f'"{old}"'.encode(), f'"{new}"'.encode()))


def page_times(study: Path) -> str:
    requests = {"overview": {}, "person": {"participant": "BE001"}, "live": {}}
    with running_console(study, os.environ, "--rehearsal") as console:
        medians = {}
        for name, values in requests.items():
            times = []
            for _ in range(7):
                start = time.perf_counter()
                assert console.ask(name, **values)[0] == 200
                times.append(time.perf_counter() - start)
            medians[name] = statistics.median(times)
    return ", ".join(f"{name} {seconds * 1e3:.0f} ms" for name, seconds in medians.items())


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        study, costs = Path(name), []
        sociolab("study", "new", study, "--from", "crossover")
        sociolab("study", "simulate", study, "--people", SIMULATED)
        for size in map(int, sys.argv[1:] or (100, 1000)):
            grow(study / "rehearsal", size)
            shutil.rmtree(study / "rehearsal" / "sourcedata" / "study" / ".cache")
            cold, usual = (command_cost("study", "status", study, "--rehearsal") for _ in range(2))
            costs.append((cold.cpu_seconds, usual.cpu_seconds))
            print(
                f"{size:,} people: status {usual.cpu_seconds:.1f} s and {usual.megabytes:.0f} MB, or "
                f"{cold.cpu_seconds:.1f} s if every log is new; console: {page_times(study)}"
            )
    cold_ratio, usual_ratio = (last / first for first, last in zip(costs[0], costs[-1], strict=True))
    print(f"The largest over the smallest: {usual_ratio:.1f} times, or {cold_ratio:.1f} (target: under 10)")


if __name__ == "__main__":
    main()

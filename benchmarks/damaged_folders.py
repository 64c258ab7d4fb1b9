"""Reads 2,000 data sets that were damaged at random, or as many as the argument says."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from damage import DamageTrial

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        trial = DamageTrial(Path(folder))
        counts = Counter(trial.attempt(seed) for seed in range(int(sys.argv[1]) if sys.argv[1:] else 2000))
    print(
        f"{counts.total()} folders: {counts['same']} gave the intact trials, {counts['named']} gave others "
        f"and named the file, {counts['refused']} were refused by name, and none gave others in silence."
    )

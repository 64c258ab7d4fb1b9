"""The small ensemble against principal-component regression and elastic net, on simulated electrodes.

It trains for about six minutes of one core. Name a folder to keep the model and the report, or to go on.
"""

import sys
import tempfile
from pathlib import Path

from sociolab.analysis.electrochemistry import read_calibration
from sociolab.analysis.electrochemistry.ensemble import FILE, Ensemble
from sociolab.analysis.electrochemistry.evaluation import evaluate
from sociolab.analysis.electrochemistry.recipe import SMALL
from sociolab.analysis.electrochemistry.simulation import simulate_calibration
from sociolab.analysis.electrochemistry.training import train

FURTHER = 45  # unseen electrodes, beside the five that training holds out
NEUROMODULATORS = ["dopamine", "serotonin", "norepinephrine"]


def main(scratch: Path, folder: Path) -> None:
    if not (folder / FILE).exists():
        train(read_calibration(simulate_calibration(scratch / "64")), SMALL, out=folder, progress=True)
    # The first 64 are the same electrodes again.
    everything = read_calibration(simulate_calibration(scratch / "all", electrodes=64 + FURTHER))
    found = evaluate(Ensemble.load(folder), everything)
    print(found.errors.to_string(index=False, float_format="{:.3g}".format))
    errors = found.errors.pivot(index="analyte", columns="method", values="rmse").loc[NEUROMODULATORS]
    squares = found.predictions.assign(square=lambda table: (table["predicted"] - table["true"]) ** 2)
    each = squares.pivot_table("square", ["analyte", "electrode"], "method")
    for analyte, row in errors.iterrows():
        wins = each.loc[analyte, "ensemble"] < each.loc[analyte, "principal components"]
        ratio = row["ensemble"] / row["principal components"]
        print(
            f"{analyte}: {ratio:.2f} of PCR's error (target under 1); better on {wins.sum()} of {len(wins)}"
        )
    if not (folder / "report.html").exists():
        found.write(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        main(Path(name), Path(sys.argv[1] if len(sys.argv) > 1 else name))

"""A whole prosocial scanner run in a real window, with pulses from another process over a pty.

Beside it, the usual lab script plays the same durations by chaining waits. That takes about 9 minutes.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support import SOCIOLAB, sociolab, virtual_screen
from window import running, serial_scanner

from sociolab.protocols.log import bids, read_log

FRAME = 1 / 60
CHAINED_WAITS = """
import sys, time, pandas
from psychopy import core, visual
plan, window = pandas.read_csv(sys.argv[1], sep="\\t"), visual.Window((800, 600), checkTiming=False)
text, start = visual.TextStim(window), time.perf_counter()
for phase in plan.itertuples():
    text.text = phase.trial_type
    text.draw()
    time.sleep(-(time.perf_counter() - start) % (1 / 60))  # Xvfb has no vsync to wait for
    window.flip()
    core.wait(phase.duration, hogCPUperiod=0.002)
print("late by", time.perf_counter() - start - plan.duration.sum())
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as name, virtual_screen() as screen, virtual_screen() as second:
        folder = Path(name)
        sociolab("design", "prosocial", "--seed", 1, "--out", folder / "plan")
        plan = next((folder / "plan").glob("*run-01_events.tsv"))
        chained = subprocess.Popen(
            [sys.executable, "-c", CHAINED_WAITS, plan], env=second, stdout=subprocess.PIPE
        )
        with serial_scanner(tr=1.0) as (port, start_scanner):
            rig = folder / "rig.toml"
            rig.write_text(
                f'[scanner]\ndevice = "serial"\nport = "{port}"\nbaud = 57600\ntrigger = "5"\ntr = 1.0'
            )
            command = [
                SOCIOLAB,
                "run",
                "prosocial",
                "--subject",
                "1",
                "--seed",
                1,
                "--rig",
                rig,
                "--autopilot",
            ]
            with running(command, folder / "data", screen) as task:
                task.wait_for("phase", name="scanner_wait")
                first_pulse = start_scanner()
                print(task.finish())
        log = read_log(bids.log_paths(folder / "data")[0])
        events = pd.read_csv(bids.events_path(folder / "data", log.header), sep="\t")
        late_by = float(chained.communicate()[0].partition(b"late by")[2].split()[0])
    # Judged on the sender's clock, so that an error in the zero counts. These two follow a press or pulse.
    fixed = events[~events.trial_type.isin(["highlight", "lead_in"])]
    errors = (fixed.onset + log.zero - first_pulse - fixed.planned_onset).to_numpy()
    drift = np.polyfit(fixed.onset, errors, 1)[0] * fixed.onset.max()
    print(f"{len(errors)} scheduled onsets: {np.mean(abs(errors) <= FRAME):.1%} within a frame (target 99%)")
    print(f"Error: median {np.median(abs(errors)) * 1e3:.1f} ms, worst {abs(errors).max() * 1e3:.1f} ms")
    print(
        f"Drift over {fixed.onset.max():.0f} s: {drift * 1e3:+.1f} ms; chained waits end {late_by:.2f} s late"
    )


if __name__ == "__main__":
    main()

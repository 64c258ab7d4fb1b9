"""The loop's own work in a frame, drawing aside, and its memory over an hour's worth of trials."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path
from typing import Any

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support import virtual_screen
from virtual import SCANNER, Room, play, protocol_with, rig_with

from sociolab.cli.wiring import record_run
from sociolab.stimuli.window import WindowDisplay
from sociolab.tasks.runtime.rigs import load_rig
from sociolab.tasks.runtime.runner import Limits
from sociolab.tasks.session.planning import Request


def work_between_flips(rig: str) -> None:
    """From the return of one flip to the call of the next, with real devices, markers, log and live view."""
    flip, work, returned = WindowDisplay.flip, [], [None]

    def timed_flip(display: WindowDisplay, *arguments: Any) -> float:
        if returned[0] is not None:
            work.append(time.perf_counter() - returned[0])
        flipped = flip(display, *arguments)
        returned[0] = time.perf_counter()
        return flipped

    WindowDisplay.flip = timed_flip
    brisk = {"lead_in": 1, "lead_out": 1, "choice": 1, "delay": 0.3, "missed": 0.3, "interval": 0.3}
    protocol = protocol_with(practice_trials=0, timing={"fmri": brisk})
    with tempfile.TemporaryDirectory() as folder:
        record_run(protocol, load_rig(rig), Request("1"), Path(folder), True, Limits(trials=14), window=True)
    median, high = np.percentile(work, [50, 99]) * 1e3
    print(f"{rig}: own work in {len(work)} frames: median {median:.3f} ms, p99 {high:.3f} ms (target 0.5)")


def memory_over_an_hour() -> None:
    sizes, rig = [], rig_with(**SCANNER, photodiode={"shows": "sync"})

    def measure(room: Room, phase: dict[str, Any]) -> None:
        for kept_by_the_test in (room.seen, room.syncs, room.display.lit):
            kept_by_the_test.clear()
        if phase["name"] == "choice":
            sizes.append((phase["time"], tracemalloc.get_traced_memory()[0]))

    tracemalloc.start()
    with tempfile.TemporaryDirectory() as folder:
        play(
            Path(folder),
            protocol_with(blocks_per_recipient=8, timing={"fmri": {"runs": 1}}),
            rig,
            Room(rig, measure),
        )
    (began, first), (ended, last) = sizes[20], sizes[-1]
    print(f"Memory grew by {(last - first) / 1e6:.2f} MB over {(ended - began) / 60:.0f} minutes")


if __name__ == "__main__":
    if sys.argv[1:]:
        work_between_flips(sys.argv[1])
    else:
        with virtual_screen() as screen:
            for name in ("emulated-scanner", "emulated-or"):
                output = subprocess.check_output([sys.executable, __file__, name], env=screen, text=True)
                print(output.splitlines()[-1])
        memory_over_an_hour()

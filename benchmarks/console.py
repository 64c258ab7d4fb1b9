"""Frame timing of the same run from the terminal, and from the console in a browser that is open or frozen.

The three take turns. It takes about 6 minutes; give another number of rounds as an argument.
"""

import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from studies import browser_page, running_console, study_of
from support import sociolab, virtual_screen

from sociolab.protocols.log import read_log

STUDY = """
visits.1 = ["game"]
[steps.game]
kind = "task"
protocol = "prosocial"
settings = { blocks_per_recipient = 1, trials_per_block = 3, practice_trials = 0 }
"""
WAYS = ("terminal", "console", "frozen browser")


def play(way: str, study: Path, subject: str, screen: dict[str, str]) -> None:
    sociolab("study", "add", study, "--id", subject, "--rehearsal")
    if way == "terminal":
        sociolab("study", "run", study, subject, "--rehearsal", "--autopilot", env=screen)
        return
    with (
        running_console(study, screen, "--rehearsal", "--autopilot") as console,
        browser_page(console.address) as page,
    ):
        page.get_by_text(subject).click()
        page.get_by_role("button", name="Start").click()
        page.get_by_text("Frames", exact=True).wait_for()
        (run,) = psutil.Process(console.process.pid).children()
        browser = [own for own in psutil.Process().children(recursive=True) if "chrom" in own.name()]
        frozen = browser if way == "frozen browser" else []
        for process in frozen:
            process.suspend()
        while run.is_running() and run.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
        for process in frozen:
            process.resume()


def main() -> None:
    errors, dropped, frames = defaultdict(list), defaultdict(int), defaultdict(float)
    with tempfile.TemporaryDirectory() as name, virtual_screen() as screen:
        study = study_of(Path(name), STUDY)
        for number, way in enumerate(WAYS * int(*sys.argv[1:] or [3])):
            play(way, Path(name), f"P{number}", screen)
            log = read_log(next(study.root.glob(f"sourcedata/sub-P{number}/*/*.jsonl")))
            assert log.status == "complete"
            phases = [phase for phase in log.of("phase") if phase["in_run"]]
            errors[way] += [abs(phase["time"] - phase["planned"]) * 1e3 for phase in phases]
            dropped[way] += sum(event["frames"] for event in log.of("dropped"))
            frames[way] += (phases[-1]["time"] - phases[0]["time"]) * 60
    for way, own in errors.items():
        print(
            f"{way}: {dropped[way]} of {frames[way]:.0f} frames dropped; "
            f"{np.mean(np.less(own, 1e3 / 60)):.1%} of {len(own)} onsets within a frame, "
            f"median {np.median(own):.1f} ms, worst {max(own):.1f} ms"
        )


if __name__ == "__main__":
    main()

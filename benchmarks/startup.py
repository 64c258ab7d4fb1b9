"""How long a user waits: for `sociolab --help`, and for each task's first screen, beside bare PsychoPy."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support import SOCIOLAB, sociolab, virtual_screen
from window import running

REPEATS = 5
BARE = """
import time
from psychopy import visual
from psychopy.hardware import keyboard
window, keys = visual.Window(fullscr=True, checkTiming=False), keyboard.Keyboard()
visual.TextStim(window, "Welcome").draw()
window.flip()
print(time.perf_counter())
"""


def whole(*command: str | Path, screen: dict[str, str]) -> float:
    began = time.perf_counter()
    subprocess.run(command, env=screen, check=True, capture_output=True)
    return time.perf_counter() - began


def bare_first_screen(screen: dict[str, str]) -> float:
    began = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", BARE], env=screen, stderr=subprocess.DEVNULL)
    return float(next(line for line in printed.splitlines() if b" " not in line)) - began


def first_screen(protocol: str, rig: str, instructed: bool, screen: dict[str, str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        if instructed:  # by the autopilot, passed off as a person, so that a person may go on
            sociolab(
                "run", protocol, "--subject", 1, "--run", 0, "--autopilot", "--no-window", "--out", folder
            )
            for log in Path(folder).rglob("*.jsonl"):
                log.write_bytes(log.read_bytes().replace(b'"simulated":true', b'"simulated":false'))
        began = time.perf_counter()
        command = [SOCIOLAB, "run", protocol, "--subject", "1", "--rig", rig]
        with running(command, Path(folder), screen) as task:
            return task.wait_for("phase")["time"] - began


def median(measure: Callable[..., float], *arguments: object, **options: object) -> float:
    return statistics.median(measure(*arguments, **options) for _ in range(REPEATS))


def main() -> None:
    with virtual_screen(1920, 1080) as screen:
        imported = median(whole, sys.executable, "-c", "import psychopy.visual", screen=screen)
        helped = median(whole, SOCIOLAB, "--help", screen=screen)
        print(
            f"--help {helped:.3f} s, psychopy.visual {imported:.2f} s: {helped / imported:.3f} (target 0.1)"
        )
        for protocol in ("prosocial", "self-other-4", "observational", "ultimatum"):
            for rig, instructed in (("laptop", False), ("mri-forp", False), ("mri-forp", True)):
                # In turns, so that both meet the same load.
                pairs = [
                    (first_screen(protocol, rig, instructed, screen), bare_first_screen(screen))
                    for _ in range(REPEATS)
                ]
                ours, bare = map(statistics.median, zip(*pairs, strict=True))
                case = f"{protocol}, {rig}{', no instructions' * instructed}"
                print(f"{case}: {ours:.2f} s, bare {bare:.2f} s: {ours / bare:.2f} (target 1.5)", flush=True)


if __name__ == "__main__":
    main()

"""A first visit on a 10 Mbit/s line with 40 ms of delay: when the page shows, and how much it loads."""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from online import Served, chromium, open_page, slow_down
from studies import study_of
from support import sociolab

VISITS = 3
TASKS = ("prosocial", "self-other-4", "self-other-2", "observational", "ultimatum", "bandit")
FIRST_PAINT = "performance.getEntriesByName('first-contentful-paint')[0].startTime / 1000"
RECEIVED = "performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0) / 1e6"


def measure(folder: Path) -> None:
    found = []
    with Served(folder) as server, chromium() as browser:
        for _ in range(VISITS):
            with browser.new_context() as context:
                context.add_init_script("performance.setResourceTimingBufferSize(100000)")
                slow_down(page := open_page(context, "about:blank"), 40, 10e6)
                began = time.perf_counter()
                page.goto(server.address)
                page.click("#go")
                ready = time.perf_counter() - began
                page.wait_for_selector("[data-state=playing]")
                received = 0  # the pictures of every step load behind the first
                while received < (received := page.evaluate(RECEIVED)):
                    time.sleep(2)
                found.append((page.evaluate(FIRST_PAINT), ready, received))
    shown, ready, received = np.max(found, axis=0)
    print(f"{folder.name}, at worst: shown at {shown:.2f} s, ready at {ready:.1f} s, {received:.1f} MB")


def main(folder: Path) -> None:
    sociolab("study", "new", folder / "rhoads-online", "--from", "rhoads-online")
    measure(folder / "rhoads-online")
    steps = {f"task{n}": f'{{ kind = "task", protocol = "{task}" }}' for n, task in enumerate(TASKS)}
    lines = [f"visits.1 = {json.dumps(list(steps))}", *(f"steps.{n} = {own}" for n, own in steps.items())]
    study_of(folder / "every-task", "\n".join(lines))
    measure(folder / "every-task")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

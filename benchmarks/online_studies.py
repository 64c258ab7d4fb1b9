"""Whole studies in real browsers: every task beside the desktop, and `rhoads-online` from link to fit.

Only the timed phases are shortened. It takes about 10 minutes, and needs Chromium and Firefox.
"""

import random
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from firefox import firefox_page

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from online import (
    Served,
    chromium,
    every_task,
    on_the_desktop,
    open_page,
    quick_settings,
    take_part,
    trial_tables,
)
from studies import study_of
from support import sociolab

from sociolab.protocols.study.study import Study


@contextmanager
def chromium_page() -> Iterator[Any]:
    with chromium() as browser:
        yield open_page(browser.new_context(), "about:blank")


def compare(study: Study, subject: str, folder: Path) -> None:
    on_the_desktop(study, subject, folder)
    online = trial_tables(study.root, subject)
    for task, rows in trial_tables(folder, subject).items():
        print(f"  {task}: {len(rows)} trials; as on the desktop: {rows == online[task]}", flush=True)


def main(folder: Path) -> None:
    tasks = study_of(folder / "tasks", every_task(folder / "tasks", 6, "[online]\npicture_sets = 1"), False)
    sociolab("study", "new", rhoads := folder / "rhoads", "--from", "rhoads-online")
    text = (rhoads / "study.toml").read_text("utf-8")
    for name in ("self-other-4", "self-other-2"):
        text = text.replace(f'protocol = "{name}"\n', f'protocol = "{name}"\n{quick_settings(name)}')
    # These participants answer at once, and do not read the attention checks.
    (rhoads / "study.toml").write_text(re.sub("max_fast|max_failed_attention", "# ", text), "utf-8")
    browsers = {"Firefox": firefox_page, "Chromium": chromium_page}
    for study in (tasks, Study(rhoads)):
        with Served(study.path.parent) as server:
            for number, (name, new_page) in enumerate(browsers.items(), start=1):
                print(f"{study.file.name}, in {name}", flush=True)
                with new_page() as page:
                    page.goto(f"{server.address}?PROLIFIC_PID=p{number}")
                    ending = take_part(page, random.Random(number))["state"]
                    assert ending == "completed", page.inner_text("#notice")
                compare(study, f"00{number}", study.path.parent / "desktop")
    print(sociolab("study", "pay", rhoads).stdout)
    for name in ("self-other-4", "self-other-2"):
        options = ("--protocol", name, "--method", "ml", "--out", folder / name)
        print(sociolab("fit", rhoads / "data", *options).stdout)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

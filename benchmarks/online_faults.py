"""One participant in Chromium, through 200 reloads, closed tabs, lost connections and killed servers.

The page's own screen is the witness: each outcome that it showed must be one trial in the data set.
"""

import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from online import Served, chromium, open_page, take_part, task_step
from studies import study_of

from sociolab.protocols.log import bids
from sociolab.tasks.study.replay import replay

FAULTS = int(sys.argv[1]) if sys.argv[1:] else 200
TRIALS = 3 * (FAULTS * 3 // 5)
WITNESS = """addEventListener("DOMContentLoaded", () => {
  const screen = document.getElementById("screen");
  const note = () => ["feedback", "missed"].includes(screen.dataset.phase) && localStorage.shown++;
  localStorage.shown ??= 0;
  new MutationObserver(note).observe(screen, { attributeFilter: ["data-count"] });
})"""


def main(folder: Path) -> None:
    settings = {"blocks_per_recipient": 1, "trials_per_block": TRIALS // 3, "practice_trials": 0}
    game = task_step("game", "prosocial", seconds=0.05, **settings)
    study = study_of(folder, f'visits.1 = ["game"]\nonline.picture_sets = 1\n{game}', rehearsal=False)
    lot, done = random.Random(0), Counter[str]()
    with Served(folder) as server, chromium() as browser:
        context = browser.new_context()
        context.add_init_script(WITNESS)
        page, outage = open_page(context, server.address), set[str]()

        def restore() -> None:
            context.set_offline(False)
            if "server killed" in outage:
                server.start()
            outage.clear()

        while done.total() < FAULTS:
            assert not take_part(page, lot, lambda now: now.get("phase") == "choice" and not now["offered"])[
                "over"
            ]
            time.sleep(0.12)
            page.keyboard.press(lot.choice("fj"))
            time.sleep(lot.uniform(0, 0.3))  # the outcome comes after 0.1 s, and the next trial after 0.25 s
            if lot.random() < 0.4:
                restore()
            fault = lot.choice(
                [one for one in ("reload", "closed tab", "offline", "server killed") if one not in outage]
            )
            done[fault] += 1
            if fault == "reload":
                restore()
                page.reload()
            elif fault == "closed tab":
                page.close()
                restore()
                page = open_page(context, server.address)
            else:
                context.set_offline(True) if fault == "offline" else server.kill()
                outage.add(fault)
        restore()
        assert take_part(page, lot)["state"] == "completed"
        shown = int(page.evaluate("localStorage.shown"))
    logs = sorted(bids.read_logs(bids.log_paths(study.root)), key=lambda log: log.header["launch"])
    recorded = Counter((line["block"], line["trial"]) for log in logs for line in log.of("trial"))
    print(dict(done))
    print(
        f"{TRIALS} trials planned, {shown} outcomes shown, {recorded.total()} recorded, in {len(logs)} logs."
    )
    print(
        f"Doubled: {recorded.total() - len(recorded)}. Torn lines: {sum(len(log.damaged) for log in logs)}."
    )
    print(
        "Against the presses:",
        replay(logs, study.variants[0].steps["game"].protocol).doubt or "no difference",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

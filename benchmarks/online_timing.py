"""The same trial in sociolab and in jsPsych, in one Chromium window, judged from outside the browser.

One pixel of the X server's own screen is watched, as by a photodiode, and keys come through XTEST. Our
page has 300 ms of network delay. Run `npm install` first.
"""

import ctypes
import mmap
import random
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from online import Served, chromium, open_page, slow_down
from studies import study_of
from support import ROOT, virtual_screen

from sociolab.protocols.log import bids

TRIALS, BLOCKS = int(sys.argv[1]) if sys.argv[1:] else 100, 2
UNANSWERED = TRIALS // 5  # the last ones run by the clock alone, which shows any drift
SECONDS = {"cue": 0.3, "choice": 0.5, "feedback": 0.2, "interval": 0.25}
GREYS = {"cue": 0, "choice": 255, "feedback": 120, "interval": 180}
SCRIPT = f"""
from sociolab.protocols.protocol import Protocol
from sociolab.protocols.trials import Column, Trial
from sociolab.stimuli.screen import Box
from sociolab.tasks.runtime import Phase, Result, Task

class Rules(Protocol):
    columns = (Column("choice", "The key", present="answered"),)
    def schedule(self, participant):
        options = dict(f={{}}, j={{}})
        return [Trial(1, number + 1, {{}}, options, ()) for number in range({TRIALS + UNANSWERED})]

class Squares(Task):
    def play(self, trial, slots):
        for name, seconds in {SECONDS}.items():
            square = (Box((0.5, 0.5), fill="#" + "%02x" % {GREYS}[name] * 3, radius=0),)
            response = yield Phase(name, square, seconds, ("left", "right") * (name == "choice"))
            if name == "choice":
                yield Result(trial.row(response and "fj"[response.position]))
"""
PEER = f"""
const phases = {[[GREYS[name], int(1000 * seconds)] for name, seconds in SECONDS.items()]};
document.body.style.background = "#404040";
window.peer = initJsPsych();
peer.run([{{ type: jsPsychHtmlKeyboardResponse, stimulus: "Ready" }}, {{
  repetitions: {TRIALS + UNANSWERED},
  timeline: phases.map(([grey, ms]) => ({{
    type: jsPsychHtmlKeyboardResponse, choices: grey === 255 ? ["f", "j"] : "NO_KEYS", trial_duration: ms,
    stimulus: `<div style="width: 50vh; height: 50vh; background: rgb(${{grey}} ${{grey}} ${{grey}})"></div>`,
  }})),
}}]); 0"""
# Its callback comes after the page's own, in the first frame after the press.
NEXT_FRAME = """window.answered = []; addEventListener("keydown", (event) => {
  const shown = () => document.getElementById("screen")?.dataset.count ?? document.body.innerHTML;
  const before = shown();
  if (event.key === "f") requestAnimationFrame(() => answered.push(shown() !== before));
}, true)"""


class Bench:
    def __init__(self, display: str, folder: Path) -> None:
        with (folder / "Xvfb_screen0").open("rb") as file:
            self._pixels = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        header = struct.unpack(">25I", self._pixels[:100])
        self._place = header[0] + 12 * header[19] + 400 * header[12] + 4 * 450
        self._x, self._test = ctypes.CDLL("libX11.so.6"), ctypes.CDLL("libXtst.so.6")
        self._x.XOpenDisplay.restype = ctypes.c_void_p
        self._display = ctypes.c_void_p(self._x.XOpenDisplay(display.encode()))

    def press(self, letter: str) -> float:
        code, moment = self._x.XKeysymToKeycode(self._display, ord(letter)) & 0xFF, time.perf_counter()
        for down in (1, 0):
            self._test.XTestFakeKeyEvent(self._display, code, down, 0)
        self._x.XFlush(self._display)
        return moment

    def onset(self, grey: int) -> float:
        deadline = time.perf_counter() + 30
        while self._pixels[self._place] != grey:
            assert time.perf_counter() < deadline
            time.sleep(0.0003)
        return time.perf_counter()

    def play(self, lot: random.Random) -> tuple[np.ndarray, float]:
        """For each answered trial, the onsets of its four phases, its press and its end; then the drift."""
        self.press(" ")
        trials, cue = [], self.onset(GREYS["cue"])
        for _ in range(TRIALS):
            choice = self.onset(GREYS["choice"])
            time.sleep(lot.uniform(0.15, 0.3))
            press, feedback, interval = (
                self.press("f"),
                *(self.onset(GREYS[n]) for n in ("feedback", "interval")),
            )
            end = self.onset(GREYS["cue"])
            trials.append((cue, choice, press, feedback, interval, end))
            cue = end
        for _ in range(UNANSWERED - 1):
            self.onset(GREYS["choice"])
            end = self.onset(GREYS["cue"])
        return np.array(trials), 1000 * (end - cue - (UNANSWERED - 1) * sum(SECONDS.values()))


def report(name: str, blocks: list[Any], response_times: list[float], answered: list[bool]) -> None:
    seen, drifts = np.concatenate([block[0] for block in blocks]), [round(block[1]) for block in blocks]
    cue, choice, press, feedback, interval, end = 1000 * seen.T
    durations = np.array([choice - cue - 300, interval - feedback - 200, end - interval - 250])
    errors = {
        "duration": durations.ravel(),
        "response time": 1000 * np.array(response_times) - (press - choice),
    }
    print(f"{name}, {len(seen)} trials")
    for what, error in errors.items():
        size = np.abs(error)
        sizes = f"median size {np.median(size):.1f}, mean size {size.mean():.1f}"
        print(f"  {what}: bias {error.mean():+.1f}, SD {error.std():.1f}, {sizes} ms")
    print(f"  drift: {drifts} ms, each over {(UNANSWERED - 1) * sum(SECONDS.values()):.0f} s")
    print(
        f"  on the next frame: {np.mean(answered):.1%}; press to pixel {np.median(feedback - press):.0f} ms"
    )


def main(folder: Path) -> None:
    (folder / "squares.py").write_text(SCRIPT)
    (folder / "squares.toml").write_text('paradigm = "squares.py"\ntiming = { behavioural = {}, fmri = {} }')
    (folder / "window.toml").write_text("display.fullscreen = false")
    text = (
        'rig = "window.toml"\nvisits.1 = ["game"]\nsteps.game = { kind = "task", protocol = "squares.toml" }'
    )
    study, lot = study_of(folder, text, rehearsal=False), random.Random(0)
    found: dict[str, Any] = {name: ([], [], []) for name in ("sociolab", "jsPsych")}
    with (
        virtual_screen(900, 700, "-fbdir", str(folder)) as environment,
        Served(folder) as server,
        chromium(headless=False, env=environment) as browser,
    ):
        bench, context = Bench(environment["DISPLAY"], folder), browser.new_context(no_viewport=True)
        context.add_init_script(NEXT_FRAME)
        page = open_page(context, "about:blank")
        session = context.new_cdp_session(page)
        window = session.send("Browser.getWindowForTarget")["windowId"]
        bounds = {"left": 0, "top": 0, "width": 899, "height": 699}
        session.send("Browser.setWindowBounds", {"windowId": window, "bounds": bounds})
        slow_down(page, 300)
        subprocess.run(["xdotool", "mousemove", "100", "650", "click", "1"], env=environment, check=True)
        for block in range(BLOCKS):
            for name, (seen, response_times, answered) in found.items():
                if name == "sociolab":
                    page.goto(f"{server.address}?id={block}")
                    page.click("#go")
                    page.wait_for_selector("[data-phase=ready]")
                else:
                    page.goto("about:blank")
                    page.add_style_tag(path=ROOT / "node_modules/jspsych/css/jspsych.css")
                    for package in ("jspsych", "@jspsych/plugin-html-keyboard-response"):
                        page.add_script_tag(path=ROOT / "node_modules" / package / "dist/index.browser.js")
                    page.evaluate(PEER)
                time.sleep(1)
                seen.append(bench.play(lot))
                answered += page.evaluate("answered")
                if name == "sociolab":
                    page.wait_for_selector("[data-state=completed]")
                    lines = list(bids.read_logs(bids.log_paths(study.root)))[-1].of("response")
                    response_times += [line["response_time"] for line in lines if line["role"] == "left"]
                else:
                    rows = page.evaluate("peer.data.get().filter({ response: 'f' }).select('rt').values")
                    response_times += [row / 1000 for row in rows]
    for name, results in found.items():
        report(name, *results)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

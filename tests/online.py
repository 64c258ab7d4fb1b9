"""Online studies: a server of their own, a participant in a real browser, and one with no browser."""

import io
import json
import shutil
import subprocess
import threading
import time
import urllib.error
import urllib.request
import zipfile
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from mimetypes import guess_type
from urllib.parse import parse_qsl, urlsplit

from studies import BROWSER_FLAGS, CONSENT
from support import ROOT, SOCIOLAB, chromium_path, python_of

from sociolab.hardware.clock import VirtualClock
from sociolab.hardware.inputs import Input
from sociolab.protocols.log import bids, read_log
from sociolab.protocols.log.derived import EventsFile
from sociolab.protocols.log.flags import shown_phases
from sociolab.protocols.participant import Participant
from sociolab.tasks.runtime.interfaces import VirtualDevices, VirtualDisplay
from sociolab.tasks.runtime.rigs import load_rig
from sociolab.tasks.session.launch import Launch
from sociolab.tasks.session.planning import Request, plan_run, session_logs
from sociolab.tasks.study.progress import Progress
from sociolab.web.player.player import VisitPlayer
from sociolab.web.player.trial_run import play_stage

QUICK = {
    "reversal.toml": ("delay", "feedback", "interval"),
    "bandit": ("highlight", "delay", "feedback", "missed", "interval"),
    "prosocial": ("cue", "highlight", "delay", "feedback", "missed", "interval"),
    "self-other-4": ("highlight", "delay", "feedback", "missed", "interval"),
    "self-other-2": ("highlight", "delay", "feedback", "missed", "interval"),
    "ultimatum": ("avatar", "highlight", "feedback", "missed", "interval", "pause"),
    "observational": (
        *("cue", "watch", "highlight", "feedback", "missed", "interval"),
        *("food_chosen", "food_watch", "food_feedback", "draw"),
    ),
}
KEYS = {"left": "ArrowLeft", "right": "ArrowRight", "confirm": "Space"} | {
    f"option{n}": str(n) for n in range(1, 5)
}
# The page's state, once it differs from the given one and wants something of the participant.
NEWS = """(seen) => {
  const { state } = document.body.dataset;
  const { phase, accepts, count } = document.getElementById("screen").dataset;
  const offered = !document.getElementById("go").disabled;
  const over = ["completed", "declined", "stopped"].includes(state);
  const asks = state === "playing" && accepts && count !== seen;
  const now = { state, over, offered, phase, count, accepts: accepts?.split(" ") };
  return (over || offered || asks) && JSON.stringify(now);
}"""


def quick_settings(protocol, seconds=0.02, **settings):
    """Lines for a task's step that shorten every phase but the choice."""
    values = {f"timing.behavioural.{phase}": seconds for phase in QUICK[protocol]} | {"final_screen": 0.05}
    return "".join(f"settings.{name} = {json.dumps(value)}\n" for name, value in (values | settings).items())


def task_step(name, protocol, bonus=None, seconds=0.02, **settings):
    paid = f'bonus = {{ of = "{bonus}" }}\n' if bonus else ""
    quick = quick_settings(protocol, seconds, **settings)
    return f'[steps.{name}]\nkind = "task"\nprotocol = "{protocol}"\n{paid}{quick}'


class Served:
    """`sociolab serve`, which can be killed and started again on the same port."""

    def __init__(self, folder, *options):
        self.command, self.port = [SOCIOLAB, "serve", folder, *options], 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        python_of(self.process).terminate()
        self.said = self.process.communicate(timeout=300)[0]

    def start(self):
        self.process = subprocess.Popen(
            [*self.command, "--port", str(self.port)], stdout=subprocess.PIPE, text=True
        )
        self.address = self.process.stdout.readline().split()[-1]
        self.port = int(self.address.rstrip("/").rpartition(":")[2])

    def kill(self):
        python_of(self.process).kill()
        self.process.wait()
        self.process.stdout.close()

    def ask(self, name, key, body=None, **values):
        """The status and the reply."""
        data, headers = body or json.dumps(values).encode(), {"Authorization": f"Bearer {key}"}
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(
                urllib.request.Request(f"{self.address}api/{name}", data, headers), timeout=120
            ) as reply:
                return reply.status, json.load(reply)
        except urllib.error.HTTPError as error:
            return error.code, json.load(error)


@contextmanager
def chromium(**options):
    from playwright.sync_api import sync_playwright

    path = chromium_path()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=BROWSER_FLAGS, **options)
        yield browser
        browser.close()


def open_page(context, address):
    page = context.new_page()
    page.set_default_timeout(60_000)
    page.goto(address)
    return page


def slow_down(page, milliseconds, bits_a_second=-8):
    session, speed = page.context.new_cdp_session(page), bits_a_second / 8
    line = {"offline": False, "latency": milliseconds, "downloadThroughput": speed, "uploadThroughput": speed}
    session.send("Network.enable")
    session.send("Network.emulateNetworkConditions", line)


def usual_keys(now, lot):
    """What a participant presses who agrees to everything and chooses at random."""
    accepts = now["accepts"]
    if "typing" in accepts:
        return ["3", "0", "Enter"]
    if {"left", "right", "confirm"} <= set(accepts):
        return ["ArrowLeft", "Space"]
    if now["phase"] == "choice":
        time.sleep(0.11)  # a quicker answer would count as a slip
    return [KEYS["confirm" if "confirm" in accepts else lot.choice(accepts)]]


def take_part(page, lot, until=lambda now: False):
    """Play to the end, or until a screen of which `until` is true. Gives the page's state."""
    seen, pressed = None, 0
    while True:
        now = json.loads(page.wait_for_function(NEWS, arg=seen).json_value())
        if now["over"] or until(now):
            return now
        if now["offered"]:
            page.click("#go")
            page.wait_for_function("() => document.getElementById('go').disabled")
            continue
        seen = now["count"]
        page.evaluate("() => new Promise(requestAnimationFrame)")  # a press before the onset is no answer
        time.sleep(max(0, pressed + 0.07 - time.monotonic()))  # and a quicker button counts as stuck
        pressed = time.monotonic()
        for key in usual_keys(now, lot):
            page.keyboard.press(key)


class Unseen:
    """The page's own Python on this computer, played by the autopilot. It gives what a page would send."""

    def __init__(self, site_files, folder):
        zipfile.ZipFile(io.BytesIO(site_files["study.zip"])).extractall(folder)
        self.player = VisitPlayer(json.loads((folder / "study.json").read_bytes()), folder)
        self.player.choices = {}

    def logs(self, seat, earlier=None):
        logs = {name: list(lines) for name, lines in (earlier or {}).items()}
        self.player.begin(json.dumps(seat), json.dumps(logs))
        while "ended" not in json.loads(self.player.next_stage()):
            for orders in play_stage(self.player):
                if "log" in orders:
                    logs.setdefault(orders["log"], []).extend(orders["lines"])
        return logs


def chunks_of(logs):
    return [{"log": name, "first": 0, "lines": lines} for name, lines in logs.items()]


def on_the_desktop(study, subject, root):
    """Give the desktop's own loop the presses of each of this person's tasks, into another data set."""
    person = Progress.of(study, subject)
    for visit, step in (pair for pair in person.steps if pair[1].settings.kind == "task"):
        logs = session_logs(study.root, step.protocol, Participant.named(subject, visit))
        request = Request(subject, visit, counterbalance=person.journal.number)
        plan = plan_run(step.protocol, request, "behavioural", False, [])
        clock = VirtualClock()
        launch = Launch(step.protocol, load_rig("laptop"), plan, root)
        hands = SamePresses(logs, clock)
        launch.record(clock, EveryFrame(clock), hands, durable=False, listener=hands.see)
        bids.write_events(read_log(launch.log_path), root)


class EveryFrame(VirtualDisplay):
    def skip_until(self, moment):
        return 0.0


class SamePresses(VirtualDevices):
    """Presses what was pressed in each phase of these logs, as long after its onset."""

    def __init__(self, logs, clock):
        super().__init__(load_rig("laptop"), clock)
        self.clock, self.due, self.presses = clock, [], defaultdict(list)
        for log in logs:
            for phase in shown_phases(log):
                _, *trial = place = self.place(phase)
                # A trial that a pause or a reload cut short was played again.
                if "role" in phase and not phase.get("cut") and (not trial[0] or tuple(trial) in log.trials):
                    own = [one for one in log.of("response") if phase["time"] <= one["time"] <= phase["end"]]
                    self.presses[place].append(own)

    @staticmethod
    def place(phase):
        return phase["name"], phase.get("block"), phase.get("trial")

    def see(self, line):
        if (event := json.loads(line))["event"] == "phase":
            waiting = self.presses[self.place(event)]
            self.due = [
                Input("press", event["time"] + own["response_time"], "keyboard", own["role"], (own["role"],))
                for own in (waiting.pop(0) if waiting else [])
            ]

    def poll(self):
        assert self.clock.now() < 3600, "the desktop waits for a press that the browser did not"
        return [self.due.pop(0)] if self.due and self.due[0].time <= self.clock.now() else []


def trial_tables(root, subject="*"):
    """Each task's trials, from the events. Where a trial was recorded, and how it was cut off, may differ."""
    tables = {}
    for path in sorted(root.glob(f"sub-{subject}/*/beh/*_events.tsv")):
        file = EventsFile.at(path)
        for row in file.trials(file.summary):
            kept = {
                name: cell for name, cell in row.items() if name not in ("interrupted", "caveat", "spoiled")
            }
            tables.setdefault(file.summary["task"], []).append(
                {k: v for k, v in kept.items() if v is not None}
            )
    return tables


def every_task(folder, trials, more=""):
    """A study of each built-in task, and of a lab's own."""
    folder.mkdir(exist_ok=True)
    for name in ("reversal.py", "reversal.toml"):
        shutil.copy(ROOT / "examples" / name, folder)
    short = {"practice_trials": 0, "trials_per_block": trials, "blocks": 1, "timing.fmri.runs": 1}
    few = {"text.instructions": ["Ready?"]}
    steps = {
        "consent": CONSENT,
        "prosocial": task_step(
            "prosocial",
            "prosocial",
            "self_money",
            blocks_per_recipient=1,
            trials_per_block=trials,
            practice_trials=0,
            **few,
        ),
        "four": task_step("four", "self-other-4", "self_money", **short, **few, **{"text.questions": []}),
        "two": task_step("two", "self-other-2", **short, **few, **{"text.questions": []}),
        "ultimatum": task_step(
            "ultimatum",
            "ultimatum",
            "total",
            offers=[5, 2, 8, 1, 9, 4][:trials],
            rating_gaps=[2],
            practice_offers=[],
            **few,
        ),
        "watching": task_step(
            "watching",
            "observational",
            foods=["apple", "banana", "cheese", "cookie", "grapes", "pretzel"],
            learning_rounds=1,
            recall_attempts=1,
            observed_trials=3 * trials,
            own_trials=3,
            practice_trials=0,
            **few,
        ),
        "bandit": task_step("bandit", "bandit", **short, **few),
        "own": task_step("own", "reversal.toml", trials=trials),
    }
    return f"visits.1 = {json.dumps(list(steps))}\n{''.join(steps.values())}{more}"


# What the page uses of jatos.js, with JATOS's own addresses for a run and its result data.
JATOS_JS = """
const post = (path, body) => fetch(path, { method: "POST", body });
const known = %s;
window.jatos = {
  studyResultId: known.id, urlQueryParameters: known.query, onLoad: (then) => setTimeout(then),
  batchSession: {
    getAll: () => known.session,
    set: (name, value) => post("session", JSON.stringify({ [name]: value })),
  },
  appendResultData: (text) => post("resultData", text),
  endStudy: () => location.assign("endPage.html"),
  endStudyAjax: async () => {},
};"""


class StandInJatos(ThreadingHTTPServer):
    """Hosts an archive on loopback. Opening the link begins a study result, and a load a component's."""

    def __init__(self, archive):
        super().__init__(("127.0.0.1", 0), JatosRequest)
        with zipfile.ZipFile(archive) as files:
            (self.properties,) = (
                json.loads(files.read(name)) for name in files.namelist() if "/" not in name
            )
            folder = f"{self.properties['data']['dirName']}/"
            self.assets = {name.removeprefix(folder): files.read(name) for name in files.namelist()}
        self.link = f"http://127.0.0.1:{self.server_port}/publix/code"
        self.queries, self.session, self.results = [], {}, []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def export(self, path):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("metadata.json", "{}")
            for number, (run, data) in enumerate(self.results, 1):
                archive.writestr(f"study_result_{run}/comp-result_{number}/data.txt", b"".join(data))
        return path


class JatosRequest(BaseHTTPRequestHandler):
    def do_GET(self):
        jatos, address = self.server, urlsplit(self.path)
        if address.path == "/publix/code":
            jatos.queries.append(dict(parse_qsl(address.query)))
            return self.reply(b"", 303, Location=f"/publix/{len(jatos.queries)}/component/start")
        _, _, run, _, name = address.path.split("/", 4)
        if name == "start":
            jatos.results.append((run, []))
            name = jatos.properties["data"]["componentList"][0]["htmlFilePath"]
        known = json.dumps({"id": run, "query": jatos.queries[int(run) - 1], "session": jatos.session})
        content = (JATOS_JS % known).encode() if name == "jatos.js" else jatos.assets[name]
        return self.reply(content, **{"Content-Type": guess_type(name)[0] or "application/octet-stream"})

    def do_POST(self):
        body, run = self.rfile.read(int(self.headers["Content-Length"])), self.path.split("/")[2]
        if self.path.endswith("/session"):
            self.server.session |= json.loads(body)
        elif self.path.endswith("/resultData"):
            [data for own, data in self.server.results if own == run][-1].append(body)
        self.reply(b"")

    def reply(self, content, status=200, **headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass

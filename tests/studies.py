"""Small studies, and the console in a real browser."""

import json
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress

import psutil
from support import SOCIOLAB, chromium_path, python_of

from sociolab.cli.study_wiring import StudyRun
from sociolab.tasks.study.checks import open_study
from sociolab.tasks.study.progress import Progress

SHORT_TASK = """
[steps.game]
kind = "task"
protocol = "prosocial"
settings = { blocks_per_recipient = 1, trials_per_block = 8, practice_trials = 0 }
bonus = { of = "self_money" }
"""
CONSENT = """
[steps.consent]
kind = "consent"
statements = ["I agree."]
"""
BROWSER_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def study_of(folder, text, rehearsal=True, **files):
    """`files` are item files, by their stems."""
    folder.mkdir(exist_ok=True)
    (folder / "study.toml").write_text(f'name = "Test"\n{text}', "utf-8")
    for stem, content in files.items():
        (folder / f"{stem}.csv").write_text(content, "utf-8")
    return open_study(folder, rehearsal)[0]


def shorten(folder, trials, seconds=None):
    """Give the crossover study one block for each recipient and three offers, and phases of these seconds."""
    file = folder / "study.toml"
    quick = {
        "prosocial": ("cue", "highlight", "delay", "feedback", "missed", "interval"),
        "ultimatum": ("avatar", "highlight", "feedback", "missed", "interval", "pause"),
    }
    changes = {
        "prosocial": ["blocks_per_recipient = 1", f"trials_per_block = {trials}", "practice_trials = 0"],
        "ultimatum": ["offers = [5, 2, 8]", "rating_gaps = []", "practice_offers = []"],
    }
    text = file.read_text("utf-8")
    for task, lines in changes.items():
        lines += [f"timing.behavioural.{phase} = {seconds}" for phase in quick[task] if seconds]
        lines += ["timing.behavioural.choice = 0.6", "final_screen = 0.1"] if seconds else []
        settings = "".join(f"settings.{line}\n" for line in lines)
        text = text.replace(f'protocol = "{task}"\n', f'protocol = "{task}"\n{settings}')
    file.write_text(text, "utf-8")


def play_on(person, one=False):
    """Let the autopilot go on, with no window. Gives the person as they then stand."""
    StudyRun(one, autopilot=True, window=False, entered={}, console=None).play(person, person.next)
    return Progress.of(person.study, person.journal.subject)


class RunningConsole:
    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().split()[-1]
        self.site, self.token = self.address.split("#")

    def ask(self, name, headers=None, body=None, **values):
        """The status and the reply."""
        headers = {"Authorization": f"Bearer {self.token}"} if headers is None else headers
        request = urllib.request.Request(
            f"{self.site}api/{name}", body or json.dumps(values).encode(), headers
        )
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request, timeout=120
            ) as reply:
                return reply.status, json.load(reply)
        except urllib.error.HTTPError as error:
            return error.code, json.load(error)


def kept_within(folder, environment):
    """So that a console writes nothing among the user's own settings."""
    settings = dict.fromkeys(("XDG_CONFIG_HOME", "APPDATA"), str(folder / "config"))
    return {**environment, **settings, "TMPDIR": str(folder)}


@contextmanager
def running_console(folder, environment, *options):
    environment = kept_within(folder, environment)
    command = [SOCIOLAB, "console", folder, "--no-browser", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        console = RunningConsole(process)
        try:
            yield console
        finally:
            with suppress(OSError):  # it may have gone already
                console.ask("command", code="terminate")
            with suppress(psutil.NoSuchProcess, StopIteration):
                python_of(process).kill()


@contextmanager
def browser_page(address):
    """A page that fails the test on any error in its script."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=BROWSER_FLAGS)
        page, errors = browser.new_page(viewport={"width": 1280, "height": 800}), []
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        yield page
        browser.close()
    assert not errors

"""A `sociolab` command that the console has started, and what it has said so far."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...hardware.inputs import NOTE_KEYS
from ...hardware.rig import Rig
from ...protocols.log.reader import encode
from ...stimuli.screen_copy import CopiedScreen
from ...tasks.operator.remote import COMMANDS, FEED, Tail
from ...tasks.operator.status import WAITING, Status

OUTPUT = "output"
MOST_NEWS = 8


class StartedCommand:
    """It is a process of its own with no pipe to this one, so it outlives the console.

    Parameters
    ----------
    watched
        Whether the command is a run, which takes `--console`. Otherwise it only prints.
    """

    def __init__(self, arguments: Sequence[object], participant: str, title: str, watched: bool) -> None:
        self.participant, self.title, self.watched = participant, title, watched
        self.screen = CopiedScreen()
        self._folder = Path(tempfile.mkdtemp(prefix="sociolab-console-"))
        self._feed = Tail(self._folder / FEED)
        self._status: Status | None = None
        self._stages: list[str] = []
        self._news: list[str] = []
        self._ended = False
        command = [sys.executable, "-P", "-u", "-X", "utf8", "-c", "from sociolab.cli import main; main()"]
        command += [*map(str, arguments), *(["--console", str(self._folder)] if watched else [])]
        apart: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            apart = {"creationflags": subprocess.CREATE_NO_WINDOW}
        with (self._folder / OUTPUT).open("wb") as output:
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **apart
            )

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def send(self, code: str) -> None:
        if self.watched:
            with (self._folder / COMMANDS).open("ab") as commands:
                commands.write(encode({"time": time.perf_counter(), "code": code}))
        elif code == "terminate":
            self._process.terminate()

    def discard(self) -> None:
        """The feed holds answers and pictures of the screen, so it goes once nothing writes to it."""
        if not self.running:
            shutil.rmtree(self._folder, ignore_errors=True)

    def view(self) -> dict[str, Any]:
        running = self.running
        self._follow()
        output = (self._folder / OUTPUT).read_text("utf-8", errors="replace").splitlines()
        view = {
            "participant": self.participant,
            "title": self.title,
            "watched": self.watched,
            "running": running,
            "failed": not running and self._process.returncode != 0,
            "output": [line for line in output if line.strip()][-40:],
            "stages": self._stages,
            "screen": self.screen.version,
            "news": self._news[-MOST_NEWS:],
        }
        return view | (self._live(self._status) if running and self._status and not self._ended else {})

    def _follow(self) -> None:
        for event in self._feed.new_events():
            kind = event["event"]
            if kind in ("item", "screen"):
                self.screen.see(event)
            elif kind == "stage":
                self.title = event["title"]
                self._stages.append(event["key"])
            elif kind == "start":
                self._status, self._ended = Status(event), False
                self._rig = Rig.model_validate(event["rig"])
            elif self._status:
                self._status.see(event)
                self._ended |= kind == "end"
                self._news += [news for news in self._status.news if news not in self._news[-MOST_NEWS:]]
                self._status.news.clear()
                if kind == "zero":  # the page keeps its news in view, and this would now mislead
                    self._news = [news for news in self._news if not news.startswith(WAITING)]

    def _live(self, status: Status) -> dict[str, Any]:
        now, rig, paused = time.perf_counter(), self._rig, status.phase["name"] == "paused"
        summary = status.summary(now)
        if not status.header["trials"]:
            del summary["Trials"], summary["Answers"]
        # Words typed here would be pulses or answers there, and a box's keys would land in the note.
        by_keys = all(device.device == "keyboard" for device in rig.responses.values())
        shares_keys = rig.box_keys or (by_keys and not paused)
        return {
            "summary": summary,
            "done": status.trials_done / status.header["trials"] if status.header["trials"] else None,
            "alarms": [alarm.replace("P goes on.", "").strip() for alarm in status.alarms(now)],
            "prompt": "Start the scanner now." if status.phase["name"] == "scanner_wait" else None,
            "paused": paused,
            "may_pause": not (
                status.train and (status.phase["in_run"] or status.phase["name"] == "scanner_wait")
            ),
            "may_type": not shares_keys,
            "notes": dict(zip(NOTE_KEYS, rig.notes or ["Mark this moment"], strict=False)),
        }

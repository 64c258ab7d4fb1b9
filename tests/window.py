"""Driving the real command in a real window, and following it through its log."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from PIL import ImageGrab
from support import raw_pty

from sociolab.protocols.log import bids, read_log

PULSER = """
import os, sys, time
line, tr, start = int(sys.argv[1]), float(sys.argv[2]), time.perf_counter()
print(start, flush=True)
for volume in range(int(3600 / tr)):
    time.sleep(max(0, start + volume * tr - time.perf_counter()))
    os.write(line, b"5")
"""


class Running:
    def __init__(self, process, root, environment, earlier_logs):
        self.process, self.root, self.environment = process, root, environment
        self._earlier, self._file, self._partial = earlier_logs, None, b""

    def wait_for(self, event, patience=120, **values):
        """The next line of the log with these values."""
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            ended = self.process.poll() is not None
            while line := self._next_line():
                if line["event"] == event and values.items() <= line.items():
                    return line
            assert not ended, f"ended with no {event} {values}:\n{self.process.stdout.read()}"
            time.sleep(0.01)
        raise TimeoutError(f"no {event} {values}")

    def _next_line(self):
        if self._file is None:
            new = set(bids.log_paths(self.root)) - self._earlier
            if not new:
                return None
            self._file = new.pop().open("rb")
        self._partial += self._file.readline()
        if not self._partial.endswith(b"\n"):
            return None
        line, self._partial = self._partial, b""
        return json.loads(line)

    def key(self, *keys):
        self.xdotool(f"key --delay 150 {' '.join(keys)}")

    def xdotool(self, command):
        subprocess.run(["xdotool", *command.split()], env=self.environment, check=True)

    def answer(self, steps):
        """Wait for each (phase, keys) in turn, and press its keys."""
        for name, keys in steps:
            self.wait_for("phase", name=name)
            self.key(*keys.split())

    def screenshot(self):
        return ImageGrab.grab(xdisplay=self.environment["DISPLAY"])

    def finish(self, status=0):
        output = self.process.communicate(timeout=900)[0]
        assert self.process.returncode == status, output
        return output


def script_command(paradigm, folder, settings):
    """The command line of a paradigm's standalone script, with a protocol file of this text."""
    (folder / "short.toml").write_text(settings, "utf-8")
    script = Path(__file__).resolve().parents[1] / "tasks" / f"{paradigm}.py"
    return [sys.executable, script, "--protocol", folder / "short.toml", "--subject", "01"]


@contextmanager
def running(command, root, environment):
    earlier = set(bids.log_paths(root))
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "env": environment}
    with subprocess.Popen([*map(str, command), "--out", root], **options) as process:
        try:
            yield Running(process, root, environment, earlier)
        finally:
            process.kill()


@contextmanager
def serial_scanner(tr):
    """A pty's name, and a function that has another process pulse on it and gives the first pulse's time."""
    far, near = raw_pty()
    pulsers = []

    def start():
        command = [sys.executable, "-S", "-c", PULSER, str(far), str(tr)]
        pulsers.append(subprocess.Popen(command, pass_fds=[far], stdout=subprocess.PIPE))
        return float(pulsers[-1].stdout.readline())

    try:
        yield os.ttyname(near), start
    finally:
        for pulser in pulsers:
            pulser.kill()
            pulser.communicate()
        os.close(far)
        os.close(near)


def brisk(phases, seconds, behavioural="", **fmri):
    """Both timings of a protocol file, with these phases this short and one scanner run."""
    shared = "".join(f"{phase} = {seconds}\n" for phase in phases.split())
    scan = "".join(
        f"{key} = {value}\n" for key, value in {"runs": 1, "lead_in": 0.3, "lead_out": 0.2, **fmri}.items()
    )
    return f"\n[timing.behavioural]\n{shared}{behavioural}\n[timing.fmri]\n{shared}{scan}"


def scan_on_autopilot(command, folder, environment, *phases):
    """Play beside an emulated scanner, through these phases. Gives the log and the events."""
    root, rig = folder / "data", folder / "rig.toml"
    rig.write_text('[scanner]\ndevice = "emulated"\ntr = 0.5')
    with running([*command, "--rig", rig, "--autopilot"], root, environment) as task:
        for name in phases:
            task.wait_for("phase", name=name)
        task.finish()
    return recorded(root)


def recorded(root):
    log = read_log(bids.log_paths(root)[0])
    return log, pd.read_csv(bids.events_path(root, log.header), sep="\t")

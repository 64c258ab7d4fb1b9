"""Helpers that tests and benchmarks share."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).resolve().parents[1]
SOCIOLAB = Path(sys.executable).with_name("sociolab")
WITHOUT_A_SCREEN = pytest.mark.skipif(sys.platform != "linux", reason="this system always has a screen")


@contextmanager
def virtual_screen(width=800, height=600, *more):
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-nolisten",
        "tcp",
        "-noreset",
        "-screen",
        "0",
        f"{width}x{height}x24",
        *more,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield {**os.environ, "DISPLAY": f":{server.stdout.readline().strip()}"}
        finally:
            server.terminate()


def chromium_path():
    return shutil.which("chromium") or pytest.skip("this needs Chromium")


def raw_pty():
    """The far and the near end of a serial line."""
    tty = pytest.importorskip("tty", reason="this system has no ptys", exc_type=ImportError)
    far, near = os.openpty()
    tty.setraw(near)
    return far, near


def sociolab(*arguments, check=True, **options):
    """Run the installed command as a user would."""
    done = subprocess.run([SOCIOLAB, *map(str, arguments)], capture_output=True, text=True, **options)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def python_of(command):
    """The process that does a started command's work. On Windows it is at the end of a chain of launchers."""
    process = psutil.Process(command.pid)
    while sys.platform == "win32" and Path(process.cmdline()[0]).parent == SOCIOLAB.parent:
        process = next(child for child in process.children() if "conhost" not in child.cmdline()[0])
    return process


def refusal(*arguments):
    """The one line with which the command refuses, on Linux given 2 GB and 20 s of processor time."""
    cap = ["prlimit", f"--as={2**31}", "--cpu=20"] if shutil.which("prlimit") else []
    capped = [*cap, SOCIOLAB, *map(str, arguments)]
    done = subprocess.run(capped, capture_output=True, text=True, env={**os.environ, "OMP_NUM_THREADS": "1"})
    assert done.returncode == 1 and done.stderr.count("\n") == 1, done.stderr
    return done.stderr

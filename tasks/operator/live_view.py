"""The operator's live view. It is a process of its own, so a slow or frozen terminal costs no frame."""

import json
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import TextIOWrapper
from queue import Empty, SimpleQueue
from typing import IO, TYPE_CHECKING, cast

if TYPE_CHECKING:
    from rich.panel import Panel

    from .status import Status

REFRESH_SECONDS = 0.25


@contextmanager
def operator_view() -> Iterator[Callable[[bytes], None]]:
    """Start the view, and give the function that passes it the log's lines. That never blocks."""
    view = subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=subprocess.PIPE, bufsize=0)
    lines: SimpleQueue[bytes] = SimpleQueue()
    closing = threading.Event()
    threading.Thread(
        target=_forward, args=(lines, view.stdin, closing), name="operator-view", daemon=True
    ).start()
    try:
        yield lines.put
    finally:
        closing.set()
        try:
            view.wait(timeout=5)
        except subprocess.TimeoutExpired:
            view.kill()


def _forward(lines: SimpleQueue[bytes], pipe: IO[bytes], closing: threading.Event) -> None:
    # In batches, so that this thread seldom wakes and never at a flip's bidding.
    with pipe:
        last = False
        while not last:
            last = closing.wait(REFRESH_SECONDS / 2)
            with suppress(OSError):
                pipe.write(b"".join(_drain(lines)))


def _collect(source: IO[bytes], lines: SimpleQueue[bytes]) -> None:
    for line in source:
        lines.put(line)


def _drain(lines: SimpleQueue[bytes]) -> Iterator[bytes]:
    with suppress(Empty):
        while True:
            yield lines.get_nowait()


def _watch(source: IO[bytes]) -> None:
    from rich.console import Console
    from rich.live import Live

    from .status import Status

    if not (first := source.readline()):
        return
    status, console = (
        Status(json.loads(first)),
        Console(markup=False, highlight=False, emoji=False, soft_wrap=True),
    )
    lines: SimpleQueue[bytes] = SimpleQueue()
    reader = threading.Thread(target=_collect, args=(source, lines), daemon=True)
    reader.start()
    raised: list[str] = []
    with Live(console=console, auto_refresh=False, transient=True) as live:
        running = True
        while running:
            reader.join(REFRESH_SECONDS)
            running = reader.is_alive()
            for line in _drain(lines):
                with suppress(ValueError):  # the last line may be torn
                    status.see(json.loads(line))
            now = time.perf_counter()
            alarms = status.alarms(now) if running else []
            while status.news:
                console.print(status.news.pop(0), style="yellow")
            for alarm in alarms:
                if alarm not in raised:
                    console.print(f"WARNING: {alarm}", style="bold red")
                    console.bell()
            raised = alarms
            if console.is_terminal:
                live.update(_panel(status, now, alarms), refresh=True)


def _panel(status: "Status", now: float, alarms: list[str]) -> "Panel":
    from rich.panel import Panel
    from rich.table import Table
    from rich.text import Text

    header, table = status.header, Table.grid(padding=(0, 2))
    for name, value in status.summary(now).items():
        table.add_row(Text(name, "bold"), Text(value))
    for alarm in alarms:
        table.add_row("", Text(alarm, "bold white on red"))
    title = Text(f"sub-{header['subject']}  {header['task']}  run {header['run']} of {header['runs']}")
    keys = "Esc Esc: stop   F1-F8: note" + ("" if status.train else "   P: pause")
    return Panel(table, title=title, subtitle=keys, border_style="red" if alarms else "green", width=78)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    _watch(sys.stdin.buffer)

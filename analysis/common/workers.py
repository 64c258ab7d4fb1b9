"""Running jobs on all of this computer's cores."""

import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from typing import Any, TypeVar
from unittest.mock import patch

import joblib
import psutil  # type: ignore[import-untyped]

Job = TypeVar("Job")
Done = TypeVar("Done")


def on_cores(
    work: Callable[[Any, Job], Done], shared: Any, jobs: Sequence[Job], workers: int | None
) -> Generator[Done, None, None]:
    """`work(shared, job)` for each job, as they finish. By default there is a process for each core."""
    count = min(workers or joblib.cpu_count(), len(jobs))
    parallel = joblib.Parallel(
        count, return_as="generator_unordered", batch_size=1, initializer=_follow, initargs=(os.getpid(),)
    )
    # Workers start with `python -m`, which would import a joblib.py that lies in the current folder.
    with patch.dict(os.environ, PYTHONSAFEPATH="1"):
        yield from parallel(joblib.delayed(work)(shared, job) for job in jobs)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does: a killed one cannot stop its workers."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()

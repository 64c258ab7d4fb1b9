"""Running jobs on this computer's cores or on a Dask cluster. Results come as they finish."""

import os
import signal
import threading
import time
from collections.abc import Generator, Sequence
from contextlib import suppress

import joblib
import psutil  # type: ignore[import-untyped]

from ...protocols.errors import InputError
from ..common.extras import require
from .jobs import Part, run_job
from .plan import Job, RecoveryPlan

Finished = Generator[tuple[Job, Part], None, None]
CONNECT_SECONDS = 10


def on_cores(plan: RecoveryPlan, jobs: Sequence[Job], workers: int | None) -> Finished:
    # Workers start with `python -m`, which would import a joblib.py that lies in the current folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    count = min(workers or joblib.cpu_count(), len(jobs))
    parallel = joblib.Parallel(
        count, return_as="generator_unordered", batch_size=1, initializer=_follow, initargs=(os.getpid(),)
    )
    yield from parallel(joblib.delayed(_run)(plan, job) for job in jobs)


def on_cluster(plan: RecoveryPlan, jobs: Sequence[Job], scheduler: str) -> Finished:
    distributed = require("distributed", "cluster")
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler: no Dask scheduler answers at {scheduler!r} ({error})") from None
    with client:
        pending = distributed.as_completed(loop=client.loop, with_results=True)
        pending.update([client.submit(_run, plan, job, pure=False) for job in jobs])
        yield from (result for _, result in pending)


def _run(plan: RecoveryPlan, job: Job) -> tuple[Job, Part]:
    return job, run_job(plan, job)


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

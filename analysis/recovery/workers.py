"""Running jobs on this computer's cores or on a Dask cluster. Results come as they finish."""

from collections.abc import Generator, Sequence

from ...protocols.errors import InputError
from ..common.extras import require
from ..common.workers import on_cores
from .jobs import Part, run_job
from .plan import Job, RecoveryPlan

Finished = Generator[tuple[Job, Part], None, None]
CONNECT_SECONDS = 10


def on_this_computer(plan: RecoveryPlan, jobs: Sequence[Job], workers: int | None) -> Finished:
    return on_cores(_run, plan, jobs, workers)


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

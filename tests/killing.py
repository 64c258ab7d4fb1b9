"""Killing the real command's work at random moments, and resuming it until the session is whole."""

import contextlib
import io
import mmap
import os
import random
import signal
import sys
import traceback
import warnings

from sociolab.cli.wiring import record_run
from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.errors import InputError
from sociolab.protocols.log import bids
from sociolab.protocols.log.writer import LogWriter
from sociolab.protocols.participant import Participant
from sociolab.protocols.tables import read_trials
from sociolab.tasks.runtime.rigs import load_rig
from sociolab.tasks.runtime.runner import Limits, Runner
from sociolab.tasks.session.planning import Request


def kill_and_resume(root, protocol_name, rig_name, kills, seed):
    """Play one session with this many SIGKILLs, checking after each. Gives the number that struck."""
    protocol, rig, chance = load_protocol(protocol_name), load_rig(rig_name), random.Random(seed)
    scheduled = [(trial.block, trial.trial) for trial in protocol.schedule(Participant.named("01"))]
    # Counted in memory shared with the child, so that the check does not rest on the log itself.
    finished = memoryview(mmap.mmap(-1, 8)).cast("q")
    struck = 0
    while True:
        lines = chance.randrange(1, 4 * len(scheduled) // kills) if struck < kills else None
        status = _launch(root, protocol, rig, finished, lines, chance.uniform(1e-6, 3e-4))
        kept = [key for log in bids.read_logs(bids.log_paths(root)) for key in log.trials]
        assert finished[0] <= len(kept) <= finished[0] + 1
        assert kept == scheduled[: len(kept)]
        finished[0] = len(kept)
        assert status in (0, -signal.SIGKILL)
        struck += status != 0
        if status == 0 and len(kept) == len(scheduled):
            break
    trials = read_trials(root).trials
    assert list(zip(trials.block, trials.trial, strict=True)) == sorted(scheduled)
    return struck


def _launch(root, protocol, rig, finished, lines, delay):
    with warnings.catch_warnings(action="ignore"):
        child = os.fork()
    if child:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        _plant_kill(finished, lines, delay)
        with contextlib.redirect_stdout(io.StringIO()):
            try:
                record_run(protocol, rig, Request("01", resume=True), root, True, Limits(), window=False)
            except InputError as error:
                assert "nothing to resume" in str(error)
                record_run(protocol, rig, Request("01"), root, True, Limits(), window=False)
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
        os._exit(1)


def _plant_kill(finished, lines, delay):
    """The kill comes `delay` seconds after the log's line number `lines`, wherever the program then is."""
    write, record, written = LogWriter.write, Runner._record, iter(range(1, 10**9))

    def counting_write(*arguments, **values):
        if next(written) == lines:
            signal.setitimer(signal.ITIMER_REAL, delay)
        write(*arguments, **values)

    def counting_record(runner, trial, row, *others):
        recorded = record(runner, trial, row, *others)
        finished[0] += row is None and trial.block > 0
        return recorded

    signal.signal(signal.SIGALRM, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    LogWriter.write, Runner._record = counting_write, counting_record

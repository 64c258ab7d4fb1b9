"""Putting one run together: devices, window, log and loop. Every part is closed whatever happens."""

import platform
import traceback
import uuid
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, nullcontext, suppress
from datetime import datetime
from functools import cache, cached_property
from importlib.metadata import distributions
from itertools import islice
from pathlib import Path
from typing import Any

from ...hardware.clock import Clock, VirtualClock
from ...hardware.inputs import OPTION_ROLES, PAIR_ROLES, Input
from ...hardware.rig import Rig
from ...protocols.errors import InputError
from ...protocols.log import bids
from ...protocols.log.reader import FORMAT, Event
from ...protocols.log.writer import LogWriter
from ...protocols.paradigm import load_paradigm
from ...protocols.protocol import Protocol
from ...protocols.scripts import is_script
from ...protocols.study.form import FormProtocol
from ...protocols.timing import Durations, draw_durations, run_seconds, volumes_for
from ...stimuli.layouts import banner
from ..components.form_task import FormTask
from ..runtime.autopilot import Autopilot, Choices
from ..runtime.controls import Aborted, Controls
from ..runtime.interfaces import Display, Inputs, VirtualDevices, VirtualDisplay
from ..runtime.loop import Loop
from ..runtime.plan import PREPARATION, RunPlan
from ..runtime.presses import PressJudge
from ..runtime.question_input import QuestionInput
from ..runtime.runner import Limits, Runner
from ..runtime.scanner_start import ScannerStart
from ..runtime.script_checks import check_yields
from ..runtime.signals import Signals
from ..runtime.task import Task
from .open_rig import OpenRig
from .planning import fingerprint


def folder_of(protocol: Protocol) -> Path:
    """Where a script's sounds, movies and images are looked for."""
    return Path(protocol.paradigm).parent


def new_task(protocol: Protocol, rig: Rig, plan: RunPlan) -> Task[Protocol]:
    if is_script(protocol.paradigm):
        check_yields(Path(protocol.paradigm))
    task_class: Any = (
        FormTask
        if isinstance(protocol, FormProtocol)
        else load_paradigm(protocol.paradigm).only_class("task", Task)
    )
    buttons = {
        role: rig.button_name(role) if role in rig.roles else role for role in PAIR_ROLES + OPTION_ROLES
    }
    task: Task[Protocol] = task_class(protocol, plan, buttons)
    if lacking := [role for role in task.roles if role not in rig.roles]:
        raise InputError(
            f"the rig {rig.name} has no button for {', '.join(lacking)}, which {protocol.name} needs"
        )
    return task


class Launch:
    """One run, checked and ready to record.

    Parameters
    ----------
    durations
        Gives the seconds of each phase, for each trial of the run's run, finished or not. It is called
        as late as can be, since it may search. By default they are dealt in random order.
    choices
        What the autopilot answers. None leaves the answering to a person.
    """

    packages: tuple[str, ...] = ("sociolab", "psychopy-lib", "numpy")

    def __init__(
        self,
        protocol: Protocol,
        rig: Rig,
        plan: RunPlan,
        root: Path,
        choices: Choices | None = None,
        limits: Limits | None = None,
        durations: Callable[[], Durations] | None = None,
    ) -> None:
        self._task = new_task(protocol, rig, plan)
        self._protocol, self._rig, self._plan, self._root = protocol, rig, plan, root
        self._choices, self._limits = choices, limits or Limits()
        self._timed = durations or self._dealt
        self._meanwhile: list[Callable[[], object]] = []
        self._interrupts: deque[Input] = deque()
        self._log: LogWriter | None = None

    @property
    def log_path(self) -> Path | None:
        """Where the log is, once there is one. It is there after an exception too."""
        return self._log.path if self._log else None

    def announcement(self) -> str:
        """What is about to be played and, for a scan, what to set on the scanner."""
        plan, scanner = self._plan, self._rig.scanner
        who = f"{plan.participant.id}, {self._protocol.name}{' (simulated)' if plan.simulated else ''}"
        if plan.opening and not plan.rows and not plan.memory:
            who = f"A new session begins in {self._root.resolve()}\n{who}"
        if plan.run == PREPARATION:
            return f"{who}: instructions and practice"
        # A whole run has the same length in any order, so announcing it needs no search.
        whole = len(plan.remaining[: self._limits.trials]) == len(plan.run_trials)
        durations = self._dealt() if whole else self._durations[: self._limits.trials]
        repeat = f", take {plan.take}" if plan.take > 1 else ""
        text = f"{who}: run {plan.run} of {len(plan.runs)}{repeat}, {len(durations)} trials to play"
        if scanner and durations:
            seconds = run_seconds(durations, self._protocol.timing.fmri)
            text += (
                f", {seconds:.1f} s: {volumes_for(seconds, scanner.tr)} volumes at a TR of {scanner.tr:g} s"
            )
        return text

    def in_window(self, open_rig: OpenRig | None = None) -> None:
        """Play in a window of its own, or in one that outlasts this run."""
        from ...stimuli.typesetting import check_glyphs

        buttons = "".join(self._task.say(f"{{{role}}}") for role in self._task.roles)
        check_glyphs(f"{self._protocol.text.model_dump()}{buttons}", self._protocol.font)
        # A lab's own pictures or script may be at fault, and that must show before a window opens.
        if not (self._protocol.images or is_script(self._protocol.paradigm)):
            self._meanwhile.append(self._prepare)
        else:
            self._prepare()
        recordings = self._root / "sourcedata" / "emulated" / self._plan.participant.id
        with (
            nullcontext(open_rig) if open_rig else OpenRig() as opened,
            opened.for_run(self._rig, self._protocol.font, recordings) as (window, devices, watch),
        ):
            self._interrupts, window.folder = opened.interrupts, folder_of(self._protocol)
            self.record(opened.clock, window, devices, durable=True, listener=watch)

    def virtually(self) -> None:
        """Play with no window or devices, as fast as can be."""
        if self._choices is None:
            raise InputError("with --no-window nobody can answer: add --autopilot")
        clock = VirtualClock()
        self.record(clock, VirtualDisplay(clock), VirtualDevices(self._rig, clock), durable=False)

    def record(self, clock: Clock, display: Display, devices: Inputs, **log_options: Any) -> None:
        """Play on a display that blocks at each flip, so that the loop never has to yield."""
        with suppress(StopIteration):
            self.recording(clock, display, devices, **log_options).send(None)

    async def recording(self, clock: Clock, display: Display, devices: Inputs, **log_options: Any) -> None:
        header = self._header(display, devices)
        bids.start_dataset(self._root)
        with ExitStack() as stack:
            log = self._log = stack.enter_context(
                LogWriter(bids.new_log_path(self._root, header), **log_options)
            )
            log.write("start", clock.now(), **header)
            loop = self._loop(header, clock, display, devices, log)
            end: Event = {"status": "error"}
            try:
                end["status"] = await Runner(self._task, loop, lambda: self._durations, self._limits).play()
            except Aborted:
                end["status"] = "aborted"
            except BaseException as error:
                end["error"] = "".join(traceback.format_exception_only(error)).strip()
                raise
            finally:
                stack.callback(lambda: log.write("end", clock.now(), **end))
                loop.finish()
                end["earnings"] = self._task.earnings()

    def _dealt(self) -> Durations:
        plan = self._plan
        random = plan.participant.random("jitter", plan.run)
        return draw_durations(plan.run_trials, self._protocol.timing[plan.mode], random)

    @cached_property
    def _durations(self) -> Durations:
        """Of the trials that are still to play."""
        remaining = {(trial.block, trial.trial) for trial in self._plan.remaining}
        planned = zip(self._plan.run_trials, self._timed(), strict=True)
        return [seconds for trial, seconds in planned if (trial.block, trial.trial) in remaining]

    def _prepare(self) -> object:
        """The slow part of setting up: painting and the design's search."""
        return [pictures.images for pictures in self._task.picture_sets], self._durations

    def _loop(self, header: Event, clock: Clock, display: Display, devices: Inputs, log: LogWriter) -> Loop:
        rig, plan = self._rig, self._plan
        habits = plan.participant.random("autopilot", plan.run)
        return Loop(
            clock,
            display,
            devices,
            log,
            PressJudge(log, rig.access.refractory, rig.access.hold, devices.reports_release),
            Controls(log, rig.notes),
            Signals(rig, devices, log, self._protocol, header["id"]),
            ScannerStart(rig.scanner, log) if rig.scanner else None,
            None if self._choices is None else Autopilot(self._choices, self._protocol, habits),
            banner(self._task.say(self._protocol.text.confirm_exit)),
            self._interrupts,
            self._meanwhile,
            QuestionInput(rig.box_keys),
        )

    def _header(self, display: Display, devices: Inputs) -> Event:
        plan, protocol = self._plan, self._protocol
        return {
            "format": FORMAT,
            "id": uuid.uuid4().hex,
            "date": datetime.now().astimezone().isoformat(timespec="seconds"),
            "subject": plan.participant.subject,
            "session": plan.participant.session,
            "task": protocol.task_label,
            "seed": plan.participant.seed,
            "counterbalance": plan.participant.number,
            **{
                name: getattr(plan, name)
                for name in ("mode", "simulated", "balanced", "launch", "origin", "run", "take", "index")
            },
            "runs": len(plan.runs),
            "schedule": fingerprint(plan.runs),
            "trials": len(plan.run_trials),
            "trials_before": len(plan.run_trials) - len(plan.remaining),
            "memory": plan.memory,
            "decision": {"phase": protocol.decision_phase, "column": protocol.answer_column},
            "columns": bids.describe_columns(protocol.columns),
            "markers": protocol.marker_codes,
            "protocol": protocol.model_dump(mode="json"),
            "rig": self._rig.model_dump(mode="json"),
            "display": display.describe(),
            "devices": list(devices.names),
            "versions": _versions(self.packages),
        }


@cache
def _versions(names: tuple[str, ...]) -> dict[str, str]:
    # Newer Pythons simulate without PsychoPy.
    packages = {name: found.version for name in names for found in islice(distributions(name=name), 1)}
    return {
        **packages,
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.release()}",
    }

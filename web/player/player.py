"""One participant's visit, a frame at a time. The page and the player talk in JSON."""

import json
import random
import shutil
from collections.abc import Coroutine, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ...hardware.inputs import OPTION_ROLES, TYPING
from ...hardware.rig import Rig
from ...protocols.log import bids
from ...protocols.log.reader import Event, from_numpy
from ...protocols.participant import Participant
from ...protocols.study.assignment import allocate, counterbalancing_number
from ...protocols.study.file import TaskStep
from ...protocols.study.journal import Journal
from ...tasks.runtime.autopilot import Choices
from ...tasks.runtime.loop import Loop
from ...tasks.runtime.runner import Limits
from ...tasks.runtime.steps import Phase
from ...tasks.session.launch import Launch, folder_of
from ...tasks.session.planning import as_begun, plan_run, session_logs
from ...tasks.study.advice import request_for
from ...tasks.study.progress import Progress, Stage
from ...tasks.study.records import Records, read_records
from .page import PageClock, PageDevices, PageDisplay
from .shipped import ShippedStudy
from .touch import card_touched, keyless_hints, meant, reworded

BUTTON_ORDER = ("left", *OPTION_ROLES[:2], "confirm", *OPTION_ROLES[2:], "right")


def _buttons(phase: Phase) -> list[str]:
    """The roles of those below the screen, from left to right."""
    return [] if phase.targets else [role for role in BUTTON_ORDER if role in phase.accepts]


class PageLaunch(Launch):
    packages = ("sociolab", "numpy")
    edition: str
    loop: Loop

    def button_name(self, role: str) -> str:
        return self._task.say(f"{{{role}}}")

    def check_pictures(self, display: PageDisplay) -> None:
        for pictures in self._task.picture_sets:
            display.files_of(pictures)

    def hide_key_hints(self, display: PageDisplay) -> None:
        """Elsewhere they stay, since the buttons below the screen bear the keys' names."""
        hints = keyless_hints(self._task.protocol.text, self._task.say)
        display.adapt = lambda screen: reworded(screen, hints) if self.loop.phase.targets else screen

    def _header(self, *parts: Any) -> Event:
        return {**super()._header(*parts), "edition": self.edition, "picture_seed": self._plan.picture_seed}

    def _loop(self, *parts: Any) -> Loop:
        self.loop = super()._loop(*parts)
        return self.loop


class PageProgress(Progress):
    @cached_property
    def records(self) -> Records:
        """Without judging anyone's performance, which needs SciPy."""
        return read_records(self.study.root, self.journal.subject, {})


class VisitPlayer:
    """Its files are in memory. The page keeps every line, and gives them back after a reload.

    Attributes
    ----------
    choices
        For the autopilot, with which a site is tried as it is built.
    """

    choices: Choices | None = None

    def __init__(self, shipped: Mapping[str, Any], folder: Path) -> None:
        self.shipped, self.study = shipped, ShippedStudy(shipped, folder)
        self._orders: dict[str, Any] = {}

    def assign(self, given: str, earlier: str) -> str:
        """A newcomer's levels, where there is no server to assign them."""
        others = [(one["factors"], one["number"]) for one in json.loads(earlier)]
        factors = allocate(self.study.file, json.loads(given), [own for own, _ in others], random.Random())
        return json.dumps({"factors": factors, "number": counterbalancing_number(factors, others)})

    def begin(self, seat: str, logs: str) -> str:
        """Take up a visit, with the lines of its logs so far. Gives the pictures and fonts that it needs."""
        enrolment = json.loads(seat)
        self._visit: str = enrolment["visit"]
        self._journal = Journal(enrolment["subject"], [{"event": "enrolled", **enrolment}], 0)
        self.person = Participant.named(self._journal.subject, self._visit)
        self._picture_seed = self.person.seed % self.shipped["picture_sets"]
        shutil.rmtree(self.study.root, ignore_errors=True)
        folder = bids.log_folder(self.study.root, self._journal.subject, self._visit)
        folder.mkdir(parents=True)
        for name, lines in json.loads(logs).items():
            (folder / name).write_bytes("".join(f"{line}\n" for line in lines).encode())
        steps = [self._shipped(stage) for stage in self._stages() if stage.state != "done"]
        return json.dumps(list(dict.fromkeys(file for step in steps for file in self._files(step))))

    def next_stage(self) -> str:
        """What the page must have ready for it; or else how the visit has ended."""
        stages = self._stages()
        if any(stage.state == "declined" for stage in stages):
            return json.dumps({"ended": "declined"})
        if (stage := next((stage for stage in stages if stage.state != "done"), None)) is None:
            return json.dumps({"ended": "completed"})
        self.stage, step = stage, self._shipped(stage)
        return json.dumps(
            {
                "fonts": step["fonts"],
                "files": self._files(step),
                "text_scale": step["rig"]["display"]["text_scale"],
                "is_task": isinstance(stage.step.settings, TaskStep),
            }
        )

    def launch(self, now: float, about: str) -> None:
        """`about` describes the display, for the log."""
        stage, step, root = self.stage, self._shipped(self.stage), self.study.root
        logs = session_logs(root, stage.step.protocol, self.person)
        protocol, rig = as_begun(stage.step.protocol, logs), Rig.model_validate(step["rig"])
        plan = plan_run(protocol, request_for(self._progress(), stage), "behavioural", False, logs)
        limits = Limits(minutes=getattr(stage.step.settings, "minutes", None))
        self._launch = PageLaunch(
            protocol, rig, replace(plan, picture_seed=self._picture_seed), root, self.choices, limits
        )
        self._launch.edition = step["edition"]
        self._clock, self._devices = PageClock(now), PageDevices(rig)
        display = self._display = PageDisplay(
            self._clock, json.loads(about), self._painted(step), folder_of(protocol), self._orders
        )
        self._launch.check_pictures(display)
        if display.describe().get("handheld"):
            self._launch.hide_key_hints(display)
        self._playing: Coroutine[Any, None, None] = self._launch.recording(
            self._clock, display, self._devices, durable=False, listener=self._keep
        )
        self._phase: Phase | None = None

    def frame(self, frame: float, now: float, heard: str) -> str:
        """Take what has happened since the last frame, and play on until the next. Gives the orders."""
        self._clock.frame, self._clock.time = frame, now
        for kind, time, *values in json.loads(heard) if heard else ():
            self._hear(kind, time, *values)
        if self._phase and self._launch.loop.controls.paused:
            self._launch.loop.prepare(())  # a hidden tab gets no frames, and drops none
        try:
            self._playing.send(None)
        except StopIteration:
            self._orders["over"] = True
        else:
            if (phase := self._launch.loop.phase) is not self._phase:
                self._announce(phase)
        return self.take_orders()

    def take_orders(self) -> str:
        """After an error too, there are lines to keep."""
        text = json.dumps(self._orders, default=from_numpy) if self._orders else ""
        self._orders.clear()
        return text

    def _hear(self, kind: str, time: float, code: str, *values: Any) -> None:
        if kind == "resized" and self._phase:
            self._launch.loop.log.write(kind, time, size=list(values))
        elif kind == "sound":
            self._launch.loop.log.write(kind, time, name=code, planned=values[0], seconds=values[1])
        elif kind in ("away", "back"):
            if kind == "away" and self._phase:
                self._launch.loop.log.write(code, time)
                self._launch.loop.prepare(())
            self._devices.hear("operator", time, "pause" if kind == "away" else "resume", "page")
        elif kind == "click" and self._phase:
            self._click(self._phase, time, *values)
        elif kind != "resized":
            self._devices.hear(kind, time, code, *values)

    def _click(self, phase: Phase, time: float, device: str, x: float, y: float) -> None:
        if phase.targets:
            if device == "touch" and not self._launch.loop.in_run:  # in a trial, the place may be the answer
                x, y = meant((x, y), phase.targets.values())
            self._devices.hear("click", time, "click", device, x, y)
        elif role := card_touched((x, y), self._display.shown, _buttons(phase)):
            self._devices.hear("press", time, role, device)

    def _announce(self, phase: Phase) -> None:
        self._phase = phase
        self._orders["phase"] = {
            "name": phase.name,
            "accepts": list(phase.accepts),
            "buttons": [(role, self._launch.button_name(role)) for role in _buttons(phase)],
            "pointer": bool(phase.targets),
            "typing": TYPING in phase.accepts,
        }

    def _keep(self, line: bytes) -> None:
        assert self._launch.log_path
        self._orders["log"] = self._launch.log_path.name
        self._orders.setdefault("lines", []).append(line.decode().removesuffix("\n"))

    def _progress(self) -> Progress:
        return PageProgress(self.study, self._journal)

    def _stages(self) -> list[Stage]:
        return [stage for stage in self._progress().stages if stage.visit == self._visit]

    def _shipped(self, stage: Stage) -> Any:
        variant = self.study.shipped_variant(self._progress().levels(self._visit))
        return self.shipped["steps"][variant["steps"][stage.step.name]]

    def _painted(self, step: Any) -> dict[str, Any]:
        return {**step["pictures"].get("", {}), **step["pictures"].get(str(self._picture_seed), {})}

    def _files(self, step: Any) -> list[str]:
        sets = (own.values() if isinstance(own, dict) else own for own in self._painted(step).values())
        return list(dict.fromkeys([*step["fonts"], *(file for files in sets for file in files)]))

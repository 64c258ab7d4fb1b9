"""The one loop that owns time: it flips, reads input, signals and logs.

It is a coroutine only so that a browser, which cannot block, can have its turn at each flip.
"""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ...hardware.clock import Clock
from ...hardware.inputs import CONSOLE, TYPING, Input
from ...protocols.log.writer import LogWriter
from ...protocols.timing import Slot
from ...protocols.trials import Trial
from ...stimuli.screen import Animation, Item, Movie, Screen, Sound, Stimulus
from .autopilot import Autopilot
from .controls import Aborted, Controls
from .interfaces import Display, Inputs
from .presses import PressJudge
from .question_input import QuestionInput
from .scanner_start import ScannerStart
from .signals import Signals
from .steps import Phase, Response, seconds_in
from .strays import Typing

NEVER = float("inf")
LOADING = "loading"


class Paused(Exception):
    """The operator cut off the phase on screen."""


@dataclass
class Loop:
    """
    Attributes
    ----------
    exit_hint
        Laid over the screen after one Escape, except in a scanner run.
    zero
        The run's zero. Slots with an `end` count from it.
    in_run
        Whether phases belong to the run itself, rather than to what comes before or after.
    interrupts
        Operator input from signal handlers.
    meanwhile
        Slow work, which is done while the first page of the instructions is read, or else under a notice.
    """

    clock: Clock
    display: Display
    devices: Inputs
    log: LogWriter
    judge: PressJudge
    controls: Controls
    signals: Signals
    scanner: ScannerStart | None
    autopilot: Autopilot | None
    exit_hint: Screen
    interrupts: deque[Input]
    meanwhile: list[Callable[[], object]]
    questions: QuestionInput
    zero: float | None = None
    in_run: bool = False

    def __post_init__(self) -> None:
        self._due: float | None = None
        self._last_flip = NEVER
        self._drawn: Screen | None = None
        self._logged: Screen = ()
        self._named: list[str] = []
        self._typing = Typing()
        self._moved_to: float | None = None

    @property
    def phase(self) -> Phase:
        return self._phase

    async def show(
        self, phase: Phase, trial: Trial | None = None, until: Callable[[], bool] | None = None
    ) -> Response | None:
        """Play one phase. `until` ends it early, and takes the place of pausing."""
        self._phase, self._content = phase, phase.screen
        self._onset = NEVER
        planned = self.display.next_flip() if self._due is None else self._due
        if phase.sound:
            self.display.play(phase.sound)
        self._onset = await self._flip(phase.name)
        self._end = self._end_of(phase.slot, planned)
        self.questions.begin(phase, self._onset)
        self.devices.want_clicks_and_text(bool(phase.targets) or TYPING in phase.accepts)
        place = {"block": trial.block, "trial": trial.trial} if trial else {}
        place |= {"typing": True} if TYPING in phase.accepts else {}
        self.log.write(
            "phase", self._onset, name=phase.name, planned=round(planned, 6), in_run=self.in_run, **place
        )
        if self.autopilot:
            self.autopilot.see(phase, trial, self._onset, self._end)
        while self.meanwhile and phase.name in ("instructions", LOADING) and phase.slot is None:
            self.meanwhile.pop()()
        self.judge.open(phase.roles, self._onset)
        return await self._wait(until)

    async def update(self, screen: Screen) -> Response | None:
        self._content = screen
        self.judge.go_on()
        return await self._wait(None)

    def prepare(self, items: Iterable[Item | Sound]) -> None:
        """Build stimuli between phases. The time that this takes is no dropped frame."""
        self.display.prepare(items)
        self._last_flip, self._due = NEVER, None

    def finish(self) -> None:
        """Log whatever arrived during the last frame."""
        self.judge.close()
        self._read_inputs()
        self.display.silence()
        self._log_stimuli((), self.clock.now())

    def _end_of(self, slot: Slot | float | None, planned: float) -> float:
        if isinstance(slot, Slot) and slot.end is not None and self.zero is not None:
            return self.zero + slot.end
        if (seconds := seconds_in(slot)) is None:
            return NEVER
        # Counting from the plan keeps rounding from adding up; after a stall the phase gets its full time.
        on_time = self._onset - planned < self.display.period
        return (planned if on_time else self._onset) + seconds

    async def _wait(self, until: Callable[[], bool] | None) -> Response | None:
        self._due = None
        while True:
            self._read_inputs()
            if self.controls.aborted:
                raise Aborted
            if self.controls.paused and until is None:
                raise Paused
            response = self.judge.response(self.clock.now()) or self.questions.next_typed()
            if response or (until and until()):
                return response
            if self.display.next_flip() >= self._end - self.display.period / 2:
                self._due = self._end
                return None
            next_press = self.autopilot.next_press if self.autopilot else NEVER
            if (wake := min(self._end, next_press)) < NEVER:
                self._last_flip += self.display.skip_until(min(wake, self.signals.next_sync))
            await self._flip(None)

    async def _flip(self, starting: str | None) -> float:
        due = self.display.next_flip()
        content = self._content
        screen = content.at(max(0.0, due - self._onset)) if isinstance(content, Animation) else content
        if self.controls.may_pause and self.controls.awaits_confirmation(due):
            screen = (*screen, *self.exit_hint)
        if screen is not self._drawn:
            self.display.show(screen)
            self._drawn = screen
        flipped = self.display.flip(self.signals.before_flip(due, starting is not None))
        time = flipped if isinstance(flipped, float | int) else await flipped
        self.signals.after_flip(time, starting)
        self._log_stimuli(screen, time)
        if self.in_run and time - self._last_flip > 1.5 * self.display.period:
            self.log.write("dropped", time, frames=round((time - self._last_flip) / self.display.period) - 1)
        self._last_flip = time
        return time

    def _log_stimuli(self, screen: Screen, time: float) -> None:
        """Texts and pictures follow from the protocol and the seed. What a lab brings does not."""
        if screen is not self._logged:
            self._logged, before = screen, self._named
            self._named = [str(item) for item in screen if isinstance(item, Movie | Stimulus)]
            for kind, names, others in (
                ("stimulus_off", before, self._named),
                ("stimulus", self._named, before),
            ):
                for name in (name for name in names if name not in others):
                    self.log.write(kind, time, name=name)
        for report in self.display.reports():
            self.log.write(report.kind, report.time, **report.values)

    def _read_inputs(self) -> None:
        arrived = self.devices.poll()
        if self.autopilot:
            arrived = arrived + self.autopilot.poll(self.clock.now())
        while self.interrupts:
            self.controls.see(key := self.interrupts.popleft())
            if key.device == CONSOLE:  # the click there took the keyboard away from the task
                self.devices.take_focus()
        for item in filter(None, map(self.questions.translate, arrived)):
            typed = self._typing.explains(item)
            if item.kind in ("press", "release"):
                self.judge.see(item, typed)
            elif item.kind == "operator":
                self.controls.see(item)
            elif item.kind == "pulse" and self.scanner:
                self.scanner.see(item, typed)
                self._follow_zero(self.scanner.zero)
            elif item.kind == "click":
                self.log.write("click", item.time, at=item.at)
            else:
                where = {"elsewhere": item.elsewhere} if item.elsewhere else {}
                self.log.write(item.kind, item.time, device=item.device, code=item.code, **where)

    def _follow_zero(self, zero: float | None) -> None:
        """The pulses have shown a better zero. The plan moves with it only while no trial has begun."""
        if zero is None or self.zero is None or zero == (self._moved_to or self.zero):
            return
        self._moved_to = zero
        self.log.write("zero", zero)
        if self._phase.name == "lead_in":
            self._end, self.zero = self._end + zero - self.zero, zero

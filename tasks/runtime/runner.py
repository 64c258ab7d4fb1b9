"""The order of a run: opening, the wait for the scanner, the trials and the last screen."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...protocols.scripts import is_script
from ...protocols.timing import Durations, Slot, Timing, draw_durations, lay_out
from ...protocols.trials import Row, Trial
from ...stimuli.layouts import BLANK, FIXATION, message
from ...stimuli.screen import Animation
from .loop import LOADING, Loop, Paused
from .plan import PREPARATION
from .preload import items_in, items_of
from .script_checks import check_markers, check_script
from .steps import Phase, Phases, Remark, Remember, Response, Result, Slots, Update
from .task import Task


@dataclass(frozen=True)
class Limits:
    """Where a run stops early: after so many trials, or before a trial that would pass the minutes."""

    trials: int | None = None
    minutes: float | None = None


class Runner:
    def __init__(
        self, task: Task[Any], loop: Loop, durations: Callable[[], Durations], limits: Limits
    ) -> None:
        self._task, self._loop, self._durations, self._limits = task, loop, durations, limits
        self._plan, self._text = task.plan, task.protocol.text
        self._timing: Timing = task.protocol.timing[task.plan.mode]
        self._began = loop.clock.now()
        self._paused_for = 0.0

    async def play(self) -> str:
        """Play the whole run, and give its status for the log."""
        plan, task = self._plan, self._task
        if plan.mode == "behavioural" and plan.run != PREPARATION:
            self._set_zero(self._began)
        if plan.opening:
            await self._open()
        trials = plan.remaining[: self._limits.trials]
        finished = (await self._run(trials) if trials else 0) == len(plan.remaining)
        session_over = plan.run == len(plan.runs) or not finished
        await self._drive(
            task.ending() if session_over and plan.run != PREPARATION else task.farewell(self._text.run_over)
        )
        return "complete" if finished else "stopped"

    async def _open(self) -> None:
        task = self._task
        await self._drive(task.instructions())
        if practice := task.protocol.practice(task.participant)[: self._limits.trials]:
            timing = task.protocol.timing.behavioural
            slots = lay_out(
                draw_durations(practice, timing, task.participant.random("practice timing")), None
            )
            self._build_screens(practice, slots)
            await self._drive(task.notice("instructions", self._text.practice))
            for trial, trial_slots in zip(practice, slots, strict=True):
                await self._play_trial(trial, trial_slots)
        self._loop.log.write("prepared", self._loop.clock.now())

    async def _run(self, trials: Sequence[Trial]) -> int:
        """Play the timed part, and give the number of trials played."""
        loop, timing, in_scanner = self._loop, self._timing, self._plan.mode == "fmri"
        if loop.meanwhile:
            await loop.show(Phase(LOADING, message(self._task.say(self._text.ready))), until=lambda: True)
        slots = lay_out(self._durations()[: len(trials)], timing.lead_in if in_scanner else None)
        await self._drive(self._task.before_run(trials))
        self._build_screens(trials, slots)
        if in_scanner:
            await self._wait_for_scanner()
        else:
            await self._drive(self._task.notice("ready", self._text.ready))
        loop.in_run = True
        if timing.lead_in:
            await self._show(
                Phase("lead_in", FIXATION, Slot(timing.lead_in, timing.lead_in if in_scanner else None))
            )
        played = 0
        lengths: list[float] = []
        for trial, trial_slots in zip(trials, slots, strict=True):
            if self._out_of_time(lengths):
                break
            if played and trial.block != trials[played - 1].block and not in_scanner:
                loop.in_run = False  # these screens are built as they come, so their timing is not judged
                await self._drive(self._task.between_blocks(trial))
                loop.in_run = True
            started = loop.clock.now() - self._paused_for
            await self._play_trial(trial, trial_slots)
            lengths.append(loop.clock.now() - self._paused_for - started)
            played += 1
        if timing.lead_out:
            await self._show(Phase("lead_out", FIXATION, timing.lead_out))
        loop.in_run, loop.controls.may_pause = False, True
        return played

    def _out_of_time(self, lengths: Sequence[float]) -> bool:
        """`lengths` are the seconds of the trials so far, without their pauses."""
        if self._limits.minutes is None:
            return False
        now = self._loop.clock.now()
        # One offer that lay unanswered for minutes says nothing about the next.
        usual_trial = min(statistics.fmean(lengths), 2 * statistics.median_low(lengths)) if lengths else 0.0
        return now + usual_trial + self._timing.lead_out > self._began + 60 * self._limits.minutes

    async def _wait_for_scanner(self) -> None:
        loop, scanner = self._loop, self._loop.scanner
        assert scanner is not None
        screen = message(self._task.say(self._text.scanner))
        loop.prepare(screen)
        loop.controls.may_pause = False
        loop.devices.take_focus()

        def listened() -> bool:
            return scanner.has_listened(loop.clock.now() - self._began)

        if not listened():
            # Otherwise the next pulse of a scan that was started early would pass for its first.
            await loop.show(Phase("ready", screen), until=listened)
        scanner.begin_waiting(loop.clock.now())
        loop.devices.start_scanner()
        await loop.show(Phase("scanner_wait", screen), until=lambda: scanner.zero is not None)
        assert scanner.zero is not None
        self._set_zero(scanner.zero)

    def _set_zero(self, zero: float) -> None:
        self._loop.zero = zero
        self._loop.log.write("zero", zero)

    def _build_screens(self, trials: Sequence[Trial], slots: Sequence[Slots]) -> None:
        if is_script(self._task.protocol.paradigm):
            check_script(self._task, trials, slots)
        check_markers(self._task, trials, slots)
        self._loop.prepare(items_of(self._task, trials, slots))

    async def _play_trial(self, trial: Trial, slots: Slots) -> None:
        while not await self._drive(self._task.play(trial, slots), trial):
            pass

    async def _drive(self, script: Phases, trial: Trial | None = None) -> bool:
        """Play a script. False if a pause cut off an undecided trial, which must then begin again."""
        row: Row | None = None
        response: Response | None = None
        times: dict[str, float] = {}
        # Practice sends each phase's plain code, so that it never joins a condition's average.
        known = {"block": trial.block, **trial.conditions} if trial and trial.block else {}
        self._loop.signals.known = known
        shown, phase = 0, Phase("", BLANK)
        while True:
            try:
                step = script.send(response)
            except StopIteration:
                break
            response = None
            if isinstance(step, Result):
                row = self._record(trial, row, step, times)
            elif isinstance(step, Remark):
                self._loop.log.write("warning", self._loop.clock.now(), text=step.text)
            elif isinstance(step, Remember):
                self._task.memory.update(step.values)
                self._loop.log.write("remember", self._loop.clock.now(), values=dict(step.values))
                self._loop.log.commit()
            else:
                phase = phase._replace(screen=step.screen) if isinstance(step, Update) else step
                shown += isinstance(step, Phase)
                if trial is None and (isinstance(step.screen, Animation) or (step is phase and phase.sound)):
                    self._loop.prepare(items_in(step))
                try:
                    response = (
                        await self._loop.update(step.screen)
                        if isinstance(step, Update)
                        else await self._loop.show(step, trial)
                    )
                except Paused:
                    if trial and row is None:
                        await self._pause(trial, shown)
                        return False
                    await self._pause(trial, 1)
                    response = await self._show(phase, trial)
                if response:
                    times[phase.name] = round(round(response.time, 6), 4)  # as the events have it
        if trial and row is None:
            raise RuntimeError(f"{type(self._task).__name__}.play must yield a Result in every trial")
        return True

    async def _show(self, phase: Phase, trial: Trial | None = None) -> Response | None:
        """Show a phase, again after each pause."""
        while True:
            try:
                return await self._loop.show(phase, trial)
            except Paused:
                await self._pause(trial, 1)

    async def _pause(self, trial: Trial | None, phases_lost: int) -> None:
        loop = self._loop
        place = {"block": trial.block, "trial": trial.trial} if trial else {}
        loop.log.write("interrupted", loop.clock.now(), phases=phases_lost, **place)
        loop.log.commit()
        loop.display.silence()
        began = loop.clock.now()
        await loop.show(Phase("paused", BLANK), until=lambda: not loop.controls.paused)
        self._paused_for += loop.clock.now() - began

    def _record(
        self, trial: Trial | None, row: Row | None, result: Result, times: Mapping[str, float]
    ) -> Row:
        """`times` are those of the last press in each phase so far."""
        if trial is None:
            raise RuntimeError("a Result belongs in `play`; elsewhere, use Remember")
        kind = "trial" if row is None else "trial_update"
        if row is None:
            row = {"block": trial.block, "trial": trial.trial}
            if trial.block > 0:
                self._task.rows.append(row)
        row.update(result.values)
        for decision in self._task.protocol.later_decisions:
            if decision.time and row.get(decision.column) is not None and decision.phase in times:
                row.setdefault(decision.time, times[decision.phase])
        if trial.block:
            self._loop.signals.known |= row
        self._loop.log.write(kind, self._loop.clock.now(), block=trial.block, trial=trial.trial, values=row)
        self._loop.log.commit()
        return row

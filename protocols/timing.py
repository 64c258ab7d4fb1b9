"""How long phases last: as a protocol states it, and as planned for each trial of a run."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Generic, Literal, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from .settings import Settings
from .trials import Trial

Mode = Literal["behavioural", "fmri"]
Durations = list[dict[str, float | None]]  # for each trial of a run, the seconds of each phase
SELF_PACED = "self-paced"
SHORTEST, LONGEST = 0.02, 120.0  # over one frame, and under any duration typed in milliseconds


class Duration(Settings):
    """Seconds, written as one number or as `{ mean = 3, min = 2, max = 6 }` for a jittered phase."""

    mean: float
    min: float
    max: float

    @model_validator(mode="before")
    @classmethod
    def _from_number(cls, given: Any) -> Any:
        if type(given) in (int, float):
            return {"mean": given, "min": given, "max": given}
        if not isinstance(given, dict | Duration):
            raise ValueError(f"give seconds, or {{ mean = 3, min = 2, max = 6 }}; got {given!r}")
        return given

    @model_validator(mode="after")
    def _check_possible(self) -> Self:
        for seconds in (self.min, self.max):
            if not SHORTEST <= seconds <= LONGEST:
                raise ValueError(f"a phase lasts from {SHORTEST} to {LONGEST:g} seconds, got {seconds:g}")
        if not self.min <= self.mean <= self.max:
            raise ValueError(f"mean {self.mean:g} must lie between min {self.min:g} and max {self.max:g}")
        return self

    @property
    def jittered(self) -> bool:
        return self.min < self.mean < self.max

    def spread(self, count: int) -> list[float]:
        """`count` rising values in whole milliseconds, within the limits and with exactly this mean.

        They are evenly spaced quantiles of a truncated exponential, the usual shape of fMRI jitter.
        """
        if not self.jittered or count == 1:
            return [self.mean] * count
        levels = (np.arange(count) + 0.5) / count
        share = (self.mean - self.min) / (self.max - self.min)
        low, high = -500.0, 501.0  # lopsided, so that the rate is never exactly zero
        for _ in range(60):
            rate = (low + high) / 2
            quantiles = -np.log1p(levels * np.expm1(-rate)) / rate
            low, high = (rate, high) if quantiles.mean() > share else (low, rate)
        quantiles *= min(1.0, share / quantiles.mean())
        return sorted(in_milliseconds(self.min + quantiles * (self.max - self.min), self.min, self.max))


def in_milliseconds(seconds: NDArray[np.floating[Any]], low: float, high: float) -> list[float]:
    """Rounding the running total, rather than each value, keeps the sum exact."""
    rounded: list[float] = np.diff(seconds.cumsum().round(3), prepend=0.0).round(3).clip(low, high).tolist()
    return rounded


Window = Annotated[Duration | None, BeforeValidator(lambda given: None if given == SELF_PACED else given)]


class Timing(Settings):
    """One timing of a protocol. A paradigm adds a `Duration` for each phase, or a `Window` if it may wait."""

    runs: Annotated[int, Field(ge=1, le=50)] = 1
    lead_in: Annotated[float, Field(ge=0, le=LONGEST)] = 0.0
    lead_out: Annotated[float, Field(ge=0, le=LONGEST)] = 0.0

    def of(self, phase: str) -> Duration | None:
        """A phase's duration; None if it is self-paced."""
        duration: Duration | None = getattr(self, phase)
        return duration

    def check_fits(self, notice: str, *phases: str) -> None:
        """A notice that takes the place of these phases in the scanner must not delay what follows."""
        if getattr(self, notice).max > (room := sum(getattr(self, phase).min for phase in phases)):
            raise ValueError(f"timing.fmri.{notice} must fit in {' + '.join(phases)}: {room:g} s")


PhaseTiming = TypeVar("PhaseTiming", bound=Timing, covariant=True)


class Timings(Settings, Generic[PhaseTiming]):
    behavioural: PhaseTiming
    fmri: PhaseTiming

    @model_validator(mode="after")
    def _check_scanner_never_waits(self) -> Self:
        for phase, duration in self.fmri:
            if duration is None:
                raise ValueError(f"fmri.{phase} cannot be self-paced: scanner runs have a fixed length")
        return self

    def __getitem__(self, mode: Mode) -> PhaseTiming:
        return self.fmri if mode == "fmri" else self.behavioural


class Slot(NamedTuple):
    """The time given to one phase. In the scanner, `end` counts from the run's zero and rules."""

    duration: float | None
    end: float | None = None


def draw_durations(trials: Sequence[Trial], timing: Timing, random: np.random.Generator) -> Durations:
    """Deal each phase's spread of durations to the trials of one run, in random order."""
    durations: Durations = [dict.fromkeys(trial.phases) for trial in trials]
    for phase in dict.fromkeys(phase for trial in trials for phase in trial.phases):
        holders = [planned for planned in durations if phase in planned]
        if duration := timing.of(phase):
            for planned, seconds in zip(
                holders, random.permutation(duration.spread(len(holders))), strict=True
            ):
                planned[phase] = float(seconds)
    return durations


def lay_out(durations: Durations, start: float | None) -> list[dict[str, Slot]]:
    """Each trial's slots, end to end from `start` seconds after zero; without a start, unanchored."""
    slots: list[dict[str, Slot]] = []
    for planned in durations:
        slots.append({})
        for phase, seconds in planned.items():
            if start is not None and seconds is not None:
                start = round(start + seconds, 6)
            slots[-1][phase] = Slot(seconds, start)
    return slots


def run_seconds(durations: Durations, timing: Timing) -> float:
    """A scanner run's length, from its zero to the end of its lead-out."""
    phases = sum(seconds or 0 for planned in durations for seconds in planned.values())
    return round(timing.lead_in + phases + timing.lead_out, 6)


def volumes_for(seconds: float, tr: float) -> int:
    return math.ceil(round(seconds / tr, 6))

"""A participant's events as conditions with centred modulators, ready to be convolved or exported."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...protocols.errors import InputError
from ..common.arrays import Array
from ..designs.modulators import levels_in, modulator_values
from .runs import Run
from .specification import Glm, label

CONSTANT = 1e-8  # fits are written to ten digits, so a smaller range is rounding


@dataclass(frozen=True)
class Condition:
    """One run's events of one kind. A modulator is 0 on an event with no value, and absent if constant."""

    name: str
    onsets: Array
    durations: Array
    modulators: dict[str, Array]

    def heights(self) -> dict[str, Array]:
        """For each regressor, the height of each event."""
        return {self.name: np.ones(len(self.onsets)), **self.modulators}


def conditions_of(runs: Sequence[Run], glm: Glm, notes: list[str]) -> list[list[Condition]]:
    """For each of one participant's runs, the conditions that occur in it."""
    found = [[*_modelled(run, glm, notes), *_nuisances(run, glm)] for run in runs]
    heights: dict[str, list[Array]] = {}
    for condition in (condition for own in found for condition in own):
        for name, values in condition.modulators.items():
            heights.setdefault(name, []).append(values)
    for parts in heights.values():
        spread = np.nanstd(np.concatenate(parts)) if glm.standardise else 1.0
        for values in parts:
            values[:] = np.nan_to_num(values / spread)
    return found


def durations_of(events: pd.DataFrame, phase: str, glm: Glm) -> Array:
    return (
        np.full(len(events), glm.durations[phase])
        if phase in glm.durations
        else events["duration"].to_numpy()
    )


def levels_of(events: pd.DataFrame, glm: Glm) -> NDArray[np.str_]:
    return levels_in(events, next(iter(glm.by)).lower()) if glm.by else np.full(len(events), "")


def _modelled(run: Run, glm: Glm, notes: list[str]) -> Iterator[Condition]:
    for phase in glm.phases:
        sound = ~(run.events["missed"] | run.events["unsound"])
        events = run.events[(run.events["trial_type"] == phase.lower()) & sound]
        durations = durations_of(events, phase, glm)
        if (len(events) and not durations.any()) or np.isnan(durations).any():
            raise InputError(f"{run.key}: {phase} has events with no duration; give it one under durations")
        levels = levels_of(events, glm)
        if unknown := set(levels.tolist()) - {level.lower() for level in glm.levels}:
            raise InputError(
                f"{run.key}: {phase} has the level {min(unknown)!r}, which is not listed under by"
            )
        raw = {
            name: modulator_values(events, name.lower()) for name, on in glm.modulators.items() if on == phase
        }
        for level in glm.levels:
            own, modulators = levels == level.lower(), {}
            if not own.any():
                continue
            for name, values in raw.items():
                known = values[own][~np.isnan(values[own])]
                if len(known) and np.ptp(known) > CONSTANT * max(1, np.abs(known).max()):
                    modulators[label(name, level)] = values[own] - known.mean()
                else:
                    notes.append(
                        f"{run.key}: {label(name, level)} does not vary, so this run says nothing of it."
                    )
            yield Condition(label(phase, level), events["onset"].to_numpy()[own], durations[own], modulators)


def _nuisances(run: Run, glm: Glm) -> Iterator[Condition]:
    """The modelled phases of missed, spoiled and interrupted trials, and the screen that tells of a miss."""
    events, kinds = run.events, run.events["trial_type"]
    phases = [phase.lower() for phase in glm.phases]
    marks = {f"missed_{phase}": events["missed"] & (kinds == phase) for phase in phases}
    marks["missed"] = (kinds == "missed") & events["missed"] & ("missed" not in phases)
    marks["spoiled"] = events["unsound"] & kinds.isin(phases)
    marks["interrupted"] = kinds.isin([f"interrupted_{phase}" for phase in phases])
    for name, marked in marks.items():
        if marked.any():
            onsets, durations = events.loc[marked, ["onset", "duration"]].to_numpy().T
            yield Condition(label(name), onsets, durations, {})

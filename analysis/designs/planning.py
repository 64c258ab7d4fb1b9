"""One run's design: its regressors over simulated players, and the durations found for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ...protocols.errors import InputError
from ...protocols.participant import Participant, cohort
from ...protocols.protocol import Protocol
from ...protocols.settings import one_of
from ...protocols.timing import Durations, draw_durations
from ...protocols.trials import Trial
from ..common.arrays import Array
from .efficiency import Scorer
from .modulators import modulator_values
from .search import Group, search, shuffled

PLAYERS = 12
REFERENCE_DESIGNS = 20
MAX_EVENTS = 2_000


@dataclass(frozen=True)
class RunDesign:
    """A run's checked design problem. The search begins when its `durations` are first needed."""

    protocol: Protocol
    trials: Sequence[Trial]
    _scorer: Scorer
    _dealt: Array
    _groups: Sequence[Group]
    _random: np.random.Generator

    @cached_property
    def durations(self) -> Durations:
        """For each trial, the seconds of each phase."""
        seconds = iter(self._flat.tolist())
        return [{phase: next(seconds) for phase in trial.phases} for trial in self.trials]

    def efficiency(self) -> "pd.Series[float]":
        """For each contrast, 1 / its variance, as the median over players and responses."""
        return pd.Series(self._efficiency(self._flat), list(self.protocol.design.weights()))

    def random_efficiency(self, count: int = 1000) -> pd.DataFrame:
        """The same, for random orderings of the protocol's own intervals."""
        random = np.random.default_rng(0)
        scores = [self._efficiency(shuffled(self._dealt, self._groups, random)) for _ in range(count)]
        return pd.DataFrame(scores, columns=list(self.protocol.design.weights()))

    def correlations(self) -> pd.DataFrame:
        names = self.protocol.design.regressors
        return pd.DataFrame(self._scorer.correlations(self._flat), names, names)

    def events(self) -> pd.DataFrame:
        """The planned events, as if every answer came at the end of its window."""
        rows = [
            {
                "duration": seconds,
                "trial_type": phase,
                "block": trial.block,
                "trial": trial.trial,
                **trial.conditions,
            }
            for trial, planned in zip(self.trials, self.durations, strict=True)
            for phase, seconds in planned.items()
        ]
        table = pd.DataFrame(rows)
        onsets = (self.protocol.timing.fmri.lead_in + self._flat.cumsum() - self._flat).round(6)
        table.insert(0, "onset", onsets)
        table.insert(3, "planned_onset", onsets)
        return table

    @cached_property
    def _flat(self) -> Array:
        settings, scorer, dealt, groups = self.protocol.design, self._scorer, self._dealt, self._groups
        if not (settings.optimise and groups):
            return dealt
        with threadpool_limits(1):  # the matrices are small, and the result must not depend on the cores
            # Each variance counts relative to its usual size, so that units play no part.
            references = [shuffled(dealt, groups, self._random) for _ in range(REFERENCE_DESIGNS)]
            weights = 1 / np.mean([scorer.variances(reference) for reference in references], 0)
            return search(
                lambda flat: scorer.cost(flat, weights), dealt, groups, settings.move_intervals, self._random
            )

    def _efficiency(self, durations: Array) -> Array:
        efficiency: Array = np.median(1 / self._scorer.variances(durations), axis=0)
        return efficiency


def design_run(protocol: Protocol, participant: Participant, run: int, balanced: bool = False) -> RunDesign:
    """The design of one scanner run, counted from 1. The participant's seed fixes it."""
    timing, settings = protocol.timing.fmri, protocol.design
    trials = protocol.session_runs(participant, "fmri", balanced)[run - 1]
    random = participant.random("jitter", run)
    drawn = draw_durations(trials, timing, random)
    names = [phase for planned in drawn for phase in planned]
    dealt = np.array([seconds for planned in drawn for seconds in planned.values()], float)
    for phase in settings.phases:
        if phase not in names:
            raise InputError(
                f"design.phases: run {run} has no {phase!r}; {one_of(phase, sorted(set(names)))}"
            )
    if sum(map(names.count, settings.phases)) > MAX_EVENTS:
        raise InputError(f"a run may have {MAX_EVENTS:,} modelled events at most: raise timing.fmri.runs")
    groups = [
        Group(np.flatnonzero(np.array(names) == phase), duration.min, duration.max)
        for phase in dict.fromkeys(names)
        if (duration := timing.of(phase)) and duration.jittered and names.count(phase) > 1
    ]
    heights: dict[str, tuple[str, Array]] = {
        phase: (phase, np.ones((1, names.count(phase)))) for phase in settings.phases
    }
    heights |= _modulators(protocol, participant, trials, run, balanced)
    contrasts = np.array([[w.get(name, 0.0) for name in heights] for w in settings.weights().values()])
    scorer = Scorer(
        names, dealt, heights, contrasts, (timing.lead_in, timing.lead_out), settings.high_pass, settings.hrf
    )
    return RunDesign(protocol, trials, scorer, dealt, groups, random)


def _modulators(
    protocol: Protocol, participant: Participant, trials: Sequence[Trial], run: int, balanced: bool
) -> dict[str, tuple[str, Array]]:
    """Each modulator's phase and centred heights, for simulated players of this seed's schedule."""
    if not protocol.design.modulators:
        return {}
    from ..models.simulation import play

    # The players cover the counterbalancing, so that the seed alone decides the design, whatever the ID.
    players, shape = cohort(PLAYERS, participant.seed), [trial.phases for trial in trials]
    own = protocol.session_runs(participant, "fmri", balanced)
    others = [
        protocol.session_runs(Participant(p.subject, None, participant.seed), "fmri", balanced)
        for p in players
    ]
    sessions = [runs if [trial.phases for trial in runs[run - 1]] == shape else own for runs in others]
    played = play(
        protocol, None, players, [[trial for part in runs[:run] for trial in part] for runs in sessions]
    )
    table = pd.concat([played.trials, played.values], axis=1).groupby("participant_id").tail(len(trials))
    modulators = {}
    for name, phase in protocol.design.modulators.items():
        column, _, level = name.partition("=")
        known = list((table if level else table.select_dtypes("number")).columns)
        if column not in known:
            raise InputError(f"design.modulators: no {column!r}; {one_of(column, known)}")
        values = modulator_values(table, name)
        values = np.ma.masked_invalid(values.reshape(PLAYERS, -1)[:, [phase in phases for phases in shape]])
        modulators[name] = (phase, (values - values.mean(axis=1, keepdims=True)).filled(0))
    return modulators

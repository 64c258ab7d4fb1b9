"""Who is fitted together, and who has parameters of their own."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...protocols.errors import InputError
from ...protocols.protocol import Protocol
from ...protocols.tables.cells import names_of
from ..common.arrays import Indices
from ..models import Model, layout_of
from ..models.rows import group_numbers, scored_rows
from ..models.sequences import Sequences

Sessions = Literal["apart", "together"]


@dataclass(frozen=True)
class Cohort:
    """The trials under one group prior: all of them, or one level of the paradigm's `apart` columns.

    Attributes
    ----------
    rows
        The positions of `trials` in the whole table.
    units
        For each trial, the row of `labels` whose parameters apply.
    labels
        `participant_id`, `session` if sessions are apart, and the `apart` columns.
    level
        The values of the `apart` columns.
    """

    protocol: Protocol
    trials: pd.DataFrame
    rows: Indices
    units: Indices
    labels: pd.DataFrame
    level: dict[str, str]
    _sequences: dict[object, Sequences] = field(default_factory=dict, init=False, repr=False)

    def sequences(self, model: Model) -> Sequences:
        """Models that cut the trials in the same way share them."""
        key = *model.resets, model.learns_from_misses
        if key not in self._sequences:
            self._sequences[key] = Sequences(self.trials, self.protocol, model, self.units)
        return self._sequences[key]

    @cached_property
    def never_varies(self) -> NDArray[np.bool_]:
        """For each unit, whether every one of its own answers was the same."""
        scored = scored_rows(self.trials, self.protocol)
        units, answers = self.units[scored], pd.factorize(self.trials[self.protocol.answer_column])[0][scored]
        any_answer = np.zeros(len(self.labels), np.intp)
        any_answer[units] = answers
        return np.equal(np.bincount(units, answers != any_answer[units]), 0)


def cohorts_of(table: pd.DataFrame, protocol: Protocol, sessions: Sessions, notes: list[str]) -> list[Cohort]:
    """Split a checked trial table. Anyone without a single answer is left out, with a note."""
    layout = layout_of(protocol)
    keys = [
        "participant_id",
        *(["session"] if sessions == "apart" and "session" in table else []),
        *layout.apart,
    ]
    units = group_numbers(table, keys)
    answers = np.bincount(units, scored_rows(table, protocol))
    if not answers.any():
        raise InputError("no trial has an answer, so there is nothing to fit")
    silent = answers[units] == 0
    if silent.any():
        notes.append(f"Left out for having no answered trial: {names_of(table.loc[silent, keys])}.")
    levels = np.where(silent, -1, group_numbers(table, layout.apart))
    cohorts = []
    for level in np.unique(levels[levels >= 0]):
        rows = np.flatnonzero(levels == level)
        trials = table if len(rows) == len(table) else table.take(rows)
        _, firsts, own = np.unique(units[rows], return_index=True, return_inverse=True)
        labels = trials[keys].take(firsts).reset_index(drop=True)
        cohorts.append(
            Cohort(protocol, trials, rows, own, labels, {key: labels[key][0] for key in layout.apart})
        )
    return sorted(cohorts, key=lambda cohort: list(map(str, cohort.level.values())))

"""Who is fitted together, and who has parameters of their own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...protocols.errors import InputError
from ...protocols.protocol import Protocol
from ...protocols.tables import TrialTable
from ...protocols.tables.cells import names_of
from ..common.arrays import Indices
from ..models import Model, layout_of
from ..models.rows import group_numbers, scored_rows, visit_columns
from ..models.sequences import Sequences
from ..statistics.effects import Effects, EffectsDesign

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
        `participant_id`, `session` if sessions are apart, the `apart` columns, and any column of the
        effects that changes within a session.
    level
        The values of the `apart` columns.
    design
        The effects, with a row for each of `labels`.
    """

    protocol: Protocol
    trials: pd.DataFrame
    rows: Indices
    units: Indices
    labels: pd.DataFrame
    level: dict[str, str]
    design: EffectsDesign
    faults: Mapping[str, str]
    _sequences: dict[object, Sequences] = field(default_factory=dict, init=False, repr=False)

    def sequences(self, model: Model) -> Sequences:
        """Models that cut the trials in the same way share them."""
        key = *model.resets, model.learns_from_misses
        if key not in self._sequences:
            self._sequences[key] = Sequences(
                self.trials, self.protocol, model, self.units, faults=self.faults
            )
        return self._sequences[key]

    @cached_property
    def people(self) -> Indices:
        """For each unit, its person's number."""
        return pd.factorize(self.labels["participant_id"])[0]

    @cached_property
    def never_varies(self) -> NDArray[np.bool_]:
        """For each unit, whether every one of its own answers was the same."""
        scored = scored_rows(self.trials, self.protocol)
        units, answers = self.units[scored], pd.factorize(self.trials[self.protocol.answer_column])[0][scored]
        any_answer = np.zeros(len(self.labels), np.intp)
        any_answer[units] = answers
        return np.equal(np.bincount(units, answers != any_answer[units]), 0)


def cohorts_of(
    data: TrialTable,
    sessions: Sessions,
    effects: Effects,
    covariates: pd.DataFrame,
    notes: list[str],
    apart: Sequence[str] | None = None,
) -> list[Cohort]:
    """Split a checked trial table. Anyone without a single answer is left out, with a note.

    `covariates` has the columns of the effects, for each trial. `apart` replaces the paradigm's columns
    whose levels are fitted apart; one that the effects name is fitted together instead.
    """
    table, protocol = data.trials, data.protocol
    own_parameters = layout_of(protocol).apart if apart is None else apart
    apart = [name for name in own_parameters if name not in effects.columns]
    keys = [
        "participant_id",
        *(["session"] if sessions == "apart" and "session" in table else []),
        *own_parameters,
    ]
    for name in effects.columns:
        if name not in keys and _changes_within(covariates[name], group_numbers(table, keys)):
            if _changes_within(covariates[name], group_numbers(table, [*visit_columns(table), "block"])):
                raise InputError(
                    f"--effects: {name} changes within a block, where a person has one value of each "
                    "parameter. "
                    f'Give its levels their own parameters in a model, with .by("{name}", ...)'
                )
            if sessions == "together":
                raise InputError(f"--effects: {name} changes within people, so leave out --sessions together")
            keys.append(name)
    known = table.assign(**{name: covariates[name] for name in effects.columns}) if effects.columns else table
    units = group_numbers(known, keys)
    answers = np.bincount(units, scored_rows(table, protocol))
    if not answers.any():
        raise InputError("no trial has an answer, so there is nothing to fit")
    silent = answers[units] == 0
    if silent.any():
        notes.append(f"Left out for having no answered trial: {names_of(known.loc[silent, keys])}.")
    levels = np.where(silent, -1, group_numbers(table, apart))
    cohorts = []
    for level in np.unique(levels[levels >= 0]):
        rows = np.flatnonzero(levels == level)
        trials = table if len(rows) == len(table) else table.take(rows)
        _, firsts, own = np.unique(units[rows], return_index=True, return_inverse=True)
        described = known.take(rows[firsts]).reset_index(drop=True)
        labels = described[keys]
        design = EffectsDesign(effects, described[list(dict.fromkeys([*keys, *effects.columns]))])
        cohorts.append(
            Cohort(
                protocol,
                trials,
                rows,
                own,
                labels,
                {key: labels[key][0] for key in apart},
                design,
                data.faults,
            )
        )
    return sorted(cohorts, key=lambda cohort: list(map(str, cohort.level.values())))


def _changes_within(column: "pd.Series[Any]", groups: Indices) -> bool:
    return bool((column.groupby(groups).nunique(dropna=False) > 1).any())

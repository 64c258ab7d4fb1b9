"""Schedules as a table of every row that their trials could leave, from which a model picks."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...protocols.participant import Participant
from ...protocols.trials import Branch, Row, Trial
from ..common.arrays import Indices, Mask


class Forks(NamedTuple):
    """Where one decision parts the rows of a trial.

    Attributes
    ----------
    counts, offsets
        At the first row that is still possible: how many options there are, and their place in `heads`.
    heads
        The first row that follows from each option, and after those the row of a miss.
    """

    counts: Indices
    offsets: Indices
    heads: Indices


class ScheduleTable:
    """Making one costs more than playing it, so several models can share it.

    Parameters
    ----------
    fixed
        Further columns, with one value for every row.
    misses
        Whether each decision also has the row of a miss.

    Attributes
    ----------
    firsts
        Each trial's first row.
    trials, owners
        For each row, the number of its trial and of its person.
    forks
        By the column of a `Branch`; a trial's own options are under "".
    """

    def __init__(
        self,
        people: Sequence[Participant],
        schedules: Sequence[Sequence[Trial]],
        fixed: Mapping[str, float] | None = None,
        misses: bool = False,
    ) -> None:
        self._people, self._schedules, self.fixed, self._misses = people, schedules, fixed or {}, misses
        self._played = [trial for schedule in schedules for trial in schedule]
        self.lengths = [len(schedule) for schedule in schedules]
        self._rows: list[Row] = []
        self._forks: dict[str, tuple[list[int], list[int], list[int]]] = {"": ([], [], [])}
        for trial in self._played:
            self._grow(trial, trial, "", ())
        self.firsts = np.array(self._forks[""][0])
        self.trials = np.arange(len(self.firsts)).repeat(np.diff(self.firsts, append=len(self._rows)))
        self.owners = np.repeat(np.arange(len(people)), self.lengths)[self.trials]
        self.forks = {column: self._indexed(*forks) for column, forks in self._forks.items()}
        self.identities = pd.DataFrame({"participant_id": [person.id for person in people]})
        if any(person.session for person in people):
            self.identities["session"] = [person.session for person in people]
        parts = self.identities.take(self.owners).reset_index(drop=True), pd.DataFrame(self._rows)
        self.table = pd.concat(parts, axis=1).assign(**self.fixed)
        del self._rows, self._forks

    @cached_property
    def with_misses(self) -> "ScheduleTable":
        return ScheduleTable(self._people, self._schedules, self.fixed, misses=True)

    def has_phase(self, phase: str) -> Mask:
        """For each row."""
        return np.array([phase in trial.phases for trial in self._played])[self.trials]

    def _grow(self, trial: Trial, node: Trial | Branch, column: str, path: tuple[str, ...]) -> None:
        rows, heads = self._rows, []
        first = len(rows)
        for label in node.options:
            heads.append(len(rows))
            if label in node.then:
                self._grow(trial, node.then[label], node.then[label].column, (*path, label))
            else:
                rows.append(trial.row(*path, label))
        if self._misses or not heads:
            rows.append(trial.row(*path, None))
        firsts, counts, known = self._forks.setdefault(column, ([], [], []))
        firsts.append(first)
        counts.append(len(heads))
        known += (*heads, len(rows) - 1)

    def _indexed(self, firsts: list[int], counts: list[int], heads: list[int]) -> Forks:
        sizes, found = np.array(counts) + 1, np.zeros((2, len(self._rows)), np.intp)
        found[:, firsts] = sizes - 1, sizes.cumsum() - sizes
        return Forks(found[0], found[1], np.array(heads))

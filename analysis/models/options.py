"""From the labels in a table to numbered options."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.participant import Participant
from ...protocols.protocol import Protocol, blocks_of
from ...protocols.tables.cells import label
from ...protocols.trials import Trial
from ..common.arrays import Indices
from .layout import layout_of
from .rows import column_of, describe

MAX_OPTIONS = 64


class Options:
    """Labels are numbered in sorted order; within each sequence, if there are more labels than options.

    Attributes
    ----------
    count
        How many options the model sees.
    codes
        For each column that names an option, each row's option, or -1.
    labels
        Every label in the table.
    notes
        What the user should know.
    """

    def __init__(
        self, table: pd.DataFrame, protocol: Protocol, sequences: Indices, answer: str, offers: Sequence[str]
    ) -> None:
        columns, fixed = [answer, *offers], _fixed_labels(protocol, answer)
        found, labels = _numbered([column_of(table, column) for column in columns], fixed)
        self.labels = list(fixed or labels)
        self.notes: list[str] = []
        self._sequences = sequences
        named = np.flatnonzero(found >= 0)
        found = pd.Index(self.labels).get_indexer(labels)[found[named]]
        if (found < 0).any():
            column, row = divmod(int(named[found.argmin()]), len(table))
            raise InputError(f"{describe(table, row)}: '{table[columns[column]].iloc[row]}' is no option")
        keys = np.resize(sequences, len(columns) * len(table))[named] * len(self.labels) + found
        pair, pairs = pd.factorize(keys, sort=True)
        self._owner, self._label = np.divmod(pairs, len(self.labels))
        self._code = np.arange(len(pairs)) - np.searchsorted(self._owner, self._owner)
        self.count = len(fixed) or self._count(protocol, int(self._code.max(initial=0)) + 1, bool(offers))
        if len(self.labels) <= self.count:
            self._code = self._label
        codes = np.full(len(columns) * len(table), -1, np.intp)
        codes[named] = self._code[pair]
        chosen, *offered = by_column = codes.reshape(len(columns), -1)
        if offered and (absent := (chosen >= 0) & (chosen != offered).all(axis=0)).any():
            raise InputError(f"{describe(table, absent.argmax())}: the choice was not on offer")
        self.codes: dict[str, Indices] = dict(zip(columns, by_column, strict=True))

    def code_of(self, label: int) -> Indices:
        """For each row, the option that has `labels[label]`, or -1 where its sequence never shows that."""
        codes = np.full(self._sequences.max() + 1, label if len(self.labels) <= self.count else -1)
        codes[self._owner[self._label == label]] = self._code[self._label == label]
        return codes[self._sequences]

    def _count(self, protocol: Protocol, shown: int, restricted: bool) -> int:
        """The labels alone cannot tell, because a person may never pick an option."""
        trials = protocol.schedule(Participant.named("1"))
        planned = max(len(trial.options) for trial in trials)
        if not restricted and _changes_options(trials):
            raise InputError(
                f"the options of {protocol.name} change within a block, and the table does not say what each "
                "trial offered: record them in columns left and right, or option1, option2 and so on"
            )
        if shown > MAX_OPTIONS:
            raise InputError(f"the choices have {shown:,} options, and {MAX_OPTIONS} is the most")
        if shown > planned and not restricted:
            self.notes.append(f"The data are fitted with {shown} options; the protocol has {planned}.")
        if shown < planned:
            self.notes.append(f"The protocol's {planned} options are assumed, but no block shows them all.")
        return max(planned, shown)


def _changes_options(trials: Sequence[Trial]) -> bool:
    """Whether two choices of one block share only some of their options."""
    for block in blocks_of(trials):
        offers = {frozenset(trial.options) for trial in block if len(trial.options) > 1}
        if sum(map(len, offers)) > len(frozenset().union(*offers)):
            return True
    return False


def _fixed_labels(protocol: Protocol, answer: str) -> Sequence[str | float]:
    """The options in the order that models rely on, if they have one."""
    column = protocol.column(answer)
    if answer == protocol.answer_column:
        labels: Sequence[str | float] = layout_of(protocol).labels or (column.scale if column.step else ())
    elif not (labels := column.scale or [str(level) for level in column.levels]):
        raise InputError(f"a later choice needs its options: give the Column {answer} its levels")
    if len(labels) > MAX_OPTIONS:
        raise InputError(f"{answer} has {len(labels):,} values, too many for log odds: return an Amount")
    return labels


def _numbered(
    columns: Sequence["pd.Series[float]"], fixed: Sequence[str | float]
) -> tuple[Indices, "pd.Index[Any]"]:
    """The cells end to end as places among their sorted labels. 4, "4" and "4.0" are one label."""
    parts = [pd.factorize(column) for column in columns]
    spellings: dict[str, Any] = {}
    for cell in (*fixed, *(cell for _, cells in parts for cell in cells)):
        spellings.setdefault(label(cell), cell)
    names = list(spellings.values())
    texts = any(isinstance(name, str) for name in names)
    labels = pd.Index(sorted(names, key=str if texts else float))
    found = [
        np.append(labels.get_indexer(pd.Index([spellings[label(cell)] for cell in cells])), -1)[codes]
        for codes, cells in parts
    ]
    return np.concatenate(found), labels

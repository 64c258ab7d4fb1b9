"""From the labels in a table to numbered options."""

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.participant import Participant
from ...protocols.protocol import Protocol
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

    def __init__(self, table: pd.DataFrame, protocol: Protocol, sequences: Indices) -> None:
        layout = layout_of(protocol)
        columns = [protocol.answer_column, *layout.offered]
        cells = pd.concat([column_of(table, column) for column in columns])
        found, labels = pd.factorize(cells, sort=True)
        self.labels = list(layout.labels or labels)
        self.notes: list[str] = []
        self._sequences = sequences
        named = np.flatnonzero(found >= 0)
        found = pd.Index(self.labels).get_indexer(labels)[found[named]]
        if (found < 0).any():
            cell = named[found.argmin()]
            raise InputError(f"{describe(table, cell % len(table))}: '{cells.iloc[cell]}' is no option")
        keys = np.resize(sequences, len(cells))[named] * len(self.labels) + found
        pair, pairs = pd.factorize(keys, sort=True)
        self._owner, self._label = np.divmod(pairs, len(self.labels))
        self._code = np.arange(len(pairs)) - np.searchsorted(self._owner, self._owner)
        self.count = len(layout.labels) or self._count(protocol, int(self._code.max()) + 1)
        if len(self.labels) <= self.count:
            self._code = self._label
        codes = np.full(len(cells), -1, np.intp)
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

    def _count(self, protocol: Protocol, shown: int) -> int:
        """The labels alone cannot tell, because a person may never pick an option."""
        layout = layout_of(protocol)
        planned = max(len(trial.options) for trial in protocol.schedule(Participant.named("1")))
        if shown > MAX_OPTIONS:
            raise InputError(f"the choices have {shown:,} options, and {MAX_OPTIONS} is the most")
        if shown > planned and not layout.offered:
            self.notes.append(f"The data are fitted with {shown} options; the protocol has {planned}.")
        if shown < planned:
            self.notes.append(f"The protocol's {planned} options are assumed, but no block shows them all.")
        return max(planned, shown)

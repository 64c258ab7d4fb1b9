"""The columns that say which options a trial offered, where those change from trial to trial."""

from itertools import count, takewhile

import numpy as np
import pandas as pd

from ..protocol import Protocol
from .cells import Labels, label

SIDES = ("left", "right")


def offered_columns(table: pd.DataFrame, protocol: Protocol) -> tuple[str, ...]:
    """`option1`, `option2` and so on, or else `left` and `right`, if they name the choices.

    There are none if every trial offers the same options. Columns that hold something else, such as each
    side's reward, agree with few of the choices.
    """
    numbered = tuple(takewhile(lambda name: name in table, (f"option{place}" for place in count(1))))
    for names in (numbered, SIDES):
        if len(names) < 2 or not all(name in table for name in names):
            continue
        choices, *offers = (Labels.of(table[name], label) for name in (protocol.answer_column, *names))
        matches = np.zeros(len(table), bool)
        for offer in offers:
            places = pd.Index(choices.names).get_indexer(pd.Index([*offer.names, ""]))
            matches |= places[offer.codes] == choices.codes
        labels = {name for offer in offers for name in offer.names}
        changes = len(labels) > len(names) or any(
            (offer.codes[choices.codes >= 0] < 0).any() for offer in offers
        )
        if changes and matches[choices.codes >= 0].sum() > 0.9 * (choices.codes >= 0).sum():
            return names
    return ()

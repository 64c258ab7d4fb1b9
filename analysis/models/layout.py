"""How a paradigm's trial table is read as choices."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ...protocols.paradigm import load_paradigm
from ...protocols.protocol import Protocol

Method = Literal["bayes", "em", "ml"]


@dataclass(frozen=True)
class Layout:
    """How a paradigm's trial table is read as choices. Its models module may set `LAYOUT` to one.

    All models of a paradigm share it, so that they explain the same choices and can be compared.

    Attributes
    ----------
    labels
        The answer column's values in a fixed order, where options have a meaning, such as (0, 1) for reject
        and accept. By default any labels will do, and the options are interchangeable.
    offered
        Columns that name the options on offer, where that is not all of them.
    observed
        Rows with this value in this column show someone else's choice: they update and add no likelihood.
    apart
        Columns whose levels are fitted and compared apart.
    contrasts
        Weighted sums of parameters to report by name, for any model that has them all.
    method
        The paper's own, which `stats --as-published` and `recover` use.
    """

    labels: tuple[str | int, ...] = ()
    offered: tuple[str, ...] = ()
    observed: Mapping[str, str] = field(default_factory=dict)
    apart: tuple[str, ...] = ()
    method: Method = "em"
    contrasts: Mapping[str, Mapping[str, float]] = field(default_factory=dict)


def layout_of(protocol: Protocol) -> Layout:
    return getattr(load_paradigm(protocol.paradigm).module("models"), "LAYOUT", Layout())

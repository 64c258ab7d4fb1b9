"""Naming the people in a trial table who do not seem to have done the task."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..protocol import Protocol
from ..screening import Bounds, measure

MOST_NAMED = 8


def doubtful_people(trials: pd.DataFrame, protocol: Protocol) -> Iterator[str]:
    keys = [name for name in ("participant_id", "session") if name in trials]
    owners = trials.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    kinds = {column.name: column.kind for column in protocol.columns} | {"response_time": "number"}
    columns = {
        name: trials[name].to_numpy(float)
        if kind == "number"
        else trials[name].astype(object).fillna("").to_numpy()
        for name, kind in kinds.items()
        if name in trials
    }
    performances = measure(protocol, columns, owners)
    usual = float(np.median([own.trials for own in performances]))
    names = trials[keys].take(np.unique(owners, return_index=True)[1]).to_numpy().tolist()
    found: dict[str, list[str]] = {}
    for name, own in zip(names, performances, strict=True):
        for what, figure in own.objections(Bounds(), usual):
            found.setdefault(what, []).append(f"{' session '.join(map(str, name))} ({figure})")
    for what, people in found.items():
        more = f" and {len(people) - MOST_NAMED:,} more" * (len(people) > MOST_NAMED)
        yield f"Still included, with {what}: {', '.join(people[:MOST_NAMED])}{more}."

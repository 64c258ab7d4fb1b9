"""Tables that are possible cell by cell, and probably do not mean what the models take them to."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..participant import Participant
from ..protocol import Protocol
from .cells import label, names_of, span_of

KEY_SETS = (
    "left right up down", "l r", "links rechts", "f j", "d f j k", "z m", "a l", "q p", "e i", "s k",
    "d k", "x m", "z /", "z slash", "lshift rshift", "lctrl rctrl", "arrowleft arrowright arrowup arrowdown",
    "leftarrow rightarrow", "num_1 num_2 num_3 num_4", "option1 option2 option3 option4", "37 39", "70 74",
)  # fmt: skip
MISSING_CODES = (-9999, -999, -99, 999, 9999)
OTHER_UNITS = 5  # a ratio of ranges
FEWEST = 3  # rows that make a pattern


def likely_misreads(trials: pd.DataFrame, protocol: Protocol) -> Iterator[str]:
    yield from _other_units(trials, protocol)
    yield from _coded_misses(trials, protocol.answer_column)
    yield from _keys_for_options(trials, protocol)


def _other_units(trials: pd.DataFrame, protocol: Protocol) -> Iterator[str]:
    planned = [
        trial.row(option) for trial in protocol.schedule(Participant.named("1")) for option in trial.labels
    ]
    for column in protocol.columns:
        if column.kind != "number" or column.levels or column.name not in trials:
            continue
        name, values = column.name, trials[column.name]
        coded = values.isin(MISSING_CODES) & (
            values.abs() > 2 * values[~values.isin(MISSING_CODES)].abs().max()
        )
        if coded.any():
            yield (
                f"{name} is {values[coded].iloc[0]:g} in {coded.sum():,} trial(s), "
                "and is read as that number. "
                "If it marks a missing value, list it under `missing` in a column file (--columns)."
            )
        if column.any_units:
            if (span := span_of(values.to_numpy(float))) != (0, 1):
                yield f"{name} runs from {span[0]:g} to {span[1]:g}, which the models take as 0 to 1."
            continue
        sizes = [abs(cell) for row in planned if isinstance(cell := row.get(name), int | float)]
        expected = max(sizes, default=column.limits[1] if column.limits else 0)
        if not 0 < expected < np.inf:
            continue
        own = values[~coded].abs().groupby(trials["participant_id"]).agg(["max", "count"])
        odd = (own["max"] > OTHER_UNITS * expected) | (
            own["max"].between(1e-9, expected / OTHER_UNITS) & (own["count"] > FEWEST)
        )
        if odd.any():
            whose = "" if odd.all() else f" for {names_of(own.index[odd].to_frame())}"
            yield (
                f"{name} goes up to {own['max'][odd].max():g}{whose}, "
                f"but in the protocol {protocol.name} up to "
                f"{expected:g}, and the models' priors and starting values assume that scale. "
                "If it is in other "
                "units, such as cents or shares, convert it under [scale] in a column file (--columns)."
            )


def _coded_misses(trials: pd.DataFrame, answer: str) -> Iterator[str]:
    """A miss that was saved as an answer has no response time of its own: none, 0, or the deadline."""
    if "response_time" not in trials or "interrupted" in trials:  # ours, whose flags explain any gaps
        return
    answers, seconds = trials[answer], trials["response_time"]
    signs = {"no response time": seconds.isna() | (seconds == 0)}
    signs[f"the longest response time, {seconds.max():g} s"] = (seconds == seconds.max()) & (
        seconds.nunique() > 20
    )
    for sign, marked in signs.items():
        suspects = answers[marked].dropna()
        if len(suspects) and suspects.nunique() == 1 and answers[~marked].nunique() > 1:
            same = (answers == suspects.iloc[0]).sum()
            # By chance, a few rows may share an answer; hardly so if no other row has it.
            if len(suspects) >= (1 if same == len(suspects) else FEWEST):
                yield (
                    f"{len(suspects):,} trial(s) with {sign} all have "
                    f"{answer} {label(suspects.iloc[0])}, and are "
                    f"read as answers. If they are misses, write n/a for their {answer}."
                )


def _keys_for_options(trials: pd.DataFrame, protocol: Protocol) -> Iterator[str]:
    if protocol.answer_column != "choice":
        return
    used = set(trials["choice"].dropna().unique())
    offered = {label(option) for block in protocol.options_by_block for option in block}
    if len(used) < 2 or used & offered:
        return
    # A table may say what stood on the left. If no choice ever names that, the choices name places.
    shown = {label(cell) for cell in trials["left"].dropna().unique()} if "left" in trials else set()
    if any(used <= set(keys.split()) for keys in KEY_SETS) or (len(shown) > 1 and not used & shown):
        yield (
            f"The choices ({', '.join(sorted(used)[:6])}) look like keys or places, "
            "and are read as the options "
            "themselves. If the options changed sides, the fit is wrong: say which option each key chose, "
            "under [lookup] in a column file (--columns)."
        )

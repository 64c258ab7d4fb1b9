"""How well a trial went for the participant."""

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.paradigm import load_paradigm
from ...protocols.protocol import Protocol
from ...protocols.settings import one_of
from .rows import scored_rows

SCORE_COLUMNS = ("correct", "payoff", "outcome")


def default_score(protocol: Protocol) -> str | None:
    columns = {column.name for column in protocol.columns}
    return load_paradigm(protocol.paradigm).score or next(
        (name for name in SCORE_COLUMNS if name in columns), None
    )


def trial_scores(trials: pd.DataFrame, protocol: Protocol, score: str) -> "pd.Series[float]":
    """The score of each of the participant's own choices, and NaN on other rows."""
    try:
        scores = trials[score] if score in trials else trials.eval(score, engine="python")
        own = pd.Series(np.asarray(scores, float), trials.index).where(scored_rows(trials, protocol))
    except Exception as error:  # whatever a user's expression can raise
        columns = one_of(score, list(map(str, trials)))
        raise InputError(f"--score {score!r} gives no number for each trial ({error}); {columns}") from None
    if own.isna().all():
        raise InputError(f"--score {score!r} is empty on every trial")
    return own

"""Ultimatum trials, excluded, coded and standardised as in Batten et al. (2024)."""

from collections.abc import Sequence

import pandas as pd

from ....protocols.errors import InputError

SLOWEST_RESPONSE = 14.0  # seconds
MOST_OFFERS = 12


def code_trials(trials: pd.DataFrame) -> pd.DataFrame:
    """Add the paper's terms, in their own units, to every row of a checked trial table.

    Returns
    -------
    DataFrame
        With `dataset` (one participant's session); `condition` (human), `choice` (accept) and `order`
        (the second half), each +0.5 or -0.5, where `order` is empty if the partners took turns;
        `value`, the offer; `difference`, from the offer before;
        `kept`, answered within 14 s; and `has_history`, kept and straight after a kept trial of its block.
    """
    dataset = trials["participant_id"]
    if "session" in trials:
        dataset = dataset + " ses-" + trials["session"].astype(str).str.removeprefix("ses-")
    kept = trials["accept"].notna()
    if "spoiled" in trials:
        kept &= trials["spoiled"].isna()
    if "response_time" in trials:
        kept &= ~(trials["response_time"] > SLOWEST_RESPONSE)
    blocks = [dataset, trials["block"]]
    follows = trials["trial"].groupby(blocks).diff() == 1
    changes = trials["partner"].ne(trials["partner"].groupby(blocks).transform("first"))
    late = (trials["block"] > trials["block"].groupby(dataset).transform("mean")) - 0.5
    return trials.assign(
        dataset=dataset,
        condition=(trials["partner"] == "human") - 0.5,
        choice=trials["accept"] - 0.5,
        order=late.mask(changes.groupby(dataset).transform("any")),
        value=trials["offer"],
        difference=trials["offer"].groupby(blocks).diff().where(follows),
        kept=kept,
        has_history=kept & follows & kept.groupby(blocks).shift(fill_value=False),
    )


def model_rows(coded: pd.DataFrame, continuous: Sequence[str], history: bool = False) -> pd.DataFrame:
    """The rows that one model uses, with its continuous columns z-scored within each data set.

    Parameters
    ----------
    coded
        From `code_trials`.
    continuous
        A row that lacks one of these is dropped before the others are standardised. A column that never
        varies in a data set is 0 there.
    history
        Whether the model looks at the trial before.
    """
    rows = coded[coded["has_history" if history else "kept"]].dropna(subset=list(continuous))
    if rows.empty:
        raise InputError(f"no trial has an answer within {SLOWEST_RESPONSE:g} s and {', '.join(continuous)}")
    groups = rows.groupby("dataset")[list(continuous)]
    varies = groups.transform("max") > groups.transform("min")
    scores = (rows[list(continuous)] - groups.transform("mean")) / groups.transform("std")
    return rows.assign(**{name: scores[name].where(varies[name], 0.0) for name in continuous})


def by_dataset(response: str, terms: str) -> str:
    """The paper's formula: every term is fixed, and also varies by data set with a free covariance."""
    return f"{response} ~ 1 + {terms} + (1 + {terms} | dataset)"


def binned_offers(offers: "pd.Series[float]") -> "pd.Series[float]":
    """Few enough sizes for an axis: each offer, or else its bin's mean."""
    if offers.nunique() <= MOST_OFFERS:
        return offers
    return offers.groupby(pd.cut(offers, MOST_OFFERS, labels=False)).transform("mean")

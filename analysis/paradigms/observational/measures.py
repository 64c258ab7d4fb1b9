"""How well people learned from an agent: the choice ratios and the index of Collette et al. (2017)."""

from pathlib import Path

import numpy as np
import pandas as pd

from ....protocols.errors import InputError
from ....protocols.paradigms.observational import MACHINES, Observational
from ....protocols.protocol import Protocol
from ....protocols.tables import TrialTable, read_trials
from ...common.arrays import Array, Indices
from ...models.rows import describe, visit_columns

RANKS = ("best", "mid", "worst")


def choice_ratios(
    trials: pd.DataFrame | str | Path,
    protocol: str | Path | Protocol | None = None,
    columns: str | Path | None = None,
    after_trial: int = 0,
) -> pd.DataFrame:
    """How often each machine was chosen, as a share of the answered trials that offered it.

    Parameters
    ----------
    trials, protocol, columns
        As for `fit`.
    after_trial
        Count only later trials of each block, such as those after the agent has stopped improving.

    Returns
    -------
    pandas.DataFrame
        `participant_id`, `session` if there is one, `agent`, `actor`, `machine`, `offered`, `chosen` and
        `ratio`. `machine` is best, mid or worst *for the actor*, so a participant's best machine is the
        dissimilar agent's worst.
    """
    offers = offers_of(read_trials(trials, protocol, columns))
    return ratios_of(offers[offers["trial"] > after_trial])


def social_information(
    trials: pd.DataFrame | str | Path,
    protocol: str | Path | Protocol | None = None,
    columns: str | Path | None = None,
) -> pd.DataFrame:
    """How closely each person's choice ratios, by their own taste, match the agent's by his.

    With `p` the participant's three ratios and `q` the agent's, each scaled to sum to 1, the index is
    `1 - JS(p, q) / JS(reversed q, q)`, where JS is the Jensen-Shannon divergence. It is 1 for the agent's own
    pattern, and 0 for its mirror image, which is what copying the dissimilar agent gives.

    Returns
    -------
    pandas.DataFrame
        `participant_id`, `session` if there is one, `agent`, `si_index`, and `rank_correlation` (Spearman's,
        of the two sets of ratios). Both are missing where a machine was never on offer.
    """
    return indices_of(choice_ratios(trials, protocol, columns))


def offers_of(data: TrialTable) -> pd.DataFrame:
    """Two rows for each answered trial, one for each machine on offer, under that trial's position."""
    if not isinstance(data.protocol, Observational):
        raise InputError(f"choice ratios belong to the observational task, and this is {data.protocol.name}")
    trials = data.trials.reset_index(drop=True).dropna(subset="choice")
    kept = trials[[*visit_columns(trials), "block", "trial", "agent", "actor"]]
    offers = pd.concat(
        kept.assign(label=trials[side], chosen=trials[side] == trials["choice"]) for side in ("left", "right")
    )
    places = _places_for_agent(offers)
    reverse = (offers["agent"] == "dissimilar") & (offers["actor"] == "self")
    codes = np.where(reverse, len(RANKS) - 1 - places, places)
    return offers.assign(machine=pd.Categorical.from_codes(codes, pd.Index(RANKS), ordered=True))


def ratios_of(offers: pd.DataFrame) -> pd.DataFrame:
    groups = offers.groupby(
        [*visit_columns(offers), "agent", "actor", "machine"], observed=True, dropna=False
    )
    return groups["chosen"].agg(offered="size", chosen="sum", ratio="mean").reset_index()


def indices_of(ratios: pd.DataFrame) -> pd.DataFrame:
    wide = ratios.pivot(index=[*visit_columns(ratios), "agent"], columns=["actor", "machine"], values="ratio")
    wide = wide.reindex(columns=pd.MultiIndex.from_product([("self", "agent"), RANKS]))
    own, agents = (wide[actor].to_numpy(float) for actor in ("self", "agent"))
    first, second = (pd.DataFrame(side).rank(axis=1).to_numpy() - 2 for side in (own, agents))
    with np.errstate(invalid="ignore", divide="ignore"):
        index = 1 - _jensen_shannon(own, agents) / _jensen_shannon(agents[:, ::-1], agents)
        correlation = np.vecdot(first, second) / np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
    table = pd.DataFrame({"si_index": index, "rank_correlation": correlation}, wide.index)
    return table.where(np.isfinite(table)).reset_index()


def _places_for_agent(offers: pd.DataFrame) -> Indices:
    """From 0 for the agent's best machine. Another lab's labels are ranked by the agent's own choices."""
    if offers["label"].isin(MACHINES).all():
        return offers["label"].map(MACHINES.index).to_numpy(np.intp)
    block = [*visit_columns(offers), "block"]
    machines = offers.assign(ratio=offers["chosen"].astype(float).where(offers["actor"] == "agent")).groupby(
        [*block, "label"], dropna=False, observed=True
    )
    ratios = machines["ratio"].mean()
    blocks = ratios.groupby(block, dropna=False, observed=True)
    unclear = (blocks.transform("size") != len(RANKS)) | ratios.isna()
    if unclear.any():
        where = describe(ratios.reset_index(), int(unclear.to_numpy().argmax()))
        raise InputError(
            f"{where}: choice ratios need {len(RANKS)} machines, each of them offered to the agent, or the "
            f"labels {', '.join(MACHINES)}"
        )
    places: Indices = blocks.rank(method="first", ascending=False).to_numpy(np.intp) - 1
    return places[machines.ngroup().to_numpy(np.intp)]


def _jensen_shannon(first: Array, second: Array) -> Array:
    """Between rows, each scaled to sum to 1."""
    shares = np.array([rows / rows.sum(axis=1, keepdims=True) for rows in (first, second)])
    terms = np.where(shares == 0, 0, shares * np.log(shares / shares.mean(axis=0)))
    return terms.sum(axis=2).mean(axis=0)  # type: ignore[no-any-return]

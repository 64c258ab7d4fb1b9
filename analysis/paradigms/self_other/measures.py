"""What people chose in the self/other task, and the exclusion rule of Rhoads et al. (2025)."""

from pathlib import Path

import pandas as pd

from ....protocols.errors import InputError
from ....protocols.paradigms.self_other import FAVOURED, SelfOther
from ....protocols.protocol import Protocol
from ....protocols.tables import TrialTable, read_trials
from ...models.rows import visit_columns

COSTLY = "mutually_costly"


def self_other_exclusions(
    trials: pd.DataFrame | str | Path,
    protocol: str | Path | Protocol | None = None,
    columns: str | Path | None = None,
) -> pd.DataFrame:
    """Flag those who chose the mutually costly option more often than any other.

    Parameters
    ----------
    trials, protocol, columns
        As for `fit`.

    Returns
    -------
    pandas.DataFrame
        A row for each participant and session: each option's share of the trials that offered it, the share
        `missed`, and `exclude`.

    Raises
    ------
    InputError
        If the labels of the choices do not say which option is which.
    """
    return choice_shares(read_trials(trials, protocol, columns)).reset_index()


def choice_shares(data: TrialTable) -> pd.DataFrame:
    """`self_other_exclusions` for checked trials, indexed by participant and session."""
    trials, protocol = data.trials, data.protocol
    if not isinstance(protocol, SelfOther):
        raise InputError(f"the exclusion flag belongs to the self/other task, and this is {protocol.name}")
    kinds = kinds_of(trials["choice"])
    people = [trials[key] for key in visit_columns(trials)]
    chosen = pd.DataFrame({kind: trials["choice"].isin([label]) for kind, label in kinds.items()})
    if "offered" in trials and trials["offered"].str.contains("|".join(FAVOURED)).fillna(False).all():
        offered = pd.DataFrame({kind: trials["offered"].str.contains(kind) for kind in FAVOURED})
    else:  # as in a whole session
        offered = pd.DataFrame(protocol.options / len(FAVOURED), trials.index, list(FAVOURED))
    shares = chosen.groupby(people, dropna=False).sum() / offered.groupby(people, dropna=False).sum()
    return shares.assign(
        missed=trials["choice"].isna().groupby(people, dropna=False).mean(),
        exclude=shares[COSTLY] > shares.drop(columns=COSTLY).max(axis=1),
    )


def kinds_of(choices: "pd.Series[str]") -> dict[str, str]:
    """The label of each kind of option, which may have spaces or hyphens in place of underscores."""
    labels = {str(label).replace(" ", "_").replace("-", "_"): label for label in choices.dropna().unique()}
    foreign = [label for kind, label in labels.items() if kind not in FAVOURED]
    if foreign:
        raise InputError(
            f"the exclusion flag cannot be computed: the choice '{foreign[0]}' does not say which kind of "
            f"option it is. Label the choices {', '.join(FAVOURED)}, or translate them in a column file"
        )
    return {kind: labels.get(kind, kind) for kind in FAVOURED}

"""Posterior predictive checks: people drawn from the posterior play the protocol, and are measured like the
real ones.
"""

from contextlib import suppress

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.participant import cohort
from ...protocols.protocol import Protocol
from ..common.arrays import Array, Indices, Mask
from ..models.rows import group_numbers, scored_rows, visit_columns
from ..models.score import default_score, trial_scores
from ..models.simulation import ScheduleTable, play
from .posterior_fit import PosteriorFit

REPLICAS, MOST_UNITS = 40, 80
MISFIT = 3.0  # SDs of the replicas
OUTCOME = "outcome"


def predictive_checks(fit: PosteriorFit) -> pd.DataFrame:
    """One row for each measure's mean over people, and one for its SD.

    Raises
    ------
    InputError
        If the protocol does not describe these trials, so that its players cannot be compared with them.
    """
    own, protocol, random = fit.cohort, fit.cohort.protocol, np.random.default_rng(fit.sampling.seed)
    units = np.sort(random.permutation(len(own.labels))[:MOST_UNITS])
    kept = np.isin(own.units, units)
    real, players = own.trials[kept], cohort(len(units), fit.sampling.seed)
    schedules = ScheduleTable(players, [protocol.schedule(player) for player in players])
    # A unit that is part of a session is compared with that part of its player's.
    parts = [name for name in own.labels if name not in visit_columns(own.labels) and name in schedules.table]
    _require_alike(real, schedules.table, protocol)
    observed, replicas = _measures(real, np.searchsorted(units, own.units[kept]), protocol), []
    for draw in random.choice(fit.draws.people.shape[1], REPLICAS):
        values = dict(
            zip(
                fit.model.free,
                fit.likelihood.natural(fit.draws.people[:, draw, units].astype(float)),
                strict=True,
            )
        )
        players = cohort(len(units), int(random.integers(2**32)))
        played = play(protocol, fit.model, players, schedules, values).trials
        owners = group_numbers(played, ["participant_id"])
        matches = (played[parts].to_numpy() == own.labels[parts].to_numpy()[units[owners]]).all(axis=1)
        replicas.append(_measures(played[matches], owners[matches], protocol))
    rows = []
    for name, value in observed.items():
        if len(found := np.array([replica[name] for replica in replicas if name in replica])) == REPLICAS:
            (lower, upper), mean, sd = np.quantile(found, (0.025, 0.975)), found.mean(), found.std(ddof=1)
            rows.append((*name, value, mean, lower, upper, bool(abs(value - mean) > MISFIT * sd + 1e-9)))
    table = pd.DataFrame(
        rows, columns=["measure", "statistic", "observed", "predicted", "lower", "upper", "misfit"]
    )
    return fit.labelled(table)


def _require_alike(real: pd.DataFrame, scheduled: pd.DataFrame, protocol: Protocol) -> None:
    lengths = [
        table.groupby([*visit_columns(table), "block"])["trial"].max().median() for table in (real, scheduled)
    ]
    faults = [] if abs(lengths[0] / lengths[1] - 1) < 0.25 else ["the length of a block"]
    for column in protocol.columns:
        if column.kind == "label" and column.levels and column.name in real and column.name in scheduled:
            faults += [] if real[column.name].nunique() == scheduled[column.name].nunique() else [column.name]
        if column.kind == "number" and column.required and scheduled.get(column.name) is not None:
            faults += [] if real[column.name].dropna().isin(scheduled[column.name]).all() else [column.name]
    if faults:
        raise InputError(
            f"{protocol.name} differs from these trials in {' and '.join(faults)}: describe them in a "
            "protocol file, and pass it with --protocol"
        )


def _measures(trials: pd.DataFrame, units: Indices, protocol: Protocol) -> dict[tuple[str, str], float]:
    """For each measure of a unit: its mean over units, and its SD."""
    scored, answer = scored_rows(trials, protocol), protocol.answer_column
    place = trials["trial"].to_numpy() / trials["trial"].max()
    parts = {
        "": scored,
        ", early in a block": scored & (place <= 1 / 3),
        ", late in a block": scored & (place > 2 / 3),
    }
    for column in protocol.columns:
        if column.kind == "label" and column.levels and column.name != answer and column.name in trials:
            marks = {level: scored & (trials[column.name] == level).to_numpy(bool) for level in column.levels}
            parts |= {
                f", {column.name} {level}": rows for level, rows in marks.items() if (rows != scored).any()
            }
    series: dict[str, tuple[Array, Mask]] = {}
    for name, values in _outcomes(trials, protocol).items():
        series |= {f"{name}{part}": (values, rows) for part, rows in parts.items()}
    codes, blocks = pd.factorize(trials[answer])[0], trials["block"].to_numpy()
    follows = scored & np.roll(scored, 1) & (units == np.roll(units, 1)) & (blocks == np.roll(blocks, 1))
    repeats = (codes == np.roll(codes, 1)).astype(float)
    series["same answer as before"] = repeats, follows
    if OUTCOME in trials and pd.api.types.is_numeric_dtype(trials[OUTCOME]):
        good = np.roll(trials[OUTCOME].to_numpy(float) > trials[OUTCOME].mean(), 1)
        series["same answer after a good outcome"] = repeats, follows & good
        series["same answer after a poor outcome"] = repeats, follows & ~good
    found = {}
    for name, (values, rows) in series.items():
        counts = np.bincount(units, rows & ~np.isnan(values))
        if (
            len(means := np.bincount(units, np.nan_to_num(values) * rows)[counts > 0] / counts[counts > 0])
            > 1
        ):
            found[name, "mean"], found[name, "SD"] = float(means.mean()), float(means.std(ddof=1))
    return found


def _outcomes(trials: pd.DataFrame, protocol: Protocol) -> dict[str, Array]:
    """The answer where it is a number, and the paradigm's score where the table has what that needs."""
    answers = trials[protocol.answer_column]
    found = (
        {protocol.answer_column: answers.to_numpy(float)} if pd.api.types.is_numeric_dtype(answers) else {}
    )
    for score in (default_score(protocol), OUTCOME):
        with suppress(InputError):
            found[str(score) if str(score).isidentifier() else "score"] = trial_scores(
                trials, protocol, str(score)
            ).to_numpy()
            break
    return found

"""Posterior predictive checks: people drawn from the posterior play the protocol, and are measured like the
real ones. Times, amounts and ratings are drawn on the real trials instead, which needs no protocol.
"""

from contextlib import suppress

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.participant import cohort
from ...protocols.protocol import Protocol
from ..common.arrays import Array, Indices, Mask
from ..models.rows import group_numbers, scored_rows, visit_columns
from ..models.schedule_table import ScheduleTable
from ..models.score import default_score, trial_scores
from ..models.simulation import play
from ..models.timed import Timed
from .posterior_fit import PosteriorFit

REPLICAS, MOST_UNITS = 40, 80
MISFIT = 3.0  # SDs of the replicas
OUTCOME = "outcome"
QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
Measures = dict[tuple[str, str], float]


def response_checks(fit: PosteriorFit) -> pd.DataFrame:
    """As `predictive_checks`, of the times, amounts and ratings that a model explains."""
    if fit.likelihood.binding.plain:
        return pd.DataFrame()
    own, random = fit.cohort, np.random.default_rng(fit.sampling.seed)
    units = np.sort(random.permutation(len(own.labels))[:MOST_UNITS])
    draws = random.choice(fit.draws.people.shape[1], REPLICAS)
    points = fit.draws.people[:, draws][..., units].astype(float)
    times, tables = [decision.time for decision in own.protocol.decisions], []
    for name, drawn in fit.likelihood.replicas(points, units, random).items():
        rows = np.flatnonzero(~np.isnan(drawn).all(axis=0))
        trials, values = own.trials.take(rows), np.vstack([fit.likelihood.data.numbers(name), drawn])[:, rows]
        parts = _parts(trials, np.ones(len(trials), bool), own.protocol)
        # A diffusion's time does not depend on its choice, so the real choices may sort the drawn times.
        if name == times[0] and "correct" in trials and fit.likelihood.data.first.most_offered == 2:
            correct = pd.to_numeric(trials["correct"], errors="coerce").to_numpy(float)
            parts |= {", correct": correct == 1, ", incorrect": correct == 0}
        table, owners = pd.DataFrame(values.T), own.units[rows]
        people = {f"{name}, quantile {share:g}": table.groupby(owners).quantile(share) for share in QUANTILES}
        if name not in times:
            people |= {f"{name}, SD": table.groupby(owners).std(), name: table.groupby(owners).mean()}
        for part, marked in list(parts.items())[1:]:
            groups = table[marked].groupby(owners[marked])
            people |= (
                {f"{name}, median{part}": groups.median()} if name in times else {name + part: groups.mean()}
            )
        found = pd.DataFrame({
            (measure, statistic): summary
            for measure, each in people.items()
            if len(each) > 1
            for statistic, summary in (("mean", each.mean()), ("SD", each.std()))
        })  # fmt: skip
        observed, *replicas = (dict(row.dropna()) for _, row in found.iterrows()) if len(found) else ({},)
        tables.append(_compared(observed, replicas).assign(of=name))
    return fit.labelled(pd.concat(tables)) if tables else pd.DataFrame()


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
    deadlines = {
        answers.decision.deadline: float(np.median(answers.deadlines()))
        for name, way in fit.likelihood.binding.ways.items()
        if isinstance(way, Timed) and (answers := fit.likelihood.data.answers(name))
    }
    schedules = ScheduleTable(players, [protocol.schedule(player) for player in players], deadlines)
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
    return fit.labelled(_compared(observed, replicas).assign(of=protocol.answer_column))


def _compared(observed: Measures, replicas: list[Measures]) -> pd.DataFrame:
    rows = []
    for name, value in observed.items():
        if len(found := np.array([replica[name] for replica in replicas if name in replica])) == REPLICAS:
            (lower, upper), mean, sd = np.quantile(found, (0.025, 0.975)), found.mean(), found.std(ddof=1)
            rows.append((*name, value, mean, lower, upper, bool(abs(value - mean) > MISFIT * sd + 1e-9)))
    return pd.DataFrame(
        rows, columns=["measure", "statistic", "observed", "predicted", "lower", "upper", "misfit"]
    )


def _require_alike(real: pd.DataFrame, scheduled: pd.DataFrame, protocol: Protocol) -> None:
    lengths = [
        table.groupby([*visit_columns(table), "block"])["trial"].max().median() for table in (real, scheduled)
    ]
    faults = [] if abs(lengths[0] / lengths[1] - 1) < 0.25 else ["the length of a block"]
    for column in protocol.columns:
        if column.kind == "label" and column.levels and column.name in real and column.name in scheduled:
            faults += [] if real[column.name].nunique() == scheduled[column.name].nunique() else [column.name]
        if column.kind == "number" and column.required and column.name in scheduled and not column.answer:
            faults += [] if real[column.name].dropna().isin(scheduled[column.name]).all() else [column.name]
    if faults:
        raise InputError(
            f"{protocol.name} differs from these trials in {' and '.join(faults)}: describe them in a "
            "protocol file, and pass it with --protocol"
        )


def _parts(trials: pd.DataFrame, scored: Mask, protocol: Protocol) -> dict[str, Mask]:
    """All of these rows, and those of each condition, by the words that follow a measure's name."""
    answers = [decision.column for decision in protocol.decisions]
    place = trials["trial"].to_numpy() / trials["trial"].max()
    parts = {
        "": scored,
        ", early in a block": scored & (place <= 1 / 3),
        ", late in a block": scored & (place > 2 / 3),
    }
    for column in protocol.columns:
        if column.kind == "label" and column.levels and column.name not in answers and column.name in trials:
            marks = {level: scored & (trials[column.name] == level).to_numpy(bool) for level in column.levels}
            parts |= {
                f", {column.name} {level}": rows for level, rows in marks.items() if (rows != scored).any()
            }
    return parts


def _measures(trials: pd.DataFrame, units: Indices, protocol: Protocol) -> Measures:
    """For each measure of a unit: its mean over units, and its SD."""
    scored, answer = scored_rows(trials, protocol), protocol.answer_column
    parts = _parts(trials, scored, protocol)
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

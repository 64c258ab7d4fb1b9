"""Rhoads et al.'s two tasks together, and whether a task's difficulty decides how people solve it."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import logsumexp

from ....protocols.errors import InputError
from ....protocols.tables import read_sheet
from ....protocols.tables.participants import ID, listed
from ...common.arrays import Array
from ...fitting import Fit
from ...fitting.selection import select
from ...pipeline import rows
from ...pipeline.steps import Pipeline
from ...report.figures import COLOURS, GREY, Palette, new_figure, plain

DIFFICULTY, COMBINED = "difficulty", "combined"
EVIDENCE, FAMILY_EVIDENCE = "log_evidence_", "log_bayes_factor_1q"
SELECTION = "random-effects Bayesian selection"


def analyse(pipeline: Pipeline, fit: Fit, shares: pd.DataFrame | None) -> None:
    """`fit` holds the pre-registered models. Each person's row is saved, for the other task's run to pool."""
    people, evidence = pipeline.people, fit.evidence.pivot(index=ID, columns="model", values="log_evidence")
    families = {model.name: model.family for model in fit.models}
    own = evidence[list(families)].add_prefix(EVIDENCE).rename_axis(columns=None)
    own = own.assign(
        task=pipeline.data.protocol.name, favourite=None if shares is None else shares.idxmax(axis=1)
    )
    own[DIFFICULTY] = people.traits.get(DIFFICULTY, people.covariates.get(DIFFICULTY, np.nan))
    if set(families.values()) >= {"1Q", "2Q"}:
        first, second = (
            evidence[[name for name in families if families[name] == kind]] for kind in ("1Q", "2Q")
        )
        own[FAMILY_EVIDENCE] = logsumexp(first, 1, 1 / first.shape[1]) - logsumexp(
            second, 1, 1 / second.shape[1]
        )
    own = own.reset_index()
    pipeline.result.table("strategies", "Each person's evidence for each model", layout="file").put(own)
    samples = {pipeline.data.protocol.name: own}
    if pipeline.pool_with:
        other = _read(pipeline.pool_with, own, pipeline.data.simulated)
        samples |= {other["task"].iloc[0]: other, COMBINED: pd.concat([own, other], ignore_index=True)}
        _together(pipeline, samples[COMBINED], families)
    _difficulty(pipeline, samples)


def _read(folder: Path, own: pd.DataFrame, simulated: bool) -> pd.DataFrame:
    if not (path := folder / "strategies.tsv").is_file():
        raise InputError(
            f"--pool-with: {folder} is no folder that `stats --as-published` wrote for this paradigm"
        )
    other = read_sheet(path)
    models = [sorted(table.filter(like=EVIDENCE).columns.str.lower()) for table in (own, other)]
    if models[0] != models[1] or not len(other) or not {ID, "task", "favourite", DIFFICULTY} <= set(other):
        raise InputError(
            f"--pool-with: {folder} compared other models; run both tasks with the same --models"
        )
    if other["task"].iloc[0] == own["task"].iloc[0]:
        raise InputError(
            f"--pool-with: {folder} is also of {own['task'].iloc[0]}; name the other task's results"
        )
    if ("simulated" in other) != simulated:
        raise InputError(f"--pool-with: only one of {folder} and these data is simulated")
    return other.rename(columns={name.lower(): name for name in own.columns})


def _together(pipeline: Pipeline, people: pd.DataFrame, families: dict[str, str | None]) -> None:
    result = pipeline.result
    result.section("Both tasks together")
    if len(twice := people.loc[people[ID].duplicated(), ID]):
        result.warnings.append(f"In both tasks, and counted as two people each: {listed(twice)}.")
    caption = "The option that each person chose most often when it was offered."
    result.table("between_tasks", "Whether the tasks differ in their choices", caption).add(
        rows.chi_square, people["task"], people["favourite"]
    )
    if len(families) < 2:
        result.leave_out("Combined model comparison", "only one model was fitted")
        return
    evidence = people[[EVIDENCE + name for name in families]].to_numpy(float)
    models = pd.DataFrame(
        {"model": list(families), "log_evidence": evidence.sum(axis=0), **_chances(evidence)}
    )
    caption = "Each task has a group prior of its own, and everyone's evidence enters one selection."
    result.table("combined_models", "Combined model comparison", caption).put(models.assign(method=SELECTION))
    result.plot("combined_models", "The combined sample.", draw_chances, models.set_index("model")["pxp"])
    known = [family for family in families.values() if family]
    if len(set(known)) > 1:
        chances = _chances(evidence[:, list(map(bool, families.values()))], known)
        table = pd.DataFrame({"family": list(dict.fromkeys(known)), **chances})
        result.table("combined_families", "Combined families of models").put(table.assign(method=SELECTION))
        result.plot(
            "combined_families", "The combined sample.", draw_chances, table.set_index("family")["pxp"]
        )


def _chances(evidence: Array, families: list[str] | None = None) -> dict[str, object]:
    found = select(evidence, families)
    return {"n": len(evidence), "frequency": found.frequency, "xp": found.xp, "pxp": found.pxp}


def _difficulty(pipeline: Pipeline, samples: dict[str, pd.DataFrame]) -> None:
    rated = {
        task: own for task, own in samples.items() if own[DIFFICULTY].notna().any() and FAMILY_EVIDENCE in own
    }
    if not rated:
        pipeline.result.notes.append(
            f"The control analysis of difficulty needs a column `{DIFFICULTY}` of "
            "ratings among the traits or "
            "covariates, and models of both families."
        )
        return
    pipeline.result.section("Difficulty")
    caption = "Each person's rating against their log Bayes factor for one value (1Q) over two (2Q)."
    table = pipeline.result.table("difficulty", "Whether difficulty predicts the strategy", caption)
    for task, own in rated.items():
        table.add(rows.spearman, own[DIFFICULTY].astype(float), own[FAMILY_EVIDENCE], task=task)


def draw_chances(palette: Palette, pxp: "pd.Series[float]") -> Figure:
    figure, (panel,) = new_figure(size=(6.0, 1.0 + 0.3 * len(pxp)))
    bars = panel.barh(list(map(plain, pxp.index)), pxp, color=np.where(pxp == pxp.max(), COLOURS[0], GREY))
    panel.bar_label(bars, fmt="{:.3f}", padding=3)
    panel.set(xlim=(0, 1.1), ylim=(len(pxp) - 0.4, -0.6), xlabel="Protected exceedance probability")
    return figure

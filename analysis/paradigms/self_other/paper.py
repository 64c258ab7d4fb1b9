"""Rhoads et al. (2025): learning when each choice affects both oneself and another person."""

from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from ....protocols.errors import InputError
from ....protocols.paradigms.self_other import FAVOURED
from ....protocols.tables.participants import ID
from ...fitting import Fit
from ...pipeline import differences, plots, population, rows
from ...pipeline.result import Table
from ...pipeline.steps import Pipeline, subset
from ...report.figures import stretch_middles
from . import paper_tasks
from .measures import choice_shares, kinds_of
from .models import LAYOUT, RATES, SENSITIVITY_MODELS

MODEL = "1q-4a1b"
POOLS_TASKS = True
TARGETS, VALENCES = ["other", "self"], ["neg", "pos"]  # the first is the reference
CENTRED = "Traits and covariates are centred, and keep their units."


def analyse(pipeline: Pipeline) -> None:
    differences.note_what_is_lacking(pipeline)
    shares = _shares(pipeline)
    differences.of_sample(pipeline)
    behaviour = _points(pipeline)
    if shares is not None:
        _choices(pipeline, shares)
        behaviour = behaviour.join(shares[list(FAVOURED)])
    _outcomes(pipeline)
    pipeline.result.section("Models")
    if (fit := pipeline.fit(MODEL)) is not None:
        paper_tasks.analyse(
            pipeline, _compare(pipeline, fit), None if shares is None else shares[list(FAVOURED)]
        )
    if (estimates := pipeline.estimates(fit, MODEL, "target", TARGETS)) is None:
        return
    pipeline.result.section("Learning rates")
    population.contrasts(pipeline, fit, MODEL, LAYOUT.contrasts)
    _learning_rates(pipeline, estimates)
    table = pipeline.result.table("parameters_and_behaviour", "Parameters against points and choices")
    for parameter, measure in product(estimates.columns, behaviour.columns):
        table.add(
            rows.spearman, estimates[parameter], behaviour[measure], parameter=parameter, measure=measure
        )
    differences.save(pipeline, behaviour.join(estimates))
    differences.by_trait(
        pipeline,
        pipeline.people,
        estimates[RATES].where(estimates[RATES] > 0).apply(np.log).add_prefix("log_"),
    )


def measures(pipeline: Pipeline) -> dict[str, "pd.Series[float]"]:
    """For each trial, the outcome that was shown for each target, and which kind of option was chosen."""
    trials = pipeline.answers
    found = {f"outcome_{name}": trials["outcome"].where(trials["target"] == name) for name in TARGETS[::-1]}
    with suppress(InputError):
        labels = kinds_of(trials["choice"])
        found |= {
            f"chose_{kind}": (trials["choice"] == label).astype(float).where(trials["choice"].notna())
            for kind, label in labels.items()
        }
    return found


def exclude(pipeline: Pipeline) -> None:
    _shares(pipeline)


def _shares(pipeline: Pipeline) -> pd.DataFrame | None:
    """How often each person who stays chose each option, over all their sessions."""
    pooled = replace(pipeline.data, trials=pipeline.answers.drop(columns="session", errors="ignore"))
    try:
        shares = choice_shares(pooled)
    except InputError as error:
        pipeline.result.leave_out("Choice frequencies, and the exclusion rule that needs them", str(error))
        return None
    if pipeline.paper_exclusions:
        pipeline.drop(
            pd.Series("chose the mutually costly option most often", shares.index[shares["exclude"]])
        )
    return shares.drop(columns="exclude").reindex(pipeline.people.group.index)


def _points(pipeline: Pipeline) -> pd.DataFrame:
    """The mean outcome of a choice for each target. Hidden outcomes count, where the table has them."""
    trials = pipeline.answers.dropna(subset="choice")
    hidden = trials.get("hidden_outcome", np.nan)
    points = {
        f"points_{name}": trials["outcome"].where(trials["target"] == name, hidden) for name in TARGETS[::-1]
    }
    return pd.DataFrame(points).groupby(trials[ID]).mean()


def _choices(pipeline: Pipeline, shares: pd.DataFrame) -> None:
    pipeline.result.section("Choices")
    long = pipeline.with_group(shares.reset_index().melt(ID, list(FAVOURED), "option", "share_when_offered"))
    caption = "How often each option was chosen: each person, and the mean with its standard error."
    long["option"] = long["option"].str.replace("_", "\n")
    pipeline.result.plot("choices", caption, plots.dots, long, "option", "share_when_offered", "group")
    differences.by_group(
        pipeline, pipeline.people, shares.loc[:, shares.any()], "choices", "Shares of choices"
    )
    if pipeline.grouped:
        favourite = shares[list(FAVOURED)].idxmax(axis=1)
        table = pipeline.result.table("favourite_option", "Whether the groups favour different options")
        table.add(rows.chi_square, pipeline.people.group, favourite)


def _outcomes(pipeline: Pipeline) -> None:
    pipeline.result.section("Outcomes")
    trials = pipeline.answers.dropna(subset="choice")
    trials = trials.assign(target=pd.Categorical(trials["target"], TARGETS))
    width = max(1, trials["trial"].max() // 10)
    binned = pipeline.with_group(trials.assign(trial=stretch_middles(trials["trial"], width)))
    caption = "The outcome shown, from -1 (loss) to 1 (gain): means over people, with one standard error."
    pipeline.result.plot("outcomes", caption, plots.curves, binned, "trial", "outcome", "target", "group")
    trials = rows.in_tens(trials)
    caption = f"Trial is counted within a block, centred, and in tens. {CENTRED}"
    table = pipeline.result.table("outcome_model", "Outcome by trial and target", caption, layout="apart")
    _models(pipeline, table, trials, "outcome ~ trial * target", "1 + trial * target")
    caption = "Without random slopes, chance differences between people pass for effects of a group or trait."
    table = pipeline.result.table(
        "outcome_model_intercepts", "Outcome, with random intercepts only", caption, "file"
    )
    _models(pipeline, table, trials, "outcome ~ trial * target", "1")


def _compare(pipeline: Pipeline, fit: Fit) -> Fit:
    """The pre-registered models first, since the others would tip the balance of the families."""
    added = {model.name for model in SENSITIVITY_MODELS}
    main = subset(fit, [model.name for model in fit.models if model.name not in added])
    pipeline.compare(main)
    if len(families := main.families()):
        caption = "A 1Q model integrates both people's outcomes into one value; a 2Q model keeps two."
        method = "random-effects Bayesian selection among families of equal prior weight"
        pipeline.result.table("families", "Families of models", caption).put(families.assign(method=method))
        pipeline.result.plot(
            "families", caption, paper_tasks.draw_chances, families.set_index("family")["pxp"]
        )
    if len(main.models) < len(fit.models):
        integrated = subset(fit, [model.name for model in fit.models if model.family == "1Q"])
        pipeline.compare(integrated, "sensitivity_models", "Learning rates against sensitivity to outcomes")
    return main


def _learning_rates(pipeline: Pipeline, estimates: pd.DataFrame) -> None:
    rates = estimates.reset_index().melt(ID, RATES, "parameter", "learning_rate")
    parts = rates["parameter"].str.split("_", expand=True)
    rates = rates.assign(target=pd.Categorical(parts[1], TARGETS), valence=pd.Categorical(parts[2], VALENCES))
    shown = pipeline.with_group(
        rates.assign(valence=parts[2].map({"pos": "better", "neg": "worse"}) + " than expected")
    )
    caption = "Each person, and the mean with its standard error."
    pipeline.result.plot(
        "learning_rates", caption, plots.dots, shown, "target", "learning_rate", "group", False, "valence"
    )
    caption = f"Indicator coding: the intercept is for the other person and a negative error. {CENTRED}"
    table = pipeline.result.table(
        "learning_rate_model", "Log learning rate by target and valence", caption, "apart"
    )
    _models(pipeline, table, rates, "log(learning_rate) ~ target * valence", "1")
    differences.by_group(pipeline, pipeline.people, estimates, "parameters", "Parameters")


def _models(pipeline: Pipeline, table: Table, data: pd.DataFrame, fixed: str, random: str) -> None:
    """A model alone, crossed with the group, and crossed with each trait; each also with each covariate."""
    people = pipeline.people
    data = data.drop(columns=["group", "trait", "covariate"], errors="ignore")
    moderators = [("none", "", data)]
    if pipeline.grouped:
        moderators.append(("group", " * group", pipeline.with_group(data)))
    moderators += [
        (str(name), " * trait", _beside(data, "trait", scores)) for name, scores in people.traits.items()
    ]
    for name, crossed, known in moderators:
        formula = f"{fixed}{crossed} + ({random} | {ID})"
        table.add(rows.coefficients, formula, known, moderator=name, covariate="none")
        for covariate, scores in people.covariates.items():
            controlled = _beside(known, "covariate", scores)
            table.add(
                rows.coefficients, f"{formula} + covariate", controlled, moderator=name, covariate=covariate
            )


def _beside(data: pd.DataFrame, name: str, scores: "pd.Series[float]") -> pd.DataFrame:
    centred = scores - scores.mean() if pd.api.types.is_numeric_dtype(scores) else scores
    return data.assign(**{name: data[ID].map(centred)}).dropna(subset=name)

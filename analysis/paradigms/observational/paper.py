"""Collette et al. (2017): learning from the choices of an agent of similar or opposite taste."""

from dataclasses import replace
from itertools import product

import pandas as pd

from ....protocols.errors import InputError
from ....protocols.tables.participants import ID, listed
from ...fitting import Fit
from ...pipeline import differences, plots, rows
from ...pipeline.steps import Pipeline, subset
from ...report.figures import stretch_middles
from .measures import RANKS, indices_of, offers_of, ratios_of
from .models import MODELS, PUBLISHED

MAIN_MODELS = ["inverse-rl", "imitation"]
AGENTS = ["similar", "dissimilar"]
LEARNING_SHARE = 1 / 3  # of a block; the paper draws the agent's plateau but gives no number
CURVE_POINTS = 10


def analyse(pipeline: Pipeline) -> None:
    differences.of_sample(pipeline)
    _preference_learning(pipeline)
    try:
        offers = offers_of(replace(pipeline.data, trials=pipeline.answers)).drop(
            columns="session", errors="ignore"
        )
    except InputError as error:
        pipeline.result.leave_out("Choice ratios and all that follows from them", str(error))
        _models(pipeline)
        return
    offers["agent"] = pd.Categorical(offers["agent"], AGENTS)
    ratios = ratios_of(offers)
    _choice_ratios(pipeline, offers, ratios)
    indices = _agreement(pipeline, offers, ratios)
    if (fit := _models(pipeline)) is not None:
        _predictions(pipeline, fit, offers[offers["actor"] == "self"])
    differences.of_measures(
        pipeline, _by_agent(indices, "si_index").add_prefix("si_"), "Social-information index"
    )


def measures(pipeline: Pipeline) -> dict[str, "pd.Series[float]"]:
    """For each of the participant's own trials, whether they chose their own better machine."""
    trials = pipeline.answers
    own = (
        offers_of(replace(pipeline.data, trials=trials))
        .query("actor == 'self'")
        .sort_values("machine", kind="stable")
    )
    better = (
        own.loc[~own.index.duplicated(), "chosen"]
        .astype(float)
        .reindex(range(len(trials)))
        .set_axis(trials.index)
    )
    return {f"chose_better_{agent}": better.where(trials["agent"] == agent) for agent in AGENTS}


def _by_agent(table: pd.DataFrame, column: str) -> pd.DataFrame:
    means = table.groupby([ID, "agent"], observed=True)[column].mean().unstack()
    return means.set_axis(list(map(str, means.columns)), axis=1).reindex(columns=AGENTS)


def _preference_learning(pipeline: Pipeline) -> None:
    result, trials = pipeline.result, pipeline.data.trials
    known = [name for name in ("recall", "similarity") if name in trials and trials[name].notna().any()]
    if not known:
        result.leave_out("Knowledge of the agents' tastes", "the trials have no recall or similarity")
        return
    result.section("Knowledge of the agents' tastes")
    caption = "Recall is the share of pairs of foods in the right order; similarity is rated from 1 to 7."
    table = result.table("tastes", "Recall and rated similarity", caption)
    for measure, agent in product(known, AGENTS):
        table.put(rows.described(_by_agent(trials, measure)[agent]), measure=measure, agent=agent)
    if "similarity" in known:
        rated = _by_agent(trials, "similarity")
        if len(wrong := rated.index[rated["similar"] <= rated["dissimilar"]]):
            result.warnings.append(f"Did not rate the similar agent as the more similar: {listed(wrong)}.")


def _choice_ratios(pipeline: Pipeline, offers: pd.DataFrame, ratios: pd.DataFrame) -> None:
    result = pipeline.result
    result.section("Choice ratios")
    width = max(1, offers["trial"].max() // CURVE_POINTS)
    best = offers[offers["machine"] == "best"].assign(
        trial=lambda table: stretch_middles(table["trial"], width),
        chose_the_best=lambda table: table["chosen"].astype(float),
    )
    caption = (
        "Choices of the actor's own best machine, when offered: means over people, with one standard error."
    )
    result.plot("learning_curves", caption, plots.curves, best, "trial", "chose_the_best", "actor", "agent")
    caption = (
        "Machines are ranked by each actor's own taste. Each person, and the mean with its standard error."
    )
    result.plot("choice_ratios", caption, plots.dots, ratios, "machine", "ratio", "actor", False, "agent")
    summary = result.table("choice_ratios", "How often each machine was chosen when it was offered")
    for (agent, actor, machine), own in ratios.groupby(["agent", "actor", "machine"], observed=True):
        summary.put(rows.described(own["ratio"]), agent=agent, actor=actor, machine=machine)

    plateau = round(LEARNING_SHARE * offers["trial"].max())
    late = ratios_of(offers[(offers["trial"] > plateau) & (offers["actor"] == "self")])
    caption = f"Participants' own choices after trial {plateau}, by when the agent has stopped improving."
    tests = result.table("choice_ratio_tests", "Choice ratios, similar minus dissimilar", caption)
    for machine in RANKS:
        pair = _by_agent(late[late["machine"] == machine], "ratio")
        tests.add(rows.t_test, pair["similar"] - pair["dissimilar"], 0, "paired t test", machine=machine)


def _agreement(pipeline: Pipeline, offers: pd.DataFrame, ratios: pd.DataFrame) -> pd.DataFrame:
    """How closely people's choices follow the agent's. Returns each person's indices."""
    result = pipeline.result
    result.section("Agreement with the agent")
    wide = ratios.pivot_table("ratio", [ID, "machine", "agent"], "actor", observed=True)
    wide = wide.reindex(columns=["self", "agent"])
    pairs = {agent: wide[wide.index.get_level_values("agent") == agent] for agent in AGENTS}
    caption = "Over all people and machines, so the p values count each person three times."
    pooled = result.table("agreement", "Participants' choice ratios against the agent's", caption)
    for agent, pair in pairs.items():
        pooled.add(rows.spearman, pair["self"], pair["agent"], agent=agent)
    caption = "Similar is first. The paper halves this p value, since it predicted the direction."
    result.table("agreement_between_agents", "Agreement, between the agents", caption).add(
        rows.spearman_difference, *pairs.values()
    )

    indices = indices_of(ratios)
    caption = "The index is 1 for the agent's own pattern of choices, and 0 for its mirror image."
    each = result.table("agreement_by_person", "Each person's agreement with the agent", caption)
    caption = f"Similar is first. {rows.RANK_CAPTION}"
    tests = result.table("agreement_by_person_tests", "Personal agreement, between the agents", caption)
    for measure in ("rank_correlation", "si_index"):
        values = _by_agent(indices, measure)
        for agent in AGENTS:
            each.put(rows.described(values[agent]), measure=measure, agent=agent)
        tests.add(rows.signed_rank, values["similar"], values["dissimilar"], pipeline.seed, measure=measure)
    own = offers[offers["actor"] == "self"]
    without_best = own[~own.index.isin(own.index[own["machine"] == "best"])]
    mid_over_worst = _by_agent(without_best[without_best["machine"] == "mid"], "chosen")
    table = result.table(
        "index_and_middle_machine", "The index against choices of the middle over the worst machine"
    )
    for agent in AGENTS:
        table.add(rows.spearman, _by_agent(indices, "si_index")[agent], mid_over_worst[agent], agent=agent)
    return indices


def _models(pipeline: Pipeline) -> Fit | None:
    pipeline.result.section("Models")
    published = {model.name: model for model in PUBLISHED}
    chosen = [published[own.name] if own in MODELS else own for own in pipeline.models or MODELS]
    pipeline.models = chosen + [
        published[name] for name in MAIN_MODELS if name not in [m.name for m in chosen]
    ]
    pipeline.result.notes.append(
        "As in the paper, beta lies from 2 to 22, and imitation has an inversion, theta."
    )
    if (fit := pipeline.fit(*MAIN_MODELS)) is None:
        return None
    main = subset(fit, MAIN_MODELS)
    pipeline.compare(main, "main_models", "Inverse reinforcement learning against imitation")
    evidence = main.evidence.assign(bic=-2 * main.evidence["log_evidence"])
    pipeline.result.table("evidence", "Each person's BIC under both", layout="file").put(evidence)
    bic = evidence.pivot_table("bic", [ID, "agent"], "model").add_prefix("BIC of ").reset_index()
    x, y = (f"BIC of {model}" for model in MAIN_MODELS)
    caption = "Each person. Above the line, inverse reinforcement learning explains their choices better."
    pipeline.result.plot("bic", caption, plots.against, bic, x, [y], y, "agent")
    if len(fit.models) > len(MAIN_MODELS):
        pipeline.compare(fit, "models", "All models")
    pipeline.result.table("parameters", "Each person's parameters", layout="file").put(fit.parameters)
    return fit


def _predictions(pipeline: Pipeline, fit: Fit, own: pd.DataFrame) -> None:
    """Each model's choice ratios beside the people's. The middle machine tells the models apart."""
    models = [model.name for model in fit.models]
    own = own.assign(observed=own["chosen"].astype(float))
    for model in models:
        made = fit.trials(model)["choice_probability"].to_numpy()[own.index]
        own[model] = own["observed"] * made + (1 - own["observed"]) * (1 - made)
    people = own.groupby([ID, "agent", "machine"], observed=True)[["observed", *models]].mean().reset_index()
    means = people.groupby(["agent", "machine"], observed=True)[["observed", *models]].mean().reset_index()
    pipeline.result.table("predicted_ratios", "Mean choice ratios, and each model's predictions").put(means)
    middle = people[people["machine"] == "mid"].rename(columns={"observed": "choice_ratio"})
    caption = "Each person's choices of their middle machine, against the two models' predictions."
    pipeline.result.plot(
        "middle_machine", caption, plots.against, middle, "choice_ratio", MAIN_MODELS, "predicted", "agent"
    )
    table = pipeline.result.table(
        "middle_machine", "Predicted against observed choices of the middle machine"
    )
    for (agent, members), model in product(middle.groupby("agent", observed=True), models):
        table.add(rows.spearman, members["choice_ratio"], members[model], agent=agent, model=model)

"""Cutler et al. (2021): learning for oneself, another person and no one, by group and trait."""

from itertools import combinations, product

import pandas as pd

from ....protocols.tables.participants import ID
from ...pipeline import differences, plots, population, rows
from ...pipeline.people import People
from ...pipeline.steps import Pipeline
from . import paper_traits

MODEL = "3a1b"
RECIPIENTS = ["self", "other", "noone"]
RATES = [f"alpha_{recipient}" for recipient in RECIPIENTS]
OUTLYING_SD, OUTLYING_RATES = 3, 2


def analyse(pipeline: Pipeline) -> None:
    differences.note_what_is_lacking(pipeline)
    differences.of_sample(pipeline)
    trials = _scored(pipeline)
    accuracy = None if trials is None else _learning(pipeline, trials)
    pipeline.result.section("Models")
    if (fit := pipeline.fit(MODEL)) is not None:
        pipeline.compare(fit)
    estimates = pipeline.estimates(fit, MODEL, "recipient", RECIPIENTS)
    outliers = [] if estimates is None else _outliers(pipeline, estimates[RATES])
    if trials is not None:
        _choice_model(pipeline, trials[~trials[ID].isin(outliers)])
    if estimates is None:
        return
    estimates = estimates.drop(outliers)
    people = pipeline.people.only(estimates.index)
    estimates[paper_traits.RELATIVE] = estimates["alpha_other"] - estimates["alpha_self"]
    pipeline.result.section("Learning rates")
    population.contrasts(
        pipeline, fit, MODEL, {f"{b} - {a}": {b: 1, a: -1} for a, b in combinations(RATES, 2)}
    )
    _learning_rates(pipeline, people, estimates)
    if accuracy is not None:
        _rates_and_accuracy(pipeline, people, estimates, accuracy.reindex(estimates.index))
    differences.save(pipeline, estimates if accuracy is None else accuracy.join(estimates))
    paper_traits.analyse(
        pipeline, people, estimates[[*RATES, paper_traits.RELATIVE]], estimates[["temperature"]]
    )


def measures(pipeline: Pipeline) -> dict[str, "pd.Series[float]"]:
    """For each trial, by recipient: whether the better symbol was chosen."""
    if (trials := _scored(pipeline)) is None:
        return {}
    return {f"accuracy_{name}": trials["correct"].where(trials["recipient"] == name) for name in RECIPIENTS}


def _scored(pipeline: Pipeline) -> pd.DataFrame | None:
    """The answered trials, if they say which symbol was the better."""
    trials = pipeline.answers
    if "correct" not in trials and set(trials["choice"].dropna()) <= {"high", "low"}:
        trials = trials.assign(correct=trials["choice"].map({"high": 1.0, "low": 0.0}))
    if "correct" not in trials or trials["correct"].isna().all():
        reason = "it needs a column `correct`, or choices that are labelled high and low"
        pipeline.result.leave_out("Analyses of accuracy", reason)
        return None
    trials = trials.dropna(subset=["choice", "correct"])
    return trials.assign(recipient=pd.Categorical(trials["recipient"], RECIPIENTS))


def _learning(pipeline: Pipeline, trials: pd.DataFrame) -> pd.DataFrame:
    """Whether people learned to choose the better symbol. Returns each one's accuracy."""
    result = pipeline.result
    accuracy = trials.pivot_table("correct", ID, "recipient", observed=False).reindex(columns=RECIPIENTS)
    accuracy = accuracy.set_axis([f"accuracy_{recipient}" for recipient in RECIPIENTS], axis=1)
    accuracy["accuracy"] = trials.groupby(ID)["correct"].mean()
    trials = pipeline.with_group(trials)

    result.section("Learning")
    caption = "Choices of the better symbol over a block: means over people, with one standard error."
    result.plot("learning_curves", caption, plots.curves, trials, "trial", "correct", "recipient", "group")
    chance = result.table("accuracy", "Accuracy against chance")
    slopes = result.table(
        "trial_effects", "Improvement over trials", "The estimate is in logits for ten trials."
    )
    trials = rows.in_tens(trials)
    for (group, members), recipient in product(pipeline.people.split(accuracy).items(), [*RECIPIENTS, "all"]):
        own = members["accuracy" if recipient == "all" else f"accuracy_{recipient}"]
        chance.add(
            rows.t_test,
            own,
            0.5,
            "t test of each person's mean against 0.5",
            group=group,
            recipient=recipient,
        )
        if recipient != "all":
            cell = trials[(trials["group"] == group) & (trials["recipient"] == recipient)]
            formula = f"correct ~ trial + (1 + trial | {ID})"
            slopes.add(rows.one_term, "trial", formula, cell, "binomial", group=group, recipient=recipient)
    return accuracy


def _choice_model(pipeline: Pipeline, trials: pd.DataFrame) -> None:
    pipeline.result.section("Trial-by-trial choices")
    terms = "trial * recipient" + (" * group" if pipeline.grouped else "")
    formula = f"correct ~ {terms} + (1 + trial * recipient | {ID})"
    model = pipeline.result.table(
        "choice_model", "Choices of the better symbol", "Trial is centred, and in tens."
    )
    model.add(rows.coefficients, formula, rows.in_tens(pipeline.with_group(trials)), "binomial")


def _outliers(pipeline: Pipeline, rates: pd.DataFrame) -> list[str]:
    far = ((rates - rates.mean()) / rates.std()).abs()
    far = far.where(far > OUTLYING_SD).dropna(thresh=OUTLYING_RATES)
    if not pipeline.paper_exclusions:
        return []
    reasons = [
        " and ".join(f"{name} is {distance:.2f} SD" for name, distance in row.dropna().items())
        + " from the mean"
        for _, row in far.iterrows()
    ]
    pipeline.result.exclude(far.reset_index(), "analyses of parameters, and the choice model", reasons)
    return list(far.index)


def _learning_rates(pipeline: Pipeline, people: People, estimates: pd.DataFrame) -> None:
    result = pipeline.result
    rates = estimates[RATES].set_axis(RECIPIENTS, axis=1).reset_index()
    rates = pipeline.with_group(rates.melt(ID, RECIPIENTS, "recipient", "learning_rate"))
    rates["recipient"] = pd.Categorical(rates["recipient"], RECIPIENTS)
    caption = "Each person, and the median with its bootstrap standard error."
    result.plot("learning_rates", caption, plots.dots, rates, "recipient", "learning_rate", "group", True)
    wide = pipeline.with_group(estimates.reset_index())
    result.plot("relative_rates", caption, plots.dots, wide, "group", paper_traits.RELATIVE, "group", True)

    terms = "group * recipient" if pipeline.grouped else "recipient"
    model = result.table(
        "learning_rate_model", "Learning rate by recipient" + " and group" * pipeline.grouped
    )
    model.add(rows.coefficients, f"learning_rate ~ {terms} + (1 | {ID})", rates, "gaussian", "robust")
    controlled = result.table(
        "learning_rate_model_controlled", "Learning rate, with a covariate", layout="apart"
    )
    for name, column in people.covariates.items():
        known = rates.assign(covariate=rates[ID].map(column)).dropna(subset="covariate")
        formula = f"learning_rate ~ {terms} + covariate + (1 | {ID})"
        controlled.add(rows.coefficients, formula, known, "gaussian", "robust", covariate=name)

    differences.by_group(pipeline, people, estimates[[*RATES, "temperature"]], "parameters", "Parameters")
    within = result.table("rates_within_groups", "Learning rates between recipients", rows.RANK_CAPTION)
    for (group, members), (second, first) in product(people.split(estimates).items(), combinations(RATES, 2)):
        within.add(
            rows.signed_rank,
            members[first],
            members[second],
            pipeline.seed,
            group=group,
            first=first,
            second=second,
        )
    related = result.table("covariate_correlations", "Learning rates against the covariates")
    for name, column in people.covariates.select_dtypes("number").items():
        differences.correlate(related, people, estimates[RATES], column, (), covariate=str(name))


def _rates_and_accuracy(
    pipeline: Pipeline, people: People, estimates: pd.DataFrame, accuracy: pd.DataFrame
) -> None:
    table = pipeline.result.table("rates_and_accuracy", "Learning rate against accuracy")
    mean_rate = estimates[RATES].mean(axis=1).rename("mean_learning_rate")
    table.add(rows.spearman, mean_rate, accuracy["accuracy"], group="all", recipient="all")
    for (group, members), recipient in product(people.split(estimates).items(), RECIPIENTS):
        columns = members[f"alpha_{recipient}"], accuracy[f"accuracy_{recipient}"]
        table.add(rows.spearman, *columns, group=group, recipient=recipient)
    caption = "Accuracy against the mean of a person's three learning rates, with least-squares lines."
    pipeline.result.plot(
        "rates_and_accuracy", caption, plots.scatters, mean_rate, accuracy[["accuracy"]], people.group
    )

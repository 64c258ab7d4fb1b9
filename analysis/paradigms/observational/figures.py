"""The observational task's behaviour (Figures 1 and 2 of Collette et al. 2017)."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ....protocols.errors import InputError
from ....protocols.paradigms.observational import AGENTS
from ....protocols.tables.cells import names_of
from ...fitting import figures as shared
from ...fitting.figures import CURVES, draw_curve
from ...fitting.result import FitResult
from ...models.rows import visit_columns
from ...report.figures import COLOURS, GREY, draw_people, new_figure, plain, stretch_middles
from ...report.page import Page
from .measures import RANKS, indices_of, offers_of, ratios_of

AGENT_COLOURS = dict(zip(map(str, AGENTS), (COLOURS[5], COLOURS[3]), strict=True))
WATCHED = COLOURS[6]
CONDITION_COLOURS = AGENT_COLOURS | {"agent": WATCHED}
STRETCHES = 10
NEUTRAL_RATING = 4


def add_behaviour(page: Page, fit: FitResult) -> None:
    _add_checks(page, fit.data.trials)
    try:
        offers = offers_of(fit.data)
    except InputError as error:
        page.warning(f"There are no choice ratios. {error}.")
        shared.add_behaviour(page, fit)
    else:
        _add_ratios(page, ratios_of(offers))
        _add_learning(page, fit, offers)
        _add_middle_machine(page, fit, offers)
    _add_evidence(page, fit)


def _add_checks(page: Page, trials: pd.DataFrame) -> None:
    """Whether people knew each agent's taste, as all of the paper's participants did."""
    if not {"recall", "similarity"} <= set(trials):
        return
    keys = [*visit_columns(trials), "agent"]
    checks = trials.groupby(keys, observed=True)[["recall", "similarity"]].first().dropna().reset_index()
    if checks.empty:
        return
    ratings = checks.groupby("agent", observed=True)["similarity"].mean()
    means = " and ".join(f"{mean:.1f} for the {agent} agent" for agent, mean in ratings.items())
    page.text(f"Mean similarity rating, from 1 to 7: {means}.")
    side = np.where(checks["agent"] == "similar", 1, -1)
    for failed, what in (
        (checks["recall"] < 1, "Did not recall the agent's ranking"),
        (side * (checks["similarity"] - NEUTRAL_RATING) <= 0, "Misjudged how similar the agent is"),
    ):
        if failed.any():
            page.warning(f"{what}: {names_of(checks.loc[failed, keys])}.")


def _add_ratios(page: Page, ratios: pd.DataFrame) -> None:
    figure, (bars, index) = new_figure(1, 2, width_ratios=(3, 1))
    whose = ratios["agent"].astype(str).where(ratios["actor"] == "self", "agent")
    for slot, (who, colour) in enumerate({"agent": WATCHED, **AGENT_COLOURS}.items()):
        label = "The agents" if who == "agent" else f"After the {who} agent"
        for rank, rows in ratios[whose == who].groupby("machine", observed=True):
            people = rows.groupby("participant_id", observed=True)["ratio"].mean()
            place = 4 * RANKS.index(str(rank)) + slot
            bars.bar(place, people.mean(), 0.85, color=colour, alpha=0.45, label=label)
            draw_people(bars, place, people, colour, people.sem())
            label = "_"  # once in the legend
    bars.set_xticks(4 * np.arange(len(RANKS)) + 1, [f"{rank.capitalize()} machine" for rank in RANKS])
    bars.set(ylabel="Chosen, when offered", ylim=(0, 1.02))
    figure.legend(frameon=False, loc="outside upper left", ncols=3)
    indices = indices_of(ratios).dropna(subset="si_index")
    for place, (agent, colour) in enumerate(AGENT_COLOURS.items()):
        people = (
            indices[indices["agent"] == agent].groupby("participant_id", observed=True)["si_index"].mean()
        )
        if len(people):
            draw_people(index, place, people, colour, people.sem())
    index.axhline(0, color=GREY, linestyle=":")
    index.set_xticks([0, 1], [agent.capitalize() for agent in AGENT_COLOURS])
    index.set(ylabel="Social-information index", xlim=(-0.6, 1.6))
    page.figure(
        figure,
        "Choice ratios, with the machines ranked by the taste of whoever chose: each participant, and the "
        "mean with its standard error. The index is 1 for ratios like the agent's, and 0 for their reverse.",
    )


def _add_learning(page: Page, fit: FitResult, offers: pd.DataFrame) -> None:
    offers = _with_predictions(offers, fit, fit.best).sort_values("machine", kind="stable")
    better = offers[~offers.index.duplicated()]
    width = -(-better["trial"].max() // STRETCHES)
    better = better.assign(trial=stretch_middles(better["trial"], width))
    figure, (panel,) = new_figure(size=(9, 3.2))
    panel.axhline(0.5, color=GREY, linestyle=":")
    watched = better[better["actor"] == "agent"]
    draw_curve(panel, watched.assign(predicted=watched["observed"]), "trial", WATCHED, "The agents")
    for agent, colour in AGENT_COLOURS.items():
        if len(own := better[(better["actor"] == "self") & (better["agent"] == agent)]):
            draw_curve(panel, own, "trial", colour, f"After the {agent} agent")
    panel.set(xlabel="Trial", ylabel="Chose the better machine")
    panel.legend(frameon=False, ncols=3, loc="lower right")
    page.figure(figure, f"Learning curves. {CURVES.format(model=fit.best)}")


def _add_middle_machine(page: Page, fit: FitResult, offers: pd.DataFrame) -> None:
    middle = offers[(offers["actor"] == "self") & (offers["machine"] == "mid")]
    models = _leaders(fit)
    figure, panels = new_figure(1, len(models), (9, 3.4), sharey=True)
    for panel, model in zip(panels, models, strict=True):
        groups = _with_predictions(middle, fit, model).groupby(["agent", "participant_id"], observed=True)
        _scatter(panel, groups[["predicted", "observed"]].mean())
        panel.set(xlabel=plain(f"Predicted by {model}"), xlim=(0, 1), ylim=(0, 1))
    panels[0].set(ylabel="Choice ratio of the middle machine")
    page.figure(figure, "The middle machine, on which the models differ most: one point for each person.")


def _add_evidence(page: Page, fit: FitResult) -> None:
    if len(models := _leaders(fit)) < 2:
        return
    evidence = fit.evidence.pivot_table("log_evidence", ["agent", "participant_id"], "model", observed=True)
    measure = "BIC" if fit.method == "ml" else "−2 log evidence"
    figure, (panel,) = new_figure(size=(9, 3.4))
    _scatter(panel, -2 * evidence[models])
    panel.set(xlabel=plain(f"{measure} of {models[0]}"), ylabel=plain(f"{measure} of {models[1]}"))
    page.figure(figure, f"Person by person. {models[0]} is the better model above the diagonal.")


def _leaders(fit: FitResult) -> list[str]:
    """The paper's two main models if both were fitted, and otherwise the best two."""
    order = fit.selection().groupby("model")["frequency"].sum().sort_values(ascending=False).index
    main = ["inverse-rl", "imitation"]
    return main if set(main) <= set(order) else list(order[:2])


def _with_predictions(offers: pd.DataFrame, fit: FitResult, model: str) -> pd.DataFrame:
    of_choice = fit.trials(model)["choice_probability"].to_numpy()[offers.index]
    predicted = np.where(offers["chosen"], of_choice, 1 - of_choice)
    return offers.assign(observed=offers["chosen"].astype(float), predicted=predicted)


def _scatter(panel: Axes, points: pd.DataFrame) -> None:
    """The second column against the first, on a square with its diagonal. The index begins with `agent`."""
    for agent, rows in points.groupby(level="agent", observed=True):
        size, colour = np.clip(1500 / len(points), 3, 20), AGENT_COLOURS[str(agent)]
        panel.scatter(
            rows.iloc[:, 0], rows.iloc[:, 1], s=size, color=colour, lw=0, label=str(agent).capitalize()
        )
    limits = (min(*panel.get_xlim(), *panel.get_ylim()), max(*panel.get_xlim(), *panel.get_ylim()))
    panel.axline((0, 0), slope=1, color=GREY, zorder=0)
    panel.set(aspect="equal", xlim=limits, ylim=limits)
    if len(points):
        panel.legend(frameon=False, loc="lower right")

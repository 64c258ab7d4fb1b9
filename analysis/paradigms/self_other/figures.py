"""The self/other task's figures: what was chosen, what it earned, and the four learning rates."""

import pandas as pd
from matplotlib.ticker import MaxNLocator
from scipy.special import stdtrit

from ....protocols.errors import InputError
from ....protocols.paradigms.self_other import FAVOURED, TARGETS
from ....protocols.tables.cells import names_of
from ...fitting import figures as shared
from ...fitting.result import FitResult
from ...report.figures import COLOURS, GREY, draw_people, new_figure, stretch_middles
from ...report.page import Page
from .measures import choice_shares, kinds_of

KIND_COLOURS = dict(zip(FAVOURED, (COLOURS[2], COLOURS[1], COLOURS[0], COLOURS[6]), strict=True))
TARGET_COLOURS = {"self": COLOURS[4], "other": COLOURS[5]}
CONDITION_COLOURS = KIND_COLOURS | TARGET_COLOURS
VALENCES = {"pos": "Better than expected", "neg": "Worse than expected"}
OUTCOME_BINS = 10


def add_behaviour(page: Page, fit: FitResult) -> None:
    try:
        shares = choice_shares(fit.data)
    except InputError as error:
        page.warning(f"{str(error)[0].upper()}{str(error)[1:]}.")
        shared.add_behaviour(page, fit)
    else:
        _add_exclusions(page, shares)
        _add_choices(page, fit, shares)
    _add_outcomes(page, fit.data.trials.dropna(subset="choice"))
    _add_learning_rates(page, fit)


def _add_exclusions(page: Page, shares: pd.DataFrame) -> None:
    flagged = shares[shares["exclude"]].drop(columns="exclude")
    if flagged.empty:
        page.text("Exclusion flag: nobody chose the mutually costly option most often.")
        return
    page.warning(
        f"Exclusion flag: {names_of(flagged.index.to_frame())} chose the mutually costly option most often. "
        "Rhoads et al. left such people out; this fit includes them."
    )
    page.table(flagged.reset_index(), "How often each flagged person chose each option when it was offered.")


def _add_choices(page: Page, fit: FitResult, shares: pd.DataFrame) -> None:
    trials = fit.trials().dropna(subset="choice_probability")
    figure, (bars, curves) = new_figure(1, 2, (9, 3.6), width_ratios=(1, 1.2), sharey=True)
    for place, (kind, label) in enumerate(kinds_of(trials["choice"]).items()):
        people = shares[kind].groupby("participant_id").mean()
        bars.bar(place, people.mean(), 0.7, color=KIND_COLOURS[kind], alpha=0.45)
        draw_people(bars, place, people, KIND_COLOURS[kind], people.sem())
        if f"p_{label}" in trials:
            rows = trials.assign(observed=trials["choice"] == label, predicted=trials[f"p_{label}"])
            shared.draw_curve(curves, rows.dropna(subset="predicted"), "trial", KIND_COLOURS[kind])
    bars.set_xticks(range(len(FAVOURED)), [kind.capitalize().replace("_", "\n") for kind in FAVOURED], size=9)
    bars.set(ylabel="Chosen, when offered", ylim=(0, 1.02))
    curves.set(xlabel="Trial")
    curves.xaxis.set_major_locator(MaxNLocator(integer=True))
    page.figure(
        figure,
        "Choices. On the left, each participant and the mean with its standard error. On the right, the same "
        f"options over a block. {shared.CURVES.format(model=fit.best)}",
    )


def _add_outcomes(page: Page, trials: pd.DataFrame) -> None:
    width = -(-trials["trial"].max() // OUTCOME_BINS)
    middles = stretch_middles(trials["trial"], width)
    figure, (panel,) = new_figure(size=(9, 3))
    panel.axhline(0, color=GREY, linestyle=":")
    for target, rows in trials.assign(trial=middles).groupby("target", observed=True):
        people = rows.groupby(["trial", "participant_id"])["outcome"].mean().groupby("trial")
        mean, colour = people.mean(), TARGET_COLOURS[str(target)]
        panel.errorbar(mean.index, mean, people.sem(), fmt="o-", color=colour, label=str(target).capitalize())
    panel.set(xlabel="Trial", ylabel="Mean outcome shown")
    panel.legend(frameon=False)
    page.figure(figure, "Outcomes over a block, from -1 (loss) to 1 (gain): means and standard errors.")


def _add_learning_rates(page: Page, fit: FitResult) -> None:
    """Of the best model, if it has all four, or else of the first that does."""
    rates = fit.parameters[fit.parameters["parameter"].str.fullmatch("alpha_(self|other)_(pos|neg)")]
    models = [
        str(name) for name, rows in rates.groupby("model", sort=False) if rows["parameter"].nunique() == 4
    ]
    if not models:
        return
    model = fit.best if fit.best in models else models[0]
    estimates = rates[rates["model"] == model].pivot_table("estimate", "participant_id", "parameter")
    figure, panels = new_figure(1, len(VALENCES), (9, 3), sharey=True)
    for panel, (valence, title) in zip(panels, VALENCES.items(), strict=True):
        for place, target in enumerate(map(str, TARGETS)):
            people = estimates[f"alpha_{target}_{valence}"]
            draw_people(
                panel, place, people, TARGET_COLOURS[target], stdtrit(len(people) - 1, 0.975) * people.sem()
            )
        panel.set(title=title, xticks=[0, 1], xticklabels=["Self", "Other"], xlim=(-0.6, 1.6), ylim=(0, 1))
    panels[0].set(ylabel="Learning rate")
    page.figure(figure, f"Learning rates of {model}: each participant, and the mean with its 95% interval.")

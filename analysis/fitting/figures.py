"""Behaviour against a model's predictions: figures that suit any paradigm, and the curve that all share."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..models.responses import Softmax
from ..report.figures import COLOURS, GREY, new_figure, plain
from ..report.page import Page
from .result import FitResult

BINS = 10
CURVES = (
    "Points are means over participants, with a band of one standard error. Lines are the predictions of "
    "{model} from each person's estimates and their own earlier trials."
)


def add_behaviour(page: Page, fit: FitResult) -> None:
    """Accuracy and each option's share over trials, and how well the model's probabilities are calibrated."""
    likelihood = fit.fits[0][0].likelihood
    if not isinstance(likelihood.binding.ways.get(fit.protocol.answer_column), Softmax):
        return
    trials = fit.trials().dropna(subset="choice_probability")
    answers = trials[fit.protocol.answer_column]
    labels = [label for label in likelihood.data.options.labels if f"p_{label}" in trials]
    if (marked := accuracy(fit)) is not None:
        figure, (panel,) = new_figure()
        draw_learning_curve(panel, marked, COLOURS[0])
        panel.set(ylabel="Chose the better option")
        page.figure(figure, f"The learning curve. {CURVES.format(model=fit.best)}")
    if not labels:
        figure, (panel,) = new_figure()
        means = trials.groupby("trial")["choice_probability"].mean()
        panel.plot(means.index, means)
        panel.set(xlabel="Trial", ylabel="Probability of the choice made", ylim=(0, 1))
        page.figure(figure, f"How well {fit.best} predicts each choice, on average.")
        return
    figure, (curves, calibration) = new_figure(1, 2, width_ratios=(2, 1))
    outcomes = []
    for label, colour in zip(labels, COLOURS, strict=False):
        rows = trials.assign(observed=answers == label, predicted=trials[f"p_{label}"].fillna(0))
        draw_curve(curves, rows, "trial", colour, plain(f"{fit.protocol.answer_column} {label}"))
        outcomes.append(rows[["observed", "predicted"]])
    curves.set(xlabel="Trial", ylabel="Share of choices", ylim=(0, 1))
    curves.legend(frameon=False, ncols=2)
    pooled = pd.concat(outcomes)
    binned = pooled.groupby((pooled["predicted"] * BINS).clip(upper=BINS - 1).astype(int).to_numpy()).mean()
    calibration.plot([0, 1], [0, 1], color=GREY)
    calibration.plot(binned["predicted"], binned["observed"], "o", color=COLOURS[0])
    calibration.set(xlabel="Predicted probability", ylabel="Share chosen")
    page.figure(figure, f"{CURVES.format(model=fit.best)} On the right, a good model lies on the diagonal.")


def add_responses(page: Page, fit: FitResult) -> None:
    """Each amount, rating and response time that the best model predicts, over trials and against itself."""
    trials = fit.trials()
    for name in (name for decision in fit.protocol.decisions for name in (decision.column, decision.time)):
        if f"predicted_{name}" not in trials:
            continue
        rows = trials.assign(observed=trials[name], predicted=trials[f"predicted_{name}"])
        rows = rows.dropna(subset=["observed", "predicted"])
        figure, (curve, calibration) = new_figure(1, 2, width_ratios=(2, 1))
        draw_curve(curve, rows, "trial", COLOURS[0])
        curve.set(xlabel="Trial", ylabel=plain(str(name)))
        curve.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        bins = (
            rows[["observed", "predicted"]].groupby((rows["predicted"].rank() - 1) * BINS // len(rows)).mean()
        )
        calibration.plot(bins["predicted"], bins["predicted"], color=GREY)
        calibration.plot(bins["predicted"], bins["observed"], "o", color=COLOURS[0])
        calibration.set(xlabel="Predicted", ylabel="Observed mean")
        page.figure(
            figure,
            f"{name}. {CURVES.format(model=fit.best)} On the right, each point is a tenth of the answers.",
        )


def accuracy(fit: FitResult) -> pd.DataFrame | None:
    """Trials with the `observed` and `predicted` choice of the better of two options, if `correct` says."""
    trials = fit.trials().dropna(subset="choice_probability")
    if "correct" not in trials or fit.fits[0][0].likelihood.data.options.count != 2:
        return None
    correct, chosen = pd.to_numeric(trials["correct"], errors="coerce"), trials["choice_probability"]
    trials = trials.assign(observed=correct, predicted=chosen.where(correct == 1, 1 - chosen))
    return trials[correct.isin((0, 1))] if correct.isin((0, 1)).any() else None


def draw_learning_curve(panel: Axes, trials: pd.DataFrame, colour: str) -> None:
    panel.axhline(0.5, color=GREY, linestyle=":")
    draw_curve(panel, trials, "trial", colour)
    panel.set(xlabel="Trial")
    panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))


def draw_curve(panel: Axes, trials: pd.DataFrame, along: str, colour: str, label: str | None = None) -> None:
    """Draw the columns `observed` (points and a band) and `predicted` (a line) against another column."""
    people = trials.groupby([along, "participant_id"])[["observed", "predicted"]].mean().groupby(along)
    mean, error = people.mean(), people["observed"].sem()
    panel.fill_between(
        mean.index, mean["observed"] - error, mean["observed"] + error, color=colour, alpha=0.2, lw=0
    )
    panel.plot(mean.index, mean["observed"], "o", color=colour, markersize=3.5)
    panel.plot(mean.index, mean["predicted"], color=colour, label=label)

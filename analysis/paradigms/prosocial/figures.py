"""The prosocial task's learning curves."""

from ...fitting import figures as shared
from ...fitting.result import FitResult
from ...report.figures import COLOURS, new_figure
from ...report.page import Page

RECIPIENTS = {"self": "Self", "other": "Other", "noone": "No one"}


def add_behaviour(page: Page, fit: FitResult) -> None:
    trials = shared.accuracy(fit)
    if trials is None or trials["recipient"].nunique() == 1:
        shared.add_behaviour(page, fit)
        return
    figure, panels = new_figure(1, len(RECIPIENTS), sharey=True)
    for panel, (recipient, title), colour in zip(panels, RECIPIENTS.items(), COLOURS, strict=False):
        shared.draw_learning_curve(panel, trials[trials["recipient"] == recipient], colour)
        panel.set(title=title)
    panels[0].set(ylabel="Chose the better symbol")
    page.figure(figure, f"Learning curves. {shared.CURVES.format(model=fit.best)}")

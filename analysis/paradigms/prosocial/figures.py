"""The prosocial task's learning curves."""

from ...fitting import figures as shared
from ...fitting.result import FitResult
from ...report.figures import COLOURS, new_figure
from ...report.page import Page

CONDITION_COLOURS = dict(zip(("self", "other", "noone"), COLOURS, strict=False))
WORDING = {"noone": "no one"}


def add_behaviour(page: Page, fit: FitResult) -> None:
    trials = shared.accuracy(fit)
    if trials is None or trials["recipient"].nunique() == 1:
        shared.add_behaviour(page, fit)
        return
    figure, panels = new_figure(1, len(CONDITION_COLOURS), sharey=True)
    for panel, (recipient, colour) in zip(panels, CONDITION_COLOURS.items(), strict=True):
        shared.draw_learning_curve(panel, trials[trials["recipient"] == recipient], colour)
        panel.set(title=WORDING.get(recipient, recipient).capitalize())
    panels[0].set(ylabel="Chose the better symbol")
    page.figure(figure, f"Learning curves. {shared.CURVES.format(model=fit.best)}")

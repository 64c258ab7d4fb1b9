"""The ultimatum game's acceptance, response times and mood (Figure 2 of Batten et al. 2024)."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ....protocols.paradigms.ultimatum import Ultimatum
from ....protocols.tables.cells import names_of
from ...fitting.figures import CURVES, draw_curve
from ...fitting.result import FitResult
from ...models.rows import visit_columns
from ...report.figures import COLOURS, GREY, new_figure
from ...report.page import Page
from .measures import SLOWEST_RESPONSE, binned_offers

PARTNERS = {"human": COLOURS[3], "computer": COLOURS[0]}
ANSWERS = {"reject": COLOURS[1], "accept": COLOURS[2]}
CONDITION_COLOURS = PARTNERS | ANSWERS


def add_behaviour(page: Page, fit: FitResult) -> None:
    trials, offer_label = _prepared(fit)
    if "stake" not in trials and isinstance(fit.protocol, Ultimatum):
        usual = fit.data.trials["offer"].max() == max(fit.protocol.offers)
        (page.text if usual else page.warning)(
            f"The table has no stake column, so the protocol's stake of {fit.protocol.stake:g} is assumed."
        )
    if unvarying := _unvarying(fit.data.trials):
        page.warning(
            "One answer to all of a partner's offers bounds envy on one side only, so the other end of its "
            f"interval comes from the prior. {unvarying}"
        )
    figure, (curves, means) = new_figure(1, 2, width_ratios=(2, 1), sharey=True)
    _by_offer(curves, trials.assign(observed=trials["accept"], predicted=trials["p_1"]), offer_label)
    curves.set(ylabel="Share accepted", ylim=(-0.03, 1.03))
    _by_level(means, trials, "accept", "partner", PARTNERS)
    page.figure(
        figure,
        f"Acceptance. {CURVES.format(model=fit.best)} Each session counts as one participant. "
        "On the right, each grey line is a session.",
    )
    if "response_time" in trials and (trials["response_time"] <= SLOWEST_RESPONSE).any():
        slow = trials["response_time"] > SLOWEST_RESPONSE
        timed = trials[~slow].assign(answer=trials["accept"].map({0: "reject", 1: "accept"}))
        caption = f"Response time, without {slow.sum():,} answer(s) slower than {SLOWEST_RESPONSE:g} s."
        _add_measure(page, timed, "response_time", "Response time (s)", offer_label, "answer", caption)
    if "mood" in trials and trials["mood"].notna().any():
        caption = f"Mood, from {trials['mood'].count():,} ratings, by the trial that came just before."
        _add_measure(page, trials, "mood", "Mood (0 sad, 100 happy)", offer_label, "partner", caption)


def _unvarying(trials: pd.DataFrame) -> str:
    """Who accepted, or rejected, every offer of a partner."""
    keys = visit_columns(trials)
    shares = trials.groupby([*keys, "partner"])["accept"].mean().reset_index()
    return " ".join(
        f"{verb} every {partner} offer: {names_of(rows[keys])}."
        for share, verb in ((1, "Accepted"), (0, "Rejected"))
        for partner, rows in shares[shares["accept"] == share].groupby("partner")
    )


def _prepared(fit: FitResult) -> tuple[pd.DataFrame, str]:
    """Trials with one ID for each session and offers fit for an axis, and that axis's label."""
    trials, label = fit.trials(), "Offer"
    sessions = trials.groupby(visit_columns(trials)).ngroup()
    offers = trials["offer"]
    if "stake" in trials and trials["stake"].nunique() > 1:
        offers, label = (100 * offers / trials["stake"]).round(6), "Offer (% of the stake)"
    return trials.assign(participant_id=sessions, offer=binned_offers(offers)), label


def _add_measure(
    page: Page, trials: pd.DataFrame, column: str, label: str, offer_label: str, by: str, caption: str
) -> None:
    figure, (curves, means) = new_figure(1, 2, width_ratios=(2, 1), sharey=True)
    _by_offer(curves, trials.assign(observed=trials[column], predicted=trials[column]), offer_label)
    curves.set(ylabel=label)
    _by_level(means, trials, column, by, PARTNERS if by == "partner" else ANSWERS)
    page.figure(
        figure, f"{caption} Means over sessions with one standard error; each grey line is a session."
    )


def _by_offer(panel: Axes, trials: pd.DataFrame, label: str) -> None:
    trials = trials.dropna(subset="observed")
    for partner, colour in PARTNERS.items():
        if len(rows := trials[trials["partner"] == partner]):
            draw_curve(panel, rows, "offer", colour, partner.capitalize())
    panel.set(xlabel=label)
    panel.legend(frameon=False)


def _by_level(panel: Axes, trials: pd.DataFrame, column: str, by: str, colours: dict[str, str]) -> None:
    sessions = trials.pivot_table(column, "participant_id", by).reindex(columns=list(colours))
    places = np.arange(len(colours))
    faintness = min(1.0, 4 / np.sqrt(len(sessions)))
    panel.plot(places, sessions.T, ".-", color=GREY, linewidth=0.8, alpha=faintness)
    means, errors = sessions.mean(), sessions.sem()
    for place, (level, colour) in enumerate(colours.items()):
        aside = place + (0.15 if place else -0.15)
        panel.errorbar(aside, means[level], errors[level], fmt="o", color=colour, capsize=3)
    panel.set(xticks=places, xticklabels=[level.capitalize() for level in colours], xlim=(-0.5, 1.5))

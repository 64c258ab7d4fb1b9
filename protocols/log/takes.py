"""Which take of a repeated run counts. A take is one attempt at a run, with all of its resumptions."""

from collections import Counter
from collections.abc import Collection, Iterable

from ..trials import Row

ENOUGH_ANSWERS = 0.8  # as a share of the earlier take's


def best_take(recordings: Iterable[tuple[int, Collection[Row]]], answer_column: str) -> int:
    """From each recording's take and `events.trial_rows`.

    A repeat replaces what came before if it has more sound answers, or as many trials and nearly as many
    answers. So a repeat that was given up or slept through displaces nothing.
    """
    finished: Counter[int] = Counter()
    answered: Counter[int] = Counter()
    for take, trials in recordings:
        finished[take] += len(trials)
        answered[take] += sum(
            None not in (trial.get(answer_column), trial.get("response_time")) and not trial.get("spoiled")
            for trial in trials
        )
    best, *repeats = sorted(finished)
    for take in repeats:
        as_good = finished[take] >= finished[best] and answered[take] >= ENOUGH_ANSWERS * answered[best]
        if as_good or answered[take] > answered[best]:
            best = take
    return best

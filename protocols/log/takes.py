"""Which take of a repeated run counts. A take is one attempt at a run, with all of its resumptions."""

from collections import Counter
from collections.abc import Collection, Iterable

from ..trials import Row


def best_take(recordings: Iterable[tuple[int, Collection[Row]]], answer_column: str) -> int:
    """From (take, finished trials) of each recording.

    A repeat replaces what came before if it has as many trials or more choices. So a repeat that
    was given up displaces nothing, and a run that was slept through yields to one that ended a little early.
    """
    finished: Counter[int] = Counter()
    answered: Counter[int] = Counter()
    for take, trials in recordings:
        finished[take] += len(trials)
        answered[take] += sum(trial.get(answer_column) is not None for trial in trials)
    best, *repeats = sorted(finished)
    for take in repeats:
        if finished[take] >= finished[best] or answered[take] > answered[best]:
            best = take
    return best

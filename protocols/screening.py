"""Whether someone really did a task: misses, response times, one-sidedness, and choices against chance."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .protocol import Columns, Protocol
from .trials import Row

FAST_SECONDS = 0.15  # quicker than anyone can see two options and decide
SIGNIFICANCE = 0.05
FEWEST_TRIALS = 20  # to say anything of sides or chance


class Bounds(NamedTuple):
    """What passes, as shares of the trials. None passes everything."""

    max_missed: float | None = 0.2
    max_fast: float | None = 0.1
    max_one_side: float | None = 0.9
    min_completed: float | None = 0.5
    above_chance: bool = True


class Performance(NamedTuple):
    """One person's trials of one task in one visit.

    Attributes
    ----------
    asked
        The trials that wanted an answer. `missed` is a share of them; `fast` and `one_side`, of the answers.
    better, chance
        The share of better choices, where one option is better; and what guessing would give.
    p
        The exact one-sided binomial test of `better` against `chance`.
    """

    trials: int
    asked: int
    missed: float | None
    response_time: float | None
    fast: float | None
    one_side: float | None
    better: float | None
    chance: float | None
    p: float | None

    def objections(self, bounds: Bounds, planned: float) -> Iterator[tuple[str, str]]:
        """Each bound that is passed: what it is about, and the figure."""
        if bounds.min_completed is not None and self.trials < bounds.min_completed * planned:
            yield "few trials", f"{self.trials} of {planned:g}"
        for what, share, most in (
            ("many misses", self.missed, bounds.max_missed),
            (f"answers in under {FAST_SECONDS:g} s", self.fast, bounds.max_fast),
            ("nearly always the same side", self.one_side, bounds.max_one_side),
        ):
            if share is not None and most is not None and share > most:
                yield what, f"{share:.0%}"
        if bounds.above_chance and self.p is not None and self.p > SIGNIFICANCE:
            yield "choices not clearly above chance", f"{self.better:.0%}"


def measure(protocol: Protocol, columns: Columns, owners: Any) -> list[Performance]:
    """For each of the `owners`, which number the rows from 0. A `response` column names the buttons."""
    from scipy.special import bdtrc

    count = int(owners.max()) + 1
    answers, asked = columns[protocol.answer_column], protocol.own_rows(columns)
    answered = asked & (~np.isnan(answers) if answers.dtype.kind == "f" else answers != "")
    times = columns.get("response_time", np.full(len(owners), np.nan))
    timed = answered & ~np.isnan(times)

    def total(rows: Any) -> Any:
        return np.bincount(owners[rows], minlength=count)

    def share(part: Any, whole: Any, fewest: int = 1) -> list[float | None]:
        return [
            round(a / b, 4) if b >= fewest else None
            for a, b in zip(part.tolist(), whole.tolist(), strict=True)
        ]

    sides: list[Any] = [np.zeros(len(owners), bool)]
    if "response" in columns:
        sides = [
            answered & (columns["response"] == role) for role in set(columns["response"]) - {""}
        ] or sides
    elif {"left", "choice"} <= columns.keys():
        known, left = answered & (columns["left"] != ""), columns["left"] == columns["choice"]
        sides = [known & left, known & ~left]
    by_side = np.array([total(side) for side in sides])
    better, chance = protocol.better_choices(columns) or (np.full(len(owners), np.nan), 0.5)
    hits, judged = total(answered & (better == 1)), total(answered & ~np.isnan(better))
    tails = np.where(hits > 0, bdtrc(np.maximum(hits - 1, 0), judged, chance), 1.0)
    enough = (judged >= FEWEST_TRIALS).tolist()
    order = np.argsort(owners[timed], kind="stable")
    own_times = np.split(times[timed][order], total(timed).cumsum()[:-1])
    measures = (
        total(slice(None)).tolist(),
        total(asked).tolist(),
        share(total(asked & ~answered), total(asked)),
        [round(float(np.median(own)), 3) if len(own) else None for own in own_times],
        share(total(timed & (times < FAST_SECONDS)), total(timed)),
        share(by_side.max(axis=0), by_side.sum(axis=0), FEWEST_TRIALS),
        share(hits, judged),
        [chance if tried else None for tried in judged.tolist()],
        [tail if tested else None for tail, tested in zip(tails.tolist(), enough, strict=True)],
    )
    return [Performance(*own) for own in zip(*measures, strict=True)]


def measure_rows(protocol: Protocol, rows: Sequence[Row]) -> Performance:
    kinds = {column.name: column.kind for column in protocol.columns}
    kinds = {protocol.answer_column: "label", **kinds, "response_time": "number", "response": "label"}
    columns = {
        name: np.array([row.get(name) for row in rows], float)
        if kind == "number"
        else np.array(["" if row.get(name) is None else str(row[name]) for row in rows])
        for name, kind in kinds.items()
    }
    return measure(protocol, columns, np.zeros(len(rows), int))[0]

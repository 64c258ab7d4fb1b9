"""From a questionnaire's answers to its scores."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

from ..questions import Question
from ..settings import one_of, read_toml
from ..trials import Row

SVO = "svo"


@cache
def scoring_keys() -> dict[str, Any]:
    return read_toml(Path(__file__).with_name("keys.toml"))


def svo_questions(step: str, text: str) -> list[Question]:
    key = scoring_keys()[SVO]
    return [
        Question.model_validate(
            {
                "name": f"{step}_{number}",
                "text": text,
                "type": "split",
                "options": [f"{own}/{other}" for own, other in zip(*payoffs, strict=True)],
            }
        )
        for number, payoffs in enumerate(zip(key["own"], key["other"], strict=True), start=1)
    ]


def with_key(questions: Sequence[Question], step: str, scoring: str) -> list[Question]:
    """The numbered items, with the scales and reversals of a built-in key."""
    if scoring not in scoring_keys():
        raise ValueError(f"there is no key {scoring!r}; {one_of(scoring, scoring_keys())}")
    key, by_name = scoring_keys()[scoring], {question.name: question for question in questions}
    for scale, numbers in key["scales"].items():
        totals = [total for total, parts in key["totals"].items() if scale in parts]
        for number in numbers:
            if (question := by_name.get(f"{step}_{number}")) is None:
                raise ValueError(f"{scoring} needs an item {number}, numbered as in the published form")
            if set(question.values) != set(key["values"]):
                raise ValueError(f"the options of item {number} must have the values {key['values']}")
            if question.scales or question.reversed or question.correct is not None:
                raise ValueError(
                    f"{scoring} scores item {number}: leave its scales, reversed and correct empty"
                )
            by_name[question.name] = question.model_copy(
                update={"scales": [scale, *totals], "reversed": number in key["reversed"]}
            )
    return list(by_name.values())


def scales_of(step: str, questions: Sequence[Question]) -> dict[str, list[Question]]:
    """Each score's column, and its items."""
    scales: dict[str, list[Question]] = {}
    for question in questions:
        for scale in dict.fromkeys(question.scales):
            scales.setdefault(f"{step}_{scale}", []).append(question)
    return dict(sorted(scales.items()))


def points(question: Question, answer: Any) -> float | None:
    """What an answer adds to its scales."""
    if not isinstance(answer, int | float):
        return None
    return sum(question.limits or ()) - answer if question.reversed else answer


def score_scale(
    items: Sequence[Question], answers: Mapping[str, Any], method: str, max_missing: float
) -> float | None:
    """A missing item counts as the mean of the person's others, unless too many are missing."""
    given = [value for item in items if (value := points(item, answers.get(item.name))) is not None]
    if len(items) - len(given) > max_missing * len(items) + 1e-9:
        return None
    return round(fmean(given) * (len(items) if method == "sum" else 1), 6)


def score_svo(step: str, answers: Mapping[str, Any]) -> Row:
    """The angle of the mean split, seen from (50, 50), and its type. It needs all six items."""
    key = scoring_keys()[SVO]
    places = [answers.get(f"{step}_{number}") for number in range(1, len(key["own"]) + 1)]
    if None in places:
        return {f"{step}_angle": None, f"{step}_type": None}
    own, other = (
        fmean(payoffs[place - 1] for payoffs, place in zip(key[who], list[Any](places), strict=True)) - 50
        for who in ("own", "other")
    )
    angle = math.degrees(math.atan2(other, own))
    kind = next(kind for kind, lowest in key["types"].items() if angle > lowest)
    return {f"{step}_angle": round(angle, 4), f"{step}_type": kind}

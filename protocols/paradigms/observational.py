"""Observational learning (Collette et al. 2017): learning slot machines from another's choices."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from ..paradigm import Paradigm
from ..participant import Participant
from ..protocol import Columns, Count, Objections, Probability, Protocol, Text, Wording, fields
from ..settings import Settings
from ..timing import Duration, Mode, Timing, Timings, Window
from ..trials import Cell, Column, Trial
from .observational_preferences import MAX_FOODS, RANKED_BY_AGENT, SEPARATOR, shuffled_pairs

PARADIGM = Paradigm(
    paper="Collette et al. (2017)",
    doi="10.7554/eLife.29718",
    task="sociolab.tasks.observational",
    models="sociolab.analysis.paradigms.observational.models",
    figures="sociolab.analysis.paradigms.observational.figures",
    analyses="sociolab.analysis.paradigms.observational.paper",
    glm="collette",
    # The food's worth to the participant: its worth to the agent, reversed if their tastes are opposite.
    score="abs(hidden_outcome - 4 * (agent == 'dissimilar'))",
)
AGENTS: dict[str | int, str] = {"similar": "Ranks the foods alike", "dissimilar": "Ranks them in reverse"}
ACTORS: dict[str | int, str] = {"agent": "The participant watches", "self": "The participant chooses"}
MACHINES = ("agent_best", "agent_mid", "agent_worst")
PRACTICE_MACHINES = ("practice_1", "practice_2")
WORTHS = (3, 2, 1)  # of the agent's best, middle and worst food
PHASES = {
    "agent": ("cue", "watch", "feedback", "interval"),
    "self": ("cue", "choice", "highlight", "interval"),
}
BALANCED_STRETCH = 18  # trials with one agent: each pair of machines four times watched and twice played
MAX_REDRAWS = 100

Shares = tuple[Probability, Probability, Probability]
Named = Annotated[str, fields("name")]
Pair = tuple[str, str]


def _extra(name: str, description: str, limits: tuple[float, float] | None = None) -> Column:
    return Column(
        name, description, "number" if limits else "label", limits=limits, required=False, present="sometimes"
    )


class ObservationalTiming(Timing):
    cue: Duration
    watch: Duration
    feedback: Duration
    choice: Window
    highlight: Duration
    missed: Duration
    interval: Duration
    food_chosen: Duration
    food_watch: Duration
    food_feedback: Duration
    draw: Duration


class Agent(Settings):
    """The softmax delta-rule learner whose choices are watched."""

    learning_rate: Annotated[Probability, Field(gt=0)]
    inverse_temperature: Annotated[float, Field(gt=0, le=100)]
    start_value: Annotated[float, Field(ge=0, le=3)]


class ObservationalText(Text):
    names: tuple[Wording, Wording]
    foods: dict[str, str] = Field(default_factory=dict)
    ranking_instructions: Annotated[list[Wording], Field(min_length=1)]
    ranking: Wording
    instructions: Annotated[list[Wording], Field(min_length=1)]
    practice_name: Wording
    meet: Named
    recall: Named
    recall_hint: Wording
    recall_check: Wording
    recall_ends: tuple[Wording, Wording]
    watch_again: Named
    true_order: Named
    similarity: Named
    similarity_ends: tuple[Wording, Wording]
    similarity_hint: Wording
    overview: Named
    agent_turn: Named
    own_turn: Wording
    draw: Annotated[str, fields("name", "round")]
    prize: Annotated[str, fields("food")]
    no_prize: Wording


class Observational(Protocol):
    columns = (
        Column("agent", "The agent's taste, beside the participant's", levels=AGENTS, per_block=True),
        Column("actor", "Who chooses on this trial", levels=ACTORS),
        Column("left", "The machine on the left; this task names each by its worth to the agent"),
        Column("right", "The machine on the right"),
        Column("choice", "The machine that the actor chose", present="answered"),
        _extra("hidden_outcome", "The food paid and never shown: 3 the agent's best, 1 its worst", (1, 3)),
        _extra("ranking", "The participant's foods, best first"),
        _extra("ranking_consistency", "The share of food choices that the ranking agrees with", (0, 1)),
        _extra("agent_ranking", "The agent's foods, best first; the first, middle and last are the prizes"),
        _extra("recalled_ranking", "The agent's ranking as the participant last recalled it"),
        _extra("recall", "The share of pairs of foods that were recalled in the right order", (0, 1)),
        _extra("similarity", "The rating of the agent's taste: 1 very different, 7 very similar", (1, 7)),
    )  # fmt: skip

    foods: Annotated[list[str], Field(min_length=RANKED_BY_AGENT, max_length=MAX_FOODS)]
    learning_rounds: Annotated[Count, Field(le=10)]
    recall_attempts: Annotated[Count, Field(le=10)]
    observed_trials: Count
    own_trials: Count
    practice_trials: Annotated[int, Field(ge=0, le=500)]
    machines: tuple[Shares, Shares, Shares]
    agent: Agent
    timing: Timings[ObservationalTiming]
    text: ObservationalText

    def own_rows(self, columns: Columns) -> NDArray[np.bool_]:
        return np.asarray(columns["actor"] == "self")

    def better_choices(self, columns: Columns) -> tuple[NDArray[np.float64], float]:
        """What is best for the agent is worst for the participant, if their tastes differ."""
        chosen, left, right = (
            np.select([columns[name] == machine for machine in MACHINES], WORTHS, np.nan)
            for name in ("choice", "left", "right")
        )
        gain = (2 * chosen - left - right) * np.where(columns["agent"] == "dissimilar", -1, 1)
        return np.where(np.isnan(gain), np.nan, gain > 0), 0.5

    @field_validator("foods")
    @classmethod
    def _check_names(cls, foods: list[str]) -> list[str]:
        for food in foods:
            if not food.strip() or SEPARATOR.strip() in food:
                raise ValueError(f"{food!r} cannot name a food: it is empty or holds {SEPARATOR.strip()}")
            if [other.casefold() for other in foods].count(food.casefold()) > 1:
                raise ValueError(f"{food!r} is listed twice")
        return foods

    @field_validator("machines")
    @classmethod
    def _check_machines(cls, machines: tuple[Shares, ...]) -> tuple[Shares, ...]:
        for shares in machines:
            if not math.isclose(sum(shares), 1, abs_tol=1e-6):
                raise ValueError(f"each machine's probabilities must add up to 1, and {list(shares)} do not")
        if any(better - worse < 1e-9 for better, worse in pairwise(np.dot(machines, WORTHS))):
            raise ValueError("list them from the agent's best to its worst, with no two equally good")
        return machines

    @model_validator(mode="after")
    def _check_miss_fits(self) -> Self:
        self.timing.fmri.check_fits("missed", "highlight")
        return self

    def check_playable(self) -> None:
        trials = len(AGENTS) * (self.observed_trials + self.own_trials)
        for mode, timing in self.timing:
            if timing.runs > trials:
                raise ValueError(f"timing.{mode}.runs: {timing.runs} runs cannot share {trials} trials")

    def impossible_rows(self, columns: Columns) -> Objections:
        left, right, choice = columns["left"], columns["right"], columns["choice"]
        unseen = (choice != "") & (choice != left) & (choice != right)
        yield unseen, lambda row: f"choice '{choice[row]}' is neither '{left[row]}' nor '{right[row]}'"

    def schedule(self, participant: Participant) -> list[Trial]:
        step = 1 if (participant.number + participant.session_number) % 2 == 0 else -1
        trials = []
        for block, agent in enumerate(list(map(str, AGENTS))[::step], start=1):
            random = participant.random("schedule", agent)
            turns = _turns(MACHINES, self.observed_trials, self.own_trials, random)
            for _ in range(MAX_REDRAWS):  # an agent that got the machines wrong would teach them wrongly
                played = self._play(block, agent, turns, random)
                if _ranks_rightly(played):
                    break
            trials += played
        return trials

    def practice(self, participant: Participant) -> list[Trial]:
        random, own = participant.random("practice"), math.ceil(self.practice_trials / 3)
        turns = _turns(PRACTICE_MACHINES, self.practice_trials - own, own, random)
        return self._play(0, "similar", turns, random)

    def balanced(self, trials: Sequence[Trial]) -> list[Trial]:
        """The agents take turns in short stretches. Each one's own trials keep their order."""
        return sorted(trials, key=lambda trial: ((trial.trial - 1) // BALANCED_STRETCH, trial.block))

    def runs(self, trials: Sequence[Trial], mode: Mode) -> list[list[Trial]]:
        """Equal shares of the trials, since a block is longer than many labs want a run to be."""
        shares = np.array_split(np.arange(len(trials)), self.timing[mode].runs)
        return [[trials[index] for index in share] for share in shares]

    def _play(
        self, block: int, agent: str, turns: Sequence[tuple[str, Pair]], random: np.random.Generator
    ) -> list[Trial]:
        """Draw every machine's food on every trial, and let the agent learn from those that it picks."""
        machines = MACHINES if block else PRACTICE_MACHINES
        edges = np.cumsum(self.machines, axis=1)[: len(machines), :-1]
        worths = WORTHS[0] - (random.random((len(turns), len(machines), 1)) >= edges).sum(axis=-1)
        values = dict.fromkeys(machines, self.agent.start_value)
        trials: list[Trial] = []
        for (actor, (left, right)), paid, noise in zip(
            turns, worths.tolist(), random.logistic(size=len(turns)).tolist(), strict=True
        ):
            food, open_to = dict(zip(machines, paid, strict=True)), [left, right]
            if actor == "agent":
                chosen = (
                    left if self.agent.inverse_temperature * (values[left] - values[right]) > noise else right
                )
                values[chosen] += self.agent.learning_rate * (food[chosen] - values[chosen])
                open_to = [chosen]
            conditions: dict[str, Cell] = {"agent": agent, "actor": actor, "left": left, "right": right}
            options = {machine: {"hidden_outcome": food[machine]} for machine in open_to}
            trials.append(Trial(block, len(trials) + 1, conditions, options, PHASES[actor]))
        return trials


def _turns(
    machines: Sequence[str], observed: int, own: int, random: np.random.Generator
) -> list[tuple[str, Pair]]:
    """Who chooses between which machines. One own trial falls in each equal stretch; last, in the first."""
    edges = np.linspace(0, observed + own, own + 1).round().astype(int)
    own_at = {int(random.integers(start, end) if start else end - 1) for start, end in pairwise(edges)}
    pairs = {actor: shuffled_pairs(machines, random) for actor in ("agent", "self")}
    actors = ["self" if position in own_at else "agent" for position in range(observed + own)]
    return [(actor, next(pairs[actor])) for actor in actors]


def _ranks_rightly(trials: Sequence[Trial]) -> bool:
    """Whether the agent's choice ratios fall from its best machine to its worst."""
    offered, chosen = dict.fromkeys(MACHINES, 0), dict.fromkeys(MACHINES, 0)
    for trial in trials:
        if trial.conditions["actor"] == "agent":
            chosen[trial.labels[0]] += 1
            for side in ("left", "right"):
                offered[str(trial.conditions[side])] += 1
    ratios = [chosen[machine] / max(1, offered[machine]) for machine in MACHINES]
    return all(better > worse for better, worse in pairwise(ratios))

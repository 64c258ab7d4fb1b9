"""Observational learning (Collette et al. 2017). Run it as `python tasks/observational.py --subject 01`."""

from collections.abc import Generator, Sequence
from itertools import combinations, islice
from math import comb

from sociolab.hardware.inputs import PAIR_ROLES
from sociolab.protocols.errors import InputError
from sociolab.protocols.paradigms import observational_preferences as preferences
from sociolab.protocols.paradigms.observational import (
    AGENTS,
    MACHINES,
    PRACTICE_MACHINES,
    WORTHS,
    Observational,
)
from sociolab.protocols.paradigms.observational_preferences import prizes
from sociolab.protocols.trials import Cell, Row, Trial
from sociolab.stimuli.images import slot_machines
from sociolab.stimuli.layouts import FIXATION, message
from sociolab.stimuli.paradigms.observational import AGENT, BELOW, OWN, AgentScreens, Foods, cue, prize, title
from sociolab.stimuli.paradigms.observational_pictures import (
    drawn_actor,
    filmed_actor,
    food_pictures,
    own_folders,
)
from sociolab.stimuli.screen import Screen
from sociolab.tasks.runtime import Phase, Phases, Remember, Response, Result, Slots, Task, Update, slide
from sociolab.tasks.runtime.steps import Step

SIDES = ("left", "right")
RATINGS = range(1, 8)


class Preferences:
    """Every answer goes into the task's memory as it is given, so that none is asked for twice."""

    def __init__(self, task: Task[Observational], foods: Foods) -> None:
        self._task, self._foods, self._memory = task, foods, task.memory
        self._protocol, self._text = task.protocol, task.protocol.text

    def rank(self) -> Phases:
        """Every pair of foods once, and then the order that fits the answers best."""
        if "ranking" in self._memory:
            return
        task, foods, question = (
            self._task,
            self._protocol.foods,
            title(self._task.say(self._text.ranking), 0.32),
        )
        pairs = list(
            islice(preferences.shuffled_pairs(foods, task.participant.random("ranking")), comb(len(foods), 2))
        )
        yield from task.pages(self._text.ranking_instructions, [(question, *self._foods.pair(pairs[0]))])
        simulated_taste = task.participant.random("taste").permutation(foods).tolist()
        answers = [answer for answer in self._memory.get("food_choices", []) if set(answer) <= set(foods)]
        for pair in pairs:
            if set(pair) in map(set, answers):
                continue
            press = SIDES[pair.index(min(pair, key=simulated_taste.index))]
            response = yield Phase("food_choice", (question, *self._foods.pair(pair)), None, SIDES, [press])
            assert response is not None
            answers = [*answers, [pair[response.position], pair[1 - response.position]]]
            yield Remember({"food_choices": answers})
            chosen = (question, *self._foods.pair(pair, response.position))
            yield Phase("food_chosen", chosen, task.seconds("food_chosen"))
        ranking = preferences.rank_foods(foods, answers)
        yield Remember({"ranking": ranking, "ranking_consistency": preferences.agreement(ranking, answers)})

    def meet(self, agent: str, screens: AgentScreens) -> Phases:
        """Watch the agent's choices, recall his ranking, and rate how like one's own it is."""
        task, text, name = self._task, self._text, screens.name
        if f"{agent}_similarity" in self._memory:
            return
        truth = preferences.agent_ranking(self._memory["ranking"], agent)
        recalls = self._memory.get(f"{agent}_recalls", [])
        proceed = task.say(text.proceed)
        while truth not in recalls and len(recalls) < self._protocol.recall_attempts:
            page = task.say(text.watch_again if recalls else text.meet, name=name)
            yield Phase("meet", screens.introduction(page, proceed), accepts=("confirm",))
            yield from self._watch(agent, truth, screens, len(recalls))
            recalls = [*recalls, (yield from self._recall(truth, name))]
            yield Remember({f"{agent}_recalls": recalls})
        if truth not in recalls:
            shown = self._order(task.say(text.true_order, name=name), truth, text.proceed)
            yield Phase("true_order", shown, accepts=("confirm",))
        ends = [task.say(end) for end in text.similarity_ends]
        question = screens.rating(task.say(text.similarity, name=name), ends, task.say(text.similarity_hint))
        rating = yield from slide("similarity", question, RATINGS, autopilot=6 if agent == "similar" else 2)
        yield Remember({f"{agent}_name": name, f"{agent}_similarity": rating})

    def columns(self, agent: str) -> Row:
        """What the trial table says of these parts, on each trial with this agent."""
        if f"{agent}_similarity" not in self._memory:
            return {}
        ranking, recalled = self._memory["ranking"], self._memory[f"{agent}_recalls"][-1]
        truth = preferences.agent_ranking(ranking, agent)
        return {
            "ranking": preferences.SEPARATOR.join(ranking),
            "ranking_consistency": self._memory["ranking_consistency"],
            "agent_ranking": preferences.SEPARATOR.join(truth),
            "recalled_ranking": preferences.SEPARATOR.join(recalled),
            "recall": preferences.agreement(recalled, combinations(truth, 2)),
            "similarity": self._memory[f"{agent}_similarity"],
        }

    def _watch(self, agent: str, truth: Sequence[str], screens: AgentScreens, attempt: int) -> Phases:
        task = self._task
        pairs = preferences.shuffled_pairs(truth, task.participant.random("learning", agent, attempt))
        for pair in islice(pairs, self._protocol.learning_rounds * comb(len(truth), 2)):
            side = pair.index(min(pair, key=truth.index))
            offered, chosen = (self._foods.pair(pair, position, AGENT, BELOW) for position in (None, side))
            yield Phase("food_watch", screens.waiting(offered), task.seconds("food_watch"))
            yield Phase("food_feedback", screens.pressing(chosen, side), task.seconds("food_feedback"))

    def _recall(self, truth: Sequence[str], name: str) -> Generator[Step, Response | None, list[str]]:
        question = self._task.say(self._text.recall, name=name)
        while True:
            placed, unplaced = list[str](), sorted(truth)
            while len(unplaced) > 1:
                around, cursor = self._order(question, placed, self._text.recall_hint), 0
                presses = (
                    ["right"] * unplaced.index(truth[len(placed)]) if placed == truth[: len(placed)] else []
                )
                screen = (*around, *self._foods.offer(unplaced, cursor))
                response = yield Phase("recall", screen, None, PAIR_ROLES, [*presses, "confirm"])
                while response and response.role != "confirm":
                    cursor = (cursor + (1 if response.role == "right" else -1)) % len(unplaced)
                    response = yield Update((*around, *self._foods.offer(unplaced, cursor)))
                placed.append(unplaced.pop(cursor))
            whole = self._order(question, placed + unplaced, self._text.recall_check)
            response = yield Phase("recall_check", whole, accepts=("left", "confirm"))
            if response and response.role == "confirm":
                return placed + unplaced

    def _order(self, question: str, placed: Sequence[str], hint: str) -> Screen:
        ends = [self._task.say(end) for end in self._text.recall_ends]
        return self._foods.order(question, placed, preferences.RANKED_BY_AGENT, ends, self._task.say(hint))


class ObservationalTask(Task[Observational]):
    def set_up(self) -> None:
        protocol, own = self.protocol, own_folders(self.protocol.images)
        if set(self.memory.get("ranking", protocol.foods)) != set(protocol.foods):
            raise InputError(
                "the foods have changed since they were ranked: undo that, or use a new --session"
            )
        foods = food_pictures(protocol.foods, own.get("foods"))
        self.foods = Foods(foods, protocol.foods, protocol.text.foods)
        self.preferences = Preferences(self, self.foods)

        # Who is the similar agent is counterbalanced apart from who comes first.
        figures = (0, 1) if self.participant.number // 2 % 2 == 0 else (1, 0)
        actors = [
            filmed_actor(name, own["agents"], figure) if "agents" in own else drawn_actor(name, figure)
            for figure in figures
            for name in [self.say(protocol.text.names[figure])]
        ] + [drawn_actor(self.say(protocol.text.practice_name), 2)]
        self.picture_sets += [foods, *(actor.pictures for actor in actors)]

        # A repeated run gets new machines, unless another run goes on with the same ones.
        whole = sum(len({trial.block for trial in run}) for run in self.plan.runs) == len(AGENTS)
        sets = (MACHINES, MACHINES, PRACTICE_MACHINES)
        folder = own["machines"].name if "machines" in own else None
        machines = self.pictures(slot_machines, sum(map(len, sets)), folder, renewed=whole)
        self.machine_set = self.plan.take if whole else 1
        random = self.participant.random("machines", self.machine_set)
        self.screens = {}
        for number, (agent, actor, labels) in enumerate(
            zip((*AGENTS, "practice"), actors, sets, strict=True)
        ):
            numbers = (number * len(MACHINES) + random.permutation(len(labels))).tolist()
            self.screens[agent] = AgentScreens(actor, machines, dict(zip(labels, numbers, strict=True)))

    def instructions(self) -> Phases:
        yield from self.preferences.rank()
        text, example = self.protocol.text, self.screens["practice"]
        examples = [
            example.pressing(self.foods.pair(self.protocol.foods[:2], 1, AGENT, BELOW), 1).frames[-1],
            example.waiting(example.machines(PRACTICE_MACHINES)).frames[0],
            example.pressing(example.machines(PRACTICE_MACHINES, 0), 0).frames[-1],
            example.own_turn(self.say(text.own_turn), PRACTICE_MACHINES),
        ]
        yield from self.pages(text.instructions, examples)

    def before_run(self, trials: Sequence[Trial]) -> Phases:
        # A scanner run has no breaks, so all of its agents are met beforehand.
        upcoming = trials if self.plan.mode == "fmri" else trials[:1]
        for trial in {trial.block: trial for trial in upcoming}.values():
            yield from self.between_blocks(trial)

    def between_blocks(self, upcoming: Trial) -> Phases:
        agent, text = str(upcoming.conditions["agent"]), self.protocol.text
        screens = self.screens[agent]
        yield from self.preferences.meet(agent, screens)
        foods = self.foods.row(sorted(prizes(self.memory["ranking"], agent)), -0.2, 0.14)
        overview = screens.overview(self.say(text.overview, name=screens.name), foods, self.say(text.proceed))
        yield Remember({f"{agent}_machine_set": self.machine_set})
        yield Phase("overview", overview, accepts=("confirm",))

    def play(self, trial: Trial, slots: Slots) -> Phases:
        text, agent = self.protocol.text, str(trial.conditions["agent"])
        screens = self.screens[agent if trial.block else "practice"]
        pair = [str(trial.conditions[side]) for side in SIDES]
        known = self.preferences.columns(agent)

        if trial.conditions["actor"] == "agent":
            (chosen,) = trial.labels
            side = pair.index(chosen)
            yield Phase("cue", cue(self.say(text.agent_turn, name=screens.name), own=False), slots["cue"])
            yield Phase("watch", screens.waiting(screens.machines(pair)), slots["watch"])
            yield Result(trial.row(chosen) | known)
            yield Phase("feedback", screens.pressing(screens.machines(pair, side), side), slots["feedback"])
        else:
            turn = self.say(text.own_turn)
            yield Phase("cue", cue(turn, own=True), slots["cue"])
            response = yield Phase("choice", screens.own_turn(turn, pair), slots["choice"], accepts=SIDES)
            yield Result(trial.row(pair[response.position] if response else None) | known)
            if response is None:
                yield Phase("missed", message(self.say(text.too_slow)), self.seconds("missed"))
            else:
                yield Phase("highlight", screens.own_turn(turn, pair, response.position), slots["highlight"])
        yield Phase("interval", FIXATION, slots["interval"])

    def ending(self) -> Phases:
        text, drawn = self.protocol.text, self._drawn_turn()
        if drawn is None:
            yield from super().ending()
            return
        agent, food = str(drawn["agent"]), self._food_of(drawn)
        screens, pair = self.screens[agent], [str(drawn[side]) for side in SIDES]
        yield Remember({"prize": {"block": drawn["block"], "trial": drawn["trial"], "food": food}})
        machines = screens.machines(pair, pair.index(str(drawn["choice"])) if food else None, OWN)
        drawn_title = title(self.say(text.draw, name=screens.name, round=drawn["trial"]), 0.25)
        same_machines = self.memory.get(f"{agent}_machine_set") == self.machine_set
        yield Phase(
            "draw", (drawn_title, *machines) if same_machines else (drawn_title,), self.seconds("draw")
        )
        if food is None:
            yield from self.farewell(text.no_prize)
        else:
            won = prize(self.say(text.prize, food=self.foods.name(food)), self.foods.large(food))
            yield Phase("end", won, self.protocol.final_screen, ("confirm",))

    def earnings(self) -> dict[str, Cell]:
        return {"prize": self.memory["prize"]["food"] or "nothing"} if "prize" in self.memory else {}

    def _drawn_turn(self) -> Row | None:
        """One of the participant's own turns, missed ones included."""
        turns = [row for row in self.rows if row["actor"] == "self"]
        return turns[self.participant.random("prize").integers(len(turns))] if turns else None

    def _food_of(self, turn: Row) -> str | None:
        foods = dict[Cell, str](zip(WORTHS, prizes(self.memory["ranking"], str(turn["agent"])), strict=True))
        return foods.get(turn.get("hidden_outcome"))


if __name__ == "__main__":
    from sociolab.cli import run_script

    run_script("observational")

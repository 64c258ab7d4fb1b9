"""Scripted play on the virtual clock: a participant who reads the screen, against what was logged."""

from collections import defaultdict

import pytest
from PIL import Image
from virtual import SCANNER, Room, events_of, play, protocol_with, rig_with

from sociolab.analysis import fit
from sociolab.protocols.errors import InputError
from sociolab.protocols.log import bids, read_log
from sociolab.protocols.tables import read_trials
from sociolab.stimuli.screen import Box, Picture, Text

TASTE = ["pretzel", "apple", "grapes", "cookie", "cheese", "banana"]
FIVE = ["pretzel", "apple", "grapes", "cheese", "banana"]
QUICK = dict.fromkeys(("cue", "watch", "feedback", "highlight", "missed", "interval", "draw"), 0.05)
QUICK |= {"food_chosen": 0.05, "food_watch": 0.05, "food_feedback": 0.05, "choice": 0.2}
SHORT = {
    "foods": sorted(TASTE),
    "learning_rounds": 1,
    "observed_trials": 6,
    "own_trials": 3,
    "practice_trials": 3,
    "timing": {"behavioural": QUICK, "fmri": {**QUICK, "lead_in": 0.1, "lead_out": 0.1}},
}


def short(**changes):
    return protocol_with("observational", **{**SHORT, **changes})


def words(screen):
    return [item.text for item in screen if isinstance(item, Text)]


def cards(screen):
    """The pictures below the actor, from left to right."""
    return sorted((i for i in screen if isinstance(i, Picture) and i.at[1] < 0.2), key=lambda i: i.at)


def framed(screen):
    (frame,) = (item for item in screen if isinstance(item, Box) and item.outline)
    return int(frame.at[0] > 0)


class Crash(Exception):
    pass


class Person:
    """Has `TASTE`, learns an agent's from his choices alone, and takes the left machine.

    Parameters
    ----------
    forgetful
        How many recalls are answered with the foods as they lie.
    crash
        The program dies at this phase's name and count.
    """

    def __init__(self, forgetful=0, crash=None, misses=False):
        self.forgetful, self.crash, self.misses = forgetful, crash, misses
        self.seen, self.trials, self.wins = defaultdict(list), defaultdict(dict), []

    def __call__(self, room, phase):
        name, screen = phase["name"], room.display.screen
        self.seen[name].append(screen)
        if (name, len(self.seen[name])) == self.crash:
            raise Crash
        if "block" in phase:
            self.trials[phase["block"], phase["trial"]][name] = screen
        for count, role in enumerate(self.answer(name, screen), start=1):
            room.tap(role, phase["time"] + 0.1 * count, held=0.02)

    def answer(self, name, screen):
        foods = [word for word in words(screen) if word in TASTE]
        if name == "food_choice":
            return ["left" if TASTE.index(foods[0]) < TASTE.index(foods[1]) else "right"]
        if name == "meet":
            self.wins = []
        if name == "food_feedback":
            self.wins.append(foods[framed(screen)])
        if name == "recall" and not self.forgetful:
            waiting = [i.text for i in screen if isinstance(i, Text) and i.text in TASTE and i.at[1] < -0.2]
            return ["right"] * waiting.index(max(waiting, key=self.wins.count)) + ["confirm"]
        if name == "recall_check" and self.forgetful:
            self.forgetful -= 1
        if name == "similarity":
            return ["right" if TASTE[0] in self.wins else "left"] * 2 + ["confirm"]
        if name == "choice":
            return [] if self.misses else ["left"]
        return ["confirm"] if any("Space" in word for word in words(screen)) or name == "end" else []


def sit(root, person, protocol=None, scanner=False, **request):
    rig = rig_with(**SCANNER) if scanner else rig_with()
    return play(root, protocol or short(), rig, Room(rig, person), autopilot=False, **request)


def crash(root, at, **options):
    """The log is left as after a power cut: with no last line."""
    earlier = set(bids.log_paths(root))
    with pytest.raises(Crash):
        sit(root, Person(crash=at), **options)
    (path,) = set(bids.log_paths(root)) - earlier
    path.write_bytes(path.read_bytes()[:-20])
    assert read_log(path).status == "killed"


@pytest.mark.parametrize("subject", ["01", "02"])
def test_the_table_holds_what_was_shown_and_no_food_is_shown_with_a_machine(tmp_path, subject):
    log = sit(tmp_path, person := Person(), subject=subject)
    trials = read_trials(tmp_path).trials
    assert len(person.seen["food_choice"]) == 15 and len(trials) == 18
    assert set(trials["ranking"]) == {" > ".join(TASTE)} and set(trials["ranking_consistency"]) == {1}
    pictures, names = defaultdict(set), defaultdict(set)
    for row in trials.itertuples():
        screens, similar = person.trials[row.block, row.trial], row.agent == "similar"
        assert row.agent_ranking == row.recalled_ranking == " > ".join(FIVE if similar else FIVE[::-1])
        assert (row.recall, row.similarity) == (1, 6 if similar else 2)
        _, offer, reveal, _ = screens.values()
        assert (row.left, row.right)[framed(reveal)] == row.choice
        assert not any(word in TASTE for screen in screens.values() for word in words(screen))
        for machine, picture in zip((row.left, row.right), cards(offer), strict=True):
            pictures[row.block, machine].add(picture.number)
        if row.actor == "agent":
            names[row.agent].update(words(screens["cue"]))
        else:
            assert row.choice == row.left and words(screens["cue"]) == ["Your turn"]
    practice = {picture.number for picture in cards(person.trials[0, 1]["watch"])}
    assert {len(numbers) for numbers in pictures.values()} == {1}
    assert len(practice.union(*pictures.values())) == 8
    assert (
        names["similar"] == {"Franky's turn" if subject == "01" else "Andrew's turn"} != names["dissimilar"]
    )

    prize = log.memory["prize"]
    drawn = trials.set_index(["block", "trial"]).loc[prize["block"], prize["trial"]]
    foods = drawn["agent_ranking"].split(" > ")[::2]
    assert drawn["actor"] == "self" and log.earnings == {"prize": foods[3 - int(drawn["hidden_outcome"])]}
    assert log.earnings["prize"] in words(person.seen["end"][0])[0]
    shown = person.trials[prize["block"], prize["trial"]]["choice"]
    assert cards(person.seen["draw"][0]) == cards(shown)


def test_a_wrong_recall_brings_the_choices_again_and_then_the_answer_and_a_miss_wins_nothing(tmp_path):
    log = sit(tmp_path, person := Person(forgetful=3, misses=True))
    assert len(person.seen["food_feedback"]) == 4 * 10
    first, second = read_trials(tmp_path).trials.groupby("block").first().itertuples()
    (answer,) = person.seen["true_order"]
    assert " > ".join(word for word in words(answer) if word in TASTE) == first.agent_ranking
    assert first.recalled_ranking == " > ".join(sorted(FIVE)) and first.recall == 0.3  # apple before three
    assert second.recall == 1
    assert log.earnings == {"prize": "nothing"}


def test_a_ranking_made_on_a_laptop_reaches_the_scanner_through_crashes_and_is_fitted(tmp_path):
    crash(tmp_path, ("food_choice", 8), run=0)
    sit(tmp_path, outside := Person(), resume=True)
    assert len(outside.seen["food_choice"]) == 15 - 7 and "meet" not in outside.seen

    crash(tmp_path, ("scanner_wait", 1), scanner=True)
    crash(tmp_path, ("cue", 5), scanner=True, resume=True)
    log = sit(tmp_path, first := Person(), scanner=True, resume=True)
    assert not {"food_choice", "instructions", "meet", "draw"} & set(first.seen)
    assert list(first.trials) == [(1, trial) for trial in range(5, 10)]
    assert events_of(log, tmp_path)["trial_type"].iloc[[0, -1]].tolist() == ["lead_in", "lead_out"]

    log = sit(tmp_path, second := Person(), scanner=True)
    assert len(second.seen["meet"]) == 1 and "food_choice" not in second.seen
    assert log.earnings["prize"] in FIVE[::2]
    result = fit(tmp_path, models="inverse-rl", progress=False)
    trials = result.trials()
    assert len(trials) == 18 and set(trials["ranking"]) == {" > ".join(TASTE)}
    assert trials["kl_divergence"].notna().tolist() == (trials["actor"] == "agent").tolist()
    assert set(result.parameters["agent"]) == {"similar", "dissimilar"}


def test_the_draw_never_shows_machines_that_were_not_played(tmp_path):
    """A repeated run has new machines, which the next launch does not hold."""
    protocol, rig, shown, blocks = short(practice_trials=0), rig_with(**SCANNER), {}, set()
    for seed in (3, 4):
        for _ in range(2):
            play(tmp_path / str(seed), protocol, rig, run=1, seed=seed)
        room = Room(rig, lambda room, phase: shown.update({phase["name"]: room.display.screen}))
        block = play(tmp_path / str(seed), protocol, rig, room).memory["prize"]["block"]
        assert len(cards(shown["draw"])) == (2 if block == 2 else 0)
        blocks.add(block)
    assert blocks == {1, 2}


def test_changing_the_foods_after_the_ranking_is_refused(tmp_path):
    play(tmp_path, short(), run=0)
    with pytest.raises(InputError, match="the foods have changed since they were ranked"):
        play(tmp_path, short(foods=FIVE), rig_with(**SCANNER))


def test_a_labs_own_foods_and_clips_are_shown(tmp_path):
    shades = {food: 30 * number for number, food in enumerate(TASTE)}
    films = {
        (agent, clip): 100 * agent + 10 * n
        for agent in (1, 2)
        for n, clip in enumerate(("wait", "left", "right"))
    }
    files = {f"foods/{food.title()}.png": shade for food, shade in shades.items()}
    files |= {f"agents/{agent}/{clip}.gif": shade for (agent, clip), shade in films.items()}
    for name, shade in files.items():
        (tmp_path / "own" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8), shade).save(tmp_path / "own" / name)
    sit(tmp_path / "data", person := Person(), short(images=str(tmp_path / "own"), practice_trials=0))

    def shade_of(picture):
        return picture.pictures.images[picture.number].getpixel((4, 4))[0]

    for screen in person.seen["food_choice"]:
        assert list(map(shade_of, cards(screen))) == [shades[word] for word in words(screen)[1:]]
    for screen in person.seen["feedback"]:
        agent = 1 if "Franky" in words(screen) else 2
        assert shade_of(screen[0]) == films[agent, ("left", "right")[framed(screen)]]

    with pytest.raises(InputError, match="has no picture of tofu"):
        play(tmp_path / "other", short(images=str(tmp_path / "own"), foods=[*FIVE, "tofu"]))
    with pytest.raises(InputError, match="there is no picture of 'tofu'"):
        play(tmp_path / "other", short(foods=[*FIVE, "tofu"]))

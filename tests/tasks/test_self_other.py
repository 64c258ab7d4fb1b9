"""Scripted play on the virtual clock: what was shown against what was logged."""

from collections import defaultdict

import numpy as np
import pytest
from PIL import Image
from virtual import SCANNER, Room, events_of, play, protocol_with, rig_with

from sociolab.analysis import fit
from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.tables import read_trials
from sociolab.stimuli.screen import RED, Box, Picture, Text
from sociolab.tasks.runtime.rigs import load_rig
from sociolab.tasks.runtime.runner import Limits

QUICK = {"choice": 0.2, "highlight": 0.05, "delay": 0.05, "feedback": 0.1, "missed": 0.1, "interval": 0.05}
POINTS = {1: "+100", 0: "0", -1: "−100"}
BUTTONS = {2: ["left", "right"], 4: ["option1", "option2", "option3", "option4"]}


def short(options=4, **changes):
    sizes = {"blocks": 2, "trials_per_block": 12, "practice_trials": 2}
    timing = {"behavioural": QUICK, "fmri": {"runs": 1}}
    return protocol_with("self-other-4", options=options, timing=timing, **{**sizes, **changes})


class Player:
    """Presses each button in turn, misses trial 5, and answers every question with "true"."""

    def __init__(self, options):
        self.buttons, self.trials, self.others = BUTTONS[options], defaultdict(dict), defaultdict(list)

    def __call__(self, room, phase):
        name, soon = phase["name"], phase["time"] + 0.06
        if "block" not in phase:
            self.others[name].append(texts(room.display.screen))
            room.tap("left" if name == "question" else "confirm", soon)
            return
        self.trials[phase["block"], phase["trial"]][name] = room.display.screen
        if name == "choice" and phase["trial"] != 5:
            room.tap(self.buttons[phase["trial"] % len(self.buttons)], soon)


def texts(screen):
    return [item.text for item in screen if isinstance(item, Text)]


def pictures(screen):
    return sorted((item for item in screen if isinstance(item, Picture)), key=lambda item: item.at)


def played_by_script(root, protocol, **request):
    player, rig = Player(protocol.options), rig_with()
    return player, play(root, protocol, rig, Room(rig, player), autopilot=False, **request)


def fractals_by_option(trials, player):
    seen = defaultdict(set)
    for row in trials.itertuples():
        shown = pictures(player.trials[row.block, row.trial]["choice"])
        for label, picture in zip(row.offered.split(), shown, strict=True):
            seen[row.block, label].add(picture.number)
    return seen


@pytest.mark.parametrize("options", [2, 4])
def test_the_log_holds_what_was_shown_and_hidden_outcomes_are_paid(tmp_path, options):
    player, log = played_by_script(tmp_path, short(options))
    trials, net = read_trials(tmp_path).trials, {"self": 0, "other": 0}
    assert len(trials) == 24
    for row in trials.itertuples():
        screens = player.trials[row.block, row.trial]
        if row.trial == 5:
            assert list(screens) == ["choice", "missed", "interval"]
            assert np.isnan([row.outcome, row.hidden_outcome]).all()
            continue
        assert list(screens) == ["choice", "highlight", "delay", "feedback", "interval"]
        assert row.choice == row.offered.split()[row.trial % options]
        (box,) = (item for item in screens["highlight"] if isinstance(item, Box) and item.outline == RED)
        assert box.at == pictures(screens["choice"])[row.trial % options].at
        assert texts(screens["feedback"]) == [
            {"self": "YOU", "other": "PARTNER"}[row.target],
            POINTS[row.outcome],
        ]
        for person in net:
            net[person] += int(row.outcome if person == row.target else row.hidden_outcome)

    seen = fractals_by_option(trials, player)
    practice = {picture.number for picture in pictures(player.trials[0, 1]["choice"])}
    assert all(len(numbers) == 1 for numbers in seen.values())
    assert len(practice.union(*seen.values())) == 3 * options
    earnings, (last_screen,) = next(log.of("end"))["earnings"], player.others["end"][0]
    for person, total in net.items():
        assert earnings[f"{person}_points"] == 100 * total
        assert f"{100 * total} points (${5 + 5 * total / 24:.2f})" in last_screen


def test_each_comprehension_answer_gets_feedback_and_is_logged(tmp_path):
    player, log = played_by_script(tmp_path, short(blocks=1, trials_per_block=1))
    right, wrong = "Correct. The answer is: True", "Incorrect. The answer is: False"
    assert [screen[1] for screen in player.others["answer"]] == [right, wrong, wrong, right, right]
    assert log.memory["comprehension"] == [True, False, False, True, True]


@pytest.mark.parametrize("balanced", [False, True])
def test_resuming_within_a_block_keeps_its_fractals_and_earnings(tmp_path, balanced):
    _, whole = played_by_script(tmp_path / "whole", short(2), balanced=balanced)
    before, _ = played_by_script(tmp_path / "cut", short(2), limits=Limits(trials=7), balanced=balanced)
    after, log = played_by_script(tmp_path / "cut", short(2), resume=True)
    assert "question" not in after.others
    trials = read_trials(tmp_path / "cut").trials
    assert list(zip(trials.block, trials.trial, strict=True))[7:] == list(after.trials)
    after.trials.update(before.trials)
    assert all(len(numbers) == 1 for numbers in fractals_by_option(trials, after).values())
    assert next(log.of("end"))["earnings"] == next(whole.of("end"))["earnings"]


def test_a_scanner_run_lasts_501_seconds_whatever_is_answered(tmp_path):
    protocol, rig, onsets = load_protocol("self-other-4"), rig_with(**SCANNER), []
    for name, choices in (("keen", {}), ("sleepy", {(1, trial): None for trial in (1, 2, 30, 60)})):
        events = events_of(play(tmp_path / name, protocol, rig, choices=choices), tmp_path / name)
        assert (events.trial_type == "missed").sum() == len(choices)
        assert events.onset.iloc[-1] + events.duration.iloc[-1] == pytest.approx(501, abs=0.02)
        assert list(events.duration[events.trial_type == "feedback"]) == pytest.approx(
            [2] * (60 - len(choices)), abs=0.02
        )
        onsets.append(list(events.planned_onset[events.trial_type == "choice"]))
    assert onsets[0] == onsets[1]
    assert onsets[0][0] == 9
    assert fit(tmp_path / "sleepy", models="1q-1a1b", progress=False).evidence["choices"].tolist() == [56]


@pytest.mark.parametrize("options", [2, 4])
@pytest.mark.parametrize("rig", ["gamepad", "mri-forp", "or-left-hand"])
def test_other_devices_have_every_button(tmp_path, rig, options):
    assert play(tmp_path, short(options, trials_per_block=2), load_rig(rig)).status == "complete"


def test_a_labs_own_pictures_replace_the_fractals(tmp_path):
    (tmp_path / "own").mkdir()
    for number in range(4):
        Image.new("RGB", (40, 40), (200, 100 + 20 * number, 100)).save(tmp_path / "own" / f"{number}.png")
    player, _ = played_by_script(
        tmp_path / "data", short(2, blocks=1, trials_per_block=1, images=str(tmp_path / "own"))
    )
    for picture in pictures(player.trials[1, 1]["choice"]):
        image = np.array(picture.pictures.images[picture.number])
        assert len(np.unique(image[image[..., 3] == 255], axis=0)) == 1


@pytest.mark.parametrize("scanned", [False, True])
def test_the_papers_box_comes_after_two_seconds_and_the_answer_keeps_its_time(tmp_path, scanned):
    protocol = protocol_with("self-other-4", trials_per_block=8, box_at_deadline=True)
    events = events_of(play(tmp_path, protocol, rig_with(**SCANNER) if scanned else None), tmp_path)
    events = events[events.block == 1]
    choices, boxes = (events[events.trial_type == phase] for phase in ("choice", "highlight"))
    assert list(boxes.onset - choices.onset.to_numpy()) == pytest.approx([2] * 8, abs=0.04)
    assert list(boxes.duration) == pytest.approx([0.5] * 8, abs=0.02)
    assert choices.response_time.max() < 1.9


def test_with_two_options_not_answering_never_pays(tmp_path):
    protocol = protocol_with("self-other-2", trials_per_block=8)
    asleep = {(block, trial): None for block in range(1, 7) for trial in range(1, 9)}
    earned = next(play(tmp_path, protocol, choices=asleep).of("end"))["earnings"]
    assert (earned["self_points"], earned["other_points"], earned["self_money"]) == (-4800, -4800, "0.00")

"""Whole sessions answered on SDL's virtual gamepad alone, through the real driver and loop."""

from itertools import cycle

import pytest
from cables import rig_of
from live import LiveRoom
from virtual import play, protocol_with

from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.participant import Participant

ANSWERS = {"question": ["left"], "food_choice": ["right"], "rating": ["right", "confirm"]}
ANSWERS["similarity"] = ["left", "confirm"]
PAIR, FOUR = ["left", "right"], ["option1", "option2", "option3", "option4"]
SELF_OTHER = {"blocks": 1, "trials_per_block": 4, "practice_trials": 0}
OBSERVATIONAL = {
    "foods": ["apple", "banana", "cheese", "cookie", "grapes"],
    **dict.fromkeys(("learning_rounds", "recall_attempts", "observed_trials"), 1),
    "own_trials": 2,
    "practice_trials": 0,
}


@pytest.mark.parametrize(
    ("name", "changes", "buttons", "rating"),
    [
        ("self-other-4", SELF_OTHER, FOUR, {}),
        ("ultimatum", {"offers": [5, 8], "rating_gaps": [1], "practice_offers": []}, PAIR, {"mood": 55}),
        ("observational", OBSERVATIONAL, PAIR, {"similarity": 3}),
    ],
)
def test_a_pad_answers_every_screen(tmp_path, name, changes, buttons, rating):
    phases = set(type(load_protocol(name).timing.behavioural).model_fields) - {"runs", "lead_in", "lead_out"}
    brisk = {phase: "self-paced" if phase in ("choice", "rating") else 0.05 for phase in phases}
    protocol = protocol_with(name, **changes, timing={"behavioural": brisk, "fmri": {"runs": 1}})
    rig, turns = rig_of(responses={"pad": {"device": "gamepad", "emulated": True}}), cycle(buttons)

    waiting = []

    def participant(room, line):
        assert not line.get("rejected")
        if line["event"] == "phase" and brisk.get(phase := line["name"]) != 0.05:
            waiting.extend([next(turns)] if phase == "choice" else ANSWERS.get(phase, ["confirm"]))
        if line["event"] in ("phase", "response") and waiting:
            room.emulators["pad"].tap(rig.responses["pad"].buttons[waiting.pop(0)][0])

    with LiveRoom(rig, participant) as room:
        log = play(tmp_path, protocol, rig, room, autopilot=False, seed=1)
    assert log.status == "complete"
    schedule = protocol.schedule(Participant.named("01", seed=1))
    own = [
        (trial.labels, log.trials[trial.block, trial.trial]) for trial in schedule if len(trial.labels) > 1
    ]
    assert [labels.index(row["choice"]) for labels, row in own] == [n % len(buttons) for n in range(4)]
    assert all(rating.items() <= row.items() for _, row in own)

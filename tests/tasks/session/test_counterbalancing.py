"""Orders are even whatever the IDs are like, and stay with a person."""

import json
import random
from collections import Counter

import pytest
from virtual import play, rig_with, short_prosocial

from sociolab.cli.wiring import record_run
from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.errors import InputError
from sociolab.protocols.log import bids
from sociolab.protocols.log.reader import read_header
from sociolab.protocols.participant import Participant
from sociolab.tasks.runtime.runner import Limits
from sociolab.tasks.session.counterbalancing import assign_number
from sociolab.tasks.session.planning import Request

RANDOM_CODES = [f"{random.Random(seed).getrandbits(24):06x}" for seed in range(24)]


@pytest.mark.parametrize("style", ["{:02}", "P{:02}S1", "{:03}v1", "S2P{}", "P{:02}2027", "DBS{:02}L"])
def test_ids_that_count_up_cross_the_orders_with_no_data_set(style):
    ultimatum, prosocial = load_protocol("ultimatum"), load_protocol("prosocial")
    people = [Participant.named(style.format(number)) for number in range(1, 25)]
    assert list(Counter((ultimatum.partners(p), ultimatum.sides(p)) for p in people).values()) == [6] * 4
    assert list(Counter(tuple(prosocial.conditions(p)) for p in people).values()) == [8] * 3
    shuffled = prosocial.model_copy(update={"sequences": "shuffled"})
    assert list(Counter(tuple(shuffled.conditions(p)[:3]) for p in people).values()) == [4] * 6


@pytest.mark.parametrize(
    "ids",
    [RANDOM_CODES, [f"{n}1" for n in range(1, 25)], [f"P1{letter}" for letter in "abcdefghijklmnopqrstuvwx"]],
)
def test_any_ids_are_even_in_one_data_set(tmp_path, ids):
    protocol, numbers = short_prosocial(trials_per_block=1), []
    for subject in ids:
        number = assign_number(tmp_path, "prosocial", Participant.named(subject), True)
        numbers.append(
            play(tmp_path, protocol, subject=subject, counterbalance=number).header["counterbalance"]
        )
    assert list(Counter(number % 12 for number in numbers).values()) == [2] * 12


def test_the_command_assigns_a_number_that_lasts_over_sessions(tmp_path):
    for subject, session in [("01", "1"), ("13", "1"), ("13", "2"), ("07", "1")]:
        record_run(short_prosocial(), rig_with(), Request(subject, session), tmp_path, True, Limits(1), False)
    assert [read_header(path)["counterbalance"] for path in bids.log_paths(tmp_path)] == [1, 7, 14, 14]
    with pytest.raises(InputError, match="began with the counterbalancing number 14"):
        play(tmp_path, subject="13", session="1", resume=True, counterbalance=3)


def test_a_session_of_the_first_release_keeps_the_number_of_its_last_digits(tmp_path):
    log = play(tmp_path, subject="P02S1", counterbalance=1, limits=Limits(trials=5))
    header = {key: value for key, value in log.header.items() if key not in ("counterbalance", "origin")}
    log.path.write_text(json.dumps(header) + "\n" + log.path.read_text().split("\n", 1)[1])
    assert play(tmp_path, subject="P02S1", resume=True).header["counterbalance"] == 1

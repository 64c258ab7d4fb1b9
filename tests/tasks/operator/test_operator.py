"""What the operator sees during a run."""

import json

from virtual import SCANNER, Room, play, rig_with, short_prosocial

from sociolab.cli.wiring import _conclude
from sociolab.protocols.log import bids, read_log
from sociolab.protocols.tables import read_trials
from sociolab.tasks.operator.live_view import operator_view
from sociolab.tasks.operator.status import Status


def replay(log):
    """The status after each line, as the live view would have it."""
    header, *lines = map(json.loads, log.path.read_bytes().splitlines())
    status = Status(header)
    for line in lines:
        status.see(line)
        yield line, status


def test_the_third_miss_in_a_row_raises_an_alarm_and_an_answer_ends_it(tmp_path):
    misses = dict.fromkeys([(1, 2), (1, 3), (1, 4)])
    log = play(tmp_path, short_prosocial(trials_per_block=6), rig_with(**SCANNER), choices=misses)
    alarms = [status.alarms(line["time"]) for line, status in replay(log) if line["event"] == "trial"]
    assert alarms[:5] == [[], [], [], ["The participant has stopped answering."], []]
    *_, (line, status) = replay(log)
    summary = status.summary(line["time"])
    assert (summary["Trials"], summary["Answers"]) == ("6 of 6", "3 given, 3 missed")
    assert summary["Scanner"].endswith("TR 1.000 s")


def test_pulses_that_stop_raise_an_alarm_within_three_seconds(tmp_path):
    log = play(tmp_path, rig=rig_with(**SCANNER))
    line, status = next(seen for seen in replay(log) if seen[0]["event"] == "pulse" and seen[0]["time"] > 30)
    assert status.alarms(line["time"] + 1.1) == []
    assert status.alarms(line["time"] + 3) == ["The scanner's pulses have stopped."]


def test_the_view_is_a_process_that_prints_news_as_text_and_survives_a_torn_line(
    tmp_path, capfd, monkeypatch
):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")

    def note(room, phase):
        if phase["name"] == "ready":
            room.send("operator", phase["time"], "f1")

    rig = rig_with(notes=["[bold]seizure ≥ 5 s"])
    lines = play(tmp_path, rig=rig, room=Room(rig, note)).path.read_bytes()
    with operator_view() as show:
        show(lines + b'{"event": "pha')
    printed = capfd.readouterr()
    assert "Note: [bold]seizure" in printed.out and not printed.err


def test_events_that_were_rebuilt_during_the_run_give_way_to_the_whole_ones(tmp_path):
    def look_early(room, phase):
        if (phase["name"], phase.get("block"), phase.get("trial")) == ("choice", 2, 1):
            bids.write_events(read_log(*bids.log_paths(tmp_path)), tmp_path)

    rig = rig_with()
    log = play(tmp_path, short_prosocial(), rig, Room(rig, look_early))
    _conclude(log.path, tmp_path)
    assert len(read_trials(tmp_path).trials) == 12

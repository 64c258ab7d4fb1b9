"""The server, as browsers meet it. The lines come from the page's own Python, played by the autopilot."""

import asyncio
import json
import os
import sys
import time
from collections import Counter
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from online import Served, Unseen, chunks_of, task_step
from studies import CONSENT, study_of
from support import python_of

from sociolab.protocols.errors import InputError
from sociolab.protocols.log import bids, read_log
from sociolab.protocols.study.exclusions import stored_exclusions
from sociolab.tasks.study.payment import pay_row
from sociolab.tasks.study.progress import Progress
from sociolab.tasks.study.quality import exclusions_of
from sociolab.web.server import intake
from sociolab.web.server.app import StudyServer, serve_study
from sociolab.web.server.intake import Chunk, PersonLogs, TooLargeError
from sociolab.web.server.roster import Roster, TurnedAwayError
from sociolab.web.site.build import site_files

GAME = task_step(
    "game", "prosocial", "self_money", blocks_per_recipient=1, trials_per_block=4, practice_trials=0
)
STUDY = f"""
visits = {{ 1 = ["consent", "game"], 2 = ["game"] }}
factors.frame.levels = ["gain", "loss"]
online = {{ picture_sets = 1, max_participants = 60, completion_code = {{ 1 = "C0DE1", 2 = "C0DE2" }} }}
{CONSENT}{GAME}"""


def key(number):
    return f"{number:032x}"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    study = study_of(tmp_path_factory.mktemp("study"), STUDY, rehearsal=False)
    return study, Unseen(site_files(study, "server"), tmp_path_factory.mktemp("page"))


@pytest.fixture(scope="module")
def server(site):
    with Served(site[0].path.parent) as served:
        yield served


def arrive(server, site, number):
    seat = server.ask("enter", key(number), recruitment_id=f"person{number}")[1]["seat"]
    return seat, site[1].logs(seat)


def test_the_code_comes_only_once_everything_is_saved_and_nobody_records_twice(server, site):
    seat, logs = arrive(server, site, 1)
    consent, game = chunks_of(logs)
    server.ask("save", key(1), visit="1", chunks=[consent, game | {"lines": game["lines"][:-1]}])
    assert server.ask("finish", key(1), visit="1")[0] == 409
    status, reply = server.ask("enter", key(2), recruitment_id="PERSON1")
    assert (status, reply["word"]) == (403, "other_browser")
    counts = server.ask("save", key(1), visit="1", chunks=[consent, game])[1]["lines"]
    assert counts == {name: len(lines) for name, lines in logs.items()}
    ending = {"ended": "completed", "code": "C0DE1", "link": None}
    assert server.ask("finish", key(1), visit="1") == server.ask("enter", key(1)) == (200, ending)
    assert [server.ask("save", key(1), visit=visit, chunks=[game])[0] for visit in "12"] == [409, 409]
    assert server.ask("finish", key(1), visit="2") == (200, ending)
    assert len(list(site[0].root.glob(f"sub-{seat['subject']}/ses-1/beh/*_events.tsv"))) == 1
    assert not any(b"C0DE1" in content for content in site_files(site[0], "server").values())


def test_a_participant_adds_only_to_their_own_record_and_within_limits(server, site):
    (_, own), (_, others) = arrive(server, site, 3), arrive(server, site, 4)
    name, lines = next(iter(own.items()))

    def save(log=name, lines=lines, first=0):
        return server.ask("save", key(3), visit="1", chunks=[{"log": log, "first": first, "lines": lines}])

    assert [save(log)[0] for log in (next(iter(others)), f"../{name}", "study.toml")] == [400] * 3
    assert [server.ask("save", stranger, visit="1")[0] for stranger in ("", key(99))] == [401, 403]
    assert server.ask("enter", key(98), recruitment_id="{{%PROLIFIC_PID%}}")[1]["word"] == "bad_link"
    assert save(first=5) == (200, {"lines": {name: 0}})
    for line in (
        "[",
        '{"event":"phase","time":1}',
        '{"event":"zero","time":NaN}',
        '{"event":"pulse","time":1}',
    ):
        assert "no line of a log" in save(lines=[lines[0], line])[1]["error"]
    status, reply = server.ask("save", key(3), b" " * 2_000_001)
    assert status == 413 and "2,000,000 bytes" in reply["error"]
    claims = {"subject": "004", "seed": 5, "simulated": True, "protocol": {"paradigm": "other.py"}}
    assert save(lines=[json.dumps(json.loads(lines[0]) | claims)])[0] == 200
    header = read_log(next(site[0].root.rglob(name))).header
    assert all(header[field] != claim for field, claim in claims.items())
    assert 429 in (server.ask("enter", key(3))[0] for _ in range(2000))
    assert server.ask("enter", key(4))[0] == 200
    sockets = python_of(server.process).net_connections()
    assert [own.laddr.ip for own in sockets if own.status == "LISTEN"] == ["127.0.0.1"]


def test_a_bonus_follows_from_the_presses_whatever_the_log_claims(server, site):
    seat, logs = arrive(server, site, 5)
    name, lines = list(logs.items())[1]
    honest = json.loads(lines[-1])["earnings"]["self_money"]
    logs[name] = [
        line.replace('"outcome":0', '"outcome":1').replace(f'"{honest}"', '"99.00"') for line in lines
    ]
    server.ask("save", key(5), visit="1", chunks=chunks_of(logs))
    person = Progress.of(site[0], seat["subject"])
    assert pay_row(person)["bonus"] == Decimal(honest)
    lost = sum('"outcome":0' in line for line in lines[1:])
    assert exclusions_of(person)[0].reason.startswith(f"{lost} trial(s) do not follow from the presses")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signal that asks a server to end")
def test_refusing_consent_gives_no_code(server, site):
    seat, logs = arrive(server, site, 6)
    consent = chunks_of(logs)[0]
    consent["lines"] = [line.replace('"consent_1":1', '"consent_1":0') for line in consent["lines"]]
    server.ask("save", key(6), visit="1", chunks=[consent])
    assert server.ask("finish", key(6), visit="1") == (200, {"ended": "declined"})
    server.__exit__()
    assert f"sub-{seat['subject']}" in {
        one.participant_id for one in stored_exclusions(site[0].root).excluded
    }
    server.start()
    assert server.ask("enter", key(6)) == (200, {"ended": "declined"})


def test_any_order_of_repeats_gaps_and_torn_writes_gives_the_same_log(server, site):
    seat, logs = arrive(server, site, 7)
    name, lines = list(logs.items())[1]
    person = Progress.of(site[0], seat["subject"])
    path = bids.log_folder(site[0].root, seat["subject"], "1") / name

    @given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 60), st.integers(0, 300)), max_size=8))
    def check(sendings):
        path.unlink(missing_ok=True)
        for first, length, torn in sendings:
            PersonLogs(person, durable=False).add(
                "1", Chunk(log=name, first=first, lines=lines[first:][:length])
            )
            if path.exists():
                os.truncate(path, max(0, path.stat().st_size - torn))
        kept = PersonLogs(person, durable=False)
        count = kept.add("1", Chunk(log=name, first=0, lines=[]))
        assert kept.add("1", Chunk(log=name, first=count, lines=lines[count:])) == len(lines)
        assert path.read_text("utf-8").splitlines()[1:] == lines[1:]

    check()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(TooLargeError):
        patch.setattr(intake, "MAX_PERSON_BYTES", path.stat().st_size)
        PersonLogs(person).add("1", Chunk(log=name, first=len(lines), lines=lines[1:2]))


def test_drop_outs_leave_their_places_so_that_those_who_finish_are_in_balance(tmp_path):
    study = study_of(tmp_path, f"days_between = 0\n{STUDY}")
    roster, finished = Roster(study, []), Counter()
    for number in range(60):
        seat = roster.admit(key(number), "", {})
        if (frame := seat.person.journal.allocation["frame"]) == "loss" and number % 3:
            seat.heard = time.time() - 16 * 60
        else:
            seat.close("1", "completed")
            finished[frame] += 1
            assert abs(finished["gain"] - finished["loss"]) <= 1 and seat.open_visit == "2"
    assert finished.total() < 50
    with pytest.raises(TurnedAwayError, match="has its 60 participants"):
        Roster(study, []).admit(key(61), "", {})


def test_tables_that_a_killed_server_owed_are_written_by_the_next(tmp_path):
    study = study_of(tmp_path, STUDY, rehearsal=False)
    Roster(study, []).admit(key(1), "", {}).close("1", "declined")

    async def start_and_stop(app):
        async with app.router.lifespan_context(app):
            pass

    asyncio.run(start_and_stop(StudyServer(study, {}, print).app()))
    assert "sub-001" in (study.root / "participants.tsv").read_text("utf-8")


def test_a_study_is_served_once(server, site):
    with pytest.raises(InputError, match="is being served"):
        serve_study(site[0], "127.0.0.1", server.port, print)

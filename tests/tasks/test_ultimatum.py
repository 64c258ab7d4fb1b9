"""Scripted play on the virtual clock: what was on screen against what was logged."""

import pytest
from PIL import Image
from virtual import SCANNER, Room, events_of, play, protocol_with, rig_with

from sociolab.analysis import fit
from sociolab.protocols.errors import InputError
from sociolab.protocols.tables import read_trials
from sociolab.stimuli.screen import BLUE, Box, Picture, Text
from sociolab.tasks.runtime.runner import Limits

SHORT = {"offers": [5, 1, 9, 2.5], "rating_gaps": [2], "practice_offers": [6, 3]}


def short(**changes):
    return protocol_with("ultimatum", **{**SHORT, **changes})


def words(screen):
    return [item.text for item in screen if isinstance(item, Text)]


def portrait(screen):
    picture = next(item for item in screen if isinstance(item, Picture))
    return picture.pictures.images[picture.number]


class Patient:
    """Reads the screen, accepts $5 and more, and moves the slider three steps to the right."""

    def __init__(self, absent=()):
        self.screens, self.absent = {}, absent

    def __call__(self, room, phase):
        name, now, screen = phase["name"], phase["time"], room.display.screen
        key = phase.get("block"), phase.get("trial"), name
        self.screens[key] = screen
        if key in self.absent:
            return
        if name == "choice":
            *_, offer, left, _ = words(screen)
            room.tap("left" if (float(offer[1:]) >= 5) == (left == "Accept") else "right", now + 0.4)
        elif name == "rating":
            for press, role in enumerate(["right"] * 4 + ["left", "confirm"], start=1):
                room.tap(role, now + 0.4 * press)
        elif name in ("instructions", "ready", "rest", "end"):
            room.tap("confirm", now + 0.4)


def sit(root, protocol, patient, rig=None, **request):
    rig = rig or rig_with()
    return play(root, protocol, rig, Room(rig, patient), autopilot=False, **request)


@pytest.mark.parametrize(("subject", "left"), [("01", "Accept"), ("03", "Reject")])
def test_the_table_holds_what_was_shown_and_pressed(tmp_path, subject, left):
    patient = Patient()
    log = sit(tmp_path, short(), patient, subject=subject)
    trials = read_trials(tmp_path).trials
    assert len(trials) == 8
    for row in trials.itertuples():
        avatar, choice, highlight, feedback = (
            patient.screens[row.block, row.trial, name]
            for name in ("avatar", "choice", "highlight", "feedback")
        )
        theirs, yours = {5: ("$15", "$5"), 1: ("$19", "$1"), 9: ("$11", "$9"), 2.5: ("$17.50", "$2.50")}[
            row.offer
        ]
        (name,) = words(avatar)
        assert name.lower() == row.avatar_name.lower() and (name == "Computer") == (row.partner == "computer")
        assert words(choice)[:5] == [name, theirs, "You", yours, left]
        assert portrait(avatar) is portrait(choice) is portrait(feedback)
        assert row.accept == (row.offer >= 5) and row.response_time == pytest.approx(0.4, abs=0.02)
        (lit,) = (item.at for item in highlight if isinstance(item, Box) and item.fill == BLUE)
        assert words(item for item in highlight if item.at == lit) == ["Accept" if row.accept else "Reject"]
        paid = [theirs, "You", yours, "Accepted"] if row.accept else ["$0", "You", "$0", "Rejected"]
        assert words(feedback)[1:] == paid
    assert trials["mood"].fillna(-1).tolist() == [-1, 65] * 4
    assert next(log.of("end"))["earnings"] == {
        "accepted": 4,
        "total": "$28",
    }  # the practice's $6 is not in it
    assert words(patient.screens[None, None, "end"])[0].endswith("$28")


def test_two_sessions_share_no_face_or_name_whatever_their_seeds_and_practice(tmp_path):
    names, faces = [], []
    for session, seed, changes in (("1", 11, {}), ("2", 987, {"practice_offers": []})):
        shown = []
        room = Room(rig_with(), lambda room, phase, shown=shown: shown.append((phase, room.display.screen)))
        protocol = protocol_with("ultimatum", rating_gaps=[], **changes)
        play(tmp_path, protocol, room=room, session=session, seed=seed)
        avatars = [screen for phase, screen in shown if phase["name"] == "avatar"]
        names += [words(screen)[0] for screen in avatars if words(screen) != ["Computer"]]
        faces += [hash(portrait(screen).tobytes()) for screen in avatars if words(screen) != ["Computer"]]
    assert len(names) == len(set(names)) == len(set(faces)) == 62


def test_misses_in_the_scanner_move_no_later_onset(tmp_path):
    onsets = []
    for folder, absent in (
        ("answers", ()),
        ("misses", [(1, 1, "choice"), (1, 2, "choice"), (1, 2, "rating")]),
    ):
        log = sit(tmp_path / folder, short(), Patient(absent), rig_with(**SCANNER))
        events = events_of(log, tmp_path / folder)
        fixed = events[events["trial_type"].isin(["avatar", "choice", "rating", "lead_out"])]
        onsets.append(fixed["onset"].tolist())
    assert onsets[1] == pytest.approx(onsets[0], abs=0.02)
    trials = read_trials(tmp_path / "misses").trials
    assert trials["accept"].isna().tolist() == [True, True, False, False]
    assert trials["mood"].fillna(-1).tolist() == [-1, -1, -1, 65]


def test_a_balanced_session_stops_evenly_resumes_and_is_read_in_the_order_of_play(tmp_path):
    protocol = protocol_with("ultimatum")
    logs = [play(tmp_path, protocol, balanced=True, limits=Limits(trials=20))]
    offers = read_trials(tmp_path).trials.groupby("partner")["offer"].agg(sorted)
    assert offers["human"] == offers["computer"] and len(offers["human"]) == 10

    logs.append(play(tmp_path, protocol, resume=True))
    played = [row for log in logs for row in log.trials.values()]
    trials = read_trials(tmp_path).trials
    assert trials["avatar"].tolist() == [row["avatar"] for row in played]
    assert trials["avatar_name"].nunique() == 31
    assert next(logs[1].of("end"))["earnings"]["total"] == f"${(trials['offer'] * trials['accept']).sum():g}"
    assert fit(tmp_path, models="norm-rw", progress=False).evidence["choices"].tolist() == [60]


def test_a_labs_own_faces_go_by_their_file_names_or_the_protocols(tmp_path):
    shades = {"Zoë": 10, "Ngozi": 60, "face3": 110, "Ivo": 160, "Pia": 210}
    (tmp_path / "images" / "a").mkdir(parents=True)
    for name, shade in shades.items():
        Image.new("L", (8, 8), shade).save(tmp_path / "images" / "a" / f"{name}.png")
    protocol, patient = short(images=str(tmp_path / "images"), text={"names": {"face3": "Åsa"}}), Patient()
    sit(tmp_path / "data", protocol, patient)
    avatars = [
        s for (*_, name), s in patient.screens.items() if name == "avatar" and words(s) != ["Computer"]
    ]
    shades["Åsa"] = shades.pop("face3")
    assert {words(screen)[0]: portrait(screen).getpixel((50, 50))[0] for screen in avatars} == shades
    with pytest.raises(InputError, match="no such folder"):
        sit(tmp_path / "data", protocol, patient, session="2")


def test_more_trials_than_generated_faces_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="need 41 faces a session, and 35 can be generated"):
        play(tmp_path, short(offers=[5] * 40))
    assert not list(tmp_path.iterdir())

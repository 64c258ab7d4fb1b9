"""Data sets after disks, sync tools and merging: the log rules, and every file is used or named."""

import json
import os
import shutil
import sys
from collections import Counter

import pandas as pd
import pytest
from damage import DamageTrial
from support import sociolab
from virtual import SCANNER, Room, events_of, play, rig_with

from sociolab.protocols.errors import InputError
from sociolab.protocols.log import bids, read_log, reader, writer
from sociolab.protocols.log.zero import correct_zero
from sociolab.protocols.tables import read_trials
from sociolab.tasks.runtime.runner import Limits

STEM = "sub-01_task-prosocial_run-01"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    root = tmp_path_factory.mktemp("whole")
    for subject in ("01", "02"):
        play(root, subject=subject)
    return root


@pytest.fixture
def data(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "data")


def files(root):
    events = root / "sub-01" / "beh" / f"{STEM}_events.tsv"
    return root / "sourcedata" / "sub-01" / f"{STEM}_log.jsonl", events, events.with_suffix(".json")


def read(root):
    table = read_trials(root)
    return table.trials.groupby("participant_id").size().to_dict(), " ".join(table.notes)


def halve(path):
    lines = path.read_bytes().splitlines(True)
    path.write_bytes(b"".join(lines[: len(lines) // 2]))


BOTH = {"sub-01": 12, "sub-02": 12}


def test_random_damage_never_changes_the_trials_in_silence(tmp_path):
    trial = DamageTrial(tmp_path)
    outcomes = Counter(map(trial.attempt, range(150)))
    assert outcomes["same"] > 75 and outcomes["named"] > 10 and not outcomes["refused"]


def test_an_intact_data_set_has_nothing_to_say(data):
    assert read(data) == (BOTH, "")


@pytest.mark.parametrize("part", ["", "sub-01", f"sub-01/beh/{STEM}_events.tsv"])
def test_events_from_mid_run_yield_to_the_whole_log_and_are_rebuilt(data, part):
    log, events, _ = files(data)
    whole_log, whole_events = log.read_bytes(), events.read_bytes()
    halve(log)
    bids.retire_events(read_log(log), data)
    bids.write_events(read_log(log), data)
    log.write_bytes(whole_log)
    counts, notes = read(data / part)
    assert counts["sub-01"] == 12 and f"{events.name} does not agree with its log" in notes
    assert bids.refresh_events(read_log(log), data)[1].startswith("Rebuilt")
    assert events.read_bytes() == whole_events


def test_whole_events_outlast_a_cut_log(data):
    log, events, _ = files(data)
    before = events.read_bytes()
    halve(log)
    counts, notes = read(data)
    assert counts == BOTH and f"{log.name} is cut off" in notes
    assert "holds more than" in sociolab("events", data).stdout
    assert events.read_bytes() == before


def test_a_zero_corrected_in_the_log_reaches_the_events(tmp_path):
    log = play(tmp_path, rig=rig_with(**SCANNER))
    before = events_of(log, tmp_path).onset
    bids.refresh_events(correct_zero(log, 2), tmp_path)
    assert (events_of(log, tmp_path).onset - before).to_numpy() == pytest.approx(-2, abs=2e-4)


def test_a_column_added_in_a_spreadsheet_is_kept(data):
    events = files(data)[1]
    pd.read_csv(events, sep="\t").assign(pupil=3).to_csv(events, sep="\t", index=False, na_rep="n/a")
    table = read_trials(data)
    assert table.trials.pupil.notna().sum() == 12 and not table.notes


@pytest.mark.parametrize(
    "rename", [str.upper, lambda name: name.replace(".", " (1)."), lambda name: f"deeper/{name}"]
)
def test_renamed_files_are_read(data, rename):
    for file in files(data):
        os.renames(file, file.parent / rename(file.name))
    assert read(data) == (BOTH, "")


@pytest.mark.parametrize(
    "content", [b"", bytes(5000), b"[" * 200_000, b'{"event":"start","time":0,"format":1}\n']
)
def test_a_ruined_recording_is_named_and_blocks_nobody(data, content):
    for file in files(data):
        file.write_bytes(content)
    counts, notes = read(data)
    assert counts == {"sub-02": 12} and all(file.name in notes for file in files(data)[:2])


def test_a_log_past_the_limit_blocks_nobody(data):
    os.truncate(files(data)[0], 2**33)
    counts, notes = read(data)
    assert counts == BOTH and "_log.jsonl: a log may hold 200 MB" in notes


def test_a_log_that_a_flood_filled_still_opens(data, monkeypatch):
    monkeypatch.setattr(reader, "FLOODED_BYTES", 50_000)
    monkeypatch.setattr(reader, "MAX_LOG_BYTES", 100_000)
    with files(data)[0].open("ab") as log:
        log.write(b'{"event":"press","time":1.0,"device":"box","code":"4","rejected":"tremor"}\n' * 5000)
    assert len(read_log(files(data)[0]).trials) == 12


def test_an_empty_participant_folder_is_named(data):
    (data / "sub-03" / "beh").mkdir(parents=True)
    assert "sub-03 holds no recording" in read(data)[1]


@pytest.mark.parametrize("seed", [None, 5])
def test_two_sites_people_of_one_id_are_not_takes_of_one_until_one_is_renamed(data, tmp_path, seed):
    site = tmp_path / "site"
    play(site, seed=seed, limits=Limits(trials=2))
    repeat = play(site, run=1)
    merged = shutil.copytree(data, tmp_path / "merged")
    for file in site.rglob("*run-02*"):
        shutil.copy(file, merged / file.relative_to(site))
    counts, notes = read(merged)
    assert counts == {"sub-02": 12} and "sub-01 was left out: more than one person" in notes

    for file in list(site.rglob("sub-*.*")):
        os.renames(file, data / str(file.relative_to(site)).replace("sub-01", "sub-B01"))
    counts, notes = read(data)
    assert counts == {**BOTH, "sub-B01": len(repeat.trials)} and "sub-B01 was recorded as sub-01" in notes


@pytest.mark.parametrize("lose", [os.unlink, lambda log: log.write_bytes(b"")])
def test_an_id_whose_log_was_archived_is_not_recorded_over(data, lose):
    lose(files(data)[0])
    with pytest.raises(InputError, match="its log is gone"):
        play(data)
    assert read(data)[0] == BOTH


def test_a_session_goes_on_from_a_log_that_was_renamed(tmp_path):
    log = play(tmp_path, limits=Limits(trials=5))
    log.path.rename(log.path.with_stem(f"{log.path.stem} (1)"))
    assert len(play(tmp_path, resume=True).trials) == 7


def replaced(log):
    shutil.copy(log, log.with_name("copy")).replace(log)


@pytest.mark.parametrize("meddle", [replaced, os.unlink, halve, lambda log: log.write_text("notes\n")])
def test_a_log_that_is_replaced_in_mid_run_loses_nothing(tmp_path, meddle):
    if sys.platform == "win32" and meddle in (replaced, os.unlink):
        pytest.skip("Windows lets nobody remove an open file")

    def script(room, phase):
        if (phase["name"], phase.get("block"), phase.get("trial")) == ("choice", 2, 1):
            meddle(*bids.log_paths(tmp_path))

    log = play(tmp_path, room=Room(rig_with(), script))
    assert (len(log.trials), log.damaged, log.status) == (12, [], "complete")
    assert [warning["text"] for warning in log.of("warning")] == [writer.REPLACED]


def test_a_log_that_a_full_disk_cut_is_completed_from_its_spare(data, tmp_path, monkeypatch):
    monkeypatch.setattr(writer.tempfile, "tempdir", str(tmp_path))
    log, spare = files(data)[0], tmp_path / "sociolab-x"
    spare.mkdir()
    shutil.copy(log, spare)
    halve(log)
    assert len(writer.completed(read_log(log)).trials) == 12


@pytest.mark.parametrize("key", ["subject", "session", "task", "index"])
def test_a_log_cannot_choose_where_its_events_are_written(data, tmp_path, key):
    log = files(data)[0]
    header, rest = log.read_text().split("\n", 1)
    log.write_text(json.dumps({**json.loads(header), key: "x/../../../../outside"}) + "\n" + rest)
    with pytest.raises(InputError, match="first line is damaged"):
        read_log(log)


@pytest.mark.skipif(sys.platform == "win32", reason="on Windows, making a link needs a privilege")
def test_nor_can_a_link(data, tmp_path):
    shutil.rmtree(data / "sub-01")
    (tmp_path / "outside").mkdir()
    (data / "sub-01").symlink_to(tmp_path / "outside")
    assert "leads out of the data set" in sociolab("events", data).stdout
    assert not any((tmp_path / "outside").iterdir())

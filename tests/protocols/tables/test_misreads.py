"""Tables that could be read wrongly in silence, and folders that must run no code."""

import numpy as np
import pandas as pd
import pytest

from sociolab.analysis.pipeline.people import Roles, read_people
from sociolab.protocols.errors import InputError
from sociolab.protocols.tables import read_trials


def places(people):
    return {
        "participant_id": np.repeat(list(people), 30),
        "block": 1,
        "trial": np.tile(range(1, 31), len(people)),
    }


def bandit(people="ab", **columns):
    random, count = np.random.default_rng(1), 30 * len(people)
    usual = {
        "recipient": "self",
        "choice": random.choice(["x", "y"], count),
        "outcome": random.integers(0, 2, count),
    }
    return pd.DataFrame(
        {**places(people), **usual, "response_time": random.uniform(0.3, 2, count), **columns}
    )


def offers():
    random = np.random.default_rng(2)
    usual = {"partner": "human", "offer": random.integers(1, 10, 60), "accept": random.integers(0, 2, 60)}
    return pd.DataFrame({**places("ab"), **usual, "response_time": random.uniform(0.3, 2, 60)})


def said(table, protocol):
    return " ".join(read_trials(table, protocol).notes)


def test_plain_tables_get_no_warning():
    assert said(bandit(), "prosocial") == said(offers(), "ultimatum") == ""


def test_other_units_are_pointed_out():
    table = offers()
    assert "offer goes up to 0.45, but" in said(table.assign(offer=table.offer / 20), "ultimatum")
    assert "offer goes up to 900" in said(table.assign(offer=table.offer * 100, stake=2000), "ultimatum")
    assert "mood goes up to 9" in said(table.assign(mood=table.offer), "ultimatum")


@pytest.mark.parametrize("seconds", [np.nan, 0, 3.0])
def test_misses_saved_as_rejections_are_pointed_out(seconds):
    table = offers()
    table.loc[[3, 17, 40, 41], ["accept", "response_time"]] = 0, seconds
    assert "4 trial(s) with" in said(table, "ultimatum") and "all have accept 0" in said(table, "ultimatum")


def test_keys_in_place_of_options_are_pointed_out():
    assert "look like keys" in said(bandit(choice=["Left", "right"] * 30), "prosocial")
    assert "look like keys" in said(bandit(choice=[1, 2] * 30, left=["x", "x", "y"] * 20), "prosocial")
    assert said(bandit(left=["x", "x", "y"] * 20), "prosocial") == ""


@pytest.mark.parametrize(("cell", "message"), [(-0.2, "negative"), (np.inf, "finite"), ("slow", "a number")])
def test_an_odd_response_time_is_blanked_and_named(cell, message):
    table = bandit().astype({"response_time": type(cell) if cell != "slow" else object})
    table.loc[20, "response_time"] = cell
    read = read_trials(table, "prosocial")
    assert list(read.trials.index[read.trials.response_time.isna()]) == [20]
    assert "row 20" in read.notes[0] and message in read.faults["response_time"]


def test_one_person_in_milliseconds_is_found_among_many():
    table = bandit("abc")
    table.loc[table.participant_id == "c", "response_time"] *= 1000
    read = read_trials(table, "prosocial")
    assert read.trials.response_time.isna().sum() == 30 and "milliseconds" in read.notes[0]


def test_none_among_numbers_is_empty():
    table = offers().astype(object)
    table.loc[4, ["accept", "response_time"]] = "None"
    read = read_trials(table, "ultimatum")
    assert read.trials.accept.isna().sum() == 1 and not read.notes


def test_a_required_cell_can_be_left_to_the_model():
    table = offers()
    table.loc[7, "partner"] = None
    assert "row 7: partner is empty" in read_trials(table, "ultimatum", strict=False).faults["partner"]


def test_a_paused_trial_has_no_response_time():
    read = read_trials(bandit(interrupted=[0] * 59 + [1]), "prosocial")
    assert list(read.trials.response_time.isna()) == [False] * 59 + [True] and "paused" in read.notes[0]


def excluded(words):
    people = pd.DataFrame({"participant_id": [f"p{n}" for n in range(len(words))], "exclude": words})
    return read_people(people[["participant_id"]], people, Roles(), True, [], []).excluded.to_dict()


def test_words_for_keeping_exclude_nobody():
    keeping = ["keep", "OK", "-", "none", "include", "nein", "FALSCH", "0.0", "no.", "included", "n/a"]
    assert excluded(["moved", "yes", *keeping]) == {"p0": "moved", "p1": "marked to be excluded"}
    with pytest.raises(InputError, match="'behalten' for 5 of 6"):
        excluded(["moved"] + ["behalten"] * 5)


def test_every_table_in_a_folder_is_read_or_named(tmp_path):
    (tmp_path / "late").mkdir()
    for person, name in zip("abcd", ["a.csv", "B.CSV", "late/c.csv", "d.csv.part"], strict=True):
        bandit(person).to_csv(tmp_path / name, index=False)
    (tmp_path / "e.csv").write_bytes(b"\xff" * 100)
    (tmp_path / "f.csv").touch()
    read = read_trials(tmp_path, "prosocial")
    assert set(read.trials.participant_id) == {"a", "b"}
    assert all(name in " ".join(read.notes) for name in ("c.csv", "d.csv.part", "e.csv", "f.csv"))


def test_copies_under_code_are_no_part_of_a_bids_data_set(tmp_path):
    for folder in ("sub-a/func", "code/old"):
        (tmp_path / folder).mkdir(parents=True)
        bandit("a").to_csv(tmp_path / folder / "sub-a_task-x_events.tsv", sep="\t", index=False)
    (tmp_path / "columns.toml").write_text('files = "*_task-x_*events.tsv"')
    assert len(read_trials(tmp_path, "prosocial", tmp_path / "columns.toml").trials) == 30


@pytest.mark.parametrize("protocol", ['paradigm = "x.py"', 'extends = "parent.toml"'])
def test_a_column_file_runs_no_code(tmp_path, protocol):
    (tmp_path / "x.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "parent.toml").write_text('paradigm = "x.py"')
    (tmp_path / "p.toml").write_text(protocol)
    (tmp_path / "columns.toml").write_text('protocol = "p.toml"')
    with pytest.raises(InputError, match="If you trust it, pass --protocol"):
        read_trials(bandit(), columns=tmp_path / "columns.toml")
    assert not (tmp_path / "ran").exists()

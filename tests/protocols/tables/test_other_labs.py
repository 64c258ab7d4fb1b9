"""MATLAB arrays, streams of events, Builder's folders; and that each error's advice works as printed."""

import re
import time
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from sociolab.protocols.errors import InputError
from sociolab.protocols.tables import read_trials
from sociolab.protocols.tables.patterns import cell_pattern

EXAMPLES = Path(__file__).parents[3] / "examples" / "columns"
STREAM, MATLAB = ((EXAMPLES / f"{name}.toml").read_text() for name in ("stream", "matlab"))
RANDOM = np.random.default_rng(0)
CHOSEN, REWARD = RANDOM.integers(1, 3, (3, 32)), RANDOM.integers(2, size=(3, 32))
ARRAYS = {"ids": [[7], [8], [9]], "agent": np.repeat([2, 1], 16), "chosen": CHOSEN, "reward": REWARD}


def read(source, lines, protocol="prosocial"):
    columns = source.parent / "columns.toml"
    columns.write_text(lines)
    return read_trials(source, protocol, columns)


def refusal(source, lines=""):
    with pytest.raises(InputError) as raised:
        read(source, lines)
    return str(raised.value)


def write(path, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, index=False, sep="\t" if path.suffix == ".tsv" else ",")
    return path


def events(folder, *cells, person="01"):
    table = pd.DataFrame(
        {"onset": np.arange(len(cells)) / 4, "sample": range(len(cells)), "trial_type": cells}
    )
    return write(folder / f"sub-{person}_task-bandit_events.tsv", table)


def plain(person="01", **changes):
    table = pd.DataFrame(
        {"participant_id": person, "block": np.repeat([1, 2], 16), "trial": [*range(1, 17)] * 2}
    )
    return table.assign(
        **{"recipient": np.repeat(["other", "self"], 16), "choice": CHOSEN[0], "outcome": REWARD[0]} | changes
    )


def test_a_stream_gives_the_option_at_the_pressed_place(tmp_path):
    shown = ["show A C B", "press up", "lose", "Show  B A C", "show C A B", "press left", "WIN"]
    events(tmp_path / "data", "press up", *shown)
    events(tmp_path / "data", "press left", "win", *shown[4:], person="02")
    table = read(tmp_path / "data", STREAM)
    found = (
        table.trials[["participant_id", "trial", "choice", "outcome", "response_time"]]
        .astype(object)
        .fillna("-")
    )
    assert found.to_numpy().tolist() == [
        ["sub-01", 1, "c", 0, 0.25],
        ["sub-01", 2, "-", "-", "-"],
        ["sub-01", 3, "c", 1, 0.25],
        ["sub-02", 1, "c", 1, 0.25],
    ]
    assert "3 row(s) come before a first trial, and belong to none." in table.notes


def test_a_cue_holds_for_the_trials_that_follow_it(tmp_path):
    trial = ["show A C B", "press right", "win"]
    source = events(tmp_path, "for self", *trial, *trial, "for other", *trial)
    lines = STREAM.replace('block = 1\nrecipient = "self"', "").replace('["show', '["for {recipient}", "show')
    trials = read(source, f'carry = "recipient"\nnew_block_when = "recipient"\n{lines}').trials
    assert trials[["block", "trial", "recipient"]].to_numpy().tolist() == [
        [1, 1, "self"], [1, 2, "self"], [2, 1, "other"]
    ]  # fmt: skip


def test_a_cell_with_two_facts_is_split(tmp_path):
    table = plain()
    joined = table.assign(event=table["recipient"] + "_" + table["outcome"].astype(str))
    source = write(tmp_path / "a.csv", joined.drop(columns=["recipient", "outcome"]))
    found = read(source, 'split.event = "{recipient}_{outcome}"').trials
    pd.testing.assert_frame_equal(found[table.columns], read_trials(table, "prosocial").trials[table.columns])


@given(st.text("ab*", max_size=7), st.text("ab", max_size=9))
def test_stars_match_as_they_do_in_file_names(pattern, cell):
    assert bool(cell_pattern(pattern).match(cell)) == fnmatchcase(cell, pattern)


def test_many_stars_do_not_stall():
    start = time.process_time()
    assert not cell_pattern("*a" * 30 + "b").match("a" * 20_000)
    assert time.process_time() - start < 5


def people_as(kind):
    own = [{name: np.broadcast_to(ARRAYS[name], (3, 32))[at] for name in ARRAYS} for at in range(3)]
    own = [person | {"ids": person["ids"][0]} for person in own]
    if kind == "cells":
        return {"s": np.array(own, object)}
    fields = [(name, object) for name in ARRAYS]
    return {"s": np.array([tuple(person.values()) for person in own], fields)}


@pytest.mark.parametrize("kind", ["arrays", "transposed", "struct", "cells", "struct array"])
def test_matlab_layouts_give_the_same_trials(tmp_path, kind):
    contents, lines = ARRAYS | {"notes": np.zeros((5, 4))}, MATLAB
    if kind == "transposed":
        contents = {name: np.transpose(array) for name, array in ARRAYS.items()}
        lines = MATLAB.replace('["participant_id", "trial"]', '["trial", "participant_id"]')
    elif kind != "arrays":
        contents = {"s": ARRAYS} if kind == "struct" else people_as(kind)
        lines = re.sub(f'"({"|".join(ARRAYS)})"', r'"s.\1"', MATLAB)
    savemat(tmp_path / "all.mat", contents)
    trials = read(tmp_path / "all.mat", lines).trials
    assert trials["participant_id"].tolist() == np.repeat(["7", "8", "9"], 32).tolist()
    assert trials["recipient"].tolist() == np.tile(np.repeat(["other", "self"], 16), 3).tolist()
    assert trials["choice"].astype(int).tolist() == CHOSEN.ravel().tolist()
    assert trials["outcome"].tolist() == REWARD.ravel().tolist()


def test_people_with_fewer_trials_and_a_file_for_each(tmp_path):
    cells = {
        name: np.array([own[0], own[1, :20]], object)
        for name, own in (("chosen", CHOSEN), ("reward", REWARD))
    }
    savemat(tmp_path / "all.mat", cells | {"agent": 1, "ids": np.array(["ann", "bo"], object)})
    assert read(tmp_path / "all.mat", MATLAB).trials["participant_id"].value_counts().to_dict() == {
        "ann": 32,
        "bo": 20,
    }
    (tmp_path / "each").mkdir()
    for person in ("01", "02"):
        own = plain().drop(columns="participant_id")
        savemat(tmp_path / "each" / f"p{person}.mat", {name: np.array(own[name], object) for name in own})
    assert len(read(tmp_path / "each", 'files = "p{participant_id}.mat"').trials) == 64


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no MATLAB file"),
        (b"a,b\n" * 99, "no MATLAB file"),
        (b"M" * 124 + b"\0\2IM" + bytes(400), "-v7"),
    ],
)
def test_a_file_that_is_no_readable_matlab_is_named(tmp_path, content, message):
    (tmp_path / "a.mat").write_bytes(content)
    assert message in refusal(tmp_path / "a.mat")


def test_a_small_matlab_file_that_unpacks_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    savemat(tmp_path / "a.mat", {"s": {"zeros": np.zeros(200_000)}}, do_compression=True)
    monkeypatch.setattr("sociolab.protocols.tables.matlab.MAX_BYTES", 1_000_000)
    monkeypatch.setattr("scipy.io.loadmat", lambda _: pytest.fail("it was unpacked"))
    assert "1 MB at most" in refusal(tmp_path / "a.mat")


def test_what_builder_leaves_beside_its_data_is_named_and_passed_over(tmp_path):
    folder, marks = tmp_path / "data", {"expName": "learn", "psychopyVersion": "2024.1"}
    for name, person in (("1_learn", "1"), ("1_learn_1", "1"), ("10_learn", "10"), ("code/10_learn", "10")):
        write(folder / f"{name}.csv", plain(person, **marks, key=CHOSEN[0]))
    write(folder / "1_learntrials.csv", pd.DataFrame({"recipient": ["self"], "n": [16], "key_raw": ["[1]"]}))
    write(folder / "conditions.csv", pd.DataFrame({"recipient": ["self", "other"], "picture": "a.png"}))
    write(folder / "2_learn.csv", pd.DataFrame({"participant_id": ["2"], **marks}))
    table = read(folder, 'files = "*.csv"\ncolumns.choice = "key"')
    assert table.trials["participant_id"].value_counts().to_dict() == {"1": 32, "10": 32}
    assert sum("was left out" in note for note in table.notes) == 5


def two_tasks(folder):
    for name in ("sub-01/func/sub-01_task-a", "sub-01/func/sub-01_task-b", "code/old/sub-01_task-b"):
        write(folder / f"{name}_events.tsv", plain(outcome=int("code" not in name)))
    return folder


def saved_arrays(folder):
    savemat(
        folder.with_suffix(".mat"),
        {"choice": CHOSEN[:1].repeat(2, 0), "outcome": 1, "block": 1, "recipient": "self"},
    )
    return folder.with_suffix(".mat")


def one(table, name="01_a.csv"):
    return lambda folder: write(folder / name, table).parent


TWICE = ["show A C B", "press up", "press left", "win"]
# The input, its column file, the words that the message must give, and how many trials they lead to.
ADVICE = {
    "two tasks": (two_tasks, "", r'files = "[^"]*"', 32),
    "no ID": (one(plain().drop(columns="participant_id")), "", r'files = "[^"]*"', 32),
    "deeper": (lambda folder: one(plain())(folder / "site").parent, "", r'files = "[^"]*"', 32),
    "no trial": (one(plain().drop(columns="trial")), "", r"count_trials = true", 32),
    "a miss with no condition": (
        one(plain(recipient=[None, *["self"] * 31], choice=[None, *CHOSEN[0, 1:]])),
        "",
        r'drop\.\w+ = ""',
        31,
    ),
    "axes": (saved_arrays, "", r"axes = \[.*\]", 64),
    "two presses": (lambda folder: events(folder, *TWICE), STREAM, r'repeated_events = "first"', 1),
}


@pytest.mark.parametrize("case", ADVICE)
def test_a_line_that_an_error_offers_works_when_pasted(tmp_path, case):
    make, lines, offered, count = ADVICE[case]
    source = make(tmp_path / "data")
    advice = re.search(offered, refusal(source, lines))[0]
    assert len(read(source, f"{advice}\n{lines}").trials) == count


@pytest.mark.parametrize(
    ("table", "words", "lines"),
    [
        (plain().drop(columns="block"), "trials_per_block", "trials_per_block = 16"),
        (plain().drop(columns="block"), "new_block_when", 'new_block_when = "recipient"'),
        (plain().rename(columns={"outcome": "won"}), "under [columns]", 'columns.outcome = "won"'),
        (plain(recipient="me"), "say what it means", 'values.recipient = { me = "self" }'),
        (plain(choice=["None", *CHOSEN[0, 1:]]), "column file", 'missing = "None"'),
        (plain(choice=np.resize([1, 2, 3], 32)), "`options`", "options = 3"),
        (pd.concat([plain(), plain(outcome=1)]), "shared_ids", 'shared_ids = ["01"]'),
        (plain(block=1), "a list of columns", 'columns.block = ["recipient", "block"]'),
        (plain(trial=[None, *range(2, 33)]), "can drop rows", 'drop.trial = ""'),
    ],
)
def test_a_key_that_an_error_names_mends_it(tmp_path, table, words, lines):
    source = write(tmp_path / "a.csv", table)
    assert words in refusal(source)
    assert len(read(source, lines).trials) >= len(table) - 1


def test_a_stream_without_a_column_file_is_told_how_to_gather_its_trials(tmp_path):
    assert "[new_trial_when]" in refusal(events(tmp_path, "show A C B", "press up", "win"))


def test_advice_that_names_our_column_works_where_theirs_has_another_name(tmp_path):
    source = write(tmp_path / "a.csv", plain(block=1, trial=range(32)).rename(columns={"recipient": "agent"}))
    lines = '[columns]\nrecipient = "agent"\n'
    advice = re.search(r"block = \[.*?\]", refusal(source, lines))[0]
    assert read(source, lines + advice).trials["block"].unique().tolist() == [1, 2]


def test_a_cell_that_fits_no_pattern_is_refused_until_it_is_passed_over(tmp_path):
    source = events(tmp_path, "show A C B", "pulse", "press up", "win")
    assert re.search(r"row 3: trial_type is 'pulse'.*\"\*\"", refusal(source, STREAM))
    assert len(read(source, STREAM.replace('lose}"]', 'lose}", "*"]')).trials) == 1


def test_battens_own_matlab_files_give_their_trials(reference_data, tmp_path):
    names = {"block": "block", "trial": "trial", "partner": "human", "offer": "value", "accept": "accept"}
    (tmp_path / "columns.toml").write_text(
        'files = "MSSM_Sbj{participant_id}_Ses{session}.mat"\nscale.offer = 20\n'
        'values.partner = { 1 = "human", 0 = "computer" }\n'
        + "".join(f'columns.{ours} = "data.{theirs}"\n' for ours, theirs in names.items())
    )
    found = read_trials(reference_data / "batten/Behaviour", "ultimatum", tmp_path / "columns.toml").trials
    expected = read_trials(reference_data / "batten/trials.tsv", "ultimatum").trials
    pd.testing.assert_frame_equal(found[list(names)], expected[list(names)])

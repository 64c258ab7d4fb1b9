import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sociolab.protocols.errors import InputError
from sociolab.protocols.tables import read_trials


def cohort(ids=("002", "010"), trials=16):
    rows = [
        [person, block, trial, recipient, ("high", "low")[trial % 3 == 0], trial % 2, 0.5 + trial / 8]
        for person in ids
        for block, recipient in enumerate(("self", "other", "noone"), 1)
        for trial in range(1, trials + 1)
    ]
    names = ["participant_id", "block", "trial", "recipient", "choice", "outcome", "response_time"]
    return pd.DataFrame(rows, columns=names, dtype=object)


def saved(table, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, index=False, sep="\t" if path.suffix == ".tsv" else ",")
    return path


def with_columns(source, text, tmp_path):
    (tmp_path / "columns.toml").write_text(f'protocol = "prosocial"\n{text}')
    return read_trials(source, columns=tmp_path / "columns.toml")


CLEAN = read_trials(cohort(), "prosocial").trials


def assert_clean(table):
    pd.testing.assert_frame_equal(table.trials[CLEAN.columns], CLEAN)


def test_types_misses_and_further_columns(tmp_path):
    table = cohort().assign(Site="A")
    table.loc[3, ["choice", "outcome", "response_time"]] = ["n/a", 0, -1]
    table.loc[4, ["recipient", "choice"]] = [" SELF", "High"]
    read = read_trials(saved(table, tmp_path / "a.csv"))
    trials = read.trials
    assert read.protocol.name == "prosocial" and not read.simulated
    assert trials.loc[4].tolist() == ["002", 1, 5, "self", "high", 1.0, 1.125, "A"]
    assert trials.loc[3, ["choice", "outcome", "response_time"]].isna().all()
    assert trials["outcome"].dtype == float and trials["trial"].dtype == np.int64


@given(st.permutations(range(96)))
def test_row_order_does_not_matter(order):
    assert_clean(read_trials(cohort().iloc[order], "prosocial"))


def test_ids_sort_as_people_count_and_the_input_is_untouched():
    table = cohort(["p10", "p9"])
    assert read_trials(table, "prosocial").trials["participant_id"].unique().tolist() == ["p9", "p10"]
    pd.testing.assert_frame_equal(table, cohort(["p10", "p9"]))


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("choice", "hgih", "choice 'hgih' is none of the options"),
        ("choice", "timeout", "choice 'timeout' is no option"),
        ("recipient", "friend", "recipient cannot be 'friend'"),
        ("recipient", "noone", "recipient changes to 'noone' within a block"),
        ("recipient", None, "recipient is empty"),
        ("outcome", 100, "outcome cannot be 100"),
        ("outcome", "win", "outcome must be a number"),
        ("outcome", None, "outcome is empty"),
        ("trial", 2.5, "trial must be a whole number"),
        ("block", None, "block is empty"),
        ("participant_id", None, "participant_id is empty"),
        ("trial", 4, "duplicate trial: participant 002, block 2, trial 4 is also in .*row 21"),
    ],
)
def test_a_bad_cell_names_its_file_and_row(tmp_path, column, value, message):
    table = cohort()
    table.loc[20, column] = value
    with pytest.raises(InputError, match=rf"a\.csv, row 22: {message}"):
        read_trials(saved(table, tmp_path / "a.csv"), "prosocial")


def test_a_stray_label_is_caught_where_only_one_option_was_ever_chosen():
    table = cohort()
    table.loc[:15, "choice"] = ["high"] * 15 + ["x"]
    with pytest.raises(InputError, match="row 15: choice 'x'"):
        read_trials(table, "prosocial")


def test_each_block_may_have_its_own_labels_but_not_too_many(tmp_path):
    table = cohort()
    table["choice"] += table["block"].astype(str)
    assert read_trials(table, "prosocial").trials["choice"].nunique() == 6
    table.loc[40, "choice"] = "third"
    with pytest.raises(InputError, match="row 40: choice 'third' makes 3 options"):
        read_trials(table, "prosocial")
    assert with_columns(table, "options = 3", tmp_path).trials.loc[40, "choice"] == "third"


def test_ids_in_two_cases_and_missing_columns_are_refused():
    with pytest.raises(InputError, match=r"'P1'.*differ only in case"):
        read_trials(cohort(["P1", "p1"]), "prosocial")
    misspelt = cohort().rename(columns={"outcome": "outcomes"})
    with pytest.raises(InputError, match="no column 'outcome'; did you mean 'outcomes'"):
        read_trials(misspelt, "prosocial")
    with pytest.raises(InputError, match="--protocol"):
        read_trials(misspelt)


def test_simulated_trials_are_not_pooled_by_default():
    mixed = pd.concat([cohort().assign(simulated=0), cohort(["002", "robot"]).assign(simulated=1)])
    real = read_trials(mixed, "prosocial")
    assert_clean(real)
    assert not real.simulated and "96 simulated trials of 2" in real.notes[0]
    pooled = read_trials(
        mixed.iloc[48:].query("participant_id != '002'"), "prosocial", include_simulated=True
    )
    assert pooled.simulated and len(pooled.trials) == 96
    assert read_trials(cohort().assign(simulated=True), "prosocial").simulated


def test_names_codes_filters_and_scales(tmp_path):
    table = cohort()
    theirs = pd.DataFrame(
        {
            "Subj": table["participant_id"],
            "Cond": table["recipient"].map({"self": 1, "other": 2, "noone": 3}),
            "Key": table["choice"].map({"high": "F", "low": "J"}).where(table["trial"] != 2, "J"),
            "Sym.L": np.where(table["trial"] == 2, "low", "high"),
            "Sym.R": np.where(table["trial"] == 2, "high", "low"),
            "Points": table["outcome"] * 100,
            "RT": table["response_time"] * 1000,
            "Part": "main",
        }
    )
    practice = theirs.head(3).assign(Part="practice", Cond=9)
    common = """
        columns.participant_id = "subj"
        columns.recipient = "COND"
        columns.choice = "Key"
        columns.outcome = "Points"
        columns.response_time = "RT"
        drop.part = "Practice"
        lookup.choice = { f = "Sym.L", j = "Sym.R" }
        values.recipient = { 1 = "self", 2 = "other", 3 = "noone" }
        scale = { outcome = 0.01, response_time = 0.001 }
    """
    path = saved(pd.concat([practice, theirs]), tmp_path / "a.csv")
    assert_clean(with_columns(path, f"{common}trials_per_block = 16", tmp_path))
    assert_clean(with_columns(path, f'{common}new_block_when = "cond"\ncount_trials = true', tmp_path))
    with pytest.raises(InputError, match=r"row 2: recipient is '9', which .*values\.recipient"):
        with_columns(path, common.replace('"Practice"', '"x"'), tmp_path)


def test_a_declared_miss_and_a_fixed_condition(tmp_path):
    table = cohort().drop(columns="recipient")
    table.loc[5, ["choice", "outcome"]] = ["None", -999]
    trials = with_columns(table, 'missing = ["none", -999]\nfixed.recipient = "self"', tmp_path).trials
    assert trials["choice"].isna().tolist() == [row == 5 for row in range(96)]
    assert set(trials["recipient"]) == {"self"}


def test_a_folder_with_ids_in_file_names(tmp_path):
    folder, text = tmp_path / "data", 'files = "P{participant_id}_*.csv"\ntrials_per_block = 16'
    for person, own in cohort().groupby("participant_id"):
        saved(own.iloc[:, 3:], folder / f"P{person}_monday.csv")
    saved(pd.DataFrame({"a": [1]}), folder / "notes.csv")
    table = with_columns(folder, text, tmp_path)
    assert_clean(table)
    assert "notes.csv" in table.notes[0]
    saved(own.iloc[:, 3:], folder / "P010_tuesday.csv")
    with pytest.raises(InputError, match=r"P010_tuesday.csv, row 2: duplicate .*P010_monday"):
        with_columns(folder, text, tmp_path)


def test_a_file_without_the_choices_is_not_a_file_of_misses(tmp_path):
    saved(cohort(["1"]), tmp_path / "a.csv")
    saved(cohort(["2"]).drop(columns="choice"), tmp_path / "b.csv")
    with pytest.raises(InputError, match=r"b\.csv: no column 'choice'"):
        read_trials(tmp_path, "prosocial")


def test_foreign_bids_events_with_a_row_for_each_phase(tmp_path):
    for (person, block), own in cohort().groupby(["participant_id", "block"]):
        own = own.iloc[:, 2:]
        phases = pd.concat([own.drop(columns="outcome"), own[["trial", "outcome"]]]).sort_values("trial")
        path = tmp_path / f"sub-{person}/func/sub-{person}_task-learn_run-0{block}_events.tsv"
        saved(phases, path)
    text = 'merge_rows = true\ncolumns.block = "run"'
    table = with_columns(tmp_path, text, tmp_path)
    table.trials["participant_id"] = table.trials["participant_id"].str.removeprefix("sub-")
    assert_clean(table)
    saved(phases.fillna({"choice": "high"}), path)
    with pytest.raises(InputError, match="earlier rows"):
        with_columns(tmp_path, text, tmp_path)
    saved(phases, path.with_name("sub-010_task-rest_events.tsv"))
    with pytest.raises(InputError, match="tasks learn, rest"):
        with_columns(tmp_path, text, tmp_path)


def test_two_people_with_one_id(tmp_path):
    first, second = cohort(["7"]).assign(site="a"), cohort(["7"]).assign(site="b", response_time=1)
    both = pd.concat([first, second], ignore_index=True)
    by_site = with_columns(both, 'columns.participant_id = ["participant_id", "site"]', tmp_path)
    assert by_site.trials["participant_id"].unique().tolist() == ["7-a", "7-b"]
    by_turn = with_columns(both, "shared_ids = 7", tmp_path).trials
    assert by_turn.groupby("participant_id")["site"].unique().map(list).to_dict() == {
        "7a": ["a"],
        "7b": ["b"],
    }
    for unclear in (both.sort_values("trial"), both.iloc[1:], first):
        with pytest.raises(InputError, match="not whole sessions"):
            with_columns(unclear, "shared_ids = 7", tmp_path)
    with pytest.raises(InputError, match="a copy"):
        with_columns(pd.concat([first, first]), "shared_ids = 7", tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[colums]", "did you mean 'columns'"),
        ('columns.choice = "choise"', "names 'choise'.*did you mean 'choice'"),
        ("scale.rt = 0.001", "scale.rt, but no such column"),
        ('keep.recipient = "me"', "leave no rows"),
        ('trials_per_block = 4\nnew_block_when = "block"', "only one of"),
        ("values.outcome.0.5 = 1", 'needs "quotes"'),
    ],
)
def test_a_faulty_column_file_names_its_key(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        with_columns(cohort(), text, tmp_path)


def test_a_column_file_finds_its_protocol_beside_it(tmp_path):
    (tmp_path / "ours.toml").write_text('extends = "prosocial"\ntrials_per_block = 20')
    (tmp_path / "columns.toml").write_text('protocol = "ours.toml"')
    assert read_trials(cohort(), columns=tmp_path / "columns.toml").protocol.name == "ours"
    assert read_trials(cohort(), "prosocial", tmp_path / "columns.toml").protocol.name == "prosocial"


def test_names_written_in_words_and_a_protocol_in_capitals(tmp_path):
    table = cohort().rename(columns={"participant_id": "Participant ID", "response_time": "Response Time"})
    assert_clean(read_trials(saved(table, tmp_path / "a.csv"), "Prosocial"))

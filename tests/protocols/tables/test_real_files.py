"""Other labs' real files, with only a column file."""

import csv

import numpy as np
import pandas as pd
import pytest
from support import ROOT

from sociolab.analysis import fit
from sociolab.protocols.errors import InputError
from sociolab.protocols.tables import read_trials

EXAMPLES = ROOT / "examples" / "columns"


def test_cutlers_own_file_gives_the_trial_table(reference_data):
    own = read_trials(
        reference_data / "cutler/Task_data_trial_by_trial.csv", columns=EXAMPLES / "cutler.toml"
    )
    clean = read_trials(reference_data / "cutler").trials
    ids = dict(zip(own.trials["participant_id"].unique(), clean["participant_id"].unique(), strict=True))
    assert len(ids) == 152 and {"201a", "201b"} <= set(ids)
    pd.testing.assert_frame_equal(own.trials.replace({"participant_id": ids})[clean.columns], clean)
    assert clean["choice"].isna().sum() == 257
    assert any("201a, 201b" in note for note in own.notes)
    groups = pd.read_csv(reference_data / "cutler/participants.tsv", sep="\t")["group"]
    assert own.trials["group"].iloc[::144].tolist() == groups.tolist()


def test_id_201_is_refused_by_name_unless_told_apart(reference_data, tmp_path):
    lines = (EXAMPLES / "cutler.toml").read_text().splitlines()
    (tmp_path / "c.toml").write_text("\n".join(line for line in lines if "shared_ids" not in line))
    with pytest.raises(InputError, match=r"duplicate trial: participant 201, .*144 trial.* 201\. "):
        read_trials(reference_data / "cutler/Task_data_trial_by_trial.csv", columns=tmp_path / "c.toml")


def test_builder_files_match_a_plain_reading(reference_data):
    folder = reference_data / "psychopy_class"
    table = read_trials(folder, columns=EXAMPLES / "builder.toml")
    expected = []
    for path in sorted(folder.glob("*.csv")):
        with path.open(encoding="utf-8-sig", newline="") as file:
            expected += [row for row in csv.DictReader(file) if row["condition"] != "practice"]
    trials = table.trials
    assert table.protocol.name == "self-other-2"
    assert trials["participant_id"].unique().tolist() == [f"{number:02}" for number in range(1, 12)]
    assert trials["block"].tolist() == np.repeat([1, 2, 3, 4], 24).tolist() * 11
    assert trials["trial"].tolist() == [int(row["trial_num"]) + 1 for row in expected]
    assert trials["choice"].fillna("").tolist() == [row["chosen_stim_name"] for row in expected]
    assert (trials["target"] == "other").tolist() == [row["condition"] == "social" for row in expected]
    np.testing.assert_array_equal(trials["outcome"], [float(row["outcome"] or "nan") for row in expected])


def test_battens_table_is_recognised_as_the_ultimatum_game(reference_data):
    table = read_trials(reference_data / "batten/trials.tsv")
    assert table.protocol.paradigm == "ultimatum"
    assert len(table.trials) == 480 and table.trials["session"].unique().tolist() == ["1", "2"]


def test_builder_files_are_fitted_with_only_a_column_file(reference_data):
    result = fit(
        reference_data / "psychopy_class", columns=EXAMPLES / "builder.toml", models=["1q-1a1b"], method="em"
    )
    assert result.parameters["participant_id"].nunique() == 11
    assert result.comparison()["log_evidence"].item() > 1048 * np.log(0.5) + 100

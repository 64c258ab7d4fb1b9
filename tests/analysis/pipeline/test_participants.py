import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sociolab.analysis.pipeline.people import Roles, read_people
from sociolab.protocols.errors import InputError
from sociolab.protocols.tables.participants import find_participants

IDS = ["sub-001", "sub-002", "sub-010", "sub-011"]
CLEAN = "participant_id\tgroup\tscore\tage\n" + "".join(
    f"{row}\n"
    for row in (
        "sub-001\tyoung\t1.5\t20",
        "sub-002\tolder\t2.5\t70",
        "sub-010\tyoung\tn/a\t22",
        "sub-011\tolder\t4\t68",
    )
)


@pytest.fixture
def read(tmp_path):
    def read(text, ids=IDS, named=True, trials=None, **roles):
        (tmp_path / "p.tsv").write_text(text, "utf-8")
        warnings = []
        table = pd.DataFrame({"participant_id": ids, **(trials or {})})
        return read_people(table, tmp_path / "p.tsv", Roles(**roles), named, [], warnings), warnings

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("sub-", ""),
        CLEAN.replace("older", "older.", 1),
        CLEAN.replace("participant_id", "Subject").replace("sub-", ""),
        "\ufeffOur sample\n\n" + CLEAN.replace("\t", ";").replace(".", ",").replace("\n", "\n;;;\n"),
        CLEAN.upper().replace("YOUNG", "Young ", 1).replace("\t", ","),
    ],
)
def test_messy_files_read_as_the_clean_one(read, text):
    people, warnings = read(text)
    assert people.group.tolist() == ["young", "older", "young", "older"] and people.groups == [
        "young",
        "older",
    ]
    assert people.traits.fillna(-1).to_dict("list") == {"score": [1.5, 2.5, -1, 4]}
    assert people.demographics["age"].tolist() == [20, 70, 22, 68] and not warnings


@given(st.permutations(range(5)), st.lists(st.booleans(), min_size=10, max_size=10))
def test_everyone_gets_their_own_score_in_any_order_and_spelling(order, prefixes):
    names = ["1", "01", "001", "10", "a1"]
    spelt = ["sub-" * prefix + name for prefix, name in zip(prefixes, names * 2, strict=True)]
    table = pd.DataFrame({"participant_id": spelt[5:], "score": range(5)}).iloc[order]
    people = read_people(pd.DataFrame({"participant_id": spelt[:5]}), table, Roles(), True, [], [])
    assert people.traits["score"].to_dict() == dict(zip(spelt[:5], range(5), strict=True))


def test_unmatched_ids_are_named_and_zeros_count(read):
    people, warnings = read(CLEAN.replace("sub-010", "10"))
    assert people.group.isna().tolist() == [False, False, True, False]
    assert "sub-010" in warnings[0] and "leading zeros" in warnings[0] and "no trials: 10" in warnings[1]


def test_zeros_that_a_spreadsheet_dropped_are_restored_only_without_doubt(read):
    typed = CLEAN.replace("sub-00", "").replace("sub-0", "")
    people, warnings = read(typed)
    assert people.demographics["age"].to_dict() == dict(zip(IDS, [20, 70, 22, 68], strict=True))
    assert len(warnings) == 1 and "1 is taken for 001" in warnings[0]
    for ids in (["001", "01", "002"], ["001", "002", "003"]):
        with pytest.raises(InputError, match="leading zeros"):
            read(typed, ids)


def test_a_table_with_another_numbering_is_never_used(read):
    ids = ["011", "201", "202", "203"]
    people, warnings = read(CLEAN, ids, named=False)
    assert people.groups == ["all"] and people.traits.columns.empty and "not used" in warnings[0]
    with pytest.raises(InputError, match="no row for 3 of the 4"):
        read(CLEAN, ids)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN + "001\tolder\t9\t60\n", {}, r"more than one row: sub-001, 001 \(first on rows 2 and 6\)"),
        (CLEAN + "\tolder\t9\t60\n", {}, "row 6: participant_id is empty"),
        (CLEAN.replace("n/a", "refused"), {}, "score of sub-010 is 'refused'"),
        (CLEAN.replace("n/a", "-999"), {}, "score of sub-010 is '-999'"),
        (CLEAN, {"ids": ["sub-001", "001", "002"]}, "would share a row"),
        (CLEAN, {"traits": ["scor"]}, "did you mean 'score'"),
        (CLEAN, {"traits": ["score"], "covariates": ["Score"]}, "only one of"),
        (CLEAN, {"reference": "old"}, "did you mean 'older'"),
        (CLEAN, {"trials": {"group": ["young"] * 4}}, "disagree on the group of sub-002, sub-011"),
    ],
)
def test_faults_are_named(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_limits():
    trials = pd.DataFrame({"participant_id": list("abcdefghi")})
    with pytest.raises(InputError, match="makes 9 groups"):
        read_people(trials, trials.assign(group=range(9)), Roles(), True, [], [])
    with pytest.raises(InputError, match=r"31 traits .* --traits"):
        read_people(trials, trials.assign(**{f"q{n}": range(9) for n in range(31)}), Roles(), True, [], [])


def test_the_reference_group(read):
    assert read(CLEAN.replace("older", "Control"))[0].groups == ["control", "young"]
    assert read(CLEAN, reference="Older")[0].groups == ["older", "young"]


def test_the_table_is_found_beside_a_file_or_at_the_root_of_a_data_set(tmp_path):
    (tmp_path / "sub-01/beh").mkdir(parents=True)
    (tmp_path / "participants.tsv").touch()
    assert (
        find_participants(tmp_path / "trials.csv")
        == find_participants(tmp_path)
        == tmp_path / "participants.tsv"
    )
    assert find_participants(tmp_path / "sub-01/beh") is None
    (tmp_path / "dataset_description.json").touch()
    assert find_participants(tmp_path / "sub-01/beh") == tmp_path / "participants.tsv"


def test_a_typographic_minus_is_a_minus(read):
    people, _ = read("participant_id\tscore\n1\t\N{MINUS SIGN}0.5\n2\t2\n3\t4", ids=["1", "2", "3"])
    assert people.traits["score"].tolist() == [-0.5, 2, 4]

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from sociolab.protocols.errors import InputError
from sociolab.protocols.tables import read_sheet


def read(tmp_path, content, name="table.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_sheet(tmp_path / name)


@given(
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from([[], ["Study 2"], ["Study 2, wave 1; final", ""], ["", ""]]),
    bom=st.booleans(),
    upper=st.booleans(),
    padded=st.booleans(),
    scores=st.lists(st.integers(-9999, 9999) | st.none(), min_size=1, max_size=6),
)
def test_any_way_of_saving_gives_the_same_table(
    separator, decimal, newline, title, bom, upper, padded, scores
):
    header = separator.join(["participant_id", "group", "score", "n"])
    lines = [f'"{line}"{separator * 3}' if padded else line for line in title]
    lines.append(header.upper() if upper else header)
    rows = []
    for score in scores:
        cell = "n/a" if score is None else f"{score / 100:.2f}".replace(".", decimal)
        lines += [separator.join(["007", "old ", f'"{cell}"' if separator in cell else cell, "3"])]
        rows.append(len(lines))
        lines.append(separator * 3 if padded else "")
    with tempfile.TemporaryDirectory() as folder:
        table = read(Path(folder), "\ufeff" * bom + newline.join(lines))
    assert table.index.tolist() == rows
    assert table.columns.tolist() == ["participant_id", "group", "score", "n"]
    assert set(table["participant_id"]) == {"007"} and set(table["group"]) == {"old"}
    np.testing.assert_allclose(table["score"], np.array(scores, float) / 100)


def test_a_workbook_reads_as_its_csv(tmp_path):
    cells = [["Wave 1"], [], ["Participant_ID", "Age", "Group"], ["007", 31.5, "old"], [], [8, "n/a", None]]
    book = Workbook()
    for row in cells:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    expected = read(tmp_path, "Wave 1\n\nParticipant_ID,Age,Group\n007,31.5,old\n\n8,n/a,\n")
    pd.testing.assert_frame_equal(read_sheet(tmp_path / "a.xlsx"), expected)
    assert expected.index.tolist() == [4, 6]
    book.active["XFD4000"] = "stray"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="reaches row 4,000 and column 16,384"):
        read_sheet(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("0.5\n1.25\n", "1"),
        ("0,5\n1,25\n", "1"),
        ("time\n0,5\n1,25\n", "time"),
        ("Rig 2\nTime\n.5\n1.25", "time"),
    ],
)
def test_a_single_column_with_or_without_a_header(tmp_path, content, name):
    assert read(tmp_path, content).to_dict("list") == {name: [0.5, 1.25]}


def test_a_comma_that_may_mark_thousands_is_not_guessed(tmp_path):
    assert read(tmp_path, 'a,b\n"1,250",x\n900,y\n')["a"].tolist() == ["1,250", "900"]
    assert read(tmp_path, 'a,b\n"1,250",x\n"0,900",y\n')["a"].tolist() == [1.25, 0.9]
    assert read(tmp_path, "a;b\n1,250;x\n")["a"].tolist() == [1.25]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "no table"),
        ("a,b,c\n1,2,3\n1,2,3,5\n", "a.csv", "row 3: .*more cells"),
        ("a,b,c\n" + "1,2,3\n" * 50 + "1,2,3,5\n", "a.csv", "line 52"),
        ("Age,age\n1,2\n", "a.csv", "2 columns are called 'age'"),
        ("a,b\nJosé,2\n".encode("cp1252"), "a.csv", "not UTF-8"),
        ("a,b\n1,2\n".encode("utf-16"), "a.csv", "not UTF-8"),
        ("a,b\n1,2\n", "a.xlsx", "not an xlsx"),
    ],
)
def test_unusable_files_name_the_cause(tmp_path, content, name, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, name)


def test_several_sheets_are_not_guessed_between(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for name in ("pilot", "main"):
            pd.DataFrame({"a": [1]}).to_excel(book, sheet_name=name)
    with pytest.raises(InputError, match="pilot, main"):
        read_sheet(tmp_path / "a.xlsx")


@pytest.mark.parametrize("separator", ",;")
def test_one_column_with_a_separator_after_each_cell(tmp_path, separator):
    assert read(tmp_path, "time,\n1.5,\n2.5,\n".replace(",", separator)).to_dict("list") == {
        "time": [1.5, 2.5]
    }


@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_point_that_may_mark_thousands_is_refused_beside_decimal_commas(tmp_path, separator):
    path = tmp_path / "people.csv"
    path.write_text("participant_id;score;dose\n1;2,5;750\n\n2;3,25;1.250\n".replace(";", separator))
    with pytest.raises(InputError, match=r"row 4: .* 1\.250 may mark decimals or thousands"):
        read_sheet(path)
    path.write_text("participant_id;score;dose\n1;2,5;0.750\n\n2;3,25;1.250\n".replace(";", separator))
    assert read_sheet(path)["dose"].tolist() == [0.75, 1.25]

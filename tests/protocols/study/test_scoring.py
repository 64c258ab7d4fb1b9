"""Item files as labs save them, and scores against published keys."""

import csv
from itertools import product

import pandas as pd
import pytest
from studies import study_of

from sociolab.protocols.errors import InputError
from sociolab.protocols.study.scoring import score_svo
from sociolab.protocols.study.study import Study
from sociolab.protocols.study.templates import start_study

STEP = 'visits.1 = ["mood"]\n[steps.mood]\nkind = "questionnaire"\nitems = "mood.csv"\n'
SEVEN = "|".join(f"{number} = about {number}, or so" for number in range(1, 8))
ROWS = [
    ["item", "text", "options", "scales", "reversed"],
    *(
        [n, f"Well; yes, no, or {n}?", SEVEN, "total" + "|low" * (n < 3), "yes" * (n == 2)]
        for n in range(1, 6)
    ),
]
# Item by item, as in the keys of github.com/shawnrhoads/scorpy. A capital letter marks a reversed item.
PUBLISHED = {
    "tripm": "bMdBdmbmdBMdbmdBmdbmDbmdBmdbmDdbMdBmdbMmBmdBmdBmdBdMdbmdBd",
    "qcae": "OEooooxccxexccppEoppppxppppoEoo",
}
SCALES = {
    "b": "boldness", "m": "meanness", "d": "disinhibition", "o": "online_simulation",
    "p": "perspective_taking", "c": "emotion_contagion", "x": "proximal_responsivity",
    "e": "peripheral_responsivity",
}  # fmt: skip


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rhoads")
    start_study(folder, "rhoads-online")
    return Study(folder).variant({}).steps


@pytest.mark.parametrize(("name", "low", "high"), [("tripm", 0, 3), ("qcae", 1, 4)])
def test_each_item_counts_where_the_published_key_says(steps, name, low, high):
    lowest = {f"{name}_{number}": low for number in range(1, len(PUBLISHED[name]) + 1)}
    assert list(lowest) == [question.name for question in steps[name].questions]
    before = steps[name].scores(lowest)
    for item, letter in zip(lowest, PUBLISHED[name], strict=True):
        after = steps[name].scores({**lowest, item: high})
        total = "total" if name == "tripm" else "cognitive" if letter in "oOp" else "affective"
        moved = {scale: after[scale] - before[scale] for scale in after if after[scale] != before[scale]}
        change = -3 if letter.isupper() else 3
        assert moved == {f"{name}_{SCALES[letter.lower()]}": change, f"{name}_{total}": change}, item


@pytest.mark.parametrize(
    ("aim", "angles", "kind"),
    [
        (lambda own, other: other, (61.39, 61.39), "altruistic"),
        (lambda own, other: own + other, (37.09, 52.91), "prosocial"),
        (lambda own, other: own, (-7.82, 7.82), "individualistic"),
        (lambda own, other: own - other, (-16.26, -16.26), "competitive"),
    ],
)
def test_ideal_types_have_the_angles_of_murphy_and_colleagues(steps, aim, angles, kind):
    """Their limits of 57.15, 22.45 and -12.04 degrees lie halfway between these ranges."""
    best = []
    for question in steps["svo"].questions:
        worth = {option.value: aim(*map(int, option.label.split("/"))) for option in question.options}
        best.append([place for place in (1, 9) if worth[place] == max(worth[1], worth[9])])
    scores = [score_svo("svo", {f"svo_{n}": p for n, p in enumerate(own, 1)}) for own in product(*best)]
    found = [own["svo_angle"] for own in scores]
    assert {own["svo_type"] for own in scores} == {kind}
    assert (min(found), max(found)) == pytest.approx(angles, abs=0.01)
    assert score_svo("svo", {"svo_1": 1}) == {"svo_angle": None, "svo_type": None}


def write_rows(path, rows, separator=",", encoding="utf-8"):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)


def test_reversal_and_the_rule_for_missing_items(tmp_path):
    write_rows(tmp_path / "mood.csv", ROWS)
    step = study_of(tmp_path, STEP).variant({}).steps["mood"]
    answers = {"mood_1": 7, "mood_2": 2, "mood_3": 3, "mood_4": 4, "mood_5": 1}
    assert step.scores(answers) == {"mood_low": 7 + 6, "mood_total": 7 + 6 + 3 + 4 + 1}
    assert step.scores({**answers, "mood_1": None}) == {"mood_low": None, "mood_total": 14 / 4 * 5}
    assert step.scores({**answers, "mood_3": None, "mood_4": None})["mood_total"] is None
    means = study_of(tmp_path, STEP + 'score = "mean"\nmax_missing = 0.5').variant({}).steps["mood"]
    assert means.scores({**answers, "mood_1": None}) == {"mood_low": 6, "mood_total": 3.5}


@pytest.mark.parametrize("way", ["semicolons", "tabs", "title", "xlsx"])
def test_an_item_file_reads_the_same_however_it_was_saved(tmp_path, way):
    write_rows(tmp_path / "mood.csv", ROWS)
    clean = study_of(tmp_path, STEP).variant({}).steps["mood"].questions
    untidy = [
        ["Our scale"],
        [],
        ["Item", "TEXT ", "Options", "Subscale", "Reverse"],
        *ROWS[1:3],
        [],
        *ROWS[3:],
    ]
    name = "saved.xlsx" if way == "xlsx" else "saved.csv"
    if way == "xlsx":
        pd.DataFrame([[*row, *[None] * (5 - len(row))] for row in untidy]).to_excel(
            tmp_path / name, header=False, index=False
        )
    else:
        separator = {"semicolons": ";", "tabs": "\t"}.get(way, ",")
        write_rows(tmp_path / name, untidy if way == "title" else ROWS, separator, "utf-8-sig")
    assert study_of(tmp_path, STEP.replace("mood.csv", name)).variant({}).steps["mood"].questions == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("item,text,options\n1,A,x|y\n1,B,x|y", "mood.csv, row 3: an earlier row"),
        ("item,text,options\n1,A,x|y\n2,,x|y", "row 3: text is empty"),
        ("item,text\n1,A", "row 2: options: a choice question needs two or more"),
        ("item,text,options,reversed\n1,A,x|y,maybe", "row 2: reversed: write yes or no"),
        ("item,text,options,correct\n1,A,x|y,3", "row 2: correct must be one of 1, 2"),
        ("item,text,options,scales\n1,A,a=x|b=y,total", "row 2: a scored item needs numbers"),
        ("item,text,options\n1,Hello {partner},x|y", "row 2: this text cannot hold {partner}"),
        ("item,text,optoins\n1,A,x|y", "unknown column 'optoins'; did you mean 'options'"),
        ("item,text\n" + "1,A\n" * 1001, "1 to 1,000 rows"),
    ],
)
def test_a_mistake_in_an_item_file_is_named_with_its_row(tmp_path, content, message):
    with pytest.raises(InputError) as error:
        study_of(tmp_path, STEP, mood=content)
    assert message in str(error.value)


def test_bare_numbers_and_full_width_signs_mean_what_they_say_and_a_lone_scale_is_reported(tmp_path):
    items = "item,text,options,scales\n1,A,0|1|2,total\n2,B,0＝从不｜2＝总是,total，totl"
    study = study_of(tmp_path, STEP, mood=items)
    assert [question.values for question in study.variant({}).steps["mood"].questions] == [[0, 1, 2], [0, 2]]
    assert "Only one item counts towards mood_totl" in study.check()[0]

"""A study's people, from enrolment to pay, tables and export."""

import json
import re
import shutil
import subprocess
from decimal import Decimal

import pandas as pd
import pytest
from studies import CONSENT, SHORT_TASK, play_on, shorten, study_of
from support import SOCIOLAB, sociolab
from virtual import Room, play, rig_with

from sociolab.analysis import stats
from sociolab.cli.study_wiring import simulate_study
from sociolab.protocols.errors import InputError
from sociolab.protocols.log import bids, read_log
from sociolab.protocols.log.reader import append_event
from sociolab.protocols.study.blinding import unblind
from sociolab.protocols.study.templates import start_study
from sociolab.protocols.tables import read_trials
from sociolab.tasks.study import enrolment
from sociolab.tasks.study.advice import objection_to, what_next
from sociolab.tasks.study.checks import open_study
from sociolab.tasks.study.export import export_study
from sociolab.tasks.study.payment import pay_row
from sociolab.tasks.study.progress import Progress
from sociolab.tasks.study.quality import loose_ends, task_rows
from sociolab.tasks.study.table_files import refresh_tables
from sociolab.web.console.desk import Desk

SIMPLE = f'fee = 7.5\nvisits = {{ 1 = ["consent", "game"], 2 = ["game"] }}\n{CONSENT}{SHORT_TASK}'
REMARKS = """
[steps.remarks]
kind = "operator"
script = "Ask."
questions = [{ name = "said", text = "Well?", type = "text" }, { name = "took", text = "Took?", type = "multiple", options = ["tea = Tea", "gin = Gin"] }]
"""  # noqa: E501


def table(path):
    return pd.read_csv(path, sep="\t", dtype=str)


def again(person):
    return Progress.of(open_study(person.study.path, True)[0], person.journal.subject)


def by_hand(person, step, script, run):
    """Play a step of the first visit with scripted presses."""
    protocol, rig = person.variant("1").steps[step].protocol, rig_with()
    who = {"subject": person.journal.subject, "session": "1", "counterbalance": person.journal.number}
    play(person.study.root, protocol, rig, Room(rig, script), autopilot=False, run=run, **who)
    return again(person)


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crossover")
    start_study(folder, "crossover")
    shorten(folder, trials=4)
    simulate_study(open_study(folder, True)[0], 8, 0, [])
    return folder


@pytest.fixture
def crossover(simulated, tmp_path):
    shutil.copytree(simulated, tmp_path / "study")
    study = open_study(tmp_path / "study", True)[0]
    refresh_tables(study)
    return study


def test_a_crash_is_resumed_at_the_next_trial_and_paid_for_meanwhile(tmp_path):
    person = play_on(enrolment.enrol(study_of(tmp_path, SIMPLE), None, {}))
    whole = pay_row(person)
    log = read_log(bids.log_paths(person.study.root)[-1])
    rows, lines = list(log.trials.values()), log.path.read_bytes().splitlines(keepends=True)
    cut = [at for at, line in enumerate(lines) if b'"event":"trial"' in line][9]
    log.path.write_bytes(b"".join(lines[: cut + 1]))
    for file in person.study.root.glob("sub-*/*/beh/*"):
        file.unlink()
    person = again(person)
    assert (person.next.title, person.next.state) == ("Game", "begun")
    wins = sum(row["recipient"] == "self" and row["outcome"] for row in rows[:10])
    assert pay_row(person)["bonus"] == Decimal(f"{wins / 8 * 5:.2f}")
    person = play_on(person)
    assert [row["verdict"] for row in task_rows(person)] == ["usable"] and pay_row(person) == whole
    wins = sum(row["recipient"] == "self" and row["outcome"] for row in rows)
    assert whole["total"] == Decimal(f"{7.5 + wins / 8 * 5:.2f}")
    refresh_tables(person.study)
    assert read_trials(person.study.root).trials["choice"].tolist() == [row["choice"] for row in rows]


def test_the_next_visit_is_not_begun_by_a_slip(tmp_path):
    person = play_on(enrolment.enrol(study_of(tmp_path, SIMPLE), "P07", {}))
    assert what_next(person) == "Visit 1 is over. Visit 2 begins with Game."
    assert (person.find("game").visit, person.find("game", again=True).visit) == ("2", "1")
    command = ["study", "run", tmp_path, "P07", "--rehearsal", "--autopilot", "--no-window"]
    assert "visit 2 should come 0.5 day(s) later" in sociolab(*command, check=False).stderr
    assert "Every step is done" in sociolab(*command, "--as-typed").stdout
    with pytest.raises(InputError, match="has a participant P07 already"):
        enrolment.enrol(person.study, "p7", {})
    with pytest.raises(InputError, match="did you mean P07"):
        Progress.of(person.study, "p7")


def test_without_consent_nothing_follows_and_nothing_is_shared(tmp_path):
    def decline(room, phase):
        for number, role in enumerate(["right", "confirm"], start=1):
            room.tap(role, phase["time"] + number)

    study = study_of(tmp_path, SIMPLE)
    person = enrolment.enrol(study, None, {})
    assert "has not given consent" in objection_to(person, person.find("game"))
    with pytest.raises(InputError, match="cannot be skipped"):
        enrolment.skip(person, person.next, "in a hurry")
    person = by_hand(person, "consent", decline, 0)
    assert person.next is None and person.standing == "no consent"
    play_on(enrolment.enrol(study, None, {}))
    notes = []
    assert export_study(study, refresh_tables(study)[0], tmp_path / "out", True, notes) == 1
    assert "sub-001 was left out: no consent." in notes and not (tmp_path / "out" / "sub-001").exists()


def test_the_rules_leave_out_the_same_people_everywhere_and_never_go_stale(tmp_path):
    def hurry(room, phase):
        room.tap("left" if phase["name"] == "choice" else "confirm", phase["time"] + 0.11)

    text = f'visits.1 = ["game"]\n{SHORT_TASK}[exclude]\nmax_one_side = 0.9\n'
    study = study_of(tmp_path, text)
    person = by_hand(enrolment.enrol(study, None, {}), "game", hurry, 1)
    other = play_on(enrolment.enrol(study, None, {}))
    (row,) = task_rows(person)
    assert (row["fast"], row["one_side"], row["response_time"], row["missed"]) == (1, 1, 0.11, 0)
    assert "under 0.15 s" in row["warnings"] and row["excluded"] == "nearly always the same side (100%)"
    with pytest.raises(InputError, match="have not been applied to the newest recordings"):
        read_trials(study.root)
    refresh_tables(study)
    read = read_trials(study.root)
    assert set(read.trials["participant_id"]) == {other.journal.id} and read.protocol.trials_per_block == 8
    assert "sub-001, session 1, was left out by the study's rules: nearly always" in read.notes[0]
    assert read_trials(tmp_path).trials.equals(read.trials)  # the study's folder, in place of its data set
    assert read_trials(study.root, "prosocial").protocol.trials_per_block == 8
    study = study_of(tmp_path, text.replace("max_one_side = 0.9", 'people = { 002 = "asleep", 3 = "ill" }'))
    with pytest.raises(InputError, match="has changed since") as error:
        read_trials(study.root)
    said = sociolab(*re.search("`sociolab (.*)`", str(error.value))[1].split()).stdout
    assert "[exclude] names 3, who is not enrolled" in said
    assert set(read_trials(study.root).trials["participant_id"]) == {"sub-001"}


def test_the_console_offers_a_repeat_until_the_study_has_gone_on(tmp_path):
    def sleep(room, phase):
        if phase["name"] != "choice":
            room.tap("confirm", phase["time"] + 0.2)

    study = study_of(tmp_path, f'visits.1 = ["game", "remarks"]\n{SHORT_TASK}{REMARKS}')
    by_hand(enrolment.enrol(study, None, {}), "game", sleep, 1)
    desk = Desk(tmp_path, rehearsal=True, autopilot=False)
    view = desk.person("001")
    assert view["repeat"] == "1/game/1" and view["advice"].startswith("Repeat Game")
    desk.enter("001", view["next"], {"said": "dozed", "took": "tea"})
    assert desk.person("001")["repeat"] is None


def test_factors_and_scores_are_where_formulas_look_and_codes_stay_blind(crossover):
    root = crossover.root
    people, items = table(root / "participants.tsv"), table(root / "phenotype" / "concern.tsv")
    assert people.groupby(["group", "site", "drug_order"]).size().tolist() == [1] * 8
    points = items.filter(regex=r"concern_\d").astype(int)
    assert people["concern_total"].astype(float).tolist() == (points @ [1, -1, 1, -1, 1] + 12).tolist()
    visits = root / "sub-BE001" / "sub-BE001_sessions.tsv"
    ratings = table(root / "phenotype" / "closeness.tsv")[["closeness_ses1", "closeness_ses2"]]
    assert table(visits)["closeness"].tolist() == ratings.iloc[0].tolist() and people["age"].notna().all()
    codes = table(visits)["drug"].tolist()
    assert "_".join(codes) == people["drug_order"][0]
    with pytest.raises(InputError, match="give each code a word"):
        unblind(crossover, "drug", {"A": "placebo"})
    unblind(crossover, "drug", {"A": "placebo", "B": "active"})
    person = refresh_tables(crossover)[0][0]
    assert table(visits)["drug"].tolist() == [{"A": "placebo", "B": "active"}[code] for code in codes]
    assert f"box {codes[0]}," in person.script(person.find("capsule", "1"))


def test_what_a_lab_adds_to_the_tables_stays(crossover):
    path = crossover.root / "participants.tsv"
    edited = table(path).assign(iq="007", group="patient")
    edited.to_csv(path, sep=";", index=False)
    people, notes = refresh_tables(crossover)
    assert table(path)["iq"].tolist() == ["007"] * 8 and len(notes) == 4 and "study correct" in notes[0]
    enrolment.correct(people[0], {"group": "Patient"})
    refresh_tables(crossover)
    assert table(path)["group"][0] == "patient" and table(path)["drug_order"].equals(edited["drug_order"])


def test_a_failed_check_excludes_and_strays_are_named(crossover):
    log = next(crossover.root.glob("sourcedata/sub-BJ001/ses-1/*concern*"))
    append_event(log, {"event": "remember", "time": 1, "values": {"attention": 5}})
    (crossover.root / "sourcedata" / "sub-77").mkdir()
    people = refresh_tables(crossover)[0]
    assert "Recorded but not enrolled" in next(loose_ends(crossover, people))
    read = read_trials(crossover.root, "ultimatum")
    assert read.trials["participant_id"].nunique() == 7
    assert "sub-BJ001 was left out by the study's rules: 1 failed check(s)." in read.notes


def test_statistics_list_whom_the_study_left_out_and_name_a_drug_that_they_ignore(crossover):
    log = next(crossover.root.glob("sourcedata/sub-BJ001/ses-1/*concern*"))
    append_event(log, {"event": "remember", "time": 1, "values": {"attention": 5}})
    refresh_tables(crossover)
    result = stats(crossover.root, "prosocial", models="1a1b", traits=[], ess=100, progress=False)
    assert result.exclusions[["participant_id", "reason"]].to_numpy().tolist() == [
        ["sub-BJ001", "1 failed check(s)"]
    ]
    assert "sessions files that were not used: drug, pulse" in result.summary()


def test_someone_who_withdraws_leaves_their_place_to_the_next(tmp_path):
    text = f'factors.arm.levels = ["a", "b", "c", "d", "e"]\n{SIMPLE}'
    arms = [enrolment.enrol(study_of(tmp_path, text), None, {}).journal.allocation for _ in range(5)]
    later = enrolment.enrol(study_of(tmp_path, f'exclude.withdrawn = ["003"]\n{text}'), None, {})
    assert len({arm["arm"] for arm in arms}) == 5 and later.journal.allocation == arms[2]


def test_an_export_is_valid_bids_gives_the_same_trials_and_tells_nobody_apart(crossover, tmp_path):
    file = crossover.path
    text = file.read_text("utf-8").replace('"concern"]', '"concern", "remarks"]')
    text = text.replace("people = {}", 'people = { BE002 = "SECRET" }').replace("[]  #", '["BJ004"]  #')
    file.write_text(text + REMARKS, "utf-8")
    study = open_study(file, True)[0]
    person = enrolment.enrol(study, "SECRET5f3a", {"group": "patient", "site": "beijing"}, "SECRET")
    person = play_on(person, one=True)
    enrolment.enter(person, person.find("remarks"), {"said": "=SECRET", "took": "GIN"})
    enrolment.add_note(person, "SECRET")
    log = next(study.root.glob("sourcedata/sub-BJ001/ses-1/*prosocial*"))
    append_event(log, {"event": "note", "time": 9, "key": None, "label": "SECRET"})
    people, out = refresh_tables(study)[0], tmp_path / "shared"
    remarks = table(study.root / "phenotype" / "remarks.tsv")
    assert remarks.iloc[0].tolist() == ["sub-SECRET5f3a", "'=SECRET", "0", "1"]
    assert pay_row(person)["recruitment_id"] == "SECRET"
    assert export_study(study, people, out, False, []) == 8
    for path in out.rglob("*.*"):
        found = re.search(
            r"SECRET|B[EJ]00|20\d\d-\d\d|/tmp/|/usr/|Linux|strangers",
            f"{path.name} {path.read_text('utf-8')}",
        )
        assert not found, (path, found)
    for root in (out, study.root):
        done = subprocess.run(
            [SOCIOLAB.with_name("bids-validator-deno"), root, "--json"], capture_output=True
        )
        assert [
            issue for issue in json.loads(done.stdout)["issues"]["issues"] if issue["severity"] == "error"
        ] == []
    key = table(study.private / "export-ids.tsv").set_index("export")["study"]
    ours, theirs = (read_trials(root, "prosocial").trials for root in (study.root, out))
    theirs["participant_id"] = "sub-" + theirs["participant_id"].str[4:].map(key)
    columns = ["participant_id", "session", "block", "trial", "choice", "outcome", "response_time"]
    assert ours["participant_id"].nunique() == 6
    assert sorted(ours[columns].to_numpy().tolist()) == sorted(theirs[columns].to_numpy().tolist())


def test_a_repeat_is_a_new_take_and_a_form_is_asked_afresh(crossover):
    def run(*options):
        command = ["study", "run", crossover.path, "BE001", "--rehearsal", "--autopilot", "--no-window"]
        return sociolab(*command, *options, check=False)

    assert "add --repeat" in run("--step", "concern").stderr
    assert "Prosocial: usable" in run("--step", "prosocial", "--visit", 1, "--repeat").stdout
    run("--step", "concern", "--repeat")
    folder = crossover.root / "sourcedata" / "sub-BE001" / "ses-1"
    assert sorted(read_log(path).header["take"] for path in folder.glob("*prosocial*jsonl")) == [1, 2]
    assert [len(list(read_log(path).of("remember"))) for path in folder.glob("*concern*")] == [6, 6]


def test_a_task_is_prepared_on_a_laptop_and_then_scanned_run_by_run(tmp_path):
    task = SHORT_TASK.replace("practice_trials = 0", "practice_trials = 2, design.optimise = false")
    steps = task.replace("steps.game", "steps.practice") + "runs = [0]\n" + task + 'rig = "emulated-scanner"'
    person = enrolment.enrol(study_of(tmp_path, f'visits.1 = ["practice", "game"]\n{steps}'), None, {})
    assert [stage.title for stage in person.stages] == [
        "Practice",
        *(f"Game, run {run}" for run in (1, 2, 3)),
    ]
    person = play_on(play_on(person, one=True), one=True)
    enrolment.skip(person, person.next, "no time")
    person = play_on(again(person))
    assert [stage.state for stage in person.stages] == ["done", "done", "skipped", "done"]
    logs = [read_log(path) for path in bids.log_paths(person.study.root)]
    assert [(log.header["mode"], bool(log.times("prepared"))) for log in logs] == [
        ("behavioural", True),
        *[("fmri", False)] * 2,
    ]


def test_the_terminal_asks_for_an_operators_scores_until_they_are_possible(tmp_path):
    person = enrolment.enrol(study_of(tmp_path, f'visits.1 = ["remarks"]\n{REMARKS}'), None, {})
    said = sociolab("study", "run", tmp_path, "001", "--rehearsal", input="\nFine\nrum\ngin|tea\n").stdout
    assert "said must be 1 to 200 characters" in said and "took must be any, joined by |, of tea, gin" in said
    assert again(person).answers("1", person.next.step) == {"said": "Fine", "took": ["tea", "gin"]}


TYPING_SCRIPT = """
from sociolab.protocols.paradigms.prosocial import Prosocial
from sociolab.tasks.components import Question, questionnaire
from sociolab.tasks.prosocial import ProsocialTask
from sociolab.tasks.runtime import Result
from sociolab.analysis.paradigms.prosocial.models import MODELS

class Own(Prosocial):
    pass
class OwnTask(ProsocialTask):
    def instructions(self):
        friend = Question(name="friend", text="Who?", type="text")
        yield from questionnaire(self, [friend], {"friend": "secret"})

    def play(self, trial, slots):
        yield from super().play(trial, slots)
        yield Result({"played_for": self.memory["friend"].upper(), "number": 7})
"""


def test_an_export_drops_what_was_typed_in_a_labs_own_task_and_its_paths(tmp_path):
    (tmp_path / "own.py").write_text(TYPING_SCRIPT)
    (tmp_path / "own.toml").write_text('extends = "prosocial"\nparadigm = "own.py"')
    task = SHORT_TASK.replace('"prosocial"', '"own.toml"')
    study = study_of(
        tmp_path, f'visits.1 = ["first", "game"]\n{task.replace(".game", ".first")}runs = [0]{task}'
    )
    play_on(enrolment.enrol(study, None, {}))
    export_study(study, refresh_tables(study)[0], tmp_path / "out", True, [])
    ours, theirs = (
        read_trials(root, tmp_path / "own.toml").trials for root in (study.root, tmp_path / "out")
    )
    assert set(ours["played_for"]) == {"SECRET"} and ours[["choice", "left"]].equals(
        theirs[["choice", "left"]]
    )
    assert set(theirs["number"].astype(int)) == {7}
    assert not [
        path for path in (tmp_path / "out").rglob("*.*") if re.search("(?i)secret|/tmp/", path.read_text())
    ]


def test_one_persons_damaged_files_are_named_and_block_nobody(crossover):
    folder = crossover.root / "sourcedata"
    append_event(next(folder.glob("sub-BE001/ses-1/*prosocial*")), {"event": "trial", "time": 1})
    (folder / "study" / "sub-BE002.journal").write_bytes(bytes(100))
    shutil.copy(folder / "study" / "sub-BE003.journal", folder / "study" / "sub-BE003 (copy).journal")
    said = sociolab("study", "status", crossover.path, "--rehearsal").stdout
    assert (
        "7 enrolled" in said
        and "sub-BE002.journal holds no enrolment" in said
        and "(copy).journal was" in said
    )
    assert re.search(r"sub-BE001_ses-1_task-prosocial.* 1 damaged line", said)

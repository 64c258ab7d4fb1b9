"""Each paper's study tells its story before the task, and the truth after it."""

import pandas as pd
import pytest
from studies import play_on

from sociolab.protocols.log.reader import append_event
from sociolab.protocols.study.templates import start_study
from sociolab.protocols.tables import read_trials
from sociolab.tasks.study import enrolment
from sociolab.tasks.study.checks import open_study
from sociolab.tasks.study.progress import Progress
from sociolab.tasks.study.quality import exclusions_of
from sociolab.tasks.study.table_files import refresh_tables


def rehearsed(folder, name, given=None):
    start_study(folder, name)
    study = open_study(folder, True)[0]
    return study, play_on(enrolment.enrol(study, None, given or {}))


def test_cutlers_roles_come_first_and_belief_is_kept_beside_the_trials(tmp_path):
    study, person = rehearsed(tmp_path, "cutler", {"group": "older"})
    order = [step.name for _, step in person.steps]
    assert order.index("roles") < order.index("prosocial") < order.index("belief") < order.index("debrief")
    assert person.next is None
    refresh_tables(study)
    assert 1 <= pd.read_csv(study.root / "participants.tsv", sep="\t")["believed"].item() <= 7


def test_battens_patients_practise_on_the_ward_and_again_in_theatre(tmp_path):
    study, person = rehearsed(tmp_path, "batten")
    logs = sorted(study.root.glob("sourcedata/sub-*/ses-1/*.jsonl"))
    practised = [log.name for log in logs if '"prepared"' in log.read_text("utf-8")]
    assert sum("task-practice" in name or "task-ultimatum" in name for name in practised) == 2
    refresh_tables(study)
    trials = read_trials(study.root).trials
    assert trials.groupby(["session", "block"])["partner"].agg(["nunique", "size"]).eq([1, 30]).all(axis=None)
    assert not exclusions_of(person)


@pytest.mark.parametrize("wrong", [1, 2])
def test_two_of_rhoadss_three_attention_checks_must_be_right(tmp_path, wrong):
    study, person = rehearsed(tmp_path, "rhoads-online")
    changes = {"selfother": {"comprehension": [False] * 5}}
    changes |= {f"attention{number}": {f"attentive_{number}": 4} for number in range(1, wrong + 1)}
    for task, values in changes.items():
        log = next(study.root.glob(f"sourcedata/sub-*/**/*task-{task}*.jsonl"))
        append_event(log, {"event": "remember", "time": 1, "values": values})
    reasons = [one.reason for one in exclusions_of(Progress.of(study, person.journal.subject))]
    assert reasons == ["2 failed attention check(s)"] * (wrong - 1)
    refresh_tables(study)
    assert pd.read_csv(study.root / "participants.tsv", sep="\t")["difficulty"].notna().all()

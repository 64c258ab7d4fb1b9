"""Names as fMRIPrep really gives them. What an error advises must give the maps that plain names give."""

import re
import shutil

import nibabel as nib
import pytest

from sociolab.analysis.fmri import Glm, first_level, read_study
from sociolab.analysis.fmri.pairing import find_series, pair_runs, read_pairs
from sociolab.protocols.errors import InputError

IN_TURN = {"run-01": "dir-AP_run-1", "run-02": "dir-PA_run-1", "run-03": "dir-AP_run-2"}


def rename(folder, changes, keep=False):
    for path in list(folder.iterdir()):
        for old, new in changes.items():
            if old in path.name:
                (shutil.copy if keep else shutil.move)(path, path.with_name(path.name.replace(old, new)))


def following(message):
    """The options that a message spells out."""
    pairs = dict(re.findall(r"--pair ([\w-]+)=([\w-]+)", message))
    return {"pairs": pairs} if pairs else {"bold": re.findall(r"--bold ([\w-]+)", message)}


def maps(folder):
    return nib.load(folder / "value_effect.nii.gz").get_fdata()


@pytest.mark.parametrize(
    ("changes", "keep", "asks"),
    [
        ({"sub-001": "sub-001_ses-01"}, False, None),
        ({"selfother4": "SelfOther4"}, False, None),
        ({"run-01": "dir-AP_run-1", "run-02": "dir-PA_run-2", "run-03": "dir-AP_run-3"}, False, None),
        ({"selfother4": "learn"}, False, "task-learn"),
        (IN_TURN, False, "which came first"),
        ({"run-01": "acq-a", "run-02": "acq-b", "run-03": "acq-c"}, False, "which came first"),
        ({"_run": "_rec-norm_run"}, True, "which kind"),
        ({"run-01": "run-05", "run-02": "run-06", "run-03": "run-07"}, False, "no BOLD series for run-1"),
    ],
)
def test_ordinary_names_give_the_same_maps(rhoads, alone, changes, keep, asks):
    rename(alone.func, changes, keep)
    options = {}
    if asks:
        with pytest.raises(InputError, match=asks) as raised:
            alone.first()
        options = following(str(raised.value))
    notes = " ".join(alone.first(**options))
    assert ("paired with the series of ses-01" in notes) == ("sub-001" in changes)
    assert maps(alone.out) == pytest.approx(maps(rhoads.first / "sub-001"))


def test_of_two_scanned_sessions_one_must_be_named(alone):
    rename(alone.func, {"sub-001": "sub-001_ses-pre"})
    rename(alone.func, {"ses-pre": "ses-post"}, keep=True)
    runs = alone.study.runs

    def paired(pairs, bold=()):
        series, _ = find_series(alone.func.parents[1], runs[0].task, None, bold)
        return [path.name for path in pair_runs(runs, series["sub-001"], read_pairs(runs, pairs), bold)]

    with pytest.raises(InputError, match="ses-post, ses-pre") as raised:
        paired({})
    assert paired(**following(str(raised.value))) == paired({}, ["ses-pre"])
    assert all("ses-pre" in name for name in paired({}, ["ses-pre"]))
    assert "ses-post_task-selfother4_run-02" in paired({"sub-001_run-2": "ses-post", "sub-001": "ses-pre"})[1]


def test_others_events_are_paired_by_their_own_directions(rhoads, alone, tmp_path):
    theirs = tmp_path / "theirs" / "sub-001" / "func"
    theirs.mkdir(parents=True)
    for run in alone.study.runs:
        run.events.to_csv(theirs / f"{run.stem}_events.tsv", sep="\t", index=False)
    glm = Glm(phases=["choice", "feedback"], modulators={"value": "choice"})
    first_level(read_study(tmp_path / "theirs", glm=glm), tmp_path / "fmriprep", tmp_path / "plain")
    for folder in (theirs, alone.func):
        rename(folder, IN_TURN)
    alone.first(read_study(tmp_path / "theirs", glm=glm))
    assert maps(alone.out) == pytest.approx(maps(tmp_path / "plain" / "sub-001"))

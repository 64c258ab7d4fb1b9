"""What would give wrong maps without a word is handled, or refused."""

import gzip
import json
import shutil
from dataclasses import replace

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from virtual import SCANNER, play, rig_with, short_prosocial

from sociolab.analysis import fit
from sociolab.analysis.fmri import Glm, first_level, read_study, simulate_bold
from sociolab.analysis.fmri.pulses import Extent, ScannerPulses, check_series, pulses_of
from sociolab.analysis.fmri.simulator import response
from sociolab.protocols.errors import InputError
from sociolab.protocols.log import Log
from sociolab.tasks.runtime.runner import Limits


def table(path):
    return pd.read_csv(path, sep="\t")


def edit_json(path, **changes):
    content = {**json.loads(path.read_text()), **changes}
    path.write_text(json.dumps({key: value for key, value in content.items() if value is not None}))


def edit_confounds(path, change):
    change(table(path)).to_csv(path, sep="\t", index=False, na_rep="n/a")


def keep_volumes(alone, volumes):
    image = nib.load(path := alone.file("bold.nii.gz"))
    nib.Nifti1Image(np.asarray(image.dataobj)[..., volumes], image.affine, image.header).to_filename(path)
    edit_confounds(alone.file("timeseries.tsv"), lambda rows: rows.iloc[volumes].fillna(0))


def claim_a_vast_grid(alone):
    header = nib.load(alone.file("bold.nii.gz")).header
    header.set_data_shape((30_000,) * 4)
    alone.file("bold.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(4)))


def with_runs(study, change):
    return replace(study, people={"sub-001": [change(run) for run in study.runs]})


@pytest.mark.parametrize(
    ("volumes", "message"),
    [
        (range(4, 251), "247 volumes.*takes 251"),
        ([0, *range(251)], "252 volumes"),
        (range(200), "go on until"),
    ],
    ids=["dropped at the start", "a stored dummy", "cut short"],
)
def test_a_volume_count_that_does_not_fit_is_an_error(alone, volumes, message):
    keep_volumes(alone, list(volumes))
    with pytest.raises(InputError, match=message):
        alone.first()
    assert not alone.out.exists()


def test_a_scanner_stopped_by_hand_needs_the_users_word(alone, rhoads):
    keep_volumes(alone, [*range(251), *range(100, 120)])
    alone.first(trust_zero=True)
    ours, usual = (
        nib.load(f / "value_effect.nii.gz").get_fdata() for f in (alone.out, rhoads.first / "sub-001")
    )
    assert np.corrcoef(ours.ravel(), usual.ravel())[0, 1] > 0.99
    assert not table(alone.out / "sub-001_run-01_design.tsv")["kept"][251:].any()


def logged(times, *others):
    scanner = {"tr": 2.0, "pulses_per_volume": 1, "volumes_per_pulse": 1, "single_pulse": False}
    header = {"rig": {"scanner": scanner}, "simulated": False, "launch": 1}
    events = [{"event": "zero", "time": 0}, *({"event": "pulse", "time": time} for time in times), *others]
    return pulses_of(Log(None, header, events, []))


def test_real_pulses_decide_the_count_and_the_tr():
    times = np.arange(-3, 100) * 2.0 + np.random.default_rng(0).uniform(0, 0.016, 103)
    pulses = logged(sorted([*np.delete(times, [30, 31]), times[50] + 0.01]))
    assert (pulses.volumes, pulses.tr) == (100, pytest.approx(2, abs=0.001))
    check_series("bold", 100, 2, Extent(180, 204, True), pulses, False)
    check_series("bold", 99, 2, Extent(203, 204, False), pulses, False)
    with pytest.raises(InputError, match="pulses for 100"):  # the planned count, but zero came two late
        check_series("bold", 102, 2, Extent(180, 204, True), pulses, False)
    with pytest.raises(InputError, match=r"logged at a TR of 2\.0"):
        check_series("bold", 100, 2, Extent(180, 200, True), logged(times * 1.01), True)
    late = {"event": "late_start", "time": 0}
    with pytest.raises(InputError, match="running before"):
        check_series("bold", 100, 2, Extent(180, 200, True), logged(times, late), False)
    corrected = logged(times, late, {"event": "zero", "time": -6, "leading_pulses": -3})
    assert corrected == ScannerPulses(pytest.approx(2, abs=0.001), 103, False, 1)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda a: edit_json(a.file("bold.json"), RepetitionTime=2.2), "2 s in its header, and 2.2"),
        (lambda a: edit_json(a.file("bold.json"), RepetitionTime=2000), "cannot be seconds"),
        (lambda a: a.file("bold.json").unlink(), "RepetitionTime"),
        (lambda a: a.file("mask.nii.gz").unlink(), "brain_mask.nii.gz is missing"),
        (lambda a: a.file("bold.nii.gz").write_bytes(b"text"), "no NIfTI"),
        (lambda a: a.file("bold.nii.gz").write_bytes(a.file("bold.nii.gz").read_bytes()[:9999]), "damaged"),
        (lambda a: edit_confounds(a.file("timeseries.tsv"), lambda t: t[1:]), "250 rows for 251"),
        (
            lambda a: edit_confounds(a.file("timeseries.tsv"), lambda t: t.drop(columns="csf")),
            "no column 'csf'",
        ),
        (lambda a: a.file("bold.nii.gz", 2).unlink(), "no BOLD series for run-2"),
        (claim_a_vast_grid, "100,000,000 voxels at most"),
    ],
)
def test_spoilt_files_are_refused(alone, spoil, message):
    spoil(alone)
    with pytest.raises(InputError, match=message):
        alone.first()


def test_the_design_follows_the_sidecar_the_misses_and_the_motion(alone):
    edit_json(alone.file("bold.json"), StartTime=0.25)
    edit_json(alone.file("bold.json", 2), StartTime=None, SliceTimingCorrected=False)
    unsteady = (np.arange(251) == 6).astype(int)
    edit_confounds(
        alone.file("timeseries.tsv"), lambda rows: rows.assign(non_steady_state_outlier02=unsteady)
    )
    alone.first()
    designs = [table(alone.out / f"sub-001_run-0{run}_design.tsv") for run in (1, 2, 3)]
    assert [design["time"][1] for design in designs] == [2.25, 3, 2.96]
    assert ["missed_choice" in design and "missed" in design for design in designs] == [True, True, False]
    moved = table(alone.file("timeseries.tsv"))["framewise_displacement"] > 0.5
    assert moved.any() and designs[0].index[designs[0]["kept"] == 0].tolist() == sorted(
        {0, 1, 2, 3, 4, 6, *moved.index[moved]}
    )
    events = alone.study.runs[0].events.query("trial_type == 'choice'").dropna(subset="choice")
    each = response(designs[0]["time"].to_numpy(), events["onset"].to_numpy(), events["duration"].to_numpy())
    assert len(events) == 58
    assert designs[0]["value"].to_numpy() == pytest.approx(
        each @ (events["value"] - events["value"].mean()), abs=0.01
    )
    with pytest.raises(InputError, match="exists already"):
        alone.first()


def test_too_much_motion_excludes_a_person(alone):
    restless = np.where(np.arange(251) % 2, 0.6, 0.1)
    edit_confounds(alone.file("timeseries.tsv"), lambda rows: rows.assign(framewise_displacement=restless))
    with pytest.raises(InputError, match=r"sub-001 is excluded: 1\d\.\d% of volumes"):
        alone.first()


def test_a_run_in_which_a_modulator_is_flat_adds_no_noise(alone):
    def flatten(run):
        scale = {1: 0, 2: 1e-5, 3: 1}[run.key.number]
        return replace(run, events=run.events.assign(value=0.5 + scale * run.events["value"]))

    assert "run-01: value does not vary" in " ".join(alone.first(with_runs(alone.study, flatten)))
    alone.first(replace(alone.study, people={"sub-001": alone.study.runs[2:]}), "third")
    folders = (alone.out, alone.out.parents[1] / "third" / "sub-001")
    ours, third = (nib.load(folder / "value_effect.nii.gz").get_fdata() for folder in folders)
    assert ours == pytest.approx(third, abs=0.01)


def test_several_templates_need_a_choice(alone):
    for path in list(alone.func.glob("*space-*")):
        for space in ("T1w", "MNI152NLin6Asym_res-2"):
            shutil.copy(path, str(path).replace("MNI152NLin2009cAsym", space))
    with pytest.raises(InputError, match="--space: MNI152NLin2009cAsym, MNI152NLin6Asym_res-2, T1w"):
        alone.first()
    alone.first(space="MNI152NLin6Asym")
    assert json.loads((alone.out / "glm.json").read_text())["space"] == "MNI152NLin6Asym_res-2"


def test_a_series_that_the_task_did_not_record_stops_the_pairing(alone):
    shutil.copy(alone.file("bold.nii.gz"), str(alone.file("bold.nii.gz")).replace("run-01", "run-04"))
    with pytest.raises(InputError, match="may have slipped"):
        alone.first()
    with pytest.raises(InputError, match="share one BOLD series"):
        alone.first(pairs={"sub-001_run-01": 2})


def test_repeats_resumptions_and_sessions_find_their_series(tmp_path):
    protocol, rig = short_prosocial(trials_per_block=8), rig_with(**SCANNER)
    for request in ({"limits": Limits(2)}, {"run": 1}, {"limits": Limits(5)}, {"resume": True}, {}):
        play(tmp_path / "data", protocol, rig, session="1", **request)
    play(tmp_path / "data", protocol, rig, session="2")
    values = fit(tmp_path / "data", models=["1a1b"], progress=False)
    glm = Glm(phases=["choice", "feedback"], modulators={"outcome": "feedback", "value": "choice"})
    study = read_study(tmp_path / "data", values, glm)
    assert [run.key[1:] for run in study.runs] == [("1", 2), ("1", 3), ("1", 4), ("1", 5), ("2", 1)]
    simulate_bold(study, tmp_path / "fmriprep", voxel_size=16)
    first_level(study, tmp_path / "fmriprep", tmp_path / "first")

    for path in sorted(tmp_path.glob("fmriprep/sub-01/ses-1/func/*")):
        number = int(path.name.split("run-")[1][:2])
        path.rename(path.with_name(path.name.replace(f"run-{number:02}", f"run-{number - 1}")))
    shorter = read_study(tmp_path / "data", values, glm, skip=["ses-1_run-5"])
    for doubtful, message in ((study, "no BOLD series for run-5"), (shorter, "may have been renumbered")):
        with pytest.raises(InputError, match=message):
            first_level(doubtful, tmp_path / "fmriprep", tmp_path / "paired")
    pairs = {f"sub-01_ses-1_run-{number}": number - 1 for number in range(2, 6)}
    first_level(study, tmp_path / "fmriprep", tmp_path / "paired", pairs=pairs)
    before, after = (
        nib.load(tmp_path / f / "sub-01" / "outcome_z.nii.gz").get_fdata() for f in ("first", "paired")
    )
    assert before.any() and (before == after).all()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.assign(participant_id=np.roll(t["participant_id"], 180)), "fitted to other data"),
        (lambda t: t.assign(response_time=t["response_time"] + 0.1), "response_time is"),
        (lambda t: t.assign(participant_id=t["participant_id"] + "x"), "none of these participants"),
        (lambda t: t[t["trial"] != 5], "lacks block 1, trial 5"),
        (lambda t: pd.concat([t, t]), "twice"),
        (lambda t: t.drop(columns="value"), "1q-4a1b gives no 'value'"),
        (lambda t: t.assign(value=np.inf), "no finite number"),
        (lambda t: None, "--fit"),
    ],
)
def test_values_from_elsewhere_are_refused(rhoads, spoil, message):
    with pytest.raises(InputError, match=message):
        read_study(rhoads.data, spoil(rhoads.values), only=["sub-001"])

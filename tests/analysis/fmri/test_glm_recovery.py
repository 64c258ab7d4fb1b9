"""Planted effects come back, null data stay null, and real data agree with plain nilearn."""

import json
import shutil
from dataclasses import replace

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn.glm.first_level import FirstLevelModel
from support import ROOT
from virtual import protocol_with

from sociolab.analysis.fmri import Glm, compare_evidence, first_level, group_level, read_study, simulate_bold
from sociolab.analysis.fmri.specification import MOTION
from sociolab.protocols.catalogue import load_protocol

EXAMPLES = ROOT / "examples"


def volume(path):
    return nib.load(path).get_fdata()


def recovered(study, root, contrasts=None, **options):
    """Each modulator's estimate in its own region, over what was planted there."""
    truth = simulate_bold(study, root / "fmriprep", **{"voxel_size": 12, **options})
    first_level(study, root / "fmriprep", root / "first")
    ratios = {}
    for name, planted in truth.groupby("modulator")["slope"].mean().items():
        if contrasts is None or name in contrasts:
            region = volume(root / "fmriprep" / "truth" / f"region_{name}.nii.gz") > 0
            maps = [volume(root / "first" / person / f"{name}_effect.nii.gz") for person in study.people]
            ratios[name] = np.mean(maps, axis=0)[region].mean() / planted
    return ratios


def test_value_and_prediction_error_come_back_in_their_regions(rhoads, tmp_path):
    result = group_level(rhoads.first, tmp_path, regions=[rhoads.fmriprep / "truth"])
    regions = result.regions.set_index(["contrast", "region"])
    for name, planted in rhoads.truth.groupby("modulator")["slope"].mean().items():
        other = "value" if name == "prediction_error" else "prediction_error"
        assert regions.loc[(name, f"region_{name}"), "mean"] == pytest.approx(planted, rel=0.1)
        assert abs(regions.loc[(name, f"region_{other}"), "mean"]) < 0.1 * planted
        region = volume(rhoads.fmriprep / "truth" / f"region_{name}.nii.gz") > 0
        found = volume(tmp_path / "maps" / f"{name}_z_fwe.nii.gz") > 0
        assert found[region].mean() > 0.5 and region[found].mean() > 0.9
        folds = result.leave_one_out.query("contrast == @name and found_by == @name and cluster == 1")
        assert folds["estimate"].mean() == pytest.approx(planted, rel=0.1)
    report = (tmp_path / "report.html").read_text("utf-8")
    assert report.count("data:image/png") == 6 and "These data are simulated" in report
    assert pd.read_csv(tmp_path / "clusters.tsv", sep="\t")["simulated"].all()


def test_the_four_value_updates_come_back(rhoads, tmp_path):
    study = read_study(rhoads.data, rhoads.values, "rhoads-updates", only=["sub-001", "sub-002", "sub-003"])
    ratios = recovered(study, tmp_path, effect=3)
    assert len(ratios) == 5 and ratios == pytest.approx(dict.fromkeys(ratios, 1), rel=0.1)


@pytest.mark.parametrize(
    ("name", "contrasts"),
    [
        ("prosocial", ["value", "prediction_error"]),
        ("ultimatum", ["norm_prediction_error", "mood"]),
        (EXAMPLES / "reversal.toml", None),
    ],
    ids=["prosocial", "ultimatum", "a lab's own"],
)
def test_the_other_paradigms_come_back(scan, name, contrasts, tmp_path):
    protocol = load_protocol(name)
    values = scan(tmp_path / "data", protocol, 2).drop(columns="mood", errors="ignore")
    ratios = recovered(
        read_study(tmp_path / "data", values, protocol=protocol), tmp_path, contrasts, effect=5, voxel_size=8
    )
    assert ratios and ratios == pytest.approx(dict.fromkeys(ratios, 1), rel=0.1)


def test_collette_finds_value_in_the_agents_space_and_its_model(scan, tmp_path):
    values = scan(tmp_path / "data", protocol_with("observational"), 5, tr=2.78)
    study = read_study(tmp_path / "data", values)
    ratios = recovered(study, tmp_path, ["value_agent", "kl_divergence"], effect=5)
    assert ratios == pytest.approx({"value_agent": 1, "kl_divergence": 1}, rel=0.1)
    region = volume(tmp_path / "fmriprep" / "truth" / "region_value_agent.nii.gz") > 0
    agent, own = (
        np.mean([volume(path)[region] for path in tmp_path.glob(f"first/*/{name}_effect.nii.gz")])
        for name in ("value_agent", "value_own_space")
    )
    assert abs(own) < 0.15 * agent

    rival = values.assign(value_agent=np.random.default_rng(0).permutation(values["value_agent"]))
    swapped = read_study(tmp_path / "data", values, swap={"value_agent": rival})
    first_level(swapped, tmp_path / "fmriprep", tmp_path / "rival")
    result = compare_evidence(tmp_path / "first", tmp_path / "rival", tmp_path / "compared")
    xp = volume(tmp_path / "compared" / "maps" / "xp.nii.gz")
    assert xp[region].min() > 0.95 and np.mean(result.pxp[~region[result.mask]] > 0.95) < 0.01
    assert abs(np.median(result.xp) - 0.5) < 0.1
    assert "value_agent from" in (tmp_path / "compared" / "report.html").read_text("utf-8")


def test_null_data_keep_the_false_positive_rate(rhoads, tmp_path):
    study = replace(rhoads.study, people=dict(list(rhoads.study.people.items())[:3]))
    simulate_bold(study, tmp_path / "fmriprep", effect=0, voxel_size=12)
    first_level(study, tmp_path / "fmriprep", tmp_path / "first")
    z = np.concatenate([volume(path).ravel() for path in tmp_path.glob("first/*/*_z.nii.gz")])
    assert np.count_nonzero(z) > 6000
    assert 0.04 < np.mean(np.abs(z[z != 0]) > 1.96) < 0.06


def as_fmriprep(source, root):
    """Haxby's runs under the names that fMRIPrep and BIDS would give them."""
    runs = []
    for number, folder in enumerate(sorted(source.glob("sub001/BOLD/*")), start=1):
        stem = f"sub-1_task-objects_run-{number}"
        events, func = root / "data" / "sub-1" / "func", root / "fmriprep" / "sub-1" / "func"
        for place in (events, func):
            place.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / "bold_events.tsv", events / f"{stem}_events.tsv")
        bold = shutil.copyfile(folder / "bold_1slice.nii.gz", func / f"{stem}_desc-preproc_bold.nii.gz")
        (func / f"{stem}_desc-preproc_bold.json").write_text(
            json.dumps({"RepetitionTime": 2.5, "StartTime": 0})
        )
        image = nib.load(bold)
        mask = nib.Nifti1Image((image.get_fdata().min(axis=3) > 0).astype("u1"), image.affine)
        mask.to_filename(func / f"{stem}_desc-brain_mask.nii.gz")
        motion = pd.DataFrame(np.loadtxt(folder / "bold_moest.txt"), columns=MOTION)
        motion.to_csv(func / f"{stem}_desc-confounds_timeseries.tsv", sep="\t", index=False)
        runs.append((bold, pd.read_csv(folder / "bold_events.tsv", sep="\t"), motion))
    return map(list, zip(*runs, strict=True))


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
def test_house_minus_face_agrees_with_plain_nilearn(reference_data, tmp_path):
    images, events, motion = as_fmriprep(reference_data / "haxby", tmp_path)
    objects = sorted(set(events[0]["trial_type"]))
    glm = Glm(phases=objects, contrasts={"places": "house - face"}, confounds=MOTION, max_displacement=False)
    for name, unbiased in (("default", True), ("plain", False)):
        study = read_study(tmp_path / "data", glm=glm.model_copy(update={"unbiased_ar": unbiased}))
        first_level(study, tmp_path / "fmriprep", tmp_path / name)
    mask = tmp_path / "default" / "sub-1" / "mask.nii.gz"
    model = FirstLevelModel(t_r=2.5, hrf_model="spm", high_pass=1 / 128, smoothing_fwhm=6, mask_img=mask)
    theirs = model.fit(images, events, motion).compute_contrast("house - face", output_type="all")
    brain = volume(mask) > 0
    # By default z is lower than nilearn's, whose autocorrelation is far too small in runs this short.
    for name, kind, correlation, (lowest, highest) in (
        ("plain", "effect", 0.99, (0.9, 1.1)),
        ("plain", "z", 0.99, (0.9, 1.1)),
        ("default", "effect", 0.95, (0.9, 1.1)),
        ("default", "z", 0.95, (0.8, 1.0)),
    ):
        ours = volume(tmp_path / name / "sub-1" / f"places_{kind}.nii.gz")[brain]
        reference = theirs["z_score" if kind == "z" else "effect_size"].get_fdata()[brain]
        assert np.corrcoef(ours, reference)[0, 1] > correlation
        assert lowest < ours[reference.argmax()] / reference.max() <= ours.max() / reference.max() < highest

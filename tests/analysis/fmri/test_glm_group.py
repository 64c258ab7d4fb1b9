"""Regions, atlases, and what the group level refuses to pool."""

import json
import shutil

import nibabel as nib
import numpy as np
import pytest
from scipy import stats

from sociolab.analysis.fmri import compare_evidence, group_level
from sociolab.analysis.fmri.images import Grid
from sociolab.analysis.fmri.regions import read_regions
from sociolab.protocols.errors import InputError

GRID = Grid((10, 10, 10), nib.affines.from_matvec(2 * np.eye(3), [-9, -9, -9]))
BRAIN = np.ones(GRID.shape, bool)
SPACE = "MNI152NLin6Asym"


def halves(path, left=1, right=2):
    """Two labels on a finer grid whose x runs the other way."""
    path.parent.mkdir(parents=True, exist_ok=True)
    labels = np.full((20, 20, 20), left, np.float32)
    labels[:10] = right
    nib.Nifti1Image(labels, nib.affines.from_matvec(np.diag([-1, 1, 1]), [9.6, -9.6, -9.6])).to_filename(path)
    return path


def test_masks_and_labels_are_placed_by_their_own_affine(tmp_path):
    sources = [halves(tmp_path / "both.nii.gz"), f"{halves(tmp_path / 'mask.nii', 0, 0.5)}@y=0..@z=-4..4"]
    regions, (x, y, z) = read_regions(sources, GRID, BRAIN, SPACE), GRID.positions(BRAIN).T
    assert list(regions) == ["both 1", "both 2", "mask@y=0..@z=-4..4"]
    for found, expected in zip(
        regions.values(), (x < 0, x > 0, (x > 0) & (y > 0) & (abs(z) < 4)), strict=True
    ):
        assert (found == expected).all()
    for source, message in (
        (halves(tmp_path / "chances.nii", 0.2, 0.7), "threshold it"),
        (f"{sources[0]}@x=50..", "no voxel"),
        (tmp_path / "absent.nii", "no such file"),
        ("harvard-oxford-cortex:Insula", "did you mean 'harvard-oxford-cortical'"),
    ):
        with pytest.raises(InputError, match=message):
            read_regions([source], GRID, BRAIN, SPACE)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_atlases_come_from_nilearns_own_cache(tmp_path, monkeypatch):
    """The files are stand-ins, under the names at which nilearn looks before it downloads."""
    monkeypatch.setenv("NILEARN_DATA", str(tmp_path))
    oxford, aal = tmp_path / "fsl" / "data" / "atlases", tmp_path / "aal_SPM12" / "aal" / "atlas"
    halves(oxford / "HarvardOxford" / "HarvardOxford-sub-maxprob-thr25-2mm.nii.gz")
    (oxford / "HarvardOxford-Subcortical.xml").write_text(
        '<atlas><label index="0">Left Amygdala</label><label index="1">Right Amygdala</label></atlas>'
    )
    halves(aal / "AAL.nii", 3001, 3002)
    (aal / "AAL.xml").write_text("<atlas><label><index>3001</index><name>Insula_L</name></label></atlas>")
    sources = ["harvard-oxford-subcortical:right amygdala", "aal:Insula_L@y=0.."]
    regions, (x, y, _) = read_regions(sources, GRID, BRAIN, SPACE), GRID.positions(BRAIN).T
    assert (regions["Right Amygdala"] == (x > 0)).all()
    assert (regions["Insula_L@y=0.."] == (x < 0) & (y > 0)).all()
    with pytest.raises(InputError, match="did you mean 'insula_l'"):
        read_regions(["aal:Insula"], GRID, BRAIN, SPACE)
    with pytest.raises(InputError, match="in MNI space"):
        read_regions(["aal:Insula_L"], GRID, BRAIN, "OASIS30ANTs")


def test_the_false_discovery_rate_runs_over_each_contrasts_regions(rhoads, tmp_path):
    result = group_level(rhoads.first, tmp_path, regions=[rhoads.fmriprep / "truth"], report=False)
    assert len(result.regions) == 4
    for (contrast, region), own in result.region_estimates.groupby(["contrast", "region"]):
        rows = result.regions[result.regions["contrast"] == contrast].set_index("region")
        assert rows["q"].to_numpy() == pytest.approx(stats.false_discovery_control(rows["p"]))
        interval = stats.ttest_1samp(own["estimate"], 0).confidence_interval()
        assert tuple(rows.loc[region, ["lower", "upper"]]) == pytest.approx(tuple(interval))


def changed_copy(rhoads, folder, **changes):
    path = shutil.copytree(rhoads.first, folder) / "sub-002" / "glm.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))
    return folder


@pytest.mark.parametrize("change", [{"simulated": False}, {"model": "2q-1a1b"}, {"space": "MNI152NLin6Asym"}])
def test_unlike_maps_are_not_pooled(rhoads, tmp_path, change):
    with pytest.raises(InputError, match=f"differ in '{next(iter(change))}'"):
        group_level(changed_copy(rhoads, tmp_path / "first", **change), tmp_path / "group")


def test_the_excluded_are_listed_and_not_tested(rhoads, tmp_path):
    first = changed_copy(rhoads, tmp_path / "first", excluded="moved")
    result = group_level(first, tmp_path / "group", skip=["sub-003"], report=False)
    assert result.maps.people == ["sub-001", "sub-004", "sub-005", "sub-006"]
    assert result.participants["excluded"].tolist() == ["no", "moved", "no", "no", "no"]
    with pytest.raises(InputError, match="1,000,000"):
        group_level(first, tmp_path / "endless", permutations=10**12)


def test_evidence_for_other_volumes_is_not_compared(rhoads, tmp_path):
    with pytest.raises(InputError, match="sub-002 has other runs or volumes"):
        compare_evidence(rhoads.first, changed_copy(rhoads, tmp_path / "first", runs=[]), tmp_path / "out")

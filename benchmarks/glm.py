"""The fMRI path beside plain nilearn at the size of Rhoads et al., and what it recovers. Times are CPU."""

import gzip
import shutil
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from measure import peak_megabytes, timed
from nilearn.glm.first_level import FirstLevelModel
from nilearn.glm.second_level import non_parametric_inference
from scipy.ndimage import gaussian_filter
from threadpoolctl import threadpool_limits

from sociolab.analysis import fit, simulate
from sociolab.analysis.fmri import Glm, export_regressors, first_level, group_level, read_study, simulate_bold
from sociolab.analysis.fmri.permutation import cluster_test, slope_test
from sociolab.analysis.fmri.slopes import Slope
from sociolab.cli.wiring import record_cohort
from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.participant import cohort
from sociolab.tasks.runtime.rigs import load_rig

PEOPLE, PERMUTATIONS = 8, 10_000


def record(data: Path) -> pd.DataFrame:
    protocol = load_protocol("self-other-4")
    protocol = protocol.model_copy(update={"design": protocol.design.model_copy(update={"optimise": False})})
    people = simulate(protocol, subjects=PEOPLE)
    record_cohort(protocol, load_rig("emulated-scanner"), cohort(PEOPLE, 0), people, data)
    return fit(data, models=["1q-4a1b"], method="em").trials()


def recovery(root: Path, values: pd.DataFrame) -> None:
    for glm in ("rhoads", "rhoads-updates"):
        study, folder = read_study(root / "data", values, glm), root / glm
        truth = simulate_bold(study, folder / "fmriprep").groupby("modulator")["slope"].mean()
        first_level(study, folder / "fmriprep", folder / "first")
        result = group_level(folder / "first", folder, regions=[folder / "fmriprep" / "truth"], report=False)
        means = result.regions.set_index(["contrast", "region"])["mean"]
        for name, planted in truth.items():
            print(f"{glm}, {name}: {means[name, f'region_{name}'] / planted:.3f} of the truth (0.9 to 1.1)")


def null_rates(root: Path, values: pd.DataFrame) -> None:
    study = read_study(root / "data", values)
    simulate_bold(study, root / "null", effect=0, voxel_size=12)
    for name, unbiased in (("our", True), ("nilearn's", False)):
        own = replace(study, glm=study.glm.model_copy(update={"unbiased_ar": unbiased}))
        first_level(own, root / "null", root / name)
        z = np.concatenate(
            [nib.load(path).get_fdata().ravel() for path in (root / name).glob("*/*_z.nii.gz")]
        )
        print(
            f"Null voxels at p < 0.05, {name} autocorrelation: {np.mean(np.abs(z[z != 0]) > 1.96):.1%} (5%)"
        )


def null_groups() -> None:
    random, cube = np.random.default_rng(0), np.ones((12, 12, 12), bool)
    tests = [cluster_test(smooth_noise(random, 14, cube), cube, 0.01, 199, seed) for seed in range(1000)]
    print(f"Null groups with a significant cluster: {np.mean([(t.p <= 0.05).any() for t in tests]):.1%} (5%)")
    for kind in ("a skewed score", "8 noisy patients among 28"):
        hits = 0
        for seed in range(1000):
            age, maps = random.normal(size=28), smooth_noise(random, 28, cube)
            tested = age + random.exponential(size=28) if "score" in kind else np.arange(28) < 8
            maps = maps * (1 if "score" in kind else 1 + 1.5 * tested[:, None]) + 1 + age[:, None] / 5
            slope = Slope(np.column_stack([np.ones(28), tested, age]), 1)
            hits += (slope_test(maps, slope, cube, 0.01, 199, seed).p <= 0.05).any()
        print(f"  For {kind}: {hits / 1000:.1%} (5%)")


def plain_first_level(bold: Path, mask: Path, events: Path, confounds: Path, glm: Glm) -> nib.Nifti1Image:
    table = pd.read_csv(confounds, sep="\t")
    kept = np.flatnonzero((table.index >= 9) & ~(table["framewise_displacement"] > 0.5))
    model = FirstLevelModel(1.0, 0.48, "spm", high_pass=1 / 128, smoothing_fwhm=6, mask_img=mask)
    model.fit(bold, pd.read_csv(events, sep="\t"), table[glm.confounds], sample_masks=kept)
    return [model.compute_contrast(name, output_type="all") for name in glm.modulators][-1]["z_score"]


def unzip(path: Path) -> None:
    with gzip.open(path) as file:
        while file.read(1 << 20):
            pass


def first_level_speed(root: Path, values: pd.DataFrame) -> nib.Nifti1Image:
    study, prep = read_study(root / "data", values, only=["sub-001_run-01"]), root / "large"
    simulate_bold(study, prep, voxel_size=3)
    export_regressors(study, root / "export", ["nilearn"])
    bold, mask, confounds = (
        next(prep.glob(f"*/func/*{end}")) for end in ("bold.nii.gz", "mask.nii.gz", ".tsv")
    )
    _, ours = timed(first_level, study, prep, root / "one")
    z, theirs = timed(
        plain_first_level, bold, mask, next(root.glob("export/*/*/*.tsv")), confounds, study.glm
    )
    brain = nib.load(mask).get_fdata() > 0
    own = nib.load(root / "one" / "sub-001" / "prediction_error_z.nii.gz").get_fdata()
    print(
        f"First level, 501 volumes of {brain.sum():,} voxels: {ours:.2f} s, of which unzipping "
        f"{timed(unzip, bold)[1]:.2f}; nilearn {theirs:.1f} s, {theirs / ours:.1f} times as long (over 1); "
        f"z correlates {np.corrcoef(own[brain], z.get_fdata()[brain])[0, 1]:.4f}"
    )
    for person in ("sub-002", "sub-003", "sub-004"):
        (prep / person / "func").mkdir(parents=True)
        for path in bold.parent.iterdir():
            shutil.copy(path, prep / person / "func" / path.name.replace("sub-001", person))
    for count in (1, 4):
        some = read_study(root / "data", values, only=[f"sub-00{n + 1}_run-01" for n in range(count)])
        megabytes = peak_megabytes(first_level, some, prep, root / f"memory-{count}", jobs=1)
        print(f"  Peak memory for {count} participant(s): {megabytes:.0f} MB (the same)")
    return nib.load(mask)


def smooth_noise(random: np.random.Generator, people: int, brain: np.ndarray) -> np.ndarray:
    return np.array(
        [gaussian_filter(random.standard_normal(brain.shape, "f4"), 1)[brain] for _ in range(people)]
    )


def plain_permutations(effects: np.ndarray, mask: nib.Nifti1Image, count: int) -> None:
    volumes = np.zeros((*mask.shape, len(effects)), "f4")
    volumes[mask.get_fdata() > 0] = effects.T
    maps, design = (
        nib.four_to_three(nib.Nifti1Image(volumes, mask.affine)),
        pd.DataFrame({"mean": [1] * len(effects)}),
    )
    non_parametric_inference(
        maps, design_matrix=design, mask=mask, n_perm=count, two_sided_test=True, threshold=0.001
    )


def permutation_speed(mask: nib.Nifti1Image) -> None:
    brain = mask.get_fdata() > 0
    effects = smooth_noise(np.random.default_rng(0), 270, brain)
    _, ours = timed(cluster_test, effects[:27], brain, 0.001, PERMUTATIONS, 0)
    few, more = (timed(plain_permutations, effects[:27], mask, count)[1] for count in (10, 110))
    theirs = few + (more - few) / 100 * PERMUTATIONS
    print(
        f"{PERMUTATIONS:,} permutations of 27 maps: {ours:.2f} s; nilearn {theirs:.0f} s, scaled from 100, "
        f"{theirs / ours:.0f} times as long (over 1)"
    )
    print(f"  Of 270 maps: {timed(cluster_test, effects, brain, 0.001, PERMUTATIONS, 0)[1]:.1f} s")


def main() -> None:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        root = Path(folder)
        values = record(root / "data")
        recovery(root, values)
        null_rates(root, values)
        null_groups()
        permutation_speed(first_level_speed(root, values))


if __name__ == "__main__":
    main()

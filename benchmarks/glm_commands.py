"""The `glm` commands from start to report, beside nilearn scripts that do the same. Times are by the clock.

    python benchmarks/glm_commands.py [PEOPLE [VOXEL_MM [NILEARN_PERMUTATIONS]]]

PEOPLE have three runs of 501 volumes. The group has 27 people, who are noisy copies of the first. nilearn's
permutations take so long that it makes fewer, and only their share of its time is scaled up to 10,000.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from measure import SOCIOLAB, timed

GROUP, PERMUTATIONS = 27, 10_000
CONTRASTS = ("value", "prediction_error")
CONFOUNDS = ["csf", "white_matter", "trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z"]


def nilearn_first(root: Path) -> None:
    from nilearn.glm.first_level import FirstLevelModel

    for func in sorted(root.glob("prep/sub-*/func")):
        person = func.parent.name
        tables = [pd.read_csv(path, sep="\t") for path in sorted(func.glob("*timeseries.tsv"))]
        events = [pd.read_csv(path, sep="\t") for path in sorted(root.glob(f"export/**/{person}_*.tsv"))]
        kept = [np.flatnonzero((own.index >= 9) & ~(own["framewise_displacement"] > 0.5)) for own in tables]
        mask = next(func.glob("*mask.nii.gz"))
        model = FirstLevelModel(1.0, 0.48, "spm", high_pass=1 / 128, smoothing_fwhm=6, mask_img=mask)
        model.fit(sorted(func.glob("*bold.nii.gz")), events, [own[CONFOUNDS] for own in tables], kept)
        for name in CONTRASTS:
            maps = model.compute_contrast([name] * len(tables), output_type="all")
            for kind in ("effect_size", "effect_variance", "z_score"):
                maps[kind].to_filename(root / f"nilearn_{person}_{name}_{kind}.nii.gz")


def nilearn_group(root: Path, terms: list[str], count: int) -> None:
    from nilearn import plotting
    from nilearn.glm.second_level import non_parametric_inference

    design = pd.read_csv(root / "scores.tsv", sep="\t")[terms[1:]].assign(mean=1.0)
    lacking = 0.0
    for name in CONTRASTS:
        maps = sorted(root.glob(f"many/*/{name}_effect.nii.gz"))
        for term in terms:
            test = partial(
                non_parametric_inference,
                maps,
                design_matrix=design[[term, "mean"] if term != "mean" else [term]],
                second_level_contrast=term,
                mask=root / "many/sub-001/mask.nii.gz",
                two_sided_test=True,
                threshold=0.001,
            )
            (_, setting_up), (found, whole) = timed(test, n_perm=1), timed(test, n_perm=1 + count)
            lacking += (whole - setting_up) * (PERMUTATIONS / count - 1) - setting_up
            found["logp_max_size"].to_filename(root / f"nilearn_{name}_{term}.nii.gz")
            plotting.plot_stat_map(found["t"], output_file=root / f"nilearn_{name}_{term}.png")
    (root / "lacking.txt").write_text(str(lacking))


def enlarge(root: Path) -> None:
    from scipy.ndimage import gaussian_filter

    random, people = np.random.default_rng(0), [f"sub-{number + 1:03}" for number in range(GROUP)]
    scores = random.normal(size=GROUP)
    for person, score in zip(people, scores, strict=True):
        folder = shutil.copytree(root / "first/sub-001", root / "many" / person)
        record = (folder / "glm.json").read_text().replace("sub-001", person)
        (folder / "glm.json").write_text(json.dumps(json.loads(record) | {"data": None}))
        for name in CONTRASTS:
            image = nib.load(folder / f"{name}_effect.nii.gz")
            planted = nib.load(root / f"prep/truth/region_{name}.nii.gz").get_fdata() * (1 + score / 2) / 5
            noise = gaussian_filter(random.standard_normal(image.shape), 1)
            nib.Nifti1Image((planted + noise).astype("f4"), image.affine).to_filename(image.get_filename())
    pd.DataFrame({"participant_id": people, "score": scores}).to_csv(
        root / "scores.tsv", sep="\t", index=False
    )


def main(people: int = 1, voxel: int = 3, few: int = 300) -> None:
    with tempfile.TemporaryDirectory() as folder:

        def seconds(line: str, program: tuple[str | Path, ...] = (SOCIOLAB,)) -> float:
            start = time.perf_counter()
            done = subprocess.run([*program, *line.split()], cwd=folder, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            return time.perf_counter() - start

        def tell(name: str, ours: float, theirs: float) -> None:
            print(f"{name}: {ours:.1f} s; nilearn {theirs:.1f} s, {theirs / ours:.1f} times as long (over 3)")

        script = (sys.executable, Path(__file__).resolve())
        seconds(f"simulate self-other-4 --subjects {people} --rig emulated-scanner --out data")
        seconds("fit data --models 1q-4a1b --method ml --out fit")
        seconds(f"glm simulate data --fit fit --voxel-size {voxel} --out prep")
        seconds("glm export data --fit fit --formats nilearn --out export")
        tell("glm first", seconds("glm first data prep --fit fit --out first"), seconds("first", script))
        enlarge(Path(folder))
        for terms, options in (("mean", ""), ("mean score", " --effects score --participants scores.tsv")):
            ours = seconds(f"glm group many --region prep/truth --out group{len(terms)}{options}")
            theirs = seconds(f"group {few} {terms}", script) + float(Path(folder, "lacking.txt").read_text())
            tell(f"glm group{options[:10]}", ours, theirs)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["first"]:
            nilearn_first(Path())
        case ["group", count, *terms]:
            nilearn_group(Path(), terms, int(count))
        case sizes:
            main(*map(int, sizes))

"""The fast numerical parts against nilearn, SciPy and brute force."""

from itertools import product

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nilearn.glm import compute_contrast
from nilearn.glm.first_level import mean_scaling, run_glm
from nilearn.image import smooth_img
from scipy import ndimage, signal, stats

from sociolab.analysis.fitting.selection import select
from sociolab.analysis.fmri import images
from sociolab.analysis.fmri.evidence import select_voxels
from sociolab.analysis.fmri.permutation import Lattice, cluster_test, leave_one_out, sign_flip_p
from sociolab.analysis.fmri.regression import Basis, regress


def noisy_run(volumes=150, voxels=60):
    random = np.random.default_rng(0)
    design = np.column_stack([random.normal(size=(volumes, 4)), np.ones(volumes)])
    noise = signal.lfilter([1], [1, -0.4], random.normal(size=(volumes, voxels)), axis=0)
    return design, (500 + 5 * noise + design[:, :1] * 2).astype(np.float32)


def test_a_long_run_gives_nearly_what_nilearn_gives():
    (design, series), contrast = noisy_run(volumes=1000), np.array([1.0, -1, 0, 0, 0])
    ours = regress(series, Basis(design), np.ones(len(design), bool), contrast[None])
    theirs = compute_contrast(*run_glm(mean_scaling(series.astype(float))[0], design), contrast)
    assert ours.effects[0] == pytest.approx(theirs.effect_size(), rel=0.01)
    assert ours.variances[0] == pytest.approx(theirs.effect_variance(), rel=0.03)


def test_a_censored_run_gives_what_dense_matrices_give():
    (design, series), kept = noisy_run(voxels=5), np.ones(150, bool)
    kept[[0, 1, 40, 42, 43, 149]] = False
    design, series, times = design[kept], series[kept], np.flatnonzero(kept)
    ours = regress(series, Basis(design), kept, np.eye(5)[:1])
    lags, stretch = np.abs(times - times[:, None]), times - np.arange(len(times))
    follows, residuals = np.triu(lags == 1) * 1.0, np.eye(len(times)) - design @ np.linalg.pinv(design)
    rhos, lagged = np.arange(100) / 100, residuals @ follows @ residuals
    expected = np.array([np.sum(lagged * rho**lags) / np.sum(residuals * rho**lags) for rho in rhos])
    for voxel, y in enumerate(mean_scaling(series.astype(float))[0].T):
        rho = rhos[np.abs(expected - (y @ lagged @ y) / (y @ residuals @ y)).argmin()]
        noise = rho**lags * (stretch == stretch[:, None])
        whiten = np.linalg.inv(np.linalg.cholesky(noise))
        effects, (error,), *_ = np.linalg.lstsq(whiten @ design, whiten @ y)
        variance = np.linalg.inv(design.T @ whiten.T @ whiten @ design)[0, 0] * error / (len(y) - 5)
        density = stats.multivariate_normal.logpdf(y, design @ effects, noise * error / len(y))
        assert (ours.effects[0, voxel], ours.variances[0, voxel]) == pytest.approx(
            (effects[0], variance), 1e-4
        )
        assert ours.log_evidence[voxel] == pytest.approx(density - 3.5 * np.log(len(y)), abs=1e-3)


def test_collinear_columns_are_named_and_the_rest_stay_exact():
    design, series = noisy_run()
    basis = Basis(np.column_stack([design, 3 * design[:, 1], np.zeros(150)]))
    assert basis.estimable.tolist() == [True, False, True, True, True, False, False]
    kept, series[:, 0] = np.ones(150, bool), 7
    padded, plain = (
        regress(series, basis, kept, np.eye(7)[:1]),
        regress(series, Basis(design), kept, np.eye(5)[:1]),
    )
    assert padded.effects == pytest.approx(plain.effects, abs=1e-5)
    assert np.isnan(plain.log_evidence).tolist() == [True] + [False] * 59


@pytest.mark.parametrize("fwhm", [0, 6])
def test_streamed_smoothing_is_nilearns(tmp_path, monkeypatch, fwhm):
    random = np.random.default_rng(0)
    image = nib.Nifti1Image(random.normal(100, 9, (9, 11, 7, 10)), np.diag([-2.0, 3, 4, 1]))
    image.set_data_dtype(np.int16)
    image.to_filename(tmp_path / "bold.nii.gz")
    mask, kept = random.random((9, 11, 7)) < 0.5, np.array([0, 0, 0, 1, 1, 1, 0, 1, 1, 0], bool)
    mask[:2] = False
    monkeypatch.setattr(images, "CHUNK_VOXELS", 3 * mask.size)
    expected = smooth_img(tmp_path / "bold.nii.gz", fwhm or None).get_fdata()[mask].T[kept]
    assert images.read_series(tmp_path / "bold.nii.gz", mask, kept, fwhm) == pytest.approx(expected, rel=1e-5)


def cluster_sizes(t, mask, limit):
    volume = np.zeros(mask.shape)
    volume[mask] = t
    return sorted(
        n for sign in (1, -1) for n in np.bincount(ndimage.label(sign * volume > limit)[0].ravel())[1:]
    )


@given(st.integers(0, 10_000), st.tuples(*[st.integers(1, 6)] * 3))
def test_clusters_are_those_of_scipy(seed, shape):
    random = np.random.default_rng(seed)
    mask = random.random(shape) < 0.9
    values = random.normal(size=mask.sum())
    labels = Lattice(mask).label(values, 0.4)
    assert sorted(np.bincount(labels[labels >= 0])) == cluster_sizes(values, mask, 0.4)


def smooth_maps(random, people, size=8):
    maps = ndimage.gaussian_filter(random.standard_normal((people, size, size, size), "f4"), (0, 1, 1, 1))
    return maps.reshape(people, -1), np.ones((size,) * 3, bool)


def test_cluster_p_values_are_those_of_every_flip():
    effects, mask = smooth_maps(np.random.default_rng(1), 7, 12)
    effects[:, :100] += 0.15
    limit, test = stats.t.isf(0.005, 6), cluster_test(effects, mask, 0.01, 10_000, 0)
    flipped = np.array(list(product((1, -1), repeat=7)))[:, :, None] * effects
    maps = stats.ttest_1samp(flipped, 0, axis=1).statistic
    largest = np.array([max(cluster_sizes(t, mask, limit), default=0) for t in maps])
    assert test.t == pytest.approx(maps[0], abs=1e-4) and len(test.sizes) > 2
    assert test.p == pytest.approx([np.mean(largest >= size) for size in test.sizes])
    heights = np.abs(maps).max(axis=1)
    assert test.p_peak == pytest.approx([np.mean(heights >= abs(maps[0, peak])) for peak in test.peaks])


def test_null_maps_keep_the_family_wise_rate():
    random = np.random.default_rng(2)
    tests = [cluster_test(*smooth_maps(random, 14), 0.01, 99, seed) for seed in range(1000)]
    # Three standard errors around 5%. Sizes are whole numbers, so their ties make that test a little strict.
    assert 0.03 < np.mean([(test.p_peak <= 0.05).any() for test in tests]) < 0.07
    assert 0.02 < np.mean([(test.p <= 0.05).any() for test in tests]) < 0.07


def test_sign_flipping_is_scipys_exact_test():
    values = np.random.default_rng(3).normal(0.5, 1, 10)
    exact = stats.permutation_test((values,), np.mean, permutation_type="samples", n_resamples=np.inf).pvalue
    assert sign_flip_p(values, 10_000, 0) == pytest.approx(exact)
    assert sign_flip_p(np.arange(1.0, 80), 999, 0) == 0.001


def test_a_persons_own_map_has_no_say_in_their_cluster():
    effects, mask = smooth_maps(np.random.default_rng(4), 12)
    effects[:, :64] += 0.2
    test = cluster_test(effects, mask, 0.001, 99, 0)
    cluster = np.flatnonzero(test.labels == test.sizes.argmax())
    (own,), *_ = leave_one_out(effects, mask, 0.001, [cluster])
    others = stats.ttest_1samp(effects[1:], 0).statistic.reshape(mask.shape) > stats.t.isf(0.0005, 10)
    labels = ndimage.label(others)[0].ravel()
    assert own.tolist() == np.flatnonzero(labels == np.bincount(labels[cluster])[1:].argmax() + 1).tolist()


def test_voxelwise_selection_is_the_behavioural_one():
    factors = np.random.default_rng(5).normal([0, 0.1, -1, 2, 900], [0.2, 3, 1, 9, 50], (20, 5))
    xp, pxp = select_voxels(factors)
    for voxel, own in enumerate(factors.T):
        expected = select(np.column_stack([own, np.zeros(20)]))
        assert (xp[voxel], pxp[voxel]) == pytest.approx((expected.xp[0], expected.pxp[0]), abs=1e-4)

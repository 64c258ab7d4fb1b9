"""The network, its quick form, its training and its file."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.decomposition import PCA
from sklearn.linear_model import ElasticNet, LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from voltammetry import plain_scores, random_ensemble

from sociolab.analysis.electrochemistry import Sweeps, baselines, read_calibration, training
from sociolab.analysis.electrochemistry.abf_writer import write_abf
from sociolab.analysis.electrochemistry.ensemble import Ensemble, choose_device, torch_scores
from sociolab.analysis.electrochemistry.evaluation import evaluate
from sociolab.analysis.electrochemistry.recipe import Recipe, slopes_of
from sociolab.analysis.electrochemistry.simulation import simulate_calibration
from sociolab.protocols.errors import InputError

TINY = Recipe(members=2, filters=2, average=20, epochs=2)


@pytest.fixture(scope="module")
def calibration(tmp_path_factory):
    torch.set_num_threads(1)
    return read_calibration(simulate_calibration(tmp_path_factory.mktemp("cell"), 4, 20, 2))


@pytest.mark.parametrize("recipe", [Recipe(members=2), Recipe(filters=3, average=8), TINY])
def test_every_route_computes_the_plain_network(calibration, recipe):
    ensemble, currents = random_ensemble(recipe, calibration.currents[::20]), calibration.currents[:200:50]
    slopes = slopes_of(currents, recipe.average)
    plain = plain_scores(ensemble, slopes)
    assert plain.std(axis=0).min() > 1e-3
    np.testing.assert_allclose(ensemble.predict(currents), (plain - 10) * 800 + 500, atol=0.02)  # nM
    np.testing.assert_allclose(torch_scores(ensemble.members, torch.device("cpu"))(slopes), plain, atol=2e-5)


def test_the_full_network_has_the_weights_of_the_description(calibration):
    network = random_ensemble(Recipe(members=1), calibration.currents[:2]).members[0]
    first, later = 32 * (40 + 20 + 10 + 1), 2 * 128 * 32 + 32 * 32 * (40 + 20 + 10)
    shortcuts, norms, dense = 128 + 128 * 128, 8 * 2 * 128, 128 * 4 + 4
    assert sum(p.numel() for p in network.parameters()) == first + 5 * later + shortcuts + norms + dense


def test_training_learns_about_unseen_electrodes(tmp_path):
    calibration = read_calibration(simulate_calibration(tmp_path, 20, 30))
    recipe = Recipe(members=1, filters=4, average=20, epochs=6, batch=32, learning_rate=0.01)
    ensemble = training.train(calibration, recipe, hold_out=4)
    found = evaluate(ensemble, calibration, baselines=False)
    assert found.errors.set_index("analyte").loc["serotonin", "r2"] > 0.5
    assert (
        len(ensemble.card.electrodes) == 16
        and not found.predictions["electrode"].isin(ensemble.card.electrodes).any()
    )
    # The member that is kept is that of the best epoch.
    rows = training.split(
        calibration, calibration.sweeps_of(ensemble.card.electrodes), np.random.default_rng([0, 1])
    )[1]
    errors = (ensemble.predict(calibration.currents[rows]) - calibration.labels[rows]) / list(
        ensemble.card.sds
    )
    best = min(row["validation_loss"] for row in ensemble.card.history)
    assert (errors**2).mean(axis=None) == pytest.approx(best, rel=1e-3)


def test_the_learning_rate_halves_after_five_epochs_with_no_gain(calibration, monkeypatch):
    monkeypatch.setattr(training, "mse_loss", lambda scores, labels: 0 * scores.sum())
    recipe = Recipe(members=1, filters=2, average=20, epochs=13, learning_rate=3e-5)
    history = training.train(calibration, recipe, hold_out=3).card.history
    rate, best, waited = 3e-5, np.inf, 0
    for row in history:
        assert row["learning_rate"] == rate
        best, waited = (row["validation_loss"], 0) if row["validation_loss"] < best else (best, waited + 1)
        if waited == 5:
            rate, waited = max(rate / 2, 1e-5), 0
    assert rate < 3e-5


def test_a_split_keeps_each_solution_on_one_side(calibration):
    random = np.random.default_rng(0)
    taught, aside = training.split(calibration, np.arange(160), random)
    assert not set(calibration.solution[taught]) & set(calibration.solution[aside])
    assert len(aside) == 16 and set(aside) != set(training.split(calibration, np.arange(160), random)[1])


def test_a_training_that_was_cut_off_goes_on_to_the_same_weights(calibration, tmp_path, monkeypatch):
    whole, save = training.train(calibration, TINY, 1), Ensemble.save

    def save_and_stop(self, path):
        save(self, path)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Ensemble, "save", save_and_stop)
        training.train(calibration, TINY, 1, tmp_path)
    with pytest.raises(InputError, match="other data or settings"):
        training.train(calibration, TINY, 2, tmp_path)
    training.train(calibration, TINY, 1, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == list(training.FILES)
    currents = calibration.currents[:5]
    pd.testing.assert_frame_equal(Ensemble.load(tmp_path).predict(currents), whole.predict(currents))
    with pytest.raises(InputError, match="exists already"):
        training.train(calibration, TINY, 1, tmp_path)


def test_an_analyte_that_never_varied_is_not_predicted(calibration):
    solutions = calibration.solutions.assign(ph=7.4)
    fixed = type(calibration)(solutions, calibration.solution, calibration.currents)
    assert "ph" not in training.train(fixed, TINY.model_copy(update={"members": 1}), 0).analytes


@pytest.mark.parametrize(("hold_out", "message"), [(4, "lower --hold-out"), (["x"], "no electrode 'x'")])
def test_impossible_hold_outs(calibration, hold_out, message):
    with pytest.raises(InputError, match=message):
        training.train(calibration, TINY, hold_out)


def test_pickles_and_damaged_files_are_refused_unread(calibration, tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    random_ensemble(TINY, calibration.currents[:4]).save(tmp_path / "good")
    good = (tmp_path / "good").read_bytes()
    for content in (pickle.dumps(Marker()), b"", good[:-9], good.replace(b'filters\\":2', b'filters\\":3')):
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(InputError, match="not an ensemble"):
            Ensemble.load(tmp_path / "bad")
    assert not (tmp_path / "ran").exists()
    with pytest.raises(InputError, match="no device 'tpu'"):
        choose_device("tpu")


def test_recordings_that_the_model_cannot_know_are_refused(calibration, tmp_path):
    ensemble = training.train(calibration, TINY.model_copy(update={"members": 1}), 0)
    for name, gain in (("real", 1), ("faint", 0.1), ("inverted", -1)):
        write_abf(tmp_path / name, {"Im": "nA"}, [(gain * calibration.currents[:4],)], comment="")
    with pytest.raises(InputError, match="simulated electrodes only"):
        ensemble.series(Sweeps(tmp_path / "real"))
    assert ensemble.series(Sweeps(tmp_path / "real"), include_simulated=True)["simulated"].all()
    for name in ("faint", "inverted"):
        with pytest.raises(InputError, match="gain and sign"):
            ensemble.series(Sweeps(tmp_path / name), include_simulated=True)


def test_the_baselines_equal_scikit_learn():
    random = np.random.default_rng(0)
    x = random.normal(size=(80, 12)) * np.arange(1, 13)
    y = x @ random.normal(size=(12, 2)) + random.normal(size=(80, 2))
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    theirs = make_pipeline(PCA(5), LinearRegression()).fit(x, y).predict(x)
    np.testing.assert_allclose(x @ baselines.principal_components(x, y)[1][4], theirs, atol=1e-8)
    settings, weights = baselines.elastic_net(x, y)
    net = make_pipeline(StandardScaler(), ElasticNet(0.01, l1_ratio=0.5, tol=1e-9)).fit(x, y / y.std(axis=0))
    ours = x @ weights[settings.index("L1 share 0.5, penalty 1e-02")] / y.std(axis=0)
    np.testing.assert_allclose(ours, net.predict(x), atol=2e-3)

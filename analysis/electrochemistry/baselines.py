"""The linear methods that came before the network, tuned by cross-validation over whole electrodes.

Each analyte gets the form of the sweep and the settings that predict unseen training electrodes best.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product, starmap

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import enet_path
from sklearn.model_selection import GroupKFold

from ..common.arrays import Array
from .ensemble import size_of
from .recipe import averaged
from .waveform import Currents

FOLDS = 5
MOST_COMPONENTS = 300
L1_RATIOS = (0.1, 0.5, 0.9)
PENALTIES = np.logspace(-1, -7, 13)
# From centred sweeps and labels: each setting's name, and weights by setting, sample and analyte.
Path = Callable[[Array, Array], tuple[list[str], Array]]


def principal_components(x: Array, y: Array) -> tuple[list[str], Array]:
    variances, axes = np.linalg.eigh(x.T @ x)
    count = min(MOST_COMPONENTS, x.shape[1])
    variances, axes = variances[::-1][:count], axes[:, ::-1][:, :count]
    loadings = axes.T @ (x.T @ y) / np.where(variances > 1e-12 * variances[0], variances, np.inf)[:, None]
    return [f"{n + 1} components" for n in range(count)], np.cumsum(
        axes.T[:, :, None] * loadings[:, None], axis=0
    )


def elastic_net(x: Array, y: Array) -> tuple[list[str], Array]:
    x_sds, y_sds = x.std(axis=0) + 1e-12, y.std(axis=0) + 1e-12
    x, y = np.asfortranarray(x / x_sds), np.ascontiguousarray((y / y_sds).T)
    shared = {"alphas": PENALTIES, "precompute": x.T @ x, "check_input": False, "max_iter": 500}
    with warnings.catch_warnings():
        # Neighbouring samples are nearly collinear, so the weights settle long after the predictions have.
        warnings.simplefilter("ignore", ConvergenceWarning)
        paths = [
            [enet_path(x, one, l1_ratio=ratio, Xy=one @ x, **shared)[1] for ratio in L1_RATIOS] for one in y
        ]
    weights = np.array([np.hstack(path) for path in paths]).T * y_sds / x_sds[:, None]
    return [f"L1 share {ratio}, penalty {size:.0e}" for ratio, size in product(L1_RATIOS, PENALTIES)], weights


# With the samples that each may average. Coordinate descent is too slow for all 1,000.
BASELINES: dict[str, tuple[Path, tuple[int, ...]]] = {
    "principal components": (principal_components, (1, 10)),
    "elastic net": (elastic_net, (10,)),
}


@dataclass(frozen=True)
class Form:
    """How a sweep is prepared. Scaling takes out the electrode's area, which no linear method can."""

    samples: int
    scaled: bool
    differentiated: bool

    def __call__(self, currents: Currents) -> Array:
        x = averaged(currents, self.samples).astype(float) / (
            size_of(currents)[:, None] if self.scaled else 1
        )
        prepared: Array = np.diff(x) if self.differentiated else x
        return prepared

    def __str__(self) -> str:
        steps = {
            f"means of {self.samples}": self.samples > 1,
            "scaled": self.scaled,
            "differentiated": self.differentiated,
        }
        return ", ".join(step for step, done in steps.items() if done) or "as recorded"


@dataclass(frozen=True)
class Linear:
    """One analyte's model."""

    form: Form
    settings: str
    weights: Array
    intercept: float

    def __call__(self, currents: Currents) -> Array:
        return self.form(currents) @ self.weights + self.intercept


def tuned(method: str, currents: Currents, labels: Array, electrodes: NDArray[np.intp]) -> list[Linear]:
    """The best model of each column of the labels."""
    path, averages = BASELINES[method]
    folds = list(GroupKFold(min(FOLDS, len(np.unique(electrodes)))).split(currents, groups=electrodes))
    best, models = np.full(labels.shape[1], np.inf), {}
    for form in starmap(Form, product(averages, (False, True), (False, True))):
        x, errors = form(currents), np.zeros(())
        for known, aside in folds:
            _, weights, intercepts = _fitted(path, x[known], labels[known])
            predicted = np.tensordot(x[aside], weights, (1, 1)) + intercepts
            errors = errors + ((predicted - labels[aside, None]) ** 2).sum(axis=0)
        if len(improved := np.flatnonzero(errors.min(axis=0) < best)):
            settings, weights, intercepts = _fitted(path, x, labels)
            for at, winner in zip(improved, errors.argmin(axis=0)[improved], strict=True):
                best[at] = errors[winner, at]
                models[at] = Linear(form, settings[winner], weights[winner, :, at], intercepts[winner, at])
    return [models[at] for at in sorted(models)]


def _fitted(path: Path, x: Array, y: Array) -> tuple[list[str], Array, Array]:
    centre, mean = x.mean(axis=0), y.mean(axis=0)
    settings, weights = path(x - centre, y - mean)
    return settings, weights, mean - centre @ weights

"""Hamiltonian Monte Carlo on the group's coordinates, for all chains at once."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...common.arrays import Array, Mask

ACCEPTANCE = 0.8
DURATION = 1.85  # a quarter of a swing is 1.57, and a little more makes successive draws differ more
MOST_STEPS = 32


class Waypoint(NamedTuple):
    """Each chain's log density and its gradient, and whatever else was computed on the way."""

    position: Array
    log_density: Array
    gradient: Array
    extra: Any = None


class Hamiltonian:
    """Tunes its own step, and its metric from the gradients that it has seen."""

    def __init__(self, random: np.random.Generator, root: Array, most_steps: int = MOST_STEPS) -> None:
        self._most_steps = most_steps
        self._random, self.root = random, root
        self._step, self._gradients = 0.5, list[Array]()
        self._duration, self.steps_taken = DURATION, 0
        self._momenta: deque[tuple[Array, Array]] = deque(maxlen=40)

    def move(
        self, start: Waypoint, evaluate: Callable[[Array], Waypoint], tuning: float
    ) -> tuple[Waypoint, Mask]:
        """The end of a trajectory, and which chains go there. `tuning` is how fast the step adapts."""
        random, end = self._random, start
        steps = min(self._most_steps, round(random.uniform(0.7, 1.2) * self._duration / self._step) or 1)
        self.steps_taken += steps
        step = self._step * random.uniform(0.8, 1.2, (len(start.position), 1))
        first = momentum = random.standard_normal(start.position.shape)
        before = start.log_density - 0.5 * (momentum**2).sum(axis=1)
        with np.errstate(all="ignore"):
            for _ in range(steps):
                momentum = momentum + step / 2 * (end.gradient @ self.root)
                # A chain that has flown off stays finite, so that it costs no slow arithmetic and is refused.
                end = evaluate(np.nan_to_num(end.position + step * (momentum @ self.root.T)).clip(-30, 300))
                momentum = momentum + step / 2 * (end.gradient @ self.root)
            gain = end.log_density - 0.5 * (momentum**2).sum(axis=1) - before
        chance = np.exp(np.where(np.isfinite(gain), gain, -np.inf).clip(max=0))
        self._momenta.append((first, np.where(chance[:, None] > 0.1, momentum, 0)))
        if tuning:
            self._step = min(1.2, self._step * np.exp(tuning * (chance.mean() - ACCEPTANCE)))
            self._gradients.append(start.gradient)
        return end, random.random(len(chance)) < chance

    def lengthen(self, positions: Array) -> None:
        """If paths end with no sign of turning along the direction in which these positions vary most."""
        slowest = np.linalg.eigh(np.atleast_2d(np.cov(np.linalg.solve(self.root, positions.T))))[1][:, -1]
        first, last = (np.concatenate(momenta) @ slowest for momenta in zip(*self._momenta, strict=True))
        if first @ last > 0.25 * np.linalg.norm(first) * np.linalg.norm(last):
            self._duration *= 1.8

    def learn_metric(self, positions: Sequence[Array] = ()) -> None:
        """The gradients' covariance is the mean curvature. Positions take the metric half way to theirs."""
        gradients = np.concatenate(self._gradients[len(self._gradients) // 3 :])
        self._gradients = self._gradients[len(self._gradients) // 3 :]
        values, vectors = np.linalg.eigh(_shrunk(gradients[np.isfinite(gradients).all(axis=1)] @ self.root))
        self.root = self.root @ vectors / np.sqrt(values)
        if len(positions):
            values, vectors = np.linalg.eigh(
                _shrunk(np.linalg.solve(self.root, np.concatenate(positions).T).T)
            )
            self.root = self.root @ vectors * values.clip(1) ** 0.25


def _shrunk(rows: Array) -> Array:
    """A covariance whose correlations count for less where there are few rows."""
    covariance, doubt = np.atleast_2d(np.cov(rows.T)), 2 * rows.shape[1] / len(rows)
    return (covariance + doubt * np.diag(covariance.diagonal() + 1e-6)) / (1 + doubt)  # type: ignore[no-any-return]

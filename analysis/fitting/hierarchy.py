"""Hierarchical EM: the group prior that equals the mean and variance of its own people's posteriors.

Plain EM creeps towards that fixed point, and takes for ever when a variance tends to zero. The same equations
are solved here by Fisher scoring, with Anderson acceleration for what scoring leaves out (that each person's
curvature changes as their mode moves).
"""

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import Array
from .modes import KINK, ROUGH, SECOND_MODE, VAGUE, Modes, Posterior, Prior

FIRST_MEAN, FIRST_SD = 0.1, 10.0
PLAIN_STEPS = (3, 2, 1)  # that each person takes in the first iterations, which are plain EM
SMALLEST_SD = 1e-3  # in typical spreads
# The step that remains, in the standard errors of the group's parameters, for a group of at least this size.
TOLERANCE, FEWEST = 0.01, 100
MAX_ITERATIONS = 200
# Other modes are sought from this many starts, once the step is under this many of one person's errors.
STARTS, SEARCH_BELOW = 2, 0.05
MAX_CHANGES = 4
# A person at a kink or between two modes makes EM's map jump, and then it can only circle its fixed point.
# That counts as converged after this many iterations, within this many of the whole group's standard errors.
PATIENCE, CIRCLING = 10, 0.2
MEMORY = 5
FIRST_STRIDE = 0.15
PLAIN_STRIDES = 1.5  # a move may always be this many times as long as plain EM's
NOISE = 1e-4  # curvatures below this, for a typical spread, are rounding


def fit_hierarchy(modes: Modes, prior: Prior) -> tuple[Prior, bool]:
    """From a first group prior: the last, and whether it converged. The modes end up under that prior."""
    size = len(modes.position)
    for steps in PLAIN_STEPS:
        prior = _plain_step(modes.optimise(prior, ROUGH, exact=False, steps=steps), prior)

    centre, spread, count = modes.likelihood.centre, modes.likelihood.spread, len(modes.units)
    group = _as_group(prior, modes)
    stepper, tolerance = Stepper(len(group)), TOLERANCE / max(count, FEWEST) ** 0.5
    accuracy, changes, restarts = ROUGH, MAX_CHANGES, None
    for _ in range(MAX_ITERATIONS):
        mean, log_sd = group.reshape(2, size, 1)
        prior = Prior(centre + spread * mean, spread * np.exp(log_sd))
        posterior = modes.optimise(prior, accuracy)
        step, metric = _scoring_step(posterior, prior, group)
        remaining = float(np.linalg.norm(metric @ step))
        circling = stepper.is_circling(remaining, metric) and remaining * count**0.5 < CIRCLING
        done = circling or (remaining < tolerance and accuracy <= 10 * tolerance)
        if done or (restarts is None and remaining < SEARCH_BELOW):
            restarts = restarts or modes.multistart(prior, prior, STARTS)
            if changes and modes.take_better_modes(restarts, prior, prior, SECOND_MODE, exact=False):
                changes, accuracy, stepper = changes - 1, KINK, Stepper(len(group))
                continue
        if done:
            return prior, True
        accuracy = max(min(accuracy, remaining), tolerance)
        plain = _as_group(_plain_step(posterior, prior), modes) - group
        group = group + stepper.improve(group, step, metric, plain)
        group[size:] = np.maximum(group[size:], np.log(SMALLEST_SD))
    return prior, False


def reliability(posterior: Posterior) -> Array:
    """The share of the prior's covariance that each unit's data remove."""
    return np.eye(len(posterior.mode))[..., None] - posterior.relative


def mean_information(posterior: Posterior, relative_sd: Array) -> Array:
    """What one unit says about the group mean, on average, in units of the group's SDs."""
    values, vectors = np.linalg.eigh(reliability(posterior).mean(axis=-1))
    anchor = np.diag((relative_sd / VAGUE) ** 2) / posterior.mode.shape[1]
    return (vectors * np.abs(values)) @ vectors.T + anchor  # type: ignore[no-any-return]


def _as_group(prior: Prior, modes: Modes) -> Array:
    """The means and then the log SDs, in units of each parameter's typical spread."""
    centre, spread = modes.likelihood.centre, modes.likelihood.spread
    return np.concatenate([(prior.mean - centre) / spread, np.log(prior.sd / spread)])[:, 0]


def _plain_step(posterior: Posterior, prior: Prior) -> Prior:
    within = posterior.relative.diagonal().mean(axis=0)[:, None] * prior.sd**2
    between = posterior.mode.var(axis=1, keepdims=True)
    return Prior(posterior.mode.mean(axis=1, keepdims=True), np.sqrt(between + within))


def _scoring_step(posterior: Posterior, prior: Prior, group: Array) -> tuple[Array, Array]:
    """The step in (mean, log SD), which is zero just where EM's is, and the metric that measures it."""
    size, count = posterior.mode.shape
    mean, sd = group[:size], np.exp(group[size:])
    shares = reliability(posterior)
    scores = (posterior.mode - prior.mean) / prior.sd
    of_mean = mean_information(posterior, sd)
    shift = np.linalg.solve(of_mean, scores.mean(axis=1) - mean * sd / (count * VAGUE**2))
    scores = scores - np.einsum("ijn,j->in", shares, shift / max(1, np.abs(shift * sd).max()))
    excess = (scores * scores - shares.diagonal().T).mean(axis=1)
    of_variance = (shares * shares).mean(axis=-1)
    growth = _solve_above(
        of_variance + np.diag((NOISE * sd**2) ** 2), excess, np.maximum((SMALLEST_SD / sd) ** 2, 0.1) - 1
    )
    metric = np.zeros((2 * size, 2 * size))
    metric[:size, :size] = np.linalg.cholesky(of_mean).T / sd
    metric[size:, size:] = np.diag(np.sqrt(2 * of_variance.diagonal()))
    return np.concatenate([shift * sd, np.log1p(growth) / 2]), metric


def _solve_above(matrix: Array, target: Array, lowest: Array) -> Array:
    """Solve a positive definite system, holding at its limit each unknown that is pushed below that."""
    held: NDArray[np.bool_] = np.zeros(len(target), bool)
    for _ in range(2 * len(target)):
        solution, free = lowest * held, ~held
        solution[free] = np.linalg.solve(matrix[free][:, free], (target - matrix @ solution)[free])
        was_held, held = held, np.where(held, matrix @ solution > target, solution < lowest)
        if (held == was_held).all():
            break
    return np.maximum(solution, lowest)


class Stepper:
    """Turns scoring steps into moves, with Anderson's method and a stride for each coordinate.

    EM can have several fixed points. A stride grows only while its coordinate keeps its direction, so that
    the moves stay near plain EM's path and end where it would.
    """

    def __init__(self, size: int) -> None:
        self._places: list[Array] = []
        self._steps: list[Array] = []
        self._strides = np.full(size, FIRST_STRIDE)
        self._moves = [np.zeros(size)]
        self._remaining: list[float] = []

    def improve(self, place: Array, step: Array, metric: Array, plain: Array) -> Array:
        move = self._blend(place, step, metric)
        last = self._moves[-1]
        at_limit = np.abs(last) > 0.99 * self._strides
        self._strides[at_limit & (move * last > 0)] *= 1.5
        self._strides[at_limit & (move * last < 0)] /= 2
        self._strides = self._strides.clip(max=1.5)
        limit = np.maximum(self._strides, PLAIN_STRIDES * np.abs(plain))
        self._moves.append(move.clip(-limit, limit))
        self._remaining.append(float(np.linalg.norm(metric @ step)))
        return self._moves[-1]

    def is_circling(self, remaining: float, metric: Array) -> bool:
        """Whether recent moves went nowhere and got no closer, and this is one of their better stops."""
        earlier, recent = self._remaining[:-PATIENCE], self._remaining[-PATIENCE:]
        if not earlier or min(*recent, remaining) < min(earlier) / 2 or remaining > np.median(recent):
            return False
        moves = np.array(self._moves[-PATIENCE:]) @ metric.T
        return bool(np.linalg.norm(moves.sum(axis=0)) < np.linalg.norm(moves, axis=1).sum() / 2)

    def _blend(self, place: Array, step: Array, metric: Array) -> Array:
        """The blend of recent steps that leaves the least to do."""
        now = metric @ step
        if self._steps and np.linalg.norm(now) > np.linalg.norm(metric @ self._steps[-1]):
            self._places, self._steps = self._places[-1:], self._steps[-1:]
        if np.abs(step).max() > 0.3:
            self._places, self._steps = [], []
        self._places, self._steps = [*self._places[-MEMORY:], place], [*self._steps[-MEMORY:], step]
        moves, changes = np.diff(self._places, axis=0).T, np.diff(self._steps, axis=0).T
        blend: Array = step - (moves + changes) @ np.linalg.lstsq(metric @ changes, now, rcond=1e-4)[0]
        # Going against the step would lead to a fixed point that repels EM.
        return blend if (metric @ blend) @ now > 0 else step

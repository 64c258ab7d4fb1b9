"""From a likelihood and a group model to posterior draws, with no tuning by the user.

Joint chains find the posterior. If stored points can then integrate people out accurately, marginal chains
take over; otherwise the joint ones go on. Either runs until its diagnostics pass. Effort is counted in steps
and never in seconds, so a seed gives the same draws on any computer.
"""

from copy import copy
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from ...common.arrays import Array, Indices, Precision
from ..importance import Importance, Mixture
from ..likelihood import STEP_COST, Likelihood
from ..modes import ROUGH, ROUGH_STEPS, Modes, Prior
from ..starts import group_starts
from .diagnostics import diagnose, effective_size_of_spread
from .gaussian import StandIn
from .group import GroupModel
from .hamiltonian import Hamiltonian
from .joint import JointChains
from .marginal import Integral, MarginalChains, climb

CHAINS, MOST_CHAINS = 8, 32
GOOD_R_HAT, HOPELESS_R_HAT = 1.05, 1.4
# After so many steps, a posterior that is hard to explore settles for this share of the effective size.
PATIENCE, SHARE_AFTERWARDS, MOST_STEPS = 2_000, 0.25, 12_000
PEOPLE_DRAWS = 800
MOST_INTEGRATED = 8  # parameters
ATTEMPTS, MOST_BLOCKS = 4, 64
WORTH_REFITTING = 8  # blocks a unit, above which better points save more than they cost to find
# A block costs as much as this many trials. Marginal chains may cost this many times as much a step as joint
# ones.
BLOCK_COST, DEARER = 135, 2.5
GAIN = 1.3  # on a lattice, the variance falls as about this power of the points
# The integral's error in a group parameter, in posterior SDs: what is aimed for on average, and the most.
AIMED_ERROR, LARGEST_ERROR = 0.035, 0.12


@dataclass(frozen=True)
class Draws:
    """
    Attributes
    ----------
    positions
        The group's coordinates, as (draws, chains, coordinates).
    people
        Some draws of the units' parameters in link space, as (parameters, draws, units).
    left_out, left_out_error
        The log probability of each person's answers given everyone else's, and its sum's Monte Carlo error.
    integrated, integrated_error
        The log likelihood of all answers under the likeliest population, or from joint chains under
        the posterior mean; and its Monte Carlo error.
    """

    positions: Array
    people: Array
    left_out: Array
    left_out_error: float
    integrated: float
    integrated_error: float
    converged: bool
    sampler: str


def sample_posterior(likelihood: Likelihood, group: GroupModel, ess: int, seed: int) -> Draws:
    random = np.random.default_rng(seed)
    precision = likelihood.quickest_precision()

    def explore(own: Likelihood) -> tuple[JointChains, Array, Array]:
        chains = _start(own, precision, group, random)
        positions, people = _warm_up(chains, (4, 6, 10), 1.0)
        chains.replace(_healthy(chains, group))
        return chains, positions, people

    if not group.nesting.repeated and group.parameters <= MOST_INTEGRATED:
        chains, positions, people = explore(rough := _shortened(likelihood))
        importance = Importance(likelihood, precision, random)
        with np.errstate(all="ignore"):
            if draws := _marginal(importance, group, chains, positions, people, ess):
                return draws
        if rough is likelihood:
            return _joint(likelihood, group, chains, ess)
    return _joint(likelihood, group, explore(likelihood)[0], ess)


def _shortened(likelihood: Likelihood) -> Likelihood:
    """Without the ends of a few very long sequences, which would slow every step of a first exploration."""
    lengths = likelihood.data.lengths
    if lengths[0] <= 2 * (usual := int(np.quantile(lengths, 0.9))):
        return likelihood
    rough = likelihood.among(likelihood.units)
    rough.data = copy(likelihood.data)
    rough.data.lengths = lengths.clip(max=usual)
    return rough


def _start(
    likelihood: Likelihood, precision: Precision, group: GroupModel, random: np.random.Generator
) -> JointChains:
    """Chains begin at each group mode that is plausible, so that a disagreement between those shows."""
    starts = group_starts(likelihood, likelihood.units, 1024)
    prior = group.prior
    heights = starts.heights - 0.5 * (((starts.means - prior.centre[0]) / prior.scale[0]) ** 2).sum(axis=1)
    best, picks = heights.argmax(), random.choice(len(heights), CHAINS, p=softmax(heights / 2))
    modes = Modes(likelihood, starts.best_points, likelihood.units)
    modes.optimise(Prior(starts.means[best, :, None], starts.sds[best, :, None]), ROUGH, False, ROUGH_STEPS)
    coefficients = np.zeros((CHAINS, *group.free.shape))
    coefficients[:, 0] = starts.means[picks]
    sds = np.minimum(starts.sds[picks], 2 * prior.sd_scale[0]) / np.sqrt(len(group.nesting.sizes))
    sds[::2] *= 1.5
    position = group.position(coefficients, sds)
    position += random.standard_normal(position.shape) / (2 * np.sqrt(group.nesting.count))
    stand_in = StandIn.touching(modes.position, modes.gradient, modes.curvature, likelihood.spread)
    return JointChains(likelihood, precision, group, stand_in, position, random)


def _warm_up(
    chains: JointChains | MarginalChains, windows: tuple[int, ...], tuning: float
) -> tuple[Array, Array]:
    """Gives the last window's positions and, from joint chains, its people."""
    for window in windows:
        positions, people = [], []
        for _ in range(window):
            chains.advance(tuning)
            positions.append(chains.position)
            people += [chains.people] if isinstance(chains, JointChains) else []
        chains.adapt()
    for _ in range(windows[-1] // 3):
        chains.advance(tuning / 2)
    return np.concatenate(positions), np.concatenate(people or [np.empty((0, 0))], axis=1)


def _healthy(chains: JointChains, group: GroupModel) -> Indices:
    """Each chain's own number, or the best one's if it is stuck where the posterior is negligible."""
    heights = chains.log_evidence.sum(axis=1) + group.log_prior(chains.position)
    noise = np.sqrt(group.size + group.nesting.count / 2)
    return np.where(heights > heights.max() - 6 * noise, np.arange(len(heights)), heights.argmax())


class KeptDraws:
    """Draws that are kept, in rounds until they are enough."""

    def __init__(self, chains: JointChains | MarginalChains, group: GroupModel) -> None:
        self._chains, self._group = chains, group
        self._positions, self.people = list[Array](), list[Array]()
        self._inverse_evidence, self._thinning = np.full(chains.log_evidence.shape, -np.inf), 1

    @property
    def positions(self) -> Array:
        """Chains that began as copies of one are joined end to end, so that R-hat compares true strangers."""
        positions = np.array(self._positions)
        return np.concatenate(np.split(positions, positions.shape[1] // CHAINS, axis=1))

    def extend(self, count: int) -> None:
        chains = self._chains
        for _ in range(count):
            chains.advance()
            self._positions.append(chains.position)
            self._inverse_evidence = np.logaddexp(self._inverse_evidence, -chains.log_evidence)
            if isinstance(chains, JointChains) and len(self._positions) % self._thinning == 0:
                self.people.append(chains.people.astype(np.float32))
                if len(self.people) * len(chains.position) >= 3 * PEOPLE_DRAWS:
                    self.people, self._thinning = self.people[1::2], 2 * self._thinning

    def worth(self) -> tuple[float, float]:
        """The lowest effective size and the highest R-hat."""
        positions = self.positions
        values = self._group.quantities(np.concatenate(positions)).reshape(positions.shape)
        size, r_hat = diagnose(values)
        return float(np.nan_to_num(np.minimum(size, 2 * effective_size_of_spread(values))).min()), float(
            r_hat.max()
        )

    @property
    def _steps(self) -> float:
        """The effort so far, which grows less than the number of chains does."""
        return float(
            self._chains.hamiltonian.steps_taken * max(1, len(self._chains.position) / CHAINS) ** 0.5
        )

    def finish(self, ess: int) -> bool:
        """Whether the diagnostics passed before the effort ran out, or it was plain that it would."""
        first = self._steps
        while True:
            size, r_hat = self.worth()
            steps, kept = self._steps, self._steps - first
            wanted = ess if steps < PATIENCE else SHARE_AFTERWARDS * ess
            hopeless = kept > PATIENCE and r_hat > HOPELESS_R_HAT
            if (enough := size >= wanted and r_hat < GOOD_R_HAT) or steps > MOST_STEPS or hopeless:
                return enough
            self.extend(int(len(self._positions) * np.clip(1.05 * wanted / (size + 1) - 1, 0.15, 1)))

    def left_out(self) -> tuple[Array, float]:
        """A likelihood's reciprocal, averaged over the posterior, is the leave-one-out probability's."""
        by_chain = self._inverse_evidence - np.log(len(self._positions))
        pooled = logsumexp(by_chain, axis=0) - np.log(len(by_chain))
        return -pooled, float(np.exp(by_chain - pooled).sum(axis=1).std(ddof=1) / np.sqrt(len(by_chain)))


def _tuned_run(chains: JointChains | MarginalChains, group: GroupModel, tuning: float) -> KeptDraws:
    """A first stretch of draws. While successive ones are much alike, warm up again."""
    for attempt in range(3):
        run = KeptDraws(chains, group)
        run.extend(40)
        if attempt == 2 or run.worth()[0] > 40 * len(chains.position) / 7:
            break
        chains.hamiltonian.lengthen(np.concatenate(run.positions))
        _warm_up(chains, (30,), tuning)
    return run


def _joint(likelihood: Likelihood, group: GroupModel, chains: JointChains, ess: int) -> Draws:
    # Where Python's own time for each trial outweighs the arithmetic, more chains cost little.
    lengths = likelihood.data.lengths
    copies = int(np.clip(lengths[0] * STEP_COST / (2 * CHAINS * lengths.sum()), 1, MOST_CHAINS // CHAINS))
    chains.replace(np.tile(np.arange(CHAINS), copies))
    _warm_up(chains, (12, 24), 0.5)
    chains.replace(_healthy(chains, group))
    run = _tuned_run(chains, group, 0.3)
    converged = run.finish(ess)
    inverse = logsumexp(-chains.evidence_at(_typical(run.positions)), axis=0, b=1 / 30)
    pooled = logsumexp(inverse, axis=0, b=1 / len(inverse))
    error = np.sqrt(np.exp(inverse - pooled).var(axis=0, ddof=1).sum() / len(inverse))
    people = np.concatenate(run.people, axis=1)
    return Draws(run.positions, people, *run.left_out(), -pooled.sum(), error, converged, "joint")


def _marginal(
    importance: Importance, group: GroupModel, joint: JointChains, positions: Array, people: Array, ess: int
) -> Draws | None:
    """None if the stored points cannot be made accurate enough. Each attempt fits them to the last one's
    draws.
    """
    random, likelihood, size = importance.random, importance.likelihood, group.parameters
    lengths, slots, ones = (
        likelihood.data.lengths,
        len(likelihood.binding.slots),
        np.ones_like(likelihood.units),
    )
    budget = DEARER * (lengths[0] * STEP_COST / CHAINS + (slots + 1) * lengths.sum()) / BLOCK_COST
    position, root = joint.position, joint.hamiltonian.root
    for attempt in range(ATTEMPTS):
        mixture = _proposal(importance, group, _evenly(positions, 24 if attempt else 6), people)
        around = _typical(positions)

        def integral(blocks: Indices, mixture: Mixture = mixture, around: Array = around) -> Integral:
            return Integral(group, importance.sample(mixture, blocks), blocks, around)

        stored = integral(2 * ones)
        chains = MarginalChains(stored, position, Hamiltonian(random, root), random)
        positions = _warm_up(chains, (6, 10), 0.6)[0]
        factors = np.vstack([np.ones(size), 1 + np.eye(size), np.full((2, size), [[1.5], [2.2]])])
        chains.find_modes(group.widened(_typical(positions).repeat(len(factors), axis=0), factors))
        positions = chains.around_every_mode(_evenly(positions, 48))
        replicas = np.array([integral(ones)(positions).extra for _ in range(4)])
        variances = (replicas - replicas.mean(axis=1, keepdims=True)).var(axis=0, ddof=1).mean(axis=0)
        blocks = _allot(variances, group.size * AIMED_ERROR**2, budget)
        if blocks is not None and (attempt or blocks.mean() <= WORTH_REFITTING):
            stored, fresh = integral(blocks), integral(blocks)
            chains.use(stored, chains.position)
            _warm_up(chains, (9,), 0.4)
            run = _tuned_run(chains, group, 0.4)
            if _error(stored, fresh, group, run.positions) < 1.5 * LARGEST_ERROR:
                converged = run.finish(ess)
                if _error(stored, fresh, group, run.positions) < LARGEST_ERROR:
                    return _marginal_draws(run, stored, fresh, chains.hamiltonian.root, converged, random)
            positions = np.concatenate(run.positions)
        elif attempt:
            break
        position, root, people = (
            chains.position,
            chains.hamiltonian.root,
            stored.people(_evenly(positions, 100), random),
        )
    return None


def _marginal_draws(
    run: KeptDraws,
    stored: Integral,
    fresh: Integral,
    root: Array,
    converged: bool,
    random: np.random.Generator,
) -> Draws:
    positions = np.concatenate(run.positions)
    people = stored.people(_evenly(positions, PEOPLE_DRAWS), random).astype(np.float32)
    # A climb ends up fitting its own points' noise, so the likeliest population is judged on the fresh ones.
    path = climb(stored.without_prior, _typical(positions), root)
    judged = fresh(np.vstack([point.position for point in path])).extra
    errors = np.linalg.norm(np.vstack([point.extra for point in path]) - judged, axis=1) / np.sqrt(2)
    best, (left_out, noise) = np.nanargmax(judged.sum(axis=1) - errors), run.left_out()
    noise = float(np.hypot(noise, errors[0]))
    return Draws(
        run.positions, people, left_out, noise, judged[best].sum(), errors[best], converged, "marginal"
    )


def _proposal(importance: Importance, group: GroupModel, positions: Array, people: Array) -> Mixture:
    gaps = (people - people.mean(axis=1, keepdims=True)).transpose(2, 0, 1)
    (roots,) = group.roots(positions)
    own = np.linalg.cholesky((gaps @ gaps.mT + 0.1 * (roots @ roots.mT).mean(axis=0)) / people.shape[1])
    return importance.adapt((people.mean(axis=1).T, own), group.mean(positions).T, roots, 512)


def _allot(variances: Array, total: float, budget: float) -> Indices | None:
    """The fewest blocks for each unit that bring the summed variance down to `total`."""
    if not np.isfinite(variances).all():
        return None
    needs = (variances / variances.max()) ** (1 / (1 + GAIN))
    for factor in np.geomspace(1, 1000, 60):
        blocks = (2 ** np.round(np.log2(np.clip(factor * needs, 1, MOST_BLOCKS)))).astype(np.intp)
        if (variances / blocks**GAIN).sum() <= total or blocks.sum() >= budget:
            break
    return blocks if (variances / blocks**GAIN).sum() <= 4 * total else None


def _error(stored: Integral, fresh: Integral, group: GroupModel, positions: Array) -> float:
    """How far independent points would move any group parameter's mean, in its SDs, halved in variance."""
    some = _evenly(np.concatenate(positions), 128)
    change = np.concatenate(
        [fresh(part).log_density - stored(part).log_density for part in np.split(some, 4)]
    )
    values = group.quantities(some)
    shifts = softmax(change) @ ((values - values.mean(axis=0)) / values.std(axis=0))
    return float(np.nan_to_num(np.abs(shifts).max(), nan=np.inf) / np.sqrt(2))


def _typical(positions: Array) -> Array:
    return positions.reshape(-1, positions.shape[-1]).mean(axis=0, keepdims=True)  # type: ignore[no-any-return]


def _evenly(rows: Array, count: int) -> Array:
    return rows[np.linspace(0, len(rows) - 1, count).round().astype(np.intp)]

"""Exact Markov chains over the group and every person, for any model and design.

People move by trying several points at once. Then the group moves, and carries each person along as their
posterior would go if their likelihood were its normal stand-in. The stand-in affects only the speed.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln

from ...common.arrays import Array, Indices, Mask, Precision
from ..likelihood import Likelihood
from .gaussian import Gaussian, Nesting, StandIn, mix, outer, times
from .group import GroupModel
from .hamiltonian import Hamiltonian, Waypoint

FROM_PRIOR = 0.15  # the share of tries that come from the population, which is how far modes are found
TRIES, MOST_TRIES = 4, 100  # on average, and for a person whose posterior is hard to hit


class JointChains:
    """
    Attributes
    ----------
    position, people
        The group's coordinates, and the units' parameters in link space as (parameters, chains, units).
    log_evidence
        A rough log likelihood of each person, integrated over their parameters, as (chains, people). Its
        exponential's reciprocal is unbiased.
    """

    def __init__(
        self,
        likelihood: Likelihood,
        precision: Precision,
        group: GroupModel,
        stand_in: StandIn,
        position: Array,
        random: np.random.Generator,
    ) -> None:
        self._likelihood, self._precision, self._group, self._random = likelihood, precision, group, random
        self._nesting, self._stand_in, self.position = group.nesting, stand_in, position
        gaussian = self._gaussian(position)
        self._scores, self.people = gaussian.centre, gaussian.place(gaussian.centre)
        self._value = self._evaluate(likelihood, self.people)
        self.hamiltonian = Hamiltonian(random, np.eye(group.size) / (2 * np.sqrt(self._nesting.count)))
        self._alone = Hamiltonian(random, self.hamiltonian.root, most_steps=3)
        self._reach = np.full(self._nesting.count, 0.5)
        self._seen: list[tuple[Array, Array]] = []
        self._stays: list[Array] = []
        self._allot(np.full(self._nesting.count, TRIES))

    def advance(self, tuning: float = 0) -> None:
        gaussian = self._gaussian(self.position)
        self._try_points(gaussian, tuning)
        for _ in range(self._local_steps):
            self._step_locally(gaussian, tuning)
        self._value, slope = self._likelihood.slopes(self.people, self._precision)
        if tuning:
            self._seen.append((self.people, np.nan_to_num(slope, posinf=0, neginf=0)))
        self._move_group(gaussian, slope, tuning)
        self._move_group_alone(tuning)

    def adapt(self) -> None:
        """Fit the stand-in to the gradients that were seen, and give most tries to those who seldom moved."""
        self.hamiltonian.learn_metric()
        self._alone.learn_metric()
        self._seen = self._seen[len(self._seen) // 3 :]
        places, slopes = (
            np.concatenate(part, axis=1).transpose(2, 0, 1) for part in zip(*self._seen, strict=True)
        )
        centre, slope = places.mean(axis=2), slopes.mean(axis=2)
        gaps = places - centre[..., None]
        # A few draws' worth of the old curvature keeps a person who has not moved from an infinite one.
        old = self._stand_in.precision[:, :, 0].T
        anchor = 2 * np.linalg.inv(old + np.diag(self._likelihood.spread[:, 0] ** -2) * 10)
        curvature = np.linalg.solve(gaps @ gaps.mT + anchor, anchor @ old - gaps @ slopes.mT)
        self._stand_in = StandIn.touching(centre.T, slope.T, curvature.T, self._likelihood.spread)
        stays, self._stays = np.concatenate(self._stays).mean(axis=0), []
        need = self._tries * stays / (1 - stays + 0.01)
        self._allot(
            np.clip(np.round(need * min(1.5, 2 * TRIES / need.mean())), 2, MOST_TRIES).astype(np.intp)
        )

    def replace(self, chains: Indices) -> None:
        """Each chain becomes a copy of the one that is named in its place."""
        self.position, self._value, self.people = (
            self.position[chains],
            self._value[chains],
            self.people[:, chains],
        )
        self._scores = [own[:, chains] for own in self._scores]

    def evidence_at(self, position: Array, repeats: int = 30) -> Array:
        """`log_evidence` as (draws, chains, people), with the group held at one position."""
        state = self.position, self._scores, self.people, self._value
        gaussian, found = self._gaussian(position.repeat(len(self.position), axis=0)), []
        self._scores, self.people = gaussian.centre, gaussian.place(gaussian.centre)
        self._value = self._evaluate(self._likelihood, self.people)
        for _ in range(repeats + repeats // 3):
            self._try_points(gaussian, 0)
            found.append(self.log_evidence)
        self.position, self._scores, self.people, self._value = state
        return np.array(found[-repeats:])

    def _gaussian(self, position: Array) -> Gaussian:
        return Gaussian(
            self._stand_in, self._nesting, self._group.mean(position), self._group.roots(position)
        )

    def _evaluate(self, likelihood: Likelihood, points: Array) -> Array:
        return np.fmax(likelihood(points, likelihood.units, self._precision), -1e30)

    def _allot(self, tries: Indices) -> None:
        self._tries, (self._copies, units) = tries, self._nesting.repeat(tries)
        self._of_copies, self._stand_in_of_copies = self._likelihood.among(units), self._stand_in.take(units)
        self._local_steps = int(_dimensions(self._nesting, self._group.parameters).max()) // 7

    def _try_points(self, gaussian: Gaussian, tuning: float) -> None:
        """Each person's point and their tries compete by importance weight."""
        random, nesting, copies, units = self._random, self._nesting, self._copies, self._of_copies.units
        wide = Gaussian(self._stand_in_of_copies, copies, gaussian.mean.take(units, axis=-1), gaussian.roots)
        from_prior, measured = wide.noise(random)
        freedom, shape = _dimensions(copies, len(measured)) + 1, (measured.shape[1], copies.count)
        stretch, takes_prior = (
            np.sqrt(freedom / random.chisquare(freedom, shape)),
            random.random(shape) < FROM_PRIOR,
        )
        scores = [
            np.where(pick, prior, centre + (own - centre) * factor)
            for own, prior, centre, factor, pick in zip(
                wide.condition(from_prior, measured)[0], from_prior, wide.centre,
                copies.by_level(stretch), copies.by_level(takes_prior), strict=True,
            )
        ]  # fmt: skip
        points = wide.place(scores)
        values = self._evaluate(self._of_copies, points)
        weights, own = (
            _log_weights(wide, scores, points, values),
            _log_weights(gaussian, self._scores, self.people, self._value),
        )
        firsts = self._tries.cumsum() - self._tries
        total = np.logaddexp(own, np.logaddexp.reduceat(weights, firsts, axis=1))
        self.log_evidence: Array = total - np.log(self._tries + 1)
        if tuning:
            self._stays.append(np.exp(own - total))
        shares = np.exp(weights - total.repeat(self._tries, axis=1))
        passed = shares.cumsum(axis=1)
        passed -= (passed - shares)[:, firsts].repeat(self._tries, axis=1)
        place = np.add.reduceat(
            passed < random.random(own.shape).repeat(self._tries, axis=1), firsts, axis=1, dtype=np.intp
        )
        moves, picked = place < self._tries, firsts + np.minimum(place, self._tries - 1)
        rank = np.arange(len(nesting.people)) - nesting.spread(nesting.firsts)
        columns, chains = (
            [picked, nesting.spread(copies.firsts[picked]) + rank],
            np.arange(len(picked))[:, None],
        )
        self._accept(
            moves,
            [level[:, chains, at] for level, at in zip(scores, columns, strict=False)],
            points[:, chains, columns[1]],
            values[chains, columns[1]],
        )

    def _step_locally(self, gaussian: Gaussian, tuning: float) -> None:
        """Part of the way to a new draw. In many dimensions, whole new draws seldom win."""
        drawn, nesting = gaussian.condition(*gaussian.noise(self._random))[0], self._nesting
        scores = [
            centre + np.sqrt(1 - reach**2) * (own - centre) + reach * (new - centre)
            for own, new, centre, reach in zip(
                self._scores, drawn, gaussian.centre, nesting.by_level(self._reach), strict=True
            )
        ]
        points = gaussian.place(scores)
        values = self._evaluate(self._likelihood, points)
        gain = nesting.total(self._misfit(points, values) - self._misfit(self.people, self._value))
        moves = -self._random.standard_exponential(gain.shape) < gain
        self._reach = np.minimum(1, self._reach * np.exp(tuning * (moves.mean(axis=0) - 0.35)))
        self._accept(moves, scores, points, values)

    def _move_group(self, gaussian: Gaussian, slope: Array, tuning: float) -> None:
        """The noise that would have given the present people stays fixed while the group moves."""
        group, stand_in = self._group, self._stand_in
        noise, measured = gaussian.noise(self._random)
        drawn, pulls = gaussian.condition(noise, measured)
        noise = [own + now - then for own, now, then in zip(noise, self._scores, drawn, strict=True)]
        measured = measured + self.people - gaussian.place(drawn)

        def point(
            position: Array, at: Gaussian, pulls: list[Array], people: Array, value: Array, slope: Array
        ) -> Waypoint:
            force = times(stand_in.covariance, slope) + people - stand_in.value
            height = (
                group.log_prior(position)
                + at.log_evidence.sum(axis=1)
                + self._misfit(people, value).sum(axis=1)
            )
            return Waypoint(position, height, group.gradient(position, *at.gradient(noise, pulls, force)))

        def evaluate(position: Array) -> Waypoint:
            at = self._gaussian(position)
            scores, pulls = at.condition(noise, measured)
            people = at.place(scores)
            value, slope = self._likelihood.slopes(people, self._precision)
            return point(position, at, pulls, people, value, slope)._replace(extra=(scores, people, value))

        with np.errstate(all="ignore"):
            start = point(self.position, gaussian, pulls, self.people, self._value, slope)
        end, moves = self.hamiltonian.move(start, evaluate, tuning)
        self.position = np.where(moves[:, None], end.position, self.position)
        self._accept(moves[:, None].repeat(self._nesting.count, axis=1), *end.extra)

    def _move_group_alone(self, tuning: float) -> None:
        """With people held still. No model runs, and it helps where a likelihood is a wall and no bell."""
        group, nesting, mean = self._group, self._nesting, self._group.mean(self.position)
        offsets = mix(group.roots(self.position)[0], self._scores[0])
        # A person's own mean is held, so that effects between people still have their sessions to explain.
        counts = np.bincount(nesting.people)
        held = offsets + nesting.total(mean) / counts

        def evaluate(position: Array) -> Waypoint:
            mean, roots = group.mean(position), group.roots(position)
            between = held - nesting.total(mean) / counts
            gaps = [between, self.people - mean - nesting.spread(between)][: len(roots)]
            inverses = [_invert_lower(root) for root in roots]
            scores = [mix(inverse, gap) for inverse, gap in zip(inverses, gaps, strict=True)]
            first, *second = (mix(inverse.mT, own) for inverse, own in zip(inverses, scores, strict=True))
            of_mean = sum(second, nesting.spread((first - sum(map(nesting.total, second))) / counts))
            height, of_roots = group.log_prior(position) - nesting.squares(scores).sum(axis=1) / 2, []
            for inverse, own, count in zip(inverses, scores, nesting.sizes, strict=True):
                height += count * np.log(inverse.diagonal(axis1=1, axis2=2)).sum(axis=1)
                of_roots.append(inverse.mT @ (outer(own, own) - count * np.eye(len(own))))
            return Waypoint(position, height, group.gradient(position, of_mean, of_roots), scores)

        with np.errstate(all="ignore"):
            end, moves = self._alone.move(evaluate(self.position), evaluate, tuning)
        self.position = np.where(moves[:, None], end.position, self.position)
        self._scores = [
            np.where(moves[:, None], new, old) for new, old in zip(end.extra, self._scores, strict=True)
        ]

    def _misfit(self, points: Array, values: Array) -> Array:
        """The log likelihood less its stand-in's."""
        return values + 0.5 * self._stand_in.distance(points - self._stand_in.value)

    def _accept(self, moves: Mask, scores: Sequence[Array], points: Array, values: Array) -> None:
        levels = self._nesting.by_level(moves)
        self._scores = [np.where(*three) for three in zip(levels, scores, self._scores, strict=True)]
        self.people, self._value = (
            np.where(levels[-1], points, self.people),
            np.where(levels[-1], values, self._value),
        )


def _invert_lower(roots: Array) -> Array:
    """LAPACK raises on one singular matrix, where a chain that has flown off should only be refused."""
    inverse = np.zeros_like(roots)
    for row, unit in enumerate(np.eye(roots.shape[1])):
        inverse[:, row] = (unit - (roots[:, None, row] @ inverse)[:, 0]) / roots[:, row, row, None]
    return inverse


def _dimensions(nesting: Nesting, parameters: int) -> Indices:
    """How many scores each person has."""
    return parameters * (np.bincount(nesting.people) + nesting.repeated)


def _log_weights(gaussian: Gaussian, scores: Sequence[Array], points: Array, values: Array) -> Array:
    """Against the tries' own density: a t distribution around the stand-in's posterior, or else the prior."""
    nesting, size = gaussian.nesting, _dimensions(gaussian.nesting, len(points))
    distance = nesting.squares([own - centre for own, centre in zip(scores, gaussian.centre, strict=True)])
    distance += nesting.total(gaussian.stand_in.distance(points - gaussian.place(gaussian.centre)))
    half = (size + 1) / 2
    near = gammaln(half + size / 2) - gammaln(half) - size / 2 * np.log(half) + gaussian.log_narrowing
    near += 0.5 * nesting.squares(scores) - (half + size / 2) * np.log1p(distance / (2 * half))
    return nesting.total(values) - np.logaddexp(np.log1p(-FROM_PRIOR) + near, np.log(FROM_PRIOR))  # type: ignore[no-any-return]

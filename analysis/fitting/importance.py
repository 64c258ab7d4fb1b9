"""Weighted points that stand for each unit's likelihood wherever the population may put it.

Some people have two far-apart modes, so the points come from a mixture that is fitted to each unit's own
posterior, and a share of them always comes from a wide population. Arrays are (units, parameters, points).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..common.arrays import Array, Indices, Mask, Precision
from .likelihood import Likelihood
from .modes import ROUGH_STEPS, Modes, Prior
from .points import LOGISTIC_SCALE, lattice, logistic

COMPONENTS, EM_STEPS = 5, 6
WIDER = 1.8  # a population may turn out this much wider in a parameter, and other modes then matter
FAR = 5.0  # SDs, from where other modes are sought
POOR_FIT, MOST_ROUNDS = 0.3, 5  # a mixture is fitted again while its points are worth under this share
INFLATION = 1.1
PINNED, SLACK = 0.4, 1.5  # a unit's SD against the population's; and how far that is widened
UNITS_AT_ONCE = 64
EACH = 64  # points from each component in a block


class Cloud(NamedTuple):
    """The mean of exp(`log_weights` + `log_scale`) times a density is the likelihood's integral under it."""

    points: Array
    log_weights: Array
    log_scale: Array


@dataclass(frozen=True)
class Mixture:
    """Components with logistic tails: means as (units, components, parameters), and their roots."""

    means: Array
    roots: Array

    @classmethod
    def of(cls, mean: Array, root: Array, *widths: float) -> "Mixture":
        """One component for each width, from (units, parameters) and (units, parameters, parameters)."""
        return cls(
            mean[:, None].repeat(len(widths), axis=1), np.stack([width * root for width in widths], axis=1)
        )

    def __add__(self, other: "Mixture") -> "Mixture":
        return Mixture(np.hstack([self.means, other.means]), np.hstack([self.roots, other.roots]))

    def take(self, units: Indices) -> "Mixture":
        return Mixture(self.means[units], self.roots[units])

    def draw(self, each: int, random: np.random.Generator) -> tuple[Array, Array]:
        """`each` points of a shifted lattice from every component, and the mixture's log density there."""
        count, components, size = self.means.shape
        shifts = random.random((size, 1, count * components), np.float32)
        scores = (
            logistic(lattice(size, each, shifts)).transpose(2, 0, 1).reshape(count, components, size, each)
        )
        means, roots = self.means.astype(np.float32)[..., None], self.roots.astype(np.float32)
        points = (means + roots @ scores).swapaxes(1, 2).reshape(count, size, -1)
        inverses = np.linalg.inv(roots) / LOGISTIC_SCALE
        sizes = np.abs(inverses @ (points[:, None] - means))
        densities = np.linalg.slogdet(inverses)[1][..., None] - sizes.sum(axis=2)
        densities -= 2 * np.log((1 + np.exp(-sizes)).prod(axis=2))
        top = densities.max(axis=1)
        return points, top + np.log(np.exp(densities - top[:, None]).mean(axis=1))


@dataclass(frozen=True)
class Importance:
    likelihood: Likelihood
    precision: Precision
    random: np.random.Generator

    def adapt(self, own: tuple[Array, Array], means: Array, roots: Array, effort: int) -> Mixture:
        """A mixture for each unit that suits several populations, and each of their SDs widened in turn.

        Parameters
        ----------
        own
            The mean and a root of the covariance of each unit's posterior, as far as that is known.
        means, roots
            Of the populations, as (units, populations, parameters) and (populations, parameters, parameters).
        effort
            About a quarter of the points that are tried for each unit.
        """
        mean, gaps = means.mean(axis=1), means - means.mean(axis=1, keepdims=True)
        root = np.linalg.cholesky((roots @ roots.mT).mean(axis=0) + gaps.mT @ gaps / len(roots))
        size, units = mean.shape[1], self.likelihood.units
        factors = np.vstack([1 + (WIDER - 1) * np.eye(size), np.full(size, 1.5)])
        means = np.hstack([means, mean[:, None].repeat(size + 1, axis=1)])
        roots = np.hstack([np.tile(roots, (len(units), 1, 1, 1)), factors[..., None] * root[:, None]])
        wide, tried = (
            Mixture.of(mean, root, 1.5),
            Mixture.of(*own, 1.3, 1.3) + Mixture.of(mean, root, 1.3, 2.2),
        )
        if (pinned := _pinned(own[1], root)).any() and not pinned.all():
            wide += _held(mean, 1.3 * root, own, pinned)
            tried += _held(mean, 1.3 * root, own, pinned) + _held(mean, 2 * root, own, pinned)
        tried += self._modes(mean, root)
        fitted = Mixture.of(*own, *[1.0] * COMPONENTS)
        for number in range(MOST_ROUNDS):
            each, worth = effort if number > 1 else effort // 4, []
            for some in _groups(units):
                cloud = self._weigh(some, tried.take(some), each)
                weights = cloud.log_weights[:, None] + log_normal(
                    cloud.points[:, None], means[some], roots[some]
                )
                weights = _normalised(weights).mean(axis=1)
                worth.append(1 / np.vecdot(weights, weights) / weights.shape[1])
                better = _fit_mixture(cloud.points, weights, own[1][some], self.random)
                fitted.means[some], fitted.roots[some] = better.means, better.roots
            tried = fitted + wide
            if number:
                poorest = np.argsort(np.concatenate(worth))[: max(4, len(mean) // 16)]
                if not len(units := units[poorest[np.concatenate(worth)[poorest] < POOR_FIT]]):
                    break
        return tried

    def sample(self, mixture: Mixture, blocks: Indices) -> Cloud:
        """This many blocks of points for each unit in turn. A unit's blocks are one lattice, cut up."""
        parts, owners = [], []
        for count in np.unique(blocks).tolist():
            for some in _groups(np.flatnonzero(blocks == count), max(1, 2 * UNITS_AT_ONCE // count)):
                points, log_weights, log_scale = self._weigh(some, mixture.take(some), count * EACH)
                points = points.reshape(*points.shape[:2], count, -1).swapaxes(1, 2)
                parts.append(
                    (
                        np.concatenate(points),
                        log_weights.reshape(count * len(some), -1),
                        log_scale.repeat(count),
                    )
                )
                owners.append(some.repeat(count))
        order = np.argsort(np.concatenate(owners), kind="stable")
        return Cloud(*(np.concatenate(part)[order] for part in zip(*parts, strict=True)))

    def _modes(self, mean: Array, root: Array) -> Mixture:
        """Where each unit's posterior peaks under a wide prior, by Newton's method from far to every side."""
        (count, size), sd = mean.shape, np.linalg.norm(root, axis=2).mean(axis=0)
        prior = Prior(mean.mean(axis=0)[:, None], WIDER * np.hypot(sd, mean.std(axis=0))[:, None])
        sides = (
            FAR
            * np.vstack([np.eye(size), -np.eye(size), np.ones(size), -np.ones(size)])
            * np.minimum(sd, self.likelihood.spread[:, 0])
        )
        starts = (mean[:, None] + sides).reshape(-1, size).T
        found = Modes(self.likelihood, starts, self.likelihood.units.repeat(len(sides)))
        relative = found.optimise(prior, 0.5, exact=False, steps=ROUGH_STEPS).relative
        roots = prior.sd * np.linalg.cholesky(relative.T)
        return Mixture(found.position.T.reshape(count, -1, size), roots.reshape(count, -1, size, size))

    def _weigh(self, units: Indices, mixture: Mixture, each: int) -> Cloud:
        points, density = mixture.draw(each, self.random)
        values = self.likelihood(points.transpose(1, 2, 0), units, self.precision).T
        values = np.fmax(values, -1e30) - density
        top = values.max(axis=1)
        return Cloud(points, (values - top[:, None]).astype(np.float32), top)


def _pinned(own: Array, root: Array) -> Mask:
    """The parameters that nearly everyone's own data fix closely, as times do a boundary."""
    return np.quantile(np.linalg.norm(own, axis=2) / np.linalg.norm(root, axis=2), 0.9, axis=0) < PINNED


def _held(mean: Array, root: Array, own: tuple[Array, Array], pinned: Mask) -> Mixture:
    """The population, with the pinned parameters near each unit's own. Points elsewhere would be wasted."""
    precision = np.linalg.inv(root @ root.mT)
    known = pinned / (SLACK * np.linalg.norm(own[1], axis=2)) ** 2
    covariance = np.linalg.inv(precision + known[..., None] * np.eye(len(pinned)))
    return Mixture.of(
        mean + np.matvec(covariance, known * (own[0] - mean)), np.linalg.cholesky(covariance), 1
    )


def _groups(units: Indices, size: int = UNITS_AT_ONCE) -> list[Indices]:
    return np.array_split(units, -(-len(units) // size))


def log_normal(points: Array, mean: Array, root: Array) -> Array:
    """At (..., parameters, points), for a mean of (..., parameters)."""
    inverse = np.linalg.inv(root)
    scores = inverse.astype(points.dtype) @ (points - mean.astype(points.dtype)[..., None])
    constant = np.linalg.slogdet(inverse)[1] - mean.shape[-1] / 2 * np.log(2 * np.pi)
    return np.asarray(constant, points.dtype)[..., None] - 0.5 * np.einsum(  # type: ignore[no-any-return]
        "...ik,...ik->...k", scores, scores
    )


def _normalised(log_weights: Array) -> Array:
    weights = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)  # type: ignore[no-any-return]


def _fit_mixture(points: Array, weights: Array, fallback: Array, random: np.random.Generator) -> Mixture:
    """To weighted points. A component that few points support keeps the root `fallback`."""
    weights = np.minimum(weights, weights.sum(axis=1, keepdims=True) / np.sqrt(weights.shape[1]))
    weights *= (weights.sum(axis=1) / np.vecdot(weights, weights))[:, None]  # they sum to the effective size
    count = len(points)
    # Each centre is drawn far from the earlier ones, so that a small distant mode gets its own.
    scores, far = np.linalg.inv(fallback).astype(np.float32) @ points, np.ones_like(weights)
    distances = []
    for number in range(COMPONENTS):
        running = (weights * far).cumsum(axis=1)
        pick = (running < running[:, -1:] * random.random((count, 1), np.float32)).sum(axis=1)
        distances.append(((scores - scores[np.arange(count), :, pick, None]) ** 2).sum(axis=1))
        far = np.minimum(far, distances[-1] ** 2) if number else distances[-1] ** 2
    fits, anchor = -0.5 * np.stack(distances, axis=1), (fallback @ fallback.mT)[:, None]
    for _ in range(EM_STEPS):
        shares = np.exp(fits - fits.max(axis=1, keepdims=True))
        shares *= (weights / shares.sum(axis=1))[:, None]
        totals = shares.sum(axis=2) + 1e-20
        means = shares @ points.mT / totals[..., None]
        gaps = points[:, None] - means[..., None]
        scatter = (gaps * shares[:, :, None]) @ gaps.mT
        roots = np.linalg.cholesky((scatter + anchor) / (totals + 1)[..., None, None])
        fits = log_normal(points[:, None], means, roots) + np.log(totals)[..., None]
    return Mixture(means, INFLATION * roots)

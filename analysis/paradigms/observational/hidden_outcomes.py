"""What an ideal observer believes about slot machines, having seen only a Bayesian agent's choices.

The agent holds a flat Dirichlet prior for each machine, and chooses by softmax on its posterior mean worth.
A particle is one history of the foods that the agent got. Resampling makes a particle filter jump as its
parameters change, so it runs once at a few fixed inverse temperatures, and a polynomial joins those.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from ...common.arrays import Array, Indices, Singles
from ...models.sequences import Sequences

AGENT_BETAS = (0.5, 12.0)  # the range that the polynomial covers
NODES = chebyshev.chebpts1(6)  # from -1 to 1 across that range, on a log scale
PARTICLES = 4096
RESAMPLE_EVERY = 4
FOODS = 3


def follow(
    choices: Sequence[Sequence[int]], machines: int, agent_betas: Array, particles: int = PARTICLES
) -> Array:
    """The observer's mean probabilities before any choice and after each, by sequential Monte Carlo.

    Parameters
    ----------
    choices
        The agent's (chosen, passed over) machines, in order.

    Returns
    -------
    array
        (agent_betas, foods, machines, choices + 1), with the foods from the agent's best to its worst.
    """
    betas = agent_betas.astype(np.float32)[:, None]
    # The Dirichlet counts of the best and the worst food. The middle one has the rest of `totals`.
    counts = np.ones((2, machines, len(betas), particles), np.float32)
    totals = [FOODS] * machines
    weights = np.full((len(betas), particles), 1 / particles, np.float32)
    ends = np.full((len(choices) + 1, 2, machines, len(betas)), 1 / FOODS)
    for number, (chosen, other) in enumerate(choices):
        best, worst = counts
        taken, passed = ((best[machine] - worst[machine]) / totals[machine] for machine in (chosen, other))
        weights /= 1 + np.exp(betas * (passed - taken))
        weights /= weights.sum(axis=1, keepdims=True)
        # The unseen food of this very choice is as likely to raise a mean as to lower it.
        ends[number + 1] = np.vecdot(counts, weights) / np.array(totals)[:, None]
        if number % RESAMPLE_EVERY == RESAMPLE_EVERY - 1:
            counts = counts.reshape(2, machines, -1).take(_survivors(weights), axis=-1).reshape(counts.shape)
            weights[:] = 1 / particles
        best, worst = counts[:, chosen]
        uniforms = _uniforms(number, particles) * totals[chosen]
        best += uniforms < best
        worst += uniforms >= totals[chosen] - worst
        totals[chosen] += 1
    return np.stack([ends[:, 0], 1 - ends.sum(axis=1), ends[:, 1]]).transpose(3, 0, 2, 1)


@cache
def _uniforms(number: int, particles: int) -> Singles:
    """Evenly spread, and the same for everyone, so that a person's result depends on their data alone."""
    return (np.random.default_rng(number).permutation(particles).astype(np.float32) + 0.5) / particles


def _survivors(weights: Singles) -> Indices:
    """Systematic resampling within each row, as positions in the flattened array."""
    particles = weights.shape[1]
    edges = weights.cumsum(axis=1)
    copies = np.diff((edges / edges[:, -1:] * particles + 0.5).astype(np.intp), axis=1, prepend=0)
    return np.repeat(np.arange(weights.size), copies.ravel())


def polynomial_terms(agent_beta: Array) -> Array:
    """(terms, *shape): what `Beliefs.terms` are multiplied by."""
    low, high = np.log(AGENT_BETAS)
    return np.moveaxis(
        chebyshev.chebvander(2 * (np.log(agent_beta) - low) / (high - low) - 1, len(NODES) - 1), -1, 0
    )


class Beliefs:
    """The observer's beliefs through every sequence of a data set, as polynomials in the agent's beta.

    Attributes
    ----------
    terms
        (terms, foods, machines, moments). A sequence has one moment more than it has observed choices.
    first_moment
        For the table's row that begins each sequence, its first moment.
    """

    def __init__(self, data: Sequences) -> None:
        low, high = np.log(AGENT_BETAS)
        betas = np.exp(low + (NODES + 1) / 2 * (high - low))
        to_terms = np.linalg.inv(polynomial_terms(betas).T)
        chosen, left, right = (data.options.codes[column] for column in ("choice", "left", "right"))
        pairs = np.column_stack([chosen, left + right - chosen])
        parts = []
        for rows, length in zip(data.rows.T, data.lengths, strict=True):
            watched = rows[:length][data.observed[rows[:length]]]
            at_nodes = follow(pairs[watched].tolist(), data.options.count, betas)
            parts.append(np.tensordot(to_terms, at_nodes, 1).astype(np.float32))
        self.terms = np.concatenate(parts, axis=-1)
        self.first_moment = np.zeros(len(data.table), np.intp)
        self.first_moment[data.rows[0]] = np.cumsum([0, *(part.shape[-1] for part in parts[:-1])])

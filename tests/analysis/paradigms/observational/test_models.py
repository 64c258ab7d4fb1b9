"""The models against plain loops, and the complete one against exact enumeration."""

import math
from collections import defaultdict
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from virtual import protocol_with

from sociolab.analysis import fit, simulate
from sociolab.analysis.fitting.likelihood import Likelihood
from sociolab.analysis.models import find_models
from sociolab.analysis.models.binding import Binding
from sociolab.analysis.models.sequences import Sequences
from sociolab.analysis.paradigms.observational.hidden_outcomes import follow

CORE = ["participant_id", "block", "trial", "agent", "actor", "left", "right", "choice"]
MACHINES = ["agent_best", "agent_mid", "agent_worst"]
WORTH = np.array([3, 2, 1])
SHORT = protocol_with("observational", observed_trials=10, own_trials=5)


def divergence(after, before):
    return sum(a * math.log(a / b) for a, b in zip(after, before, strict=True))


class Weights:
    """The paper's approximate inverse RL, with three weights of which the middle one is 1."""

    def __init__(self, p):
        self.p, self.foods = p, {machine: np.ones(3) / 3 for machine in MACHINES}

    def worths(self, machine):
        return self.foods[machine] @ WORTH, self.foods[machine] @ WORTH[::-1]

    def watch(self, chosen, other):
        before, weights = self.foods[chosen], np.array([self.p["weight_best"], 1, self.p["weight_worst"]])
        for machine, own in ((chosen, weights), (other, weights[::-1])):
            self.foods[machine] = self.foods[machine] * own / (self.foods[machine] @ own)
        update, decay = divergence(self.foods[chosen], before), self.p.get("decay", 0)
        self.foods = {machine: (1 - decay) * foods + decay / 3 for machine, foods in self.foods.items()}
        return update


class Enumeration(Weights):
    """Every set of Dirichlet counts that the agent could hold, with its exact probability."""

    def __init__(self, p):
        super().__init__(p)
        self.chances = {((1, 1, 1),) * 3: 1.0}

    def watch(self, chosen, other):
        before, after = self.foods[chosen], defaultdict(float)
        taken, passed = MACHINES.index(chosen), MACHINES.index(other)
        for counts, chance in self.chances.items():
            values = [(3 * best + 2 * mid + worst) / (best + mid + worst) for best, mid, worst in counts]
            chance /= 1 + math.exp(-self.p["agent_beta"] * (values[taken] - values[passed]))
            for food, count in enumerate(counts[taken]):
                grown = tuple(n + (kind == food) for kind, n in enumerate(counts[taken]))
                after[*counts[:taken], grown, *counts[taken + 1 :]] += chance * count / sum(counts[taken])
        self.chances = after
        mean = np.average(list(after), axis=0, weights=list(after.values()))
        self.foods = dict(zip(MACHINES, mean / mean.sum(axis=1, keepdims=True), strict=True))
        return divergence(self.foods[chosen], before)


class Copying:
    def __init__(self, p):
        self.p, self.values = p, dict.fromkeys(MACHINES, 0.5)

    def worths(self, machine):
        return self.values[machine], 1 - self.values[machine]

    def watch(self, chosen, other):
        error = 1 - self.values[chosen]
        self.values[chosen] += self.p["alpha"] * error
        self.values[other] += self.p.get("alpha_unchosen", 0) * (0 - self.values[other])
        return error


class Orders:
    def __init__(self, p):
        self.p, self.belief = p, dict.fromkeys(permutations(MACHINES), 1 / 6)

    def worths(self, machine):
        place = sum(chance * order.index(machine) for order, chance in self.belief.items())
        return 3 - place, 1 + place

    def watch(self, chosen, other):
        before, kept = self.belief, self.p["consistency"]
        joint = {o: b * (kept if o.index(chosen) < o.index(other) else 1 - kept) for o, b in before.items()}
        self.belief = {order: chance / sum(joint.values()) for order, chance in joint.items()}
        return divergence(self.belief.values(), before.values())


PLAIN = {
    "inverse-rl": Weights,
    "inverse-rl-decay": Weights,
    "inverse-rl-full": Enumeration,
    "imitation": Copying,
    "imitation-cf": Copying,
    "rank-order": Orders,
}


def plainly(name, p, trials):
    """One person's trial-wise values."""
    rows, signal = [], "prediction_error" if name.startswith("imitation") else "kl_divergence"
    for _, block in trials.dropna(subset="choice").groupby("block"):
        observer = PLAIN[name](p)
        for row in block.itertuples():
            other, values = row.right if row.choice == row.left else row.left, {}
            for suffix, machine in (("", row.choice), ("_unchosen", other)):
                to_agent, reverse = observer.worths(machine)
                values[f"value_agent{suffix}"] = to_agent
                values[f"value_self{suffix}"] = to_agent if row.agent == "similar" else reverse
            if row.actor == "agent":
                values[signal] = observer.watch(row.choice, other)
            else:
                lead = values["value_self"] - values["value_self_unchosen"]
                values["choice_probability"] = 1 / (1 + math.exp(-p["beta"] * lead))
            rows.append(values)
    return pd.DataFrame(rows)


@pytest.fixture(scope="module")
def ragged():
    """Two people with a miss, a lost watched trial, and blocks of unequal length."""
    trials = simulate(SHORT, subjects=2, seed=4, parameters={"beta": 1}).trials[CORE]
    trials.loc[[2, 18], "choice"] = None
    return trials.drop(range(40, 45)).reset_index(drop=True)


@pytest.mark.parametrize("name", PLAIN)
def test_the_likelihood_and_trial_values_match_a_plain_version(ragged, name):
    assert list(PLAIN) == [model.name for model in find_models(SHORT)]
    (model,), units = find_models(SHORT, name), pd.factorize(ragged.participant_id)[0]
    likelihood = Likelihood(Binding(model, Sequences(ragged, SHORT, model, units)))
    spreads = np.random.default_rng(1).normal(size=(len(model.free), 2, 2))
    points = likelihood.centre[..., None] + likelihood.spread[..., None] * spreads
    batched, (values, _) = likelihood(points, np.arange(2)), likelihood.trial_values(points[:, 1])
    error = 0.03 if name == "inverse-rl-full" else 1e-9  # of 4,096 particles
    for unit in range(2):
        for point in range(2):
            p = dict(zip(model.free, likelihood.natural(points)[:, point, unit], strict=True))
            expected = plainly(name, p, ragged[units == unit])
            total = np.log(expected["choice_probability"]).sum()
            assert batched[point, unit] == pytest.approx(total, rel=error)
        found = pd.DataFrame(values)[(units == unit) & ragged["choice"].notna()][list(expected)]
        assert found.to_numpy() == pytest.approx(expected.to_numpy(), abs=error, nan_ok=True)


def test_more_particles_converge_on_exact_enumeration():
    choices = [(0, 1), (0, 2), (1, 2), (2, 0), (0, 1), (1, 2), (0, 2), (1, 0), (0, 1), (0, 2), (1, 2), (0, 1)]
    betas, exact = np.array([0.5, 3.0, 12.0]), []
    for beta in betas:
        observer = Enumeration({"agent_beta": beta})
        for chosen, other in choices:
            observer.watch(MACHINES[chosen], MACHINES[other])
            exact.append(list(observer.foods.values()))
    exact = np.reshape(exact, (len(betas), len(choices), 3, 3)).transpose(0, 3, 2, 1)
    for particles in (2**10, 2**14, 2**18):  # a bias would not shrink with the Monte Carlo error
        assert np.abs(follow(choices, 3, betas, particles)[..., 1:] - exact).max() < 2 / math.sqrt(particles)


@pytest.mark.parametrize("name", ["inverse-rl-decay", "imitation-cf", "inverse-rl-full"])
def test_simulated_people_follow_the_plain_version(name):
    played = simulate(SHORT, name, subjects=1, seed=3)
    expected = plainly(name, played.parameters.set_index("parameter")["value"].to_dict(), played.trials)
    error = 0.03 if name == "inverse-rl-full" else 1e-9
    assert played.values[list(expected)].to_numpy() == pytest.approx(
        expected.to_numpy(), abs=error, nan_ok=True
    )


@pytest.mark.parametrize("truth", ["inverse-rl", "imitation"])
def test_inverse_rl_and_imitation_are_told_apart_with_the_dissimilar_agent(truth):
    trials = (
        simulate("observational", truth, subjects=150, seed=0).trials[CORE].query("agent == 'dissimilar'")
    )
    result = fit(trials, "observational", ["inverse-rl", "imitation"], progress=False, method="ml")
    assert result.selection().set_index("model")["pxp"][truth] > 0.95

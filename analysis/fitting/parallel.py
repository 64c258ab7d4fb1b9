"""Sampling several models at once, one to a core."""

import pickle
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd
from threadpoolctl import threadpool_limits

from ...protocols.errors import InputError
from ..common.arrays import Indices
from ..models.binding import Binding
from ..models.sequences import Sequences
from ..models.serialisation import Serialised
from .bayes.group import GroupModel
from .bayes.sampler import Draws, sample_posterior
from .likelihood import Likelihood
from .posterior_fit import PosteriorFit, Sampling


class SamplingJob(NamedTuple):
    number: int
    model: str
    trials: pd.DataFrame
    units: Indices
    group: GroupModel
    sampling: Sampling


def sample_all(fits: Sequence[PosteriorFit], workers: int | None) -> Iterator[tuple[int, Draws]]:
    """Each fit's place and its draws, as they finish. The draws do not depend on the number of workers."""
    if len(fits) > 1 and workers != 1 and (serialised := _serialised(fits)):
        from ..common.workers import on_cores

        jobs = [
            SamplingJob(number, fit.model.name, fit.cohort.trials, fit.cohort.units, fit.group, fit.sampling)
            for number, fit in enumerate(fits)
        ]
        yield from on_cores(_run, serialised, sorted(jobs, key=lambda job: -job.group.size), workers)
    else:
        yield from enumerate(_sample(fit.likelihood, fit.group, fit.sampling) for fit in fits)


def _serialised(fits: Sequence[PosteriorFit]) -> Serialised | None:
    """None for a protocol or model that only this process can know."""
    try:
        return Serialised.pack(fits[0].cohort.protocol, list(dict.fromkeys(fit.model for fit in fits)))
    except (InputError, TypeError, pickle.PicklingError):
        return None


def _run(serialised: Serialised, job: SamplingJob) -> tuple[int, Draws]:
    protocol, models = serialised.unpack()
    model = models[job.model]
    likelihood = Likelihood(Binding(model, Sequences(job.trials, protocol, model, job.units)))
    return job.number, _sample(likelihood, job.group, job.sampling)


def _sample(likelihood: Likelihood, group: GroupModel, sampling: Sampling) -> Draws:
    with threadpool_limits(1):  # its matrices are too small to share
        return sample_posterior(likelihood, group, sampling.ess, sampling.seed)

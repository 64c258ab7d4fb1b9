"""Posterior draws as a NetCDF file in the layout that ArviZ opens."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ..common.arrays import Array
from .posterior_fit import PosteriorFit


def write_draws(fits: Sequence[PosteriorFit], folder: Path) -> None:
    """One file for each fit, named after its model and any level that it was fitted apart for."""
    names = [
        re.sub(
            r"[^\w-]", "_", "_".join(map(str, [fit.model.name, *fit.cohort.level.values()])), flags=re.ASCII
        )[:80]
        for fit in fits
    ]
    for number, (fit, name) in enumerate(zip(fits, names, strict=True)):
        repeated = name.lower() in map(str.lower, names[:number])
        _write(fit, folder / f"{name}{f'_{number}' * repeated}.nc")


def _write(fit: PosteriorFit, path: Path) -> None:
    """The group's draws are the `posterior`. People's are fewer, so they are the group `people`."""
    import h5netcdf

    names, design = list(fit.model.free), fit.cohort.design
    parameters, terms = np.nonzero(fit.group.free[1:].T)
    pairs = [f"{names[first]}, {names[second]}" for second, first in zip(*fit.group.pairs, strict=True)]
    labels = [
        f"{names[parameter]}, {design.names[term + 1]}"
        for parameter, term in zip(parameters, terms, strict=True)
    ]
    variables = {"link_mean": (fit.coefficients[:, 0], "parameter", names)}
    variables["effect"] = (
        fit.coefficients[:, terms + 1, parameters] / design.units[terms + 1],
        "term",
        labels,
    )
    variables |= {name: (draws, "parameter", names) for name, draws in fit.variations().items()}
    variables |= {
        name: (draws, "pair", pairs)
        for name, (_, draws) in zip(("correlation", "session_correlation"), fit.spreads, strict=False)
    }
    units = fit.cohort.labels.astype(str).agg(", ".join, axis=1).tolist()
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5netcdf.File(path, "w-") as file:
        posterior, people = file.create_group("posterior"), file.create_group("people")
        posterior.attrs.update(inference_library="sociolab", inference_library_version=version("sociolab"))
        for name, (draws, dimension, coordinates) in variables.items():
            if coordinates:
                _add(posterior, name, fit.by_chain(draws).swapaxes(0, 1), dimension, coordinates)
        for name, draws in zip(names, fit.likelihood.natural(fit.draws.people.astype(float)), strict=True):
            _add(people, name, draws[None].astype(np.float32), "unit", units)


def _add(group: Any, name: str, draws: Array, dimension: str, coordinates: Sequence[str]) -> None:
    import h5py  # type: ignore[import-untyped]

    axes = {
        "chain": np.arange(len(draws)),
        "draw": np.arange(draws.shape[1]),
        dimension: np.array(coordinates, h5py.string_dtype()),
    }
    for axis, values in axes.items():
        if axis not in group.dimensions:
            group.dimensions[axis] = len(values)
            group.create_variable(axis, (axis,), values.dtype)[:] = values
    group.create_variable(name, tuple(axes), data=draws)

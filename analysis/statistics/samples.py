"""Checking samples, and drawing from them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ...protocols.errors import InputError
from ..common.arrays import Array

MIN_DRAWS, MAX_DRAWS = 100, 1_000_000
_BATCH = 60_000  # numbers at a time: enough to keep NumPy busy, few enough to stay in the cache


def complete(minimum: int, **samples: ArrayLike | pd.DataFrame) -> Array:
    """Samples of the same people as columns, without the people who lack a value."""
    arrays = {name: _numbers(name, sample) for name, sample in samples.items()}
    if len({len(array) for array in arrays.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(array)}" for name, array in arrays.items())
        raise InputError(f"paired values must be equally many, but {lengths}")
    indexes = [sample.index for sample in samples.values() if isinstance(sample, pd.Series | pd.DataFrame)]
    for index in indexes[1:]:
        if not index.equals(indexes[0]) and index.isin(indexes[0]).any():
            raise InputError("values are paired by position, but their indexes disagree; align them first")
    table = np.column_stack(list(arrays.values()))
    table = table[~np.isnan(table).any(axis=1)]
    if len(table) < minimum:
        raise InputError(f"{' and '.join(samples)}: {len(table)} complete values, and {minimum} are needed")
    return table


def two_samples(x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    first, second = complete(2, x=x)[:, 0], complete(2, y=y)[:, 0]
    if np.ptp(np.concatenate([first, second])) == 0:
        raise InputError("all values are equal, so there is nothing to rank")
    return first, second


def differences(x: ArrayLike, y: ArrayLike | None) -> Array:
    pairs = complete(2, x=x) if y is None else complete(2, x=x, y=y)
    values = pairs[:, 0] - pairs[:, 1:].sum(axis=1)
    if not values.any():
        raise InputError("all differences are zero, so there is nothing to rank")
    # 0.3 - 0.2 and 0.2 - 0.1 are a tie, though their floating-point results differ.
    return np.array([float(f"{value:.12g}") for value in values])


def batches(draws: int, size: int) -> Iterator[slice]:
    """Split the draws, each of `size` numbers, into runs of bounded memory."""
    if not MIN_DRAWS <= draws <= MAX_DRAWS:
        raise InputError(f"the number of draws must be from {MIN_DRAWS} to {MAX_DRAWS}, not {draws}")
    step = max(1, _BATCH // size)
    return (slice(start, min(start + step, draws)) for start in range(0, draws, step))


def resample(rng: np.random.Generator, batch: slice, size: int) -> NDArray[np.intp]:
    return rng.integers(size, size=(batch.stop - batch.start, size), dtype=np.intp)


def tally(picks: NDArray[np.intp], kinds: int) -> Array:
    """How often each row of picks holds each of the numbers below `kinds`."""
    places = picks + kinds * np.arange(len(picks))[:, None]
    return np.bincount(places.ravel(), minlength=kinds * len(picks)).reshape(-1, kinds).astype(float)


def _numbers(name: str, sample: ArrayLike | pd.DataFrame) -> Array:
    try:
        values = pd.DataFrame(sample).astype("Float64").to_numpy(dtype=float, na_value=np.nan)  # type: ignore[arg-type]
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a sequence of numbers: {error}") from error
    if np.isinf(values).any():
        raise InputError(f"{name} holds an infinite value")
    if values.shape[1] > 1 and name != "given":
        raise InputError(f"{name} must be one column, not {values.shape[1]}")
    return values

"""One table from a MATLAB file's arrays: vectors of trials, or arrays such as people by trials."""

import json
import math
import struct
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import InputError
from .sheet import MAX_BYTES, column_name

MOST_VALUES = 50_000_000
COMPRESSED = 15
USUAL_AXES = ("participant_id", "block", "trial")
Shape = tuple[int, ...]


def read_matlab(path: Path, axes: Sequence[str], wanted: Collection[str], notes: list[str]) -> pd.DataFrame:
    """A row for each element, numbered from 1. A struct's field is called as in MATLAB: `data.choice`.

    `axes` names the arrays' dimensions, and each becomes a column that counts from 1. The arrays that are
    `wanted` set the table's shape, and a vector along one axis is repeated along the others.
    """
    try:
        arrays = {
            column_name(name): array
            for top, value in _load(path).items()
            if not top.startswith("__")
            for name, array in _arrays(top, value)
        }
    except OverflowError:
        raise InputError(
            f"{path}: it may hold {MOST_VALUES:,} values and {MAX_BYTES // 10**6} "
            "MB at most; save only the trials"
        ) from None
    shape = _table_shape(path, arrays, axes, wanted)
    columns: dict[str, Any] = dict(zip(axes, np.indices(shape).reshape(len(shape), -1) + 1, strict=False))
    unfitting = {}
    for name, array in arrays.items():
        if (spread := _spread(array, shape)) is not None:
            columns[name] = spread.ravel()
        elif name in wanted:
            raise InputError(f"{path}: {name} is {_size(array.shape)}, and the trials are {_size(shape)}")
        else:
            unfitting[name] = array
    if unfitting:
        notes.append(f"Arrays that do not fit the trials were not read: {_listed(unfitting)}.")
    table = pd.DataFrame(columns, pd.RangeIndex(1, math.prod(shape) + 1)).infer_objects()
    full = [name for name, array in arrays.items() if _squeezed(array) == shape]
    empty = table[full].isna().all(axis=1).to_numpy().reshape(shape)
    # People with fewer trials are padded at the end of the last axis.
    padding = np.flip(np.logical_and.accumulate(np.flip(empty, -1), -1), -1).ravel()
    if padding.any():
        notes.append(
            f"{path}: {padding.sum():,} places at the arrays' ends are empty throughout, and no trials."
        )
    return table[~padding]


def _load(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat, whosmat
    from scipy.io.matlab import MatReadError

    try:
        with path.open("rb") as file:
            sizes = [math.prod(shape) for _, shape, _ in whosmat(file)]
            if sum(sizes) > MOST_VALUES or _unpacked_bytes(file) > MAX_BYTES:
                raise OverflowError
            return dict(loadmat(file))
    except NotImplementedError:
        raise InputError(f"{path} is in MATLAB's format 7.3; save it again with save(file, '-v7')") from None
    except (OSError, ValueError, TypeError, IndexError, MatReadError, zlib.error, struct.error) as error:
        reason = getattr(error, "strerror", None) or "this is no MATLAB file, or it is damaged"
        raise InputError(f"{path}: {reason}") from None


def _unpacked_bytes(file: BinaryIO) -> int:
    """What a struct holds is in no header but its tag, which is the start of its compressed stream."""
    file.seek(126)
    if not (order := {b"IM": "<", b"MI": ">"}.get(file.read(2))):  # format 4 has no tags
        return file.seek(0, 2)
    total = 0
    while tag := file.read(8):
        kind, size = struct.unpack(f"{order}II", tag)
        end = file.tell() + size
        if kind == COMPRESSED:
            size = struct.unpack(f"{order}II", zlib.decompressobj().decompress(file.read(1024), 8))[1]
        total += size
        file.seek(end)
    return total


def _arrays(name: str, value: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    """Structs are opened, and the elements of a cell or struct array are stacked along a first axis."""
    if type(value) is not np.ndarray or not value.size:  # MATLAB's own objects, such as tables
        return
    if value.size > MOST_VALUES:
        raise OverflowError
    if value.dtype.names:
        for field in value.dtype.names:
            yield from _arrays(f"{name}.{field}", value[field])
    elif value.dtype.kind in "biuf":
        yield name, value.astype(float)
    elif value.dtype.kind == "U":
        yield name, np.char.strip(value).astype(object)
    elif value.dtype.kind == "O" and value.size == 1:
        yield from _arrays(name, value.item())
    elif value.dtype.kind == "O":
        elements = [dict(_arrays(name, element)) for element in value.ravel()]
        for key in dict.fromkeys(key for element in elements for key in element):
            parts = {at: own[key].squeeze() for at, own in enumerate(elements) if key in own}
            depth = max(part.ndim for part in parts.values())
            parts = {at: part.reshape(part.shape + (1,) * (depth - part.ndim)) for at, part in parts.items()}
            inner = tuple(map(max, zip(*(part.shape for part in parts.values()), strict=True)))
            if value.size * math.prod(inner) > MOST_VALUES:
                raise OverflowError
            stacked = np.full(
                (value.size, *inner), np.nan, np.result_type(*{p.dtype for p in parts.values()})
            )
            for at, part in parts.items():
                stacked[at : at + 1][(slice(None), *(slice(length) for length in part.shape))] = part
            yield key, stacked.reshape(*value.shape, *inner)


def _table_shape(
    path: Path, arrays: dict[str, NDArray[Any]], axes: Sequence[str], wanted: Collection[str]
) -> Shape:
    named = [_squeezed(array) for name, array in arrays.items() if name in wanted and array.size > 1]
    shapes = Counter(named or [_squeezed(array) for array in arrays.values() if array.size > 1])
    if not shapes:
        raise InputError(f"{path} holds no arrays or structs; write a MATLAB table out with writetable")
    ranked = sorted(shapes, key=lambda shape: (shapes[shape], math.prod(shape)), reverse=True)
    deepest = max(ranked, key=len)
    if axes or named or math.prod(deepest) > math.prod(ranked[0]):
        fitting = [shape for shape in ranked if len(shape) == len(axes)] if axes else [deepest]
    else:
        fitting = ranked
    if fitting and len(fitting[0]) == max(len(axes), 1):
        return fitting[0]
    guess = {1: ["trial"], 2: ["participant_id", "trial"]}.get(len(deepest), list(USUAL_AXES))
    if len(deepest) == 2 and deepest[0] > deepest[1]:
        guess.reverse()
    raise InputError(
        f"{path} holds {_listed(arrays)}. Say what each dimension counts in a column file (--columns), "
        f"as in axes = {json.dumps(guess)}"
    )


def _spread(array: NDArray[Any], shape: Shape) -> NDArray[Any] | None:
    own = _squeezed(array)
    if own == shape or not own:
        return np.broadcast_to(array.reshape(own), shape)
    places = [at for at in range(len(shape)) if shape[at : at + len(own)] == own]
    if len(places) > 1:  # as many people as trials: MATLAB's own rule, by which a column runs down the rows
        places = [at for at in places if array.shape[at : at + len(own)] == own]
    if len(places) != 1:
        return None
    return np.broadcast_to(array.reshape(own + (1,) * (len(shape) - places[0] - len(own))), shape)


def _squeezed(array: NDArray[Any]) -> Shape:
    return tuple(length for length in array.shape if length != 1)


def _size(shape: Shape) -> str:
    return " × ".join(map(str, shape))


def _listed(arrays: dict[str, NDArray[Any]]) -> str:
    sizes = [f"{name} ({_size(_squeezed(array) or (1,))})" for name, array in arrays.items()]
    return ", ".join(sizes[:20]) + " and others" * (len(sizes) > 20)

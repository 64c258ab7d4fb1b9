"""A protocol and its models, packed for workers that cannot see the user's files."""

import hashlib
import pickle
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from ...protocols.catalogue import resolve_protocol
from ...protocols.errors import InputError
from ...protocols.paradigm import load_paradigm
from ...protocols.protocol import Protocol
from ...protocols.scripts import is_script, load_script
from . import Model, find_models
from .lookup import ModelSource

_UNPACKING = threading.Lock()  # a Dask worker's threads share their modules


@dataclass(frozen=True)
class SourceFile:
    """A user's Python file as it was when the study began."""

    path: str
    source: bytes

    @classmethod
    def read(cls, path: str | Path) -> "SourceFile":
        if not Path(path).is_file():
            raise InputError(f"{path}: no such Python file")
        return cls(str(Path(path).resolve()), Path(path).read_bytes())

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.source.replace(b"\r\n", b"\n")).hexdigest()


@dataclass(frozen=True)
class Serialised:
    """Each of `models` is a name, a script or a pickled model. With none, they are all of the paradigm's."""

    settings: bytes
    paradigm: str | SourceFile
    models: tuple[str | SourceFile | bytes, ...] | None

    @classmethod
    def pack(cls, protocol: Protocol, models: Sequence[ModelSource] | None) -> "Serialised":
        if type(protocol) is not load_paradigm(protocol.paradigm).only_class("rules", Protocol):
            raise InputError(f"workers cannot import {type(protocol).__name__}: put it in a paradigm script")
        return cls(
            pickle.dumps(protocol.model_dump(mode="json", exclude={"paradigm", "images", "font"})),
            SourceFile.read(protocol.paradigm) if is_script(protocol.paradigm) else protocol.paradigm,
            None if models is None else tuple(map(_pack_model, models)),
        )

    def unpack(self) -> tuple[Protocol, dict[str, Model]]:
        with _UNPACKING:
            return _unpack(self)

    def describe(self) -> dict[str, Any]:
        """What identifies the protocol and the scripts, wherever their files lie."""
        scripts: dict[str, list[str]] = {}
        for part in (self.paradigm, *(self.models or ())):
            if isinstance(part, SourceFile):
                scripts.setdefault(Path(part.path).name, []).append(part.digest)
        paradigm = Path(self.paradigm.path).name if isinstance(self.paradigm, SourceFile) else self.paradigm
        return {
            "protocol": {"paradigm": paradigm, **pickle.loads(self.settings)},
            "scripts": scripts,
        }


def _pack_model(source: ModelSource) -> str | SourceFile | bytes:
    if isinstance(source, str | Path):
        return SourceFile.read(source) if is_script(str(source)) else str(source)
    # Classes travel whole, because a worker may be unable to import the module that holds them.
    homes = {kind.__module__ for kind in (source if isinstance(source, type) else type(source)).__mro__[:-1]}
    theirs = homes.intersection(sys.modules) - cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in theirs if not name.startswith("sociolab.")]
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        return bytes(cloudpickle.dumps(source))
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


@lru_cache(maxsize=4)
def _unpack(serialised: Serialised) -> tuple[Protocol, dict[str, Model]]:
    def opened(part: str | SourceFile | bytes) -> Any:
        if isinstance(part, SourceFile):
            return _import(part)
        return pickle.loads(part) if isinstance(part, bytes) else part

    protocol = resolve_protocol(
        {**pickle.loads(serialised.settings), "paradigm": opened(serialised.paradigm)}, "study"
    )
    models = find_models(
        protocol, None if serialised.models is None else list(map(opened, serialised.models))
    )
    return protocol, {model.name: model for model in models}


@cache
def _import(script: SourceFile) -> str:
    """The path under which this very version is imported, so that no worker runs one that it saw earlier."""
    with TemporaryDirectory() as folder:
        stand_in = Path(folder).resolve() / "script.py"
        code = f"__file__ = {script.path!a}\nexec(compile({script.source!r}, __file__, 'exec'))\n"
        stand_in.write_text(code, "utf-8")
        load_script(stand_in)
    return str(stand_in)

"""Finding a paradigm's models, and a user's own."""

from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from ...protocols.errors import InputError
from ...protocols.paradigm import load_paradigm
from ...protocols.protocol import Protocol
from ...protocols.scripts import is_script, load_script, subclasses_in
from ...protocols.settings import one_of
from .model import WITH_TIMES, Model, with_times
from .parameters import Parameter

ModelSource = str | Path | Model | type[Model]
MAX_PARAMETERS = 30


def default_model(protocol: Protocol) -> Model:
    """The model that the paradigm names as `DEFAULT_MODEL`, or else its first."""
    name = getattr(_module(protocol), "DEFAULT_MODEL", None)
    return find_models(protocol, name)[0]


def find_models(protocol: Protocol, wanted: ModelSource | Iterable[ModelSource] | None = None) -> list[Model]:
    """Models from their names, `.py` files, classes or objects.

    By default, all of the paradigm's that explain the same answers as its first.
    """
    if wanted is None:
        models = _models_in(_module(protocol))
        models = [model for model in models if _subject(model) == _subject(models[0])]
    else:
        sources = [wanted] if isinstance(wanted, str | Path | Model | type) else wanted
        models = [model for source in sources for model in _resolve(source, protocol)]
    if not models:
        raise InputError("name at least one model")
    names = [model.name for model in models]
    for model in models:
        if names.count(model.name) > 1:
            raise InputError(f"two of the models are called {model.name!r}")
        if not 1 <= len(model.free) <= MAX_PARAMETERS:
            raise InputError(f"the model {model.name} must have 1 to {MAX_PARAMETERS} parameters")
        for name, parameter in model.free.items():
            if not isinstance(parameter, Parameter):
                raise InputError(f"the model {model.name}: {name} must be a Rate(), Positive() or Real()")
    return models


def _subject(model: Model) -> tuple[bool, bool, list[str]]:
    return model.chooses, model.timed, model.predicts


def _module(protocol: Protocol) -> ModuleType:
    return load_paradigm(protocol.paradigm).module("models")


def _resolve(source: ModelSource, protocol: Protocol) -> list[Model]:
    if isinstance(source, Model):
        return [source]
    if isinstance(source, type):
        return [source()]
    if is_script(str(source)):
        return _models_in(load_script(Path(source)))
    known = {model.name.lower(): model for model in _models_in(_module(protocol))}
    if str(source).lower().endswith(WITH_TIMES) and str(source).lower() not in known:
        return [with_times(model) for model in _resolve(str(source)[: -len(WITH_TIMES)], protocol)]
    if str(source).lower() not in known:
        raise InputError(f"{protocol.name} has no model {str(source)!r}; {one_of(source, known)}")
    return [known[str(source).lower()]]


def _models_in(module: ModuleType) -> list[Model]:
    """A module's `MODELS`, or else one of each class in it that has parameters."""
    if hasattr(module, "MODELS"):
        return list(module.MODELS)
    models = [found() for found in subclasses_in(module, Model) if found.parameters]
    if not models:
        raise InputError(f"{module.__file__} defines no subclass of Model with parameters")
    return models

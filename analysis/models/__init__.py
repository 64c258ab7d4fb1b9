"""The model interface. Beside it, each built-in paradigm has a module of its name."""

from ..common.arrays import Array
from .layout import Layout, layout_of
from .lookup import default_model, find_models
from .model import Model, Values
from .parameters import Parameter, Positive, Rate, Real, Split
from .step import Step

__all__ = [
    "Array",
    "Layout",
    "Model",
    "Parameter",
    "Positive",
    "Rate",
    "Real",
    "Split",
    "Step",
    "Values",
    "default_model",
    "find_models",
    "layout_of",
]

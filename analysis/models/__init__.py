"""The model interface. Beside it, each built-in paradigm has a module of its name."""

from ..common.arrays import Array
from .layout import Layout, layout_of
from .lookup import default_model, find_models
from .model import Model, Values, with_times
from .parameters import Parameter, Positive, Rate, Real, Split
from .responses import Amount, Rating
from .step import Step
from .timed import Timed

__all__ = [
    "Amount",
    "Array",
    "Layout",
    "Model",
    "Parameter",
    "Positive",
    "Rate",
    "Rating",
    "Real",
    "Split",
    "Step",
    "Timed",
    "Values",
    "default_model",
    "find_models",
    "layout_of",
    "with_times",
]

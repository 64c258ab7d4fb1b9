"""Linear, logistic and robust mixed models with one grouping factor, from lme4-style formulas."""

from .compare import compare_mixed_models
from .fit import mixed_model
from .result import MixedModel

__all__ = ["MixedModel", "compare_mixed_models", "mixed_model"]

"""Fitting models to trial tables, and comparing them."""

from .api import FILES, Fit, fit, fit_checked
from .model_fit import ModelFit

__all__ = ["FILES", "Fit", "ModelFit", "fit", "fit_checked"]

from .alignment import align, find_pulses
from .fitting import Fit, fit
from .models import Layout, Model, Positive, Rate, Real, Step
from .models.simulation import play, simulate
from .paradigms.observational.measures import choice_ratios, social_information
from .paradigms.self_other.measures import self_other_exclusions
from .pipeline.api import Statistics, stats
from .recovery import Recovery, recover
from .report import Page
from .statistics import (
    compare_correlations,
    compare_dependent_correlations,
    correlation,
    fdr,
    mediation,
    rank_sum_bayes_factor,
    rank_sum_test,
    robust_regression,
    signed_rank_bayes_factor,
    signed_rank_test,
)
from .statistics.mixed import MixedModel, compare_mixed_models, mixed_model

__all__ = [
    "Fit",
    "Layout",
    "MixedModel",
    "Model",
    "Page",
    "Positive",
    "Rate",
    "Real",
    "Recovery",
    "Statistics",
    "Step",
    "align",
    "choice_ratios",
    "compare_correlations",
    "compare_dependent_correlations",
    "compare_mixed_models",
    "correlation",
    "fdr",
    "find_pulses",
    "fit",
    "mediation",
    "mixed_model",
    "play",
    "rank_sum_bayes_factor",
    "rank_sum_test",
    "recover",
    "robust_regression",
    "self_other_exclusions",
    "signed_rank_bayes_factor",
    "signed_rank_test",
    "simulate",
    "social_information",
    "stats",
]

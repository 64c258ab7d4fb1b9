"""Rank tests, Bayes factors, correlations, robust regression and mediation."""

from .bayes_factors import BayesFactor, rank_sum_bayes_factor, signed_rank_bayes_factor
from .correlations import (
    Correlation,
    CorrelationDifference,
    compare_correlations,
    compare_dependent_correlations,
    correlation,
    fdr,
)
from .huber import robust_regression
from .indirect import Mediation, mediation
from .ranks import RankTest, rank_sum_test, signed_rank_test

__all__ = [
    "BayesFactor",
    "Correlation",
    "CorrelationDifference",
    "Mediation",
    "RankTest",
    "compare_correlations",
    "compare_dependent_correlations",
    "correlation",
    "fdr",
    "mediation",
    "rank_sum_bayes_factor",
    "rank_sum_test",
    "robust_regression",
    "signed_rank_bayes_factor",
    "signed_rank_test",
]

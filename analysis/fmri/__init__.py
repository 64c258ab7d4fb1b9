"""Model-based fMRI. Reading a study and exporting its regressors work without the fmri extra."""

from .evidence import compare_evidence
from .export import export_regressors
from .first_level import first_level
from .group import group_level
from .inputs import GlmInputs, read_study
from .results import GroupResult
from .simulator import simulate_bold
from .specification import Glm

__all__ = [
    "Glm",
    "GlmInputs",
    "GroupResult",
    "compare_evidence",
    "export_regressors",
    "first_level",
    "group_level",
    "read_study",
    "simulate_bold",
]

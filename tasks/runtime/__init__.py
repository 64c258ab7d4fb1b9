"""The one loop that plays every paradigm. A task's script needs only these names."""

from .decisions import count_presses, pick, slide
from .steps import Phase, Phases, Remark, Remember, Response, Result, Slots, Update
from .task import Task

__all__ = [
    "Phase",
    "Phases",
    "Remark",
    "Remember",
    "Response",
    "Result",
    "Slots",
    "Task",
    "Update",
    "count_presses",
    "pick",
    "slide",
]

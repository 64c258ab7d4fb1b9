"""The one loop that plays every paradigm. A task's script needs only these names."""

from .slider import slide
from .steps import Phase, Phases, Remark, Remember, Response, Result, Slots, Update
from .task import Task

__all__ = ["Phase", "Phases", "Remark", "Remember", "Response", "Result", "Slots", "Task", "Update", "slide"]

"""The rig of each step, and the runs that it has there."""

from functools import lru_cache
from pathlib import Path

from ...hardware.rig import Rig
from ...protocols.study.file import TaskStep
from ...protocols.study.steps import StudyStep
from ...protocols.timing import Mode
from ..runtime.plan import PREPARATION
from ..runtime.rigs import load_rig


def rig_of(step: StudyStep) -> Rig:
    path = Path(step.rig)
    return _load(step.rig, path.stat().st_mtime_ns if path.suffix and path.is_file() else 0)


@lru_cache(maxsize=64)
def _load(source: str, _version: int) -> Rig:
    return load_rig(source)


def mode_in(step: StudyStep) -> Mode:
    """A form waits for no scanner, even in the bore."""
    return "fmri" if isinstance(step.settings, TaskStep) and rig_of(step).scanner else "behavioural"


def runs_of(step: StudyStep) -> list[int]:
    if not isinstance(step.settings, TaskStep):
        return [PREPARATION]
    return step.settings.runs or list(range(1, step.protocol.timing[mode_in(step)].runs + 1))

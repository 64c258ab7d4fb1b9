"""A user's own Python file: importing it, and telling its exceptions without the machinery's frames."""

import importlib.util
import sys
import traceback
import zlib
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from .errors import InputError

Found = TypeVar("Found")
SCRIPT_PREFIX = "sociolab_script_"  # of the module names that users' files get
_HINTS = {
    "truth value of an array": "A model runs on arrays: use np.where(condition, a, b) in place of `if`.",
    "converted to Python scalars": "A model runs on arrays: use np.exp and np.log in place of math's.",
    "could not be broadcast": "A model runs on arrays: start values from trial.per_option(0.5), not a list.",
    "Values' object is not subscriptable": 'Write p.alpha, not p["alpha"].',
}


def explain_script_error(error: BaseException) -> str | None:
    """None if the exception did not pass through a user's file."""
    frames = [
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").startswith(SCRIPT_PREFIX)
    ]
    if not frames and not isinstance(error, SyntaxError):
        return None
    lines = [*traceback.StackSummary.extract(frames).format(), *traceback.format_exception_only(error)]
    hints = [hint for sign, hint in _HINTS.items() if sign in str(error)]
    return "".join([*lines, *hints]).rstrip()


def is_script(paradigm: str) -> bool:
    return paradigm.endswith(".py")


def subclasses_in(module: ModuleType, base: type[Found]) -> list[type[Found]]:
    classes = [value for value in vars(module).values() if isinstance(value, type)]
    return [found for found in classes if issubclass(found, base) and found.__module__ == module.__name__]


def load_script(path: Path) -> ModuleType:
    """Import a user's own Python file, once."""
    name = f"{SCRIPT_PREFIX}{zlib.crc32(bytes(path.resolve())):x}"
    if name not in sys.modules:
        specification = importlib.util.spec_from_file_location(name, path)
        if not path.is_file() or specification is None or specification.loader is None:
            raise InputError(f"{path}: no such Python file")
        sys.modules[name] = importlib.util.module_from_spec(specification)
        try:
            specification.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]

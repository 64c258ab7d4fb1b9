"""Optional libraries, and what to tell a user who lacks one."""

from importlib import import_module
from importlib.metadata import requires
from types import ModuleType

from ...protocols.errors import InputError


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with one of sociolab's extras.

    Raises
    ------
    InputError
        With the command that installs the extra, if the module or one that it needs is absent.
    """
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        needs = (line.split(";")[0] for line in requires("sociolab") or [] if f'"{extra}"' in line)
        packages = " ".join(f'"{need}"' for need in needs)
        raise InputError(
            f"this needs {error.name or module}, which comes with sociolab's {extra} extra: "
            f"in your clone of sociolab, run python bootstrap.py --extra {extra}, "
            f'or pip install ".[{extra}]" for an environment of your own. '
            f"With no clone: pip install {packages}"
        ) from None

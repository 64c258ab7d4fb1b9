"""Stand-ins for the libraries that a browser lacks. They can be imported, and using one says which it is."""

import sys
from collections.abc import Collection, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn


class AbsentError(Exception):
    pass


class Absent:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> "Absent":
        if name.startswith("__"):
            raise AttributeError(name)
        return Absent(f"{self._name}.{name}")

    def __call__(self, *_: object, **__: object) -> "Absent":
        # Our own modules prepare to paint as they are imported, and nothing looks at the result.
        frame: Any = sys._getframe(1)
        while frame.f_code.co_name != "<module>" and frame.f_back:
            frame = frame.f_back
        if frame.f_code.co_name != "<module>" or not frame.f_globals["__name__"].startswith("sociolab."):
            self._refuse()
        return self

    def __mro_entries__(self, _: object) -> tuple[type, ...]:
        return (type(self._name, (), {}),)

    def _in_a_type(self, _: object) -> Any:
        return Any

    def _refuse(self, *_: object) -> NoReturn:
        raise AbsentError(f"it uses {self._name}, which a browser does not have")

    __or__ = __ror__ = __getitem__ = _in_a_type
    __iter__ = __len__ = __float__ = __index__ = __format__ = __str__ = _refuse


class AbsentFinder(MetaPathFinder, Loader):
    def __init__(self, libraries: Collection[str]) -> None:
        self._libraries = libraries

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name.split(".")[0] in self._libraries else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = Absent(module.__name__).__getattr__

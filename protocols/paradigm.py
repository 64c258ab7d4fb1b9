"""The one declaration of a paradigm, for built-ins and for a lab's own alike."""

from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Literal, TypeVar

from .errors import InputError
from .scripts import is_script, load_script, subclasses_in
from .settings import read_toml

BUILT_IN = Path(__file__).with_name("paradigms")
Part = Literal["rules", "task", "models", "figures", "analyses"]
Found = TypeVar("Found")


@dataclass(frozen=True)
class Paradigm:
    """Set `PARADIGM` to one of these, in the file that holds the paradigm's `Protocol`.

    A part is given as a module's name, and is imported when it is first needed. A part that is not named is
    looked for in the declaring file, so a paradigm in one file needs no declaration.

    Attributes
    ----------
    paper, doi
        The source, such as "Cutler et al. (2021)". Reports cite it.
    task
        Defines one `Task`.
    models
        Defines `Model` classes or a list `MODELS`, and may set `DEFAULT_MODEL` and `LAYOUT`.
    figures
        May define `add_behaviour(page, fit)`, for the report of a fit.
    analyses
        May define `analyse(pipeline)`, the paper's own statistics.
    glm
        The built-in first-level model that `sociolab glm` uses. By default the protocol's `[design]`.
    score
        The column or expression that measures performance. By default `correct`, `payoff` or `outcome`.
    """

    paper: str | None = None
    doi: str | None = None
    task: str | None = None
    models: str | None = None
    figures: str | None = None
    analyses: str | None = None
    glm: str | None = None
    score: str | None = None
    rules: str = ""  # the declaring module, which `load_paradigm` fills in

    def module(self, part: Part) -> ModuleType:
        return import_module(getattr(self, part) or self.rules)

    def only_class(self, part: Part, base: type[Found]) -> type[Found]:
        module = self.module(part)
        found = subclasses_in(module, base)
        if len(found) != 1:
            raise InputError(
                f"{module.__file__} must define one subclass of {base.__name__}, not {len(found)}"
            )
        return found[0]


def load_paradigm(name: str) -> Paradigm:
    """From a protocol's `paradigm`: a built-in's name, or the path of a lab's script."""
    module = load_script(Path(name)) if is_script(name) else import_module(f".paradigms.{name}", __package__)
    return replace(getattr(module, "PARADIGM", Paradigm()), rules=module.__name__)


def built_in_paradigms() -> list[str]:
    return sorted({read_toml(path).get("paradigm", "") for path in BUILT_IN.glob("*.toml")} - {""})

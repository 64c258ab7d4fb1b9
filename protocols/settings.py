"""TOML files checked against pydantic models, with errors that name the file and the key."""

import difflib
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from .errors import InputError

MAX_FILE_BYTES = 1_000_000
_TOML_MISTAKES = {
    "\N{NO-BREAK SPACE}": "the line has non-breaking spaces, as pasted text often does",
    r"=\s*[\u2018-\u201f]": 'use straight quotes (")',
    r'"[^"]*\\[^n"]': "write paths with / in place of \\",
    r"=\s*\d+,\d+\s*(#|$)": "write decimals with a point",
    r"=\s*(True|False)\b": "write true and false in lower case",
    r"=\s*(?!true|false)[^\W\d]": "put text in quotes",
}
Checked = TypeVar("Checked", bound=BaseModel)


def spelt(pattern: str, wanted: str) -> AfterValidator:
    """For text of one form, with a message in words where pydantic's would show the pattern."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"write {wanted}, not {text!r}")
        return text

    return AfterValidator(check)


Language = Annotated[str, spelt("[a-z]{2,3}", "a language's code in lower case, such as de")]


class Settings(BaseModel):
    """A table of a settings file: no unknown keys, no infinite numbers, no later changes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: a settings file may hold {MAX_FILE_BYTES:,} bytes at most")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: save this file as UTF-8") from None
    except RecursionError:
        raise InputError(f"{path}: its lists or tables are nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}{_toml_hint(path, error)}") from None


def _toml_hint(path: Path, error: tomllib.TOMLDecodeError) -> str:
    if not (place := re.search(r"at line (\d+)", str(error))):
        return ""
    line = path.read_text(encoding="utf-8-sig").split("\n")[int(place[1]) - 1]
    hints = (f"; {hint}" for sign, hint in _TOML_MISTAKES.items() if re.search(sign, line[:200]))
    return f" in `{line[:200].strip()}`{next(hints, '')}"


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Lay `changes` over `base`, table by table. Lists are replaced whole."""
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if both_tables else value
    return merged


class Presets(NamedTuple):
    """The built-in settings files under a folder, which a lab's own file can name in `extends`.

    `read_one` reads a single file, before it is laid over its parent.
    """

    folder: Path
    kind: str
    read_one: Callable[[Path], dict[str, Any]] = read_toml

    def names(self) -> list[str]:
        return sorted(path.stem for path in self.folder.rglob("*.toml"))

    def locate(self, source: str | Path, beside: Path = Path()) -> Path:
        if (name := str(source).lower()) in self.names():
            return next(self.folder.rglob(f"{name}.toml"))
        if not (beside / source).is_file():
            # Windows hides suffixes, so pilot.toml gets typed as pilot, or saved as pilot.toml.txt.
            files = [f"{source}{suffix}" for suffix in (".toml", ".txt", ".toml.txt")]
            near = (f"did you mean {file!r}?" for file in files if (beside / file).is_file())
            hint = next(near, one_of(source, self.names()))
            raise InputError(f"{str(source)!r} is no {self.kind} file or built-in; {hint}")
        return beside / source

    def read(self, path: Path, children: tuple[Path, ...] = ()) -> dict[str, Any]:
        """A file's values, laid over those of all that it extends."""
        if path.resolve() in children:
            raise InputError(f"{path}: extends: this file ends up extending itself")
        values = self.read_one(path)
        if "extends" not in values:
            return values
        try:
            parent = self.locate(str(values.pop("extends")), path.parent)
        except InputError as error:
            raise InputError(f"{path}: extends: {error}") from None
        return merge(self.read(parent, (*children, path.resolve())), values)


def validate(model: type[Checked], values: Mapping[str, Any], source: Path | str) -> Checked:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise InputError(f"{source}: {_explain(model, first)}") from None


def one_of(given: object, allowed: "list[str] | tuple[str, ...] | Mapping[str, Any]") -> str:
    """The tail of a message about an unknown name: the nearest allowed one, or else all of them."""
    near = difflib.get_close_matches(str(given).lower(), list(allowed), n=1, cutoff=0.7)
    return f"did you mean {near[0]!r}?" if near else f"use one of: {', '.join(allowed)}"


def _explain(model: type[BaseModel], problem: ErrorDetails) -> str:
    key = ".".join(str(part + 1) if isinstance(part, int) else part for part in problem["loc"])
    if problem["type"] == "extra_forbidden" and problem["loc"][-1] in (*model.model_fields, "extends"):
        return f"{key}: unknown key here; move {problem['loc'][-1]} above the file's first [table]"
    if problem["type"] == "extra_forbidden":
        return f"{key}: unknown key; {one_of(problem['loc'][-1], _keys_beside(model, problem['loc']))}"
    if problem["type"] == "missing":
        return f"{key}: this key is required"
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}".removeprefix(": ")
    return f"{key}: {problem['msg'][0].lower()}{problem['msg'][1:]}, got {problem['input']!r}"


def _keys_beside(model: type[BaseModel], location: tuple[int | str, ...]) -> list[str]:
    models = [model]
    for part in location[:-1]:
        fields = [m.model_fields[part] for m in models if isinstance(part, str) and part in m.model_fields]
        models = [found for field in fields for found in _models_in(field.annotation)] or models
    return list(dict.fromkeys(key for candidate in models for key in candidate.model_fields))


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [found for part in getattr(annotation, "__args__", ()) for found in _models_in(part)]

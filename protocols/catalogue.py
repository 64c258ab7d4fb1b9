"""Finding a protocol by name or file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .errors import InputError
from .language import in_its_language
from .paradigm import BUILT_IN, built_in_paradigms, load_paradigm
from .protocol import Protocol
from .schedule_checks import check_schedule
from .scripts import explain_script_error, is_script
from .settings import Presets, one_of, read_toml, validate


def built_in_protocols() -> list[str]:
    return PROTOCOLS.names()


def load_protocol(source: str | Path | Protocol) -> Protocol:
    """A built-in protocol by name, or a TOML file, checked in full."""
    if isinstance(source, Protocol):
        return source
    path = PROTOCOLS.locate(source)
    return resolve_protocol(in_its_language({"name": path.stem, **PROTOCOLS.read(path)}), path)


def is_built_in(protocol: Protocol) -> bool:
    return protocol.name in built_in_protocols() and protocol == load_protocol(protocol.name)


def resolve_protocol(values: Mapping[str, Any], source: Path | str) -> Protocol:
    paradigm = values.get("paradigm")
    if not isinstance(paradigm, str):
        raise InputError(f'{source}: begin with a line such as extends = "prosocial"')
    if not is_script(paradigm) and paradigm not in built_in_paradigms():
        raise InputError(f"{source}: paradigm: no {paradigm!r}; {one_of(paradigm, built_in_paradigms())}")
    protocol = validate(load_paradigm(paradigm).only_class("rules", Protocol), values, source)
    try:
        if is_script(paradigm):
            check_schedule(protocol)
        protocol.check_playable()
        protocol.check_markers()
    except ValueError as error:
        raise InputError(f"{source}: {explain_script_error(error) or error}") from None
    return protocol


def _read_with_full_paths(path: Path) -> dict[str, Any]:
    values = read_toml(path)
    for key in ("paradigm", "images", "font"):
        given = values.get(key)
        if isinstance(given, str) and (key != "paradigm" or is_script(given)):
            values[key] = str((path.parent / given).resolve())
            if not Path(values[key]).exists():
                raise InputError(f"{path}: {key}: {values[key]} does not exist")
    return values


PROTOCOLS = Presets(BUILT_IN, "protocol", _read_with_full_paths)

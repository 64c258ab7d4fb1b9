"""What a blinded factor's codes stand for. Nothing in the study knows until it is unblinded."""

import json
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ..errors import InputError
from ..settings import one_of
from ..tsv import write_json
from .file import Level
from .journal import journal_folder
from .study import Study


def unblind(study: Study, factor: str, meanings: Mapping[str, str]) -> None:
    blinded = {name: own.codes for name, own in study.file.factors.items() if own.codes}
    if factor not in blinded:
        raise InputError(
            f"{factor!r} is no blinded factor; {one_of(factor, blinded) if blinded else 'there is none'}"
        )
    try:
        levels = set(TypeAdapter(list[Level]).validate_python(list(meanings.values())))
    except ValidationError:
        levels = set()
    if set(meanings) != set(blinded[factor]) or len(levels) < len(meanings):
        example = " ".join(f"{code}=..." for code in blinded[factor])
        raise InputError(f"give each code a word of its own, as in: {factor} {example}")
    if (path := _key_path(study, factor)).exists():
        raise InputError(f"{factor} is unblinded already; if that key was wrong, remove {path}")
    write_json(path, {"date": datetime.now().astimezone().isoformat(timespec="seconds"), "levels": meanings})


def meanings_of(study: Study, factor: str) -> dict[str, str]:
    """Empty while the factor is blind."""
    path = _key_path(study, factor)
    try:
        return dict(json.loads(path.read_bytes())["levels"]) if path.exists() else {}
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{path} is damaged: remove it, and unblind {factor} again") from None


def _key_path(study: Study, factor: str) -> Path:
    return journal_folder(study.root) / f"unblinded-{factor}.json"

"""A built-in study as a folder to edit."""

import re
from pathlib import Path

from ..errors import InputError
from ..settings import one_of
from ..tsv import create, refuse_existing
from .study import FILE_NAME

TEMPLATES = Path(__file__).with_name("starters")


def template_names() -> list[str]:
    return sorted(path.stem for path in TEMPLATES.glob("*.toml"))


def start_study(folder: Path, name: str) -> list[Path]:
    """Write a study file and the item files that it names."""
    if name not in template_names():
        raise InputError(f"--from: no built-in study {name!r}; {one_of(name, template_names())}")
    text = (TEMPLATES / f"{name}.toml").read_text("utf-8")
    items = re.findall(r'^items = "(.+?)"', text, re.MULTILINE)
    # The mark tells Excel that a CSV file is in UTF-8.
    files = {FILE_NAME: text} | {item: "\ufeff" + (TEMPLATES / item).read_text("utf-8") for item in items}
    refuse_existing(*(folder / file for file in files))
    for file, content in files.items():
        with create(folder / file) as opened:
            opened.write(content)
    return [folder / file for file in files]

"""A built-in protocol as a file to edit."""

import json
import re
from pathlib import Path

from .catalogue import PROTOCOLS
from .errors import InputError
from .protocol import Text
from .settings import one_of, read_toml
from .tsv import create

_TEXT_TABLE = re.compile(r"^\[text\].*\n", re.MULTILINE)


def start_protocol_file(path: Path, name: str) -> None:
    """Copy a built-in with its comments, and add the shared texts, which a translation needs too."""
    if name not in PROTOCOLS.names():
        raise InputError(f"--from: no built-in protocol {name!r}; {one_of(name, PROTOCOLS.names())}")
    source = PROTOCOLS.locate(name)
    settings, *texts = _TEXT_TABLE.split(source.read_text(encoding="utf-8"))
    if not texts:
        parent = read_toml(source)["extends"]
        settings += f"\n# The other numbers are those of `sociolab protocol new FILE --from {parent}`.\n\n"
        texts = _TEXT_TABLE.split(PROTOCOLS.locate(parent).read_text(encoding="utf-8"))[1:]
    own = PROTOCOLS.read(source)["text"]
    shared = [
        f"{key} = {json.dumps(text)}\n" for key, text in Text() if key not in {*own, "buttons", "components"}
    ]
    with create(path) as file:
        file.write(f'{settings}[text]\n# buttons = {{ Space = "Leertaste" }}  # translates key names\n')
        file.writelines(shared + texts)
        file.write("\n[text.components]  # only for a script that asks questions\n")
        file.writelines(f"{key} = {json.dumps(text)}\n" for key, text in Text().components)

"""The lab's fonts, cut down to the study's letters. A browser's own font fills in what someone types."""

import hashlib
from collections.abc import Collection
from pathlib import Path

import uharfbuzz as hb

LATIN = range(0x20, 0x180)


def write_font(path: Path, letters: Collection[str], site: Path) -> str:
    request = hb.SubsetInput()
    request.unicode_set.update(hb.Set({*LATIN, *map(ord, letters)}))
    content: bytes = hb.subset(hb.Face(hb.Blob(path.read_bytes())), request).blob.data
    name = f"font-{hashlib.sha256(content).hexdigest()[:16]}.ttf"
    (site / name).write_bytes(content)
    return name

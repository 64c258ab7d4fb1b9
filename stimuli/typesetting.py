"""Text in any script: broken into lines, ordered and shaped by our own libraries, never the system's."""

from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import uharfbuzz as hb
from PIL import Image

from ..protocols.errors import InputError
from .screen import Text

LINE_HEIGHT = 1.4
SMALLEST_LEGIBLE = 0.025  # screen heights: 27 pixels of 1080
MOST_SHRINKING = 0.6  # for text that is meant to be small, as in an example screen
_ISOLATES = dict.fromkeys(range(0x2066, 0x206A), "\N{ZERO WIDTH SPACE}")  # python-bidi refuses them


class ShapedLine(NamedTuple):
    """Each glyph with its x and y, from left to right. Lengths are in ems."""

    glyphs: list[tuple[int, float, float]]
    width: float


class TextBlock(NamedTuple):
    """`size` is the em, in screen heights."""

    lines: list[ShapedLine]
    size: float

    @property
    def width(self) -> float:
        return max(line.width for line in self.lines) * self.size

    @property
    def height(self) -> float:
        return len(self.lines) * self.size * LINE_HEIGHT


def default_font(bold: bool = False) -> Path:
    package = find_spec("matplotlib")  # importing it would delay the first page
    assert package and package.origin
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return Path(package.origin).parent / "mpl-data" / "fonts" / "ttf" / name


def typeset(text: Text, font: Path | None, scale: float = 1.0) -> TextBlock:
    """As large as it was asked for, or as the box allows."""
    font, size = font or default_font(text.bold), text.size * scale
    while True:
        paragraphs = text.text.splitlines() or [""]
        block = TextBlock([line for p in paragraphs for line in _wrap(p, font, text.box[0] / size)], size)
        if size < text.size / 5 or (block.width <= text.box[0] and block.height <= text.box[1]):
            return block
        size *= 0.95


def ink_of(block: TextBlock, font: Path, em: float, size: tuple[int, int]) -> Image.Image:
    """The block's coverage, centred in an image of this size, with an em of so many pixels."""
    face, raster = _load_font(font), hb.RasterDraw()
    raster.extents = hb.RasterExtents(0, 0, *size, size[0])
    unit, metrics = em / face.face.upem, face.get_font_extents("ltr")
    middle = (metrics.ascender + metrics.descender) / 2 * unit
    for number, line in enumerate(block.lines):
        left = (size[0] - line.width * em) / 2
        baseline = round((number + 0.5) * em * LINE_HEIGHT + middle)
        for glyph, x, y in line.glyphs:
            raster.transform = (unit, 0, 0, -unit, left + x * em, baseline - y * em)
            raster.draw_glyph(face, glyph)
    drawn = raster.render()
    return Image.frombytes("L", size, drawn.buffer, "raw", "L", drawn.extents.stride)


def check_glyphs(text: str, font: Path | None) -> None:
    """Refuse text that would reach the participant as empty boxes."""
    path = font or default_font()
    face = _load_font(path)
    visible = {letter for letter in text if letter.isprintable() and not letter.isspace()}
    if lacking := sorted(letter for letter in visible if not face.get_nominal_glyph(ord(letter))):
        raise InputError(
            f"the font {path.name} lacks {' '.join(lacking[:8])}: set `font` in the protocol file"
        )


def check_legible(texts: Iterable[Text], font: Path | None) -> None:
    """Refuse text that has a letter missing, or that fits its place only by being too small to read."""
    for text in dict.fromkeys(texts):
        check_glyphs(text.text, font or default_font(text.bold))
        if typeset(text, font).size < min(SMALLEST_LEGIBLE, MOST_SHRINKING * text.size):
            raise InputError(
                f"the text that begins {text.text[:40]!r} would be too small to read: "
                "shorten it, or share it among several pages"
            )


@cache
def _load_font(path: Path) -> Any:
    face = hb.Face(hb.Blob(path.read_bytes()))
    if not face.glyph_count:
        raise InputError(f"font: {path} is not a TrueType or OpenType font")
    return hb.Font(face)


def _wrap(paragraph: str, font: Path, width: float) -> list[ShapedLine]:
    direction, pieces = _pieces(paragraph)
    lines, used = [""], 0.0
    for piece in pieces:
        if lines[-1] and used + _shape(piece.rstrip(), font, direction).width > width:
            lines.append("")
            used = 0.0
        lines[-1] += piece
        used += _shape(piece, font, direction).width
    return [_shape(line.rstrip(), font, direction) for line in lines]


@lru_cache(4096)
def _pieces(paragraph: str) -> tuple[int, list[str]]:
    """The paragraph's direction (1 is right to left), and the pieces between which a line may break."""
    from bidi.algorithm import get_base_level
    from uniseg.linebreak import line_break_units

    paragraph = paragraph.translate(_ISOLATES).replace("\t", " ")
    return get_base_level(paragraph), list(line_break_units(paragraph))


@lru_cache(16_384)
def _shape(line: str, font: Path, direction: int) -> ShapedLine:
    face, glyphs, pen = _load_font(font), [], 0
    em = face.face.upem
    for run, backwards in _runs(line, direction):
        buffer = hb.Buffer()
        buffer.add_str(run)
        buffer.direction, buffer.language = "rtl" if backwards else "ltr", "und"  # not the computer's own
        buffer.guess_segment_properties()
        hb.shape(face, buffer)
        for glyph, place in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
            glyphs.append((glyph.codepoint, (pen + place.x_offset) / em, place.y_offset / em))
            pen += place.x_advance
    return ShapedLine(glyphs, pen / em)


def _runs(line: str, direction: int) -> list[tuple[str, bool]]:
    """Stretches of one script and direction, from left to right, each in reading order."""
    if not line or (line.isascii() and not direction):
        return [(line, False)] if line else []
    from bidi import algorithm as bidi
    from fontTools.unicodedata import script

    state = {**bidi.get_empty_storage(), "base_level": direction, "base_dir": "LR"[direction]}
    bidi.get_embedding_levels(line, state)
    current = ""
    for place, letter in enumerate(state["chars"]):
        # Spaces, digits and accents belong to the script before them.
        current = current if (own := script(letter["ch"])) in ("Zyyy", "Zinh") else own
        letter.update(place=place, script=current)
    bidi.explicit_embed_and_overrides(state, False)
    bidi.resolve_weak_types(state, False)
    bidi.resolve_neutral_types(state, False)
    bidi.resolve_implicit_levels(state, False)
    bidi.reorder_resolved_levels(state, False)
    runs = []
    for (level, _), letters in groupby(state["chars"], lambda letter: (letter["level"], letter["script"])):
        # A slice, since the algorithm drops the joiners that Persian and Hindi need.
        places = [letter["place"] for letter in letters]
        runs.append((line[min(places) : max(places) + 1], level % 2 == 1))
    return runs

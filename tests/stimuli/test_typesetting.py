"""Text in any script, against Unicode's own forms and Pillow's FreeType."""

from pathlib import Path

import numpy as np
import pytest
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont
from virtual import protocol_with, rig_with

from sociolab.cli.wiring import record_run
from sociolab.protocols.catalogue import built_in_protocols, load_protocol
from sociolab.protocols.errors import InputError
from sociolab.stimuli.render import Renderer
from sociolab.stimuli.screen import Text
from sociolab.stimuli.typesetting import default_font, typeset
from sociolab.tasks.runtime.runner import Limits
from sociolab.tasks.session.planning import Request
from sociolab.tasks.session.text_checks import check_texts

CHINESE_FONT = Path("/usr/share/fonts/truetype/wqy/wqy-microhei.ttc")


def glyphs_of(letters, font=None):
    face = FT2Font(str(font or default_font()))
    return [face.get_char_index(ord(letter)) for letter in letters]


@pytest.mark.parametrize(
    ("written", "left_to_right"),
    [
        ("אב 120 (גד)!", "!(דג) 120 בא"),
        ("אב Space גד", "דג Space בא"),
        ("\u2067אב\u2069", "בא"),
        ("بيت", "\ufe96\ufef4\ufe91"),  # final teh, medial yeh, initial beh
        ("لا", "\ufefb"),  # lam and alef are one sign
        ("בبب", "\ufe90\ufe91ב"),
    ],
)
def test_right_to_left_text_is_ordered_mirrored_and_joined(written, left_to_right):
    (line,) = typeset(Text(written), None).lines
    assert [glyph for glyph, _, _ in line.glyphs] == glyphs_of(left_to_right)


def test_a_wrapped_hebrew_paragraph_begins_on_its_first_line():
    lines = typeset(Text("אאא " + "בבב " * 40), None).lines
    assert len(lines) > 2 and lines[0].glyphs[-1][0] == glyphs_of("א")[0]


def test_chinese_wraps_at_full_size_and_no_line_begins_with_a_comma():
    if not CHINESE_FONT.exists():
        pytest.skip("needs fonts-wqy-microhei")
    block = typeset(Text("每一轮你会，" * 20, box=(1.17, 0.7)), CHINESE_FONT)
    assert block.size == 0.05 and len(block.lines) >= 5 and block.width <= 1.17
    assert glyphs_of("，", CHINESE_FONT)[0] not in [line.glyphs[0][0] for line in block.lines]


def test_letters_look_as_freetype_draws_them():
    ours = Renderer(2000).render(Text("Lg?")).getchannel("A")
    theirs = Image.new("L", ours.size)
    font = ImageFont.truetype(default_font(), 100, layout_engine=ImageFont.Layout.BASIC)
    ImageDraw.Draw(theirs).text((ours.width / 2, ours.height / 2), "Lg?", 255, font, anchor="mm")
    assert np.corrcoef(np.ravel(ours), np.ravel(theirs))[0, 1] > 0.85


@pytest.mark.parametrize("name", built_in_protocols())
def test_every_built_in_text_is_legible(name):
    assert check_texts(load_protocol(name), rig_with()) is None


@pytest.mark.parametrize(
    "text",
    [
        {"instructions": ["Far too long. " * 150]},
        {"earnings": "Far too long. " * 300},
        {"too_slow": "Far" * 60},
    ],
)
def test_text_that_cannot_be_read_is_refused_before_anything_is_recorded(tmp_path, text):
    with pytest.raises(InputError, match=r"'Far.*too small to read"):
        record_run(protocol_with(text=text), rig_with(), Request("01"), tmp_path, True, Limits(), False)
    assert not any(tmp_path.iterdir())

"""Starting a protocol file, proofreading it, and the slips of someone new to TOML."""

import pytest
from PIL import Image
from support import sociolab

from sociolab.protocols.catalogue import built_in_protocols, load_protocol
from sociolab.protocols.errors import InputError
from sociolab.protocols.settings import read_toml
from sociolab.protocols.template import start_protocol_file
from sociolab.tasks.session.screen_sheet import first_screens


@pytest.mark.parametrize("name", built_in_protocols())
def test_a_new_file_is_the_built_in_with_every_text_spelt_out(tmp_path, name):
    start_protocol_file(path := tmp_path / f"{name}.toml", name)
    original = load_protocol(name)
    assert load_protocol(path) == original
    assert {key for key, text in original.text if text} <= set(read_toml(path)["text"])
    with pytest.raises(InputError, match="exists already"):
        start_protocol_file(path, name)


def test_the_sheet_shows_every_page_of_an_edited_file(tmp_path):
    path = tmp_path / "Prüfung 1.toml"
    sociolab("protocol", "new", path, "--from", "prosocial")
    path.write_text(path.read_text("utf-8").replace("Too slow", "Zu spät"), "utf-8")
    screens = first_screens(protocol := load_protocol(path))
    assert [name for name, _ in screens].count("instructions") > len(protocol.text.instructions)
    assert "Zu spät" in str(dict(screens)["missed"])
    sociolab("protocol", "screens", path, "--out", tmp_path / "sheet.png")
    with Image.open(tmp_path / "sheet.png") as sheet:
        assert sheet.height > 270 * len(screens) / 4


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("images = Bilder", "`images = Bilder`; put text in quotes"),
        ("images = \u201eBilder\u201c", "straight quotes"),
        (r'images = "C:\Users\me"', "write paths with /"),
        ("reward_probability = 0,8", "decimals with a point"),
        ("design.optimise = False", "lower case"),
        ("[timing.behavioural]\nfeedback = 1\npoints = 5", "move points above"),
        ('design.modulators = { value = "delay" }', r"not in phases = \['choice', 'feedback'\]"),
    ],
)
def test_a_slip_is_named(tmp_path, line, message):
    (tmp_path / "pilot.toml").write_text(f'extends = "prosocial"\n{line}\n', "utf-8")
    with pytest.raises(InputError, match=message):
        load_protocol(tmp_path / "pilot.toml")


@pytest.mark.parametrize(("typed", "saved"), [("pilot", "pilot.toml"), ("pilot.toml", "pilot.toml.txt")])
def test_a_hidden_suffix_is_pointed_out(tmp_path, typed, saved):
    (tmp_path / saved).touch()
    with pytest.raises(InputError, match=f"did you mean '.*{saved}'"):
        load_protocol(tmp_path / typed)

import re

import pytest
from support import ROOT, sociolab

from sociolab.hardware.rig import Rig
from sociolab.hardware.tables import ROLES
from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.errors import InputError
from sociolab.tasks.runtime.rigs import RIGS, load_rig

SCANNER = '[scanner]\ndevice = "serial"\nport = "/dev/ttyUSB0"\nbaud = 57600\ntrigger = "5"\ntr = 1.0\n'
KEYS = '[scanner]\ndevice = "keyboard"\ntr = 1.0\n'


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "room.toml").write_text(text)
        return load_rig(tmp_path / "room.toml")

    return load


@pytest.mark.parametrize("name", RIGS.names())
def test_every_preset_has_every_role_and_survives_the_log(name):
    rig = load_rig(name)
    assert rig.roles == set(ROLES)
    assert len({rig.button_name(f"option{number}") for number in range(1, 5)}) == 4
    assert Rig.model_validate(rig.model_dump(mode="json")) == rig
    assert rig.emulated == name.startswith("emulated")


def test_a_scanner_table_alone_answers_with_the_laptops_keys(load):
    rig = load(SCANNER + "leading_pulses = 0")
    assert (rig.name, rig.button_name("left"), rig.button_name("confirm")) == ("room", "←", "Space")
    assert [line.driver for line in rig.lines()] == ["keyboard", "ascii"]


@pytest.mark.parametrize("trigger", ["1", '"1"', '["1"]'])
def test_a_usual_key_gives_way_to_the_trigger(load, trigger):
    rig = load(f"{KEYS}trigger = {trigger}")
    assert rig.lines()[0].meanings["1"].kind == "pulse"
    assert rig.button_name("option1") == "D"


def test_a_named_box_brings_its_codes_and_buttons(load):
    rig = load('[scanner]\ndevice = "SyncBox"\nport = "COM3"\ntr = 2')
    assert (rig.scanner.trigger, rig.scanner.baud) == (("s",), 57600)
    assert sorted(rig.lines()[1].meanings) == list("abcds")


def test_keys_may_be_written_as_they_are_printed(load):
    assert load(f'{KEYS}trigger = "="').scanner.trigger == ("equal",)
    assert load(f'{KEYS}trigger = "T"').scanner.trigger == ("t",)


def test_extends_changes_one_value_or_takes_a_table_away(load):
    rig = load('extends = "or-left-hand"\nphotodiode = false\nmarkers.sync = false\naccess.hold = 0.4')
    assert (rig.photodiode, rig.has_sync, rig.access.refractory, rig.access.hold) == (None, False, 0.35, 0.4)
    assert rig.responses["pad"].buttons["left"][0] == "dpleft"


def test_the_same_code_on_another_route_is_no_clash(load):
    assert load(SCANNER + '[responses.keyboard.buttons]\nleft = "5"').roles == {"left"}


BOX = '[responses.box]\ndevice = "serial"\nport = "/dev/ttyUSB0"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            KEYS + '[responses.keyboard.buttons]\nleft = "5"',
            "responses.keyboard.buttons: '5' is also the scanner's",
        ),
        (SCANNER + BOX + "buttons.left = 5", "responses.box.buttons: '5' is also the scanner's trigger"),
        (
            'extends = "mri-celeritas"\nscanner.trigger = "1"',
            "responses.box.buttons: '1' is also the scanner's",
        ),
        (KEYS + 'trigger = "p"', "scanner.trigger: 'p' is also an operator key"),
        ('[responses.keyboard.buttons]\nleft = "Esc"', "'escape' is also an operator key"),
        ('[responses.keyboard.buttons]\nleft = "a"\nright = "a"', "'a' is both left and right"),
        ('[responses.keyboard.buttons]\nlift = "a"', "responses.keyboard.buttons: no role 'lift'"),
        (
            '[responses.pad]\ndevice = "gamepad"\nbuttons.left = 0',
            "responses.pad.buttons: this device has no '0'",
        ),
        (SCANNER + BOX + "baud = 9600", "responses.box: shares a port with scanner"),
        (
            SCANNER + '[markers.eeg]\ndevice = "bbtk"\nport = "/dev/ttyUSB0"',
            "markers.eeg.port: scanner uses it",
        ),
        (
            'extends = "mri-lumina"\nscanner.port = "com3"\nmarkers.eeg = { device = "bbtk", port = "COM3" }',
            "markers.eeg.port: scanner uses it",
        ),
        (SCANNER + "leading_pulse = 1", "scanner.leading_pulse: unknown key; did you mean 'leading_pulses'"),
        ('[markers.eeg]\ndevice = "bbtk"\nprot = "x"', "markers.eeg.prot: unknown key; did you mean 'port'"),
        (SCANNER.replace("1.0", "2000"), "scanner.tr: give the TR in seconds"),
        (SCANNER.replace("tr = 1.0", ""), "scanner.tr: this key is required"),
        (SCANNER.replace('"serial"', '"parallel"'), "scanner.device: no device 'parallel'"),
        (SCANNER.replace('"5"', '"TR"'), "scanner.trigger: a serial code is one character"),
        (SCANNER + "unplug = [2, 3]", "scanner.unplug: only an emulated device"),
        (SCANNER + "pulses_per_volume = 2\nvolumes_per_pulse = 2", "not both"),
        ('[scanner]\ndevice = "lsl"\ntrigger = "TR"\ntr = 1', "scanner.stream: give the name"),
        ('[markers.eeg]\ndevice = "mmbt-s"\nbaud = 1200', "markers.eeg.baud: 1200 baud puts"),
        ('[markers]\ndevice = "bbtk"', "markers: give each device a name"),
        ('[[markers]]\ndevice = "bbtk"', "markers: write one table for each device"),
        ('[responses.box]\ndevice = "scanner"', "there is no [scanner] table"),
        ('extends = "mri-lumina"\nresponses.box.port = "COM1"', "set scanner.port"),
        (BOX + "[access]\nhold = 0.5", "access.hold: none of these response devices"),
        ('extends = "mri-frop"', "extends: 'mri-frop' is no rig file or built-in; did you mean 'mri-forp'"),
        ('extends = "room.toml"', "extending itself"),
        ("# [scanner]", "this rig file is empty"),
        ("scanner = 5", "scanner: input should be"),
        ("responses.box = 5", "responses.box: input should be"),
    ],
)
def test_a_faulty_file_is_refused_by_file_and_key(load, text, message):
    with pytest.raises(InputError) as refusal:
        load(text)
    assert "room.toml: " in str(refusal.value)
    assert message in str(refusal.value)


def test_the_rig_command_lists_presets_and_starts_a_file_once(tmp_path):
    listing = sociolab("rig").stdout
    assert all(name in listing for name in ["Serial ports", "Gamepads", *RIGS.names()])
    file = tmp_path / "scanner.toml"
    sociolab("rig", "new", file, "--from", "mri-lumina")
    assert load_rig(file).scanner == load_rig("mri-lumina").scanner
    again = sociolab("rig", "new", file, check=False)
    assert again.returncode == 1
    assert "lumina" in file.read_text()


def test_every_rig_file_in_the_docs_loads(load, tmp_path):
    docs = ROOT / "docs"
    pages = [page.read_text(encoding="utf-8") for page in (docs / "rigs.md", *(docs / "rigs").glob("*.md"))]
    files = re.findall(r"```toml\n(.*?)```", "".join(pages), re.DOTALL)
    assert files
    for text in files:
        if text.startswith('extends = "prosocial"'):
            (tmp_path / "coded.toml").write_text(text, "utf-8")
            assert load_protocol(tmp_path / "coded.toml").markers
        else:
            assert {"left", "right", "confirm"} <= load(text).roles

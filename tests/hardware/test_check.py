import os
import threading

import pytest
from cables import rig_of
from media import sound_card, tones_in
from support import WITHOUT_A_SCREEN, sociolab

from sociolab.hardware.inputs import Input
from sociolab.hardware.rig import Scanner
from sociolab.tasks.operator.rig_check import check_rig
from sociolab.tasks.operator.rig_findings import check_disk, diagnose

NO_SCREEN = {name: value for name, value in os.environ.items() if name != "DISPLAY"}


@pytest.mark.parametrize(
    ("device", "kind", "got", "advice"),
    [
        ("forp", "unknown", "t", "got `t`, expected `5`: the box is in letter mode"),
        ("keyboard", "unknown", "t", 'set device = "forp-letters"'),
        ("forp-letters", "unknown", "5", "got `5`, expected `t`: the box is in digit mode"),
        ("forp", "unknown", "equal", "Celeritas"),
        ("forp", "unknown", "num_5", "keypad"),
        ("serial", "unknown", "s", "SyncBox"),
        ("forp-ascii", "garbage", "0xf8", "not at 19200 baud"),
        ("forp", "press", "1", "other buttons"),
        ("forp", "unknown", "q", "write `q` in the rig file"),
    ],
)
def test_a_wrong_trigger_is_diagnosed(device, kind, got, advice):
    scanner = Scanner(device=device, tr=2)
    assert advice in diagnose(scanner, scanner.trigger[0], [Input(kind, 0, "scanner", got)] * 3)


def test_the_disk_check_leaves_nothing_and_fails_where_it_cannot_write(tmp_path):
    assert check_disk(tmp_path / "new" / "data").outcome != "FAIL"
    assert not any(tmp_path.iterdir())
    (tmp_path / "file").touch()
    assert check_disk(tmp_path / "file" / "data").outcome == "FAIL"


def test_the_emulated_operating_room_passes_unattended_in_a_window(tmp_path, screen):
    (tmp_path / "or.toml").write_text(
        'extends = "emulated-or"\ndisplay = { fullscreen = false, size = [200, 200] }'
    )
    said = sociolab("check", "--rig", "or.toml", env=screen, cwd=tmp_path).stdout
    for line in (
        "ok    pad: 5 button",
        "ok    ttl: codes 1, 2, 4",
        "ok    sync: 9",
        "display: no vsync",
        "All checks",
    ):
        assert line in said


def test_a_missing_port_fails_the_command(tmp_path):
    done = sociolab("check", "--rig", "mri-lumina", env=NO_SCREEN, cwd=tmp_path, check=False)
    assert done.returncode == 1
    assert "FAIL  devices: mri-lumina: scanner.port: name the port" in done.stdout


@WITHOUT_A_SCREEN
def test_a_box_on_a_real_line_whose_scanner_runs_at_another_tr(tmp_path, cable, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    said, done = [], threading.Event()

    def scan():
        while not done.wait(0.05):
            cable.write(b"5")

    def operator(line):
        said.append(line)
        for colour, byte in zip(("blue", "yellow", "green", "red"), (b"41", b"2", b"3", b"4"), strict=True):
            if f"press the {colour}" in line:
                cable.write(byte)
        if "Start a short scan" in line:
            scanner.start()

    scanner = threading.Thread(target=scan)
    try:
        assert not check_rig(
            rig_of(scanner={"device": "forp-ascii", "port": cable.port, "tr": 25}), tmp_path, 30, operator
        )
    finally:
        done.set()
    scanner.join()
    assert "ok    box: 4 button(s) answered: 1, 2, 3, 4" in said
    assert any(line.startswith("FAIL  scanner: The measured TR is 0.") for line in said)
    assert said[-1] == "Not ready: display, scanner."


def test_a_named_speaker_plays_a_tone_or_the_others_are_listed(screen, tmp_path):
    said = []
    with sound_card(heard := tmp_path / "heard.npz") as card:
        for name in ("system", "USB"):
            (rig := tmp_path / f"{name}.toml").write_text(
                f'speaker = "{name}"\nresponses.box.device = "emulated"'
            )
            said.append(sociolab("check", "--rig", rig, check=False, cwd=tmp_path, env=screen | card).stdout)
    assert "ok    speaker: a tone began" in said[0] and tones_in(heard)[:, 0] == pytest.approx([440], abs=5)
    assert "FAIL  speaker" in said[1] and "'system'" in said[1]

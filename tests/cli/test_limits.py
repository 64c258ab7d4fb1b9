"""Input past a stated limit is refused at once, in little memory, and nothing is written."""

import pytest
from PIL import Image
from support import refusal


@pytest.mark.parametrize(
    ("name", "command", "message"),
    [
        ("huge_log.jsonl", "events", "may hold 200 MB at most"),
        ("trials.csv", "fit", "may hold 500 MB at most"),
        ("lab.toml", "design", "may hold 1,000,000 bytes at most"),
    ],
)
def test_a_huge_file(tmp_path, name, command, message):
    with (tmp_path / name).open("wb") as file:
        file.truncate(2**33)
    assert message in refusal(command, tmp_path / name, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("command", "settings", "message"),
    [
        ("run --subject 1", "trials_per_block = 500\nblocks_per_recipient = 20", "5,000 trials at most"),
        ("design", "trials_per_block = 400\ntiming.fmri.runs = 1", "2,000 modelled events at most"),
        ("simulate --subjects 1000000", "", "from 1 to 20,000"),
    ],
)
def test_a_huge_study(tmp_path, command, settings, message):
    (tmp_path / "lab.toml").write_text(f'extends = "prosocial"\n{settings}')
    assert message in refusal(*command.split(), tmp_path / "lab.toml", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_huge_picture(tmp_path):
    Image.new("1", (20_000, 20_000)).save(tmp_path / "0.png")
    for number in range(1, 20):
        (tmp_path / f"{number}.png").hardlink_to(tmp_path / "0.png")
    (tmp_path / "lab.toml").write_text('extends = "prosocial"\nimages = "."')
    message = refusal("run", tmp_path / "lab.toml", "--subject", 1, "--out", tmp_path / "out")
    assert "cannot be read as a picture" in message and "exceeds limit" in message

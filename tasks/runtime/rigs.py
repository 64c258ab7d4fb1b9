"""Finding a rig by name or file, and helping a lab to write its own."""

from pathlib import Path

from ...hardware.rig import PRESETS, Rig
from ...protocols.errors import InputError
from ...protocols.settings import Presets, one_of, validate
from ...protocols.tsv import create

RIGS = Presets(PRESETS, "rig")


def load_rig(source: str | Path | Rig) -> Rig:
    """A built-in rig by name, or a TOML file, checked in full. No device is opened."""
    if isinstance(source, Rig):
        return source
    path = RIGS.locate(source)
    shown = path.stem if path.parent == PRESETS else str(path)
    if not (values := RIGS.read(path)):
        raise InputError(f"{shown}: this rig file is empty; `sociolab rig new` writes one to start from")
    return validate(Rig, {"name": path.stem, **values, "source": shown}, shown)


def describe_choices() -> str:
    """The serial ports and gamepads here, and the built-in rigs. No port is opened."""
    from ...hardware.gamepads import connected_pads
    from ...hardware.ports import available_ports
    from ...hardware.sdl import start_sdl

    start_sdl()
    presets = {name: _preset_text(name).partition("\n")[0].removeprefix("# ") for name in RIGS.names()}
    sections = {
        "Serial ports": available_ports(),
        "Gamepads": {f"gamepad {number + 1}": name for number, name in connected_pads().items()},
        "Built-in rigs": presets,
    }
    lines = []
    for title, entries in sections.items():
        lines += [
            title,
            *([f"  {name:<18}{text}".rstrip() for name, text in entries.items()] or ["  none"]),
            "",
        ]
    return "\n".join([*lines, "To start a file of your own: sociolab rig new FILE --from NAME"])


def start_rig_file(path: Path, preset: str) -> None:
    """Copy a built-in rig, with its comments, to a new file."""
    text = _preset_text(preset)
    with create(path) as file:
        file.write(text)


def _preset_text(name: str) -> str:
    if name not in RIGS.names():
        raise InputError(f"--from: no built-in rig {name!r}; {one_of(name, RIGS.names())}")
    return RIGS.locate(name).read_text(encoding="utf-8")

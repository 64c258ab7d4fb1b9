"""`sociolab check`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import RigOption


def check(
    rig: RigOption = "laptop",
    out: Annotated[Path, typer.Option(help="Where the data will go; only its disk is tried.")] = Path("data"),
    wait: Annotated[
        float, typer.Option(min=0, help="Seconds to wait for the scanner's first pulse; 0 leaves it out.")
    ] = 30,
) -> None:
    """Try the buttons, pulses, markers, screen and disk before the participant goes in."""
    from ..tasks.operator.rig_check import check_rig
    from ..tasks.runtime.rigs import load_rig

    raise typer.Exit(0 if check_rig(load_rig(rig), out, wait, typer.echo) else 1)

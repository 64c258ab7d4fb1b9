"""`sociolab protocol`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import ProtocolArgument

protocol = typer.Typer(
    rich_markup_mode=None, no_args_is_help=True, help="Start a protocol file, or draw a protocol's screens."
)


@protocol.command()
def new(
    file: Annotated[Path, typer.Argument(help="The protocol file to write, such as pilot.toml.")],
    built_in: Annotated[str, typer.Option("--from", help="The built-in protocol to start from.")],
) -> None:
    """Write a protocol file to edit, with every number and text of a built-in one."""
    from ..protocols.template import start_protocol_file

    start_protocol_file(file, built_in)
    typer.echo(f"Wrote {file}. Edit it, then see it with: sociolab protocol screens {file} --out screens.png")


@protocol.command()
def screens(
    protocol: ProtocolArgument,
    out: Annotated[Path, typer.Option(help="The PNG file to write.")],
    aspect: Annotated[float, typer.Option(min=1, max=3, help="The screen's width over its height.")] = 1.78,
) -> None:
    """Draw the instructions and one screen of each phase on a sheet. It needs no window."""
    from ..protocols.catalogue import load_protocol
    from ..protocols.language import untranslated
    from ..tasks.session.screen_sheet import draw_screens

    draw_screens(rules := load_protocol(protocol), out, aspect)
    if keys := untranslated(rules):
        typer.echo(f"Not translated into {rules.language}: {', '.join(keys)}.")
    typer.echo(f"Wrote {out}.")

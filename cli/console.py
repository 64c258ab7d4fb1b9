"""`sociolab console`."""

from typing import Annotated

import typer

from .study import Rehearsal, StudyArgument


def console(
    source: StudyArgument,
    shortcut: Annotated[
        bool, typer.Option("--shortcut", help="Only put a shortcut to the console on the desktop.")
    ] = False,
    rehearsal: Rehearsal = False,
    autopilot: Annotated[
        bool, typer.Option("--autopilot", help="In a rehearsal: let a model answer.")
    ] = False,
    browser: Annotated[bool, typer.Option(help="Open the page, or only print its address.")] = True,
) -> None:
    """Run a study from a page in the browser, on this computer only."""
    from ..protocols.errors import InputError
    from ..web.console.desk import Desk
    from ..web.console.server import serve_console
    from ..web.console.shortcut import create_shortcut

    if autopilot and not rehearsal:
        raise InputError(
            "--autopilot needs --rehearsal, so that no simulated answer gets among the real ones"
        )
    desk = Desk(source, rehearsal, autopilot)
    if shortcut:
        typer.echo(f"Wrote {create_shortcut(desk.study)}. A double click on it opens the console.")
    else:
        serve_console(desk, browser, typer.echo)

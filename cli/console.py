"""`sociolab console`."""

from typing import Annotated

import typer

from .study import Autopilot, Rehearsal, StudyArgument, check_autopilot


def console(
    source: StudyArgument,
    shortcut: Annotated[
        bool, typer.Option("--shortcut", help="Only put a shortcut to the console on the desktop.")
    ] = False,
    rehearsal: Rehearsal = False,
    autopilot: Autopilot = False,
    browser: Annotated[bool, typer.Option(help="Open the page, or only print its address.")] = True,
) -> None:
    """Run a study from a page in the browser, on this computer only."""
    from ..web.console.desk import Desk
    from ..web.console.server import serve_console
    from ..web.console.shortcut import create_shortcut

    check_autopilot(autopilot, rehearsal)
    desk = Desk(source, rehearsal, autopilot)
    if shortcut:
        typer.echo(f"Wrote {create_shortcut(desk.study)}. A double click on it opens the console.")
    else:
        serve_console(desk, browser, typer.echo)

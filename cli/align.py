"""`sociolab align`."""

import math
from pathlib import Path
from typing import Annotated

import typer


def align(
    log: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="The run's _log.jsonl, in sourcedata/.")
    ],
    recording: Annotated[
        Path,
        typer.Argument(
            exists=True, dir_okay=False, help="An ABF or XDF file, or a table of times in seconds."
        ),
    ],
    out: Annotated[Path, typer.Option(help="A folder for the aligned events and the report.")],
    channel: Annotated[
        str | None, typer.Option(help="Its name, or its number from 1. By default all are tried.")
    ] = None,
    tolerance: Annotated[
        float, typer.Option(metavar="MS", help="How far the clocks may stray from a straight line.")
    ] = 2.0,
    start: Annotated[
        float, typer.Option(help="Ignore the recording before this second.", show_default=False)
    ] = -math.inf,
    stop: Annotated[
        float, typer.Option(help="Ignore the recording after this second.", show_default=False)
    ] = math.inf,
) -> None:
    """Put a run's events on the clock of a recording that caught its pulses."""
    from ..analysis.alignment import api
    from ..protocols.tsv import refuse_existing

    refuse_existing(*(out / name for name in api.FILES))
    alignment = api.align(log, recording, channel, tolerance / 1000, start, stop)
    alignment.write(out)
    typer.echo(
        "\n".join(
            [str(alignment), *alignment.warnings(), f"Wrote {out / 'events.tsv'} and {out / 'report.html'}"]
        )
    )

"""`sociolab design`."""

from pathlib import Path
from typing import Annotated

import typer

from ..protocols.errors import InputError
from .options import ProtocolArgument


def design(
    protocol: ProtocolArgument,
    out: Annotated[Path, typer.Option(help="A folder for the planned events and the report.")],
    seed: Annotated[
        int | None, typer.Option(help="As for `run`. By default it follows from the IDs.")
    ] = None,
    subject: Annotated[str, typer.Option(help="As for `run`.")] = "01",
    session: Annotated[str | None, typer.Option(help="As for `run`.")] = None,
    rig: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Gives the TR; by default 1 s.")
    ] = None,
    move_intervals: Annotated[
        bool, typer.Option("--move-intervals", help="Preview design.move_intervals = true in the protocol.")
    ] = False,
) -> None:
    """Plan a protocol's scanner runs, and report on their efficiency."""
    from ..analysis.designs.report import write_designs
    from ..protocols.catalogue import load_protocol
    from ..protocols.participant import Participant
    from ..tasks.runtime.rigs import load_rig

    rules, scanner = load_protocol(protocol), load_rig(rig).scanner if rig else None
    if rig and not scanner:
        raise InputError(f"--rig: {rig} has no scanner")
    if move_intervals and not rules.design.move_intervals:
        rules = rules.model_copy(update={"design": rules.design.model_copy(update={"move_intervals": True})})
        typer.echo("To run these designs, put design.move_intervals = true in your protocol file.")
    tr = scanner.tr if scanner else 1.0
    for run in write_designs(rules, Participant.named(subject, session, seed), tr, out).itertuples():
        typer.echo(f"Run {run.run}: {run.seconds:g} s, {run.volumes} volumes at a TR of {tr:g} s")
    typer.echo(f"Report: {out / 'report.html'}")

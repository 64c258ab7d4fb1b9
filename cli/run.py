"""`sociolab run`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import ProtocolArgument, RigOption, WindowOption


def run(
    protocol: ProtocolArgument,
    subject: Annotated[str, typer.Option(help="A code of letters and digits; never a name.")],
    session: Annotated[str | None, typer.Option(help="For people who come more than once.")] = None,
    run: Annotated[
        int | None,
        typer.Option(
            help="The next one by default. A recorded run is repeated; 0 is instructions and practice only."
        ),
    ] = None,
    rig: RigOption = "laptop",
    seed: Annotated[
        int | None, typer.Option(help="Fixes the schedule. By default it follows from the IDs.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The BIDS data set to record into.")] = Path("data"),
    autopilot: Annotated[
        bool, typer.Option("--autopilot", help="Let a model answer; marked as simulated.")
    ] = False,
    max_trials: Annotated[int | None, typer.Option(min=1, help="Stop after this many trials.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with an unfinished run at its next trial.")
    ] = False,
    minutes: Annotated[
        float | None, typer.Option(min=0.01, help="Begin no trial that would end after this.")
    ] = None,
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Order trials so that an early stop is balanced.")
    ] = False,
    counterbalance: Annotated[
        int | None,
        typer.Option(min=0, help="The counterbalancing number. By default one that keeps the study even."),
    ] = None,
    as_typed: Annotated[
        bool, typer.Option("--as-typed", help="Go on although the IDs, run or rig look like a slip.")
    ] = False,
    window: WindowOption = True,
) -> None:
    """Run a task and record it."""
    from ..protocols.catalogue import load_protocol
    from ..tasks.runtime.rigs import load_rig
    from ..tasks.runtime.runner import Limits
    from ..tasks.session.planning import Request
    from .wiring import record_run

    request = Request(subject, session, seed, run, resume, balanced, as_typed, counterbalance)
    limits = Limits(max_trials, minutes)
    status = record_run(load_protocol(protocol), load_rig(rig), request, out, autopilot, limits, window)
    raise typer.Exit(1 if status == "aborted" else 0)

"""`sociolab simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import ProtocolArgument, RigOption


def simulate(
    protocol: ProtocolArgument,
    out: Annotated[Path, typer.Option(help="A new BIDS data set.")],
    model: Annotated[
        str | None,
        typer.Option(help="A name or a .py file; add +rt for times. By default the paper's winner."),
    ] = None,
    subjects: Annotated[int, typer.Option(help="How many people.")] = 30,
    seed: int = 0,
    rig: RigOption = "laptop",
    table: Annotated[
        bool, typer.Option("--table", help="Write only trials.tsv, with no logs: much quicker.")
    ] = False,
) -> None:
    """Let a model play a protocol as a cohort of simulated people."""
    from ..analysis.models.simulation import simulate as simulate_cohort
    from ..protocols.catalogue import load_protocol
    from ..protocols.participant import cohort
    from ..protocols.tsv import refuse_existing, write_table
    from ..tasks.runtime.rigs import load_rig
    from .wiring import mode_of, record_cohort

    rules, room = load_protocol(protocol), load_rig(rig)
    truth = (out if table else out / "sourcedata") / "true_parameters.tsv"
    refuse_existing(truth, out / "trials.tsv", *out.glob("sub-*"), *out.glob("sourcedata/sub-*"))
    simulation = simulate_cohort(rules, model, subjects, seed, mode=mode_of(room))
    write_table(truth, simulation.parameters)
    if table:
        write_table(out / "trials.tsv", simulation.trials)
    else:
        record_cohort(rules, room, cohort(subjects, seed), simulation, out)
    typer.echo(f"Simulated {subjects} people into {out}. Their true parameters are in {truth}.")

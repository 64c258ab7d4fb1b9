"""`sociolab demo`."""

from itertools import count
from pathlib import Path
from typing import Annotated

import typer

PEOPLE = 60
EFFECT = -1.5  # of being a patient on the learning rate for another person, in logits


def demo(
    out: Annotated[
        Path | None, typer.Option(help="A new folder. By default, one named sociolab-demo.")
    ] = None,
) -> None:
    """Take simulated patients and controls through the prosocial task, its logs, the fit and the report."""
    import numpy as np
    import pandas as pd
    from scipy.special import expit

    from ..analysis.models.simulation import simulate
    from ..protocols.catalogue import load_protocol
    from ..protocols.participant import cohort
    from ..protocols.tsv import refuse_existing, write_table
    from ..tasks.runtime.rigs import load_rig
    from .fit import fit
    from .wiring import record_cohort

    folders = (Path("sociolab-demo" if number == 1 else f"sociolab-demo-{number}") for number in count(1))
    out = out or next(folder for folder in folders if not folder.exists())
    refuse_existing(out / "fit", out / "data", out / "groups.tsv")
    protocol, people, patient = load_protocol("prosocial"), cohort(PEOPLE, 0), np.arange(PEOPLE) % 2
    rates = expit(np.random.default_rng(0).normal(-1 + EFFECT * patient, 0.8))
    played = simulate(protocol, "3a1b", PEOPLE, parameters={"alpha_other": rates})
    write_table(out / "data/sourcedata/true_parameters.tsv", played.parameters)
    record_cohort(protocol, load_rig("laptop"), people, played, out / "data")
    groups = {
        "participant_id": [person.id for person in people],
        "group": np.where(patient, "patient", "control"),
    }
    write_table(out / "groups.tsv", pd.DataFrame(groups))
    typer.echo(f"Simulated {PEOPLE} people. In patients, alpha_other is truly {-EFFECT} logits lower.\n")
    fit(
        out / "data", out / "fit", models="1a1b,2a1b,3a1b", effects=["group"], participants=out / "groups.tsv"
    )
    typer.echo(
        "\nTo play the task yourself (the arrow keys choose, Escape twice stops):\n"
        "  sociolab run prosocial --subject me\n"
        "To rehearse a scan:\n"
        "  sociolab run prosocial --subject rehearsal --rig emulated-scanner\n"
        "In a clone, put `python bootstrap.py` before these."
    )

"""`sociolab fit`."""

from typing import Annotated, Literal

import typer

from .options import (
    ColumnsOption,
    DataArgument,
    EffectsOption,
    EssOption,
    MethodOption,
    ModelsOption,
    ParticipantsOption,
    PoolOption,
    PriorOption,
    ProtocolOption,
    ReportFolder,
    UncorrelatedOption,
    WorkersOption,
    items,
    pairs,
)


def fit(
    data: DataArgument,
    out: ReportFolder,
    protocol: ProtocolOption = None,
    models: ModelsOption = None,
    method: MethodOption = None,
    effects: EffectsOption = None,
    participants: ParticipantsOption = None,
    uncorrelated: UncorrelatedOption = False,
    prior: PriorOption = None,
    ess: EssOption = 1000,
    seed: Annotated[int, typer.Option(help="Of the draws.")] = 0,
    sessions: Annotated[
        Literal["apart", "together"], typer.Option(help="Whether each session has its own parameters.")
    ] = "apart",
    columns: ColumnsOption = None,
    include_simulated: PoolOption = False,
    workers: WorkersOption = None,
) -> None:
    """Fit and compare models, with effects of groups, conditions and traits, and write a report."""
    from ..analysis import fitting
    from ..protocols.tsv import refuse_existing

    refuse_existing(*(out / name for name in fitting.FILES))
    names = None if models is None else items(models)
    result = fitting.fit(
        data,
        protocol,
        names,
        method=method,
        effects=effects,
        participants=participants,
        correlated=not uncorrelated,
        priors=pairs("--prior", prior),
        ess=ess,
        seed=seed,
        workers=workers,
        sessions=sessions,
        columns=columns,
        include_simulated=include_simulated,
    )
    result.write(out)
    typer.echo(f"{result.summary()}\n\nReport: {out / 'report.html'}")

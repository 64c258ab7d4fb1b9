"""`sociolab stats`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import (
    ColumnsOption,
    DataArgument,
    EffectsOption,
    EssOption,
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


def stats(
    data: DataArgument,
    out: ReportFolder,
    effects: EffectsOption = None,
    as_published: Annotated[
        bool, typer.Option("--as-published", help="Run the paper's own pipeline instead.")
    ] = False,
    participants: ParticipantsOption = None,
    group: Annotated[str | None, typer.Option(help="The column of groups. By default `group`.")] = None,
    reference: Annotated[
        str | None, typer.Option(help="The baseline group. By default `control`, or the first listed.")
    ] = None,
    traits: Annotated[
        str | None, typer.Option(help="Columns, separated by commas. By default all scores except age.")
    ] = None,
    covariates: Annotated[str, typer.Option(help="Columns to control for, separated by commas.")] = "",
    exclusions: Annotated[bool, typer.Option(help="Whether to apply the paper's exclusion rules.")] = True,
    models: Annotated[str | None, typer.Option(help="Models to compare. By default all.")] = None,
    parameters: Annotated[
        Path | None, typer.Option(help="Estimates from elsewhere, one row a person, in place of a fit.")
    ] = None,
    pool_with: Annotated[
        Path | None, typer.Option(help="The --as-published results of the paper's other task, to pool with.")
    ] = None,
    seed: Annotated[int, typer.Option(help="For the draws and for resampling.")] = 0,
    uncorrelated: UncorrelatedOption = False,
    prior: PriorOption = None,
    ess: EssOption = 1000,
    workers: WorkersOption = None,
    protocol: ProtocolOption = None,
    columns: ColumnsOption = None,
    include_simulated: PoolOption = False,
) -> None:
    """Test groups, conditions and traits on behaviour and parameters, and write a report."""
    from ..analysis.pipeline import api

    result = api.stats(
        data,
        protocol,
        participants,
        columns=columns,
        effects=effects,
        as_published=as_published,
        correlated=not uncorrelated,
        priors=pairs("--prior", prior),
        ess=ess,
        workers=workers,
        group=group,
        reference=reference,
        traits=traits,
        covariates=covariates,
        models=None if models is None else items(models),
        parameters=parameters,
        pool_with=pool_with,
        exclusions=exclusions,
        include_simulated=include_simulated,
        seed=seed,
        out=out,
    )
    typer.echo(f"{result.summary()}\n\nReport: {out / 'report.html'}")

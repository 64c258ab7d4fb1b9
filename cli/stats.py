"""`sociolab stats`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import ColumnsOption, DataArgument, PoolOption, ProtocolOption, ReportFolder, items


def stats(
    data: DataArgument,
    out: ReportFolder,
    participants: Annotated[
        Path | None,
        typer.Option(help="Groups, traits and covariates. By default the participants.tsv beside the data."),
    ] = None,
    group: Annotated[str | None, typer.Option(help="The column of groups. By default `group`.")] = None,
    reference: Annotated[
        str | None, typer.Option(help="The baseline group. By default `control`, or the first listed.")
    ] = None,
    traits: Annotated[
        str | None, typer.Option(help="Columns, separated by commas. By default all scores except age.")
    ] = None,
    covariates: Annotated[str, typer.Option(help="Columns to control for, separated by commas.")] = "",
    exclusions: Annotated[bool, typer.Option(help="Whether to apply the paper's exclusion rules.")] = True,
    models: Annotated[
        str | None, typer.Option(help="Models to compare with the paper's winner. By default all.")
    ] = None,
    parameters: Annotated[
        Path | None, typer.Option(help="Estimates from elsewhere, one row a person, in place of a fit.")
    ] = None,
    seed: Annotated[int, typer.Option(help="For resampling and Bayes factors.")] = 0,
    protocol: ProtocolOption = None,
    columns: ColumnsOption = None,
    include_simulated: PoolOption = False,
) -> None:
    """Run the paradigm's published analyses, and write tables, figures and a report."""
    from ..analysis.pipeline import api

    result = api.stats(
        data,
        protocol,
        participants,
        columns=columns,
        group=group,
        reference=reference,
        traits=traits,
        covariates=covariates,
        models=None if models is None else items(models),
        parameters=parameters,
        exclusions=exclusions,
        include_simulated=include_simulated,
        seed=seed,
        out=out,
    )
    typer.echo(f"{result.summary()}\n\nReport: {out / 'report.html'}")

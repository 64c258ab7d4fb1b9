"""`sociolab recover`."""

from typing import Annotated, Any

import typer

from .options import MethodOption, ModelsOption, ProtocolArgument, ReportFolder, items, pairs


def _option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar)


def recover(
    protocol: ProtocolArgument,
    out: ReportFolder,
    models: ModelsOption = None,
    only: Annotated[str | None, _option("Any of parameters, models, curve and power.", "A,B")] = None,
    subjects: Annotated[int, _option("People in each cohort.")] = 50,
    repeats: Annotated[int, _option("Cohorts for each model, and for each sample size.")] = 10,
    seed: int = 0,
    method: MethodOption = None,
    draw: Annotated[
        list[str] | None,
        _option('True values, such as "alpha*=beta(1.1,1.1)". May be repeated.', "NAME=DISTRIBUTION"),
    ] = None,
    focus: Annotated[
        str | None, _option("The model of the curve and of power: the first named, or the paper's winner.")
    ] = None,
    score: Annotated[
        str | None, _option("Curve: the column or expression that measures performance.")
    ] = None,
    players: Annotated[int, _option("Curve: how many people play.")] = 4_000,
    sizes: Annotated[str, _option("Power: the sample sizes.", "N,N")] = "20,40,80,160,320",
    effect: Annotated[
        list[str] | None,
        _option(
            "Power: trait=R, groups=D, a contrast such as alpha_self-alpha_other=D, or a parameter and "
            "any of group, "
            "trait and drug, as in alpha_other:group:drug=D. May be repeated. "
            "By default trait=0.3 and groups=0.5.",
            "NAME=SIZE",
        ),
    ] = None,
    reliability: Annotated[
        float, _option("Power: the share of true variance that lasts between sessions.")
    ] = 0.7,
    workers: Annotated[int | None, _option("How many processes. By default one for each core.")] = None,
    scheduler: Annotated[str | None, _option("Run on this Dask scheduler's workers.", "ADDRESS")] = None,
) -> None:
    """Simulate what a protocol can measure: parameter and model recovery, optimal learning rates, power.

    A study that was stopped continues when you repeat the command.
    """
    from ..analysis import recovery

    try:
        counts = list(map(int, items(sizes)))
        effects = {name: float(size) for name, size in pairs("--effect", effect).items()}
    except ValueError as error:
        raise typer.BadParameter(f"--sizes and --effect take numbers: {error}") from None
    try:
        result = recovery.recover(
            protocol,
            None if models is None else items(models),
            out=out,
            only=None if only is None else items(only),
            subjects=subjects,
            repeats=repeats,
            seed=seed,
            method=method,
            draws=pairs("--draw", draw),
            focus=focus,
            score=score,
            players=players,
            sizes=counts,
            effects=effects,
            reliability=reliability,
            workers=workers,
            scheduler=scheduler,
        )
    except KeyboardInterrupt:
        typer.echo("Stopped. Finished cohorts are kept: repeat the command to continue.", err=True)
        raise typer.Exit(130) from None
    typer.echo(f"{result.summary()}\n\nReport: {out / 'report.html'}")

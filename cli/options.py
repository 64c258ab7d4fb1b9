"""Arguments that several commands share, and the lists that they hold."""

from pathlib import Path
from typing import Annotated, Literal

import typer

ProtocolArgument = Annotated[
    str, typer.Argument(metavar="PROTOCOL", help="A built-in protocol, such as prosocial, or a TOML file.")
]
RigOption = Annotated[str, typer.Option(metavar="NAME|FILE", help="The room: a preset or a TOML file.")]
DataArgument = Annotated[Path, typer.Argument(help="A BIDS data set, a trial table, or a folder of tables.")]
ReportFolder = Annotated[Path, typer.Option(help="A folder for the results and report.html.")]
ProtocolOption = Annotated[
    str | None, typer.Option(help="A built-in's name or a TOML file. By default the data's own.")
]
ModelsOption = Annotated[
    str | None,
    typer.Option(metavar="A,B", help="Names and your own .py files. By default all the paradigm's."),
]
MethodOption = Annotated[
    Literal["bayes", "em", "ml"] | None,
    typer.Option(help="The hierarchical posterior, or the papers' hierarchical EM or maximum likelihood."),
]
EffectsOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FORMULA", help='Such as "group * drug + age", or "alpha* ~ group" for some parameters.'
    ),
]
ParticipantsOption = Annotated[
    Path | None,
    typer.Option(help="Groups, traits and covariates. By default the participants.tsv beside the data."),
]
UncorrelatedOption = Annotated[
    bool, typer.Option("--uncorrelated", help="Keep the parameters independent across people.")
]
PriorOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=PRIOR", help='Such as "temperature.mean=normal(-2, 2)". May be repeated.'),
]
EssOption = Annotated[
    int, typer.Option(help="The effective sample size that each group parameter is to reach.")
]
WorkersOption = Annotated[
    int | None, typer.Option(min=1, max=512, help="How many processes. By default one for each core.")
]
ColumnsOption = Annotated[Path | None, typer.Option(help="A file that translates another lab's columns.")]
WindowOption = Annotated[bool, typer.Option(help="Without one, the autopilot plays on a virtual clock.")]
PoolOption = Annotated[bool, typer.Option("--include-simulated", help="Pool simulated data with real ones.")]


def items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    """From an option that may be repeated, each time with NAME=VALUE."""
    found: dict[str, str] = {}
    for text in given or []:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not equals or name in found:
            raise typer.BadParameter(f"write NAME=VALUE, and each name once; got {text!r}", param_hint=option)
        found[name] = value
    return found

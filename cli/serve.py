"""`sociolab serve`."""

from typing import Annotated

import typer

from .study import Rehearsal, StudyArgument


def serve(
    source: StudyArgument,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    rehearsal: Rehearsal = False,
) -> None:
    """Host a study for participants' browsers, and record into its data set."""
    from ..tasks.study.checks import open_study
    from ..web.server.app import serve_study
    from ..web.site.build import completion_code, online_warnings

    study, warnings = open_study(source, rehearsal)
    codes = [f"The completion code of visit {v} is {completion_code(study, v)}." for v in study.file.visits]
    typer.echo("\n".join([*warnings, *online_warnings(study), *codes]), err=True)
    serve_study(study, host, port, typer.echo)

"""`sociolab web`."""

from pathlib import Path
from typing import Annotated

import typer

from .study import Rehearsal, StudyArgument


def web(
    source: StudyArgument,
    out: Annotated[
        Path | None,
        typer.Option(help="A new folder or archive. By default `site` or `study.jzip`, in the study's."),
    ] = None,
    jatos: Annotated[bool, typer.Option("--jatos", help="Write an archive to import into JATOS.")] = False,
    rehearsal: Rehearsal = False,
) -> None:
    """Build a study for the browser: a preview for any web host, or an archive for JATOS."""
    from ..protocols.tsv import refuse_existing
    from ..tasks.study.checks import open_study
    from ..web.site.build import online_warnings, site_files
    from ..web.site.jatos import write_archive

    study, warnings = open_study(source, rehearsal)
    out = out or study.path.parent / ("study.jzip" if jatos else "site")
    if jatos:
        out = out if out.suffix in (".jzip", ".zip") else out / "study.jzip"
        write_archive(study, out)
        advice = "Import it into JATOS, and hand out a General Multiple link."
    else:
        refuse_existing(*(out.iterdir() if out.is_dir() else [out]))
        for name, content in site_files(study, "file").items():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (out / name).write_bytes(content)
        advice = "It is a preview, which sends no answers; `sociolab serve` or --jatos collects them."
    typer.echo("\n".join([*warnings, *online_warnings(study), f"Wrote {out}. {advice}"]))

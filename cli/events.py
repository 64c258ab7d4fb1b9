"""`sociolab events`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..protocols.errors import InputError

if TYPE_CHECKING:
    from ..protocols.log import Log


def events(
    source: Annotated[
        Path, typer.Argument(metavar="DATA", exists=True, help="A data set, or one log in it.")
    ],
    out: Annotated[
        Path | None, typer.Option(help="Write to this data set rather than the log's own.")
    ] = None,
    leading_pulses: Annotated[
        int | None,
        typer.Option(
            min=-10_000,
            help="Correct a log's zero: the pulses before the first stored volume; -1 if its own was missed.",
        ),
    ] = None,
) -> None:
    """Check the events against the logs and rebuild them, give each run's verdict, or correct a zero."""
    from ..protocols.log import read_log
    from ..protocols.log.inventory import find_logs
    from ..protocols.log.reader import MALFORMED

    if source.is_dir() and leading_pulses is not None:
        raise InputError(
            "--leading-pulses corrects one run: name its log, in the data set's sourcedata folder"
        )
    notes: list[str] = []
    found = False
    for log in find_logs(source, notes) if source.is_dir() else [read_log(source)]:
        found = True
        try:
            _refresh(log, out, leading_pulses)
        except (*MALFORMED, OSError) as error:
            known = isinstance(error, InputError | OSError)
            fault = str(error) if known else f"{log.path}: its lines are not those of a sociolab log"
            if not source.is_dir():
                raise InputError(fault) from None
            notes.append(f"{fault}; it was skipped.")
    for note in notes:
        typer.echo(note)
    if not found:
        raise InputError(f"{source} holds no logs: they are in sourcedata/sub-*/ of a data set")


def _refresh(log: "Log", out: Path | None, leading_pulses: int | None) -> None:
    from ..protocols.log import bids
    from ..protocols.log.verdict import judge_run
    from ..protocols.log.writer import completed
    from ..protocols.log.zero import correct_zero
    from ..tasks.session.lock import is_locked

    if log.status == "killed" and is_locked(log.path.parent):
        typer.echo(f"Skipped {log.path}: its session is being recorded.")
        return
    log, root = completed(log), out or bids.root_of(log.path)
    if not (path := bids.events_path(root, log.header)).parent.resolve().is_relative_to(root.resolve()):
        raise InputError(f"{path.parent} is a link that leads out of the data set")
    if leading_pulses is not None:
        log = correct_zero(log, leading_pulses)
    if log.zero is not None:
        typer.echo(f"{bids.refresh_events(log, root)[1]}\n{judge_run(log)}")

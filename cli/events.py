"""`sociolab events`."""

from pathlib import Path
from typing import Annotated

import typer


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
    """Rebuild missing events from the logs, give each run's verdict, or correct a zero."""
    from ..protocols.errors import InputError
    from ..protocols.log import bids, read_log
    from ..protocols.log.zero import correct_zero
    from ..tasks.operator.verdict import judge_run
    from ..tasks.session.lock import is_locked

    if source.is_dir() and leading_pulses is not None:
        raise InputError(
            "--leading-pulses corrects one run: name its log, in the data set's sourcedata folder"
        )
    if source.is_dir() and not bids.log_paths(source):
        raise InputError(f"{source} holds no logs: they are in sourcedata/sub-*/ of a data set")
    for log in bids.read_logs(bids.log_paths(source)) if source.is_dir() else [read_log(source)]:
        if log.status == "killed" and is_locked(log.path.parent):
            # Events made now would stand for the whole run if it then crashed.
            typer.echo(f"Skipped {log.path}: its session is being recorded.")
            continue
        root = out or bids.root_of(log.path)
        if leading_pulses is not None:
            log = correct_zero(log, leading_pulses)
            bids.retire_events(log, root)
        written = bids.write_events(log, root)
        if log.zero is not None:
            typer.echo(
                f"{'Wrote' if written else 'Kept'} {bids.events_path(root, log.header)}\n{judge_run(log)}"
            )

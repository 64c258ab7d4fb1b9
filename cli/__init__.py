"""The `sociolab` command. Each command imports what it needs when it runs, so that --help is quick."""

import atexit
import functools
import gc
import inspect
import os
import sys
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, Any, cast

import typer
from typer.core import TyperGroup

from ..protocols.errors import InputError

# Each is a function of the same name in the module of the same name; a Typer there makes a group.
COMMANDS = [
    "demo",
    "study",
    "console",
    "serve",
    "web",
    "run",
    "check",
    "rig",
    "protocol",
    "fit",
    "stats",
    "design",
    "events",
    "simulate",
    "recover",
    "align",
    "glm",
    "voltammetry",
]
WINDOW_LIBRARIES = ("psychopy", "psychtoolbox", "pyglet")
NO_PSYCHOPY = (
    "Error: a task's window needs PsychoPy, which sociolab installs only on Python 3.11. This Python can "
    "analyse and simulate. To run tasks, give `python bootstrap.py` in a clone, which sets up Python 3.11."
)


class Commands(TyperGroup):
    """Wraps each command's summary, where Click would cut it off."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for command in self.commands.values():
            command.short_help = (command.help or "").partition("\n")[0]
        super().format_commands(ctx, formatter)


def main() -> None:
    # Libraries and logs make many objects and few cycles. Looking for those less often saves a tenth.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    app = new_app("Run social learning and decision-making tasks, and analyse them.")
    app.callback()(_options)
    for name in COMMANDS:
        command = getattr(import_module(f".{name}", __name__), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, cls=Commands)
        else:
            app.command(name)(command)
    launch(app)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"sociolab {version('sociolab')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def new_app(summary: str | None = None) -> typer.Typer:
    return typer.Typer(
        cls=Commands,
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def launch(app: typer.Typer) -> None:
    """Run a command; a fault in its input, files or devices ends in one line and no traceback."""
    from ..protocols.scripts import explain_script_error

    os.environ["PYTHONSAFEPATH"] = "1"  # no child process may import what lies in a folder of data
    # A terminal that cannot show someone's text must not stop a run.
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name in WINDOW_LIBRARIES:
            sys.exit(NO_PSYCHOPY)
        if explanation := explain_script_error(error):
            sys.exit(f"Error in your script:\n{explanation}")
        raise


def run_script(protocol: str | Path) -> None:
    """What a task's standalone script calls: `sociolab run`, with --protocol optional."""
    from .run import run

    @functools.wraps(run)
    def script(**options: Any) -> None:
        run(**options)

    first, *others = inspect.signature(run).parameters.values()
    option = Annotated[str, typer.Option(help="Another built-in protocol of this paradigm, or a TOML file.")]
    optional = first.replace(annotation=option, default=str(protocol))
    script.__signature__ = inspect.Signature([*others, optional])  # type: ignore[attr-defined]
    script.__annotations__ = {**run.__annotations__, "protocol": option}
    app = new_app()
    app.command()(script)
    launch(app)

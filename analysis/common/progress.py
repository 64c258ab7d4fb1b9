"""Progress bars on standard error, drawn only where someone is watching."""

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn


def progress_bars(show: bool = True) -> Progress:
    console = Console(stderr=True)
    label = TextColumn("{task.description}", markup=False)
    watched = console.is_terminal or console.is_jupyter
    columns = (label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    return Progress(*columns, console=console, disable=not (show and watched))

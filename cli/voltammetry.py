"""`sociolab voltammetry` and its commands."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import new_app
from .options import ColumnsOption, PoolOption, items

if TYPE_CHECKING:
    from ..analysis.electrochemistry.ensemble import Ensemble

voltammetry = new_app("From pCLAMP sweeps or concentration series to dopamine and serotonin results.")

Folder = Annotated[Path, typer.Option(help="A folder for the results.")]
Model = Annotated[
    Path, typer.Argument(exists=True, help="The folder that `train` wrote, or its ensemble file.")
]
Solutions = Annotated[
    Path, typer.Argument(exists=True, help="A table of solutions and their ABF files, or its folder.")
]
Logs = Annotated[Path, typer.Argument(exists=True, help="A run's _log.jsonl, or a data set.")]
Channel = Annotated[
    str | None, typer.Option(help="The current's name, or its number from 1. By default, the one in amperes.")
]
RampStart = Annotated[
    int | None, typer.Option(min=0, metavar="SAMPLE", help="Where the ramp begins. By default it is found.")
]
Device = Annotated[str, typer.Option(help="cpu, cuda, mps, or auto for a GPU if there is one.")]
Rehearse = Annotated[
    bool,
    typer.Option("--include-simulated", help="Let a model of simulated electrodes read a real recording."),
]
Seed = Annotated[int, typer.Option(min=0)]


@voltammetry.command()
def analyse(
    trials: Annotated[
        Path,
        typer.Argument(exists=True, help="A data set or table of ultimatum trials, or Batten's data folder."),
    ],
    out: Folder,
    concentrations: Annotated[
        Path | None,
        typer.Argument(
            exists=True, help="Epochs or series, as a table or a folder. By default, within TRIALS."
        ),
    ] = None,
    analytes: Annotated[
        str | None, typer.Option(metavar="A,B", help="By default, dopamine and serotonin.")
    ] = None,
    event: Annotated[str, typer.Option(help="offer, avatar, decision, emotion, or a phase.")] = "offer",
    method: Annotated[str, typer.Option(help="reml, ml, or rempl as in the paper.")] = "reml",
    as_published: Annotated[bool, typer.Option("--as-published", help="The same as --method rempl.")] = False,
    columns: ColumnsOption = None,
    include_simulated: PoolOption = False,
) -> None:
    """Compute overall and relative levels, and fit N-M1 to N-M5."""
    from ..analysis.electrochemistry import api
    from ..protocols.tsv import refuse_existing

    refuse_existing(*(out / name for name in api.FILES))
    named = items(analytes) if analytes else None
    method = "rempl" if as_published else method
    found = api.analyse(trials, concentrations, named, event, method, columns, include_simulated)
    found.write(out)
    typer.echo("\n".join([str(found), *found.notes, f"Wrote {out / 'report.html'}"]))


@voltammetry.command()
def epochs(
    logs: Logs,
    recordings: Annotated[
        Path,
        typer.Argument(exists=True, help="The recording, or a folder of ABF files named as the logs are."),
    ],
    out: Folder,
    model: Annotated[Path | None, typer.Option(exists=True, help="Predict with this ensemble.")] = None,
    series: Annotated[
        Path | None, typer.Option(exists=True, help="Or use these concentrations, on the recording's clock.")
    ] = None,
    channel: Channel = None,
    ramp_start: RampStart = None,
    sync: Annotated[str | None, typer.Option(help="The pulses' channel. By default all are tried.")] = None,
    start: Annotated[float, typer.Option(help="As in `sociolab align`.", show_default=False)] = -math.inf,
    stop: Annotated[float, typer.Option(help="As in `sociolab align`.", show_default=False)] = math.inf,
    device: Device = "auto",
    include_simulated: Rehearse = False,
) -> None:
    """Align recordings to their runs, predict concentrations, and cut epochs."""
    from ..analysis.electrochemistry.runs import EpochSettings, write_epochs

    source = _ensemble(model, device) if model and not series else series
    if source is None or (model and series):
        raise typer.BadParameter("give either --model or --series")
    settings = EpochSettings(channel, ramp_start, sync, start, stop, include_simulated)
    for line in write_epochs(logs, recordings, source, out, settings, progress=True):
        typer.echo(line)


@voltammetry.command()
def predict(
    model: Model,
    recording: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="An ABF file.")],
    out: Annotated[Path, typer.Option(help="A new .tsv file.")],
    channel: Channel = None,
    ramp_start: RampStart = None,
    device: Device = "auto",
    include_simulated: Rehearse = False,
) -> None:
    """Predict the concentrations in each sweep of a recording."""
    from ..analysis.electrochemistry import Sweeps
    from ..protocols.tsv import refuse_existing, write_table

    refuse_existing(out)
    sweeps = Sweeps(recording, channel, ramp_start)
    series = _ensemble(model, device).series(sweeps, include_simulated, progress=True)
    write_table(out, series)
    typer.echo(f"Wrote {out}: {series.isna().any(axis=1).sum():,} of {len(series):,} sweeps are unusable.")


@voltammetry.command()
def train(
    solutions: Solutions,
    out: Folder,
    small: Annotated[bool, typer.Option("--small", help="Three narrow networks, for a laptop.")] = False,
    hold_out: Annotated[
        str,
        typer.Option(metavar="N|A,B", help="Electrodes to keep for `evaluate`: how many, or their names."),
    ] = "5",
    members: Annotated[int | None, typer.Option(min=1, max=50, help="5, or 3 if small.")] = None,
    epochs: Annotated[int, typer.Option(min=1)] = 35,
    seed: Seed = 0,
    channel: Channel = None,
    ramp_start: RampStart = None,
    device: Device = "auto",
) -> None:
    """Train the InceptionTime ensemble on calibration sweeps."""
    _require("torch", "safetensors")
    from ..analysis.electrochemistry import read_calibration, training
    from ..analysis.electrochemistry.recipe import SMALL, Recipe
    from ..protocols.tsv import refuse_existing

    refuse_existing(*(out / name for name in training.FILES))
    size = SMALL if small else Recipe()
    recipe = size.model_copy(update={"members": members or size.members, "epochs": epochs, "seed": seed})
    aside = int(hold_out) if hold_out.isdecimal() else items(hold_out)
    calibration = read_calibration(solutions, channel, ramp_start)
    card = training.train(calibration, recipe, aside, out, device, progress=True).card
    held = [name for name in calibration.electrodes if name not in card.electrodes]
    typer.echo(f"Wrote {out / training.FILES[0]}. Held out: {', '.join(held) or 'no electrode'}.")


@voltammetry.command()
def evaluate(
    model: Model,
    solutions: Solutions,
    out: Folder,
    baselines: Annotated[bool, typer.Option(help="Principal-component regression and elastic net.")] = True,
    channel: Channel = None,
    ramp_start: RampStart = None,
    device: Device = "auto",
) -> None:
    """Measure an ensemble's errors on the electrodes that it was not trained on."""
    ensemble = _ensemble(model, device)
    _require("sklearn")
    from ..analysis.electrochemistry import evaluation, read_calibration
    from ..protocols.tsv import refuse_existing

    refuse_existing(*(out / name for name in evaluation.FILES))
    found = evaluation.evaluate(ensemble, read_calibration(solutions, channel, ramp_start), baselines)
    found.write(out)
    typer.echo(found.errors.drop(columns="settings").to_string(index=False, float_format="{:.3g}".format))
    typer.echo(f"Wrote {out / 'report.html'}")


@voltammetry.command()
def simulate_calibration(
    out: Folder,
    electrodes: Annotated[int, typer.Option(min=1, max=1000)] = 64,
    solutions: Annotated[int, typer.Option(min=5, max=1000, help="For each electrode.")] = 60,
    sweeps: Annotated[int, typer.Option(min=1, max=650, help="For each solution.")] = 1,
    seed: Seed = 0,
) -> None:
    """Write labelled sweeps of simulated electrodes."""
    from ..analysis.electrochemistry import simulation

    typer.echo(f"Wrote {simulation.simulate_calibration(out, electrodes, solutions, sweeps, seed)}")


@voltammetry.command()
def simulate_recording(logs: Logs, out: Folder, seed: Seed = 0) -> None:
    """Write a simulated recording for each run of the ultimatum game."""
    from ..analysis.electrochemistry import runs, simulation

    notes: list[str] = []
    for log in runs.runs_in(logs, notes):
        typer.echo(f"Wrote {simulation.simulate_recording(log, out, seed)}")
    typer.echo("".join(f"{note}\n" for note in notes), nl=False)


def _require(*modules: str) -> None:
    from ..analysis.common.extras import require

    for module in modules:
        require(module, "voltammetry")


def _ensemble(path: Path, device: str) -> "Ensemble":
    _require("torch", "safetensors")
    from ..analysis.electrochemistry.ensemble import Ensemble

    return Ensemble.load(path, device)

"""`sociolab glm`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import new_app
from .options import ProtocolOption, pairs

if TYPE_CHECKING:
    from ..analysis.fmri import GlmInputs

glm = new_app("Model-based fMRI: regressors, first-level and group maps.")

Data = Annotated[Path, typer.Argument(help="The BIDS data set with the events.")]
First = Annotated[Path, typer.Argument(help="A folder that `sociolab glm first` wrote.")]
Out = Annotated[Path, typer.Option(help="A folder for the results.")]
FitFolder = Annotated[
    Path | None, typer.Option(help="The folder that `sociolab fit` wrote, or its trials.tsv.")
]
GlmSource = Annotated[
    str | None,
    typer.Option(
        "--glm",
        metavar="NAME|FILE",
        help="A built-in model, a TOML file, or `protocol` for its [design]. By default the paradigm's.",
    ),
]
Task = Annotated[str | None, typer.Option(help="The task's label, for events that sociolab did not record.")]
Only = Annotated[list[str] | None, typer.Option(help="Such as sub-03 or ses-2. May be repeated.")]
Skip = Annotated[list[str] | None, typer.Option(help="Such as sub-03 or sub-03_run-02. May be repeated.")]
Swap = Annotated[
    list[str] | None, typer.Option(metavar="MODULATOR=FIT", help="Take one modulator from another fit.")
]
SkipPeople = Annotated[list[str] | None, typer.Option(help="A participant, such as sub-03. May be repeated.")]
Regions = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FILE|ATLAS:LABEL",
        help="A mask, a folder of masks, or a label such as aal:Insula_L@y=0.. May be repeated.",
    ),
]


@glm.command()
def export(
    data: Data,
    out: Out,
    fit: FitFolder = None,
    model: GlmSource = None,
    formats: Annotated[str, typer.Option(help="Separated by commas.")] = "nilearn,fsl,afni,spm",
    protocol: ProtocolOption = None,
    task: Task = None,
    only: Only = None,
    skip: Skip = None,
    swap: Swap = None,
    trust_zero: Annotated[
        bool, typer.Option("--trust-zero", help="Use a zero that the verdict doubts.")
    ] = False,
) -> None:
    """Write centred parametric modulators for nilearn, FSL, AFNI and SPM."""
    from ..analysis.fmri import export_regressors

    inputs = _inputs(data, fit, model, protocol, task, only, skip, swap)
    notes = export_regressors(inputs, out, formats.replace(",", " ").split(), trust_zero)
    _tell(
        notes,
        f"Wrote the regressors of {len(inputs.runs)} run(s) to {out}. Behavioural model: {inputs.model}.",
    )


@glm.command()
def first(
    data: Data,
    fmriprep: Annotated[Path, typer.Argument(help="fMRIPrep's output folder.")],
    out: Out,
    fit: FitFolder = None,
    model: GlmSource = None,
    swap: Swap = None,
    only: Only = None,
    skip: Skip = None,
    space: Annotated[
        str | None, typer.Option(help="Such as MNI152NLin2009cAsym_res-2. By default the only template.")
    ] = None,
    bold: Annotated[
        list[str] | None,
        typer.Option(help="What the series' names must hold, such as task-learn or ses-02. May be repeated."),
    ] = None,
    pair: Annotated[
        list[str] | None,
        typer.Option(
            metavar="RUN=SERIES", help="A run's series, as in sub-01_run-03=2 or run-02=dir-PA_run-1."
        ),
    ] = None,
    trust_zero: Annotated[
        bool, typer.Option("--trust-zero", help="Each series starts at its run's zero, whatever its length.")
    ] = False,
    jobs: Annotated[int | None, typer.Option(help="Participants at a time. By default up to 4.")] = None,
    protocol: ProtocolOption = None,
    task: Task = None,
) -> None:
    """Fit a first-level model to each participant's preprocessed runs."""
    from ..analysis.fmri import first_level

    series = pairs("--pair", pair)
    inputs = _inputs(data, fit, model, protocol, task, only, skip, swap)
    notes = first_level(
        inputs, fmriprep, out, space=space, bold=bold or (), pairs=series, trust_zero=trust_zero, jobs=jobs
    )
    _tell(
        notes, f"Wrote maps of {', '.join(inputs.glm.weights())} to {out}. Behavioural model: {inputs.model}."
    )


@glm.command()
def group(
    first: First,
    out: Out,
    contrast: Annotated[list[str] | None, typer.Option(help="By default all. May be repeated.")] = None,
    region: Regions = None,
    effects: Annotated[
        str | None, typer.Option(help='Also test these differences between people, as in "group + age".')
    ] = None,
    participants: Annotated[
        list[Path] | None,
        typer.Option(help="A table with columns for --effects that the data set lacks. May be repeated."),
    ] = None,
    labels: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ATLAS|FILE", help="Name the clusters: harvard-oxford, aal, or an image of labels."
        ),
    ] = None,
    permutations: int = 10_000,
    height: Annotated[float, typer.Option(help="The two-sided p that forms clusters.")] = 0.001,
    alpha: Annotated[float, typer.Option(help="The family-wise p that a cluster needs.")] = 0.05,
    seed: int = 0,
    skip: SkipPeople = None,
) -> None:
    """Test the group by permutation, over the brain and in regions, and write a report."""
    from ..analysis.fmri import group_level

    result = group_level(
        first,
        out,
        contrasts=contrast or (),
        regions=region or (),
        effects=effects,
        participants=participants or (),
        labels=labels or (),
        skip=skip or (),
        permutations=permutations,
        height=height,
        alpha=alpha,
        seed=seed,
    )
    _tell([result.summary()], f"Report: {out / 'report.html'}")


@glm.command()
def compare(a: First, b: First, out: Out, region: Regions = None, skip: SkipPeople = None) -> None:
    """Compare two first-level models' evidence, voxel by voxel."""
    from ..analysis.fmri import compare_evidence

    result = compare_evidence(a, b, out, regions=region or (), skip=skip or ())
    _tell([result.summary()], f"Report: {out / 'report.html'}")


@glm.command()
def simulate(
    data: Data,
    out: Annotated[Path, typer.Option(help="A new folder, which stands for fMRIPrep's output.")],
    fit: FitFolder = None,
    model: GlmSource = None,
    effect: Annotated[float, typer.Option(help="Per cent for one SD of a modulator; 0 for null data.")] = 1.0,
    voxel_size: Annotated[float, typer.Option(help="In mm.")] = 8.0,
    seed: int = 0,
    protocol: ProtocolOption = None,
) -> None:
    """Write a small fMRIPrep-shaped data set with planted effects, to try all this with no scanner."""
    from ..analysis.fmri import simulate_bold

    inputs = _inputs(data, fit, model, protocol)
    simulate_bold(inputs, out, effect=effect, voxel_size=voxel_size, seed=seed)
    _tell(
        inputs.notes,
        f"Simulated {len(inputs.runs)} run(s) into {out}. What was planted is in {out / 'truth'}.",
    )


def _inputs(
    data: Path,
    fit: Path | None,
    model: str | None,
    protocol: str | None,
    task: str | None = None,
    only: list[str] | None = None,
    skip: list[str] | None = None,
    swap: list[str] | None = None,
) -> "GlmInputs":
    from ..analysis.fmri import read_study

    others = pairs("--swap", swap)
    return read_study(
        data, fit, model, protocol=protocol, task=task, only=only or (), skip=skip or (), swap=others
    )


def _tell(notes: Sequence[str], last: str) -> None:
    typer.echo("\n".join([*notes, last]))

"""`sociolab study`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..protocols.errors import InputError
from .options import WindowOption, pairs

if TYPE_CHECKING:
    from ..protocols.study.study import Study
    from ..tasks.study.progress import Progress

study = typer.Typer(
    rich_markup_mode=None,
    no_args_is_help=True,
    help="Run a whole study: visits, factors, questionnaires and pay.",
)
StudyArgument = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's folder, or its file.")]
Rehearsal = Annotated[
    bool, typer.Option("--rehearsal", help="Use the folder `rehearsal` in place of `data`.")
]
Autopilot = Annotated[bool, typer.Option("--autopilot", help="In a rehearsal: let a model answer.")]
Person = Annotated[str, typer.Argument(metavar="ID", help="The participant.")]
Levels = Annotated[list[str] | None, typer.Argument(metavar="[FACTOR=LEVEL]...", help="The given factors.")]
VisitOption = Annotated[str | None, typer.Option(help="With --step: in which visit.")]
RunOption = Annotated[int | None, typer.Option(help="With --step: which of its runs.")]
MOST_ROWS = 40  # in the terminal


@study.command()
def new(
    folder: Annotated[Path, typer.Argument(help="A folder for the study.")],
    template: Annotated[
        str, typer.Option("--from", help="cutler, rhoads, rhoads-online, collette, batten or crossover.")
    ],
) -> None:
    """Write a working study to edit."""
    from ..protocols.study.templates import start_study

    written = ", ".join(map(str, start_study(folder, template)))
    typer.echo(f"Wrote {written}.\nEdit the study, then: sociolab study check {folder}")


@study.command()
def check(source: StudyArgument) -> None:
    """Find mistakes and untranslated texts, in every variant of every step."""
    from ..tasks.study.checks import check_playable, open_study

    opened, warnings = open_study(source)
    check_playable(opened, {})
    counts = f"{len(opened.file.steps)} step(s) and {len(opened.variants)} variant(s)"
    _say([*warnings, f"No mistake was found in {counts}."])


@study.command()
def add(
    source: StudyArgument,
    levels: Levels = None,
    participant: Annotated[str | None, typer.Option("--id", help="By default the next free number.")] = None,
    recruitment_id: Annotated[
        str, typer.Option(help="For `study pay`. It is kept apart from the data.")
    ] = "",
    rehearsal: Rehearsal = False,
) -> None:
    """Enrol a participant, and assign their conditions in balance."""
    from ..tasks.study.checks import open_study
    from ..tasks.study.enrolment import enrol

    opened, warnings = open_study(source, rehearsal)
    person = enrol(opened, participant, pairs("FACTOR=LEVEL", levels), recruitment_id)
    command = f"sociolab study run {source} {person.journal.subject}{' --rehearsal' * rehearsal}"
    _say([*warnings, f"Enrolled {person.journal.subject}. To begin: {command}"])


@study.command()
def correct(
    source: StudyArgument, participant: Person, levels: Levels = None, rehearsal: Rehearsal = False
) -> None:
    """Put right a level that was given wrongly at enrolment."""
    from ..tasks.study import enrolment

    if not levels:
        raise typer.BadParameter("say what is right, as in group=patient")
    person = _person(source, participant, rehearsal)
    enrolment.correct(person, pairs("FACTOR=LEVEL", levels))
    _refresh(person.study, quietly=True)
    typer.echo(f"Corrected {person.journal.id}.")


@study.command()
def run(
    source: StudyArgument,
    participant: Person,
    step: Annotated[str | None, typer.Option(help="Do only this step, in place of the next.")] = None,
    visit: VisitOption = None,
    run: RunOption = None,
    repeat: Annotated[
        bool, typer.Option("--repeat", help="With --step: do it again, though it is done.")
    ] = False,
    one: Annotated[bool, typer.Option("--one", help="Stop after one step.")] = False,
    enter: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A score of the operator's step.")
    ] = None,
    as_typed: Annotated[bool, typer.Option("--as-typed", help="Go on although the day looks wrong.")] = False,
    rehearsal: Rehearsal = False,
    autopilot: Autopilot = False,
    window: WindowOption = True,
    console: Annotated[Path | None, typer.Option(hidden=True)] = None,
) -> None:
    """Do a participant's next steps in one window, or go on after a crash."""
    from ..tasks.study.advice import what_next
    from .study_wiring import StudyRun

    check_autopilot(autopilot, rehearsal)
    if not step and (repeat or visit or run is not None):
        raise InputError("--repeat, --visit and --run need --step, to say which step is meant")
    person = _person(source, participant, rehearsal)
    if (stage := person.find(step, visit, run, repeat) if step else person.next) is None:
        typer.echo(what_next(person))
        return
    if stage.state in ("done", "declined") and not repeat:
        raise InputError(f"{stage.title} of visit {stage.visit} is done: add --repeat to do it again")
    if not as_typed and (doubt := person.doubt(stage)):
        raise InputError(f"{doubt}. If the command is right, add --as-typed")
    if enter and not stage.by_operator:
        raise InputError(f"--enter is for the operator's own steps, and this is {stage.title}")
    try:
        finished = StudyRun(one or bool(step), autopilot, window, pairs("--enter", enter), console).play(
            person, stage
        )
    finally:
        _refresh(person.study, quietly=True)
    raise typer.Exit(0 if finished else 1)


@study.command()
def skip(
    source: StudyArgument,
    participant: Person,
    reason: Annotated[str, typer.Argument(help="Why, for the report.")],
    step: Annotated[str | None, typer.Option(help="By default the next one.")] = None,
    visit: VisitOption = None,
    run: RunOption = None,
    rehearsal: Rehearsal = False,
) -> None:
    """Leave out a step, or the rest of it. What it has recorded is kept."""
    from ..tasks.study import enrolment
    from ..tasks.study.advice import what_next

    person = _person(source, participant, rehearsal)
    if stage := person.find(step, visit, run) if step else person.next:
        enrolment.skip(person, stage, reason)
        typer.echo(f"Skipped {stage.title}.")
    typer.echo(what_next(person.of(person.study, participant)))


@study.command()
def status(source: StudyArgument, rehearsal: Rehearsal = False) -> None:
    """Show who has done what and how well, and bring scores and exclusions up to date."""
    from ..analysis.study.reliability import cronbach_alpha
    from ..analysis.study.report import write_report
    from ..tasks.study.checks import open_study
    from ..tasks.study.overview import headline, overview, scale_points
    from ..tasks.study.quality import loose_ends

    opened, notes = open_study(source, rehearsal)
    people, troubles = _refresh(opened)
    notes = list(dict.fromkeys([*troubles, *loose_ends(opened, people), *notes]))
    if not people:
        _say([*notes, "Nobody is enrolled yet."])
        return
    tables = overview(people)
    tables["reliability"] = [
        {"scale": scale, "visit": visit, **cronbach_alpha(points)._asdict()}
        for (scale, visit), points in scale_points(people).items()
    ]
    for name, rows in tables.items():
        _write(opened.reports / f"{name}.tsv", rows)
    title = opened.file.name + " (rehearsal)" * rehearsal
    write_report(opened.reports / "status.html", title, tables, headline(tables), notes)
    doubtful = [row for row in tables["tasks"] if row["warnings"] or row["excluded"]]
    _show(tables["people"], [*tables["people"][0]][:-1])
    _show(doubtful, ["participant_id", "visit", "task", "verdict", "warnings", "excluded"])
    _show(tables["reliability"], ["scale", "visit", "items", "people", "alpha", "lower", "upper"])
    _say([*notes, headline(tables), f"Report: {opened.reports / 'status.html'}"])


@study.command()
def pay(source: StudyArgument, rehearsal: Rehearsal = False) -> None:
    """Total each participant's fees and bonuses."""
    from ..tasks.study.checks import open_study
    from ..tasks.study.payment import pay_row, totals
    from ..tasks.study.progress import everyone
    from ..tasks.study.quality import loose_ends

    opened, notes = open_study(source, rehearsal)[0], list[str]()
    people = everyone(opened, notes)
    rows, path = [pay_row(person) for person in people], opened.private / "pay.tsv"
    _write(path, rows)
    _show(rows, ["participant_id", "recruitment_id", "standing", "fee", "bonus", "total", "currency"])
    ending = [f"In all: {totals(rows)}.", f"Table: {path}"] if rows else ["Nobody is enrolled yet."]
    _say([*notes, *loose_ends(opened, people), *ending])


@study.command()
def export(
    source: StudyArgument,
    out: Annotated[Path, typer.Option(help="A new folder.")],
    keep_ids: Annotated[
        bool, typer.Option("--keep-ids", help="Keep the IDs, to match scans shared elsewhere.")
    ] = False,
    rehearsal: Rehearsal = False,
) -> None:
    """Write a BIDS data set to share, with no dates, paths, free text or recruitment IDs."""
    from ..tasks.study.checks import open_study
    from ..tasks.study.export import export_study
    from ..tasks.study.quality import loose_ends

    opened = open_study(source, rehearsal)[0]
    people, notes = _refresh(opened)
    count = export_study(opened, people, out, keep_ids, notes)
    _say([*dict.fromkeys([*loose_ends(opened, people), *notes]), f"Exported {count:,} people to {out}."])


@study.command("import")
def import_results(
    source: StudyArgument,
    results: Annotated[list[Path], typer.Argument(help="What JATOS exported, or a preview's download.")],
    rehearsal: Rehearsal = False,
) -> None:
    """Add the results of a study that ran in JATOS to its data set."""
    from ..tasks.study.checks import open_study
    from ..web.server.results import ResultImport

    opened = open_study(source, rehearsal)[0]
    seats = (reading := ResultImport(opened)).run(results)
    counts = f"{len(seats):,} people, of whom {sum(bool(seat.completed) for seat in seats):,} finished"
    _say([*dict.fromkeys([*reading.notes, *_refresh(opened)[1]]), f"Imported {counts}, into {opened.root}."])


@study.command()
def unblind(
    source: StudyArgument,
    factor: str,
    meanings: Annotated[
        list[str], typer.Argument(metavar="CODE=LEVEL...", help="Such as A=placebo B=active.")
    ],
    rehearsal: Rehearsal = False,
) -> None:
    """Record what a blinded factor's codes stand for. The tables then have the levels."""
    from ..protocols.study import blinding
    from ..tasks.study.checks import open_study

    opened = open_study(source, rehearsal)[0]
    blinding.unblind(opened, factor, pairs("CODE=LEVEL", meanings))
    _say(
        [
            *_refresh(opened)[1],
            f"The tables now have the levels of {factor}. Operators still see only its codes.",
        ]
    )


@study.command()
def simulate(
    source: StudyArgument,
    people: Annotated[int, typer.Option(min=1, max=5000, help="How many to add.")] = 24,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    plant: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PARAMETER:FACTOR=LEVEL:SIZE", help="A true effect, such as alpha_other:drug=B:1.5."
        ),
    ] = None,
) -> None:
    """Take simulated people through the whole study, into its rehearsal folder."""
    from ..tasks.study.checks import open_study
    from .study_wiring import simulate_study

    opened = open_study(source, rehearsal=True)[0]
    simulate_study(opened, people, seed, plant or [])
    _say([*_refresh(opened)[1], f"Simulated {people} people into {opened.root}."])


def check_autopilot(autopilot: bool, rehearsal: bool) -> None:
    if autopilot and not rehearsal:
        raise InputError(
            "--autopilot needs --rehearsal, so that no simulated answer gets among the real ones"
        )


def _person(source: Path, participant: str, rehearsal: bool) -> "Progress":
    from ..tasks.study.checks import open_study
    from ..tasks.study.progress import Progress

    return Progress.of(open_study(source, rehearsal)[0], participant)


def _refresh(opened: "Study", quietly: bool = False) -> tuple[list["Progress"], list[str]]:
    """`quietly` is for a command that has done its work, and must not fail over a table."""
    from ..tasks.study.table_files import refresh_tables

    try:
        return refresh_tables(opened)
    except (InputError, OSError) as error:
        if not quietly:
            raise
        typer.echo(f"The recordings are safe, but the tables are not up to date: {error}")
        return [], []


def _say(lines: Sequence[str]) -> None:
    typer.echo("\n".join(lines))


def _write(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    from ..protocols.tsv import replace_file, rows_as_text

    if rows:
        replace_file(path, rows_as_text(list(rows[0]), rows))
    else:
        path.unlink(missing_ok=True)


def _show(rows: Sequence[Mapping[str, object]], columns: Sequence[str]) -> None:
    columns = [name for name in columns if any(row[name] is not None for row in rows)]
    cells = [
        columns,
        *(["" if row[name] is None else str(row[name]) for name in columns] for row in rows[-MOST_ROWS:]),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    if rows:
        _say(
            [
                *lines,
                *[f"These are the last {MOST_ROWS} of {len(rows):,} rows."] * (len(rows) > MOST_ROWS),
                "",
            ]
        )

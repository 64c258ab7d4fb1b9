"""An alignment's report: enough to see at a glance whether to trust it."""

from pathlib import Path

from matplotlib.figure import Figure

from ..report import COLOURS, Page, new_figure
from .matching import ClockMap
from .result import AlignedRun


def write_report(alignment: AlignedRun, path: Path) -> None:
    page = Page(f"Alignment of {alignment.log.path.name}")
    for line in str(alignment).splitlines():
        page.text(line)
    for warning in alignment.warnings():
        page.warning(warning)
    page.figure(
        _figure(alignment.clock),
        "Top: what the recording's clock has gained on the task's, with the fitted line. Middle: what the "
        "line leaves, which should be a level band. Bottom: every pulse of the run.",
    )
    page.write(path)


def _figure(clock: ClockMap) -> Figure:
    figure, (gain, residuals, pulses) = new_figure(3, size=(9, 6.5), sharex=True, height_ratios=(3, 3, 1.5))
    gain.plot(clock.logged, (clock.recorded - clock.logged - clock.offset) * 1000, ".", markersize=3)
    gain.plot(clock.logged, clock.drift * clock.logged * 1000, linewidth=1)
    gain.set_ylabel("Gain (ms)")
    residuals.axhline(0, color=COLOURS[1], linewidth=1)
    residuals.plot(clock.logged, clock.residuals * 1000, ".", markersize=3)
    residuals.set_ylabel("Residual (ms)")
    rows = {"Spurious": clock.spurious, "Missing": clock.missing, "Matched": clock.logged}
    for height, (times, colour) in enumerate(zip(rows.values(), COLOURS[2::-1], strict=True)):
        pulses.vlines(times, height - 0.35, height + 0.35, color=colour, linewidth=0.5)
    pulses.set_yticks(range(len(rows)), list(rows))
    pulses.set(xlabel="Seconds from the run's zero", ylim=(-0.5, 2.5))
    return figure

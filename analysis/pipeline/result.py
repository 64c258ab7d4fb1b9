"""What a paper's analyses found: tables and figures in order, what was excluded, and what was left out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.paradigm import load_paradigm
from ...protocols.tables import TrialTable
from ...protocols.tables.cells import names_of
from ..report import Page
from ..report.figures import Palette

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..fitting import Fit

Rows = pd.DataFrame | Mapping[str, Any]
EXCLUSION_COLUMNS = ["participant_id", "session", "block", "trial", "excluded_from", "reason"]
# Data too few or too regular for one analysis must not cost the others.
FAILURES = (InputError, np.linalg.LinAlgError)


@dataclass
class Table:
    """One analysis: rows of results, each under the labels of the case that it is about.

    `layout` is how the report shows it: as "one" table, "apart" for each case, by the name of its "file", or
    "hidden", where another part shows it.
    """

    name: str
    title: str
    caption: str
    layout: str
    leave_out: Callable[[str, str], None]
    cases: list[tuple[dict[str, Any], pd.DataFrame]] = field(default_factory=list)

    def add(self, analysis: Callable[..., Rows], *arguments: Any, **labels: Any) -> None:
        """Run one case. If the data cannot support it, record why."""
        try:
            rows = analysis(*arguments)
        except FAILURES as error:
            case = ", ".join(f"{name} {value}" for name, value in labels.items())
            self.leave_out(f"{self.title} ({case})" if case else self.title, str(error))
        else:
            self.put(rows, **labels)

    def put(self, rows: Rows, **labels: Any) -> None:
        self.cases.append((labels, rows if isinstance(rows, pd.DataFrame) else pd.DataFrame([rows])))

    def frame(self) -> pd.DataFrame:
        labelled = [rows.assign(**labels)[[*labels, *rows.columns]] for labels, rows in self.cases]
        return pd.concat(labelled, ignore_index=True)


@dataclass(frozen=True)
class Plot:
    """Drawn only when the report is written."""

    name: str
    caption: str
    draw: Callable[[], "Figure"]


class Findings:
    """Tables and figures in the order of the report. `result["name"]` is one of its `tables`.

    Attributes
    ----------
    paper
        Whose analyses these are, if they are run as published.
    fit
        The fit that the parameters come from; None if no model was fitted.
    findings, methods
        What the report opens and ends with.
    notes, warnings
        How the data were read, and what to know before trusting the numbers.
    """

    def __init__(self, data: TrialTable, paper: str | None) -> None:
        self.protocol, self.simulated, self.paper = data.protocol, data.simulated, paper
        self.notes = list(data.notes)
        self.warnings = ["These data are simulated."] if data.simulated else []
        self.fit: Fit | None = None
        self.palette = Palette(load_paradigm(data.protocol.paradigm).module("figures"))
        self.findings: list[str] = []
        self.methods = ""
        self.parts: list[str | Table | Plot | Callable[[Page], object]] = []
        self._exclusions: list[pd.DataFrame] = []
        self._left_out: list[tuple[str, str]] = []

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table by the name of its file, `exclusions` and `left_out` among them."""
        tables = {part.name: part.frame() for part in self.parts if isinstance(part, Table) and part.cases}
        tables |= {"exclusions": self.exclusions, "left_out": self.left_out}
        return {
            name: table.assign(simulated=1) if self.simulated else table for name, table in tables.items()
        }

    @property
    def exclusions(self) -> pd.DataFrame:
        """A row for each excluded person or trial: what from, and why."""
        rows = pd.concat(self._exclusions or [pd.DataFrame()], ignore_index=True)
        return rows.reindex(columns=EXCLUSION_COLUMNS).astype({"block": "Int64", "trial": "Int64"})

    @property
    def left_out(self) -> pd.DataFrame:
        """Each `analysis` that these data could not support, and the `reason`."""
        return pd.DataFrame(self._left_out, columns=["analysis", "reason"])

    def excluded_by_rule(self) -> pd.DataFrame:
        """`exclusions` in short: for each rule, the people by name or the number of trials."""
        rules = []
        for rule, rows in self.exclusions.groupby(["excluded_from", "reason"], sort=False):
            trials, people = rows["trial"].count(), rows[["participant_id"]].drop_duplicates()
            what = (
                f"{trials:,} trial(s) of {len(people):,} participant(s)"
                if trials
                else f"ID {names_of(rows[['participant_id', 'session']].dropna(axis=1))}"
            )
            rules.append((what, *rule))
        return pd.DataFrame(rules, columns=["excluded", "from", "reason"])

    def summary(self) -> str:
        """The notes, warnings, exclusions and omissions, as plain text."""
        lines = [
            f"{f'The analyses of {self.paper}' if self.paper else 'Calibrated analyses'}: "
            f"{len(self.tables)} tables.",
            *self.notes,
        ]
        for what, source, reason in self.excluded_by_rule().to_numpy().tolist():
            lines.append(f"Excluded from {source}: {what}: {reason}.")
        for reason, rows in self.left_out.groupby("reason", sort=False):
            more = f" and {len(rows) - 1} more" if len(rows) > 1 else ""
            lines.append(f"Left out: {rows['analysis'].iloc[0]}{more}: {reason!s}.")
        return "\n".join([*lines, *self.findings, *(f"Warning: {text}" for text in self.warnings)])

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables[name]

    def __repr__(self) -> str:
        return self.summary()

    def section(self, heading: str) -> None:
        self.parts.append(heading)

    def table(self, name: str, title: str, caption: str = "", layout: str = "one") -> Table:
        table = Table(name, title, caption, layout, self.leave_out)
        self.parts.append(table)
        return table

    def plot(self, name: str, caption: str, draw: Callable[..., "Figure"], *arguments: Any) -> None:
        self.parts.append(Plot(name, caption, lambda: draw(self.palette, *arguments)))

    def show(self, add: Callable[[Page], object]) -> None:
        """A part of the report that another analysis draws."""
        self.parts.append(add)

    def exclude(self, rows: pd.DataFrame, source: str, reason: Any) -> None:
        """Record people or trials; `reason` is one text, or one for each row."""
        if len(rows):
            self._exclusions.append(
                rows.filter(EXCLUSION_COLUMNS).assign(excluded_from=source, reason=reason)
            )

    def leave_out(self, analysis: str, reason: str) -> None:
        self._left_out.append((analysis, reason))

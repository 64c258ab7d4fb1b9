"""A report as one HTML file with its figures inside. All text is escaped."""

import base64
import io
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import pandas as pd
from jinja2 import Template
from matplotlib import rc_context
from matplotlib.figure import Figure

from ...protocols.tsv import MISSING, create

LONGEST_SHOWN = 30  # rows; a longer table is folded, so that it hides no figure below it


class Page:
    """It opens with any findings and a list of its headings, and ends with any methods."""

    def __init__(self, title: str, findings: Sequence[str] = (), methods: str = "") -> None:
        self._title, self._findings, self._methods = title, findings, methods
        self._parts: list[tuple[str, Any, str]] = []
        self._drawings: dict[str, str] = {}

    def heading(self, text: str) -> Self:
        return self._add("heading", text)

    def text(self, text: str) -> Self:
        return self._add("text", text)

    def warning(self, text: str) -> Self:
        return self._add("warning", text)

    def table(self, table: pd.DataFrame, caption: str = "") -> Self:
        # Words read best from the left; the page's style has a class for each such column.
        words = [
            f"words-{n}"
            for n, (_, cells) in enumerate(table.items(), 1)
            if cells.astype(str).str.match(r"[^\W\d]").all()
        ]
        html = table.rename(columns=lambda name: str(name).replace("_", " ")).to_html(
            index=False, border=0, na_rep=MISSING, float_format=_number, escape=True, classes=words
        )
        if len(table) > LONGEST_SHOWN:
            html = f"<details><summary>Show the table's {len(table):,} rows</summary>{html}</details>"
        return self._add("table", html, caption)

    def figure(self, figure: Figure, caption: str, name: str | None = None) -> Self:
        """`name` is that of its SVG file. By default that is its number and the heading above it."""
        headings = [content for kind, content, _ in self._parts if kind == "heading"] or ["figure"]
        name = name or (
            f"{len(self._drawings) + 1:02}_{re.sub('[^a-z0-9]+', '_', headings[-1].lower())[:40].strip('_')}"
        )
        image, drawing = io.BytesIO(), io.StringIO()
        figure.savefig(image, format="png", dpi=130)
        figure.set_layout_engine("none")  # it has been laid out once, which is the slow part
        with rc_context(
            {"svg.fonttype": "none", "svg.hashsalt": "sociolab"}
        ):  # text stays text, and IDs stay put
            figure.savefig(drawing, format="svg", metadata={"Date": None})
        self._drawings[name] = drawing.getvalue()
        return self._add("figure", base64.b64encode(image.getvalue()).decode(), caption)

    def write(self, path: Path, folder: Path | None = None) -> None:
        """The page, and its figures in `figures/` of `folder`, which by default is the page's."""
        template = Template(Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True)
        with create(path) as file:
            texts = {"title": self._title, "findings": self._findings, "methods": self._methods}
            file.write(template.render(**texts, parts=self._parts, version=version("sociolab")))
        for name, drawing in self._drawings.items():
            if not (place := (folder or path.parent) / "figures" / f"{name}.svg").exists():
                with create(place) as file:
                    file.write(drawing)

    def _add(self, kind: str, content: Any, caption: str = "") -> Self:
        self._parts.append((kind, content, caption))
        return self


def _number(value: float) -> str:
    return f"{value:.1f}" if abs(value) >= 100 else f"{value:.3g}"

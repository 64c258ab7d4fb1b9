"""The mediation as boxes and arrows, as in Figure 5 of Cutler et al. (2021)."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...report.figures import Palette, new_figure, plain

PLACES = {"group": (0.16, 0.2), "trait": (0.5, 0.85), "relative": (0.84, 0.2)}
BOX = {"boxstyle": "round,pad=0.5", "facecolor": "#eef2f6", "edgecolor": "0.3"}


def draw(palette: Palette, paths: Mapping[str, pd.DataFrame], trait: str, groups: Sequence[str]) -> Figure:
    """`paths` holds each regression's coefficients, without the intercept."""

    def path(name: str, row: int = 0) -> str:
        estimate, p = paths[name].iloc[row][["estimate", "p"]]
        return f"{estimate:z.2f}{'*' * sum(p < level for level in (0.05, 0.01, 0.001))}"

    def term(name: str, wanted: str) -> str:
        return path(name, paths[name]["term"].str.startswith(wanted).argmax().item())

    names = {
        "group": plain(f"{groups[1]}\nminus {groups[0]}"),
        "trait": palette.label(trait),
        "relative": "Learning rate,\nother minus self",
    }
    figure, (simple, moderated) = new_figure(1, 2, (9.0, 3.0))
    direct = f"direct {term('direct', 'group')}\ntotal {path('total')}"
    _triangle(simple, "Mediation", names, path("group_to_trait"), term("direct", "trait"), direct)
    within = "\n".join(f"{plain(level)} {path(f'within_{level}')}" for level in groups)
    last = f"direct {term('moderated', 'group')}\ngroup × trait {path('moderated', -1)}"
    _triangle(moderated, "Moderated mediation", names, path("group_to_trait"), within, last)
    return figure


def _triangle(
    panel: Axes, title: str, names: Mapping[str, str], first: str, second: str, direct: str
) -> None:
    boxes = {
        key: panel.text(*PLACES[key], name, ha="center", va="center", bbox=BOX, size=9)
        for key, name in names.items()
    }
    for start, end in (("group", "trait"), ("trait", "relative"), ("group", "relative")):
        ends = {"patchA": boxes[start].get_bbox_patch(), "patchB": boxes[end].get_bbox_patch()}
        panel.annotate(
            "", PLACES[end], PLACES[start], arrowprops={"arrowstyle": "-|>", "color": "0.3", **ends}
        )
    panel.text(0.3, 0.55, first, ha="right", size=9)
    panel.text(0.7, 0.55, second, ha="left", size=9)
    panel.text(0.5, 0.16, direct, ha="center", va="top", size=9)
    panel.set(title=title, xlim=(0, 1), ylim=(0, 1))
    panel.set_axis_off()

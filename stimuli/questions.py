"""The screens of questions, and where on each a click counts."""

from collections.abc import Collection, Sequence

from .layouts import footer
from .screen import BLUE, DIM, PANEL, WHITE, YELLOW, Box, Item, Point, Screen, Text

WIDTH, SCALE_WIDTH, SCALE_Y = 1.24, 1.0, -0.08
CHOSEN = "#2F5F85"
BUTTON_Y, BUTTON_SIZE = -0.345, (0.32, 0.07)


def frame(question: str, hint: str, progress: float | None) -> Screen:
    """The question above, the hint below, and a thin bar for the share that is done."""
    items: Screen = (Text(question, (0, 0.3), 0.048, box=(1.2, 0.3)), footer(hint)._replace(at=(0, -0.44)))
    if progress is None:
        return items
    done = Box((WIDTH * progress, 0.006), (WIDTH * (progress - 1) / 2, 0.475), BLUE, radius=0)
    return *items, Box((WIDTH, 0.006), (0, 0.475), PANEL, radius=0), *([done] if progress else [])


def buttons(count: int) -> list[Box]:
    return [
        Box(BUTTON_SIZE, (0.38 * (at - (count - 1) / 2), BUTTON_Y), PANEL, radius=0.035)
        for at in range(count)
    ]


def option_cards(labels: Sequence[str]) -> list[Box]:
    """A few short labels stand in a row, like a scale; others in a list."""
    count = len(labels)
    longest = max(len(word) for label in labels for word in label.split())
    if count <= 7 and longest * count <= 62 and max(map(len, labels)) * count <= 130:
        return row_of(count, 0.2)
    columns = 1 if count <= 6 else 2
    rows = -(-count // columns)
    height, width = min(0.1, 0.43 / rows), 1.1 if columns == 1 else WIDTH / 2
    return [
        Box(
            (width - 0.012, height - 0.01),
            (width * (at // rows - (columns - 1) / 2), 0.14 - height * (at % rows + 0.5)),
            PANEL,
            radius=0.012,
        )
        for at in range(count)
    ]


def row_of(count: int, height: float, width: float = WIDTH) -> list[Box]:
    step = min(0.4, width / count)
    return [Box((step - 0.012, height), (step * (at - (count - 1) / 2), -0.06), PANEL) for at in range(count)]


def split_cards(count: int) -> list[Box]:
    return [card._replace(at=(card.at[0] + 0.1, card.at[1])) for card in row_of(count, 0.22, 1.04)]


def split_names(own: str, other: str) -> Screen:
    return tuple(
        Text(name, (-0.53, y), 0.034, DIM, (0.21, 0.105)) for name, y in ((own, -0.005), (other, -0.115))
    )


def key_cards(count: int) -> list[Box]:
    across = min(count, 14)
    side = min(0.09, WIDTH / across)
    return [
        Box(
            (side - 0.01, 0.07),
            (side * (at % across - (across - 1) / 2), -0.08 - 0.08 * (at // across)),
            PANEL,
            radius=0.01,
        )
        for at in range(count)
    ]


def entry(text: str, problem: str) -> Screen:
    typed = Text(f"{text}_", (0, 0.075), 0.045, box=(1.16, 0.13))
    note = [Text(problem, (0, -0.02), 0.03, YELLOW, (1.2, 0.05))] if problem else []
    return Box((1.2, 0.14), (0, 0.075), outline=DIM, line=0.002), typed, *note


def cards(
    boxes: Sequence[Box], labels: Sequence[str], cursor: int | None, chosen: Collection[int] = ()
) -> Screen:
    items: list[Item] = []
    for at, (box, label) in enumerate(zip(boxes, labels, strict=True)):
        room = (box.size[0] - 0.016, box.size[1])
        items += [box._replace(fill=CHOSEN) if at in chosen else box, Text(label, box.at, 0.036, box=room)]
    if cursor is not None:
        items.append(boxes[cursor]._replace(fill=None, outline=YELLOW, line=0.005))
    return tuple(items)


def scale_steps(count: int) -> list[Box]:
    step = SCALE_WIDTH / (count - 1)
    return [Box((min(step, 0.3), 0.16), _on_scale(at, count)) for at in range(count)]


def rating(count: int, anchors: Sequence[str], position: int | None, value: str) -> Screen:
    """No knob shows until the first move, so that no answer is suggested."""
    marks = count if count <= 11 else len(anchors)
    items: list[Item] = [Box((SCALE_WIDTH, 0.006), (0, SCALE_Y), DIM, radius=0)]
    items += [Box((0.006, 0.04), _on_scale(at, marks), DIM, radius=0) for at in range(marks)]
    room = (min(0.31, SCALE_WIDTH / (len(anchors) - 1) - 0.01), 0.15)
    items += [
        Text(anchor, (_on_scale(at, len(anchors))[0], SCALE_Y - 0.11), 0.034, WHITE, room)
        for at, anchor in enumerate(anchors)
        if anchor
    ]
    if position is not None:
        x, y = _on_scale(position, count)
        items += [
            Box((0.05, 0.05), (x, y), YELLOW, radius=0.025),
            Text(value, (x, y + 0.08), 0.055, YELLOW, (0.3, 0.09), bold=True),
        ]
    return tuple(items)


def page(text: str, hint: str) -> Screen:
    return Text(text, (0, 0.08), 0.046, box=(1.18, 0.74)), footer(hint)._replace(at=(0, -0.44))


def feedback(question: str, title: str, colour: str, explanation: str, hint: str) -> Screen:
    return (
        Text(question, (0, 0.31), 0.04, DIM, (1.15, 0.28)),
        Text(title, (0, 0.08), 0.055, colour, (1.2, 0.16), bold=True),
        *([Text(explanation, (0, -0.15), 0.044, box=(1.15, 0.28))] if explanation else []),
        footer(hint)._replace(at=(0, -0.44)),
    )


def _on_scale(position: int, count: int) -> Point:
    return SCALE_WIDTH * (position / (count - 1) - 0.5), SCALE_Y

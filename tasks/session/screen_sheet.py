"""A protocol's screens on one sheet, to proofread its texts and pictures with no window."""

import json
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from ...hardware.clock import VirtualClock
from ...protocols.protocol import Protocol
from ...protocols.tsv import refuse_existing
from ...stimuli.render import Renderer
from ...stimuli.screen import Screen
from ...stimuli.typesetting import default_font
from ..runtime.interfaces import VirtualDevices, VirtualDisplay
from ..runtime.rigs import load_rig
from .launch import Launch
from .planning import Request, plan_run
from .text_checks import check_texts

HEIGHT, COLUMNS, GAP, CAPTION = 270, 4, 8, 26
OVERSAMPLING = 3


def draw_screens(protocol: Protocol, path: Path, aspect: float) -> None:
    refuse_existing(path)
    check_texts(protocol, load_rig("laptop"))
    screens, width = first_screens(protocol), round(HEIGHT * aspect)
    renderer, font = (
        Renderer(OVERSAMPLING * HEIGHT, font=protocol.font),
        ImageFont.truetype(default_font(), 14),
    )
    rows = -(-len(screens) // COLUMNS)
    sheet = Image.new("RGB", (COLUMNS * (width + GAP), rows * (HEIGHT + CAPTION)), "white")
    for number, (phase, screen) in enumerate(screens):
        x, y = number % COLUMNS * (width + GAP) + GAP // 2, number // COLUMNS * (HEIGHT + CAPTION)
        sheet.paste(renderer.compose(screen, OVERSAMPLING * width).reduce(OVERSAMPLING), (x, y + CAPTION))
        ImageDraw.Draw(sheet).text((x, y + 7), phase, "black", font)
    path.parent.mkdir(parents=True, exist_ok=True)
    sheet.save(path, "PNG", optimize=True)


def first_screens(protocol: Protocol) -> list[tuple[str, Screen]]:
    """Each page of instructions and the first screen of every other phase, as a virtual run shows them."""
    rig, clock = load_rig("laptop"), VirtualClock()
    display, screens = VirtualDisplay(clock), list[tuple[str, Screen]]()
    plan = plan_run(protocol, Request("1"), "behavioural", True, [])

    def capture(line: bytes) -> None:
        event = json.loads(line)
        if event["event"] != "phase" or event.get("block") == 0:
            return
        if event["name"] == "instructions" or event["name"] not in dict(screens):
            screens.append((event["name"], display.screen))

    timing = protocol.timing.behavioural
    choices = [trial for trial in plan.run_trials if len(trial.options) > 1]
    missed = {
        (last.block, last.trial): None
        for last in choices[-1:]
        if getattr(timing, protocol.decision_phase, None)
    }
    with tempfile.TemporaryDirectory() as folder:
        launch = Launch(protocol, rig, plan, Path(folder), missed)
        launch.record(clock, display, VirtualDevices(rig, clock), durable=False, listener=capture)
    return screens

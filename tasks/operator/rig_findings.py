"""What a check found, and the likely cause when the wrong thing arrives."""

import os
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ...hardware.boxes import BOXES
from ...hardware.codes import SERIAL_DRIVERS
from ...hardware.inputs import Input
from ...hardware.tables import Source

NEEDED_BYTES = 100_000_000
SLOW_DISK = 0.5  # seconds for one small write to reach the disk


class Finding(NamedTuple):
    """A `note` is something that could not be judged from here; it fails nothing."""

    outcome: Literal["ok", "note", "FAIL"]
    subject: str
    text: str

    def __str__(self) -> str:
        return f"{self.outcome:<5} {self.subject}: {self.text}"


def check_disk(folder: Path) -> Finding:
    """Try the folder, or the one that it would be made in, and leave nothing behind."""
    existing = next(part for part in (folder.absolute(), *folder.absolute().parents) if part.exists())
    try:
        with tempfile.TemporaryFile(dir=existing) as file:
            start = time.perf_counter()
            file.write(bytes(4096))
            file.flush()
            os.fsync(file.fileno())
            seconds = time.perf_counter() - start
    except OSError as error:
        return Finding("FAIL", "disk", f"cannot write in {existing} ({error.strerror}); choose another --out")
    free = shutil.disk_usage(existing).free
    if free < NEEDED_BYTES:
        return Finding("FAIL", "disk", f"only {free / 1e6:.0f} MB are free in {existing}; make room")
    text = f"{free / 1e9:.1f} GB free in {existing}; a write takes {seconds * 1000:.0f} ms"
    return (
        Finding("ok", "disk", text)
        if seconds < SLOW_DISK
        else Finding("note", "disk", f"{text}, which is slow")
    )


def diagnose(source: Source, expected: str, arrived: Sequence[Input]) -> str:
    """Why `expected` did not come from a device, judging by what came instead."""
    driver = BOXES[source.device].driver
    codes = Counter(item.code for item in arrived if item.kind in ("unknown", "press", "pulse"))
    garbage = [item for item in arrived if item.kind == "garbage"]
    if len(garbage) > codes.total() and driver in SERIAL_DRIVERS:
        return (
            f"got unreadable bytes (`{garbage[0].code}`), expected `{expected}`: "
            f"the box is not at {source.baud} baud, or not in the mode for {source.device!r}"
        )
    if not codes:
        also = f", and {step}" if (step := BOXES[source.device].by_hand) else ""
        return f"nothing arrived, expected `{expected}`: check the cable and the power{also}"
    got = codes.most_common(1)[0][0]
    kind = next(item.kind for item in arrived if item.code == got)
    return f"got `{got}`, expected `{expected}`: {_cause(source, got, kind, expected)}"


def _cause(source: Source, got: str, kind: str, expected: str) -> str:
    own = BOXES[source.device]
    if got == f"num_{expected}":
        return f"the box sends the keypad's keys; write `{got}` in the rig file"
    if kind == "pulse":
        return "that is the scanner's trigger, so a press would count as a pulse"
    for name, box in BOXES.items():
        sent = {*box.trigger, *(code for codes in box.buttons.values() for code in codes)}
        same_route = box.driver == own.driver or (name, own.driver) == ("forp-letters", "ascii")
        if box.mode and same_route and kind == "unknown" and got in sent and expected not in sent:
            cure = f'set device = "{name}"' if box.driver == own.driver else "write its codes in the rig file"
            return f"{box.mode}; change the box's mode, or {cure}"
    if kind == "press":
        return "that is one of the rig's other buttons"
    return f"if that is what the device should send, write `{got}` in the rig file"

"""The half-minute check of a rig before the participant goes in."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from ...hardware.devices import Devices
from ...hardware.errors import DeviceError
from ...hardware.rig import Rig
from ...stimuli.window import WindowDisplay
from ..runtime.controls import Aborted
from .rig_findings import Finding, check_disk
from .rig_steps import RigTest


def check_rig(rig: Rig, out: Path, patience: float, say: Callable[[str], None]) -> bool:
    """Try everything in a rig, saying what is found as it goes. Gives whether nothing failed.

    Parameters
    ----------
    out
        Where the data will be written.
    patience
        Seconds to wait for the scanner's first pulse. With 0 the scanner is not tried.
    """
    failed = []
    for finding in _findings(rig, out, patience, say):
        say(str(finding))
        if finding.outcome == "FAIL":
            failed.append(finding.subject)
    say(f"Not ready: {', '.join(dict.fromkeys(failed))}." if failed else "All checks passed.")
    return not failed


def _findings(rig: Rig, out: Path, patience: float, say: Callable[[str], None]) -> Iterator[Finding]:
    yield check_disk(out)
    with ExitStack() as stack:
        try:
            devices = stack.enter_context(Devices(rig))
        except DeviceError as error:
            yield Finding("FAIL", "devices", str(error))
            return
        yield Finding("ok", "devices", ", ".join(devices.names))
        patch = (rig.photodiode.corner, rig.photodiode.size) if rig.photodiode else None
        display = None
        try:
            display = stack.enter_context(
                WindowDisplay(**rig.display.model_dump(), photodiode=patch, speaker=rig.speaker)
            )
        except OSError as error:
            yield Finding("note" if rig.emulated else "FAIL", "display", str(error).partition(";")[0])
        else:
            devices.attach(display.window)
        test = RigTest(devices, display, say)
        try:
            for name, device in rig.responses.items():
                yield test.buttons(name, device)
            if rig.scanner:
                skipped = Finding("note", "scanner", "not tried, as asked")
                yield test.pulses(rig.scanner, patience) if patience else skipped
            yield from test.markers()
            if rig.speaker and display:
                yield test.sound(display)
        except Aborted:
            yield Finding("FAIL", "check", "ended with Escape")
        yield from test.faults()
        if display:
            yield test.frames(display)

"""Trying the buttons, the scanner's pulses and the marker lines of an open rig."""

import time
from collections.abc import Callable, Iterator
from itertools import pairwise

from ...hardware.boxes import BOXES
from ...hardware.devices import SYNC_CODE, Devices
from ...hardware.inputs import Input
from ...hardware.lines import KEYBOARD
from ...hardware.rig import Responses, Scanner, button_label
from ...protocols.errors import InputError
from ...protocols.log.pulses import PulseTrain
from ...stimuli.screen import Sound, Text
from ...stimuli.window import WindowDisplay
from ..runtime.controls import Aborted
from .rig_findings import Finding, diagnose

BUTTON_SECONDS = 15.0
SECOND_TRY = 4.0
INTERVALS = 4  # between volumes, to measure the TR
STRANGERS = 3  # wrong codes that make further waiting pointless
EACH_BIT = (1, 2, 4, 8, 16, 32, 64, 128, 255)
TONE_SECONDS = 1.0
MARKER_SECONDS = 0.12
ARRIVAL_TRIES = 25
MAX_DROPPED = 0.02


class RigTest:
    """The open devices and the window, if there is one. `say` tells the operator what to do."""

    def __init__(self, devices: Devices, display: WindowDisplay | None, say: Callable[[str], None]) -> None:
        self._devices, self._rig, self._display, self._say = devices, devices.rig, display, say
        self._lines = {name: line for line in self._rig.lines() for name in line.names}
        self._faults: dict[str, Input] = {}
        self._frames = self._dropped = 0
        self._deadline = 0.0

    def buttons(self, name: str, device: Responses) -> Finding:
        by_keys = KEYBOARD in self._lines[name].names
        if by_keys and (self._display is None or (self._rig.emulated and device.device == "keyboard")):
            return Finding(
                "note", name, "not tried: " + ("the rig is emulated" if self._display else "no window")
            )
        codes = list(dict.fromkeys(codes[0] for codes in device.buttons.values()))
        for code in codes:
            self._prompt(f"{name}: press {button_label(device, code)}", not device.emulated)
            if device.emulated:
                self._devices.emulators[name].tap(code)
            if wrong := self._await_button(name, device, code):
                return Finding("FAIL", name, f"{button_label(device, code)}: {wrong}")
        return Finding("ok", name, f"{len(codes)} button(s) answered: {', '.join(codes)}")

    def pulses(self, scanner: Scanner, patience: float) -> Finding:
        if self._display is None and KEYBOARD in self._lines["scanner"].names:
            return Finding("note", "scanner", "not tried: no window")
        first = f" But first {step}." if (step := BOXES[scanner.device].by_hand) else ""
        self._prompt(f"Start a short scan.{first}", not scanner.emulated)
        self._devices.take_focus()
        self._devices.start_scanner()
        train, others, last = PulseTrain(scanner), list[Input](), 0.0
        wanted = (
            scanner.leading_pulses
            + 1
            + (0 if scanner.single_pulse else INTERVALS * scanner.pulses_per_volume)
        )
        for item in self._inputs("scanner", patience):
            if item.kind == "pulse":
                train.add(last := item.time)
                self._deadline = last + max(patience, 3 * scanner.tr * scanner.volumes_per_pulse)
            elif item.kind != "release":
                others.append(item)
            strangers = sum(other.kind != "press" for other in others)
            if train.count >= wanted or (not train.count and strangers >= STRANGERS):
                break
        if not train.count:
            return Finding("FAIL", "scanner", diagnose(scanner, scanner.trigger[0], others))
        if problems := train.problems(last - (train.zero or last)):
            return Finding("FAIL", "scanner", " ".join(problems))
        if train.count < wanted:
            hint = "; if this site sends only one, set scanner.single_pulse = true" * (train.volumes == 1)
            return Finding("FAIL", "scanner", f"the pulses stopped after {train.count} of {wanted}{hint}")
        measured = f", TR {train.measured_tr:.3f} s" if train.measured_tr else ""
        return Finding("ok", "scanner", f"{train.count} pulse(s){measured}")

    def markers(self) -> Iterator[Finding]:
        if not (self._rig.markers or self._rig.photodiode):
            return
        self._prompt("Sending test markers.", not self._rig.emulated)
        for code in EACH_BIT:
            flipped = self._flip(True)
            self._devices.mark(code, "check", flipped)
            self._devices.sync(flipped)
            self._pause(MARKER_SECONDS)
        for name, output in self._rig.markers.items():
            sent = list(EACH_BIT) if output.sends == "events" else [SYNC_CODE] * len(EACH_BIT)
            what = (
                f"{len(sent)} sync pulses" if output.sends == "sync" else f"codes {', '.join(map(str, sent))}"
            )
            if name in self._faults:
                continue
            if not output.emulated:
                yield Finding("ok", name, f"sent {what}; see that the recorder shows them")
                continue
            received = self._devices.emulators[name].received
            for _ in range(ARRIVAL_TRIES):
                if len(received) < len(sent):
                    self._pause(MARKER_SECONDS)
            if (codes := [code for _, code in received]) == sent:
                yield Finding("ok", name, f"{what} arrived")
            else:
                yield Finding("FAIL", name, f"sent {what}, but {codes} arrived")
        if self._rig.photodiode and self._display:
            corner = self._rig.photodiode.corner
            yield Finding(
                "note", "photodiode", f"flashed {len(EACH_BIT)} times, {corner}; see that it was recorded"
            )

    def sound(self, display: WindowDisplay) -> Finding:
        try:
            display.play(Sound(440, 0.3, volume=0.3))
        except InputError as error:
            return Finding("FAIL", "speaker", str(error))
        flipped = self._flip(False)
        self._pause(TONE_SECONDS)
        for began in (report.time for report in display.reports() if report.kind == "sound"):
            text = f"a tone began {(began - flipped) * 1000:.0f} ms after its flip; see that it was heard"
            return Finding("ok", "speaker", text)
        return Finding("FAIL", "speaker", "the tone never began: name another output in `speaker`")

    def faults(self) -> Iterator[Finding]:
        for name, fault in self._faults.items():
            yield Finding("FAIL", name, f"{fault.kind} during the check: {fault.code}")

    def frames(self, display: WindowDisplay) -> Finding:
        """A rehearsal needs no exact screen, so on an emulated rig a poor one is only noted."""
        width, height = display.describe()["size"]
        if not display.vsync:
            wrong = (
                "no vsync: switch it on in the graphics driver, and use full screen on an unmirrored monitor"
            )
        elif self._dropped > MAX_DROPPED * self._frames + 1:
            wrong = f"{self._dropped} of {self._frames} frames were late: close other programs"
        else:
            return Finding(
                "ok", "display", f"{width} × {height} at {display.refresh_rate:.1f} Hz, with vsync"
            )
        return Finding("note" if self._rig.emulated else "FAIL", "display", wrong)

    def _await_button(self, name: str, device: Responses, code: str) -> str | None:
        """What went wrong, if anything. A slip of the finger is forgiven if the right button follows."""
        roles = {role for role, codes in device.buttons.items() if codes[0] == code}
        others: list[Input] = []
        for item in self._inputs(name, BUTTON_SECONDS):
            if item.kind == "press" and item.device == name and roles <= set(item.roles):
                return None
            if item.kind != "release":
                others.append(item)
            if item.kind not in ("release", "pulse"):
                self._deadline = min(self._deadline, item.time + SECOND_TRY)
        pressed = [item for item in others if item.kind != "pulse"]
        # A running scanner's pulses say nothing about the button; a lone one may be the button itself.
        return diagnose(device, code, pressed or (others if len(others) <= STRANGERS else []))

    def _pause(self, seconds: float) -> None:
        for _ in self._inputs(KEYBOARD, seconds):
            pass

    def _inputs(self, name: str, seconds: float) -> Iterator[Input]:
        """What arrives on a device's line, frame by frame, until a deadline that the caller may move."""
        flips = [self._flip()]
        self._deadline = flips[0] + seconds
        try:
            while flips[-1] < self._deadline:
                flips.append(self._flip())
                arrived = self._devices.poll()
                for item in arrived:
                    self._note(item)
                wanted = (
                    item for item in arrived if item.kind not in ("operator", "lost", "restored", "silent")
                )
                yield from (item for item in wanted if item.device in self._lines[name].names)
        finally:
            self._frames += len(flips)
            if self._display:
                self._dropped += sum(b - a > 1.5 * self._display.period for a, b in pairwise(flips))

    def _note(self, item: Input) -> None:
        if item.kind == "operator" and item.code == "escape":
            raise Aborted
        if item.kind in ("lost", "silent"):
            self._faults.setdefault(item.device, item)
        elif (
            item.kind == "restored"
            and item.device in self._faults
            and self._faults[item.device].kind == "silent"
        ):
            del self._faults[item.device]

    def _prompt(self, text: str, needs_person: bool) -> None:
        if needs_person:
            self._say(f"      {text}")
        if self._display:
            self._display.show((Text(text),))

    def _flip(self, patch_lit: bool = False) -> float:
        if self._display:
            return self._display.flip(patch_lit)
        time.sleep(0.005)
        return time.perf_counter()
